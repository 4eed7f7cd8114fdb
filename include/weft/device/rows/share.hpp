// One thread's share of its row's whole vectors or, with `Singles`, of the elements left over at
// the ends. The thread works on `slots` of them at a time, which make a chunk.
#pragma once

#include "weft/device/operands/pending_load.hpp"
#include "weft/device/rows/selected_row.hpp"

namespace weft::detail {

template <class Shape, class Policies, bool Singles>
class RowShare {
  using Position = RowCursor<Shape, Policies>;
  using Arguments = typename Position::Arguments;

 public:
  static constexpr int lanes = Singles ? 1 : Shape::vector;
  static constexpr int slots = Singles ? Shape::single_slots : Shape::slots;

  template <int Operand>
  using Load = PendingLoad<At<Operand, Policies>, lanes>;

  /// The row's vectors start after `head` elements, and hold `middle` elements in all.
  WEFT_DEVICE RowShare(const Arguments& arguments, const Position& start,
                       const Selection<Shape::selectors>& selection, u32 rank, u32 steps, u32 head,
                       u32 middle)
      : arguments_(arguments),
        start_(start),
        selection_(selection),
        rank_(rank),
        steps_(steps),
        head_(head),
        middle_(middle) {}

  WEFT_DEVICE void first_chunk() { first_slot_ = 0; }
  WEFT_DEVICE void next_chunk() { first_slot_ += slots; }
  WEFT_DEVICE bool has(int slot) const { return step(slot) < steps_; }

  template <int Operand>
  WEFT_DEVICE void fetch(Load<Operand>& load, int slot) const {
    load.start(place<Operand>(slot));
  }

  /// Starts a copy to this thread's own place in the shared memory at `offset`.
  template <int Operand>
  WEFT_DEVICE void stage(u32 offset, int slot) const {
    constexpr u32 bytes = piece_bytes<Operand>;
    if constexpr (has_asynchronous_copies) {
      WEFT_UNROLL
      for (u32 piece = 0; piece < sizeof(Load<Operand>) / bytes; ++piece) {
        start_copy<bytes>(staged(offset, slot, bytes) + (piece * Shape::threads * bytes),
                          place<Operand>(slot).address + (piece * bytes));
      }
    } else if (slot == 0) {
      stage_chunk<Operand>(offset);
    }
  }

  template <int Operand>
  WEFT_DEVICE void unstage(Load<Operand>& load, u32 offset, int slot) const {
    constexpr u32 bytes = piece_bytes<Operand>;
    load.template start_from_shared<bytes>(staged(offset, slot, bytes), Shape::threads * bytes);
  }

  template <int Operand, class T>
  WEFT_DEVICE void convert(Lanes<T, lanes>& values, const Load<Operand>& load, int slot) const {
    values = load.template finish<T>(place<Operand>(slot));
  }

  template <class Body, class Totals, class T>
  WEFT_DEVICE void accumulate(const Body& body, Totals& totals, const Lanes<T, lanes>& values,
                              int slot) const {
    if constexpr (Shape::is_across) {
      WEFT_UNROLL
      for (int lane = 0; lane < lanes; ++lane) {
        add(body, totals.lane[lane], Lanes<T, 1>{{values.lane[lane]}}, slot);
      }
    } else {
      add(body, totals.lane[0], values, slot);
    }
  }

  template <int Operand, class T>
  WEFT_DEVICE void store(const Lanes<T, lanes>& values, int slot) const {
    if constexpr (Shape::selectors != 0) {
      if (!selection_.keeps(arguments_.operands[Operand])) {
        return;
      }
    }
    OperandAccess<At<Operand, Policies>, lanes, GlobalMemory>::store(place<Operand>(slot), values);
  }

 private:
  static constexpr u32 ranks = Shape::team * Shape::cluster;
  template <int Operand>
  static constexpr u32 piece_bytes = At<Operand, Policies>::vector_step;

  WEFT_DEVICE u32 step(int slot) const { return rank_ + ((first_slot_ + slot) * ranks); }

  WEFT_DEVICE u32 element(int slot) const {
    if constexpr (Singles) {
      return step(slot) + (step(slot) < head_ ? 0 : middle_);
    } else {
      return head_ + (step(slot) * (Shape::is_across ? 1 : lanes));
    }
  }

  WEFT_DEVICE u32 staged(u32 offset, int slot, u32 bytes) const {
    return shared_memory() + offset + (thread_index() * bytes) +
           ((first_slot_ + slot) * Shape::staged_slot_bytes);
  }

  /// Copies all of the chunk's slots through registers, and issues each load before it waits.
  template <int Operand>
  WEFT_DEVICE void stage_chunk(u32 offset) const {
    constexpr u32 bytes = piece_bytes<Operand>;
    constexpr int pieces = sizeof(Load<Operand>) / bytes;
    Words<sizeof(Load<Operand>)> loaded[slots];
    WEFT_UNROLL
    for (int slot = 0; slot < slots; ++slot) {
      if (has(slot)) {
        load_elements<GlobalMemory, pieces, bytes, bytes>(place<Operand>(slot).address, bytes,
                                                          loaded[slot].word);
      }
    }
    WEFT_UNROLL
    for (int slot = 0; slot < slots; ++slot) {
      if (has(slot)) {
        store_elements<SharedMemory, pieces, bytes, bytes>(
            staged(offset, slot, bytes), Shape::threads * bytes, loaded[slot].word);
      }
    }
  }

  template <int Operand>
  WEFT_DEVICE Place place(int slot) const {
    using Policy = At<Operand, Policies>;
    Position position = start_;
    if constexpr (Shape::has_outer_axes) {
      // The first axis is taken outside any loop, so that all operands share its division.
      u32 outer = element(slot);
      position.advance(arguments_.axes[0].extent.split(outer), arguments_.axes[0].byte_strides);
      if (Shape::has_many_axes && arguments_.header.reduced_rank > 2) {
        position.enter(arguments_, 1, arguments_.header.reduced_rank, outer);
      } else {
        position.advance(outer, arguments_.axes[1].byte_strides);
      }
    } else if constexpr (!Shape::is_across && !Singles &&
                         Policy::accesses == flag_of(Access::vector)) {
      // With a known stride, each slot is a constant away from the first.
      constexpr u64 size = widest_element(Policy::dtypes);
      position.address[Operand] += (element(0) * size) + (slot * (size * ranks * lanes));
    } else {
      position.advance(element(slot), arguments_.axes[0].byte_strides);
    }
    return position.place(arguments_, Operand, true);
  }

  template <class Body, class Total, class T, int Count>
  WEFT_DEVICE void add(const Body& body, Total& total, const Lanes<T, Count>& values,
                       int slot) const {
    if constexpr (Body::takes_position) {
      const auto positions =
          make_lanes<i64>(IndicesUpTo<Count>{}, [&](int i) { return i64{element(slot) + i}; });
      total = body.combine(total, body.template map_batch<Count>(values, positions));
    } else {
      total = body.combine(total, body.template map_batch<Count>(values));
    }
  }

  const Arguments& arguments_;
  Position start_;
  const Selection<Shape::selectors>& selection_;
  u32 rank_;
  u32 steps_;
  u32 head_;
  u32 middle_;
  u32 first_slot_ = 0;
};

}  // namespace weft::detail
