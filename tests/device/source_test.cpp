// What source text may look like, and what its scalars mean.
#include <cmath>
#include <complex>
#include <cstdint>
#include <thread>

#include "tests/support/devices.hpp"
#include "tests/support/forms.hpp"

namespace test {
namespace {

using weft::arg;
using weft::DType;
using weft::in;
using weft::JitMap;
using weft::out;
using weft::Tensor;
using Complex = std::complex<float>;

constexpr std::int64_t past_float = (1LL << 40) + 1;

class SourceText : public DeviceTest {
 protected:
  template <class T>
  Tensor one(T value) const {
    return Tensor::from(device(), std::vector<T>{value});
  }

  template <class Result = float>
  Result run(std::string_view entry, std::string_view source, const weft::Inputs& inputs,
             const weft::Options& options = {}) const {
    const Tensor y(device(), weft::dtype_of<Result>, {1});
    const JitMap map(entry, source);
    map(stream(), out(y), inputs, options);
    compile_for_gpus(map, out(y), inputs, options);
    return y.to_vector<Result>()[0];
  }
};

WEFT_ON_EACH_DEVICE(SourceText);

TEST_P(SourceText, AnyNamesThatAreValidCpp) {
  for (const std::string name : {"i", "n", "min", "args", "acos", "norm", "call", "y1"}) {
    const std::string source =
        "template <class T> T " + name + "(T i, T n, T min, T args) { return i + n * min - args; }";
    EXPECT_EQ(run(name, source, in(one(1.F), 2, 3, 4)), 3) << name;
  }
  EXPECT_EQ(run("f",
                "#define T float\n#define N 3\n#define value 2\ntemplate <class U> T f(U x) { "
                "return x * N + value; }",
                in(one(1.F))),
            5);
}

TEST_P(SourceText, AnEntryNamedLikeALibraryFunctionMayCallThatFunction) {
  const char* source = "template <class T> T sqrt(T x) { return ::sqrt(x) + std::sqrt(x) + T(1); }";
  EXPECT_EQ(run("sqrt", source, in(one(4.F))), 5);
  EXPECT_EQ(run<Complex>("sqrt", source, in(one(Complex(-4, 0)))), Complex(1, 4));
  EXPECT_EQ(run<int>("max", "template <class T> T max(T a, T b) { return ::max(a, b) + 1; }",
                     in(one(3), 7)),
            8);
}

TEST_P(SourceText, AnEntryMayHaveCLinkage) {
  for (const char* source : {"extern \"C\" { float f(float v) { return v + 1; } }",
                             "template <class T> T g(T v) { return v + 1; }\n"
                             "extern \"C\" float f(float v) { return g(v); }"}) {
    EXPECT_EQ(run("f", source, in(one(1.F))), 2) << source;
  }
}

TEST_P(SourceText, AScalarMustFitItsIntegerParameter) {
  const char* source = "template <class T> T f(T v, unsigned char k, int n) { return v + k + n; }";
  EXPECT_EQ(run("f", source, in(one(1.F), arg(255), arg(2.0))), 258);
  EXPECT_TRUE(
      refuses([&] { run("f", source, in(one(1.F), arg(300), arg(2))); }, {"input 1", "300", "u8"}));
  EXPECT_TRUE(refuses([&] { run("f", source, in(one(1.F), 3, 2.5)); }, {"input 2", "2.5", "i32"}));
}

TEST_P(SourceText, VectorTypesAreGivenUnlessTheUserHasThem) {
  const std::string rest = R"(
#include <cstdio>
template <class T> T f(T x) {
  const float3 v = make_float3(x, 2 * x, 3);
  if (x < 0) printf("%f\n", v.x);
  const int2 pair{1, 2};
  return v.x + v.y + v.z + pair.y;
})";
  for (const char* start :
       {"", "WEFT_FN float3 make_float3(float x, float y, float z) { return {x, y, z}; }",
        "struct float3 { double z, y, x; }; float3 make_float3(float x, float y, float z) { return "
        "{z, y, x}; } typedef struct { long x, y; } int2;"}) {
    const weft::JitMap f("f", start + rest);
    const weft::Tensor x = weft::Tensor::from(device(), std::vector<float>{1, 2});
    f(stream(), out(x), in(x));
    EXPECT_EQ(x.to_vector<float>(), std::vector<float>({8, 11})) << start;
    compile_for_gpus(f, out(x), in(x));
  }
}

TEST_P(SourceText, HelpersAreTheUsersOwn) {
  const char* source = R"(
    #include <cmath>
    #include <cstdint>
    constexpr int offset = 100;
    template <class T> T sigmoid(T x) { return x + T(1); }
    __device__ inline float plain(float x) { return x * 2; }
    namespace mine { struct Table { int at(int i) const { static const int values[] = {10, 20}; return values[i]; } }; }
    template <class T> T f(T x) { return ::sigmoid(x) + sigmoid(x) + T(::plain(1) + mine::Table().at(1) + offset); })";
  EXPECT_EQ(run("f", source, in(one(1.F))), 126);
  EXPECT_EQ(run<Complex>("f", source, in(one(Complex(1, 1)))), Complex(126, 2));
}

TEST_P(SourceText, MathIsOverloadedAsInCuda) {
  const char* source = R"(template <class T> T f(T x) {
    static_assert(std::is_same_v<decltype(exp(x)), T> && std::is_same<decltype(std::log(x)), T>::value);
    static_assert(std::is_same_v<decltype(abs(1LL)), long long> && std::is_same_v<decltype(pow(x, 2)), T>);
    static_assert(std::is_same_v<decltype(sqrt(4)), double> && std::is_same_v<decltype(max(x, 0.0)), double>);
    static_assert(std::numeric_limits<int8_t>::min() == -128 && std::numeric_limits<uint64_t>::max() == ~0ULL);
    const bool specials = isnan(NAN) && POS_INFINITY == INFINITY && NEG_INFINITY == -std::numeric_limits<T>::infinity() &&
                          __int_as_float(0x3f800000) == 1 && max(T(NAN), T(2)) == 2 && std::min(x, T(0)) == x;
    return specials ? abs(x) : 0;
  })";
  EXPECT_EQ(run("f", source, in(one(-0.75F))), 0.75F);
  EXPECT_EQ(run<double>("f", source, in(one(-0.1))), 0.1);
}

TEST_P(SourceText, EntriesMayBeOverloadedSpecialisedOrPlain) {
  const char* overloaded = R"(
    template <class T> T f(T x, int64_t n) { return n % 2 + 10; }
    template <class T> T f(T x, T n) { return 20; }
    template <class T> T f(std::complex<T> z, T a, T b) { return z.imag(); })";
  EXPECT_EQ(run("f", overloaded, in(one(1.F), arg(past_float))), 11);
  EXPECT_EQ(run("f", overloaded, in(one(1.F), one(2.F))), 20);
  EXPECT_EQ(run("f", overloaded, in(one(Complex(1, 7)), 0, 0), {.compute_type = DType::f32}), 7);
  const char* specialised =
      "template <class T> T f(T x) { return 1; } template <> double f(double x) { return 2; }";
  EXPECT_EQ(run("f", specialised, in(one(0.F))), 1);
  EXPECT_EQ(run("f", specialised, in(one(0.0))), 2);
  EXPECT_EQ(run("f",
                "template <class T> T g(T x) { return x; } float f(int n, float x = 0.5f) { return "
                "g(n) + x; }",
                in(one(2.75))),
            2.5);
  EXPECT_EQ(run("f", "float f(float x) { return x + 1; }", in(one(2.F))), 3);
}

TEST_P(SourceText, AnOperandConvertsStraightToItsParameter) {
  for (const char* source :
       {"template <class T> int64_t f(T x, const int64_t& n) { return n; }",
        "template <class T> T f(T x); template <class T> int64_t f(T x, long n) { return n; }",
        "template <class T, class U> auto f(U x, int64_t n) { return n + int(x * 0); }"}) {
    EXPECT_EQ(run<std::int64_t>("f", source, in(one(1.F), one(past_float))), past_float) << source;
  }
  EXPECT_EQ(
      run<std::int64_t>("f", "template <class T> void f(T x, int64_t n, int64_t& y) { y = n; }",
                        in(one(1.F), past_float)),
      past_float);
}

TEST_P(SourceText, ScalarsKeepTheirPrecision) {
  const char* product = "template <class T> T f(T a, T b) { return a * b; }";
  EXPECT_EQ(run<weft::f16>("f", product, in(one(weft::f16(0.001)), 1e5)), 100.0625F);
  EXPECT_EQ(run<double>("f", product, in(0.1, one(1.0))), 0.1);
  EXPECT_EQ(run<double>("f", product, in(one(1.F), 0.1), {.compute_type = DType::f64}), 0.1);
  EXPECT_EQ(run<Complex>("f", product, in(one(2.F), std::complex<double>(1, 2))), Complex(2, 4));
  EXPECT_EQ(run<double>("f", "template <class T, class U> auto f(T a, U b) { return a * b; }",
                        in(one(1), arg(0.1))),
            0.1);
}

TEST_P(SourceText, ScalarsMayStandAnywhereInEitherForm) {
  for (const Form& form : combine_forms()) {
    const Tensor y(device(), DType::f32, {3, 37});
    form.run(stream(), out(y.select(0, 0)), in(1.5, one(2.F)));
    form.run(stream(), out(y.select(0, 1)), in(one(weft::bf16(2)), true));
    form.run(stream(), out(y.select(0, 2)), in(-3, weft::f16(0.5)));
    const std::vector<float> found = y.to_vector<float>();
    for (std::size_t i = 0; i < found.size(); ++i) {
      ASSERT_EQ(found[i], (std::array{17.5F, 10.F, 1.F}[i / 37])) << form.name;
    }
  }
}

TEST_P(SourceText, NothingIsContractedAndDenormalsAreKept) {
  const float near_one = 1 + 0x1p-12F;
  const Tensor x = one(near_one);
  EXPECT_EQ(run("f", "template <class T> T f(T a, T c) { return a * a - c; }", in(x, 1 + 0x1p-11F)),
            0);
  EXPECT_EQ(
      run("f", "template <class T> T f(T a, T c) { return fma(a, a, -c); }", in(x, 1 + 0x1p-11F)),
      0x1p-24F);
  for (const bool fast_math : {false, true}) {
    EXPECT_EQ(run("f", "template <class T> T f(T a) { return a + a; }", in(one(0x1p-140F)),
                  {.fast_math = fast_math}),
              0x1p-139F);
  }
}

TEST_P(SourceText, AsEditorsSaveIt) {
  for (const char* source :
       {"\xEF\xBB\xBFtemplate <class T> T f(T x) { return x + 1; }",
        "#define ONE \\\r\n 1\r\ntemplate <class T> T f(T x) {\r\n return x + ONE; }\r\n",
        "// first\rtemplate <class T> T f(T x) { return x + 1; }",
        "// d\xC3\xA9j\xC3\xA0 vu, l'\xE9t\xE9\ntemplate <class T> T f(T x) { return x +\xC2\xA0"
        "1; } // end \\"}) {
    EXPECT_EQ(run("f", source, in(one(1.F))), 2) << source;
  }
}

TEST_P(SourceText, ThreadsSizesScalarsAndCopiesShareOneCompile) {
  const char* source = "template <class T> T shared(T x, T gain) { return x * gain; }";
  const JitMap map("shared", source);
  const auto kernels_made = [] {
    return weft::cache_counters().compiles + weft::cache_counters().disk_hits;
  };
  const std::int64_t before = kernels_made();
  std::vector<std::jthread> threads;
  for (int i = 1; i <= 8; ++i) {
    threads.emplace_back([&, i] {
      const weft::Stream own(device());
      const Tensor x = Tensor::from(device(), std::vector<int>(101UL * i, 1));
      for (int repeat = 0; repeat < 3; ++repeat) {
        (i % 2 == 0 ? map : JitMap("shared", source))(own, out(x), in(x, i));
      }
      EXPECT_EQ(x.to_vector<int>(), std::vector<int>(x.size(), i * i * i));
    });
  }
  threads.clear();
  // The GPUs of one architecture share it too.
  const bool compiled_earlier =
      GetParam().starts_with("gpu") && device().index() > 0 &&
      device().target().architecture == weft::Device::gpu(0).target().architecture;
  EXPECT_LE(kernels_made(), before + 1);
  EXPECT_TRUE(compiled_earlier || kernels_made() == before + 1);
}

}  // namespace
}  // namespace test
