// Takes one vector of a line from memory through a body's `map`, and from its `finish` to memory.
//
// A body is a reducer's, or has the same members. Its `MapInputs` and `FinishInputs` say which of
// its `Parameters` each of those two takes.
#pragma once

#include "weft/device/lines/adding.hpp"
#include "weft/device/lines/arguments.hpp"
#include "weft/device/operands/pending_load.hpp"
#include "weft/device/reduce/cursor.hpp"
#include "weft/device/reduce/reducer.hpp"
#include "weft/device/teams/team.hpp"
#include "weft/device/vendors/tuple.hpp"

namespace weft::detail {

template <class Shape, class Policies, class Header>
using LineCursor = Cursor<Policies::size + Shape::selectors, Shape::rank, Header>;

template <class T, int Count>
WEFT_DEVICE Lanes<T, Count> repeated(const T& value) {
  return make_lanes<T>(IndicesUpTo<Count>{}, [&](int /*lane*/) { return value; });
}

/// Holds `Count` elements of each of the `Chosen` inputs while they are on their way.
template <class Body, class Policies, int Count, class Chosen,
          class = IndicesUpTo<Body::Results::size>>
class LineInputs;

template <class Body, class Policies, int Count, int... Input, int... Output>
class LineInputs<Body, Policies, Count, Indices<Input...>, Indices<Output...>> {
  static constexpr int outputs = sizeof...(Output);
  using Totals = Lanes<typename Body::Total, Count>;
  template <int Position>
  using Parameter = At<Position, typename Body::Parameters>;

 public:
  /// Starts the loads of the operands that `is_due` chooses.
  template <class Arguments, class Position, class Choice>
  WEFT_DEVICE void start([[maybe_unused]] const Arguments& arguments,
                         [[maybe_unused]] const Position& at, [[maybe_unused]] Choice is_due) {
    ((is_due(outputs + Input)
          ? weft::get<Input>(loads_).start(at.place(arguments, outputs + Input, true))
          : void()),
     ...);
  }

  template <class Arguments, class Position>
  WEFT_DEVICE void start(const Arguments& arguments, const Position& at) {
    start(arguments, at, [](int /*operand*/) { return true; });
  }

  /// Asks the cache for the first element of each operand that is in memory.
  template <class Arguments, class Position>
  static WEFT_DEVICE void prefetch([[maybe_unused]] const Arguments& arguments,
                                   [[maybe_unused]] const Position& at) {
    (((At<outputs + Input, Policies>::flags(arguments.operands[outputs + Input]) &
       (flag_of(Access::vector) | flag_of(Access::strided))) != 0
          ? prefetch_global(at.address[outputs + Input])
          : void()),
     ...);
  }

  template <class Arguments, class Position>
  WEFT_DEVICE Totals map(const Body& body, const Arguments& arguments, const Position& at) const {
    [[maybe_unused]] const auto values = converted(arguments, at);
    return make_lanes<typename Body::Total>(IndicesUpTo<Count>{}, [&]([[maybe_unused]] int lane) {
      return body.map(weft::get<Input>(values).lane[lane]...);
    });
  }

  /// Finishes each lane's total with its `count(lane)`, and stores the results.
  template <class Arguments, class Position, class Counter>
  WEFT_DEVICE void finish(const Body& body, const Arguments& arguments, const Position& at,
                          const Totals& totals, Counter count) const {
    [[maybe_unused]] const auto values = converted(arguments, at);
    TupleItems<Indices<Output...>, Lanes<At<Output, typename Body::Results>, Count>...> results;
    WEFT_UNROLL
    for (int lane = 0; lane < Count; ++lane) {
      const auto result = body.finish(totals.lane[lane], static_cast<i64>(count(lane)),
                                      weft::get<Input>(values).lane[lane]...);
      ((weft::get<Output>(results).lane[lane] = weft::get<Output>(result)), ...);
    }
    (OperandAccess<At<Output, Policies>, Count, GlobalMemory>::store(
         at.place(arguments, Output, true), weft::get<Output>(results)),
     ...);
  }

 private:
  template <class Arguments, class Position>
  WEFT_DEVICE auto converted([[maybe_unused]] const Arguments& arguments,
                             [[maybe_unused]] const Position& at) const {
    TupleItems<Indices<Input...>, Lanes<Parameter<Input>, Count>...> values;
    ((weft::get<Input>(values) = weft::get<Input>(loads_).template finish<Parameter<Input>>(
          at.place(arguments, outputs + Input, true))),
     ...);
    return values;
  }

  TupleItems<Indices<Input...>, PendingLoad<At<outputs + Input, Policies>, Count>...> loads_;
};

template <class Body, class Policies, int Count>
using MapInputs = LineInputs<Body, Policies, Count, typename Body::MapInputs>;
template <class Body, class Policies, int Count>
using FinishInputs = LineInputs<Body, Policies, Count, typename Body::FinishInputs>;

/// Returns where the element at `position` of a line is, given where the line starts.
template <class Position>
WEFT_DEVICE Position along_line(const typename Position::Arguments& arguments, Position start,
                                u64 position) {
  start.advance(position, arguments.axes[0].byte_strides);
  return start;
}

/// The same for a line that may be made of several axes, and then has under 2^31 elements.
template <class Position>
WEFT_DEVICE Position along_axes(const typename Position::Arguments& arguments, Position start,
                                u64 position) {
  if (arguments.header.reduced_rank == 1) {
    return along_line(arguments, start, position);
  }
  start.enter(arguments, 0, arguments.header.reduced_rank, static_cast<u32>(position));
  return start;
}

/// Returns the sum of `value` over this lane and the lower ones of its wave.
template <class Word>
WEFT_DEVICE Word running_sum_in_wave(Word value, u32 wave_size) {
  const u32 lane = thread_index() & (wave_size - 1);
  for (u32 step = 1; step < wave_size; step *= 2) {
    const Word lower = shuffle_value(value, (lane - step) & (wave_size - 1));
    value += lane >= step ? lower : 0;
  }
  return value;
}

}  // namespace weft::detail
