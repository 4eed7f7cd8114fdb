"""The workloads that Jiterator and CuPy can each run in a kernel or two of their own."""

from collections.abc import Callable
from typing import Any, NamedTuple

from peer_workloads import neighbours


class Elementwise(NamedTuple):
    """C++ statements that set outputs y0, y1, ... from inputs x0, x1, ..., all of type T."""

    statements: str
    outputs: int = 1
    views: Callable[..., tuple[Any, ...]] = lambda *inputs: inputs
    # Jiterator's results have the inputs' common dtype, and their order in memory.
    suits_jiterator: bool = True
    dtype: str | None = None


ROTATION = "y0 = x0 * x2 - x1 * x3; y1 = x1 * x2 + x0 * x3;"

ELEMENTWISE = {
    **dict.fromkeys(
        ["add_f32", "add_u8", "add_mixed", "bias_add", "odd_rows_bias"],
        Elementwise("y0 = x0 + x1;"),
    ),
    **dict.fromkeys(["mul_c64", "row_scale"], Elementwise("y0 = x0 * x1;")),
    "where_bf16": Elementwise("y0 = x0 != T(0) ? x1 : x2;", dtype="bfloat16"),
    "gelu_bf16": Elementwise(
        "y0 = 0.5f * x0 * (1 + tanhf(0.7978846f * (x0 + 0.044715f * x0 * x0 * x0)));"
    ),
    "adam_f32": Elementwise(
        "T m = 0.9f * x2 + 0.1f * x1, v = 0.999f * fabsf(x3) + 0.001f * x1 * x1;"
        "y0 = x0 - 1e-3f * m / (sqrtf(v) + 1e-8f); y1 = m; y2 = v;",
        outputs=3,
    ),
    "channel_affine": Elementwise("y0 = x0 * x1 + x2;"),
    "swiglu_halves": Elementwise(
        "y0 = x0 / (1 + expf(-x0)) * x1;", views=lambda x: (x[:, :14336], x[:, 14336:])
    ),
    "misaligned_add": Elementwise("y0 = x0 + x1;", views=lambda a, b: (a[1:], b[:-1])),
    "transposed_add": Elementwise("y0 = x0 + x1;", views=lambda a, b: (a, b.T)),
    "stencil_f32": Elementwise("y0 = 0.25f * (x0 + x1 + x2 + x3);", views=neighbours),
    "nchw_to_nhwc": Elementwise("y0 = x0;", 1, lambda x: (x.transpose(0, 2, 3, 1),), False),
    "split_heads": Elementwise("y0 = x0;", 1, lambda x: (x.transpose(0, 2, 1, 3),), False),
    "image_to_chw": Elementwise(
        "y0 = x0 * (1.f / 255);", 1, lambda x: (x.transpose(0, 3, 1, 2),), False, "bfloat16"
    ),
    "rope_halves": Elementwise(
        ROTATION, 2, lambda q, *angles: (q[..., :64], q[..., 64:], *angles), False
    ),
}


def jiterator_form(name: str, inputs: list[Any]) -> Callable[..., Any] | None:
    from torch.cuda import jiterator

    form = ELEMENTWISE.get(name)
    if form is None or not form.suits_jiterator:
        return None
    parameters = [f"T x{i}" for i in range(len(form.views(*inputs)))]
    parameters += [f"T& y{i}" for i in range(form.outputs)]
    code = f"template <typename T> void {name}({', '.join(parameters)}) {{ {form.statements} }}"
    kernel = jiterator._create_multi_output_jit_fn(code, form.outputs)
    return lambda *given: kernel(*form.views(*given))


def cupy_elementwise(form: Elementwise, inputs: list[Any]) -> Callable[..., Any]:
    import cupy

    count = len(form.views(*inputs))
    dtype = cupy.dtype(form.dtype or inputs[0].dtype)
    compute = {"uint8": "unsigned char", "complex64": "complex<float>"}.get(dtype.name, "float")
    results = [f"y{i}" for i in range(form.outputs)]
    loads = "".join(f"const T x{i} = T(in{i});" for i in range(count))
    stores = "".join(f"out_{result} = Y({result});" for result in results)
    kernel = cupy.ElementwiseKernel(
        ", ".join(f"{'ABCD'[i]} in{i}" for i in range(count)),
        ", ".join(f"Y out_{result}" for result in results),
        f"typedef {compute} T; {loads} T {', '.join(results)}; {form.statements} {stores}",
    )
    shape = cupy.broadcast_shapes(*(view.shape for view in form.views(*inputs)))
    return lambda *given: kernel(
        *form.views(*given), *(cupy.ndarray(shape, dtype) for _ in results)
    )


def cupy_form(name: str, inputs: list[Any]) -> Callable[..., Any] | None:
    import cupy

    if name in ELEMENTWISE:
        return cupy_elementwise(ELEMENTWISE[name], inputs)

    def sum_along(axis: int) -> Callable[[Any], Any]:
        return lambda x: x.sum(axis, dtype="float32").astype(x.dtype, copy=False)

    reductions: dict[str, Callable[..., Any]] = {
        **dict.fromkeys(["sum_rows", "sum_short_rows"], sum_along(1)),
        **dict.fromkeys(["sum_columns", "sum_narrow_columns"], sum_along(0)),
        "sum_all": lambda x: x.sum(),
        "argmax_vocab": lambda x: x.argmax(1),
        "dot_bf16": cupy.ReductionKernel(
            "T x, T y", "float32 z", "float(x) * float(y)", "a + b", "z = a", "0"
        ),
    }
    return reductions.get(name)
