// How a map is done: a pure function of the problem and the target.
#pragma once

#include <optional>
#include <string_view>

#include "core/problem.hpp"
#include "kernels/common/choices.hpp"
#include "kernels/common/row_access.hpp"
#include "kernels/map/tiles/tile_plan.hpp"
#include "pipeline/plan_facts.hpp"
#include "weft/detail/lambda.hpp"

namespace weft::detail {

/// The CPU reads only `forced` and `operands`. A plan in tiles ignores `cut` and all after it.
struct MapPlan {
  // NOLINTNEXTLINE(modernize-use-equals-default): that would fill the storage of `tiles`.
  MapPlan() {}

  const Forced* forced = &nothing_forced;
  std::optional<TilePlan> tiles;
  int block_threads = 1;
  bool dependent_launch = false;
  /// Is null for a kernel that is compiled at run time.
  const PrebuiltKernel* prebuilt = nullptr;

  RowCut cut;
  /// The most slots that the kernel gives a thread, and how many this problem does.
  int unroll = 1;
  int slots_per_thread = 1;
  /// The axes that one launch can take. The host loops over any others.
  int kernel_rank = 1;
  bool wide_offsets = true;
  /// The kernel's places for selectors, which may be more than the problem has.
  int selectors = 0;
  /// The size of the kernel's arguments if they hold a batch's table, else 0.
  int list_bytes = 0;
  InlineVector<OperandPlan, max_operands + 1> operands;

  MapChoices choices() const {
    return {tiles.has_value(), wide_offsets, cut.vector, slots_per_thread};
  }
};

/// Where and how a call is to run.
struct MapSetting {
  /// Checks the call's own tuning, if it has one.
  MapSetting(std::string_view call, const Target& chosen, const Options& options);

  const Target& target;
  Tuning tuning;
  bool dependent_launch;
  const Forced& forced;
};

/// Plans for a kernel that will be compiled to fit.
MapPlan plan_source_map(const Problem& problem, const MapSetting& setting);

/// Plans for the kernel that was compiled for `compiled`, and a problem of the same dtypes. Throws
/// an ArgumentError where that kernel cannot serve.
MapPlan plan_same_kernel(std::string_view call, const Problem& problem, const Target& target,
                         const Options& options, const MapPlan& compiled);

/// Plans for the first of the lambda's kernels that serves the problem.
MapPlan plan_lambda_map(const Problem& problem, const MapSetting& setting, const Lambda& lambda);

/// Plans one set of a list that takes launches of its own. A list may have any number of layouts,
/// so only the large sets that are aligned or tiled get a kernel that is compiled to fit.
MapPlan plan_source_set(const Problem& problem, const MapSetting& setting);

// These plan a set that is one row, on a GPU. Few plans are possible, so that many sets share each.

MapPlan plan_source_batch(const Problem& row, const MapSetting& setting);
MapPlan plan_lambda_batch(const Problem& row, const MapSetting& setting, const Lambda& lambda);

/// Describes a plan for people. `title` says what is run, such as "leaky<f32>".
std::string explain_map(std::string_view title, const Caption& caption, const Problem& problem,
                        const MapPlan& plan, const Target& target);

}  // namespace weft::detail
