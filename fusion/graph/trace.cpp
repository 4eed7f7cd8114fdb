#include "fusion/graph/trace.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>

#include "core/conversions.hpp"
#include "core/internal.hpp"
#include "core/promotion.hpp"
#include "core/support/errors.hpp"
#include "fusion/graph/extents.hpp"

namespace weft::detail {
namespace {

using fusion::fusion_name;
using fusion::Node;
using fusion::OpId;
using fusion::ScalarRule;
using fusion::Typing;

thread_local Trace* current_trace = nullptr;

template <class T>
T scalar_as(const Operand& scalar) {
  T value{};
  convert_elements(conversion_loop(scalar.view().dtype(), dtype_of<T>), payload_of(scalar).data(),
                   &value, 1);
  return value;
}

}  // namespace

Trace::Composite::Composite(std::string_view name)
    : trace_(for_operation(name)), outer_(std::exchange(trace_.composite_, trace_.operation_)) {}

Trace::Trace(DType usual_float)
    : usual_float_(usual_float), outer_(std::exchange(current_trace, this)) {
  static std::atomic<u64> traces{0};
  serial_ = ++traces;
}

Trace::~Trace() {
  current_trace = outer_;
}

void check_arity(const TracedFunction& function, int inputs) {
  if (function.arity >= 0 && inputs != function.arity) {
    refuse(fusion_name, "the function takes {}, but the call has {}",
           counted(function.arity, "input"), inputs);
  }
}

std::vector<Value> extents_of(const Value& x) {
  std::vector<Value> extents;
  extents.reserve(x.rank());
  for (int axis = 0; axis < x.rank(); ++axis) {
    extents.push_back(extent(x, axis));
  }
  return extents;
}

fusion::Graph Trace::of(const TracedFunction& function, const Inputs& inputs, DType usual_float) {
  check_arity(function, inputs.size());
  Trace trace(usual_float);
  std::vector<Value> values;
  for (const Operand& input : inputs) {
    trace.roles_.push_back(role_of(input));
    const fusion::Input op{static_cast<int>(values.size())};
    values.push_back(trace.value(trace.add(
        {op, input.view().dtype(), input.view().rank(), {}, role_of(input) == Role::scalar})));
  }
  const std::vector<Value> outputs = function.call(values);
  trace.operation_ = "return";
  for (const Value& output : outputs) {
    trace.graph_.outputs.push_back(trace.id_of(output));
  }
  return std::move(trace.graph_);
}

Trace& Trace::current(std::string_view name) {
  if (current_trace == nullptr) {
    refuse(fusion_name, "{}: a Value is used outside its own trace", name);
  }
  current_trace->operation_ = current_trace->composite_.empty() ? name : current_trace->composite_;
  return *current_trace;
}

Trace& Trace::for_operation(std::string_view name) {
  Trace& trace = current(name);
  if (trace.composite_.empty() && ++trace.operations_ > fusion::max_operations) {
    refuse(fusion_name, "the function is past the limit of {} operations", fusion::max_operations);
  }
  return trace;
}

void Trace::check_owner(const Value& value) const {
  if (value.trace_ != serial_) {
    refuse(fusion_name, "{}: a Value is used outside its own trace", operation_);
  }
}

int Trace::id_of(const Value& value) const {
  check_owner(value);
  if (!value.has_value()) {
    refuse(fusion_name, "{}: input {} is absent; test has_value() first", operation_, value.node_);
  }
  if (value.node_ < std::ssize(roles_) && is_generator(roles_[value.node_])) {
    refuse(fusion_name, "{}: input {} is a generator, which only random operations take",
           operation_, value.node_);
  }
  return value.node_;
}

int Trace::generator_of(const Value& value) const {
  check_owner(value);
  if (value.node_ >= std::ssize(roles_) || !is_generator(roles_[value.node_])) {
    refuse(fusion_name, "{}: its generator must be an input that is given a weft::Philox",
           operation_);
  }
  return value.node_;
}

int Trace::extent_of(const Value& value, std::string_view noun) const {
  const int id = id_of(value);
  if (kind_of(value.dtype()) > Kind::integer) {
    refuse(fusion_name, "{}: {} is {}, but must be an integer; divide extents with floor_divide",
           operation_, noun, value.dtype());
  }
  if (!node(id).is_extent) {
    refuse(fusion_name,
           "{}: {} must be made of extents and integer constants alone, with no scalar input, "
           "tensor or float",
           operation_, noun);
  }
  return id;
}

std::vector<int> Trace::parts_of(const std::vector<Value>& parts) const {
  if (parts.empty()) {
    refuse(fusion_name, "{}: there are no parts", operation_);
  }
  std::vector<int> ids;
  for (const Value& part : parts) {
    ids.push_back(id_of(part));
    if (part.rank() != parts[0].rank()) {
      refuse_operands(ids, "their ranks differ");
    }
  }
  return ids;
}

int Trace::add(Node node) {
  node.is_extent = is_made_of_extents(graph_, node);
  node.origin = {composite_};
  if (node.op.is_view() || node.op.is<fusion::Concatenate>()) {
    node.is_below_one = std::ranges::all_of(std::span(node.operands).first(node.values_read()),
                                            [&](int id) { return graph_.nodes[id].is_below_one; });
  }
  return copy(std::move(node));
}

int Trace::copy(Node node) {
  graph_.nodes.push_back(std::move(node));
  return size() - 1;
}

std::vector<int> Trace::include(const fusion::Graph& graph,
                                const std::function<int(int, Node)>& place) {
  graph_.sources = graph.sources;
  graph_.calls = graph.calls;
  graph_.draws = graph.draws;
  graph_.minds_nan_signs = graph.minds_nan_signs;
  std::vector<int> ids;
  const auto renumbered = [&](std::vector<int> nodes) {
    std::ranges::transform(nodes, nodes.begin(), [&](int id) { return ids[id]; });
    return nodes;
  };
  for (Node own : graph.nodes) {
    own.operands = renumbered(own.operands);
    ids.push_back(place(static_cast<int>(ids.size()), std::move(own)));
  }
  for (ScalarRule rule : graph.scalar_rules) {
    rule.node = ids[rule.node];
    graph_.scalar_rules.push_back(std::move(rule));
  }
  for (fusion::ExtentRule rule : graph.extent_rules) {
    rule.result = ids[rule.result];
    rule.operands = renumbered(rule.operands);
    graph_.extent_rules.push_back(std::move(rule));
  }
  return renumbered(graph.outputs);
}

void Trace::replace(int id, const Value& earlier) {
  graph_.nodes[id].op = fusion::Derived{fusion::Derived::Kind::partials};
  graph_.nodes[id].operands = {id_of(earlier)};
}

Value Trace::derive(const Value& result, fusion::Derived how, const std::vector<Value>& others) {
  Node own = node(id_of(result));
  if (own.is_weak || kind_of(own.dtype) < Kind::floating) {
    return result;
  }
  own.op = how;
  own.operands = {id_of(result)};
  for (const Value& other : others) {
    own.operands.push_back(id_of(other));
  }
  return value(copy(std::move(own)));
}

void Trace::refuse_operands(std::span<const int> operands, std::string_view reason) const {
  std::vector<std::string> described;
  for (const int id : operands) {
    described.push_back(text_of("{} of rank {}", node(id).dtype, node(id).rank));
  }
  refuse(fusion_name, "{} of {}: {}", operation_, joined(described, " and "), reason);
}

int Trace::axis_of(int id, i64 axis) const {
  const int rank = node(id).rank;
  if (axis < -rank || axis >= rank) {
    refuse_operands({&id, 1}, text_of("axis {} is out of range", axis));
  }
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

int Trace::add_source(const UserSource& user) {
  const auto number = std::ranges::find(graph_.sources, user.text) - graph_.sources.begin();
  if (number == std::ssize(graph_.sources)) {
    source_bytes_ += user.text.size();
    if (source_bytes_ > max_source_bytes) {
      refuse(fusion_name, "call: the sources together are past the limit of 1 MiB");
    }
    graph_.sources.push_back(user.text);
    graph_.minds_nan_signs = graph_.minds_nan_signs || user.minds_nan_signs;
  }
  return static_cast<int>(number);
}

int Trace::add_call(fusion::EntryCall call) {
  const auto same = std::ranges::find_if(graph_.calls, [&](const fusion::EntryCall& known) {
    return known.user->entry == call.user->entry && known.user->text == call.user->text &&
           known.promoted == call.promoted && known.arguments == call.arguments;
  });
  const auto number = static_cast<int>(same - graph_.calls.begin());
  if (same == graph_.calls.end()) {
    graph_.calls.push_back(std::move(call));
  }
  return number;
}

void Trace::require(ScalarRule rule) {
  if (node(rule.node).is_weak) {
    rule.operation = operation_;
    graph_.scalar_rules.push_back(std::move(rule));
  }
}

void Trace::require(fusion::ExtentRule::Kind kind, const Value& result, std::vector<int> operands,
                    int axis) {
  graph_.extent_rules.push_back({kind, id_of(result), std::move(operands), axis, composite_});
}

Value Trace::in_blocks(const Value& x, int axis, const Value& size) {
  const std::vector<int> operands = {id_of(x), extent_of(size, "the size of a block")};
  // The rule lasts as long as its result is needed, so that is a node of its own.
  const Value checked = reshape(x, extents_of(x));
  require(fusion::ExtentRule::Kind::blocks, checked, operands, axis);
  return checked;
}

int Trace::wrapped(int id) {
  const DType dtype = node(id).dtype;
  return dtype == DType::i4 || dtype == DType::u4
             ? add_pointwise(dtype, {OpId::recast, dtype, compute_dtype(dtype)}, {id})
             : id;
}

int Trace::constant(const Operand& scalar) {
  const DType given = scalar.view().dtype();
  Operand widest = scalar_as<i64>(scalar);
  if (kind_of(given) == Kind::complex) {
    widest = scalar_as<complex<double>>(scalar);
  } else if (kind_of(given) == Kind::floating) {
    widest = scalar_as<double>(scalar);
  } else if (given == DType::boolean || (given == DType::u64 && scalar_as<i64>(scalar) < 0)) {
    widest = scalar;
  }
  return add({fusion::Constant{payload_of(widest)}, widest.view().dtype(), 0, {}, true});
}

int Trace::add_pointwise(DType dtype, fusion::Pointwise op, std::vector<int> operands) {
  bool is_weak = true;
  int rank = 0;
  for (const int id : operands) {
    is_weak = is_weak && node(id).is_weak;
    rank = std::max(rank, node(id).rank);
  }
  return add({op, dtype, rank, std::move(operands), is_weak});
}

int Trace::convert(int id, DType dtype) {
  const Node& from = node(id);
  const DType type = compute_dtype(dtype);
  if (kind_of(dtype) == Kind::integer && dtype != type && from.dtype != dtype) {
    require({.kind = ScalarRule::Kind::fits, .node = id, .operation = "", .type = dtype});
    return add_pointwise(dtype, {OpId::cast, dtype, from.held_type()}, {id});
  }
  // An e5m2 value keeps its infinities in a store, and one that has been converted does not.
  if (from.held_type() == type && (from.dtype != DType::e5m2 || dtype == DType::e5m2)) {
    return id;
  }
  if (!can_convert(from.dtype, type)) {
    refuse_operands({&id, 1}, text_of("it does not convert to {}; take real() or abs()", dtype));
  }
  if (kind_of(type) == Kind::integer && from.dtype != DType::boolean) {
    require({.kind = ScalarRule::Kind::fits, .node = id, .operation = "", .type = type});
  }
  return add_pointwise(type, {OpId::convert, type}, {id});
}

DType Trace::promoted(std::span<const int> operands) const {
  Kind highest = Kind::boolean;
  Kind highest_strong = Kind::boolean;
  for (const int id : operands) {
    highest = std::max(highest, kind_of(node(id).dtype));
    highest_strong =
        node(id).is_weak ? highest_strong : std::max(highest_strong, kind_of(node(id).dtype));
  }
  std::optional<DType> type;
  for (const int id : operands) {
    const DType own = node(id).dtype;
    if (node(id).is_weak || (highest_strong >= Kind::floating && kind_of(own) < Kind::floating)) {
      continue;
    }
    if (type && !can_promote(*type, own)) {
      refuse_operands(operands,
                      "no integer type holds both u64 and a signed one; cast one of them");
    }
    type = type ? promote(*type, own) : own;
  }
  // Scalars among themselves lose nothing.
  constexpr std::array widest = {DType::boolean, DType::i64, DType::f64, DType::c128};
  return type ? raise_to_kind(*type, highest, usual_float_) : widest.at(static_cast<int>(highest));
}

DType Trace::operation_type(const fusion::Operation& operation,
                            std::span<const int> operands) const {
  const Typing typing = operation.typing;
  const DType type = promoted(operands.subspan(typing == Typing::selection ? 1 : 0));
  if (kind_of(type) < operation.lowest || kind_of(type) > operation.highest) {
    refuse_operands(operands, text_of("it is not defined for {}", type));
  }
  const auto is_weak = [&](int id) { return node(id).is_weak; };
  if (kind_of(type) < Kind::floating &&
      (typing == Typing::floating || typing == Typing::complex || typing == Typing::predicate)) {
    return std::ranges::all_of(operands, is_weak) ? DType::f64 : usual_float_;
  }
  // In f32, an integer of 32 bits could equal a scalar that its neighbour equals too.
  const auto is_wide_integer = [&](int id) {
    return !is_weak(id) && kind_of(node(id).dtype) == Kind::integer && size_of(node(id).dtype) >= 4;
  };
  const bool compares_with_scalar =
      typing == Typing::comparison && type == DType::f32 && std::ranges::any_of(operands, is_weak);
  return compares_with_scalar && std::ranges::any_of(operands, is_wide_integer) ? DType::f64 : type;
}

/// `dtype` is a narrow float. `compared` is the tensor that the scalar is compared with, or -1.
int Trace::round_scalar(int scalar, DType dtype, int compared) {
  const DType held = compute_dtype(dtype);
  const int rounded = add_pointwise(held, {OpId::round_scalar, dtype}, {scalar});
  if (compared < 0 || node(compared).op.is<fusion::Input>() || node(compared).op.is_cast()) {
    return rounded;
  }
  // The tensor is not rounded. Where it has taken the scalar's own value, as from a clamp, the two
  // must still be equal.
  return add_pointwise(held, {OpId::keep_tie, held}, {compared, convert(scalar, held), rounded});
}

int Trace::pointwise(OpId op, const std::vector<int>& operands) {
  const fusion::Operation& operation = fusion::operation_of(op);
  const Typing typing = operation.typing;
  const DType type = operation_type(operation, operands);
  const bool is_integral = kind_of(type) <= Kind::integer;
  const bool is_narrow = !is_integral && type != compute_dtype(type);
  if (typing == Typing::rounding && is_integral) {
    return operands[0];
  }

  std::vector<int> arguments;
  for (const int id : operands) {
    const bool is_first = arguments.empty();
    const bool is_weak = node(id).is_weak;
    if (typing == Typing::logic || (typing == Typing::selection && is_first)) {
      arguments.push_back(convert(id, DType::boolean));
    } else if (is_weak && is_integral &&
               (typing == Typing::comparison || (typing == Typing::shift && !is_first))) {
      arguments.push_back(id);
    } else if (is_weak && is_narrow && operation.jumps) {
      const int other = convert(operands[is_first ? 1 : 0], type);
      arguments.push_back(round_scalar(id, type, typing == Typing::comparison ? other : -1));
    } else {
      arguments.push_back(convert(id, type));
    }
  }

  DType result = typing == Typing::component ? component_of(type) : type;
  if (typing == Typing::complex) {
    result = complex_of(type);
  } else if (typing == Typing::predicate || typing == Typing::comparison ||
             typing == Typing::logic) {
    result = DType::boolean;
  }
  const int id = add_pointwise(result, {op, type}, std::move(arguments));
  graph_.minds_nan_signs = graph_.minds_nan_signs || operation.minds_nan_signs;
  if (op == OpId::pow && is_integral) {
    require({ScalarRule::Kind::is_whole_power, id, ""});
  }
  // A choice between two scalars by a tensor is a tensor, of the usual width.
  if (typing == Typing::selection && !node(id).is_weak && node(operands[1]).is_weak &&
      node(operands[2]).is_weak) {
    return convert(id, raise_to_kind(DType::boolean, kind_of(result), usual_float_));
  }
  return wrapped(id);
}

}  // namespace weft::detail
