// What a lambda or functor may look like. nvcc allows no WEFT_FN lambda in a test's body, so each
// stands in a free function.
#include <complex>
#include <cstdint>
#include <functional>
#include <tuple>

#include "tests/support/devices.hpp"

namespace test {
namespace {

using weft::DType;
using weft::in;
using weft::out;
using weft::Stream;
using weft::Tensor;
using weft::View;
using Floats = std::vector<float>;

WEFT_DEVICE_SUITE(Lambdas);

void gather(const Stream& stream, const View& y, const View& table) {
  const auto* values = table.data<const float>();
  weft::map_indexed(stream, out(y), in(), [=] WEFT_FN(int i) { return values[i + i]; });
}

void mix(const Stream& stream, const weft::Outputs& outputs, const weft::Inputs& inputs) {
  weft::map(stream, outputs, inputs,
            [] WEFT_FN(const std::int64_t& large, weft::f16 half, std::complex<double> z) {
              return std::tuple<std::int64_t, bool, std::complex<double>>{
                  large + 1, half > 1, std::complex<double>(z.imag(), z.real())};
            });
}

TEST_P(Lambdas, MayHaveNoInputsAndAreNeverCalledPastTheEnd) {
  const Tensor table = Tensor::from(device(), Floats{0, 1, 2, 3, 4});
  const Tensor y(device(), DType::f32, {3});
  gather(stream(), y, table);
  EXPECT_EQ(y.to_vector<float>(), Floats({0, 2, 4}));
}

TEST_P(Lambdas, TakeAndReturnAnyMixOfTypes) {
  constexpr std::int64_t past_double = (1LL << 60) + 1;
  const Tensor integers(device(), DType::i64, {2});
  const Tensor truths(device(), DType::boolean, {2});
  const Tensor swapped(device(), DType::c64, {2});
  mix(stream(), out(integers, truths, swapped),
      in(past_double, Tensor::from(device(), Floats{1.0001F, 1.001F}),
         Tensor::from<std::complex<float>>(device(), {{1, 2}, {3, 4}})));
  EXPECT_EQ(integers.to_vector<std::int64_t>(), std::vector<std::int64_t>(2, past_double + 1));
  EXPECT_EQ(truths.to_vector<bool>(), std::vector<bool>({false, true}));
  EXPECT_EQ(swapped.to_vector<std::complex<float>>(),
            std::vector<std::complex<float>>({{2, 1}, {4, 3}}));
}

TEST_P(Lambdas, MayBeStandardFunctorsWithNamedStoredTypes) {
  const Tensor x = Tensor::from(device(), std::vector<weft::bf16>(35, 1.5F));
  const Tensor y(device(), DType::e4m3fn, {35});
  weft::map<weft::e4m3fn>(stream(), out(y), in(x, 2), std::multiplies<float>());
  EXPECT_EQ(y.to_vector<weft::e4m3fn>(), std::vector<weft::e4m3fn>(35, 3));
}

}  // namespace
}  // namespace test
