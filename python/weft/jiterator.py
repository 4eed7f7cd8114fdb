"""Replacements for the two factory functions of `torch.cuda.jiterator`, under the same names."""

import functools
import operator
import re
from typing import Any

from weft import _core
from weft._core import DType
from weft._dtypes import as_dtype
from weft._errors import ArgumentError
from weft._functions import JitMap
from weft._operands import arg

_NOT_CODE = re.compile(r"""//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\])'""", re.DOTALL)
_ROUNDED_THROUGH = {
    DType.f16: "weft::f16",
    DType.bf16: "weft::bf16",
    DType.c32: "weft::complex<weft::f16>",
}
_KEYWORD_TYPES = (
    (bool, "bool"),
    (int, "long long"),
    (float, "double"),
    (complex, "weft::complex<double>"),
)

_dtype_and_rank = operator.attrgetter("dtype", "ndim")


def _last_function(code: str) -> str:
    last = called = None
    depth = 0
    for token in re.finditer(r"(\w+)\s*\(|[(){};]", _NOT_CODE.sub(" ", code)):
        if depth == 0 and token[1] not in (None, "decltype", "noexcept", "requires"):
            called = token[1]
        elif depth == 0 and token[0] in "{;":
            last, called = (called if token[0] == "{" else None) or last, None
        depth += (token[0][-1] in "({") - (token[0] in ")}")
    if last is None:
        raise ArgumentError("jiterator: the code defines no function")
    return last


def _common_dtype(tensors: tuple[Any, ...]) -> Any:
    """PyTorch's rule, in which a tensor of rank 0 counts only if it is of a higher kind."""
    import torch

    groups = [[t.dtype for t in tensors if (t.ndim == 0) == is_0d] for is_0d in (False, True)]
    dtypes = [functools.reduce(torch.promote_types, group) for group in groups if group]
    if len(dtypes) == 1:
        return dtypes[0]
    shaped, single = dtypes
    return torch.result_type(torch.empty(1, dtype=shaped), torch.empty((), dtype=single))


def _keyword_type(name: str, value: object) -> str:
    number = value.item() if hasattr(value, "item") else value
    for kind, cpp_name in _KEYWORD_TYPES:
        if isinstance(number, kind):
            return cpp_name
    raise ArgumentError(
        f"jiterator: {name} is of type {type(value).__name__}, but must be a number"
    )


def _argument(value: Any) -> object:
    """With `T` given, an `arg` differs from a scalar only in that an integer need not fit it."""
    return value if type(value) is float else arg(value)


class _JittedFunction:
    def __init__(self, code: str, outputs: int | None, defaults: dict[str, Any]) -> None:
        """`outputs` is None for an entry that returns its one result."""
        self.kernel_name = _last_function(code)
        self._code = code
        self._outputs = outputs
        self._defaults = defaults
        self._default_arguments = tuple(map(_argument, defaults.values()))
        self._functions: dict[tuple[object, ...], _core.Function] = {}

    def __call__(self, /, *tensors: Any, **keywords: Any) -> Any:
        values, arguments = self._defaults, self._default_arguments
        signature: tuple[object, ...] = tuple(map(_dtype_and_rank, tensors))
        if keywords:
            values = values | keywords
            if len(values) != len(self._defaults):
                unknown = min(keywords.keys() - self._defaults)
                raise KeyError(f"{unknown} is not declared in function definition")
            arguments = tuple(map(_argument, values.values()))
            signature += tuple(map(type, values.values()))
        function = self._functions.get(signature)
        if function is None:
            function = self._functions[signature] = self._adapt(tensors, values)._function
        return function.call(tensors + arguments, None, None, None, False)

    def _adapt(self, tensors: tuple[Any, ...], values: dict[str, Any]) -> JitMap:
        """Wraps the entry, since Jiterator converts each input to the common dtype first."""
        if not tensors:
            raise ArgumentError(f"{self.kernel_name}: there is no input tensor")
        common = as_dtype(_common_dtype(tensors))
        parameters, passed = [], []
        for i, tensor in enumerate(tensors):
            rounds = common in _ROUNDED_THROUGH and as_dtype(tensor.dtype) != common
            parameters.append(f"T x{i}")
            passed.append(
                f"weft::cast<T>(weft::cast<{_ROUNDED_THROUGH[common]}>(x{i}))"
                if rounds
                else f"x{i}"
            )
        for i, (name, value) in enumerate(values.items()):
            parameters.append(f"{_keyword_type(name, value)} k{i}")
            passed.append(f"k{i}")
        for i in range(self._outputs or 0):
            parameters.append(f"T& y{i}")
            passed.append(f"y{i}")
        call = f"::{self.kernel_name}<T>({', '.join(passed)})"
        result, body = ("T", f"return {call}") if self._outputs is None else ("void", call)
        entry = f"{self.kernel_name}_jitted"
        adapter = f"template <class T> {result} {entry}({', '.join(parameters)}) {{ {body}; }}"
        outputs = 1 if self._outputs is None else self._outputs
        return JitMap(entry, f"{self._code}\n{adapter}\n", outputs=outputs, compute_type=common)


def _create_jit_fn(code_string: str, **kwargs: Any) -> _JittedFunction:
    """The code's last function takes the tensors, then the keywords, and returns the result."""
    return _JittedFunction(code_string, None, kwargs)


def _create_multi_output_jit_fn(
    code_string: str, num_outputs: int, **kwargs: Any
) -> _JittedFunction:
    """The same, for a function that assigns its results to trailing references."""
    return _JittedFunction(code_string, num_outputs, kwargs)
