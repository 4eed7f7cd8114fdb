// A fusion's row kernel on the CPU, with the members that gpu_row.hpp has. One thread has the whole
// row, and reads it from the cache in each later pass. Values that are costly to compute again wait
// in a buffer of the thread's own.
#pragma once

#include "weft/device/memory/dense_blocks.hpp"
#include "weft/device/memory/lanes.hpp"
#include "weft/device/operands/policies.hpp"
#include "weft/device/rows/host_lanes.hpp"
#include "weft/device/rows/host_totals.hpp"
#include "weft/device/rows/selected_row.hpp"
#include "weft/device/teams/team.hpp"
#include "weft/device/vendors/tuple.hpp"

namespace weft::detail {

/// Walks the elements of a row from `first` up to `end`, `Count` at a time.
///
/// Those that are left over after the whole vectors are walked back from the row's end, so that
/// they too come in full chunks. With 50 elements and a `Count` of 16, the one such chunk is
/// elements 34 to 49. Its first 14 lanes belong to the vectors, and so are computed but not added
/// or stored.
template <class Shape, class Policies, int Count, bool IsLeftOver = false>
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

  void first_chunk() { element_ = IsLeftOver ? end_ - Count : first_; }
  void next_chunk() { element_ += IsLeftOver ? -Count : Count; }
  bool has(int /*slot*/) const { return IsLeftOver ? element_ + Count > first_ : element_ < end_; }

  /// Asks for the same chunk of the next row, so that memory works while this pass computes.
  /// g++ would take a call that only prefetches to have no effect, so these must be inlined.
  WEFT_INLINE void prefetch() const { prefetch_operands(IndicesUpTo<Policies::size>{}); }

  template <class T>
  void save(T* buffer, const Lanes<T, Count>& values) const {
    WEFT_LANE_LOOP
    for (int lane = 0; lane < Count; ++lane) {
      write_components(buffer + place_in_buffer() + lane, values.lane[lane]);
    }
  }

  template <class T>
  void restore(Lanes<T, Count>& values, const T* buffer) const {
    WEFT_LANE_LOOP
    for (int lane = 0; lane < Count; ++lane) {
      values.lane[lane] = read_components(buffer + place_in_buffer() + lane);
    }
  }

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
    } else if constexpr (Policy::accesses == flag_of(Access::vector) && is_small_float<Stored> &&
                         Count == register_lanes) {
      widen_register(values, chunk_of<Operand, Stored>());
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
    totals.add(body_for_lanes(body), values, element_, skipped_lanes());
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
      const auto value = weft::cast<Stored>(values.lane[lane]);
      if (lane >= skipped_lanes()) {
        write_components(element, value);
      }
    });
  }

 private:
  int skipped_lanes() const {
    return IsLeftOver && element_ < first_ ? static_cast<int>(first_ - element_) : 0;
  }

  /// Chunks that are left over move up to a multiple of `Count`, so that none overlaps a vector.
  i64 place_in_buffer() const { return element_ + (IsLeftOver ? -end_ % Count : 0); }

  template <int... Operand>
  WEFT_INLINE void prefetch_operands(Indices<Operand...> /*operands*/) const {
    (prefetch_operand<Operand>(), ...);
  }

  // NOLINTBEGIN(performance-no-int-to-ptr)
  template <int Operand>
  WEFT_INLINE void prefetch_operand() const {
    using Policy = At<Operand, Policies>;
    if constexpr (Count > 1 && Policy::accesses == flag_of(Access::vector)) {
      constexpr u64 size = sizeof(TypeOf<first_of(Policy::dtypes)>);
      constexpr u64 line_bytes = 64;
      const u64 chunk = start_.address[Operand] + (element_ * size) +
                        arguments_.axes[arguments_.header.reduced_rank].byte_strides[Operand];
      for (u64 byte = 0; byte < Count * size; byte += line_bytes) {
        __builtin_prefetch(reinterpret_cast<const void*>(chunk + byte), 0, 2);
      }
    }
  }

  template <int Operand, class Stored>
  Stored* chunk_of() const {
    return reinterpret_cast<Stored*>(start_.address[Operand]) + element_;
  }

  template <int Operand, class Stored, class Visitor>
  void for_each_lane(Visitor visit) const {
    const u64 start = start_.address[Operand];
    const i64 stride = arguments_.lane_strides[Operand];
    WEFT_LANE_LOOP
    for (int lane = 0; lane < Count; ++lane) {
      if constexpr (At<Operand, Policies>::accesses == flag_of(Access::vector)) {
        visit(lane, chunk_of<Operand, Stored>() + lane);
      } else if constexpr (Shape::has_outer_axes) {
        Position position = start_;
        position.enter(arguments_, 0, arguments_.header.reduced_rank, element_ + lane);
        visit(lane, reinterpret_cast<Stored*>(position.address[Operand]));
      } else {
        visit(lane, reinterpret_cast<Stored*>(start + ((i64{element_} + lane) * stride)));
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
  /// No row is shorter than its vector, so each has a whole chunk of this size.
  static constexpr int left_over_lanes =
      Shape::vector < register_lanes ? Shape::vector : register_lanes;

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
  RowShare<Shape, Policies, left_over_lanes, true> singles() const {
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
    const auto of_lanes = body_for_lanes(body);
    return LaneTotals<decltype(of_lanes.identity()), Shape::vector>(of_lanes);
  }

  template <class Body, class T, class Totals>
  void finish(const Body& body, Lanes<T, 1>& values, Totals& totals) const {
    const auto of_lanes = body_for_lanes(body);
    values.lane[0] = weft::get<0>(of_lanes.finish(totals.fold(of_lanes), length_));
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
