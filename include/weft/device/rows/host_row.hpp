// A fusion's row kernel on the CPU, with the members that gpu_row.hpp has. One thread has the whole
// row, and reads it from the cache in each later pass. Each lane has a total of its own, so that
// every loop over the lanes vectorises.
#pragma once

#include "weft/device/memory/dense_blocks.hpp"
#include "weft/device/memory/lanes.hpp"
#include "weft/device/operands/policies.hpp"
#include "weft/device/rows/selected_row.hpp"
#include "weft/device/teams/team.hpp"
#include "weft/device/vendors/tuple.hpp"

namespace weft::detail {

template <class Shape, class Policies, int Count>
class RowShare {
  using Position = RowCursor<Shape, Policies>;
  using Arguments = typename Position::Arguments;

 public:
  static constexpr int lanes = Count;
  static constexpr int slots = 1;

  template <int Operand>
  struct Load {};

  RowShare(const Arguments& arguments, const Position& start,
           const Selection<Shape::selectors>& selection, u32 first, u32 end)
      : arguments_(arguments),
        start_(start),
        selection_(selection),
        first_(first),
        end_(end),
        element_(first) {}

  void first_chunk() { element_ = first_; }
  void next_chunk() { element_ += Count; }
  bool has(int /*slot*/) const { return element_ < end_; }

  template <int Operand>
  void fetch(Load<Operand>& /*load*/, int /*slot*/) const {}

  template <int Operand, class T>
  void convert(Lanes<T, Count>& values, Load<Operand> /*load*/, int /*slot*/) const {
    using Policy = At<Operand, Policies>;
    using Stored = TypeOf<first_of(Policy::dtypes)>;
    if constexpr (Policy::accesses == flag_of(Access::scalar)) {
      InMemory<Stored> scalar;
      __builtin_memcpy(static_cast<void*>(&scalar), arguments_.operands[Operand].payload,
                       sizeof(scalar));
      values.lane[0] = weft::cast<T>(from_memory<Stored>(scalar));
    } else {
      for_each_lane<Operand, InMemory<Stored>>([&](int lane, const InMemory<Stored>* element) {
        if constexpr (Policy::is_index) {
          values.lane[lane] = weft::cast<T>(reinterpret_cast<i64>(element));
        } else {
          values.lane[lane] = weft::cast<T>(from_memory<Stored>(read_components(element)));
        }
      });
    }
  }

  template <class Body, class Totals, class T>
  void accumulate(const Body& body, Totals& totals, const Lanes<T, Count>& values,
                  int /*slot*/) const {
    for (int i = 0; i < Count; ++i) {
      if constexpr (Body::takes_position) {
        totals.lane[i] = body.combine(totals.lane[i], body.map(values.lane[i], element_ + i));
      } else {
        totals.lane[i] = body.combine(totals.lane[i], body.map(values.lane[i]));
      }
    }
  }

  template <int Operand, class T>
  void store(const Lanes<T, Count>& values, int /*slot*/) const {
    if constexpr (Shape::selectors != 0) {
      if (!selection_.keeps(arguments_.operands[Operand])) {
        return;
      }
    }
    using Stored = TypeOf<first_of(At<Operand, Policies>::dtypes)>;
    for_each_lane<Operand, Stored>([&](int lane, Stored* element) {
      write_components(element, weft::cast<Stored>(values.lane[lane]));
    });
  }

 private:
  // NOLINTBEGIN(performance-no-int-to-ptr)
  template <int Operand, class Stored, class Visitor>
  void for_each_lane(Visitor visit) const {
    const u64 start = start_.address[Operand];
    const i64 stride = arguments_.lane_strides[Operand];
    for (i64 lane = 0; lane < Count; ++lane) {
      if constexpr (At<Operand, Policies>::accesses == flag_of(Access::vector)) {
        visit(lane, reinterpret_cast<Stored*>(start) + element_ + lane);
      } else if constexpr (Shape::has_outer_axes) {
        Position position = start_;
        position.enter(arguments_, 0, arguments_.header.reduced_rank, element_ + lane);
        visit(lane, reinterpret_cast<Stored*>(position.address[Operand]));
      } else {
        visit(lane, reinterpret_cast<Stored*>(start + ((element_ + lane) * stride)));
      }
    }
  }
  // NOLINTEND(performance-no-int-to-ptr)

  const Arguments& arguments_;
  const Position& start_;
  const Selection<Shape::selectors>& selection_;
  u32 first_;
  u32 end_;
  u32 element_;
};

template <class Shape, class Policies>
class Row {
 public:
  using Arguments = typename RowCursor<Shape, Policies>::Arguments;

  static constexpr int lanes = 1;

  Row(const Arguments& arguments, u32 item)
      : arguments_(arguments),
        start_(RowCursor<Shape, Policies>::at_kept_slot(arguments, item)),
        length_(static_cast<u32>(arguments.header.reduced_count)) {
    if constexpr (Shape::selectors != 0) {
      length_ = select_row<Shape, Policies>(arguments, start_, selection_) ? length_ : 0;
    }
  }

  RowShare<Shape, Policies, Shape::vector> vectors() const {
    return {arguments_, start_, selection_, 0, length_ / Shape::vector * Shape::vector};
  }
  RowShare<Shape, Policies, 1> singles() const {
    return {arguments_, start_, selection_, length_ / Shape::vector * Shape::vector, length_};
  }

  template <int Operand, class T>
  void load(Lanes<T, 1>& values) const {
    values = {};
    if (length_ != 0) {
      first_element().template convert<Operand>(values, {}, 0);
    }
  }
  template <int Operand, class T>
  void store(const Lanes<T, 1>& values) const {
    first_element().template store<Operand>(values, 0);
  }

  template <class Body>
  static auto identity(const Body& body) {
    Lanes<typename Body::Total, Shape::vector> totals;
    for (auto& total : totals.lane) {
      total = body.identity();
    }
    return totals;
  }

  template <class Body, class T, class Totals>
  void finish(const Body& body, Lanes<T, 1>& values, Totals& totals) const {
    for (int half = Shape::vector / 2; half > 0; half /= 2) {
      for (int i = 0; i < half; ++i) {
        totals.lane[i] = body.combine(totals.lane[i], totals.lane[i + half]);
      }
    }
    values.lane[0] = weft::get<0>(body.finish(totals.lane[0], length_));
  }

 private:
  RowShare<Shape, Policies, 1> first_element() const {
    return {arguments_, start_, selection_, 0, 1};
  }

  const Arguments& arguments_;
  RowCursor<Shape, Policies> start_;
  Selection<Shape::selectors> selection_;
  u32 length_;
};

}  // namespace weft::detail
