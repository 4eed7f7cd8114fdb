"""Counts values in bins, and then packs those of the fullest bin together in their order."""

import torch

import weft
from weft import Value

same = weft.JitMap("same", "template <class T> T same(T x) { return x; }")


def histogram(keys: torch.Tensor, bins: int) -> torch.Tensor:
    counts = torch.zeros(bins, dtype=torch.int32, device=keys.device)
    return same(1, out=weft.accumulated(weft.indexed(counts, 0, keys)))


@weft.fuse
def places_of(keys: Value, wanted: Value) -> Value:
    """Returns where each wanted element goes, and for any other an index that writes nothing."""
    is_kept = keys == wanted
    return weft.where(is_kept, weft.cumsum(is_kept, 0, exclusive=True), -1).astype("int32")


def main() -> None:
    torch.set_default_device("cuda" if torch.cuda.is_available() else "cpu")
    torch.manual_seed(0)
    values = torch.randn(1_000_000)
    # A few of these are out of range, and count in no bin.
    keys = (8 * values + 32).floor().int()

    counts = histogram(keys, 64)
    fullest = counts.argmax()
    packed = torch.zeros_like(values)
    same(values, out=weft.indexed(packed, 0, places_of(keys, fullest)))

    assert counts.tolist() == keys[(keys >= 0) & (keys < 64)].bincount().tolist()
    assert torch.equal(packed[: counts[fullest]], values[keys == fullest])
    print("The counts and the packed values are right.")


if __name__ == "__main__":
    main()
