"""JitMap, JitReduce and Fusion."""

import functools
import inspect
import sys
from collections.abc import Callable
from typing import Any, overload

from weft import _core
from weft._dtypes import as_dtype, as_dtypes
from weft._errors import ArgumentError
from weft._value import Axis, Value, axes_in, handle_of

__all__ = ["Fusion", "JitMap", "JitReduce", "fuse"]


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

    def explain(self, *inputs: object, target: str | None = None, **keywords: Any) -> str:
        """What that call would do, on the arrays' device or on a target such as "gfx942"."""
        return self._plan(inputs, target, **keywords).explain()

    def source(self, *inputs: object, target: str | None = None, **keywords: Any) -> str:
        """What the compiler would be given for that call."""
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
        inputs, axis, keepdims = self._take_keywords(inputs, **others)
        dtypes = None if dtype is None else as_dtypes(dtype)
        return self._function.plan(inputs, out, dtypes, axes_in(axis), bool(keepdims), target)

    def _take_keywords(
        self, inputs: tuple[object, ...], /
    ) -> tuple[tuple[object, ...], Axis, bool]:
        """The inputs, `axis` and `keepdims`, from a call's keywords other than out and dtype."""
        return inputs, None, False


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
        dtypes = None if dtype is None else as_dtypes(dtype)
        return self._function.call(inputs, out, dtypes, None, False)


class JitReduce(_Function):
    """A reducer: a built-in one by name, such as "sum", or a struct in C++ source text."""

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
        self._function = _core.jit_reduce(entry, source, outputs, options)

    def __call__(
        self,
        *inputs: object,
        axis: Axis = None,
        keepdims: bool = False,
        out: object = None,
        dtype: object = None,
    ) -> Any:
        dtypes = None if dtype is None else as_dtypes(dtype)
        return self._function.call(inputs, out, dtypes, axes_in(axis), bool(keepdims))

    def _take_keywords(
        self, inputs: tuple[object, ...], /, axis: Axis = None, keepdims: bool = False
    ) -> tuple[tuple[object, ...], Axis, bool]:
        return inputs, axis, keepdims


class Fusion(_Function):
    """A function of Values, traced once for each signature and compiled at first use."""

    def __init__(
        self,
        function: Callable[..., Any],
        *,
        fast_math: bool = False,
        batch_invariant: bool = False,
        dependent_launch: bool = False,
    ) -> None:
        def trace(inputs: list[_core.Value]) -> list[_core.Value]:
            returned = function(*(Value(given) if given.has_value else None for given in inputs))
            results = returned if isinstance(returned, tuple | list) else (returned,)
            if any(result is None for result in results):
                raise ArgumentError(f"{self._name}: it returned None, but must return Values")
            return [handle_of(result) for result in results]

        functools.update_wrapper(self, function, updated=())
        self._name = getattr(function, "__name__", "Fusion")
        self._traced = function
        # The compiled function has only a weak reference to this.
        self._trace = trace
        options = _options(None, fast_math, batch_invariant, dependent_launch)
        self._function = _core.fusion(self._name, trace, options)

    def __call__(
        self, /, *inputs: object, out: object = None, dtype: object = None, **named: object
    ) -> Any:
        if named:
            inputs = self._take_keywords(inputs, **named)[0]
        dtypes = None if dtype is None else as_dtypes(dtype)
        try:
            return self._function.call(inputs, out, dtypes, None, False)
        except ArgumentError:
            # Within another fusion. Testing for that first would slow every call.
            if Value not in map(type, inputs) or out is not None or dtype is not None:
                raise
        return self._traced(*inputs)

    def draws(self, /, *inputs: object, **named: object) -> int:
        """How far a call with such inputs is to advance its generator's offset."""
        return self._function.draws(self._take_keywords(inputs, **named)[0])

    @functools.cached_property
    def _signature(self) -> inspect.Signature:
        return inspect.signature(self._traced)

    def _take_keywords(
        self, inputs: tuple[object, ...], /, **named: object
    ) -> tuple[tuple[object, ...], Axis, bool]:
        if not named:
            return inputs, None, False
        bound = self._signature.bind(*inputs, **named)
        if bound.kwargs:
            # A parameter before a named one was left to its default.
            bound.apply_defaults()
        if unplaced := named.keys() & bound.kwargs:
            raise ArgumentError(f"{self._name}: {min(unplaced)} is keyword-only, so it is no input")
        return bound.args, None, False


@overload
def fuse(function: Callable[..., Any], /, **options: bool) -> Fusion: ...
@overload
def fuse(**options: bool) -> Callable[[Callable[..., Any]], Fusion]: ...
def fuse(
    function: Callable[..., Any] | None = None, /, **options: bool
) -> Fusion | Callable[[Callable[..., Any]], Fusion]:
    """Makes a Fusion of a function, as `@weft.fuse` or `@weft.fuse(fast_math=True)`."""
    if function is None:
        return lambda later: Fusion(later, **options)
    return Fusion(function, **options)
