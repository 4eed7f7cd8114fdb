"""Times weft's workloads on the CPU beside PyTorch's, on the same threads and in the same run."""

import functools
import statistics
import time
from collections.abc import Callable, Iterator

import torch
from driver.results import Row, program_rows, row
from driver.step import Settings, Step
from programs import fill_cache

MEGA = 1 << 20


def add_mixed() -> Callable[[], object]:
    a, b = torch.randn(64 * MEGA), torch.randn(64 * MEGA).bfloat16()
    result = torch.empty_like(a)
    return lambda: torch.add(a, b, out=result)


def gelu_bf16() -> Callable[[], object]:
    x = torch.randn(128 * MEGA).bfloat16()
    result = torch.empty_like(x)
    return lambda: torch.ops.aten.gelu.out(x, approximate="tanh", out=result)


def sum_over(axis: int) -> Callable[[], object]:
    x = torch.randn(32768, 4096).bfloat16()
    result = x.sum(axis)
    return lambda: torch.sum(x, axis, out=result)


def softmax(rows: int, columns: int, dtype: torch.dtype) -> Callable[[], object]:
    x = torch.randn(rows, columns).to(dtype)
    result = torch.empty_like(x)
    return lambda: torch.softmax(x, 1, out=result)


def transposed_add() -> Callable[[], object]:
    a, b = torch.randn(8192, 8192), torch.randn(8192, 8192).T
    result = torch.empty_like(a)
    return lambda: torch.add(a, b, out=result)


def nchw_to_nhwc() -> Callable[[], object]:
    x = torch.randn(128, 256, 56, 56).bfloat16().permute(0, 2, 3, 1)
    result = torch.empty(x.shape, dtype=torch.bfloat16)
    return lambda: result.copy_(x)


def image_to_chw() -> Callable[[], object]:
    x = torch.randint(256, (32, 1080, 1920, 3), dtype=torch.uint8).permute(0, 3, 1, 2)
    result = torch.empty(x.shape, dtype=torch.bfloat16)
    # One torch.mul from bytes to bf16 is slower than these two steps.
    return lambda: result.copy_(x).mul_(1 / 255)


def median_microseconds(call: Callable[[], object]) -> float:
    call()
    times = []
    for _ in range(7):
        start = time.perf_counter()
        call()
        times.append((time.perf_counter() - start) * 1e6)
    return statistics.median(times)


PEERS: dict[str, Callable[[], Callable[[], object]]] = {
    "add_mixed": add_mixed,
    "gelu_bf16": gelu_bf16,
    "sum_rows": lambda: sum_over(1),
    "sum_columns": lambda: sum_over(0),
    "softmax_4k": lambda: softmax(32768, 4096, torch.bfloat16),
    "softmax_4k_f32": lambda: softmax(16384, 4096, torch.float32),
    "softmax_vocab": lambda: softmax(1024, 128256, torch.bfloat16),
    "transposed_add": transposed_add,
    "nchw_to_nhwc": nchw_to_nhwc,
    "image_to_chw": image_to_chw,
}


@functools.cache
def peer_of(name: str) -> Callable[[], object]:
    """Keeps the call, since PyTorch takes longer to fill its inputs than to be timed."""
    return PEERS[name]()


def prepare(name: str, settings: Settings) -> None:
    if name in PEERS:
        peer_of(name)
    if name != "small_stencil":
        fill_cache(settings, "--cpu", "--no-odd", name)


def measure(name: str, settings: Settings) -> Iterator[Row]:
    if name == "small_stencil":
        yield from program_rows(settings.programs / "weft_small_stencil")
        return
    yield from program_rows(settings.programs / "weft_benchmark", "--cpu", "--no-odd", name)
    if name in PEERS:
        yield row(name, "eager", time_us=median_microseconds(peer_of(name)))


STEPS = {"cpu": Step([*PEERS, "add_f32", "small_stencil"], measure, prepare)}
