"""What a workload of the model suite is: one computation, as plain PyTorch and as weft.

Every weft form is the first one that was written, and none is tuned to a plan. Do not reword one
to make it faster: mend the scheduler. Only the solver's update changes its inputs.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch

BF, F32, FP8, I64 = torch.bfloat16, torch.float32, torch.float8_e4m3fn, torch.int64
EPS = 1e-5
CALLS = 10


@dataclass
class Workload:
    build: Callable[..., Any]
    full: tuple[int, ...]
    tiny: tuple[int, ...]
    torch_fn: Callable[..., Any]
    weft_fn: Callable[..., Any]
    suite: str
    # Says why a few elements may differ from the reference, if any may.
    note: str = ""
    # The calls in the graph that is timed. Each one's time has its part of the graph's start.
    calls: int = CALLS

    def make(self, scale: str, device: str) -> list[Any]:
        return list(self.build(Maker(device), *{"full": self.full, "tiny": self.tiny}[scale]))


class Maker:
    def __init__(self, device):
        self.device = torch.device(device)
        self.generator = torch.Generator(self.device).manual_seed(0)

    def randn(self, *shape, dtype=BF, std=1.0, mean=0.0):
        return torch.empty(shape, dtype=dtype, device=self.device).normal_(
            mean, std, generator=self.generator
        )

    def rand(self, *shape, dtype=F32, low=0.0, high=1.0):
        return torch.empty(shape, dtype=dtype, device=self.device).uniform_(
            low, high, generator=self.generator
        )

    def ints(self, high, *shape, dtype=I64):
        return torch.randint(high, shape, dtype=dtype, device=self.device, generator=self.generator)

    def perm(self, n):
        return torch.randperm(n, device=self.device, generator=self.generator)

    def image(self, n, c, h, w, channels_last=False):
        return (
            self.randn(n, h, w, c).permute(0, 3, 1, 2) if channels_last else self.randn(n, c, h, w)
        )


# Importing each of these adds its workloads.
MODULES = (
    "training",
    "attention",
    "vision",
    "quantisation",
    "selection",
    "simulation",
    "layers",
    "block_scaling",
    "serving",
)
WORKLOADS: dict[str, Workload] = {}


def tupled(f):
    def call(*inputs):
        result = f(*inputs)
        return result if isinstance(result, tuple) else (result,)

    return call


def add(name, build, full, tiny, torch_fn, weft_fn, suite="models", **more):
    WORKLOADS[name] = Workload(build, full, tiny, tupled(torch_fn), tupled(weft_fn), suite, **more)


def f32(x):
    return x.astype("float32")


FP8_NOTE = "fp8 outputs may differ by one step in a few elements"
