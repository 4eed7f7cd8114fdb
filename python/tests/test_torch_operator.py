"""A call is one operator wherever PyTorch traces, with the results that it has elsewhere."""

import numpy as np
import pytest

import weft

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


@weft.fuse
def rms_norm(x, weight, eps=1e-6):
    return x * weft.rsqrt(weft.mean(x * x, -1, keepdims=True) + eps) * weight


@weft.fuse
def reshaping(x, ids):
    half = x.shape[-1] // 2
    turned = weft.concatenate([-x[..., half:], x[..., :half]], -1)
    return (
        weft.pad(turned, (1, 2))[1::2, ::-3].T,
        weft.split(x, 1, 2)[0].reshape(-1).sum(0, keepdims=True),
        weft.gather(x, 0, ids[:, None], 0)[-1],
        weft.topk(weft.cumsum(x, 0), 2)[1].reshape(-1),
        weft.sum(x, weft.segments(0, ids)),
        weft.group_by(ids, x.shape[0])[1],
    )


leaky = weft.JitMap("f", "template <class T> T f(T v, T k) { return v > 0 ? v : v * k; }")
total = weft.JitReduce("sum")
running = weft.JitScan("max")


@pytest.fixture(autouse=True)
def fresh_compiler():
    torch.compiler.reset()


@pytest.fixture
def normal(tensors, random):
    return lambda *shape: tensors(random.normal(size=shape))


def compiled(function, **options):
    """Returns it compiled as far as Inductor's input, and the list of the graphs that are made."""
    from torch._dynamo.backends.common import aot_autograd
    from torch._functorch.aot_autograd import make_boxed_func

    graphs = []

    def keep(graph, _):
        graphs.append(graph)
        return make_boxed_func(graph)

    backend = aot_autograd(fw_compiler=keep)
    return torch.compile(function, fullgraph=True, backend=backend, **options), graphs


def weft_nodes(graph):
    return [node for node in graph.graph.nodes if str(node.target).startswith("weft.")]


def with_gradients(function, *inputs):
    inputs = [own.detach().requires_grad_(own.is_floating_point()) for own in inputs]
    results = function(*inputs)
    results = results if isinstance(results, tuple) else (results,)
    loss = sum(own.sin().sum() for own in results if own.is_floating_point())
    return results, torch.autograd.grad(loss, [own for own in inputs if own.requires_grad])


def test_inductor_compiles_a_model_with_its_backward(normal):
    def model(x, weight):
        return rms_norm(x.T.cos(), weight, 1e-3) + 1

    inputs = normal(8, 5), normal(8)
    found = with_gradients(torch.compile(model, fullgraph=True), *inputs)
    torch.testing.assert_close(found, with_gradients(model, *inputs))


def test_dynamic_shapes_compile_once(tensors, normal):
    function, graphs = compiled(lambda x, ids: reshaping(x, ids), dynamic=True)
    for rows, columns, ids in ((7, 10, [0, 2, 5]), (9, 14, [1, 1, 3, 4])):
        inputs = normal(rows, columns), tensors(ids)
        found, expected = with_gradients(function, *inputs), with_gradients(reshaping, *inputs)
        torch.testing.assert_close(found, expected)
    assert [len(weft_nodes(graph)) for graph in graphs] == [1, 1]
    # The symbols that stand for the results' extents must give those of other inputs too.
    shapes = [own.shape for own in weft_nodes(graphs[0])[0].meta["val"]]
    x, ids = weft_nodes(graphs[0])[0].args[1]
    symbols = (*x.meta["val"].shape, *ids.meta["val"].shape)
    values = {own.node.expr: n for own, n in zip(symbols, (9, 14, 4), strict=True)}
    assert [
        [own if isinstance(own, int) else own.node.expr.subs(values) for own in shape]
        for shape in shapes
    ] == [list(own.shape) for own in expected[0]]


def test_source_text_is_an_operator_without_a_gradient(tensors, normal):
    def function(x, starts):
        y = running(leaky(x, 0.5), axis=0, reverse=True)
        return total(y, axis=-1, keepdims=True), total(y, axis=weft.segments(1, starts))

    both, graphs = compiled(function, dynamic=True)
    starts = tensors([0, 1, 3])
    for x in (normal(4, 6), normal(5, 7)):
        found = both(x.requires_grad_(), starts)
        torch.testing.assert_close(found, function(x, starts))
    assert len(weft_nodes(graphs[0])) == 4 and len(graphs) == 2
    with pytest.raises(weft.GradientError, match="source text"):
        found[0].sum().backward()


def test_methods_static_parameters_and_constants_that_change(normal):
    class Layer(torch.nn.Module):
        def __init__(self, factor):
            super().__init__()
            self.factor = factor

        @weft.fuse(static="axis")
        def scaled(self, x, axis):
            return x.sum(axis) * (self.factor if self.training else 1)

        def forward(self, x, axis):
            return self.scaled(x, axis=axis)

    x, layers = normal(3, 3), (Layer(2), Layer(3))
    function, graphs = compiled(lambda own, axis: layers[0](own, axis) + layers[1](own, axis))
    for factor, axis in ((5, 0), (5, 1), (4, 1), (5, 1)):
        layers[0].train(factor == 5)
        torch.testing.assert_close(function(x, axis), factor * x.sum(axis))
    assert len(graphs) == 3


def test_marked_operands(tensors, normal):
    drop = weft.fuse(lambda rows, rng: weft.dropout(rows, 0.5, rng))
    double = weft.fuse(lambda x: 2 * x)

    def function(table, ids, other, step):
        rows = drop(weft.indexed(table, 0, ids), weft.Philox(2**64 - 1, step))
        return rows, *double(weft.each([table, other]))

    both, _ = compiled(function)
    inputs = normal(4, 6), tensors([3, 3, 7, 0]), normal(2)
    for step in range(3):
        found = with_gradients(lambda *own, step=step: both(*own, step), *inputs)
        expected = with_gradients(lambda *own, step=step: function(*own, step), *inputs)
        torch.testing.assert_close(found, expected)


def test_a_call_with_out_changes_its_tensor(tensors, normal):
    def function(x, weight, table, ids):
        rms_norm(x, weight, out=x)
        return leaky(x, 0.5, out=weft.accumulated(weft.indexed(table, 0, ids))) + 1

    inputs = normal(3, 4), normal(4), normal(2, 4), tensors([1, 1, 0])
    copies = [own.clone() for own in inputs]
    torch.testing.assert_close(
        (compiled(function)[0](*inputs), inputs), (function(*copies), copies)
    )


def test_a_call_that_no_graph_can_hold_runs_between_two(normal):
    draw = weft.fuse(lambda like, rng: weft.uniform(like, rng))

    def function(x, weight, generator):
        return rms_norm(x, weight, out=x * 0) + draw(x, generator)

    x, weight = normal(3, 4), normal(4).requires_grad_()
    generator = torch.Generator(x.device)
    found = torch.compile(function, backend="eager")(x, weight, generator.manual_seed(1))
    torch.testing.assert_close(found, function(x, weight, generator.manual_seed(1)))
    with pytest.raises(weft.GradientError, match="out="):
        found.sum().backward()


@pytest.mark.parametrize("strict", [False, True])
def test_export(normal, strict):
    class Model(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.weight = torch.nn.Parameter(normal(8))

        def forward(self, x):
            return rms_norm(x, self.weight) + 1

    model, rows = Model(), {"x": {0: torch.export.Dim("rows")}}
    program = torch.export.export(model, (normal(4, 8),), dynamic_shapes=rows, strict=strict)
    x = normal(6, 8)
    assert len(weft_nodes(program)) == 1
    torch.testing.assert_close(with_gradients(program.module(), x), with_gradients(model, x))


def test_opcheck_and_other_tracers(normal):
    from torch.fx.experimental.proxy_tensor import make_fx

    def function(x, weight):
        return rms_norm(x, weight) + 1

    inputs, others = (normal(8, 4).T, normal(8)), (normal(4, 8), normal(8))
    graph = make_fx(function)(*inputs)
    for traced in (graph, torch.jit.trace(function, inputs)):
        torch.testing.assert_close(traced(*others), function(*others))
    name = weft_nodes(graph)[0].args[0]
    torch.library.opcheck(torch.ops.weft.call, (name, [own.requires_grad_() for own in inputs], []))


def test_meta_and_fake_tensors_give_shapes_strides_and_dtypes():
    from torch._subclasses import FakeTensorMode

    def layouts(device):
        x = torch.ones(2, 3, 4, 6, dtype=torch.bfloat16, device=device).permute(0, 2, 3, 1)
        weight = torch.ones(3, device=device)
        results = rms_norm(x, weight), leaky(x, 2, dtype="float64"), total(x, axis=(0, 2))
        results += rms_norm.vjp((x, weight), results[0])
        return [(own.shape, own.stride(), own.dtype) for own in results]

    with FakeTensorMode():
        fake = layouts("cpu")
    assert layouts("meta") == fake == layouts("cpu")
    with pytest.raises(weft.ArgumentError, match="do not broadcast"):
        rms_norm(torch.ones(2, 3, device="meta"), torch.ones(4, device="meta"))


def test_functions_that_differ_only_in_a_detail_are_other_operators():
    functions = [
        weft.fuse(lambda x: weft.split(x, 0, 2)[0] * x[2:]),
        weft.fuse(lambda x: weft.split(x, 0, 2)[1] * x[2:]),
        weft.fuse(lambda x: weft.split(x, 0, 2)[1].detach() * x[2:]),
    ]
    x = torch.tensor(np.arange(4.0))
    programs = [compiled(lambda a, own=own: own(a))[0] for own in functions]
    for _ in range(2):
        for program, function in zip(programs, functions, strict=True):
            torch.testing.assert_close(with_gradients(program, x), with_gradients(function, x))


def test_an_extent_that_depends_on_data(tensors, normal):
    def function(x, weight):
        return total(rms_norm(x[x[:, 0] > 0], weight), axis=1)

    x, weight = normal(9, 4), normal(4)
    with torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True):
        torch.testing.assert_close(compiled(function)[0](x, weight), function(x, weight))


def test_a_long_row_passes_its_statistic_to_the_backward(normal):
    function, graphs = compiled(lambda x, weight: rms_norm(x, weight), dynamic=True)
    for rows, columns in ((2, 9000), (3, 40)):
        inputs = normal(rows, columns), normal(columns)
        found = with_gradients(function, *inputs)
        torch.testing.assert_close(found, with_gradients(rms_norm, *inputs))
    assert [len(weft_nodes(graph)[0].args[1]) for graph in graphs] == [2, 4]
