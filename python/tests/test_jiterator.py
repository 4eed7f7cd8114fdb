import itertools

import numpy as np
import pytest

import weft
from weft import jiterator

BLEND = """
template <typename T> T helper(T x, T y) { return x * y; }
template <typename T> T blend(T x, T y, T alpha, int steps) {
  return helper(x, y) + alpha * T(steps);
}
"""
BOTH = "template <typename T> void both(T x, T y, T k, T& a, T& b) { a = x + y * k; b = x - y; }"
DIFFERENCE = "template <typename T> T difference(T x, T y) { return x - y; }"


@pytest.mark.parametrize(
    ("code", "entry"),
    [
        (BLEND, "blend"),
        ("template <class T> T f(T x) { if (x) { g(x); } return x; } // h(x) {}", "f"),
        ("template <class T> auto f(T x) -> decltype(x) { return x; } const int n = g(1);", "f"),
        ("struct S { int m() { return '}'; } }; template <class T> T f(T x = T()) {\n}", "f"),
    ],
)
def test_the_last_function_is_the_entry(code, entry):
    assert jiterator._create_jit_fn(code).kernel_name == entry


def test_keywords_have_defaults_and_no_say_in_t(tensors):
    blend = jiterator._create_jit_fn(BLEND, alpha=2.9, steps=1)
    x = tensors([3, 4], "int32")
    assert blend(x, x).dtype == x.dtype
    assert blend(x, x).tolist() == [11, 18]
    assert blend(x, x, steps=3, alpha=1).tolist() == [12, 19]
    with pytest.raises(KeyError, match="beta"):
        blend(x, x, beta=1)
    with pytest.raises(weft.ArgumentError, match="input 2 is of type str"):
        blend(x, x, alpha="1")


def test_inputs_go_through_pytorchs_common_dtype(tensors):
    difference = jiterator._create_jit_fn(DIFFERENCE)
    half = tensors([2048], "float16")
    for other in (tensors([2049], "int32"), tensors(2049, "float64")):
        result = difference(other, half)
        assert (result.dtype, result.tolist()) == (half.dtype, [0])


def test_gives_several_outputs(tensors):
    both = jiterator._create_multi_output_jit_fn(BOTH, num_outputs=2, k=10)
    results = both(tensors([1.0]), tensors([2.0, 3.0]))
    assert [result.tolist() for result in results] == [[21, 31], [-1, -2]]


def test_code_with_no_function_is_refused():
    with pytest.raises(weft.ArgumentError, match="defines no function"):
        jiterator._create_jit_fn("int x = f(1);")


DTYPES = [
    "bool",
    "uint8",
    "int32",
    "int64",
    "float16",
    "bfloat16",
    "float32",
    "float64",
    "complex64",
]
PAIRS = [*zip(DTYPES, DTYPES, strict=True), *itertools.pairwise(DTYPES), ("int8", "uint8")]


def blend(module, x, y):
    return module._create_jit_fn(BLEND, alpha=1.5, steps=2)(x, y)


def both(module, x, y):
    return module._create_multi_output_jit_fn(BOTH, 2, k=2)(x, y, k=3.5)


@pytest.mark.parametrize(("first", "second"), PAIRS)
@pytest.mark.parametrize("second_shape", [(33,), ()])
@pytest.mark.parametrize("call", [blend, both])
def test_matches_the_originals(torch_gpu, random, call, first, second, second_shape):
    from torch.cuda import jiterator as original

    def tensor(dtype, shape):
        # Their products are exact in f32, so whether they are contracted makes no difference.
        values = np.array(random.integers(3000, size=shape) / 2)
        return torch_gpu.tensor(values).to(getattr(torch_gpu, dtype)).cuda()

    x, y = tensor(first, (33,)), tensor(second, second_shape)
    results, expected = call(jiterator, x, y), call(original, x, y)
    torch_gpu.testing.assert_close(results, expected, rtol=0, atol=0)
