// One thread's loop over its share of a reduction.
#pragma once

#include "weft/device/operands/pending_load.hpp"
#include "weft/device/reduce/item.hpp"
#include "weft/device/reduce/reducer.hpp"

namespace weft::detail {

template <int Operands, int Rank>
struct Share {
  const ReduceArguments<Operands, Rank>& arguments;
  /// The position of the item's slot.
  const Cursor<Operands, Rank>& start;
  u32 part;
  u32 rank;
};

/// Whether a whole batch goes to one `map_batch`, to save calls of `combine`. It must fit in
/// registers, and the reducer must not take positions, which would not rise in equal steps.
template <class Body, class Shape, int Count, int Unroll>
inline constexpr bool maps_whole_batches =
    !Shape::across && Body::wants_long_batches && !Body::takes_position && Count > 1 &&
    Count* Unroll <= 32;

/// Folds one thread's share of a part. `Inputs` has the policy of each of the body's parameters. A
/// thread loads `Unroll` steps, which make a batch, before it waits.
template <class Body, class Shape, int Operands, class Inputs, int Unroll,
          class = IndicesUpTo<Body::Parameters::size>>
class PartFolder;

template <class Body, class Shape, int Operands, class Inputs, int Unroll, int... Input>
class PartFolder<Body, Shape, Operands, Inputs, Unroll, Indices<Input...>> {
  static constexpr int outputs = Body::Results::size;
  static constexpr int lanes = Shape::lanes;

  using Arguments = ReduceArguments<Operands, Shape::rank>;
  using Position = Cursor<Operands, Shape::rank>;
  using Work = Share<Operands, Shape::rank>;
  using Total = typename Body::Total;
  using Totals = Lanes<Total, lanes>;

 public:
  static WEFT_DEVICE void fold_vectors(const Work& share, const Body& body, Totals& totals) {
    fold_part<Shape::vector>(share, share.arguments.header.vectors, body, totals);
  }

  static WEFT_DEVICE void fold_singles([[maybe_unused]] const Work& share,
                                       [[maybe_unused]] const Body& body,
                                       [[maybe_unused]] Totals& totals) {
    if constexpr (!Shape::across && Shape::vector > 1) {
      fold_part<1>(share, share.arguments.header.singles, body, totals);
    }
  }

 private:
  template <int Which>
  using Parameter = At<Which, typename Body::Parameters>;

  /// `Count` elements of each input, on their way from memory.
  template <int Count>
  struct Step {
    Position position;
    TupleItems<Indices<Input...>, PendingLoad<At<Input, Inputs>, Count>...> loads;

    WEFT_DEVICE void fetch([[maybe_unused]] const Arguments& arguments) {
      (weft::get<Input>(loads).start(position.place(arguments, outputs + Input, Count > 1)), ...);
    }

    template <int Which>
    WEFT_DEVICE Lanes<Parameter<Which>, Count> values(const Arguments& arguments) const {
      return weft::get<Which>(loads).template finish<Parameter<Which>>(
          position.place(arguments, outputs + Which, Count > 1));
    }
  };

  template <class Source>
  static WEFT_DEVICE Totals each_lane(const Source& total) {
    return make_lanes<Total>(IndicesUpTo<lanes>{}, total);
  }

  /// Moves from the start of a row to one of its steps.
  template <int Count>
  static WEFT_DEVICE void enter_row(const Arguments& arguments, Position& position, u32 step) {
    if constexpr (!Shape::across && Shape::vector > 1) {
      const ReduceHeader& header = arguments.header;
      u32 head = 0;
      if constexpr (Body::inputs > 0) {
        const auto row = static_cast<u32>(position.address[outputs]);
        head = ((0 - row) & header.peel_mask) >> header.peel_shift;
      }
      step = Count > 1 ? head + (step * header.slot_spacing)
                       : step + (step < head ? 0 : header.row_vector_elements);
    }
    position.advance(step, arguments.axes[0].byte_strides);
  }

  /// Locates a batch's steps, which start at `first` and lie a team apart. They share each branch.
  template <int Count>
  static WEFT_DEVICE void locate(const Work& share, const Steps& steps, u32 first,
                                 Step<Count>* batch) {
    const Arguments& arguments = share.arguments;
    u32 in_row[Unroll];
    WEFT_UNROLL
    for (int i = 0; i < Unroll; ++i) {
      batch[i].position = share.start;
      in_row[i] = first + (i * arguments.header.teams.size);
    }
    if constexpr (Shape::has_outer_axes) {
      if (arguments.header.reduced_rank != 1) {
        locate_in_rows(arguments, steps, in_row, batch);
        return;
      }
    }
    WEFT_UNROLL
    for (int i = 0; i < Unroll; ++i) {
      enter_row<Count>(arguments, batch[i].position, in_row[i]);
    }
  }

  template <int Count>
  static WEFT_DEVICE void locate_in_rows(const Arguments& arguments, const Steps& steps,
                                         u32* in_row, Step<Count>* batch) {
    const int rank = arguments.header.reduced_rank;
    u32 row[Unroll];
    WEFT_UNROLL
    for (int i = 0; i < Unroll; ++i) {
      row[i] = in_row[i];
      in_row[i] = steps.in_row.split(row[i]);
    }
    WEFT_NO_UNROLL
    for (int axis = 1; axis < rank - 1; ++axis) {
      WEFT_UNROLL
      for (int i = 0; i < Unroll; ++i) {
        batch[i].position.advance(arguments.axes[axis].extent.split(row[i]),
                                  arguments.axes[axis].byte_strides);
      }
    }
    WEFT_UNROLL
    for (int i = 0; i < Unroll; ++i) {
      batch[i].position.advance(row[i], arguments.axes[rank - 1].byte_strides);
      enter_row<Count>(arguments, batch[i].position, in_row[i]);
    }
  }

  template <int Count>
  static WEFT_DEVICE void fold_part(const Work& share, const Steps& steps, const Body& body,
                                    Totals& totals) {
    const Arguments& arguments = share.arguments;
    const u32 team = arguments.header.teams.size;
    const u32 begin = share.part * steps.per_part;
    const u32 end = begin + steps.per_part < steps.count ? begin + steps.per_part : steps.count;
    WEFT_NO_UNROLL
    for (u32 first = begin + share.rank; first < end; first += Unroll * team) {
      const auto has = [&](int i) { return i == 0 || first + (i * team) < end; };
      Step<Count> batch[Unroll];
      locate(share, steps, first, batch);
      WEFT_UNROLL
      for (int i = 0; i < Unroll; ++i) {
        if (has(i)) {
          batch[i].fetch(arguments);
        }
      }
      if constexpr (Shape::across && Body::is_batched) {
        if (has(Unroll - 1) && (!Body::takes_position || arguments.header.reduced_rank == 1)) {
          totals =
              combine_lanes(body, totals, map_columns(body, values_of<Input>(arguments, batch)...));
          continue;
        }
      }
      if constexpr (maps_whole_batches<Body, Shape, Count, Unroll>) {
        if (has(Unroll - 1)) {
          totals = combine_lanes(
              body, totals,
              map_step<Count * Unroll>(body, joined_values<Input>(arguments, batch)...));
          continue;
        }
      }
      // A batch has a total of its own, which keeps the chain of roundings short.
      Totals batch_total = map_step<Count>(body, batch[0].template values<Input>(arguments)...);
      WEFT_UNROLL
      for (int i = 1; i < Unroll; ++i) {
        if (has(i)) {
          batch_total =
              combine_lanes(body, batch_total,
                            map_step<Count>(body, batch[i].template values<Input>(arguments)...));
        }
      }
      totals = combine_lanes(body, totals, batch_total);
    }
  }

  template <int Which, int Count>
  static WEFT_DEVICE auto joined_values(const Arguments& arguments, const Step<Count>* batch) {
    const auto steps = values_of<Which>(arguments, batch);
    return make_lanes<Parameter<Which>>(IndicesUpTo<Count * Unroll>{}, [&](int i) {
      return steps.lane[i / Count].lane[i % Count];
    });
  }

  template <int Count, class... Values>
  static WEFT_DEVICE Totals map_step(const Body& body, const Values&... values) {
    if constexpr (Shape::across) {
      return each_lane([&]([[maybe_unused]] int lane) { return body.map(values.lane[lane]...); });
    } else {
      return {{body.template map_batch<Count>(values...)}};
    }
  }

  template <int Which, int Count>
  static WEFT_DEVICE auto values_of(const Arguments& arguments, const Step<Count>* batch) {
    return make_lanes<Lanes<Parameter<Which>, Count>>(
        IndicesUpTo<Unroll>{}, [&](int i) { return batch[i].template values<Which>(arguments); });
  }

  template <class T>
  static WEFT_DEVICE Lanes<T, Unroll> column_of(const Lanes<Lanes<T, lanes>, Unroll>& rows,
                                                int lane) {
    return make_lanes<T>(IndicesUpTo<Unroll>{}, [&](int i) { return rows.lane[i].lane[lane]; });
  }

  template <class... Rows>
  static WEFT_DEVICE Totals map_columns(const Body& body, const Rows&... rows) {
    return each_lane(
        [&](int lane) { return body.template map_batch<Unroll>(column_of(rows, lane)...); });
  }
};

}  // namespace weft::detail
