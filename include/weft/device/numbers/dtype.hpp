// The element types: their names at run time, their C++ types, and how they promote.
#pragma once

#include "weft/device/numbers/complex.hpp"

namespace weft {

enum class DType : detail::u8 {
  boolean,
  i8,
  i16,
  i32,
  i64,
  u8,
  u16,
  u32,
  u64,
  f16,
  bf16,
  f32,
  f64,
  c32,
  c64,
  c128,
  e4m3fn,
  e5m2,
  e4m3fnuz,
  e5m2fnuz,
};

using f16 = detail::storage::SmallFloat<detail::Format::f16>;
using bf16 = detail::storage::SmallFloat<detail::Format::bf16>;
using e4m3fn = detail::storage::SmallFloat<detail::Format::e4m3fn>;
using e5m2 = detail::storage::SmallFloat<detail::Format::e5m2>;
using e4m3fnuz = detail::storage::SmallFloat<detail::Format::e4m3fnuz>;
using e5m2fnuz = detail::storage::SmallFloat<detail::Format::e5m2fnuz>;

/// The bytes of one element.
WEFT_INLINE constexpr int size_of(DType dtype) {
  switch (dtype) {
    case DType::i16:
    case DType::u16:
    case DType::f16:
    case DType::bf16:
      return 2;
    case DType::i32:
    case DType::u32:
    case DType::f32:
    case DType::c32:
      return 4;
    case DType::i64:
    case DType::u64:
    case DType::f64:
    case DType::c64:
      return 8;
    case DType::c128:
      return 16;
    default:
      return 1;
  }
}

namespace detail {

/// In the order of `DType`.
using ElementTypes =
    List<bool, i8, i16, i32, i64, u8, u16, u32, u64, f16, bf16, float, double, complex<f16>,
         complex<float>, complex<double>, e4m3fn, e5m2, e4m3fnuz, e5m2fnuz>;

inline constexpr int dtype_count = ElementTypes::size;

template <DType D>
using TypeOf = At<static_cast<int>(D), ElementTypes>;

WEFT_INLINE constexpr DType integer_dtype(int bytes, bool is_signed) {
  const int step = bytes == 8 ? 3 : bytes / 2;
  return static_cast<DType>(static_cast<int>(is_signed ? DType::i8 : DType::u8) + step);
}

template <class T, class... Types>
WEFT_INLINE constexpr int position_in(List<Types...> /*types*/) {
  int position = 0;
  return ((is_same<T, Types> || (++position, false)) || ...) ? position : -1;
}

/// The `DType` of `T` as a number, or -1. Specialised for other libraries' types of equal layout.
template <class T>
inline constexpr int dtype_code =
    is_integer<T> ? static_cast<int>(integer_dtype(sizeof(Conditional<is_integer<T>, T, int>),
                                                   is_signed_integer<T>))
                  : position_in<T>(ElementTypes{});

template <class T>
concept Element = dtype_code<Plain<T>> >= 0;

}  // namespace detail

template <detail::Element T>
inline constexpr DType dtype_of = static_cast<DType>(detail::dtype_code<detail::Plain<T>>);

namespace detail {

/// weft's own type with the layout of `T`: `long long` for `long`, `f16` for `__half`.
template <class T>
using Canonical = TypeOf<dtype_of<T>>;

enum class Kind : u8 { boolean, integer, floating, complex };

WEFT_INLINE constexpr Kind kind_of(DType dtype) {
  if (dtype == DType::boolean) {
    return Kind::boolean;
  }
  if (dtype <= DType::u64) {
    return Kind::integer;
  }
  return dtype >= DType::c32 && dtype <= DType::c128 ? Kind::complex : Kind::floating;
}

WEFT_INLINE constexpr bool is_signed(DType dtype) {
  return dtype >= DType::i8 && dtype <= DType::i64;
}

/// A complex number is aligned like its parts, as std::complex is.
WEFT_INLINE constexpr int alignment_of(DType dtype) {
  return kind_of(dtype) == Kind::complex ? size_of(dtype) / 2 : size_of(dtype);
}

/// Only the step from complex to real is refused: it would drop a part silently.
WEFT_INLINE constexpr bool can_convert(DType from, DType to) {
  return kind_of(from) != Kind::complex || kind_of(to) == Kind::complex;
}

/// No integer type holds both u64 and a negative number.
WEFT_INLINE constexpr bool can_promote(DType a, DType b) {
  return (a != DType::u64 || !is_signed(b)) && (b != DType::u64 || !is_signed(a));
}

WEFT_INLINE constexpr DType promote_integers(DType a, DType b) {
  if (is_signed(a) == is_signed(b)) {
    return a < b ? b : a;
  }
  const int signed_bytes = size_of(is_signed(a) ? a : b);
  const int doubled_bytes = 2 * size_of(is_signed(a) ? b : a);
  return integer_dtype(signed_bytes < doubled_bytes ? doubled_bytes : signed_bytes, true);
}

WEFT_INLINE constexpr DType promote_floats(DType a, DType b) {
  if (a == b) {
    return a;
  }
  return a == DType::f64 || b == DType::f64 ? DType::f64 : DType::f32;
}

WEFT_INLINE constexpr DType part_of(DType dtype) {
  switch (dtype) {
    case DType::c32:
      return DType::f16;
    case DType::c64:
      return DType::f32;
    case DType::c128:
      return DType::f64;
    default:
      return dtype;
  }
}

/// The narrowest complex type whose parts hold the float type `part`.
WEFT_INLINE constexpr DType complex_of(DType part) {
  if (part == DType::f16) {
    return DType::c32;
  }
  return part == DType::f64 ? DType::c128 : DType::c64;
}

/// Requires `can_promote(a, b)`.
WEFT_INLINE constexpr DType promote(DType a, DType b) {
  const DType high = kind_of(a) < kind_of(b) ? b : a;
  const DType low = kind_of(a) < kind_of(b) ? a : b;
  if (kind_of(low) >= Kind::floating) {
    const DType part = promote_floats(part_of(a), part_of(b));
    return kind_of(high) == Kind::complex ? complex_of(part) : part;
  }
  return kind_of(high) == Kind::integer && low != DType::boolean ? promote_integers(a, b) : high;
}

/// The type that arithmetic on `dtype` happens in.
WEFT_INLINE constexpr DType compute_dtype(DType dtype) {
  if (dtype == DType::c32) {
    return DType::c64;
  }
  return kind_of(dtype) == Kind::floating && dtype != DType::f64 ? DType::f32 : dtype;
}

}  // namespace detail
}  // namespace weft
