#include "fusion/fusion_function.hpp"

#include <bit>
#include <cstdio>

#include "backends/runtime.hpp"
#include "core/broadcast.hpp"
#include "core/internal.hpp"
#include "core/promotion.hpp"
#include "core/support/environment.hpp"
#include "core/support/errors.hpp"
#include "core/support/integers.hpp"
#include "core/support/text.hpp"
#include "fusion/codegen/called_source.hpp"
#include "fusion/codegen/emit.hpp"
#include "fusion/graph/gradients/backward.hpp"
#include "fusion/graph/gradients/saved.hpp"
#include "fusion/graph/packing.hpp"
#include "fusion/graph/split_axes.hpp"
#include "fusion/merge/merge.hpp"
#include "fusion/merge/rewrite.hpp"
#include "kernels/rows/teams.hpp"

namespace weft::detail::fusion {
namespace {

/// Returns an operand with the signature that an indexed input had before it became `table`.
Operand picked_from(const View& table) {
  return View::placeholder(table.dtype(), without_axes(table.shape(), 1));
}

/// Whether work may have gone through memory only because it crosses a reshape.
bool is_cut_at_reshape(const Graph& graph, const Schedule& schedule) {
  const auto has_long_rows = [](const Stage& stage) {
    return stage.has_reductions && stage.row_length() > longest_team_reduction;
  };
  const auto is_reshape = [](const Node& node) { return node.op.is<Reshape>(); };
  return std::ranges::count(schedule.temporaries, Cut::reshaped, &Temporary::cut) != 0 ||
         (schedule.stages.size() > 1 && std::ranges::any_of(schedule.stages, has_long_rows) &&
          std::ranges::any_of(graph.nodes, is_reshape));
}

PricedSchedule cheapest_schedule(const ScheduleRequest& request, bool may_merge) {
  PricedSchedule plain{make_schedule(request)};
  plain.cost = cost_of(request, plain.schedule);
  return may_merge ? merged_if_cheaper(request, std::move(plain)) : std::move(plain);
}

}  // namespace

FusionFunction::FusionFunction(std::shared_ptr<const FusionFunction> forward,
                               std::optional<int> inputs, u32 statistics, bool is_backward)
    : Function(forward->name()),
      name_(forward->name_),
      function_{-1, nullptr},
      forward_(std::move(forward)),
      statistics_(statistics),
      is_backward_(is_backward) {
  const int arity = forward_->is_backward() ? -1 : forward_->function_.arity;
  function_.arity = inputs.value_or(arity);
  if (function_.arity < 0 && !forward_->is_backward()) {
    refuse(fusion_name, "vjp: the function takes a span, so it must be told how many inputs");
  }
  if (arity >= 0 && function_.arity != arity) {
    refuse(fusion_name, "vjp: the function takes {}, and not {}", counted(arity, "input"),
           function_.arity);
  }
}

void FusionFunction::put_name_in(ArgumentError& error) const {
  if (const std::string_view message = error.what();
      message.starts_with(text_of("{}: ", fusion_name))) {
    error = ArgumentError(text_of("{}{}", name(), message.substr(fusion_name.size())));
  }
}

std::string FusionFunction::title() const {
  return forward_ == nullptr ? *name_ : forward_->title() + (is_backward_ ? "_backward" : "");
}

const Traced& FusionFunction::forward_trace(const Inputs& inputs, u32 gathered_inputs) const {
  if (forward_->is_backward() && gathered_inputs != 0) {
    refuse(fusion_name, "vjp: a second derivative takes no indexed input; use gather()");
  }
  const int count = function_.arity >= 0
                        ? function_.arity
                        : inputs_of_backward(forward_->forward_trace(inputs, 0).graph());
  if (inputs.size() < count) {
    refuse(fusion_name, "vjp: it takes {} and then the cotangents, but the call has {}",
           counted(count, "input"), counted(inputs.size(), "input"));
  }
  Inputs own = in();
  for (int i = 0; i < count; ++i) {
    own.push_back((gathered_inputs >> i & 1) != 0 ? picked_from(inputs[i].view()) : inputs[i]);
  }
  return forward_->trace_for(out(), own);
}

TracedFunction FusionFunction::function_for(const Inputs& inputs, u32 gathered_inputs) const {
  if (forward_ == nullptr) {
    // A copy would lose what a user's function remembers between its traces.
    return {function_.arity, std::cref(function_.call)};
  }
  const Graph& forward = forward_trace(inputs, gathered_inputs).as_traced();
  return is_backward_ ? backward_of(forward, gathered_inputs, statistics_)
                      : with_statistics(forward, statistics_);
}

const Traced& FusionFunction::trace_for(const Outputs& outputs, const Inputs& inputs,
                                        u32 gathered_inputs) const {
  const u32 added = outputs_added_in_graph(outputs);
  // The last inputs are the accumulated outputs, which must not choose the float as inputs do.
  const std::span own_inputs(inputs.begin(), inputs.end() - std::popcount(added));
  const Traced::Key key{float_for_integers(outputs, own_inputs), added, gathered_inputs,
                        signature_of(inputs)};
  const auto find = [&] { return traced_.find([&](const auto& one) { return one->is_for(key); }); };
  const std::unique_ptr<Traced>* known = find();
  if (known == nullptr) {
    const std::lock_guard lock(mutex_);
    known = find();
    known = known != nullptr ? known : &traced_.add(std::make_unique<Traced>(key));
  }
  if (!(*known)->is_complete()) {
    (*known)->complete(function_for(inputs, gathered_inputs), inputs);
  }
  return **known;
}

std::shared_ptr<const Function> FusionFunction::function_of(const Graph& graph,
                                                            const Stage& stage) const {
  UserSource preamble(name(), emit_preamble(graph), graph.minds_nan_signs);
  preamble.title = title();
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
  const Traced& traced = trace_for(call);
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
             forced.nest.patches, forced.nest.fitted_teams, forced.looping_threads}) {
      key.push_back(-2 - choice.value_or(-1));
    }
  }
  const auto add_layout = [&](const Operand& operand, int extra) {
    const View& view = operand.view();
    const std::span<const Selector> selectors = Internal::selectors(operand);
    const u64 misalignment =
        role_of(operand) == Role::tensor ? Internal::address(view) % widest_access : 0;
    key.push_back(static_cast<i64>(misalignment << 32) | (i64{extra} << 24) |
                  (i64{view.is_packed()} << 23) | (std::ssize(selectors) << 16) |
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
  const Outputs given_outputs = call.shaped_outputs(graph, shapes);
  const Outputs outputs = as_bytes(given_outputs);
  u32 packed_outputs = 0;
  for (int i = 0; i < given_outputs.size(); ++i) {
    packed_outputs |= given_outputs[i].view().is_packed() ? 1U << i : 0;
  }
  const auto schedule_of = [&](const Graph& own, const std::vector<Dims>& own_shapes) {
    const ScheduleRequest request{own,
                                  own_shapes,
                                  outputs,
                                  call.stored_inputs(),
                                  {overwrites.begin(), overwrites.end()},
                                  target,
                                  options.batch_invariant,
                                  forced,
                                  packed_outputs};
    return cheapest_schedule(request, may_merge);
  };
  std::optional<ShapedGraph> changed;
  if (is_backward()) {
    changed = resolve(graph, shapes, given_outputs, call.inputs());
  }
  if (call.has_packed_operand()) {
    changed = with_bytes_for_packed(changed ? changed->graph : graph, given_outputs, call.inputs(),
                                    call.stored_inputs());
  }
  const Graph& own = changed ? changed->graph : graph;
  const std::vector<Dims>& own_shapes = changed ? changed->shapes : shapes;
  PricedSchedule best = schedule_of(own, own_shapes);
  // A choice by cost depends on the extents, and may need a kernel that was not shipped. Lists and
  // selectors refuse some reshapes, which splitting must not add.
  if (may_merge && !options.batch_invariant && !has_lists_or_selectors(outputs, call.inputs()) &&
      is_cut_at_reshape(own, best.schedule)) {
    if (const std::optional<ShapedGraph> split = with_split_axes({own, own_shapes})) {
      if (PricedSchedule other = schedule_of(split->graph, split->shapes);
          other.cost < 0.95 * best.cost) {
        best = std::move(other);
        best.schedule.is_merged = true;
      }
    }
  }
  const auto execution = std::make_shared<const Execution>(
      std::move(best.schedule), traced.rules().extents_in(graph, shapes),
      [&](const Stage& stage) { return function_of(graph, stage); });
  const auto delay = delay_forks();
  const std::lock_guard lock(mutex_);
  recent_.add(key, execution);
  return execution;
}

}  // namespace weft::detail::fusion
