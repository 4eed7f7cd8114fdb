// Compiling needs a compiler but no GPU.
#include "backends/cuda/backend.hpp"
#include "core/support/text.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/reference.hpp"
#include "weft/device/math/complex_math.hpp"

namespace test {
namespace {

using weft::DType;
using weft::in;
using weft::JitMap;
using weft::out;
using weft::View;

View of(DType dtype, const weft::Dims& shape = {1000}) {
  return View::placeholder(dtype, shape);
}

class Compiling : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    if (const auto reason = missing_compiler(target)) {
      GTEST_SKIP() << *reason;
    }
  }

  void compile(const JitMap& map, const weft::Outputs& outputs, const weft::Inputs& inputs,
               const weft::Options& options = {}) const {
    const auto kernels = map.plan(target, outputs, inputs, options).compile();
    ASSERT_EQ(kernels.size(), 1U);
    EXPECT_EQ(std::string_view(reinterpret_cast<const char*>(kernels[0].data()), 4), "\177ELF");
  }

  const weft::Target target = weft::Target::parse(GetParam());
};

class Diagnostics : public Compiling {
 protected:
  bool uses_nvrtc_at_most_12(int minor) const {
    return target.vendor == weft::Vendor::nvidia && weft::detail::cuda::nvrtc_is_at_most_12(minor);
  }

  std::function<void()> compiling(const std::string& source, int outputs = 1, int inputs = 1,
                                  DType dtype = DType::f32) const {
    return [=, this] {
      compile(JitMap("f", source), out(std::vector(outputs, of(DType::f32))),
              in(std::vector(inputs, of(dtype))));
    };
  }
};

const auto name_of_target = [](const auto& named) { return std::string(named.param); };
INSTANTIATE_TEST_SUITE_P(For, Compiling,
                         testing::Values("host", "sm_75", "sm_80", "sm_90", "sm_120", "gfx90a",
                                         "gfx942", "gfx1100", "gfx1201"),
                         name_of_target);
INSTANTIATE_TEST_SUITE_P(For, Diagnostics, testing::Values("host", "sm_90", "gfx942"),
                         name_of_target);

TEST_P(Compiling, EveryDtypeLoadsAndStores) {
  std::vector<View> real;
  for (const DType dtype : all_dtypes()) {
    if (!is_complex(dtype)) {
      real.push_back(of(dtype));
    }
  }
  const JitMap sum("sum", "template <class T, class... A> T sum(A... a) { return (a + ...); }");
  compile(sum, out(of(DType::c32)), in(real, of(DType::c32), of(DType::c64), of(DType::c128)));
  const JitMap spread(
      "spread", "template <class T, class... A> void spread(T x, A&... a) { ((a = x), ...); }");
  compile(spread, out(real), in(of(DType::f32)));
}

// A compile gets only the definitions that its source names, so each function must bring its own.
TEST(PrunedPrelude, HasWhatEachFunctionNeedsByItself) {
  const weft::Target target = weft::Target::parse("sm_90");
  if (const auto reason = missing_compiler(target)) {
    GTEST_SKIP() << *reason;
  }
  std::vector<std::string> calls;
  for (const std::string name : {WEFT_FOR_UNARY_FUNCTIONS(WEFT_NAME_OF)}) {
    calls.push_back("std::" + name + "f(x)");
  }
  for (const std::string name :
       {WEFT_FOR_BINARY_FUNCTIONS(WEFT_NAME_OF) WEFT_FOR_REDEFINED_FUNCTIONS(WEFT_NAME_OF)}) {
    calls.push_back("std::" + name + "(x, 2)");
  }
  for (const std::string name : {WEFT_FOR_COMPLEX_FUNCTIONS(WEFT_NAME_OF)}) {
    const char* arguments = name == "polar" ? "(x, x)" : (name == "pow" ? "(z, z)" : "(z)");
    calls.push_back("std::" + name + arguments);
  }
  for (const std::string& call : calls) {
    const JitMap map("f",
                     "auto f(float x) { const weft::complex<float> z(x); return " + call + "; }");
    EXPECT_NO_THROW(map.plan(target, out(of(DType::c64)), in(of(DType::f32))).compile()) << call;
  }
}

TEST_P(Compiling, PowerWithAnIntegerExponent) {
  const JitMap square("square",
                      "double square(float x, double y) { return pow(x, 2) + pow(y, 3); }");
  compile(square, out(of(DType::f64)), in(of(DType::f32), of(DType::f64)));
}

TEST_P(Compiling, EveryAccessWithAndWithoutFastMath) {
  const JitMap mix(
      "mix",
      "template <class T> T mix(T a, T b, T c, T d, int n) { return exp(a) * b + c / d + n; }");
  const View far(nullptr, DType::u8, {64, 64}, {1, 1LL << 32});
  for (const bool fast_math : {false, true}) {
    compile(mix, out(of(DType::bf16, {64, 64})),
            in(of(DType::f16, {64, 65}).slice(1, 1, 65), of(DType::f32, {64, 1}), far, 2.5,
               weft::arg(3)),
            {.fast_math = fast_math});
  }
}

TEST_P(Compiling, PeeledRowsAndTiles) {
  const JitMap mix("mix", "template <class T> T mix(T a, T b, T c) { return a * b + c; }");
  const View pitched = of(DType::bf16, {1000, 1001});
  compile(mix, out(pitched), in(pitched, of(DType::f32, {1001}), 2));
  compile(mix, out(of(DType::c64, {1001, 1000})),
          in(pitched.permute({1, 0}), of(DType::u8, {1000}), 2));
}

TEST_P(Compiling, ReductionsAlongAndAcross) {
  const View x = of(DType::bf16, {7, 64, 1001});
  const View y = of(DType::f32, {64, 1001});
  for (const weft::Plan& plan :
       {weft::JitReduce("argmax").plan(target, out(of(DType::i64, {64})), in(x), weft::axes(0, 2)),
        weft::JitReduce("var_mean").plan(target, out(y, y), in(x), weft::axes(0))}) {
    EXPECT_FALSE(plan.compile().at(0).empty());
  }
}

TEST_P(Compiling, SelectorsAndLists) {
  const weft::Fusion centre(
      [](const weft::Value& x) { return x - max(x, weft::axes(-1), weft::keep_dims); });
  const View x = of(DType::bf16, {64, 1024});
  const View ids = of(DType::i32, {64});
  const std::vector<View> sets = {of(DType::f32), of(DType::f32)};
  for (const weft::Plan& plan :
       {centre.plan(target, out(masked_rows(x, 0, ids.select(0, 0))), in(indexed(x, 0, ids))),
        centre.plan(target, out(masked(each(sets), ids.select(0, 0))), in(each(sets)))}) {
    EXPECT_FALSE(plan.compile().at(0).empty());
  }
}

TEST(Targets, OnlyGfx942HasFp8OfItsOwn) {
  EXPECT_EQ(weft::Target::parse("gfx942:xnack-").native_e4m3, DType::e4m3fnuz);
  EXPECT_EQ(weft::Target::parse("gfx942").native_e5m2, DType::e5m2fnuz);
  for (const char* name : {"host", "sm_90", "gfx90a", "gfx950", "gfx1201"}) {
    EXPECT_EQ(weft::Target::parse(name).native_e4m3, DType::e4m3fn) << name;
    EXPECT_EQ(weft::Target::parse(name).native_e5m2, DType::e5m2) << name;
  }
}

TEST_P(Diagnostics, AnErrorHasTheUsersLineNumberAndTheLog) {
  try {
    compiling("// one\r\n\r\ntemplate <class T> T f(T x) {\r\n\treturn x + missing;\r\n}")();
    FAIL() << "it compiled";
  } catch (const weft::CompileError& error) {
    const char* place = uses_nvrtc_at_most_12(0) ? "line 4" : "line 4, column 13";
    EXPECT_TRUE(contains_all(error.what(), {"f: ", place, "return x + missing;"}));
    EXPECT_TRUE(contains_all(
        error.log(),
        {target.vendor == weft::Vendor::nvidia ? "source(4)" : "source:4", "missing"}));
  }
}

TEST_P(Diagnostics, AnErrorInALongLineHasAColumnAndAnExcerpt) {
  if (uses_nvrtc_at_most_12(0)) {
    GTEST_SKIP() << "NVRTC 12.0 gives no columns";
  }
  std::string source = "template <class T> T f(T x) { ";
  for (int i = 0; i < 600; ++i) {
    source += "x = x + 1; ";
  }
  const std::string column = "column " + std::to_string(source.size() + 1);
  try {
    compiling(source + "missing = x; return x; }")();
    FAIL() << "it compiled";
  } catch (const weft::CompileError& error) {
    EXPECT_TRUE(contains_all(error.what(), {"line 1", column, "x + 1; missing = x;"}));
    EXPECT_LT(std::string_view(error.what()).size(), 500U);
  }
}

TEST_P(Diagnostics, BrokenSourceIsNeverBlamedOnTheOperands) {
  for (const char* source :
       {"template <class T> T f(T x) { return x;", "template <class T> T f(T x) { return x; } /*",
        "template <class T> T f(Unknown x) { return x; }", "#include <vector>\nint f(int);",
        "template <class T> T f(T x) { return x % 2; }"}) {
    EXPECT_TRUE(throws<weft::CompileError>(compiling(source), {"f: ", "does not compile"}))
        << source;
  }
}

TEST_P(Diagnostics, AMissingReturnIsAnError) {
  if (uses_nvrtc_at_most_12(3)) {
    GTEST_SKIP() << "NVRTC looks for this only from 12.4";
  }
  for (const char* source : {"template <class T> T f(T x) { x * 2; }",
                             "template <class T> T f(T x) { if (x > 0) return x; }"}) {
    EXPECT_TRUE(throws<weft::CompileError>(compiling(source), {"f: ", "does not compile"}))
        << source;
  }
}

TEST_P(Diagnostics, OperandsThatDoNotFitTheEntryAreAnArgumentError) {
  const std::string returns = "template <class T> T f(T a, T b) { return a + b; }";
  const std::string assigns =
      "template <class T> void f(T a, T b, T& sum, T& other) { sum = other = a + b; }";
  EXPECT_TRUE(refuses(compiling(returns, 1, 3), {"3 inputs", "1 output", "f(T a, T b)"}));
  EXPECT_TRUE(refuses(compiling(returns, 1, 1), {"1 input"}));
  EXPECT_TRUE(refuses(compiling(returns, 2, 2), {"2 outputs"}));
  EXPECT_TRUE(refuses(compiling(assigns, 1, 3), {"3 inputs"}));
  EXPECT_TRUE(refuses(compiling(assigns, 3, 1), {"3 outputs"}));
  EXPECT_TRUE(refuses(compiling(returns, 1, 2, DType::c64), {"output 0 is f32", "complex"}));
  EXPECT_TRUE(
      refuses(compiling("template <class T> float f(float x) { return x; }", 1, 1, DType::c64),
              {"input 0 is c64", "real"}));
}

TEST(Sources, BadNamesAndTextsAreRefusedAtOnce) {
  const std::string source =
      "template <class T> T f(T x) { return x; } // ghost\n/* shade */ auto s = \"quoted\";";
  for (const char* name : {"", "2f", "f g", "f<float>", "f; x", "a::f"}) {
    EXPECT_TRUE(refuses([&] { JitMap(name, source); }, {name, "not an identifier"}));
  }
  for (const char* name : {"g", "ghost", "shade", "quoted", "temp"}) {
    EXPECT_TRUE(refuses([&] { JitMap(name, source); }, {name, "not in the source"}));
  }
  EXPECT_TRUE(refuses([&] { JitMap("f", source + std::string(1 << 20, ' ')); }, {"1 MiB"}));
  EXPECT_TRUE(refuses(
      [&] {
        JitMap("f", std::string_view("\xff\xfe"
                                     "f\0(\0)\0",
                                     8));
      },
      {"UTF-16"}));
}

TEST(Sources, AnArchitectureThatNvrtcLacksIsAnError) {
  if (const auto reason = missing_compiler(weft::Target::parse("sm_90"))) {
    GTEST_SKIP() << *reason;
  }
  EXPECT_TRUE(contains_all(missing_compiler(weft::Target::parse("sm_999")).value_or(""),
                           {"NVRTC", "sm_999", "sm_90"}));
}

TEST(Sources, ATargetThatHiprtcLacksIsAnErrorAndNoCrash) {
  if (const auto reason = missing_compiler(weft::Target::parse("gfx942"))) {
    GTEST_SKIP() << *reason;
  }
  EXPECT_EQ(missing_compiler(weft::Target::parse("gfx942:xnack-:sramecc+")), std::nullopt);
  for (const char* name : {"gfx9ff", "gfx12ff", "gfx1100:xnack+"}) {
    EXPECT_TRUE(contains_all(missing_compiler(weft::Target::parse(name)).value_or(""),
                             {"hipRTC", name, "gfx90a"}));
  }
}

}  // namespace
}  // namespace test
