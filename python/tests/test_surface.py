"""What a user of NumPy or PyTorch expects: methods, activations, static parameters and errors."""

import copy
import gc
import inspect
import os
import pickle
import subprocess
import sys
import weakref

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import weft

X = np.arange(24, dtype=np.float32).reshape(2, 3, 4) - 9
EDGES = np.array([-np.inf, -1e4, -30, -1.5, -0.0, 0, 1e-8, 2, 19.9, 21, 1e4, np.inf, np.nan], "f4")


def test_a_value_has_the_methods_of_an_array():
    def compute(x):
        flat = x.reshape(-1, x.shape[-1])
        return (
            x.T.sum(0) + x.reshape((6, 4)).mean() + flat.prod(axis=1, keepdims=True).min(),
            flat.argmax(1) + flat.argmin(axis=-1) + (flat > 0).any(1) + (flat > 0).all(),
            x.max((0, 2)),
        )

    for found, wanted in zip(weft.fuse(compute)(X), compute(X), strict=True):
        assert_array_equal(found, wanted, strict=True)
    as_pytorch = weft.fuse(lambda x: x.permute(2, 0, 1).mean(dim=-1, keepdim=True))
    assert_array_equal(as_pytorch(X), X.transpose(2, 0, 1).mean(-1, keepdims=True))


def test_the_activations_hold_at_the_edges(arrays):
    @weft.fuse
    def activate(x):
        bounded = weft.clamp(x, min=-2), weft.clamp(x, max=2), weft.clamp(x, -1, 1)
        return weft.relu(x), weft.softplus(x, 2), weft.sign(x), weft.square(x), *bounded

    x = EDGES.astype("f8")
    with np.errstate(invalid="ignore"):
        wanted = np.maximum(x, 0), np.logaddexp(0, 2 * x) / 2, np.sign(x), x * x
    wanted += np.maximum(x, -2), np.minimum(x, 2), np.clip(x, -1, 1)
    for found, exact in zip(activate(arrays(EDGES)), wanted, strict=True):
        assert_allclose(arrays.values(found), exact, rtol=1e-6)


def test_the_logarithms_of_sums_neither_overflow_nor_lose_digits(arrays):
    found = weft.fuse(weft.logaddexp)(arrays(EDGES[:, None]), arrays(EDGES))
    with np.errstate(invalid="ignore"):
        assert_allclose(arrays.values(found), np.logaddexp(EDGES[:, None], EDGES), rtol=1e-6)
    rows = np.array([[1e6, 1e6 + 1, -np.inf], [0, -200, 3]], "f4")
    shifted = rows.astype("f8") - rows.max(1, keepdims=True)
    found = weft.fuse(lambda x: weft.log_softmax(x, -1))(arrays(rows))
    wanted = shifted - np.log(np.exp(shifted).sum(1, keepdims=True))
    assert_allclose(arrays.values(found), wanted, rtol=2e-6)


def test_integers_keep_their_dtype_or_become_floats_without_wrapping():
    x = np.array([0, 3, 200], np.uint8)
    signs, kept, logs = weft.fuse(
        lambda x: (weft.sign(x), weft.relu(x.astype("int8")), weft.log_softmax(x, 0))
    )(x)
    assert_array_equal(signs, np.sign(x), strict=True)
    assert_array_equal(kept, np.array([0, 3, 0], np.int8), strict=True)
    assert_array_equal(logs, np.array([-200, -197, 0], np.float32), strict=True)


def test_static_parameters_are_constants_in_any_place():
    traces = []

    @weft.fuse(static=("axis", "scale", "mode"))
    def total(x, axis, bias=0, scale=1, *, mode="sum"):
        traces.append(None)
        return getattr(x, mode)(axis) * scale + bias

    assert_array_equal(total(X, 0), X.sum(0))
    assert_array_equal(total(X + 1, axis=0), (X + 1).sum(0))
    assert len(traces) == 1
    assert_array_equal(total(X, 1, 5, 2, mode="max"), X.max(1) * 2 + 5)
    assert_array_equal(total(X, scale=2, axis=1, bias=7, mode="max"), X.max(1) * 2 + 7)
    assert len(traces) == 2
    assert total.plan(X, 2).kernels == 1
    assert_array_equal(weft.fuse(lambda x: total(x, 0) + 1)(X), X.sum(0) + 1)

    whole = X.astype(np.int32)
    assert [total(whole, 0, scale=one).dtype for one in (1, 1.0)] == [np.int64, np.float32]
    axes = [0, 1]
    assert_array_equal(total(X, axes), X.sum((0, 1)))
    axes[1] = 2
    assert_array_equal(total(X, axes), X.sum((0, 2)))
    assert_array_equal(total(whole, [0, 1]), whole.sum((0, 1)))


def test_a_static_object_is_watched_and_an_array_is_refused():
    class Settings:
        gain = 2

    apply = weft.fuse(
        lambda x, step, settings: step(x) * settings.gain, static=("step", "settings")
    )
    settings = Settings()
    assert_array_equal(apply(X, weft.relu, settings), X.clip(0) * 2)
    settings.gain = 3
    assert_array_equal(apply(X, weft.relu, settings), X.clip(0) * 3)
    assert_array_equal(apply(X, weft.abs, settings), abs(X) * 3)
    with pytest.raises(weft.ArgumentError, match="settings is static, so it cannot be an array"):
        apply(X, weft.relu, [X])
    with pytest.raises(weft.ArgumentError, match="'axes' is static, but is no parameter"):
        weft.fuse(lambda x, axis: x, static="axes")


class Layer:
    plain = weft.fuse(lambda x: -x)

    def __init__(self, gain):
        self.gain, self.table = gain, np.array([gain])

    @weft.fuse
    def scaled(self, x):
        return x * self.gain

    @weft.fuse(static="axis")
    def forward(self, x, axis=-1):
        return self.scaled(x).sum(axis) + int(self.table[0])


def test_a_method_follows_its_own_object():
    first, second = Layer(2), Layer(2)
    second.table[0] = 50
    assert_array_equal(first.forward(X), 2 * X.sum(-1) + 2)
    assert_array_equal(second.forward(X), 2 * X.sum(-1) + 50)
    twin = copy.copy(first)
    first.gain = 3
    assert_array_equal(first.forward(X), 3 * X.sum(-1) + 2)
    assert_array_equal(twin.forward(X, 0), 2 * X.sum(0) + 2)
    assert "1 kernel" in Layer(1).forward.explain(X)
    assert_array_equal(first.plain(X), -X)
    assert_array_equal(pickle.loads(pickle.dumps(first.forward))(X, 1), first.forward(X, 1))


def test_a_method_does_not_keep_its_object_alive():
    layer = Layer(2)
    layer.forward(X)
    remaining = weakref.ref(layer)
    del layer
    gc.collect()
    assert remaining() is None


def test_an_error_names_the_users_function_and_line():
    def helper(x):
        return weft.softmax(x, 7)

    first = inspect.currentframe().f_lineno - 3
    for call, kind, message in (
        (weft.fuse(lambda x: helper(x)), weft.ArgumentError, f"^helper .*py:{first + 1}.: softmax"),
        (weft.fuse(helper).explain, weft.ArgumentError, f"^helper .test_surface.py:{first + 1}"),
        (
            weft.fuse(lambda x: x + x.T),
            weft.ArgumentError,
            "^<lambda> .test_surface.py.* broadcast",
        ),
        (
            weft.fuse(lambda x: weft.softmax(x, "a")),
            TypeError,
            "softmax: an argument has the wrong",
        ),
        (weft.fuse(lambda x: weft.exp(x, 1)), TypeError, "^exp.. takes 1 positional"),
        (weft.fuse(lambda x: weft.clamp(x)), weft.ArgumentError, "neither a min nor a max"),
    ):
        with pytest.raises(kind, match=message) as caught:
            call(X)
        assert "_core" not in str(caught.value)


def test_warm_up_ships_kernels_to_a_process_that_may_not_compile(tmp_path):
    double = weft.fuse(lambda x: x + x)
    assert weft.warm_up(tmp_path, 1, 9, lambda rows: double.plan(np.empty((rows, 8), "f4"))) >= 1
    program = (
        "import numpy, weft; print(weft.fuse(lambda x: x + x)(numpy.ones((5, 8), 'f4')).sum())"
    )
    settings = {
        "WEFT_SHIPPED_CACHE_DIR": str(tmp_path),
        "WEFT_NO_COMPILE": "1",
        "WEFT_CACHE_DIR": str(tmp_path / "empty"),
    }
    printed = subprocess.check_output([sys.executable, "-c", program], env=os.environ | settings)
    assert float(printed) == 80
    with pytest.raises(weft.ArgumentError, match="plan_for must return"):
        weft.warm_up(tmp_path, 1, 1, lambda rows: None)
