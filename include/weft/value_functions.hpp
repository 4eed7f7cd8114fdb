// The named operations on a Value. docs/fusion.md has their table.
#pragma once

#include <optional>
#include <string_view>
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

#define WEFT_UNARY(name) Value name(const Value& x);
#define WEFT_BINARY(name) Value name(const Value& a, const Value& b);
#define WEFT_TERNARY(name) Value name(const Value& a, const Value& b, const Value& c);
#define WEFT_REDUCTION(name) Value name(const Value& x, const Axes& axes, KeepDims keep = {});
WEFT_FOR_UNARY_VALUE_FUNCTIONS(WEFT_UNARY)
WEFT_FOR_BINARY_VALUE_FUNCTIONS(WEFT_BINARY)
WEFT_FOR_TERNARY_VALUE_FUNCTIONS(WEFT_TERNARY)
WEFT_FOR_VALUE_REDUCTIONS(WEFT_REDUCTION)
#undef WEFT_UNARY
#undef WEFT_BINARY
#undef WEFT_TERNARY
#undef WEFT_REDUCTION

Value clamp(const Value& x, const Value& low, const Value& high);
/// Rounds, as a store of `dtype` would.
Value cast(const Value& x, DType dtype);
/// The bits that a store of `x` would have, as another dtype of that size.
Value bit_cast(const Value& x, DType dtype);
/// Calls `entry<T>(arguments...)` of source text, where `T` is their promoted type and the
/// result's. Each argument converts straight to the type of its parameter.
Value call(std::string_view entry, std::string_view source, const std::vector<Value>& arguments);

Value var(const Value& x, const Axes& axes, double correction = 1, KeepDims keep = {});
Value softmax(const Value& x, int axis);

/// An i64 scalar.
Value extent(const Value& x, int axis);
/// Each element's i64 position along `axis`, in the shape of `like`.
Value index_along(const Value& like, int axis);

/// Each item is an integer constant, of which one may be -1, or an `extent`.
Value reshape(const Value& x, const std::vector<Value>& shape);
Value permute(const Value& x, const Dims& axes);
Value slice(const Value& x, int axis, std::optional<std::int64_t> start,
            std::optional<std::int64_t> stop, std::int64_t step = 1);
/// Into equal parts.
std::vector<Value> split(const Value& x, int axis, int parts);
Value concatenate(const std::vector<Value>& parts, int axis);
/// NumPy's take_along_axis, with `fill` for an index that is negative or too large.
Value gather(const Value& x, int axis, const Value& indices, const Value& fill);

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

FloatInfo finfo(DType dtype);

}  // namespace weft
