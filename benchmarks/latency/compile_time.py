"""Times nvcc on ten two-input lambdas, through weft::map and through cub::DeviceTransform.

Usage: compile_time.py [NVCC]
"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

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


def seconds_to_compile(nvcc: str, source: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "maps.cu").write_text(source)
        start = time.perf_counter()
        subprocess.run([nvcc, *FLAGS, f"-I{INCLUDE}", "-c", "maps.cu"], cwd=folder, check=True)
        return time.perf_counter() - start


def main() -> None:
    nvcc = sys.argv[1] if len(sys.argv) > 1 else "nvcc"
    times: dict[str, list[float]] = {name: [] for name in HEADER_AND_CALL}
    for _ in range(3):
        for name, (header, call) in HEADER_AND_CALL.items():
            times[name].append(seconds_to_compile(nvcc, source_of(header, call)))
    weft, cub = (statistics.median(times[name]) for name in ("weft", "cub"))
    print(f"weft {weft:.1f} s, cub {cub:.1f} s, ratio {weft / cub:.2f}")


if __name__ == "__main__":
    main()
