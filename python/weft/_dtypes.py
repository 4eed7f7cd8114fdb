"""Between weft's dtypes and the frameworks', which agree on their names."""

import functools
from typing import Any

from weft._core import DType
from weft._errors import ArgumentError

_STANDARD_NAMES = {
    DType.boolean: "bool",
    **{DType[f"i{bits}"]: f"int{bits}" for bits in (8, 16, 32, 64)},
    **{DType[f"u{bits}"]: f"uint{bits}" for bits in (8, 16, 32, 64)},
    **{DType[f"f{bits}"]: f"float{bits}" for bits in (16, 32, 64)},
    DType.bf16: "bfloat16",
    **{DType[f"c{bits}"]: f"complex{bits}" for bits in (32, 64, 128)},
    **{DType[name]: f"float8_{name}" for name in ("e4m3fn", "e5m2", "e4m3fnuz", "e5m2fnuz")},
}

_BY_NAME = {
    **{name: dtype for dtype, name in _STANDARD_NAMES.items()},
    **DType.__members__,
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


def torch_dtype(dtype: DType) -> Any:
    import torch

    return getattr(torch, _STANDARD_NAMES[dtype])


@functools.cache
def numpy_dtype(dtype: DType) -> Any:
    import numpy

    name = _STANDARD_NAMES[dtype]
    if hasattr(numpy, name) or dtype is DType.boolean:
        return numpy.dtype(name)
    try:
        import ml_dtypes

        return numpy.dtype(getattr(ml_dtypes, name))
    except (ImportError, AttributeError):
        raise ArgumentError(
            f"a result is {name}, which NumPy lacks and no ml_dtypes adds"
        ) from None
