// The math functions that a user's source may call, global and in std, as CUDA has them.
//
// All are templates whose first parameter is no type. A plain function of the compiler's or the
// user's then wins without a clash, and `entry<T>(...)` finds only the user's templates.
#pragma once

#include "weft/device/math/arithmetic.hpp"
#include "weft/device/numbers/rounding.hpp"
#include "weft/device/prelude/prelude_output.hpp"
#include "weft/device/prelude/prelude_types.hpp"

// These names are the standard library's and CUDA's.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming,bugprone-macro-parentheses)

namespace weft::prelude {

template <class T>
concept Integral = detail::is_integer<T> || detail::is_same<T, bool>;

template <class A, class B>
concept MixedArithmetic = detail::is_arithmetic<A> && detail::is_arithmetic<B> &&
                          !(detail::is_same<A, B> && detail::is_native_float<A>);

/// As in CUDA, an integer beside a float does not widen it.
template <class A, class B>
using MixedResult = detail::Conditional<Integral<A> && Integral<B>, double, detail::Floating<A, B>>;

#define WEFT_DEFINE(name, Result, parameters, ...) \
  template <int = 0>                               \
  WEFT_INLINE Result name parameters {             \
    return __VA_ARGS__;                            \
  }

#define WEFT_REAL_OVERLOADS(name, OfFloat, OfDouble)             \
  WEFT_DEFINE(name, OfFloat, (float x), detail::libm::name(x))   \
  WEFT_DEFINE(name, OfDouble, (double x), detail::libm::name(x)) \
  template <int = 0, Integral T>                                 \
  WEFT_INLINE OfDouble name(T x) {                               \
    return detail::libm::name(static_cast<double>(x));           \
  }
#define WEFT_UNARY(name)                   \
  WEFT_REAL_OVERLOADS(name, float, double) \
  WEFT_DEFINE(name##f, float, (float x), detail::libm::name(x))
#define WEFT_PREDICATE(name) WEFT_REAL_OVERLOADS(name, bool, bool)
#define WEFT_BINARY(name)                                                   \
  WEFT_DEFINE(name, float, (float a, float b), detail::libm::name(a, b))    \
  WEFT_DEFINE(name, double, (double a, double b), detail::libm::name(a, b)) \
  WEFT_DEFINE(name##f, float, (float a, float b), detail::libm::name(a, b)) \
  template <int = 0, class A, class B>                                      \
    requires MixedArithmetic<A, B>                                          \
  WEFT_INLINE MixedResult<A, B> name(A a, B b) {                            \
    return detail::libm::name(static_cast<MixedResult<A, B>>(a),            \
                              static_cast<MixedResult<A, B>>(b));           \
  }
WEFT_FOR_UNARY_FUNCTIONS(WEFT_UNARY)
WEFT_FOR_PREDICATES(WEFT_PREDICATE)
WEFT_FOR_BINARY_FUNCTIONS(WEFT_BINARY)
WEFT_FOR_REDEFINED_FUNCTIONS(WEFT_BINARY)

// Declares, for `T`, the functions that fit no list above. Their C names end in `suffix`.
#define WEFT_IRREGULAR(T, name_suffix, suffix)                                               \
  WEFT_DEFINE(fma##name_suffix, T, (T a, T b, T c), detail::libm::fma(a, b, c))              \
  WEFT_DEFINE(modf##name_suffix, T, (T x, T * whole), WEFT_LIBM(modf##suffix)(x, whole))     \
  WEFT_DEFINE(frexp##name_suffix, T, (T x, int* power), WEFT_LIBM(frexp##suffix)(x, power))  \
  WEFT_DEFINE(ldexp##name_suffix, T, (T x, int power), WEFT_LIBM(ldexp##suffix)(x, power))   \
  WEFT_DEFINE(scalbn##name_suffix, T, (T x, int power), WEFT_LIBM(scalbn##suffix)(x, power)) \
  WEFT_DEFINE(exp10##name_suffix, T, (T x), detail::libm::pow(T{10}, x))                     \
  WEFT_DEFINE(normcdf##name_suffix, T, (T x),                                                \
              detail::libm::erfc(-x* static_cast<T>(M_SQRT1_2)) / 2)                         \
  WEFT_DEFINE(normcdfinv##name_suffix, T, (T p),                                             \
              -static_cast<T>(M_SQRT2) * detail::libm::erfcinv(2 * p))                       \
  WEFT_DEFINE(ilogb##name_suffix, int, (T x), WEFT_LIBM(ilogb##suffix)(x))                   \
  WEFT_DEFINE(lrint##name_suffix, long, (T x), WEFT_LIBM(lrint##suffix)(x))                  \
  WEFT_DEFINE(lround##name_suffix, long, (T x), WEFT_LIBM(lround##suffix)(x))                \
  WEFT_DEFINE(llrint##name_suffix, long long, (T x), WEFT_LIBM(llrint##suffix)(x))           \
  WEFT_DEFINE(llround##name_suffix, long long, (T x), WEFT_LIBM(llround##suffix)(x))         \
  WEFT_DEFINE(sincos##name_suffix, void, (T x, T * sine, T * cosine),                        \
              static_cast<void>(*sine = detail::libm::sin(x), *cosine = detail::libm::cos(x)))
WEFT_IRREGULAR(float, , f)
WEFT_IRREGULAR(float, f, f)
WEFT_IRREGULAR(double, , )

template <int = 0, class A, class B, class C>
  requires MixedArithmetic<A, B> || MixedArithmetic<B, C>
WEFT_INLINE auto fma(A a, B b, C c) {
  using T = MixedResult<decltype(a + b), C>;
  return detail::libm::fma(static_cast<T>(a), static_cast<T>(b), static_cast<T>(c));
}

#define WEFT_ABS(T) WEFT_DEFINE(abs, T, (T x), static_cast<T>(weft::abs(x)))
WEFT_ABS(float)
WEFT_ABS(double)
WEFT_ABS(int)
WEFT_ABS(long)
WEFT_ABS(long long)
WEFT_ABS(unsigned)
WEFT_ABS(unsigned long long)

/// The names that CUDA has in the global namespace only.
namespace global {

// On floats, CUDA's min and max skip NaN.
#define WEFT_MIN_MAX(T)                             \
  WEFT_DEFINE(min, T, (T a, T b), weft::fmin(a, b)) \
  WEFT_DEFINE(max, T, (T a, T b), weft::fmax(a, b))
WEFT_MIN_MAX(float)
WEFT_MIN_MAX(double)
WEFT_MIN_MAX(int)
WEFT_MIN_MAX(unsigned)
WEFT_MIN_MAX(long long)
WEFT_MIN_MAX(unsigned long long)

template <int = 0, class A, class B>
  requires MixedArithmetic<A, B>
WEFT_INLINE auto min(A a, B b) {
  return weft::fmin(static_cast<decltype(a + b)>(a), static_cast<decltype(a + b)>(b));
}
template <int = 0, class A, class B>
  requires MixedArithmetic<A, B>
WEFT_INLINE auto max(A a, B b) {
  return weft::fmax(static_cast<decltype(a + b)>(a), static_cast<decltype(a + b)>(b));
}

#if !WEFT_GPU_PASS
WEFT_DEFINE(__int_as_float, float, (int x), detail::bit_cast<float>(x))
WEFT_DEFINE(__uint_as_float, float, (unsigned x), detail::bit_cast<float>(x))
WEFT_DEFINE(__float_as_int, int, (float x), detail::bit_cast<int>(x))
WEFT_DEFINE(__float_as_uint, unsigned, (float x), detail::bit_cast<unsigned>(x))
WEFT_DEFINE(__longlong_as_double, double, (long long x), detail::bit_cast<double>(x))
WEFT_DEFINE(__double_as_longlong, long long, (double x), detail::bit_cast<long long>(x))
WEFT_DEFINE(__expf, float, (float x), detail::libm::exp(x))
WEFT_DEFINE(__logf, float, (float x), detail::libm::log(x))
WEFT_DEFINE(__sinf, float, (float x), detail::libm::sin(x))
WEFT_DEFINE(__cosf, float, (float x), detail::libm::cos(x))
WEFT_DEFINE(__powf, float, (float a, float b), detail::libm::pow(a, b))
WEFT_DEFINE(__fdividef, float, (float a, float b), a / b)
WEFT_DEFINE(__saturatef, float, (float x), detail::blend(x > 0, detail::blend(x < 1, x, 1.F), 0.F))
WEFT_DEFINE(__popc, int, (unsigned x), __builtin_popcount(x))
WEFT_DEFINE(__clz, int, (unsigned x), x == 0 ? 32 : __builtin_clz(x))
#endif

}  // namespace global

/// The names that the standard library has in std only.
namespace standard {

template <class T>
WEFT_INLINE constexpr T min(T a, T b) {
  return b < a ? b : a;
}
template <class T>
WEFT_INLINE constexpr T max(T a, T b) {
  return a < b ? b : a;
}
template <class T>
WEFT_INLINE constexpr T clamp(T value, T low, T high) {
  return standard::min(standard::max(value, low), high);
}
template <class T>
WEFT_INLINE constexpr void swap(T& a, T& b) noexcept {
  const T first = a;
  a = b;
  b = first;
}
template <detail::Real T>
WEFT_INLINE constexpr T real(T x) {
  return x;
}
template <detail::Real T>
WEFT_INLINE constexpr T imag(T /*x*/) {
  return 0;
}
template <detail::Real T>
WEFT_INLINE constexpr T norm(T x) {
  return x * x;
}

}  // namespace standard
}  // namespace weft::prelude

#define WEFT_USE(name) using weft::prelude::name;
#define WEFT_USE_WITH_FLOAT_NAME(name) WEFT_USE(name) WEFT_USE(name##f)
#define WEFT_USE_COMPLEX(name) using weft::detail::complex_numbers::name;
#define WEFT_USE_GLOBAL(name) using weft::prelude::global::name;
#define WEFT_FOR_ABS(X) X(abs)
#define WEFT_FOR_MIN_AND_MAX(X) X(min) X(max)
#define WEFT_USE_ALL                                     \
  WEFT_FOR_UNARY_FUNCTIONS(WEFT_USE_WITH_FLOAT_NAME)     \
  WEFT_FOR_BINARY_FUNCTIONS(WEFT_USE_WITH_FLOAT_NAME)    \
  WEFT_FOR_REDEFINED_FUNCTIONS(WEFT_USE_WITH_FLOAT_NAME) \
  WEFT_FOR_IRREGULAR_FUNCTIONS(WEFT_USE_WITH_FLOAT_NAME) \
  WEFT_FOR_PREDICATES(WEFT_USE)                          \
  WEFT_FOR_COMPLEX_FUNCTIONS(WEFT_USE_COMPLEX)           \
  WEFT_FOR_ABS(WEFT_USE)

// A namespace that holds a user's source starts with this too, so that the user's overloads join
// the prelude's and do not hide them.
#define WEFT_USE_PRELUDE WEFT_USE_ALL WEFT_FOR_MIN_AND_MAX(WEFT_USE_GLOBAL)

WEFT_USE_PRELUDE
using namespace weft::prelude::global;

namespace std {
WEFT_USE_ALL
using weft::prelude::standard::clamp;
using weft::prelude::standard::imag;
using weft::prelude::standard::max;
using weft::prelude::standard::min;
using weft::prelude::standard::norm;
using weft::prelude::standard::real;
using weft::prelude::standard::swap;
}  // namespace std

// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming,bugprone-macro-parentheses)
