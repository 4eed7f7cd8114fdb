"""The functions of NumPy and PyTorch that are made of a few of the other operations."""

import math

from weft._core import DType, operations
from weft._errors import ArgumentError
from weft._operations import abs, exp, log, log1p, max, maximum, minimum, sigmoid, sum, where
from weft._value import Term, Value, apply, handle_of

__all__ = ["clamp", "log_softmax", "logaddexp", "relu", "sign", "softplus", "square"]


def _as_float(x: Term) -> Value:
    """Integers become the call's usual float, so that their differences do not wrap."""
    return Value(handle_of(x)) * 1.0


def _derived(result: Value, arguments: list[Term], derivatives: list[Term]) -> Value:
    """Gives a result these derivatives, in place of those of the operations that it is made of."""
    lists = (list(map(handle_of, terms)) for terms in (arguments, derivatives))
    return Value(operations.with_derivatives(handle_of(result), *lists))


def clamp(x: Term, min: "Term | None" = None, max: "Term | None" = None) -> Value:
    """Limits `x` to the bounds that are given. Where they cross, `max` wins."""
    x = Value(handle_of(x))
    if min is not None and max is not None:
        return apply("clamp", x, min, max)
    if min is not None:
        return _derived(maximum(x, min), [x, min], [x >= min, x < min])
    if max is not None:
        return _derived(minimum(x, max), [x, max], [x <= max, x > max])
    raise ArgumentError("Fusion: clamp: it has neither a min nor a max")


def relu(x: Value) -> Value:
    """Returns `x` where it is positive or NaN, and else 0."""
    return where(x <= 0, 0, x)


def softplus(x: Value, beta: Term = 1, threshold: Term = 20) -> Value:
    """Returns `log(1 + exp(beta * x)) / beta`, or `x` where that product is past `threshold`."""
    scaled = _as_float(x) * beta
    is_linear = scaled > threshold
    # An exp that overflowed would make a NaN of the gradient, even where it is not chosen.
    return where(is_linear, x, log1p(exp(where(is_linear, 0, scaled))) / beta)


def log_softmax(x: Value, axis: int) -> Value:
    """Returns the logarithm of the softmax along `axis`, without overflow on the way."""
    x = _as_float(x)
    shifted = x - max(x, axis, keepdims=True).detach()
    return shifted - log(sum(exp(shifted), axis, keepdims=True))


def logaddexp(a: Term, b: Term) -> Value:
    """Returns `log(exp(a) + exp(b))`, without overflow on the way."""
    a, b = _as_float(a), _as_float(b)
    larger, distance = maximum(a, b), abs(a - b)
    # The distance between two equal infinities is NaN.
    total = where(distance != distance, larger + math.log(2), larger + log1p(exp(-distance)))
    return _derived(total, [a, b], [sigmoid(a - b), sigmoid(b - a)])


def sign(x: Value) -> Value:
    """Returns -1, 0 or 1 in the dtype of `x`. As in NumPy, a NaN stays one."""
    if x.dtype == DType.boolean:
        return x
    is_unsigned = x.dtype.name.startswith("u")
    return where(x > 0, 1, x if is_unsigned else where(x < 0, -1, x)).detach()


def square(x: Value) -> Value:
    """Returns `x * x`."""
    return x * x
