// Plans of reductions, which need no GPU.
#include <set>

#include "tests/support/devices.hpp"
#include "tests/support/plans.hpp"
#include "tests/support/reductions.hpp"

namespace test {
namespace {

using weft::axes;
using weft::Dims;
using weft::in;
using weft::out;
using weft::Target;
using weft::View;
using enum weft::DType;

weft::Plan sum_plan(int form, const char* target, const Dims& shape, const weft::Axes& reduced) {
  return sum_forms(reduced)[form].plan(Target::parse(target),
                                       out(View::placeholder(f32, kept_shape(shape, reduced))),
                                       in(View::placeholder(bf16, shape)), {});
}

TEST(PlanningReductions, WorkspaceStaysWithinItsBound) {
  std::size_t largest = 0;
  for (const char* target : {"sm_90", "gfx942"}) {
    for (std::int64_t rows = 1; rows < 1LL << 36; rows = (rows * 5) + 1) {
      for (std::int64_t columns = 1; rows * columns < 1LL << 40; columns *= 4) {
        for (int variant = 0; variant < 4; ++variant) {
          const View x = View::placeholder(f16, {rows, columns});
          const View y = View::placeholder(f32, {x.shape()[1 - (variant % 2)]});
          const std::size_t bytes =
              var_mean_forms(axes(variant % 2))[0]
                  .plan(Target::parse(target), out(y, y), in(x), {.batch_invariant = variant >= 2})
                  .workspace_bytes();
          ASSERT_LE(bytes, std::max<std::int64_t>(1 << 20, 2 * x.size() / 100))
              << rows << " by " << columns << ", variant " << variant;
          largest = std::max(largest, bytes);
        }
      }
    }
  }
  EXPECT_GT(largest, 1 << 20);
}

TEST(PlanningReductions, OnlyFewOutputsAreSplit) {
  EXPECT_EQ(sum_plan(0, "sm_90", {32768, 4096}, axes(1)).workspace_bytes(), 0);
  EXPECT_EQ(sum_plan(0, "sm_90", {4096}, axes(0)).workspace_bytes(), 0);
  const weft::Plan few = sum_plan(1, "sm_90", {4, 1 << 25}, axes(1));
  EXPECT_GT(reduce_plan(few).choices().parts, 1);
  EXPECT_EQ(reduce_plan(few).walk.operands[1].access_bytes, 16);
  EXPECT_EQ(few.kernels(), 1);
  EXPECT_EQ(few.launches(), 2);
  EXPECT_EQ(sum_plan(1, "gfx942", {3, 0}, axes(0)).launches(), 0);
  EXPECT_EQ(sum_plan(0, "host", {8, 100}, axes(1)).bytes_moved(), (800 * 2) + (8 * 4));
}

TEST(PlanningReductions, ACommentInTheSourceChangesNothing) {
  const std::string sum = R"(struct Add {
    float identity() const { return 0; }
    float map(float x) const { return x; }
    float combine(float a, float b) const { return a + b; }
    float finish(float total, long long) const { return total; }
  };)";
  const auto walk_of = [](const std::string& source) {
    const View x = View::placeholder(f32, {1 << 20}).flip(0);
    return reduce_plan(
               weft::JitReduce("Add", source)
                   .plan(Target::parse("sm_90"), out(View::placeholder(f32, {})), in(x), axes(0)))
        .walk;
  };
  for (const char* comment : {"// Index", "/* weft::ArgMax ## */", "// C:\\kernels",
                              "// a \\\n Index", "\nint rowIndex();"}) {
    EXPECT_TRUE(walk_of(sum + comment) == walk_of(sum)) << comment;
  }
  for (const char* code :
       {"using At = weft::Index;", "using At = weft::In\\\ndex;", "\n#define AT(a) In##a"}) {
    EXPECT_FALSE(walk_of(sum + code) == walk_of(sum)) << code;
  }
}

TEST(PlanningReductions, ExtentsNeedFewKernels) {
  std::set<std::string> sources;
  for (std::int64_t size = 1; size < 1LL << 34; size = (size * 3 / 2) + 1) {
    sources.insert(sum_plan(1, "sm_90", {size}, axes(0)).source());
    sources.insert(sum_plan(1, "sm_90", {size, 4096}, axes(1)).source());
  }
  EXPECT_EQ(sources.size(), 1);
}

TEST(PlanningReductions, EachGpuCompilerTellsTheAccumulatorsSize) {
  const View x = View::placeholder(f32, {1 << 24});
  const View y = View::placeholder(f32, {});
  int compilers = 0;
  for (const char* name : {"sm_90", "gfx942", "gfx1100"}) {
    const Target target = Target::parse(name);
    if (!missing_compiler(target)) {
      ++compilers;
      const auto bytes = [&](const char* reducer, const weft::Outputs& outputs) {
        return weft::JitReduce(reducer).plan(target, outputs, in(x), axes(0)).workspace_bytes();
      };
      EXPECT_GT(bytes("sum", out(y)), 0);
      EXPECT_EQ(bytes("var_mean", out(y, y)), 4 * bytes("sum", out(y))) << name;
    }
  }
  if (compilers == 0) {
    GTEST_SKIP() << "there is neither NVRTC nor hipRTC";
  }
}

}  // namespace
}  // namespace test
