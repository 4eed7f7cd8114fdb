// The element types: their names at run time, their C++ types, and how they promote.
#pragma once

#include "weft/device/numbers/complex.hpp"

// The table of dtypes, which calls `X` once for each. Everything that weft knows about a dtype
// comes from its line here, and a line that lacks a column does not compile. Add new lines at the
// end, because a dtype's number is part of the ABI. The columns are:
//   1. the enumerator of `DType`
//   2. the C++ type, as generated source spells it, which also gives a float's limits
//   3 to 7. the members of `DTypeProperties`
//   8. the name in NumPy, PyTorch and JAX
//   9. DLPack's type code
// Only core/dtype_names.cpp expands the last two, so they cost a kernel's compile nothing.
#define WEFT_DTYPES(X)                                                                  \
  X(boolean, bool, boolean, 8, false, boolean, boolean, "bool", 6)                      \
  X(i8, signed char, integer, 8, true, i8, i8, "int8", 0)                               \
  X(i16, short, integer, 16, true, i16, i16, "int16", 0)                                \
  X(i32, int, integer, 32, true, i32, i32, "int32", 0)                                  \
  X(i64, long long, integer, 64, true, i64, i64, "int64", 0)                            \
  X(u8, unsigned char, integer, 8, false, u8, u8, "uint8", 1)                           \
  X(u16, unsigned short, integer, 16, false, u16, u16, "uint16", 1)                     \
  X(u32, unsigned, integer, 32, false, u32, u32, "uint32", 1)                           \
  X(u64, unsigned long long, integer, 64, false, u64, u64, "uint64", 1)                 \
  X(f16, weft::f16, floating, 16, false, f32, f16, "float16", 2)                        \
  X(bf16, weft::bf16, floating, 16, false, f32, bf16, "bfloat16", 4)                    \
  X(f32, float, floating, 32, false, f32, f32, "float32", 2)                            \
  X(f64, double, floating, 64, false, f64, f64, "float64", 2)                           \
  X(c32, weft::complex<weft::f16>, complex, 32, false, c64, f16, "complex32", 5)        \
  X(c64, weft::complex<float>, complex, 64, false, c64, f32, "complex64", 5)            \
  X(c128, weft::complex<double>, complex, 128, false, c128, f64, "complex128", 5)       \
  X(e4m3fn, weft::e4m3fn, floating, 8, false, f32, e4m3fn, "float8_e4m3fn", 10)         \
  X(e5m2, weft::e5m2, floating, 8, false, f32, e5m2, "float8_e5m2", 12)                 \
  X(e4m3fnuz, weft::e4m3fnuz, floating, 8, false, f32, e4m3fnuz, "float8_e4m3fnuz", 11) \
  X(e5m2fnuz, weft::e5m2fnuz, floating, 8, false, f32, e5m2fnuz, "float8_e5m2fnuz", 13) \
  X(e2m1, weft::e2m1, floating, 4, false, f32, e2m1, "float4_e2m1fn", 17)               \
  X(e8m0, weft::e8m0, floating, 8, false, f32, e8m0, "float8_e8m0fnu", 14)              \
  X(i4, weft::i4, integer, 4, true, i8, i4, "int4", 0)                                  \
  X(u4, weft::u4, integer, 4, false, u8, u4, "uint4", 1)

namespace weft {

/// The type of a tensor's elements. The enumerators are the first column of the table above.
enum class DType : detail::u8 {
#define WEFT_ENUMERATOR(name, ...) name,
  WEFT_DTYPES(WEFT_ENUMERATOR)
#undef WEFT_ENUMERATOR
};

/// The floats that are narrower than `float`. They convert to `float` for arithmetic.
using f16 = detail::storage::SmallFloat<detail::Format::f16>;
using bf16 = detail::storage::SmallFloat<detail::Format::bf16>;
using e4m3fn = detail::storage::SmallFloat<detail::Format::e4m3fn>;
using e5m2 = detail::storage::SmallFloat<detail::Format::e5m2>;
using e4m3fnuz = detail::storage::SmallFloat<detail::Format::e4m3fnuz>;
using e5m2fnuz = detail::storage::SmallFloat<detail::Format::e5m2fnuz>;
using e2m1 = detail::storage::SmallFloat<detail::Format::e2m1>;
using e8m0 = detail::storage::SmallFloat<detail::Format::e8m0>;
/// The 4-bit integers. They convert to 8-bit ones for arithmetic.
using i4 = detail::storage::SmallInteger<detail::i8>;
using u4 = detail::storage::SmallInteger<detail::u8>;

namespace detail {

/// The kinds are in the order of promotion: a mix of two kinds has the later one.
enum class Kind : u8 { boolean, integer, floating, complex };

struct DTypeProperties {
  Kind kind;
  u8 bits;
  bool is_signed_integer;
  /// The dtype that arithmetic happens in.
  DType compute;
  /// The dtype of a complex number's components. A real dtype names itself.
  DType component;
};

/// Each function that calls this keeps one member, so it compiles to one lookup. They are not
/// forced inline, which would copy the whole switch to every call in a build that is not optimised.
WEFT_INLINE constexpr DTypeProperties properties_of(DType dtype) {
  switch (dtype) {
#define WEFT_PROPERTIES(name, Type, kind, bits, is_signed, compute, component, ...) \
  case DType::name:                                                                 \
    return {Kind::kind, bits, is_signed, DType::compute, DType::component};
    WEFT_DTYPES(WEFT_PROPERTIES)
#undef WEFT_PROPERTIES
  }
  // Only a number that was cast to DType gets here, and check_dtype() refuses it.
  return {Kind::floating, 8, false, DType::f32, dtype};
}

}  // namespace detail

/// Returns the bits of one element.
WEFT_FN constexpr int bits_of(DType dtype) {
  return detail::properties_of(dtype).bits;
}

/// Returns the size of one element in bytes. A 4-bit element that is by itself takes a whole one.
WEFT_FN constexpr int size_of(DType dtype) {
  return (bits_of(dtype) + 7) / 8;
}

namespace detail {

template <class First, class... Rest>
using ListWithoutFirst = List<Rest...>;

/// The C++ type of each dtype, in the order of their numbers.
#define WEFT_ELEMENT_TYPE(name, Type, ...) , Type
using ElementTypes = ListWithoutFirst<void WEFT_DTYPES(WEFT_ELEMENT_TYPE)>;
#undef WEFT_ELEMENT_TYPE

inline constexpr int dtype_count = ElementTypes::size;

// These two are specialised for each line of the table, since searching it slows every compile.
template <DType D>
struct TypeWith;
template <class T>
struct CodeOf {
  enum : i8 { code = -1 };
};

#define WEFT_PAIR(name, Element, ...)                  \
  template <>                                          \
  struct TypeWith<DType::name> {                       \
    using Type = Element;                              \
  };                                                   \
  template <>                                          \
  struct CodeOf<Element> {                             \
    enum : i8 { code = static_cast<i8>(DType::name) }; \
  };
WEFT_DTYPES(WEFT_PAIR)
#undef WEFT_PAIR

template <DType D>
using TypeOf = typename TypeWith<D>::Type;

WEFT_INLINE constexpr DType integer_dtype(int bytes, bool is_signed) {
  switch (bytes) {
    case 1:
      return is_signed ? DType::i8 : DType::u8;
    case 2:
      return is_signed ? DType::i16 : DType::u16;
    case 4:
      return is_signed ? DType::i32 : DType::u32;
    default:
      return is_signed ? DType::i64 : DType::u64;
  }
}

/// The `DType` of `T` as a number, or -1. Specialised for other libraries' types of equal layout.
template <class T>
inline constexpr int dtype_code = CodeOf<T>::code;
template <class T>
  requires is_integer<T>
inline constexpr int dtype_code<T> =
    static_cast<int>(integer_dtype(sizeof(T), is_signed_integer<T>));

template <class T>
concept Element = dtype_code<Plain<T>> >= 0;

}  // namespace detail

/// The dtype of the C++ type `T`.
template <detail::Element T>
inline constexpr DType dtype_of = static_cast<DType>(detail::dtype_code<detail::Plain<T>>);

namespace detail {

/// weft's own type with the layout of `T`: `long long` for `long`, `f16` for a vendor's half.
template <class T>
using Canonical = TypeOf<dtype_of<T>>;

WEFT_FN constexpr Kind kind_of(DType dtype) {
  return properties_of(dtype).kind;
}

/// Returns whether `dtype` is a signed integer.
WEFT_FN constexpr bool is_signed(DType dtype) {
  return properties_of(dtype).is_signed_integer;
}

WEFT_FN constexpr DType compute_dtype(DType dtype) {
  return properties_of(dtype).compute;
}

WEFT_FN constexpr DType component_of(DType dtype) {
  return properties_of(dtype).component;
}

/// A complex number is aligned like its components, as std::complex is.
WEFT_INLINE constexpr int alignment_of(DType dtype) {
  return size_of(component_of(dtype));
}

/// Only a conversion from complex to real is refused, because it would silently drop a component.
WEFT_INLINE constexpr bool can_convert(DType from, DType to) {
  return kind_of(from) != Kind::complex || kind_of(to) == Kind::complex;
}

/// No integer type holds both u64 and a negative number.
WEFT_INLINE constexpr bool can_promote(DType a, DType b) {
  return (a != DType::u64 || !is_signed(b)) && (b != DType::u64 || !is_signed(a));
}

WEFT_INLINE constexpr DType promote_integers(DType a, DType b) {
  if (is_signed(a) == is_signed(b)) {
    return bits_of(a) < bits_of(b) ? b : a;
  }
  const int signed_bytes = size_of(is_signed(a) ? a : b);
  const int doubled_bytes = 2 * bits_of(is_signed(a) ? b : a) / 8;
  return integer_dtype(signed_bytes < doubled_bytes ? doubled_bytes : signed_bytes, true);
}

WEFT_INLINE constexpr DType promote_floats(DType a, DType b) {
  if (a == b) {
    return a;
  }
  return a == DType::f64 || b == DType::f64 ? DType::f64 : DType::f32;
}

/// Returns the narrowest complex dtype whose components hold the float dtype `component`.
WEFT_INLINE constexpr DType complex_of(DType component) {
  if (component == DType::f16) {
    return DType::c32;
  }
  return component == DType::f64 ? DType::c128 : DType::c64;
}

/// Returns the dtype that `a` and `b` promote to. Requires `can_promote(a, b)`.
WEFT_INLINE constexpr DType promote(DType a, DType b) {
  const DType high = kind_of(a) < kind_of(b) ? b : a;
  const DType low = kind_of(a) < kind_of(b) ? a : b;
  if (kind_of(low) >= Kind::floating) {
    const DType component = promote_floats(component_of(a), component_of(b));
    return kind_of(high) == Kind::complex ? complex_of(component) : component;
  }
  return kind_of(high) == Kind::integer && low != DType::boolean ? promote_integers(a, b) : high;
}

}  // namespace detail
}  // namespace weft
