#include "weft/quantisation.hpp"

#include <cmath>

#include "core/dtype_names.hpp"
#include "core/support/errors.hpp"
#include "fusion/graph/trace.hpp"
#include "weft/device/operands/policies.hpp"

namespace weft::quantisation {
namespace {

using detail::extents_of;
using detail::text_of;
using detail::Trace;

constexpr int mx_block = 32;
constexpr int nvfp4_block = 16;
/// A group of zeros is scaled as if this were its largest magnitude, as in vLLM and SGLang.
constexpr double least_fp8_magnitude = 1e-10;

/// Cuts some axes of a value into blocks. While it lives, errors have the recipe's name.
class Blocks {
 public:
  Blocks(std::string_view recipe, const Value& x, const Dims& axes, const Value& size)
      : composite_(recipe), shape_(extents_of(x)), scales_shape_(shape_), values_(x) {
    Trace& trace = composite_.trace();
    for (const std::int64_t given : axes) {
      const int axis = trace.axis_of(trace.id_of(x), given);
      values_ = trace.in_blocks(values_, axis, size);
      scales_shape_[axis] = floor_divide(shape_[axis], size);
      is_cut_ |= 1U << axis;
    }
    values_ = cast(reshape(values_, with_inner_axes(size)), DType::f32);
  }

  /// In f32, with an inner axis after each one that is cut.
  const Value& values() const { return values_; }

  /// A gradient takes the scales as constants, and so passes straight through a recipe.
  Value largest() const {
    Axes inner;
    for (int axis = 0; axis < std::ssize(shape_); ++axis) {
      if ((is_cut_ >> axis & 1) != 0) {
        inner.named.push_back(axis + 1 + inner.named.size());
      }
    }
    return detach(max(abs(values_), inner, keep_dims));
  }

  Quantised joined(const Value& elements, const Value& scales) const {
    return {reshape(elements, shape_), reshape(scales, scales_shape_)};
  }

  /// Returns each element times its block's scale, in the shape that the elements came in.
  Value scaled_by(const Value& scales) const {
    Trace& trace = composite_.trace();
    const Value model = broadcast_to(0, scales_shape_);
    const Value each = reshape(cast(scales, DType::f32), with_inner_axes(1));
    const Value result = reshape(values_ * each, shape_);
    trace.require(detail::fusion::ExtentRule::Kind::scales, result,
                  {trace.id_of(model), trace.id_of(scales)});
    return result;
  }

 private:
  Values with_inner_axes(const Value& size) const {
    Values shape;
    for (int axis = 0; axis < std::ssize(shape_); ++axis) {
      shape.push_back(scales_shape_[axis]);
      if ((is_cut_ >> axis & 1) != 0) {
        shape.push_back(size);
      }
    }
    return shape;
  }

  Trace::Composite composite_;
  Values shape_;
  Values scales_shape_;
  unsigned is_cut_ = 0;
  Value values_;
};

DType checked_fp8(std::string_view recipe, DType element) {
  detail::check_dtype(detail::fusion::fusion_name, element);
  if (!detail::contains(detail::fp8_dtypes, element)) {
    detail::refuse(detail::fusion::fusion_name, "{}: {} is no fp8 type for elements", recipe,
                   element);
  }
  return element;
}

Quantised to_mx(const Blocks& blocks, MxScale mode, DType element) {
  const double most = finfo(element).max;
  const Value largest = blocks.largest();
  // With only its exponent left, the product is exact even where it is subnormal.
  const Value power = bit_cast(bit_cast(largest, DType::u32) & detail::float_infinity, DType::f32);
  const Value scale = mode == MxScale::floor
                          ? cast(power * std::exp2(-std::ilogb(most)), DType::e8m0, Rounding::down)
                          : cast(largest * (1 / most), DType::e8m0, Rounding::up);
  return blocks.joined(cast(blocks.values() / scale, element), scale);
}

Quantised to_fp8(const Blocks& blocks, DType element) {
  const Value scale = maximum(blocks.largest(), least_fp8_magnitude) / finfo(element).max;
  return blocks.joined(cast(blocks.values() / scale, element), scale);
}

Value tiles_along(const Value& count, int side) {
  return floor_divide(count + (side - 1), side);
}

}  // namespace

Quantised to_mxfp8(const Value& x, int axis, MxScale mode, DType element) {
  return to_mx({"to_mxfp8", x, {axis}, mx_block}, mode, checked_fp8("to_mxfp8", element));
}

Quantised to_mxfp4(const Value& x, int axis, MxScale mode) {
  return to_mx({"to_mxfp4", x, {axis}, mx_block}, mode, DType::e2m1);
}

Value from_mx(const Value& elements, const Value& scales, int axis) {
  return Blocks("from_mx", elements, {axis}, mx_block).scaled_by(scales);
}

Value nvfp4_tensor_scale(const Value& x) {
  const Trace::Composite composite("nvfp4_tensor_scale");
  const Value largest = detach(max(abs(cast(x, DType::f32)), all_axes));
  return where(largest == 0, 1, minimum(448 * 6 / largest, finfo(DType::f32).max));
}

Quantised to_nvfp4(const Value& x, const Value& tensor_scale, int axis) {
  const Blocks blocks("to_nvfp4", x, {axis}, nvfp4_block);
  const Value factor = cast(tensor_scale, DType::f32);
  const Value scale = cast(blocks.largest() * factor / 6, DType::e4m3fn);
  return blocks.joined(cast(blocks.values() * factor / scale, DType::e2m1), scale);
}

Value from_nvfp4(const Value& elements, const Value& scales, const Value& tensor_scale, int axis) {
  return Blocks("from_nvfp4", elements, {axis}, nvfp4_block).scaled_by(scales) /
         cast(tensor_scale, DType::f32);
}

Quantised to_fp8_groups(const Value& x, const Value& group, int axis, DType element) {
  return to_fp8({"to_fp8_groups", x, {axis}, group}, checked_fp8("to_fp8_groups", element));
}

Quantised to_int4_groups(const Value& x, const Value& group, int axis) {
  const Blocks blocks("to_int4_groups", x, {axis}, group);
  const bool is_half = x.dtype() == DType::f16 || x.dtype() == DType::bf16;
  const Value scale = cast(blocks.largest() / 7, is_half ? x.dtype() : DType::f32);
  return blocks.joined(cast(rint(clamp(blocks.values() / scale, -7, 7)), DType::i4), scale);
}

Value from_groups(const Value& elements, const Value& scales, const Value& group, int axis) {
  return Blocks("from_groups", elements, {axis}, group).scaled_by(scales);
}

Quantised to_fp8_blocks(const Value& x, const Value& side, DType element) {
  return to_fp8({"to_fp8_blocks", x, {-2, -1}, side}, checked_fp8("to_fp8_blocks", element));
}

Value from_blocks(const Value& elements, const Value& scales, const Value& side) {
  return Blocks("from_blocks", elements, {-2, -1}, side).scaled_by(scales);
}

Value to_128x4(const Value& scales) {
  const Trace::Composite composite("to_128x4");
  const Value columns = extent(scales, -1);
  Value rows = 1;
  for (int axis = 0; axis < scales.rank() - 1; ++axis) {
    rows *= extent(scales, axis);
  }
  const Value down = tiles_along(rows, 128);
  const Value across = tiles_along(columns, 4);
  const Value padded = pad(reshape(scales, {rows, columns}),
                           {{0, (128 * down) - rows}, {0, (4 * across) - columns}});
  return reshape(permute(reshape(padded, {down, 4, 32, across, 4}), {0, 3, 2, 1, 4}),
                 {512 * down * across});
}

Value from_128x4(const Value& tiled, const Value& rows, const Value& columns) {
  const Trace::Composite composite("from_128x4");
  const Value down = tiles_along(rows, 128);
  const Value across = tiles_along(columns, 4);
  const Value padded = reshape(permute(reshape(tiled, {down, across, 32, 4, 4}), {0, 3, 2, 1, 4}),
                               {128 * down, 4 * across});
  return slice(slice(padded, 0, 0, rows), 1, 0, columns);
}

}  // namespace weft::quantisation
