"""Calls CUB's scan, histogram and selection on PyTorch's tensors. It compiles them with nvcc."""

import ctypes
import functools
import subprocess
import tempfile
from collections.abc import Callable

import torch

SOURCE = """
#include <cub/cub.cuh>

struct IsPositive {
  __device__ bool operator()(float x) const { return x > 0; }
};

// With no workspace, each of these only finds its size.
#define PEER(name, T) \\
  extern "C" int name(void* work, size_t& bytes, const T* x, T* y, int size, int* count, \\
                      cudaStream_t stream)
PEER(running_sum, float) { return cub::DeviceScan::InclusiveSum(work, bytes, x, y, size, stream); }
PEER(histogram, int) {
  return cub::DeviceHistogram::HistogramEven(work, bytes, x, y, 257, 0, 256, size, stream);
}
PEER(positives, float) {
  return cub::DeviceSelect::If(work, bytes, x, y, count, size, IsPositive{}, stream);
}
"""


@functools.cache
def library() -> ctypes.CDLL:
    with tempfile.NamedTemporaryFile(suffix=".so") as file:
        command = ["nvcc", "-O3", "-arch=native", "-shared", "-Xcompiler=-fPIC", "-x", "cu", "-"]
        subprocess.run([*command, "-o", file.name], input=SOURCE, text=True, check=True)
        return ctypes.CDLL(file.name)


def caller(name: str, x: torch.Tensor, y: torch.Tensor) -> Callable[[], None]:
    size, count = ctypes.c_size_t(), torch.zeros(1, dtype=torch.int32, device=x.device)

    def call(work: torch.Tensor) -> None:
        work_at, x_at, y_at, count_at = (ctypes.c_void_p(t.data_ptr()) for t in (work, x, y, count))
        stream = ctypes.c_void_p(torch.cuda.current_stream().cuda_stream)
        if library()[name](work_at, ctypes.byref(size), x_at, y_at, len(x), count_at, stream):
            raise RuntimeError(f"CUB's {name} failed")

    call(x.new_empty(0))
    return functools.partial(call, x.new_empty(size.value, dtype=torch.uint8))
