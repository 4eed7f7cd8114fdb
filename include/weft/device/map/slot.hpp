// The work on one slot, wherever its operands are: fetch, convert, call the function, store.
#pragma once

#include "weft/device/operands/access.hpp"
#include "weft/device/vendors/tuple.hpp"

namespace weft::detail {

/// `Body` has the type lists `Parameters` and `Results`, and a call that returns a tuple of the
/// results. `Policies` lists the outputs' operand policies, then the inputs'. A `Slot` has `whole`,
/// `place(operand)` in `Memory`, and `keeps(output)` if some outputs may be left unwritten.
template <class Body, class Policies, int Vector, class Memory,
          class = IndicesUpTo<Body::Results::size>, class = IndicesUpTo<Body::Parameters::size>>
class SlotWork;

template <class Body, class Policies, int Vector, class Memory, int... Output, int... Input>
class SlotWork<Body, Policies, Vector, Memory, Indices<Output...>, Indices<Input...>> {
  static constexpr int outputs = sizeof...(Output);

  template <int Operand>
  using AccessTo = OperandAccess<At<Operand, Policies>, Vector, Memory>;

 public:
  using Fetched = TupleItems<Indices<Input...>, typename AccessTo<outputs + Input>::Raw...>;

  template <class Slot>
  static WEFT_DEVICE void start([[maybe_unused]] const Slot& slot, [[maybe_unused]] Fetched& raw) {
    (AccessTo<outputs + Input>::fetch(slot.place(outputs + Input), weft::get<Input>(raw)), ...);
  }

  template <class Slot>
  static WEFT_DEVICE void finish(const Body& body, const Slot& slot,
                                 [[maybe_unused]] const Fetched& raw) {
    if constexpr (!has_indices || Vector == 1) {
      compute(body, slot, converted<Input>(slot, raw)...);
    } else if (slot.whole) {
      // Behind this branch, the compiler sees which positions share a block of random numbers.
      compute_lanes<Vector>(body, slot, converted<Input>(slot, raw)...);
    } else {
      compute_lanes<1>(body, slot, converted<Input>(slot, raw)...);
    }
  }

  /// Does `start` and `finish` at once, for shared memory, where loading ahead gains nothing.
  template <class Slot>
  static WEFT_DEVICE void run(const Body& body, const Slot& slot) {
    compute(
        body, slot,
        AccessTo<outputs + Input>::template load<At<Input, typename Body::Parameters>, Slot::whole>(
            slot.place(outputs + Input))...);
  }

 private:
  static constexpr bool has_indices = (At<outputs + Input, Policies>::is_index || ...);

  template <int Position, class Slot>
  static WEFT_DEVICE auto converted(const Slot& slot, const Fetched& raw) {
    return AccessTo<outputs + Position>::template convert<At<Position, typename Body::Parameters>>(
        slot.place(outputs + Position), weft::get<Position>(raw));
  }

  template <class Slot, class... Values>
  static WEFT_DEVICE void compute(const Body& body, const Slot& slot, const Values&... values) {
    if (slot.whole) {
      compute_lanes<Vector>(body, slot, values...);
    } else if constexpr (Vector > 1) {
      compute_lanes<1>(body, slot, values...);
    }
  }

  template <int Count, class Slot, class... Values>
  static WEFT_DEVICE void compute_lanes(const Body& body, const Slot& slot,
                                        const Values&... values) {
    TupleItems<Indices<Output...>, Lanes<At<Output, typename Body::Results>, Count>...> results;
    WEFT_UNROLL
    for (int lane = 0; lane < Count; ++lane) {
      const auto result = body(values.lane[lane]...);
      ((weft::get<Output>(results).lane[lane] = weft::get<Output>(result)), ...);
    }
    if constexpr (requires { slot.keeps(0); }) {
      ((slot.keeps(Output) ? AccessTo<Output>::store(slot.place(Output), weft::get<Output>(results))
                           : void()),
       ...);
    } else {
      (AccessTo<Output>::store(slot.place(Output), weft::get<Output>(results)), ...);
    }
  }
};

}  // namespace weft::detail
