"""Counts the vector instructions for each byte in AMD kernels, and predicts their ceiling.

Usage: count.py WEFT_SAMPLE_KERNELS TARGET [--clang PROGRAM --device-libraries FOLDER]

hipRTC compiles the kernels. For a target that it lacks, --clang compiles the same source instead.
The exit status is 1 if a kernel for gfx942 is over the budget, or waits between its loads.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from pathlib import Path

# Vector lanes times the clock, over the memory's bytes a second, from AMD's specifications.
BUDGETS = {"gfx942": ("MI300X", 7.7), "gfx950": ("MI355X", 4.9)}
# These kernels have no loop over their elements, so their stores show how many a thread takes.
COUNTED = ("softmax", "swiglu", "cast_fp8", "cast_e4m3fn", "rmsnorm_fp8", "gelu_tanh", "gelu")
# These loop, and must have this many loads in flight before they wait.
LOADS_IN_FLIGHT = {"reduce_along": 4, "reduce_across": 4, "tiles": 4, "staged_rows": 2}
STORE_BYTES = {"byte": 1, "short": 2, "dword": 4, "dwordx2": 8, "dwordx3": 12, "dwordx4": 16}
INCLUDE = Path(__file__).parents[2] / "include"


def run(*command: object) -> str:
    return subprocess.check_output([str(word) for word in command], text=True)


def compile_with_clang(source: Path, target: str, clang: str, device_libraries: str) -> Path:
    """Compiles as hipRTC would, with clang's own declarations of the math library."""
    code = source.with_suffix(".co")
    options = (
        "-x hip --cuda-device-only --no-gpu-bundle-output -nogpuinc -nostdinc++ -D__HIPCC_RTC__"
        " -include __clang_hip_runtime_wrapper.h -std=c++20 -O3 -ffp-contract=off -w"
    )
    paths = [f"--rocm-device-lib-path={device_libraries}", f"-I{INCLUDE}", "-o", code, source]
    run(clang, *options.split(), f"--offload-arch={target}", *paths)
    return code


def vector_instructions(code: str) -> int:
    """Leaves out the blocks of full divisions that a shared divisor needs only in rare cases."""
    blocks = re.split(r"\ts_(?:cbranch|branch|endpgm)", code)
    usual = [block for block in blocks if "global_" in block or block.count("v_div_fixup") < 8]
    return sum(block.count("\tv_") for block in usual)


def stored_bytes(code: str) -> int:
    """Counts only the widest stores, which are those of the first output's whole vectors."""
    sizes = [STORE_BYTES[width] for width in re.findall(r"global_store_([a-z0-9]+)", code)]
    return max(sizes) * sizes.count(max(sizes))


def loads_in_flight(code: str) -> int:
    return max(part.count("global_load_dwordx4") for part in code.split("vmcnt("))


def main() -> int:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("program")
    parser.add_argument("target", choices=BUDGETS)
    parser.add_argument("--clang")
    parser.add_argument("--device-libraries")
    parser.add_argument("--objdump", default="llvm-objdump-19")
    given = parser.parse_args()
    card, budget = BUDGETS[given.target]
    faults = []
    print(f"| Kernel | Instructions a byte | Predicted ceiling on an {card} |\n|---|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        form = ["--source"] if given.clang else []
        for line in run(given.program, given.target, folder, *form).splitlines():
            name, moved, stored = line.split()
            path = Path(folder, name)
            if given.clang:
                path = compile_with_clang(path, given.target, given.clang, given.device_libraries)
            code = run(given.objdump, "-d", path)
            if name in COUNTED:
                share = vector_instructions(code) / stored_bytes(code) * int(stored) / int(moved)
                print(f"| {name} | {share:.1f} | {min(1, budget / share):.2f} |")
                if share > budget:
                    faults.append(f"{name} is over the budget of {budget}")
            if loads_in_flight(code) < LOADS_IN_FLIGHT.get(name, 0):
                faults.append(f"{name} waits between its loads")
    print(*faults, sep="\n")
    return int(given.target == "gfx942" and bool(faults))


if __name__ == "__main__":
    sys.exit(main())
