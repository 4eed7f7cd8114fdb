"""A server's kernels for a few tokens, where the fixed costs of a kernel are most of its time."""

import torch
from suite import BF, CALLS, F32, FP8_NOTE, add
from torch.nn import functional

import weft


def add_rms_norm_torch(x, residual, weight):
    total = x + residual
    return functional.rms_norm(total, total.shape[-1:], weight, 1e-6), total


def add_rms_norm(x, residual, weight):
    total = (x + residual).astype(x.dtype)
    return total * weft.rsqrt((total * total).mean(-1, keepdims=True) + 1e-6) * weight, total


def swiglu_torch(x):
    gate, up = x.chunk(2, -1)
    return functional.silu(gate) * up


def swiglu(x):
    gate, up = weft.split(x, -1, 2)
    return weft.silu(gate) * up


def quantise_torch(x):
    scale = x.abs().amax(-1, keepdim=True).float().clamp_min(1e-12) / 448
    return (x / scale).clamp(-448, 448).to(torch.float8_e4m3fn), scale


def quantise(x):
    scale = weft.maximum(abs(x).max(-1, keepdims=True).astype("f32"), 1e-12) / 448
    return (x / scale).astype("e4m3fn"), scale


def rotated(join, halves, cos, sin):
    first, second = halves
    return join([first * cos - second * sin, second * cos + first * sin], -1)


def add_sizes(name, shapes, torch_fn, weft_fn, dtype=BF, note=""):
    """A None in a shape stands for the tokens."""

    def build(m, tokens):
        sized = ([tokens if extent is None else extent for extent in own] for own in shapes)
        return [m.randn(*shape, dtype=dtype) for shape in sized]

    for count in (1, 16, 128, 2048):
        fused = weft.fuse(weft_fn)
        more = {"note": note, "calls": CALLS if count > 128 else 5 * CALLS}
        add(f"serve_{name}_{count}", build, (count,), (2,), torch_fn, fused, "serving", **more)


HEADS, WORDS = (None, 32, 128), (None, 151936)
add_sizes(
    "add_rmsnorm",
    [(None, 4096), (None, 4096), (4096,)],
    add_rms_norm_torch,
    add_rms_norm,
    note="the reference does not round the sum",
)
add_sizes("swiglu", [(None, 28672)], swiglu_torch, swiglu)
add_sizes("quantise", [(None, 7168)], quantise_torch, quantise, note=FP8_NOTE)
add_sizes(
    "rope",
    [HEADS, (None, 1, 64), (None, 1, 64)],
    lambda x, cos, sin: rotated(torch.cat, x.chunk(2, -1), cos, sin),
    lambda x, cos, sin: rotated(weft.concatenate, weft.split(x, -1, 2), cos, sin),
)
add_sizes("softmax", [WORDS], lambda x: x.softmax(-1), lambda x: weft.softmax(x, -1), F32)
add_sizes("argmax", [WORDS], lambda x: x.argmax(-1), lambda x: weft.argmax(x, -1))
add_sizes(
    "transpose",
    [HEADS],
    lambda x: x.permute(1, 2, 0).clone(memory_format=torch.contiguous_format),
    lambda x: weft.permute(x, (1, 2, 0)),
)
