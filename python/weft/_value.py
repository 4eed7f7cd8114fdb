"""The symbolic values that a fused function computes with."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any, NoReturn, SupportsComplex, SupportsFloat, SupportsIndex, TypeAlias

from weft import _core
from weft._core import operations
from weft._dtypes import as_dtype
from weft._errors import ArgumentError

Term: TypeAlias = "Value | complex | SupportsFloat | SupportsComplex"
Axis: TypeAlias = SupportsIndex | Sequence[int] | None


def handle_of(term: Term) -> _core.Value:
    return term._handle if isinstance(term, Value) else _core.constant(term)


def apply(name: str, *terms: Term) -> Value:
    return Value(getattr(operations, name)(*map(handle_of, terms)))


def axes_in(axis: Axis) -> Sequence[int] | None:
    if isinstance(axis, Sequence):
        return [operator.index(item) for item in axis]
    return None if axis is None else (operator.index(axis),)


def _prefix(name: str) -> Callable[[Value], Value]:
    return lambda self: apply(name, self)


def _infix(name: str) -> Callable[[Value, Term], Value]:
    return lambda self, other: apply(name, self, other)


def _reflected(name: str) -> Callable[[Value, Term], Value]:
    return lambda self, other: apply(name, other, self)


class Value:
    """A tensor or a scalar within one trace. Its extents are not known until a call."""

    # This makes a NumPy scalar on the left of an operator leave the operation to the Value.
    __array_ufunc__ = None

    def __init__(self, handle: _core.Value) -> None:
        self._handle = handle

    @property
    def dtype(self) -> _core.DType:
        return self._handle.dtype

    @property
    def ndim(self) -> int:
        return self._handle.rank

    @property
    def shape(self) -> tuple[Value, ...]:
        return tuple(Value(operations.extent(self._handle, axis)) for axis in range(self.ndim))

    def astype(self, dtype: object) -> Value:
        """Converts to `dtype`, rounding as a store would."""
        return Value(operations.cast(self._handle, as_dtype(dtype)))

    def __getitem__(self, key: Any) -> Value:
        """NumPy's basic indexing: slices, integers, None and one Ellipsis."""
        sliced = self._handle
        # For each axis of the result, this has an axis of `sliced`, or None for a new axis.
        kept: list[int | None] = []
        axis = 0
        for item in self._with_every_axis(key if isinstance(key, tuple) else (key,)):
            if item is None:
                kept.append(None)
                continue
            if isinstance(item, slice):
                kept.append(axis)
                bounds = item.start, item.stop, 1 if item.step is None else item.step
            else:
                bounds = item, (item + 1) or None, 1
            if bounds != (None, None, 1):
                sliced = operations.slice(sliced, axis, *bounds)
            axis += 1
        if kept != list(range(self.ndim)):
            shape = [_core.constant(1) if a is None else operations.extent(sliced, a) for a in kept]
            sliced = operations.reshape(sliced, shape)
        return Value(sliced)

    def _with_every_axis(self, items: tuple[Any, ...]) -> tuple[Any, ...]:
        named = [item for item in items if item is not None and item is not ...]
        for item in named:
            bounds = (item.start, item.stop, item.step) if isinstance(item, slice) else (item,)
            if any(isinstance(b, bool) or not isinstance(b, SupportsIndex | None) for b in bounds):
                raise ArgumentError(
                    f"Fusion: the index {item!r} is no constant integer or slice; "
                    "use split() or gather()"
                )
        if len(named) > self.ndim or items.count(...) > 1:
            raise ArgumentError(f"Fusion: {items} is no index for a Value of rank {self.ndim}")
        at = items.index(...) if ... in items else len(items)
        return items[:at] + (slice(None),) * (self.ndim - len(named)) + items[at + 1 :]

    def __bool__(self) -> NoReturn:
        raise ArgumentError(
            "Fusion: a Value is not known while tracing, so it cannot be tested; use where()"
        )

    def __iter__(self) -> NoReturn:
        raise ArgumentError("Fusion: a Value's extents are not known while tracing; use split()")

    def __repr__(self) -> str:
        return f"Value({self.dtype.name} of rank {self.ndim})"

    def __pos__(self) -> Value:
        return self

    __neg__, __invert__, __abs__ = _prefix("unary -"), _prefix("unary ~"), _prefix("abs")
    __eq__ = _infix("==")  # type: ignore[assignment]
    __ne__ = _infix("!=")  # type: ignore[assignment]
    __lt__, __le__, __gt__, __ge__ = _infix("<"), _infix("<="), _infix(">"), _infix(">=")
    __add__, __radd__ = _infix("+"), _reflected("+")
    __sub__, __rsub__ = _infix("-"), _reflected("-")
    __mul__, __rmul__ = _infix("*"), _reflected("*")
    __truediv__, __rtruediv__ = _infix("/"), _reflected("/")
    __floordiv__, __rfloordiv__ = _infix("floor_divide"), _reflected("floor_divide")
    __mod__, __rmod__ = _infix("remainder"), _reflected("remainder")
    __pow__, __rpow__ = _infix("pow"), _reflected("pow")
    __and__, __rand__ = _infix("&"), _reflected("&")
    __or__, __ror__ = _infix("|"), _reflected("|")
    __xor__, __rxor__ = _infix("^"), _reflected("^")
    __lshift__, __rlshift__ = _infix("<<"), _reflected("<<")
    __rshift__, __rrshift__ = _infix(">>"), _reflected(">>")
