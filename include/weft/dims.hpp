#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <iterator>

#include "weft/detail/inline_vector.hpp"
#include "weft/device/operands/arguments.hpp"

namespace weft {
namespace detail {

[[noreturn]] void throw_rank_limit();
[[noreturn]] void throw_too_large(std::uint64_t value);

/// Converts from any integer type, so that one braced list can mix them.
struct AnyInteger {
  template <std::integral T>
  AnyInteger(T number) : value(static_cast<std::int64_t>(number)) {
    if (std::unsigned_integral<T> && value < 0) {
      throw_too_large(static_cast<std::uint64_t>(number));
    }
  }

  std::int64_t value;
};

template <class Range, class Item>
concept RangeOf = requires(const Range& range) {
  { *std::begin(range) } -> std::convertible_to<Item>;
  std::end(range);
};

}  // namespace detail

/// A shape, strides or a list of axes: up to 16 integers.
class Dims {
 public:
  using value_type = std::int64_t;
  using const_iterator = const std::int64_t*;

  Dims() = default;
  Dims(std::initializer_list<detail::AnyInteger> values) { append(values); }
  template <detail::RangeOf<detail::AnyInteger> Range>
  Dims(const Range& values) {
    append(values);
  }

  void push_back(detail::AnyInteger number) {
    if (size() == detail::max_rank) {
      detail::throw_rank_limit();
    }
    values_.push_back(number.value);
  }

  int size() const { return values_.size(); }
  bool empty() const { return values_.empty(); }
  std::int64_t& operator[](int index) { return values_[index]; }
  std::int64_t operator[](int index) const { return values_[index]; }
  const_iterator begin() const { return values_.begin(); }
  const_iterator end() const { return values_.end(); }

  friend bool operator==(const Dims&, const Dims&) = default;

 private:
  template <class Range>
  void append(const Range& values) {
    for (const detail::AnyInteger value : values) {
      push_back(value);
    }
  }

  detail::InlineVector<std::int64_t, detail::max_rank> values_;
};

}  // namespace weft
