// A tensor that a function indexes by itself.
#pragma once

#include "weft/device/numbers/cast.hpp"
#include "weft/device/operands/arguments.hpp"

namespace weft {
namespace detail {

/// A whole tensor reaches a kernel as the bytes of a scalar of this type. They are its address,
/// and then its size with the code of its dtype above that.
using WholeCarrier = complex<double>;
inline constexpr int whole_size_bits = 56;

struct WholeParts {
  u64 address;
  u64 size;
  DType dtype;

  static WEFT_INLINE WholeParts of(WholeCarrier carrier) {
    const auto second = bit_cast<u64>(carrier.imag());
    return {bit_cast<u64>(carrier.real()), second & ((u64{1} << whole_size_bits) - 1),
            static_cast<DType>(second >> whole_size_bits)};
  }
};

template <class Stored, class T>
WEFT_INLINE T read_whole(u64 address, u64 index) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  const auto* const elements = reinterpret_cast<const InMemory<Stored>*>(address);
  return weft::cast<T>(from_memory<Stored>(elements[index]));
}

/// Reads an element whose dtype has this code or a later one. The host converts a tensor of one of
/// the rare dtypes first.
template <class T, int Code = 0>
WEFT_INLINE T read_any_whole(DType dtype, u64 address, u64 index) {
  if constexpr (Code == dtype_count) {
    return T{};
  } else {
    using Stored = TypeOf<static_cast<DType>(Code)>;
    if constexpr ((flag_of(dtype_of<Stored>) & rare_dtypes) == 0 &&
                  (is_complex<T> || !is_complex<Stored>)) {
      if (static_cast<int>(dtype) == Code) {
        return read_whole<Stored, T>(address, index);
      }
    }
    return read_any_whole<T, Code + 1>(dtype, address, index);
  }
}

}  // namespace detail

/// The parameter for an input that `whole` makes. Its elements convert to `T`.
template <class T>
class Whole {
 public:
  WEFT_INLINE explicit Whole(detail::WholeParts parts) : parts_(parts) {}
  template <class Other>
    requires(detail::is_complex<T> || !detail::is_complex<Other>)
  WEFT_INLINE Whole(const Whole<Other>& other) : parts_(other.parts_) {}

  /// Returns the number of elements.
  WEFT_INLINE long long size() const { return static_cast<long long>(parts_.size); }

  /// Returns an element by its position in row-major order, or 0 if that is out of range.
  template <class Integer>
    requires(detail::is_integer<Integer>)
  WEFT_INLINE T operator[](Integer position) const {
    const auto index = static_cast<detail::u64>(position);
    if (index >= parts_.size) {
      return T{};
    }
    return parts_.dtype == dtype_of<T>
               ? detail::read_whole<T, T>(parts_.address, index)
               : detail::read_any_whole<T>(parts_.dtype, parts_.address, index);
  }

 private:
  template <class>
  friend class Whole;

  detail::WholeParts parts_;
};

namespace detail {

/// Says how a function's parameter is passed through a kernel.
template <class Declared>
struct Carried : Identity<Canonical<Declared>> {
  static constexpr bool is_whole = false;
  static WEFT_INLINE Declared from(Canonical<Declared> value) {
    return weft::cast<Declared>(value);
  }
};
template <class T>
struct Carried<Whole<T>> : Identity<WholeCarrier> {
  static constexpr bool is_whole = true;
  static WEFT_INLINE Whole<T> from(WholeCarrier carrier) {
    return Whole<T>(WholeParts::of(carrier));
  }
};

/// Makes source text's body take carriers. `Stored` has a type for each input, which for a whole
/// one is that of its elements.
template <class Body, class Stored, class Declared = typename Body::Parameters>
struct WithWholes;

template <class Body, class... Stored, class... Declared>
struct WithWholes<Body, List<Stored...>, List<Declared...>> : Body {
  using Parameters = List<Conditional<Carried<Declared>::is_whole, WholeCarrier, Declared>...>;

  WEFT_INLINE auto operator()(
      Conditional<Carried<Declared>::is_whole, WholeCarrier, Declared>... values) const {
    return Body::operator()(passed<Declared, Stored>(values)...);
  }

 private:
  template <class Parameter, class Element, class Given>
  static WEFT_INLINE Parameter passed(Given value) {
    if constexpr (Carried<Parameter>::is_whole) {
      // With a constant for the dtype, the compiler keeps only one way to read.
      const WholeParts parts = WholeParts::of(value);
      return Parameter({parts.address, parts.size, dtype_of<Element>});
    } else {
      return value;
    }
  }
};

}  // namespace detail
}  // namespace weft
