#pragma once

#include <algorithm>

#include "core/support/integers.hpp"
#include "kernels/common/choices.hpp"
#include "kernels/common/generated_text.hpp"

namespace weft::detail {

/// What a program asks of its row kernel, whatever the operands.
struct RowNeeds {
  /// A bit for each operand that varies along the row.
  u32 varying = 0;
  /// A bit for each operand that several passes depend on.
  u32 reread = 0;
  /// A bit for each operand that varies and is read in one pass alone, which is not the first.
  u32 read_late = 0;
  /// The most values that an element has in registers at once, where nothing is read twice.
  int held_values = 0;
  /// The bytes that the CPU saves for each element, to read them back in later passes.
  int saved_bytes = 0;
  /// The size of the largest exchange of totals, for one row.
  int exchanged_bytes = 0;
  /// Whether combining two of its totals takes a division or an exp.
  bool has_costly_totals = false;
  /// Whether each element goes through a function such as exp.
  bool is_transcendental = false;
};

/// Everything but the program that a row kernel's source depends on.
struct RowVariant {
  bool on_cpu = false;
  /// A vector has one element of each of several rows, and not several elements of one.
  bool is_across = false;
  /// Whether a row may have several axes, and whether it may have more than two.
  bool has_outer_axes = false;
  bool has_many_axes = false;
  bool fast_math = false;
  int vector = 1;
  /// The operand at whose alignment the vectors start, or -1 for the start of the row.
  int peeled = -1;
  /// The vectors that a thread has at a time, and its elements of those left over.
  int slots = 1;
  int single_slots = 0;
  /// A row has `team` threads in each of `cluster` blocks. So many teams interleave their threads.
  int team = 1;
  int side_by_side = 1;
  int cluster = 1;
  int threads = 1;
  int wave_size = 1;
  Holding holding = Holding::nowhere;
  /// A bit for each operand that is held in shared memory.
  u32 staged = 0;
  /// A bit for each operand whose vectors are loaded only as their turn comes, from the cache.
  u32 loaded_at_use = 0;
  /// A bit for each operand that a later pass reads, but whose vectors are loaded in the first.
  u32 loaded_first = 0;
  int selectors = 0;
  OperandVariants operands;

  int kept_lanes() const { return is_across ? vector : 1; }
  int columns() const { return side_by_side * kept_lanes(); }
  /// Returns the waves of a block that one team has threads in.
  int waves() const { return std::max(team * side_by_side / wave_size, 1); }
  bool is_staged(int operand) const { return (staged >> operand & 1) != 0; }
  bool is_loaded_at_use(int operand) const { return (loaded_at_use >> operand & 1) != 0; }
  int vector_bytes(int operand) const { return vector * size_of(operands[operand].dtype); }

  /// Returns the size of one vector of each staged operand.
  int staged_step_bytes() const {
    int bytes = 0;
    for (int i = 0; i < operands.size(); ++i) {
      bytes += is_staged(i) ? vector_bytes(i) : 0;
    }
    return bytes;
  }

  /// Returns the cells of a table in shared memory. A multiple of 4 keeps what follows it aligned.
  int cells(int lines) const {
    return lines == 1 ? 0 : static_cast<int>(round_up(i64{lines} * columns(), 4));
  }

  int mailbox_bytes() const { return cluster > 1 ? 16 : 0; }

  /// Returns the shared memory for exchanges of up to `bytes` for each row. The last one's results
  /// may still be read while the next is written.
  int exchange_room(int bytes) const {
    const int room = mailbox_bytes() + (2 * (cells(waves()) + cells(cluster)) * bytes);
    return static_cast<int>(round_up(room, sector_bytes));
  }

  /// When a vector is loaded affects only the speed, and a loop over many axes can take two.
  bool serves(RowVariant other) const {
    other.has_many_axes |= has_many_axes;
    other.loaded_at_use = loaded_at_use;
    other.loaded_first = loaded_first;
    return *this == other;
  }

  friend bool operator==(const RowVariant&, const RowVariant&) = default;
};

}  // namespace weft::detail
