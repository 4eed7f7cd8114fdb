"""Computed extents, and the operations that rearrange a Value, against NumPy's."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import weft

MODES = ("constant", "edge", "wrap", "reflect")


def counting(*shape, dtype=np.float32):
    return np.arange(1, 1 + np.prod(shape)).astype(dtype).reshape(shape)


def assert_is_numpys(function, shapes):
    """`function` takes a module and an array. One trace must serve all the shapes."""
    traces = []

    @weft.fuse
    def fused(x):
        traces.append(x.ndim)
        return function(weft, x)

    for shape in shapes:
        x = counting(*shape)
        assert_array_equal(fused(x), function(np, x), strict=True, err_msg=str(shape))
    assert len(traces) == len(set(traces))


@pytest.mark.parametrize(
    "function",
    [
        lambda m, x: m.reshape(x, (x.shape[0] // 2, 2, x.shape[1] // 3, 3)),
        lambda m, x: m.reshape(x, x.shape[0] * x.shape[1]),
        lambda m, x: m.concatenate([-x[..., x.shape[-1] // 2 :], x[..., : x.shape[-1] // 2]], -1),
        lambda m, x: x[1 - x.shape[0] :: 2, :: -(x.shape[1] // 3)],
        lambda m, x: x[None, :, x.shape[1] // 2],
        lambda m, x: x[..., x.shape[1] - x.shape[1] - 1, None],
        lambda m, x: x[:, : m.where(x.shape[0] > 2, 2 ** (x.shape[1] % 4), 2**62)],
        lambda m, x: m.broadcast_to(x[:, :1], (2, x.shape[0], x.shape[1] * 2)),
        lambda m, x: m.broadcast_to(m.sum(x, 1, keepdims=True), x.shape),
        lambda m, x: m.sum(m.broadcast_to(x, (3, *x.shape)), 0),
        lambda m, x: m.broadcast_to(2.5, x.shape),
        lambda m, x: m.arange(x.shape[0])[:, None] <= m.arange(x.shape[1] + 1),
        lambda m, x: m.arange(x.shape[0] - 3),
        lambda m, x: m.flip(x),
        lambda m, x: m.flip(x, -1) - m.flip(x, (0,)),
        lambda m, x: m.stack([x, -x, 2 * x]),
        lambda m, x: m.stack((x, x + 1), -1) * 2,
        lambda m, x: m.stack([m.sum(x), m.sum(x * 2)]),
        lambda m, x: m.roll(x, 1, 0) + m.roll(x, -7, -1),
        lambda m, x: m.roll(x, (x.shape[0] // 2, x.shape[1] // 2), (0, 1)),
        lambda m, x: m.roll(x, (1, 3), 1) - m.roll(x, 2, (0, 1)),
        lambda m, x: m.roll(x + 1, 4),
        lambda m, x: m.pad(x, ((0, 0), (0, -x.shape[1] % 4))),
        lambda m, x: m.sum(m.pad(2 * x, 1), 1),
    ],
)
def test_one_trace_gives_numpys_result_at_every_extent(function):
    assert_is_numpys(function, [(2, 3), (4, 18), (0, 6)])


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    "widths",
    [0, 2, (3,), (1, 11), ((0, 9),), ((7, 0), (0, 0)), [[1], [2]], np.array([[1, 2], [13, 4]])],
    ids=str,
)
def test_pads_as_numpy_does(mode, widths):
    assert_is_numpys(lambda m, x: m.pad(x, widths, mode), [(1, 2), (3, 5)])


def test_pads_only_the_axes_in_a_dict():
    x = counting(2, 3, 2)
    result = weft.fuse(lambda v: weft.pad(v, {-1: (1, 2), 0: 1}, "edge"))(x)
    assert_array_equal(result, np.pad(x, ((1, 1), (0, 0), (1, 2)), "edge"), strict=True)


@pytest.mark.parametrize(
    ("dtype", "value"),
    [("bool", 1), ("uint8", 255), ("int32", -2.5), ("float16", 0.1), ("complex64", 1 - 2j)],
)
def test_the_value_of_a_pad_becomes_an_element(dtype, value):
    @weft.fuse
    def padded(x, fill):
        result = weft.pad(x, (1, 2), value=fill)
        return result, result.astype("complex128")

    x = counting(3, dtype=dtype)
    expected = np.pad(x, (1, 2), constant_values=value)
    result, widened = padded(x, value)
    assert_array_equal(result, expected, strict=True)
    assert_array_equal(widened, expected)


@pytest.mark.parametrize("dtype", ["float8_e5m2", "float8_e4m3fn", "bfloat16", "float16"])
def test_a_narrow_float_keeps_its_bits(dtype):
    def rearranged(m, x):
        return m.roll(m.flip(m.pad(m.stack([x, x]), 2, "reflect")), 3, 1), m.pad(x, 1)

    pytest.importorskip("ml_dtypes")
    bits = f"u{np.dtype(dtype).itemsize}"
    x = np.arange(1 << 16).astype(bits).view(dtype)
    x = x[~np.isnan(x.astype(np.float32))]
    results = weft.fuse(lambda v: rearranged(weft, v))(x)
    for result, expected in zip(results, rearranged(np, x.view(bits)), strict=True):
        assert result.dtype == x.dtype
        assert_array_equal(result.view(bits), expected)


def test_a_scalar_does_not_widen_a_stack():
    result = weft.fuse(lambda v: weft.stack([v[0], 2.5]))(counting(2, dtype=np.float16))
    assert_array_equal(result, np.float16([1, 2.5]), strict=True)


@pytest.mark.parametrize(
    "shift", [0, -1, 301, -(2**63), 2**63 - 1, 2**64 - 1, np.int8(-128), np.array(-3, np.int8)]
)
def test_a_shift_may_be_any_integer_input(shift):
    x = counting(300)
    result = weft.fuse(lambda v, by: weft.roll(v, by, 0))(x, shift)
    assert_array_equal(result, np.roll(x, int(shift) % 300))


def test_a_stencil_runs_in_place(arrays):
    def step(m, u):
        edges = m.pad(u, 1, "edge")
        return edges[:-2, 1:-1] + edges[2:, 1:-1] + m.roll(u, 1, 1) + m.flip(u, 0) - u[:1]

    x = arrays(counting(5, 37))
    weft.fuse(lambda u: step(weft, u))(x, out=x)
    assert_array_equal(arrays.values(x), step(np, counting(5, 37)))


def test_a_rolled_uniform_number_stays_below_one():
    draw = weft.fuse(lambda x, rng: weft.roll(weft.uniform(x, rng), 1, 0))
    assert 0.999 < draw(np.zeros(1 << 16, np.float32), weft.Philox(1), dtype="float16").max() < 1


def test_lists_count_as_their_sets_joined():
    sets = [counting(2, 2), counting(3)]
    ramp = weft.fuse(lambda v: v + weft.arange(v.shape[0]) * weft.broadcast_to(10, v.shape))
    first, second = ramp(weft.each(sets))
    assert_array_equal(first, [[1, 12], [23, 34]])
    assert_array_equal(second, [41, 52, 63])


@pytest.mark.parametrize(
    "function",
    [
        lambda v: weft.roll(v, 1, 0),
        lambda v: weft.flip(v, 0),
        lambda v: weft.pad(v, (1, 0))[:-1],
        lambda v: weft.stack([v, v])[0],
        lambda v: weft.broadcast_to(v[:1], v.shape),
    ],
)
def test_a_list_cannot_be_rearranged(function):
    with pytest.raises(weft.ArgumentError, match="0 is a list"):
        weft.fuse(function)(weft.each([counting(4), counting(3)]))


def test_an_indexed_input_takes_views_but_no_roll():
    def views(m, x):
        return m.stack([m.flip(x, 0), m.broadcast_to(x[x.shape[0] // 2], x.shape)], 1)

    table, ids = counting(5, 4), np.array([4, 0, 2])
    rows = weft.indexed(table, 0, ids)
    assert_array_equal(weft.fuse(lambda v: views(weft, v))(rows), views(np, table[ids]))
    with pytest.raises(weft.ArgumentError, match="input 0 is indexed.*rolled or padded"):
        weft.fuse(lambda v: weft.roll(v, 1, 1))(rows)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x, k: weft.reshape(x, (x.shape[1] // 2, 4)), r"reshape of \[2, 3\].*\[1, 4\]"),
        (lambda x, k: weft.reshape(x, (k, -1)), "reshape: item 0 of the shape.*no scalar input"),
        (lambda x, k: x[: weft.argmax(x)], "slice: the stop must be made of extents"),
        (lambda x, k: x[: x.shape[0] / 2], "slice: the stop is f64.*floor_divide"),
        (lambda x, k: x[:: x.shape[0] - 2], r"slice of \[2, 3\]: the step is 0"),
        (lambda x, k: x[k], "select: the index must be made of extents"),
        (lambda x, k: x[:, x.shape[1]], r"select of \[2, 3\]: index 3 is out of range for axis 1"),
        (lambda x, k: x[-x.shape[1]], r"select of \[2, 3\]: index -3 is out of range for axis 0"),
        (lambda x, k: weft.arange(k + 1), "arange: the count must be made of extents"),
        (lambda x, k: weft.broadcast_to(x, (2, 6)), r"broadcast_to of \[2, 3\].*to \[2, 6\]"),
        (lambda x, k: weft.broadcast_to(x, (-1, 2, 3)), "broadcast_to: .*negative extent"),
        (lambda x, k: weft.flip(x, (1, -1)), "flip of f32.*out of range or repeated"),
        (lambda x, k: weft.stack([]), "stack: there are no parts"),
        (lambda x, k: weft.stack([x, x[0]]), "stack of f32.*ranks differ"),
        (lambda x, k: weft.stack([x, x], 3), "stack of f32.*axis 3 is out of range"),
        (lambda x, k: weft.stack([x, weft.permute(x, (1, 0))]), r"stack of \[2, 3\] and \[3, 2\]"),
        (lambda x, k: weft.roll(x, 0.5, 0), "roll of f32.*integer of rank 0"),
        (lambda x, k: weft.roll(x, 1, 2), "roll of f32.*axis 2 is out of range"),
        (lambda x, k: weft.roll(x, (1, 2, 3), (0, 1)), "roll: it has 3 shifts for 2 axes"),
        (lambda x, k: weft.pad(x, k), "pad: a width must be made of extents"),
        (lambda x, k: weft.pad(x, (1, 2 - x.shape[1])), r"pad of \[2, 3\].*1 and -1.*negative"),
        (lambda x, k: weft.pad(x, 2**62), r"pad of \[2, 3\].*past 64 bits"),
        (lambda x, k: weft.pad(x, 2**40), "pad: the size of the shape"),
        (lambda x, k: weft.pad(x[:0], 1, "wrap"), r"pad of \[0, 3\].*empty"),
        (lambda x, k: weft.pad(x, [(1, 1)] * 3), "pad of f32.*3 pairs of widths"),
        (lambda x, k: weft.pad(x, (1, 2, 3)), "pad: an axis has 3 widths"),
        (lambda x, k: weft.pad(x, 1, "mean"), "pad: the mode is 'mean'"),
        (lambda x, k: weft.pad(x, 1, value=x), "pad of f32.*value must be of rank 0"),
        (lambda x, k: weft.pad(x.astype("u8"), 1, value=300), "pad: the constant 300.*u8"),
    ],
)
def test_an_error_names_what_the_user_wrote(function, message):
    with pytest.raises(weft.ArgumentError, match=message):
        weft.fuse(function)(counting(2, 3), 1)
