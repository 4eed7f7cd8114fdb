#include "core/signature.hpp"

#include <algorithm>

#include "core/support/errors.hpp"

namespace weft::detail {
namespace {

std::string kind_of_operand(const ProblemOperand& operand) {
  if (operand.use == Use::index) {
    return "an index";
  }
  if (operand.use == Use::whole) {
    return text_of("a whole tensor of {}", operand.element_dtype());
  }
  const char* const role =
      operand.is_tensor() ? "a tensor" : (operand.use == Use::scalar ? "a scalar" : "an arg");
  return text_of("{} of {}{}", role, operand.is_packed ? "packed " : "", operand.dtype);
}

}  // namespace

InputSignature signature_of(const Inputs& inputs) {
  InputSignature signature;
  for (const Operand& input : inputs) {
    signature.push_back((static_cast<int>(role_of(input)) << 16) |
                        (static_cast<int>(input.view().dtype()) << 8) | input.view().rank());
  }
  return signature;
}

void check_signature(std::string_view call, const Problem& first, const Problem& given) {
  if (given.outputs != first.outputs || given.values() != first.values()) {
    refuse(call, "it was prepared for {} and {}, but the call has {} and {}",
           counted(first.outputs, "output"), counted(first.values() - first.outputs, "input"),
           given.outputs, given.values() - given.outputs);
  }
  if (!std::ranges::equal(given.operands, first.operands, {}, &ProblemOperand::selection,
                          &ProblemOperand::selection)) {
    refuse(call, "its indices and masks differ from the prepared ones in place, dtype or sharing");
  }
  for (int i = 0; i < first.values(); ++i) {
    const ProblemOperand& operand = given.operands[i];
    if (operand.element_dtype() != first.operands[i].element_dtype() ||
        operand.use != first.operands[i].use || operand.is_packed != first.operands[i].is_packed) {
      refuse(call, "{} is {}, but the prepared one was {}", operand.label(),
             kind_of_operand(operand), kind_of_operand(first.operands[i]));
    }
  }
}

}  // namespace weft::detail
