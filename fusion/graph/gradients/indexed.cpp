#include "fusion/graph/gradients/indexed.hpp"

#include <bit>
#include <limits>

#include "core/support/errors.hpp"
#include "fusion/graph/gradients/reverse.hpp"

namespace weft::detail::fusion {
namespace {

/// Returns an element that a segment's result does not change with.
double neutral_for(const Node& segments) {
  const std::string name = segments.op.name();
  if (!is_real_float(segments.dtype) || name == "var") {
    refuse(fusion_name,
           "vjp: {} of {} over segments takes no indexed input; gather() has no such limit", name,
           segments.dtype);
  }
  constexpr double infinity = std::numeric_limits<double>::infinity();
  if (name == "max" || name == "logsumexp" || name == "min") {
    return name == "min" ? infinity : -infinity;
  }
  return name == "prod" ? 1 : 0;
}

/// Copies nodes, and follows where each has a value.
class MaskingCopier {
 public:
  explicit MaskingCopier(Trace& trace) : trace_(trace) {}

  Value pick(const Value& table, const Value& indices) {
    const auto without_first_axis = [](const Value& x) {
      const Values shape = extents_of(x);
      return reshape(x, {shape.begin() + 1, shape.end()});
    };
    const Value picked = without_first_axis(gather(table, 0, indices, 0));
    const Value own = without_first_axis(indices);
    masks_.emplace(trace_.id_of(picked), own >= 0 && own < extent(table, 0));
    return picked;
  }

  /// Returns a node that passes a gradient on only from where it has a value.
  int masked(int id) {
    const auto mask = masks_.find(id);
    return mask == masks_.end() ? id : masked(id, mask->second);
  }

  int copy(Node node) {
    const std::span read = std::span(node.operands).first(node.values_read());
    if (std::ranges::none_of(read, [&](int id) { return masks_.contains(id); })) {
      return trace_.copy(std::move(node));
    }
    if (node.op.is<Along>()) {
      if (node.op.as<Along>().kernel == LineKernel::segments) {
        read[0] = trace_.id_of(where(mask_of(read[0]), trace_.value(read[0]), neutral_for(node)));
      }
      return trace_.copy(std::move(node));
    }
    const bool is_pointwise = node.op.is_elementwise() || node.op.is<Derived>();
    const Value mask = is_pointwise || node.op.is<Gather>() ? common_mask(node) : moved_mask(node);
    for (int& operand : read) {
      // A derivative may be infinite where there is no value, so a gradient of 0 is not enough.
      const auto own = masks_.find(operand);
      if (is_pointwise &&
          (own == masks_.end() || trace_.id_of(own->second) != trace_.id_of(mask))) {
        operand = masked(operand, mask);
      }
    }
    const bool is_gather = node.op.is<Gather>();
    const int id = trace_.copy(std::move(node));
    masks_.emplace(id, mask);
    return is_gather ? masked(id) : id;
  }

 private:
  int masked(int id, const Value& mask) {
    if (trace_.node(id).is_weak || !is_real_float(trace_.node(id).dtype)) {
      return id;
    }
    const int result = trace_.id_of(where(mask, trace_.value(id), 0));
    masks_.emplace(result, mask);
    return result;
  }

  /// Returns a node's mask in its own shape.
  Value mask_of(int id) const {
    return broadcast_to(masks_.contains(id) ? masks_.at(id) : true, extents_of(trace_.value(id)));
  }

  Value common_mask(const Node& node) const {
    std::optional<Value> common;
    for (const int operand : node.operands) {
      if (const auto own = masks_.find(operand); own != masks_.end()) {
        const bool is_new = common && trace_.id_of(*common) != trace_.id_of(own->second);
        common = is_new ? *common && own->second : own->second;
      }
    }
    return common.value_or(true);
  }

  /// Does to the operands' masks what a view, a join or a reduction does to their values.
  Value moved_mask(Node node) {
    if (node.op.is<Reduce>()) {
      const Axes reduced = axes_in_mask(node.op.as<Reduce>().axes);
      const Value& mask = masks_.at(node.operands[0]);
      return all(mask.rank() == node.rank ? mask : mask_of(node.operands[0]), reduced, keep_dims);
    }
    for (int i = 0; i < node.values_read(); ++i) {
      node.operands[i] = trace_.id_of(mask_of(node.operands[i]));
    }
    node.dtype = DType::boolean;
    return trace_.value(trace_.add(std::move(node)));
  }

  Trace& trace_;
  /// Has each node that depends on an indexed input. A mask broadcasts to its node's shape.
  std::map<int, Value> masks_;
};

}  // namespace

IncludedGraph include_with_gathers(Trace& trace, const Graph& forward, std::span<const Value> given,
                                   u32 gathered_inputs) {
  MaskingCopier copier(trace);
  auto indices = given.end() - std::popcount(gathered_inputs);
  IncludedGraph included{{given.begin(), indices}, {}};
  for (u32 rest = gathered_inputs; rest != 0; rest &= rest - 1) {
    Value& input = included.inputs[std::countr_zero(rest)];
    input = copier.pick(input, *indices++);
  }
  included.outputs = trace.include(forward, [&](int id, Node node) {
    if (!node.op.is<Input>()) {
      return copier.copy(std::move(node));
    }
    return (gathered_inputs >> id & 1) != 0 ? copier.masked(trace.id_of(included.inputs[id])) : id;
  });
  for (int& output : included.outputs) {
    output = copier.masked(output);
  }
  return included;
}

}  // namespace weft::detail::fusion
