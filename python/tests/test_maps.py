import numpy as np
import pytest
from functions import axpy, copy
from numpy.testing import assert_array_equal

import weft

DTYPES = """bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 bfloat16 float32 float64
complex64 complex128 float8_e4m3fn float8_e5m2 float8_e4m3fnuz float8_e5m2fnuz""".split()  # noqa: SIM905


def test_gives_a_new_array_of_the_first_inputs_kind(arrays):
    x, y = np.arange(6, dtype=np.float32).reshape(2, 3), np.float32([10, 20, 30])
    given = arrays(x)
    result = axpy(0.5, given, arrays(y))
    assert type(result) is type(given)
    assert result.device == given.device
    assert arrays.dtype(result) == "float32"
    assert_array_equal(arrays.values(result), 0.5 * x + y)


def test_writes_in_place_with_no_copy(arrays):
    x = arrays(np.arange(8.0))
    even = x[::2]
    assert axpy(2, even, x[1::2], out=even) is even
    assert_array_equal(arrays.values(x), [1, 1, 7, 3, 13, 5, 19, 7])


@pytest.mark.parametrize("dtype", DTYPES)
def test_reads_and_makes_each_dtype(arrays, dtype):
    values = np.array([1, 0, 3, 14, 0]).astype(bool if dtype == "bool" else np.float64)
    wide = copy(arrays(values, dtype), dtype="complex128")
    assert_array_equal(arrays.values(wide), values)
    narrow = copy(arrays(values), dtype=dtype)
    assert arrays.dtype(narrow) == dtype
    assert_array_equal(arrays.values(narrow), values)


def test_takes_any_strides(arrays):
    values = np.arange(120.0).reshape(4, 5, 6)
    for view in (lambda a: a.swapaxes(0, 2), lambda a: a[1:, ::2, 3], lambda a: a[2, 3, 4, ...]):
        assert_array_equal(arrays.values(copy(view(arrays(values)))), view(values))


def test_takes_negative_strides(arrays):
    if hasattr(arrays, "torch"):
        pytest.skip("PyTorch has none")
    values = np.arange(12.0).reshape(3, 4)
    result = arrays(np.zeros((3, 4)))
    copy(arrays(values)[::-1], out=result[:, ::-1])
    assert_array_equal(arrays.values(result), values[::-1, ::-1])


def test_a_result_is_laid_out_like_the_first_input(arrays):
    result = arrays.values(copy(arrays(np.ones((3, 4))).T))
    assert result.shape == (4, 3)
    assert result.T.flags.c_contiguous


def test_a_result_of_another_shape_is_row_major(arrays):
    result = arrays.values(axpy(1, arrays(np.ones((3, 4))).T, arrays(np.ones((2, 1, 1)))))
    assert result.shape == (2, 4, 3)
    assert result.flags.c_contiguous


def test_an_empty_array_gives_an_empty_result(arrays):
    assert tuple(axpy(1, arrays(np.ones((0, 1))), arrays(np.ones(3))).shape) == (0, 3)


@pytest.mark.parametrize(
    ("scalar", "x", "y", "expected"),
    [
        (2, "int32", "float16", "float16"),
        (2.5, "int32", "int8", "float32"),
        (np.float64(2), "float16", "float16", "float16"),
        (np.int8(2), "uint8", "int8", "int16"),
        (2j, "float32", "float32", "complex64"),
        (weft.arg(2.0), "int16", "int16", "int16"),
    ],
)
def test_results_have_the_promoted_dtype(scalar, x, y, expected):
    result = axpy(scalar, np.full(2, 3, x), np.ones(2, y))
    assert result.dtype == expected
    assert_array_equal(result, 3 * getattr(scalar, "operand", scalar) + 1)


def test_compute_type_sets_t_and_the_result():
    size = weft.JitMap("f", "template <class T> T f(T) { return sizeof(T); }", compute_type=float)
    result = size(np.ones(1, np.int8))
    assert (result.dtype, result[0]) == (np.float64, 8)


def test_gives_several_outputs(arrays):
    source = (
        "template <class T> void f(T x, T& twice, bool& is_big) { twice = 2 * x; is_big = x > 1; }"
    )
    twice, is_big = weft.JitMap("f", source, outputs=2)(arrays([1.0, 2.0]), dtype=(float, bool))
    assert_array_equal(arrays.values(twice), [2, 4])
    assert_array_equal(arrays.values(is_big), [False, True], strict=True)


def test_explains_itself_for_any_target(arrays):
    x = arrays(np.ones((64, 64)), "float32")
    assert "axpy<f32>" in axpy.explain(2, x, x)
    assert "gfx942" in axpy.explain(2, x, x, out=x, target="gfx942")
    assert "return a * x + y;" in axpy.source(2, x, x, target="sm_90")
    assert_array_equal(arrays.values(x), 1)


def test_a_target_names_its_fp8_types(arrays):
    assert weft.target("gfx942").native_e4m3 is weft.DType.e4m3fnuz
    assert weft.target("sm_90").native_e5m2 is weft.DType.e5m2
    assert weft.target(arrays([1])).architecture.startswith(("sm_", "gfx")) == arrays.is_gpu
