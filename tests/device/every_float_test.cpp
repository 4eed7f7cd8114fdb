// Tries a GPU's own instructions on each of the 2^32 floats, so that one run proves them on a new
// card. The CPU and the simulators have no such instructions, and try only a sample.
#include <cstdint>
#include <numeric>

#include "core/support/text.hpp"
#include "tests/support/devices.hpp"

namespace test {
namespace {

using weft::in;
using weft::out;
using weft::Tensor;

constexpr const char* helpers = R"(
#include "weft/device/reduce/reducers.hpp"
using weft::detail::Format, weft::detail::LayoutOf, weft::detail::bit_cast, weft::detail::weight_of;
using weft::detail::narrow, weft::detail::narrow_pair, weft::detail::narrow_in_software;
using weft::detail::widen, weft::detail::widen_in_software;
uint32_t bits(float x) { return bit_cast<uint32_t>(x); }
bool same(float a, float b) { return isnan(a) ? isnan(b) : bits(a) == bits(b); }
bool near(float found, double exact, double error) {
  return same(found, float(exact)) || fabs(found - exact) <= error;
}
template <Format F> bool narrows(float x) {
  const uint32_t found = narrow_pair<F>(1.0f, x) >> LayoutOf<F>::bits;
  const uint32_t exact = narrow_in_software<F, LayoutOf<F>::bits <= 8>(x);
  return same(widen<F>(found), widen_in_software<F>(exact)) && narrow<F>(x) == found &&
         (isnan(x) || ((found ^ exact) & LayoutOf<F>::sign) == 0);
}
bool has_extremes(float a, float b) {
  return same(weft::maximum(a, b), float(weft::maximum(double(a), double(b)))) &&
         same(weft::minimum(a, b), float(weft::minimum(double(a), double(b))));
}
double logistic(double x) { return 1 / (1 + exp(-x)); }
)";

class EveryFloat : public DeviceTest {
 protected:
  /// Expects each of `conditions` to hold of every float `x`, whose value as a double is `d`.
  void expect_always(const std::vector<std::string>& conditions) const {
    std::string source = helpers;
    source += R"(
uint32_t failed(uint32_t high, uint32_t step) {
  uint32_t failures = 0;
  for (uint32_t low = 0; low < 65536; low += step) {
    const float x = bit_cast<float>(high << 16 | low);
    const double d = x;
)";
    for (std::size_t i = 0; i < conditions.size(); ++i) {
      source += weft::detail::text_of("    failures |= uint32_t(!({})) << {};\n", conditions[i], i);
    }
    const weft::JitMap failed("failed", source + "  }\n  return failures;\n}");

    std::vector<std::uint32_t> highs(65536);
    std::iota(highs.begin(), highs.end(), 0);
    const Tensor words = Tensor::from(device(), highs);
    const std::uint32_t step = GetParam().starts_with("gpu") ? 1 : 21845;
    failed(stream(), out(words), in(words, step));
    const auto failures = words.to_vector<std::uint32_t>();
    for (std::size_t i = 0; i < conditions.size(); ++i) {
      const auto first =
          std::ranges::find_if(failures, [&](std::uint32_t word) { return (word >> i & 1) != 0; });
      EXPECT_TRUE(first == failures.end()) << conditions[i] << " fails where the high bits are "
                                           << std::hex << first - failures.begin();
    }
    if (!device().is_gpu()) {
      const weft::View any = weft::View::placeholder(weft::DType::u32, {65536});
      compile_for_gpus(failed, out(any), in(any, step));
    }
  }
};

WEFT_ON_EACH_DEVICE(EveryFloat);

TEST_P(EveryFloat, NarrowsAsTheSoftwareDoes) {
  expect_always({"narrows<Format::f16>(x)", "narrows<Format::bf16>(x)",
                 "narrows<Format::e4m3fn>(x)", "narrows<Format::e5m2>(x)",
                 "narrows<Format::e4m3fnuz>(x)", "narrows<Format::e5m2fnuz>(x)",
                 "narrows<Format::e2m1>(x)"});
}

TEST_P(EveryFloat, KeepsItsSignWhereTheSourceReadsOne) {
  std::vector<std::string> conditions;
  for (const char* format : {"f16", "bf16", "e4m3fn", "e5m2"}) {
    conditions.push_back(
        weft::detail::text_of("narrows<Format::{0}>(x) && "
                              "signbit(widen<Format::{0}>(narrow<Format::{0}>(x))) == signbit(x)",
                              format));
  }
  expect_always(conditions);
}

TEST_P(EveryFloat, HasTheExtremesThatItsDoubleHas) {
  expect_always({"has_extremes(x, -x)", "has_extremes(x, 0.0f)", "has_extremes(-0.0f, x)",
                 "has_extremes(NAN, x)", "has_extremes(x, -INFINITY)",
                 "has_extremes(x, 0x1p-140f)"});
}

TEST_P(EveryFloat, HasAccurateActivations) {
  expect_always(
      {"near(weft::sigmoid(x), logistic(d), logistic(d) * 0x1p-21 + 0x1p-126)",
       "near(weft::gelu(x), d / 2 * erfc(-d * M_SQRT1_2), fabs(d) * 0x1p-21 + 0x1p-148)",
       "near(weft::gelu_tanh(x), d * logistic(1.5957691216057308 * (d + 0.044715 * d * d * d)),"
       " fabs(d) * 0x1p-21 + 0x1p-148)",
       "d > 0 || near(weight_of<false>(x), exp(d), exp(d) * (4 - d) * 0x1p-23 + 0x1p-148)"});
}

}  // namespace
}  // namespace test
