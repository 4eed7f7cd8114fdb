"""The workloads as JAX functions."""

from collections.abc import Callable
from functools import partial

import jax
import jax.numpy as jnp
from jax import Array
from peer_workloads import rotate, stencil


def adam(p: Array, g: Array, m: Array, v: Array) -> tuple[Array, ...]:
    m, v = 0.9 * m + 0.1 * g, 0.999 * abs(v) + 0.001 * g * g
    return p - 1e-3 * m / (jnp.sqrt(v) + 1e-8), m, v


def swiglu(x: Array) -> Array:
    gate, up = jnp.split(x, 2, -1)
    return (jax.nn.silu(gate.astype(jnp.float32)) * up).astype(x.dtype)


def rope_halves(q: Array, cos: Array, sin: Array) -> tuple[Array, ...]:
    return tuple(half.astype(q.dtype) for half in rotate(q[..., :64], q[..., 64:], cos, sin))


def rope_interleaved(q: Array, cos: Array, sin: Array) -> Array:
    return jnp.stack(rotate(q[..., 0::2], q[..., 1::2], cos, sin), -1).astype(q.dtype)


def softmax(x: Array, axis: int) -> Array:
    return jax.nn.softmax(x.astype(jnp.float32), axis).astype(x.dtype)


def layernorm(x: Array, weight: Array, bias: Array) -> Array:
    wide = x.astype(jnp.float32)
    scale = jax.lax.rsqrt(wide.var(1, keepdims=True) + 1e-5)
    return ((wide - wide.mean(1, keepdims=True)) * scale * weight + bias).astype(x.dtype)


def residual_rmsnorm(x: Array, residual: Array, weight: Array) -> tuple[Array, Array]:
    hidden = (x + residual).astype(jnp.float32)
    scale = jax.lax.rsqrt((hidden * hidden).mean(1, keepdims=True) + 1e-6)
    return (hidden * scale * weight).astype(x.dtype), x + residual


def bias_dropout_add(x: Array, residual: Array, bias: Array) -> Array:
    is_kept = jax.random.bernoulli(jax.random.key(0), 0.9, x.shape)
    return jnp.where(is_kept, (x + bias) / 0.9, 0) + residual


def quantize(x: Array) -> tuple[Array, Array]:
    scale = jnp.maximum(jnp.abs(x).max(-1, keepdims=True).astype(jnp.float32), 1e-12) / 448
    return (x / scale).astype(jnp.float8_e4m3fn), scale


FUNCTIONS: dict[str, Callable[..., object]] = {
    **dict.fromkeys(["add_f32", "add_u8", "add_mixed", "bias_add", "odd_rows_bias"], jnp.add),
    **dict.fromkeys(["mul_c64", "row_scale"], jnp.multiply),
    **dict.fromkeys(["sum_rows", "sum_short_rows"], partial(jnp.sum, axis=1)),
    **dict.fromkeys(["sum_columns", "sum_narrow_columns"], partial(jnp.sum, axis=0)),
    **dict.fromkeys(["softmax_4k", "softmax_vocab"], partial(softmax, axis=1)),
    "where_bf16": jnp.where,
    "gelu_bf16": lambda x: jax.nn.gelu(x.astype(jnp.float32)).astype(x.dtype),
    "cast_fp8": lambda x: (x.astype(jnp.float32) * 0.5).astype(jnp.float8_e4m3fn),
    "adam_f32": adam,
    "channel_affine": lambda x, scale, bias: x * scale + bias,
    "swiglu_halves": swiglu,
    "misaligned_add": lambda a, b: a[1:] + b[:-1],
    "transposed_add": lambda a, b: a + b.T,
    "nchw_to_nhwc": lambda x: x.transpose(0, 2, 3, 1),
    "split_heads": lambda x: x.transpose(0, 2, 1, 3),
    "image_to_chw": lambda x: (x.transpose(0, 3, 1, 2) * (1 / 255)).astype(jnp.bfloat16),
    "rope_halves": rope_halves,
    "rope_interleaved": rope_interleaved,
    "stencil_f32": stencil,
    "sum_all": jnp.sum,
    "dot_bf16": lambda a, b: (a * b).sum(dtype=jnp.float32),
    "argmax_vocab": partial(jnp.argmax, axis=1),
    "var_mean_channels": lambda x: (x.var((0, 2, 3), ddof=1), x.mean((0, 2, 3))),
    "softmax_columns": partial(softmax, axis=0),
    "layernorm": layernorm,
    "residual_rmsnorm": residual_rmsnorm,
    "bias_dropout_add": bias_dropout_add,
    "quantize_rows": quantize,
    "quantize_groups": lambda x: quantize(x.reshape(len(x), -1, 128)),
}
