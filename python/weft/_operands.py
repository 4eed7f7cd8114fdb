"""Operands that are more than an array or a number. src/arguments.cpp reads their members."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from weft._dtypes import as_dtype

__all__ = [
    "Philox",
    "PhiloxInMemory",
    "accumulated",
    "arg",
    "each",
    "indexed",
    "masked",
    "masked_rows",
    "packed",
    "segments",
    "shard",
    "whole",
]


@dataclass(frozen=True, eq=False)
class arg:
    """An extra argument of source text: a number that has no say in `T`."""

    _weft_operand: ClassVar[str] = "arg"
    operand: complex


@dataclass(frozen=True, eq=False)
class each:
    """One operand that has an array for each of many sets."""

    _weft_operand: ClassVar[str] = "each"
    operand: Iterable[Any]

    def __post_init__(self) -> None:
        # An iterator, such as a model's parameters(), would be empty at its second use.
        if isinstance(self.operand, Iterator):
            object.__setattr__(self, "operand", list(self.operand))


@dataclass(frozen=True, eq=False)
class packed:
    """The elements of e2m1, i4 or u4 that an array of integers holds, two in each byte."""

    _weft_operand: ClassVar[str] = "packed"
    operand: Any
    dtype: Any

    def __post_init__(self) -> None:
        object.__setattr__(self, "dtype", as_dtype(self.dtype))


@dataclass(frozen=True, eq=False)
class indexed:
    """NumPy's `take(operand, indices, axis)`: a gather as an input, and a scatter as an output."""

    _weft_operand: ClassVar[str] = "indexed"
    operand: Any
    axis: int
    indices: Any


@dataclass(frozen=True, eq=False)
class masked:
    """An output that is written only where `flags` is not 0."""

    _weft_operand: ClassVar[str] = "masked"
    operand: Any
    flags: Any


@dataclass(frozen=True, eq=False)
class masked_rows:
    """An output that is written only at the first `counts` positions along `axis`."""

    _weft_operand: ClassVar[str] = "masked_rows"
    operand: Any
    axis: int
    counts: Any


@dataclass(frozen=True, eq=False)
class accumulated:
    """An output that results are added to. With `indexed`, each duplicate of an index counts."""

    _weft_operand: ClassVar[str] = "accumulated"
    operand: Any


@dataclass(frozen=True, eq=False)
class whole:
    """An input of source text that is not broadcast. The function indexes it by itself."""

    _weft_operand: ClassVar[str] = "whole"
    operand: Any


@dataclass(frozen=True, eq=False)
class segments:
    """In place of a reduction's axis: the ranges from `offsets[i]` up to `offsets[i + 1]` of it."""

    axis: int
    offsets: Any


@dataclass(frozen=True)
class _ScanAxis:
    axis: int
    exclusive: bool
    reverse: bool


@dataclass(frozen=True)
class Philox:
    """The random numbers of a fusion. weft never advances it: add `draws` to the offset."""

    _weft_operand: ClassVar[str] = "philox"
    seed: int
    offset: int = 0


@dataclass(frozen=True, eq=False)
class PhiloxInMemory:
    """A generator that is read at each run from an array of two 64-bit integers: seed, offset."""

    _weft_operand: ClassVar[str] = "philox_in_memory"
    state: Any
    increment: int = 0


@dataclass(frozen=True, eq=False)
class shard:
    """A generator for the slice of a tensor of shape `whole` that starts at `origin`."""

    _weft_operand: ClassVar[str] = "shard"
    operand: Philox | PhiloxInMemory
    whole: Sequence[int]
    origin: Sequence[int]
