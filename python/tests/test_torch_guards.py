"""Where PyTorch cannot record a call, what would need it to is an error, and no wrong result."""

import pytest
from functions import copy

import weft

torch = pytest.importorskip("torch")
square = weft.fuse(lambda a: a * a)


@pytest.mark.parametrize("function", [square, copy])
def test_a_gradient_that_would_pass_through_a_call_is_an_error(tensors, function):
    x = tensors([3.0]).requires_grad_()
    into = tensors([0.0, 0.0])
    function(x, out=into[1:])
    for result in (copy(x), into, copy(weft.each([x]))[0]):
        with pytest.raises(weft.GradientError, match="weft records none"):
            (x + result).sum().backward()


def test_an_array_of_another_framework_keeps_a_gradient_from_being_recorded():
    x, array = torch.ones(2, requires_grad=True), torch.ones(2).numpy()
    with pytest.raises(weft.GradientError, match="another framework"):
        weft.fuse(lambda a, b: a * b)(x, array).sum().backward()


def test_overwriting_a_tensor_with_a_history_is_an_error_too(tensors):
    doubled = tensors([3.0]).requires_grad_() * 2
    copy(1.0, out=doubled)
    with pytest.raises(weft.GradientError):
        doubled.backward()


def test_inference_and_gradients_that_go_around_a_call_work(tensors):
    x = tensors([3.0]).requires_grad_()
    assert square(x).item() == 9
    with torch.no_grad():
        assert not square(x).requires_grad
    (x * square(x.detach())).backward()
    assert x.grad.item() == 9

    class Square(torch.autograd.Function):
        @staticmethod
        def forward(context, a):
            context.save_for_backward(a)
            return square(a)

        @staticmethod
        def backward(context, gradient):
            return 2 * context.saved_tensors[0] * gradient

    assert torch.autograd.grad(x + Square.apply(x), x)[0].item() == 7


def test_an_optimiser_may_update_a_parameter_in_place(tensors):
    parameter = torch.nn.Parameter(tensors([3.0]))
    square(parameter, out=parameter)
    (2 * parameter).backward()
    assert (parameter.item(), parameter.grad.item()) == (9, 2)


def test_a_tangent_is_an_error(tensors):
    forward_ad = torch.autograd.forward_ad
    with forward_ad.dual_level():
        assert square(tensors([3.0])).item() == 9
        with pytest.raises(weft.ArgumentError, match="input 0.*tangent"):
            square(forward_ad.make_dual(tensors([3.0]), tensors([1.0])))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_tracer_records_a_custom_operator_of_the_users_own(tensors):
    from torch.fx.experimental.proxy_tensor import make_fx

    @torch.library.custom_op(f"weft_test::square_{tensors.device}", mutates_args=())
    def operator(x: torch.Tensor) -> torch.Tensor:
        return square(x)

    x = tensors([3.0])
    for trace in (torch.jit.trace, lambda function, given: make_fx(function)(given)):
        assert trace(lambda a: operator(a) + 1, x)(x + 1).item() == 17


def test_a_tensor_with_no_memory_is_refused_by_its_kind():
    class Wrapper(torch.Tensor):
        @staticmethod
        def __new__(cls, shape, offset=0):
            return torch.Tensor._make_wrapper_subclass(cls, shape, (1,), offset)

        @classmethod
        def __torch_dispatch__(cls, function, types, arguments, keywords=None):
            raise NotImplementedError

    kinds = {"Wrapper": Wrapper((6,), 2), "meta": torch.ones(8, device="meta")[2:]}
    for kind, tensor in kinds.items():
        with pytest.raises(weft.ArgumentError, match=f"input 0.*{kind}"):
            square(tensor, out=torch.ones(6))
        with pytest.raises(weft.ArgumentError, match=f"output 0.*{kind}"):
            square(torch.ones(6), out=tensor)


def test_a_list_made_from_an_iterator_serves_twice():
    parameters = weft.each(torch.nn.Linear(2, 3).parameters())
    assert len(square(parameters)) == len(square(parameters)) == 2
