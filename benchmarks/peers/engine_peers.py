"""Times the kernels of an engine and an optimiser beside PyTorch's, in the same run."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import torch
from driver.compiling import compiled
from driver.results import Row, program_rows, row
from driver.step import Settings, Step
from gpu_timing import CALLS, Call, microseconds

# The name of weft's matching workload, the peer's name, and the peer's call.
Peer = tuple[str, str, Call]


def microseconds_in_graph(call: Call) -> float:
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(CALLS):
            call()
    return microseconds(graph.replay) / CALLS


def eager_and_compiled(function: Callable[..., object], *inputs: Any) -> dict[str, Call]:
    forms = {"eager": function, "compiled": compiled(function, "compiled")}
    return {form: functools.partial(own, *inputs) for form, own in forms.items()}


def halves(*shape: int) -> Any:
    return torch.randn(shape, device="cuda", dtype=torch.bfloat16)


def kv_cache_write() -> Iterator[Peer]:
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
        yield "kv_cache_write", peer, call
        yield "kv_cache_write_graph", peer, call


def embedding_gather() -> Iterator[Peer]:
    ids = torch.randperm(152064, device="cuda")[:32768]
    calls = eager_and_compiled(lambda table: torch.embedding(table, ids), halves(152064, 3584))
    for peer, call in calls.items():
        yield "embedding_gather", peer, call


def masked_swiglu() -> Iterator[Peer]:
    def swiglu(y: Any, x: Any, counts: Any) -> None:
        gate, up = x.chunk(2, -1)
        is_valid = torch.arange(512, device="cuda")[:, None] < counts[:, None, None]
        y.copy_(torch.where(is_valid, torch.nn.functional.silu(gate) * up, y))

    x, y = halves(64, 512, 8192), halves(64, 512, 4096)
    firsts = [pair * 37 % 257 for pair in range(32)]
    quarter = [count for first in firsts for count in (first, 256 - first)]
    for name, counts in (("masked_swiglu_quarter", quarter), ("masked_swiglu", [512] * 64)):
        for peer, call in eager_and_compiled(swiglu, y, x, torch.tensor(counts).cuda()).items():
            yield name, peer, call


def adamw_step(parameters: list[Any], peer: str) -> Call:
    """Only PyTorch's fused optimiser can skip a step on a flag, so the other always steps."""
    kind = {"fused": True} if peer == "fused" else {"foreach": True}
    optimiser = torch.optim.AdamW(parameters, lr=0.1, **kind)

    def step() -> None:
        norm = torch.nn.utils.clip_grad_norm_(parameters, 1.0, foreach=True)
        if peer == "fused":
            optimiser.found_inf = (~norm.isfinite()).float()
        optimiser.step()

    return step


def adamw_list() -> Iterator[Peer]:
    large = [round(1000 * 16000 ** (i * 127 % 300 / 299)) for i in range(300)]
    for name, sizes in (("adamw_list_small", [1000] * 3000), ("adamw_list", large)):
        parameters = [torch.randn(size, device="cuda", requires_grad=True) for size in sizes]
        for parameter in parameters:
            parameter.grad = torch.randn_like(parameter)
        for peer in ("fused", "foreach"):
            yield name, peer, adamw_step(parameters, peer)


PEERS = {f.__name__: f for f in (kv_cache_write, embedding_gather, masked_swiglu, adamw_list)}


def prepare(case: str, _: Settings) -> None:
    # PyTorch's optimisers compile nothing, and theirs are the largest tensors.
    if case != "adamw_list":
        for _name, _peer, call in PEERS[case]():
            call()


def measure(case: str, settings: Settings) -> Iterator[Row]:
    for own in program_rows(settings.programs / "weft_benchmark", "--gpu", "--no-odd", case):
        yield own | {"form": "weft"}
    for name, peer, call in PEERS[case]():
        timer = microseconds_in_graph if name.endswith("_graph") else microseconds
        yield row(name, peer, time_us=timer(call))


STEPS = {"engine": Step(list(PEERS), measure, prepare)}
