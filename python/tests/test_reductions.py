import numpy as np
import pytest
from functions import total
from numpy.testing import assert_allclose, assert_array_equal

import weft


@pytest.mark.parametrize("axis", [None, 0, -1, (0, 2), ()])
@pytest.mark.parametrize("keepdims", [False, True])
def test_takes_axes_as_numpy_does(arrays, axis, keepdims):
    x = np.arange(24, dtype=np.int16).reshape(2, 3, 4)
    result = total(arrays(x), axis=axis, keepdims=keepdims)
    assert_array_equal(arrays.values(result), x.sum(axis, keepdims=keepdims), strict=True)


@pytest.mark.parametrize(
    ("name", "given", "expected", "value"),
    [
        ("mean", "int32", "float32", 3.5),
        ("max", "int8", "int8", 4),
        ("argmax", "float16", "int64", 1),
        ("all", "float32", "bool", True),
        ("norm", "complex64", "float32", 5),
        ("product", "uint8", "uint64", 12),
    ],
)
def test_a_built_in_reducer_has_its_own_result_dtype(name, given, expected, value):
    result = weft.JitReduce(name)(np.array([3, 4], given))
    assert (result.dtype, result) == (expected, value)


def test_var_mean_gives_two_results(arrays, random):
    x = random.normal(size=(5, 3000))
    variance, mean = weft.JitReduce("var_mean")(arrays(x), 0, axis=1)
    assert_allclose(arrays.values(variance), x.var(1), rtol=1e-12)
    assert_allclose(arrays.values(mean), x.mean(1), atol=1e-14)


def test_runs_a_reducer_from_source_text(arrays):
    dot = weft.JitReduce(
        "Dot",
        """template <class T> struct Dot {
          T identity() const { return 0; }
          T map(T a, T b) const { return a * b; }
          T combine(T a, T b) const { return a + b; }
          T finish(T total, long long) const { return total; }
        };""",
    )
    x, y, result = arrays([[1.0, 2], [3, 4]]), arrays([10.0, 1]), arrays([0.0, 0])
    assert dot(x, y, axis=1, out=result) is result
    assert_array_equal(arrays.values(result), [12, 34])
    assert "Dot<f64>" in dot.explain(x, y, axis=1, keepdims=True)


def test_long_reductions_over_different_axes_share_a_first_pass(arrays):
    x = np.random.default_rng(0).normal(50, 1, (9, 11, 3001))
    fused = weft.fuse(lambda v: (v.sum((1, 2)), v.mean((0, 2)), weft.var(v, (1, 2)), v.max((0, 2))))
    expected = x.sum((1, 2)), x.mean((0, 2)), x.var((1, 2), ddof=1), x.max((0, 2))
    for found, wanted in zip(fused(arrays(x)), expected, strict=True):
        assert_allclose(arrays.values(found), wanted, rtol=1e-10)
    large = np.empty((64, 64, 3001))
    assert fused.plan(large, target="sm_90").bytes_moved < 1.1 * large.nbytes
