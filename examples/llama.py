"""Puts weft's norm, RoPE, activation and loss into Hugging Face's Llama. Each is only a forward."""

import torch
from transformers.models.llama import modeling_llama as llama

import weft
from weft import Value


@weft.fuse
def rms_norm(x: Value, weight: Value, eps: Value) -> Value:
    return x * weft.rsqrt(weft.square(x).mean(-1, keepdims=True) + eps) * weight


@weft.fuse
def rotate(x: Value, cos: Value, sin: Value) -> Value:
    first, second = weft.split(x, -1, 2)
    return x * cos[:, None] + weft.concatenate([-second, first], -1) * sin[:, None]


@weft.fuse
def cross_entropy(logits: Value, labels: Value) -> Value:
    following = weft.pad(labels[:, 1:], {1: (0, 1)}, value=-100)[..., None]
    losses = -weft.gather(weft.log_softmax(logits.astype("float32"), -1), -1, following, 0)
    return losses.sum() / (following >= 0).sum()


def use_weft(model: torch.nn.Module) -> None:
    swiglu = weft.fuse(lambda gate, up: weft.silu(gate) * up)
    llama.LlamaRMSNorm.forward = lambda own, x: rms_norm(x, own.weight, own.variance_epsilon)
    llama.LlamaMLP.forward = lambda own, x: own.down_proj(swiglu(own.gate_proj(x), own.up_proj(x)))
    llama.apply_rotary_pos_emb = lambda q, k, cos, sin: (rotate(q, cos, sin), rotate(k, cos, sin))
    model.loss_function = lambda logits, labels, **_: cross_entropy(logits, labels)
