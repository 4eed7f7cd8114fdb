"""The symbolic values that a fused function computes with."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any, NoReturn, SupportsComplex, SupportsFloat, SupportsIndex, TypeAlias

import weft
from weft import _core
from weft._core import operations
from weft._dtypes import as_dtype
from weft._errors import ArgumentError

Term: TypeAlias = "Value | complex | SupportsFloat | SupportsComplex"
Axis: TypeAlias = SupportsIndex | Sequence[int] | None
# In the order of weft::Rounding.
_DIRECTIONS = ("nearest", "down", "up")


def handle_of(term: Term) -> _core.Value:
    return term._handle if isinstance(term, Value) else _core.constant(term)


def apply(name: str, *terms: Term) -> Value:
    return Value(getattr(operations, name)(*map(handle_of, terms)))


def axes_in(axis: Axis) -> Sequence[int] | None:
    if isinstance(axis, Sequence):
        return [operator.index(item) for item in axis]
    return None if axis is None else (operator.index(axis),)


def _bound_of(bound: Value | SupportsIndex | None) -> _core.Value | None:
    if bound is None:
        return None
    return handle_of(bound if isinstance(bound, Value) else operator.index(bound))


def _is_bound(bound: object) -> bool:
    if isinstance(bound, Value):
        return bound.ndim == 0 and bound.dtype != _core.DType.boolean
    return isinstance(bound, SupportsIndex | None) and not isinstance(bound, bool)


def _prefix(name: str) -> Callable[[Value], Value]:
    return lambda self: apply(name, self)


def _infix(name: str) -> Callable[[Value, Term], Value]:
    return lambda self, other: apply(name, self, other)


def _reflected(name: str) -> Callable[[Value, Term], Value]:
    return lambda self, other: apply(name, other, self)


def _reduction(name: str) -> Callable[..., Value]:
    """Makes a method that takes NumPy's `axis` and `keepdims`, or PyTorch's `dim` and `keepdim`."""

    def reduce(
        self: Value,
        axis: Any = None,
        *,
        keepdims: bool = False,
        dim: Any = None,
        keepdim: bool = False,
    ) -> Value:
        if axis is not None and dim is not None:
            raise ArgumentError(f"Fusion: {name}: it is given both an axis and a dim")
        along = dim if axis is None else axis
        result: Value = getattr(weft, name)(self, along, keepdims=keepdims or keepdim)
        return result

    reduce.__name__, reduce.__qualname__ = name, f"Value.{name}"
    return reduce


def _unpacked(items: tuple[Any, ...]) -> Any:
    """Takes the arguments of a method that is called as `f(a, b)` or as `f((a, b))`."""
    return items[0] if len(items) == 1 and isinstance(items[0], Sequence) else items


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

    def astype(
        self,
        dtype: object,
        *,
        rounding: str = "nearest",
        saturate: bool = True,
        generator: Value | None = None,
    ) -> Value:
        """Converts to `dtype`, by default as a store would.

        `rounding` may be "down" or "up" for e8m0, or "stochastic" with a `generator`. Without
        `saturate`, an fp8 type overflows to infinity or NaN.
        """
        wanted = as_dtype(dtype)
        if rounding not in (*_DIRECTIONS, "stochastic"):
            problem = f"the rounding is {rounding!r}, but must be nearest, down, up or stochastic"
        elif (rounding == "stochastic") != (generator is not None):
            problem = 'rounding="stochastic" and a generator go together'
        elif not saturate and rounding != "nearest":
            problem = "saturate=False is only for rounding to nearest"
        elif generator is not None:
            return Value(operations.cast_stochastic(self._handle, wanted, handle_of(generator)))
        elif not saturate:
            return Value(operations.cast_nonsaturating(self._handle, wanted))
        else:
            return Value(operations.cast(self._handle, wanted, _DIRECTIONS.index(rounding)))
        raise ArgumentError(f"Fusion: cast: {problem}")

    def detach(self) -> Value:
        """Has this value, but passes no gradient on to it."""
        return apply("detach", self)

    @property
    def T(self) -> Value:
        """The view that has the axes in reverse order."""
        return self.permute(range(self.ndim)[::-1])

    def reshape(self, *shape: Any) -> Value:
        """Gives it a shape of extents, of which one may be -1."""
        return weft.reshape(self, _unpacked(shape))

    def permute(self, *axes: Any) -> Value:
        """Returns the view whose axis i is axis `axes[i]` of this value."""
        return weft.permute(self, list(_unpacked(axes)))

    sum, prod, mean = _reduction("sum"), _reduction("prod"), _reduction("mean")
    max, argmax = _reduction("max"), _reduction("argmax")
    min, argmin = _reduction("min"), _reduction("argmin")
    any, all = _reduction("any"), _reduction("all")

    def __getitem__(self, key: Any) -> Value:
        """NumPy's basic indexing: slices, integers, None and one Ellipsis.

        An integer, and a bound of a slice, may be computed from extents.
        """
        items = self._with_every_axis(key if isinstance(key, tuple) else (key,))
        result = self._handle
        # An integer drops its axis, so the last is taken first.
        for axis, item in reversed(list(enumerate(item for item in items if item is not None))):
            if not isinstance(item, slice):
                result = getattr(operations, "[]")(result, axis, _bound_of(item))
            elif any(bound is not None for bound in (item.start, item.stop, item.step)):
                bounds = map(_bound_of, (item.start, item.stop, item.step))
                result = operations.slice(result, axis, *bounds)
        is_new = [item is None for item in items if isinstance(item, slice | None)]
        if any(is_new):
            extents = iter(Value(result).shape)
            shape = [handle_of(1 if new else next(extents)) for new in is_new]
            result = operations.reshape(result, shape)
        return Value(result)

    def _with_every_axis(self, items: tuple[Any, ...]) -> tuple[Any, ...]:
        # The items are told apart by identity, since == on a Value is an operation.
        named = [item for item in items if item is not None and item is not ...]
        ellipses = [at for at, item in enumerate(items) if item is ...]
        for item in named:
            bounds = (item.start, item.stop, item.step) if isinstance(item, slice) else (item,)
            if not all(map(_is_bound, bounds)):
                raise ArgumentError(
                    f"Fusion: the index {item!r} is no integer, extent or slice of those; "
                    "use split() or gather()"
                )
        if len(named) > self.ndim or len(ellipses) > 1:
            raise ArgumentError(f"Fusion: {items} is no index for a Value of rank {self.ndim}")
        at = ellipses[0] if ellipses else len(items)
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
