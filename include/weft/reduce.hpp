// Reductions from a struct with `identity`, `map`, `combine` and `finish`, whose kernels are
// prebuilt with the program. The parameter types of `map` are the compute types: loads and stores
// convert.
//
// GPU kernels are fastest on those types, and on f16 and bf16 for a `float`. Name any other stored
// types that matter, as for a map.
#pragma once

#include "weft/detail/line_kernels.hpp"

namespace weft {  // NOLINT(modernize-concat-nested-namespaces)
inline namespace WEFT_COMPILER {

/// Queues a reduction of the inputs on `stream`, over `axes(...)`, `all_axes` or `segments(...)`.
template <detail::Element... Stored, class Reducer, std::derived_from<Inputs> In,
          std::convertible_to<Axes> Over = Axes>
void reduce(const Stream& stream, const Outputs& outputs, const In& inputs, const Over& axes,
            const Reducer& reducer, const Options& options = {}) {
  detail::run_reducer(
      stream, outputs, inputs, axes,
      detail::describe_reducer_over<Over, Reducer, detail::traits_of<In>, Stored...>(), &reducer,
      options);
}

/// Checks and plans a `reduce` once, to run it many times. The Launch keeps a copy of the reducer.
template <detail::Element... Stored, class Reducer, std::derived_from<Inputs> In,
          std::convertible_to<Axes> Over = Axes>
Launch prepare_reduce(const Device& device, const Outputs& outputs, const In& inputs,
                      const Over& axes, const Reducer& reducer, const Options& options = {}) {
  return detail::prepare_reducer(
      device, outputs, inputs, axes,
      detail::describe_reducer_over<Over, Reducer, detail::traits_of<In>, Stored...>(),
      std::make_shared<const Reducer>(reducer), options);
}

/// Returns what `reduce` would do on `target`. It runs nothing, and needs no GPU.
template <detail::Element... Stored, class Reducer, std::derived_from<Inputs> In,
          std::convertible_to<Axes> Over = Axes>
Plan plan_reduce(const Target& target, const Outputs& outputs, const In& inputs, const Over& axes,
                 const Reducer& /*reducer*/, const Options& options = {}) {
  return detail::plan_reducer(
      target, outputs, inputs, axes,
      detail::describe_reducer_over<Over, Reducer, detail::traits_of<In>, Stored...>(), options);
}

}  // namespace WEFT_COMPILER
}  // namespace weft
