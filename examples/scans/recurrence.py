"""Runs the selective recurrence of Mamba: h = a * h + b, with a and b from each step's input."""

import torch

import weft
from weft import Value

Step = tuple[Value, Value]


def one_after_another(first: Step, second: Step) -> Step:
    """Two steps of h = a * h + b are one such step."""
    return first[0] * second[0], second[0] * first[1] + second[1]


@weft.fuse
def gated_state(x: Value, delta: Value, decay: Value, gate: Value) -> Value:
    _, h = weft.scan(one_after_another, (weft.exp(delta * decay), delta * x), -1)
    return h * weft.silu(gate)


def main() -> None:
    torch.set_default_device("cuda" if torch.cuda.is_available() else "cpu")
    torch.manual_seed(0)
    x, gate = torch.randn(2, 2, 64, 512)
    delta, decay = torch.rand_like(x), -torch.rand(64, 1)
    y = gated_state(x, delta, decay, gate)

    states = [torch.zeros(2, 64)]
    for own_x, own_delta in zip(x.unbind(-1), delta.unbind(-1), strict=True):
        states.append((own_delta * decay[:, 0]).exp() * states[-1] + own_delta * own_x)
    wanted = torch.stack(states[1:], -1) * torch.nn.functional.silu(gate)
    torch.testing.assert_close(y, wanted, rtol=1e-4, atol=1e-4)
    print("The states are right.")


if __name__ == "__main__":
    main()
