// The math functions against the C library in long double. One kernel holds them all.
#include <cmath>
#include <limits>
#include <numbers>

#include "tests/support/arena.hpp"
#include "tests/support/devices.hpp"

namespace test {
namespace {

using weft::DType;
using weft::View;

constexpr Real infinity = std::numeric_limits<Real>::infinity();

struct Function {
  /// Of `x`, in source text.
  std::string expression;
  Number (*reference)(Number);
  /// In units in the last place of the result's magnitude.
  Real allowed;
};

#define REAL(name, allowed)                                                            \
  Function {                                                                           \
    "std::" #name "(x)", [](Number x) { return Number(std::name(x.real())); }, allowed \
  }
#define COMPLEX(name, allowed)                                          \
  Function {                                                            \
    #name "(x)", [](Number x) { return Number(std::name(x)); }, allowed \
  }

Real inverse_erf(Real y) {
  if (!(std::fabs(y) < 1)) {
    return std::fabs(y) == 1 ? y * infinity : std::nanl("");
  }
  Real low = 0;
  Real high = std::min(7.L, 8 * std::fabs(y));
  for (int step = 0; step < 80; ++step) {
    const Real middle = (low + high) / 2;
    const bool below =
        std::fabs(y) < 0.5 ? std::erf(middle) < std::fabs(y) : std::erfc(middle) > 1 - std::fabs(y);
    (below ? low : high) = middle;
  }
  return std::copysign(low, y);
}

Real scaled_erfc(Real x) {
  if (x < 50) {
    return std::exp(x * x) * std::erfc(x) * (x < -50 ? 1 : 1 + std::fma(x, x, -(x * x)));
  }
  Real fraction = x;
  for (int depth = 20; depth > 0; --depth) {
    fraction = x + (depth / 2.L / fraction);
  }
  return std::numbers::inv_sqrtpi_v<Real> / fraction;
}

/// Of either sign, over all magnitudes of `dtype` and densely over the usual ones.
Real random_real(Random& random, DType dtype) {
  const int widest = bytes_of(weft::detail::component_of(dtype)) == 4 ? 150 : 1075;
  const int reach = std::array{1, 3, 7, widest}[random() % 4];
  const Real fraction = std::ldexp(static_cast<Real>(static_cast<std::int64_t>(random())), -63);
  const int exponent = static_cast<int>(random() % ((2 * reach) + 1)) - reach;
  return std::ldexp(fraction, std::min(exponent, widest == 150 ? 127 : 1023));
}

Real error_in_ulps(Number found, Number exact, DType dtype) {
  const Number rounded = convert(exact, DType::i8, dtype);
  if (!std::isfinite(std::abs(rounded))) {
    // Where one part has overflowed, only that is checked.
    const bool both_infinite =
        is_complex(dtype) && std::isinf(std::abs(found)) && std::isinf(std::abs(rounded));
    return identical(found, rounded) || both_infinite ? 0 : infinity;
  }
  const bool single = bytes_of(weft::detail::component_of(dtype)) == 4;
  const int exponent =
      std::max(exact == 0.L ? -2000 : std::ilogb(std::abs(exact)), single ? -126 : -1022);
  const Real error = std::ldexp(std::abs(found - exact), (single ? 23 : 52) - exponent);
  return std::isnan(error) ? infinity : error;
}

class Math : public DeviceTest {
 protected:
  using Check = void (*)(const Function&, DType, const std::vector<Number>& values,
                         const std::vector<Number>& found);

  /// On `values`, and on random ones.
  void check(const std::vector<Function>& functions, DType dtype,
             std::vector<Number> values) const {
    Random random(6);
    while (values.size() < 4000) {
      const Real real = random_real(random, dtype);
      values.emplace_back(real, random_real(random, dtype));
    }
    apply_each(functions, dtype, values, expect_close);
  }

  void apply_each(const std::vector<Function>& functions, DType dtype, std::vector<Number> values,
                  Check expect) const {
    std::string source = "template <class T> T apply(T x, int which) { switch (which) {\n";
    for (std::size_t i = 0; i < functions.size(); ++i) {
      source += "case " + std::to_string(i) + ": return " + functions[i].expression + ";\n";
    }
    const weft::JitMap apply("apply", source + "} return x; }");

    Arena arena(device());
    const View x = arena.with_values(dtype, values);
    const View y = arena.allocate(dtype, {x.shape()});
    values = arena.initial(x);
    // One copy of the large function in the kernel is enough.
    const weft::Options options{.tuning = weft::Tuning{.thread_bytes = 1, .vector_bytes = 1}};
    compile_for_gpus(apply, weft::out(y), weft::in(x, weft::arg(functions.size())), options);
    for (std::size_t i = 0; i < functions.size(); ++i) {
      apply(stream(), weft::out(y), weft::in(x, weft::arg(i)), options);
      expect(functions[i], dtype, values, arena.current(y));
    }
  }

  static void expect_same_special_values(const Function& function, DType dtype,
                                         const std::vector<Number>& values,
                                         const std::vector<Number>& found) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      const Real real = values[i].real();
      const Real imaginary = values[i].imag();
      // The standard leaves some signs open beside a NaN, and at an infinite angle.
      const Number exact = function.reference(values[i]);
      const bool is_open = std::isnan(real) || std::isnan(imaginary) || std::isnan(exact.real()) ||
                           std::isnan(exact.imag()) || (std::isinf(real) && std::isinf(imaginary));
      const auto agrees = [&](Real own, Real right) {
        return std::fpclassify(own) == std::fpclassify(right) &&
               (!std::isnormal(right) || std::fabs(std::fabs(own / right) - 1) < 1e-6) &&
               (is_open || std::signbit(own) == std::signbit(right));
      };
      EXPECT_TRUE(agrees(found[i].real(), exact.real()) && agrees(found[i].imag(), exact.imag()))
          << function.expression << " in " << dtype << " at " << values[i] << " gave " << found[i]
          << ", not " << exact;
    }
  }

 private:
  static void expect_close(const Function& function, DType dtype, const std::vector<Number>& values,
                           const std::vector<Number>& found) {
    Real worst = 0;
    std::size_t at = 0;
    for (std::size_t i = 0; i < values.size(); ++i) {
      const Real error = error_in_ulps(found[i], function.reference(values[i]), dtype);
      if (error > worst) {
        worst = error;
        at = i;
      }
    }
    EXPECT_LE(worst, function.allowed)
        << function.expression << " in " << dtype << " at " << values[at] << " gave " << found[at]
        << ", not " << function.reference(values[at]);
  }
};

WEFT_ON_EACH_DEVICE(Math);

TEST_P(Math, RealFunctions) {
  // The bounds are CUDA's documented ones, which are the widest among the backends.
  const std::vector<Function> functions = {
      REAL(exp, 2),
      REAL(log, 1.5),
      REAL(tanh, 2.5),
      REAL(erf, 2.5),
      REAL(sqrt, 0.5),
      REAL(exp2, 2.5),
      REAL(expm1, 1.5),
      REAL(log2, 1.5),
      REAL(log10, 2.5),
      REAL(log1p, 1.5),
      REAL(sin, 2.5),
      REAL(cos, 2.5),
      REAL(tan, 4.5),
      REAL(asin, 2.5),
      REAL(acos, 2.5),
      REAL(atan, 2.5),
      REAL(sinh, 3.5),
      REAL(cosh, 2.5),
      REAL(asinh, 3.5),
      REAL(acosh, 4.5),
      REAL(atanh, 3.5),
      REAL(erfc, 5.5),
      REAL(cbrt, 4),
      REAL(floor, 0),
      REAL(ceil, 0),
      REAL(trunc, 0),
      REAL(round, 0),
      REAL(rint, 0),
      REAL(abs, 0),
      {"rsqrt(x)", [](Number x) { return Number(1 / std::sqrt(x.real())); }, 2.5},
      {"erfinv(x)", [](Number x) { return Number(inverse_erf(x.real())); }, 5.5},
      {"erfcx(x)", [](Number x) { return Number(scaled_erfc(x.real())); }, 4.5},
  };
  for (const DType dtype : {DType::f32, DType::f64}) {
    check(functions, dtype,
          {0, -0.L, 1, -1, 0.625, 88.7, 88.8, -87.4, -103.9, -104.1, 1e-45L, 0.99999994L, 26, -26,
           infinity, -infinity, std::nanl("")});
  }
}

TEST_P(Math, ComplexFunctionsDoNotOverflowAndKeepTheirBranchCuts) {
  const std::vector<Function> functions = {
      COMPLEX(abs, 4),
      COMPLEX(arg, 4),
      COMPLEX(sqrt, 6),
      COMPLEX(log, 6),
      COMPLEX(log10, 8),
      COMPLEX(exp, 8),
      COMPLEX(sin, 8),
      COMPLEX(cos, 8),
      COMPLEX(tan, 12),
      COMPLEX(sinh, 8),
      COMPLEX(cosh, 8),
      COMPLEX(tanh, 12),
      COMPLEX(asin, 12),
      COMPLEX(acos, 12),
      COMPLEX(atan, 12),
      COMPLEX(asinh, 12),
      COMPLEX(acosh, 12),
      COMPLEX(atanh, 12),
      COMPLEX(conj, 0),
      {"T(3, -4) / x", [](Number x) { return Number(3, -4) / x; }, 4},
      {"x / conj(x)", [](Number x) { return x / std::conj(x); }, 4},
  };
  for (const auto& [dtype, most] :
       {std::pair<DType, Real>(DType::c64, std::numeric_limits<float>::max()),
        std::pair<DType, Real>(DType::c128, std::numeric_limits<double>::max())}) {
    check(functions, dtype,
          {{-2, 0},
           {-2, -0.L},
           {2, -0.L},
           {0, 2},
           {-0.L, 2},
           {0.6, 0.8},
           {1, most},
           {most / 2, most / 2},
           {-most, 1},
           {89, 1}});
  }
}

TEST_P(Math, ComplexFunctionsFollowAnnexG) {
  const std::vector<Function> functions = {
      COMPLEX(sqrt, 6),   COMPLEX(log, 6),    COMPLEX(exp, 8),   COMPLEX(sin, 8),
      COMPLEX(cos, 8),    COMPLEX(tan, 12),   COMPLEX(sinh, 8),  COMPLEX(cosh, 8),
      COMPLEX(tanh, 12),  COMPLEX(asin, 12),  COMPLEX(acos, 12), COMPLEX(atan, 12),
      COMPLEX(asinh, 12), COMPLEX(acosh, 12), COMPLEX(atanh, 12)};
  std::vector<Number> values;
  const std::array<Real, 9> parts = {0, -0.L, 1, -1, 0.5, -2, infinity, -infinity, std::nanl("")};
  for (const Real real : parts) {
    for (const Real imaginary : parts) {
      values.emplace_back(real, imaginary);
    }
  }
  for (const DType dtype : {DType::c64, DType::c128}) {
    apply_each(functions, dtype, values, expect_same_special_values);
  }
}

}  // namespace
}  // namespace test
