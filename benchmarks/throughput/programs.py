"""The steps of measure.py that only run a C++ program."""

import contextlib
import subprocess
from collections.abc import Iterator

from driver.results import Row, program_rows
from driver.step import Settings, Step
from peer_workloads import FUSIONS, MAPS, REDUCTIONS

FAMILIES = {"fusions": FUSIONS, "reductions": REDUCTIONS, "maps": MAPS}


def whole(program: str) -> Step:
    return Step(["all"], lambda _, settings: program_rows(settings.programs / program))


def fill_cache(settings: Settings, *arguments: str) -> None:
    # The program may still be building. If it cannot run yet, it compiles its kernels later.
    with contextlib.suppress(OSError):
        subprocess.run([settings.programs / "weft_benchmark", "--fill-cache", *arguments])


def operators(families: list[str], *options: str) -> Step:
    def arguments(family: str) -> list[str]:
        return ["--gpu", *options, *(workload.name for workload in FAMILIES[family])]

    def measure(family: str, settings: Settings) -> Iterator[Row]:
        return program_rows(settings.programs / "weft_benchmark", *arguments(family))

    def prepare(family: str, settings: Settings) -> None:
        fill_cache(settings, *arguments(family))

    return Step(families, measure, prepare)


STEPS = {
    "operators": operators(list(FAMILIES), "--no-odd"),
    "odd_shapes": operators(list(FAMILIES), "--only-odd"),
    "batch_invariant": operators(["reductions"], "--no-odd", "--batch-invariant"),
    "launches": whole("weft_launch_cost"),
    "layouts": whole("weft_layout_sweep"),
    "planning": whole("weft_planning_time"),
}
