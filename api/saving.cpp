#include "api/saving.hpp"

#include "core/internal.hpp"
#include "fusion/fusion_function.hpp"
#include "fusion/graph/gradients/saved.hpp"

namespace weft::detail {

Savable savable_for(const Fusion& fusion, const Inputs& inputs, u32 wanted) {
  const fusion::FusionFunction& function = *Internal::function_of(fusion);
  return with_whole_inputs(function.name(), inputs, [&](const Call& call) {
    const fusion::BackwardReads reads =
        reads_of_backward(function.trace_for(out(), call.inputs).as_traced(), call.inputs, wanted);
    return Savable{reads.inputs, reads.statistics};
  });
}

Fusion with_statistics(const Fusion& fusion, int inputs, u32 statistics, bool is_backward) {
  Fusion derived = fusion;
  Internal::function_of(derived) = std::make_shared<const fusion::FusionFunction>(
      Internal::function_of(fusion), inputs, statistics, is_backward);
  return derived;
}

}  // namespace weft::detail
