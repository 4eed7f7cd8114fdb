"""The fused workloads as JAX functions, each with the shapes of its bf16 inputs."""

from collections.abc import Callable
from functools import partial

import jax
import jax.numpy as jnp
from jax import Array

MATRIX = (32768, 4096)
ROW = (4096,)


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


FUSED: dict[str, tuple[Callable[..., object], list[tuple[int, ...]]]] = {
    "softmax_4k": (partial(softmax, axis=1), [MATRIX]),
    "softmax_vocab": (partial(softmax, axis=1), [(1024, 128256)]),
    "softmax_columns": (partial(softmax, axis=0), [(4096, 32768)]),
    "layernorm": (layernorm, [MATRIX, ROW, ROW]),
    "residual_rmsnorm": (residual_rmsnorm, [MATRIX, MATRIX, ROW]),
    "bias_dropout_add": (bias_dropout_add, [MATRIX, MATRIX, ROW]),
    "quantize_rows": (quantize, [MATRIX]),
    "quantize_groups": (quantize, [(32768, 32, 128)]),
}
