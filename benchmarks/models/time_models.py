"""Times weft and PyTorch on the model suite, as replays of a captured graph.

Each result is checked before its time counts. Each suite is a step of measure.py.
"""

import importlib
import statistics
import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch
from driver.compiling import compiled
from driver.results import Row, row
from driver.step import Settings, Step
from suite import CALLS, MODULES, WORKLOADS, Workload

# A batch that takes longer than this is steady, and is timed only three times.
LONG_BATCH_US = 10_000


def median_us(run_calls: Callable[[], object], calls: int = CALLS, batches: int = 7) -> float:
    times: list[float] = []
    for _ in range(batches + 1):
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        start.record()
        run_calls()
        end.record()
        end.synchronize()
        times.append(start.elapsed_time(end) * 1e3 / calls)
        if len(times) > 3 and min(times) * calls > LONG_BATCH_US:
            break
    return float(statistics.median(times[1:]))


def graph_us(call: Callable[[], object], calls: int = CALLS) -> float:
    """Returns the device's time for one call. A graph leaves out the host's."""
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(calls):
            call()
    return median_us(graph.replay, calls)


def copy_us(total_bytes: int) -> float:
    half = -(-total_bytes // 512) * 256
    source, target = torch.randint(255, (2, half), dtype=torch.uint8, device="cuda")
    return median_us(lambda: [target.copy_(source) for _ in range(CALLS)])


def function_of(form: str, workload: Workload) -> Any:
    if form in ("weft", "eager"):
        return workload.weft_fn if form == "weft" else workload.torch_fn
    return compiled(workload.torch_fn, form)


def reference(workload: Workload, inputs: list[Any]) -> Any:
    """Returns the results from inputs that are widened, so that nothing rounds on the way."""
    return workload.torch_fn(*(t.float() if t.is_floating_point() else t for t in inputs))


def check(workload: Workload, results: Any, expected: Any, slack: float = 1) -> None:
    """Each element may be off by a unit in its last place, and by a little of the typical size."""
    for number, (found, wanted) in enumerate(zip(results, expected, strict=True)):
        unit = torch.finfo(found.dtype).eps if found.is_floating_point() else 0
        found, wanted = found.float(), wanted.float().reshape(found.shape)
        typical = wanted.square().mean().sqrt() if unit else 0
        allowed = slack * (unit * wanted.abs() + max(unit / 64, 1e-4) * typical)
        wrong = 1 - ((found - wanted).abs() <= allowed).double().mean()
        if wrong > (1e-3 if workload.note or slack > 1 else 1e-12):
            raise ValueError(f"{wrong:.2%} of result {number} is wrong")


def poison(like: Any) -> None:
    """Leaves NaNs in the memory that PyTorch will give the next results."""
    blocks = [torch.full((t.nbytes,), 255, dtype=torch.uint8, device=t.device) for t in like]
    del blocks


def forms_of(workload: Workload, settings: Settings) -> list[str]:
    tuned = () if workload.suite == "serving" else ("autotuned",)
    return settings.kept("weft", "eager", "compiled", *tuned)


def prepare(name: str, settings: Settings) -> None:
    workload = WORKLOADS[name]
    inputs = workload.make("full", "cuda")
    for form in forms_of(workload, settings):
        if form != "eager":
            function_of(form, workload)(*inputs)


def measure(name: str, settings: Settings) -> Iterator[Row]:
    workload = WORKLOADS[name]
    inputs = workload.make("full", "cuda")
    like = workload.torch_fn(*inputs)
    copy = copy_us(sum(tensor.nbytes for tensor in (*inputs, *like)))
    for form in forms_of(workload, settings):
        function = function_of(form, workload)
        try:
            # A form may change its inputs, so each has its own reference.
            expected = reference(workload, inputs)
            poison(like)
            # Eager PyTorch rounds between its steps, so the peers' test is coarser.
            check(workload, function(*inputs), expected, 1 if form == "weft" else 64)
            del expected
            time = graph_us(partial(function, *inputs), workload.calls)
        except Exception as error:
            if form == "weft":
                raise
            print(f"{name} by {form} is left out: {error!r:.300}", file=sys.stderr)
        else:
            yield row(name, form, time_us=time, copy_us=copy)


for module in MODULES:
    importlib.import_module(module)

STEPS = {
    suite: Step([name for name, own in WORKLOADS.items() if own.suite == suite], measure, prepare)
    for suite in {workload.suite for workload in WORKLOADS.values()}
}
