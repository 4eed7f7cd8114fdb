"""Gives a call's results for tensors that have no memory: their shapes, strides and dtypes."""

from collections.abc import Callable, Sequence
from typing import Any

import torch

from weft._core import DType, Function, Placeholder
from weft._dtypes import TORCH_PAIRS, as_dtype, torch_dtype
from weft._operands import each, indexed, packed, segments
from weft._symbolic_shapes import NotSymbolicError, Shape, SymbolicShapes, broadcast
from weft._torch_forms import leaves_of, mapped


def _example(number: Any) -> Any:
    """Returns the value that a symbol had when tracing began, or None if it depends on data."""
    return number.node.hint if isinstance(number, torch.SymInt) else number


def _elements_shape(tensor: Any, is_packed: bool = False) -> Shape:
    """Returns the shape that weft sees, which counts 4-bit elements and not what holds them."""
    shape = list(tensor.shape)
    if not is_packed and as_dtype(tensor.dtype) is not DType.e2m1:
        return shape
    shape = shape or [1]
    adjacent = [axis for axis, stride in enumerate(tensor.stride()) if stride == 1]
    shape[adjacent[-1] if adjacent else -1] *= 2 * tensor.itemsize
    return shape


def _as_placeholders(operands: Any, example_of: Callable[[Any], int]) -> Any:
    def example(leaf: Any) -> Any:
        if isinstance(leaf, packed):
            shape = _elements_shape(leaf.operand, is_packed=True)
            return Placeholder(leaf.dtype, list(map(example_of, shape)))
        if torch.is_tensor(leaf):
            return Placeholder(as_dtype(leaf.dtype), list(map(example_of, _elements_shape(leaf))))
        return (_example(leaf) or 0) if isinstance(leaf, torch.SymInt) else leaf

    return mapped(operands, example, whole=packed)


def as_examples(operands: Any) -> Any:
    """Returns operands with the extents that tracing began with, or None if one depends on data."""
    tensors = filter(torch.is_tensor, leaves_of(operands))
    if any(_example(extent) is None for tensor in tensors for extent in tensor.shape):
        return None
    return _as_placeholders(operands, lambda extent: int(_example(extent)))


def of_any_extents(inputs: Any) -> Any:
    """Returns inputs for a trace alone. Extents of 2 broadcast, and suit a generator's state."""
    return _as_placeholders(inputs, lambda _: 2)


def _shape_of(operand: Any) -> Shape:
    if isinstance(operand, each):
        raise NotSymbolicError
    if isinstance(operand, indexed):
        shape = _shape_of(operand.operand)
        axis = operand.axis % len(shape)
        return [*shape[:axis], *operand.indices.shape, *shape[axis + 1 :]]
    if isinstance(operand, packed):
        return _elements_shape(operand.operand, is_packed=True)
    return _elements_shape(operand) if torch.is_tensor(operand) else []


def _reduced(shape: Shape, axes: Any, keepdims: bool) -> Shape:
    if isinstance(axes, segments):
        axis = axes.axis % len(shape)
        return [*shape[:axis], axes.offsets.shape[0] - 1, *shape[axis + 1 :]]
    gone = range(len(shape)) if axes is None else [axis % len(shape) for axis in axes]
    return [1 if at in gone else own for at, own in enumerate(shape) if keepdims or at not in gone]


def _symbolic(function: Function, inputs: Any, axes: Any, keepdims: bool, count: int) -> Any:
    nodes, outputs, _ = function.outline(of_any_extents(inputs))
    shapes = [_shape_of(operand) for operand in inputs]
    if outputs:
        return list(map(SymbolicShapes(nodes, shapes).shape, outputs))
    shape = broadcast(shapes)
    return [_reduced(shape, axes, keepdims) if nodes[0][0] == "reduce" else shape] * count


def _new_tensor(first: Any, dtype: Any, shape: Sequence[Any]) -> Any:
    """A result with the shape of the call's first tensor has its order in memory too."""
    if not first.is_contiguous() and first.ndim == len(shape) and list(first.shape) == list(shape):
        return torch.empty_like(first, dtype=dtype)
    return first.new_empty(shape, dtype=dtype)


def _new_result(first: Any, dtype: DType, shape: Sequence[Any]) -> Any:
    if dtype in TORCH_PAIRS and shape:
        return first.new_empty([*shape[:-1], shape[-1] // 2], dtype=torch_dtype(dtype))
    if as_dtype(first.dtype) is DType.e2m1:
        return first.new_empty(shape, dtype=torch_dtype(dtype))
    return _new_tensor(first, torch_dtype(dtype), shape)


def _new_like(first: Any, model: Any) -> Any:
    if isinstance(model, each):
        return [_new_like(first, tensor) for tensor in model.operand]
    tensor = model.operand if isinstance(model, indexed) else model
    return _new_tensor(first, tensor.dtype, tensor.shape)


def _types_without_examples(
    function: Function, inputs: Any, dtypes: Any, axes: Any, keepdims: bool, gpu: int
) -> list[Any]:
    """Returns the results' dtypes where an extent depends on data. Only the call checks shapes."""
    inputs, axes = of_any_extents((inputs, axes))
    nodes, outputs, _ = function.outline(inputs)
    if not outputs:
        return function.results(inputs, dtypes, axes, keepdims, gpu)
    own = [nodes[output][2] for output in outputs] if dtypes is None else dtypes
    return [(dtype, [], False) for dtype in (own * len(outputs) if len(own) == 1 else own)]


def fake_results(
    function: Function, inputs: Any, dtypes: Sequence[DType] | None, axes: Any, keepdims: bool
) -> Any:
    tensors = list(filter(torch.is_tensor, leaves_of((inputs, axes))))
    first = tensors[0]
    if (wanted := function.wanted_gradients) is not None:
        pairs = zip(inputs, wanted, strict=False)
        return tuple(_new_like(first, own) if is_wanted else None for own, is_wanted in pairs)

    gpu = first.device.index if first.device.type == "cuda" else -1
    extents = [extent for tensor in tensors for extent in tensor.shape]
    if (examples := as_examples((inputs, axes))) is None:
        types = _types_without_examples(function, inputs, dtypes, axes, keepdims, gpu)
    else:
        types = function.results(examples[0], dtypes, examples[1], keepdims, gpu)
    if any(isinstance(extent, torch.SymInt) for extent in extents):
        try:
            shapes = _symbolic(function, inputs, axes, keepdims, len(types))
            types = [(own[0], [shape], False) for own, shape in zip(types, shapes, strict=True)]
        except (NotSymbolicError, RecursionError):
            # The compiled code then serves only the examples' extents.
            list(map(int, extents))
    results = []
    for dtype, shapes, is_list in types:
        made = [_new_result(first, dtype, shape) for shape in shapes]
        results.append(made if is_list else made[0])
    return results[0] if len(results) == 1 else tuple(results)
