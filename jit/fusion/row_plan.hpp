// How a row kernel is laid over one call's operands: a pure function of those and the target.
#pragma once

#include "core/map_launches.hpp"
#include "core/reduce/pieces.hpp"
#include "jit/fusion/program.hpp"
#include "jit/generated_text.hpp"
#include "weft/axes.hpp"

namespace weft::detail::fusion {

/// Everything but the program that a row kernel's source depends on.
struct RowVariant {
  int vector;
  int slots;
  int team;
  int block_threads;
  /// The row is longer than a team holds, so each round of reductions reads it again.
  bool rereads;
  bool has_outer_axes;
  bool fast_math;
  OperandVariants operands;

  friend bool operator==(const RowVariant&, const RowVariant&) = default;
};

class RowPlan {
 public:
  /// `held_values` is how many computed values an element keeps between two rounds.
  RowPlan(const MapCall& call, const Axes& axes, const Program& program, int held_values,
          const Target& target, const Options& options);

  const MapProblem& problem() const { return problem_; }
  const RowVariant& variant() const { return variant_; }

  i64 launches() const { return rows_.count(); }
  void write(i64 index, MapLaunch& launch) const;
  std::string explain() const;

 private:
  void describe(const MapCall& call, const Axes& axes);
  void choose_vector(const std::vector<bool>& varies, bool batch_invariant);
  void share_row(int held_values, int wave_size);
  OperandPlan access_to(const MapOperand& operand, bool varies) const;
  int alignment_of_rows(const MapOperand& operand) const;

  /// The reduced axes come first, in their logical order. There is at least one of each kind.
  MapProblem problem_;
  int reduced_rank_ = 0;
  i64 length_ = 1;
  RowVariant variant_{};
  Pieces rows_;
  bool dependent_launch_;
};

}  // namespace weft::detail::fusion
