// The GPU map for operands that are transposed, interleaved or in short rows. It works on tiles in
// shared memory, as tile_arguments.hpp describes. Layouts are run-time values, so one kernel
// serves them all.
#pragma once

#include "weft/device/slot.hpp"
#include "weft/device/tile_copy.hpp"

namespace weft::detail {

/// `Body` and `Policies` are as for SlotWork.
template <class Body, class Policies, class = IndicesUpTo<Policies::size>>
class TileKernel;

template <class Body, class Policies, int... Operand>
class TileKernel<Body, Policies, Indices<Operand...>> {
 public:
  using Arguments = TileArguments<Policies::size>;

  static WEFT_DEVICE void run(const Arguments& arguments, const Body& body) {
    const Tile tile = find_tile(arguments);
    await_earlier_kernel();
    (fetch<Operand>(arguments, tile), ...);
    finish_copies();
    block_barrier();
    map_rows(arguments, body, tile);
    block_barrier();
    (write_back<Operand>(arguments, tile), ...);
  }

 private:
  using Work = SlotWork<Body, Policies, tile_vector, SharedMemory>;
  static constexpr int operands = Policies::size;
  static constexpr int outputs = Body::Results::size;

  struct Tile {
    /// Each operand's first element.
    u64 global[operands];
    u32 last_mask;
  };

  struct Slot {
    const Arguments& arguments;
    const Tile& tile;
    /// In shared memory. The index counts from the tile's first element.
    const u32* row;
    u32 element;
    u32 lane_spacing;
    bool whole;

    WEFT_DEVICE Place place(int operand) const {
      const TileOperand& described = arguments.operands[operand];
      const u32 offset = row[operand] + (element * described.row_stride);
      const bool is_index = ((operand == Operand && At<Operand, Policies>::is_index) || ...);
      return {described.argument,
              is_index ? tile.global[operand] + static_cast<i32>(offset) : offset,
              static_cast<i32>(lane_spacing * described.row_stride), whole};
    }
  };

  static WEFT_DEVICE Tile find_tile(const Arguments& arguments) {
    Tile tile{{arguments.operands[Operand].argument.payload[0]...}, 0};
    u32 block = block_index();
    WEFT_NO_UNROLL
    for (int axis = 0; axis < arguments.header.grid_rank; ++axis) {
      const Divider& tiles = arguments.header.grid[axis];
      const u32 coordinate = tiles.split(block);
      tile.last_mask |= coordinate + 1 == tiles.divisor ? 1U << axis : 0;
      ((tile.global[Operand] +=
        coordinate * static_cast<u64>(arguments.operands[Operand].grid_strides[axis])),
       ...);
    }
    return tile;
  }

  template <int Which>
  static WEFT_DEVICE u32 shared_origin(const Arguments& arguments, const Tile& tile) {
    const TileOperand& operand = arguments.operands[Which];
    const u32 low_bits = static_cast<u32>(tile.global[Which]) & operand.low_bits;
    return At<Which, Policies>::is_index ? 0 : shared_memory() + operand.shared_origin + low_bits;
  }

  template <int Which>
  static WEFT_DEVICE TileMover mover(const Arguments& arguments, const Tile& tile) {
    return {arguments.operands[Which].copy, tile.global[Which],
            shared_origin<Which>(arguments, tile), tile.last_mask};
  }

  template <int Which>
  static WEFT_DEVICE void fetch(const Arguments& arguments, const Tile& tile) {
    if constexpr (Which >= outputs && At<Which, Policies>::may_be_strided) {
      mover<Which>(arguments, tile).fetch();
    }
  }

  template <int Which>
  static WEFT_DEVICE void write_back(const Arguments& arguments, const Tile& tile) {
    if constexpr (Which < outputs) {
      constexpr int alignment = least_alignment(At<Which, Policies>::dtypes);
      mover<Which>(arguments, tile).template write_back<alignment>();
    }
  }

  static WEFT_DEVICE void map_rows(const Arguments& arguments, const Body& body, const Tile& tile) {
    const Walk& walk = arguments.header.walk;
    const u32 vectors = walk.loop_extent.in(tile.last_mask) / tile_vector;
    const u32 tail_shift = vectors * (tile_vector - 1);
    const u32 slots = walk.loop_extent.in(tile.last_mask) - tail_shift;
    const bool spreads = arguments.header.spreads_slots != 0;
    const u32 slot_spacing = spreads ? 1 : tile_vector;
    const u32 lane_spacing = spreads ? vectors : 1;

    WEFT_NO_UNROLL
    for (u32 item = thread_index(); item < walk.items; item += block_threads()) {
      u32 row[operands] = {shared_origin<Operand>(arguments, tile)...};
      const u32 start = enter_walk(walk, item, tile.last_mask, [&](int digit, u32 coordinate) {
        ((row[Operand] += coordinate * arguments.operands[Operand].digit_strides[digit]), ...);
      });
      WEFT_NO_UNROLL
      for (u32 column = start; column < slots; column += walk.loop_step) {
        const bool whole = column < vectors;
        const u32 element = whole ? column * slot_spacing : column + tail_shift;
        const Slot slot{arguments, tile, row, element, lane_spacing, whole};
        typename Work::Fetched raw;
        Work::start(slot, raw);
        Work::finish(body, slot, raw);
      }
    }
  }
};

}  // namespace weft::detail
