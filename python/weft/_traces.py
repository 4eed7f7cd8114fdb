"""Traces a Python function, and keeps a version of it for each state of its constants."""

import functools
import inspect
import os
import traceback
from collections.abc import Callable, Mapping
from typing import Any

from weft import _core
from weft._errors import ArgumentError
from weft._reads import Reads
from weft._value import Value, handle_of

Traced = Callable[..., Any]

# So many versions are kept, such as one for training and one for inference.
_MOST_VERSIONS = 32
# The library's messages start with this, since it does not know the function's name.
_UNNAMED = "Fusion"
_SYMBOLS: dict[str, Callable[[Any], Any]] = {"SymInt": int, "SymFloat": float, "SymBool": bool}


def name_the_place(error: Exception, function: Traced) -> None:
    """Starts a message with the user's line that raised it, or else with that of `function`."""
    message = str(error)
    operation, is_mistyped, _ = message.partition("(): incompatible function arguments")
    if is_mistyped and "weft._core" in message:
        message = f"{_UNNAMED}: {operation}: an argument has the wrong type"
    name, _, reason = message.partition(": ")
    if name not in (_UNNAMED, getattr(function, "__name__", None)):
        return
    code = getattr(inspect.unwrap(function), "__code__", None)
    line = code.co_firstlineno if code else 0
    for frame, number in traceback.walk_tb(error.__traceback__):
        if frame.f_globals.get("__package__") != __package__:
            code, line = frame.f_code, number
    if code:
        place = f"{code.co_name} ({os.path.basename(code.co_filename)}:{line}): "
        error.args = (place + reason,)


def _key_of(constant: object) -> object:
    """Tells 1 from 1.0 and 0.0 from -0.0, and takes a NaN for itself."""
    if isinstance(constant, tuple | list):
        return type(constant), tuple(map(_key_of, constant))
    if isinstance(constant, dict):
        return type(constant), _key_of(list(constant.items()))
    is_number = hasattr(constant, "__float__") or isinstance(constant, complex)
    return type(constant), repr(constant) if is_number else constant


def _copied(constant: Any) -> Any:
    if type(constant) is dict:
        return {name: _copied(item) for name, item in constant.items()}
    return type(constant)(map(_copied, constant)) if type(constant) in (tuple, list) else constant


def _without_symbols(constant: Any) -> Any:
    """torch.compile passes a number that it has seen change as a symbol. This fixes its value."""
    if type(constant) in (tuple, list):
        return type(constant)(map(_without_symbols, constant))
    return _SYMBOLS.get(type(constant).__name__, lambda same: same)(constant)


class Version:
    """The traces of a function for one set of static values, and one state of what it reads."""

    def __init__(self, traces: "Traces", statics: Mapping[str, object]) -> None:
        # A list that the caller changes later must not change this version.
        self._traces, self._statics = traces, _copied(statics)
        self.key = _key_of(statics)
        # This is None until the first trace, and for a function that reads nothing.
        self.reads: Reads | None = None
        # Maps the names of the inputs that go by keyword to the compiled function and its trace.
        # The trace is kept here because the function has only a weak reference to it.
        self._by_names: dict[tuple[str, ...], tuple[_core.Function, object]] = {}
        self.positional = self.function_for(())

    def is_current(self) -> bool:
        return self.reads is None or self.reads.are_unchanged(self._watched())

    def function_for(self, names: tuple[str, ...]) -> _core.Function:
        if names not in self._by_names:
            trace = functools.partial(self._trace, names)
            made = _core.fusion(self._traces.name, trace, self._traces.options), trace
            self._by_names.setdefault(names, made)
        return self._by_names[names][0]

    def _watched(self) -> Traced:
        """Returns an object that leads to all that the function may read."""
        function: Traced = self._traces.get_function()
        if not self._statics:
            return function
        both = functools.partial(function, **self._statics)
        both.__module__ = function.__module__
        return both

    def _call(self, values: list[Value | None], named: dict[str, Value | None]) -> Any:
        function = self._traces.get_function()
        if not self._statics:
            return function(*values, **named)
        inputs = self._traces.signature_of_inputs.bind(*values, **named)
        bound = self._traces.signature.bind_partial()
        bound.arguments.update(inputs.arguments, **self._statics)
        bound.apply_defaults()
        return function(*bound.args, **bound.kwargs)

    def _trace(self, names: tuple[str, ...], inputs: list[_core.Value]) -> list[_core.Value]:
        values = [Value(given) if given.has_value else None for given in inputs]
        first_named = len(values) - len(names)
        earlier = Reads(self._watched())
        returned = self._call(
            values[:first_named], dict(zip(names, values[first_named:], strict=True))
        )
        reads = Reads(self._watched())
        reads.ignore_tallies(earlier)
        self.reads = reads or None
        results = returned if isinstance(returned, tuple | list) else (returned,)
        if any(result is None for result in results):
            raise ArgumentError(f"{self._traces.name}: it returned None, but must return Values")
        return [handle_of(result) for result in results]


class Traces:
    """The versions of one function, or of one object's method.

    `get_function` gives the function, so that a method's traces need not keep its object alive.
    """

    def __init__(
        self,
        name: str,
        get_function: Callable[[], Any],
        static: tuple[str, ...],
        options: _core.Options,
    ) -> None:
        self.name, self.get_function, self.options = name, get_function, options
        self.static = static
        for parameter in map(self._parameter, static):
            if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
                raise ArgumentError(f"{name}: {parameter} cannot be static")
        # The version that was used last comes first.
        self.versions = [Version(self, {})]

    @functools.cached_property
    def signature(self) -> inspect.Signature:
        return inspect.signature(self.get_function())

    @functools.cached_property
    def signature_of_inputs(self) -> inspect.Signature:
        parameters = self.signature.parameters.values()
        return inspect.Signature([own for own in parameters if own.name not in self.static])

    def select(
        self, inputs: tuple[object, ...], named: Mapping[str, object]
    ) -> tuple[_core.Function, tuple[object, ...]]:
        """Returns what to call for these arguments, and its inputs."""
        if not named and not self.static:
            return self._version_for({}).positional, inputs
        bound = self.signature.bind(*inputs, **named)
        statics = {
            name: self._checked(name, bound.arguments.pop(name))
            for name in self.static
            if name in bound.arguments
        }
        given = inspect.BoundArguments(self.signature_of_inputs, bound.arguments)
        # After a parameter that is left to its default, the inputs go by name.
        for name in given.kwargs:
            parameter = self.signature.parameters.get(name)
            if parameter is None or parameter.kind is not parameter.POSITIONAL_OR_KEYWORD:
                raise ArgumentError(
                    f"{self.name}: {name} is keyword-only, so it is no input unless it is static"
                )
        function = self._version_for(statics).function_for(tuple(given.kwargs))
        return function, (*given.args, *given.kwargs.values())

    def _parameter(self, name: str) -> inspect.Parameter:
        if name not in self.signature.parameters:
            raise ArgumentError(f"{self.name}: {name!r} is static, but is no parameter of it")
        return self.signature.parameters[name]

    def _checked(self, name: str, constant: object) -> object:
        """Refuses an array, since a change to its elements would go unseen."""
        if isinstance(constant, tuple | list | dict):
            for item in constant.values() if isinstance(constant, dict) else constant:
                self._checked(name, item)
        elif hasattr(type(constant), "__dlpack__") or isinstance(constant, Value):
            raise ArgumentError(f"{self.name}: {name} is static, so it cannot be an array")
        return _without_symbols(constant)

    def _version_for(self, statics: dict[str, object]) -> Version:
        versions, key = self.versions, _key_of(statics)
        for version in versions:
            if version.key == key and version.is_current():
                break
        else:
            version = Version(self, statics)
        if version is not versions[0]:
            others = [other for other in versions if other is not version]
            self.versions = [version, *others[: _MOST_VERSIONS - 1]]
        return version
