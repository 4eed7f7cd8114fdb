// The functions of <complex>, with its branch cuts, and with the results of C's Annex G where a
// component is infinite or NaN.
//
// Each starts with a template parameter that is no type. A user's entry may share one's name, and
// `entry<T>(...)` must then find only the user's.
#pragma once

#include "weft/device/math/libm.hpp"
#include "weft/device/numbers/complex.hpp"

// clang-format off
#define WEFT_FOR_COMPLEX_FUNCTIONS(X)                                                            \
  X(abs) X(acos) X(acosh) X(arg) X(asin) X(asinh) X(atan) X(atanh) X(conj) X(cos) X(cosh) X(exp) \
  X(expm1) X(imag) X(isfinite) X(isinf) X(isnan) X(log) X(log10) X(log1p) X(log2) X(norm)        \
  X(polar) X(pow) X(real) X(sin) X(sinh) X(sqrt) X(tan) X(tanh)
// clang-format on

namespace weft::detail::complex_numbers {

template <class T>
inline constexpr T ln2 = static_cast<T>(0.69314718055994530942);
template <class T>
inline constexpr T ln10 = static_cast<T>(2.30258509299404568402);
template <class T>
inline constexpr T right_angle = static_cast<T>(1.57079632679489661923);
/// Past this, exp(x) is near overflow and exp(-x) is negligible beside it.
template <class T>
inline constexpr T large_exponent = sizeof(T) == sizeof(float) ? 80 : 700;
/// Past this, 1 is negligible beside z, and products of z's components are near overflow.
template <class T>
inline constexpr T large_magnitude = static_cast<T>(sizeof(T) == sizeof(float) ? 0x1p40 : 0x1p300);

template <class T>
WEFT_INLINE complex<T> times_i(complex<T> z) {
  return {-z.imag(), z.real()};
}
template <class T>
WEFT_INLINE complex<T> over_i(complex<T> z) {
  return {z.imag(), -z.real()};
}

template <int = 0, class T>
WEFT_INLINE constexpr T real(complex<T> z) {
  return z.real();
}
template <int = 0, class T>
WEFT_INLINE constexpr T imag(complex<T> z) {
  return z.imag();
}
template <int = 0, class T>
WEFT_INLINE constexpr complex<T> conj(complex<T> z) {
  return {z.real(), -z.imag()};
}
template <int = 0, class T>
WEFT_INLINE constexpr T norm(complex<T> z) {
  return (z.real() * z.real()) + (z.imag() * z.imag());
}
template <int = 0, class T>
WEFT_INLINE T abs(complex<T> z) {
  // A GPU's hypot can round the largest finite number up to infinity.
  constexpr T negligible = static_cast<T>(sizeof(T) == sizeof(float) ? 0x1p-13 : 0x1p-27);
  const T x = libm::fabs(z.real());
  const T y = libm::fabs(z.imag());
  if (x < y * negligible || y < x * negligible) {
    return x < y ? y : x;
  }
  return libm::hypot(x, y);
}
template <int = 0, class T>
WEFT_INLINE T arg(complex<T> z) {
  return libm::atan2(z.imag(), z.real());
}
template <int = 0, class T>
WEFT_INLINE complex<T> polar(T magnitude, T angle = T()) {
  return {magnitude * libm::cos(angle), angle == 0 ? angle : magnitude * libm::sin(angle)};
}

template <int = 0, class T>
WEFT_INLINE bool isnan(complex<T> z) {
  return libm::isnan(z.real()) || libm::isnan(z.imag());
}
template <int = 0, class T>
WEFT_INLINE bool isinf(complex<T> z) {
  return libm::isinf(z.real()) || libm::isinf(z.imag());
}
template <int = 0, class T>
WEFT_INLINE bool isfinite(complex<T> z) {
  return libm::isfinite(z.real()) && libm::isfinite(z.imag());
}

/// Returns `factor * exp(x)` for a large `x`, without overflow on the way. A factor of 0 gives 0.
template <class T>
WEFT_FN T times_large_exp(T factor, T x) {
  if (factor == 0) {
    return factor;
  }
  if (x < 2 * large_exponent<T>) {
    const T root = libm::exp(x / 2);
    return factor * root * root;
  }
  const T root = libm::exp(x / 4);
  return factor * root * root * root * root;
}

template <int = 0, class T>
WEFT_FN complex<T> exp(complex<T> z) {
  const T x = z.real();
  const T y = z.imag();
  if (libm::isinf(x) && !libm::isfinite(y)) {
    return x < 0 ? complex<T>(0, libm::copysign(T{0}, y)) : complex<T>(x, y * 0);
  }
  if (x > large_exponent<T> && y != 0) {
    return {times_large_exp(libm::cos(y), x), times_large_exp(libm::sin(y), x)};
  }
  return polar(libm::exp(x), y);
}

// <complex> lacks expm1 and log1p, so users have written their own. Those take a `complex<T>`,
// which wins over `Z` here.
template <int = 0, class Z>
  requires is_complex<Z>
WEFT_FN Z expm1(Z z) {
  if (z.imag() == 0) {
    return {libm::expm1(z.real()), z.imag()};
  }
  if (!(libm::fabs(z.real()) < 1)) {
    return exp(z) - 1;
  }
  // cos(y) - 1 is -2 sin(y / 2)^2, which does not cancel.
  const auto half_sine = libm::sin(z.imag() / 2);
  return {(libm::expm1(z.real()) * libm::cos(z.imag())) - (2 * half_sine * half_sine),
          libm::exp(z.real()) * libm::sin(z.imag())};
}

template <int = 0, class T>
WEFT_FN complex<T> log(complex<T> z) {
  const T scale = safe_scale(z);
  const T magnitude = abs(z * scale);
  if (scale == 1 && magnitude > static_cast<T>(0.7) && magnitude < static_cast<T>(1.4)) {
    // Near the unit circle the rounded magnitude has lost the digits that matter.
    const T large = larger_component(z);
    const T small = libm::fmin(libm::fabs(z.real()), libm::fabs(z.imag()));
    return {libm::log1p(libm::fma(small, small, libm::fma(large, large, T{-1}))) / 2, arg(z)};
  }
  return {libm::log(magnitude) - libm::log(scale), arg(z)};
}
template <int = 0, class Z>
  requires is_complex<Z>
WEFT_FN Z log1p(Z z) {
  const auto x = z.real();
  const auto y = z.imag();
  if (!(2 * libm::fabs(x) < 1 && 2 * libm::fabs(y) < 1)) {
    return log(z + 1);
  }
  // This takes log1p of |1 + z|^2 - 1, without forming the 1 that would swallow a small x.
  return {libm::log1p(libm::fma(y, y, libm::fma(x, x, 2 * x))) / 2, libm::atan2(y, 1 + x)};
}
template <int = 0, class T>
WEFT_FN complex<T> log2(complex<T> z) {
  return log(z) / ln2<T>;
}
template <int = 0, class T>
WEFT_FN complex<T> log10(complex<T> z) {
  return log(z) / ln10<T>;
}

template <int = 0, class T>
WEFT_FN complex<T> sqrt(complex<T> z) {
  if (libm::isinf(z.imag()) || (z.real() == 0 && z.imag() == 0)) {
    return {libm::fabs(z.imag()), z.imag()};
  }
  const T scale = safe_scale(z);
  const complex<T> scaled = z * scale;
  const T large = libm::sqrt((libm::fabs(scaled.real()) + abs(scaled)) / 2) / libm::sqrt(scale);
  const T small = libm::fabs(z.imag()) / (2 * large);
  const bool left = z.real() < 0;
  return {left ? small : large, libm::copysign(left ? large : small, z.imag())};
}

/// Raises by repeated squaring, which is exact wherever the products are. Requires `exponent` > 0.
template <class T>
WEFT_INLINE complex<T> whole_power(complex<T> base, int exponent) {
  for (; exponent % 2 == 0; exponent /= 2) {
    base *= base;
  }
  complex<T> result = base;
  for (exponent /= 2; exponent != 0; exponent /= 2) {
    base *= base;
    result = exponent % 2 != 0 ? result * base : result;
  }
  return result;
}

template <int = 0, class T>
WEFT_FN complex<T> pow(complex<T> base, complex<T> exponent) {
  // Past this, the products would lose more than the logarithm does.
  constexpr T most_factors = 100;
  if (exponent == 0) {
    return T{1};
  }
  if (exponent == static_cast<T>(0.5)) {
    return sqrt(base);
  }
  if (const T count = libm::fabs(exponent.real());
      exponent.imag() == 0 && count <= most_factors && count == libm::floor(count)) {
    const complex<T> power = whole_power(base, static_cast<int>(count));
    if (exponent == 1 || (isfinite(power) && exponent.real() > 0)) {
      return power;
    }
    if (isfinite(power) && !(power == 0)) {
      return 1 / power;
    }
  }
  return base == 0 && exponent.real() > 0 ? complex<T>() : exp(exponent * log(base));
}
template <int = 0, class T>
WEFT_FN complex<T> pow(complex<T> base, Component<T> exponent) {
  return pow(base, complex<T>(exponent));
}
template <int = 0, class T>
WEFT_FN complex<T> pow(Component<T> base, complex<T> exponent) {
  return pow(complex<T>(base), exponent);
}

/// Returns `(sinh(x) * of_sinh, cosh(x) * of_cosh)`, which is finite wherever the products are.
template <class T>
WEFT_FN complex<T> hyperbolic_products(T x, T of_sinh, T of_cosh) {
  if (!(libm::fabs(x) <= large_exponent<T>)) {
    // The halving comes last for a factor so small that it would be rounded away.
    const auto product = [&](T factor) {
      return libm::fabs(factor) < 1 / large_magnitude<T>
                 ? times_large_exp(factor, libm::fabs(x)) / 2
                 : times_large_exp(factor / 2, libm::fabs(x));
    };
    return {product(x < 0 ? -of_sinh : of_sinh), product(of_cosh)};
  }
  return {libm::sinh(x) * of_sinh, libm::cosh(x) * of_cosh};
}

template <int = 0, class T>
WEFT_FN complex<T> sinh(complex<T> z) {
  const T x = z.real();
  const T y = z.imag();
  if (!libm::isfinite(y) && (x == 0 || libm::isinf(x))) {
    return {x == 0 ? x : libm::fabs(x), y * 0};
  }
  return hyperbolic_products(x, libm::cos(y), libm::sin(y));
}
template <int = 0, class T>
WEFT_FN complex<T> cosh(complex<T> z) {
  const T x = z.real();
  const T y = z.imag();
  if (!libm::isfinite(y) && (x == 0 || libm::isinf(x))) {
    return x == 0 ? complex<T>(y * 0, 0) : complex<T>(libm::fabs(x), y * 0);
  }
  const complex<T> swapped = hyperbolic_products(x, libm::sin(y), libm::cos(y));
  return {swapped.imag(), swapped.real()};
}

// tanh and the inverse functions follow Kahan, "Branch Cuts for Complex Elementary Functions".
template <int = 0, class T>
WEFT_FN complex<T> tanh(complex<T> z) {
  if (libm::isinf(z.real()) && !libm::isfinite(z.imag())) {
    return {libm::copysign(T{1}, z.real()), libm::copysign(T{0}, z.imag())};
  }
  if (z.imag() == 0) {
    return {libm::tanh(z.real()), z.imag()};
  }
  if (!libm::isfinite(z.imag())) {
    return {z.real() == 0 ? z.real() : z.imag() * 0, z.imag() * 0};
  }
  if (libm::fabs(z.real()) > 20) {
    const T decay = libm::exp(-2 * libm::fabs(z.real()));
    return {libm::copysign(T{1}, z.real()), 4 * libm::sin(z.imag()) * libm::cos(z.imag()) * decay};
  }
  const T tangent = libm::tan(z.imag());
  const T secant_squared = 1 + (tangent * tangent);
  const T sine = libm::sinh(z.real());
  return complex<T>(secant_squared * libm::cosh(z.real()) * sine, tangent) /
         (1 + (secant_squared * sine * sine));
}

template <int = 0, class T>
WEFT_FN complex<T> sin(complex<T> z) {
  const complex<T> w = over_i(sinh(times_i(z)));
  // Annex G leaves this sign open. The C library and NumPy make it positive.
  return libm::isnan(w.real()) && libm::isinf(w.imag()) ? complex<T>(w.real(), libm::fabs(w.imag()))
                                                        : w;
}
template <int = 0, class T>
WEFT_FN complex<T> cos(complex<T> z) {
  return cosh(times_i(z));
}
template <int = 0, class T>
WEFT_FN complex<T> tan(complex<T> z) {
  return over_i(tanh(times_i(z)));
}

template <int = 0, class T>
WEFT_FN complex<T> acosh(complex<T> z) {
  if (isinf(z) || larger_component(z) > large_magnitude<T>) {
    return log(z) + ln2<T>;
  }
  if (z.real() == 0 && libm::isnan(z.imag())) {
    return {z.imag(), right_angle<T>};
  }
  const complex<T> below = sqrt(z - 1);
  const complex<T> above = sqrt(z + 1);
  return {libm::asinh((conj(below) * above).real()), 2 * libm::atan2(below.imag(), above.real())};
}
template <int = 0, class T>
WEFT_FN complex<T> acos(complex<T> z) {
  const complex<T> w = acosh(z);
  return {libm::fabs(w.imag()), -libm::copysign(w.real(), z.imag())};
}

template <int = 0, class T>
WEFT_FN complex<T> asin(complex<T> z) {
  if (isinf(z) || larger_component(z) > large_magnitude<T>) {
    return {libm::atan2(z.real(), libm::fabs(z.imag())),
            libm::copysign(log(z).real() + ln2<T>, z.imag())};
  }
  if (z.real() == 0) {
    return {z.real(), libm::asinh(z.imag())};
  }
  const complex<T> below = sqrt(1 - z);
  const complex<T> above = sqrt(z + 1);
  return {libm::atan2(z.real(), libm::fabs((below * above).real())),
          libm::copysign(libm::asinh((conj(below) * above).imag()), z.imag())};
}
template <int = 0, class T>
WEFT_FN complex<T> asinh(complex<T> z) {
  return over_i(asin(times_i(z)));
}

template <int = 0, class T>
WEFT_FN complex<T> atanh(complex<T> z) {
  if (libm::isnan(z.imag())) {
    return {z.real() == 0 || isinf(z) ? libm::copysign(T{0}, z.real()) : z.imag(), z.imag()};
  }
  if (isinf(z) || (!isnan(z) && larger_component(z) > large_magnitude<T>)) {
    return {libm::copysign(isinf(z) ? T{0} : (1 / z).real(), z.real()),
            libm::copysign(right_angle<T>, z.imag())};
  }
  const T x = libm::fabs(z.real());
  const T y = z.imag();
  const T distance = libm::hypot(1 - x, y);
  const T real = distance < 1 / large_magnitude<T> ? (ln2<T> - libm::log(distance)) / 2
                                                   : libm::log1p(4 * x / distance / distance) / 4;
  return {libm::copysign(real, z.real()), libm::atan2(2 * y, ((1 - x) * (1 + x)) - (y * y)) / 2};
}
template <int = 0, class T>
WEFT_FN complex<T> atan(complex<T> z) {
  return over_i(atanh(times_i(z)));
}

}  // namespace weft::detail::complex_numbers
