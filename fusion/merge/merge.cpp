#include "fusion/merge/merge.hpp"

#include <algorithm>

#include "core/internal.hpp"
#include "core/lists/operand_sets.hpp"
#include "core/selectors.hpp"
#include "fusion/merge/outputs.hpp"
#include "fusion/merge/pieces.hpp"
#include "fusion/merge/plain.hpp"
#include "fusion/merge/rewrite.hpp"
#include "fusion/merge/rounds.hpp"

namespace weft::detail::fusion {
namespace {

/// The time to schedule a larger graph would be felt, and its kernels could not be merged anyway.
constexpr std::size_t most_nodes = 2000;

/// A nest knows nothing of lists, indices and masks, and the order of its sums depends on the
/// layouts.
bool can_merge(const ScheduleRequest& request) {
  const auto is_reduction = [](const Node& node) { return node.op.is<Reduce>(); };
  return request.graph.nodes.size() <= most_nodes &&
         !has_lists_or_selectors(request.outputs, request.inputs) &&
         (!request.batch_invariant || std::ranges::none_of(request.graph.nodes, is_reduction));
}

}  // namespace

bool has_lists_or_selectors(const Outputs& outputs, const Inputs& inputs) {
  return any_is_list(outputs, inputs) || any_has_selectors({"", outputs, inputs, false, nullptr});
}

PricedSchedule merged_if_cheaper(const ScheduleRequest& request, PricedSchedule best) {
  const std::optional<bool> forced = request.forced.nests;
  if (best.schedule.stages.empty() || !can_merge(request) ||
      !forced.value_or(may_be_improved(request, best.schedule))) {
    return best;
  }
  const auto consider = [&](const auto& make) {
    try {
      // The estimates are rough, so a tie stays with the earlier schedule, whose kernels serve more
      // extents.
      if (PricedSchedule made = make(); made.cost < 0.99 * best.cost || forced) {
        best = std::move(made);
        best.schedule.is_merged = true;
      }
    } catch (const Unfit&) {  // NOLINT(bugprone-empty-catch): another schedule serves.
    }
  };
  const auto shared = std::make_shared<NestContext>(request);
  NestContext& context = *shared;
  consider([&] {
    if (!rewrite(context)) {
      throw Unfit();
    }
    return schedule_plainly(context, pieces_of_outputs(context));
  });
  const auto in_rounds = [&](NestContext& own, std::vector<Piece> pieces) {
    add_temporaries(own, pieces);
    return schedule_in_rounds(own, std::move(pieces));
  };
  // Scheduling changes a context, so the second try needs a copy.
  const auto other = std::make_shared<NestContext>(context);
  consider([&] { return in_rounds(*other, pieces_in_boxes(*other)); });
  consider([&] { return in_rounds(context, pieces_of_outputs(context)); });
  return best;
}

}  // namespace weft::detail::fusion
