"""Samples a token from each row of logits, with temperature, top-k and top-p.

Each row has a seed of its own, so its token does not depend on the rest of the batch.
"""

import torch

import weft
from weft import Value


def uniform_from(seed: Value) -> Value:
    """Hashes a seed to a number from 0 up to 1, with the mixing steps of SplitMix64."""
    bits = seed.astype("uint64")
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ (bits >> shift)) * factor
    return (bits >> 40).astype("float32") / 2**24


@weft.fuse
def sample(logits: Value, temperature: Value, top_p: Value, seeds: Value, k: int = 50) -> Value:
    best, tokens = weft.topk(logits / temperature, k)
    shares = weft.softmax(best, -1)
    earlier = weft.cumsum(shares, -1, exclusive=True)
    kept = weft.sum(weft.where(earlier < top_p, shares, 0), -1, keepdims=True)
    chosen = weft.sum(earlier <= uniform_from(seeds) * kept, -1, keepdims=True) - 1
    return weft.gather(tokens, -1, chosen, 0)


def main() -> None:
    torch.set_default_device("cuda" if torch.cuda.is_available() else "cpu")
    torch.manual_seed(0)
    rows, temperature, top_p = 20_000, 0.7, 0.9
    logits = torch.randn(2000)
    seeds = torch.arange(rows)[:, None]
    tokens = sample(logits.expand(rows, -1), temperature, top_p, seeds)

    best, places = (logits / temperature).topk(50)
    shares = best.softmax(-1)
    shares[shares.cumsum(-1) - shares >= top_p] = 0
    wanted = torch.zeros_like(logits).index_put((places,), shares / shares.sum())
    found = tokens.flatten().bincount(minlength=len(logits)) / rows
    assert ((found - wanted).abs() <= 5 * (wanted / rows).sqrt()).all()
    assert sample(logits[None], temperature, top_p, seeds[7:8]) == tokens[7]
    print("The tokens have the right distribution.")


if __name__ == "__main__":
    main()
