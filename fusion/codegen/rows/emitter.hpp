// Walks a row kernel's statements and writes their source. It writes the computations itself, and
// leaves loops, memory and the exchange of totals to a class for the CPU or for a GPU.
#pragma once

#include "core/support/pinned.hpp"
#include "fusion/codegen/emit.hpp"
#include "fusion/codegen/rows/kernel.hpp"

namespace weft::detail::fusion {

class RowEmitter : Pinned {
 protected:
  using Do = Statement::Kind;
  using Memory = Allocation::Kind;

  explicit RowEmitter(const Kernel& kernel) : kernel_(kernel), variant_(kernel.variant) {}
  virtual ~RowEmitter() = default;

  /// `lane` is the expression for the present lane.
  void emit_statements(const Statements& statements, const char* lane);

  virtual void declare(int allocation) = 0;
  /// Writes a loop or a condition, with its body.
  virtual void emit_block(const Statement& block, const char* lane) = 0;
  /// Writes any statement that has no body, and is no allocation or computation.
  virtual void emit_step(const Statement& step, const char* lane) = 0;

  /// Returns an allocation's name, with the subscript of the present slot if it has one for each.
  std::string reference_to(int allocation) const;

  const Kernel& kernel_;
  const RowVariant& variant_;
  SourceWriter writer_{kernel_.program};

 private:
  bool has_quick_quotient(const Statement& block) const;

  /// Whether it is writing the copy of a loop that divides in the ordinary way.
  bool is_redoing_ = false;
};

}  // namespace weft::detail::fusion
