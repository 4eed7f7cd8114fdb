"""Norms, pooling and resizing, from diffusion and vision models."""

import torch
import torch.nn.functional as F
from suite import EPS, F32, add, f32

import weft


def adaln_torch(x, mod):
    shift, scale = mod.float()[:, None].chunk(6, -1)[:2]
    return (F.layer_norm(x.float(), x.shape[-1:], eps=1e-6) * (1 + scale) + shift).to(x.dtype)


def normalise(x, axes, eps=EPS):
    return (x - weft.mean(x, axes, keepdims=True)) * weft.rsqrt(
        weft.var(x, axes, correction=0, keepdims=True) + eps
    )


@weft.fuse
def adaln(x, mod):
    shift, scale = weft.split(mod[:, None], -1, 6)[:2]
    return normalise(x, -1, 1e-6) * (1 + scale) + shift


add(
    "adaln_modulate",
    lambda m, b, s, d: [m.randn(b, s, d), m.randn(b, 6 * d, std=0.5)],
    (4, 4429, 3072),
    (2, 7, 48),
    adaln_torch,
    adaln,
)


def channel(v):
    return v[:, None, None]


@weft.fuse
def group_norm_silu(x, w, b):
    n, c, h, wd = x.shape
    y = weft.reshape(normalise(weft.reshape(x, (n, 32, -1, h, wd)), (2, 3, 4)), (n, c, h, wd))
    return weft.silu(y * channel(w) + channel(b))


def affine_image(channels_last):
    return lambda m, n, c, h, w: [
        m.image(n, c, h, w, channels_last),
        m.randn(c, mean=1, std=0.2),
        m.randn(c, std=0.2),
    ]


def in_format(y, channels_last):
    return y.contiguous(
        memory_format=torch.channels_last if channels_last else torch.contiguous_format
    )


add(
    "groupnorm_silu_nhwc",
    affine_image(True),
    (16, 320, 128, 128),
    (2, 64, 5, 6),
    lambda x, w, b: in_format(F.silu(F.group_norm(x, 32, w, b, EPS)), True),
    group_norm_silu,
)


def bn_fwd_torch(x, w, b):
    y, mean, rstd = torch.native_batch_norm(x, w, b, None, None, True, 0.1, EPS)
    return F.relu(y), mean, rstd


@weft.fuse
def bn_fwd(x, w, b):
    v = f32(x)
    mean, rstd = weft.mean(v, (0, 2, 3)), weft.rsqrt(weft.var(v, (0, 2, 3), correction=0) + EPS)
    y = (v - channel(mean)) * channel(rstd * w) + channel(b)
    return weft.maximum(y, 0).astype(x.dtype), mean, rstd


def bn_bwd_torch(dy, x, w, mean, rstd):
    return tuple(
        torch.ops.aten.native_batch_norm_backward(
            dy, x, w, None, None, mean, rstd, True, EPS, [True] * 3
        )
    )


@weft.fuse
def bn_bwd(dy, x, w, mean, rstd):
    count = x.shape[0] * x.shape[2] * x.shape[3]
    xhat = (x - channel(mean)) * channel(rstd)
    db, dw = weft.sum(f32(dy), (0, 2, 3)), weft.sum(dy * xhat, (0, 2, 3))
    dx = (dy - channel(db) / count - xhat * channel(dw) / count) * channel(w * rstd)
    return dx.astype(x.dtype), dw, db


for _name, _last in (("nchw", False), ("nhwc", True)):
    add(
        f"batchnorm_relu_fwd_{_name}",
        lambda m, n, c, h, w, last=_last: [
            m.image(n, c, h, w, last),
            m.randn(c, dtype=F32, mean=1, std=0.2),
            m.randn(c, dtype=F32, std=0.2),
        ],
        (128, 256, 56, 56),
        (3, 16, 5, 6),
        bn_fwd_torch,
        bn_fwd,
    )
    add(
        f"batchnorm_bwd_{_name}",
        lambda m, n, c, h, w, last=_last: [
            m.image(n, c, h, w, last),
            m.image(n, c, h, w, last),
            m.randn(c, dtype=F32, mean=1, std=0.2),
            m.randn(c, dtype=F32, std=0.01),
            m.rand(c, low=0.9, high=1.1),
        ],
        (256, 1024, 14, 14),
        (3, 16, 5, 6),
        bn_bwd_torch,
        bn_bwd,
    )


@weft.fuse
def avg_pool(windows):
    return weft.mean(windows, (3, 5))


def avg_pool_weft(x):
    n, c, h, w = x.shape
    return avg_pool(x.view(n, c, h // 2, 2, w // 2, 2))


add(
    "avgpool_2x2",
    lambda m, *s: [m.image(*s)],
    (64, 256, 112, 112),
    (2, 3, 8, 12),
    lambda x: F.avg_pool2d(x, 2),
    avg_pool_weft,
)


@weft.fuse
def max_pool(x):  # 3x3, stride 2, padding 1, of even extents. The edges are repeated.
    def three(even, odd, axis):
        first, rest = (
            (slice(None),) * axis + (slice(0, 1),),
            (slice(None),) * axis + (slice(0, -1),),
        )
        return weft.maximum(
            weft.maximum(even, odd), weft.concatenate([even[first], odd[rest]], axis)
        )

    rows = three(x[:, :, 0::2], x[:, :, 1::2], 2)
    return three(rows[..., 0::2], rows[..., 1::2], 3)


def max_pool_weft(x):
    n, c, h, w = x.shape
    return max_pool(
        x,
        out=torch.empty(
            (n, c, h // 2, w // 2),
            dtype=x.dtype,
            device=x.device,
            memory_format=torch.channels_last,
        ),
    )


add(
    "maxpool_3x3_s2_nhwc",
    lambda m, *s: [m.image(*s, True)],
    (256, 64, 112, 112),
    (2, 8, 8, 12),
    lambda x: F.max_pool2d(x, 3, 2, 1),
    max_pool_weft,
)


@weft.fuse
def bilinear(x, rows, columns):  # The output's positions are inputs.
    def along(v, at, axis):
        p = weft.maximum((f32(at) + 0.5) * 0.5 - 0.5, 0)
        low = p.astype("int32")
        high = weft.minimum(low + 1, x.shape[axis] - 1)
        return weft.lerp(weft.gather(v, axis, low, 0), weft.gather(v, axis, high, 0), p - low)

    return along(along(x, rows[None, None, :, None], 2), columns[None, None, None, :], 3).astype(
        x.dtype
    )


add(
    "upsample_bilinear_2x",
    lambda m, n, c, h, w: [
        m.image(n, c, h, w),
        torch.arange(2 * h, device=m.device),
        torch.arange(2 * w, device=m.device),
    ],
    (8, 256, 129, 129),
    (2, 3, 5, 7),
    lambda x, rows, columns: F.interpolate(x, scale_factor=2, mode="bilinear", align_corners=False),
    bilinear,
)
