#pragma once

#include <memory>

#include "weft/dims.hpp"

namespace weft {

class View;

/// The axis of a scan, and the way to go along it. An integer converts to an inclusive scan from
/// the start. Negative axes count from the end.
struct ScanAxis {
  template <std::integral Axis>
  ScanAxis(Axis along) : axis(detail::AnyInteger(along).value) {}

  std::int64_t axis;
  bool is_exclusive = false;
  bool is_reversed = false;
};

/// Leaves each element out of its own result, so that the first result is that of no elements.
inline ScanAxis exclusive(ScanAxis axis) {
  axis.is_exclusive = true;
  return axis;
}

/// Scans from the last element to the first.
inline ScanAxis reversed(ScanAxis axis) {
  axis.is_reversed = true;
  return axis;
}

/// The axes to reduce. Negative ones count from the end.
struct Axes {
  Dims named;
  bool is_all = false;
  // Only `segments` and a scan set the rest.
  bool is_exclusive = false;
  bool is_reversed = false;
  std::shared_ptr<const View> offsets = nullptr;
};

/// Ranges of one axis, each of which is reduced by itself.
struct Segments : Axes {};

/// Names the ranges from `offsets[i]` up to `offsets[i + 1]` of an axis. The offsets are integers
/// of rank 1, on the device. The results have one element along that axis for each range.
Segments segments(int axis, const View& offsets);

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
inline Axes axes_of(ScanAxis scan) {
  return {Dims{scan.axis}, false, scan.is_exclusive, scan.is_reversed};
}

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
