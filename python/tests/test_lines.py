"""Scans, segments, sums at indices, top-k and whole inputs, against NumPy."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import weft

copy = weft.JitMap("f", "template <class T> T f(T x) { return x; }")
running_sum = weft.JitScan("sum")

RECURRENCE = """template <class T> struct Recurrence {
  struct Step { T scale, shift; };
  Step identity() const { return {1, 0}; }
  Step map(T a, T b, T) const { return {a, b}; }
  Step combine(Step x, Step y) const { return {x.scale * y.scale, y.scale * x.shift + y.shift}; }
  T finish(Step total, long long, T gate) const { return total.shift * gate; }
};"""


@weft.fuse
def recurrence(a, b, gate):
    _, h = weft.scan(lambda x, y: (x[0] * y[0], y[0] * x[1] + y[1]), (a, b), -1)
    return h * gate


@pytest.mark.parametrize(("shape", "axis"), [((3, 70000), 1), ((300, 70), 0), ((5, 3, 4), -2)])
def test_a_scan_goes_either_way_with_or_without_its_own_element(arrays, random, shape, axis):
    x = random.integers(-9, 9, shape).astype("int32")
    for reverse in (False, True):
        turned = (lambda v: np.flip(v, axis)) if reverse else (lambda v: v)
        wanted = turned(np.cumsum(turned(x), axis))
        for exclusive in (False, True):
            found = running_sum(arrays(x), axis=axis, exclusive=exclusive, reverse=reverse)
            assert_array_equal(arrays.values(found), wanted - exclusive * x, strict=True)


def test_a_recurrence_as_source_text_and_as_a_fusion(arrays, random):
    a, b, gate = random.random((3, 4, 600), "float32")
    wanted, h = np.empty_like(b), 0
    for t in range(600):
        h = a[:, t].astype("float64") * h + b[:, t]
        wanted[:, t] = h * gate[:, t]
    for function in (weft.JitScan("Recurrence", RECURRENCE), recurrence):
        inputs = map(arrays, (a, b, gate))
        assert_allclose(arrays.values(function(*inputs)), wanted, rtol=1e-5)
    assert recurrence.plan(a, b, gate, target="sm_90").kernels == 1


def test_a_long_sum_of_floats_keeps_its_digits(arrays):
    found = arrays.values(running_sum(arrays(np.full(1 << 22, 0.1, "float32"))))
    assert_allclose(found, np.arange(1, (1 << 22) + 1) * np.float64(np.float32(0.1)), rtol=1e-5)


def test_scans_mix_with_reductions_views_and_each_other(arrays, random):
    @weft.fuse
    def mixed(x):
        shares = weft.cumsum(weft.softmax(x, -1), -1)
        twice = weft.cumsum(weft.cumprod(shares[:, ::-1], 0), -1, exclusive=True)
        return weft.sum(shares < 0.5, -1), weft.concatenate([twice, shares], 0)

    x = random.standard_normal((6, 33))
    shares = np.cumsum(np.exp(x) / np.exp(x).sum(-1, keepdims=True), -1)
    products = np.cumprod(shares[:, ::-1], 0)
    counts, joined = map(arrays.values, mixed(arrays(x)))
    assert_array_equal(counts, (shares < 0.5).sum(-1))
    assert_allclose(
        joined, np.concatenate([np.cumsum(products, -1) - products, shares]), atol=1e-12
    )


@pytest.mark.parametrize(("length", "k"), [(40, 3), (5000, 300), (7, 7), (7, 0)])
def test_topk_has_the_earlier_of_equals_first_and_nan_greatest(arrays, random, length, k):
    x = random.integers(-9, 9, (5, length)).astype("float32")
    x[1, 2::5], x[2, ::2], x[3] = np.nan, -0.0, -np.inf
    order = np.argsort(-np.nan_to_num(x, nan=np.inf, neginf=-np.inf), -1, stable=True)[:, :k]
    values, positions = map(arrays.values, weft.fuse(lambda x: weft.topk(x, k))(arrays(x)))
    assert_array_equal(positions, order, strict=True)
    assert_array_equal(np.signbit(values), np.signbit(np.take_along_axis(x, order, -1)))
    assert_array_equal(values, np.take_along_axis(x, order, -1), strict=True)


def test_tokens_are_routed_to_experts(arrays, random):
    @weft.fuse
    def route(logits):
        weights, experts = weft.topk(weft.softmax(logits, -1), 2)
        order, offsets = weft.group_by(experts, logits.shape[-1])
        return weights / weft.sum(weights, -1, keepdims=True), order // 2, offsets

    logits = random.standard_normal((300, 16), "float32")
    experts = np.argsort(-logits, -1)[:, :2]
    weights = np.exp(np.take_along_axis(logits, experts, -1))
    found, tokens, offsets = map(arrays.values, route(arrays(logits)))
    assert_allclose(found, weights / weights.sum(-1, keepdims=True), rtol=1e-5)
    assert_array_equal(tokens, np.argsort(experts.ravel(), stable=True) // 2)
    assert_array_equal(np.diff(offsets), np.bincount(experts.ravel(), minlength=16))


def test_segments_take_indexed_inputs(arrays, random):
    table, rows = random.standard_normal((50, 8)), random.integers(0, 50, 200)
    offsets = np.array([0, 0, 3, 150, 200], "int32")
    wanted = [
        table[rows[begin:end]].sum(0) for begin, end in zip(offsets, offsets[1:], strict=False)
    ]
    bags = weft.indexed(arrays(table), 0, arrays(rows))
    found = weft.JitReduce("sum")(bags, axis=weft.segments(0, arrays(offsets)))
    assert_allclose(arrays.values(found), wanted)
    halved = weft.fuse(lambda x, starts: weft.sum(x, weft.segments(0, starts)) / 2)
    assert_allclose(arrays.values(halved(bags, arrays(offsets))) * 2, wanted)


@pytest.mark.parametrize("dtype", ["bfloat16", "int64"])
def test_duplicates_all_count_and_round_once(arrays, dtype):
    ids = arrays(np.array([1] * 1000 + [-1, 3, 0]))
    for function in (copy, weft.fuse(lambda x: x)):
        table = arrays(np.array([5, 24, 7]), dtype)
        ones = arrays(np.ones(1003), dtype)
        assert function(ones, out=weft.accumulated(weft.indexed(table, 0, ids))) is table
        assert_array_equal(arrays.values(table), [6, 1024, 7])


def test_source_text_indexes_a_whole_array(arrays):
    between = weft.JitMap(
        "f",
        """template <class T> T f(int low, int high, auto values) {
             T total = 0;
             for (int i = low; i < high; ++i) total += values[i];
             return total + values.size();
           }""",
    )
    low, high = arrays(np.array([[-3, 1, 4], [2, 3, 9]], "int32"))
    values = arrays(np.arange(6).reshape(2, 3) / 2, "float16").T
    found = between(low, high, weft.whole(values))
    assert_array_equal(arrays.values(found), [7.5, 8, 9.5])
    assert arrays.dtype(found) == "float16"


def test_each_array_of_a_list_has_its_own_norm(arrays):
    norms = arrays(np.zeros(3, "float32"))
    sets = [arrays(np.full(size, 2, "float32")) for size in (9, 0, 40000)]
    weft.JitReduce("norm")(weft.each(sets), out=norms)
    assert_array_equal(arrays.values(norms), [6, 0, 400])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: weft.fuse(lambda v: weft.topk(v, 3001))(x), "k is 3001, .* 3000 elements"),
        (lambda x: weft.fuse(lambda v: weft.topk(v, 2049))(x), "past the limit of 2048"),
        (lambda x: weft.fuse(lambda v: weft.group_by(v, 4))(x), "keys must be integers"),
        (lambda x: weft.JitReduce("sum")(x, axis=weft.segments(0, x)), "offsets are f64"),
        (lambda x: copy(x, out=weft.accumulated(x)), "overlaps input 0"),
        (lambda x: copy(weft.whole(x), out=x), "output 0 overlaps input 0"),
        (lambda x: running_sum(x, axis=1), "axis 1 is out of range"),
        (lambda x: running_sum(x, axis=0.5), "axis is no integer"),
        (
            lambda x: weft.fuse(lambda v: weft.scan(lambda a, b: a + weft.sum(b), v, 0))(x),
            "uses sum, but may use only the pointwise",
        ),
    ],
)
def test_a_bad_call_names_its_cause_and_writes_nothing(call, message):
    x = np.ones(3000)
    with pytest.raises(weft.ArgumentError, match=message):
        call(x)
    assert x.sum() == 3000


@pytest.mark.parametrize(
    "example", sorted(Path(__file__).parents[2].glob("examples/scans/*.py")), ids=lambda p: p.stem
)
@pytest.mark.filterwarnings("ignore:Sparse")
def test_an_example_checks_its_results(example, capsys):
    torch = pytest.importorskip("torch")
    try:
        runpy.run_path(example, run_name="__main__")
    finally:
        torch.set_default_device(None)
    assert "right" in capsys.readouterr().out


def test_first_calls_are_captured_and_replay_with_the_same_bits(torch_gpu):
    @weft.fuse
    def everything(x, keys):
        order, offsets = weft.group_by(keys, 3000)
        sums = weft.sum(x, weft.segments(0, offsets))
        return weft.cumsum(x, 0), order, sums, *weft.topk(x, 100)

    def run():
        table = torch_gpu.zeros(3000, device="cuda")
        return *everything(x, keys), copy(x, out=weft.accumulated(weft.indexed(table, 0, keys)))

    x = torch_gpu.zeros(1 << 23, device="cuda")
    keys = (3000 * torch_gpu.rand_like(x) ** 8).int()
    graph = torch_gpu.cuda.CUDAGraph()
    with torch_gpu.cuda.graph(graph):
        captured = run()
    for _ in range(20):
        x.normal_()
        graph.replay()
        assert all(map(torch_gpu.equal, captured, run()))
    assert captured[1].equal(keys.argsort(stable=True))
    wanted = torch_gpu.zeros(3000, device="cuda").double().index_add(0, keys, x.double())
    assert (captured[-1] - wanted).abs().max() < 0.01


def test_lines_of_more_than_two_to_the_32_elements(torch_gpu):
    if torch_gpu.cuda.mem_get_info()[0] < 45 << 30:
        pytest.skip("the GPU has too little memory")
    past = 1 << 32
    x = torch_gpu.ones(past + 4096, dtype=torch_gpu.uint8, device="cuda")
    x[[5, past + 7]] = 3
    assert running_sum(x, dtype="int64")[[4, past + 6, -1]].tolist() == [5, past + 9, past + 4100]
    assert weft.fuse(lambda x: weft.topk(x, 3))(x)[1].tolist() == [5, past + 7, 0]
    order, offsets = weft.fuse(lambda x: weft.group_by(x, 4))(x)
    assert order[-3:].tolist() == [past + 4095, 5, past + 7]
    assert offsets.tolist() == [0, 0, past + 4094, past + 4094, past + 4096]
    del order
    sums = weft.JitReduce("sum")(x, axis=weft.segments(0, offsets))
    assert sums.tolist() == [0, past + 4098, 0, 2]
    counts = copy(1, out=weft.accumulated(weft.indexed(offsets.new_zeros(4), 0, x)))
    assert counts.tolist() == [0, past + 4094, 0, 2]
    rows, last = x.view(-1, 4096), offsets.new_tensor([past // 4096] * 2)
    copy(2, out=weft.accumulated(weft.indexed(rows, 0, last)))
    assert x[past - 1 : past + 1].tolist() == [1, 5]
    torch_gpu.cuda.empty_cache()
