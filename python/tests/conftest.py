"""The `arrays` fixture runs a test with each framework and device that is present."""

import os

import numpy as np
import pytest

# Else JAX takes most of a GPU's memory.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


class NumPyArrays:
    is_gpu = False

    def __call__(self, values, dtype=None):
        """An array of this framework's, from NumPy's values and the name of a dtype."""
        if dtype == "bfloat16" or str(dtype).startswith("float8"):
            dtype = getattr(pytest.importorskip("ml_dtypes"), dtype)
        return np.array(values).astype(dtype or np.asarray(values).dtype)

    def values(self, array):
        """As NumPy's, with the floats that it lacks widened."""
        return array.astype(np.float32) if array.dtype.isbuiltin == 2 else array

    def dtype(self, array):
        return str(array.dtype).removeprefix("torch.")


class CuPyArrays(NumPyArrays):
    is_gpu = True

    def __init__(self):
        self.cupy = pytest.importorskip("cupy")

    def __call__(self, values, dtype=None):
        host = super().__call__(values, dtype)
        if host.dtype.isbuiltin == 2:
            return self.cupy.asarray(host.view(f"u{host.itemsize}")).view(host.dtype)
        return self.cupy.asarray(host)

    def values(self, array):
        if array.dtype.isbuiltin == 2:
            return super().values(array.view(f"u{array.itemsize}").get().view(array.dtype))
        return array.get(order="A")


class TorchArrays(NumPyArrays):
    def __init__(self, device):
        self.torch = pytest.importorskip("torch")
        self.device = device
        self.is_gpu = device == "cuda"
        if self.is_gpu and not self.torch.cuda.is_available():
            pytest.skip("PyTorch has no GPU")

    def __call__(self, values, dtype=None):
        tensor = self.torch.from_numpy(np.array(values))
        return tensor.to(getattr(self.torch, dtype) if dtype else tensor.dtype).to(self.device)

    def values(self, array):
        host = array.detach().cpu()
        return (host.float() if host.is_floating_point() and host.itemsize < 4 else host).numpy()


MAKERS = {
    "numpy": NumPyArrays,
    "torch_cpu": lambda: TorchArrays("cpu"),
    "torch_gpu": lambda: TorchArrays("cuda"),
    "cupy": CuPyArrays,
}


@pytest.fixture(params=MAKERS)
def arrays(request):
    return MAKERS[request.param]()


@pytest.fixture(params=["numpy", "cupy"])
def numpy_like(request):
    """One for the CPU and one for a GPU, both with negative strides."""
    return MAKERS[request.param]()


@pytest.fixture(params=["torch_cpu", "torch_gpu"])
def tensors(request):
    return MAKERS[request.param]()


@pytest.fixture
def torch_gpu():
    return MAKERS["torch_gpu"]().torch


@pytest.fixture
def random():
    return np.random.default_rng(1)


def pytest_addoption(parser):
    parser.addoption(
        "--worst-errors", action="store_true", help="print each function's worst error"
    )


def pytest_terminal_summary(terminalreporter, config):
    if config.getoption("--worst-errors"):
        import errors

        for line in errors.table():
            terminalreporter.write_line(line)
