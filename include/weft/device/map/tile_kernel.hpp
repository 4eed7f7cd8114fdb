// The GPU map for operands that are transposed, interleaved or in short rows. It works on tiles in
// shared memory, as tile_arguments.hpp describes. Layouts are run-time values, so one kernel
// serves them all.
#pragma once

#include "weft/device/map/slot.hpp"
#include "weft/device/map/tile_copy.hpp"

namespace weft::detail {

/// The arguments of move_runs. Passed one by one to a shared copy of it, they cost the caller up to
/// a third more registers.
struct TileMove {
  const TileCopy& copy;
  TileByte origin;
  u32 last_mask;
};

/// All the kernels of a file that call this share one copy of it.
template <int Alignment>
WEFT_OUTLINED void shared_move_runs(TileMove move) {
  move_runs<Alignment>(move.copy, move.origin, move.last_mask);
}

/// `Body` and `Policies` are as for SlotWork.
template <class Body, class Policies, class = IndicesUpTo<Policies::size>>
class TileKernel;

template <class Body, class Policies, int... Operand>
class TileKernel<Body, Policies, Indices<Operand...>> {
 public:
  using Arguments = TileArguments<Policies::size>;

  static WEFT_DEVICE void run(const Arguments& arguments, const Body& body) {
    const Tile tile = find_tile(arguments);
    honour(arguments.header.dependence);
    WEFT_NO_UNROLL
    for (int input = outputs; input < operands; ++input) {
      if (has_runs_to_move(arguments.operands[input].copy)) {
        if ((arguments.operands[input].argument.flags & flag_of(Access::scalar)) != 0) {
          share_scalar(arguments.operands[input]);
        } else {
          move<fetching>(arguments, tile, input);
        }
      }
    }
    finish_copies();
    block_barrier();
    map_rows(arguments, body, tile);
    block_barrier();
    WEFT_NO_UNROLL
    for (int output = 0; output < outputs; ++output) {
      if (has_runs_to_move(arguments.operands[output].copy)) {
        move<least_alignment(output_dtypes)>(arguments, tile, output);
      }
    }
  }

 private:
  using Work = SlotWork<Body, Policies, tile_vector, SharedMemory>;
  static constexpr int operands = Policies::size;
  static constexpr int outputs = Body::Results::size;
  static constexpr DTypeSet output_dtypes =
      ((Operand < outputs ? At<Operand, Policies>::dtypes : 0) | ...);

  /// The kernel that takes every dtype is seldom run, so its time to compile matters more.
  static constexpr bool shares_moves = At<0, Policies>::shares_conversions;

  struct Tile {
    /// The address of each operand's first element in this tile.
    u64 global[operands];
    u32 last_mask;
  };

  template <bool Whole>
  struct Slot {
    static constexpr bool whole = Whole;

    const Arguments& arguments;
    const Tile& tile;
    u32 lane_spacing;
    /// The offsets in shared memory. The position operand counts from the tile's first element.
    u32 offsets[operands];

    WEFT_DEVICE void advance(u32 elements) {
      ((offsets[Operand] += elements * arguments.operands[Operand].row_stride), ...);
    }

    WEFT_DEVICE Place place(int operand) const {
      const TileOperand& described = arguments.operands[operand];
      const u32 offset = offsets[operand];
      const bool is_index = ((operand == Operand && At<Operand, Policies>::is_index) || ...);
      return {described.argument,
              is_index ? tile.global[operand] + static_cast<i32>(offset) : offset,
              static_cast<i32>(lane_spacing * described.row_stride), Whole};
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

  /// `which` is a run-time value so that all operands share this code, which keeps a compile short.
  template <int Alignment>
  static WEFT_DEVICE void move(const Arguments& arguments, const Tile& tile, int which) {
    // An index that is known only at run time would move the array out of registers.
    const u64 global = ((which == Operand ? tile.global[Operand] : 0) | ...);
    const TileOperand& operand = arguments.operands[which];
    const TileByte origin{global, shared_origin(operand, global)};
    if constexpr (shares_moves) {
      shared_move_runs<Alignment>({operand.copy, origin, tile.last_mask});
    } else {
      move_runs<Alignment>(operand.copy, origin, tile.last_mask);
    }
  }

  /// Stores a scalar as a tensor of stride 0, so that a lambda needs no branch for it in each slot.
  static WEFT_DEVICE void share_scalar(const TileOperand& operand) {
    const u64* payload = operand.argument.payload;
    const u32 words[] = {static_cast<u32>(payload[0]), static_cast<u32>(payload[0] >> 32),
                         static_cast<u32>(payload[1]), static_cast<u32>(payload[1] >> 32)};
    store_shared<16>(shared_origin(operand, 0), words);
  }

  static WEFT_DEVICE void map_rows(const Arguments& arguments, const Body& body, const Tile& tile) {
    const TileWalk& walk = arguments.header.walk;
    const u32 row_elements = walk.loop_extent.in(tile.last_mask);
    const u32 vectors = row_elements / tile_vector;
    const bool spreads = arguments.header.spreads_slots != 0;
    const u32 slot_spacing = spreads ? 1 : tile_vector;

    WEFT_NO_UNROLL
    for (u32 item = thread_index(); item < walk.items; item += block_threads()) {
      Slot<true> slot{arguments,
                      tile,
                      spreads ? vectors : 1,
                      {(At<Operand, Policies>::is_index ? 0
                                                        : shared_origin(arguments.operands[Operand],
                                                                        tile.global[Operand]))...}};
      u32 digits = item;
      u32 column = 0;
      WEFT_NO_UNROLL
      for (int i = 0; i < walk.digit_count; ++i) {
        const u32 coordinate = take_digit(walk.digits[i], tile.last_mask, digits, column);
        ((slot.offsets[Operand] += coordinate * arguments.operands[Operand].digit_strides[i]), ...);
      }
      slot.advance(column * slot_spacing);
      WEFT_NO_UNROLL
      for (; column < vectors; column += walk.loop_step) {
        Work::run(body, slot);
        slot.advance(walk.loop_step * slot_spacing);
      }
      // The columns after the vectors are the elements left over.
      u32 element = column + (vectors * (tile_vector - 1));
      if (element < row_elements) {
        Slot<false> single{arguments, tile, 0, {slot.offsets[Operand]...}};
        single.advance(element - (column * slot_spacing));
        WEFT_NO_UNROLL
        for (; element < row_elements; element += walk.loop_step) {
          Work::run(body, single);
          single.advance(walk.loop_step);
        }
      }
    }
  }
};

}  // namespace weft::detail
