// Lets a prepared call skip checking and planning where only its pointers and scalars are new.
#include "pipeline/prepared.hpp"

#include "core/internal.hpp"

namespace weft::detail {
namespace {

bool is_moved_tensor(const ProblemOperand& operand, const Operand& known, const Operand& given,
                     const Device& device) {
  // No range can wrap around the address space from here.
  constexpr u64 highest_address = u64{1} << 62;
  const View& view = given.view();
  const u64 address = payload_of(given)[0];
  return !view.is_packed() && !operand.is_packed && view.shape() == known.view().shape() &&
         view.strides() == known.view().strides() && view.data() != nullptr &&
         (address - payload_of(known)[0]) % widest_access == 0 && address < highest_address &&
         address >= payload_of(known)[0] - (operand.address() + operand.range.lowest) &&
         (operand.use != Use::output || !view.is_read_only()) &&
         view.device().value_or(device) == device;
}

/// A scalar that is or becomes an integer must be checked, and one of another dtype converted.
bool is_taken_as_given(const ProblemOperand& scalar, const Operand& given) {
  return given.view().dtype() == scalar.dtype && kind_of(scalar.dtype) != Kind::integer &&
         !scalar.has_integer_parameter;
}

/// Two tensors that moved alike are as disjoint as they were.
bool stay_apart(const ProblemOperand& a, u64 a_address, const ProblemOperand& b, u64 b_address) {
  return a_address - a.address() == b_address - b.address() ||
         a_address + a.range.highest + size_of(a.dtype) <= b_address + b.range.lowest ||
         b_address + b.range.highest + size_of(b.dtype) <= a_address + a.range.lowest;
}

}  // namespace

bool find_new_payloads(const Request& first, const Problem& problem, const Outputs& outputs,
                       const Inputs& inputs, Payloads& payloads) {
  if (outputs.size() != first.outputs.size() || inputs.size() != first.inputs.size() ||
      problem.selectors != 0) {
    return false;
  }
  for (const ProblemOperand& operand : problem.operands) {
    Payload& payload = payloads.push_back(operand.payload);
    if (operand.position < 0) {
      continue;
    }
    const bool is_output = operand.use == Use::output;
    const Operand& known =
        is_output ? first.outputs[operand.position] : first.inputs[operand.position];
    const Operand& given = is_output ? outputs[operand.position] : inputs[operand.position];
    if (operand.use == Use::index || role_of(given) != role_of(known) ||
        !Internal::selectors(given).empty() || given.view().dtype() != known.view().dtype()) {
      return false;
    }
    if (operand.is_tensor()) {
      if (!is_moved_tensor(operand, known, given, *first.device)) {
        return false;
      }
      payload[0] += payload_of(given)[0] - payload_of(known)[0];
    } else if (is_taken_as_given(operand, given)) {
      payload = payload_of(given);
    } else if (payload_of(given) != payload_of(known)) {
      return false;
    }
  }
  for (int i = 0; i < problem.outputs; ++i) {
    for (int j = i + 1; j < problem.operands.size(); ++j) {
      if (problem.operands[j].is_tensor() &&
          !stay_apart(problem.operands[i], payloads[i][0], problem.operands[j], payloads[j][0])) {
        return false;
      }
    }
  }
  return true;
}

}  // namespace weft::detail
