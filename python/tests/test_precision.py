"""No value loses digits, a sign or an infinity on its way through a call."""

import itertools

import numpy as np
import pytest
from functions import copy, total
from numpy.testing import assert_allclose, assert_array_equal

import weft

F = weft.fuse
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def assert_gives(arrays, result, expected, dtype):
    assert arrays.dtype(result) == dtype
    assert arrays.values(result).tolist() == expected


def test_integers_and_bools_become_the_calls_widest_float(arrays):
    @F
    def mixed(u, h):
        return u * weft.where(u > 0, 0.1, 0.3), u + (u > 0) * 0.1, weft.index_along(u, 0) * h

    for result, expected in zip(
        mixed(arrays([1.0, 1.0]), 0.1), ([0.1, 0.1], [1.1, 1.1], [0, 0.1]), strict=True
    ):
        assert_gives(arrays, result, expected, "float64")
    assert arrays.dtype(mixed(arrays([1.0], "float16"), 0.1)[2]) == "float32"
    third = F(lambda n: n / 3)
    assert_gives(arrays, third(arrays([1]), out=arrays([0.0])), [1 / 3], "float64")
    assert arrays.dtype(third(arrays([1]))) == "float32"


def test_only_a_conversion_saturates_an_e5m2_infinity(numpy_like):
    infinities = np.array([[np.inf, -np.inf, np.inf], [-np.inf, np.inf, np.inf]])
    x = numpy_like(infinities, "float8_e5m2")

    @F
    def moved(v):
        through_bytes = weft.bit_cast(weft.bit_cast(v, "uint8"), v.dtype)
        return v, v[::-1], weft.concatenate([v, v], 0), weft.where(v > 0, v, v), through_bytes

    expected = infinities, infinities[::-1], np.vstack([infinities] * 2), infinities, infinities
    for result, values in zip((*moved(x), copy(x)), (*expected, infinities), strict=True):
        assert_array_equal(numpy_like.values(result), values)
    assert F(lambda v: weft.isinf(weft.reshape(v, (-1,))))(x.T).all()
    converted = copy(numpy_like([np.inf], "float32"), dtype="float8_e5m2")
    assert numpy_like.values(converted).tolist() == [57344]


def test_rounding_leaves_an_integer_alone_and_takes_a_tie_to_even(arrays):
    rounded = F(lambda v: (weft.floor(v), weft.ceil(v), weft.trunc(v), weft.round(v)))
    for result in rounded(arrays([16777217], "int32")):
        assert_gives(arrays, result, [16777217], "int32")
    assert_gives(arrays, rounded(arrays([0.5, 4.5, -6.5]))[3], [0, 4, -6], "float64")


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32"])
def test_a_scalar_is_rounded_to_the_tensors_dtype_at_a_boundary(arrays, dtype):
    compared = F(lambda v, s: (v == 0.1, v >= 0.1, v <= s, v != s, v > s, v // 0.1, v % s))
    found = [arrays.values(r).item() for r in compared(arrays([0.1], dtype), 0.1)]
    assert found == [True, True, True, False, False, 1, 0]


def test_nextafter_steps_in_the_tensors_dtype(arrays):
    step = F(lambda v: weft.nextafter(v, 2))
    assert_gives(arrays, step(arrays([1.0], "float16")), [1.0009765625], "float16")
    assert_gives(arrays, step(arrays([1.0], "bfloat16")), [1.0078125], "bfloat16")


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_copysign_sets_the_sign_of_every_nan(numpy_like, dtype):
    nans = numpy_like([np.nan] * 37, dtype)
    in_source = weft.JitMap("f", "template <class T> T f(T v) { return copysign(v, T(-1)); }")
    for function in (F(lambda v: weft.copysign(v, -1)), in_source):
        assert (function(nans).view("uint16") >= 0x8000).all()


def test_a_variance_keeps_its_digits_far_from_zero(arrays):
    x = (1e4 + np.sin(np.arange(1000.0) ** 2)).astype("float32")
    variance = F(lambda v: weft.var(v, 0, correction=1))
    expected = x.astype("float64").var(ddof=1)
    assert_allclose(arrays.values(variance(arrays(x))), expected, rtol=2e-6)
    assert_allclose(arrays.values(weft.JitReduce("var_mean")(arrays(x))[0]), expected, rtol=2e-6)
    assert variance(arrays(1700000000 + np.arange(3))).item() == 1


def test_whole_powers_of_complex_numbers_are_exact(arrays):
    squares = F(lambda z: z**2)(arrays([-3, 1j, 3 + 4j], "complex64"))
    assert_gives(arrays, squares, [9, -1, -7 + 24j], "complex64")


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_complex_functions_follow_annex_g(numpy_like, dtype):
    inverses = {"a" + name: "arc" + name for name in ("cos", "cosh", "sin", "sinh", "tan", "tanh")}
    names = {name: name for name in ("exp", "log", "sqrt", *(name[1:] for name in inverses))}
    names |= inverses
    parts = [0.0, -0.0, 0.5, -2.0, np.inf, -np.inf, np.nan]
    z = np.array([complex(*pair) for pair in itertools.product(parts, parts)], dtype)
    results = F(lambda v: [getattr(weft, name)(v) for name in names])(numpy_like(z))
    for name, result in zip(names, results, strict=True):
        found, expected = numpy_like.values(result), getattr(np, names[name])(z)
        if name == "acosh":
            # C17 added this value, and some builds of NumPy lack it.
            expected[(z.real == 0) & np.isnan(z.imag)] = complex(np.nan, np.pi / 2)
        # The standard leaves some signs open beside a NaN, and at an infinite angle.
        is_open = np.isnan(z) | np.isnan(expected) | (np.isinf(z.real) & np.isinf(z.imag))
        for part in (np.real, np.imag):
            assert_allclose(abs(part(found)), abs(part(expected)), rtol=2e-6, err_msg=name)
            signs = np.signbit(part(found)), np.signbit(part(expected))
            assert_array_equal(signs[0][~is_open], signs[1][~is_open], err_msg=name)


def test_complex_functions_near_zero_and_near_overflow(arrays):
    for result in F(lambda z: (weft.log1p(z), weft.expm1(z)))(arrays([2e-9 + 1e-9j], "complex64")):
        assert_allclose(arrays.values(result), [2e-9 + 1e-9j], rtol=1e-6)
    large = arrays.values(F(weft.cosh)(arrays([-709.78 + 0j])))
    assert_allclose(large.real, np.cosh(709.78), rtol=1e-14)
    assert large.imag == 0
    assert np.signbit(large.imag)


def test_draws_beside_f64_have_53_bits(arrays):
    drawn = F(lambda v, rng: (weft.uniform(v, rng), weft.normal(v, rng)))
    uniform, normal = map(arrays.values, drawn(arrays(np.zeros(4096)), weft.Philox(1, 0)))
    assert uniform.dtype == normal.dtype == np.float64
    assert set(uniform * 2**53 % 2) == {0, 1}
    assert abs(normal.std() - 1) < 0.05


@pytest.mark.parametrize("dtype", ["bfloat16", "float16", "float8_e4m3fn"])
def test_a_uniform_draw_stays_below_one_when_it_is_stored(arrays, dtype):
    x = arrays(np.zeros(65536), dtype)
    F(weft.uniform)(x, weft.Philox(1, 0), out=x)
    assert 0.9 < arrays.values(x).max() < 1


def test_a_scalar_never_wraps(arrays):
    narrow = arrays([5], "int8")
    bounded = F(lambda a, s: weft.minimum(a, s - 1))
    assert bounded(narrow, 4).item() == 3
    with pytest.raises(weft.ArgumentError, match="scalar 199, made of input 1.*i8"):
        bounded(narrow, 200)
    last_row = F(lambda i, t: weft.minimum(i, t.shape[0] - 1))
    with pytest.raises(weft.ArgumentError, match="scalar 50256, made of the extent of axis 0"):
        last_row(arrays([5], "int16"), arrays(np.zeros(50257)))
    with pytest.raises(weft.ArgumentError, match="make the base a float"):
        F(lambda x, n: x * 2**-n)(arrays([8.0]), 3)
    assert F(lambda x, n: x * 2.0**-n)(arrays([8.0]), 3).item() == 1


@pytest.mark.parametrize("probability", [-1, 10, float("nan")])
def test_dropout_takes_only_a_probability(arrays, probability):
    with pytest.raises(weft.ArgumentError, match="not a probability"):
        F(weft.dropout)(arrays([1.0]), probability, weft.Philox(1, 0))


def test_a_new_result_has_the_type_that_the_source_returns(arrays):
    halve = weft.JitMap("f", "template <class T> float f(T v) { return v * 0.5f; }")
    assert_gives(arrays, halve(arrays([1, 2, 3], "int32")), [0.5, 1, 1.5], "float32")
    count = weft.JitReduce(
        "Count",
        """template <class T> struct Count {
          long long identity() const { return 0; }
          long long map(T) const { return 1; }
          long long combine(long long a, long long b) const { return a + b; }
          long long finish(long long a, long long) const { return a; }
        };""",
    )
    assert_gives(arrays, count(arrays(np.ones(1000), "uint8")), 1000, "int64")
    assert arrays.dtype(copy(arrays([1.0], "bfloat16"))) == "bfloat16"


def test_a_wider_dtype_widens_the_arithmetic(arrays):
    square = weft.JitMap("f", "template <class T> T f(T v) { return v * v; }")
    assert_gives(arrays, square(arrays([100], "int8"), dtype="int32"), [10000], "int32")
    summed = total(arrays([1e8, 1, 1, 1], "float32"), dtype="float64")
    assert_gives(arrays, summed, 100000003, "float64")


def test_an_argument_must_fit_its_parameter(arrays):
    shifted = weft.JitMap(
        "f", "template <class T> T f(T v, uint8_t k, int n) { return v + k + n; }"
    )
    x = arrays([1.0])
    assert shifted(x, weft.arg(255), weft.arg(2.0)).item() == 258
    with pytest.raises(weft.ArgumentError, match="input 1.*300.*u8"):
        shifted(x, weft.arg(300), weft.arg(2))
    with pytest.raises(weft.ArgumentError, match=r"input 2.*2\.5.*i32"):
        shifted(x, weft.arg(3), weft.arg(2.5))


def test_rows_that_an_index_leaves_out_of_a_new_result_are_zero(arrays):
    table, rows = arrays(np.arange(1.0, 7).reshape(3, 2)), arrays([0, -1, 5])
    for function in (copy, F(lambda v: v)):
        # Leaves ones in the memory that the result is likely to get.
        arrays(np.ones((3, 2)))
        assert function(weft.indexed(table, 0, rows)).tolist() == [[1, 2], [0, 0], [0, 0]]
