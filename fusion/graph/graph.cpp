#include "fusion/graph/graph.hpp"

#include "core/dtype_names.hpp"
#include "core/support/text.hpp"
#include "weft/value_functions.hpp"

namespace weft::detail::fusion {

int Node::values_read() const {
  if (op == Op::extent || op == Op::index || op == Op::random) {
    return 0;
  }
  return op == Op::reshape ? 1 : static_cast<int>(operands.size());
}

std::string code_to_stay_below_one(DType held, DType dtype) {
  if (kind_of(dtype) < Kind::floating || size_of(component_of(dtype)) >= size_of(held)) {
    return "";
  }
  return text_of("weft::minimum($0, static_cast<{}>({:a}))", cpp_name_of(held),
                 1 - (finfo(dtype).epsilon / 2));
}

std::string print(const Graph& graph) {
  std::string text;
  for (std::size_t id = 0; id < graph.nodes.size(); ++id) {
    const Node& node = graph.nodes[id];
    text += text_of("%{}: {}{} of rank {} = {}", id, node.is_weak ? "weak " : "", node.dtype,
                    node.rank, node.name);
    text += node.operands.empty() ? "" : " %" + joined(node.operands, " %");
    text += node.numbers.empty() ? "\n" : text_of(" [{}]\n", joined(node.numbers, ", "));
  }
  return text + text_of("return %{}\n", joined(graph.outputs, " %"));
}

}  // namespace weft::detail::fusion
