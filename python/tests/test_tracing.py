"""What a fused function sees while it is traced, and when it is traced again."""

import types

import numpy as np
import pytest

import weft

ONES = np.ones(1, np.float32)
GAIN = 2


def test_a_dtype_equals_each_frameworks_name_for_it():
    torch = pytest.importorskip("torch")
    seen = []

    @weft.fuse
    def compare(x):
        for name in (torch.float32, np.float32, np.dtype("float32"), "float32", weft.DType.f32):
            seen.append((x.dtype == name, x.dtype != name, x.dtype in (name,)))
        assert x.dtype not in (torch.float16, np.int32, "float64", "nonsense", None)
        return x

    compare(ONES)
    assert seen == [(True, False, True)] * 5


def test_a_default_that_is_skipped_stays_a_constant():
    @weft.fuse
    def scale(x, bits=3, zero=0.0):
        return x * 2**-bits + zero

    assert scale(np.array([8.0]), zero=0.0).item() == 1


def test_a_changed_closure_global_or_attribute_is_traced_again(monkeypatch):
    offset, settings = 0, types.SimpleNamespace(modes={"sign": "plus"})
    traces = []

    @weft.fuse
    def affine(x):
        traces.append(None)
        return (x if settings.modes["sign"] == "plus" else -x) * GAIN + offset

    assert [affine(ONES).item(), affine(ONES).item(), len(traces)] == [2, 2, 1]
    offset = 10
    assert affine(ONES).item() == 12
    monkeypatch.setitem(globals(), "GAIN", 3)
    assert affine(ONES).item() == 13
    settings.modes["sign"] = "minus"
    assert affine(ONES).item() == 7


def test_a_module_that_leaves_training_is_traced_again():
    torch = pytest.importorskip("torch")

    class Layer(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.fused = weft.fuse(self.scaled)

        def scaled(self, x):
            return x * 2 if self.training else x

    layer = Layer()
    found = [layer.train(mode).fused(ONES).item() for mode in (True, False, True)]
    assert found == [2, 1, 2]


def test_a_call_on_arrays_during_a_trace_runs_or_is_refused():
    @weft.fuse
    def other_signature(x):
        return x + (other_signature(np.ones(1)).item() if x.dtype == "float32" else 1)

    @weft.fuse
    def same_signature(x):
        return x + same_signature(ONES).item()

    assert other_signature(ONES).item() == 3
    with pytest.raises(weft.ArgumentError, match="trace"):
        same_signature(ONES)
