"""What torch.compile traces in place of a call. It puts the whole call in the graph as one step,
which is then run on fake tensors and so becomes weft's operator."""

import ctypes
import uuid
import weakref
from typing import Any

import torch
from torch._dynamo.guards import install_guard
from torch._dynamo.source import GlobalStateSource
from torch._guards import Guard, TracingContext

from weft import _operands
from weft._core import DType

# A graph takes only constants and tensors, so a function is passed by a name. Each has the function
# and the object that it is a method of. Holding that would keep a whole model alive.
_functions: dict[str, tuple[Any, Any]] = {}
_OPERAND = "weft operand"
# PyTorch 2.8 cannot read a union of types.
_SEQUENCES = (tuple, list)
# Before PyTorch 2.8, every call runs between two graphs.
_HAS_OPERATOR = hasattr(torch.Tag, "needs_exact_strides")
_GRAPH_TYPES = (torch.Tensor, int, float, complex, str, torch.dtype, DType)
_KINDS = tuple(getattr(_operands, name) for name in _operands.__all__)


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def _name_for(function_id: int, owner_id: int) -> str:
    """Takes ids, since PyTorch 2.10 passes no objects here. The caller's frame keeps both alive."""
    function = ctypes.cast(function_id, ctypes.py_object).value
    owner = weakref.ref(ctypes.cast(owner_id, ctypes.py_object).value) if owner_id else None
    # A name that is never used again keeps a cache from answering for a changed function.
    name = uuid.uuid4().hex
    _functions[name] = function, owner
    return name


def _encoded(item: Any) -> Any:
    if isinstance(item, _SEQUENCES):
        return type(item)([_encoded(part) for part in item])
    if not isinstance(item, _KINDS):
        return item
    members = [getattr(item, name) for name in type(item).__match_args__]
    if isinstance(item, _operands.each):
        members = [list(item.operand)]
    return {_OPERAND: type(item).__name__, "members": _encoded(members)}


def _decoded(item: Any) -> Any:
    if isinstance(item, _SEQUENCES):
        return (tuple if isinstance(item, tuple) else list)(map(_decoded, item))
    if isinstance(item, dict) and _OPERAND in item:
        return getattr(_operands, item[_OPERAND])(*_decoded(item["members"]))
    return item


def _guard_constants(version: Any) -> None:
    """Has the code compiled again once a value that the function reads from outside has changed."""

    def add(builder: Any, guard: Any) -> None:
        add_guard = builder.guard_manager.root.add_lambda_guard
        arguments = (lambda _: version.is_current()), ["a fused function's constants"]
        try:
            add_guard(*arguments, None)
        except TypeError:
            # In PyTorch 2.10 it takes no stack.
            add_guard(*arguments)

    install_guard(Guard(GlobalStateSource(), add))


@torch.compiler.allow_in_graph  # type: ignore[untyped-decorator]
def _call_in_graph(name: str, inputs: Any, named: dict[str, Any]) -> Any:
    function, owner = _functions[name]
    function = function if owner is None else function.__get__(owner())
    results = function(*_decoded(inputs), **{key: _decoded(own) for key, own in named.items()})
    traces = getattr(function, "_traces", None)
    if traces is not None and traces.versions[0].reads is not None and TracingContext.try_get():
        _guard_constants(traces.versions[0])
    return results


def _leaves(item: Any) -> list[Any]:
    if isinstance(item, dict):
        return _leaves(list(item.values()))
    if isinstance(item, _SEQUENCES):
        return [leaf for part in item for leaf in _leaves(part)]
    return [item]


def _fits_a_graph(inputs: Any, named: dict[str, Any]) -> bool:
    leaves = _leaves((inputs, named))
    needs_gradient = any(isinstance(leaf, torch.Tensor) and leaf.requires_grad for leaf in leaves)
    # Only a call that really runs can guard what it overwrites against a gradient.
    if needs_gradient and torch.is_grad_enabled() and named.get("out") is not None:
        return False
    return all(leaf is None or isinstance(leaf, _GRAPH_TYPES) for leaf in leaves)


@torch.compiler.disable  # type: ignore[untyped-decorator]
def _call_between_graphs(function: Any, owner: Any, inputs: Any, named: dict[str, Any]) -> Any:
    return (function if owner is None else function.__get__(owner))(*inputs, **named)


def call(function: Any, owner: Any, /, *inputs: Any, **named: Any) -> Any:
    encoded = _encoded(inputs), {key: _encoded(own) for key, own in named.items()}
    if _HAS_OPERATOR and _fits_a_graph(*encoded):
        name = _name_for(id(function), 0 if owner is None else id(owner))
        return _call_in_graph(name, *encoded)
    return _call_between_graphs(function, owner, inputs, named)
