"""The operations that make or change a Value's shape, with the argument forms of NumPy's."""

import operator
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, TypeAlias, get_args

from weft import _core
from weft._core import operations
from weft._errors import ArgumentError
from weft._value import Axis, Term, Value, handle_of

# An integer, or an integer expression over the items of `x.shape`.
Extent: TypeAlias = Value | int
Shape: TypeAlias = Extent | Sequence[Extent]
Widths: TypeAlias = Shape | Sequence[Sequence[Extent]] | Mapping[int, Shape]
# These are in the order of C++'s PadMode.
PadMode: TypeAlias = Literal["constant", "edge", "wrap", "reflect"]


def _is_many(given: object) -> bool:
    # A Value and an array of rank 0 both have an __iter__, which raises.
    is_iterable = isinstance(given, Iterable) and not isinstance(given, Value | str)
    return is_iterable and getattr(given, "ndim", 1) != 0


def _items_in(given: Any) -> list[Any]:
    return list(given) if _is_many(given) else [given]


def _handles_in(given: object) -> list[_core.Value]:
    return [handle_of(item) for item in _items_in(given)]


def _distinct_axes(name: str, x: Value, axes: Iterable[Any]) -> list[int]:
    """Returns the axes counted from 0."""
    given = [operator.index(axis) for axis in axes]
    counted = [axis % x.ndim for axis in given if -x.ndim <= axis < x.ndim]
    if len(set(counted)) != len(given):
        raise ArgumentError(
            f"Fusion: {name} of {x.dtype.name} of rank {x.ndim}: "
            f"an axis in {given} is out of range or repeated"
        )
    return counted


def reshape(x: Value, shape: Shape) -> Value:
    """Gives `x` a shape of extents, of which one may be -1."""
    return Value(operations.reshape(handle_of(x), _handles_in(shape)))


def broadcast_to(x: Term, shape: Shape) -> Value:
    """Repeats `x` along new leading axes, and along its axes of 1, to fill a shape of extents."""
    return Value(operations.broadcast_to(handle_of(x), _handles_in(shape)))


def arange(extent: Extent) -> Value:
    """Returns the i64 numbers from 0 up to `extent`, which is left out."""
    return Value(operations.arange(handle_of(extent)))


def flip(x: Value, axis: Axis = None) -> Value:
    """Reverses the order of the elements along an axis, several, or all for None."""
    x = Value(handle_of(x))
    for along in _distinct_axes("flip", x, range(x.ndim) if axis is None else _items_in(axis)):
        x = Value(operations.flip(handle_of(x), along))
    return x


def stack(parts: Sequence[Term], axis: int = 0) -> Value:
    """Joins values of one shape along a new axis, which is `axis` of the result."""
    return Value(operations.stack([handle_of(part) for part in parts], axis))


def roll(x: Value, shift: Shape, axis: Axis = None) -> Value:
    """Moves each element `shift` places on, and those that pass the end to the start.

    A shift is any integer of rank 0, and so may be an input. Tuples of shifts and axes broadcast
    with each other. With no axis, the elements move in row-major order.
    """
    if axis is None:
        return reshape(roll(reshape(x, -1), shift, 0), Value(handle_of(x)).shape)
    shifts, axes = _handles_in(shift), _items_in(axis)
    if len(shifts) == 1:
        shifts *= len(axes)
    elif len(axes) == 1:
        axes *= len(shifts)
    if len(shifts) != len(axes):
        raise ArgumentError(f"Fusion: roll: it has {len(shifts)} shifts for {len(axes)} axes")
    rolled = handle_of(x)
    for distance, along in zip(shifts, axes, strict=True):
        rolled = operations.roll(rolled, distance, along)
    return Value(rolled)


def _pair_of_widths(given: object) -> list[_core.Value]:
    widths = _handles_in(given)
    if len(widths) not in (1, 2):
        raise ArgumentError(
            f"Fusion: pad: an axis has {len(widths)} widths, but takes one, or one for each end"
        )
    return [widths[0], widths[-1]]


def pad(x: Value, widths: Widths, mode: PadMode = "constant", value: Term = 0) -> Value:
    """Lengthens the axes of `x`, with `value` or with its own elements, as NumPy's pad does.

    `widths` is an extent for both ends of every axis, a pair (before, after) for every axis, a
    sequence with a pair for each axis, or a dict from some axes to their widths.
    """
    x = Value(handle_of(x))
    modes = get_args(PadMode)
    if mode not in modes:
        raise ArgumentError(f"Fusion: pad: the mode is {mode!r}, but must be one of {modes}")
    if isinstance(widths, Mapping):
        named = dict(zip(_distinct_axes("pad", x, widths), widths.values(), strict=True))
        items: list[Any] = [named.get(axis, 0) for axis in range(x.ndim)]
    else:
        items = _items_in(widths)
        if items and not any(map(_is_many, items)):
            items = [items]
    pairs = [_pair_of_widths(item) for item in items]
    return Value(operations.pad(handle_of(x), pairs, modes.index(mode), handle_of(value)))
