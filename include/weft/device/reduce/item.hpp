// What both passes of a reduction do with an item: find it, combine a team's totals, store results.
#pragma once

#include "weft/device/operands/access.hpp"
#include "weft/device/reduce/cursor.hpp"
#include "weft/device/teams/team.hpp"
#include "weft/device/vendors/tuple.hpp"

namespace weft::detail {

/// A thread's place in its team.
struct TeamMember {
  u32 item;
  u32 rank;
  /// A thread with no work still joins the team's exchanges.
  bool has_work;

  static WEFT_DEVICE TeamMember of(const TeamLayout& teams) {
    u32 outer = thread_index();
    const u32 inner = teams.inner.split(outer);
    const u32 rank = teams.are_neighbours != 0 ? inner : outer;
    const u32 item =
        (block_index() * teams.per_block) + (teams.are_neighbours != 0 ? outer : inner);
    return {item, rank, rank < teams.size && item < teams.items};
  }

  WEFT_DEVICE bool leads() const { return has_work && rank == 0; }

  /// Combines the values of the team's threads. Only the leader gets the result.
  template <class T, class Combine>
  WEFT_DEVICE T reduce(const TeamLayout& teams, const T& value, Combine combine) const {
    return teams.are_neighbours != 0
               ? reduce_neighbours(value, combine, teams.size, rank, teams.wave_size)
               : reduce_spaced(value, combine, teams.size, rank, teams.per_block);
  }
};

/// Finishes `Count` totals and stores them at a cursor.
template <class Body, class Policies, int Count, class = IndicesUpTo<Body::Results::size>,
          class = typename Body::FinishInputs>
struct ResultWriter;

template <class Body, class Policies, int Count, int... Output, int... Scalar>
struct ResultWriter<Body, Policies, Count, Indices<Output...>, Indices<Scalar...>> {
  template <class Arguments, class Position>
  static WEFT_DEVICE void write(const Arguments& arguments, const Body& body,
                                const Position& cursor,
                                const Lanes<typename Body::Total, Count>& totals) {
    TupleItems<Indices<Output...>, Lanes<At<Output, typename Body::Results>, Count>...> results;
    WEFT_UNROLL
    for (int lane = 0; lane < Count; ++lane) {
      const auto result = body.finish(totals.lane[lane], arguments.header.reduced_count,
                                      scalar<Scalar>(arguments)...);
      ((weft::get<Output>(results).lane[lane] = weft::get<Output>(result)), ...);
    }
    (OperandAccess<At<Output, Policies>, Count, GlobalMemory>::store(
         cursor.place(arguments, Output, true), weft::get<Output>(results)),
     ...);
  }

 private:
  template <int Input, class Arguments>
  static WEFT_DEVICE auto scalar(const Arguments& arguments) {
    constexpr int operand = sizeof...(Output) + Input;
    return OperandAccess<At<operand, Policies>, 1, GlobalMemory>::template load<
               At<Input, typename Body::Parameters>, false>(
               Place{arguments.operands[operand], 0, 0, false})
        .lane[0];
  }
};

}  // namespace weft::detail
