// Shares a segment's domain among threads, and evaluates all that one thread does.
#pragma once

#include "fusion/nest/segment.hpp"

namespace weft::detail::fusion {

/// The choices for one segment. Axes are named by their place in `order`.
struct Tiling {
  /// The domain's axes, from the outermost.
  std::vector<int> order;
  /// The adjacent elements that a thread takes, along the innermost axes.
  int vector = 1;
  /// An outer axis along which it takes `unroll` adjacent positions, or -1.
  int unrolled = -1;
  int unroll = 1;
  /// The axes from that one on that are unrolled as one.
  int unrolled_axes = 1;
  /// Whether neighbouring threads form a patch across that axis, and not a line along the
  /// innermost.
  bool has_patches = false;
  /// Where threads share a reduction, about how many of its elements each takes. Else 0.
  int team_share = 0;
  /// The most adjacent elements of a shared reduction that a thread takes.
  int reduced_vector = 1;
  /// Whether a team is as many whole waves as its row needs, and not a power of two.
  bool has_fitted_team = false;
  /// On the CPU, the first of the innermost axes that are one plain loop.
  int looped = -1;
  /// Where riders keep some axes, the threads that loop on each compute unit. More would leave more
  /// parts, and have fewer registers.
  int resident_threads = 1024;
  /// It takes only the elements that a segment with vectors of this length leaves over.
  int tail_of = 0;

  bool operator==(const Tiling&) const = default;
};

/// The variables that a kernel defines for its atoms.
enum class Variable : u8 {
  item,        ///< A team's number in the segment, at this turn of its loop.
  first_item,  ///< The same at its first turn.
  step,        ///< On the CPU, the counter of the plain loop.
  digit,       ///< The first of those that a thread's rank in its team is made of.
};

/// Reductions of up to so many elements may be unrolled within a thread.
inline constexpr i64 small_reduction = 32;
/// A patch has so many threads along the innermost axes, and so many along the unrolled one.
inline constexpr i64 patch_width = 8;
inline constexpr i64 patch_height = 4;
inline constexpr int nest_block_threads = 128;
inline constexpr int largest_team = 1024;
/// The most turns of the CPU's plain loop in one item.
inline constexpr i64 cpu_chunk = 2048;

struct Store {
  /// Of the segment's pieces.
  int piece;
  Affine offset;
  /// It is made only where each of these is negative.
  std::vector<Affine> guards;
  int value;
};

/// One of a rider's totals, which a thread keeps through its loop.
struct Accumulator {
  int rider;
  /// Each value counts only where all of its guards are negative.
  std::vector<std::pair<std::vector<Affine>, std::vector<int>>> values;
  /// Its offset among the rider's parts, and the guards on that. Both follow from the first item.
  Affine place;
  std::vector<Affine> guards;
};

struct ThreadWork {
  /// Throws `Unfit` if the tiling cannot serve the segment.
  ThreadWork(const NestContext& context, const Segment& given, Tiling chosen);

  bool on_cpu() const { return program.context.on_cpu(); }
  bool loops() const { return !segment.riders.empty(); }
  /// Whether its riders reduce every axis, so that a whole block leaves one part.
  bool has_global_riders() const { return !segment.riders.empty() && kept_items == 0; }

  const Segment& segment;
  Tiling tiling;
  ScalarProgram program;
  /// The sizes of the digits, the lowest first. Their product is the team.
  std::vector<int> digits;
  int team = 1;
  i64 items = 1;
  /// The teams that the grid has. With riders they are fewer than the items, and loop.
  i64 teams = 1;
  /// With riders that keep some axes, the items that make up one part. Else 0.
  i64 kept_items = 0;
  /// The elements that the vectors leave over, for a tail to take.
  i64 left_over = 0;
  /// The turns of the CPU's plain loop, over all of its chunks.
  i64 steps = 1;
  int lanes = 0;
  std::vector<Store> stores;
  std::vector<Accumulator> accumulators;
};

/// Returns the threads of a block that has whole teams, and about `wanted` threads if they are
/// small.
int block_for_teams(int team, int wanted = nest_block_threads);

/// Whether a thread can hold all the elements of a reduction across memory, and use its result for
/// each of them.
inline bool is_short_column(const Survey::Reduction& reduction) {
  return !reduction.is_along_memory && !reduction.is_nested && reduction.count <= small_reduction &&
         reduction.repeats == static_cast<double>(reduction.count);
}

/// Returns the first place in `order` from which on a reduction's result is constant.
int row_start(const std::vector<int>& order, const Survey::Reduction& reduction);

}  // namespace weft::detail::fusion
