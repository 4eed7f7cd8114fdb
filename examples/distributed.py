"""Two ranks of torch.distributed, each with half of every tensor, and with one kernel cache.

weft works within a rank, and the engine communicates. Each rank has a GPU of its own and uses NCCL
where there are two. Otherwise they share a device, over gloo.
"""

import os
import tempfile

import torch
import torch.distributed as dist

import weft

RANKS = 2


@weft.fuse
def sum_of_squares(gradient: weft.Value) -> weft.Value:
    return weft.sum(gradient * gradient)


@weft.fuse
def dropout(x: weft.Value, generator: weft.Value) -> weft.Value:
    return weft.dropout(x, 0.1, generator)


def run_rank(rank: int, store: str) -> None:
    gpus = torch.cuda.device_count()
    device = torch.device("cuda", rank % gpus) if gpus else torch.device("cpu")
    if gpus:
        torch.cuda.set_device(device)
    backend = "nccl" if gpus >= RANKS else "gloo"
    dist.init_process_group(backend, f"file://{store}", rank=rank, world_size=RANKS)

    torch.manual_seed(0)
    gradients = [torch.randn(RANKS * size, device=device) for size in (1000, 4096, 300_000)]
    own_gradients = weft.each([gradient.chunk(RANKS)[rank] for gradient in gradients])
    x = torch.randn(64, 1024, device=device)
    own_x = x.chunk(RANKS, dim=1)[rank]
    generator = weft.Philox(seed=7, offset=0)
    own_generator = weft.shard(generator, whole=x.shape, origin=(0, rank * own_x.shape[1]))

    # The ranks may compile at once. Taking turns lets all but the first read the cache.
    for turn in range(RANKS):
        if turn == rank:
            squares = sum_of_squares(own_gradients)
            own_dropped = dropout(own_x, own_generator)
        dist.barrier()
    counters = weft.cache_counters()

    dist.all_reduce(squares)
    torch.testing.assert_close(squares.sqrt(), torch.cat(gradients).double().norm().float())
    parts = [torch.empty_like(own_dropped) for _ in range(RANKS)]
    dist.all_gather(parts, own_dropped)
    torch.testing.assert_close(torch.cat(parts, dim=1), dropout(x, generator), rtol=0, atol=0)

    print(
        f"{device} over {backend}, rank {rank}: correct, "
        f"{counters.compiles} compiled, {counters.disk_hits} from the cache\n",
        end="",
    )
    dist.destroy_process_group()


if __name__ == "__main__":
    # Both ranks are on this machine.
    os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo")
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.spawn(run_rank, (f"{folder}/store",), RANKS)
