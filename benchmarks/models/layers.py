"""More layers of real models, which were written after the scheduler, to see how it generalises."""

import functools

import suite
import torch
import torch.nn.functional as F
from suite import BF, EPS, F32, FP8, FP8_NOTE, f32

import weft

add = functools.partial(suite.add, suite="layers")


def layer_norm(x, w, b):
    centred = x - weft.mean(x, -1, keepdims=True)
    return centred * weft.rsqrt(weft.var(x, -1, correction=0, keepdims=True) + EPS) * w + b


def layer_norm_torch(x, w, b):
    return F.layer_norm(x.float(), w.shape, w.float(), b.float(), EPS).to(x.dtype)


def norm_backward(dy, x, w, mean, rstd, row_mean, column_sum):
    xhat, g = (x - mean) * rstd, dy * w
    return (
        (g - row_mean(g) - xhat * row_mean(g * xhat)) * rstd,
        column_sum(dy * xhat),
        column_sum(dy),
    )


def layer_norm_bwd_torch(dy, x, w, mean, rstd):
    results = norm_backward(
        dy.float(), x, w, mean, rstd, lambda v: v.mean(-1, keepdim=True), lambda v: v.sum((0, 1))
    )
    return tuple(result.to(x.dtype) for result in results)


@weft.fuse
def layer_norm_bwd(dy, x, w, mean, rstd):
    results = norm_backward(
        dy,
        x,
        w,
        mean,
        rstd,
        lambda v: weft.mean(v, -1, keepdims=True),
        lambda v: weft.sum(v, (0, 1)),
    )
    return tuple(result.astype(x.dtype) for result in results)


add(
    "gpt2_layernorm_bwd",
    lambda m, b, s, d: [
        m.randn(b, s, d),
        m.randn(b, s, d),
        m.randn(d),
        m.randn(b, s, 1, dtype=F32, std=0.1),
        m.rand(b, s, 1, low=0.9, high=1.1),
    ],
    (48, 1023, 1600),
    (2, 40, 48),
    layer_norm_bwd_torch,
    layer_norm_bwd,
)


def norm_quantise_torch(x, residual, w):
    h = x.float() + residual.float()
    y = (F.rms_norm(h, w.shape, w.float(), EPS)).view(x.shape[0], -1, 128)
    scale = y.abs().amax(-1, keepdim=True).clamp(min=1e-10) / 448
    return (y / scale).to(FP8).view(x.shape), scale[..., 0], h.to(x.dtype)


@weft.fuse
def norm_quantise(x, residual, w):
    h = f32(x) + residual
    y = weft.reshape(
        h * weft.rsqrt(weft.mean(h * h, -1, keepdims=True) + EPS) * w, (x.shape[0], -1, 128)
    )
    scale = weft.maximum(weft.max(abs(y), -1, keepdims=True), 1e-10) / 448
    return weft.reshape((y / scale).astype(FP8), x.shape), scale[..., 0], h.astype(x.dtype)


add(
    "deepseek_add_rmsnorm_fp8_groups",
    lambda m, t, d: [m.randn(t, d), m.randn(t, d), m.randn(d)],
    (8190, 7168),
    (5, 256),
    norm_quantise_torch,
    norm_quantise,
    note=FP8_NOTE,
)


def rotate_pairs(x, cos, sin, stack, reshape, join):
    turned = x[..., :64]
    even, odd, c, s = turned[..., 0::2], turned[..., 1::2], cos[:, None], sin[:, None]
    pairs = stack([even * c - odd * s, odd * c + even * s], -1)
    return join([reshape(pairs, turned.shape), x[..., 64:]], -1)


add(
    "gptj_partial_rope",
    lambda m, b, s, h, d: [m.randn(b, s, h, d), m.rand(s, 32), m.rand(s, 32)],
    (8, 2047, 16, 256),
    (2, 5, 3, 80),
    lambda x, c, s: rotate_pairs(x.float(), c, s, torch.stack, torch.reshape, torch.cat).to(
        x.dtype
    ),
    weft.fuse(
        lambda x, c, s: rotate_pairs(x, c, s, weft.stack, weft.reshape, weft.concatenate).astype(
            x.dtype
        )
    ),
)


def smoothed_loss_torch(logits, tokens):
    logp = F.log_softmax(logits[:, :-1].float(), -1)
    return (-0.9 * logp.gather(2, tokens[:, 1:, None])[..., 0] - 0.1 * logp.mean(-1)).mean()


@weft.fuse
def smoothed_loss(logits, tokens):
    x = f32(logits[:, :-1])
    logp = x - weft.logsumexp(x, -1, keepdims=True)
    return weft.mean(
        -0.9 * weft.gather(logp, 2, tokens[:, 1:, None], 0)[..., 0] - 0.1 * weft.mean(logp, -1)
    )


add(
    "t5_shifted_smoothed_loss",
    lambda m, b, s, v: [m.randn(b, s, v, std=2), m.ints(v, b, s)],
    (12, 512, 32128),
    (2, 5, 136),
    smoothed_loss_torch,
    smoothed_loss,
)


def windows_torch(x, w, b):
    n, h, wd, c = x.shape
    y = layer_norm_torch(x, w, b).roll((-3, -3), (1, 2)).view(n, h // 7, 7, wd // 7, 7, c)
    return y.permute(0, 1, 3, 2, 4, 5).reshape(-1, 49, c)


@weft.fuse
def windows(x, w, b):
    n, h, wd, c = x.shape
    y = weft.reshape(
        weft.roll(weft.roll(layer_norm(x, w, b), -3, 1), -3, 2), (n, h // 7, 7, wd // 7, 7, c)
    )
    return weft.reshape(weft.permute(y, (0, 1, 3, 2, 4, 5)), (-1, 49, c))


add(
    "swin_shifted_windows",
    lambda m, n, h, c: [m.randn(n, h, h, c), m.randn(c), m.randn(c)],
    (256, 56, 96),
    (2, 14, 16),
    windows_torch,
    windows,
)


def corners(x):
    return [x[:, 0::2, 0::2], x[:, 1::2, 0::2], x[:, 0::2, 1::2], x[:, 1::2, 1::2]]


add(
    "swin_patch_merging",
    lambda m, n, h, c: [m.randn(n, h, h, c), m.randn(4 * c), m.randn(4 * c)],
    (256, 56, 96),
    (2, 6, 16),
    lambda x, w, b: layer_norm_torch(torch.cat(corners(x), -1), w, b),
    weft.fuse(lambda x, w, b: layer_norm(weft.concatenate(corners(x), -1), w, b)),
)


@weft.fuse
def shuffle(x, bias):
    n, c, h, w = x.shape
    y = weft.reshape(weft.maximum(x + bias[:, None, None], 0), (n, c // 4, 2, 2, h, w))
    return weft.reshape(weft.permute(y, (0, 1, 4, 2, 5, 3)), (n, c // 4, 2 * h, 2 * w))


add(
    "edsr_pixel_shuffle",
    lambda m, n, c, h, w: [m.image(n, c, h, w), m.randn(c)],
    (2, 256, 360, 640),
    (2, 8, 3, 8),
    lambda x, bias: F.pixel_shuffle(F.relu(x + bias[:, None, None]), 2),
    shuffle,
)


def prepare_torch(images, mean, deviation):
    x = (images[:, 16:-16, 16:-16].flip(2).float() / 255 - mean) / deviation
    return x.permute(0, 3, 1, 2).to(BF).contiguous()


@weft.fuse
def prepare(images, mean, deviation):
    x = (f32(weft.flip(images[:, 16:-16, 16:-16], 2)) / 255 - mean) / deviation
    return weft.permute(x, (0, 3, 1, 2)).astype(BF)


add(
    "imagenet_crop_flip_normalise",
    lambda m, n, s: [
        m.ints(256, n, s, s, 3, dtype=torch.uint8),
        m.rand(3),
        m.rand(3, low=0.2, high=0.3),
    ],
    (768, 256),
    (2, 40),
    prepare_torch,
    prepare,
)


def short_convolution(padded, w, b):
    length = padded.shape[1] - 3
    return sum(padded[:, k : k + length] * w[:, k] for k in range(4)) + b


add(
    "mamba_causal_conv",
    lambda m, b, s, d: [m.randn(b, s, d), m.randn(d, 4), m.randn(d)],
    (8, 2048, 5376),
    (2, 9, 16),
    lambda x, w, b: F.silu(short_convolution(F.pad(x.float(), (0, 0, 3, 0)), w, b)).to(x.dtype),
    weft.fuse(
        lambda x, w, b: weft.silu(short_convolution(weft.pad(x, ((0, 0), (3, 0), (0, 0))), w, b))
    ),
)


@weft.fuse
def embed(words, positions, tokens, w, b):
    x = weft.gather(words[None], 1, tokens[..., None], 0)
    return layer_norm(x + positions[: tokens.shape[1]], w, b)


add(
    "bert_embeddings",
    lambda m, b, s, v, d: [m.randn(v, d), m.randn(512, d), m.ints(v, b, s), m.randn(d), m.randn(d)],
    (256, 384, 30522, 1024),
    (2, 5, 11, 32),
    lambda words, positions, tokens, w, b: layer_norm_torch(
        words[tokens].float() + positions[: tokens.shape[1]], w, b
    ).to(words.dtype),
    embed,
)


def response_torch(x, gamma, beta):
    size = x.float().norm(dim=(1, 2), keepdim=True)
    return (gamma * (x * (size / (size.mean(-1, keepdim=True) + 1e-6))) + beta + x).to(x.dtype)


@weft.fuse
def response(x, gamma, beta):
    size = weft.norm(f32(x), (1, 2), keepdims=True)
    return (gamma * (x * (size / (weft.mean(size, -1, keepdims=True) + 1e-6))) + beta + x).astype(
        x.dtype
    )


add(
    "convnext_response_norm",
    lambda m, n, h, c: [m.randn(n, h, h, c), m.randn(c), m.randn(c)],
    (128, 28, 768),
    (2, 9, 16),
    response_torch,
    response,
)


@weft.fuse
def channel_norm(x, w, b):
    u = weft.mean(x, 1, keepdims=True)
    s = weft.mean((x - u) ** 2, 1, keepdims=True)
    return w[:, None, None] * ((x - u) / weft.sqrt(s + EPS)) + b[:, None, None]


add(
    "sam_layernorm_nchw",
    lambda m, n, c, h: [m.image(n, c, h, h), m.randn(c), m.randn(c)],
    (64, 256, 64),
    (2, 16, 4),
    lambda x, w, b: layer_norm_torch(x.permute(0, 2, 3, 1), w, b).permute(0, 3, 1, 2).contiguous(),
    channel_norm,
)


@weft.fuse
def up_and_join(x, skip):
    n, c, h, w = x.shape
    up = weft.reshape(
        weft.broadcast_to(x[:, :, :, None, :, None], (n, c, h, 2, w, 2)), (n, c, 2 * h, 2 * w)
    )
    return weft.concatenate([up, skip], 1)


add(
    "yolo_upsample_concat",
    lambda m, n, c, h: [m.image(n, 2 * c, h, h), m.image(n, c, 2 * h, 2 * h)],
    (32, 256, 40),
    (2, 2, 4),
    lambda x, skip: torch.cat([F.interpolate(x, scale_factor=2), skip], 1),
    up_and_join,
)


def lamb_torch(p, g, m, v):
    m, v = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g * g
    update = m / (v.sqrt() + 1e-6) + 0.01 * p
    return p - 1e-3 * (p.norm() / update.norm()) * update, m, v


@weft.fuse
def lamb(p, g, m, v):
    m, v = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g * g
    update = m / (weft.sqrt(v) + 1e-6) + 0.01 * p
    return p - 1e-3 * (weft.norm(p) / weft.norm(update)) * update, m, v


add(
    "lamb_step",
    lambda m, r, c: [*(m.randn(r, c, dtype=F32) for _ in range(3)), m.rand(r, c, low=0.1)],
    (30522, 1024),
    (9, 16),
    lamb_torch,
    lamb,
)


def edge_strength(p, root):
    across = p[..., :-2, :] + 2 * p[..., 1:-1, :] + p[..., 2:, :]
    down = p[..., :-2] + 2 * p[..., 1:-1] + p[..., 2:]
    gx, gy = across[..., 2:] - across[..., :-2], down[..., 2:, :] - down[..., :-2, :]
    return root(gx * gx + gy * gy + 1e-6)


add(
    "kornia_sobel",
    lambda m, *s: [m.rand(*s)],
    (24, 1080, 1918),
    (2, 5, 6),
    lambda x: edge_strength(F.pad(x, (1, 1, 1, 1), mode="reflect"), torch.sqrt),
    weft.fuse(
        lambda x: edge_strength(weft.pad(x, ((0, 0), (1, 1), (1, 1)), mode="reflect"), weft.sqrt)
    ),
)

add(
    "resnet_head_pool",
    lambda m, *s: [m.image(*s), m.image(*s)],
    (1024, 2048, 7, 7),
    (2, 8, 7, 7),
    lambda x, skip: F.relu(x.float() + skip).mean((2, 3)).to(x.dtype),
    weft.fuse(lambda x, skip: weft.mean(weft.maximum(x + skip, 0), (2, 3))),
)
