"""Builds swish.cpp against the installed weft package, and checks it against PyTorch."""

from pathlib import Path

import torch
from torch.utils import cpp_extension

from weft import extension


def build(for_gpu: bool) -> None:
    stable_abi = "-DTORCH_TARGET_VERSION=0x020a000000000000"
    cpp_extension.load(
        name="weft_example",
        sources=[str(Path(__file__).with_name("swish.cu" if for_gpu else "swish.cpp"))],
        extra_include_paths=[extension.include_dir()],
        extra_cflags=[*extension.cxx_flags(), "-O3", stable_abi],
        extra_cuda_cflags=[*extension.gpu_flags(), "-O3", stable_abi, "-DUSE_CUDA"],
        extra_ldflags=extension.link_flags(),
        is_python_module=False,
    )


def check(x: torch.Tensor, y: torch.Tensor) -> None:
    wide = x.double()
    torch.testing.assert_close(y, (wide * torch.sigmoid(1.5 * wide)).to(x.dtype))


def main() -> None:
    device = "cuda" if torch.cuda.is_available() else "cpu"
    build(device == "cuda")
    swish = torch.ops.weft_example.swish
    for dtype in (torch.float32, torch.bfloat16):
        x = torch.randn(300, 1001, dtype=dtype, device=device).T[::2]
        check(x, swish(x, 1.5))

    if device == "cuda":
        # A graph records only what goes on the current stream.
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            y = swish(x, 1.5)
        x.normal_()
        graph.replay()
        check(x, y)
    print(f"swish on {device}: correct")


if __name__ == "__main__":
    main()
