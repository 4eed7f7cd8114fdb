"""Compares each recipe of weft.quantisation, bit for bit, with its definition in NumPy."""

import numpy as np
import pytest

import weft
from weft import quantisation as recipes

ml_dtypes = pytest.importorskip("ml_dtypes")

E4M3, E5M2, E2M1 = ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2, ml_dtypes.float4_e2m1fn
F32 = np.float32
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def awkward(random, rows=128, width=256):
    """Each of the first rows is hard in some way. The others have ties, at many magnitudes."""
    x = np.round(random.normal(size=(rows, width)) * 16) * 2.0 ** random.integers(-14, 6, (rows, 1))
    x = x.astype(F32)
    x[0], x[1] = 0, -0.0
    x[2] = random.normal(size=width) * 2.0**-130
    x[3] = random.uniform(-1, 1, width) * np.finfo(F32).max
    x[4, 5], x[5, 6], x[6, 7] = np.inf, -np.inf, np.nan
    x[7] = np.nextafter(F32(2), F32(0)) * 2.0 ** np.repeat(np.arange(-126, -118), width // 8)
    x[8] = random.uniform(1.8, 2, width)
    return x


def saturated(x, dtype):
    most = float(ml_dtypes.finfo(dtype).max)
    rounded = np.clip(x, -most, most).astype(dtype).astype(F32)
    return np.where(np.isnan(x), 0, rounded) if dtype is E2M1 else rounded


def blocks_of(x, size):
    blocks = x.reshape(*x.shape[:-1], -1, size)
    return blocks, np.abs(blocks).max(-1, keepdims=True)


def mx(x, dtype, mode):
    blocks, largest = blocks_of(x, 32)
    most = float(ml_dtypes.finfo(dtype).max)
    if mode == "floor":
        exponent = np.floor(np.log2(largest.astype(float))) - np.floor(np.log2(most))
    else:
        exponent = np.ceil(np.log2((largest * F32(1 / most)).astype(float)))
    scales = np.where(np.isfinite(largest), 2.0 ** exponent.clip(-127), np.nan).astype(F32)
    return saturated(blocks / scales, dtype).reshape(x.shape), scales[..., 0]


def nvfp4(x, factor):
    blocks, largest = blocks_of(x, 16)
    scales = saturated(largest * F32(factor) / F32(6), E4M3)
    return saturated(blocks * F32(factor) / scales, E2M1).reshape(x.shape), scales[..., 0]


def fp8_groups(x, size):
    blocks, largest = blocks_of(x, size)
    scales = np.maximum(largest, F32(1e-10)) / F32(448)
    return saturated(blocks / scales, E4M3).reshape(x.shape), scales[..., 0]


def int4_groups(x, size, scales_dtype=F32):
    blocks, largest = blocks_of(x, size)
    scales = (largest / F32(7)).astype(scales_dtype).astype(F32)
    elements = np.nan_to_num(np.rint(np.clip(blocks / scales, -7, 7))).astype(np.int8)
    return elements.astype(F32).reshape(x.shape), scales[..., 0]


def tiled(scales, zero):
    rows, columns = scales.shape
    across = -(-columns // 4)
    flat = np.full(-(-rows // 128) * across * 512, zero, F32)
    r, c = np.mgrid[:rows, :columns]
    flat[(r // 128 * across + c // 4) * 512 + r % 32 * 16 + r % 128 // 32 * 4 + c % 4] = scales
    return flat


def as_floats(arrays, function, *inputs):
    """Stores the results as bytes, so that a kernel packs them as it would for a user."""
    dtypes = []

    def stored(*values):
        results = function(*values)
        dtypes.extend(result.dtype for result in results)
        return [weft.bit_cast(result, "u8") for result in results]

    results = weft.fuse(stored)(*inputs)
    return [
        weft.fuse(lambda x, dtype=dtype: weft.bit_cast(x, dtype).astype("f32"))(arrays.values(own))
        for own, dtype in zip(results, dtypes, strict=True)
    ]


def assert_same_bits(found, expected):
    for own, theirs in zip(found, expected, strict=True):
        np.testing.assert_array_equal(own, theirs)
        is_number = ~np.isnan(theirs)
        np.testing.assert_array_equal(np.signbit(own[is_number]), np.signbit(theirs[is_number]))


RECIPES = {
    "mxfp8": (recipes.to_mxfp8, lambda x: mx(x, E4M3, "floor")),
    "mxfp8 rceil": (lambda x: recipes.to_mxfp8(x, mode="rceil"), lambda x: mx(x, E4M3, "rceil")),
    "mxfp8 e5m2": (lambda x: recipes.to_mxfp8(x, dtype="e5m2"), lambda x: mx(x, E5M2, "floor")),
    "mxfp4": (recipes.to_mxfp4, lambda x: mx(x, E2M1, "floor")),
    "mxfp4 rceil": (lambda x: recipes.to_mxfp4(x, mode="rceil"), lambda x: mx(x, E2M1, "rceil")),
    "nvfp4": (lambda x: recipes.to_nvfp4(x, 3.7), lambda x: nvfp4(x, 3.7)),
    "fp8 groups": (recipes.to_fp8_groups, lambda x: fp8_groups(x, 128)),
    "fp8 small groups": (lambda x: recipes.to_fp8_groups(x, 16), lambda x: fp8_groups(x, 16)),
    "int4 groups": (lambda x: recipes.to_int4_groups(x, 64), lambda x: int4_groups(x, 64)),
}


@pytest.mark.parametrize("name", RECIPES)
def test_a_recipe_has_the_bits_of_its_definition(numpy_like, random, name):
    recipe, definition = RECIPES[name]
    x = awkward(random, 4096 if numpy_like.is_gpu else 128)
    assert_same_bits(as_floats(numpy_like, recipe, numpy_like(x)), definition(x))


def test_int4_scales_have_the_dtype_of_halves(numpy_like, random):
    x = awkward(random).astype(ml_dtypes.bfloat16).astype(F32)
    found = as_floats(numpy_like, recipes.to_int4_groups, numpy_like(x, "bfloat16"))
    assert_same_bits(found, int4_groups(x, 128, ml_dtypes.bfloat16))


def test_square_blocks_have_the_bits_of_their_definition(numpy_like, random):
    x = np.concatenate([awkward(random), np.zeros((128, 256), F32), awkward(random)[::-1] / 3])
    elements, scales = fp8_groups(x.reshape(3, 128, 2, 128).swapaxes(1, 2).reshape(3, -1), 128**2)
    elements = elements.reshape(3, 2, 128, 128).swapaxes(1, 2).reshape(x.shape)
    found = as_floats(numpy_like, recipes.to_fp8_blocks, numpy_like(x))
    assert_same_bits(found, (elements, scales))


@pytest.mark.parametrize("name", ["mxfp8", "mxfp4", "nvfp4"])
@pytest.mark.parametrize("shape", [(128, 256), (160, 96)])
def test_rows_and_columns_together_with_tiled_scales(numpy_like, random, name, shape):
    recipe, definition = RECIPES[name]

    def both_ways(x):
        pairs = recipe(x), recipe(x.T)
        return [own for pair in pairs for own in (pair.elements, recipes.to_128x4(pair.scales))]

    x, zero = awkward(random, *shape), 0 if name == "nvfp4" else 2.0**-127
    expected = [own for q, s in map(definition, (x, x.T)) for own in (q, tiled(s, zero))]
    assert_same_bits(as_floats(numpy_like, both_ways, numpy_like(x)), expected)


@pytest.mark.parametrize("shape", [(1, 1), (3, 43, 7), (256, 8), (0, 4)])
def test_the_tiled_layout_takes_any_number_of_rows(numpy_like, random, shape):
    scales = random.uniform(1, 2, shape).astype(F32)
    matrix = scales.reshape(int(np.prod(shape[:-1])), shape[-1])
    flat = weft.fuse(recipes.to_128x4)(numpy_like(scales))
    np.testing.assert_array_equal(numpy_like.values(flat), tiled(matrix, 0))
    back = weft.fuse(lambda flat, like: recipes.from_128x4(flat, *like.shape))
    np.testing.assert_array_equal(numpy_like.values(back(flat, numpy_like(matrix))), matrix)


def test_each_inverse_multiplies_by_its_scales(numpy_like, random):
    def round_trips(x):
        factor = recipes.nvfp4_tensor_scale(x)
        return (
            recipes.from_mx(*recipes.to_mxfp4(x.T, 0), 0).T,
            recipes.from_nvfp4(*recipes.to_nvfp4(x, factor), factor),
            recipes.from_groups(*recipes.to_int4_groups(x, 32), 32),
            recipes.from_blocks(*recipes.to_fp8_blocks(x, 1), 1),
        )

    def scaled(elements, scales):
        return elements * scales.repeat(elements.shape[-1] // scales.shape[-1], -1)

    x = awkward(random)[8:]
    factor = F32(448 * 6) / np.abs(x).max()
    expected = (
        scaled(*mx(x, E2M1, "floor")),
        scaled(*nvfp4(x, factor)) / factor,
        scaled(*int4_groups(x, 32)),
        scaled(*fp8_groups(x, 1)),
    )
    assert_same_bits(map(numpy_like.values, weft.fuse(round_trips)(numpy_like(x))), expected)


def rms_norm(x):
    return x * weft.rsqrt(weft.square(x).mean(-1, keepdims=True) + 1e-6)


@pytest.mark.parametrize("before", [rms_norm, weft.gelu_tanh])
@pytest.mark.parametrize("name", ["mxfp8", "mxfp4", "nvfp4", "fp8 groups", "int4 groups"])
@pytest.mark.parametrize(("rows", "target"), [(1000, "sm_90"), (512, "gfx942")])
def test_a_norm_or_an_activation_and_a_recipe_are_one_pass(before, name, rows, target):
    def fused(x):
        elements, scales = RECIPES[name][0](before(x))
        return weft.bit_cast(elements, "u8"), recipes.to_128x4(scales)

    x = np.empty((rows, 3072), np.float16)
    plan = weft.fuse(fused).plan(x, target=target)
    assert plan.kernels == 1
    assert plan.bytes_moved < 1.55 * x.nbytes


@pytest.mark.parametrize("name", ["mxfp8", "mxfp4"])
def test_rows_and_columns_together_are_one_pass(name):
    recipe = RECIPES[name][0]
    both = weft.fuse(lambda x: [weft.bit_cast(own, "u8") for own in (*recipe(x), *recipe(x.T))])
    x = np.empty((2048, 1024), np.float16)
    plan = both.plan(x, target="sm_90")
    assert plan.kernels == 1
    assert plan.bytes_moved < (2.05 if name == "mxfp8" else 1.55) * x.nbytes
    assert plan.source().count("load_window<") <= 32


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (recipes.to_mxfp4, r"to_mxfp4 of \[64, 48\]: axis 1 has a width of 48, which blocks of 32"),
        (lambda x: recipes.to_fp8_groups(x, 0), "which blocks of 0 do not divide"),
        (lambda x: recipes.to_fp8_blocks(x, 48), "axis 0 has a width of 64"),
        (lambda x: recipes.to_mxfp8(x, 2), "axis 2 is out of range"),
        (lambda x: recipes.to_mxfp8(x, dtype="bf16"), "bf16 is no fp8 type"),
        (lambda x: recipes.to_mxfp8(x, mode="ceil"), "must be floor or rceil"),
        (lambda x: recipes.from_groups(x, x[:3, :].T[:1], 48), r"need scales of shape \[64, 1\]"),
    ],
)
def test_a_recipe_that_does_not_fit_says_why(function, reason):
    with pytest.raises(weft.ArgumentError, match=reason):
        weft.fuse(function)(np.ones((64, 48), F32))


def test_a_gradient_passes_straight_through(tensors):
    x = tensors(np.linspace(-3, 3, 128).reshape(2, 64), "float32").requires_grad_()
    weft.fuse(lambda x: recipes.from_mx(*recipes.to_mxfp4(x)))(x).sum().backward()
    assert x.grad.eq(1).all()


def test_scaled_mm_takes_the_elements_and_their_scales(torch_gpu):
    torch = torch_gpu
    if torch.cuda.get_device_capability() != (9, 0):
        pytest.skip("PyTorch multiplies blocks of 128 on sm_90 alone")
    a, b = torch.randn(256, 512, device="cuda") * 30, torch.randn(384, 512, device="cuda") / 7
    rows = weft.fuse(lambda x: recipes.to_fp8_groups(x, x.shape[-1]))
    (qa, row_a), (qb, row_b) = rows(a), rows(b)
    by_rows = torch._scaled_mm(qa, qb.T, row_a, row_b.T, out_dtype=torch.bfloat16)
    exact = (qa.double() * row_a) @ (qb.double() * row_b).T

    # The scales of groups must be in column-major order.
    groups = weft.fuse(lambda x: (lambda q, scales: (q, scales.T))(*recipes.to_fp8_groups(x)))
    (qa, group_a), (qb, block_b) = groups(a), weft.fuse(recipes.to_fp8_blocks)(b)
    by_blocks = torch._scaled_mm(qa, qb.T, group_a.T, block_b.T, out_dtype=torch.bfloat16)
    restored = weft.fuse(recipes.from_groups)(qa, group_a.T)
    other = restored.double() @ weft.fuse(recipes.from_blocks)(qb, block_b).double().T
    for found, expected in ((by_rows, exact), (by_blocks, other)):
        assert (found - expected).norm() < 0.004 * expected.norm()
        assert (found - a @ b.T).norm() < 0.05 * expected.norm()
