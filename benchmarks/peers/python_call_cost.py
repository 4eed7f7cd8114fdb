"""Times one call from Python that adds 1,024 floats on a GPU, beside its peers in the same run."""

import functools
import statistics
from collections.abc import Callable

import cupy
import torch
from gpu_timing import batch_microseconds
from torch.cuda import jiterator

import weft

BATCHES = 41
CALLS = 500
ADD = "template <typename T> T add(T a, T b) { return a + b; }"
AXPY = "template <typename T> T axpy(T a, T b, T alpha) { return alpha * a + b; }"


def calls() -> dict[str, Callable[[], object]]:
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


def main() -> None:
    named = calls()
    batches = [
        {name: batch_microseconds(call, CALLS) for name, call in named.items()}
        for _ in range(BATCHES)
    ]
    medians = {name: statistics.median(batch[name] for batch in batches) for name in named}
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, CuPy {cupy.__version__}")
    for name, median in medians.items():
        print(f"{name:26} {median:6.2f} us  {median / medians['Jiterator']:.2f}x Jiterator")


if __name__ == "__main__":
    main()
