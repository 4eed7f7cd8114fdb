"""The steps of measure.py that only run a C++ program."""

import subprocess
from collections.abc import Iterator

from driver.results import Row, program_rows
from driver.step import Settings, Step
from peer_workloads import FUSIONS, MAPS, REDUCTIONS

FAMILIES = {"fusions": FUSIONS, "reductions": REDUCTIONS, "maps": MAPS}


def whole(program: str) -> Step:
    return Step(["all"], lambda _, settings: program_rows(settings.programs / program))


def operators(families: list[str], *options: str) -> Step:
    def arguments(family: str) -> list[str]:
        return ["--gpu", *options, *(workload.name for workload in FAMILIES[family])]

    def measure(family: str, settings: Settings) -> Iterator[Row]:
        return program_rows(settings.programs / "weft_benchmark", *arguments(family))

    def prepare(family: str, settings: Settings) -> None:
        # The program may still be building, in which case it compiles its kernels later.
        if (program := settings.programs / "weft_benchmark").exists():
            subprocess.run([program, "--fill-cache", *arguments(family)], check=True)

    return Step(families, measure, prepare)


STEPS = {
    "operators": operators(list(FAMILIES), "--no-odd"),
    "odd_shapes": operators(list(FAMILIES), "--only-odd"),
    "batch_invariant": operators(["reductions"], "--no-odd", "--batch-invariant"),
    "launches": whole("weft_launch_cost"),
    "layouts": whole("weft_layout_sweep"),
    "planning": whole("weft_planning_time"),
}
