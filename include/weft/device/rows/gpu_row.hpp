// One thread of a fusion's row kernel. A row is the elements that are reduced into one output, and
// a team of threads in each block of a cluster shares it. A vector lies along the row, or has one
// element from each of several rows. RowVariant says what each member of `Shape` means.
#pragma once

#include "weft/device/rows/exchange.hpp"
#include "weft/device/rows/share.hpp"
#include "weft/device/vendors/tuple.hpp"

namespace weft::detail {

template <class Shape, class Policies>
class Row : public RowExchange<Shape> {
 public:
  /// From the header, a row kernel reads only the items, ranks, reduced count and dependence.
  using Arguments = typename RowCursor<Shape, Policies>::Arguments;

  static constexpr int lanes = Shape::kept_lanes;

  WEFT_DEVICE explicit Row(const Arguments& arguments) : arguments_(arguments) {
    constexpr u32 span = Shape::side_by_side * Shape::team;
    const u32 group =
        (block_index() / Shape::cluster * (Shape::threads / span)) + (thread_index() / span);
    const u32 item = (group * Shape::side_by_side) + (thread_index() % Shape::side_by_side);
    rank_ = (block_index() % Shape::cluster * Shape::team) +
            (thread_index() / Shape::side_by_side % Shape::team);
    // A team past the last row has no elements, but still joins the exchanges.
    const bool exists = item < arguments.header.teams.items;
    start_ = Position::at_kept_slot(arguments, exists ? item : 0);
    length_ = exists ? static_cast<u32>(arguments.header.reduced_count) : 0;
    if constexpr (Shape::peeled >= 0) {
      constexpr u32 size = widest_element(At<Shape::peeled, Policies>::dtypes);
      head_ = (0 - static_cast<u32>(start_.address[Shape::peeled])) / size % Shape::vector;
      head_ = head_ < length_ ? head_ : length_;
    }
    honour(arguments.header.dependence);
    if constexpr (Shape::selectors != 0) {
      if (!select_row<Shape, Policies>(arguments, start_, selection_)) {
        length_ = 0;
        head_ = 0;
      }
    }
  }

  WEFT_DEVICE RowShare<Shape, Policies, false> vectors() const {
    return {arguments_, start_, selection_, rank_, vector_steps(), head_, 0};
  }

  WEFT_DEVICE RowShare<Shape, Policies, true> singles() const {
    const u32 middle = vector_steps() * Shape::vector;
    return {arguments_, start_, selection_, rank_, length_ - middle, head_, middle};
  }

  /// Loads an input that is the same all along the row.
  template <int Operand, class T>
  WEFT_DEVICE void load(Lanes<T, lanes>& values) const {
    if (Shape::selectors == 0 || length_ != 0) {
      values = AccessTo<Operand>::template load<T, true>(start_.place(arguments_, Operand, true));
    } else {
      values = {};
    }
  }

  template <int Operand, class T>
  WEFT_DEVICE void store(const Lanes<T, lanes>& values) const {
    if constexpr (Shape::selectors != 0) {
      if (!selection_.keeps(arguments_.operands[Operand])) {
        return;
      }
    }
    if (rank_ == 0 && length_ != 0) {
      AccessTo<Operand>::store(start_.place(arguments_, Operand, true), values);
    }
  }

  template <class Body>
  static WEFT_DEVICE auto identity(const Body& body) {
    return make_lanes<typename Body::Total>(IndicesUpTo<lanes>{},
                                            [&](int /*lane*/) { return body.identity(); });
  }

  template <class Body, class T, class Totals>
  WEFT_DEVICE void finish(const Body& body, Lanes<T, lanes>& values, const Totals& totals) const {
    WEFT_UNROLL
    for (int lane = 0; lane < lanes; ++lane) {
      values.lane[lane] =
          weft::get<0>(body.finish(totals.lane[lane], arguments_.header.reduced_count));
    }
  }

 private:
  using Position = RowCursor<Shape, Policies>;
  template <int Operand>
  using AccessTo = OperandAccess<At<Operand, Policies>, lanes, GlobalMemory>;

  WEFT_DEVICE u32 vector_steps() const {
    return Shape::is_across ? length_ : (length_ - head_) / Shape::vector;
  }

  const Arguments& arguments_;
  Position start_;
  Selection<Shape::selectors> selection_;
  u32 rank_;
  u32 length_;
  u32 head_ = 0;
};

}  // namespace weft::detail
