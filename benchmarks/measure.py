"""Runs the benchmarks of docs/performance.md on this machine, and sums them up in one JSON file.

All cases compile first, on all cores. Then each is checked and timed alone. Cases that FOLDER has
already are skipped, so the same command continues a run that was cut short.
"""

import argparse
import contextlib
import fnmatch
import os
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from driver import worker
from driver.results import write_summary
from driver.schedule import Schedule
from driver.step import Settings
from driver.worker import Case, Worker

# Each step with its module. They are in order of importance, in case the time runs out.
STEPS = {
    "models": "time_models",
    "training": "time_gradients",
    "llama": "time_llama",
    "other_peers": "peers",
    "torch_peers": "peers",
    "simulation": "time_models",
    "layers": "time_models",
    "block_scaling": "time_models",
    "serving": "time_models",
    "scans": "time_scans",
    "launches": "programs",
    "python_calls": "python_call_cost",
    "first_calls": "first_call",
    "cpu": "cpu_peer",
    "compile_time": "compile_time",
    "operators": "programs",
    "layouts": "programs",
    "engine": "engine_peers",
    "norm_widths": "time_gradients",
    "scan_widths": "time_scans",
    "batch_invariant": "programs",
    "planning": "programs",
    "odd_shapes": "programs",
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("folder", type=Path, metavar="FOLDER", help="where each case's rows are kept")
    add("steps", nargs="*", metavar="STEP", help=f"by default, all of: {' '.join(STEPS)}")
    add("--output", type=Path, help="the summary's file, by default FOLDER/summary.json")
    add("--build", type=Path, default=Path("build/default"), help="CMake's build folder")
    add("--seconds", type=float, default=3600, help="the limit for the whole run")
    add("--jobs", type=int, default=min(len(os.sched_getaffinity(0)), 16), help="compiles at once")
    add("--skip", nargs="+", default=[], choices=STEPS, metavar="STEP", help="steps to leave out")
    add("--cases", nargs="+", default=["*"], metavar="PATTERN", help="run only the cases so named")
    add("--sample", action="store_true", help="run only the first case of each step")
    add("--without", nargs="+", default=[], metavar="FORM", help="peers to leave out")
    arguments = parser.parse_intermixed_args()
    if unknown := set(arguments.steps) - set(STEPS):
        parser.error(f"there is no step called {min(unknown)}")
    return arguments


@contextlib.contextmanager
def building(folder: Path) -> Iterator[None]:
    """Brings the C++ programs up to date meanwhile, if CMake has configured the folder."""
    if not (folder / "CMakeCache.txt").exists():
        yield
        return
    command = ["cmake", "--build", str(folder), "--parallel", "--target", "weft_measured_programs"]
    with subprocess.Popen(command, stdout=sys.stderr):
        yield


def survey(deadline: float) -> tuple[dict[str, str], dict[str, list[Case]]]:
    """Returns the machine's description and each step's cases."""
    scout, steps = Worker(), {}
    try:
        for step, module in STEPS.items():
            try:
                steps[step] = scout.call(deadline, worker.cases_of, module, step)
            except Exception as error:
                print(f"Cannot load {step}: {error!r}", flush=True)
        return scout.call(deadline, worker.describe_machine), steps
    finally:
        scout.stop()


def chosen_cases(steps: dict[str, list[Case]], arguments: argparse.Namespace) -> Iterator[Case]:
    for step in arguments.steps or STEPS:
        named = [
            case
            for case in steps.get(step, [])
            if any(fnmatch.fnmatch(case.name, pattern) for pattern in arguments.cases)
        ]
        if step not in arguments.skip:
            yield from named[:1] if arguments.sample else named


def by_step(cases: Iterable[Case]) -> dict[str, list[Case]]:
    groups: dict[str, list[Case]] = {}
    for case in cases:
        groups.setdefault(case.step, []).append(case)
    return groups


def main() -> None:
    arguments = parse_arguments()
    start = time.monotonic()
    deadline = start + arguments.seconds
    output = arguments.output or arguments.folder / "summary.json"
    settings = Settings(arguments.build.resolve() / "benchmarks", frozenset(arguments.without))
    schedule = Schedule(arguments.folder, settings, arguments.jobs)

    def say(text: str) -> None:
        print(f"[{time.monotonic() - start:4.0f} s] {text}", flush=True)

    def compile_some(cases: list[Case]) -> None:
        """Takes at most half of the time that is left, so that there is time to measure."""
        seconds = schedule.prepare(cases, (time.monotonic() + deadline) / 2)
        for step, own in by_step(seconds).items():
            say(f"{step}: {len(own)} compiled, in {sum(map(seconds.__getitem__, own)):.0f} core s")

    def measure_step(step: str, cases: list[Case]) -> None:
        began = time.monotonic()
        for case in cases:
            if time.monotonic() < deadline:
                schedule.measure(case, deadline)
        done = sum(map(schedule.is_done, cases))
        say(f"{step}: {done} of {len(cases)} measured, in {time.monotonic() - began:.0f} s")
        rows = {name: [r for c in own for r in schedule.rows(c)] for name, own in steps.items()}
        write_summary(output, machine, rows)

    with contextlib.closing(schedule):
        with building(arguments.build):
            machine, steps = survey(deadline)
            say(", ".join(f"{key} {value}" for key, value in machine.items()))
            chosen = list(chosen_cases(steps, arguments))
            waiting = [case for case in chosen if not schedule.is_done(case)]
            compile_some(waiting)
        while True:
            for step, cases in by_step(filter(schedule.is_ready, waiting)).items():
                measure_step(step, cases)
            waiting = [case for case in waiting if not schedule.is_ready(case)]
            if not waiting or time.monotonic() >= deadline:
                break
            compile_some(waiting)

    missing = by_step(case for case in chosen if not schedule.is_done(case))
    say(f"The summary is {output}")
    if missing:
        sys.exit("Unfinished: " + ", ".join(f"{len(own)} of {s}" for s, own in missing.items()))


if __name__ == "__main__":
    main()
