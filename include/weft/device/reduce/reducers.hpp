// The built-in reducers. `T` is the type that an input converts to; docs/semantics.md has the rest.
#pragma once

#include "weft/device/math/arithmetic.hpp"
#include "weft/device/reduce/reducer.hpp"

namespace weft {
namespace detail {

/// Integers and bools add and multiply in 64 bits.
template <class T>
using Widened = Conditional<(kind_of(dtype_of<T>) >= Kind::floating), Computed<T>,
                            Conditional<is_signed(dtype_of<T>) || is_same<T, bool>, i64, u64>>;

/// The type that a variance or a norm computes in, and the type of its components. Wide integers
/// take a double, because a float would not hold every integer of 32 bits.
template <class T>
using Averaged = Conditional<(kind_of(dtype_of<T>) >= Kind::floating), Computed<T>,
                             Conditional<(sizeof(T) < 4), float, double>>;
template <class T>
using AveragedComponent = TypeOf<component_of(dtype_of<Averaged<T>>)>;

/// Integers are added and multiplied as unsigned, so that they wrap.
template <class T>
using Wrapping = Conditional<is_integer<T>, u64, T>;

/// Returns exp(x), where x is an element less the largest one. Its error grows with x, by about as
/// much as the rounding of that difference. A weight that only joins a sum of 1 or more may flush.
template <bool Flushes, class T>
WEFT_INLINE T weight_of(T x) {
  if constexpr (has_approximate_instructions && is_same<T, float>) {
    return exp2_instruction<Flushes>(x * 1.44269504088896340736F);
  } else {
    return weft::exp(x);
  }
}

/// Returns the value that every other one beats or equals.
template <bool Larger, class T>
WEFT_INLINE T weakest() {
  if constexpr (is_native_float<T>) {
    return Larger ? -libm::infinity<T>() : libm::infinity<T>();
  } else if constexpr (is_same<T, bool>) {
    return !Larger;
  } else {
    return Larger ? lowest_integer<T> : highest_integer<T>;
  }
}

template <class T, bool Larger>
struct Extreme {
  static_assert(!is_complex<Computed<T>>, "weft: complex numbers have no order");
  using Total = Computed<T>;
  static constexpr bool needs_elements = true;

  WEFT_INLINE Total identity() const { return weakest<Larger, Total>(); }
  WEFT_INLINE Total map(T value) const { return weft::cast<Total>(value); }
  WEFT_INLINE Total combine(Total a, Total b) const { return extreme<Larger, false>(a, b); }
  WEFT_INLINE auto finish(Total total, long long /*count*/) const {
    return round_held<Conditional<is_same<Canonical<T>, e5m2>, e5m2, Total>>(total);
  }
};

template <class T, bool Larger>
struct ArgExtreme {
  using Value = typename Extreme<T, Larger>::Total;
  using Batched = ArgExtreme;
  static constexpr bool needs_elements = true;

  struct Total {
    i64 index;
    Value value;
  };

  WEFT_INLINE Total identity() const { return {highest_integer<i64>, weakest<Larger, Value>()}; }
  WEFT_INLINE Total map(T value, Index index) const { return {index, weft::cast<Value>(value)}; }
  WEFT_INLINE Total combine(Total a, Total b) const {
    const bool b_wins = b.index < a.index ? !beats(a.value, b.value) : beats(b.value, a.value);
    return {b_wins ? b.index : a.index, unmerged(b_wins ? b.value : a.value)};
  }
  WEFT_INLINE i64 finish(Total total, long long /*count*/) const { return total.index; }

  template <class Given, int Count>
  WEFT_INLINE Total map_batch(const Lanes<Given, Count>& values,
                              const Lanes<i64, Count>& indices) const {
    const auto value = [&](int i) { return weft::cast<Value>(values.lane[i]); };
    const Value best =
        fold_tree<Count>(value, [](Value a, Value b) { return extreme<Larger, false>(a, b); });
    int first = Count - 1;
    WEFT_UNROLL
    for (int i = Count - 2; i >= 0; --i) {
      first = value(i) == best ? i : first;
    }
    if (libm::isnan(best)) {
      WEFT_UNROLL
      for (int i = Count - 2; i >= 0; --i) {
        first = libm::isnan(value(i)) ? i : first;
      }
    }
    return {indices.lane[0] + (first * (indices.lane[1] - indices.lane[0])), best};
  }

 private:
  static WEFT_INLINE bool beats(Value a, Value b) {
    return !(Larger ? a <= b : a >= b) && !libm::isnan(b);
  }
};

template <class T, bool Every>
struct Quantifier {
  WEFT_INLINE bool identity() const { return Every; }
  WEFT_INLINE bool map(T value) const { return static_cast<bool>(weft::cast<Computed<T>>(value)); }
  WEFT_INLINE bool combine(bool a, bool b) const { return Every ? a && b : a || b; }
  WEFT_INLINE bool finish(bool total, long long /*count*/) const { return total; }
};

template <class T, bool Multiplies>
struct Accumulation {
  using Total = Widened<T>;

  WEFT_INLINE Total identity() const { return static_cast<Total>(Multiplies ? 1 : 0); }
  WEFT_INLINE Total map(T value) const { return weft::cast<Total>(value); }
  WEFT_INLINE Total combine(Total a, Total b) const {
    if constexpr (Multiplies) {
      return static_cast<Total>(static_cast<Wrapping<Total>>(a) * b);
    } else {
      return static_cast<Total>(static_cast<Wrapping<Total>>(a) + b);
    }
  }
  WEFT_INLINE Total finish(Total total, long long /*count*/) const { return total; }
};

}  // namespace detail

/// Sum and Product add and multiply the elements. Integers and bools do so in 64 bits, and wrap.
template <class T>
struct Sum : detail::Accumulation<T, false> {};

template <class T>
struct Product : detail::Accumulation<T, true> {};

/// Gives the arithmetic mean.
template <class T>
struct Mean {
  static constexpr bool is_narrow_integer =
      detail::kind_of(dtype_of<T>) < detail::Kind::floating && sizeof(T) < 4;
  using Total = detail::Conditional<is_narrow_integer, detail::i64, detail::Averaged<T>>;

  WEFT_INLINE Total identity() const { return static_cast<Total>(0); }
  WEFT_INLINE Total map(T value) const { return weft::cast<Total>(value); }
  WEFT_INLINE Total combine(Total a, Total b) const { return a + b; }
  WEFT_INLINE auto finish(Total total, long long count) const {
    using Divisor = detail::Conditional<is_narrow_integer, double, detail::AveragedComponent<T>>;
    return total / static_cast<Divisor>(count);
  }
};

/// Min and Max give the least and the greatest element, or NaN if any element is NaN.
template <class T>
using Min = detail::Extreme<T, false>;
template <class T>
using Max = detail::Extreme<T, true>;
/// ArgMin and ArgMax give the position of the first such element.
template <class T>
using ArgMin = detail::ArgExtreme<T, false>;
template <class T>
using ArgMax = detail::ArgExtreme<T, true>;
/// Any and All say whether some element, or every element, is not 0.
template <class T = bool>
using Any = detail::Quantifier<T, false>;
template <class T = bool>
using All = detail::Quantifier<T, true>;

/// Gives two outputs: the variance, then the mean.
template <class T>
struct VarMean {
  using Real = detail::Averaged<T>;
  static_assert(!detail::is_complex<Real>, "weft: VarMean takes real numbers");
  using Batched = VarMean;
  static constexpr bool wants_long_batches = true;

  struct Total {
    Real count;
    /// The mean is the sum of these two. Where the values lie close together and far from 0, the
    /// last place of one number is too coarse to measure the distance between two means.
    Real mean;
    Real mean_rest;
    /// The sum of the squared distances from the mean.
    Real squares;
  };

  /// The divisor is the count less this: 1 for a sample, and 0 for a whole population.
  double correction = 1;

  WEFT_INLINE Total identity() const { return {0, 0, 0, 0}; }
  WEFT_INLINE Total map(T value) const {
    const auto x = weft::cast<Real>(value);
    return {1, x, rounding_error(value), x * 0};  // x * 0 is NaN for an infinity.
  }
  /// This is Chan, Golub and LeVeque's update, in an order that keeps the identity exact.
  WEFT_INLINE Total combine(Total a, Total b) const {
    const Real count = a.count + b.count;
    const Real weight = b.count / (count < 1 ? 1 : count);
    const Real coarse = b.mean - a.mean;
    const Real fine = b.mean_rest - a.mean_rest;
    const Real shift = coarse * weight;
    const Real mean = a.mean + shift;
    const Real rest = (a.mean_rest + (fine * weight)) + (shift - (mean - a.mean));
    const Real distance = coarse + fine;
    const bool is_finite = weft::isfinite(coarse);
    return {count, detail::blend(is_finite, mean, (a.mean * (1 - weight)) + (b.mean * weight)),
            detail::blend(is_finite, rest, Real{0}),
            a.squares + b.squares + (distance * a.count * (distance * weight))};
  }
  WEFT_INLINE tuple<Real, Real> finish(Total total, long long count) const {
    const auto divisor = static_cast<Real>(static_cast<double>(count) - correction);
    const Real mean = total.mean + (weft::isfinite(total.mean_rest) ? total.mean_rest : 0);
    // With no elements, both are 0 / 0.
    return {total.squares / (divisor < 0 || count == 0 ? 0 : divisor),
            mean / static_cast<Real>(count != 0)};
  }

  /// Measures each value from the mean of the first few, which takes no division. Those are at
  /// least a quarter of the batch, so taking off the error of that guess cancels at most two bits.
  template <class Given, int Count>
  WEFT_INLINE Total map_batch(const detail::Lanes<Given, Count>& values) const {
    constexpr int few = Count <= 16 ? Count : Count / 4;
    const auto value = [&](int i) { return weft::cast<Real>(values.lane[i]); };
    const auto add = [](Real a, Real b) { return a + b; };
    const Real first_mean = detail::fold_tree<few>(value, add) / few;
    const Real guess = detail::blend(weft::isfinite(first_mean), first_mean, Real{0});
    const auto distance = [&](int i) {
      if constexpr (detail::is_integer<Given>) {
        return (value(i) - guess) + rounding_error(values.lane[i]);
      } else {
        return value(i) - guess;
      }
    };
    const Real error = detail::fold_tree<Count>(distance, add) / Count;
    Real squares = 0;
    WEFT_UNROLL
    for (int i = 0; i < Count; ++i) {
      squares = weft::fma(distance(i), distance(i), squares);
    }
    const Real mean = guess + error;
    return {Count, mean, error - (mean - guess), weft::fma(error * -Count, error, squares)};
  }

 private:
  /// Returns what `value` loses when it becomes a `Real`. Only a 64-bit integer loses anything.
  template <class Given>
  static WEFT_INLINE Real rounding_error([[maybe_unused]] Given value) {
    if constexpr (detail::is_integer<Given> && sizeof(Given) == 8) {
      // A double holds both `low` and `value - low` exactly.
      const Given low = value & 0x7ff;
      return (static_cast<Real>(value - low) - static_cast<Real>(value)) + static_cast<Real>(low);
    } else {
      return 0;
    }
  }
};

/// Gives the Euclidean norm.
template <class T>
struct Norm {
  using Total = detail::AveragedComponent<T>;

  WEFT_INLINE Total identity() const { return 0; }
  WEFT_INLINE Total map(T value) const {
    const auto x = weft::cast<detail::Averaged<T>>(value);
    if constexpr (detail::is_complex<detail::Averaged<T>>) {
      return (x.real() * x.real()) + (x.imag() * x.imag());
    } else {
      return x * x;
    }
  }
  WEFT_INLINE Total combine(Total a, Total b) const { return a + b; }
  WEFT_INLINE Total finish(Total total, long long /*count*/) const { return weft::sqrt(total); }
};

/// Gives log(sum(exp(x))), without overflow on the way.
template <class T>
struct LogSumExp {
  using Real = detail::Averaged<T>;
  static_assert(!detail::is_complex<Real>, "weft: LogSumExp takes real numbers");
  using Batched = LogSumExp;
  static constexpr bool wants_long_batches = true;

  /// A total stands for `sum * exp(top)`.
  struct Total {
    Real top;
    Real sum;
  };

  WEFT_INLINE Total identity() const { return {detail::weakest<true, Real>(), 0}; }
  WEFT_INLINE Total map(T value) const { return {weft::cast<Real>(value), 1}; }
  WEFT_INLINE Total combine(Total a, Total b) const {
    // Equal infinities count as no distance apart, where subtracting them would give NaN.
    const Real scale =
        detail::weight_of<true>(detail::blend(a.top == b.top, Real{0}, -weft::abs(a.top - b.top)));
    return {weft::maximum(a.top, b.top),
            detail::blend(a.top < b.top, b.sum + (a.sum * scale), a.sum + (b.sum * scale))};
  }
  WEFT_INLINE Real finish(Total total, long long /*count*/) const {
    return total.top + weft::log(total.sum);
  }

  template <class Given, int Count>
  WEFT_INLINE Total map_batch(const detail::Lanes<Given, Count>& values) const {
    const auto value = [&](int i) { return weft::cast<Real>(values.lane[i]); };
    const Real top =
        detail::fold_tree<Count>(value, [](Real a, Real b) { return weft::maximum(a, b); });
    const Real sum =
        detail::fold_tree<Count>([&](int i) { return detail::weight_of<true>(value(i) - top); },
                                 [](Real a, Real b) { return a + b; });
    return {top, weft::isinf(top) ? 1 : sum};
  }
};

}  // namespace weft
