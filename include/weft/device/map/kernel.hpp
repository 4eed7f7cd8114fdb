// The GPU map for operands whose rows all run the same way: each thread takes its slots straight
// from global memory. One body serves lambdas and source text, for every vendor.
#pragma once

#include "weft/device/map/slot.hpp"
#include "weft/device/operands/offsets.hpp"
#include "weft/device/operands/selection.hpp"

namespace weft::detail {

/// `Body` and `Policies` are as for SlotWork.
template <class Body, class Shape, class Policies>
class MapKernel {
  static constexpr int operands = Policies::size + Shape::selectors;

 public:
  using Arguments = MapArguments<typename Shape::Offset, operands, Shape::rank>;

  static WEFT_DEVICE void run(const Arguments& arguments, const Body& body) {
    const MapHeader& header = arguments.header;
    honour(header.dependence);
    const u32 block_start = block_index() * header.slots_per_block;
    const u32 block_end = block_start + header.slots_per_block;
    const u32 end = block_end < header.slots ? block_end : header.slots;
    const u32 first = block_start + thread_index();
    if (first < end) {
      run_slots(arguments, body, first, end);
    }
  }

  /// Does one thread's slots, which start at `first` and lie one block's width apart. Every load is
  /// issued before the first result is needed.
  static WEFT_DEVICE void run_slots(const Arguments& arguments, const Body& body, u32 first,
                                    u32 end) {
    Offsets offsets[Shape::unroll];
    typename Work::Fetched raw[Shape::unroll];
    WEFT_UNROLL
    for (int i = 0; i < Shape::unroll; ++i) {
      offsets[i].idle = i != 0 && first + (i * block_threads()) >= end;
      if (!offsets[i].idle) {
        offsets[i] = locate<Shape>(arguments, first + (i * block_threads()));
      }
      if constexpr (Shape::selectors == 0) {
        if (!offsets[i].idle) {
          Work::start(Slot{arguments, offsets[i], offsets[i].whole}, raw[i]);
        }
      }
    }
    if constexpr (Shape::selectors == 0) {
      WEFT_UNROLL
      for (int i = 0; i < Shape::unroll; ++i) {
        if (!offsets[i].idle) {
          Work::finish(body, Slot{arguments, offsets[i], offsets[i].whole}, raw[i]);
        }
      }
    } else {
      run_selected(arguments, body, offsets, raw);
    }
  }

 private:
  using Work = SlotWork<Body, Policies, Shape::vector, GlobalMemory>;
  using Offsets = SlotOffsets<typename Shape::Offset, operands>;

  struct Slot {
    const Arguments& arguments;
    const Offsets& offsets;
    bool whole;

    WEFT_DEVICE Place place(int operand) const {
      const u32 spacing = Shape::may_spread ? arguments.header.lane_spacing : 1;
      return {arguments.operands[operand],
              arguments.operands[operand].payload[0] + to_signed(offsets.offset[operand]),
              to_signed(arguments.axes[0].byte_strides[operand] * spacing), whole};
    }
  };

  struct SelectedSlot : Slot {
    const Selection<Shape::selectors>& selection;

    WEFT_DEVICE Place place(int operand) const {
      Place moved = Slot::place(operand);
      moved.address += selection.shift(moved.operand);
      return moved;
    }
    WEFT_DEVICE bool keeps(int output) const {
      return selection.keeps(this->arguments.operands[output]);
    }
  };

  /// Reads the selectors first, so that a slot that no output keeps loads nothing else.
  static WEFT_DEVICE void run_selected(const Arguments& arguments, const Body& body,
                                       Offsets* offsets, typename Work::Fetched* raw) {
    const OperandArgument* selectors = arguments.operands + Policies::size;
    Selection<Shape::selectors> selections[Shape::unroll];
    const auto slot = [&](int i) {
      return SelectedSlot{{arguments, offsets[i], offsets[i].whole}, selections[i]};
    };
    WEFT_UNROLL
    for (int i = 0; i < Shape::unroll; ++i) {
      if (!offsets[i].idle) {
        selections[i].read(selectors, [&](int selector) {
          return selectors[selector].payload[0] +
                 to_signed(offsets[i].offset[Policies::size + selector]);
        });
      }
    }
    WEFT_UNROLL
    for (int i = 0; i < Shape::unroll; ++i) {
      if (!offsets[i].idle) {
        selections[i].decide(selectors);
        offsets[i].idle = !selections[i].keeps_any(arguments.operands, Body::Results::size);
      }
      if (!offsets[i].idle) {
        Work::start(slot(i), raw[i]);
      }
    }
    WEFT_UNROLL
    for (int i = 0; i < Shape::unroll; ++i) {
      if (!offsets[i].idle) {
        Work::finish(body, slot(i), raw[i]);
      }
    }
  }
};

}  // namespace weft::detail
