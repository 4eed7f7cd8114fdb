import pickle

import numpy as np
import pytest
from functions import axpy, copy, drop, rms_norm, total
from numpy.testing import assert_array_equal

import weft

x = np.ones(3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda y: axpy(1, x, "x", out=y), "axpy: input 2 is of type str"),
        (lambda y: axpy(1, [x], x, out=y), "input 1 is of type list.*weft.each"),
        (lambda y: axpy(2**64, x, x, out=y), "input 0 is an int that does not fit"),
        (lambda y: axpy(1, x, x.astype("M8[s]"), out=y), "input 2 cannot be used.*dtypes"),
        (lambda y: axpy(1, x, x.astype(">f8"), out=y), "input 2 cannot be used.*byte order"),
        (lambda y: axpy(1, x, np.ones((1,) * 17), out=y), "input 2 cannot be used.*rank is 17"),
        (lambda y: axpy(1, x, np.ones(2), out=y), r"input 2 has shape \[2\]"),
        (lambda y: axpy(1, x, np.ones(2)), r"input 2 has shape \[2\]"),
        (lambda y: axpy(1, x, None, out=y), "input 2 is absent"),
        (lambda y: axpy(weft.arg(x), x, x, out=y), "input 0 is an arg, which takes a number"),
        (lambda y: axpy(1, x, out=y), "does not take 2 inputs"),
        (lambda y: axpy(*[x] * 40, out=y), "40 operands are past the limit of 32"),
        (lambda y: axpy(1, x, x, out=[y] * 40), "43 operands are past the limit of 32"),
        (lambda y: axpy(1, 2, 3), "no input is an array"),
        (lambda y: copy(x, out=1.0), "output 0 is not a view"),
        (lambda y: copy(x, out=y, dtype=float), "dtype= is for new results"),
        (lambda y: copy(x, dtype=(int, int)), "has 2 dtypes, but the call gives 1 result"),
        (lambda y: copy(x, dtype="float128"), "no dtype float128"),
        (lambda y: copy(y[:2], out=y[1:]), "output 0.*input 0"),
        (lambda y: copy(weft.each([x, 2]), out=weft.each([y, y])), "input 0.*set 1.*int"),
        (lambda y: copy(x, out=weft.indexed(y, 0, x)), "the indices are f64"),
        (lambda y: copy(x, out=weft.indexed(y, 0, [0])), "`indices` of output 0 is of type list"),
        (lambda y: copy(x, out=weft.indexed(y, "a", x)), "output 0.*no integer"),
        (lambda y: total(x, axis=1, out=y), "axis 1 is out of range"),
        (lambda y: drop(x, weft.Philox(-1), out=y), "input 1.*out of range"),
        (lambda y: drop(x, weft.PhiloxInMemory(x), out=y), "input 1 must be two adjacent"),
        (lambda y: rms_norm(x, np.ones(2), out=y), r"\* of \[3\] and \[2\]"),
        (lambda y: weft.fuse(lambda v: v if v > 0 else 0)(x, out=y), r"use where\(\)"),
        (lambda y: weft.fuse(lambda v: v + x)(x, out=y), "pass arrays as inputs"),
        (lambda y: weft.fuse(lambda v: v[v])(x, out=y), r"split\(\) or gather\(\)"),
        (lambda y: weft.fuse(lambda v: v[0, 0])(x, out=y), "no index for a Value of rank 1"),
        (lambda y: weft.fuse(lambda v: v[3])(x), "cannot become"),
        (lambda y: weft.fuse(lambda v: None)(x, out=y), "it returned None"),
        (lambda y: weft.fuse(lambda v, *, k: v)(x, k=1, out=y), "k is keyword-only"),
        (lambda y: weft.exp(1.0), "outside its own trace"),
        (lambda y: weft.JitReduce("total"), "not a built-in reducer"),
        (lambda y: weft.JitMap("f", "int f();", outputs=0), "outputs is 0"),
        (lambda y: weft.target("sm_x"), "sm_x"),
        (lambda y: weft.target(90), "name or an array"),
        (lambda y: copy(np.ma.masked_equal(x, 1), out=y), "input 0.*mask would be ignored"),
    ],
)
def test_a_wrong_call_names_the_cause_and_writes_nothing(call, message):
    y = np.full(3, 7.0)
    with pytest.raises(weft.ArgumentError, match=message):
        call(y)
    assert_array_equal(y, 7)


def test_a_read_only_array_is_an_input_but_no_output():
    frozen = np.arange(3.0)
    frozen.flags.writeable = False
    assert_array_equal(copy(frozen), [0, 1, 2])
    with pytest.raises(weft.ArgumentError, match="output 0 is read-only"):
        copy(x, out=frozen)


def test_an_array_on_another_device_is_named(torch_gpu):
    on_gpu = torch_gpu.zeros(3, device="cuda")
    with pytest.raises(weft.ArgumentError, match="input 2 is on .*CPU.*, but input 1 is on GPU 0"):
        axpy(1, on_gpu, x)
    with pytest.raises(weft.ArgumentError, match="output 0 is on GPU 0.*, but input 0 is on"):
        copy(x, out=on_gpu)
    assert not on_gpu.any()


def test_a_tensor_that_weft_cannot_read_is_named(tensors):
    torch, good = tensors.torch, tensors(x)
    with pytest.raises(weft.ArgumentError, match="input 2 cannot be used"):
        axpy(1, good, tensors(x, "uint8").view(torch.bits8))
    for bad in (good.to_sparse(), good.to("meta")):
        with pytest.raises(weft.ArgumentError, match="input 2"):
            axpy(1, good, bad)


def test_a_compile_error_has_the_line_and_the_log(arrays):
    broken = weft.JitMap("f", "template <class T> T f(T v) {\n  return v + missing; // é\n}")
    with pytest.raises(weft.CompileError, match="(?s)line 2.*missing") as caught:
        broken(arrays(x))
    assert "missing" in pickle.loads(pickle.dumps(caught.value)).log


def test_an_exception_in_a_trace_reaches_the_caller_each_time():
    failing = weft.fuse(lambda v: {}["key"])
    for _ in range(2):
        with pytest.raises(KeyError):
            failing(x)
