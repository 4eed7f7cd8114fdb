"""The kernels around attention."""

import torch
import torch.nn.functional as F
from suite import F32, add

import weft


def qk_rope_torch(qkv, qw, kw, cos, sin):
    def head(x, w):
        x = F.rms_norm(x.float(), (x.shape[-1],), w.float(), 1e-6)
        a, b = x.chunk(2, -1)
        c, s = cos[:, None], sin[:, None]
        return torch.cat([a * c - b * s, b * c + a * s], -1).to(qkv.dtype)

    heads = qkv.view(qkv.shape[0], 48, -1)
    return head(heads[:, :32], qw), head(heads[:, 32:40], kw)


@weft.fuse
def qk_rope(qkv, qw, kw, cos, sin):
    def head(x, w):
        x = x * weft.rsqrt(weft.mean(x * x, -1, keepdims=True) + 1e-6) * w
        a, b = weft.split(x, -1, 2)
        c, s = cos[:, None], sin[:, None]
        return weft.concatenate([a * c - b * s, b * c + a * s], -1).astype(qkv.dtype)

    heads = weft.reshape(qkv, (qkv.shape[0], 48, -1))
    return head(heads[:, :32], qw), head(heads[:, 32:40], kw)


def qk_inputs(m, t, d):
    angle = m.rand(t, d // 2, high=6.28)
    return [m.randn(t, 48 * d), m.randn(d), m.randn(d), angle.cos(), angle.sin()]


add("qknorm_rope_packed", qk_inputs, (16384, 128), (5, 16), qk_rope_torch, qk_rope)


def causal_torch(scores, keep):
    i = torch.arange(scores.shape[-1], device=scores.device)
    allowed = (i[None, :] <= i[:, None]) & keep[:, None, None, :]
    return (
        (scores.float() * 0.125).masked_fill(~allowed, float("-inf")).softmax(-1).to(scores.dtype)
    )


@weft.fuse
def causal(scores, keep):
    allowed = (weft.index_along(scores, 3) <= weft.index_along(scores, 2)) & keep[:, None, None, :]
    return weft.softmax(weft.where(allowed, scores * 0.125, float("-inf")), -1)


add(
    "causal_masked_softmax",
    lambda m, b, h, s: [
        m.randn(b, h, s, s, std=8),
        torch.arange(s, device=m.device) <= s // 2 + m.ints(s // 2, b, 1),
    ],
    (8, 12, 1024),
    (2, 3, 16),
    causal_torch,
    causal,
)


def merge_torch(a, lse_a, b, lse_b):
    lse = torch.logaddexp(lse_a, lse_b)
    wa, wb = (lse_a - lse).exp().t()[..., None], (lse_b - lse).exp().t()[..., None]
    return (a.float() * wa + b.float() * wb).to(a.dtype).contiguous(), lse


@weft.fuse
def merge(
    a, lse_a, b, lse_b
):  # As in vLLM: outputs are [tokens, heads, d], and lse is [heads, tokens].
    top = weft.maximum(lse_a, lse_b)
    lse = top + weft.log(weft.exp(lse_a - top) + weft.exp(lse_b - top))
    wa, wb = (weft.permute(weft.exp(own - lse), (1, 0))[..., None] for own in (lse_a, lse_b))
    return (a * wa + b * wb).astype(a.dtype), lse


add(
    "merge_attn_states",
    lambda m, t, h, d: [
        m.randn(t, h, d),
        m.randn(h, t, dtype=F32),
        m.randn(t, h, d),
        m.randn(h, t, dtype=F32),
    ],
    (16381, 32, 128),
    (7, 4, 16),
    merge_torch,
    merge,
)


def repeat_kv_torch(kv):
    b, h, s, d = kv.shape
    return kv[:, :, None].expand(b, h, 4, s, d).reshape(b, h * 4, s, d)


identity = weft.fuse(lambda x: x)


def repeat_kv_weft(kv):
    b, h, s, d = kv.shape
    y = kv.new_empty(b, h, 4, s, d)
    identity(kv[:, :, None].expand(b, h, 4, s, d), out=y)
    return y.view(b, h * 4, s, d)


add(
    "repeat_kv",
    lambda m, b, h, s, d: [m.randn(b, h, s, d)],
    (8, 8, 4001, 128),
    (2, 2, 7, 16),
    repeat_kv_torch,
    repeat_kv_weft,
)


add("decode_qknorm_rope_b16", qk_inputs, (16, 128), (2, 16), qk_rope_torch, qk_rope)
