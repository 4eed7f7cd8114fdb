"""What each operation should give, from NumPy in long double, mpmath and Python's integers."""

import operator

import mpmath
import numpy as np

Wide = np.longdouble
mpmath.mp.prec = 200


def precise(function, others):
    """`function` of mpmath's, wherever `others` gives None."""

    def one(x):
        if np.isnan(x):
            return x
        known = others(float(x))
        return Wide(mpmath.nstr(function(mpmath.mpf(float(x))), 25) if known is None else known)

    return lambda x: np.array([one(item) for item in x.ravel()]).reshape(x.shape)


def is_pole(x):
    return x <= 0 and (x == -np.inf or x == int(x))


def gamma_elsewhere(x):
    if x == 0 or x > 200:
        return np.copysign(np.inf, x)
    return np.nan if is_pole(x) else None


def erfcinv(x):
    with mpmath.workprec(100 - min(0, int(mpmath.log(x, 2)))):
        return mpmath.erfinv(1 - x)


def erfcx(x):
    return 1 / (x * mpmath.sqrt(mpmath.pi)) if x > 1e15 else mpmath.erfc(x) * mpmath.exp(x * x)


def within(low, high, at_low, at_high):
    return lambda x: None if low < x < high else {low: at_low, high: at_high}.get(x, np.nan)


erfc = precise(mpmath.erfc, lambda x: 1 - np.sign(x) if abs(x) > 100 else None)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def ordered_zeros(pick, sign):
    """+0 is above -0."""
    return lambda a, b: np.where((a == 0) & (b == 0), sign * (sign * a + sign * b), pick(a, b))


TRIGONOMETRIC = ("cos", "cosh", "sin", "sinh", "tan", "tanh")
INVERSE = tuple("a" + name for name in TRIGONOMETRIC)
EXPONENTIAL = ("exp", "log", "log10", "log2")

# Each has its reference, and the error that is allowed in units in the last place.
REAL_UNARY = {
    **{name: (getattr(np, name), 0) for name in ("ceil", "fabs", "floor", "rint", "trunc")},
    **{
        name: (getattr(np, name), 4)
        for name in (*TRIGONOMETRIC, *EXPONENTIAL, "cbrt", "exp2", "expm1", "log1p")
    },
    **{name: (getattr(np, "arc" + name[1:]), 4) for name in INVERSE},
    "nearbyint": (np.rint, 0),
    "round": (np.rint, 0),
    "logb": (lambda x: np.where(np.isfinite(x) & (x != 0), np.frexp(x)[1] - 1, np.log2(abs(x))), 0),
    "sqrt": (np.sqrt, 0.5),
    "rsqrt": (lambda x: 1 / np.sqrt(x), 2),
    "erf": (precise(mpmath.erf, lambda x: x if x == 0 else None), 4),
    "erfc": (erfc, 5),
    "erfcx": (precise(erfcx, lambda x: np.inf if x < -30 else None), 5),
    "erfinv": (
        precise(mpmath.erfinv, lambda x: x if x == 0 else within(-1, 1, -np.inf, np.inf)(x)),
        5,
    ),
    "erfcinv": (precise(erfcinv, within(0, 2, np.inf, -np.inf)), 6),
    "tgamma": (precise(mpmath.gamma, gamma_elsewhere), 10),
    "lgamma": (
        precise(
            lambda x: mpmath.loggamma(x).real,
            lambda x: np.inf if is_pole(x) or x == np.inf else None,
        ),
        6,
    ),
    "sigmoid": (sigmoid, 4),
    "silu": (lambda x: x * sigmoid(x), 4),
    "gelu": (lambda x: x * erfc(-x / np.sqrt(Wide(2))) / 2, 4),
    "gelu_tanh": (
        lambda x: x * sigmoid(np.sqrt(8 / np.arccos(Wide(-1))) * (x + Wide("0.044715") * x**3)),
        4,
    ),
}

# Their errors are in units of this, where the result is smaller: the formulas cancel there.
LEAST_MAGNITUDE = {
    "lgamma": lambda x: 1,
    "silu": lambda x: abs(x) * np.finfo(x.dtype).smallest_normal,
    "gelu": abs,
    "gelu_tanh": abs,
    "lerp": lambda a, b, t: (abs(a) + abs(b)) * (1 + abs(t)),
}

# These are defined by their steps in the compute type.
STEPWISE = {"lerp", "trunc_divide"}

PREDICATES = {name: getattr(np, name) for name in ("isfinite", "isinf", "isnan", "signbit")}

REAL_BINARY = {
    "add": (operator.add, 0.5),
    "sub": (operator.sub, 0.5),
    "mul": (operator.mul, 0.5),
    "truediv": (operator.truediv, 0.5),
    "atan2": (np.arctan2, 4),
    "copysign": (np.copysign, 0),
    "fdim": (lambda a, b: np.where(a <= b, 0, a - b), 0.5),
    "hypot": (np.hypot, 3),
    "pow": (np.power, 4),
    "fmod": (np.fmod, 0),
    "remainder": (np.remainder, 0.5),
    "floor_divide": (np.floor_divide, 2),
    "trunc_divide": (lambda a, b: np.trunc(a / b), 0),
    "nextafter": (np.nextafter, 0),
    "maximum": (ordered_zeros(np.maximum, 1), 0),
    "minimum": (ordered_zeros(np.minimum, -1), 0),
    "fmax": (ordered_zeros(np.fmax, 1), 0),
    "fmin": (ordered_zeros(np.fmin, -1), 0),
}

REAL_TERNARY = {
    "fma": (lambda a, b, c: a * b + c, 0.5),
    "lerp": (lambda a, b, t: np.where(t < 0.5, a + t * (b - a), b - (b - a) * (1 - t)), 2),
    "clamp": (
        lambda x, low, high: REAL_BINARY["minimum"][0](REAL_BINARY["maximum"][0](x, low), high),
        0,
    ),
    "where": (lambda condition, a, b: np.where(condition != 0, a, b), 0),
}

COMPARISONS = {name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}
LOGIC = {"logical_and": np.logical_and, "logical_or": np.logical_or}

COMPLEX_UNARY = {
    **{name: (REAL_UNARY[name][0], 8) for name in (*TRIGONOMETRIC, *INVERSE, *EXPONENTIAL, "sqrt")},
    **{name: (getattr(np, name), 0) for name in ("conj", "imag", "real")},
    "abs": (abs, 3),
    "angle": (np.angle, 4),
    "neg": (operator.neg, 0),
}
COMPLEX_BINARY = {name: (REAL_BINARY[name][0], 4) for name in ("add", "sub", "mul", "truediv")}


def truncated_quotient(a, b):
    return 0 if b == 0 else abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def integer_operations(bits):
    """Of Python's integers. Their results are still to wrap."""

    def power(a, b):
        return pow(a, b, 2**bits) if b >= 0 else (a ** (b % 2) if abs(a) == 1 else 0)

    return {
        **{name: getattr(operator, name) for name in ("add", "sub", "mul", "and_", "or_", "xor")},
        "floor_divide": lambda a, b: a // b if b else 0,
        "remainder": lambda a, b: a % b if b else 0,
        "trunc_divide": truncated_quotient,
        "fmod": lambda a, b: a - b * truncated_quotient(a, b) if b else 0,
        "pow": power,
        "lshift": lambda a, b: a << b if 0 <= b < bits else 0,
        "rshift": lambda a, b: a >> (b if 0 <= b < bits else bits),
        **dict.fromkeys(["maximum", "fmax"], max),
        **dict.fromkeys(["minimum", "fmin"], min),
    }
