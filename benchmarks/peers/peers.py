"""Times weft and its peers from Python on the 37 workloads.

Every call makes its own results, which are checked before its time counts. JAX, CuPy and Jiterator
each run all workloads in one process, so that no other process has their pools of memory.
"""

import contextlib
import functools
import sys
from collections.abc import Iterator
from typing import Any

import kernel_forms
import torch
import weft_forms
from driver.compiling import MODES, compiled
from driver.results import Row, row
from driver.step import Settings, Step
from gpu_timing import Call, microseconds, wait_for_gpu
from peer_workloads import WORKLOADS, Workload

NAMED = {workload.name: workload for workload in WORKLOADS}


def make_call(form: str, workload: Workload, inputs: list[Any]) -> Call | None:
    """Returns a call of the workload in this form, or None if the form cannot express it."""
    function: Any = workload.run
    if form == "weft":
        function = weft_forms.form_of(workload.name)
    elif form in MODES:
        function = compiled(workload.run, form)
    elif form == "jiterator":
        function = kernel_forms.jiterator_form(workload.name, inputs)
    elif form == "cupy":
        import cupy
        import ml_dtypes  # noqa: F401 (It teaches NumPy and CuPy the name bfloat16.)

        inputs = [cupy.from_dlpack(tensor) for tensor in inputs]
        function = kernel_forms.cupy_form(workload.name, inputs)
    elif form == "jax":
        import jax
        import jax_forms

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


def wait_for(form: str) -> Any:
    return sys.modules["jax"].block_until_ready if form == "jax" else wait_for_gpu


def pairs_in(case: str, settings: Settings) -> list[tuple[Workload, list[str]]]:
    """A case is one workload in weft and in PyTorch's forms, or all workloads in one other peer."""
    if case in NAMED:
        return [(NAMED[case], settings.kept("weft", "eager", *MODES))]
    return [(workload, [case]) for workload in WORKLOADS if settings.kept(case)]


@contextlib.contextmanager
def excusing_peers(workload: Workload, form: str) -> Iterator[None]:
    """One peer's failure must not cost the other rows."""
    try:
        yield
    except Exception as error:
        if form == "weft":
            raise
        print(f"{workload.name} by {form} is left out: {error!r:.300}", file=sys.stderr)
    if "cupy" in sys.modules:
        sys.modules["cupy"].get_default_memory_pool().free_all_blocks()


def prepare(case: str, settings: Settings) -> None:
    for workload, forms in pairs_in(case, settings):
        inputs = workload.make_inputs("cuda")
        torch.cuda.synchronize()
        for form in forms:
            with excusing_peers(workload, form):
                if call := make_call(form, workload, inputs):
                    wait_for(form)(call())
        torch.cuda.empty_cache()


def measure(case: str, settings: Settings) -> Iterator[Row]:
    for workload, forms in pairs_in(case, settings):
        inputs = workload.make_inputs("cuda")
        like = tensors_in(workload.run(*inputs))
        wide = (t.float() if t.is_floating_point() else t for t in inputs)
        expected = tensors_in(workload.run(*wide))
        half = -(-sum(tensor.nbytes for tensor in inputs + like) // 512) * 256
        source, target = torch.randint(255, (2, half), dtype=torch.uint8, device="cuda")
        copy = microseconds(functools.partial(target.copy_, source))
        for form in forms:
            with excusing_peers(workload, form):
                if call := make_call(form, workload, inputs):
                    wait, result = wait_for(form), call()
                    wait(result)
                    check(workload, result, expected, like)
                    del result
                    yield row(
                        workload.name, form, time_us=microseconds(call, wait=wait), copy_us=copy
                    )


STEPS = {
    "torch_peers": Step(list(NAMED), measure, prepare),
    "other_peers": Step(["jax", "cupy", "jiterator"], measure, prepare, is_isolated=True),
}
