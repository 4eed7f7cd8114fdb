// Complex numbers with the interface and the layout of std::complex, for every compiler.
#pragma once

#include "weft/device/numbers/small_integer.hpp"

namespace weft {
namespace detail {
// Argument-dependent lookup finds only the functions that std::complex has too, so a user's own
// helpers never collide with the rest of weft.
namespace complex_numbers {

/// A complex number whose two components are of type `T`.
template <class T>
class complex {
 public:
  using value_type = T;

  WEFT_INLINE constexpr complex(T real = T(), T imag = T()) : real_(real), imag_(imag) {}

  template <class U>
  WEFT_INLINE constexpr explicit(sizeof(U) > sizeof(T)) complex(const complex<U>& other)
      : real_(static_cast<T>(other.real())), imag_(static_cast<T>(other.imag())) {}

  WEFT_INLINE constexpr T real() const { return real_; }
  WEFT_INLINE constexpr T imag() const { return imag_; }
  WEFT_INLINE constexpr void real(T value) { real_ = value; }
  WEFT_INLINE constexpr void imag(T value) { imag_ = value; }

  WEFT_INLINE constexpr explicit operator bool() const { return real_ != 0 || imag_ != 0; }

  template <class U>
  WEFT_INLINE constexpr complex& operator+=(const U& other) {
    return *this = *this + other;
  }
  template <class U>
  WEFT_INLINE constexpr complex& operator-=(const U& other) {
    return *this = *this - other;
  }
  template <class U>
  WEFT_INLINE constexpr complex& operator*=(const U& other) {
    return *this = *this * other;
  }
  template <class U>
  WEFT_INLINE constexpr complex& operator/=(const U& other) {
    return *this = *this / other;
  }

 private:
  T real_;
  T imag_;
};

/// A real operand takes the complex one's precision, so `z * 2` and `z + 0.5` work.
template <class T>
using Component = typename Identity<T>::Type;

template <class T>
WEFT_INLINE constexpr complex<T> operator+(complex<T> z) {
  return z;
}
template <class T>
WEFT_INLINE constexpr complex<T> operator-(complex<T> z) {
  return {-z.real(), -z.imag()};
}

template <class T>
WEFT_INLINE constexpr complex<T> operator+(complex<T> a, complex<T> b) {
  return {a.real() + b.real(), a.imag() + b.imag()};
}
template <class T>
WEFT_INLINE constexpr complex<T> operator+(complex<T> a, Component<T> b) {
  return {a.real() + b, a.imag()};
}
template <class T>
WEFT_INLINE constexpr complex<T> operator+(Component<T> a, complex<T> b) {
  return b + a;
}

template <class T>
WEFT_INLINE constexpr complex<T> operator-(complex<T> a, complex<T> b) {
  return {a.real() - b.real(), a.imag() - b.imag()};
}
template <class T>
WEFT_INLINE constexpr complex<T> operator-(complex<T> a, Component<T> b) {
  return {a.real() - b, a.imag()};
}
template <class T>
WEFT_INLINE constexpr complex<T> operator-(Component<T> a, complex<T> b) {
  return {a - b.real(), -b.imag()};
}

template <class T>
WEFT_INLINE constexpr complex<T> operator*(complex<T> a, complex<T> b) {
  return {(a.real() * b.real()) - (a.imag() * b.imag()),
          (a.real() * b.imag()) + (a.imag() * b.real())};
}
template <class T>
WEFT_INLINE constexpr complex<T> operator*(complex<T> a, Component<T> b) {
  return {a.real() * b, a.imag() * b};
}
template <class T>
WEFT_INLINE constexpr complex<T> operator*(Component<T> a, complex<T> b) {
  return b * a;
}

template <class T>
WEFT_INLINE constexpr T larger_component(complex<T> z) {
  const T real = z.real() < 0 ? -z.real() : z.real();
  const T imag = z.imag() < 0 ? -z.imag() : z.imag();
  return real < imag ? imag : real;
}

/// Returns a power of two that moves `z` away from the ends of the range, so that it is not
/// subnormal and sums of its components cannot overflow. The scale's square root is exact too.
template <class T>
WEFT_INLINE constexpr T safe_scale(complex<T> z) {
  constexpr bool is_double = sizeof(T) == sizeof(double);
  constexpr T large = static_cast<T>(is_double ? 0x1p1020 : 0x1p124);
  constexpr T small = static_cast<T>(is_double ? 0x1p-960 : 0x1p-100);
  const T size = larger_component(z);
  if (size > large) {
    return static_cast<T>(0.25);
  }
  return static_cast<T>(size < small ? (is_double ? 0x1p108 : 0x1p50) : 1.0);
}

template <class T>
WEFT_INLINE constexpr complex<T> operator/(complex<T> a, Component<T> b) {
  return {a.real() / b, a.imag() / b};
}

/// Divides by Smith's method, which never squares the divisor.
template <class T>
WEFT_INLINE constexpr complex<T> operator/(complex<T> a, complex<T> b) {
  if (b.imag() == 0) {
    return a / b.real();
  }
  const T a_scale = safe_scale(a);
  const T b_scale = safe_scale(b);
  a = a * a_scale;
  b = b * b_scale;
  if (larger_component(b) != larger_component(complex<T>(b.real()))) {
    a = {a.imag(), -a.real()};
    b = {b.imag(), -b.real()};
  }
  const T ratio = b.imag() / b.real();
  const complex<T> numerator(a.real() + (a.imag() * ratio), a.imag() - (a.real() * ratio));
  return numerator / (b.real() + (b.imag() * ratio)) * (b_scale / a_scale);
}
template <class T>
WEFT_INLINE constexpr complex<T> operator/(Component<T> a, complex<T> b) {
  return complex<T>(a) / b;
}

template <class T>
WEFT_INLINE constexpr bool operator==(complex<T> a, complex<T> b) {
  return a.real() == b.real() && a.imag() == b.imag();
}
template <class T>
WEFT_INLINE constexpr bool operator==(complex<T> a, Component<T> b) {
  return a == complex<T>(b);
}

}  // namespace complex_numbers

template <class T>
inline constexpr bool is_complex = false;
template <class T>
inline constexpr bool is_complex<complex_numbers::complex<T>> = true;

}  // namespace detail

using detail::complex_numbers::complex;

}  // namespace weft
