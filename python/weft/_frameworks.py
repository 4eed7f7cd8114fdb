"""What weft needs of each array library. One is imported only when an array of its own arrives."""

import functools
import sys
from collections.abc import Callable
from typing import Any

from weft._core import DType
from weft._dtypes import STANDARD_NAMES, as_dtype
from weft._errors import ArgumentError

Shape = tuple[int, ...]

# The `isbuiltin` of the dtypes of ml_dtypes, which NumPy does not export.
_ADDED_TO_NUMPY = 2


class Framework:
    """Any producer of DLPack. src/framework.cpp reads these members."""

    exchange_table: object = None
    has_lazy_signs = False
    is_immutable = False
    # The handle of the current stream on a GPU.
    stream: Callable[[int], int] | None = None
    # A new row-major array on another's device, from its shape, strides and DType's value.
    empty: Callable[[Any, Shape, Shape, int], Any] | None = None
    # The same, with the other's shape and order in memory.
    empty_like: Callable[[Any, int], Any] | None = None
    note_writes: Callable[[Any], None] | None = None

    def export(self, array: Any) -> object:
        """A capsule, or a pair of one and the dtype that its bits stand for."""
        try:
            return array.__dlpack__(max_version=(1, 1), copy=False)
        except TypeError:
            return array.__dlpack__()

    def gpu_of(self, managed_array: Any) -> int:
        return 0

    def adopt(self, like: Any, result: object) -> Any:
        """Where there is no `empty`, turns a result in weft's memory into an array."""
        if not hasattr(like, "__array_namespace__"):
            kind = type(like).__name__
            raise ArgumentError(f"weft cannot make a new {kind}, so the results need out=")
        return like.__array_namespace__().from_dlpack(result)


class Jax(Framework):
    is_immutable = True


class Torch(Framework):
    has_lazy_signs = True

    def __init__(self) -> None:
        import torch

        # The table's stream is untried on ROCm, where PyTorch's streams pose as CUDA's.
        if torch.version.hip is None:
            self.exchange_table = getattr(torch.Tensor, "__dlpack_c_exchange_api__", None)
        self.stream = lambda gpu: torch.cuda.current_stream(gpu).cuda_stream
        # Autograd must see that a saved tensor has changed.
        self.note_writes = torch.autograd.graph.increment_version
        self._to_dlpack = torch.utils.dlpack.to_dlpack
        dtypes = [getattr(torch, STANDARD_NAMES[dtype], None) for dtype in DType]
        # What Inductor's code allocates with. They skip the dispatcher, which is most of the time.
        guards = getattr(getattr(torch._C, "_dynamo", None), "guards", None)
        on_cpu = getattr(guards, "_empty_strided_cpu", None)
        on_current_gpu = getattr(guards, "_empty_strided_cuda", None)
        current_gpu = getattr(torch._C, "_cuda_getDevice", torch.cuda.current_device)

        def empty(like: Any, shape: Shape, strides: Shape, dtype: int) -> Any:
            gpu = like.get_device()
            direct = on_cpu if gpu < 0 else on_current_gpu if gpu == current_gpu() else None
            if direct is None:
                return like.new_empty(shape, dtype=dtypes[dtype])
            return direct(shape, strides, dtypes[dtype])

        self.empty = empty
        self.empty_like = lambda like, dtype: torch.empty_like(like, dtype=dtypes[dtype])

    def export(self, array: Any) -> object:
        return self._to_dlpack(array)


@functools.cache
def _numpy_dtype(value: int) -> Any:
    import numpy

    dtype = DType(value)
    name = STANDARD_NAMES[dtype]
    if hasattr(numpy, name) or dtype is DType.boolean:
        return numpy.dtype(name)
    try:
        import ml_dtypes

        return numpy.dtype(getattr(ml_dtypes, name))
    except (ImportError, AttributeError):
        raise ArgumentError(f"a result is {name}, for which NumPy needs ml_dtypes") from None


class NumPy(Framework):
    def __init__(self) -> None:
        import numpy

        self.empty = lambda like, shape, strides, dtype: numpy.empty(shape, _numpy_dtype(dtype))
        self.empty_like = lambda like, dtype: numpy.empty_like(
            like, _numpy_dtype(dtype), subok=False
        )

    def _capsule(self, array: Any) -> object:
        return super().export(array)

    def export(self, array: Any) -> object:
        dtype = array.dtype
        if dtype.isbuiltin == _ADDED_TO_NUMPY:
            stands_for = as_dtype(dtype)
            return self._capsule(array.view(f"u{dtype.itemsize}")), stands_for
        return self._capsule(array)


class CuPy(NumPy):
    def __init__(self) -> None:
        import cupy

        current_gpu = cupy.cuda.runtime.getDevice
        current_stream = cupy.cuda.get_current_stream

        def allocate(make: Callable[..., Any], model: Any, like: Any, value: int) -> Any:
            if like.device.id != current_gpu():
                with like.device:
                    return allocate(make, model, like, value)
            dtype = _numpy_dtype(value)
            # CuPy can view an array as fp8, but not make one.
            if dtype.isbuiltin == _ADDED_TO_NUMPY:
                return make(model, f"u{dtype.itemsize}").view(dtype)
            return make(model, dtype)

        self.empty = lambda like, shape, strides, dtype: allocate(cupy.ndarray, shape, like, dtype)
        self.empty_like = lambda like, dtype: allocate(cupy.empty_like, like, like, dtype)
        self.stream = lambda gpu: current_stream(gpu).ptr

    def _capsule(self, array: Any) -> object:
        # No wait is needed, since weft uses CuPy's own stream.
        return array.__dlpack__(stream=-1)

    def gpu_of(self, managed_array: Any) -> int:
        return int(managed_array.device.id)


@functools.cache
def _instance(kind: type[Framework]) -> Framework:
    return kind()


def _is_subclass(given: type, module: str, name: str) -> bool:
    base = getattr(sys.modules.get(module), name, None)
    return base is not None and issubclass(given, base)


def of(given: type) -> Framework | None:
    """None for a type that is no array."""
    if not hasattr(given, "__dlpack__") or _is_subclass(given, "numpy", "generic"):
        return None
    if given.__module__.partition(".")[0] in ("jax", "jaxlib"):
        return _instance(Jax)
    known = (("torch", "Tensor", Torch), ("numpy", "ndarray", NumPy), ("cupy", "ndarray", CuPy))
    kinds = (kind for module, name, kind in known if _is_subclass(given, module, name))
    return _instance(next(kinds, Framework))
