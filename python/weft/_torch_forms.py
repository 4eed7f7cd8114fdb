"""Takes the tensors out of a call's operands, since PyTorch sees only flat lists of them.

What is left is the call's form: the same operands, with a Slot in place of each tensor.
"""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch

from weft._core import DType
from weft._operands import each

# These members of an operand decide shapes, so they stay in the form even if they are symbolic.
_FIXED_MEMBERS = ("axis", "whole", "origin")


@dataclasses.dataclass(frozen=True)
class Slot:
    """Stands for item `position` of the list that is called `source`."""

    source: str
    position: int


def fixed(number: Any) -> Any:
    """Makes a symbolic integer a constant of the code that is being compiled."""
    return int(number) if isinstance(number, torch.SymInt) else number


def mapped(item: Any, change: Callable[[Any], Any], whole: type | None = None) -> Any:
    """Returns operands or results with `change` applied to each array and number in them.

    An operand of the class `whole` is given to `change` as it is.
    """
    if isinstance(item, tuple | list):
        return (tuple if isinstance(item, tuple) else list)(
            mapped(part, change, whole) for part in item
        )
    if isinstance(item, DType):
        return item
    if isinstance(item, each):
        return each([change(array) for array in item.operand])
    if type(item).__module__ != each.__module__ or type(item) is whole:
        return change(item)
    members = vars(item).items()
    return type(item)(
        *(mapped(own, fixed if name in _FIXED_MEMBERS else change, whole) for name, own in members)
    )


def leaves_of(item: Any) -> list[Any]:
    leaves: list[Any] = []
    mapped(item, leaves.append)
    return leaves


def taken_out(item: Any, source: str, is_taken: Callable[[Any], bool]) -> tuple[Any, list[Any]]:
    """Returns a form, and the list of the leaves that have been taken out of it."""
    taken: list[Any] = []

    def take(leaf: Any) -> Any:
        if not is_taken(leaf):
            return leaf
        taken.append(leaf)
        return Slot(source, len(taken) - 1)

    return mapped(item, take), taken


def filled(form: Any, sources: Mapping[str, Sequence[Any]]) -> Any:
    def fill(leaf: Any) -> Any:
        return sources[leaf.source][leaf.position] if isinstance(leaf, Slot) else leaf

    return mapped(form, fill)
