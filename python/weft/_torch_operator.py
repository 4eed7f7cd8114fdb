"""The operators that stand for a call wherever PyTorch traces, or its tensors have no memory.

An operator takes only tensors, integers and a text. The text names the rest of the call by a digest
of all that it does, so a graph in PyTorch's cache on disk never stands for another function.
"""

import dataclasses
import hashlib
from collections.abc import Sequence
from typing import Any

import torch

from weft._core import DType, Function
from weft._errors import ArgumentError, GradientError
from weft._torch_autograd import (
    apart_from_statistics,
    as_tuple,
    pull_back_to_slots,
    save,
    saved,
    shapes_of_lists,
    slots_to_save,
    wanted_inputs,
    with_own_state,
)
from weft._torch_fakes import as_examples, fake_results, of_any_extents
from weft._torch_forms import filled, fixed, leaves_of, mapped, taken_out


@dataclasses.dataclass
class _Call:
    function: Function
    # What is run. It is `function`, or one that also gives the statistics that have a bit here.
    saving: Function
    statistics: int
    # Holds the forms of the inputs, the axes and `out`.
    form: Any
    dtypes: Sequence[DType] | None
    keepdims: bool
    # The form of the results, once an operator has given some.
    results: Any = None

    def run(self, **sources: Sequence[Any]) -> Any:
        inputs, axes, out = filled(self.form, sources)
        return self.saving.call(inputs, out, self.dtypes, axes, self.keepdims)

    def flat(self, results: Any) -> list[Any]:
        if self.results is None:
            self.results = taken_out(results, "results", torch.is_tensor)[0]
        if isinstance(results, torch.Tensor):
            return [results]
        return [tensor for tensor in leaves_of(results) if tensor is not None]


_calls: dict[str, _Call] = {}


def _call_named(name: str) -> _Call:
    if name not in _calls:
        raise ArgumentError(
            f"{name}: this process has not traced that function; to run a program that was saved "
            "elsewhere, first call the function on meta tensors that are like its examples"
        )
    return _calls[name]


def _run(name: str, tensors: list[Any], integers: list[int]) -> list[Any]:
    call = _call_named(name)
    return call.flat(call.run(tensors=tensors, integers=integers))


def _run_fake(name: str, tensors: list[Any], integers: list[int]) -> list[Any]:
    call = _call_named(name)
    inputs, axes, _ = filled(call.form, {"tensors": tensors, "integers": integers})
    return call.flat(fake_results(call.saving, inputs, call.dtypes, axes, call.keepdims))


def _run_into(name: str, outputs: list[Any], tensors: list[Any], integers: list[int]) -> None:
    _call_named(name).run(outputs=outputs, tensors=tensors, integers=integers)


def _refuse_gradient(reason: str, cotangent: Any, like: Any) -> Any:
    raise GradientError(reason)


def _save(ctx: Any, inputs: tuple[str, list[Any], list[int]], output: list[Any]) -> None:
    name, tensors, ctx.integers = inputs
    call = ctx.call = _call_named(name)
    given = filled(call.results, {"results": output})
    results, statistics = apart_from_statistics(given, call.statistics)
    ctx.shapes = shapes_of_lists(results)
    form = call.form[0]
    examples = of_any_extents(filled(form, {"tensors": tensors, "integers": ctx.integers}))
    wanted = wanted_inputs(form, [tensor.requires_grad for tensor in tensors])
    _, read, _ = call.function.saving(examples, wanted, False)
    save(ctx, tensors, slots_to_save(form, read), statistics)
    ctx.set_materialize_grads(False)


def _why_no_gradient(function: Function, needing: Sequence[Any]) -> str | None:
    if not function.has_backward:
        return f"{function.name}: a gradient would pass through source text, and weft records none"
    if any(tensor.is_complex() for tensor in needing):
        return f"{function.name}: a complex input needs a gradient, and weft records none"
    return None


def _pull_back(ctx: Any, flat: list[Any]) -> tuple[None, list[Any], Any]:
    call, needs = ctx.call, ctx.needs_input_grad[1]
    tensors, statistics = saved(ctx, flat)
    given = [cotangent for cotangent in flat if cotangent is not None]
    needing = [tensor for tensor, is_needed in zip(tensors, needs, strict=True) if is_needed]
    if not given:
        gradients = [None] * len(tensors)
    elif reason := _why_no_gradient(call.function, needing):
        # A compiler traces the backward in advance, so the error must wait until that runs.
        gradients = [
            torch.ops.weft.refuse_gradient(reason, given[0], tensor) if is_needed else None
            for tensor, is_needed in zip(tensors, needs, strict=True)
        ]
    else:
        form = call.form[0]
        inputs = filled(form, {"tensors": tensors, "integers": ctx.integers})
        cotangents = as_tuple(filled(call.results, {"results": flat}))[: len(ctx.shapes)]
        gradients = pull_back_to_slots(
            call.function, form, inputs, needs, cotangents, ctx.shapes, statistics
        )
    return None, gradients, None if ctx.integers else []


def _define(name: str, schema: str, real: Any, fake: Any) -> None:
    # The results' strides follow from those of the inputs, so a compiler may not change these.
    torch.library.define(name, schema, tags=(torch.Tag.needs_exact_strides,))
    torch.library.impl(name, "default", real)
    torch.library.register_fake(name, fake)


_OPERANDS = "Tensor[] tensors, SymInt[] integers"
_define("weft::call", f"(str name, {_OPERANDS}) -> Tensor[]", _run, _run_fake)
torch.library.register_autograd("weft::call", _pull_back, setup_context=_save)
_define(
    "weft::call_into",
    f"(str name, Tensor(a!)[] outputs, {_OPERANDS}) -> ()",
    _run_into,
    lambda *arguments: None,
)
_define(
    "weft::refuse_gradient",
    "(str reason, Tensor cotangent, Tensor like) -> Tensor",
    _refuse_gradient,
    lambda reason, cotangent, like: torch.empty_like(like),
)


def _is_integer(leaf: object) -> bool:
    return isinstance(leaf, torch.SymInt) or (type(leaf) is int and -(2**63) <= leaf < 2**63)


def _as_constant(leaf: Any) -> Any:
    """Only tensors and integers vary between the calls of compiled code."""
    if isinstance(leaf, torch.SymFloat | torch.SymBool):
        return float(leaf) if isinstance(leaf, torch.SymFloat) else bool(leaf)
    return leaf


def call_as_operator(
    function: Function, inputs: Any, out: Any, dtypes: Any, axes: Any, keepdims: bool
) -> Any:
    is_recorded = torch.is_grad_enabled() and any(
        torch.is_tensor(leaf) and leaf.requires_grad for leaf in leaves_of((inputs, out))
    )
    if is_recorded and out is not None:
        raise ArgumentError(
            f"{function.name}: while PyTorch traces, a call with out= takes no tensor that "
            "requires grad; use its results, or torch.no_grad()"
        )
    inputs = mapped(tuple(map(with_own_state, inputs)) if is_recorded else inputs, _as_constant)
    axes = mapped(axes, fixed)
    inputs_form, integers = taken_out(inputs, "integers", _is_integer)
    (inputs_form, axes_form), tensors = taken_out((inputs_form, axes), "tensors", torch.is_tensor)
    out_form, outputs = taken_out(out, "outputs", torch.is_tensor)

    saving, statistics = function, 0
    if is_recorded and dtypes is None and (examples := as_examples(inputs)):
        wanted = wanted_inputs(inputs_form, [tensor.requires_grad for tensor in tensors])
        saving, _, statistics = function.saving(examples, wanted, True)

    form = inputs_form, axes_form, out_form
    outline = saving.outline(of_any_extents(inputs))
    whole = repr((outline, function.wanted_gradients, statistics, form, dtypes, keepdims))
    name = f"{function.name} {hashlib.sha256(whole.encode()).hexdigest()[:24]}"
    call = _calls.setdefault(name, _Call(function, saving, statistics, form, dtypes, keepdims))
    # The earlier function may be one that its owner has dropped.
    call.function, call.saving = function, saving
    if out is None:
        flat = torch.ops.weft.call(name, tensors, integers)
        results = filled(call.results, {"results": flat})
        return apart_from_statistics(results, statistics)[0]
    torch.ops.weft.call_into(name, outputs, tensors, integers)
    return tuple(map(_unmarked, out)) if isinstance(out, tuple | list) else _unmarked(out)


def _unmarked(output: Any) -> Any:
    return _unmarked(output.operand) if hasattr(output, "_weft_operand") else output
