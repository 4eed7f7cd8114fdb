"""The model suite's workloads get equally good plans however they are spelled."""

import importlib
import random
import sys
from pathlib import Path

import pytest

import weft

torch = pytest.importorskip("torch")
sys.path.insert(0, str(Path(__file__).parents[2] / "benchmarks" / "models"))
suite = importlib.import_module("suite")
for module in suite.MODULES:
    importlib.import_module(module)


class Unwritten(suite.Maker):
    """Makes arrays of the full size whose memory is never touched."""

    def randn(self, *shape, dtype=torch.bfloat16, **_):
        return torch.empty(shape, dtype=dtype)

    def rand(self, *shape, dtype=torch.float32, **_):
        return torch.empty(shape, dtype=dtype)

    def ints(self, high, *shape, dtype=torch.int64):
        return (torch.zeros if dtype == torch.int64 else torch.empty)(shape, dtype=dtype)


class Called(Exception):
    pass


def call_of(name, monkeypatch):
    """Returns the function, the inputs and the outputs of a workload's one call."""
    workload = suite.WORKLOADS[name]

    def intercept(fusion, *inputs, out=None):
        raise Called(fusion, inputs, out)

    with monkeypatch.context() as patch, pytest.raises(Called) as called:
        patch.setattr(weft.Fusion, "__call__", intercept)
        workload.weft_fn(*workload.build(Unwritten("cpu"), *workload.full))
    return called.value.args


def through_views(x, chance):
    """Returns the same value, by way of views that cancel."""
    if not isinstance(x, weft.Value) or x.ndim == 0:
        return x
    axis = chance.randrange(x.ndim)
    order = list(reversed(range(x.ndim)))
    return chance.choice(
        [
            lambda: weft.reshape(weft.reshape(x, (-1,)), x.shape),
            lambda: weft.permute(weft.permute(x, order), order),
            lambda: weft.flip(weft.flip(x, axis), axis),
            lambda: x[None][0],
            lambda: x[(slice(None),) * axis + (slice(0, None),)],
            lambda: weft.broadcast_to(x, x.shape),
        ]
    )()


def respelled(function, seed, monkeypatch):
    """Returns a function that moves casts, inserts views and gives its results in reverse."""

    def traced(*inputs):
        chance = random.Random(seed)

        def sometimes(x):
            return through_views(x, chance) if chance.random() < 0.25 else x

        def widened(x):
            if not isinstance(x, weft.Value) or x.ndim == 0 or x.dtype != weft.DType.bf16:
                return x
            return x.astype("float32") if chance.random() < 0.5 else x

        with monkeypatch.context() as patch:
            for name in ("__add__", "__sub__", "__mul__", "astype"):
                plain = getattr(weft.Value, name)
                patch.setattr(weft.Value, name, lambda a, b, plain=plain: sometimes(plain(a, b)))
            results = function(*(sometimes(widened(x)) for x in inputs))
        results = results if isinstance(results, tuple) else (results,)
        return tuple(sometimes(x) for x in reversed(results))

    return weft.fuse(traced)


@pytest.mark.parametrize("name", suite.WORKLOADS)
def test_a_respelled_workload_moves_as_many_bytes(name, monkeypatch):
    fusion, inputs, out = call_of(name, monkeypatch)
    usual = fusion.plan(*inputs, out=out, target="sm_90").bytes_moved
    workload = suite.WORKLOADS[name]
    dtypes = [result.dtype for result in workload.torch_fn(*workload.make("tiny", "cpu"))]
    given = (
        {"dtype": dtypes[::-1]}
        if out is None
        else {"out": out[::-1] if isinstance(out, tuple) else out}
    )
    for seed in range(3):
        plan = respelled(fusion.__wrapped__, seed, monkeypatch).plan(
            *inputs, target="sm_90", **given
        )
        assert plan.bytes_moved == pytest.approx(usual, rel=0.1), plan.explain()
