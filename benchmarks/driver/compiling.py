"""Lets many processes run torch.compile side by side, and keep what they compile."""

import contextlib
import fcntl
import functools
import os
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch

MODES = {"compiled": None, "autotuned": "max-autotune-no-cudagraphs"}
# The autotuner takes a candidate's least time. Its default of 25 ms for each would leave the
# other processes waiting for the GPU.
MILLISECONDS_FOR_A_CANDIDATE = 10


@contextlib.contextmanager
def gpu_turn() -> Iterator[None]:
    """No other process autotunes meanwhile. The lock is released even if its holder is killed."""
    with (Path(tempfile.gettempdir()) / f"weft-gpu-turn-{os.getuid()}").open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield
        if torch.cuda.is_available():
            torch.cuda.synchronize()


@functools.cache
def set_up_compiler() -> None:
    from torch._dynamo import config
    from torch._inductor.runtime.benchmarking import benchmarker

    if torch.cuda.is_available():
        # The autotuner restores a kernel's operands from the CPU, inside its timing, unless the
        # peak of memory so far leaves room for copies on the GPU.
        with gpu_turn():
            torch.empty(8 << 30, dtype=torch.uint8, device="cuda")
            torch.cuda.empty_cache()
    # Past these limits, a function that several workloads share would silently run eagerly.
    config.recompile_limit = config.accumulated_recompile_limit = 1000
    benchmarker.benchmark_gpu = gpu_turn()(
        functools.partial(
            benchmarker.benchmark_gpu, max_benchmark_duration=MILLISECONDS_FOR_A_CANDIDATE
        )
    )


@functools.cache
def compiled(function: Callable[..., Any], form: str) -> Any:
    """Returns the function under torch.compile, in a form that MODES names."""
    set_up_compiler()

    def call(*inputs: Any) -> Any:
        return function(*inputs)

    # PyTorch keeps what it compiles with the code object, so each function gets its own.
    call.__code__ = call.__code__.replace()
    return torch.compile(call, dynamic=False, mode=MODES[form])
