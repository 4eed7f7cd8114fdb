// The GPU map over the sets of a list: each block finds its set, then does what MapKernel would.
#pragma once

#include "weft/device/lists/table.hpp"
#include "weft/device/map/kernel.hpp"

namespace weft::detail {

/// `Shape` has a rank of 1. The arguments take up to `Bytes`.
template <class Body, class Shape, class Policies, int Bytes>
class ListMapKernel {
  using SetKernel = MapKernel<Body, Shape, Policies>;

 public:
  using Arguments = ListArguments<typename SetKernel::Arguments, Bytes>;

  static WEFT_DEVICE void run(const Arguments& arguments, const Body& body) {
    typename SetKernel::Arguments own = arguments.common;
    const TableEntry entry = enter_set(arguments, own);
    MapHeader& header = own.header;
    header.row_elements = entry.elements;
    header.vectors_per_row = entry.elements / Shape::vector;
    header.lane_spacing = header.slot_spacing < Shape::vector ? header.vectors_per_row : 1;
    const u32 vectors =
        fewest_vectors<Shape::vector>(entry.elements, header.peel_mask >> header.peel_shift);
    const u32 slots = entry.elements - (vectors * (Shape::vector - 1));
    const u32 start = entry.block * header.slots_per_block;
    const u32 end = start + header.slots_per_block < slots ? start + header.slots_per_block : slots;

    honour(header.dependence);
    WEFT_NO_UNROLL
    for (u32 first = start + thread_index(); first < end;
         first += Shape::unroll * block_threads()) {
      SetKernel::run_slots(own, body, first, end);
    }
  }
};

}  // namespace weft::detail
