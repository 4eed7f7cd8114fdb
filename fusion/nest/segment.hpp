// A nest is a kernel that is written for one fusion and its layouts. It has one or more segments,
// each of which walks a domain of its own in blocks of its own.
#pragma once

#include <set>

#include "fusion/nest/scalars.hpp"

namespace weft::detail::fusion {

/// Puts a value where no strides could. It is the box at `origin` within a tensor of shape `whole`,
/// which is then reshaped to the destination's shape.
struct Box {
  Dims shape;
  Dims origin;
  Dims whole;
};

/// A node's value, and where it is to be stored.
struct Piece {
  const Dims& shape() const { return box ? box->shape : destination.layout.shape(); }
  i64 bytes() const { return BufferLayout(shape()).size() * size_of(destination.dtype); }
  /// Returns its own position at one of the domain's.
  Position position_at(ScalarProgram& program, const Position& at, const Dims& domain) const;
  Affine offset_of(ScalarProgram& program, Position at) const;

  int node;
  Stored destination;
  /// Whether `node` is computed here although others load it, as a temporary's own value is.
  bool is_computed = false;
  /// The axes of the segment's domain that make up its shape, from the outermost.
  std::vector<int> axes = {};  // NOLINT(readability-redundant-member-init)
  /// Only a nest can store a piece that has one.
  std::optional<Box> box = std::nullopt;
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
  /// The stored node that it reads most of, and the distance there of a step along each axis. There
  /// is none unless those lead to distinct elements, as the strides of a tensor do.
  int source = -1;
  Dims steps;
  /// Whether the domain has an axis that its first piece lacks.
  bool is_extended = false;
};

/// Returns a bit for each of the axes.
inline u32 mask_of(std::span<const int> axes) {
  u32 mask = 0;
  for (const int axis : axes) {
    mask |= 1U << axis;
  }
  return mask;
}

/// Makes the segment of one piece, and surveys it.
Segment segment_of(const NestContext& context, Piece piece);

/// Makes a segment that has no work yet.
Segment segment_over(const Dims& shape);
/// Returns a node's axes that are longer than 1, in the order that its largest input has in memory.
std::vector<int> order_in_memory(const NestContext& context, int node);
/// Adds the one piece of `single` to a segment, if it lines up with the domain.
bool try_to_join(const NestContext& context, Segment& segment, const Segment& single);

/// The same for a reduction. It must be over all axes, or keep the one that is innermost in memory.
bool try_to_ride(const NestContext& context, Segment& segment, int reduction, const Stored& parts);

/// Returns the scalar that is to be stored for a piece.
int value_to_store(ScalarProgram& program, const Piece& piece, const Position& at);

}  // namespace weft::detail::fusion
