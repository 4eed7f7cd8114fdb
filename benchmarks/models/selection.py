"""Mixtures of experts, clustering, sampling and a state space model."""

import torch
import torch.nn.functional as F
from suite import F32, add, f32

import weft


def combine_torch(rows, where, weights):
    return (rows[where].float() * weights[..., None]).sum(1).to(rows.dtype)


@weft.fuse
def combine(rows, where, weights):
    return weft.sum(weft.gather(rows[None], 1, where[..., None], 0) * weights[..., None], 1).astype(
        rows.dtype
    )


def combine_inputs(m, t, k, d):
    return [m.randn(t * k, d), m.perm(t * k).view(t, k), m.rand(t, k)]


add("moe_combine_top8", combine_inputs, (4093, 8, 7168), (7, 8, 48), combine_torch, combine)


def route_torch(logits):
    weights, ids = logits.softmax(-1).topk(8, -1)
    return weights / weights.sum(-1, keepdim=True), ids


@weft.fuse
def route(logits):  # It takes k rounds of argmax.
    p, weights, ids = weft.softmax(logits, -1), [], []
    for _ in range(8):
        weights.append(weft.max(p, -1, keepdims=True))
        ids.append(weft.argmax(p, -1, keepdims=True))
        p = weft.where(weft.index_along(p, -1) == ids[-1], -1, p)
    return weft.concatenate([w / sum(weights) for w in weights], -1), weft.concatenate(ids, -1)


add(
    "moe_router_top8_of_128",
    lambda m, t, e: [m.randn(t, e, dtype=F32)],
    (262144, 128),
    (9, 64),
    route_torch,
    route,
    note="ids may differ in the few rows with a tie",
)


def kmeans_torch(points, centres):
    distance, nearest = (points[:, None] - centres).square().sum(-1).min(-1)
    return nearest, distance


@weft.fuse
def kmeans(points, centres):
    d = weft.sum((points[:, None] - centres) ** 2, -1)
    return weft.argmin(d, -1), weft.min(d, -1)


add(
    "kmeans_assign",
    lambda m, n, k, d: [m.randn(n, d, dtype=F32), m.randn(k, d, dtype=F32)],
    (2_000_003, 16, 16),
    (37, 5, 16),
    kmeans_torch,
    kmeans,
    note="indices may differ in the few rows with a near tie",
)


def gumbel_inputs(
    m, b, v
):  # One logit in each row wins under any noise, so that two generators agree.
    return [m.randn(b, v).scatter_(1, m.ints(v, b, 1), 200.0), m.rand(b, 1, low=0.7, high=1.3)]


def gumbel_torch(logits, temperature):
    u = torch.rand(logits.shape, device=logits.device).clamp(min=1e-20)
    return (logits.float() / temperature - (-u.log()).log()).argmax(-1)


@weft.fuse
def gumbel(logits, temperature, rng):
    return weft.argmax(logits / temperature - weft.log(-weft.log(weft.uniform(logits, rng))), -1)


def gumbel_weft(logits, temperature):
    return gumbel(logits, temperature, weft.Philox(1234, 0))


add("gumbel_sample", gumbel_inputs, (1024, 151936), (5, 136), gumbel_torch, gumbel_weft)


def ssm_torch(state, x, dt, a, b, c, z):
    step = F.softplus(dt.float())[..., None]
    new = state * (step * a).exp() + step * b.float()[:, None] * x.float()[..., None]
    return new, ((new * c.float()[:, None]).sum(-1) * F.silu(z.float())).to(x.dtype)


@weft.fuse
def ssm(state, x, dt, a, b, c, z):
    step = weft.log1p(weft.exp(f32(dt)))[..., None]
    new = state * weft.exp(step * a) + step * b[:, None] * x[..., None]
    return new, (weft.sum(new * c[:, None], -1) * weft.silu(z)).astype(x.dtype)


add(
    "decode_mamba_state_update_b64",
    lambda m, b, d, n: [
        m.randn(b, d, n, dtype=F32),
        m.randn(b, d),
        m.randn(b, d),
        m.rand(d, n, low=-2, high=-0.1),
        m.randn(b, n),
        m.randn(b, n),
        m.randn(b, d),
    ],
    (64, 8192, 16),
    (2, 12, 16),
    ssm_torch,
    ssm,
)
