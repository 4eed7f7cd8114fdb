// The choices of each family's planner, as plain values. A plan reports all of its own. A test sets
// some of them in `Options::forced`, and the planner then takes each one wherever a kernel can
// serve it, at any size. A result does not depend on them, but for the rounding of a sum.
#pragma once

#include <optional>
#include <ostream>

#include "core/support/text.hpp"
#include "weft/options.hpp"

namespace weft::detail {

template <class T>
std::string shown(const std::optional<T>& choice) {
  return choice ? text_of("{}", static_cast<int>(*choice)) : "any";
}

struct MapChoices {
  std::optional<bool> tiles = std::nullopt;
  std::optional<bool> wide_offsets = std::nullopt;
  /// The elements of a slot. Only a kernel that is compiled to fit can change this.
  std::optional<int> vector = std::nullopt;
  std::optional<int> slots_per_thread = std::nullopt;

  bool operator==(const MapChoices&) const = default;
  friend std::ostream& operator<<(std::ostream& stream, const MapChoices& own) {
    return stream << text_of("tiles {}, wide_offsets {}, vector {}, slots_per_thread {}",
                             shown(own.tiles), shown(own.wide_offsets), shown(own.vector),
                             shown(own.slots_per_thread));
  }
};

struct ReduceChoices {
  /// Whether a vector lies across the outputs, and not along the reduced axes.
  std::optional<bool> across = std::nullopt;
  /// The threads that share one slot of the outputs.
  std::optional<int> team = std::nullopt;
  /// The partial totals that each output is split into.
  std::optional<int> parts = std::nullopt;

  bool operator==(const ReduceChoices&) const = default;
  friend std::ostream& operator<<(std::ostream& stream, const ReduceChoices& own) {
    return stream << text_of("across {}, team {}, parts {}", shown(own.across), shown(own.team),
                             shown(own.parts));
  }
};

/// Where a row kernel keeps a row's vectors from one pass to the next, the best place first.
enum class Holding : u8 { registers, shared_memory, nowhere };

struct RowChoices {
  std::optional<int> vector = std::nullopt;
  /// The threads of one block that share a row, or a strip of columns.
  std::optional<int> row_threads = std::nullopt;
  std::optional<int> cluster_blocks = std::nullopt;
  std::optional<Holding> holding = std::nullopt;

  bool operator==(const RowChoices&) const = default;
  friend std::ostream& operator<<(std::ostream& stream, const RowChoices& own) {
    return stream << text_of("vector {}, row_threads {}, cluster_blocks {}, holding {}",
                             shown(own.vector), shown(own.row_threads), shown(own.cluster_blocks),
                             shown(own.holding));
  }
};

/// These are for the families that work along lines.
struct LineChoices {
  std::optional<int> vector = std::nullopt;
  /// The threads that share a scan's tile, a segment, or a line's top elements.
  std::optional<int> team = std::nullopt;
  /// Makes a scan's tiles, the nodes of segments, top-k's parts and a sort's stretches and digits
  /// as small as they can be.
  bool splits_finely = false;
};

/// These are for one segment of a nest.
struct NestChoices {
  /// Whether threads share a reduction.
  std::optional<bool> teams = std::nullopt;
  std::optional<int> vector = std::nullopt;
  /// The adjacent positions that a thread takes along an outer axis.
  std::optional<int> unroll = std::nullopt;
  /// Whether neighbouring threads form a patch across that axis, and not a line.
  std::optional<bool> patches = std::nullopt;
  /// Whether a team is as many whole waves as its row needs, and not a power of two.
  std::optional<bool> fitted_teams = std::nullopt;

  bool operator==(const NestChoices&) const = default;
  friend std::ostream& operator<<(std::ostream& stream, const NestChoices& own) {
    return stream << text_of("teams {}, vector {}, unroll {}, patches {}, fitted_teams {}",
                             shown(own.teams), shown(own.vector), shown(own.unroll),
                             shown(own.patches), shown(own.fitted_teams));
  }
};

/// Beside the choices, this has limits that a test can lower to reach a large call's paths.
struct Forced {
  /// Returns the most of the CPU's threads that so many elements keep busy.
  i64 cpu_threads(i64 elements) const { return elements / thread_elements; }

  // NOLINTBEGIN(readability-redundant-member-init): callers name only the members that they set.
  MapChoices map = {};
  ReduceChoices reduce = {};
  RowChoices rows = {};
  NestChoices nest = {};
  LineChoices lines = {};
  // NOLINTEND(readability-redundant-member-init)
  /// Whether a fusion's work goes to nests wherever they can do it, or never. Else the cost
  /// decides.
  std::optional<bool> nests = std::nullopt;
  /// Whether a compiled map's kernel is written out where it can be. If not, it is a template.
  bool flat_maps = true;
  /// The threads that walk a nest's domain in a loop, where it reduces beside its other work.
  std::optional<int> looping_threads = std::nullopt;
  /// The fewest elements for each of the CPU's threads. Less than the default is done sooner than
  /// another thread wakes.
  i64 thread_elements = 1 << 15;
  /// A power of two, from 64 on, that bounds one launch: the elements of a map, or the positions
  /// along either kind of axis of a reduction or a row kernel.
  i64 launch_room = i64{1} << 62;
  /// The most sets in one launch of a list's batch.
  u32 batch_sets = highest_integer<u32>;
};

inline constexpr Forced nothing_forced;

inline const Forced& forced_by(const Options& options) {
  return options.forced != nullptr ? *options.forced : nothing_forced;
}

}  // namespace weft::detail
