"""The derivative of each operation, with its ties and edges, against PyTorch's."""

import itertools
import math

import numpy as np
import pytest

import weft

torch = pytest.importorskip("torch")
functional, special = torch.nn.functional, torch.special

POINTS = [-30.5, -2.5, -1.0, -0.75, -0.2, 0.0, 0.3, 0.5, 1.0, 1.5, 2.0, 7.25, 30.0]


def namesakes(names):
    return {name: getattr(torch, name) for name in names.split()}


UNARY = {
    **namesakes(
        "abs acos acosh asin asinh atan atanh ceil cos cosh erf erfc erfinv exp exp2 expm1 floor "
        "lgamma log log10 log1p log2 real relu round rsqrt sigmoid sign sin sinh sqrt square tan "
        "tanh trunc"
    ),
    "cbrt": lambda x: x.sign() * x.abs().pow(1 / 3),
    "erfcinv": lambda x: torch.erfinv(1 - x),
    "erfcx": special.erfcx,
    "fabs": torch.abs,
    "gelu": functional.gelu,
    "gelu_tanh": lambda x: functional.gelu(x, approximate="tanh"),
    "silu": functional.silu,
    "softplus": functional.softplus,
    "tgamma": lambda x: x.lgamma().exp() * torch.where((x < 0) & (x.floor() % 2 == 1), -1, 1),
}
BINARY = {
    **namesakes("atan2 copysign fmax fmin fmod hypot logaddexp maximum minimum pow remainder"),
    "fdim": lambda a, b: (a - b).relu(),
}
TERNARY = {
    **namesakes("clamp lerp"),
    "fma": lambda a, b, c: a * b + c,
    "where": lambda a, b, c: torch.where(a != 0, b, c),
}


def gradients_of(function, inputs):
    inputs = [own.clone().requires_grad_() for own in inputs]
    results = function(*inputs)
    total = sum(own.sum() for own in (results if isinstance(results, tuple) else [results]))
    return torch.autograd.grad(total, inputs, materialize_grads=True)


def assert_same_gradients(own, theirs, *inputs):
    found, expected = gradients_of(weft.fuse(own), inputs), gradients_of(theirs, inputs)
    torch.testing.assert_close(found, expected, rtol=1e-11, atol=1e-13, equal_nan=True)


def batches(table, arity):
    """One kernel serves several functions, which saves compiling."""
    names, size = list(table), 12 // arity if arity > 1 else 10
    return [(table, arity, names[at : at + size]) for at in range(0, len(names), size)]


@pytest.mark.parametrize(
    ("table", "arity", "names"), batches(UNARY, 1) + batches(BINARY, 2) + batches(TERNARY, 3)
)
def test_each_pointwise_derivative(tensors, table, arity, names):
    columns = list(tensors(list(itertools.product(POINTS, repeat=arity))).T.contiguous())

    def all_of(*inputs):
        parts = (inputs[at * arity : (at + 1) * arity] for at in range(len(names)))
        return [getattr(weft, name)(*part) for name, part in zip(names, parts, strict=True)]

    found = weft.fuse(all_of).vjp(columns * len(names), [1.0] * len(names))
    for at, name in enumerate(names):
        is_defined = table[name](*columns).isfinite()
        for number, expected in enumerate(gradients_of(table[name], columns)):
            is_known = is_defined & ~expected.isnan()
            own = found[at * arity + number][is_known]
            assert own.numel() >= 4
            torch.testing.assert_close(
                own,
                expected[is_known],
                rtol=1e-11,
                atol=1e-13,
                msg=lambda text, name=name: f"{name}: {text}",
            )


def test_ties_and_zeros_in_reductions_and_scans(tensors):
    x = tensors([[1.0, 3, 3, 2], [0, 2, -1, 5], [0, 0, 4, 2], [0, 0, 0, 0]])
    assert_same_gradients(
        lambda a, b, c, d, e: (
            weft.max(a, 1),
            weft.min(b * 2),
            weft.prod(c, 1),
            weft.norm(d, 1),
            weft.cumprod(e, 1),
        ),
        lambda a, b, c, d, e: (a.amax(1), (b * 2).min(), c.prod(1), d.norm(dim=1), e.cumprod(1)),
        *[x] * 5,
    )
    assert torch.autograd.gradgradcheck(weft.fuse(lambda a: weft.prod(a, 1)), x.requires_grad_())


def test_a_bound_of_a_clamp_and_a_large_softplus(tensors):
    assert_same_gradients(
        lambda a, b, c: (weft.clamp(a, min=0), weft.clamp(b, max=1), weft.softplus(1000 * c)),
        lambda a, b, c: (a.clamp(min=0), b.clamp(max=1), functional.softplus(1000 * c)),
        *[tensors(POINTS)] * 3,
    )


def test_the_fill_of_a_gather_and_of_a_pad_have_gradients(tensors):
    function = weft.fuse(
        lambda x, at, fill: (weft.gather(x, 0, at, fill), 2 * weft.pad(x, (1, 2), value=fill))
    )
    dx, _, dfill = function.vjp((tensors([1.0, 2]), tensors([1, 5, 1, -1]), tensors(3.0)), (1, 1))
    assert (dx.tolist(), dfill.item()) == ([2, 4], 8)


def test_vjp_serves_any_framework_and_decides_broadcasts_for_each_call(arrays):
    scaled = weft.fuse(lambda x, w, k, ids: (x * w * k, ids + 1))
    x = arrays(np.arange(6).reshape(2, 3), "float32")
    for shape, expected in (((2, 1), [[6], [24]]), ((1, 3), [[6, 10, 14]]), ((1, 1), [[30]])):
        inputs = x, arrays(np.ones(shape), "float16"), 2, arrays([1])
        dx, dw, dk, dids = scaled.vjp(inputs, arrays(np.ones((2, 3)), "float32"))
        assert (arrays.dtype(dx), arrays.dtype(dw), dk, dids) == ("float32", "float16", None, None)
        assert arrays.values(dw).tolist() == expected


def test_a_wrong_cotangent_is_refused():
    double, x = weft.fuse(lambda a: 2 * a), np.ones((2, 3))
    for cotangents, message in (
        (np.ones((1, 3)), r"output 0 has shape \[2, 3\], but its cotangent has shape \[1, 3\]"),
        (np.ones(3), "output 0 is of rank 2, but its cotangent is of rank 1"),
        ((x, x), "it takes 1 input and 1 cotangent, but the call has 3 inputs"),
    ):
        with pytest.raises(weft.ArgumentError, match=f"test_gradients.py.*{message}"):
            double.vjp((x,), cotangents)


def test_empty_tensors_have_gradients_of_zero(tensors):
    function = weft.fuse(lambda x, w, at: weft.gather(x * w, 0, at, 0)[::2].sum())
    dx, dw, _ = function.vjp((tensors(np.ones((0, 3))), tensors([1.0, 2, 3]), tensors([[0]])), 1)
    assert (dx.shape, dw.tolist()) == ((0, 3), [0, 0, 0])


CUBE = "template <class T> T cube(T v) { return v * v * v; }"


def test_source_text_has_the_derivative_that_it_is_given(tensors):
    cube = weft.fuse(lambda a: weft.call("cube", CUBE, [a], derivatives=[3 * a * a]))
    x = tensors([0.5, -2]).requires_grad_()
    assert torch.autograd.gradcheck(cube, x) and torch.autograd.gradgradcheck(cube, x)


@pytest.mark.parametrize(
    ("opaque", "message"),
    [
        (lambda a: weft.call("cube", CUBE, [a]), "call of cube has no derivative"),
        (lambda a: abs(weft.make_complex(a, a)), "abs of complex numbers has no derivative"),
        (lambda a: weft.make_complex(a, a), "make_complex has no derivative"),
    ],
)
def test_no_derivative_is_an_error_only_where_a_gradient_must_pass(tensors, opaque, message):
    function = weft.fuse(lambda a, b: (opaque(a), b * (abs(opaque(a)) > 0)))
    a, b = tensors([2.0]).requires_grad_(), tensors([3.0]).requires_grad_()
    function(a, b)[1].backward()
    assert (a.grad.item(), b.grad.item()) == (0, 1)
    with pytest.raises(weft.GradientError, match=message):
        function(a, b)[0].abs().backward()


def test_a_complex_input_serves_until_it_needs_its_gradient(tensors):
    size = weft.fuse(lambda a: abs(a))(tensors([3 + 4j]).requires_grad_())
    assert size.item() == 5
    with pytest.raises(weft.GradientError, match="complex input"):
        size.backward()


def test_detach_makes_a_straight_through_estimator(tensors):
    rounded = weft.fuse(lambda a: a + (weft.round(a) - a).detach())
    assert rounded.vjp((tensors([0.25, 1.75]),), 3)[0].tolist() == [3, 3]


@pytest.mark.parametrize("probability", [0.5, 1.0])
def test_dropout_has_the_forward_mask(tensors, probability):
    drop = weft.fuse(lambda x, p, generator: weft.dropout(x, p, generator))
    state = tensors([7, 0])
    generator = torch.Generator(tensors.device).manual_seed(1)
    for source in (weft.Philox(5, 3), weft.PhiloxInMemory(state), generator):
        x = tensors(np.ones(64)).requires_grad_()
        y = drop(x, probability, source)
        state += 1
        y.sum().backward()
        assert torch.equal(x.grad, y) and set(y.tolist()) == ({0} if probability == 1 else {0, 2})


def test_a_generator_of_pytorch_is_advanced_and_can_be_rewound(tensors):
    draw, x = weft.fuse(lambda like, rng: weft.uniform(like, rng)), tensors(np.ones(8))
    generator = torch.Generator(tensors.device).manual_seed(3)
    first, second = draw(x, generator), draw(x, generator)
    assert not torch.equal(first, second)
    assert torch.equal(first, draw(x, generator.manual_seed(3)))


def test_an_indexed_input_adds_up_its_duplicates_and_skips_what_is_out_of_range(tensors, random):
    @weft.fuse
    def embed(rows, weight, bias):
        return rows * weft.rsqrt(weft.mean(rows * rows, -1, keepdims=True)) * weight + bias

    ids = tensors([[2, 9, 0], [2, -1, 2]])
    is_within = ((ids >= 0) & (ids < 4))[..., None]
    inputs = [tensors(random.normal(size=shape)) for shape in ((4, 5), 5, 5)]
    found = gradients_of(lambda t, w, b: embed(weft.indexed(t, 0, ids), w, b).sin(), inputs)
    expected = gradients_of(
        lambda t, w, b: (
            (functional.rms_norm(t[ids.clamp(0, 3)], (5,), w, 0) + b) * is_within
        ).sin(),
        inputs,
    )
    torch.testing.assert_close(found, expected)


@pytest.mark.parametrize("name", ["sum", "max"])
def test_segments_of_an_indexed_input(tensors, name):
    def product(values, picked, starts):
        return getattr(weft, name)(values * picked, weft.segments(0, starts))

    picked = weft.indexed(tensors([1.0, -2, 3]), 0, tensors([0, 2, 7, 1, 1]))
    inputs = tensors([5.0, 1, 9, 2, 3]), picked, tensors([0, 2, 5])
    dvalues, dx, _ = weft.fuse(product).vjp(inputs, tensors([1.0, 10]))
    expected = {"sum": ([1, 3, 0, -20, -20], [5, 50, 1]), "max": ([1, 0, 0, -20, 0], [5, 20, 0])}
    assert (dvalues.tolist(), dx.tolist()) == expected[name]


def test_lists_have_gradients(tensors):
    function = weft.fuse(lambda x, k: (x * k, weft.sum(x * x)))
    xs = [tensors([1.0, 2]).requires_grad_(), tensors([[3.0]]).requires_grad_()]
    k = tensors(5.0).requires_grad_()
    scaled, total = function(weft.each(xs), k)
    (scaled[0].sum() + total).backward()
    assert [x.grad.tolist() for x in xs] == [[7, 9], [[6]]] and k.grad.item() == 3


def test_scans_by_functions_with_ties_flags_and_three_values(tensors, random):
    x, flags = tensors(random.normal(size=(2, 9))), tensors(random.random(9) < 0.3)
    x[:, 4] = x[:, 3]
    assert_same_gradients(lambda a: weft.scan(weft.logaddexp, a, 1), lambda a: a.logcumsumexp(1), x)

    def restarting(first, second):
        return weft.where(second[1], second[0], first[0] + second[0]), first[1] | second[1]

    def heisenberg(p, q):
        return p[0] + q[0], p[1] + q[1], p[2] + q[2] + p[0] * q[1]

    sums = weft.fuse(lambda a, f: weft.scan(restarting, (a, f), 1)[0])
    third = weft.fuse(lambda a: weft.scan(heisenberg, (a, a * a, weft.sin(a)), 1, True)[2])
    assert torch.autograd.gradcheck(lambda a: (sums(a, flags), third(a)), x.requires_grad_())


def test_the_backward_uses_the_constants_that_the_forward_had(tensors):
    factor = 2.0
    scale = weft.fuse(lambda a: a * factor)
    x = tensors([1.0]).requires_grad_()
    y = scale(x)
    factor = 3.0
    total = y + 10 * scale(x)
    del scale
    total.backward()
    assert x.grad.item() == 32


@weft.fuse
def rms_norm(x, weight):
    wide = x.astype("float32")
    return (wide * weft.rsqrt(weft.mean(wide * wide, -1, keepdims=True) + 1e-6)).astype(
        x.dtype
    ) * weight


def test_only_inputs_are_saved_and_narrow_gradients_are_rounded_once(tensors, random):
    x, weight, dy = (tensors(random.normal(size=n), "bfloat16") for n in ((300, 64), 64, (300, 64)))
    saved = []
    with torch.autograd.graph.saved_tensors_hooks(lambda t: saved.append(t) or t, lambda t: t):
        y = rms_norm(x.requires_grad_(), weight.requires_grad_())
    assert [own.data_ptr() for own in saved] == [x.data_ptr(), weight.data_ptr()]
    wide = x.double()
    normed = functional.rms_norm(wide, (64,), None, 1e-6)
    dx, dweight = torch.autograd.grad(y, (x, weight), dy)
    expected = torch.autograd.grad(normed * weight.double(), wide, dy.double())[0]
    torch.testing.assert_close(dx.double(), expected, rtol=2**-8, atol=1e-5)
    expected = (normed.bfloat16().double() * dy.double()).sum(0)
    torch.testing.assert_close(dweight.double(), expected, rtol=2**-8, atol=0.02)


def test_checkpointing_and_autocast(tensors, random):
    from torch.utils.checkpoint import checkpoint

    layer = torch.nn.Linear(8, 8).to(tensors.device)
    x, weight = tensors(random.normal(size=(4, 8)), "float32"), layer.bias

    def gradient(wrap):
        with torch.autocast(tensors.device, torch.bfloat16):
            y = wrap(lambda own: rms_norm(layer(own), weight), x.requires_grad_())
        return torch.autograd.grad(y.sin().sum(), (x, weight))

    expected = gradient(lambda function, own: function(own))
    found = gradient(lambda function, own: checkpoint(function, own, use_reentrant=False))
    torch.testing.assert_close(found, expected, rtol=0, atol=0)
    assert math.isfinite(expected[0].sum()) and expected[0].abs().sum() > 0


def test_an_input_that_the_backward_does_not_read_is_not_saved(tensors, random):
    rotate = weft.fuse(lambda x, cos, sin: (x * cos + weft.roll(x, 2, -1) * sin).sum(0))
    x, cos, sin = (tensors(random.normal(size=shape)) for shape in ((3, 4), 4, 4))
    saved = []
    with torch.autograd.graph.saved_tensors_hooks(lambda t: saved.append(t) or t, lambda t: t):
        y = rotate(x.requires_grad_(), cos, sin)
    y.sum().backward()
    assert [own.data_ptr() for own in saved] == [cos.data_ptr(), sin.data_ptr()]
    torch.testing.assert_close(x.grad, (cos + sin.roll(-2)).expand(3, 4))


def test_elements_outside_every_segment_have_no_second_derivative(tensors):
    sizes = weft.fuse(lambda x, starts: weft.norm(x, weft.segments(0, starts)))
    x = tensors([900.0, 1, -2, 5]).requires_grad_()
    assert torch.autograd.gradgradcheck(lambda own: sizes(own, tensors([1, 3])), x)


def test_slices_whose_steps_are_computed(tensors, random):
    stepped = weft.fuse(lambda a: (a[:: a.shape[1] - 1], a[-2 :: 1 - a.shape[1]]))
    assert torch.autograd.gradcheck(stepped, tensors(random.normal(size=(8, 4))).requires_grad_())


def test_two_indexed_inputs_with_no_values_in_different_places(tensors, random):
    function = weft.fuse(lambda a, b, w: (weft.log(a * a) / b * w, a.T[::2]))

    def picking(first, second, w):
        a = weft.indexed(first, 0, tensors([0, 5, 1]))
        return function(a, weft.indexed(second, -1, tensors([-1, 1, 1])), w)

    inputs = [tensors(1 + random.random(shape)).requires_grad_() for shape in ((2, 3), (3, 2), 3)]
    assert torch.autograd.gradcheck(picking, inputs)


def test_long_reductions_save_their_results_and_keep_their_second_derivatives(tensors, random):
    def with_weft(x, weight):
        groups = weft.softmax(x.reshape(2, 2, -1), -1)
        return groups.reshape(x.shape) * weight * x.mean(0), x.max(2)

    def with_torch(x, weight):
        return x.reshape(2, 2, -1).softmax(-1).reshape(x.shape) * weight * x.mean(0), x.amax(2)

    x, weight = (tensors(random.normal(size=n)).requires_grad_() for n in ((2, 4, 4100), (4, 1)))
    fused, saved = weft.fuse(with_weft), []
    with torch.autograd.graph.saved_tensors_hooks(lambda t: saved.append(t) or t, lambda t: t):
        fused(x, weight)
    assert [own.shape for own in saved] == [x.shape, weight.shape, (2, 2, 1), (2, 2, 1)]

    def derivatives(function, order):
        total = sum(own.square().sum() for own in function(x, weight))
        first = torch.autograd.grad(total, (x, weight), create_graph=order == 2)
        return first if order == 1 else torch.autograd.grad(first[0].square().sum(), (x, weight))

    for order in (1, 2):
        expected = derivatives(with_torch, order)
        torch.testing.assert_close(derivatives(fused, order), expected, rtol=1e-9, atol=1e-15)


@pytest.mark.parametrize("picks", [1, 12])
def test_a_cross_entropy_with_labels_that_are_ignored(tensors, random, picks):
    labels = tensors(random.integers(-1, 5, (6, picks)))
    assert_same_gradients(
        lambda x, own: weft.gather(weft.log_softmax(x, 1), 1, own.astype("int64"), 0),
        lambda x, own: x.log_softmax(1).gather(1, labels.clamp(0)) * (labels >= 0) + 0 * own,
        tensors(random.normal(size=(6, 5))),
        labels.double(),
    )
