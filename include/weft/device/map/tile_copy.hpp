// Moves one operand's elements of a tile between global and shared memory. It knows only bytes, so
// it is the same for every dtype and function.
#pragma once

#include "weft/device/map/tile_walk.hpp"

namespace weft::detail {

class TileMover {
 public:
  static WEFT_DEVICE bool has_work(const TileCopy& copy) {
    return thread_index() - copy.first_thread < copy.threads;
  }

  /// `global` and `shared` are the addresses of the tile's first element.
  WEFT_DEVICE TileMover(const TileCopy& copy, u64 global, u32 shared, u32 last_mask)
      : copy_(copy),
        first_run_{global + static_cast<i32>(copy.run_start.in(last_mask)),
                   shared + copy.run_start.in(last_mask)},
        run_bytes_(copy.run_bytes.in(last_mask)),
        last_mask_(last_mask) {}

  /// Starts to copy each aligned piece that has any of a run's bytes. Only a piece that reaches
  /// outside the operand's span goes a byte at a time.
  WEFT_DEVICE void fetch() const {
    for_each_item([&](const Item& item) {
      const Pieces pieces = pieces_of(item, 16, 0);
      if (copy_.has_edges == 0) {
        fetch_pieces(pieces, [](Piece /*piece*/) { return true; });
        return;
      }
      fetch_pieces(pieces, [&](Piece piece) {
        return piece.global >= copy_.span_begin && piece.global <= copy_.span_end - 16;
      });
    });
  }

  /// Writes the runs' bytes and no others. No store at a run's edge is narrower than `Alignment`.
  template <int Alignment>
  WEFT_DEVICE void write_back() const {
    for_each_item([&](const Item& item) {
      write_pieces<16, Alignment>(pieces_of(item, copy_.unit, copy_.unit - 1));
      if (copy_.has_edges != 0) {
        write_edges_of<Alignment>(item);
      }
    });
  }

 private:
  /// A tile of the usual size has this many pieces for each thread.
  static constexpr int batch_pieces = 4;

  struct Piece {
    u64 global;
    u32 shared;

    WEFT_DEVICE void advance(TileCopy::Strides strides, i32 steps = 1) {
      const i32 global_bytes = steps * strides.global;
      global += global_bytes;
      shared += steps * strides.shared;
    }
    WEFT_DEVICE void advance(i32 bytes) { advance({bytes, bytes}); }
  };

  /// One lane's share of the runs along the loop, starting with `run`.
  struct Item {
    Piece run;
    u32 lane;
    u32 runs_left;
  };

  struct Pieces {
    Piece first;
    /// The address in shared memory at which the pieces end.
    i32 stop;
  };

  template <class Visit>
  WEFT_DEVICE void for_each_item(Visit visit_item) const {
    const TileWalk& walk = copy_.walk;
    const u32 extent = walk.loop_extent.in(last_mask_);
    WEFT_NO_UNROLL
    for (u32 item = thread_index() - copy_.first_thread; item < walk.items; item += copy_.threads) {
      u32 digits = item;
      const u32 lane = copy_.lanes.split(digits);
      TileCopy::Strides offsets{0, 0};
      const u32 start = enter_walk(walk, digits, last_mask_, [&](int digit, u32 coordinate) {
        offsets.global += static_cast<i32>(coordinate) * copy_.digits[digit].global;
        offsets.shared += static_cast<i32>(coordinate) * copy_.digits[digit].shared;
      });
      if (start < extent) {
        Piece run = first_run_;
        run.advance(offsets);
        visit_item(Item{run, lane, extent - start});
      }
    }
  }

  /// Returns the pieces that touch a run or, with an `inset` of `unit` - 1, that lie wholly in it.
  WEFT_DEVICE Pieces pieces_of(const Item& item, u32 unit, u32 inset) const {
    const u32 shared = ((item.run.shared + inset) & ~(unit - 1)) + (unit * item.lane);
    // This is signed because a ragged run at address 0 may be shorter than the inset.
    const auto run_stop = static_cast<i32>(item.run.shared + run_bytes_ - inset);
    Piece first = item.run;
    first.advance(static_cast<i32>(shared - item.run.shared));
    const bool steps_over_runs = copy_.loop.shared != 0 && static_cast<i32>(shared) < run_stop;
    return {first, steps_over_runs ? static_cast<i32>(shared + (item.runs_left * copy_.loop.shared))
                                   : run_stop};
  }

  template <class Visit>
  WEFT_DEVICE void visit(Pieces pieces, Visit visit_piece) const {
    WEFT_NO_UNROLL
    for (Piece piece = pieces.first; static_cast<i32>(piece.shared) < pieces.stop;
         piece.advance(copy_.step)) {
      visit_piece(piece);
    }
  }

  template <class IsWhole>
  WEFT_DEVICE void fetch_pieces(Pieces pieces, IsWhole is_whole) const {
    if constexpr (has_asynchronous_copies) {
      visit(pieces, [&](Piece piece) {
        is_whole(piece) ? start_copy(piece.shared, piece.global) : fetch_within_span(piece);
      });
    } else {
      WEFT_NO_UNROLL
      for (; static_cast<i32>(pieces.first.shared) < pieces.stop;
           pieces.first.advance(copy_.step, batch_pieces)) {
        fetch_batch(pieces, is_whole);
      }
    }
  }

  /// Issues the loads of the first few pieces before it waits for any of them.
  template <class IsWhole>
  WEFT_DEVICE void fetch_batch(const Pieces& pieces, IsWhole is_whole) const {
    const auto visit_batch = [&](auto visit_piece) {
      Piece piece = pieces.first;
      WEFT_UNROLL
      for (int i = 0; i < batch_pieces; ++i, piece.advance(copy_.step)) {
        if (static_cast<i32>(piece.shared) < pieces.stop) {
          visit_piece(piece, i);
        }
      }
    };
    u32 words[batch_pieces][4];
    visit_batch([&](Piece piece, int i) {
      if (is_whole(piece)) {
        load_global<16>(piece.global, words[i]);
      }
    });
    visit_batch([&](Piece piece, int i) {
      is_whole(piece) ? store_shared<16>(piece.shared, words[i]) : fetch_within_span(piece);
    });
  }

  WEFT_DEVICE void fetch_within_span(Piece piece) const {
    WEFT_NO_UNROLL
    for (int i = 0; i < 16; ++i, piece.advance(1)) {
      if (piece.global >= copy_.span_begin && piece.global < copy_.span_end) {
        u32 byte = 0;
        load_global<1>(piece.global, &byte);
        store_shared<1>(piece.shared, &byte);
      }
    }
  }

  template <int Bytes>
  static WEFT_DEVICE void write(Piece piece) {
    u32 words[(Bytes + 3) / 4];
    load_shared<Bytes>(piece.shared, words);
    store_global<Bytes>(piece.global, words);
  }

  template <int Bytes, int Narrowest>
  WEFT_DEVICE void write_pieces(Pieces pieces) const {
    if (Bytes == Narrowest || copy_.unit == Bytes) {
      visit(pieces, [](Piece piece) { write<Bytes>(piece); });
    } else if constexpr (Bytes > Narrowest) {
      write_pieces<Bytes / 2, Narrowest>(pieces);
    }
  }

  /// Writes the bytes outside whole pieces at both ends of each run. The lanes share out the runs.
  template <int Narrowest>
  WEFT_DEVICE void write_edges_of(const Item& item) const {
    const u32 loop_threads = copy_.walk.loop_step;
    WEFT_NO_UNROLL
    for (u32 i = item.lane * loop_threads; i < item.runs_left;
         i += copy_.lanes.divisor * loop_threads) {
      Piece next = item.run;
      next.advance(copy_.loop, static_cast<i32>(i));
      write_edges<Narrowest>(next, next.shared + run_bytes_);
    }
  }

  /// Stores grow wider up to the first whole piece, and narrower after the last one.
  template <int Bytes>
  static WEFT_DEVICE void write_edges(Piece& next, u32 end) {
    if constexpr (Bytes == 16) {
      next.advance(static_cast<i32>((end - next.shared) & ~15U));
    } else {
      if ((next.shared & Bytes) != 0 && next.shared + Bytes <= end) {
        write<Bytes>(next);
        next.advance(Bytes);
      }
      write_edges<2 * Bytes>(next, end);
      if (next.shared + Bytes <= end) {
        write<Bytes>(next);
        next.advance(Bytes);
      }
    }
  }

  const TileCopy& copy_;
  Piece first_run_;
  u32 run_bytes_;
  u32 last_mask_;
};

}  // namespace weft::detail
