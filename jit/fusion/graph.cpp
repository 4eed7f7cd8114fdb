#include "jit/fusion/graph.hpp"

#include "core/text.hpp"

namespace weft::detail::fusion {

int Node::values_read() const {
  if (op == Op::extent || op == Op::index || op == Op::random) {
    return 0;
  }
  return op == Op::reshape ? 1 : static_cast<int>(operands.size());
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
