"""Times first calls with an empty cache: source text beside PyTorch's Jiterator and an empty
kernel's compile, the fused workloads beside JAX, and the model suite.
"""

import ctypes
import os
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial

import torch
from driver.results import Row, program_rows, row
from driver.step import Settings, Step
from peer_workloads import FUSIONS

SIDE = 1024


def once_us(call: Callable[[], object]) -> float:
    torch.cuda.synchronize()
    start = time.perf_counter()
    call()
    torch.cuda.synchronize()
    return 1e6 * (time.perf_counter() - start)


def first_and_later(name: str, form: str, times: list[float]) -> Row:
    return row(name, form, first_us=times[0], time_us=statistics.median(times[1:]))


def source_text(settings: Settings) -> Iterator[Row]:
    def times(layout: str) -> list[float]:
        return [
            own["time_us"] for own in program_rows(settings.programs / "weft_first_call", layout)
        ]

    # This brings the compiler's files into memory, as importing PyTorch does for Jiterator.
    times("contiguous")
    for layout in ("contiguous", "strided", "transposed"):
        with tempfile.TemporaryDirectory() as cache:
            os.environ["WEFT_CACHE_DIR"] = cache
            yield first_and_later(layout, "weft", times(layout))
            yield first_and_later(layout, "from_disk", times(layout))


def jiterator(_: Settings) -> Iterator[Row]:
    a = torch.full((SIDE, SIDE), 2.0, device="cuda")
    for layout, b, count in (("contiguous", a, 5), ("strided", a[0], 3)):
        sources = (
            f"template <typename T> T {layout}{number}(T a, T b) {{ return a * b + {number}; }}"
            for number in range(count)
        )
        functions = map(torch.cuda.jiterator._create_jit_fn, sources)
        yield first_and_later(layout, "jiterator", [once_us(partial(f, a, b)) for f in functions])


def fusions(settings: Settings) -> Iterator[Row]:
    return program_rows(settings.programs / "weft_first_call", "fused")


def jax_fusions(_: Settings) -> Iterator[Row]:
    import jax
    from jax_forms import FUNCTIONS

    for workload in FUSIONS:
        function, shapes = FUNCTIONS[workload.name], workload.shapes()
        inputs = [jax.random.normal(jax.random.key(1), shape, "bfloat16") for shape in shapes]
        jax.block_until_ready(inputs)
        start = time.perf_counter()
        jax.block_until_ready(jax.jit(function)(*inputs))
        yield row(workload.name, "jax", time_us=1e6 * (time.perf_counter() - start))


def open_compiler() -> None:
    import weft

    weft.fuse(lambda x: x + 1)(torch.ones(SIDE, device="cuda"))


def empty_kernel(_: Settings) -> Iterator[Row]:
    # The library's name now stands for the NVRTC that weft has loaded.
    open_compiler()
    nvrtc = ctypes.CDLL(f"libnvrtc.so.{torch.version.cuda.split('.')[0]}")
    target = "--gpu-architecture=sm_{}{}".format(*torch.cuda.get_device_capability())
    major, minor = ctypes.c_int(), ctypes.c_int()
    nvrtc.nvrtcVersion(ctypes.byref(major), ctypes.byref(minor))
    # These are weft's options, without which NVRTC does work that weft's kernels do not need.
    since = {target: (0, 0), "--minimal": (12, 4), "--no-cache": (12, 9)}
    options = [
        text.encode() for text, least in since.items() if (major.value, minor.value) >= least
    ]

    def compile_one(number: int) -> None:
        program, source = ctypes.c_void_p(), f"__global__ void empty{number}() {{}}".encode()
        nvrtc.nvrtcCreateProgram(ctypes.byref(program), source, b"empty.cu", 0, None, None)
        listed = (ctypes.c_char_p * len(options))(*options)
        if status := nvrtc.nvrtcCompileProgram(program, len(options), listed):
            raise RuntimeError(f"NVRTC failed with status {status}")
        nvrtc.nvrtcDestroyProgram(ctypes.byref(program))

    times = [once_us(partial(compile_one, number)) for number in range(7)]
    yield row("empty_kernel", "nvrtc", time_us=statistics.median(times))


def models(_: Settings) -> Iterator[Row]:
    import time_models
    from suite import WORKLOADS

    open_compiler()
    for name in time_models.STEPS["models"].cases:
        workload = WORKLOADS[name]
        inputs = workload.make("full", "cuda")
        call = partial(workload.weft_fn, *inputs)
        first = once_us(call)
        expected = time_models.reference(workload, inputs)
        time_models.check(workload, call(), expected)
        yield row(name, "model", time_us=first)


CASES = {
    f.__name__: f for f in (models, source_text, jiterator, empty_kernel, fusions, jax_fusions)
}


def measure(case: str, settings: Settings) -> Iterator[Row]:
    # Each case has a new process, in which neither weft nor CUDA has read these yet.
    with tempfile.TemporaryDirectory() as cache:
        os.environ.update(
            WEFT_CACHE_DIR=cache, CUDA_CACHE_DISABLE="1", USE_PYTORCH_KERNEL_CACHE="0"
        )
        yield from CASES[case](settings)


STEPS = {"first_calls": Step(list(CASES), measure, is_isolated=True)}
