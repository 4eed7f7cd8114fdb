"""Runs benchmarks in several processes that take turns on the GPU, as compiling takes longest."""

import contextlib
import multiprocessing
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from typing import Any, TypeVar

import torch

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_lock: Any = contextlib.nullcontext()


@contextlib.contextmanager
def gpu_turn() -> Iterator[None]:
    """No other process of this run times anything meanwhile."""
    with _lock:
        yield
        torch.cuda.synchronize()


def _start_worker(lock: Any) -> None:
    from torch._inductor.runtime.benchmarking import benchmarker

    global _lock
    _lock = lock
    # Autotuning must have the GPU to itself too, or it would choose badly.
    benchmarker.benchmark_gpu = gpu_turn()(benchmarker.benchmark_gpu)


def in_turns(
    function: Callable[[_Item], _Result], items: Iterable[_Item], jobs: int
) -> Iterator[_Result]:
    """Works as `map`, in so many processes."""
    if jobs == 1:
        yield from map(function, items)
        return
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(jobs, context, _start_worker, (context.RLock(),)) as pool:
        yield from pool.map(function, items)
