#include "fusion/fusion_function.hpp"

#include <cstdio>

#include "backends/runtime.hpp"
#include "core/broadcast.hpp"
#include "core/internal.hpp"
#include "core/promotion.hpp"
#include "core/support/environment.hpp"
#include "core/support/integers.hpp"
#include "core/support/text.hpp"
#include "fusion/codegen/called_source.hpp"
#include "fusion/codegen/emit.hpp"
#include "fusion/graph/shapes.hpp"
#include "fusion/merge/merge.hpp"
#include "kernels/rows/teams.hpp"

namespace weft::detail::fusion {

const Traced& FusionFunction::trace_for(const Outputs& outputs, const Inputs& inputs) const {
  const InputSignature signature = signature_of(inputs);
  const DType usual_float = float_for_integers(outputs, inputs);
  const u32 added = outputs_added_in_graph(outputs);
  const auto find = [&] {
    return traced_.find(
        [&](const auto& one) { return one->is_for(signature, usual_float, added); });
  };
  const std::unique_ptr<Traced>* known = find();
  if (known == nullptr) {
    const std::lock_guard lock(mutex_);
    known = find();
    known = known != nullptr
                ? known
                : &traced_.add(std::make_unique<Traced>(signature, usual_float, added));
  }
  if (!(*known)->is_complete()) {
    (*known)->complete(function_, inputs);
  }
  return **known;
}

std::shared_ptr<const Function> FusionFunction::function_of(const Graph& graph,
                                                            const Stage& stage) const {
  const UserSource preamble(fusion_name, emit_preamble(graph), graph.minds_nan_signs);
  if (stage.nest) {
    const auto delay = delay_forks();
    const std::lock_guard lock(mutex_);
    auto& code = nest_codes_[{preamble.text + stage.nest_source, preamble.minds_nan_signs}];
    code = code ? code : std::make_shared<const NestCode>(preamble, stage.nest_source);
    return std::make_shared<const NestFunction>(fusion_name, stage.nest, code);
  }
  const StageKey key{stage.kernel, stage.program, preamble.minds_nan_signs, preamble.text};
  {
    const std::lock_guard lock(mutex_);
    if (const auto known = stage_functions_.find(key); known != stage_functions_.end()) {
      return known->second;
    }
  }
  if (environment().dump_ir) {
    std::fputs(print(stage.program).c_str(), stderr);
  }
  const auto function = make_stage_function(stage, preamble);
  const auto delay = delay_forks();
  const std::lock_guard lock(mutex_);
  return stage_functions_.try_emplace(key, function).first->second;
}

std::shared_ptr<const Execution> FusionFunction::execution_for(const CheckedCall& call,
                                                               const Target& target,
                                                               const Options& options,
                                                               bool may_merge) const {
  const Traced& traced = trace_for(call.outputs(), call.inputs());
  call.check_types(traced.graph(), options);
  auto execution = schedule_for(traced, call, target, options, may_merge);
  if (execution->lacks_a_kernel() && !can_compile(compiler_for(target))) {
    execution = schedule_for(traced, call, target, options, false);
  }
  traced.check_scalars(call.inputs(), execution->scalar_extents(), call.device());
  return execution;
}

std::shared_ptr<const Execution> FusionFunction::schedule_for(const Traced& traced,
                                                              const CheckedCall& call,
                                                              const Target& target,
                                                              const Options& options,
                                                              bool may_merge) const {
  const Graph& graph = traced.graph();
  const Overwrites& overwrites = call.overwrites();

  const i64 capacity = target.vendor == Vendor::cpu ? 0 : row_capacity(target);
  LayoutKey key;
  key.push_back(reinterpret_cast<i64>(&graph));
  key.push_back((4 * capacity) + (options.batch_invariant ? 1 : 0) + (may_merge ? 2 : 0));
  key.push_back((i64{target.compute_units} << 16) | target.wave_size);
  const Forced& forced = forced_by(options);
  if (options.forced != nullptr) {
    for (const std::optional<int> choice : std::initializer_list<std::optional<int>>{
             forced.nests, forced.nest.teams, forced.nest.vector, forced.nest.unroll,
             forced.nest.patches, forced.looping_threads}) {
      key.push_back(-2 - choice.value_or(-1));
    }
  }
  const auto add_layout = [&](const Operand& operand, int extra) {
    const View& view = operand.view();
    const std::span<const Selector> selectors = Internal::selectors(operand);
    const u64 misalignment =
        role_of(operand) == Role::tensor ? Internal::address(view) % widest_access : 0;
    key.push_back(static_cast<i64>(misalignment << 32) | (i64{extra} << 24) |
                  (std::ssize(selectors) << 16) | (static_cast<int>(role_of(operand)) << 8) |
                  view.rank());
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
    add_layout(output, (2 * static_cast<int>(output.view().dtype())) +
                           (Internal::is_accumulated(output) ? 1 : 0));
  }
  for (int i = 0; i < call.inputs().size(); ++i) {
    add_layout(call.inputs()[i], overwrites[i] + 1);
  }
  if (const std::lock_guard lock(mutex_); auto known = recent_.find(key)) {
    return known;
  }

  const std::vector<Dims> shapes = infer_shapes(graph, call.inputs());
  const Outputs outputs = call.shaped_outputs(graph, shapes);
  const ScheduleRequest request{graph,
                                shapes,
                                outputs,
                                call.inputs(),
                                {overwrites.begin(), overwrites.end()},
                                target,
                                options.batch_invariant,
                                forced};
  Schedule schedule = make_schedule(request);
  if (std::optional<Schedule> merged =
          may_merge ? merged_schedule(request, schedule) : std::nullopt) {
    schedule = std::move(*merged);
  }
  const auto execution = std::make_shared<const Execution>(
      std::move(schedule), traced.rules().extents_in(graph, shapes),
      [&](const Stage& stage) { return function_of(graph, stage); });
  const auto delay = delay_forks();
  const std::lock_guard lock(mutex_);
  recent_.add(key, execution);
  return execution;
}

}  // namespace weft::detail::fusion
