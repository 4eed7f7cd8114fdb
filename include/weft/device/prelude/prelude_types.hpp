// The type names, constants and traits that a user's source may use with no #include.
#pragma once

#include "weft/device/math/libm.hpp"
#include "weft/device/numbers/complex.hpp"
#include "weft/device/prelude/prelude_macros.hpp"
#include "weft/device/vendors/tuple.hpp"

// These names are the standard library's and CUDA's.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)

#if !WEFT_HAS_GPU_COMPILER
#define __host__
#define __device__
#define __forceinline__ inline
#endif

namespace weft::prelude::integers {

using int8_t = detail::i8;
using int16_t = detail::i16;
using int32_t = detail::i32;
using int64_t = detail::i64;
using uint8_t = detail::u8;
using uint16_t = detail::u16;
using uint32_t = detail::u32;
using uint64_t = detail::u64;
using size_t = decltype(sizeof(0));
using ptrdiff_t = long;

}  // namespace weft::prelude::integers

namespace weft::prelude::traits {

template <class T, T Value>
struct integral_constant {
  using value_type = T;
  using type = integral_constant;
  static constexpr T value = Value;
  WEFT_INLINE constexpr operator T() const { return Value; }
};
template <bool Value>
using bool_constant = integral_constant<bool, Value>;
using true_type = bool_constant<true>;
using false_type = bool_constant<false>;

template <class A, class B>
inline constexpr bool is_same_v = detail::is_same<A, B>;
template <class A, class B>
struct is_same : bool_constant<is_same_v<A, B>> {};

template <class T>
struct remove_cv {
  using type = T;
};
template <class T>
struct remove_cv<const T> : remove_cv<T> {};
template <class T>
using remove_cv_t = typename remove_cv<T>::type;
template <class T>
using remove_const_t = remove_cv_t<T>;
template <class T>
using remove_cvref_t = detail::Plain<T>;

#define WEFT_DEFINE_TRAIT(name, ...)            \
  template <class T>                            \
  inline constexpr bool name##_v = __VA_ARGS__; \
  template <class T>                            \
  struct name : bool_constant<name##_v<T>> {};
WEFT_DEFINE_TRAIT(is_floating_point, detail::is_native_float<remove_cv_t<T>>)
WEFT_DEFINE_TRAIT(is_arithmetic, detail::is_arithmetic<remove_cv_t<T>>)
WEFT_DEFINE_TRAIT(is_integral, is_arithmetic_v<T> && !is_floating_point_v<T>)
WEFT_DEFINE_TRAIT(is_signed, is_floating_point_v<T> || detail::is_signed_integer<remove_cv_t<T>>)
WEFT_DEFINE_TRAIT(is_unsigned, is_arithmetic_v<T> && !is_signed_v<T>)
#undef WEFT_DEFINE_TRAIT

template <class T>
concept integral = is_integral_v<T>;
template <class T>
concept floating_point = is_floating_point_v<T>;

template <bool Condition, class T = void>
struct enable_if {};
template <class T>
struct enable_if<true, T> {
  using type = T;
};
template <bool Condition, class T = void>
using enable_if_t = typename enable_if<Condition, T>::type;

template <bool Condition, class Then, class Else>
using conditional_t = detail::Conditional<Condition, Then, Else>;
template <bool Condition, class Then, class Else>
struct conditional {
  using type = conditional_t<Condition, Then, Else>;
};

template <class T>
using make_unsigned_t = detail::Unsigned<sizeof(T)>;
template <class T>
struct make_unsigned {
  using type = make_unsigned_t<T>;
};

template <class T>
  requires is_arithmetic_v<T>
struct numeric_limits {
  static constexpr bool is_integer = is_integral_v<T>;
  static constexpr bool is_signed = is_signed_v<T>;
  static constexpr bool has_infinity = !is_integer;
  static constexpr bool has_quiet_NaN = !is_integer;
  static constexpr int digits = is_same_v<T, bool> ? 1
                                : is_integer
                                    ? (8 * static_cast<int>(sizeof(T))) - (is_signed ? 1 : 0)
                                : sizeof(T) == 4 ? 24
                                                 : 53;

  static WEFT_INLINE constexpr T max() { return pick(~0ULL >> (64 - digits), FLT_MAX, DBL_MAX); }
  static WEFT_INLINE constexpr T min() { return pick(lowest_bits, FLT_MIN, DBL_MIN); }
  static WEFT_INLINE constexpr T lowest() { return pick(lowest_bits, -FLT_MAX, -DBL_MAX); }
  static WEFT_INLINE constexpr T epsilon() { return pick(0, FLT_EPSILON, DBL_EPSILON); }
  static WEFT_INLINE constexpr T denorm_min() { return pick(0, 0x1p-149F, 0x1p-1074); }
  static WEFT_INLINE constexpr T infinity() { return pick(0, INFINITY, HUGE_VAL); }
  static WEFT_INLINE constexpr T quiet_NaN() { return pick(0, NAN, NAN); }

 private:
  static constexpr detail::u64 lowest_bits = is_signed ? ~(~0ULL >> (64 - digits)) : 0;

  static WEFT_INLINE constexpr T pick(detail::u64 integer, float single, double wide) {
    if constexpr (is_integer) {
      return static_cast<T>(integer);
    } else if constexpr (sizeof(T) == 4) {
      return single;
    } else {
      return wide;
    }
  }
};

using weft::complex;
using weft::get;
using weft::tuple;

template <class... Types>
WEFT_INLINE constexpr tuple<Types...> make_tuple(Types... values) {
  return {values...};
}

}  // namespace weft::prelude::traits

// These are using-directives, so that a name which the compiler or the user defines wins.
using namespace weft::prelude::integers;
namespace std {
using namespace weft::prelude::integers;
using namespace weft::prelude::traits;
}  // namespace std

// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
