"""Finds what a Python function may read from outside itself, and tells when that has changed.

A trace turns such values into constants. They are found by name, with no need to run the function:
from its closure and its globals, through each attribute whose name any reached code mentions. That
errs on the side of too many, and the price of one too many is only another trace.
"""

import contextlib
import enum
import functools
import inspect
import numbers
import sys
import sysconfig
from collections.abc import Callable, Iterator
from operator import attrgetter, itemgetter
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

_PLAIN = (numbers.Number, str, bytes, type(None), range, slice)
_LIBRARIES = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
# An object that makes up attributes on demand would lead on for ever.
_MOST_OBJECTS = 10_000
_DEEPEST = 64
_FAILED = object()


class _Step(NamedTuple):
    """One read: `get` is applied to what step number `parent` read. The function is number 0."""

    parent: int
    get: Callable[[Any], Any]
    # What must stay the same: the value, or for an object that is read further, its type.
    expected: Any
    is_object: bool
    # The step that first read the same object, and through which it is read further, or -1.
    twin: int
    # Identifies this read in any scan of the same function.
    path: tuple[object, ...]


def _is_plain(value: object) -> bool:
    if isinstance(value, tuple | frozenset):
        return all(map(_is_plain, value))
    return isinstance(value, _PLAIN) or type(value).__module__ == "numpy" and _is_scalar(value)


def _is_scalar(value: object) -> bool:
    return isinstance(value, sys.modules["numpy"].generic)


def _is_same(a: object, b: object) -> bool:
    """Unlike ==, it tells 1 from 1.0 and 0.0 from -0.0, and takes a NaN for itself."""
    return type(a) is type(b) and (repr(a) == repr(b) if _is_plain(a) else a == b)


def _codes_in(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes_in(constant)


def _package_of(name: object) -> str:
    return str(name).partition(".")[0]


class _Scan:
    def __init__(self, function: object) -> None:
        self.steps: list[_Step] = []
        self._values = [function]
        self._numbers = {id(function): 0}
        self._package = _package_of(getattr(function, "__module__", ""))
        # A PyTorch module is called through `forward`.
        self._names = {"__call__", "forward", "__wrapped__"}
        # For each object that has attributes, its number and the names that it has been asked for.
        self._holders: list[tuple[int, set[str]]] = []
        self._open(0)
        asked = None
        while asked != (len(self._names), len(self._holders)):
            asked = len(self._names), len(self._holders)
            for number, tried in self._holders:
                self._read_attributes(number, tried)

    def _is_library(self, module: object, file: str | None) -> bool:
        package = _package_of(module)
        is_installed = file is None or file.startswith((*_LIBRARIES, "<frozen"))
        return package == "weft" or (is_installed and package not in (self._package, "__main__"))

    def _is_opaque(self, value: Any) -> bool:
        """Whether it is compared as a whole, and nothing is read from it."""
        if isinstance(value, FunctionType):
            is_wrapper = hasattr(value, "__wrapped__")
            return not is_wrapper and self._is_library(value.__module__, value.__code__.co_filename)
        if isinstance(value, type):
            file = getattr(sys.modules.get(value.__module__), "__file__", None)
            return self._is_library(value.__module__, file)
        is_dtype = type(value).__name__.lower().endswith("dtype")
        return is_dtype or isinstance(value, enum.Enum | CodeType) or inspect.isbuiltin(value)

    def _read(self, parent: int, get: Callable[[Any], Any], label: object) -> None:
        try:
            value = get(self._values[parent])
        except Exception:
            return
        if isinstance(value, ModuleType) and _package_of(value.__name__) == "weft":
            return
        is_object = not _is_plain(value) and not self._is_opaque(value)
        path = (*(self.steps[parent - 1].path if parent else ()), label)
        twin = self._numbers.get(id(value), -1) if is_object else -1
        expected = type(value) if is_object else value
        self.steps.append(_Step(parent, get, expected, is_object, twin, path))
        self._values.append(value)
        if is_object and twin < 0 and len(self._values) < _MOST_OBJECTS and len(path) < _DEEPEST:
            self._numbers[id(value)] = len(self.steps)
            self._open(len(self.steps))

    def _open(self, number: int) -> None:
        value = self._values[number]
        if isinstance(value, FunctionType):
            self._open_function(number, value)
        elif isinstance(value, MethodType):
            self._read(number, attrgetter("__self__"), "__self__")
            self._read(number, attrgetter("__func__"), "__func__")
        elif isinstance(value, functools.partial):
            for name in ("func", "args", "keywords"):
                self._read(number, attrgetter(name), name)
        else:
            self._open_items(number, value)
            self._holders.append((number, set()))

    def _open_items(self, number: int, value: object) -> None:
        if isinstance(value, set):
            self._read(number, lambda items: frozenset(filter(_is_plain, items)), "items")
        elif isinstance(value, dict | list | tuple):
            self._read(number, len, len)
            for key in list(value) if isinstance(value, dict) else range(len(value)):
                self._read(number, itemgetter(key), key)

    def _open_function(self, number: int, function: FunctionType) -> None:
        if number != 0:
            self._read(number, attrgetter("__code__"), "__code__")
        for cell in range(len(function.__closure__ or ())):
            self._read(number, functools.partial(_cell, cell), cell)
        if self._is_library(function.__module__, function.__code__.co_filename) and number != 0:
            return
        for name in ("__defaults__", "__kwdefaults__"):
            defaults = getattr(function, name)
            if defaults is not None and (number != 0 or not _is_plain(defaults)):
                self._read(number, attrgetter(name), name)
        for name in sorted(self._note_names(function) & function.__globals__.keys()):
            self._read(number, functools.partial(_global, name), name)
        self._holders.append((number, {"__call__"}))

    def _note_names(self, function: FunctionType) -> set[str]:
        """Notes the names and strings in its code, and returns the names that may be globals."""
        codes = list(_codes_in(function.__code__))
        names = {name for code in codes for name in code.co_names}
        self._names |= names
        self._names |= {text for code in codes for text in code.co_consts if _is_name(text)}
        return names

    def _read_attributes(self, number: int, tried: set[str]) -> None:
        holder = self._values[number]
        names = self._names - tried
        tried |= names
        if isinstance(holder, ModuleType):
            is_library = self._is_library(holder.__name__, vars(holder).get("__file__"))
            for name in sorted(names & vars(holder).keys()):
                if not is_library or _is_plain(vars(holder)[name]):
                    self._read(number, attrgetter(name), name)
            return
        if not hasattr(type(holder), "__getattr__"):
            names &= set(dir(holder))
        for name in sorted(names):
            self._read_attribute(number, holder, name)

    def _read_attribute(self, number: int, holder: object, name: str) -> None:
        static = inspect.getattr_static(holder, name, _FAILED)
        if isinstance(static, property) and isinstance(static.fget, FunctionType):
            # Running it might be slow or have effects, so what it reads is watched in its place.
            self._note_names(static.fget)
            self._read(number, lambda own: inspect.getattr_static(own, name).fget, name)
        elif inspect.isgetsetdescriptor(static):
            # Such an attribute, as an array's `T`, may be a new object at each read.
            with contextlib.suppress(Exception):
                if _is_plain(value := getattr(holder, name)) or self._is_opaque(value):
                    self._read(number, attrgetter(name), name)
        elif isinstance(static, FunctionType):
            if not self._is_opaque(static):
                self._read(number, attrgetter(name), name)
        elif not inspect.ismethoddescriptor(static) or _wraps_a_function(static):
            self._read(number, attrgetter(name), name)


def _wraps_a_function(descriptor: object) -> bool:
    """A Fusion does, as do a static method, a class method and a cached property."""
    return hasattr(descriptor, "__wrapped__") or isinstance(descriptor, functools.cached_property)


def _is_name(constant: object) -> bool:
    return isinstance(constant, str) and constant.isidentifier()


def _cell(position: int, function: FunctionType) -> object:
    return (function.__closure__ or ())[position].cell_contents


def _global(name: str, function: FunctionType) -> object:
    return function.__globals__[name]


class Reads:
    """The values that one function may read, as they are when this is made."""

    def __init__(self, function: object) -> None:
        self._steps = _Scan(function).steps

    def __bool__(self) -> bool:
        return bool(self._steps)

    def ignore_tallies(self, earlier: "Reads") -> None:
        """Stops watching the counts that a trace has itself raised since `earlier`.

        Two functions that count their traces in one place would else take turns to be traced.
        """
        before = {step.path: step.expected for step in earlier._steps}
        for number, step in enumerate(self._steps):
            old = before.get(step.path)
            if type(old) is type(step.expected) is int and old != step.expected:
                self._steps[number] = step._replace(expected=int, is_object=True)

    def are_unchanged(self, function: object) -> bool:
        values = [function]
        try:
            for parent, get, expected, is_object, twin, _ in self._steps:
                value = get(values[parent])
                seen = type(value) if is_object else value
                if seen is not expected and not _is_same(seen, expected):
                    return False
                if twin >= 0 and value is not values[twin]:
                    return False
                values.append(value)
        except Exception:
            return False
        return True
