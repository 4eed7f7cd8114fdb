#include "pipeline/plan_facts.hpp"

#include "core/support/text.hpp"

namespace weft::detail {

std::string Caption::label_of(const Problem& problem, const ProblemOperand& operand) const {
  if (labels.empty() || operand.position < 0) {
    return operand.label();
  }
  return labels[(operand.use == Use::output ? 0 : problem.outputs) + operand.position];
}

std::string Caption::line_for(const Problem& problem, const ProblemOperand& operand,
                              std::string_view details) const {
  const std::string label = label_of(problem, operand);
  return label.empty() ? ""
                       : text_of("  {}: {}{}{}\n", label, operand.dtype,
                                 details.empty() ? "" : ", ", details);
}

std::string text_of_extents(std::span<const i64> extents) {
  return to_text(std::vector(extents.rbegin(), extents.rend()));
}

void PlanFacts::add_kernel(const Work& work, i64 its_launches, std::optional<KernelSource> source) {
  kernels.push_back(&work);
  launches += its_launches;
  if (source) {
    sources.push_back(std::move(*source));
  }
}

void PlanFacts::add_bytes(const Caption& caption) {
  bytes_moved += caption.bytes_moved;
  explanation += text_of("{}  bytes moved: {}\n", caption.more_lines, caption.bytes_moved);
}

}  // namespace weft::detail
