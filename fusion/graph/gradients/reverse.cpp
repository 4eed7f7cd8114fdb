#include "fusion/graph/gradients/reverse.hpp"

#include <ranges>

#include "core/support/text.hpp"

namespace weft::detail::fusion {
namespace {

Trace& gradient_trace() {
  return Trace::current("gradient");
}

bool is_scan(const Node& node) {
  return node.op.is<Along>() && node.op.as<Along>().kernel == LineKernel::scan;
}

bool has_partials(const Node& node) {
  return node.op.is<Derived>() && node.op.as<Derived>().kind == Derived::Kind::partials;
}

bool has_complex_operand(const Trace& trace, const Node& node) {
  return std::ranges::any_of(
      node.operands, [&](int id) { return kind_of(trace.node(id).dtype) == Kind::complex; });
}

std::optional<Value> pull_through(const Step& step, int operand) {
  const Op& op = step.node.op;
  if (op.is<UserCall>()) {
    throw Obstacle(text_of("the {} has no derivative; give call() its derivatives", op.name()));
  }
  if (has_partials(step.node)) {
    const Value partial = step.operand(operand + 1);
    return partial.dtype() == DType::boolean ? where(partial, step.gradient, 0)
                                             : step.gradient * partial;
  }
  if (op.is<Pointwise>()) {
    return pull_through_pointwise(step, operand);
  }
  const bool reduces = op.is<Reduce>() || (op.is<Along>() && op.as<Along>().reduction);
  return reduces ? pull_through_reduction(step) : pull_through_move(step, operand);
}

}  // namespace

Value converted(const Value& x, DType dtype) {
  Trace& trace = gradient_trace();
  return trace.value(trace.convert(trace.id_of(x), compute_dtype(dtype)));
}

Value spread_like(const Value& x, const Value& model) {
  return broadcast_to(converted(x, model.dtype()), extents_of(model));
}

Value sum_back(const Value& x, const Value& model) {
  Trace& trace = gradient_trace();
  return trace.value(
      trace.add({SumBack{}, x.dtype(), model.rank(), {trace.id_of(x), trace.id_of(model)}}));
}

Reversal::Reversal(const Values& sources) : trace_(gradient_trace()) {
  for (const Value& source : sources) {
    states_[trace_.id_of(source)].is_source = true;
  }
  for (int id = states_.empty() ? trace_.size() : states_.begin()->first; id < trace_.size();
       ++id) {
    const Node& node = trace_.node(id);
    if (node.op.is<NoGradient>() ||
        (kind_of(node.dtype) >= Kind::floating && !live_operands(node).empty())) {
      states_.try_emplace(id);
    }
  }
}

std::vector<int> Reversal::live_operands(const Node& node) const {
  std::vector<int> positions;
  for (int i = 0; i < node.values_read(); ++i) {
    const bool is_bypassed = node.op.is<Derived>() && i % 2 == 0;
    if (!is_bypassed && states_.contains(node.operands[i])) {
      positions.push_back(i);
    }
  }
  return positions;
}

void Reversal::add(const Value& value, const Value& gradient) {
  if (const auto found = states_.find(trace_.id_of(value)); found != states_.end()) {
    std::optional<Value>& total = found->second.gradient;
    const Value term = converted(gradient, value.dtype());
    total = total ? *total + term : term;
  }
}

void Reversal::run() {
  for (auto& [id, state] : std::views::reverse(states_)) {
    join_splits(id);
    const Node node = trace_.node(id);
    if (state.is_source) {
      continue;
    }
    try {
      if (!state.obstacle.empty()) {
        throw Obstacle(state.obstacle);
      }
      if (is_scan(node)) {
        pull_scan(id);
      } else if (state.gradient) {
        pull(id, *state.gradient);
      }
    } catch (const Obstacle& obstacle) {
      for (const int position : live_operands(node)) {
        states_.at(node.operands[position]).obstacle = obstacle.what();
      }
    }
  }
}

void Reversal::join_splits(int id) {
  for (const auto& [split, pieces] : states_.at(id).splits) {
    const auto [axis, count] = split;
    const Value model = weft::split(trace_.value(id), axis, count)[0];
    Values parts;
    for (const std::optional<Value>& piece : pieces) {
      parts.push_back(piece ? *piece : spread_like(0, model));
    }
    add(trace_.value(id), concatenate(parts, axis));
  }
}

void Reversal::pull(int id, const Value& gradient) {
  const Step step{trace_, trace_.node(id), trace_.value(id), gradient};
  const Node& node = step.node;
  if (node.op.is<NoGradient>()) {
    // Nothing says what an unknown gradient depends on.
    for (auto& [other, state] : states_) {
      state.obstacle = state.is_source ? node.op.as<NoGradient>().reason : state.obstacle;
    }
    return;
  }
  if (node.op.is<Split>()) {
    const auto [axis, piece, pieces] = node.op.as<Split>();
    auto& parts = states_.at(node.operands[0]).splits[{axis, pieces}];
    parts.resize(pieces);
    std::optional<Value>& part = parts[piece];
    part = part ? *part + gradient : gradient;
    return;
  }
  if (has_complex_operand(trace_, node)) {
    throw Obstacle(text_of("{} of complex numbers has no derivative", node.name()));
  }
  const auto tensors =
      std::ranges::count_if(node.operands, [&](int own) { return trace_.node(own).rank != 0; });
  for (const int position : live_operands(node)) {
    const Value operand = step.operand(position);
    const bool may_broadcast =
        (node.op.is<Pointwise>() || has_partials(node)) && tensors > (operand.rank() != 0 ? 1 : 0);
    if (const std::optional<Value> pulled = pull_through(step, position)) {
      add(operand, may_broadcast ? sum_back(*pulled, operand) : *pulled);
    }
  }
}

/// The results of a scan are neighbours. The last of them to be reached serves them all.
void Reversal::pull_scan(int id) {
  const Node node = trace_.node(id);
  const int first = id - node.op.as<Along>().result;
  std::vector<std::optional<Value>> gradients(node.operands.size());
  for (int i = 0; i < std::ssize(gradients); ++i) {
    const auto state = states_.find(first + i);
    gradients[i] = state != states_.end() ? state->second.gradient : std::nullopt;
  }
  const auto earliest =
      std::ranges::find_if(gradients, [](const auto& gradient) { return gradient.has_value(); });
  if (earliest == gradients.end() || states_.lower_bound(first)->first != id) {
    return;
  }
  if (has_complex_operand(trace_, node)) {
    throw Obstacle("a scan of complex numbers has no derivative");
  }
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): the search found it to have a value.
  const Step step{trace_, node, trace_.value(first), earliest->value()};
  const std::vector<std::optional<Value>> pulled = pull_through_scan(step, gradients);
  for (const int position : live_operands(node)) {
    if (const std::optional<Value>& own = pulled[position]) {
      add(step.operand(position), sum_back(*own, step.operand(position)));
    }
  }
}

std::optional<Value> Reversal::gradient_of(const Value& source) {
  const int id = trace_.id_of(source);
  const State& state = states_.at(id);
  if (state.obstacle.empty()) {
    return state.gradient;
  }
  return trace_.value(
      trace_.add({NoGradient{state.obstacle}, source.dtype(), source.rank(), {id}}));
}

}  // namespace weft::detail::fusion
