// Elementwise maps from a lambda or functor. Its parameter types are the compute types: loads and
// stores convert. It returns one output, or a tuple of them.
//
// GPU kernels are at their fastest on the function's own types, and on f16 and bf16 for a `float`.
// Name any other stored types that matter: `map<weft::e4m3fn>(...)`.
#pragma once

#include "weft/detail/lambda_kernels.hpp"

namespace weft {  // NOLINT(modernize-concat-nested-namespaces)
inline namespace WEFT_COMPILER {

/// Queues `function` on `stream` for each element of the outputs, to which the inputs broadcast.
template <detail::Element... Stored, class Function, std::derived_from<Outputs> Out,
          std::derived_from<Inputs> In>
void map(const Stream& stream, const Out& outputs, const In& inputs, const Function& function,
         const Options& options = {}) {
  detail::run_lambda(
      stream, outputs, inputs,
      detail::describe_lambda<Function, false, detail::traits_of<Out, In>, Stored...>(), &function,
      options);
}

/// Works as `map`, but the function first takes its element's row-major position in the outputs.
template <detail::Element... Stored, class Function, std::derived_from<Outputs> Out,
          std::derived_from<Inputs> In>
void map_indexed(const Stream& stream, const Out& outputs, const In& inputs,
                 const Function& function, const Options& options = {}) {
  detail::run_lambda(
      stream, outputs, inputs,
      detail::describe_lambda<Function, true, detail::traits_of<Out, In>, Stored...>(), &function,
      options);
}

/// Checks and plans a `map` once, to run it many times. The Launch keeps a copy of the function.
template <detail::Element... Stored, class Function, std::derived_from<Outputs> Out,
          std::derived_from<Inputs> In>
Launch prepare_map(const Device& device, const Out& outputs, const In& inputs,
                   const Function& function, const Options& options = {}) {
  return detail::prepare_lambda(
      device, outputs, inputs,
      detail::describe_lambda<Function, false, detail::traits_of<Out, In>, Stored...>(),
      std::make_shared<const Function>(function), options);
}

/// Does for `map_indexed` what `prepare_map` does for `map`.
template <detail::Element... Stored, class Function, std::derived_from<Outputs> Out,
          std::derived_from<Inputs> In>
Launch prepare_map_indexed(const Device& device, const Out& outputs, const In& inputs,
                           const Function& function, const Options& options = {}) {
  return detail::prepare_lambda(
      device, outputs, inputs,
      detail::describe_lambda<Function, true, detail::traits_of<Out, In>, Stored...>(),
      std::make_shared<const Function>(function), options);
}

/// Returns what `map` would do on `target`. It runs nothing, and needs no GPU.
template <detail::Element... Stored, class Function, std::derived_from<Outputs> Out,
          std::derived_from<Inputs> In>
Plan plan_map(const Target& target, const Out& outputs, const In& inputs,
              const Function& /*function*/, const Options& options = {}) {
  return detail::plan_lambda(
      target, outputs, inputs,
      detail::describe_lambda<Function, false, detail::traits_of<Out, In>, Stored...>(), options);
}

/// Does for `map_indexed` what `plan_map` does for `map`.
template <detail::Element... Stored, class Function, std::derived_from<Outputs> Out,
          std::derived_from<Inputs> In>
Plan plan_map_indexed(const Target& target, const Out& outputs, const In& inputs,
                      const Function& /*function*/, const Options& options = {}) {
  return detail::plan_lambda(
      target, outputs, inputs,
      detail::describe_lambda<Function, true, detail::traits_of<Out, In>, Stored...>(), options);
}

}  // namespace WEFT_COMPILER
}  // namespace weft
