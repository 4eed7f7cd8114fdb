import gc
import math
import weakref

import numpy as np
import pytest
from functions import drop, rms_norm
from numpy.testing import assert_allclose, assert_array_equal

import weft


def test_rms_norm(arrays, random):
    x, weight = random.normal(size=(7, 300)), random.normal(size=300)
    for keywords, eps in (({}, 1e-6), ({"eps": 0.5}, 0.5)):
        result = rms_norm(arrays(x), arrays(weight), **keywords)
        expected = x / np.sqrt((x * x).mean(-1, keepdims=True) + eps) * weight
        assert_allclose(arrays.values(result), expected, rtol=1e-13)
    assert "1 kernel" in rms_norm.explain(arrays(x), weight=arrays(weight))
    assert "rsqrt" in rms_norm.source(arrays(x), arrays(weight))


def test_a_softmax_over_a_large_vocabulary_is_one_kernel_on_the_cpu(random):
    softmax = weft.fuse(lambda x: weft.softmax(x, -1))
    x = random.normal(size=(32, 262208)).astype(np.float32)
    weights = np.exp(x.astype(np.float64))
    assert softmax.plan(x).kernels == 1
    assert_allclose(softmax(x), weights / weights.sum(-1, keepdims=True), rtol=2e-6)


def test_results_have_their_values_shapes_and_dtypes(arrays):
    @weft.fuse
    def quantise(x):
        scale = weft.max(abs(x), -1, keepdims=True) / weft.finfo("float8_e4m3fn").max
        return (x / scale).astype(weft.DType.e4m3fn), scale.astype(np.float32), weft.argmax(x, 1)

    codes, scale, top = quantise(arrays([[1, -7, 3.5], [14, 0, 7]], "bfloat16"))
    assert arrays.dtype(codes) == "float8_e4m3fn"
    assert_array_equal(arrays.values(codes), [[64, -448, 224], [448, 0, 224]])
    assert_array_equal(arrays.values(scale), np.float32([[1 / 64], [1 / 32]]), strict=True)
    assert_array_equal(arrays.values(top), [2, 0], strict=True)


def test_operators_mean_what_numpys_do():
    def forward(a, b):
        comparisons = a == b, a != b, a < b, a <= b, a > b, a >= b, ~(a > b)
        bits = a & b, a | b, a ^ b, a << b, a >> b, ~a
        return a + b, a - b, a * b, a / b, a // b, a % b, a**b, -a, abs(a), *bits, *comparisons

    def reflected(b):
        return (
            7 + b,
            7 - b,
            7 * b,
            7 / b,
            7 // b,
            7 % b,
            7**b,
            7 & b,
            7 | b,
            7 ^ b,
            7 << b,
            7 >> b,
            np.int64(2) < b,
        )

    a, b = np.array([-7, 2, 9]), np.array([2, 2, 4])
    for function, inputs in ((forward, (a, b)), (reflected, (b,))):
        for result, expected in zip(weft.fuse(function)(*inputs), function(*inputs), strict=True):
            assert_array_equal(result, expected)


def test_named_functions_match_pythons():
    names = [name for name in dir(math) if hasattr(weft, name) and name[0] != "_"]
    binary = {"atan2", "copysign", "fmod", "hypot", "nextafter", "pow"}
    names = sorted(set(names) - {"acosh", "fma", "fmax", "fmin", "prod", "remainder"})
    assert len(names) > 25

    def evaluate(module, x):
        return [getattr(module, name)(*(x, 0.3)[: 1 + (name in binary)]) for name in names]

    results = []
    for half in (slice(0, 20), slice(20, None)):
        results += weft.fuse(lambda x, half=half: evaluate(weft, x)[half])(np.array(0.7))
    assert_allclose(results, evaluate(math, 0.7), rtol=1e-14)


def test_every_operation_of_cpps_has_a_python_name():
    bound = {name for name in dir(weft._core.operations) if name.isidentifier() and name[0] != "_"}
    keywords = {"cast_nonsaturating", "cast_stochastic", "slice", "with_derivatives"}
    assert bound - {*dir(weft), *weft.quantisation.__all__} == keywords


@pytest.mark.parametrize(
    "key",
    [np.s_[1], np.s_[..., -1], np.s_[:, None, ::-2], np.s_[None, ..., 1:3], np.s_[-2, :, 0, None]],
)
def test_indexes_as_numpy_does(key):
    x = np.arange(24.0).reshape(2, 3, 4)
    assert_array_equal(weft.fuse(lambda v: v[key])(x), x[key], strict=True)


def test_shapes_gathers_and_source_functions():
    @weft.fuse
    def rearrange(x, positions):
        low, high = weft.split(x, 1, 2)
        cube = "template <class T> T cube(T v) { return v * v * v; }"
        return (
            weft.concatenate([high, low], 1),
            weft.permute(weft.reshape(x, (x.shape[0], 2, -1)), (2, 0, 1)),
            weft.gather(x, 1, positions, -1),
            weft.index_along(x, 1) + weft.extent(x, 0),
            weft.call("cube", cube, [x]),
            weft.bit_cast(x, "int32"),
            weft.var(x, 1, correction=0),
            weft.softmax(x, 0),
            weft.make_complex(x, -1),
        )

    x = np.arange(8, dtype=np.float32).reshape(2, 4)
    expected = (
        np.roll(x, 2, 1),
        x.reshape(2, 2, 2).transpose(2, 0, 1),
        [[3], [-1]],
        [[2, 3, 4, 5]] * 2,
        x**3,
        x.view(np.int32),
        x.var(1),
        np.exp(x) / np.exp(x).sum(0),
        x - 1j,
    )
    for result, wanted in zip(rearrange(x, np.array([[3], [4]])), expected, strict=True):
        assert_allclose(result, wanted, rtol=1e-6)


def test_none_is_an_absent_operand(arrays):
    @weft.fuse
    def affine(x, bias):
        return 2 * x if bias is None else 2 * x + bias, x - 1

    x, y = arrays([1.0, 2.0]), arrays([0.0, 0.0])
    assert_array_equal(arrays.values(affine(x, None)[0]), [2, 4])
    first, second = affine(x, x, out=(y, None))
    assert first is y and second is None
    assert_array_equal(arrays.values(y), [3, 6])


def test_one_fusion_can_call_another():
    outer = weft.fuse(fast_math=True)(lambda x: rms_norm(x, 2, eps=0) + 1)
    assert_allclose(outer(np.full(4, 3.0)), 3)


def test_traces_once_for_each_signature():
    seen = []

    @weft.fuse
    def double(x):
        seen.append((x.dtype, x.ndim))
        return 2 * x

    for x in (np.ones(3), np.ones(5), np.ones((1, 3))):
        double(x)
    assert seen == [(weft.DType.f64, 1), (weft.DType.f64, 2)]
    assert double.__name__ == "double"


def test_an_unused_fusion_is_collected():
    fusion = weft.fuse(lambda x: x)
    fusion.explain(np.ones(1))
    reference = weakref.ref(fusion)
    del fusion
    gc.collect()
    assert reference() is None


def test_random_numbers_are_the_same_everywhere(arrays):
    x = np.ones((6, 100), np.float32)
    whole = drop(x, weft.Philox(5, 9))
    assert 0.2 < np.mean(whole == 0) < 0.3
    assert drop.draws(x, weft.Philox(0)) == 1
    in_memory = weft.PhiloxInMemory(arrays([5, 8]), 1)
    assert_array_equal(arrays.values(drop(arrays(x), in_memory)), whole)
    part = drop(arrays(x[2:, 50:]), weft.shard(weft.Philox(5, 9), x.shape, (2, 50)))
    assert_array_equal(arrays.values(part), whole[2:, 50:])


def test_a_plan_has_its_facts_as_values():
    @weft.fuse
    def both_ways(x):
        return x - weft.sum(x, 0, keepdims=True) - weft.sum(x, 1, keepdims=True)

    plan = both_ways.plan(np.zeros((64, 100), np.float32), target="sm_90")
    assert (plan.kernels, plan.launches) == (2, 2)
    assert plan.bytes_moved == 4 * (3 * 6400 + 2 * 100)
