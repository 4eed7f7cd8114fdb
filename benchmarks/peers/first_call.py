"""Times first calls, cold and from the disk cache: source text beside PyTorch's Jiterator, and the
fused workloads beside JAX.

Usage: first_call.py PATH_OF_WEFT_FIRST_CALL
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time

SIDE = 1024
NO_OTHER_CACHE = {"CUDA_CACHE_DISABLE": "1", "USE_PYTORCH_KERNEL_CACHE": "0"}


def weft_times(program: str, layout: str, cache: str) -> list[float]:
    environment = {**os.environ, **NO_OTHER_CACHE, "WEFT_CACHE_DIR": cache}
    printed = subprocess.run([program, layout], env=environment, check=True, stdout=subprocess.PIPE)
    return [float(line) for line in printed.stdout.split()]


def jiterator_times(layout: str) -> list[float]:
    os.environ.update(NO_OTHER_CACHE)
    import torch

    a = torch.full((SIDE, SIDE), 2.0, device="cuda")
    b = a if layout == "contiguous" else a[0]
    times = []
    for number in range(5 if layout == "contiguous" else 3):
        name = f"{layout}{number}"
        source = f"template <typename T> T {name}(T a, T b) {{ return a * b + {number}; }}"
        torch.cuda.synchronize()
        start = time.perf_counter()
        torch.cuda.jiterator._create_jit_fn(source)(a, b)
        torch.cuda.synchronize()
        times.append(1000 * (time.perf_counter() - start))
    return times


def jax_times() -> list[float]:
    os.environ.update(NO_OTHER_CACHE, XLA_PYTHON_CLIENT_PREALLOCATE="false")
    import jax
    from jax_forms import FUNCTIONS
    from peer_workloads import FUSIONS

    times = []
    for workload in FUSIONS:
        function, shapes = FUNCTIONS[workload.name], workload.shapes(None)
        inputs = [jax.random.normal(jax.random.key(1), shape, "bfloat16") for shape in shapes]
        jax.block_until_ready(inputs)
        start = time.perf_counter()
        jax.block_until_ready(jax.jit(function)(*inputs))
        times.append(1000 * (time.perf_counter() - start))
    return times


def show_each(name: str, times: list[float]) -> None:
    each = " ".join(f"{time:.0f}" for time in times)
    print(f"{name:<32}median {statistics.median(times):.1f} of {each}")


def show(name: str, times: list[float]) -> None:
    print(f"{name:<32}{times[0]:>12.2f}{statistics.median(times[1:]):>12.2f}")


def main() -> None:
    program = sys.argv[1]
    print(f"{'milliseconds':<32}{'first':>12}{'later':>12}")
    with tempfile.TemporaryDirectory() as cache:
        # Brings the compiler's files into memory, as importing PyTorch does for Jiterator.
        weft_times(program, "contiguous", cache)
    for layout in ("contiguous", "strided", "transposed"):
        with tempfile.TemporaryDirectory() as cache:
            show(f"weft, {layout}", weft_times(program, layout, cache))
            show(f"weft, {layout}, from disk", weft_times(program, layout, cache))
    for layout in ("contiguous", "strided"):
        show(f"Jiterator, {layout}", jiterator_times(layout))
    with tempfile.TemporaryDirectory() as cache:
        show_each("weft, fused", weft_times(program, "fused", cache))
        show_each("weft, fused, from disk", weft_times(program, "fused", cache))
    show_each("JAX, fused", jax_times())


if __name__ == "__main__":
    main()
