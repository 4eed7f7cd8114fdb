// Loads and maps some elements of a segment, whose inputs may be indexed.
#pragma once

#include "weft/device/lines/inputs.hpp"

namespace weft::detail {

template <class Body, class Shape, class Policies>
class SegmentElements {
 public:
  using Position = LineCursor<Shape, Policies, SegmentHeader>;
  using Arguments = typename Position::Arguments;

  /// The bytes that a thread loads for one step along a line.
  static constexpr int step_bytes = (Shape::vector * Shape::input_bytes) + (8 * Shape::selectors);

  WEFT_DEVICE SegmentElements(const Arguments& arguments, const Body& body)
      : arguments_(arguments), body_(body) {
    WEFT_UNROLL
    for (int operand = 0; operand < values + Shape::selectors; ++operand) {
      described_.operands[operand] = arguments.operands[operand];
    }
    described_ = Shape::with_what_is_known(described_);
  }

  /// Goes on by some elements in a line that is dense. A compiled kernel then knows the strides.
  WEFT_DEVICE Position along_dense_line(Position at, u64 elements) const {
    advance(at, elements, IndicesUpTo<values>{});
    WEFT_UNROLL
    for (int selector = values; selector < values + Shape::selectors; ++selector) {
      const u32 bytes = described_.operands[selector].flags & selector_bytes;
      at.address[selector] += elements * (bytes != 0 ? bytes : stride_of(selector));
    }
    return at;
  }

  /// Maps up to `Count` elements, as long as `has(i)` holds, and calls `take(i, total)` for each.
  /// Element i is at `place_of(i)`. One whose index is out of range gives the identity.
  template <int Count, class Has, class Locator, class Take>
  WEFT_DEVICE void map(Has has, Locator place_of, Take take) const {
    const OperandArgument* const selectors = described_.operands + values;
    [[maybe_unused]] Selection<Shape::selectors> selection[Count];
    MapInputs<Body, Policies, Shape::vector> loads[Count];
    bool is_taken[Count];
    WEFT_UNROLL
    for (int i = 0; i < Count; ++i) {
      is_taken[i] = has(i);
      if (is_taken[i]) {
        const Position at = place_of(i);
        if constexpr (Shape::selectors != 0) {
          selection[i].read(selectors, [&](int number) { return at.address[values + number]; });
        }
        loads[i].start(arguments_, at, [&](int operand) { return !is_moved(operand); });
      }
    }
    if constexpr (Shape::selectors != 0) {
      WEFT_UNROLL
      for (int i = 0; i < Count; ++i) {
        if (is_taken[i]) {
          selection[i].decide(selectors);
          is_taken[i] = selection[i].keeps(described_.operands[0]);
        }
        if (is_taken[i]) {
          Position at = place_of(i);
          WEFT_UNROLL
          for (int operand = 0; operand < values; ++operand) {
            at.address[operand] += selection[i].shift(described_.operands[operand]);
          }
          loads[i].start(arguments_, at, [&](int operand) { return is_moved(operand); });
        }
      }
    }
    WEFT_UNROLL
    for (int i = 0; i < Count; ++i) {
      // Leaving the loop takes a branch, which keeps ptxas from using one load before the next
      // starts.
      if (!has(i)) {
        return;
      }
      take(i, is_taken[i] ? loads[i].map(body_, arguments_, place_of(i))
                          : repeated<typename Body::Total, Shape::vector>(body_.identity()));
    }
  }

 private:
  static constexpr int values = Policies::size;

  struct Described {
    OperandArgument operands[values + Shape::selectors];
  };

  WEFT_DEVICE bool is_moved(int operand) const {
    return Shape::selectors != 0 && described_.operands[operand].selection >> max_selectors != 0;
  }
  WEFT_DEVICE u64 stride_of(int operand) const { return arguments_.axes[0].byte_strides[operand]; }

  template <int... Operand>
  WEFT_DEVICE void advance(Position& at, u64 elements, Indices<Operand...> /*operands*/) const {
    ((at.address[Operand] +=
      elements * (At<Operand, Policies>::accesses != flag_of(Access::strided)
                      ? stride_of(Operand)
                      : (is_moved(Operand) ? 0 : widest_element(At<Operand, Policies>::dtypes)))),
     ...);
  }

  const Arguments& arguments_;
  const Body& body_;
  Described described_;
};

}  // namespace weft::detail
