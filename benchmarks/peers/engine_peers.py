"""Times the kernels of an engine and an optimiser beside PyTorch's, in the same run.

Usage: engine_peers.py PATH_OF_WEFT_BENCHMARK [WORKLOAD...]
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from typing import Any

import torch
from gpu_timing import CALLS, Call, microseconds

# The name of weft's matching workload, the peer's name, and the peer's microseconds.
Timing = tuple[str, str, float]


def microseconds_in_graph(call: Call) -> float:
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(CALLS):
            call()
    return microseconds(graph.replay) / CALLS


def eager_and_compiled(function: Callable[..., object], *inputs: Any) -> dict[str, Call]:
    compiled = torch.compile(function, dynamic=False)
    return {"eager": lambda: function(*inputs), "compiled": lambda: compiled(*inputs)}


def halves(*shape: int) -> Any:
    return torch.randn(shape, device="cuda", dtype=torch.bfloat16)


def kv_cache_write() -> Iterator[Timing]:
    tokens, capacity = 4096, 65536
    slots = torch.randperm(capacity, device="cuda")[:tokens]
    slots[7::32] = -1
    scales = torch.tensor([0.03, 0.05], device="cuda")

    # PyTorch cannot skip a store, so the caches have one more slot, to which -1 wraps.
    def write(caches: list[Any], given: list[Any]) -> None:
        for cache, rows, scale in zip(caches, given, scales, strict=True):
            scaled = (rows.float() * (1 / scale)).clamp(-448, 448)
            cache[slots] = scaled.to(torch.float8_e4m3fn).view(torch.uint8)

    caches = [torch.zeros(capacity + 1, 8, 128, device="cuda", dtype=torch.uint8) for _ in "kv"]
    for peer, call in eager_and_compiled(
        write, caches, [halves(tokens, 8, 128) for _ in "kv"]
    ).items():
        yield "kv_cache_write", peer, microseconds(call)
        yield "kv_cache_write_graph", peer, microseconds_in_graph(call)


def embedding_gather() -> Iterator[Timing]:
    ids = torch.randperm(152064, device="cuda")[:32768]
    calls = eager_and_compiled(lambda table: torch.embedding(table, ids), halves(152064, 3584))
    for peer, call in calls.items():
        yield "embedding_gather", peer, microseconds(call)


def masked_swiglu() -> Iterator[Timing]:
    def swiglu(y: Any, x: Any, counts: Any) -> None:
        gate, up = x.chunk(2, -1)
        is_valid = torch.arange(512, device="cuda")[:, None] < counts[:, None, None]
        y.copy_(torch.where(is_valid, torch.nn.functional.silu(gate) * up, y))

    x, y = halves(64, 512, 8192), halves(64, 512, 4096)
    firsts = [pair * 37 % 257 for pair in range(32)]
    quarter = [count for first in firsts for count in (first, 256 - first)]
    for row, counts in (("masked_swiglu_quarter", quarter), ("masked_swiglu", [512] * 64)):
        for peer, call in eager_and_compiled(swiglu, y, x, torch.tensor(counts).cuda()).items():
            yield row, peer, microseconds(call)


def adamw_step(parameters: list[Any], peer: str) -> Call:
    """Only PyTorch's fused optimiser can skip a step on a flag, so the others always step."""
    kind = {"fused": True} if peer == "fused" else {"foreach": True}
    optimiser = torch.optim.AdamW(parameters, lr=0.1, **kind)
    update = torch.compile(optimiser.step) if peer == "compiled" else optimiser.step

    def step() -> None:
        norm = torch.nn.utils.clip_grad_norm_(parameters, 1.0, foreach=True)
        if peer == "fused":
            optimiser.found_inf = (~norm.isfinite()).float()
        update()

    return step


def adamw_list() -> Iterator[Timing]:
    large = [round(1000 * 16000 ** (i * 127 % 300 / 299)) for i in range(300)]
    # torch.compile unrolls the lists, and its compile time grows with them.
    for row, sizes, peers in (
        ("adamw_list_small", [1000] * 3000, ("fused", "foreach")),
        ("adamw_list", large, ("fused", "foreach", "compiled")),
    ):
        parameters = [torch.randn(size, device="cuda", requires_grad=True) for size in sizes]
        for parameter in parameters:
            parameter.grad = torch.randn_like(parameter)
        for peer in peers:
            yield row, peer, microseconds(adamw_step(parameters, peer), calls=5)


def main() -> None:
    every = {f.__name__: f for f in (kv_cache_write, embedding_gather, masked_swiglu, adamw_list)}
    names = sys.argv[2:] or list(every)
    if len(sys.argv) < 2 or not set(names) <= set(every):
        sys.exit(f"{__doc__}Workloads: {' '.join(every)}")
    with tempfile.NamedTemporaryFile("r") as file:
        subprocess.run([sys.argv[1], "--gpu", "--no-odd", "--json", file.name, *names], check=True)
        own = {row["name"]: row["time_us"] for row in json.load(file)}
    print(f"\nPyTorch {torch.__version__}")
    for name in names:
        for row, peer, peer_time in every[name]():
            ratio = peer_time / own[row]
            print(f"{row:24}{peer:10}{peer_time:10.1f} us, weft {ratio:.2f}x as fast", flush=True)


if __name__ == "__main__":
    main()
