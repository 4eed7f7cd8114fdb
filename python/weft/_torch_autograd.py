"""Records a fusion's call for PyTorch's autograd. It saves only inputs that the backward reads."""

from collections.abc import Sequence
from typing import Any

import torch

from weft import _frameworks
from weft._core import DType, Function
from weft._errors import GradientError
from weft._operands import PhiloxInMemory, each, indexed, shard
from weft._torch_forms import Slot, filled, leaves_of, taken_out

_NUMBERS = (float, int, bool, complex, type(None))


def _tensors_with_gradients(operand: Any) -> list[Any]:
    if isinstance(operand, each):
        return list(operand.operand)
    return [operand.operand if isinstance(operand, indexed) else operand]


def _as_cotangent(gradient: Any, shapes: Any) -> Any:
    """A list has a cotangent for all of its tensors or for none."""
    if not isinstance(gradient, list):
        return gradient
    given = next((item for item in gradient if item is not None), None)
    if given is None:
        return None
    pairs = zip(gradient, shapes, strict=True)
    return each([given.new_zeros(shape) if item is None else item for item, shape in pairs])


def why_no_gradient(function: Function, needing: Sequence[Any]) -> str | None:
    if not function.has_backward:
        return f"{function.name}: a gradient would pass through source text, and weft records none"
    if any(tensor.is_complex() for tensor in needing):
        return f"{function.name}: a complex input needs a gradient, and weft records none"
    return None


def pull_back(function: Function, inputs: Sequence[Any], wanted: int, cotangents: Any) -> Any:
    """`cotangents` has an item for each result. Returns a gradient or None for each input."""
    if function.wanted_gradients is not None:
        # A backward function's results stand at its inputs' places, but its graph has only these.
        firsts = (_tensors_with_gradients(operand)[0] for operand in inputs)
        cotangents = [
            cotangent
            for cotangent, first in zip(cotangents, firsts, strict=False)
            if isinstance(first, torch.Tensor) and first.is_floating_point()
        ]
    backward = function.backward(len(inputs), wanted)
    return backward.call((*inputs, *cotangents), None, None, None, False)


def _is_needed(slot: object, needs: Sequence[bool]) -> bool:
    return isinstance(slot, Slot) and slot.source == "tensors" and needs[slot.position]


def wanted_inputs(form: Any, needs: Sequence[bool]) -> int:
    """Returns a bit for each input that has a tensor which needs a gradient."""
    owners = map(_tensors_with_gradients, form)
    return sum(
        any(_is_needed(slot, needs) for slot in slots) << at for at, slots in enumerate(owners)
    )


def pull_back_to_slots(
    function: Function,
    form: Any,
    inputs: Sequence[Any],
    needs: Sequence[bool],
    cotangents: Sequence[Any],
    shapes: Sequence[Any],
) -> list[Any]:
    """Returns a gradient or None for each tensor that was taken out of `form`.

    `shapes` has the shapes of the tensors of each result that is a list.
    """
    given = [_as_cotangent(*pair) for pair in zip(cotangents, shapes, strict=True)]
    all_pulled = pull_back(function, inputs, wanted_inputs(form, needs), given)
    gradients: list[Any] = [None] * len(needs)
    for operand, pulled in zip(form, all_pulled, strict=True):
        for number, slot in enumerate(_tensors_with_gradients(operand)):
            if _is_needed(slot, needs):
                gradients[slot.position] = pulled[number] if isinstance(pulled, list) else pulled
    return gradients


class Unsaved:
    """Stands for a tensor of which the backward needs only the shape and the dtype."""

    def __init__(self, tensor: Any) -> None:
        self.shape, self.dtype, self.device = tensor.shape, tensor.dtype, tensor.device

    def stand_in(self, cotangents: Sequence[Any]) -> Any:
        # The gradient then gets the order in memory of such a cotangent, which is the fastest.
        for like in filter(torch.is_tensor, cotangents):
            if like.dtype == self.dtype and tuple(like.shape) == tuple(self.shape):
                return like.detach()
        return torch.empty((), dtype=self.dtype, device=self.device).expand(self.shape)


def save(context: Any, leaves: Sequence[Any], is_read: Sequence[object]) -> None:
    """Keeps the numbers among `leaves`, and those tensors that are read."""
    tensors, context.others = [], []
    for leaf, is_kept in zip(leaves, is_read, strict=True):
        is_number = isinstance(leaf, _NUMBERS)
        tensors.append(leaf if is_kept and not is_number else None)
        context.others.append(leaf if is_number else None if is_kept else Unsaved(leaf))
    context.save_for_backward(*tensors)
    context.set_materialize_grads(False)


def saved(context: Any, cotangents: Sequence[Any]) -> list[Any]:
    pairs = zip(context.saved_tensors, context.others, strict=True)
    return [
        other.stand_in(cotangents) if isinstance(other, Unsaved) else other if own is None else own
        for own, other in pairs
    ]


def slots_to_save(form: Any, count: int, inputs_read: int) -> list[bool]:
    """Says which of so many tensors to save. Those within a marked operand all are."""
    unread = [own for at, own in enumerate(form) if not inputs_read >> at & 1]
    return [Slot("tensors", position) not in unread for position in range(count)]


def as_tuple(results: Any) -> tuple[Any, ...]:
    return results if isinstance(results, tuple) else (results,)


def shapes_of_lists(results: Any) -> list[Any]:
    return [
        [tensor.shape for tensor in result] if isinstance(result, list) else None
        for result in as_tuple(results)
    ]


def with_own_state(operand: Any) -> Any:
    """The caller will advance a generator in memory, but the backward needs the same numbers."""
    if isinstance(operand, shard):
        return shard(with_own_state(operand.operand), operand.whole, operand.origin)
    if isinstance(operand, PhiloxInMemory) and isinstance(operand.state, torch.Tensor):
        return PhiloxInMemory(operand.state.clone(), operand.increment)
    return operand


def _refuse_complex(function: Function, leaves: Sequence[Any], needs: Sequence[bool]) -> None:
    needing = [leaf for leaf, is_needed in zip(leaves, needs, strict=True) if is_needed]
    if reason := why_no_gradient(function, needing):
        raise GradientError(reason)


class FusionOfTensors(torch.autograd.Function):  # type: ignore[misc]
    """A call whose inputs are only tensors and numbers. It is the usual one, so it does less."""

    @staticmethod
    def forward(context: Any, call: tuple[Function, Any], *inputs: Any) -> Any:
        function, dtypes = call
        results = function.call(inputs, None, dtypes, None, False)
        wanted = sum([need << at for at, need in enumerate(context.needs_input_grad)]) >> 1
        read = function.inputs_to_save(inputs, wanted)
        context.call = function, wanted
        save(context, inputs, [read >> at & 1 for at in range(len(inputs))])
        return results

    @staticmethod
    def backward(context: Any, *cotangents: Any) -> Any:
        function, wanted = context.call
        inputs = saved(context, cotangents)
        _refuse_complex(function, inputs, context.needs_input_grad[1:])
        return None, *pull_back(function, inputs, wanted, cotangents)


class FusionOfOperands(torch.autograd.Function):  # type: ignore[misc]
    """Any other call. It gives its tensors flat, and adds the form of its results to `layout`."""

    @staticmethod
    def forward(context: Any, call: tuple[Function, Any, Any, list[Any]], *tensors: Any) -> Any:
        function, dtypes, form, layout = call
        inputs = filled(form, {"tensors": tensors})
        results = function.call(inputs, None, dtypes, None, False)
        results_form, flat = taken_out(results, "results", torch.is_tensor)
        layout.append(results_form)
        context.call = function, form, results_form, shapes_of_lists(results)
        read = function.inputs_to_save(inputs, wanted_inputs(form, context.needs_input_grad[1:]))
        save(context, tensors, slots_to_save(form, len(tensors), read))
        return tuple(flat)

    @staticmethod
    def backward(context: Any, *flat: Any) -> Any:
        function, form, results_form, shapes = context.call
        tensors, needs = saved(context, flat), context.needs_input_grad[1:]
        _refuse_complex(function, tensors, needs)
        inputs = filled(form, {"tensors": tensors})
        cotangents = as_tuple(filled(results_form, {"results": flat}))
        return None, *pull_back_to_slots(function, form, inputs, needs, cotangents, shapes)


# The public `apply` first looks for torch.func's tensors, which weft has already refused. That
# would take longer than all that weft adds to a call.
_apply_to_tensors = super(torch.autograd.Function, FusionOfTensors).apply
_PLAIN = frozenset((*_NUMBERS, torch.Tensor, torch.nn.Parameter))


def record_gradients(function: Function, inputs: Any, dtypes: Sequence[DType] | None) -> Any:
    """Returns None if some array is not PyTorch's, since a change to it would go unseen."""
    if _PLAIN.issuperset(map(type, inputs)):
        return _apply_to_tensors((function, dtypes), *inputs)
    form, tensors = taken_out(tuple(map(with_own_state, inputs)), "tensors", torch.is_tensor)
    if any(_frameworks.of(type(leaf)) for leaf in leaves_of(form)):
        return None
    layout: list[Any] = []
    flat = FusionOfOperands.apply((function, dtypes, form, layout), *tensors)
    return filled(layout[0], {"results": flat})
