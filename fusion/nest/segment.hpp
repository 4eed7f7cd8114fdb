// A nest is a kernel that is written for one fusion and its layouts. It has one or more segments,
// each of which walks a domain of its own in blocks of its own.
#pragma once

#include <set>

#include "fusion/nest/scalars.hpp"

namespace weft::detail::fusion {

/// A node's value, and where it is to be stored.
struct Piece {
  int node;
  Stored destination;
  /// Whether `node` is computed here although others load it, as a temporary's own value is.
  bool is_computed = false;
  /// A bit for each axis of the segment's domain that it has. Those make up its shape, in order.
  u32 axes = 0;
};

/// A reduction over the whole grid, whose parts a segment leaves beside its other work.
struct Rider {
  int reduction;
  /// A bit for each axis of the domain that is reduced.
  u32 axes;
  /// It is dense, with the parts outermost and then the kept axes in their logical order.
  const Stored* parts;
};

/// What a segment does for one element of its domain, found by evaluating it at a symbolic
/// position.
struct Survey {
  struct Reduction {
    int node;
    /// The reduction whose operand first needed it, or -1.
    int parent;
    i64 count;
    /// A bit for each axis of the domain that its result varies with.
    u32 axes;
    /// Whether it is within another reduction, and varies with that one's elements.
    bool is_nested;
    /// Whether its largest load has its nearest elements along the reduced axes.
    bool is_along_memory;
    /// How many times over the segment would compute it, if no thread shared it with another.
    double repeats;
  };

  /// The axes from the outermost in memory, as the largest output and the largest input have them.
  std::vector<std::vector<int>> orders;
  std::vector<Reduction> reductions;
  /// The latest node that is computed at too many positions, or -1.
  int overworked = -1;
  /// For each stored node that it reads, the bytes.
  std::map<int, i64> read_bytes;
  i64 written_bytes = 0;
  /// The inputs that are also outputs, and are read elsewhere than at the element being written.
  std::set<int> read_elsewhere;
  /// The size of the narrowest element that is streamed to or from memory.
  int narrowest = widest_access;
  /// Whether those operands have their nearest elements along different axes.
  bool is_transposing = false;
};

struct Segment {
  /// It has no extent of 1.
  Dims domain;
  std::vector<Piece> pieces;
  std::vector<Rider> riders;
  Survey survey;
};

/// Makes the segment of one piece, and surveys it.
Segment segment_of(const NestContext& context, Piece piece);

/// Makes a segment that has no work yet.
Segment segment_over(const Dims& shape);
/// Returns a node's axes that are longer than 1, in the order that its largest input has in memory.
std::vector<int> order_in_memory(const NestContext& context, int node);
/// Adds a piece to a segment if its shape lines up with the domain.
bool try_to_join(const NestContext& context, Segment& segment, Piece piece);

/// The same for a reduction. It must be over all axes, or keep the one that is innermost in memory.
bool try_to_ride(const NestContext& context, Segment& segment, int reduction, const Stored& parts);

/// Returns the position, in a tensor of `shape`, of the coordinates that `axes` picks.
Position position_in(ScalarProgram& program, const Position& at, const Dims& domain, u32 axes,
                     const Dims& shape);

/// Returns the scalar that is to be stored for a piece.
int value_to_store(ScalarProgram& program, const Piece& piece, const Position& at);

inline constexpr u32 every_axis = ~0U;

}  // namespace weft::detail::fusion
