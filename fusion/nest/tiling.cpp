#include "fusion/nest/tiling.hpp"

#include "core/support/integers.hpp"
#include "fusion/codegen/emit.hpp"
#include "kernels/common/choices.hpp"

namespace weft::detail::fusion {
namespace {

/// An innermost axis up to this long is taken whole by one thread.
constexpr i64 short_axis = 12;
/// The search ends at a tiling whose cost is within this factor of its bytes.
constexpr double good_enough = 1.055;
/// A segment of fewer bytes takes about the time of a launch, and has no threads to spare.
constexpr i64 fewest_unrolled_bytes = 1 << 20;
constexpr i64 fewest_bytes_in_strips = 3 << 20;
/// With more loads than these in a loop, g++ can take minutes to vectorise it.
constexpr std::size_t most_cpu_loads = 96;
/// g++ takes a few seconds over a loop of this length, and minutes over one a few times as long.
constexpr int most_cpu_instructions = 2500;

/// Returns the threads of as many whole blocks as a compute unit has the registers for.
int resident_threads_for(const TiledSegment& tiled) {
  const int block = block_for_teams(tiled.work.team);
  // Registers are given out in eights, to waves that each stay in one quarter of the unit.
  constexpr i64 quarters_of_waves = 128;
  const i64 threads =
      static_cast<i64>(registers_per_unit) / round_up(static_cast<i64>(tiled.registers), 8);
  const int most = std::min(static_cast<int>(threads / quarters_of_waves * quarters_of_waves),
                            tiled.work.tiling.resident_threads);
  return std::has_single_bit(static_cast<u32>(block)) ? static_cast<int>(power_of_two_below(most))
                                                      : block_for_teams(block, most);
}

class TilingSearch {
 public:
  TilingSearch(const NestContext& context, const Segment& segment)
      : context_(context), segment_(segment) {}

  std::unique_ptr<TiledSegment> for_gpu() {
    const NestChoices& forced = context_.request.forced.nest;
    for (const std::vector<int>& order : segment_.survey.orders) {
      if (!segment_.survey.reductions.empty() && forced.teams != false) {
        try_teams(order);
      }
      if (forced.teams != true || best_ == nullptr) {
        try_vectors(order);
      }
      try_whole_columns(order);
    }
    if (best_ == nullptr) {
      throw Unfit();
    }
    if (forced.unroll || bytes_of(segment_.survey) >= fewest_unrolled_bytes) {
      try_unrolling(best_->work.tiling);
    }
    return std::move(best_);
  }

  /// The compiler vectorises a plain loop if it has no division. So that loop takes as many of the
  /// innermost axes as it can, and a short axis is unrolled within it.
  std::unique_ptr<TiledSegment> for_cpu() {
    const std::vector<int>& order = segment_.survey.orders[0];
    const auto rank = static_cast<int>(order.size());
    const int reduced = segment_.riders.empty() ? rank : std::popcount(segment_.riders[0].axes);
    for (int looped = reduced == rank ? 0 : reduced; best_ == nullptr; ++looped) {
      for (const int vector :
           {1, inner_extent(order) <= short_axis ? static_cast<int>(inner_extent(order)) : 1}) {
        auto tiled = std::make_unique<TiledSegment>(
            context_, segment_, Tiling{.order = order, .vector = vector, .looped = looped});
        const bool is_too_long = vector > 1 && tiled->windows.loads.size() > most_cpu_loads;
        if (best_ == nullptr && !is_too_long && (looped >= rank - 1 || !divides_steps(*tiled))) {
          best_ = std::move(tiled);
        }
      }
    }
    // Each accumulator takes a chunk of the stack.
    constexpr std::size_t most_accumulators = 12;
    const std::vector<Scalar>& all = best_->work.program.scalars;
    if (std::ranges::count_if(all, [](const Scalar& one) { return one.op.cost() != Cost::cheap; }) >
            most_inlined ||
        best_->work.accumulators.size() > most_accumulators ||
        vectorised_instructions(*best_) > most_cpu_instructions) {
      throw Unfit();
    }
    // A scalar takes about as long as a byte of memory does, once it is vectorised.
    const auto scalars = static_cast<double>(std::ranges::count(best_->windows.is_live, true));
    best_->cost = std::max(static_cast<double>(bytes_of(segment_.survey)),
                           scalars / 2 / best_->work.lanes *
                               static_cast<double>(BufferLayout(segment_.domain).size()));
    return std::move(best_);
  }

 private:
  i64 inner_extent(const std::vector<int>& order) const {
    return order.empty() ? 1 : segment_.domain[order.back()];
  }
  int full_vector() const { return widest_access / segment_.survey.narrowest; }

  static bool divides_steps(const TiledSegment& tiled) {
    const Algebra& algebra = tiled.work.program.algebra;
    for (int id = 0; id < algebra.size(); ++id) {
      if (tiled.windows.is_atom_live[id] && algebra[id].kind == Atom::Kind::quotient &&
          (algebra[id].variables >> static_cast<int>(Variable::step) & 1) != 0) {
        return true;
      }
    }
    return false;
  }

  /// Whether no other tiling could gain enough to be worth the time that it takes to try.
  bool is_settled() const {
    const auto bytes = static_cast<double>(bytes_of(segment_.survey));
    return best_ != nullptr && context_.request.forced.nest == NestChoices{} &&
           best_->cost <= good_enough * bytes;
  }

  /// Returns whether the tiling can serve.
  bool consider(const Tiling& tiling) {
    const NestChoices& forced = context_.request.forced.nest;
    if (std::ranges::count(tried_, tiling) != 0 || is_settled()) {
      return true;
    }
    tried_.push_back(tiling);
    try {
      auto tiled = std::make_unique<TiledSegment>(context_, segment_, tiling);
      if (const int fitting = resident_threads_for(*tiled);
          tiled->work.kept_items != 0 && fitting < tiling.resident_threads) {
        Tiling fewer = tiling;
        fewer.resident_threads = fitting;
        tiled = std::make_unique<TiledSegment>(context_, segment_, fewer);
      }
      tiled->cost = cost_on_gpu(*tiled);
      // An estimate must be clearly better to win, which keeps the choice steady from size to size.
      const auto merit = [&](const TiledSegment& one, double margin) {
        const Tiling& own = one.work.tiling;
        return std::tuple(forced.patches.value_or(own.has_patches) != own.has_patches,
                          forced.fitted_teams.value_or(own.has_fitted_team) != own.has_fitted_team,
                          std::abs(forced.vector.value_or(own.vector) - own.vector),
                          std::abs(forced.unroll.value_or(own.unroll) - own.unroll),
                          one.cost * margin);
      };
      if (best_ == nullptr || merit(*tiled, 1.02) < merit(*best_, 1)) {
        best_ = std::move(tiled);
      }
      return true;
    } catch (const Unfit&) {
      return false;
    }
  }

  void try_vectors(const std::vector<int>& order) {
    const i64 inner = inner_extent(order);
    // Whole rows of 3, and enough of them to fill aligned accesses.
    const auto odd = static_cast<int>(inner <= short_axis ? inner / (inner & -inner) : 1);
    for (int vector = full_vector(); vector >= 1; vector /= 2) {
      consider({.order = order, .vector = vector * odd});
    }
    consider({.order = order, .vector = 2 * full_vector() * odd});
    consider({.order = order, .vector = context_.request.forced.nest.vector.value_or(1)});
    consider({.order = order});
  }

  void consider_both_teams(Tiling tiling, i64 longest_row) {
    consider(tiling);
    const i64 waves =
        divide_up(longest_row, i64{tiling.team_share} * context_.request.target.wave_size);
    tiling.has_fitted_team = true;
    if (!std::has_single_bit(static_cast<u64>(waves))) {
      consider(tiling);
    }
  }

  void try_teams(const std::vector<int>& order) {
    int start = 0;
    i64 count = 1;
    i64 longest = 1;
    for (const Survey::Reduction& reduction : segment_.survey.reductions) {
      longest = std::max(longest, reduction.count);
      if (!reduction.is_nested && reduction.is_along_memory &&
          row_start(order, reduction) >= start) {
        start = row_start(order, reduction);
        count = reduction.count;
      }
    }
    i64 row = 1;
    for (const int axis : std::span(order).subspan(start)) {
      row *= segment_.domain[axis];
    }
    // A row's outputs may be fewer than its inputs. They are then halves of it, or made from pairs.
    const i64 shrinks = power_of_two_below(count / row);
    const auto full = std::min(full_vector(), 8);
    for (const int share : {16, 32, 8}) {
      const auto vector =
          static_cast<int>(std::min<i64>({full, row & -row, std::max<i64>(share / shrinks, 1)}));
      Tiling tiling{.order = order,
                    .vector = vector,
                    .team_share = share,
                    .reduced_vector = row == 1 ? full : vector};
      consider_both_teams(tiling, longest);
      // Three or five narrower vectors may fill a row that two or four wide ones do not.
      if (!segment_.riders.empty() && vector == 8 && !std::has_single_bit(static_cast<u64>(row))) {
        consider({.order = order, .vector = 4, .team_share = share, .reduced_vector = 4});
      }
      if (shrinks > 1 && row != 1) {
        tiling.reduced_vector = static_cast<int>(std::min<i64>(vector * shrinks, share));
        consider_both_teams(tiling, longest);
      }
    }
  }

  /// A thread takes a narrow strip of whole columns, so that it reduces each of them only once. Its
  /// neighbours may share reductions along the rows.
  void try_whole_columns(const std::vector<int>& order) {
    const std::vector<Survey::Reduction>& reductions = segment_.survey.reductions;
    const auto column = std::ranges::find_if(reductions, is_short_column);
    // Such a thread has so much code that fetching it takes longer than a small segment's work.
    const bool is_small = bytes_of(segment_.survey) < fewest_bytes_in_strips &&
                          context_.request.forced.nest == NestChoices{};
    if (column == reductions.end() || (is_small && best_ != nullptr)) {
      return;
    }
    const auto is_reduced = [&](int axis) { return (column->axes >> axis & 1) == 0; };
    const auto place = std::ranges::find_if(order, is_reduced);
    const auto end = std::find_if_not(place, order.end(), is_reduced);
    if (end == order.end()) {
      return;
    }
    i64 length = 1;
    std::for_each(place, end, [&](int axis) { length *= segment_.domain[axis]; });
    const bool has_rows = std::ranges::any_of(reductions, &Survey::Reduction::is_along_memory);
    // With rows too, the compiler keeps every element widened. A strip of 4 then takes so many
    // registers that it pays only where it makes a transposed output's runs longer.
    const bool is_transposing =
        context_.request.forced.nest.patches.value_or(segment_.survey.is_transposing);
    for (int vector = has_rows && !is_transposing ? 2 : 4; vector >= 1; vector /= 2) {
      for (int share = has_rows ? vector : 0; share <= (has_rows ? 2 * vector : 0);
           share += vector) {
        Tiling tiling{.order = order,
                      .vector = vector,
                      .unrolled = static_cast<int>(place - order.begin()),
                      .unroll = static_cast<int>(length),
                      .unrolled_axes = static_cast<int>(end - place),
                      .has_patches = is_transposing,
                      .team_share = share,
                      .reduced_vector = std::max(share, 1)};
        if (!consider(tiling)) {
          tiling.has_patches = false;
          consider(tiling);
        }
      }
    }
  }

  /// Where an operand has its nearest elements along the unrolled axis, a thread transposes a small
  /// tile in its registers. A patch of such threads then fills whole sectors in both directions.
  void try_transposing(Tiling tiling, i64 extent) {
    const NestChoices& forced = context_.request.forced.nest;
    if (!forced.patches.value_or(segment_.survey.is_transposing) || tiling.team_share != 0) {
      return;
    }
    for (const int vector : {full_vector(), forced.vector.value_or(full_vector() / 2)}) {
      for (const int unroll : {full_vector(), forced.unroll.value_or(full_vector() / 2)}) {
        tiling.vector = vector;
        tiling.unroll = unroll;
        for (tiling.has_patches = true; unroll > 1 && vector > 1 && unroll <= extent &&
                                        !consider(tiling) && tiling.has_patches;) {
          tiling.has_patches = false;
        }
      }
    }
  }

  /// Neighbours along an outer axis share a stencil's reads, and the work on whatever is broadcast.
  void try_unrolling(Tiling tiling) {
    const auto rank = static_cast<int>(tiling.order.size());
    if (tiling.unrolled >= 0) {
      return;
    }
    tiling.resident_threads = Tiling().resident_threads;
    const Tiling plain = tiling;
    // Where the estimates tie, the outermost axis has measured best.
    for (tiling.unrolled = std::max(rank - 5, 0); tiling.unrolled < rank - 1; ++tiling.unrolled) {
      const i64 extent = segment_.domain[tiling.order[tiling.unrolled]];
      tiling.unroll = static_cast<int>(
          std::min<i64>(extent <= 4 ? extent : 4, std::max(64 / best_->work.lanes, 2)));
      for (tiling.vector = plain.vector; !consider(tiling) && tiling.vector % 2 == 0;) {
        tiling.vector /= 2;
      }
      try_transposing(tiling, extent);
      if (!segment_.riders.empty()) {
        tiling.unroll = 2;
        consider(tiling);
      }
    }
    if (best_->work.tiling.unrolled < 0) {
      return;
    }
    tiling = best_->work.tiling;
    tiling.resident_threads = plain.resident_threads;
    tiling.unroll = 2;
    consider(tiling);
    try_longer_runs();
    tiling = best_->work.tiling;
    tiling.resident_threads = plain.resident_threads;
    tiling.vector = std::max(tiling.vector / 2, 1);
    if (consider(tiling) && best_->work.tiling == tiling) {
      try_longer_runs();
    }
  }

  /// Where arithmetic is the limit, a longer run along any axis may share more of it.
  void try_longer_runs() {
    Tiling tiling = best_->work.tiling;
    const auto rank = static_cast<int>(tiling.order.size());
    const int first_axis = tiling.unrolled;
    const bool is_busy = best_->cost > 1.5 * static_cast<double>(bytes_of(segment_.survey));
    tiling.resident_threads = Tiling().resident_threads;
    for (tiling.unrolled = rank - 2; tiling.unrolled >= std::max(rank - 5, 0); --tiling.unrolled) {
      tiling.unroll = 8;
      if ((is_busy || tiling.unrolled == first_axis) && consider(tiling) &&
          (is_busy || best_->work.tiling == tiling)) {
        tiling.unroll = 16;
        consider(tiling);
      }
    }
  }

  const NestContext& context_;
  const Segment& segment_;
  std::vector<Tiling> tried_;
  std::unique_ptr<TiledSegment> best_;
};

}  // namespace

std::vector<std::unique_ptr<TiledSegment>> tile(const NestContext& context,
                                                const Segment& segment) {
  TilingSearch search(context, segment);
  std::vector<std::unique_ptr<TiledSegment>> tiled;
  tiled.push_back(context.on_cpu() ? search.for_cpu() : search.for_gpu());
  if (const ThreadWork& work = tiled[0]->work; work.left_over != 0) {
    tiled.push_back(std::make_unique<TiledSegment>(
        context, segment, Tiling{.order = work.tiling.order, .tail_of = work.tiling.vector}));
  }
  return tiled;
}

}  // namespace weft::detail::fusion
