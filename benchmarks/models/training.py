"""Backward passes of norms and activations, and losses."""

import torch
import torch.nn.functional as F
from suite import BF, add, f32

import weft


def rms_bwd_torch(dy, x, w, rstd):
    xhat, g = x.float() * rstd, dy.float() * w.float()
    dx = (g - xhat * (g * xhat).mean(-1, keepdim=True)) * rstd
    return dx.to(x.dtype), (dy.float() * xhat).sum(0).to(w.dtype)


@weft.fuse
def rms_bwd(dy, x, w, rstd):
    xhat, g = x * rstd, dy * w
    dx = (g - xhat * weft.mean(g * xhat, -1, keepdims=True)) * rstd
    return dx.astype(x.dtype), weft.sum(dy * xhat, 0).astype(w.dtype)


add(
    "rmsnorm_bwd",
    lambda m, t, d: [m.randn(t, d), m.randn(t, d), m.randn(d), m.rand(t, 1, low=0.9, high=1.1)],
    (16384, 4096),
    (37, 64),
    rms_bwd_torch,
    rms_bwd,
)


def softmax_bwd_torch(dy, y):
    dy32, y32 = dy.float(), y.float()
    return (y32 * (dy32 - (dy32 * y32).sum(-1, keepdim=True))).to(y.dtype)


@weft.fuse
def softmax_bwd(dy, y):
    return y * (dy - weft.sum(dy * y, -1, keepdims=True))


add(
    "softmax_bwd_577",
    lambda m, b, h, s: [m.randn(b, h, s, s), m.rand(b, h, s, s, dtype=BF, high=2 / s)],
    (12, 16, 577),
    (2, 3, 19),
    softmax_bwd_torch,
    softmax_bwd,
)


def swiglu_bwd_torch(dy, gate_up):
    g, u = gate_up.float().chunk(2, -1)
    s, d = torch.sigmoid(g), dy.float()
    return torch.cat([d * u * s * (1 + g * (1 - s)), d * g * s], -1).to(dy.dtype)


@weft.fuse
def swiglu_bwd(dy, gate_up):
    g, u = weft.split(gate_up, -1, 2)
    s = weft.sigmoid(g)
    return weft.concatenate([dy * u * s * (1 + g * (1 - s)), dy * g * s], -1)


add(
    "swiglu_bwd_packed",
    lambda m, t, d: [m.randn(t, d), m.randn(t, 2 * d)],
    (4096, 14336),
    (9, 40),
    swiglu_bwd_torch,
    swiglu_bwd,
)


def bias_gelu_bwd_torch(dy, x, b):
    dx = torch.ops.aten.gelu_backward(dy.float(), x.float() + b.float())
    return dx.to(x.dtype), dx.sum(0).to(b.dtype)


@weft.fuse
def bias_gelu_bwd(dy, x, b):
    z = x + b
    dx = dy * (
        0.5 * (1 + weft.erf(z * 0.7071067811865476))
        + z * weft.exp(-0.5 * z * z) * 0.3989422804014327
    )
    return dx, weft.sum(dx, 0)


add(
    "bias_gelu_bwd_dbias",
    lambda m, t, d: [m.randn(t, d), m.randn(t, d), m.randn(d)],
    (16384, 4096),
    (37, 48),
    bias_gelu_bwd_torch,
    bias_gelu_bwd,
)


def logits_and_labels(m, t, v):
    labels = m.ints(v, t)
    labels[::7] = -100
    return [m.randn(t, v, std=2), labels]


@weft.fuse
def ce_fwd(logits, labels):
    x = f32(logits)
    picked = weft.gather(x, 1, labels[:, None], 0)[:, 0]
    return weft.where(labels != -100, weft.logsumexp(x, -1) - picked, 0)


add(
    "cross_entropy_fwd",
    logits_and_labels,
    (4096, 50257),
    (9, 131),
    lambda logits, labels: F.cross_entropy(logits.float(), labels, reduction="none"),
    ce_fwd,
)


def ce_grad_torch(logits, labels):
    logp = F.log_softmax(logits.float(), -1)
    hot = torch.arange(logits.shape[1], device=logits.device) == labels[:, None]
    grad = torch.where(labels[:, None] != -100, logp.exp() - hot.float(), 0.0)
    return F.nll_loss(logp, labels, reduction="none"), grad.to(logits.dtype)


@weft.fuse
def ce_grad(logits, labels):
    x, label = f32(logits), labels[:, None]
    lse = weft.logsumexp(x, -1, keepdims=True)
    loss = weft.where(label != -100, lse - weft.gather(x, 1, label, 0), 0)
    grad = weft.where(label != -100, weft.exp(x - lse) - f32(weft.index_along(x, 1) == label), 0)
    return loss[:, 0], grad.astype(logits.dtype)


add("cross_entropy_fwd_grad", logits_and_labels, (1024, 128256), (9, 136), ce_grad_torch, ce_grad)


def log_softmax(x):
    return x - weft.logsumexp(x, -1, keepdims=True)


def kl_torch(student, teacher):
    s, t = F.log_softmax(student.float() / 2, -1), F.log_softmax(teacher.float() / 2, -1)
    return F.kl_div(s, t, log_target=True, reduction="none").sum(-1)


@weft.fuse
def kl(student, teacher):
    s, t = log_softmax(f32(student) / 2), log_softmax(f32(teacher) / 2)
    return weft.sum(weft.exp(t) * (t - s), -1)


def two_logits(m, t, v):
    return [m.randn(t, v, std=2), m.randn(t, v, std=2)]


add("kl_distill", two_logits, (768, 151936), (5, 136), kl_torch, kl)
