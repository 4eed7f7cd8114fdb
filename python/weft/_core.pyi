import enum
from collections.abc import Callable, Sequence
from typing import Any

version: str
backend: str
# The C++ functions on a Value, by name.
operations: Any

class DType(enum.Enum):
    boolean = 0
    i8 = 1
    i16 = 2
    i32 = 3
    i64 = 4
    u8 = 5
    u16 = 6
    u32 = 7
    u64 = 8
    f16 = 9
    bf16 = 10
    f32 = 11
    f64 = 12
    c32 = 13
    c64 = 14
    c128 = 15
    e4m3fn = 16
    e5m2 = 17
    e4m3fnuz = 18
    e5m2fnuz = 19
    e2m1 = 20
    e8m0 = 21
    i4 = 22
    u4 = 23

# Each dtype's name in NumPy, PyTorch and JAX.
standard_names: dict[DType, str]

class Target:
    @property
    def architecture(self) -> str: ...
    @property
    def native_e4m3(self) -> DType: ...
    @property
    def native_e5m2(self) -> DType: ...

class CacheCounters:
    @property
    def compiles(self) -> int: ...
    @property
    def memory_hits(self) -> int: ...
    @property
    def disk_hits(self) -> int: ...

class Value:
    @property
    def dtype(self) -> DType: ...
    @property
    def rank(self) -> int: ...
    @property
    def has_value(self) -> bool: ...

class Options:
    compute_type: DType | None
    fast_math: bool
    batch_invariant: bool
    dependent_launch: bool

class Plan:
    def explain(self) -> str: ...
    def source(self) -> str: ...
    @property
    def kernels(self) -> int: ...
    @property
    def launches(self) -> int: ...
    @property
    def bytes_moved(self) -> int: ...

class Placeholder:
    def __init__(self, dtype: DType, shape: Sequence[int], /) -> None: ...

class Function:
    @property
    def name(self) -> str: ...
    @property
    def has_backward(self) -> bool: ...
    @property
    def wanted_gradients(self) -> list[bool] | None: ...
    def backward(self, inputs: int, wanted: int, statistics: int, /) -> Function: ...
    def saving(
        self, inputs: tuple[object, ...], wanted: int, may_add_results: bool, /
    ) -> tuple[Function, int, int]: ...
    def results(
        self,
        inputs: tuple[object, ...],
        dtypes: Sequence[DType] | None,
        axes: object,
        keepdims: bool,
        gpu: int,
        /,
    ) -> list[tuple[DType, list[list[int]], bool]]: ...
    def outline(self, inputs: tuple[object, ...], /) -> tuple[list[Any], list[int], object]: ...
    def call(
        self,
        inputs: tuple[object, ...],
        out: object,
        dtypes: Sequence[DType] | None,
        axes: object,
        keepdims: bool,
        /,
    ) -> Any: ...
    def plan(
        self,
        inputs: tuple[object, ...],
        out: object,
        dtypes: Sequence[DType] | None,
        axes: object,
        keepdims: bool,
        target: str | None,
        /,
    ) -> Plan: ...
    def draws(self, inputs: tuple[object, ...], /) -> int: ...

def jit_map(entry: str, source: str, outputs: int, options: Options, /) -> Function: ...
def jit_reduce(entry: str, source: str | None, outputs: int, options: Options, /) -> Function: ...
def jit_scan(entry: str, source: str | None, outputs: int, options: Options, /) -> Function: ...
def fusion(
    name: str, trace: Callable[[list[Value]], list[Value]], options: Options, /
) -> Function: ...
def adapted(
    name: str, adapt: Callable[[list[tuple[DType, int, bool]]], Function], /
) -> Function: ...
def constant(number: object, /) -> Value: ...
def finfo(dtype: DType, /) -> tuple[float, float, float]: ...
def target(name_or_array: object, /) -> Target: ...
def warm_up(folder: bytes, first: int, last: int, plan_for: Callable[[int], Plan], /) -> int: ...
def cache_counters() -> CacheCounters: ...
