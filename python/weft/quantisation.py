"""Recipes for block-scaled quantisation, to call within a fused function.

Each `to_` recipe gives the elements, in the shape of `x`, and a scale for each block. Each `from_`
recipe gives f32. A block must divide its axis. docs/quantisation.md has the definitions.
"""

from typing import Any, NamedTuple

from weft._core import operations
from weft._dtypes import as_dtype
from weft._errors import ArgumentError
from weft._value import Term, Value, apply, handle_of

__all__ = [
    "Quantised",
    "from_128x4",
    "from_blocks",
    "from_groups",
    "from_mx",
    "from_nvfp4",
    "nvfp4_tensor_scale",
    "to_128x4",
    "to_fp8_blocks",
    "to_fp8_groups",
    "to_int4_groups",
    "to_mxfp4",
    "to_mxfp8",
    "to_nvfp4",
]


class Quantised(NamedTuple):
    """The elements of a quantised value, and the scales of its blocks."""

    elements: Value
    scales: Value


def _quantised(handles: Any) -> Quantised:
    return Quantised(*map(Value, handles))


def _rounds_up(recipe: str, mode: str) -> bool:
    if mode not in ("floor", "rceil"):
        raise ArgumentError(f"Fusion: {recipe}: the mode is {mode!r}, but must be floor or rceil")
    return mode == "rceil"


def to_mxfp8(x: Value, axis: int = -1, mode: str = "floor", dtype: object = "e4m3fn") -> Quantised:
    """Gives each block of 32 an e8m0 scale. `mode` is "floor" (OCP) or "rceil" (cuBLAS)."""
    rounds_up = _rounds_up("to_mxfp8", mode)
    return _quantised(operations.to_mxfp8(handle_of(x), axis, rounds_up, as_dtype(dtype)))


def to_mxfp4(x: Value, axis: int = -1, mode: str = "floor") -> Quantised:
    """Works as `to_mxfp8`, with elements of e2m1."""
    return _quantised(operations.to_mxfp4(handle_of(x), axis, _rounds_up("to_mxfp4", mode)))


def from_mx(elements: Value, scales: Value, axis: int = -1) -> Value:
    """Undoes `to_mxfp8` or `to_mxfp4`."""
    return Value(operations.from_mx(handle_of(elements), handle_of(scales), axis))


def nvfp4_tensor_scale(x: Value) -> Value:
    """Returns NVFP4's usual factor for a tensor: 448 times 6, over its largest magnitude."""
    return apply("nvfp4_tensor_scale", x)


def to_nvfp4(x: Value, tensor_scale: Term, axis: int = -1) -> Quantised:
    """Multiplies by `tensor_scale`, and gives blocks of 16 e2m1 an e4m3fn scale each."""
    return _quantised(operations.to_nvfp4(handle_of(x), handle_of(tensor_scale), axis))


def from_nvfp4(elements: Value, scales: Value, tensor_scale: Term, axis: int = -1) -> Value:
    """Undoes `to_nvfp4`."""
    return Value(operations.from_nvfp4(*map(handle_of, (elements, scales, tensor_scale)), axis))


def to_fp8_groups(
    x: Value, group: Term = 128, axis: int = -1, dtype: object = "e4m3fn"
) -> Quantised:
    """Gives each group the f32 scale that takes its largest magnitude to that of `dtype`."""
    handles = handle_of(x), handle_of(group)
    return _quantised(operations.to_fp8_groups(*handles, axis, as_dtype(dtype)))


def to_int4_groups(x: Value, group: Term = 128, axis: int = -1) -> Quantised:
    """Gives i4 from -7 to 7. The scales are f16 or bf16 if `x` is, and else f32."""
    return _quantised(operations.to_int4_groups(handle_of(x), handle_of(group), axis))


def from_groups(elements: Value, scales: Value, group: Term = 128, axis: int = -1) -> Value:
    """Undoes `to_fp8_groups` or `to_int4_groups`."""
    return Value(operations.from_groups(*map(handle_of, (elements, scales, group)), axis))


def to_fp8_blocks(x: Value, side: Term = 128, dtype: object = "e4m3fn") -> Quantised:
    """Works as `to_fp8_groups`, for square blocks of the last two axes."""
    return _quantised(operations.to_fp8_blocks(handle_of(x), handle_of(side), as_dtype(dtype)))


def from_blocks(elements: Value, scales: Value, side: Term = 128) -> Value:
    """Undoes `to_fp8_blocks`."""
    return apply("from_blocks", elements, scales, side)


def to_128x4(scales: Value) -> Value:
    """Returns scales in the flat, padded layout that tensor cores read."""
    return apply("to_128x4", scales)


def from_128x4(tiled: Value, rows: Term, columns: Term) -> Value:
    """Returns the matrix of scales that is in that layout."""
    return apply("from_128x4", tiled, rows, columns)
