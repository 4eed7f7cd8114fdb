// Decides which values are stored in temporaries, beside the pieces of the outputs.
#pragma once

#include <vector>

#include "fusion/nest/segment.hpp"

namespace weft::detail::fusion {

/// Whether a piece's destination keeps all of its value, so that it can be read in place of that.
bool holds_exactly(const NestContext& context, const Piece& piece);

inline bool is_along_lines(const NestContext& context, const Piece& piece) {
  return piece.is_computed && context.node(piece.node).op.is<Along>();
}

/// Whether a segment's own threads can compute one of its reductions, without much repeated work.
bool is_inlined(const NestContext& context, const Segment& segment,
                const Survey::Reduction& reduction);
/// Whether that holds for all of them, and no node is overworked.
bool is_nestable(const NestContext& context, const Segment& segment);

/// Stores each node that would otherwise be computed too often, and adds the pieces that do so.
/// Afterwards a piece is either nestable, or has no more elements than the reductions that are not
/// inlined in it.
void add_temporaries(NestContext& context, std::vector<Piece>& pieces);

}  // namespace weft::detail::fusion
