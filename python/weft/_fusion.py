"""Fusion and its decorator."""

import functools
import inspect
import weakref
from collections.abc import Callable, Iterable, Sequence
from types import MethodType
from typing import Any, overload

from weft import _core, _frameworks
from weft._dtypes import as_dtypes
from weft._errors import ArgumentError, GradientError
from weft._functions import _Call, _Function, _options
from weft._traces import Traced, Traces, name_the_place
from weft._value import Value

__all__ = ["Fusion", "fuse"]

# Has a bit for each input whose gradient is wanted.
_ALL_INPUTS = 2**32 - 1


class Fusion(_Function):
    """A function of Values, traced once for each signature and compiled at first use.

    The parameters that `static` names are constants of the trace, and not inputs. It is traced
    again when one of those, or a value that it reads from outside itself, has changed. In a class,
    it is a method if its first parameter is called `self`.
    """

    def __init__(
        self,
        function: Traced,
        *,
        static: str | Iterable[str] = (),
        fast_math: bool = False,
        batch_invariant: bool = False,
        dependent_launch: bool = False,
    ) -> None:
        functools.update_wrapper(self, function, updated=())
        self._traced = function
        self._traces = Traces(
            getattr(function, "__name__", "Fusion"),
            lambda: function,
            (static,) if isinstance(static, str) else tuple(static),
            _options(None, fast_math, batch_invariant, dependent_launch),
        )
        is_function = inspect.isfunction(function)
        self._is_method = is_function and [*self._traces.signature.parameters][:1] == ["self"]
        # A method has other traces for each object, by its id. They are dropped with it.
        self._traces_by_owner: dict[int, Traces] = {}

    def __get__(self, owner: object, _class: type | None = None) -> "Fusion":
        if owner is None or not self._is_method:
            return self
        if _frameworks.is_being_compiled():
            return functools.partial(_frameworks.call_in_graph, self, owner)  # type: ignore[return-value]
        method = MethodType(self._traced, owner)
        traces = self._traces_by_owner.get(id(owner)) or self._add_owner(method)
        bound = object.__new__(type(self))
        vars(bound).update(vars(self), _traced=method, _traces=traces, _is_method=False)
        vars(bound).update(__wrapped__=method, _made_from=((method,), self._made_from[1]))
        return bound

    def _add_owner(self, method: MethodType) -> Traces:
        own, owner = self._traces, method.__self__
        try:
            weakref.finalize(owner, self._traces_by_owner.pop, id(owner), None)
        except TypeError:
            raise ArgumentError(
                f"{own.name}: a class with a fused method needs __weakref__ among its __slots__"
            ) from None
        traces = Traces(own.name, weakref.WeakMethod(method), own.static, own.options)
        return self._traces_by_owner.setdefault(id(owner), traces)

    def __call__(
        self, /, *inputs: object, out: object = None, dtype: object = None, **named: object
    ) -> Any:
        if _frameworks.is_being_compiled():
            return _frameworks.call_in_graph(self, None, *inputs, out=out, dtype=dtype, **named)
        traces = self._traces
        version = traces.versions[0]
        if named or traces.static or version.reads is not None:
            function, given = traces.select(inputs, named)
        else:
            function, given = version.positional, inputs
        dtypes = None if dtype is None else as_dtypes(dtype)
        try:
            return function.call(given, out, dtypes, None, False)
        except (ArgumentError, TypeError) as error:
            # A call within another fusion ends up here. Testing first would slow every call.
            if Value not in map(type, given) or out is not None or dtype is not None:
                name_the_place(error, self._traced)
                raise
        return self._traced(*inputs, **named)

    def vjp(
        self, inputs: Sequence[object], cotangents: object, /, **named: object
    ) -> tuple[Any, ...]:
        """Returns the gradient of each input, or None for one that is no array of real floats.

        `inputs` is a tuple of a call's arguments, and `named` has its keywords. Static parameters
        get no item. `cotangents` is one array or a tuple, with the gradient of each result that is
        a real float. None stands for zeros there, and a number for an array full of it.
        """
        given = inputs if isinstance(inputs, tuple | list) else (inputs,)
        function, given = self._traces.select(tuple(given), named)
        others = cotangents if isinstance(cotangents, tuple | list) else (cotangents,)
        try:
            backward = function.backward(len(given), _ALL_INPUTS, 0)
            return tuple(backward.call((*given, *others), None, None, None, False))
        except (ArgumentError, GradientError, TypeError) as error:
            name_the_place(error, self._traced)
            raise

    def draws(self, /, *inputs: object, **named: object) -> int:
        """Returns how far to advance the generator's offset after a call with such inputs."""
        function, given = self._traces.select(inputs, named)
        return function.draws(given)

    def _plan(
        self, inputs: tuple[object, ...], target: str | None, /, *more: Any, **keywords: Any
    ) -> _core.Plan:
        try:
            return super()._plan(inputs, target, *more, **keywords)
        except (ArgumentError, TypeError) as error:
            name_the_place(error, self._traced)
            raise

    def _take_keywords(self, inputs: tuple[object, ...], /, **named: object) -> _Call:
        return *self._traces.select(inputs, named), None, False


@overload
def fuse(function: Traced, /, *, static: str | Iterable[str] = (), **options: bool) -> Fusion: ...
@overload
def fuse(*, static: str | Iterable[str] = (), **options: bool) -> Callable[[Traced], Fusion]: ...
def fuse(
    function: Traced | None = None, /, *, static: str | Iterable[str] = (), **options: bool
) -> Fusion | Callable[[Traced], Fusion]:
    """Makes a Fusion of a function, as `@weft.fuse` or `@weft.fuse(static="axis")`."""
    if function is None:
        return lambda later: Fusion(later, static=static, **options)
    return Fusion(function, static=static, **options)
