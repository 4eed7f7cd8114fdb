// Scans, from a reducer whose `combine` need not be commutative. Each result is what `finish` gives
// for the total and the count of the elements up to its own. docs/scans.md has the rules.
#pragma once

#include "weft/detail/line_kernels.hpp"

namespace weft {  // NOLINT(modernize-concat-nested-namespaces)
inline namespace WEFT_COMPILER {

/// Queues a scan of the inputs along `axis` on `stream`. `Stored` is as for `reduce`.
template <detail::Element... Stored, class Reducer>
void scan(const Stream& stream, const Outputs& outputs, const Inputs& inputs, ScanAxis axis,
          const Reducer& reducer, const Options& options = {}) {
  detail::run_reducer(stream, outputs, inputs, detail::axes_of(axis),
                      detail::describe_lines<detail::LineKernel::scan, Reducer, 0, Stored...>(),
                      &reducer, options);
}

/// Checks and plans a `scan` once, to run it many times. The Launch keeps a copy of the reducer.
template <detail::Element... Stored, class Reducer>
Launch prepare_scan(const Device& device, const Outputs& outputs, const Inputs& inputs,
                    ScanAxis axis, const Reducer& reducer, const Options& options = {}) {
  return detail::prepare_reducer(
      device, outputs, inputs, detail::axes_of(axis),
      detail::describe_lines<detail::LineKernel::scan, Reducer, 0, Stored...>(),
      std::make_shared<const Reducer>(reducer), options);
}

/// Returns what `scan` would do on `target`. It runs nothing, and needs no GPU.
template <detail::Element... Stored, class Reducer>
Plan plan_scan(const Target& target, const Outputs& outputs, const Inputs& inputs, ScanAxis axis,
               const Reducer& /*reducer*/, const Options& options = {}) {
  return detail::plan_reducer(
      target, outputs, inputs, detail::axes_of(axis),
      detail::describe_lines<detail::LineKernel::scan, Reducer, 0, Stored...>(), options);
}

}  // namespace WEFT_COMPILER
}  // namespace weft
