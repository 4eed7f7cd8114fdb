"""A process that prepares and measures cases, and that can be stopped without ending the run."""

import contextlib
import gc
import importlib
import multiprocessing
import os
import signal
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from driver.results import write_rows
from driver.step import Settings, Step

_Result = TypeVar("_Result")

# Each worker is forked from a process that has imported PyTorch once, but has not opened the GPU.
_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["torch", "sympy"])
# The workers fill the cores already, so PyTorch needs no processes of its own to compile.
os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
# JAX would otherwise take most of the GPU's memory, which all workers share.
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"


class Worker:
    """Its process starts at the first call, and again at the first call after `stop`."""

    def __init__(self) -> None:
        self._executor: ProcessPoolExecutor | None = None
        self._group = 0

    def call(self, deadline: float, function: Callable[..., _Result], *arguments: Any) -> _Result:
        """Raises TimeoutError if the call is still running when time.monotonic() is `deadline`."""
        try:
            if self._executor is None:
                self._executor = ProcessPoolExecutor(1, _CONTEXT)
                self._group = self._executor.submit(_start).result()
            future = self._executor.submit(function, *arguments)
            if wait([future], max(deadline - time.monotonic(), 0)).done:
                return future.result()
        except BrokenExecutor:
            self.stop()
            raise
        # An interrupt is tried first, since it leaves the process with all that it has compiled.
        self._signal(signal.SIGINT)
        if wait([future], 5).not_done:
            self.stop()
        raise TimeoutError("it ran out of time")

    def stop(self) -> None:
        if self._executor is not None:
            self._signal(signal.SIGKILL)
            self._executor.shutdown()
            self._executor, self._group = None, 0

    def _signal(self, number: int) -> None:
        if self._group:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self._group, number)


def _start() -> int:
    """Makes a process group, so that a signal also reaches the programs that a case runs."""
    os.setpgid(0, 0)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    root = Path(__file__).resolve().parents[1]
    sys.path[:0] = [str(root / folder) for folder in ("models", "peers", "latency", "throughput")]
    return os.getpid()


@dataclass(frozen=True)
class Case:
    module: str
    step: str
    name: str
    compiles: bool
    is_isolated: bool


# A worker calls the functions below in its own process.


def _step_in(module: str, step: str) -> Step:
    found: Step = importlib.import_module(module).STEPS[step]
    return found


def cases_of(module: str, step: str) -> list[Case]:
    own = _step_in(module, step)
    return [Case(module, step, name, bool(own.prepare), own.is_isolated) for name in own.cases]


def describe_machine() -> dict[str, str]:
    from driver import machine

    return machine.describe()


@contextlib.contextmanager
def _tidying_up() -> Iterator[None]:
    """Gives the GPU's memory back after a case, since all workers share it."""
    import torch

    try:
        yield
    finally:
        torch.set_default_device(None)
        gc.collect()
        # What is left is mostly the compiler's, and would make each later collection slow.
        gc.freeze()
        if torch.cuda.is_initialized():
            torch.cuda.synchronize()
            torch.cuda.empty_cache()


def prepare(case: Case, settings: Settings) -> None:
    """Waits if the GPU's memory is full, since other workers soon give theirs back."""
    while own := _step_in(case.module, case.step).prepare:
        with _tidying_up():
            try:
                own(case.name, settings)
                return
            except Exception as error:
                if "out of memory" not in str(error):
                    raise
        time.sleep(3)


def measure(case: Case, settings: Settings, path: Path) -> None:
    with _tidying_up():
        write_rows(path, _step_in(case.module, case.step).measure(case.name, settings))


def check_health() -> None:
    """Raises if an error on the GPU has left the process unable to use it."""
    with _tidying_up():
        pass
