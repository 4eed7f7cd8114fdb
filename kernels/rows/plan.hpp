// How a row kernel is laid over one call's operands: a pure function of those and the target.
#pragma once

#include "kernels/common/arguments.hpp"
#include "kernels/common/pieces.hpp"
#include "kernels/rows/variant.hpp"
#include "pipeline/plan_facts.hpp"
#include "weft/axes.hpp"

namespace weft::detail {

class RowPlan {
 public:
  /// `cluster_blocks` replaces the target's limit, since a device may allow a kernel less.
  RowPlan(const Call& call, const Axes& axes, const RowNeeds& needs, const Target& target,
          int cluster_blocks, const Options& options);

  const Problem& problem() const { return problem_; }
  const RowVariant& variant() const { return variant_; }

  RowChoices choices() const {
    return {variant_.vector, variant_.team * variant_.side_by_side, variant_.cluster,
            variant_.holding};
  }
  /// Returns the number of elements in a row.
  i64 length() const { return length_; }
  i64 launches() const { return items_.count(); }
  i64 cpu_threads() const { return cpu_threads_; }
  /// On the CPU, the grid's blocks are the rows, and its threads the most that may share them.
  void write(i64 index, KernelLaunch& launch) const;
  std::string explain(const Caption& caption, const Target& target) const;

 private:
  bool varies(int operand) const { return (varying_ >> operand & 1) != 0; }
  /// Whether it has an element of its own for each of the problem's.
  bool is_streamed_operand(int operand) const;

  void describe(const Call& call, const Axes& axes);
  void order_axes(bool batch_invariant);
  int longest_vector(bool batch_invariant) const;
  void choose_vector(const Options& options);
  int alignment_of_vectors(const ProblemOperand& operand) const;
  OperandPlan access_to(int operand) const;

  /// The reduced axes come first, in their logical order. There is at least one of each kind.
  Problem problem_;
  int reduced_rank_ = 0;
  /// The axis that a vector lies along.
  int lane_axis_ = 0;
  i64 length_ = 1;
  /// The vector must divide this extent, unless the kernel takes the elements left over one by one.
  i64 inner_extent_ = 1;
  u32 varying_;
  RowVariant variant_;
  i64 shared_bytes_ = 0;
  Pieces items_;
  i64 cpu_threads_ = 1;
  bool dependent_launch_;
};

}  // namespace weft::detail
