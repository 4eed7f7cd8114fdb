"""Times forward plus backward of layers that are written only as their forward, in bf16.

Each is set beside autotuned torch.compile, with the bytes that both keep for the backward.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from driver.compiling import compiled
from driver.results import Row, row
from driver.step import Settings, Step
from time_models import copy_us, graph_us
from torch.nn import functional

import weft
from weft import Value


@dataclass
class Layer:
    name: str
    by_weft: Callable[..., Value]
    by_torch: Callable[..., torch.Tensor]
    inputs: Sequence[torch.Tensor]


def standardised(x: Value) -> Value:
    spread = weft.var(x, -1, correction=0, keepdims=True)
    return (x - x.mean(-1, keepdims=True)) * weft.rsqrt(spread + 1e-5)


def rms_norm(x: Value, weight: Value) -> Value:
    return x * weft.rsqrt(weft.square(x).mean(-1, keepdims=True) + 1e-6) * weight


def group_norm(x: Value, weight: Value, bias: Value) -> Value:
    normal = standardised(x.reshape(x.shape[0], 32, -1)).reshape(x.shape)
    return normal * weight[:, None, None] + bias[:, None, None]


def rotate(join: Any, x: Any, cos: Any, sin: Any) -> Any:
    half = x.shape[-1] // 2
    return x * cos + join([-x[..., half:], x[..., :half]], -1) * sin


def cross_entropy(logits: Value, labels: Value) -> Value:
    logs = weft.log_softmax(logits.astype("float32"), -1)
    return -weft.gather(logs, -1, labels[:, None], 0).mean()


def trained(*shape: int) -> torch.Tensor:
    return torch.randn(shape, dtype=torch.bfloat16, requires_grad=True)


def norms(width: int, elements: int) -> Iterator[Layer]:
    x, weight, bias = trained(elements // width, width), trained(width), trained(width)
    yield Layer(
        f"rms_norm_{width}",
        rms_norm,
        lambda x, w: functional.rms_norm(x, (width,), w, 1e-6),
        (x, weight),
    )
    yield Layer(
        f"layer_norm_{width}",
        lambda x, w, b: standardised(x) * w + b,
        lambda x, w, b: functional.layer_norm(x, (width,), w, b),
        (x, weight, bias),
    )


def layers() -> Iterator[Layer]:
    batch, rows = 32, 32768
    yield from norms(4096, 4096 * rows)
    for name, order in (("", torch.contiguous_format), ("_nhwc", torch.channels_last)):
        x = trained(batch, 256, 64, 64).detach().to(memory_format=order).requires_grad_()
        yield Layer(
            f"group_norm{name}",
            group_norm,
            lambda x, w, b: functional.group_norm(x, 32, w, b),
            (x, trained(256), trained(256)),
        )
    yield Layer(
        "swiglu",
        lambda a, b: weft.silu(a) * b,
        lambda a, b: functional.silu(a) * b,
        (trained(rows // 4, 14336), trained(rows // 4, 14336)),
    )
    yield Layer(
        "softmax", lambda x: weft.softmax(x, -1), lambda x: x.softmax(-1), (trained(rows, 4096),)
    )
    yield Layer(
        "rope",
        partial(rotate, weft.concatenate),
        partial(rotate, torch.cat),
        (trained(batch, 32, 1024, 128), *trained(2, 1024, 128).detach()),
    )
    yield Layer(
        "cross_entropy",
        cross_entropy,
        lambda logits, labels: functional.cross_entropy(logits.float(), labels),
        (trained(rows // 8, 128256), torch.randint(128256, (rows // 8,))),
    )


def gradients(function: Any, inputs: Sequence[torch.Tensor], cotangent: torch.Tensor) -> Any:
    # New leaves belong to the current stream, as a capture needs.
    leaves = [own.detach().requires_grad_(own.requires_grad) for own in inputs]
    result = function(*leaves)
    sources = [own for own in leaves if own.requires_grad]
    return torch.autograd.grad(result, sources, cotangent.to(result.dtype))


def saved_bytes(function: Any, inputs: Sequence[torch.Tensor]) -> int:
    sizes = {}

    def note(tensor: torch.Tensor) -> torch.Tensor:
        sizes[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
        return tensor

    with torch.autograd.graph.saved_tensors_hooks(note, lambda tensor: tensor):
        function(*inputs)
    return sum(sizes.values())


def fused_with_cotangent(layer: Layer) -> tuple[weft.Fusion, torch.Tensor]:
    fused = weft.fuse(layer.by_weft)
    return fused, torch.randn_like(fused(*layer.inputs))


def check(layer: Layer, fused: weft.Fusion, cotangent: torch.Tensor) -> None:
    """The gradients must be PyTorch's in f32, rounded."""
    wide = [own.float() if own.is_floating_point() else own for own in layer.inputs]
    expected = gradients(layer.by_torch, wide, cotangent)
    for found, wanted in zip(gradients(fused, layer.inputs, cotangent), expected, strict=True):
        assert ((found - wanted).abs() <= 2**-8 * wanted.abs() + 1e-4 * wanted.abs().max()).all()


LAYERS = (
    *("rms_norm_4096", "layer_norm_4096", "group_norm", "group_norm_nhwc"),
    *("swiglu", "softmax", "rope", "cross_entropy"),
)
WIDTHS = (768, 1024, 1536, 2048, 3072, 4096, 5120, 8192)
# Each layer's first function is kept, since the compiled form belongs to that object.
BY_TORCH: dict[str, Callable[..., torch.Tensor]] = {}


def contest(name: str, settings: Settings) -> tuple[Layer, dict[str, Any], torch.Tensor]:
    """Returns the layer, its function in each form, and a cotangent. All have run once."""
    torch.set_default_device("cuda")
    torch.manual_seed(0)
    layer = next(own for own in layers() if own.name == name)
    fused, cotangent = fused_with_cotangent(layer)
    # The layers before this one have left memory that other processes need.
    torch.cuda.empty_cache()
    functions = {"weft": fused}
    for form in settings.kept("autotuned"):
        functions[form] = compiled(BY_TORCH.setdefault(name, layer.by_torch), form)
    for function in functions.values():
        gradients(function, layer.inputs, cotangent)
    return layer, functions, cotangent


def compare(name: str, settings: Settings) -> Iterator[Row]:
    layer, functions, cotangent = contest(name, settings)
    check(layer, functions["weft"], cotangent)
    for form, function in functions.items():
        time = graph_us(partial(gradients, function, layer.inputs, cotangent))
        yield row(name, form, time_us=time, kept_bytes=saved_bytes(function, layer.inputs))


def backwards(width: str) -> Iterator[tuple[Layer, weft.Fusion, torch.Tensor, Callable[[], Any]]]:
    torch.set_default_device("cuda")
    torch.manual_seed(0)
    for layer in norms(int(width), 2**27):
        fused, cotangent = fused_with_cotangent(layer)
        inputs = [own.detach() for own in layer.inputs]
        yield layer, fused, cotangent, partial(fused.vjp, inputs, cotangent)


def prepare_backwards(width: str, _: Settings) -> None:
    for layer, fused, cotangent, backward in backwards(width):
        gradients(fused, layer.inputs, cotangent)
        backward()


def time_backwards(width: str, _: Settings) -> Iterator[Row]:
    for layer, fused, cotangent, backward in backwards(width):
        check(layer, fused, cotangent)
        assert all(map(torch.equal, backward(), backward()))
        copy = copy_us(3 * cotangent.nbytes)
        yield row(layer.name, "weft", time_us=graph_us(backward), copy_us=copy)


STEPS = {
    "training": Step(LAYERS, compare, contest),
    "norm_widths": Step([str(width) for width in WIDTHS], time_backwards, prepare_backwards),
}
