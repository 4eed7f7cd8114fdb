#include "core/signature.hpp"

#include "core/errors.hpp"

namespace weft::detail {
namespace {

std::string kind_of_operand(const MapOperand& operand) {
  if (operand.use == Use::index) {
    return "an index";
  }
  const char* const role =
      operand.is_tensor() ? "a tensor" : (operand.use == Use::scalar ? "a scalar" : "an arg");
  return text_of("{} of {}", role, operand.dtype);
}

}  // namespace

void check_signature(std::string_view call, const MapProblem& first, const MapProblem& given) {
  if (given.outputs != first.outputs || given.operands.size() != first.operands.size()) {
    refuse(call, "it was prepared for {} and {}, but the call has {} and {}",
           counted(first.outputs, "output"),
           counted(first.operands.size() - first.outputs, "input"), given.outputs,
           given.operands.size() - given.outputs);
  }
  for (int i = 0; i < first.operands.size(); ++i) {
    const MapOperand& operand = given.operands[i];
    if (operand.dtype != first.operands[i].dtype || operand.use != first.operands[i].use) {
      refuse(call, "{} is {}, but the prepared one was {}", operand.label(),
             kind_of_operand(operand), kind_of_operand(first.operands[i]));
    }
  }
}

}  // namespace weft::detail
