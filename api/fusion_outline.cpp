#include "api/fusion_outline.hpp"

#include "core/internal.hpp"
#include "core/support/text.hpp"
#include "fusion/fusion_function.hpp"

namespace weft::detail {
namespace {

Outline outline_of_graph(const fusion::Graph& graph);

std::string combine_text(const fusion::Graph& combine) {
  const Outline outline = outline_of_graph(combine);
  std::string text = joined(outline.outputs, ",");
  for (const OutlineNode& node : outline.nodes) {
    text += text_of(";{} {} {} {}", node.name, node.dtype, joined(node.operands, ","),
                    joined(node.attributes, ","));
  }
  return text;
}

/// Fills in what is particular to a node's operation.
class NodeOutliner {
 public:
  NodeOutliner(const fusion::Graph& graph, OutlineNode& node) : graph_(graph), node_(node) {}

  void operator()(const fusion::Pointwise& op) {
    node_.kind = "pointwise";
    set(op.id, op.type, op.from, op.stays_below_one);
  }
  void operator()(const fusion::UserCall& op) {
    node_.kind = "pointwise";
    node_.name += graph_.sources[op.source];
  }
  void operator()(const fusion::Reduce& op) {
    node_.kind = "reduce";
    set(op.axes, op.correction.value_or(0), op.needs_elements);
  }
  void operator()(const fusion::Along& op) {
    const bool is_scan = op.kernel == LineKernel::scan;
    node_.kind = is_scan ? "scan" : (op.reduction ? "segments" : node_.name);
    node_.name += op.combine_as_traced ? combine_text(*op.combine_as_traced) : "";
    set(op.axis, op.result, op.is_exclusive, op.is_reversed,
        op.reduction ? op.reduction->correction.value_or(0) : 0);
  }
  void operator()(const fusion::Constant& op) { set(op.bits[0], op.bits[1]); }
  void operator()(const fusion::Random& op) { set(op.generator, op.draw, op.is_second_word); }
  void operator()(const fusion::Squeeze& op) { set(op.axes); }
  void operator()(const fusion::Permute& op) { node_.attributes = op.axes; }
  void operator()(const fusion::Slice& op) { set(op.axis, op.has_start, op.has_stop); }
  void operator()(const fusion::Split& op) { set(op.axis, op.piece, op.pieces); }
  void operator()(const fusion::Derived& op) { set(op.kind, op.axis); }
  void operator()(const auto& op) {
    if constexpr (requires { op.axis; }) {
      set(op.axis);
    }
  }

 private:
  void set(const auto&... members) { node_.attributes = {static_cast<i64>(members)...}; }

  const fusion::Graph& graph_;
  OutlineNode& node_;
};

Outline outline_of_graph(const fusion::Graph& graph) {
  Outline outline{{}, graph.outputs};
  for (const fusion::Node& node : graph.nodes) {
    outline.nodes.push_back({node.op.name(), node.op.name(), node.dtype, node.operands, {}});
    std::visit(NodeOutliner(graph, outline.nodes.back()),
               static_cast<const fusion::Op::variant&>(node.op));
  }
  return outline;
}

}  // namespace

Outline outline_of(const Fusion& fusion, const Inputs& inputs) {
  const fusion::FusionFunction& function = *Internal::function_of(fusion);
  return with_whole_inputs(function.name(), inputs, [&](const Call& call) {
    return outline_of_graph(function.trace_for(out(), call.inputs).as_traced());
  });
}

}  // namespace weft::detail
