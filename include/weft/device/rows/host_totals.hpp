// A reduction's totals in the CPU's row kernel. Each lane has a total of its own, so that every
// loop over the lanes vectorises.
#pragma once

#include "weft/device/reduce/reducers.hpp"
#include "weft/device/rows/host_lanes.hpp"

namespace weft::detail {

/// Returns the body whose totals the lanes hold for `body`.
template <class Body>
Body body_for_lanes(const Body& body) {
  return body;
}

/// Finds the largest or the least float by comparing integer keys. A CPU's own maximum of floats
/// neither passes NaN on nor orders the zeros, and mending that takes twice the instructions.
template <class Body, bool Larger>
struct ExtremeByKeys {
  using Real = typename Body::Total;
  using Bits = Unsigned<sizeof(Real)>;
  using Total = Conditional<sizeof(Real) == 4, i32, i64>;
  static constexpr bool takes_position = false;

  /// In the order of the bits, each sign has this many NaNs beyond its infinity. Moving every key
  /// by so many wraps those at the losing end round to the winning one.
  static constexpr Bits nans = (Bits{1} << (sizeof(Real) == 4 ? 23 : 52)) - 1;
  static constexpr Bits shift = Larger ? -nans : nans;

  /// Reverses the order of the negative numbers. It is its own inverse.
  static Bits turned(Bits bits) {
    return bits ^ (static_cast<Bits>(static_cast<Total>(bits) >> ((8 * sizeof(Bits)) - 1)) >> 1);
  }
  static Total key_of(Real value) {
    return static_cast<Total>(turned(bit_cast<Bits>(value)) + shift);
  }

  Total identity() const { return key_of(body.identity()); }
  template <class T>
  Total map(T value) const {
    return key_of(body.map(value));
  }
  Total combine(Total a, Total b) const { return (Larger ? a > b : a < b) ? a : b; }
  auto finish(Total key, long long count) const {
    return body.finish(bit_cast<Real>(turned(static_cast<Bits>(key) - shift)), count);
  }

  const Body& body;
};

template <class T, bool Larger>
  requires(is_native_float<Computed<T>>)
auto body_for_lanes(const ReducerBody<Extreme<T, Larger>>& body) {
  return ExtremeByKeys<ReducerBody<Extreme<T, Larger>>, Larger>{body};
}

template <class Total, int Count>
class LaneTotals {
 public:
  template <class Body>
  explicit LaneTotals(const Body& body) {
    reset(body, recent_);
  }

  /// Adds the elements at `position` and after, but for the first `skipped`.
  template <class Body, class T, int Given>
  void add(const Body& body, const Lanes<T, Given>& values, u32 position, int skipped) {
    if constexpr (Given > register_lanes) {
      if (__builtin_expect(position % stretch == 0 && position != 0, 0)) {
        end_stretch(body);
      }
    }
    WEFT_LANE_LOOP
    for (int i = 0; i < Given; ++i) {
      Total total = recent_[i];
      if constexpr (Body::takes_position) {
        total = body.combine(total, body.map(values.lane[i], position + i));
      } else {
        total = body.combine(total, body.map(values.lane[i]));
      }
      recent_[i] = i < skipped ? recent_[i] : total;
    }
  }

  /// Returns the total of all lanes. Nothing may be added afterwards.
  template <class Body>
  Total fold(const Body& body) {
    if (has_earlier_) {
      take_in(body, recent_, earlier_);
    }
    return fold_halves<Count / 2>(body);
  }

 private:
  /// A long row is totalled in stretches of this many elements, since the error of a sum grows with
  /// the number of values that are added one after another.
  static constexpr u32 stretch = 64 * Count;

  template <class Body>
  static void reset(const Body& body, Total* totals) {
    WEFT_LANE_LOOP
    for (int i = 0; i < Count; ++i) {
      totals[i] = body.identity();
    }
  }

  template <class Body>
  static void take_in(const Body& body, Total* totals, const Total* others) {
    WEFT_LANE_LOOP
    for (int i = 0; i < Count; ++i) {
      totals[i] = body.combine(totals[i], others[i]);
    }
  }

  template <class Body>
  void end_stretch(const Body& body) {
    if (!has_earlier_) {
      reset(body, earlier_);
      has_earlier_ = true;
    }
    take_in(body, earlier_, recent_);
    reset(body, recent_);
  }

  template <int Half, class Body>
  Total fold_halves(const Body& body) {
    if constexpr (Half == 0) {
      return recent_[0];
    } else {
      WEFT_HALVING_LOOP
      for (int i = 0; i < Half; ++i) {
        recent_[i] = body.combine(recent_[i], recent_[i + Half]);
      }
      return fold_halves<Half / 2>(body);
    }
  }

  Total recent_[Count];
  /// The totals of the stretches that have ended. They are set only once there is one.
  Total earlier_[Count];
  bool has_earlier_ = false;
};

}  // namespace weft::detail
