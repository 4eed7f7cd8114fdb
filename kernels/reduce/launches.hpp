// Writes the arguments of a GPU reduction's launches. For each piece of the outputs there is one
// for each piece of the reduced axes, and then one that combines the parts, if there are several.
#pragma once

#include "kernels/common/arguments.hpp"
#include "kernels/reduce/teams.hpp"
#include "pipeline/plan_facts.hpp"

namespace weft::detail {

struct ReducePlan {
  const Forced* forced = &nothing_forced;
  bool batch_invariant = false;
  /// A set of a list leaves its totals in the workspace, and writes no output.
  bool leaves_parts = false;
  bool dependent_launch = false;
  ReduceWalk walk;
  ReduceTeams teams;

  ReduceChoices choices() const {
    return {walk.kernel.across, teams.first_pass.size, static_cast<int>(teams.parts_in_piece)};
  }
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

/// Describes a plan for people. `title` says what is run, such as "sum<f32>".
std::string explain_reduce(std::string_view title, const Caption& caption,
                           const ReduceProblem& problem, const ReducePlan& plan,
                           const Target& target);

/// Returns the reduced axes, as the user numbers them.
std::string text_of_axes(const ReduceProblem& problem);

}  // namespace weft::detail
