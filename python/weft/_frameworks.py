"""What weft needs of each array library. One is imported only when an array of its own arrives."""

import functools
import sys
from collections.abc import Callable
from typing import Any

from weft._core import DType
from weft._dtypes import STANDARD_NAMES, as_dtype
from weft._errors import ArgumentError


class Framework:
    """Any producer of DLPack. src/framework.cpp reads these members."""

    exchange_table: object = None
    has_lazy_signs = False
    is_immutable = False
    # The handle of the current stream on a GPU.
    stream: Callable[[int], int] | None = None
    # A new array like another. Its shape and its dtype are None where they are the same.
    empty: Callable[[Any, list[int] | None, DType | None], Any] | None = None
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
        empty_like = torch.empty_like

        def empty(like: Any, shape: list[int] | None, dtype: DType | None) -> Any:
            if dtype is None:
                return empty_like(like) if shape is None else like.new_empty(shape)
            own = getattr(torch, STANDARD_NAMES[dtype])
            return (
                empty_like(like, dtype=own) if shape is None else like.new_empty(shape, dtype=own)
            )

        self.empty = empty

    def export(self, array: Any) -> object:
        return self._to_dlpack(array)


@functools.cache
def _numpy_dtype(dtype: DType) -> Any:
    import numpy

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

        self._empty_like: Callable[..., Any] = functools.partial(numpy.empty_like, subok=False)
        self.empty = self._empty

    def _empty(self, like: Any, shape: list[int] | None, dtype: DType | None) -> Any:
        own = None if dtype is None else _numpy_dtype(dtype)
        return self._empty_like(like, own, "K" if shape is None else "C", shape=shape)

    def _capsule(self, array: Any) -> object:
        return super().export(array)

    def export(self, array: Any) -> object:
        dtype = array.dtype
        # Those of ml_dtypes, which are added to NumPy and which it does not export.
        if dtype.isbuiltin == 2:
            stands_for = as_dtype(dtype)
            return self._capsule(array.view(f"u{dtype.itemsize}")), stands_for
        return self._capsule(array)


class CuPy(NumPy):
    def __init__(self) -> None:
        import cupy

        self._empty_like = cupy.empty_like
        self._current_gpu = cupy.cuda.runtime.getDevice
        self.empty = self._empty_on_its_gpu
        self.stream = lambda gpu: cupy.cuda.get_current_stream(gpu).ptr

    def _empty_on_its_gpu(self, like: Any, shape: list[int] | None, dtype: DType | None) -> Any:
        if like.device.id == self._current_gpu():
            return self._empty(like, shape, dtype)
        with like.device:
            return self._empty(like, shape, dtype)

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
