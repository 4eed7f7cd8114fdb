// The C library's functions under one name for float and double, from the GPU vendor's library or
// the CPU's.
#pragma once

#include "weft/device/vendors/vendor.hpp"

#if !WEFT_GPU_PASS
#include "weft/device/math/host_math.hpp"
#endif

// clang-format off
#define WEFT_FOR_ROUNDING_FUNCTIONS(X) X(ceil) X(floor) X(nearbyint) X(rint) X(round) X(trunc)
#define WEFT_FOR_LIBRARY_FUNCTIONS(X)                                                       \
  X(acos) X(acosh) X(asin) X(asinh) X(atan) X(atanh) X(cbrt) X(cos) X(cosh) X(erfc) X(exp2) \
  X(expm1) X(fabs) X(lgamma) X(log10) X(log1p) X(log2) X(logb) X(sin) X(sinh) X(sqrt) X(tan) \
  X(tgamma) WEFT_FOR_ROUNDING_FUNCTIONS(X)
#define WEFT_FOR_VECTORISED_FUNCTIONS(X) X(erf) X(exp) X(log) X(tanh)
#define WEFT_FOR_GPU_ONLY_FUNCTIONS(X) X(erfcinv) X(erfcx) X(erfinv)
#define WEFT_FOR_UNARY_FUNCTIONS(X) \
  WEFT_FOR_LIBRARY_FUNCTIONS(X) WEFT_FOR_VECTORISED_FUNCTIONS(X) WEFT_FOR_GPU_ONLY_FUNCTIONS(X) X(rsqrt)
#define WEFT_FOR_BINARY_LIBRARY_FUNCTIONS(X) X(atan2) X(fdim) X(hypot) X(nextafter)
#define WEFT_FOR_BINARY_FUNCTIONS(X) WEFT_FOR_BINARY_LIBRARY_FUNCTIONS(X) X(copysign)
// weft gives these a meaning on integers too, or another meaning altogether.
#define WEFT_FOR_REDEFINED_FUNCTIONS(X) X(fmax) X(fmin) X(fmod) X(pow) X(remainder)
#define WEFT_FOR_PREDICATES(X) X(isfinite) X(isinf) X(isnan) X(signbit)
// Each has a signature of its own, and only the prelude for source text has them.
#define WEFT_FOR_IRREGULAR_FUNCTIONS(X)                                                           \
  X(fma) X(modf) X(frexp) X(ldexp) X(scalbn) X(exp10) X(normcdf) X(normcdfinv) X(ilogb) X(lrint) \
  X(lround) X(llrint) X(llround) X(sincos)
// clang-format on

namespace weft::detail::libm {

#define WEFT_DEFINE_UNARY(name, of_float, of_double) \
  WEFT_INLINE float name(float x) {                  \
    return static_cast<float>(of_float(x));          \
  }                                                  \
  WEFT_INLINE double name(double x) {                \
    return of_double(x);                             \
  }
#define WEFT_FROM_LIBRARY(name) WEFT_DEFINE_UNARY(name, WEFT_LIBM(name##f), WEFT_LIBM(name))

#if WEFT_GPU_PASS
WEFT_FOR_UNARY_FUNCTIONS(WEFT_FROM_LIBRARY)
#else
#define WEFT_VECTORISED(name) WEFT_DEFINE_UNARY(name, host_math::name, WEFT_LIBM(name))
#define WEFT_SUPPLIED(name) WEFT_DEFINE_UNARY(name, host_math::name, host_math::name)
WEFT_FOR_LIBRARY_FUNCTIONS(WEFT_FROM_LIBRARY)
WEFT_FOR_VECTORISED_FUNCTIONS(WEFT_VECTORISED)
WEFT_FOR_GPU_ONLY_FUNCTIONS(WEFT_SUPPLIED)
WEFT_DEFINE_UNARY(rsqrt, 1 / libm::sqrt, 1 / libm::sqrt)
#undef WEFT_VECTORISED
#undef WEFT_SUPPLIED
#endif
#undef WEFT_FROM_LIBRARY
#undef WEFT_DEFINE_UNARY

#define WEFT_BINARY(name)                       \
  WEFT_INLINE float name(float a, float b) {    \
    return WEFT_LIBM(name##f)(a, b);            \
  }                                             \
  WEFT_INLINE double name(double a, double b) { \
    return WEFT_LIBM(name)(a, b);               \
  }
WEFT_FOR_BINARY_LIBRARY_FUNCTIONS(WEFT_BINARY)
WEFT_FOR_REDEFINED_FUNCTIONS(WEFT_BINARY)
#undef WEFT_BINARY

WEFT_INLINE float copysign(float a, float b) {
  return bit_cast<float>(with_top_bit(bit_cast<u32>(a), bit_cast<u32>(b)));
}
WEFT_INLINE double copysign(double a, double b) {
  const u64 bits = bit_cast<u64>(a);
  const u64 high =
      with_top_bit(static_cast<u32>(bits >> 32), static_cast<u32>(bit_cast<u64>(b) >> 32));
  return bit_cast<double>((high << 32) | static_cast<u32>(bits));
}

/// Returns the exact `a * b + c`, rounded once.
WEFT_INLINE float fma(float a, float b, float c) {
  return WEFT_LIBM(fmaf)(a, b, c);
}
WEFT_INLINE double fma(double a, double b, double c) {
  return WEFT_LIBM(fma)(a, b, c);
}

template <class T>
WEFT_INLINE constexpr T infinity() {
  return static_cast<T>(WEFT_INFINITY);
}

template <class T>
WEFT_INLINE bool isnan(T x) {
  return x != x;  // NOLINT(misc-redundant-expression)
}
template <class T>
WEFT_INLINE bool isinf(T x) {
  return libm::fabs(x) == infinity<T>();
}
template <class T>
WEFT_INLINE bool isfinite(T x) {
  return libm::fabs(x) < infinity<T>();
}
template <class T>
WEFT_INLINE bool signbit(T x) {
  return (bit_cast<Unsigned<sizeof(T)>>(x) >> ((8 * sizeof(T)) - 1)) != 0;
}

}  // namespace weft::detail::libm
