"""Replacements for the two factory functions of `torch.cuda.jiterator`, under the same names."""

import functools
import re
from typing import Any

from weft import _core, _frameworks
from weft._core import DType
from weft._dtypes import as_dtype, torch_dtype
from weft._errors import ArgumentError
from weft._functions import JitMap
from weft._operands import arg

_NOT_CODE = re.compile(r"""//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\])'""", re.DOTALL)
_ROUNDED_THROUGH = {
    DType.f16: "weft::f16",
    DType.bf16: "weft::bf16",
    DType.c32: "weft::complex<weft::f16>",
}
_KEYWORD_TYPES = {
    DType.boolean: "bool",
    DType.i64: "long long",
    DType.u64: "unsigned long long",
    DType.f64: "double",
    DType.c128: "weft::complex<double>",
}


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


def _common_dtype(tensors: list[tuple[DType, int]]) -> DType:
    """PyTorch's rule, in which a tensor of rank 0 counts only if it is of a higher kind."""
    import torch

    groups = [
        [torch_dtype(dtype) for dtype, rank in tensors if (rank == 0) == is_single]
        for is_single in (False, True)
    ]
    dtypes = [functools.reduce(torch.promote_types, group) for group in groups if group]
    if len(dtypes) == 1:
        return as_dtype(dtypes[0])
    shaped, single = dtypes
    return as_dtype(torch.result_type(torch.empty(1, dtype=shaped), torch.empty((), dtype=single)))


def _adapt(
    code: str, name: str, outputs: int | None, inputs: list[tuple[DType, int, bool]]
) -> _core.Function:
    """Wraps the entry, since Jiterator converts each tensor to the common dtype first."""
    tensors = [(dtype, rank) for dtype, rank, is_tensor in inputs if is_tensor]
    if not tensors:
        raise ArgumentError(f"{name}: there is no input tensor")
    common = _common_dtype(tensors)
    parameters, passed = [], []
    for i, (dtype, _, is_tensor) in enumerate(inputs):
        parameters.append(f"{'T' if is_tensor else _KEYWORD_TYPES.get(dtype, 'T')} x{i}")
        if is_tensor and dtype != common and common in _ROUNDED_THROUGH:
            passed.append(f"weft::cast<T>(weft::cast<{_ROUNDED_THROUGH[common]}>(x{i}))")
        else:
            passed.append(f"x{i}")
    for i in range(outputs or 0):
        parameters.append(f"T& y{i}")
        passed.append(f"y{i}")
    call = f"::{name}<T>({', '.join(passed)})"
    result, body = ("T", f"return {call}") if outputs is None else ("void", call)
    entry = f"{name}_jitted"
    source = f"{code}\ntemplate <class T> {result} {entry}({', '.join(parameters)}) {{ {body}; }}\n"
    count = 1 if outputs is None else outputs
    return JitMap(entry, source, outputs=count, compute_type=common)._function


def _argument(value: Any) -> object:
    """With `T` given, an `arg` differs from a scalar only in that an integer need not fit it."""
    return value if type(value) is float else arg(value)


class _JittedFunction:
    def __init__(self, code: str, outputs: int | None, defaults: dict[str, Any]) -> None:
        """`outputs` is None for an entry that returns its one result."""
        self.kernel_name = _last_function(code)
        self._defaults = defaults
        self._default_arguments = tuple(map(_argument, defaults.values()))
        # The compiled function has only a weak reference to this.
        self._adapt = functools.partial(_adapt, code, self.kernel_name, outputs)
        self._function = _core.adapted(self.kernel_name, self._adapt)

    def __reduce__(self) -> tuple[Any, ...]:
        code, _, outputs = self._adapt.args
        return _JittedFunction, (code, outputs, self._defaults)

    def __call__(self, /, *tensors: Any, **keywords: Any) -> Any:
        if _frameworks.is_being_compiled():
            return _frameworks.call_in_graph(self, None, *tensors, **keywords)
        arguments = self._default_arguments
        if keywords:
            values = self._defaults | keywords
            if len(values) != len(arguments):
                unknown = min(keywords.keys() - self._defaults)
                raise KeyError(f"{unknown} is not declared in function definition")
            arguments = tuple(map(_argument, values.values()))
        return self._function.call(tensors + arguments, None, None, None, False)


def _create_jit_fn(code_string: str, **kwargs: Any) -> _JittedFunction:
    """The code's last function takes the tensors, then the keywords, and returns the result."""
    return _JittedFunction(code_string, None, kwargs)


def _create_multi_output_jit_fn(
    code_string: str, num_outputs: int, **kwargs: Any
) -> _JittedFunction:
    """Works as `_create_jit_fn`, for code that assigns its results to trailing references."""
    return _JittedFunction(code_string, num_outputs, kwargs)
