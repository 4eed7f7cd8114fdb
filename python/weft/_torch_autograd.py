"""Records a fusion's call for PyTorch's autograd. It saves only the inputs that the backward reads,
and the statistics of long reductions."""

from collections.abc import Sequence
from typing import Any

import torch

from weft._core import Function
from weft._operands import PhiloxInMemory, each, indexed, shard
from weft._torch_forms import Slot, filled, taken_out

# Stands among a call's other inputs for a tensor that autograd holds.
_SAVED = object()
# Holds a bit for each statistic that the library has chosen to save, and their tensors.
Statistics = tuple[int, Sequence[Any]]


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


def pull_back(
    function: Function, inputs: Sequence[Any], wanted: int, cotangents: Any, statistics: Statistics
) -> Any:
    """`cotangents` has an item for each result. Returns a gradient or None for each input."""
    if function.wanted_gradients is not None:
        # A backward function's results stand at its inputs' places, but its graph has only these.
        firsts = (_tensors_with_gradients(operand)[0] for operand in inputs)
        cotangents = [
            cotangent
            for cotangent, first in zip(cotangents, firsts, strict=False)
            if isinstance(first, torch.Tensor) and first.is_floating_point()
        ]
    # A second derivative must see how the statistics depend on the inputs.
    which, tensors = (0, ()) if torch.is_grad_enabled() else statistics
    backward = function.backward(len(inputs), wanted, which)
    return backward.call((*inputs, *cotangents, *tensors), None, None, None, False)


def _is_tensor_slot(leaf: object) -> bool:
    return isinstance(leaf, Slot) and leaf.source == "tensors"


def _is_needed(leaf: Any, needs: Sequence[bool]) -> bool:
    return _is_tensor_slot(leaf) and needs[leaf.position]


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
    statistics: Statistics,
) -> list[Any]:
    """Returns a gradient or None for each tensor that was taken out of `form`.

    `shapes` has the shapes of the tensors of each result that is a list.
    """
    given = [_as_cotangent(*pair) for pair in zip(cotangents, shapes, strict=True)]
    all_pulled = pull_back(function, inputs, wanted_inputs(form, needs), given, statistics)
    gradients: list[Any] = [None] * len(needs)
    for operand, pulled in zip(form, all_pulled, strict=True):
        for number, slot in enumerate(_tensors_with_gradients(operand)):
            if _is_needed(slot, needs):
                gradients[slot.position] = pulled[number] if isinstance(pulled, list) else pulled
    return gradients


def save(context: Any, leaves: Sequence[Any], read: int, statistics: Statistics) -> None:
    """Keeps the statistics, the numbers among `leaves`, and the tensors with a bit in `read`."""
    tensors: list[Any] = []
    others = context.others = []
    for leaf in leaves:
        if not isinstance(leaf, torch.Tensor):
            others.append(leaf)
        elif read & 1:
            others.append(_SAVED)
            tensors.append(leaf)
        else:
            others.append((leaf.shape, leaf.dtype, leaf.device))
        read >>= 1
    context.statistics = statistics[0]
    context.save_for_backward(*tensors, *statistics[1])


def _stand_in(shape: Any, dtype: Any, device: Any, cotangents: Sequence[Any]) -> Any:
    """Returns a tensor for one of which the backward needs only the shape and the dtype."""
    # The gradient then gets the order in memory of such a cotangent, which is the fastest.
    for like in cotangents:
        if like is not None and like.dtype == dtype and like.shape == shape:
            return like.detach() if like.requires_grad else like
    return torch.empty((), dtype=dtype, device=device).expand(shape)


def saved(context: Any, cotangents: Sequence[Any]) -> tuple[list[Any], Statistics]:
    tensors = iter(context.saved_tensors)
    leaves = list(context.others)
    for at, own in enumerate(leaves):
        if own is _SAVED:
            leaves[at] = next(tensors)
        elif type(own) is tuple:
            leaves[at] = _stand_in(own[0], own[1], own[2], cotangents)
    return leaves, (context.statistics, tuple(tensors))


def slots_to_save(form: Any, inputs_read: int) -> int:
    """Returns a bit for each tensor to save. Those within a marked operand all are."""
    unread: list[Slot] = [own for at, own in enumerate(form) if not inputs_read >> at & 1]
    return ~sum(1 << own.position for own in unread if _is_tensor_slot(own))


def as_tuple(results: Any) -> tuple[Any, ...]:
    return results if isinstance(results, tuple) else (results,)


def apart_from_statistics(results: Any, which: int) -> tuple[Any, Statistics]:
    if which == 0:
        return results, (0, ())
    count = len(results) - which.bit_count()
    return results[0] if count == 1 else results[:count], (which, results[count:])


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


class FusionOfTensors(torch.autograd.Function):  # type: ignore[misc]
    """A call whose inputs are only tensors and numbers. It is the usual one, so it does less."""

    @staticmethod
    def forward(
        context: Any, call: tuple[Function, Any, int, int, Statistics], *inputs: Any
    ) -> Any:
        context.function, results, context.wanted, read, statistics = call
        save(context, inputs, read, statistics)
        if type(results) is tuple:
            context.set_materialize_grads(False)
        return results

    @staticmethod
    def backward(context: Any, *cotangents: Any) -> Any:
        inputs, statistics = saved(context, cotangents)
        return None, *pull_back(context.function, inputs, context.wanted, cotangents, statistics)


class FusionOfOperands(torch.autograd.Function):  # type: ignore[misc]
    """Any other call. It takes and gives its tensors as flat lists."""

    @staticmethod
    def forward(context: Any, call: tuple[Any, list[Any], int, Statistics], *tensors: Any) -> Any:
        context.call, flat, read, statistics = call
        save(context, tensors, read, statistics)
        context.set_materialize_grads(False)
        return tuple(flat)

    @staticmethod
    def backward(context: Any, *flat: Any) -> Any:
        function, form, results_form, shapes = context.call
        tensors, statistics = saved(context, flat)
        inputs = filled(form, {"tensors": tensors})
        cotangents = as_tuple(filled(results_form, {"results": flat}))
        needs = context.needs_input_grad[1:]
        return None, *pull_back_to_slots(
            function, form, inputs, needs, cotangents, shapes, statistics
        )


# The public `apply` first looks for torch.func's tensors, which weft has already refused.
_apply_to_tensors = super(torch.autograd.Function, FusionOfTensors).apply
_PLAIN = frozenset((torch.Tensor, torch.nn.Parameter, float, int, bool, type(None)))


def record_gradients(
    function: Function, inputs: Any, results: Any, wanted: int, read: int, which: int
) -> Any:
    """Gives a finished call's results their history.

    `wanted` has a bit for each input that needs a gradient, and `read` for each that those need.
    The statistics that have one in `which` follow the results.
    """
    results, statistics = apart_from_statistics(results, which)
    if _PLAIN.issuperset(map(type, inputs)):
        return _apply_to_tensors((function, results, wanted, read, statistics), *inputs)
    form, tensors = taken_out(tuple(map(with_own_state, inputs)), "tensors", torch.is_tensor)
    results_form, flat = taken_out(results, "results", torch.is_tensor)
    call = function, form, results_form, shapes_of_lists(results)
    flat = FusionOfOperands.apply((call, flat, slots_to_save(form, read), statistics), *tensors)
    return filled(results_form, {"results": flat})
