#include "fusion/nest/thread_work.hpp"

#include <ranges>
#include <set>

#include "core/broadcast.hpp"
#include "core/support/integers.hpp"

namespace weft::detail::fusion {
namespace {

/// More would take too long to compile, and could not stay in registers.
constexpr int most_thread_scalars = 5000;
constexpr int most_lanes = 256;
constexpr u32 every_axis = ~0U;
/// Where a block leaves one part, a thread takes at least so many elements, to spread the cost of
/// combining them. It takes more where the parts would be too many.
constexpr i64 elements_for_one_part = 8;
constexpr i64 most_threads_with_parts = i64{1} << 25;
/// The CPU's parts do not depend on its threads, so that the bits do not. More turns than these
/// would lose accuracy, and fewer would leave too many parts.
constexpr i64 usual_cpu_parts = 64;
constexpr i64 fewest_cpu_turns = 16;
constexpr i64 most_cpu_turns = 256;

/// A run of the domain's axes that is walked as one.
struct Loop {
  int first;
  int end;
  i64 extent = 1;
  int vector = 1;
  /// A thread's slots. They are adjacent unless a team shares the loop.
  int unroll = 1;
  /// Its digit, if a team shares it.
  int digit = -1;

  i64 slots() const { return extent / vector; }
};

/// One of a thread's elements.
struct Lane {
  Position at;
  std::vector<Affine> guards;
};

class WorkBuilder {
 public:
  explicit WorkBuilder(ThreadWork& work)
      : work_(work),
        tiling_(work.tiling),
        program_(work.program),
        algebra_(work.program.algebra),
        rank_(work.segment.domain.size()) {}

  void build() {
    const std::map<int, i64> rows = find_rows();
    cut_loops(rows);
    form_team(rows);
    count_items();
    program_.folder = [this](int reduction, const Position& kept) { return fold(reduction, kept); };
    const std::vector<Lane> lanes =
        lanes_at(algebra_.variable(static_cast<int>(Variable::item), work_.items));
    work_.lanes = static_cast<int>(lanes.size());
    for (int piece = 0; piece < std::ssize(work_.segment.pieces); ++piece) {
      add_stores(piece, lanes);
    }
    for (int rider = 0; rider < std::ssize(work_.segment.riders); ++rider) {
      add_accumulators(rider, lanes);
    }
    program_.folder = nullptr;
  }

 private:
  /// Returns where each level of shared reductions starts, and its most elements.
  std::map<int, i64> find_rows() const {
    std::map<int, i64> rows;
    for (const Survey::Reduction& reduction : work_.segment.survey.reductions) {
      if (tiling_.team_share != 0 && !reduction.is_nested && reduction.is_along_memory) {
        i64& most = rows[row_start(tiling_.order, reduction)];
        most = std::max(most, reduction.count);
      }
    }
    return rows;
  }

  void cut_loops(const std::map<int, i64>& rows) {
    std::set<int> starts = {0, rank_, std::max(tiling_.looped, 0), kept_start()};
    for (const auto& [start, count] : rows) {
      starts.insert(start);
    }
    if (tiling_.unrolled >= 0) {
      starts.insert({tiling_.unrolled, tiling_.unrolled + tiling_.unrolled_axes});
    }
    for (auto end = std::next(starts.begin()); end != starts.end(); ++end) {
      Loop& loop = loops_.emplace_back(Loop{*std::prev(end), *end});
      loop.extent = BufferLayout(shape_of(loop)).size();
      loop.unroll = loop.first == tiling_.unrolled ? tiling_.unroll : 1;
      if (loop.unroll > loop.extent) {
        throw Unfit();
      }
    }
    if (loops_.empty()) {
      loops_.push_back({0, 0});
    }
    Loop& inner = loops_.back();
    inner.vector = tiling_.vector;
    work_.left_over = inner.extent % inner.vector;
    // Only the end of the whole domain can be left to a tail.
    const bool has_kept_riders = !work_.segment.riders.empty() && kept_start() < rank_;
    if ((work_.left_over != 0 && (loops_.size() > 1 || !rows.empty() || has_kept_riders)) ||
        inner.vector > inner.extent || inner.unroll > 1) {
      throw Unfit();
    }
    if (tiling_.tail_of != 0) {
      first_element_ = inner.extent / tiling_.tail_of * tiling_.tail_of;
      inner.extent -= first_element_;
    }
  }

  /// Returns the first place in the order that riders keep.
  int kept_start() const {
    return work_.segment.riders.empty() ? rank_ : std::popcount(work_.segment.riders[0].axes);
  }

  Dims shape_of(const Loop& loop) const {
    Dims shape;
    for (int place = loop.first; place < loop.end; ++place) {
      shape.push_back(work_.segment.domain[tiling_.order[place]]);
    }
    return shape;
  }

  /// Each loop within a row gets a digit of the team, from the innermost outwards. A reduction
  /// whose result fills the domain has no loop, so its digit is spare, and only rank 0 of it
  /// stores.
  void form_team(const std::map<int, i64>& rows) {
    const auto add_digit = [&](i64 elements, int start) {
      const i64 threads = divide_up(elements, tiling_.team_share);
      const int wave = program_.context.request.target.wave_size;
      // Only the whole team may be no power of two, since its groups must lie within waves.
      const bool is_fitted =
          tiling_.has_fitted_team && start == rows.begin()->first && threads > wave;
      const i64 wanted =
          is_fitted ? round_up(threads, std::max(wave, work_.team)) : power_of_two_above(threads);
      if (wanted > largest_team) {
        throw Unfit();
      }
      work_.digits.push_back(static_cast<int>(std::max<i64>(wanted / work_.team, 1)));
      work_.team *= work_.digits.back();
      digits_.push_back(
          algebra_.variable(static_cast<int>(Variable::digit) + static_cast<int>(digits_.size()),
                            work_.digits.back()));
      return static_cast<int>(digits_.size()) - 1;
    };
    if (rows.contains(rank_)) {
      spare_guards_ = {digits_[add_digit(rows.at(rank_), rank_)] - 1};
    }
    i64 elements = 1;
    for (auto loop = loops_.rbegin(); loop != loops_.rend() && !rows.empty() &&
                                      loop->first >= rows.begin()->first && loop->first < rank_;
         ++loop) {
      if (loop->first == tiling_.unrolled || (loop->first < kept_start() && kept_start() < rank_)) {
        throw Unfit();
      }
      elements *= loop->extent;
      loop->digit = add_digit(
          std::max(elements, rows.contains(loop->first) ? rows.at(loop->first) : 0), loop->first);
      loop->unroll = static_cast<int>(
          std::min<i64>(divide_up(loop->slots(), work_.digits.back()), most_lanes + 1));
    }
  }

  i64 items_along(const Loop& loop) const {
    if (loop.first == tiling_.looped) {
      return divide_up(loop.slots(), cpu_chunk);
    }
    return loop.digit >= 0 ? 1 : divide_up(loop.slots(), loop.unroll);
  }

  i64 patch_along(const Loop& loop) const {
    if (!tiling_.has_patches) {
      return 1;
    }
    return &loop == &patched_across() ? std::max<i64>(patch_width / work_.team, 1)
                                      : (&loop == &patched_down() ? patch_height : 1);
  }

  /// Returns the innermost loop that no team shares.
  const Loop& patched_across() const {
    const auto found = std::find_if(loops_.rbegin(), loops_.rend(),
                                    [](const Loop& loop) { return loop.digit < 0; });
    return found == loops_.rend() ? loops_.front() : *found;
  }

  /// Returns the unrolled loop, or the one around it if a thread takes all of it.
  const Loop& patched_down() const {
    const auto found = std::ranges::find(loops_, tiling_.unrolled, &Loop::first);
    return found->unroll == found->extent && found != loops_.begin() ? *std::prev(found) : *found;
  }

  void count_items() {
    i64 lanes = tiling_.vector;
    i64 kept = 1;
    if (tiling_.has_patches && &patched_across() == &patched_down()) {
      throw Unfit();
    }
    for (const Loop& loop : loops_) {
      work_.items *= items_along(loop);
      kept *= loop.first >= kept_start() ? items_along(loop) : 1;
      lanes *= loop.unroll;
      if (lanes > most_lanes || items_along(loop) % patch_along(loop) != 0 ||
          work_.items > Algebra::reach / 2 / work_.team) {
        throw Unfit();
      }
    }
    work_.steps = tiling_.looped >= 0 ? loops_.back().slots() : 1;
    work_.teams = work_.items;
    const ScheduleRequest& request = program_.context.request;
    const std::optional<int> forced = request.forced.looping_threads;
    if (work_.on_cpu() && work_.loops()) {
      work_.kept_items = kept_start() < rank_ ? kept : 0;
      const i64 runs = work_.items / kept;
      const i64 turns =
          forced ? 2 : std::clamp(runs / usual_cpu_parts, fewest_cpu_turns, most_cpu_turns);
      work_.teams = divide_up(runs, turns) * kept;
    } else if (kept_start() < rank_) {
      if (tiling_.has_patches) {
        throw Unfit();
      }
      const i64 resident =
          forced.value_or(tiling_.resident_threads * request.target.compute_units) / work_.team;
      work_.kept_items = kept;
      work_.teams = std::min(std::max<i64>(resident / kept, 1) * kept, work_.items);
    } else if (work_.loops()) {
      work_.teams = std::min(divide_up(work_.items, divide_up(elements_for_one_part, lanes)),
                             divide_up(forced.value_or(most_threads_with_parts), work_.team));
    }
  }

  std::vector<Lane> lanes_at(Affine item) {
    std::vector<Lane> lanes = {{Position(rank_), {}}};
    const auto take = [&](i64 count) {
      return algebra_.remainder(std::exchange(item, algebra_.quotient(item, count)), count);
    };
    const Affine across = take(patch_along(patched_across()));
    const Affine down = take(tiling_.has_patches ? patch_height : 1);
    for (const auto& loop : std::views::reverse(loops_)) {
      const i64 patch = patch_along(loop);
      const Affine within = patch == 1 ? 0 : (&loop == &patched_across() ? across : down);
      const Affine own = (take(items_along(loop) / patch) * patch) + within;
      std::vector<Lane> more;
      for (int turn = 0; turn < loop.unroll; ++turn) {
        const auto [slot, guard] = slot_of(loop, own, turn);
        for (int i = 0; i < loop.vector; ++i) {
          const Position at =
              program_.unflatten((slot * loop.vector) + i + first_element_, shape_of(loop));
          for (Lane lane : lanes) {
            for (int place = loop.first; place < loop.end; ++place) {
              lane.at[tiling_.order[place]] = at[place - loop.first];
            }
            add_guard(lane.guards, guard);
            more.push_back(std::move(lane));
          }
        }
      }
      lanes = std::move(more);
    }
    return lanes;
  }

  /// Returns a slot that is within the loop, and a guard that is negative where it is really this
  /// thread's. So loads need no condition.
  std::pair<Affine, Affine> slot_of(const Loop& loop, const Affine& item, int turn) {
    if (loop.first == tiling_.looped) {
      return {algebra_.variable(static_cast<int>(Variable::step), loop.slots()), -1};
    }
    if (loop.digit >= 0) {
      const Affine slot = digits_[loop.digit] + (i64{turn} * work_.digits[loop.digit]);
      return {algebra_.minimum(slot, loop.slots() - 1), slot - loop.slots()};
    }
    // The last thread steps back, so that its slots stay adjacent and still share their reads.
    const Affine start = algebra_.minimum(item * loop.unroll, loop.slots() - loop.unroll);
    const i64 overlap = round_up(loop.slots(), loop.unroll) - loop.slots();
    return {start + turn, turn < overlap ? item - (items_along(loop) - 1) : -1};
  }

  void add_guard(std::vector<Affine>& guards, const Affine& guard) const {
    if (algebra_.range_of(guard).highest >= 0) {
      guards.push_back(guard);
    }
  }

  bool is_never(const std::vector<Affine>& guards) const {
    return std::ranges::any_of(
        guards, [&](const Affine& guard) { return algebra_.range_of(guard).lowest >= 0; });
  }

  /// Returns a lane's guards, and those that pick one lane along each axis that `axes` lacks.
  std::vector<Affine> guards_of(const Lane& lane, u32 axes) const {
    std::vector<Affine> guards = lane.guards;
    for (const Affine& spare : spare_guards_) {
      add_guard(guards, spare);
    }
    for (int axis = 0; axis < rank_; ++axis) {
      add_guard(guards, (axes >> axis & 1) != 0 ? -1 : lane.at[axis] - 1);
    }
    return guards;
  }

  void add_stores(int number, const std::vector<Lane>& lanes) {
    const Piece& piece = work_.segment.pieces[number];
    for (const Lane& lane : lanes) {
      if (const std::vector<Affine> guards = guards_of(lane, mask_of(piece.axes));
          !is_never(guards)) {
        const Position at = piece.position_at(program_, lane.at, work_.segment.domain);
        work_.stores.push_back(
            {number, piece.offset_of(program_, at), guards, value_to_store(program_, piece, at)});
      }
    }
  }

  void add_accumulators(int number, const std::vector<Lane>& lanes) {
    const Dims& domain = work_.segment.domain;
    const Rider& rider = work_.segment.riders[number];
    const int operand = program_.context.graph.nodes[rider.reduction].operands[0];
    const Dims kept = with_ones(domain, rider.axes);
    // A thread's kept elements are the same at each turn, so those of the first turn name them.
    const Affine first = algebra_.variable(static_cast<int>(Variable::first_item), work_.teams);
    const std::vector<Lane> firsts =
        work_.kept_items == 0 ? lanes : lanes_at(algebra_.remainder(first, work_.kept_items));
    const Affine part = work_.kept_items == 0 ? 0
                                              : algebra_.quotient(first, work_.kept_items) *
                                                    BufferLayout(kept).size();
    std::map<std::pair<Affine, std::vector<Affine>>, std::size_t> known;
    for (std::size_t i = 0; i < lanes.size(); ++i) {
      const std::vector<Affine> guards = guards_of(lanes[i], every_axis);
      if (is_never(guards)) {
        continue;
      }
      const Affine place = part + program_.flatten(firsts[i].at, kept);
      const std::vector<Affine> kept_guards =
          work_.kept_items == 0 ? std::vector<Affine>() : guards_of(firsts[i], every_axis);
      const auto [found, is_new] =
          known.try_emplace({place, kept_guards}, work_.accumulators.size());
      if (is_new) {
        work_.accumulators.push_back({number, {}, place, kept_guards});
      }
      auto& values = work_.accumulators[found->second].values;
      if (values.empty() || values.back().first != guards) {
        values.emplace_back(guards, std::vector<int>());
      }
      values.back().second.push_back(program_.evaluate(
          operand, program_.reshaped(lanes[i].at, domain, program_.context.shapes[operand])));
    }
  }

  /// The reduction is shared by the lowest digits that its result does not vary with.
  Fold fold(int reduction, const Position& kept) {
    const NestContext& context = program_.context;
    const int operand = context.graph.nodes[reduction].operands[0];
    Fold fold{{},
              1,
              BufferLayout(context.shapes[operand]).size() /
                  BufferLayout(context.shapes[reduction]).size()};
    u64 variables = 0;
    for (const Affine& coordinate : kept) {
      variables |= algebra_.variables_of(coordinate);
    }
    Affine rank;
    for (std::size_t i = 0;
         i < digits_.size() && (algebra_.variables_of(digits_[i]) & variables) == 0 &&
         fold.count > fold.team;
         ++i) {
      rank = rank + (digits_[i] * fold.team);
      fold.team *= work_.digits[i];
    }
    const i64 longest = fold.team == 1
                            ? small_reduction
                            : std::min<i64>(tiling_.reduced_vector,
                                            power_of_two_above(divide_up(fold.count, fold.team)));
    const i64 vector = std::min(fold.count & -fold.count, longest);
    const i64 slots = fold.count / vector;
    // g++ can take many minutes to vectorise a loop that has a long reduction written out in it.
    if (divide_up(slots, fold.team) * vector > (work_.on_cpu() ? small_reduction : most_lanes)) {
      throw Unfit();
    }
    for (i64 first = 0; first < slots; first += fold.team) {
      Fold::Batch batch{
          {}, algebra_.minimum(rank + first, slots - 1) * vector, rank + first - slots};
      for (int i = 0; i < vector; ++i) {
        batch.values.push_back(program_.evaluate(
            operand, program_.within_reduction(reduction, kept, batch.place + i)));
      }
      fold.batches.push_back(std::move(batch));
    }
    return fold;
  }

  ThreadWork& work_;
  const Tiling& tiling_;
  ScalarProgram& program_;
  Algebra& algebra_;
  int rank_;
  /// From the outermost.
  std::vector<Loop> loops_;
  std::vector<Affine> digits_;
  std::vector<Affine> spare_guards_;
  i64 first_element_ = 0;
};

}  // namespace

int block_for_teams(int team, int wanted) {
  return std::max(wanted / team, 1) * team;
}

int row_start(const std::vector<int>& order, const Survey::Reduction& reduction) {
  auto start = static_cast<int>(order.size());
  while (start > 0 && (reduction.axes >> order[start - 1] & 1) == 0) {
    --start;
  }
  return start;
}

ThreadWork::ThreadWork(const NestContext& context, const Segment& given, Tiling chosen)
    : segment(given), tiling(std::move(chosen)), program(context, most_thread_scalars) {
  WorkBuilder(*this).build();
}

}  // namespace weft::detail::fusion
