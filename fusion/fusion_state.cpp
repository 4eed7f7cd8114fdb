#include "fusion/fusion_state.hpp"

#include <cstdio>

#include "core/broadcast.hpp"
#include "core/internal.hpp"
#include "core/promotion.hpp"
#include "core/support/environment.hpp"
#include "core/support/integers.hpp"
#include "core/support/text.hpp"
#include "fusion/codegen/called_source.hpp"
#include "fusion/graph/shapes.hpp"
#include "kernels/rows/teams.hpp"

namespace weft::detail {

fusion::Traced* FusionState::find_trace(const InputSignature& signature, DType usual_float) const {
  const auto* known =
      traced_.find([&](const auto& one) { return one->is_for(signature, usual_float); });
  return known == nullptr ? nullptr : known->get();
}

const fusion::Traced* FusionState::known_trace(const Outputs& outputs, const Inputs& inputs) const {
  const fusion::Traced* known =
      find_trace(signature_of(inputs), float_for_integers(outputs, inputs));
  return known != nullptr && known->is_complete() ? known : nullptr;
}

const fusion::Traced& FusionState::trace_for(const Outputs& outputs, const Inputs& inputs) {
  if (const fusion::Traced* known = known_trace(outputs, inputs)) {
    return *known;
  }
  const InputSignature signature = signature_of(inputs);
  const DType usual_float = float_for_integers(outputs, inputs);
  std::unique_lock lock(mutex_);
  fusion::Traced* traced = find_trace(signature, usual_float);
  if (traced == nullptr) {
    traced = traced_.add(std::make_unique<fusion::Traced>(signature, usual_float)).get();
  }
  lock.unlock();
  traced->complete(function_, inputs);
  return *traced;
}

std::shared_ptr<const fusion::StageKernel> FusionState::kernel_of(const fusion::Graph& graph,
                                                                  const fusion::Stage& stage) {
  const UserSource preamble(fusion::fusion_name, fusion::emit_preamble(graph),
                            graph.minds_nan_signs);
  const std::string program = print(stage.program);
  const std::string key = text_of("{} {} {}{}", static_cast<int>(stage.kernel),
                                  preamble.minds_nan_signs, preamble.text, program);
  {
    const std::lock_guard lock(mutex_);
    if (const auto known = kernels_.find(key); known != kernels_.end()) {
      return known->second;
    }
  }
  if (environment().dump_ir) {
    std::fputs(program.c_str(), stderr);
  }
  const auto kernel = make_stage_kernel(stage, preamble);
  const auto delay = delay_forks();
  const std::lock_guard lock(mutex_);
  return kernels_.try_emplace(key, kernel).first->second;
}

std::shared_ptr<const fusion::Execution> FusionState::execution_for(const fusion::CheckedCall& call,
                                                                    const Target& target,
                                                                    const Options& options) {
  const fusion::Traced& traced = trace_for(call.outputs(), call.inputs());
  call.check_types(traced.graph(), options);
  auto execution = schedule_for(traced, call, target, options);
  traced.check_scalars(call.inputs(), execution->scalar_extents(), call.device());
  return execution;
}

std::shared_ptr<const fusion::Execution> FusionState::schedule_for(const fusion::Traced& traced,
                                                                   const fusion::CheckedCall& call,
                                                                   const Target& target,
                                                                   const Options& options) {
  const fusion::Graph& graph = traced.graph();
  const Overwrites& overwrites = call.overwrites();

  const i64 capacity = target.vendor == Vendor::cpu ? 0 : fusion::row_capacity(target);
  LayoutKey key;
  key.push_back(reinterpret_cast<i64>(&graph));
  key.push_back((2 * capacity) + (options.batch_invariant ? 1 : 0));
  const auto add_layout = [&](const Operand& operand, int extra) {
    const View& view = operand.view();
    const std::span<const Selector> selectors = Internal::selectors(operand);
    key.push_back((i64{extra} << 24) | (std::ssize(selectors) << 16) |
                  (static_cast<int>(role_of(operand)) << 8) | view.rank());
    for (int axis = 0; axis < view.rank(); ++axis) {
      key.push_back(view.shape()[axis]);
      key.push_back(view.strides()[axis]);
    }
    for (const Selector& selector : selectors) {
      key.push_back(static_cast<int>(selector.kind));
      for (int axis = 0; axis < view.rank(); ++axis) {
        key.push_back(broadcast_stride(selector.view, view.rank(), axis));
      }
    }
  };
  for (const Operand& output : call.outputs()) {
    add_layout(output, static_cast<int>(output.view().dtype()));
  }
  for (int i = 0; i < call.inputs().size(); ++i) {
    add_layout(call.inputs()[i], overwrites[i] + 1);
  }
  Recent& place = recent_.at(hash_of(key) % recent_.size());
  {
    const std::lock_guard lock(mutex_);
    if (std::ranges::equal(place.key, key)) {
      return place.execution;
    }
  }

  const std::vector<Dims> shapes = fusion::infer_shapes(graph, call.inputs());
  const Outputs outputs = call.shaped_outputs(graph, shapes);
  const auto execution = std::make_shared<const fusion::Execution>(
      fusion::make_schedule({graph,
                             shapes,
                             outputs,
                             call.inputs(),
                             {overwrites.begin(), overwrites.end()},
                             capacity,
                             options.batch_invariant}),
      traced.rules().extents_in(graph, shapes),
      [&](const fusion::Stage& stage) { return kernel_of(graph, stage); });
  Recent fresh{{key.begin(), key.end()}, execution};
  const auto delay = delay_forks();
  const std::lock_guard lock(mutex_);
  std::swap(place, fresh);
  return execution;
}

}  // namespace weft::detail
