"""The named operations on a Value. docs/fusion.md has their table."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol, TypeVar

from weft import _core
from weft._core import operations
from weft._dtypes import as_dtype
from weft._lines import cumprod, cumsum, group_by, scan, topk
from weft._operands import segments
from weft._shapes import arange, broadcast_to, flip, pad, reshape, roll, stack
from weft._value import Axis, Term, Value, apply, axes_in, handle_of


class _Reduction(Protocol):
    def __call__(
        self, x: Value, /, axis: Axis | segments = None, *, keepdims: bool = False
    ) -> Value: ...


_Function = TypeVar("_Function", bound=Callable[..., Value])


def _named(name: str, function: _Function) -> _Function:
    """Python's own errors, such as that of a missing argument, then show this name."""
    function.__name__ = function.__qualname__ = name
    return function


def _unary(name: str) -> Callable[[Term], Value]:
    return _named(name, lambda x: apply(name, x))


def _binary(name: str) -> Callable[[Term, Term], Value]:
    return _named(name, lambda a, b: apply(name, a, b))


def _over_segments(name: str, x: Value, ranges: segments, *more: float) -> Value:
    reduce = getattr(operations, f"segments {name}")
    return Value(reduce(handle_of(x), ranges.axis, handle_of(ranges.offsets), *more))


def _reduction(name: str) -> _Reduction:
    def reduce(x: Value, /, axis: Axis | segments = None, *, keepdims: bool = False) -> Value:
        if isinstance(axis, segments):
            return _over_segments(name, x, axis)
        return Value(getattr(operations, name)(handle_of(x), axes_in(axis), bool(keepdims)))

    return _named(name, reduce)


abs = _unary("abs")
acos = _unary("acos")
acosh = _unary("acosh")
asin = _unary("asin")
asinh = _unary("asinh")
atan = _unary("atan")
atanh = _unary("atanh")
cbrt = _unary("cbrt")
ceil = _unary("ceil")
conj = _unary("conj")
cos = _unary("cos")
cosh = _unary("cosh")
erf = _unary("erf")
erfc = _unary("erfc")
erfcinv = _unary("erfcinv")
erfcx = _unary("erfcx")
erfinv = _unary("erfinv")
exp = _unary("exp")
exp2 = _unary("exp2")
expm1 = _unary("expm1")
fabs = _unary("fabs")
floor = _unary("floor")
gelu = _unary("gelu")
gelu_tanh = _unary("gelu_tanh")
imag = _unary("imag")
isfinite = _unary("isfinite")
isinf = _unary("isinf")
isnan = _unary("isnan")
lgamma = _unary("lgamma")
log = _unary("log")
log10 = _unary("log10")
log1p = _unary("log1p")
log2 = _unary("log2")
logb = _unary("logb")
nearbyint = _unary("nearbyint")
real = _unary("real")
rint = _unary("rint")
# As in NumPy, a tie goes to the even neighbour. In C++ it goes away from zero.
round = _unary("rint")
rsqrt = _unary("rsqrt")
sigmoid = _unary("sigmoid")
signbit = _unary("signbit")
silu = _unary("silu")
sin = _unary("sin")
sinh = _unary("sinh")
sqrt = _unary("sqrt")
tan = _unary("tan")
tanh = _unary("tanh")
tgamma = _unary("tgamma")
trunc = _unary("trunc")
# `arg` is taken by the extra arguments of source text.
angle = _unary("arg")
logical_not = _unary("unary !")

atan2 = _binary("atan2")
copysign = _binary("copysign")
fdim = _binary("fdim")
floor_divide = _binary("floor_divide")
fmax = _binary("fmax")
fmin = _binary("fmin")
fmod = _binary("fmod")
hypot = _binary("hypot")
make_complex = _binary("make_complex")
maximum = _binary("maximum")
minimum = _binary("minimum")
nextafter = _binary("nextafter")
pow = _binary("pow")
remainder = _binary("remainder")
trunc_divide = _binary("trunc_divide")
logical_and = _binary("&&")
logical_or = _binary("||")

all = _reduction("all")
any = _reduction("any")
argmax = _reduction("argmax")
argmin = _reduction("argmin")
logsumexp = _reduction("logsumexp")
max = _reduction("max")
mean = _reduction("mean")
min = _reduction("min")
norm = _reduction("norm")
prod = _reduction("prod")
sum = _reduction("sum")


def fma(a: Term, b: Term, c: Term) -> Value:
    """Returns `a * b + c`, rounded once."""
    return apply("fma", a, b, c)


def lerp(start: Term, end: Term, weight: Term) -> Value:
    """Returns the point that is `weight` of the way from `start` to `end`."""
    return apply("lerp", start, end, weight)


def where(condition: Term, a: Term, b: Term) -> Value:
    """Returns `a` where the condition holds, and else `b`."""
    return apply("where", condition, a, b)


def var(
    x: Value, /, axis: Axis | segments = None, *, correction: float = 1, keepdims: bool = False
) -> Value:
    """Returns the variance. Its divisor is the number of elements less `correction`."""
    if isinstance(axis, segments):
        return _over_segments("var", x, axis, correction)
    return Value(operations.var(handle_of(x), axes_in(axis), correction, bool(keepdims)))


def softmax(x: Value, axis: int) -> Value:
    """Returns `exp(x)` divided by its sum along `axis`, without overflow on the way."""
    return Value(operations.softmax(handle_of(x), axis))


def dropout(x: Term, probability: Term, generator: Value) -> Value:
    """Sets each element to 0 with that probability, and scales the others to keep the mean."""
    return apply("dropout", x, probability, generator)


def random_bits(like: Value, generator: Value) -> Value:
    """Draws a u32 for each element of `like`."""
    return apply("random_bits", like, generator)


def uniform(like: Value, generator: Value, dtype: object = None) -> Value:
    """Draws from [0, 1) in `like`'s shape. By default it is f64 if `like` is, and else f32."""
    return _draw(operations.uniform, like, generator, dtype)


def normal(like: Value, generator: Value, dtype: object = None) -> Value:
    """Draws with mean 0 and variance 1. The shape and dtype are chosen as in `uniform`."""
    return _draw(operations.normal, like, generator, dtype)


def _draw(kind: Callable[..., _core.Value], like: Value, generator: Value, dtype: object) -> Value:
    wanted = None if dtype is None else as_dtype(dtype)
    return Value(kind(handle_of(like), handle_of(generator), wanted))


def cast(x: Term, dtype: object, **how: Any) -> Value:
    """Converts `x` to `dtype`, as `Value.astype` does and with its keywords."""
    return Value(handle_of(x)).astype(dtype, **how)


def bit_cast(x: Value, dtype: object) -> Value:
    """Returns the bits that a store of `x` would write, as another dtype.

    If that has another size, neighbours along the last axis are packed together or unpacked.
    """
    return Value(operations.bit_cast(handle_of(x), as_dtype(dtype)))


def call(
    entry: str, source: str, arguments: Sequence[Term], derivatives: Sequence[Term] | None = None
) -> Value:
    """Calls `entry<T>(arguments...)` of source text, where `T` is their promoted type.

    A gradient can pass through it if `derivatives` has the result's derivative by each argument.
    """
    lists = [arguments] if derivatives is None else [arguments, derivatives]
    return Value(operations.call(entry, source, *(list(map(handle_of, own)) for own in lists)))


def detach(x: Term) -> Value:
    """Has the value of `x`, but passes no gradient on to it."""
    return apply("detach", x)


def extent(x: Value, axis: int) -> Value:
    """Returns the extent of `x` along `axis`, as a scalar that is known at each call."""
    return Value(operations.extent(handle_of(x), axis))


def index_along(like: Value, axis: int) -> Value:
    """Returns each element's position along `axis`, in the shape of `like`."""
    return Value(operations.index_along(handle_of(like), axis))


def permute(x: Value, axes: Sequence[int]) -> Value:
    """Returns a view whose axis i is axis `axes[i]` of `x`."""
    return Value(operations.permute(handle_of(x), axes))


def split(x: Value, axis: int, parts: int) -> list[Value]:
    """Cuts `x` along `axis` into `parts` pieces of equal size."""
    return [Value(part) for part in operations.split(handle_of(x), axis, parts)]


def concatenate(parts: Sequence[Value], axis: int) -> Value:
    """Joins the values end to end along `axis`."""
    return Value(operations.concatenate([handle_of(part) for part in parts], axis))


def gather(x: Value, axis: int, indices: Value, fill: Term) -> Value:
    """NumPy's take_along_axis, with `fill` for an index that is negative or too large."""
    return Value(operations.gather(handle_of(x), axis, handle_of(indices), handle_of(fill)))


class FloatInfo(NamedTuple):
    max: float
    smallest_normal: float
    epsilon: float


def finfo(dtype: object) -> FloatInfo:
    """Returns the limits of a float dtype, or of a complex dtype's components."""
    return FloatInfo(*_core.finfo(as_dtype(dtype)))


# fmt: off
__all__ = [
    "abs", "acos", "acosh", "all", "angle", "any", "arange", "argmax", "argmin", "asin", "asinh",
    "atan", "atan2", "atanh", "bit_cast", "broadcast_to", "call", "cast", "cbrt", "ceil",
    "concatenate", "conj", "copysign", "cos", "cosh", "cumprod", "cumsum", "detach", "dropout",
    "erf", "erfc", "erfcinv", "erfcx", "erfinv", "exp", "exp2", "expm1", "extent", "fabs", "fdim",
    "finfo", "flip", "floor", "floor_divide", "fma", "fmax", "fmin", "fmod", "gather", "gelu",
    "gelu_tanh", "group_by", "hypot", "imag", "index_along", "isfinite", "isinf", "isnan", "lerp",
    "lgamma", "log", "log10", "log1p", "log2", "logb", "logical_and", "logical_not", "logical_or",
    "logsumexp", "make_complex", "max", "maximum", "mean", "min", "minimum", "nearbyint",
    "nextafter", "norm", "normal", "pad", "permute", "pow", "prod", "random_bits", "real",
    "remainder", "reshape", "rint", "roll", "round", "rsqrt", "scan", "sigmoid", "signbit", "silu",
    "sin", "sinh", "softmax", "split", "sqrt", "stack", "sum", "tan", "tanh", "tgamma", "topk",
    "trunc", "trunc_divide", "uniform", "var", "where",
]
# fmt: on
