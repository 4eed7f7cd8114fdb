// The named operations on a Value. docs/fusion.md has their table.
#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/axes.hpp"
#include "weft/device/math/libm.hpp"
#include "weft/value.hpp"

// clang-format off
#define WEFT_FOR_UNARY_VALUE_FUNCTIONS(X)                                                     \
  WEFT_FOR_UNARY_FUNCTIONS(X) WEFT_FOR_PREDICATES(X) X(sigmoid) X(silu) X(gelu) X(gelu_tanh) \
  X(abs) X(arg) X(conj) X(real) X(imag)
#define WEFT_FOR_BINARY_VALUE_FUNCTIONS(X)                                            \
  WEFT_FOR_BINARY_FUNCTIONS(X) WEFT_FOR_REDEFINED_FUNCTIONS(X) X(maximum) X(minimum) \
  X(floor_divide) X(trunc_divide) X(make_complex)
#define WEFT_FOR_TERNARY_VALUE_FUNCTIONS(X) X(fma) X(lerp) X(where)
#define WEFT_FOR_VALUE_REDUCTIONS(X) \
  X(sum) X(prod) X(mean) X(max) X(min) X(argmax) X(argmin) X(any) X(all) X(norm) X(logsumexp)
// clang-format on

namespace weft {

/// Ranges of one axis of a Value, as `Segments` are of a tensor.
struct ValueSegments {
  int axis;
  Value offsets;
};

/// Names the ranges of `axis` from `offsets[i]` up to `offsets[i + 1]`.
inline ValueSegments segments(int axis, const Value& offsets) {
  return {axis, offsets};
}

#define WEFT_UNARY(name) Value name(const Value& x);
#define WEFT_BINARY(name) Value name(const Value& a, const Value& b);
#define WEFT_TERNARY(name) Value name(const Value& a, const Value& b, const Value& c);
#define WEFT_REDUCTION(name)                                        \
  Value name(const Value& x, const Axes& axes, KeepDims keep = {}); \
  Value name(const Value& x, const ValueSegments& ranges);
WEFT_FOR_UNARY_VALUE_FUNCTIONS(WEFT_UNARY)
WEFT_FOR_BINARY_VALUE_FUNCTIONS(WEFT_BINARY)
WEFT_FOR_TERNARY_VALUE_FUNCTIONS(WEFT_TERNARY)
WEFT_FOR_VALUE_REDUCTIONS(WEFT_REDUCTION)
#undef WEFT_UNARY
#undef WEFT_BINARY
#undef WEFT_TERNARY
#undef WEFT_REDUCTION

/// Limits `x` to the range from `low` to `high`.
Value clamp(const Value& x, const Value& low, const Value& high);
/// Converts as a store to `dtype` would.
Value cast(const Value& x, DType dtype);
/// Converts to e8m0, and rounds in the given direction.
Value cast(const Value& x, DType dtype, Rounding rounding);
/// Converts to a float. Past its range the result is infinite, or NaN if it has no infinity.
Value cast_nonsaturating(const Value& x, DType dtype);
/// Converts to f16, bf16, fp8 or e2m1, and rounds each element at random so that its mean is kept.
Value cast_stochastic(const Value& x, DType dtype, const Value& generator);
/// Returns the bits that a store of `x` would have, as another dtype. If that has another size,
/// neighbours along the last axis are packed together or unpacked, the earliest in the lowest bits.
Value bit_cast(const Value& x, DType dtype);
/// Calls `entry<T>(arguments...)` of source text, where `T` is their promoted type and the
/// result's. Each argument converts straight to the type of its parameter.
Value call(std::string_view entry, std::string_view source, const std::vector<Value>& arguments);
/// The same with the result's derivative by each argument, so that a gradient can pass through it.
Value call(std::string_view entry, std::string_view source, const std::vector<Value>& arguments,
           const std::vector<Value>& derivatives);
/// Has the value of `x`, but passes no gradient on to it.
Value detach(const Value& x);

/// These two return the variance, whose divisor is the count less `correction`.
Value var(const Value& x, const Axes& axes, double correction = 1, KeepDims keep = {});
Value var(const Value& x, const ValueSegments& ranges, double correction = 1);
/// Returns exp(x) over its sum along `axis`.
Value softmax(const Value& x, int axis);

// These two have the dtypes of `sum` and `prod`.
Value cumsum(const Value& x, ScanAxis axis);
Value cumprod(const Value& x, ScanAxis axis);

/// Gives each element of `x` what `combine(earlier, later)` makes of all those up to it. That
/// function must be associative, and may use only pointwise operations on its own arguments.
Value scan(const std::function<Value(const Value&, const Value&)>& combine, const Value& x,
           ScanAxis axis);
using Values = std::vector<Value>;
/// Scans several values together, which broadcast to one shape.
Values scan(const std::function<Values(const Values&, const Values&)>& combine, const Values& xs,
            ScanAxis axis);

/// Returns the `k` greatest elements along `axis` in falling order, and their i64 positions. The
/// earlier of two equal elements comes first, and NaN is greatest. `k` is an extent, up to 2,048.
std::pair<Value, Value> topk(const Value& x, const Value& k, int axis = -1);

/// Returns the row-major positions of integer `keys` in a stable order of those keys, and then the
/// `groups + 1` offsets at which each key's positions start. Those of keys that are out of range
/// follow the last offset. `groups` is an extent, and both results are i64.
std::pair<Value, Value> group_by(const Value& keys, const Value& groups);

/// Returns the length of an axis, as an i64 scalar.
Value extent(const Value& x, int axis);
/// Returns each element's i64 position along `axis`, in the shape of `like`.
Value index_along(const Value& like, int axis);

// Wherever the functions below take an extent, it is an integer constant, an `extent`, or an
// integer expression of those, such as `floor_divide(extent(x, -1), 2)`. Each call works it out.

/// Gives `x` a shape of extents, of which one may be -1.
Value reshape(const Value& x, const std::vector<Value>& shape);
/// Repeats `x` along new leading axes, and along its axes of 1, to fill a shape of extents.
Value broadcast_to(const Value& x, const std::vector<Value>& shape);
/// Returns a view whose axis i is `axes[i]` of `x`.
Value permute(const Value& x, const Dims& axes);

/// The start, the stop or the step of a slice: an extent, or `{}` or `std::nullopt` for none.
struct SliceBound {
  SliceBound() = default;
  SliceBound(const Value& extent) : value(extent) {}
  template <std::convertible_to<std::optional<std::int64_t>> Number>
  SliceBound(const Number& number) {
    if (const std::optional<std::int64_t> given = number) {
      value = Value(*given);
    }
  }

  std::optional<Value> value;
};

/// Returns Python's `x[start:stop:step]` along `axis`.
Value slice(const Value& x, int axis, const SliceBound& start, const SliceBound& stop,
            const SliceBound& step = {});
/// Returns Python's `x[index]` along `axis`, which the result lacks. The index is an extent.
Value select(const Value& x, int axis, const Value& index);
/// Reverses the order of the elements along `axis`.
Value flip(const Value& x, int axis);
/// Cuts `x` along `axis` into equal parts.
std::vector<Value> split(const Value& x, int axis, int parts);
/// Joins values end to end along `axis`.
Value concatenate(const std::vector<Value>& parts, int axis);
/// Joins values of one shape along a new axis, which is `axis` of the result.
Value stack(const std::vector<Value>& parts, int axis);
/// Works as NumPy's take_along_axis, with `fill` for an index that is negative or too large.
Value gather(const Value& x, int axis, const Value& indices, const Value& fill);
/// Returns the i64 numbers from 0 up to an extent, which is left out. A negative one gives none.
Value arange(const Value& count);
/// Moves each element `shift` places on along `axis`, and those that pass the end to the start.
/// The shift is any integer of rank 0, and so may be an input.
Value roll(const Value& x, const Value& shift, int axis);

/// What `pad` adds. Each comment shows 1 2 3 with two more elements at each end.
enum class PadMode : std::uint8_t {
  constant,  ///< 0 0 1 2 3 0 0
  edge,      ///< 1 1 1 2 3 3 3
  wrap,      ///< 2 3 1 2 3 1 2
  reflect,   ///< 3 2 1 2 3 2 1
};

/// The numbers of elements that `pad` adds at the two ends of an axis. Both are extents.
struct PadWidths {
  Value before;
  Value after;
};

/// Lengthens the axes of `x`, as NumPy's pad does. `widths` has an item for each axis, or one for
/// all. `value` is the constant, which is of rank 0 and takes the dtype of `x`.
Value pad(const Value& x, const std::vector<PadWidths>& widths, PadMode mode = PadMode::constant,
          const Value& value = 0);

// `generator` is an input that the call gives a weft::Philox. Each has the shape of its first
// operand. Unless a `dtype` is given, a draw is f64 where `like` has that precision, and else f32.
Value random_bits(const Value& like, const Value& generator);
Value uniform(const Value& like, const Value& generator, std::optional<DType> dtype = std::nullopt);
Value normal(const Value& like, const Value& generator, std::optional<DType> dtype = std::nullopt);
Value dropout(const Value& x, const Value& probability, const Value& generator);

struct FloatInfo {
  double max;
  double smallest_normal;
  double epsilon;
};

/// Returns the limits of a float dtype, or of a complex one's components.
FloatInfo finfo(DType dtype);

}  // namespace weft
