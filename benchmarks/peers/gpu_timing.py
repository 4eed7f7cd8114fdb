"""Times queued calls as weft's own benchmark does."""

import statistics
import time
from collections.abc import Callable

import torch

Call = Callable[[], object]
# Waits for the queued calls to finish. Its argument is the last call's result.
Wait = Callable[[object], object]

CALLS = 20
# A slow call fills a batch of this length with fewer calls.
LONGEST_BATCH_US = 50_000


def wait_for_gpu(_: object) -> None:
    torch.cuda.synchronize()


def batch_microseconds(call: Call, calls: int, wait: Wait = wait_for_gpu) -> float:
    wait(call())
    start = time.perf_counter()
    for _ in range(calls):
        result = call()
    wait(result)
    return (time.perf_counter() - start) * 1e6 / calls


def microseconds(call: Call, calls: int = CALLS, wait: Wait = wait_for_gpu) -> float:
    """Returns the time of one call, as the median of 7 batches."""
    calls = max(1, min(calls, int(LONGEST_BATCH_US / batch_microseconds(call, 1, wait))))
    return statistics.median(batch_microseconds(call, calls, wait) for _ in range(7))
