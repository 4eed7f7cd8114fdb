"""The workloads as fusions in Python."""

import functools
from collections.abc import Callable
from typing import Any

from peer_workloads import rotate, stencil

import weft
from weft import Value


def adam(p: Value, g: Value, m: Value, v: Value) -> tuple[Value, ...]:
    m, v = 0.9 * m + 0.1 * g, 0.999 * abs(v) + 0.001 * g * g
    return p - 1e-3 * m / (weft.sqrt(v) + 1e-8), m, v


def swiglu(x: Value) -> Value:
    gate, up = weft.split(x, -1, 2)
    return weft.silu(gate) * up


def rope_halves(q: Value, cos: Value, sin: Value) -> list[Value]:
    return [half.astype(q.dtype) for half in rotate(q[..., :64], q[..., 64:], cos, sin)]


def rope_interleaved(q: Value, cos: Value, sin: Value) -> Value:
    parts = rotate(q[..., 0::2], q[..., 1::2], cos, sin)
    return weft.concatenate([part[..., None] for part in parts], -1).astype(q.dtype)


def layernorm(x: Value, weight: Value, bias: Value) -> Value:
    centred = x - weft.mean(x, -1, keepdims=True)
    variance = weft.mean(centred * centred, -1, keepdims=True)
    return centred * weft.rsqrt(variance + 1e-5) * weight + bias


def residual_rmsnorm(x: Value, residual: Value, weight: Value) -> tuple[Value, Value]:
    hidden = (x + residual).astype(x.dtype)
    return hidden * weft.rsqrt(
        weft.mean(hidden * hidden, -1, keepdims=True) + 1e-6
    ) * weight, hidden


def quantize(x: Value) -> tuple[Value, Value]:
    scale = weft.maximum(weft.max(abs(x), -1, keepdims=True).astype("f32"), 1e-12) / 448
    return (x / scale).astype("e4m3fn"), scale


FUNCTIONS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(
        ["add_f32", "add_u8", "add_mixed", "bias_add", "odd_rows_bias"], lambda a, b: a + b
    ),
    **dict.fromkeys(["mul_c64", "row_scale"], lambda a, b: a * b),
    **dict.fromkeys(["sum_rows", "sum_short_rows"], lambda x: weft.sum(x, 1)),
    **dict.fromkeys(["sum_columns", "sum_narrow_columns"], lambda x: weft.sum(x, 0)),
    **dict.fromkeys(["softmax_4k", "softmax_vocab"], lambda x: weft.softmax(x, 1)),
    "where_bf16": weft.where,
    "gelu_bf16": weft.gelu_tanh,
    "cast_fp8": lambda x: (x * 0.5).astype("e4m3fn"),
    "adam_f32": adam,
    "channel_affine": lambda x, scale, bias: x * scale + bias,
    "swiglu_halves": swiglu,
    "misaligned_add": lambda a, b: a[1:] + b[:-1],
    "transposed_add": lambda a, b: a + weft.permute(b, (1, 0)),
    "nchw_to_nhwc": lambda x: weft.permute(x, (0, 2, 3, 1)),
    "split_heads": lambda x: weft.permute(x, (0, 2, 1, 3)),
    "image_to_chw": lambda x: (weft.permute(x, (0, 3, 1, 2)) * (1 / 255)).astype("bf16"),
    "rope_halves": rope_halves,
    "rope_interleaved": rope_interleaved,
    "stencil_f32": stencil,
    "sum_all": weft.sum,
    "dot_bf16": lambda a, b: weft.sum(a * b).astype("f32"),
    "argmax_vocab": lambda x: weft.argmax(x, 1),
    "softmax_columns": lambda x: weft.softmax(x, 0),
    "layernorm": layernorm,
    "residual_rmsnorm": residual_rmsnorm,
    "quantize_rows": quantize,
    "quantize_groups": lambda x: quantize(weft.reshape(x, (x.shape[0], -1, 128))),
}


def form_of(name: str) -> Callable[..., Any]:
    if name == "var_mean_channels":
        return functools.partial(weft.JitReduce("var_mean"), axis=(0, 2, 3))
    if name == "bias_dropout_add":
        fused = weft.fuse(lambda generator, x, r, b: weft.dropout(x + b, 0.1, generator) + r)
        return functools.partial(fused, weft.Philox(0))
    return weft.fuse(FUNCTIONS[name])
