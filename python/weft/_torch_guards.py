"""PyTorch cannot see what weft does to a tensor's memory. These guards raise an error wherever
that would give a wrong gradient or a wrong trace, and there is no other way to record the call."""

import sys
from collections.abc import Callable
from typing import Any, NoReturn

import torch
from torch.autograd import forward_ad

from weft._errors import ArgumentError, GradientError


def _is_within_dual_level() -> bool:
    return bool(forward_ad._current_level >= 0)


# Every call runs these, so they are the quickest tests of whether `check` may find something.
WATCHERS = (
    torch._C._is_tracing,
    torch._C._len_torch_dispatch_stack,
    torch._C._is_torch_function_mode_enabled,
    _is_within_dual_level,
)


def _has_memory(tensor: Any) -> bool:
    try:
        storage = tensor.untyped_storage()
        is_real = storage.device.type != "meta"
        return bool(is_real and (storage.data_ptr() != 0 or tensor.numel() == 0))
    except (RuntimeError, NotImplementedError):
        return False


def _kind_without_memory(tensor: Any) -> str:
    if type(tensor) not in (torch.Tensor, torch.nn.Parameter):
        return f"a {type(tensor).__name__}"
    if tensor.is_meta:
        return "a meta tensor"
    if tensor.layout != torch.strided:
        return f"a tensor of the layout {tensor.layout}"
    if torch._C._functorch.is_functorch_wrapped_tensor(tensor):
        return "a tensor of a torch.func transform"
    return "a tensor whose storage is absent or has been freed"


def is_tracing() -> bool:
    proxies = sys.modules.get("torch.fx.experimental.proxy_tensor")
    return torch._C._is_tracing() or (proxies is not None and proxies.get_proxy_mode() is not None)


def check(tensor: Any) -> None:
    if is_tracing():
        raise ArgumentError("PyTorch is tracing, and records only a call on its own tensors alone")
    if not _has_memory(tensor):
        raise ArgumentError(f"it is {_kind_without_memory(tensor)}, which has no dense memory")
    if _is_within_dual_level() and forward_ad.unpack_dual(tensor).tangent is not None:
        raise ArgumentError("it has a tangent, which weft cannot carry through the call")


class _NoGradient(torch.autograd.Function):  # type: ignore[misc]
    """Makes `written` depend on `sources`, through a step that cannot be taken backwards."""

    @staticmethod
    def forward(written: Any, name: str, *sources: Any) -> Any:
        return written

    @staticmethod
    def setup_context(context: Any, inputs: tuple[Any, ...], written: Any) -> None:
        context.mark_dirty(written)
        context.call_name = inputs[1]

    @staticmethod
    def backward(context: Any, *gradients: Any) -> NoReturn:
        raise GradientError(
            f"{context.call_name}: a gradient would pass through this call, and weft records none "
            "for source text, out= or a complex input, or beside another framework's arrays"
        )


def _is_parameter(tensor: Any) -> bool:
    return bool(tensor.is_leaf and tensor.requires_grad)


def guard_gradients(name: str, needing: list[Any], outputs: list[Any]) -> Callable[[], None] | None:
    """`needing` has the call's tensors that require a gradient, inputs and outputs alike."""
    owners = {id(owner): owner for owner in map(_owner, outputs)}
    # A parameter that is overwritten starts anew, as in an optimiser's step.
    updated = {key for key, owner in owners.items() if _is_parameter(owner)}
    sources = [tensor for tensor in needing if id(_owner(tensor)) not in updated]
    if not sources:
        return None
    if updated:
        raise ArgumentError(
            f"{name}: an output is a leaf that requires grad, and is computed from another tensor "
            "that does; use torch.no_grad()"
        )

    def attach() -> None:
        # One link for all keeps the work linear where there are thousands of tensors.
        link = _NoGradient.apply(torch.empty(0), name, *sources)
        for owner in owners.values():
            if owner.is_floating_point() or owner.is_complex():
                _NoGradient.apply(owner, name, link)

    return attach


def _owner(tensor: Any) -> Any:
    """Autograd keeps the history of a view's elements with the tensor that it is a view of."""
    return tensor if tensor._base is None or _is_parameter(tensor) else tensor._base
