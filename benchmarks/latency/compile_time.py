"""Times nvcc on ten two-input lambdas, through weft::map and through cub::DeviceTransform."""

import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from driver.results import Row, row
from driver.step import Settings, Step

INCLUDE = Path(__file__).resolve().parents[2] / "include"
FLAGS = ["-std=c++20", "-O3", "-arch=sm_90", "--extended-lambda", "--expt-relaxed-constexpr"]
EXPRESSIONS = [
    *("a + b", "a - b", "a * b", "a / b", "a > b ? a : b", "a * a + b", "expf(a) * b"),
    *("tanhf(a) + b", "sqrtf(a * a + b * b)", "a > 0 ? a : a * b"),
]
HEADER_AND_CALL = {
    "weft": (
        "weft/weft.hpp",
        "weft::map(weft::Stream(weft::Device::gpu(), stream), weft::out(weft::View(z, {n})),"
        " weft::in(weft::View(x, {n}), weft::View(y, {n})), FUNCTION);",
    ),
    "cub": (
        "cub/device/device_transform.cuh",
        "cub::DeviceTransform::Transform(cuda::std::make_tuple(x, y), z, n, FUNCTION, stream);",
    ),
}


def source_of(header: str, call: str) -> str:
    lines = [f"#include <{header}>"]
    for number, expression in enumerate(EXPRESSIONS):
        function = f"[] __host__ __device__(float a, float b) {{ return {expression}; }}"
        lines.append(
            f"void f{number}(cudaStream_t stream, const float* x, const float* y, float* z, long n)"
            f" {{ {call.replace('FUNCTION', function)} }}"
        )
    return "\n".join(lines)


def seconds_to_compile(source: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "maps.cu").write_text(source)
        start = time.perf_counter()
        subprocess.run(["nvcc", *FLAGS, f"-I{INCLUDE}", "-c", "maps.cu"], cwd=folder, check=True)
        return time.perf_counter() - start


def measure(_case: str, _: Settings) -> Iterator[Row]:
    forms = 3 * list(HEADER_AND_CALL)
    # Half of the cores stay free, so that the compiles do not slow each other.
    with ThreadPoolExecutor(max(len(os.sched_getaffinity(0)) // 2, 1)) as threads:
        times = list(
            threads.map(seconds_to_compile, (source_of(*HEADER_AND_CALL[f]) for f in forms))
        )
    for form in HEADER_AND_CALL:
        own = (seconds for other, seconds in zip(forms, times, strict=True) if other == form)
        yield row("ten_lambdas", form, time_us=1e6 * statistics.median(own))


STEPS = {"compile_time": Step(["all"], measure)}
