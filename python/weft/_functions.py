"""JitMap, JitReduce and JitScan, and what they have in common with a Fusion."""

import functools
import os
import sys
from collections.abc import Callable
from typing import Any

from weft import _core, _frameworks
from weft._dtypes import as_dtype, as_dtypes
from weft._operands import _ScanAxis, segments
from weft._value import Axis, axes_in

__all__ = ["JitMap", "JitReduce", "JitScan", "warm_up"]


# Holds the function to call, then the inputs, the axes and `keepdims`.
_Call = tuple[_core.Function, tuple[object, ...], object, bool]


def _options(
    compute_type: object, fast_math: bool, batch_invariant: bool, dependent_launch: bool
) -> _core.Options:
    options = _core.Options()
    if compute_type is not None:
        options.compute_type = as_dtype(compute_type)
    options.fast_math = bool(fast_math)
    options.batch_invariant = bool(batch_invariant)
    options.dependent_launch = bool(dependent_launch)
    return options


class _Function:
    _function: _core.Function
    _made_from: tuple[tuple[Any, ...], dict[str, Any]]

    def __new__(cls, *arguments: Any, **keywords: Any) -> Any:
        made = super().__new__(cls)
        made._made_from = arguments, keywords
        return made

    def __reduce__(self) -> str | tuple[Any, ...]:
        # A decorated function's name is now this object's, so it is pickled as that name.
        name = getattr(self, "__qualname__", "")
        if getattr(sys.modules.get(self.__module__), name, None) is self:
            return name
        arguments, keywords = self._made_from
        return functools.partial(type(self), **keywords), arguments

    def plan(self, *inputs: object, target: str | None = None, **keywords: Any) -> _core.Plan:
        """Returns such a call's plan, which has its `kernels`, `launches` and `bytes_moved`."""
        return self._plan(inputs, target, **keywords)

    def explain(self, *inputs: object, target: str | None = None, **keywords: Any) -> str:
        """Says what a call would do, on the arrays' device or on a target such as "gfx942"."""
        return self._plan(inputs, target, **keywords).explain()

    def source(self, *inputs: object, target: str | None = None, **keywords: Any) -> str:
        """Returns the text that the compiler would be given for a call with these arguments."""
        return self._plan(inputs, target, **keywords).source()

    def _plan(
        self,
        inputs: tuple[object, ...],
        target: str | None,
        /,
        out: object = None,
        dtype: object = None,
        **others: Any,
    ) -> _core.Plan:
        function, inputs, axes, keepdims = self._take_keywords(inputs, **others)
        dtypes = None if dtype is None else as_dtypes(dtype)
        return function.plan(inputs, out, dtypes, axes, bool(keepdims), target)

    def _take_keywords(self, inputs: tuple[object, ...], /) -> _Call:
        """Works out what to call from the keywords other than `out` and `dtype`."""
        return self._function, inputs, None, False


class JitMap(_Function):
    """An elementwise function in C++ source text, compiled at first use.

    `entry` names a function template on `T` in `source`. It returns its output, or assigns its
    `outputs` to trailing references.
    """

    def __init__(
        self,
        entry: str,
        source: str,
        *,
        outputs: int = 1,
        compute_type: object = None,
        fast_math: bool = False,
        dependent_launch: bool = False,
    ) -> None:
        options = _options(compute_type, fast_math, False, dependent_launch)
        self._function = _core.jit_map(entry, source, outputs, options)

    def __call__(self, *inputs: object, out: object = None, dtype: object = None) -> Any:
        if _frameworks.is_being_compiled():
            return _frameworks.call_in_graph(self, None, *inputs, out=out, dtype=dtype)
        dtypes = None if dtype is None else as_dtypes(dtype)
        return self._function.call(inputs, out, dtypes, None, False)


class _Reducer(_Function):
    _make: Callable[[str, str | None, int, _core.Options], _core.Function]

    def __init__(
        self,
        entry: str,
        source: str | None = None,
        *,
        outputs: int = 1,
        compute_type: object = None,
        fast_math: bool = False,
        batch_invariant: bool = False,
        dependent_launch: bool = False,
    ) -> None:
        options = _options(compute_type, fast_math, batch_invariant, dependent_launch)
        self._function = self._make(entry, source, outputs, options)


def _reduced(axis: Axis | segments) -> object:
    return axis if isinstance(axis, segments) else axes_in(axis)


class JitReduce(_Reducer):
    """A reducer: a built-in one by name, such as "sum", or a struct in C++ source text."""

    _make = staticmethod(_core.jit_reduce)

    def __call__(
        self,
        *inputs: object,
        axis: Axis | segments = None,
        keepdims: bool = False,
        out: object = None,
        dtype: object = None,
    ) -> Any:
        if _frameworks.is_being_compiled():
            return _frameworks.call_in_graph(
                self, None, *inputs, axis=axis, keepdims=keepdims, out=out, dtype=dtype
            )
        dtypes = None if dtype is None else as_dtypes(dtype)
        return self._function.call(inputs, out, dtypes, _reduced(axis), bool(keepdims))

    def _take_keywords(
        self, inputs: tuple[object, ...], /, axis: Axis | segments = None, keepdims: bool = False
    ) -> _Call:
        return self._function, inputs, _reduced(axis), keepdims


class JitScan(_Reducer):
    """A scan by a reducer, which is named or written as for a JitReduce."""

    _make = staticmethod(_core.jit_scan)

    def __call__(
        self,
        *inputs: object,
        axis: int = -1,
        exclusive: bool = False,
        reverse: bool = False,
        out: object = None,
        dtype: object = None,
    ) -> Any:
        if _frameworks.is_being_compiled():
            return _frameworks.call_in_graph(
                self,
                None,
                *inputs,
                axis=axis,
                exclusive=exclusive,
                reverse=reverse,
                out=out,
                dtype=dtype,
            )
        function, _, along, _ = self._take_keywords(inputs, axis, exclusive, reverse)
        return function.call(inputs, out, None if dtype is None else as_dtypes(dtype), along, False)

    def _take_keywords(
        self,
        inputs: tuple[object, ...],
        /,
        axis: int = -1,
        exclusive: bool = False,
        reverse: bool = False,
    ) -> _Call:
        return self._function, inputs, _ScanAxis(axis, bool(exclusive), bool(reverse)), False


def warm_up(
    folder: str | os.PathLike[str], first: int, last: int, plan_for: Callable[[int], _core.Plan]
) -> int:
    """Puts in `folder` the kernels of `plan_for(extent)` for the extents from `first` to `last`.

    Returns how many there are. It needs the target's compiler, but no GPU.
    """
    return _core.warm_up(os.fsencode(folder), first, last, plan_for)
