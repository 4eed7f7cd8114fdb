"""The 37 workloads, each as a user of PyTorch would write it.

A workload is a function of contiguous random inputs, so the views it takes are part of the work.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import bfloat16 as bf16
from torch import float32 as f32
from torch.nn import functional

Input = tuple[tuple[int, ...], Any]


@dataclass(frozen=True)
class Workload:
    name: str
    inputs: list[Input]
    run: Callable[..., Any]
    is_random: bool = False

    def shapes(self) -> list[tuple[int, ...]]:
        return [shape for shape, _ in self.inputs]

    def make_inputs(self, device: str) -> list[Any]:
        def random(shape: tuple[int, ...], dtype: Any) -> Any:
            if dtype in (torch.bool, torch.uint8):
                return torch.randint(
                    2 if dtype == torch.bool else 100, shape, dtype=dtype, device=device
                )
            return torch.randn(shape, dtype=dtype, device=device)

        torch.manual_seed(0)
        return [random(shape, dtype) for shape, dtype in self.inputs]


def adam(p: Any, g: Any, m: Any, v: Any) -> Any:
    m = 0.9 * m + 0.1 * g
    v = 0.999 * abs(v) + 0.001 * g * g
    return p - 1e-3 * m / (v.sqrt() + 1e-8), m, v


def swiglu(x: Any) -> Any:
    gate, up = x.chunk(2, dim=-1)
    return functional.silu(gate) * up


def rotate(a: Any, b: Any, cos: Any, sin: Any) -> tuple[Any, Any]:
    return a * cos - b * sin, b * cos + a * sin


def rope_halves(q: Any, cos: Any, sin: Any) -> Any:
    return tuple(half.to(q.dtype) for half in rotate(q[..., :64], q[..., 64:], cos, sin))


def rope_interleaved(q: Any, cos: Any, sin: Any) -> Any:
    return torch.stack(rotate(q[..., 0::2], q[..., 1::2], cos, sin), dim=-1).to(q.dtype)


def neighbours(u: Any) -> tuple[Any, ...]:
    return u[:-2, 1:-1], u[2:, 1:-1], u[1:-1, :-2], u[1:-1, 2:]


def stencil(u: Any) -> Any:
    above, below, left, right = neighbours(u)
    return 0.25 * (above + below + left + right)


def residual_rmsnorm(x: Any, residual: Any, weight: Any) -> Any:
    hidden = x + residual
    return functional.rms_norm(hidden, hidden.shape[-1:], weight, 1e-6), hidden


def quantize(x: Any) -> Any:
    scale = x.abs().amax(dim=-1, keepdim=True).float().clamp_min(1e-12) / 448
    return (x.float() / scale).to(torch.float8_e4m3fn), scale


def flat(mebi: int, dtype: Any, more: int = 0) -> Input:
    return ((mebi << 20) + more,), dtype


MATRIX: Input = (32768, 4096), bf16
ROW: Input = (4096,), bf16
VOCABULARY: Input = (1024, 128256), bf16
HEADS: Input = (8, 4096, 32, 128), bf16
ANGLES: Input = (4096, 1, 64), f32
IMAGES: Input = (128, 256, 56, 56), bf16
CHANNELS: Input = (256, 1, 1), bf16
POINTS: Input = (16 << 20, 6), f32

MAPS = [
    Workload("add_f32", [flat(64, f32)] * 2, lambda a, b: a + b),
    Workload("add_u8", [flat(256, torch.uint8)] * 2, lambda a, b: a + b),
    Workload("where_bf16", [flat(128, torch.bool), flat(128, bf16), flat(128, bf16)], torch.where),
    Workload("add_mixed", [flat(64, f32), flat(64, bf16)], lambda a, b: a + b),
    Workload("gelu_bf16", [flat(128, bf16)], lambda x: functional.gelu(x, approximate="tanh")),
    Workload("cast_fp8", [flat(128, bf16)], lambda x: (x.float() * 0.5).to(torch.float8_e4m3fn)),
    Workload("mul_c64", [flat(32, torch.complex64)] * 2, lambda a, b: a * b),
    Workload("adam_f32", [flat(32, f32)] * 4, adam),
    Workload("bias_add", [MATRIX, ROW], lambda x, b: x + b),
    Workload("row_scale", [MATRIX, ((32768, 1), bf16)], lambda x, s: x * s),
    Workload(
        "channel_affine", [IMAGES, CHANNELS, CHANNELS], lambda x, s, b: torch.addcmul(b, x, s)
    ),
    Workload("swiglu_halves", [((8192, 2 * 14336), bf16)], swiglu),
    Workload("misaligned_add", [flat(128, bf16, 1)] * 2, lambda a, b: a[1:] + b[:-1]),
    Workload("odd_rows_bias", [((2048, 50257), bf16), ((50257,), bf16)], lambda x, b: x + b),
    Workload(
        "transposed_add",
        [((8192, 8192), f32), ((8192, 8192), f32)],
        lambda a, b: a + b.T,
    ),
    Workload(
        "nchw_to_nhwc",
        [IMAGES],
        lambda x: x.permute(0, 2, 3, 1).clone(memory_format=torch.contiguous_format),
    ),
    Workload(
        "split_heads",
        [HEADS],
        lambda x: x.permute(0, 2, 1, 3).clone(memory_format=torch.contiguous_format),
    ),
    Workload(
        "image_to_chw",
        [((32, 1080, 1920, 3), torch.uint8)],
        lambda x: (x.permute(0, 3, 1, 2) * (1 / 255)).to(bf16).contiguous(),
    ),
    Workload("rope_halves", [HEADS, ANGLES, ANGLES], rope_halves),
    Workload("rope_interleaved", [HEADS, ANGLES, ANGLES], rope_interleaved),
    Workload("stencil_f32", [((8194, 8194), f32)], stencil),
]

REDUCTIONS = [
    Workload("sum_all", [flat(128, f32)], lambda x: x.sum()),
    Workload("dot_bf16", [flat(128, bf16)] * 2, lambda a, b: (a * b).sum(dtype=f32)),
    Workload("sum_rows", [MATRIX], lambda x: x.sum(1)),
    Workload("sum_columns", [MATRIX], lambda x: x.sum(0)),
    Workload("sum_short_rows", [POINTS], lambda x: x.sum(1)),
    Workload("sum_narrow_columns", [POINTS], lambda x: x.sum(0)),
    Workload("argmax_vocab", [VOCABULARY], lambda x: x.argmax(1)),
    Workload("var_mean_channels", [IMAGES], lambda x: torch.var_mean(x, (0, 2, 3))),
]

FUSIONS = [
    Workload("softmax_4k", [MATRIX], lambda x: x.softmax(1)),
    Workload("softmax_vocab", [VOCABULARY], lambda x: x.softmax(1)),
    Workload("softmax_columns", [((4096, 32768), bf16)], lambda x: x.softmax(0)),
    Workload(
        "layernorm", [MATRIX, ROW, ROW], lambda x, w, b: functional.layer_norm(x, w.shape, w, b)
    ),
    Workload("residual_rmsnorm", [MATRIX, MATRIX, ROW], residual_rmsnorm),
    Workload(
        "bias_dropout_add",
        [MATRIX, MATRIX, ROW],
        lambda x, r, b: functional.dropout(x + b, 0.1) + r,
        is_random=True,
    ),
    Workload("quantize_rows", [MATRIX], quantize),
    Workload("quantize_groups", [MATRIX], lambda x: quantize(x.view(len(x), -1, 128))),
]

WORKLOADS = MAPS + REDUCTIONS + FUSIONS
