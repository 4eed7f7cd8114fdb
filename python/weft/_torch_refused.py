"""Makes the calls that the library refuses as they are, but that PyTorch has another way for."""

from collections.abc import Sequence
from typing import Any

import torch
from torch._subclasses.fake_tensor import is_fake

from weft import _frameworks
from weft._core import Function
from weft._operands import PhiloxInMemory
from weft._torch_forms import leaves_of, mapped
from weft._torch_guards import is_tracing
from weft._value import Value


def _is_traced(tensors: Sequence[Any]) -> bool:
    return is_tracing() or all(tensor.is_meta for tensor in tensors) or any(map(is_fake, tensors))


def _drawn_from(operand: Any) -> Any:
    """Drawing the state with PyTorch advances its generator, in a captured graph too."""
    if not isinstance(operand, torch.Generator):
        return operand
    return PhiloxInMemory(torch.randint(2**62, (2,), generator=operand, device=operand.device))


def call_otherwise(
    function: Function, inputs: Any, out: Any, dtypes: Any, axes: Any, keepdims: bool
) -> Any:
    """Returns NotImplemented if the refusal stands."""
    leaves = leaves_of((inputs, out, axes))
    if any(isinstance(leaf, Value) for leaf in leaves):
        return NotImplemented
    if any(isinstance(leaf, torch.Generator) for leaf in leaves_of(inputs)):
        return function.call(mapped(inputs, _drawn_from), out, dtypes, axes, keepdims)
    tensors = list(filter(torch.is_tensor, leaves))
    arrays = [leaf for leaf in leaves if _frameworks.of(type(leaf))]
    if not tensors or len(arrays) != len(tensors) or not _is_traced(tensors):
        return NotImplemented
    # This registers the operators, which needs a later PyTorch than the rest of weft does.
    from weft._torch_operator import call_as_operator

    return call_as_operator(function, inputs, out, dtypes, axes, keepdims)
