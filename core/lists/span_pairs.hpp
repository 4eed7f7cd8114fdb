// Finds which of a list's many views could share a byte, without trying every pair.
#pragma once

#include <functional>
#include <span>

#include "core/overlap/footprints.hpp"

namespace weft::detail {

struct ViewSpan {
  /// The span runs from the view's lowest byte to one past its highest.
  u64 begin;
  u64 end;
  const View* view;
  ViewName name;
};

/// Calls `visit` at least once for each output and each other view that it shares a byte with, and
/// for few pairs besides. `spans` are in the order of their first bytes.
void for_each_near_pair(
    std::span<const ViewSpan> spans,
    const std::function<void(const ViewSpan& output, const ViewSpan& other)>& visit);

}  // namespace weft::detail
