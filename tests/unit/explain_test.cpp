// What explain() tells a person. Other tests read a plan's values, and not these words.
#include "tests/support/devices.hpp"

namespace test {
namespace {

using weft::axes;
using weft::Dims;
using weft::Fusion;
using weft::in;
using weft::out;
using weft::Value;
using weft::View;
using enum weft::DType;

View of(weft::DType dtype, const Dims& shape, int alignment = 256) {
  return View::placeholder(dtype, shape, alignment);
}

template <class Function>
std::string explain(const Function& function, const weft::Outputs& outputs,
                    const weft::Inputs& inputs) {
  return function.plan(weft::Target::parse("sm_90"), outputs, inputs).explain();
}

TEST(Explaining, AMapGivesTheReasonForEachAccess) {
  const weft::JitMap f("f", "template <class T> T f();");
  EXPECT_TRUE(contains_all(explain(f, out(of(f32, {64, 512})),
                                   in(of(f32, {64, 1}), of(f32, {64, 1024}).slice(1, 0, 1024, 2),
                                      of(f32, {64, 512}, 4), 2.0)),
                           {"f<f32> on sm_90", "output 0: f32, vectorised, 16 bytes",
                            "input 0: f32, broadcast", "input 1: f32, strided: 2 elements apart",
                            "input 2: f32, one element at a time: rows are aligned to only 4 bytes",
                            "input 3: f64, scalar"}));
}

TEST(Explaining, AFusionSaysWhyThereAreSeveralKernels) {
  const Fusion both_ways([](Value x) {
    return x - sum(x, axes(0), weft::keep_dims) - sum(x, axes(1), weft::keep_dims);
  });
  const View x = of(f32, {64, 64});
  EXPECT_TRUE(contains_all(
      explain(both_ways, out(x), in(x)),
      {": 2 kernels\n", "other reduced axes", "workspace as f32 [1, 64]", "temporary 0: f32"}));
}

TEST(Explaining, AFusionNamesItsOperationsAndTheirTrueType) {
  const Fusion total([](Value x) { return sum(x, axes(0)); });
  EXPECT_TRUE(contains_all(explain(total, out(of(f64, {})), in(of(f64, {100}))),
                           {"kernel 0: sum in f64 on sm_90"}));
}

TEST(Explaining, AFusionSpeaksOnlyOfTheCallersOperands) {
  const Fusion picked([](Value x, Value at) { return gather(x, 1, at, 0); });
  const std::string text =
      explain(picked, out(of(f32, {8, 4})), in(of(bf16, {8, 100}), of(i32, {8, 4})));
  EXPECT_TRUE(contains_all(text, {"input 0: bf16, gathered", "input 1: i32, vectorised"}));
  EXPECT_FALSE(contains_all(text, {"input 2"})) << text;
}

}  // namespace

}  // namespace test
