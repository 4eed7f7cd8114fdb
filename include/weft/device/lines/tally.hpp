// Adds integers into a table at their keys. Their sums do not depend on the order, so atomic
// additions serve.
#pragma once

#include "weft/device/lines/inputs.hpp"

namespace weft::detail {

/// The body is an AddingBody whose extra input is the key, and whose total has 4 or 8 bytes.
template <class Body, class Shape, class Policies>
class TallyKernel {
  using Position = LineCursor<Shape, Policies, TallyHeader>;
  using Word = Unsigned<sizeof(typename Body::Total)>;

  static constexpr int vector = Shape::vector;
  static constexpr int slots = tally_slots;
  static constexpr int key_operand = Policies::size - 2;

 public:
  using Arguments = typename Position::Arguments;

  static WEFT_DEVICE void run(const Arguments& arguments, const Body& body) {
    const TallyHeader& header = arguments.header;
    honour(header.dependence);
    const u32 own_rows = header.has_own_table != 0 ? static_cast<u32>(header.table_rows) : 0;
    for (u32 row = thread_index(); row < own_rows; row += Shape::threads) {
      store_value<SharedMemory>(Word{0}, own_cell(row));
    }
    block_barrier();
    constexpr u64 tile = u64{slots} * Shape::threads * vector;
    WEFT_NO_UNROLL
    for (u64 first = block_index() * tile; first < header.length; first += header.blocks * tile) {
      add_tile(arguments, body, first + (thread_index() * vector));
    }
    block_barrier();
    for (u32 row = thread_index(); row < own_rows; row += Shape::threads) {
      add_to_table(arguments, row, load_value<SharedMemory, Word>(own_cell(row)));
    }
  }

 private:
  static WEFT_DEVICE u32 own_cell(u32 row) { return shared_memory() + (row * sizeof(Word)); }

  /// An addition of 64 bits to shared memory would be a loop, so it is made of two with a carry.
  static WEFT_DEVICE void add_to_own_table(u32 row, Word value) {
    const auto low = static_cast<u32>(value);
    [[maybe_unused]] const u32 before = add_shared(own_cell(row), low);
    if constexpr (sizeof(Word) > sizeof(u32)) {
      if (const u32 high = static_cast<u32>(value >> 32) + (before + low < low ? 1 : 0);
          high != 0) {
        add_shared(own_cell(row) + sizeof(u32), high);
      }
    }
  }

  static WEFT_DEVICE void add_to_table(const Arguments& arguments, u64 row, Word value) {
    if (value != 0) {
      add_global(arguments.operands[0].payload[0] + (row * arguments.axes[0].byte_strides[0]),
                 value);
    }
  }

  static WEFT_DEVICE void add_tile(const Arguments& arguments, const Body& body, u64 first) {
    const Position start = along_line(arguments, Position::at_kept_slot(arguments, 0), first);
    constexpr u64 spacing = u64{Shape::threads} * vector;
    MapInputs<Body, Policies, vector> loads[slots];
    PendingLoad<At<key_operand, Policies>, vector> keys[slots];
    WEFT_UNROLL
    for (int slot = 0; slot < slots; ++slot) {
      if (first + (slot * spacing) < arguments.header.length) {
        const Position at = along_line(arguments, start, slot * spacing);
        keys[slot].start(at.place(arguments, key_operand, true));
        loads[slot].start(arguments, at);
      }
    }
    WEFT_UNROLL
    for (int slot = 0; slot < slots; ++slot) {
      if (first + (slot * spacing) >= arguments.header.length) {
        return;
      }
      const Position at = along_line(arguments, start, slot * spacing);
      const auto rows = keys[slot].template finish<u64>(at.place(arguments, key_operand, true));
      const auto values = loads[slot].map(body, arguments, at);
      WEFT_UNROLL
      for (int i = 0; i < vector; ++i) {
        if (rows.lane[i] >= arguments.header.table_rows) {
          continue;
        }
        if (arguments.header.has_own_table != 0) {
          add_to_own_table(static_cast<u32>(rows.lane[i]), static_cast<Word>(values.lane[i]));
        } else {
          add_to_table(arguments, rows.lane[i], static_cast<Word>(values.lane[i]));
        }
      }
    }
  }
};

}  // namespace weft::detail
