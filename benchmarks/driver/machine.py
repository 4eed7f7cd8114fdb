"""Describes the card, the CPU and the software that a run's figures come from."""

import importlib.metadata
import os
import re
import shutil
import subprocess
from pathlib import Path

import torch

PACKAGES = {"torch": "PyTorch", "cupy": "CuPy", "jax": "JAX", "transformers": "Transformers"}


def cpu_name() -> str:
    """Includes the model's number, since a virtual machine often hides the rest."""
    fields = dict(re.findall(r"^(.+?)\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE))
    name = re.sub(r"\((R|TM)\)| Processor", "", fields.get("model name", os.uname().machine))
    return f"{name} (model {fields['model']})" if "model" in fields else name


def describe() -> dict[str, str]:
    machine = {
        "GPU": torch.cuda.get_device_name() if torch.cuda.is_available() else "None",
        "CPU": cpu_name(),
        "Threads": str(len(os.sched_getaffinity(0))),
    }
    if shutil.which("nvcc"):
        printed = subprocess.check_output(["nvcc", "--version"], text=True)
        machine["CUDA"] = "".join(re.findall(r"release ([\d.]+)", printed))
    # CuPy's package is named after its CUDA, as cupy-cuda13x is.
    installed = {
        re.sub(r"-cuda\d+x$", "", str(package.metadata["Name"]).replace("_", "-")): package.version
        for package in importlib.metadata.distributions()
    }
    return machine | {label: installed[key] for key, label in PACKAGES.items() if key in installed}
