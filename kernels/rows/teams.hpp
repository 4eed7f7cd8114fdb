// Shares a row among a GPU's threads, and chooses where they hold it.
#pragma once

#include "kernels/rows/variant.hpp"
#include "weft/target.hpp"

namespace weft::detail {

struct RowSize {
  /// The most vectors in a row, and the most elements left over.
  i64 steps;
  int singles;
  /// Rows, or vectors across them.
  i64 items;
};

/// `variant` has its vector and its operands, and as `staged` those that could be. With
/// `batch_invariant`, the threads depend only on the size and the target. Returns the shared memory
/// of a block.
i64 form_teams(RowSize size, const RowNeeds& needs, const Target& target, int cluster_blocks,
               const Options& options, RowVariant& variant);

/// The bytes of a row that a cluster can hold.
i64 row_capacity(const Target& target);

}  // namespace weft::detail
