#include "fusion/merge/rounds.hpp"

#include <algorithm>
#include <set>

#include "fusion/codegen/nest/emit.hpp"
#include "fusion/merge/groups.hpp"
#include "fusion/merge/outputs.hpp"
#include "fusion/merge/pieces.hpp"
#include "fusion/merge/rewrite.hpp"

namespace weft::detail::fusion {
namespace {

/// Keeps the stages in order, and checks that none reads an input that has been overwritten.
class StageList {
 public:
  explicit StageList(NestContext& context)
      : context_(context), is_written_(context.request.outputs.size()) {}

  void add_plain(const std::vector<Piece>& pieces) {
    if (pieces.empty()) {
      return;
    }
    PricedSchedule plain = plain_schedule(context_, pieces);
    std::ranges::move(plain.schedule.temporaries, std::back_inserter(context_.temporaries));
    result_.cost += plain.cost;
    for (Stage& stage : plain.schedule.stages) {
      add(stage,
          [&](const StageOperand& read, int output) { return clashes(stage, read, output); });
    }
  }

  void add_nest(std::vector<Group> groups) {
    if (groups.empty()) {
      return;
    }
    std::vector<const TiledSegment*> segments;
    for (const Group& group : groups) {
      std::ranges::transform(group.tilings, std::back_inserter(segments),
                             [](const auto& one) { return one.get(); });
    }
    // No block may have whole teams of each size.
    if (block_threads_for(segments) > largest_team) {
      std::vector<Group> last;
      last.push_back(std::move(groups.back()));
      groups.pop_back();
      add_nest(std::move(groups));
      add_nest(std::move(last));
      return;
    }
    std::set<int> read_elsewhere;
    result_.cost += launch_cost(context_.request.target);
    for (const Group& group : groups) {
      read_elsewhere.insert(group.segment->survey.read_elsewhere.begin(),
                            group.segment->survey.read_elsewhere.end());
      result_.cost += group.cost;
    }
    for (const Group& group : groups) {
      for (const Rider& rider : group.segment->riders) {
        i64 parts = 0;
        for (const auto& tiled : group.tilings) {
          parts += parts_left_by(tiled->work, block_threads_for(segments));
        }
        set_parts(context_, rider, parts);
      }
    }
    Stage stage = emit_nest(context_, segments, !result_.schedule.stages.empty());
    stage.workings = std::make_shared<const NestWorkings>(
        NestWorkings{context_.shared_from_this(), std::move(groups)});
    add(stage, [&](const StageOperand& read, int output) {
      return read_elsewhere.contains(read.buffer.index) &&
             std::ranges::count(stage.outputs, Buffer{Buffer::Owner::output, output},
                                &StageOperand::buffer) != 0;
    });
  }

  PricedSchedule finish() {
    result_.schedule.temporaries = std::exchange(context_.temporaries, {});
    return std::move(result_);
  }

 private:
  void add(Stage& stage, const auto& reads_elsewhere) {
    for (const StageOperand& read : stage.inputs) {
      const int output = overwriter_of(context_.request, read);
      if (output >= 0 && (is_written_[output] || reads_elsewhere(read, output))) {
        context_.temporaries.clear();
        throw Unfit();
      }
    }
    for (const StageOperand& written : stage.outputs) {
      if (written.buffer.owner == Buffer::Owner::output) {
        is_written_[written.buffer.index] = true;
      }
    }
    result_.schedule.stages.push_back(std::move(stage));
  }

  NestContext& context_;
  std::vector<bool> is_written_;
  PricedSchedule result_;
};

class Rounds {
 public:
  Rounds(NestContext& context, std::vector<Piece> pieces)
      : context_(context), stages_(context), waiting_(std::move(pieces)) {}

  PricedSchedule schedule() {
    while (!waiting_.empty()) {
      std::vector<Piece> plain;
      std::vector<Group> groups = form_groups(plain);
      keep_cheaper_groups(groups, plain);
      // Work that nothing waits for is put off, rather than be given a launch of its own.
      const auto is_awaited = [](const Group& group) {
        return !group.segment->riders.empty() ||
               std::ranges::any_of(group.segment->pieces, &Piece::is_computed);
      };
      if (!waiting_.empty() && !plain.empty() && std::ranges::none_of(groups, is_awaited)) {
        for (const Group& group : std::exchange(groups, {})) {
          waiting_.insert(waiting_.end(), group.segment->pieces.begin(),
                          group.segment->pieces.end());
        }
      }
      for (const Group& group : groups) {
        written_.insert(written_.end(), group.segment->pieces.begin(), group.segment->pieces.end());
      }
      written_.insert(written_.end(), plain.begin(), plain.end());
      stages_.add_plain(plain);
      stages_.add_nest(std::move(groups));
    }
    return stages_.finish();
  }

 private:
  bool reads_any(int root, bool is_computed, const std::set<int>& nodes) const {
    std::set<int> seen;
    for (std::vector<int> next = {root}; !next.empty();) {
      const int id = next.back();
      next.pop_back();
      const bool is_loaded = context_.stored.contains(id) && (id != root || !is_computed);
      if (is_loaded && nodes.contains(id)) {
        return true;
      }
      if (const Node& node = context_.node(id); !is_loaded && seen.insert(id).second) {
        next.insert(next.end(), node.operands.begin(), node.operands.begin() + node.values_read());
      }
    }
    return false;
  }

  std::vector<Piece> take_ready() {
    std::set<int> unwritten;
    for (const Piece& piece : waiting_) {
      unwritten.insert(piece.is_computed ? piece.node : -1);
    }
    std::vector<Piece> ready;
    for (const Piece& piece : std::exchange(waiting_, {})) {
      (reads_any(piece.node, piece.is_computed, unwritten) ? waiting_ : ready).push_back(piece);
    }
    return ready;
  }

  /// An earlier output that holds its value exactly is read back, where that is less to read than
  /// what it was made from. It must be, if it has overwritten that.
  void read_back_outputs(const std::vector<Piece>& ready) {
    const auto bytes_read = [&] {
      i64 bytes = 0;
      for (const Piece& piece : ready) {
        bytes += bytes_of(segment_of(context_, piece).survey);
      }
      return bytes;
    };
    std::erase_if(written_, [&](const Piece& piece) {
      return context_.stored.contains(piece.node) || context_.node(piece.node).is_weak ||
             context_.node(piece.node).is_extent || !holds_exactly(context_, piece);
    });
    if (written_.empty()) {
      return;
    }
    const i64 before = bytes_read();
    for (const Piece& piece : written_) {
      context_.stored.emplace(piece.node, piece.destination);
    }
    if (!context_.is_in_place() && bytes_read() >= before) {
      std::ranges::for_each(written_,
                            [&](const Piece& piece) { context_.stored.erase(piece.node); });
    }
  }

  /// Returns the nodes of the parts that riders now leave. Nothing in this round may read those.
  std::set<int> offer_rides(const std::vector<Segment>& reducing, std::vector<Group>& groups) {
    // A rider changes the graph, so all that is known without any comes first.
    std::vector<Passenger> passengers;
    std::vector<Dims> unable;
    for (const Segment& single : reducing) {
      const double alone = plain_schedule(context_, single.pieces).cost;
      for (const Survey::Reduction& own : single.survey.reductions) {
        if (own.parent >= 0 || own.repeats > 1 || is_inlined(context_, single, own)) {
          continue;
        }
        if (!can_reduce_in_parts(context_, own.node)) {
          unable.push_back(context_.shapes[own.node]);
        } else if (offered_.insert(own.node).second) {
          passengers.push_back({own.node, alone, true});
        }
      }
    }
    // The costliest goes first, since it may start a segment that the others can then ride on.
    std::ranges::stable_sort(passengers, std::greater(), &Passenger::cost_alone);
    std::set<int> parts;
    for (Passenger& passenger : passengers) {
      // A sibling that cannot ride would read the same inputs again.
      passenger.may_start_group =
          std::ranges::count(unable, context_.shapes[passenger.reduction]) == 0;
      const auto inlines_it = [&](const Group& group) {
        return std::ranges::count(group.segment->survey.reductions, passenger.reduction,
                                  &Survey::Reduction::node) != 0;
      };
      if (std::ranges::none_of(groups, inlines_it) &&
          !reads_any(passenger.reduction, true, parts)) {
        parts.insert(try_riding(context_, groups, passenger));
      }
    }
    return parts;
  }

  /// Takes the pieces that are ready. Those that no segment can have go to `plain`.
  std::vector<Group> form_groups(std::vector<Piece>& plain) {
    std::vector<Segment> nestable;
    std::vector<Segment> reducing;
    std::vector<Piece> ready;
    for (const Piece& piece : take_ready()) {
      (is_along_lines(context_, piece) ? plain : ready).push_back(piece);
    }
    read_back_outputs(ready);
    for (const Piece& piece : ready) {
      Segment single = segment_of(context_, piece);
      (is_nestable(context_, single) ? nestable : reducing).push_back(std::move(single));
    }
    std::vector<Group> groups;
    for (Segment& segment : joined_segments(context_, std::move(nestable))) {
      groups.emplace_back(context_, std::move(segment));
    }
    const std::set<int> parts = offer_rides(reducing, groups);
    for (const Segment& single : reducing) {
      const Piece& piece = single.pieces[0];
      (reads_any(piece.node, piece.is_computed, parts) ? waiting_ : plain).push_back(piece);
    }
    return groups;
  }

  void keep_cheaper_groups(std::vector<Group>& groups, std::vector<Piece>& plain) const {
    const double own_launch = launch_cost(context_.request.target) /
                              static_cast<double>(std::max<std::size_t>(groups.size(), 1));
    const bool are_several = groups.size() > 1;
    std::erase_if(groups, [&](const Group& group) {
      const std::vector<Piece>& pieces = group.segment->pieces;
      const bool is_kept = !group.tilings.empty() &&
                           (!group.segment->riders.empty() || context_.request.forced.nests ||
                            has_boxes(pieces) || (are_several && group.cost < own_launch) ||
                            group.cost + own_launch < plain_schedule(context_, pieces).cost);
      plain.insert(plain.end(), is_kept ? pieces.end() : pieces.begin(), pieces.end());
      return !is_kept;
    });
  }

  NestContext& context_;
  StageList stages_;
  std::vector<Piece> waiting_;
  std::vector<Piece> written_;
  /// The reductions that have been offered a ride.
  std::set<int> offered_;
};

}  // namespace

PricedSchedule schedule_in_rounds(NestContext& context, std::vector<Piece> pieces) {
  return Rounds(context, std::move(pieces)).schedule();
}

PricedSchedule schedule_plainly(NestContext& context, const std::vector<Piece>& pieces) {
  StageList stages(context);
  stages.add_plain(pieces);
  return stages.finish();
}

}  // namespace weft::detail::fusion
