"""Times weft and its peers from Python on the 37 workloads, at full size and with 1 and 32 rows.

Every call makes its own results, which are checked before its time counts. The JSON is a list of
rows, each with name, form, rows (null at full size), time_us, copy_us, share and card.
"""

import argparse
import functools
import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

import cupy
import jax
import jax_forms
import kernel_forms
import torch
import weft_forms
from gpu_timing import CALLS, Call, microseconds, wait_for_gpu
from peer_workloads import WORKLOADS, Workload

FORMS = ("weft", "eager", "compiled", "autotuned", "jiterator", "cupy", "jax")


def make_call(form: str, workload: Workload, inputs: list[Any]) -> Call | None:
    """Returns a call of the workload in this form, or None if the form cannot express it."""
    function: Any = workload.run
    if form == "weft":
        function = weft_forms.form_of(workload.name)
    elif form in ("compiled", "autotuned"):
        torch.compiler.reset()
        mode = "max-autotune-no-cudagraphs" if form == "autotuned" else None
        function = torch.compile(lambda *given: workload.run(*given), dynamic=False, mode=mode)
    elif form == "jiterator":
        function = kernel_forms.jiterator_form(workload.name, inputs)
    elif form == "cupy":
        inputs = [cupy.from_dlpack(tensor) for tensor in inputs]
        function = kernel_forms.cupy_form(workload.name, inputs)
    elif form == "jax":
        inputs = [jax.numpy.from_dlpack(tensor) for tensor in inputs]
        function = jax.jit(jax_forms.FUNCTIONS[workload.name])
    return None if function is None else functools.partial(function, *inputs)


def tensors_in(result: Any) -> list[Any]:
    arrays = result if isinstance(result, tuple | list) else [result]
    return [array if torch.is_tensor(array) else torch.from_dlpack(array) for array in arrays]


def check(workload: Workload, result: Any, expected: list[Any], like: list[Any]) -> None:
    """Checks that a form does the same work. Peers round between steps, so the test is coarse."""
    for found, wanted, model in zip(tensors_in(result), expected, like, strict=True):
        # JAX has no 64-bit indices.
        has_dtype = found.dtype == model.dtype or model.dtype == torch.int64
        if not has_dtype or found.shape != model.shape or not found.is_contiguous():
            raise ValueError(f"its result is {found.dtype} {found.shape} {found.stride()}")
        found, wanted = (
            t.to(torch.complex64 if t.is_complex() else torch.float32) for t in (found, wanted)
        )
        error = found.norm() - wanted.norm() if workload.is_random else (found - wanted).norm()
        if not abs(error) <= 0.03 * wanted.norm():
            raise ValueError(f"its result is wrong by {abs(error) / wanted.norm():.1%}")


def measure(workload: Workload, rows: int | None, forms: list[str]) -> Iterator[dict[str, Any]]:
    inputs = workload.make_inputs(rows, "cuda")
    like = tensors_in(workload.run(*inputs))
    expected = tensors_in(
        workload.run(*(t.float() if t.is_floating_point() else t for t in inputs))
    )
    half = sum(tensor.nbytes for tensor in inputs + like) // 2
    source, target = torch.randint(
        255, (2, -(-half // 256) * 256), dtype=torch.uint8, device="cuda"
    )
    calls = CALLS if rows is None else 10 * CALLS
    for form in forms:
        try:
            call = make_call(form, workload, inputs)
            if call is None:
                continue
            wait = jax.block_until_ready if form == "jax" else wait_for_gpu
            result = call()
            wait(result)
            check(workload, result, expected, like)
        except Exception as error:
            # One peer's failure must not cost the other rows.
            if form == "weft":
                raise
            print(f"{workload.name} by {form} is left out: {error!r:.300}", file=sys.stderr)
            continue
        del result
        time = microseconds(call, calls, wait)
        copy = microseconds(lambda: target.copy_(source), calls)
        yield {
            "name": workload.name,
            "form": form,
            "rows": rows,
            "time_us": time,
            "copy_us": copy,
            "share": copy / time,
            "card": torch.cuda.get_device_name(),
        }


def main() -> None:
    names = [workload.name for workload in WORKLOADS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("json", type=Path, help="written again after each workload")
    parser.add_argument("--workloads", nargs="+", choices=names, default=names, metavar="NAME")
    parser.add_argument("--forms", nargs="+", choices=FORMS, default=FORMS)
    parser.add_argument(
        "--sizes", nargs="+", choices=["full", "1", "32"], default=["full", "1", "32"]
    )
    arguments = parser.parse_args()

    print(
        torch.cuda.get_device_name(), *(f"{m.__name__} {m.__version__}" for m in (torch, cupy, jax))
    )
    table: list[dict[str, Any]] = []
    for size in arguments.sizes:
        for workload in (w for w in WORKLOADS if w.name in arguments.workloads):
            rows = list(measure(workload, None if size == "full" else int(size), arguments.forms))
            times = (f"{row['form']} {row['time_us']:.1f}" for row in rows)
            print(f"{workload.name:20}{size:>5}  us:", *times, flush=True)
            table += rows
            arguments.json.write_text(json.dumps(table, indent=1))


if __name__ == "__main__":
    main()
