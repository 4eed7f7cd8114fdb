"""Disassembles the benchmark's kernels and checks what their speed rests on: 16-byte loads and
stores, no scratch memory, and the target's wave size.

Usage: check.py source TARGET WEFT_BENCHMARK
       check.py lambda TARGET OBJECT_FILE...
"""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

SKIPPED = 77
WORKLOADS = 37
# These kernels need no 16-byte load. No input of the stencil is aligned to 16 bytes, and rows of
# six floats are read an element at a time. The lambda that widens bytes to bf16 fills a 16-byte
# store from an 8-byte load; the benchmark runs its tiled kernel instead.
LOADS_LESS = r"^(stencil_f32|sum_short_rows|sum_narrow_columns) |normalise.*MapKernel"
# Only a cluster can hold these columns. Other GPUs first find each column's maximum and sum, where
# a thread takes two columns, since more totals would cost more than wider loads save.
LOADS_LESS_WITH_NO_CLUSTERS = r"|^softmax_columns "
# These kernels need no 16-byte store. Most reductions store one element for each group of threads,
# and 16 bytes of bf16 quantise to only 8 bytes of fp8.
STORES_LESS = r"^(sum|dot|argmax|var_mean|quantize)_|reducer_pass.*ReduceShapeILb0E"
# These kernels are not checked. No workload runs the fallbacks for arbitrary layouts, and the rest
# move very little data.
UNCHECKED = (
    r"lambda_.*RuntimeOperandILj\d+ELb1E|ReduceShapeILb0ELi\d+ELi1E|reducer_partials|weft_facts"
)


def skip(reason):
    print(reason)
    sys.exit(SKIPPED)


def run(tool, *arguments):
    found = (shutil.which(f"{tool}{version}") for version in ("-19", "", "-17"))
    path = next(filter(None, found), None) or skip(f"there is no {tool}")
    # Some of LLVM's tools look for others beside their own real file.
    command = [Path(path).resolve(), *arguments]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def sections(text, heading):
    parts = re.split(heading, text, flags=re.MULTILINE)
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def nvidia_faults(path, _target):
    """Yields the name of each kernel in a file, with a list of what is wrong with it."""
    resources = sections(run("cuobjdump", "-res-usage", path), r"^ Function (\S+):")
    for name, code in sections(run("cuobjdump", "-sass", path), r"Function : (\S+)").items():
        checks = {
            "no 16-byte load": re.search(r"LDG(STS)?\.E[.A-Z]*\.128", code),
            "no 16-byte store": re.search(r"STG\.E\.128", code),
            "scratch memory": "STACK:0 " in resources[name],
        }
        yield name, [fault for fault, passed in checks.items() if not passed]


def amd_faults(path, target):
    wave_size = 64 if target.startswith("gfx9") else 32
    codes = sections(run("llvm-objdump", "-d", path), r"^[0-9a-f]+ <(\S+)>:")
    for notes in run("llvm-readobj", "--notes", path).split(".args:")[1:]:
        name = re.search(r"\.symbol: +(\S+)\.kd", notes)[1]
        code = codes[name]
        # On gfx942, stores are non-temporal, except in kernels whose threads exchange data.
        hinted = target == "gfx942" and not re.search("s_barrier|ds_bpermute|_dpp", code)
        # A reducer built with the program has a branch with such stores, but no plan takes it.
        has_hint = re.search(r"global_store_dwordx4.* nt\b", code) and "reducer_pass" not in name
        checks = {
            "no 16-byte load": re.search(r"global_load_(dwordx4|b128)", code),
            "no 16-byte store": re.search(r"global_store_(dwordx4|b128)", code),
            "scratch memory": re.search(r"\.private_segment_fixed_size: +0\b", notes),
            "the wrong wave size": re.search(rf"\.wavefront_size: +{wave_size}\b", notes),
            "the wrong cache hint": bool(has_hint) == hinted,
        }
        yield name, [fault for fault, passed in checks.items() if not passed]


def source_kernels(target, benchmark, folder):
    emitted = subprocess.run([benchmark, "--emit", target, folder], capture_output=True, text=True)
    if "cannot open" in emitted.stderr or "cannot compile for" in emitted.stderr:
        skip(emitted.stderr)
    assert emitted.returncode == 0, emitted.stderr
    return sorted(Path(folder).iterdir())


def lambda_kernels(target, objects, folder):
    for number, path in enumerate(objects):
        if target.startswith("gfx"):
            bundle = f"{folder}/{number}.bundle"
            run("llvm-objcopy", f"--dump-section=.hip_fatbin={bundle}", path, "/dev/null")
            path = f"{folder}/{number}.co"
            options = ["--unbundle", "--type=o", f"--targets=hipv4-amdgcn-amd-amdhsa--{target}"]
            run("clang-offload-bundler", *options, f"--input={bundle}", f"--output={path}")
        yield Path(path)


def main():
    form, target, *inputs = sys.argv[1:]
    faults_of = amd_faults if target.startswith("gfx") else nvidia_faults
    loads_less = LOADS_LESS + ("" if target == "sm_90" else LOADS_LESS_WITH_NO_CLUSTERS)
    checked = failed = 0
    with tempfile.TemporaryDirectory() as folder:
        if form == "source":
            files = source_kernels(target, inputs[0], folder)
        else:
            files = lambda_kernels(target, inputs, folder)
        for path in files:
            for name, faults in faults_of(path, target):
                if re.search(UNCHECKED, name):
                    continue
                for pattern, access in ((loads_less, "load"), (STORES_LESS, "store")):
                    if re.search(pattern, f"{path.name} {name}"):
                        faults = [fault for fault in faults if fault != f"no 16-byte {access}"]
                checked += 1
                failed += bool(faults)
                if faults:
                    print(f"{path.name} {name}: {', '.join(faults)}")
    print(f"{checked} kernels checked, {failed} with faults")
    sys.exit(0 if checked >= WORKLOADS and failed == 0 else 1)


if __name__ == "__main__":
    main()
