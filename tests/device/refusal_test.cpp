// Bad input gets an error that names the operand or the cause, and nothing is written.
#include <limits>
#include <stdexcept>

#include "tests/support/arena.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/forms.hpp"

namespace test {
namespace {

using weft::in;
using weft::out;
using weft::View;
using enum weft::DType;

class Refusals : public DeviceTest {
 protected:
  void SetUp() override {
    DeviceTest::SetUp();
    arena = Arena(device());
    x = arena.small_values(f32, {{8, 6}});
    y = arena.allocate(f32, {{8, 6}});
  }

  void TearDown() override { EXPECT_TRUE(arena.matches()); }

  void expect_refusal(const weft::Outputs& outputs, const weft::Inputs& inputs,
                      std::initializer_list<std::string_view> parts) const {
    for (const Form& form : outputs.size() == 2 ? butterfly_forms() : combine_forms()) {
      EXPECT_TRUE(refuses([&] { form.run(stream(), outputs, inputs); }, parts)) << form.name;
    }
  }

  Arena arena{weft::Device::host()};
  View x{nullptr, f32, {}};
  View y{nullptr, f32, {}};
};

WEFT_ON_EACH_DEVICE(Refusals);

TEST_P(Refusals, ShapesThatDoNotBroadcast) {
  expect_refusal(
      out(y), in(x.slice(1, 0, 5), x),
      {"input 0 has shape [8, 5], which does not broadcast to the output's shape [8, 6]"});
  expect_refusal(out(y.select(0, 0)), in(1, x), {"input 1", "[8, 6]", "[6]"});
  expect_refusal(out(y.slice(0, 0, 4), y.slice(0, 4, 5)), in(1, 2), {"output 1 has shape [1, 6]"});
}

TEST_P(Refusals, Overlap) {
  expect_refusal(out(y.select(0, 0).select(0, 0).broadcast_to({3})), in(1, 2),
                 {"output 0 overlaps itself"});
  const View even = y.slice(1, 0, 6, 2);
  expect_refusal(out(even.slice(0, 0, 7)), in(1, even.slice(0, 1, 8)),
                 {"output 0 overlaps input 1"});
  expect_refusal(out(y, y), in(x, x), {"output 0 overlaps output 1"});
  expect_refusal(out(y), in(View(y.data(), bf16, y.shape(), {12, 2}), x),
                 {"output 0 overlaps input 0"});
}

TEST_P(Refusals, BadPointersAndStrides) {
  expect_refusal(out(View(y.data<const float>(), y.shape())), in(x, x), {"output 0 is read-only"});
  expect_refusal(out(y), in(x, View(nullptr, f32, {9, 6}).slice(0, 1, 9)), {"input 1", "null"});
  expect_refusal(out(View::placeholder(f32, {8, 6})), in(x, x), {"output 0", "null"});
  expect_refusal(out(y), in(View(x.data<char>() + 2, f32, {6}), x), {"input 0", "misaligned"});
  for (const std::int64_t stride :
       {std::numeric_limits<std::int64_t>::min(), std::int64_t{1} << 61, std::int64_t{-1} << 54}) {
    expect_refusal(out(y), in(x, View(x.data<float>(), {8, 6}, {stride, 1})),
                   {"input 1", "overflow"});
  }
}

TEST_P(Refusals, TheWrongNumberOfOperands) {
  expect_refusal(out(y), in(x), {"input"});
  expect_refusal(out(y), in(x, x, x), {"input", "3"});
  expect_refusal(out(), in(x, x), {"output"});
  EXPECT_TRUE(refuses([&] { in(std::vector(33, x)); }, {"limit of 32"}));
  EXPECT_TRUE(refuses([&] { copy_source().run(stream(), out(y), in(std::vector(32, x))); },
                      {"33 operands", "limit of 32"}));
}

TEST_P(Refusals, ComplexToReal) {
  const View z = arena.small_values(c64, {{8, 6}});
  expect_refusal(out(y), in(x, z), {"input 1 is c64", "real"});
  for (const Form& form : {copy_lambda(c64), copy_source()}) {
    EXPECT_TRUE(
        refuses([&] { form.run(stream(), out(y), in(z)); }, {"output 0 is f32", "complex"}));
  }
}

TEST_P(Refusals, AScalarThatDoesNotFit) {
  EXPECT_TRUE(
      refuses([&] { copy_lambda(u8).run(stream(), out(y), in(300)); }, {"input 0", "300", "u8"}));
}

TEST_P(Refusals, BrokenSource) {
  const weft::JitMap broken("f", "template <class T> T f(T x) { return x + ; }");
  for (int attempt = 0; attempt < 2; ++attempt) {
    EXPECT_TRUE(throws<weft::CompileError>([&] { broken(stream(), out(y), in(x)); }, {"line 1"}));
  }
}

TEST_P(Refusals, TensorsOfTheWrongSizeOrType) {
  EXPECT_TRUE(refuses([&] { weft::Tensor::from(device(), std::vector<int>(5), {2, 3}); },
                      {"5 values", "[2, 3]"}));
  EXPECT_TRUE(refuses([&] { weft::Tensor(device(), f32, {2}).to_vector<int>(); }, {"f32", "i32"}));
  EXPECT_TRUE(refuses([&] { weft::Tensor(device(), c128, {1LL << 60}); }, {"overflow"}));
  EXPECT_TRUE(throws<weft::BackendError>([&] { weft::Tensor(device(), u8, {1LL << 50}); },
                                         {"cannot allocate", "out of memory"}));
}

TEST_P(Refusals, ALambdaBuiltWithoutAGpuCompilerRunsOnlyOnTheCpu) {
  const weft::Tensor ones = weft::Tensor::from(device(), std::vector<float>(1 << 18, 1));
  const auto call = [&] {
    weft::map(stream(), out(ones), in(ones),
              [](float) -> float { throw std::domain_error("from the function"); });
  };
  if (device().is_gpu()) {
    EXPECT_TRUE(refuses(call, {"without a GPU compiler"}));
  } else {
    EXPECT_TRUE(throws<std::domain_error>(call, {"from the function"}));
  }
}

TEST_P(Refusals, OptionsAndIndicesThatALambdaCannotTake) {
  const weft::Target& target = device().target();
  const auto same = [](std::int8_t v) { return v; };
  EXPECT_TRUE(refuses([&] { weft::plan_map(target, out(y), in(x), same, {.compute_type = f64}); },
                      {"compute_type"}));
  EXPECT_TRUE(refuses(
      [&] { weft::plan_map_indexed(target, out(View::placeholder(f32, {129})), in(), same); },
      {"128", "i8"}));
}

TEST(AnotherDevice, IsRefusedEitherWay) {
  if (weft::Device::gpu_count() == 0) {
    GTEST_SKIP() << "there is no GPU";
  }
  const weft::Tensor on_cpu = weft::Tensor::from(weft::Device::host(), std::vector<float>(4, 1));
  const weft::Tensor on_gpu = weft::Tensor::from(weft::Device::gpu(), std::vector<float>(4, 2));
  for (const Form& form : combine_forms()) {
    EXPECT_TRUE(refuses(
        [&] { form.run(weft::Stream(weft::Device::gpu()), out(on_gpu), in(1, on_cpu.flip(0))); },
        {"input 1 is on the CPU", "GPU 0"}));
    EXPECT_TRUE(
        refuses([&] { form.run(weft::Stream(weft::Device::host()), out(on_gpu), in(1, on_cpu)); },
                {"output 0 is on GPU 0"}));
  }
  EXPECT_EQ(on_gpu.to_vector<float>(), std::vector<float>(4, 2));
  EXPECT_TRUE(refuses([] { weft::Device::gpu(weft::Device::gpu_count()); }, {"there is no GPU"}));
}

}  // namespace
}  // namespace test
