"""Times weft and PyTorch on the model suite, as replays of a captured graph.

Each result is checked before its time counts. The JSON is a list of rows, each with name, suite,
form, time_us, copy_us, share and card.
"""

import argparse
import importlib
import json
import statistics
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch
from suite import MODULES, WORKLOADS, Workload
from turns import gpu_turn, in_turns

FORMS = ("weft", "eager", "compiled", "autotuned")
CALLS = 10


def median_us(run_calls: Callable[[], object], batches: int = 7) -> float:
    times = []
    for _ in range(batches + 1):
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        start.record()
        run_calls()
        end.record()
        end.synchronize()
        times.append(start.elapsed_time(end) * 1e3 / CALLS)
    return float(statistics.median(times[1:]))


def graph_us(call: Callable[[], object]) -> float:
    """Returns the device's time for one call. A graph leaves out the host's."""
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(CALLS):
            call()
    return median_us(graph.replay)


def copy_us(total_bytes: int) -> float:
    half = -(-total_bytes // 512) * 256
    source, target = torch.randint(255, (2, half), dtype=torch.uint8, device="cuda")
    return median_us(lambda: [target.copy_(source) for _ in range(CALLS)])


def function_of(form: str, workload: Workload) -> Any:
    if form in ("weft", "eager"):
        return workload.weft_fn if form == "weft" else workload.torch_fn
    torch.compiler.reset()
    mode = "max-autotune-no-cudagraphs" if form == "autotuned" else None
    return torch.compile(lambda *given: workload.torch_fn(*given), dynamic=False, mode=mode)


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


def load_workloads() -> None:
    for module in MODULES:
        importlib.import_module(module)


def measure(forms: list[str], name: str) -> list[dict[str, Any]]:
    load_workloads()
    workload = WORKLOADS[name]
    with gpu_turn():
        inputs = workload.make("full", "cuda")
        like = workload.torch_fn(*inputs)
    times = {}
    for form in forms:
        function = function_of(form, workload)
        try:
            # The first call compiles.
            function(*inputs)
            with gpu_turn():
                expected = reference(workload, inputs)
                poison(like)
                # Eager PyTorch rounds between its steps, so the peers' test is coarser.
                check(workload, function(*inputs), expected, 1 if form == "weft" else 64)
                times[form] = graph_us(partial(function, *inputs))
                del expected
                torch.cuda.empty_cache()
        except Exception as error:
            print(f"{name} by {form} is left out: {error!r:.300}", file=sys.stderr)
    with gpu_turn():
        copy = copy_us(sum(tensor.nbytes for tensor in (*inputs, *like)))
    common = {"name": name, "suite": workload.suite, "card": torch.cuda.get_device_name()}
    return [
        {**common, "form": form, "time_us": time, "copy_us": copy, "share": copy / time}
        for form, time in times.items()
    ]


def main() -> None:
    load_workloads()
    names = list(WORKLOADS)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("json", type=Path, help="written again after each workload")
    parser.add_argument("--workloads", nargs="+", choices=names, default=names, metavar="NAME")
    parser.add_argument("--forms", nargs="+", choices=FORMS, default=FORMS)
    parser.add_argument("--suite", help="time only the workloads of this suite")
    parser.add_argument("--jobs", type=int, default=1, help="processes that compile side by side")
    arguments = parser.parse_args()
    if arguments.suite:
        arguments.workloads = [name for name in names if WORKLOADS[name].suite == arguments.suite]
    table: list[dict[str, Any]] = []
    measured = in_turns(partial(measure, arguments.forms), arguments.workloads, arguments.jobs)
    for name, rows in zip(arguments.workloads, measured, strict=True):
        figures = (f"{row['form']} {row['share']:.3f} ({row['time_us']:.1f} us)" for row in rows)
        print(f"{name:32}", *figures, flush=True)
        table += rows
        arguments.json.write_text(json.dumps(table, indent=1))
    if "weft" in arguments.forms and sum(row["form"] == "weft" for row in table) < len(
        arguments.workloads
    ):
        sys.exit("weft failed on some workloads")


if __name__ == "__main__":
    main()
