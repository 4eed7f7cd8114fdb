"""Works out a fusion's shapes from extents that are symbols, as torch.compile's dynamic ones are.

The rules are those of fusion/graph/shapes.cpp, without its checks. The call itself makes those.
"""

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import torch

from weft._core import DType

Shape = list[Any]
# The members of an OutlineNode of api/fusion_outline.hpp.
OutlineNode = tuple[str, str, DType, list[int], list[int]]

_ON_EXTENTS: dict[str, Callable[..., Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "unary -": operator.neg,
    "abs": abs,
    "convert": lambda number: number,
    "maximum": torch.sym_max,
    "minimum": torch.sym_min,
    "floor_divide": lambda a, b: a // b if b != 0 else 0,
    "remainder": lambda a, b: a % b if b != 0 else 0,
}


class NotSymbolicError(Exception):
    """An extent is computed in a way that only numbers allow."""


def _length_of_slice(count: Any, start: Any, stop: Any, step: Any) -> Any:
    low, high = (0, count) if step > 0 else (-1, count - 1)

    def position(bound: Any, default: Any) -> Any:
        if bound is None:
            return default
        bound = bound + count if bound < 0 else bound
        return low if bound < low else high if bound > high else bound

    if step > 0:
        span = position(stop, high) - position(start, low)
    else:
        span = position(start, high) - position(stop, low)
    return (span + abs(step) - 1) // abs(step) if span > 0 else 0


def _with(shape: Shape, axis: int, extent: Any) -> Shape:
    return [*shape[:axis], extent, *shape[axis + 1 :]]


def broadcast(shapes: Sequence[Shape]) -> Shape:
    return list(torch.broadcast_shapes(*shapes))


class SymbolicShapes:
    """It looks only at the nodes that a shape needs, since each comparison becomes a guard."""

    def __init__(self, nodes: Sequence[OutlineNode], inputs: Sequence[Shape]) -> None:
        self._nodes, self._inputs = nodes, inputs
        self.shape = functools.cache(self._shape)
        self._value = functools.cache(self._extent)

    def _extent(self, number: int) -> Any:
        kind, name, dtype, operands, attributes = self._nodes[number]
        if dtype is DType.i64 and kind == "constant":
            return attributes[0]
        if kind == "extent":
            return self.shape(operands[0])[attributes[0]]
        if dtype is DType.i64 and name in _ON_EXTENTS:
            return _ON_EXTENTS[name](*map(self._value, operands))
        raise NotSymbolicError

    def _shape(self, number: int) -> Shape:
        kind, _, _, operands, attributes = self._nodes[number]
        if kind == "input":
            return self._inputs[number]
        if kind in ("constant", "extent"):
            return []
        if kind in ("pointwise", "scan"):
            return broadcast([self.shape(operand) for operand in operands])
        if kind in ("reshape", "broadcast_to"):
            return self._given_shape(operands)
        shape = self.shape(operands[0])
        if kind == "permute":
            return [shape[axis] for axis in attributes]
        if kind == "reduce":
            return [1 if attributes[0] >> at & 1 else own for at, own in enumerate(shape)]
        if kind == "squeeze":
            return [own for at, own in enumerate(shape) if not attributes[0] >> at & 1]
        if kind == "gather":
            return broadcast([_with(shape, attributes[0], 1), self.shape(operands[1])])
        if kind in ("derivative", "index_along", "random_bits"):
            return shape
        return _with(shape, attributes[0], self._length(number, shape[attributes[0]]))

    def _given_shape(self, operands: Sequence[int]) -> Shape:
        shape = [self._value(operand) for operand in operands[1:]]
        for axis, extent in enumerate(shape):
            if extent == -1:
                elements = math.prod(self.shape(operands[0]))
                return _with(shape, axis, elements // math.prod(_with(shape, axis, 1)))
        return shape

    def _length(self, number: int, count: Any) -> Any:
        """Returns a node's extent along its own axis, where its operand's is `count`."""
        kind, _, _, operands, attributes = self._nodes[number]
        if kind == "slice":
            _, has_start, has_stop = attributes
            start = self._value(operands[2]) if has_start else None
            stop = self._value(operands[-1]) if has_stop else None
            return _length_of_slice(count, start, stop, self._value(operands[1]))
        if kind == "split":
            return count // attributes[2]
        if kind == "concatenate":
            return sum(self.shape(part)[attributes[0]] for part in operands)
        if kind == "segments":
            return self.shape(operands[1])[0] - 1
        if kind == "group_by":
            return self._value(operands[1]) + 1 if attributes[1] else count
        if kind == "topk":
            return self._value(operands[1])
        raise NotSymbolicError
