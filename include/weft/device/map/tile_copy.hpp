// Moves one operand's elements of a tile between global and shared memory. It knows only bytes, so
// it is the same for every dtype and function.
#pragma once

#include "weft/device/map/tile_walk.hpp"

namespace weft::detail {

/// The addresses of one byte in both memories.
struct TileByte {
  u64 global;
  u32 shared;

  WEFT_DEVICE void advance(i32 global_bytes, i32 shared_bytes) {
    global += global_bytes;
    shared += shared_bytes;
  }
  /// The address `stop` is signed, because a ragged run at address 0 may end before its first
  /// piece.
  WEFT_DEVICE bool is_before(i32 stop) const { return static_cast<i32>(shared) < stop; }
};

/// Copies those bytes of the piece at `byte` that are in the operand's span.
WEFT_DEVICE void fetch_within_span(const TileCopy& copy, TileByte byte) {
  WEFT_NO_UNROLL
  for (int i = 0; i < 16; ++i, byte.advance(1, 1)) {
    if (byte.global >= copy.span_begin && byte.global < copy.span_end) {
      u32 value = 0;
      load_global<1>(byte.global, &value);
      store_shared<1>(byte.shared, &value);
    }
  }
}

WEFT_DEVICE bool is_within_span(const TileCopy& copy, u64 piece) {
  return piece >= copy.span_begin && piece <= copy.span_end - 16;
}

/// Fetches a thread's next few pieces before `stop`, for a GPU that has no asynchronous copies. It
/// issues all their loads before it waits for any. A tile of the usual size takes one such batch.
template <int Pieces = 4>
WEFT_DEVICE void fetch_batch(const TileCopy& copy, TileByte& piece, i32 stop) {
  u32 words[Pieces][4];
  TileByte ahead = piece;
  WEFT_UNROLL
  for (int i = 0; i < Pieces; ++i, ahead.advance(copy.step.global, copy.step.shared)) {
    if (ahead.is_before(stop) && (copy.has_edges == 0 || is_within_span(copy, ahead.global))) {
      load_global<16>(ahead.global, words[i]);
    }
  }
  WEFT_UNROLL
  for (int i = 0; i < Pieces; ++i, piece.advance(copy.step.global, copy.step.shared)) {
    if (piece.is_before(stop)) {
      copy.has_edges == 0 || is_within_span(copy, piece.global)
          ? store_shared<16>(piece.shared, words[i])
          : fetch_within_span(copy, piece);
    }
  }
}

/// Starts to copy a thread's pieces, from `piece` up to the address `stop` in shared memory.
WEFT_DEVICE void fetch_pieces(const TileCopy& copy, TileByte piece, i32 stop) {
  if constexpr (!has_asynchronous_copies) {
    WEFT_NO_UNROLL
    while (piece.is_before(stop)) {
      fetch_batch(copy, piece, stop);
    }
  } else if (copy.has_edges == 0) {
    WEFT_NO_UNROLL
    for (; piece.is_before(stop); piece.advance(copy.step.global, copy.step.shared)) {
      start_copy(piece.shared, piece.global);
    }
  } else {
    WEFT_NO_UNROLL
    for (; piece.is_before(stop); piece.advance(copy.step.global, copy.step.shared)) {
      is_within_span(copy, piece.global) ? start_copy(piece.shared, piece.global)
                                         : fetch_within_span(copy, piece);
    }
  }
}

template <int Bytes>
WEFT_DEVICE void write_piece(TileByte piece) {
  u32 words[(Bytes + 3) / 4];
  load_shared<Bytes>(piece.shared, words);
  store_global<Bytes>(piece.global, words);
}

/// Writes a thread's pieces. The copy's unit is a power of two from `Narrowest` to `Bytes`.
template <int Bytes, int Narrowest>
WEFT_DEVICE void write_pieces(const TileCopy& copy, TileByte piece, i32 stop) {
  if (Bytes == Narrowest || copy.unit == Bytes) {
    WEFT_NO_UNROLL
    for (; piece.is_before(stop); piece.advance(copy.step.global, copy.step.shared)) {
      write_piece<Bytes>(piece);
    }
  } else if constexpr (Bytes > Narrowest) {
    write_pieces<Bytes / 2, Narrowest>(copy, piece, stop);
  }
}

/// Writes the bytes outside whole pieces at both ends of the run from `next` to `end`. Stores grow
/// wider from `Bytes` up to the first whole piece, and narrower after the last one.
template <int Bytes>
WEFT_DEVICE void write_edges(TileByte& next, u32 end) {
  if ((next.shared & Bytes) != 0 && next.shared + Bytes <= end) {
    write_piece<Bytes>(next);
    next.advance(Bytes, Bytes);
  }
  if constexpr (Bytes < 8) {
    write_edges<2 * Bytes>(next, end);
  } else {
    const auto whole = static_cast<i32>((end - next.shared) & ~15U);
    next.advance(whole, whole);
  }
  if (next.shared + Bytes <= end) {
    write_piece<Bytes>(next);
    next.advance(Bytes, Bytes);
  }
}

/// As the `Alignment` of move_runs, this chooses the direction from global to shared memory.
inline constexpr int fetching = 0;

/// Does this thread's share of `copy`, for the tile whose first element is at `origin`.
///
/// When `fetching`, it starts to copy each aligned piece that has any of a run's bytes. Only a
/// piece that reaches outside the operand's span goes a byte at a time. Otherwise it writes the
/// runs' bytes and no others, with no store that is narrower than `Alignment`.
template <int Alignment>
WEFT_DEVICE void move_runs(const TileCopy& copy, TileByte origin, u32 last_mask) {
  const u32 unit = Alignment == fetching ? 16 : copy.unit;
  // With this inset, only the pieces that lie wholly in a run are moved.
  const u32 inset = Alignment == fetching ? 0 : unit - 1;
  const u32 runs = copy.walk.loop_extent.in(last_mask);
  const u32 run_bytes = copy.run_bytes.in(last_mask);
  const auto run_start = static_cast<i32>(copy.run_start.in(last_mask));
  origin.advance(run_start, run_start);
  WEFT_NO_UNROLL
  for (u32 item = thread_index() - copy.first_thread; item < copy.walk.items;
       item += copy.threads) {
    u32 digits = item;
    const u32 lane = copy.lanes.split(digits);
    TileCopy::Strides offsets{0, 0};
    u32 start = 0;
    WEFT_NO_UNROLL
    for (int i = 0; i < copy.walk.digit_count; ++i) {
      const auto coordinate =
          static_cast<i32>(take_digit(copy.walk.digits[i], last_mask, digits, start));
      offsets.global += coordinate * copy.digits[i].global;
      offsets.shared += coordinate * copy.digits[i].shared;
    }
    if (start >= runs) {
      continue;
    }
    TileByte run = origin;
    run.advance(offsets.global, offsets.shared);
    const u32 first = ((run.shared + inset) & ~(unit - 1)) + (unit * lane);
    const TileByte piece{run.global + static_cast<i32>(first - run.shared), first};
    auto stop = static_cast<i32>(run.shared + run_bytes - inset);
    if (copy.loop.shared != 0 && piece.is_before(stop)) {
      stop = static_cast<i32>(first + ((runs - start) * copy.loop.shared));
    }

    if constexpr (Alignment == fetching) {
      fetch_pieces(copy, piece, stop);
    } else {
      write_pieces<16, Alignment>(copy, piece, stop);
      if (Alignment < 16 && copy.has_edges != 0) {
        // The lanes share out the runs.
        WEFT_NO_UNROLL
        for (u32 i = lane * copy.walk.loop_step; i < runs - start;
             i += copy.lanes.divisor * copy.walk.loop_step) {
          TileByte next = run;
          next.advance(static_cast<i32>(i) * copy.loop.global,
                       static_cast<i32>(i) * copy.loop.shared);
          write_edges<Alignment>(next, next.shared + run_bytes);
        }
      }
    }
  }
}

/// Returns where a tile's first element is in shared memory, given its address in global memory.
WEFT_DEVICE u32 shared_origin(const TileOperand& operand, u64 global) {
  return shared_memory() + operand.shared_origin + (static_cast<u32>(global) & operand.low_bits);
}

WEFT_DEVICE bool has_runs_to_move(const TileCopy& copy) {
  return thread_index() - copy.first_thread < copy.threads;
}

}  // namespace weft::detail
