"""Compares the gradients of random expressions with PyTorch's, in f64.

WEFT_GRADIENT_SEEDS=FIRST:LAST runs other cases than the usual ones.
"""

import os

import pytest

import weft

torch = pytest.importorskip("torch")

from gradient_cases import Case  # noqa: E402

SEEDS = range(*map(int, os.environ.get("WEFT_GRADIENT_SEEDS", "0:12").split(":")))


def derivatives(function, inputs, weights, order):
    """Returns the results, and the gradients of their weighted sum, `order` times over."""
    inputs = [own.detach().requires_grad_(own.is_floating_point()) for own in inputs]
    sources = [own for own in inputs if own.requires_grad]
    results = function(*inputs)
    results = results if isinstance(results, tuple) else (results,)
    found = list(results)
    for step in range(order):
        total = sum((own * weights(step, at, own.shape)).sum() for at, own in enumerate(results))
        # The sources are added so that the sum depends on each of them.
        total = total + sum((0 * own).sum() for own in sources)
        results = torch.autograd.grad(total, sources, create_graph=step + 1 < order)
        found += results
    return found


@pytest.mark.parametrize("seed", SEEDS)
def test_gradients_equal_those_of_pytorch(tensors, seed):
    case = Case(seed, tensors.device)
    drawn = {}

    def weights(step, position, shape):
        return drawn.setdefault((step, position), case.noise(shape))

    order = 2 if seed % 3 == 0 else 1
    expected = derivatives(case.with_torch, case.inputs, weights, order)
    fused = weft.fuse(lambda *inputs: case.with_weft(*inputs))
    found = derivatives(fused, case.inputs, weights, order)
    for number, (own, theirs) in enumerate(zip(found, expected, strict=True)):
        # PyTorch's second derivative of a norm of zeros is NaN.
        is_known = theirs.isfinite()
        scale = theirs[is_known].abs().max().item() if is_known.any() else 0
        torch.testing.assert_close(
            own[is_known],
            theirs[is_known],
            rtol=1e-9,
            atol=1e-11 * max(scale, 1),
            msg=lambda text, number=number: f"item {number} of\n{case}\n{text}",
        )
