// Writes the arguments of a GPU reduction's launches. For each piece of the outputs there is one
// for each piece of the reduced axes, and then one that combines the parts, if there are several.
#pragma once

#include "core/map_launches.hpp"
#include "core/reduce/reduce_teams.hpp"

namespace weft::detail {

struct ReducePlan {
  /// On the CPU nothing else has meaning.
  bool batch_invariant = false;
  bool dependent_launch = false;
  ReduceWalk walk;
  ReduceTeams teams;
};

class ReduceLaunches {
 public:
  ReduceLaunches(const ReduceProblem& problem, const ReducePlan& plan, u64 workspace);

  i64 count() const { return plan_.teams.kept.count() * per_kept_piece_; }
  bool combines_parts(i64 index) const {
    return plan_.teams.parts() > 1 && index % per_kept_piece_ == per_kept_piece_ - 1;
  }
  void write(i64 index, MapLaunch& launch) const;

 private:
  const ReduceProblem& problem_;
  const ReducePlan& plan_;
  u64 workspace_;
  i64 per_kept_piece_;
};

}  // namespace weft::detail
