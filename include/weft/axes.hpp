#pragma once

#include "weft/dims.hpp"

namespace weft {

/// The axes to reduce. Negative ones count from the end.
struct Axes {
  Dims named;
  bool is_all = false;
};

/// Names the axes to reduce. With no arguments, nothing is reduced.
template <std::integral... Axis>
Axes axes(Axis... axis) {
  return {Dims{detail::AnyInteger(axis)...}};
}

/// Names the axes to reduce from a range of integers.
inline Axes axes(const Dims& list) {
  return {list};
}

namespace detail {
struct AllAxes {
  operator Axes() const { return {{}, true}; }
};
}  // namespace detail

/// Stands for every axis, whatever the rank is.
inline constexpr detail::AllAxes all_axes;

/// Whether a result keeps the reduced axes, with extents of 1.
enum class KeepDims : std::uint8_t { no, yes };
inline constexpr KeepDims keep_dims = KeepDims::yes;

}  // namespace weft
