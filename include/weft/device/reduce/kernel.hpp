// The GPU reduction, as arguments.hpp describes it. One body serves every schedule, prebuilt
// reducers and source text, every vendor and both wave sizes.
#pragma once

#include "weft/device/reduce/fold.hpp"

namespace weft::detail {

/// Without `OuterAxes` there is one reduced axis, which takes fewer registers.
template <bool Across, int Vector, int Unroll, int Rank, bool OuterAxes>
struct ReduceShape {
  static constexpr bool across = Across;
  static constexpr int vector = Vector;
  static constexpr int unroll = Unroll;
  static constexpr int rank = Rank;
  static constexpr bool has_outer_axes = OuterAxes;
  /// The number of outputs that a thread works on.
  static constexpr int lanes = Across ? Vector : 1;
};

/// Runs the second pass, which combines the parts of each output. An item is one output.
template <class Body, int Rank, class Policies>
WEFT_DEVICE void combine_partials(const ReduceArguments<Policies::size, Rank>& arguments,
                                  const Body& body) {
  using Total = typename Body::Total;
  const ReduceHeader& header = arguments.header;
  const TeamMember member = TeamMember::of(header.teams);
  const auto combine = [&](const Total& a, const Total& b) { return body.combine(a, b); };
  const auto partial = [&](u32 part) {
    const u64 position = (u64{part} * header.teams.items) + member.item;
    return load_value<GlobalMemory, Total>(header.partials + (position * padded_size<Total>));
  };
  u32 lane = member.item;
  auto cursor =
      Cursor<Policies::size, Rank>::at_kept_slot(arguments, header.kept_slots.split(lane));
  cursor.advance(lane, arguments.lane_strides);

  honour(header.dependence);
  const Total share = fold_share(body.identity(), combine, partial, member.rank, header.teams.size,
                                 member.has_work ? header.parts_to_combine : 0);
  const Total total = member.reduce(header.teams, share, combine);
  if (member.leads()) {
    ResultWriter<Body, Policies, 1>::write(arguments, body, cursor, {{total}});
  }
}

/// `Body` is a ReducerBody. `Policies` covers the outputs, the inputs and the position operand.
template <class Body, class Shape, class Policies, class = IndicesUpTo<Body::Parameters::size>>
class ReduceKernel;

template <class Body, class Shape, class Policies, int... Input>
class ReduceKernel<Body, Shape, Policies, Indices<Input...>> {
 public:
  using Arguments = ReduceArguments<Policies::size, Shape::rank>;

  static WEFT_DEVICE void run(const Arguments& arguments, const Body& body) {
    const ReduceHeader& header = arguments.header;
    const TeamMember member = TeamMember::of(header.teams);
    u32 part = member.item;
    const u32 slot = header.kept_slots.split(part);
    const Position start = Position::at_kept_slot(arguments, slot);

    honour(header.dependence);
    Totals totals =
        make_lanes<Total>(IndicesUpTo<lanes>{}, [&](int /*lane*/) { return body.identity(); });
    if (member.has_work) {
      fold({arguments, start, part, member.rank}, body, totals);
    }
    totals = member.reduce(header.teams, totals, [&](const Totals& a, const Totals& b) {
      return combine_lanes(body, a, b);
    });
    if (!member.leads()) {
      return;
    }
    if (header.partials == 0) {
      ResultWriter<Body, Policies, lanes>::write(arguments, body,
                                                 Position::at_kept_slot(arguments, slot), totals);
      return;
    }
    WEFT_UNROLL
    for (int lane = 0; lane < lanes; ++lane) {
      const u64 position = (u64{(part * lanes) + lane} * header.kept_slots.divisor) + slot;
      store_value<GlobalMemory>(totals.lane[lane],
                                header.partials + (position * padded_size<Total>));
    }
  }

  /// Runs the pass that the arguments ask for. Source text compiles faster as one kernel than two.
  static WEFT_DEVICE void run_either_pass(const Arguments& arguments, const Body& body) {
    if (arguments.header.parts_to_combine == 0) {
      run(arguments, body);
    } else {
      combine_partials<Body, Shape::rank, Policies>(arguments, body);
    }
  }

  /// Folds one thread's share, before its team combines their totals.
  static WEFT_DEVICE void fold(const Share<Policies::size, Shape::rank>& share, const Body& body,
                               Lanes<typename Body::Total, Shape::lanes>& totals) {
    if constexpr (branches_before_loop()) {
      const u32 flags = share.arguments.operands[outputs].flags;
      with_type<At<outputs, Policies>::dtypes>(flags, [&](auto type) {
        using Stored = typename decltype(type)::Type;
        constexpr int unroll = lone_input_unroll(Shape::vector, sizeof(Stored));
        using Adjacent = FixedOperand<dtype_of<Stored>, Access::vector, widest_access>;
        // A run-time operand packs its elements into words. With positions to hold too, a register
        // for each element would cost the adjacent loop a third of its resident threads.
        using Apart =
            Conditional<Body::takes_position && !Shape::across,
                        RuntimeOperand<set_of(dtype_of<Stored>), false, flag_of(Access::strided)>,
                        FixedOperand<dtype_of<Stored>, Access::strided, alignof(Stored)>>;
        if ((flags & flag_of(Access::vector)) != 0) {
          Folder<List<Adjacent, IndexOperand>, unroll>::fold_vectors(share, body, totals);
        } else {
          Folder<List<Apart, IndexOperand>, unroll>::fold_vectors(share, body, totals);
        }
        Folder<List<Apart, IndexOperand>, unroll>::fold_singles(share, body, totals);
      });
    } else {
      using Own = Folder<List<At<outputs + Input, Policies>...>, Shape::unroll>;
      Own::fold_vectors(share, body, totals);
      Own::fold_singles(share, body, totals);
    }
  }

 private:
  static constexpr int outputs = Body::Results::size;
  static constexpr int lanes = Shape::lanes;

  using Total = typename Body::Total;
  using Totals = Lanes<Total, lanes>;
  using Position = Cursor<Policies::size, Shape::rank>;
  template <class Inputs, int Unroll>
  using Folder = PartFolder<Body, Shape, Policies::size, Inputs, Unroll>;

  /// A prebuilt reducer's only input gets a loop for each dtype and access. Branches within the
  /// loop would take a third more registers, and so leave fewer bytes in flight.
  static constexpr bool branches_before_loop() {
    if constexpr (Body::inputs == 1) {
      return !At<outputs, Policies>::is_fixed && !At<outputs, Policies>::shares_conversions;
    } else {
      return false;
    }
  }
};

}  // namespace weft::detail
