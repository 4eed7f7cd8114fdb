// Elementwise maps from a lambda or functor. Its parameter types are the compute types: loads and
// stores convert. It returns one output, or a tuple of them.
//
// GPU kernels are at their fastest on the function's own types, and on f16 and bf16 for a `float`.
// Name any other stored types that matter: `map<weft::e4m3fn>(...)`.
#pragma once

#include "weft/detail/lambda_kernels.hpp"

namespace weft {  // NOLINT(modernize-concat-nested-namespaces)
inline namespace WEFT_COMPILER {

template <detail::Element... Stored, class Function, std::derived_from<Outputs> Out,
          std::derived_from<Inputs> In>
void map(const Stream& stream, const Out& outputs, const In& inputs, const Function& function,
         const Options& options = {}) {
  detail::run_lambda(
      stream, outputs, inputs,
      detail::describe_lambda<Function, false, detail::traits_of<Out, In>, Stored...>(), &function,
      options);
}

/// The function's first parameter is the element's row-major index in the outputs' shape.
template <detail::Element... Stored, class Function, std::derived_from<Outputs> Out,
          std::derived_from<Inputs> In>
void map_indexed(const Stream& stream, const Out& outputs, const In& inputs,
                 const Function& function, const Options& options = {}) {
  detail::run_lambda(
      stream, outputs, inputs,
      detail::describe_lambda<Function, true, detail::traits_of<Out, In>, Stored...>(), &function,
      options);
}

/// The Launch keeps a copy of the function.
template <detail::Element... Stored, class Function, std::derived_from<Outputs> Out,
          std::derived_from<Inputs> In>
Launch prepare_map(const Device& device, const Out& outputs, const In& inputs,
                   const Function& function, const Options& options = {}) {
  return detail::prepare_lambda(
      device, outputs, inputs,
      detail::describe_lambda<Function, false, detail::traits_of<Out, In>, Stored...>(),
      std::make_shared<const Function>(function), options);
}

template <detail::Element... Stored, class Function, std::derived_from<Outputs> Out,
          std::derived_from<Inputs> In>
Launch prepare_map_indexed(const Device& device, const Out& outputs, const In& inputs,
                           const Function& function, const Options& options = {}) {
  return detail::prepare_lambda(
      device, outputs, inputs,
      detail::describe_lambda<Function, true, detail::traits_of<Out, In>, Stored...>(),
      std::make_shared<const Function>(function), options);
}

template <detail::Element... Stored, class Function, std::derived_from<Outputs> Out,
          std::derived_from<Inputs> In>
Plan plan_map(const Target& target, const Out& outputs, const In& inputs,
              const Function& /*function*/, const Options& options = {}) {
  return detail::plan_lambda(
      target, outputs, inputs,
      detail::describe_lambda<Function, false, detail::traits_of<Out, In>, Stored...>(), options);
}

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
