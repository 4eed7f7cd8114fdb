"""The dtypes e2m1, e8m0, i4 and u4: their conversions, their packing, and the other roundings."""

import numpy as np
import pytest

import weft

ml_dtypes = pytest.importorskip("ml_dtypes")

ORACLES = {
    "e2m1": ml_dtypes.float4_e2m1fn,
    "e8m0": ml_dtypes.float8_e8m0fnu,
    "i4": ml_dtypes.int4,
    "u4": ml_dtypes.uint4,
}
FOUR_BITS = ("e2m1", "i4", "u4")
COPY = weft.JitMap("copy", "template <class T> T copy(T x) { return x; }")


def every_boundary():
    """Returns each bf16 as an f32, with its two neighbours. Rounding changes at one of those."""
    bits = np.arange(2**16, dtype=np.uint32) << 16
    return np.stack([bits - 1, bits, bits + 1], -1).ravel().view(np.float32)


def unpacked(bytes_):
    return np.stack([bytes_ & 15, bytes_ >> 4], -1).reshape(*bytes_.shape[:-1], -1)


def packed(codes):
    return codes[..., 0::2] | (codes[..., 1::2] << 4)


def expected_codes(x, dtype):
    """ml_dtypes decides, but where weft has a rule of its own."""
    with np.errstate(invalid="ignore"):
        if dtype in ("i4", "u4"):
            limits = ml_dtypes.iinfo(ORACLES[dtype])
            x = np.clip(np.nan_to_num(x), limits.min, limits.max)
        codes = x.astype(ORACLES[dtype]).view(np.uint8)
        own = {"e2m1": np.isnan(x), "e8m0": x == 0}.get(dtype, False)
    return np.where(own, 0, codes).astype(np.uint8)


def decoded(codes, dtype):
    return codes.view(ORACLES[dtype]).astype(np.float32)


@pytest.mark.parametrize("dtype", ORACLES)
def test_a_cast_rounds_as_ml_dtypes_does(arrays, dtype):
    x = every_boundary()
    cast = weft.fuse(
        lambda x: (weft.bit_cast(x.astype(dtype), "u8"), x.astype(dtype).astype("f32"))
    )
    bits, values = map(arrays.values, cast(arrays(x)))
    expected = expected_codes(x, dtype)
    np.testing.assert_array_equal(bits if dtype == "e8m0" else unpacked(bits), expected)
    np.testing.assert_array_equal(values, decoded(expected, dtype))


@pytest.mark.parametrize("dtype", ORACLES)
def test_every_code_has_the_value_of_ml_dtypes(arrays, dtype):
    bytes_ = np.arange(256, dtype=np.uint8)
    found = arrays.values(
        weft.fuse(lambda x: weft.bit_cast(x, dtype).astype("f32"))(arrays(bytes_))
    )
    expected = decoded(bytes_ if dtype == "e8m0" else unpacked(bytes_), dtype)
    np.testing.assert_array_equal(found, expected)
    np.testing.assert_array_equal(np.signbit(found)[:-1], np.signbit(expected)[:-1])


@pytest.mark.parametrize("dtype", FOUR_BITS)
@pytest.mark.parametrize("function", [COPY, weft.fuse(lambda x: x)], ids=["source", "fusion"])
def test_packed_operands_are_stored_and_loaded(arrays, dtype, function):
    x = every_boundary().reshape(-1, 48)
    bytes_ = arrays(np.full((len(x), 24), 255, np.uint8))
    function(arrays(x), out=weft.packed(bytes_, dtype))
    np.testing.assert_array_equal(unpacked(arrays.values(bytes_)), expected_codes(x, dtype))
    values = function(weft.packed(bytes_.T, dtype), dtype="f32")
    np.testing.assert_array_equal(arrays.values(values), decoded(expected_codes(x, dtype), dtype).T)


def test_e8m0_rounds_down_and_up(arrays):
    x = every_boundary()
    both = weft.fuse(
        lambda x: [weft.bit_cast(x.astype("e8m0", rounding=way), "u8") for way in ("down", "up")]
    )
    powers = 2.0 ** np.arange(-127, 128)
    with np.errstate(invalid="ignore"):
        is_nan = ~(x >= 0) | np.isinf(x)
        down = np.searchsorted(powers, x, "right").clip(1) - 1
        up = np.searchsorted(powers, x, "left")
    for found, expected in zip(both(arrays(x)), (down, up), strict=True):
        np.testing.assert_array_equal(arrays.values(found), np.where(is_nan, 255, expected))


@pytest.mark.parametrize("dtype", ["float8_e5m2", "float8_e4m3fn", "float8_e4m3fnuz"])
def test_a_cast_need_not_saturate(arrays, dtype):
    x = every_boundary()
    found = weft.fuse(lambda x: x.astype(dtype, saturate=False))(arrays(x))
    with np.errstate(invalid="ignore"):
        expected = x.astype(getattr(ml_dtypes, dtype)).astype(np.float32)
    np.testing.assert_array_equal(arrays.values(found), expected)


@pytest.mark.parametrize(
    "name", ["bfloat16", "float16", "float8_e4m3fn", "float8_e5m2", "float4_e2m1fn"]
)
def test_a_stochastic_cast_follows_its_uniform_number(arrays, random, name):
    oracle = getattr(ml_dtypes, name, np.float16)
    codes = np.arange(
        2 ** (ml_dtypes.finfo(oracle).bits - 1), dtype=f"u{np.dtype(oracle).itemsize}"
    )
    with np.errstate(invalid="ignore"):
        grid = codes.view(oracle).astype(np.float64)
    grid = grid[np.isfinite(grid)]
    below = random.integers(len(grid) - 1, size=2**16)
    part = random.integers(256, size=2**16) / 256
    signs = random.choice([-1, 1], 2**16)
    x = arrays((signs * (grid[below] + part * np.diff(grid)[below])).astype(np.float32))
    rounded = weft.fuse(
        lambda x, rng: x.astype(name, rounding="stochastic", generator=rng).astype("f32")
    )
    drawn = arrays.values(weft.fuse(lambda x, rng: weft.uniform(x, rng))(x, weft.Philox(7, 3)))
    found = arrays.values(rounded(x, weft.Philox(7, 3)))
    np.testing.assert_array_equal(found, signs * grid[below + (drawn < part)])

    specials = np.array([np.inf, -np.inf, np.nan, 0], np.float32)
    nearest = weft.fuse(lambda x: x.astype(name).astype("f32"))(arrays(specials))
    found = rounded(arrays(specials), weft.Philox(1))
    np.testing.assert_array_equal(arrays.values(found), arrays.values(nearest))


@pytest.mark.parametrize(("narrow", "wide"), [("uint8", "int32"), ("float16", "uint64")])
def test_bit_cast_changes_the_last_axis_as_a_view_does(arrays, random, narrow, wide):
    x = random.integers(100, size=(3, 5, 8)).astype(narrow)
    words = weft.fuse(lambda x: weft.bit_cast(x, wide))(arrays(x))
    np.testing.assert_array_equal(arrays.values(words), x.view(wide))
    back = weft.fuse(lambda x: weft.bit_cast(x, narrow))(words)
    np.testing.assert_array_equal(arrays.values(back), x)


@pytest.mark.parametrize("dtype", ORACLES)
def test_the_arrays_of_ml_dtypes_have_a_byte_for_each_element(dtype):
    x = np.array([[1, 2, 4], [4, 2, 1], [2, 2, 2]], np.float32).astype(ORACLES[dtype])
    for function in (COPY, weft.fuse(lambda x: x)):
        found = function(x[:, ::2].T)
        assert found.dtype == x.dtype
        np.testing.assert_array_equal(found, x[:, ::2].T)


@pytest.mark.parametrize("dtype", ["i4", "u4"])
def test_arithmetic_wraps_at_four_bits(dtype):
    a, b = (own.astype(ORACLES[dtype]) for own in np.mgrid[:16, :16])
    found = weft.fuse(lambda a, b: [own.astype("f32") for own in (a + b, a * b, a - 1)])(a, b)
    for own, expected in zip(found, (a + b, a * b, a - np.ones_like(a)), strict=True):
        np.testing.assert_array_equal(own, expected.astype(np.float32))
    with pytest.raises(weft.ArgumentError, match=f"16.*{dtype}"):
        weft.fuse(lambda a: a * 16)(a)


def test_reductions_and_indices_take_packed_operands(arrays, random):
    bytes_ = random.integers(256, size=(9, 20), dtype=np.uint8)
    values, table = decoded(unpacked(bytes_), "i4"), weft.packed(arrays(bytes_), "i4")
    np.testing.assert_array_equal(
        arrays.values(weft.JitReduce("sum")(table, axis=1)), values.sum(1)
    )
    found = weft.JitScan("sum")(table, axis=0)
    np.testing.assert_array_equal(arrays.values(found), values.cumsum(0))
    rows = np.array([7, 0, 3])
    for function in (COPY, weft.fuse(lambda x: x)):
        picked = function(weft.indexed(table, 0, arrays(rows)), dtype="f32")
        np.testing.assert_array_equal(arrays.values(picked), values[rows])
        cache = arrays(np.zeros_like(bytes_))
        function(picked, out=weft.indexed(weft.packed(cache, "i4"), 0, arrays(rows)))
        np.testing.assert_array_equal(arrays.values(cache)[rows], bytes_[rows])
        assert not np.delete(arrays.values(cache), rows, 0).any()


def test_a_bad_index_never_skips_its_neighbour_in_a_packed_output(arrays):
    values = np.arange(16.0).reshape(4, 4) - 8
    table, picks = arrays(values, "float32"), arrays(np.array([3, 9, 0, 1]))
    cache = arrays(np.zeros((4, 2), np.uint8))
    codes = weft.packed(cache, "i4")
    for function, axis in ((lambda x: x, 1), (lambda x: weft.permute(x, (1, 0)), 0)):
        with pytest.raises(weft.ArgumentError, match="may not change within a byte of output 0"):
            weft.fuse(function)(weft.indexed(table, axis, picks), out=codes)
        assert not arrays.values(cache).any()

    weft.fuse(lambda x: weft.permute(x, (1, 0)))(weft.indexed(table, 1, picks), out=codes)
    wanted = np.stack([values[:, 3], np.zeros(4), values[:, 0], values[:, 1]])
    np.testing.assert_array_equal(decoded(unpacked(arrays.values(cache)), "i4"), wanted)

    weft.fuse(lambda x, at: weft.gather(x, 1, at[None], 0))(table, picks, out=codes)
    np.testing.assert_array_equal(decoded(unpacked(arrays.values(cache)), "i4"), wanted.T)


WEIGHTED_SUM = """template <class T> struct Weighted {
  T identity() const { return 0; }
  T map(T x, T weight) const { return x * weight; }
  T combine(T a, T b) const { return a + b; }
  T finish(T total, long long) const { return total; }
};"""


@pytest.mark.parametrize("in_segments", [False, True])
def test_lines_of_packed_inputs_broadcast_and_check_their_shapes(arrays, random, in_segments):
    bytes_ = random.integers(256, size=(6, 4), dtype=np.uint8)
    values, table = decoded(unpacked(bytes_), "i4"), weft.packed(arrays(bytes_), "i4")
    function = (weft.JitReduce if in_segments else weft.JitScan)("Weighted", WEIGHTED_SUM)
    axis = weft.segments(0, arrays(np.array([0, 2, 6]))) if in_segments else 0
    row = np.arange(8.0)
    for given, weight in ((arrays(row), row), (3.0, 3.0)):
        terms = values * weight
        wanted = np.add.reduceat(terms, [0, 2]) if in_segments else terms.cumsum(0)
        np.testing.assert_array_equal(arrays.values(function(table, given, axis=axis)), wanted)
    too_small = arrays(np.zeros((1, 8)))
    with pytest.raises(weft.ArgumentError, match="output 0 has shape"):
        function(table, arrays(np.ones((6, 8))), axis=axis, out=too_small)
    assert not arrays.values(too_small).any()


def test_pytorch_has_two_fp4_in_each_element(tensors):
    torch = tensors.torch
    x = tensors([[0.5, -6, 1, 1.5], [2, 3, 4, -0.0]], "float32")
    both = weft.fuse(lambda x: (x.astype("e2m1"), abs(x).astype("e8m0"), x.astype("i4")))
    for function in (both, torch.compile(both, fullgraph=True, backend="aot_eager", dynamic=True)):
        elements, powers, integers = function(x)
        assert (elements.dtype, powers.dtype) == (torch.float4_e2m1fn_x2, torch.float8_e8m0fnu)
        assert elements.view(torch.uint8).tolist() == [[0xF1, 0x32], [0x54, 0x86]]
        assert torch.equal(powers.view(torch.uint8), x.abs().to(powers.dtype).view(torch.uint8))
        assert integers.tolist() == [[0xA0, 0x11], [0x32, 0x04]]
    widen = weft.fuse(lambda x: x.astype("f32"))
    for function in (widen, torch.compile(widen, fullgraph=True, backend="aot_eager")):
        assert torch.equal(function(elements), x)
        assert torch.equal(function(elements.T), x.T)
        assert torch.equal(function(weft.packed(integers, "i4")), x.trunc())


@pytest.mark.parametrize(
    ("cast", "reason"),
    [
        (lambda x: x.astype("bf16", rounding="down"), "converts a real number to e8m0"),
        (lambda x: x.astype("e2m1", saturate=False), "has an infinity or a NaN"),
        (lambda x: x.astype("bf16", rounding="stochastic"), "and a generator go together"),
        (lambda x: x.astype("bf16", rounding="even"), "must be nearest, down, up or stochastic"),
        (lambda x: weft.bit_cast(x.astype("u4"), "u8"), "axis 1 has an odd extent of 7"),
        (lambda x: weft.bit_cast(x.astype("u8"), "f32"), "width of 7, which blocks of 4 do not"),
        (lambda x: weft.bit_cast(x.sum(), "u8"), "needs a last axis"),
    ],
)
def test_a_cast_that_cannot_be_made_says_why(cast, reason):
    with pytest.raises(weft.ArgumentError, match=reason):
        weft.fuse(cast)(np.ones((2, 7), np.float32))


@pytest.mark.parametrize("function", [COPY, weft.fuse(lambda x: x)], ids=["source", "fusion"])
def test_a_packed_output_that_is_not_whole_bytes_is_refused(tensors, function):
    x = tensors(np.ones((4, 8)), "float32")
    bytes_ = tensors(np.zeros((4, 8), np.uint8))
    fp4 = bytes_.view(tensors.torch.float4_e2m1fn_x2)
    flags = tensors(np.arange(8) % 2 == 0)
    for given, out, reason in (
        (x, fp4[:, ::2], "packing axis of e2m1 is strided"),
        (x, weft.masked(fp4[:, :4], flags), "masked within a byte"),
        (bytes_, fp4[:, 2:6], "overlaps"),
    ):
        with pytest.raises(weft.ArgumentError, match=reason):
            function(given, out=out)
    with pytest.raises(weft.ArgumentError, match="odd extent"):
        function(x[:, :7], dtype="e2m1")
    assert not bytes_.any()
