"""Stencils, a solver's update and an image filter, in f32."""

import functools

import suite
import torch
import torch.nn.functional as F
from suite import F32

import weft

add = functools.partial(suite.add, suite="simulation")


def heat_step(u):
    inner = u[1:-1, 1:-1, 1:-1]
    around = u[:-2, 1:-1, 1:-1] + u[2:, 1:-1, 1:-1] + u[1:-1, :-2, 1:-1] + u[1:-1, 2:, 1:-1]
    return inner + 0.1 * (around + u[1:-1, 1:-1, :-2] + u[1:-1, 1:-1, 2:] - 6 * inner)


def cube(m, n):
    return [m.randn(n, n, n, dtype=F32)]


add("heat_7_point", cube, (448,), (10,), heat_step, weft.fuse(heat_step))


def heat_change_torch(u):
    new = heat_step(u)
    return new, (new - u[1:-1, 1:-1, 1:-1]).norm()


@weft.fuse
def heat_change(u):
    new = heat_step(u)
    return new, weft.norm(new - u[1:-1, 1:-1, 1:-1])


add("heat_7_point_norm", cube, (448,), (10,), heat_change_torch, heat_change)


def gradients_torch(x, r, p, q, alpha):
    residual = r - alpha * q
    return x + alpha * p, residual, (residual * residual).sum()


@weft.fuse
def gradients(x, r, p, q, alpha):
    residual = r - alpha * q
    return x + alpha * p, residual, weft.sum(residual * residual)


def gradients_in_place(x, r, p, q, alpha):
    return gradients(x, r, p, q, alpha, out=(x, r, x.new_empty(())))


def gradient_inputs(m, n):
    return [*(m.randn(n, dtype=F32) for _ in range(4)), m.rand(high=0.01)]


add(
    "conjugate_gradients", gradient_inputs, (1 << 25,), (1003,), gradients_torch, gradients_in_place
)

DIRECTIONS = [(0, 0), (0, 1), (1, 0), (0, -1), (-1, 0), (1, 1), (1, -1), (-1, -1), (-1, 1)]
WEIGHTS = [4 / 9] + 4 * [1 / 9] + 4 * [1 / 36]


def lattice_step(f, roll, stack):
    moved = [roll(roll(f[k], dy, 0), dx, 1) for k, (dy, dx) in enumerate(DIRECTIONS)]
    density = sum(moved)
    uy = sum(g * dy for g, (dy, _) in zip(moved, DIRECTIONS, strict=True) if dy) / density
    ux = sum(g * dx for g, (_, dx) in zip(moved, DIRECTIONS, strict=True) if dx) / density
    speed = 1.5 * (ux * ux + uy * uy)
    relaxed = []
    for g, (dy, dx), weight in zip(moved, DIRECTIONS, WEIGHTS, strict=True):
        along = dy * uy + dx * ux
        balance = weight * density * (1 + 3 * along + 4.5 * along * along - speed)
        relaxed.append(g + 1.2 * (balance - g))
    return stack(relaxed)


add(
    "lattice_boltzmann_d2q9",
    lambda m, h, w: [m.rand(9, h, w, low=0.1, high=0.2)],
    (2048, 4096),
    (6, 12),
    lambda f: lattice_step(f, torch.roll, torch.stack),
    weft.fuse(lambda f: lattice_step(f, weft.roll, weft.stack)),
)


def blur_padded(padded):
    h, w = padded.shape[-2] - 2, padded.shape[-1] - 2
    return sum(padded[..., i : i + h, j : j + w] for i in range(3) for j in range(3)) * (1 / 9)


add(
    "blur_3x3_clamped",
    lambda m, *s: [m.rand(*s)],
    (3, 4320, 7680),
    (3, 7, 12),
    lambda x: blur_padded(F.pad(x, (1, 1, 1, 1), mode="replicate")),
    weft.fuse(lambda x: blur_padded(weft.pad(x, ((0, 0), (1, 1), (1, 1)), mode="edge"))),
)

add(
    "normalise_rows_of_3",
    lambda m, n: [m.randn(n, 3, dtype=F32)],
    (30_000_001,),
    (37,),
    lambda x: x / x.norm(dim=-1, keepdim=True),
    weft.fuse(lambda x: x / weft.norm(x, -1, keepdims=True)),
)
