"""Times one call from Python that adds 1,024 floats on a GPU, beside its peers in the same run."""

import functools
import statistics
from collections.abc import Callable, Iterator

import torch
from driver.results import Row, row
from driver.step import Settings, Step
from gpu_timing import batch_microseconds
from torch.cuda import jiterator

import weft

BATCHES = 41
CALLS = 500
ADD = "template <typename T> T add(T a, T b) { return a + b; }"
AXPY = "template <typename T> T axpy(T a, T b, T alpha) { return alpha * a + b; }"


def calls() -> dict[str, Callable[[], object]]:
    import cupy

    x, y, z = torch.randn(3, 1024, device="cuda")
    a, b, c = cupy.ones((3, 1024), "float32")
    add = weft.JitMap("add", ADD)
    fused = weft.fuse(lambda a, b: a + b)
    trained = x.clone().requires_grad_()
    call = functools.partial

    class Add(torch.autograd.Function):  # type: ignore[misc]
        @staticmethod
        def forward(context: object, left: torch.Tensor, right: torch.Tensor) -> object:
            return fused(left, right)

    return {
        "Jiterator": call(jiterator._create_jit_fn(ADD), x, y),
        "torch.add": call(torch.add, x, y),
        "weft.jiterator": call(weft.jiterator._create_jit_fn(ADD), x, y),
        "Jiterator, a keyword": call(jiterator._create_jit_fn(AXPY, alpha=1.0), x, y, alpha=2.0),
        "weft.jiterator, a keyword": call(
            weft.jiterator._create_jit_fn(AXPY, alpha=1.0), x, y, alpha=2.0
        ),
        "JitMap": call(add, x, y),
        "JitMap, out=": call(add, x, y, out=z),
        "fuse": call(fused, x, y),
        "fuse, out=": call(fused, x, y, out=z),
        "fuse, with a gradient": call(fused, trained, y),
        "in an autograd.Function": call(Add.apply, trained, y),
        "JitReduce, a sum": call(weft.JitReduce("sum"), x),
        "CuPy's ElementwiseKernel": call(
            cupy.ElementwiseKernel("T a, T b", "T c", "c = a + b"), a, b
        ),
        "JitMap on CuPy": call(add, a, b),
        "JitMap on CuPy, out=": call(add, a, b, out=c),
    }


def prepare(_case: str, _: Settings) -> None:
    for call in calls().values():
        call()


def measure(_case: str, _: Settings) -> Iterator[Row]:
    named = calls()
    batches = [
        {name: batch_microseconds(call, CALLS) for name, call in named.items()}
        for _ in range(BATCHES)
    ]
    for name in named:
        yield row("add", name, time_us=statistics.median(batch[name] for batch in batches))


STEPS = {"python_calls": Step(["all"], measure, prepare, is_isolated=True)}
