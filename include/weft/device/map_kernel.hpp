// The GPU map: the one kernel body behind lambdas and source text, for every vendor.
#pragma once

#include "weft/device/access.hpp"
#include "weft/device/offsets.hpp"
#include "weft/device/tuple.hpp"

namespace weft::detail {

/// `Body` has the lists `Parameters` and `Results`, and a call from the one to a tuple of the
/// other. `Policies` lists the outputs' operand policies, then the inputs'.
template <class Body, class Shape, class Policies, class = IndicesUpTo<Body::Results::size>,
          class = IndicesUpTo<Body::Parameters::size>>
class MapKernel;

template <class Body, class Shape, class Policies, int... Output, int... Input>
class MapKernel<Body, Shape, Policies, Indices<Output...>, Indices<Input...>> {
 public:
  using Arguments = MapArguments<typename Shape::Offset, Policies::size, Shape::rank>;

  static WEFT_DEVICE void run(const Arguments& arguments, const Body& body) {
    const MapHeader& header = arguments.header;
    const u32 block_start = block_index() * header.slots_per_block;
    const u32 block_end = block_start + header.slots_per_block;
    const u32 end = block_end < header.slots ? block_end : header.slots;
    const u32 first = block_start + thread_index();

    if (first >= end) {
      return;
    }

    // Every load is issued before the first result is needed.
    Slot slots[Shape::unroll];
    WEFT_UNROLL
    for (int i = 0; i < Shape::unroll; ++i) {
      if (i == 0 || first + (i * block_threads()) < end) {
        start(arguments, first + (i * block_threads()), slots[i]);
      }
    }
    WEFT_UNROLL
    for (int i = 0; i < Shape::unroll; ++i) {
      if (i == 0 || first + (i * block_threads()) < end) {
        finish(arguments, body, slots[i]);
      }
    }
  }

 private:
  static constexpr int vector = Shape::vector;
  static constexpr int outputs = sizeof...(Output);

  template <int Operand>
  using AccessTo = OperandAccess<At<Operand, Policies>, vector>;

  struct Slot {
    SlotOffsets<typename Shape::Offset, Policies::size> offsets;
    TupleItems<Indices<Input...>, typename AccessTo<outputs + Input>::Raw...> raw;
  };

  static WEFT_DEVICE bool is_whole(const Arguments& arguments, const Slot& slot) {
    return vector == 1 || slot.offsets.column < arguments.header.vectors_per_row;
  }

  static WEFT_DEVICE Place place(const Arguments& arguments, const Slot& slot, int operand) {
    return {arguments.operands[operand],
            arguments.operands[operand].payload[0] + to_signed(slot.offsets.offset[operand]),
            to_signed(arguments.axes[0].byte_strides[operand]), is_whole(arguments, slot)};
  }

  static WEFT_DEVICE void start(const Arguments& arguments, u32 index, Slot& slot) {
    slot.offsets = locate<vector, Shape::fixed_rank>(arguments, index);
    (AccessTo<outputs + Input>::fetch(place(arguments, slot, outputs + Input),
                                      weft::get<Input>(slot.raw)),
     ...);
  }

  static WEFT_DEVICE void finish(const Arguments& arguments, const Body& body, const Slot& slot) {
    compute(arguments, body, slot,
            AccessTo<outputs + Input>::template convert<At<Input, typename Body::Parameters>>(
                place(arguments, slot, outputs + Input), weft::get<Input>(slot.raw))...);
  }

  template <class... Values>
  static WEFT_DEVICE void compute(const Arguments& arguments, const Body& body, const Slot& slot,
                                  const Values&... values) {
    if (is_whole(arguments, slot)) {
      compute_lanes<vector>(arguments, body, slot, values...);
    } else if constexpr (vector > 1) {
      compute_lanes<1>(arguments, body, slot, values...);
    }
  }

  template <int Count, class... Values>
  static WEFT_DEVICE void compute_lanes(const Arguments& arguments, const Body& body,
                                        const Slot& slot, const Values&... values) {
    TupleItems<Indices<Output...>, Lanes<At<Output, typename Body::Results>, Count>...> results;
    WEFT_UNROLL
    for (int lane = 0; lane < Count; ++lane) {
      const auto result = body(values.lane[lane]...);
      ((weft::get<Output>(results).lane[lane] = weft::get<Output>(result)), ...);
    }
    (AccessTo<Output>::store(place(arguments, slot, Output), weft::get<Output>(results)), ...);
  }
};

}  // namespace weft::detail
