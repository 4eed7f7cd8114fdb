"""Decodes the 4-bit weights of ggml's Q4_0 and of AWQ, each in one kernel."""

import torch

import weft
from weft import Value


@weft.fuse
def from_q4_0(rows: Value) -> Value:
    """A block is 18 bytes: an f16 scale, and then a byte with elements j and j + 16 for each j."""
    blocks = rows.reshape(rows.shape[0], -1, 18)
    scales = weft.bit_cast(blocks[..., :2], "f16")
    pairs = weft.bit_cast(blocks[..., 2:], "u4").reshape(rows.shape[0], -1, 16, 2)
    codes = weft.concatenate([pairs[..., 0], pairs[..., 1]], -1)
    return ((codes.astype("f32") - 8) * scales).reshape(rows.shape[0], -1)


def awq_columns(words: Value) -> Value:
    """The eight halves of bytes in an int32 are its four even columns, and then its odd ones."""
    codes = weft.bit_cast(words, "u4").reshape(words.shape[0], -1, 2, 4)
    return weft.permute(codes, (0, 1, 3, 2)).reshape(words.shape[0], -1).astype("f16")


@weft.fuse
def from_awq(qweight: Value, qzeros: Value, scales: Value) -> Value:
    """Each group of rows has a row of zero points and a row of scales."""
    groups = awq_columns(qweight).reshape(scales.shape[0], -1, scales.shape[1])
    weights = (groups - awq_columns(qzeros)[:, None]) * scales[:, None]
    return weights.reshape(qweight.shape[0], -1)


def awq_words(codes: torch.Tensor) -> torch.Tensor:
    shuffled = codes.unflatten(1, (-1, 8))[..., [0, 2, 4, 6, 1, 3, 5, 7]]
    return (shuffled << (4 * torch.arange(8))).sum(-1).int()


def main() -> None:
    torch.set_default_device("cuda" if torch.cuda.is_available() else "cpu")
    torch.manual_seed(0)
    codes = torch.randint(16, (256, 512))

    blocks, steps = codes.unflatten(1, (-1, 32)).byte(), torch.randn(256, 16, 1).half()
    stored = torch.cat([steps.view(torch.uint8), blocks[..., :16] | blocks[..., 16:] << 4], -1)
    assert torch.equal(from_q4_0(stored.flatten(1)), ((blocks - 8.0) * steps).flatten(1))

    zeros, scales = torch.randint(16, (2, 512)), torch.rand(2, 512).half()
    expected = (codes - zeros.repeat_interleave(128, 0)) * scales.repeat_interleave(128, 0)
    assert torch.equal(from_awq(awq_words(codes), awq_words(zeros), scales), expected)
    print("Both layouts decode to the right weights.")


if __name__ == "__main__":
    main()
