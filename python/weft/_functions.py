"""JitMap, JitReduce, JitScan and Fusion."""

import functools
import inspect
import sys
from collections.abc import Callable
from typing import Any, overload

from weft import _core
from weft._dtypes import as_dtype, as_dtypes
from weft._errors import ArgumentError
from weft._operands import _ScanAxis, segments
from weft._reads import Reads
from weft._value import Axis, Value, axes_in, handle_of

__all__ = ["Fusion", "JitMap", "JitReduce", "JitScan", "fuse"]


# Holds the function to call, then the inputs, the axes and `keepdims`.
_Call = tuple[_core.Function, tuple[object, ...], object, bool]

# A fusion keeps its traces for this many states of what it reads, such as training or not.
_MOST_VERSIONS = 8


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
        """Return that call's plan, which has its `kernels`, `launches` and `bytes_moved`."""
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


class _Version:
    """The traces of a function that were made while what it reads was in one state."""

    def __init__(self, name: str, function: Callable[..., Any], options: _core.Options) -> None:
        self._name, self._traced, self._options = name, function, options
        # This is None until the first trace, and for a function that reads nothing.
        self.reads: Reads | None = None
        # Maps the names of the inputs that go by keyword to the compiled function and its trace.
        # The trace is kept here because the function has only a weak reference to it.
        self._by_names: dict[tuple[str, ...], tuple[_core.Function, object]] = {}
        self.positional = self.function_for(())

    def function_for(self, names: tuple[str, ...]) -> _core.Function:
        if names not in self._by_names:
            trace = functools.partial(self._trace, names)
            made = _core.fusion(self._name, trace, self._options), trace
            self._by_names.setdefault(names, made)
        return self._by_names[names][0]

    def _trace(self, names: tuple[str, ...], inputs: list[_core.Value]) -> list[_core.Value]:
        values = [Value(given) if given.has_value else None for given in inputs]
        first_named = len(values) - len(names)
        earlier = Reads(self._traced)
        returned = self._traced(
            *values[:first_named], **dict(zip(names, values[first_named:], strict=True))
        )
        reads = Reads(self._traced)
        reads.ignore_tallies(earlier)
        self.reads = reads or None
        results = returned if isinstance(returned, tuple | list) else (returned,)
        if any(result is None for result in results):
            raise ArgumentError(f"{self._name}: it returned None, but must return Values")
        return [handle_of(result) for result in results]


class Fusion(_Function):
    """A function of Values, traced once for each signature and compiled at first use.

    It is traced again when a value that it reads from outside itself has changed.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        *,
        fast_math: bool = False,
        batch_invariant: bool = False,
        dependent_launch: bool = False,
    ) -> None:
        functools.update_wrapper(self, function, updated=())
        self._name = getattr(function, "__name__", "Fusion")
        self._traced = function
        self._options = _options(None, fast_math, batch_invariant, dependent_launch)
        # The version that was used last comes first.
        self._versions = [_Version(self._name, function, self._options)]

    def __call__(
        self, /, *inputs: object, out: object = None, dtype: object = None, **named: object
    ) -> Any:
        version = self._versions[0]
        if named or version.reads is not None:
            function, given, _, _ = self._take_keywords(inputs, **named)
        else:
            function, given = version.positional, inputs
        dtypes = None if dtype is None else as_dtypes(dtype)
        try:
            return function.call(given, out, dtypes, None, False)
        except ArgumentError:
            # A call within another fusion ends up here. Testing first would slow every call.
            if Value not in map(type, given) or out is not None or dtype is not None:
                raise
        return self._traced(*inputs, **named)

    def draws(self, /, *inputs: object, **named: object) -> int:
        """Returns how far to advance the generator's offset after a call with such inputs."""
        function, given, _, _ = self._take_keywords(inputs, **named)
        return function.draws(given)

    @functools.cached_property
    def _signature(self) -> inspect.Signature:
        return inspect.signature(self._traced)

    def _current_version(self) -> _Version:
        versions = self._versions
        for version in versions:
            if version.reads is None or version.reads.are_unchanged():
                break
        else:
            version = _Version(self._name, self._traced, self._options)
        if version is not versions[0]:
            others = [other for other in versions if other is not version]
            self._versions = [version, *others[: _MOST_VERSIONS - 1]]
        return version

    def _take_keywords(self, inputs: tuple[object, ...], /, **named: object) -> _Call:
        version = self._current_version()
        if not named:
            return version.positional, inputs, None, False
        # After a parameter that is left to its default, the inputs go by name.
        bound = self._signature.bind(*inputs, **named)
        for name in bound.kwargs:
            parameter = self._signature.parameters.get(name)
            if parameter is None or parameter.kind is not parameter.POSITIONAL_OR_KEYWORD:
                raise ArgumentError(f"{self._name}: {name} is keyword-only, so it is no input")
        function = version.function_for(tuple(bound.kwargs))
        return function, (*bound.args, *bound.kwargs.values()), None, False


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
