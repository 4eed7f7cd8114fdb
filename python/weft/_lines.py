"""The scans and selections of a Value. docs/scans.md has their rules."""

from collections.abc import Callable, Sequence
from typing import Any, overload

from weft import _core
from weft._core import operations
from weft._value import Term, Value, handle_of


def cumsum(x: Value, axis: int, *, exclusive: bool = False, reverse: bool = False) -> Value:
    """Returns the sums along `axis` up to each element, or with `exclusive` before it."""
    return Value(operations.cumsum(handle_of(x), axis, bool(exclusive), bool(reverse)))


def cumprod(x: Value, axis: int, *, exclusive: bool = False, reverse: bool = False) -> Value:
    """Returns the products along `axis` up to each element, or with `exclusive` before it."""
    return Value(operations.cumprod(handle_of(x), axis, bool(exclusive), bool(reverse)))


@overload
def scan(
    combine: Callable[[Value, Value], Term], xs: Value, axis: int, reverse: bool = False
) -> Value: ...
@overload
def scan(
    combine: Callable[[Any, Any], Sequence[Term]],
    xs: Sequence[Term],
    axis: int,
    reverse: bool = False,
) -> tuple[Value, ...]: ...
def scan(
    combine: Callable[[Any, Any], Any], xs: Value | Sequence[Term], axis: int, reverse: bool = False
) -> Value | tuple[Value, ...]:
    """Gives each element what `combine(earlier, later)` makes of all those up to it.

    `xs` is a Value or a tuple of them, and so are the arguments and the result of `combine`. That
    function must be associative and pointwise, and may use no Value from outside itself.
    """

    def like_xs(handles: list[_core.Value]) -> Value | tuple[Value, ...]:
        return tuple(map(Value, handles)) if isinstance(xs, Sequence) else Value(handles[0])

    def handles_of(terms: Any) -> list[_core.Value]:
        return list(map(handle_of, terms if isinstance(terms, Sequence) else [terms]))

    def traced(earlier: list[_core.Value], later: list[_core.Value]) -> list[_core.Value]:
        return handles_of(combine(like_xs(earlier), like_xs(later)))

    return like_xs(operations.scan(traced, handles_of(xs), axis, bool(reverse)))


def topk(x: Value, k: Value | int, axis: int = -1) -> tuple[Value, Value]:
    """Returns the `k` greatest elements along `axis` in falling order, and their positions.

    The earlier of two equal elements comes first, and NaN is greatest.
    """
    values, positions = operations.topk(handle_of(x), handle_of(k), axis)
    return Value(values), Value(positions)


def group_by(keys: Value, groups: Value | int) -> tuple[Value, Value]:
    """Returns the keys' positions in a stable order of the keys, and where each group starts in it.

    There are `groups + 1` offsets. Keys that are out of range are in no group, and come last.
    """
    order, offsets = operations.group_by(handle_of(keys), handle_of(groups))
    return Value(order), Value(offsets)
