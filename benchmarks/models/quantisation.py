"""Casts to 8 and 4 bits with their scales, and back."""

import torch
from suite import BF, F32, FP8, FP8_NOTE, add, f32

import weft


def fp8_block_torch(x):
    r, c = x.shape
    blocks = x.float().view(r // 128, 128, c // 128, 128)
    scale = blocks.abs().amax((1, 3), keepdim=True).clamp(min=1e-12) / 448
    return (blocks / scale).clamp(-448, 448).to(FP8).view(r, c), scale.view(r // 128, c // 128)


@weft.fuse
def fp8_block(blocks):
    scale = weft.maximum(weft.max(abs(f32(blocks)), (1, 3), keepdims=True), 1e-12) / 448
    return (blocks / scale).astype(FP8), scale[:, 0, :, 0]


def fp8_block_weft(x):
    r, c = x.shape
    q, scale = fp8_block(x.view(r // 128, 128, c // 128, 128))
    return q.view(r, c), scale


add(
    "fp8_block_128x128",
    lambda m, *s: [m.randn(*s)],
    (18432, 7168),
    (256, 384),
    fp8_block_torch,
    fp8_block_weft,
    note=FP8_NOTE,
)


def cast_transpose_only_torch(x, scale):
    q = (x.float() * scale).clamp(-448, 448).to(FP8)
    return q, q.t().contiguous()


def cast_transpose_torch(x, scale):
    return *cast_transpose_only_torch(x, scale), x.abs().amax().float()


@weft.fuse
def cast_transpose(x, scale):
    q = (x * scale).astype(FP8)
    return q, weft.permute(q, (1, 0)), f32(weft.max(abs(x)))


def cast_inputs(m, r, c):
    return [m.randn(r, c), torch.full((), 64.0, device=m.device)]


add(
    "fp8_cast_transpose_amax",
    cast_inputs,
    (16384, 7168),
    (24, 40),
    cast_transpose_torch,
    cast_transpose,
    note=FP8_NOTE,
)


def int4_torch(packed, scale, zero):
    n = packed.shape[0]
    q = torch.stack([packed & 15, packed >> 4], -1).view(n, -1, 128)
    return (
        ((q.float() - zero.float()[..., None]) * scale.float()[..., None])
        .to(scale.dtype)
        .view(n, -1)
    )


@weft.fuse
def int4(packed, scale, zero):
    n = packed.shape[0]
    q = weft.reshape(
        weft.concatenate([(packed & 15)[..., None], (packed >> 4)[..., None]], -1), (n, -1, 128)
    )
    return weft.reshape((q - zero[..., None]) * scale[..., None], (n, -1))


add(
    "int4_dequant",
    lambda m, n, k: [
        m.ints(256, n, k // 2, dtype=torch.uint8),
        m.rand(n, k // 128, dtype=BF, low=0.1, high=0.2),
        m.rand(n, k // 128, dtype=BF, low=7, high=9),
    ],
    (28672, 8192),
    (5, 256),
    int4_torch,
    int4,
)


def mxfp4_torch(x):
    g = x.float().view(x.shape[0], -1, 32)
    e = ((g.abs().amax(-1, keepdim=True).view(torch.int32) >> 23) - 2).clamp(1, 253)
    v = g * ((254 - e) << 23).view(F32)
    a = v.abs()
    code = sum(
        t.to(torch.uint8)
        for t in (a > 0.25, a >= 0.75, a > 1.25, a >= 1.75, a > 2.5, a >= 3.5, a > 5)
    )
    code = code | ((v < 0).to(torch.uint8) << 3)
    return (code[..., 0::2] | (code[..., 1::2] << 4)).view(x.shape[0], -1), e[..., 0].to(
        torch.uint8
    )


@weft.fuse
def mxfp4(x):
    g = weft.reshape(f32(x), (x.shape[0], -1, 32))
    e = weft.clamp((weft.bit_cast(weft.max(abs(g), -1, keepdims=True), "int32") >> 23) - 2, 1, 253)
    v = g * weft.bit_cast((254 - e) << 23, "float32")
    a = abs(v)
    code = sum(
        t.astype("uint8")
        for t in (a > 0.25, a >= 0.75, a > 1.25, a >= 1.75, a > 2.5, a >= 3.5, a > 5)
    )
    code = code | ((v < 0).astype("uint8") << 3)
    return weft.reshape(code[..., 0::2] | (code[..., 1::2] << 4), (x.shape[0], -1)), e[
        ..., 0
    ].astype("uint8")


add("mxfp4_quant", lambda m, *s: [m.randn(*s)], (32768, 2880), (5, 96), mxfp4_torch, mxfp4)
