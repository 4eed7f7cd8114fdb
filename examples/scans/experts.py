"""Routes tokens to a mixture of experts, and combines what the experts give back."""

import torch

import weft
from weft import Value

CHOICES = 8


@weft.fuse
def choose(logits: Value) -> tuple[Value, Value]:
    weights, experts = weft.topk(weft.softmax(logits, -1), CHOICES)
    return weights / weft.sum(weights, -1, keepdims=True), experts


@weft.fuse
def route(logits: Value) -> tuple[Value, Value, Value]:
    """Returns the token and the weight of each choice by expert, and where each expert starts."""
    weights, experts = choose(logits)
    order, starts = weft.group_by(experts, logits.shape[-1])
    return order // CHOICES, weft.gather(weft.reshape(weights, [-1]), 0, order, 0), starts


@weft.fuse
def weigh(rows: Value, weights: Value) -> Value:
    return rows * weights[:, None]


def main() -> None:
    torch.set_default_device("cuda" if torch.cuda.is_available() else "cpu")
    torch.manual_seed(0)
    x, logits, experts = torch.randn(500, 64), torch.randn(500, 32), torch.randn(32, 64, 64)

    tokens, weights, starts = route(logits)
    # An engine's grouped product would read the starts on the device.
    groups = x[tokens].split(starts.diff().tolist())
    results = torch.cat([group @ expert for group, expert in zip(groups, experts, strict=True)])
    y = torch.zeros_like(x)
    weigh(results, weights, out=weft.accumulated(weft.indexed(y, 0, tokens)))

    best, chosen = logits.topk(CHOICES)
    gates = torch.zeros_like(logits).scatter(1, chosen, best.softmax(-1))
    wanted = torch.einsum("te,ti,eio->to", gates, x, experts)
    torch.testing.assert_close(y, wanted, rtol=1e-4, atol=1e-4)
    print("The mixture is right.")


if __name__ == "__main__":
    main()
