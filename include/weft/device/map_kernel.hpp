// The GPU map for operands whose rows all run the same way: each thread takes its slots straight
// from global memory. One body serves lambdas and source text, for every vendor.
#pragma once

#include "weft/device/offsets.hpp"
#include "weft/device/slot.hpp"

namespace weft::detail {

/// `Body` and `Policies` are as for SlotWork.
template <class Body, class Shape, class Policies>
class MapKernel {
 public:
  using Arguments = MapArguments<typename Shape::Offset, Policies::size, Shape::rank>;

  static WEFT_DEVICE void run(const Arguments& arguments, const Body& body) {
    const MapHeader& header = arguments.header;
    honour(header.dependence);
    const u32 block_start = block_index() * header.slots_per_block;
    const u32 block_end = block_start + header.slots_per_block;
    const u32 end = block_end < header.slots ? block_end : header.slots;
    const u32 first = block_start + thread_index();

    if (first >= end) {
      return;
    }

    // Every load is issued before the first result is needed.
    Offsets offsets[Shape::unroll];
    typename Work::Fetched raw[Shape::unroll];
    WEFT_UNROLL
    for (int i = 0; i < Shape::unroll; ++i) {
      offsets[i].idle = i != 0 && first + (i * block_threads()) >= end;
      if (!offsets[i].idle) {
        offsets[i] = locate<Shape>(arguments, first + (i * block_threads()));
      }
      if (!offsets[i].idle) {
        Work::start(Slot{arguments, offsets[i], offsets[i].whole}, raw[i]);
      }
    }
    WEFT_UNROLL
    for (int i = 0; i < Shape::unroll; ++i) {
      if (!offsets[i].idle) {
        Work::finish(body, Slot{arguments, offsets[i], offsets[i].whole}, raw[i]);
      }
    }
  }

 private:
  using Work = SlotWork<Body, Policies, Shape::vector, GlobalMemory>;
  using Offsets = SlotOffsets<typename Shape::Offset, Policies::size>;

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
};

}  // namespace weft::detail
