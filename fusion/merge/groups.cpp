#include "fusion/merge/groups.hpp"

#include <algorithm>

#include "core/broadcast.hpp"
#include "fusion/codegen/nest/emit.hpp"
#include "fusion/merge/pieces.hpp"
#include "fusion/merge/rewrite.hpp"

namespace weft::detail::fusion {
namespace {

/// A piece that is smaller than the domain is computed by all of its threads, and stored by few. So
/// it joins only to share a reduction, or to save at least one byte in so many.
constexpr i64 worthwhile_share = 50;
/// The kernels for plain reductions are well tuned, so a nest that does nothing else must be this
/// much better.
constexpr double margin_alone = 1.1;

bool gains_by_joining(const Segment& first, const Segment& second, const Segment& both) {
  const i64 saved = bytes_of(first.survey) + bytes_of(second.survey) - bytes_of(both.survey);
  const bool is_whole = BufferLayout(first.domain).size() == BufferLayout(second.domain).size();
  const bool shares_output = std::ranges::any_of(first.pieces, [&](const Piece& piece) {
    return piece.destination.buffer == second.pieces[0].destination.buffer;
  });
  return (is_whole && (saved > 0 || shares_output)) ||
         saved * worthwhile_share >= bytes_of(first.survey) ||
         both.survey.reductions.size() <
             first.survey.reductions.size() + second.survey.reductions.size();
}

/// Returns the cost of writing a group's parts, and of reading them again.
double cost_of_parts(const Group& group) {
  if (group.tilings.empty() || group.segment->riders.empty()) {
    return 0;
  }
  const ThreadWork& work = group.tilings[0]->work;
  const i64 kept =
      BufferLayout(with_ones(group.segment->domain, group.segment->riders[0].axes)).size();
  i64 bytes = 0;
  for (const Rider& rider : group.segment->riders) {
    bytes += parts_left_by(work, work.on_cpu() ? 1 : nest_block_threads) * kept *
             size_of(rider.parts->dtype);
  }
  return static_cast<double>(2 * bytes);
}

}  // namespace

Group::Group(const NestContext& context, Segment given)
    : segment(std::make_unique<const Segment>(std::move(given))) {
  try {
    tilings = tile(context, *segment);
    cost = std::max(tilings[0]->cost - least_cost(context.request.target),
                    static_cast<double>(bytes_of(segment->survey))) +
           cost_of_parts(*this);
  } catch (const Unfit&) {  // NOLINT(bugprone-empty-catch): its cost says so.
  }
}

std::vector<Segment> joined_segments(const NestContext& context, std::vector<Segment> singles) {
  std::ranges::stable_sort(singles, std::greater(),
                           [](const Segment& one) { return BufferLayout(one.domain).size(); });
  std::vector<Segment> segments;
  for (Segment& single : singles) {
    const auto takes_it = [&](Segment& segment) {
      Segment both = segment;
      if (!try_to_join(context, both, single) || !is_nestable(context, both) ||
          !gains_by_joining(segment, single, both)) {
        return false;
      }
      segment = std::move(both);
      return true;
    };
    if (std::ranges::none_of(segments, takes_it)) {
      segments.push_back(std::move(single));
    }
  }
  return segments;
}

int try_riding(NestContext& context, std::vector<Group>& groups, const Passenger& passenger) {
  const int reduction = passenger.reduction;
  const double alone = passenger.cost_alone;
  const int partial = add_partial(context, reduction);
  const Node own = context.node(partial);
  // Until the number of parts is known, one stands for them.
  const int parts = context.add(
      {Input{-partial}, own.dtype, own.rank, {}, false, false, false, {own.op.as<Reduce>().name}},
      Dims(context.shapes[partial]));
  const auto finish = [&] {
    finish_from_parts(context, reduction, parts);
    return parts;
  };
  if (context.stored.contains(parts)) {
    return finish();
  }
  const Stored& memory =
      context.add_temporary(parts, own.dtype, BufferLayout(context.shapes[parts]), Cut::in_parts);
  const auto ridden = [&](Segment segment, double most) -> std::optional<Group> {
    if (!try_to_ride(context, segment, partial, memory) || !is_nestable(context, segment)) {
      return std::nullopt;
    }
    Group group(context, std::move(segment));
    const bool pays = context.request.forced.nests ? !group.tilings.empty() : group.cost < most;
    return pays ? std::optional(std::move(group)) : std::nullopt;
  };
  // Adding up the parts takes the launch that the reduction alone would have taken.
  const double launch = launch_cost(context.request.target);
  for (Group& group : groups) {
    if (std::optional<Group> better = ridden(*group.segment, group.cost + alone - launch)) {
      group = std::move(*better);
      return finish();
    }
  }
  const int operand = own.operands[0];
  if (passenger.may_start_group && !context.stored_view(operand)) {
    if (std::optional<Group> made =
            ridden(segment_over(context.shapes[operand]), (alone - (2 * launch)) / margin_alone)) {
      groups.push_back(std::move(*made));
      return finish();
    }
  }
  context.stored.erase(parts);
  context.temporaries.pop_back();
  return -1;
}

void set_parts(NestContext& context, const Rider& rider, i64 count) {
  const auto is_own = [&](const auto& entry) { return &entry.second == rider.parts; };
  auto& [id, memory] = *std::ranges::find_if(context.stored, is_own);
  Dims shape = context.shapes[rider.reduction];
  Dims strides = BufferLayout::dense_strides(shape);
  const int axis = std::countr_zero(context.node(rider.reduction).op.as<Reduce>().axes);
  shape[axis] = count;
  strides[axis] = context.elements(rider.reduction);
  context.shapes[id] = context.temporaries[memory.buffer.index].shape = shape;
  memory = Stored::whole(memory.buffer, memory.dtype, {shape, strides});
}

}  // namespace weft::detail::fusion
