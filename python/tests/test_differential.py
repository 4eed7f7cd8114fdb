"""Every operation on every dtype, with special values and random layouts, against reference.py."""

import functools
import itertools
import operator

import numpy as np
import pytest

import weft

ml_dtypes = pytest.importorskip("ml_dtypes")
pytest.importorskip("mpmath")

import errors  # noqa: E402
import reference  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def dtypes(usual, others):
    exhaustive = [pytest.param(name, marks=pytest.mark.exhaustive) for name in others.split()]
    return pytest.mark.parametrize("dtype", usual.split() + exhaustive)


FP8 = "float8_e4m3fn float8_e5m2 float8_e4m3fnuz float8_e5m2fnuz"
INTEGERS = "int16 int32 int64 uint8 uint16 uint32"
SHAPE = (6, 10, 17)
COUNT = int(np.prod(SHAPE))


def special_values(dtype):
    if np.dtype(dtype).kind in "iu":
        info = np.iinfo(dtype)
        near = (info.min, info.min + 1, info.max, info.max - 1, info.bits - 1, info.bits)
        return np.array([*near, *(n for n in (-7, -2, -1, 0, 1, 2, 3) if n >= info.min)], dtype)
    info = ml_dtypes.finfo(dtype)
    edges = (info.smallest_subnormal, info.smallest_normal, info.max)
    positive = np.array([0, 0.5, 1, 1.5, 2, 2.5, 3, np.inf, *map(float, edges)])
    return np.array([*positive, *-positive, np.nan]).astype(dtype)


def random_values(random, dtype):
    """Half of a few digits, and half of any size."""
    kind = np.dtype(dtype).kind
    if kind == "b":
        return random.random(COUNT) < 0.5
    if kind == "c":
        sizes = 10 ** random.uniform(-6, 1.5, (2, COUNT))
        parts = sizes * random.choice([-1, 1], sizes.shape)
        return (parts[0] + 1j * parts[1]).astype(dtype)
    usual = (random.normal(size=COUNT) * random.choice([0.5, 2, 30], COUNT)).astype(dtype)
    any_bits = np.frombuffer(random.bytes(usual.nbytes), dtype)
    return np.where(random.random(COUNT) < 0.5, usual, any_bits)


@functools.cache
def operands(dtype, arity):
    """They start with every pair of special values."""
    random = np.random.default_rng(arity)
    columns = [random_values(random, dtype) for _ in range(arity)]
    if np.dtype(dtype).kind not in "bc":
        special = special_values(dtype)
        combined = [*np.meshgrid(*[special] * min(arity, 2)), random.choice(special, 500)]
        for column, start in zip(columns, combined, strict=False):
            column[: start.size] = start.ravel()
    return [column.reshape(SHAPE) for column in columns]


def in_random_layout(arrays, random, values):
    """Permuted, stepped, flipped and misaligned, each by chance."""
    order = random.permutation(values.ndim)
    steps = random.choice([1, 1, 2, -1], values.ndim)
    start = int(random.integers(2))
    extents = [abs(step) * extent + start for step, extent in zip(steps, values.shape, strict=True)]

    def view_in(memory):
        whole = memory.transpose(np.argsort(order).tolist())[(slice(start, None),) * values.ndim]
        return whole[tuple(slice(None, None, int(step)) for step in steps)]

    memory = np.zeros([extents[axis] for axis in order], values.dtype)
    view_in(memory)[...] = values
    return view_in(arrays(memory))


def evaluate(arrays, random, names, inputs):
    """Each name's dtype and values. A name is weft's, or else that of one of Python's operators."""
    given = [in_random_layout(arrays, random, values) for values in inputs]
    functions = [getattr(weft, name, None) or getattr(operator, name) for name in names]
    results = []
    for first in range(0, len(names), 28):
        some = functions[first : first + 28]
        made = weft.fuse(lambda *values, some=some: [f(*values) for f in some])(*given)
        results += made if len(some) > 1 else [made]
    return {n: (arrays.dtype(r), arrays.values(r)) for n, r in zip(names, results, strict=True)}


def first_fault(name, is_wrong, inputs, found, expected):
    """A list of none or one."""
    return [
        f"{name}{tuple(x[i].item() for x in inputs)} gave {found[i]!r}, not {expected[i]!r}"
        for i in map(tuple, np.argwhere(is_wrong)[:1])
    ]


def in_compute_type(dtype, arity):
    is_own = np.dtype(dtype).kind in "fc" and np.dtype(dtype).itemsize >= 4
    return [x if is_own else x.astype("float32") for x in operands(dtype, arity)]


@functools.cache
def exact_results(dtype, arity, name, function):
    wide = np.clongdouble if np.dtype(dtype).kind == "c" else np.longdouble
    inputs = [
        x if name in reference.STEPWISE else x.astype(wide) for x in in_compute_type(dtype, arity)
    ]
    exact = function(*(operands(dtype, arity) if name == "nextafter" else inputs))
    exact = arrays_of_numpys_own(exact)
    return exact.astype(np.promote_types(exact.dtype, np.longdouble))


def saturated(exact, stored):
    """As an fp8 result is stored. Only e5m2 has infinities, and keeps those of its compute type."""
    largest = float(ml_dtypes.finfo(stored).max)
    computed = exact.astype("float32")
    is_kept = np.isinf(computed) & (stored == "float8_e5m2")
    return np.where(is_kept, computed, np.clip(exact, -largest, largest))


def inexact_faults(arrays, name, result, dtype, arity, function, allowed):
    stored, found = result
    exact = exact_results(dtype, arity, name, function)
    computed = stored if np.dtype(stored).itemsize >= 4 else "float32"
    least = reference.LEAST_MAGNITUDE.get(name, lambda *_: 0)(*in_compute_type(dtype, arity))
    if stored.startswith("float8"):
        exact = saturated(exact, stored)
    units = errors.errors_in_units(found, exact, stored, least)
    if stored != computed:
        allowed = 0.5 + allowed * float(np.finfo(computed).eps) / float(ml_dtypes.finfo(stored).eps)
    elif stored == dtype and np.dtype(dtype).kind == "f":
        errors.record(name, arrays.is_gpu, dtype, units.max())
    # The reference itself is rounded to 64 bits.
    is_wrong = units > (allowed and allowed + 2**-10)
    if np.isrealobj(exact) and not stored.endswith("fnuz"):
        is_wrong |= (exact == 0) & (found == 0) & (np.signbit(found) != np.signbit(exact))
    return first_fault(name, is_wrong, operands(dtype, arity), found, exact)


def check(arrays, random, dtype, arity, inexact, exact, dtype_of):
    """`exact` has functions of the operands themselves."""
    inputs = operands(dtype, arity)
    results = evaluate(arrays, random, [*inexact, *exact], inputs)
    assert {name: results[name][0] for name in results} == {
        name: dtype_of(name) for name in results
    }
    faults = []
    for name, (function, allowed) in inexact.items():
        faults += inexact_faults(arrays, name, results[name], dtype, arity, function, allowed)
    for name, function in exact.items():
        found, expected = results[name][1], function(*map(arrays_of_numpys_own, inputs))
        faults += first_fault(name, found != expected, inputs, found, expected)
    assert not faults, "\n".join(faults)


def arrays_of_numpys_own(values):
    return values.astype("float32") if values.dtype.isbuiltin == 2 else values


BOOLEAN_RESULTS = {*reference.PREDICATES, *reference.COMPARISONS, *reference.LOGIC, "logical_not"}


@dtypes("float32 float64", f"float16 bfloat16 {FP8}")
@pytest.mark.parametrize("arity", [1, 2, 3])
def test_floats(numpy_like, random, dtype, arity):
    unary = {**reference.REAL_UNARY, "abs": (abs, 0), "neg": (operator.neg, 0)}
    inexact = (unary, reference.REAL_BINARY, reference.REAL_TERNARY)[arity - 1]
    predicates = {**reference.PREDICATES, "logical_not": np.logical_not}
    exact = (predicates, {**reference.COMPARISONS, **reference.LOGIC}, {})[arity - 1]
    check(
        numpy_like,
        random,
        dtype,
        arity,
        inexact,
        exact,
        lambda name: "bool" if name in BOOLEAN_RESULTS else dtype,
    )


@dtypes("complex64", "complex128")
@pytest.mark.parametrize("arity", [1, 2])
def test_complex_numbers(numpy_like, random, dtype, arity):
    inexact = (reference.COMPLEX_UNARY, reference.COMPLEX_BINARY)[arity - 1]
    exact = ({}, {"eq": operator.eq, "ne": operator.ne})[arity - 1]
    part = np.finfo(dtype).dtype.name
    others = {
        **dict.fromkeys(["abs", "angle", "imag", "real"], part),
        **dict.fromkeys(exact, "bool"),
    }
    check(numpy_like, random, dtype, arity, inexact, exact, lambda name: others.get(name, dtype))


def wrapped(function, dtype):
    def apply(*inputs):
        exact = np.frompyfunc(function, len(inputs), 1)(*(x.astype(object) for x in inputs))
        return (exact % 2**64).astype("uint64").astype(dtype)

    return apply


@dtypes("int8 uint64", INTEGERS)
def test_pairs_of_integers(numpy_like, random, dtype):
    operations = reference.integer_operations(np.iinfo(dtype).bits)
    exact = {name: wrapped(function, dtype) for name, function in operations.items()}
    exact |= reference.COMPARISONS | reference.LOGIC
    inexact = {name: reference.REAL_BINARY[name] for name in ("truediv", "atan2", "hypot")}
    others = {**dict.fromkeys(inexact, "float32"), **dict.fromkeys(BOOLEAN_RESULTS, "bool")}
    check(numpy_like, random, dtype, 2, inexact, exact, lambda name: others.get(name, dtype))


@dtypes("int8", f"uint64 {INTEGERS}")
def test_single_integers(numpy_like, random, dtype):
    exact = {name: wrapped(getattr(operator, name), dtype) for name in ("abs", "neg", "invert")}
    exact |= dict.fromkeys(["floor", "ceil", "trunc", "round", "rint"], operator.pos)
    inexact = {name: reference.REAL_UNARY[name] for name in ("exp", "log", "sqrt", "tanh")}
    check(
        numpy_like,
        random,
        dtype,
        1,
        inexact,
        exact,
        lambda name: "float32" if name in inexact else dtype,
    )


def test_bools(numpy_like, random):
    exact = {name: getattr(operator, name) for name in ("add", "mul", "and_", "or_", "xor")}
    exact |= (
        reference.COMPARISONS | reference.LOGIC | {"maximum": np.maximum, "minimum": np.minimum}
    )
    check(numpy_like, random, "bool", 2, {}, exact, lambda _: "bool")


@dtypes("float32 int8", f"bool uint64 float16 bfloat16 float64 {INTEGERS} {FP8}")
@pytest.mark.parametrize("axis", [(2,), pytest.param((0, 1), marks=pytest.mark.exhaustive)])
def test_reductions(numpy_like, random, dtype, axis):
    x = random.normal(size=SHAPE) * 3
    x = (abs(x) if dtype.startswith("u") else x).astype(dtype)
    is_float = "float" in dtype
    if is_float:
        x[0, :4, 3] = x[1, 0, :4] = np.array([np.nan, np.inf, -np.inf, -0.0]).astype(dtype)
    # With the reduced axes last, and as one.
    wide = np.moveaxis(x, axis, range(-len(axis), 0)).astype(np.longdouble)
    wide = wide.reshape(*wide.shape[: -len(axis)], -1)
    exact = {
        name: getattr(np, name)(wide, -1)
        for name in ("max", "min", "argmax", "argmin", "any", "all")
    }
    inexact = {
        "mean": (wide.mean(-1), abs(wide).mean(-1)),
        "var": (wide.var(-1, ddof=1), 0),
        "norm": (np.sqrt((wide * wide).sum(-1)), 0),
        "logsumexp": (np.logaddexp.reduce(wide, -1), 1),
    }
    if is_float:
        inexact["sum"] = (wide.sum(-1), abs(wide).sum(-1))
    else:
        exact |= {"sum": x.sum(axis), "prod": x.prod(axis)}

    names = [*exact, *inexact]
    given = in_random_layout(numpy_like, random, x)
    results = weft.fuse(lambda v: [getattr(weft, name)(v, axis) for name in names])(given)
    faults = []
    for name, result in zip(names, results, strict=True):
        stored, found = numpy_like.dtype(result), numpy_like.values(result)
        expected, least = inexact.get(name) or (exact[name], None)
        if stored.startswith("float8"):
            expected = saturated(expected, stored)
        if least is None:
            is_wrong = (found != expected) & ~(np.isnan(found) & np.isnan(expected))
        else:
            allowed = 8 if np.dtype(stored).itemsize >= 4 else 0.51
            is_wrong = errors.errors_in_units(found, expected, stored, least) > allowed
        faults += first_fault(name, is_wrong, [], found, expected)
    assert not faults, "\n".join(faults)


def test_every_operation_is_covered_here_or_is_no_arithmetic():
    tables = [table for name, table in vars(reference).items() if name.isupper()]
    covered = set(itertools.chain(*tables, reference.integer_operations(8)))
    reductions = "sum prod mean max min argmax argmin any all norm logsumexp var softmax"
    others = """bit_cast call cast concatenate dropout extent finfo gather index_along normal
        permute random_bits reshape split uniform logical_not make_complex arange broadcast_to
        flip pad roll stack cumprod cumsum group_by scan topk detach"""
    assert set(weft._operations.__all__) - covered == {*reductions.split(), *others.split()}
