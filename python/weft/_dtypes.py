"""Converts between weft's dtypes and the frameworks', which all use the same names."""

import functools
from typing import Any

from weft._core import DType, standard_names
from weft._errors import ArgumentError

_BY_NAME = {
    **{name: dtype for dtype, name in standard_names.items()},
    **DType.__members__,
    "float4_e2m1fn_x2": DType.e2m1,
    # Python's own types.
    "int": DType.i64,
    "float": DType.f64,
    "complex": DType.c128,
}


def as_dtype(given: object) -> DType:
    """Takes a DType, a framework's dtype or scalar type, or the name of either."""
    if isinstance(given, DType):
        return given
    try:
        return _named(given)
    except (KeyError, TypeError):
        raise ArgumentError(f"weft has no dtype {given}") from None


@functools.lru_cache(maxsize=256, typed=True)
def _named(given: object) -> DType:
    name = given.__name__ if isinstance(given, type) else str(given)
    return _BY_NAME[name.removeprefix("torch.").removesuffix("_")]


def _is_same_dtype(own: DType, other: object) -> bool:
    try:
        return own is as_dtype(other)
    except ArgumentError:
        return False


# A fused function compares a Value's dtype with whichever spelling its author is used to.
DType.__eq__ = _is_same_dtype  # type: ignore[assignment]


def as_dtypes(given: object) -> list[DType]:
    return [as_dtype(one) for one in (given if isinstance(given, tuple | list) else [given])]


# The dtypes of PyTorch's tensors that hold two 4-bit elements in each of their own.
TORCH_PAIRS = {DType.e2m1: "float4_e2m1fn_x2", DType.i4: "uint8", DType.u4: "uint8"}


def torch_dtype(dtype: DType) -> Any:
    import torch

    return getattr(torch, TORCH_PAIRS.get(dtype, standard_names[dtype]))


@functools.cache
def numpy_dtype(dtype: DType) -> Any:
    import numpy

    name = standard_names[dtype]
    if hasattr(numpy, name) or dtype is DType.boolean:
        return numpy.dtype(name)
    try:
        import ml_dtypes

        return numpy.dtype(getattr(ml_dtypes, name))
    except (ImportError, AttributeError):
        raise ArgumentError(
            f"a result is {name}, which NumPy lacks and no ml_dtypes adds"
        ) from None
