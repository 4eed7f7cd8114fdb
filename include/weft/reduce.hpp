// Reductions from a struct with `identity`, `map`, `combine` and `finish`, compiled with the
// program. The parameter types of `map` are the compute types: loads and stores convert.
//
// As for a map, name any stored types that matter beside those, and f16 and bf16 for a `float`.
#pragma once

#include "weft/detail/reducer_kernels.hpp"

namespace weft {  // NOLINT(modernize-concat-nested-namespaces)
inline namespace WEFT_COMPILER {

template <detail::Element... Stored, class Reducer, std::derived_from<Inputs> In>
void reduce(const Stream& stream, const Outputs& outputs, const In& inputs, const Axes& axes,
            const Reducer& reducer, const Options& options = {}) {
  detail::run_reducer(stream, outputs, inputs, axes,
                      detail::describe_reducer<Reducer, detail::traits_of<In>, Stored...>(),
                      &reducer, options);
}

/// The Launch keeps a copy of the reducer.
template <detail::Element... Stored, class Reducer, std::derived_from<Inputs> In>
Launch prepare_reduce(const Device& device, const Outputs& outputs, const In& inputs,
                      const Axes& axes, const Reducer& reducer, const Options& options = {}) {
  return detail::prepare_reducer(
      device, outputs, inputs, axes,
      detail::describe_reducer<Reducer, detail::traits_of<In>, Stored...>(),
      std::make_shared<const Reducer>(reducer), options);
}

template <detail::Element... Stored, class Reducer, std::derived_from<Inputs> In>
Plan plan_reduce(const Target& target, const Outputs& outputs, const In& inputs, const Axes& axes,
                 const Reducer& /*reducer*/, const Options& options = {}) {
  return detail::plan_reducer(target, outputs, inputs, axes,
                              detail::describe_reducer<Reducer, detail::traits_of<In>, Stored...>(),
                              options);
}

}  // namespace WEFT_COMPILER
}  // namespace weft
