"""What is particular to one framework: its streams, graphs, lazy views and immutable arrays."""

import numpy as np
import pytest
from functions import axpy, copy, drop, rms_norm, total
from numpy.testing import assert_array_equal

import weft

# Cycles that keep a stream busy for tens of milliseconds, so that work on another overtakes it.
DELAY = 100_000_000


class Foreign:
    """A producer of legacy DLPack, and nothing else."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, stream=None):
        return self.array.__dlpack__()


def test_takes_any_producer_of_dlpack():
    y = np.zeros(2)
    copy(Foreign(np.array([1.0, 2.0])), out=Foreign(y))
    assert_array_equal(y, [1, 2])
    with pytest.raises(weft.ArgumentError, match="cannot make a new Foreign"):
        copy(Foreign(y))


def test_jax_arrays_are_inputs_and_new_results():
    jax = pytest.importorskip("jax")
    x = jax.numpy.arange(4, dtype="bfloat16")
    result = axpy(2, x, x)
    assert isinstance(result, jax.Array)
    assert (result.dtype, result.device) == (x.dtype, x.device)
    assert result.tolist() == [0, 3, 6, 9]
    assert [r.tolist() for r in copy(weft.each([x[:1], x[2:]]))] == [[0], [2, 3]]
    with pytest.raises(weft.ArgumentError, match="output 0 is read-only"):
        copy(result, out=x)


def test_a_lazily_conjugated_tensor_gives_its_true_values(tensors):
    z = tensors([1 + 2j, 3 - 4j])
    assert copy(z.conj()).tolist() == [1 - 2j, 3 + 4j]
    assert copy(z.conj().imag).tolist() == [-2, 4]
    with pytest.raises(weft.ArgumentError, match="output 0.*lazily conjugated"):
        copy(1.0, out=z.conj())


def test_autograd_sees_a_write_to_a_saved_tensor(tensors):
    x, factor = tensors([1.0]).requires_grad_(), tensors([2.0])
    product = x * factor
    copy(5.0, out=factor)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        product.backward()
    with tensors.torch.inference_mode():
        assert copy(5.0, out=tensors([2.0])).item() == 5


def test_pytorch_works_without_its_shortcuts(tensors, monkeypatch):
    class Subclass(tensors.torch.Tensor):
        pass

    for name in ("_empty_strided_cpu", "_empty_strided_cuda"):
        monkeypatch.delattr(tensors.torch._C._dynamo.guards, name, raising=False)
    adapter = weft._frameworks.Torch()
    adapter.exchange_table = None
    monkeypatch.setattr(weft._frameworks, "of", lambda _: adapter)
    x = tensors([1.0, 2.0], "bfloat16").requires_grad_().as_subclass(Subclass)
    assert copy(x).tolist() == [1, 2]


def test_is_a_custom_operator_under_torch_compile(tensors):
    torch = tensors.torch

    @torch.library.custom_op(f"weft_test::rms_norm_{tensors.device}", mutates_args=())
    def operator(x: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
        return rms_norm(x, weight)

    operator.register_fake(lambda x, weight: torch.empty_like(x))
    x, weight = tensors(np.linspace(-1, 2, 128).reshape(16, 8)).T, tensors(np.arange(16.0))
    torch.library.opcheck(operator, (x, weight), test_utils=("test_schema", "test_faketensor"))
    # Inductor takes half a minute to start on the CPU.
    backend = "inductor" if tensors.is_gpu else "aot_eager"
    compiled = torch.compile(lambda x: operator(x + 1, weight) * 2, fullgraph=True, backend=backend)
    expected = torch.nn.functional.rms_norm(x + 1, (16,), weight, 1e-6) * 2
    torch.testing.assert_close(compiled(x), expected)


def test_work_goes_on_pytorchs_current_stream(torch_gpu):
    x = torch_gpu.zeros(8, device="cuda")
    copy(x.add_(0))
    torch_gpu.cuda.synchronize()
    with torch_gpu.cuda.stream(torch_gpu.cuda.Stream()):
        torch_gpu.cuda._sleep(DELAY)
        result = copy(x.add_(1))
        assert not torch_gpu.cuda.current_stream().query()
        assert result.tolist() == [1] * 8


def test_work_goes_on_cupys_current_stream(torch_gpu):
    cupy = pytest.importorskip("cupy")
    x = cupy.zeros(8)
    copy(cupy.add(x, 0, out=x))
    torch_gpu.cuda.synchronize()
    with cupy.cuda.Stream(non_blocking=True) as stream:
        with torch_gpu.cuda.stream(torch_gpu.cuda.ExternalStream(stream.ptr)):
            torch_gpu.cuda._sleep(DELAY)
        result = copy(cupy.add(x, 1, out=x))
        assert not stream.done
        assert result.tolist() == [1] * 8


def test_frameworks_on_different_streams_are_kept_in_order(torch_gpu):
    cupy = pytest.importorskip("cupy")
    x, y = cupy.ones(8), torch_gpu.zeros(8, device="cuda")
    axpy(1, x, y.add_(0), out=y)
    torch_gpu.cuda.synchronize()
    with cupy.cuda.Stream(non_blocking=True), torch_gpu.cuda.stream(torch_gpu.cuda.Stream()):
        torch_gpu.cuda._sleep(DELAY)
        axpy(1, x, y.add_(1), out=y)
        assert y.tolist() == [3] * 8


def test_takes_cupys_managed_memory():
    cupy = pytest.importorskip("cupy")
    with cupy.cuda.using_allocator(cupy.cuda.malloc_managed):
        x = cupy.arange(3.0)
    assert axpy(2, x, cupy.ones(3)).tolist() == [1, 3, 5]


def test_a_jax_input_is_ready_for_pytorchs_stream(torch_gpu):
    jax = pytest.importorskip("jax")
    y = torch_gpu.zeros(4096, device="cuda")
    copy(jax.numpy.zeros(4096), out=y)
    ones = jax.numpy.ones((4096, 4096))
    with torch_gpu.cuda.stream(torch_gpu.cuda.Stream()):
        assert copy((ones @ ones)[-1], out=y).tolist() == [4096] * 4096


def test_is_captured_in_a_graph_from_its_first_call(torch_gpu):
    x, state = torch_gpu.ones(1 << 22, device="cuda"), torch_gpu.tensor([3, 0], device="cuda")
    fresh = weft.JitMap("f", "template <class T> T f(T v) { return 3 * v; }")
    graph = torch_gpu.cuda.CUDAGraph()
    with torch_gpu.cuda.graph(graph):
        summed = total(fresh(x))
        dropped = drop(x, weft.PhiloxInMemory(state))
    for offset, value in enumerate((2, 0.5)):
        x.fill_(value)
        state[1] = offset
        graph.replay()
        assert summed.item() == 3 * value * len(x)
        assert dropped.equal(drop(x, weft.Philox(3, offset)))


def centre_both_ways(x):
    columns = x - weft.mean(x, 0)
    return columns - weft.mean(columns, 1, keepdims=True)


def test_a_graph_keeps_its_workspace_from_other_tensors(torch_gpu):
    x = torch_gpu.randn(2048, 2048, device="cuda")
    centre = weft.Fusion(centre_both_ways)
    graph = torch_gpu.cuda.CUDAGraph()
    with torch_gpu.cuda.graph(graph):
        centred = centre(x)
    others = [torch_gpu.ones(2048, device="cuda") for _ in range(1000)]
    x.normal_()
    graph.replay()
    assert centred.equal(centre(x))
    assert torch_gpu.stack(others).eq(1).all()


def test_workspace_comes_from_cupys_pool(torch_gpu):
    cupy = pytest.importorskip("cupy")
    x, pool = cupy.ones((512, 512), "float32"), cupy.cuda.MemoryPool()
    with cupy.cuda.using_allocator(pool.malloc):
        weft.Fusion(centre_both_ways)(x, out=x)
    assert pool.total_bytes() >= 512 * 4
    assert pool.used_bytes() == 0
    assert not x.any()
