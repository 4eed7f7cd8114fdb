// Moves one operand's part of a tile between global and shared memory. It knows only bytes, so it
// is the same for every dtype and function.
#pragma once

#include "weft/device/tile_walk.hpp"

namespace weft::detail {

class TileMover {
 public:
  /// `global` and `shared` are the addresses of the tile's first element.
  WEFT_DEVICE TileMover(const TileCopy& copy, u64 global, u32 shared, u32 last_mask)
      : copy_(copy),
        global_(global + static_cast<i32>(copy.run_start.in(last_mask))),
        shared_(shared + copy.run_start.in(last_mask)),
        run_bytes_(copy.run_bytes.in(last_mask)),
        last_mask_(last_mask) {}

  /// Starts to copy each aligned piece that has any of a run's bytes. Only a piece that reaches
  /// outside the operand's span goes a byte at a time.
  WEFT_DEVICE void fetch() const {
    for_each_run<false>([&](Run run, u32 lane) {
      const u32 end = run.shared + run_bytes_;
      WEFT_NO_UNROLL
      for (u32 piece = (run.shared & ~15U) + (16 * lane); piece < end;
           piece += 16 * copy_.lanes.divisor) {
        const u64 address = global_of(run, piece);
        if (address >= copy_.span_begin && address + 16 <= copy_.span_end) {
          start_copy(piece, address);
        } else {
          fetch_within_span(piece, address);
        }
      }
    });
  }

  /// Writes exactly the runs' bytes. No edge is narrower than `Alignment`.
  template <int Alignment>
  WEFT_DEVICE void write_back() const {
    if (copy_.unit == 16) {
      write_pieces(16, [&](Run run, u32 piece) { write<16>(run, piece); });
    } else {
      write_pieces(copy_.unit, [&](Run run, u32 piece) { write_unit<Alignment>(run, piece); });
    }
    if (copy_.has_edges != 0) {
      for_each_run<true>([&](Run run, u32 /*lane*/) {
        u32 next = run.shared;
        write_edges<Alignment>(run, next, run.shared + run_bytes_);
      });
    }
  }

 private:
  struct Run {
    /// From `global_`.
    i32 offset;
    u32 shared;
  };

  WEFT_DEVICE u64 global_of(Run run, u32 shared) const {
    return global_ + static_cast<i32>(run.offset + (shared - run.shared));
  }

  /// With `Alone` each run has one thread, and not one for each lane.
  template <bool Alone, class Visit>
  WEFT_DEVICE void for_each_run(Visit visit) const {
    const Walk& walk = copy_.walk;
    const u32 extent = walk.loop_extent.in(last_mask_);
    const u32 step = Alone ? walk.loop_step * copy_.lanes.divisor : walk.loop_step;
    WEFT_NO_UNROLL
    for (u32 item = thread_index(); item < walk.items; item += block_threads()) {
      u32 digits = item;
      const u32 lane = copy_.lanes.split(digits);
      Run first{0, shared_};
      const u32 start = enter_walk(walk, digits, last_mask_, [&](int digit, u32 coordinate) {
        first.offset += static_cast<i32>(coordinate) * copy_.digits[digit].global;
        first.shared += coordinate * copy_.digits[digit].shared;
      });
      WEFT_NO_UNROLL
      for (u32 i = start + (Alone ? lane * walk.loop_step : 0); i < extent; i += step) {
        visit(Run{first.offset + (static_cast<i32>(i) * copy_.loop.global),
                  first.shared + (i * copy_.loop.shared)},
              lane);
      }
    }
  }

  WEFT_DEVICE void fetch_within_span(u32 piece, u64 address) const {
    WEFT_NO_UNROLL
    for (u32 i = 0; i < 16; ++i) {
      if (address + i >= copy_.span_begin && address + i < copy_.span_end) {
        u32 byte = 0;
        load_global<1>(address + i, &byte);
        store_shared<1>(piece + i, &byte);
      }
    }
  }

  template <int Bytes>
  WEFT_DEVICE void write(Run run, u32 shared) const {
    u32 words[(Bytes + 3) / 4];
    load_shared<Bytes>(shared, words);
    store_global<Bytes>(global_of(run, shared), words);
  }

  template <int Bytes>
  WEFT_DEVICE void write_unit(Run run, u32 shared) const {
    if (Bytes >= 8 || copy_.unit == Bytes) {
      write<Bytes>(run, shared);
    } else if constexpr (Bytes < 8) {
      write_unit<2 * Bytes>(run, shared);
    }
  }

  /// Visits the aligned pieces that lie wholly within a run.
  template <class Write>
  WEFT_DEVICE void write_pieces(u32 unit, Write write_piece) const {
    for_each_run<false>([&](Run run, u32 lane) {
      const u32 end = run.shared + run_bytes_;
      WEFT_NO_UNROLL
      for (u32 piece = ((run.shared + unit - 1) & ~(unit - 1)) + (unit * lane); piece + unit <= end;
           piece += unit * copy_.lanes.divisor) {
        write_piece(run, piece);
      }
    });
  }

  /// Ever wider stores up to the first whole piece, and ever narrower ones after the last.
  template <int Bytes>
  WEFT_DEVICE void write_edges(Run run, u32& next, u32 end) const {
    if constexpr (Bytes == 16) {
      next += (end - next) & ~15U;
    } else {
      if ((next & Bytes) != 0 && next + Bytes <= end) {
        write<Bytes>(run, next);
        next += Bytes;
      }
      write_edges<2 * Bytes>(run, next, end);
      if (next + Bytes <= end) {
        write<Bytes>(run, next);
        next += Bytes;
      }
    }
  }

  const TileCopy& copy_;
  /// Where the tile's first run starts.
  u64 global_;
  u32 shared_;
  u32 run_bytes_;
  u32 last_mask_;
};

}  // namespace weft::detail
