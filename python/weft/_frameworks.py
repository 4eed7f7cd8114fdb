"""What weft needs of each array library. One is imported only when an array of its own arrives."""

import functools
import sys
from collections.abc import Callable, Sequence
from typing import Any

from weft._core import DType, Function
from weft._dtypes import as_dtype, numpy_dtype, torch_dtype
from weft._errors import ArgumentError

Shape = tuple[int, ...]
# A function that makes a row-major array from its shape, its strides and the pair's second item.
Allocator = tuple[Callable[[Shape, Shape, Any], Any], object]

# The `isbuiltin` of the dtypes of ml_dtypes, which NumPy does not export.
_ADDED_TO_NUMPY = 2


class Framework:
    """Any producer of DLPack. src/framework.cpp reads these members."""

    exchange_table: object = None
    has_lazy_signs = False
    is_immutable = False
    # Whether its arrays of 4-bit elements count pairs of them. Else each element has a byte.
    counts_pairs = False
    # Whether what it allocates during a capture stays with the graph, even once it is dropped.
    allocates_for_graphs = False
    # Returns the handle of the current stream on a GPU.
    stream: Callable[[int], int] | None = None
    # Returns the allocator for a GPU's index, or -1 for the CPU, and a dtype. The result is kept.
    allocator: Callable[[int, DType], Allocator] | None = None
    # Returns a new array with another's shape and order in memory.
    empty_like: Callable[[Any, DType], Any] | None = None
    note_writes: Callable[[Any], None] | None = None
    # Raises the reason why an array cannot be used. It is called only when one is in doubt.
    check: Callable[[Any], None] | None = None
    # If one of these returns a true value, `check` is called for all of a call's arrays.
    watchers: Sequence[Callable[[], object]] = ()
    # The next three are set where arrays can require gradients.
    is_recording: Callable[[], bool] | None = None
    record_gradients: Callable[[Function, Any, Any, int, int, int], Any] | None = None
    guard_gradients: Callable[[str, list[Any], list[Any]], Callable[[], None] | None] | None = None

    def export(self, array: Any) -> object:
        """Returns a capsule, or a pair of one and the dtype that its bits stand for."""
        try:
            return array.__dlpack__(max_version=(1, 1), copy=False)
        except TypeError:
            return array.__dlpack__()

    def gpu_of(self, managed_array: Any) -> int:
        return 0

    def adopt(self, like: Any, result: object) -> Any:
        """Where there is no `allocator`, turns a result in weft's memory into an array."""
        if not hasattr(like, "__array_namespace__"):
            kind = type(like).__name__
            raise ArgumentError(f"weft cannot make a new {kind}, so the results need out=")
        return like.__array_namespace__().from_dlpack(result)


class Jax(Framework):
    is_immutable = True


def is_being_compiled() -> bool:
    """Whether torch.compile is reading the caller's code, in place of running it."""
    torch = sys.modules.get("torch")
    try:
        return torch is not None and torch.compiler.is_dynamo_compiling()
    except AttributeError:
        # PyTorch is still being imported, or is older than 2.3.
        return False


def _torch_allocator(gpu: int, dtype: DType) -> Allocator:
    import torch

    device = torch.device("cpu") if gpu < 0 else torch.device("cuda", gpu)
    # Inductor's code allocates with this, on the current GPU. It skips the dispatcher, which takes
    # most of an allocation's time.
    guards = getattr(getattr(torch._C, "_dynamo", None), "guards", None)
    direct = getattr(guards, f"_empty_strided_{device.type}", None)
    if direct is not None and (gpu < 0 or torch.cuda.device_count() == 1):
        return direct, torch_dtype(dtype)

    def empty(shape: Shape, strides: Shape, own: Any) -> Any:
        if direct is not None and torch._C._cuda_getDevice() == gpu:
            return direct(shape, strides, own)
        return torch.empty(shape, dtype=own, device=device)

    return empty, torch_dtype(dtype)


class Torch(Framework):
    has_lazy_signs = True
    counts_pairs = True
    allocates_for_graphs = True

    def __init__(self) -> None:
        import torch

        from weft import _torch_autograd, _torch_guards

        # Every call asks this, and PyTorch's own function answers sooner than weft's.
        global is_being_compiled
        is_being_compiled = getattr(torch.compiler, "is_dynamo_compiling", is_being_compiled)
        self.check = _torch_guards.check
        self.watchers = _torch_guards.WATCHERS
        self.is_recording = torch.is_grad_enabled
        self.record_gradients = _torch_autograd.record_gradients
        self.guard_gradients = _torch_guards.guard_gradients
        # The table's stream is untried on ROCm, where PyTorch's streams pose as CUDA's.
        if torch.version.hip is None:
            self.exchange_table = getattr(torch.Tensor, "__dlpack_c_exchange_api__", None)
        self.stream = lambda gpu: torch.cuda.current_stream(gpu).cuda_stream
        # Autograd must see that a saved tensor has changed.
        self.note_writes = torch.autograd.graph.increment_version
        self._to_dlpack = torch.utils.dlpack.to_dlpack
        self.allocator = _torch_allocator
        self.empty_like = lambda like, dtype: torch.empty_like(like, dtype=torch_dtype(dtype))

    def export(self, array: Any) -> object:
        return self._to_dlpack(array)


class NumPy(Framework):
    def __init__(self) -> None:
        import numpy

        def empty(shape: Shape, _: Shape, own: Any) -> Any:
            return numpy.empty(shape, own)

        self.allocator = lambda _, dtype: (empty, numpy_dtype(dtype))
        self.empty_like = lambda like, dtype: numpy.empty_like(
            like, numpy_dtype(dtype), subok=False
        )

    def _capsule(self, array: Any) -> object:
        return super().export(array)

    def export(self, array: Any) -> object:
        dtype = array.dtype
        if dtype.isbuiltin == _ADDED_TO_NUMPY:
            stands_for = as_dtype(dtype)
            return self._capsule(array.view(f"u{dtype.itemsize}")), stands_for
        return self._capsule(array)


class MaskedNumPy(NumPy):
    def export(self, array: Any) -> object:
        raise ArgumentError("its mask would be ignored; pass its filled() or its data")


class CuPy(NumPy):
    def __init__(self) -> None:
        import cupy

        current_gpu = cupy.cuda.runtime.getDevice
        current_stream = cupy.cuda.get_current_stream

        def empty(make: Callable[..., Any], gpu: int, model: Any, _: object, own: Any) -> Any:
            if gpu != current_gpu():
                with cupy.cuda.Device(gpu):
                    return empty(make, gpu, model, None, own)
            # CuPy can view an array as fp8, but not make one.
            if own.isbuiltin == _ADDED_TO_NUMPY:
                return make(model, f"u{own.itemsize}").view(own)
            return make(model, own)

        self.allocator = lambda gpu, dtype: (
            functools.partial(empty, cupy.ndarray, gpu),
            numpy_dtype(dtype),
        )
        self.empty_like = lambda like, dtype: empty(
            cupy.empty_like, like.device.id, like, None, numpy_dtype(dtype)
        )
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
    """Returns the framework of an array type, or None for any other type."""
    if not hasattr(given, "__dlpack__") or _is_subclass(given, "numpy", "generic"):
        return None
    if given.__module__.partition(".")[0] in ("jax", "jaxlib"):
        return _instance(Jax)
    known = (
        ("torch", "Tensor", Torch),
        ("numpy.ma", "MaskedArray", MaskedNumPy),
        ("numpy", "ndarray", NumPy),
        ("cupy", "ndarray", CuPy),
    )
    kinds = (kind for module, name, kind in known if _is_subclass(given, module, name))
    return _instance(next(kinds, Framework))


def call_otherwise(function: Function, *arguments: Any) -> Any:
    """Makes a call that has been refused, if a framework has a way. Else gives NotImplemented."""
    if sys.modules.get("torch") is None:
        return NotImplemented
    from weft import _torch_refused

    return _torch_refused.call_otherwise(function, *arguments)


def call_in_graph(function: object, owner: object, /, *inputs: object, **named: object) -> Any:
    """Is what torch.compile reads in place of a call. A method has an `owner`."""
    from weft import _torch_compile

    return _torch_compile.call(function, owner, *inputs, **named)
