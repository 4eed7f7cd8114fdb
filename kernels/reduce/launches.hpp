// Writes the arguments of a GPU reduction's launches. For each piece of the outputs there is one
// for each piece of the reduced axes, and then one that combines the parts, if there are several.
#pragma once

#include "kernels/map/launches.hpp"
#include "kernels/reduce/teams.hpp"

namespace weft::detail {

struct ReducePlan {
  const Forced* forced = &nothing_forced;
  bool batch_invariant = false;
  /// For one set of a list: its totals stay in the workspace, and no output is written. On the CPU
  /// that is one total, and nothing below has meaning.
  bool leaves_parts = false;
  bool dependent_launch = false;
  ReduceWalk walk;
  ReduceTeams teams;
};

/// Sets what a header says of the vectors' spacing and peeling.
void describe_vectors(const ReduceProblem& problem, const ReduceWalk& walk, ReduceHeader& header);

class ReduceLaunches {
 public:
  ReduceLaunches(const ReduceProblem& problem, const ReducePlan& plan, u64 workspace);

  i64 count() const { return plan_.teams.kept.count() * per_kept_piece_; }
  bool combines_parts(i64 index) const {
    return has_second_pass_ && index % per_kept_piece_ == per_kept_piece_ - 1;
  }
  void write(i64 index, KernelLaunch& launch) const;

 private:
  const ReduceProblem& problem_;
  const ReducePlan& plan_;
  u64 workspace_;
  bool has_second_pass_;
  i64 per_kept_piece_;
};

}  // namespace weft::detail
