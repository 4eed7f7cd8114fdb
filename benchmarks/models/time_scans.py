"""Times scans, sums at indices, segments and top-k beside PyTorch and CUB, as replays of a graph.

Each result is checked before its time counts. The functions are those of examples/scans.
"""

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cub_peers
import torch
from driver.results import Row, row
from driver.step import Settings, Step
from time_models import copy_us, graph_us

import weft

sys.path.insert(0, str(Path(__file__).parents[2] / "examples" / "scans"))
import experts
import histogram
import recurrence
import sampling
import sparse_product

Call = Callable[[], object]


@dataclass
class Contest:
    # The least that any program must read and write.
    least_bytes: int
    by_weft: Call
    peers: dict[str, Call]


def expect_close(found: torch.Tensor, wanted: torch.Tensor) -> None:
    """Each element may be off by a little of the largest."""
    assert (found - wanted).abs().max() <= 1e-5 * wanted.abs().max()


def cumsum(shape: tuple[int, ...], axis: int, with_peers: bool = True) -> Contest:
    x = torch.randint(-9, 10, shape).float()
    call = partial(weft.JitScan("sum"), x, axis=axis, out=torch.empty_like(x))
    # These sums are exact, so steps between them check them all without a slow scan by PyTorch.
    assert torch.equal(call().diff(dim=axis, prepend=torch.zeros_like(x.narrow(axis, 0, 1))), x)
    peers: dict[str, Call] = {"torch": partial(torch.cumsum, x, axis)} if with_peers else {}
    if len(shape) == 1:
        peers["CUB"] = cub_peers.caller("running_sum", x, torch.empty_like(x))
    return Contest(2 * x.nbytes, call, peers)


def linear_recurrence() -> Contest:
    a, b = torch.rand(2, 8, 5120, 2048)
    states = weft.fuse(lambda a, b: weft.scan(recurrence.one_after_another, (a, b), -1)[1])
    h = states(a, b)
    expect_close(h, a * torch.nn.functional.pad(h, (1, -1)) + b)
    return Contest(3 * a.nbytes, partial(states, a, b), {})


def add_rows() -> Contest:
    rows, ids = torch.randn(32768, 4096), (50_000 * torch.rand(32768) ** 4).long()
    table = torch.zeros(50_000, 4096)
    call = partial(histogram.same, rows, out=weft.accumulated(weft.indexed(table, 0, ids)))
    expect_close(call(), torch.zeros_like(table).index_add_(0, ids, rows))
    touched = 2 * len(ids.unique()) * table[0].nbytes
    return Contest(
        rows.nbytes + touched, call, {"atomics": partial(table.index_add_, 0, ids, rows)}
    )


def count_bins() -> Contest:
    keys = torch.randint(256, (1 << 24,), dtype=torch.int32)
    counts = histogram.histogram(keys, 256)
    assert torch.equal(counts, keys.bincount().int())
    peer = cub_peers.caller("histogram", keys, counts)
    return Contest(keys.nbytes, partial(histogram.histogram, keys, 256), {"CUB": peer})


def compaction() -> Contest:
    x, packed = torch.randn(2, 1 << 24)
    places_of = weft.fuse(lambda x: histogram.places_of(x > 0, True))

    def call() -> torch.Tensor:
        return histogram.same(x, out=weft.indexed(packed, 0, places_of(x)))

    wanted = x[x > 0]
    assert torch.equal(call()[: len(wanted)], wanted)
    return Contest(
        x.nbytes + wanted.nbytes, call, {"CUB": cub_peers.caller("positives", x, packed)}
    )


def sparse_rows(shortest: int, longest: int, one_in_1000: int) -> Contest:
    rows = 1 << 21
    lengths = torch.randint(shortest, longest + 1, (rows,))
    lengths[::1000] = one_in_1000
    starts = torch.nn.functional.pad(lengths.cumsum(0), (1, 0))
    own_row = torch.arange(rows).repeat_interleave(lengths)
    # A row's columns lie in runs of three, as on a grid.
    place = torch.arange(len(own_row)) - starts[own_row]
    columns = (own_row + place % 3 + place // 3 * 128).clamp(max=rows - 1).int()
    values, x = torch.randn(len(columns)), torch.randn(rows)
    matrix = torch.sparse_csr_tensor(starts.int(), columns, values, (rows, rows))
    expect_close(sparse_product.product(matrix, x), matrix @ x)
    call = partial(sparse_product.product, matrix, x)
    return Contest(
        2 * values.nbytes + 3 * x.nbytes, call, {"cuSPARSE": partial(torch.mv, matrix, x)}
    )


def top(k: int) -> Contest:
    x = torch.randn(128, 131072)
    call = partial(weft.fuse(lambda x: weft.topk(x, k)), x)
    values, places = call()
    assert torch.equal(values, x.topk(k).values)
    assert torch.equal(values, x.gather(1, places))
    return Contest(x.nbytes, call, {"torch": partial(torch.topk, x, k)})


def sample() -> Contest:
    x = torch.randn(128, 131072)
    call = partial(sampling.sample, x, 0.7, 0.9, torch.arange(128)[:, None])
    assert (call() == x.topk(50).indices).any(-1).all()
    return Contest(x.nbytes, call, {})


def router() -> Contest:
    x = torch.randn(262144, 128)
    weights, ids = experts.choose(x)
    expect_close(weights, x.topk(8).values.softmax(-1))
    return Contest(x.nbytes + weights.nbytes + ids.nbytes, partial(experts.choose, x), {})


WORKLOADS: dict[str, Callable[[], Contest]] = {
    "cumsum_rows": partial(cumsum, (16384, 4096), 1),
    "cumsum_columns": partial(cumsum, (16384, 4096), 0),
    "cumsum_flat": partial(cumsum, (1 << 26,), 0),
    "recurrence": linear_recurrence,
    "add_rows": add_rows,
    "histogram": count_bins,
    "compaction": compaction,
    "csr_27": partial(sparse_rows, 27, 27, 27),
    "csr_ragged": partial(sparse_rows, 4, 12, 256),
    "top_50": partial(top, 50),
    "top_1024": partial(top, 1024),
    "sample": sample,
    "router": router,
}


def sweep() -> Iterator[tuple[str, Callable[[], Contest]]]:
    """Yields scans of about 2^26 floats, whose widths are powers of two or odd."""
    for width in sorted([2**power for power in range(1, 27)] + [3, 7, 33, 1001, 50257, 1000003]):
        for axis in (1, 0):
            shape = ((1 << 26) // width, width)
            yield f"width_{width}_axis_{axis}", partial(cumsum, shape, axis, with_peers=False)


def step_of(workloads: dict[str, Callable[[], Contest]]) -> Step:
    def make(name: str, _: Settings) -> Contest:
        torch.set_default_device("cuda")
        torch.manual_seed(0)
        return workloads[name]()

    def measure(name: str, settings: Settings) -> Iterator[Row]:
        contest = make(name, settings)
        copy = copy_us(contest.least_bytes)
        for form, call in {"weft": contest.by_weft, **contest.peers}.items():
            yield row(name, form, time_us=graph_us(call), copy_us=copy)

    return Step(list(workloads), measure, make)


STEPS = {"scans": step_of(WORKLOADS), "scan_widths": step_of(dict(sweep()))}
