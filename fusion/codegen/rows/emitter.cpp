#include "fusion/codegen/rows/emitter.hpp"

#include <algorithm>

namespace weft::detail::fusion {

void RowEmitter::emit_statements(const Statements& statements, const char* lane) {
  for (const Statement& statement : statements) {
    if (statement.kind == Do::allocate) {
      declare(statement.target);
    } else if (statement.kind == Do::compute) {
      const Instruction& step = kernel_.program[statement.value];
      const bool is_redone = is_redoing_ && step.op.is(OpId::quick_quotient);
      writer_.define(statement.value,
                     is_redone ? text_of("v{} / v{}", step.arguments[0], step.arguments[1]) : "");
    } else if (statement.kind > Do::if_present) {
      emit_step(statement, lane);
    } else if (has_quick_quotient(statement)) {
      // A vector is checked as a whole, since a branch for each element would cost what it saves.
      writer_.open("");
      writer_.line("bool is_exact = true;");
      emit_block(statement, lane);
      writer_.open("if (__builtin_expect(!is_exact, 0))");
      is_redoing_ = true;
      emit_block(statement, lane);
      is_redoing_ = false;
      writer_.close();
      writer_.close();
    } else {
      emit_block(statement, lane);
    }
  }
}

std::string RowEmitter::reference_to(int allocation) const {
  if (allocation < 0) {
    return "";
  }
  const Memory kind = kernel_.allocations[allocation].kind;
  return name_of(kernel_, allocation) +
         (kind == Memory::fetched || kind == Memory::held ? "[slot]" : "");
}

bool RowEmitter::has_quick_quotient(const Statement& block) const {
  return std::ranges::any_of(block.body, [&](const Statement& one) {
    return one.kind == Do::compute && kernel_.program[one.value].op.is(OpId::quick_quotient);
  });
}

}  // namespace weft::detail::fusion
