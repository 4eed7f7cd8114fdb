"""Multiplies a matrix of compressed sparse rows (CSR) by a vector."""

import torch

import weft
from weft import Value


@weft.fuse
def row_sums(values: Value, picked: Value, row_starts: Value) -> Value:
    return weft.sum(values * picked, weft.segments(0, row_starts))


def product(matrix: torch.Tensor, x: torch.Tensor) -> torch.Tensor:
    picked = weft.indexed(x, 0, matrix.col_indices())
    return row_sums(matrix.values(), picked, matrix.crow_indices())


def main() -> None:
    torch.set_default_device("cuda" if torch.cuda.is_available() else "cpu")
    torch.manual_seed(0)
    # The rows run from empty to full.
    density = torch.linspace(0, 1, 300)[:, None] ** 8
    dense = torch.randn(300, 5000) * (torch.rand(300, 5000) < density)
    x = torch.randn(5000)
    torch.testing.assert_close(product(dense.to_sparse_csr(), x), dense @ x, rtol=1e-4, atol=1e-3)
    print("The product is right.")


if __name__ == "__main__":
    main()
