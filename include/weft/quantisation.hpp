// Recipes for block-scaled quantisation, to call within a Fusion's function. Each is a few ordinary
// operations, and docs/quantisation.md has its definition. A block must divide its axis. The
// inverses give f32.
#pragma once

#include "weft/value_functions.hpp"

namespace weft::quantisation {

/// The elements have the shape of what was quantised. The scales have one item for each block.
struct Quantised {
  Value elements;
  Value scales;
};

/// Says how a block's largest magnitude gives its power of two.
enum class MxScale : std::uint8_t {
  floor,  ///< As in OCP's specification and ggml. The largest elements may saturate.
  rceil,  ///< As in cuBLAS. It rounds up, so none does.
};

/// Quantises `x` in blocks of 32 along `axis`, each with an e8m0 scale. `element` is an fp8 type.
Quantised to_mxfp8(const Value& x, int axis = -1, MxScale mode = MxScale::floor,
                   DType element = DType::e4m3fn);
/// Works as `to_mxfp8`, with elements of e2m1.
Quantised to_mxfp4(const Value& x, int axis = -1, MxScale mode = MxScale::floor);
/// Undoes either of those two.
Value from_mx(const Value& elements, const Value& scales, int axis = -1);

/// Returns NVFP4's usual factor for a tensor: 448 times 6, over its largest magnitude.
Value nvfp4_tensor_scale(const Value& x);
/// Quantises `x` in blocks of 16 e2m1 along `axis`, each with an e4m3fn scale. `tensor_scale`
/// multiplies `x` first.
Quantised to_nvfp4(const Value& x, const Value& tensor_scale, int axis = -1);
/// Undoes `to_nvfp4`.
Value from_nvfp4(const Value& elements, const Value& scales, const Value& tensor_scale,
                 int axis = -1);

/// Quantises `x` in groups along `axis`. Each has the f32 scale that takes its largest magnitude to
/// `element`'s.
Quantised to_fp8_groups(const Value& x, const Value& group = 128, int axis = -1,
                        DType element = DType::e4m3fn);
/// Quantises `x` in groups of i4 from -7 to 7. The scales have the dtype of `x` if that is f16 or
/// bf16, and else f32.
Quantised to_int4_groups(const Value& x, const Value& group = 128, int axis = -1);
/// Undoes either of those two.
Value from_groups(const Value& elements, const Value& scales, const Value& group = 128,
                  int axis = -1);

/// Works as `to_fp8_groups`, for square blocks of the last two axes.
Quantised to_fp8_blocks(const Value& x, const Value& side = 128, DType element = DType::e4m3fn);
/// Undoes `to_fp8_blocks`.
Value from_blocks(const Value& elements, const Value& scales, const Value& side = 128);

/// Returns scales in the flat layout that tensor cores read: padded with zeros to tiles of 128 rows
/// and 4 columns. The rows are all the axes but the last.
Value to_128x4(const Value& scales);
/// Returns the matrix of scales that is in that layout. `rows` and `columns` are extents.
Value from_128x4(const Value& tiled, const Value& rows, const Value& columns);

}  // namespace weft::quantisation
