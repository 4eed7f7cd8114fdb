"""Random expressions that are written once, and then run with weft or with PyTorch in f64."""

import math
import random

import numpy
import torch

import weft


def _picked(x, axis, indices, fill):
    is_within = (indices >= 0) & (indices < x.shape[axis])
    taken = torch.take_along_dim(x, indices.clamp(0, x.shape[axis] - 1), axis)
    return torch.where(is_within, taken, fill)


def _at(axis, item):
    return (slice(None),) * axis + (item,)


def _taken(x, axis, positions):
    return x.index_select(axis, torch.tensor(positions, dtype=torch.int64, device=x.device))


def _padded(x, axis, widths, mode):
    if mode == "constant":
        return torch.nn.functional.pad(x, (0, 0) * (x.ndim - 1 - axis) + widths, value=0.5)
    return _taken(x, axis, numpy.pad(numpy.arange(x.shape[axis]), widths, mode).tolist())


def _recurrence(a, b, axis, reverse):
    states, state = {}, None
    for at in range(a.shape[axis])[:: -1 if reverse else 1]:
        own = b.select(axis, at)
        state = states[at] = own if state is None else a.select(axis, at) * state + own
    return torch.stack([states[at] for at in sorted(states)], axis)


def _scanned(name, x, axis, exclusive, reverse):
    x = x.flip(axis) if reverse else x
    if exclusive:
        start = torch.full_like(x[_at(axis, slice(1))], float(name == "cumprod"))
        x = torch.cat([start, x[_at(axis, slice(-1))]], axis)
    y = getattr(torch, name)(x, axis)
    return y.flip(axis) if reverse else y


def _chain(first, second):
    return first[0] * second[0], second[0] * first[1] + second[1]


REDUCTIONS = {
    "sum": torch.sum,
    "mean": torch.mean,
    "max": torch.amax,
    "min": torch.amin,
    "logsumexp": torch.logsumexp,
    "norm": lambda x, axes, keep: torch.linalg.vector_norm(x, dim=axes, keepdim=keep),
    "var": lambda x, axes, keep: torch.var(x, axes, correction=0, keepdim=keep),
    "prod": lambda x, axes, keep: _product(x, axes, keep),
}


def _product(x, axes, keep):
    for axis in sorted(axes, reverse=True):
        x = x.prod(axis, keep)
    return x


def _reduce(name, x, axes, **keywords):
    return getattr(weft, name)(x, axes, **keywords, **({"correction": 0} if name == "var" else {}))


class Case:
    """Each step is a text, the numbers of its operands, and a function for each library."""

    def __init__(self, seed, device="cpu"):
        self._random = random.Random(seed)
        self._generator = torch.Generator().manual_seed(seed)
        self._device = device
        self.inputs, self._steps, self._values = [], [], []
        extents = (1, 2, 3, 4, 5, 8, 12, 16, 33, 64)
        self._new_input([self._random.choice(extents) for _ in range(self._random.randint(1, 3))])
        # Some cases have reductions that are long enough for their results to be saved.
        if seed % 5 == 4:
            self._new_input([self._random.choice((1, 2)), self._random.choice((8200, 9000))])
        kinds = [getattr(self, name) for name in dir(self) if name.startswith("_add_")]
        for _ in range(self._random.randint(3, 7)):
            is_last = self._random.random() < 0.8
            number = self._latest() if is_last else self._random.choice(self._floats())
            x = self._values[number]
            if x.ndim == 0 or x.numel() > 20000:
                self._add_unary(number, x, 0)
            else:
                self._random.choice(kinds)(number, x, self._random.randrange(x.ndim))
        self._outputs = sorted({self._latest(), self._random.choice(self._floats())})

    def __repr__(self):
        lines = [f"%{at} = {text} {own}" for at, (text, own, *_) in enumerate(self._steps)]
        return "\n".join([*lines, f"return {self._outputs}"])

    def with_weft(self, *inputs):
        return self._run(inputs, 2)

    def with_torch(self, *inputs):
        return self._run(inputs, 3)

    def noise(self, shape):
        return torch.randn(tuple(shape), generator=self._generator, dtype=torch.float64).to(
            self._device
        )

    def _run(self, inputs, column):
        values, inputs = [], iter(inputs)
        for step in self._steps:
            function = step[column]
            values.append(function(*(values[at] for at in step[1])) if function else next(inputs))
        return tuple(values[at] for at in self._outputs)

    def _floats(self):
        return [at for at, value in enumerate(self._values) if value.is_floating_point()]

    def _latest(self):
        return self._floats()[-1]

    def _give(self, tensor):
        self.inputs.append(tensor.to(self._device))
        self._steps.append((f"input {tensor.dtype} {list(tensor.shape)}", (), None, None))
        self._values.append(self.inputs[-1])
        return len(self._values) - 1

    def _new_input(self, shape):
        is_transposed = len(shape) > 1 and self._random.random() < 0.2
        order = range(len(shape))[::-1] if is_transposed else range(len(shape))
        return self._give(
            self.noise([shape[axis] for axis in order]).permute(
                *order,
            )
            if shape
            else self.noise(())
        )

    def _step(self, text, operands, with_weft, with_torch=None):
        self._steps.append((text, operands, with_weft, with_torch or with_weft))
        self._values.append(self._steps[-1][3](*(self._values[at] for at in operands)))

    def _partner(self, x):
        """Returns a value that broadcasts with `x`, and may have more elements."""
        shape = [
            self._random.choice((own, own, 1)) if own != 1 else self._random.choice((1, 3))
            for own in x.shape
        ]
        shape = shape[self._random.choice((0, 0, self._random.randint(0, x.ndim))) :]
        alike = [at for at in self._floats() if self._values[at].shape == x.shape]
        if len(self.inputs) > 4 or self._random.random() < 0.3:
            return self._random.choice(alike)
        return self._new_input(shape)

    def _add_unary(self, number, x, axis):
        name = self._random.choice(("tanh", "sin", "sigmoid", "erf", "atan", "square", "relu"))
        self._step(name, [number], getattr(weft, name), getattr(torch, name))

    def _add_binary(self, number, x, axis):
        name, own, theirs = self._random.choice(
            (
                ("+", lambda a, b: a + b, None),
                ("-", lambda a, b: a - b, None),
                ("*", lambda a, b: a * b, None),
                ("/", lambda a, b: a / (1 + b * b), None),
                ("maximum", weft.maximum, torch.maximum),
                ("logaddexp", weft.logaddexp, torch.logaddexp),
                ("where", lambda a, b: weft.where(b > 0.1, a, b), lambda a, b: a.where(b > 0.1, b)),
            )
        )
        self._step(name, [number, self._partner(x)], own, theirs)

    _add_more_binary = _add_binary

    def _add_reduction(self, number, x, axis):
        name = self._random.choice(list(REDUCTIONS))
        axes = sorted({axis, self._random.choice((axis, self._random.randrange(x.ndim)))})
        keep = self._random.random() < 0.7
        self._step(
            f"{name} {axes} {keep}",
            [number],
            lambda a: _reduce(name, a, axes, keepdims=keep),
            lambda a: REDUCTIONS[name](a, axes, keep),
        )
        if keep and self._random.random() < 0.6:
            self._step("*", [number, self._latest()], lambda a, b: a * b)

    def _add_softmax(self, number, x, axis):
        name = self._random.choice(("softmax", "log_softmax"))
        own, theirs = getattr(weft, name), getattr(torch, name)
        self._step(f"{name} {axis}", [number], lambda a: own(a, axis), lambda a: theirs(a, axis))

    def _add_slice(self, number, x, axis):
        count = x.shape[axis]
        bounds = [
            self._random.choice((None, self._random.randint(-count - 1, count + 1))) for _ in "ab"
        ]
        item = slice(*bounds, self._random.choice((None, None, 2, 3, -1, -2, 100)))
        if positions := list(range(count)[item]):
            self._step(
                f"[{item}] {axis}",
                [number],
                lambda a: a[_at(axis, item)],
                lambda a: _taken(a, axis, positions),
            )

    def _add_view(self, number, x, axis):
        order = self._random.sample(range(x.ndim), x.ndim)
        index = self._random.randrange(-x.shape[axis], x.shape[axis])
        shape = [*x.shape[:axis], math.prod(x.shape[axis:])]
        text, function = self._random.choice(
            (
                (f"permute {order}", lambda a: a.permute(order)),
                (f"reshape {shape}", lambda a: a.reshape(shape)),
                (f"select {axis} {index}", lambda a: a[_at(axis, index)]),
                (f"new axis {axis}", lambda a: a[_at(axis, None)] if a.ndim < 4 else a),
            )
        )
        self._step(text, [number], function)

    def _add_groups(self, number, x, axis):
        count = math.prod(x.shape[axis:])
        groups = self._random.choice([own for own in (1, 2, 3, 4, 8) if count % own == 0])

        def scaled(a):
            rows = a.reshape([*x.shape[:axis], groups, -1])
            return (rows * (rows * rows).mean(-1, keepdims=True)).reshape(list(x.shape))

        self._step(f"{groups} groups from {axis}", [number], scaled)
        self._step("*", [self._latest(), self._partner(x)], lambda a, b: a * b)

    def _add_join(self, number, x, axis):
        if x.shape[axis] % 2 == 0:
            self._step(
                f"swap halves {axis}",
                [number],
                lambda a: weft.concatenate(
                    [-weft.split(a, axis, 2)[1], weft.split(a, axis, 2)[0]], axis
                ),
                lambda a: torch.cat([-a.chunk(2, axis)[1], a.chunk(2, axis)[0]], axis),
            )
        else:
            self._step(
                f"stack {axis}",
                [number],
                lambda a: weft.stack([a, 2 * a], axis),
                lambda a: torch.stack([a, 2 * a], axis),
            )

    def _add_border(self, number, x, axis):
        mode = self._random.choice(("constant", "edge", "wrap", "reflect", "roll"))
        widths = self._random.randint(0, 4), self._random.randint(0, 4)
        shift = widths[0] - widths[1]
        if mode == "roll":
            own, theirs = lambda a: weft.roll(a, shift, axis), lambda a: a.roll(shift, axis)
        else:
            own = lambda a: weft.pad(a, {axis: widths}, mode, 0.5)  # noqa: E731
            theirs = lambda a: _padded(a, axis, widths, mode)  # noqa: E731
        self._step(f"{mode} {widths} {axis}", [number], own, theirs)

    def _add_gather(self, number, x, axis):
        shape = [
            self._random.choice((own, 1)) if own != 1 else self._random.choice((1, 3))
            for own in x.shape
        ]
        shape[axis] = self._random.choice((1, 3, 20))
        indices = torch.randint(-1, x.shape[axis] + 1, shape, generator=self._generator)
        self._step(
            f"gather {axis}",
            [number, self._give(indices)],
            lambda a, at: weft.gather(a, axis, at, 0.25),
            lambda a, at: _picked(a, axis, at, 0.25),
        )

    def _add_top(self, number, x, axis):
        count = self._random.randint(1, min(x.shape[axis], 2048))
        self._step(
            f"topk {count} {axis}",
            [number],
            lambda a: weft.topk(a, count, axis)[0],
            lambda a: a.sort(dim=axis, descending=True, stable=True)[0].narrow(axis, 0, count),
        )

    def _add_scan(self, number, x, axis):
        name = self._random.choice(("cumsum", "cumprod", "recurrence"))
        exclusive, reverse = self._random.random() < 0.5, self._random.random() < 0.5
        text = f"{name} {axis} {exclusive=} {reverse=}"
        if name == "recurrence":
            self._step(
                text,
                [number, self._partner(x)],
                lambda b, a: weft.scan(_chain, (weft.tanh(a), b), axis, reverse)[1],
                lambda b, a: _recurrence(*torch.broadcast_tensors(a.tanh(), b), axis, reverse),
            )
            return
        scan = getattr(weft, name)
        self._step(
            text,
            [number],
            lambda a: scan(weft.tanh(a), axis, exclusive=exclusive, reverse=reverse),
            lambda a: _scanned(name, a.tanh(), axis, exclusive, reverse),
        )

    def _add_segments(self, number, x, axis):
        name = self._random.choice(list(REDUCTIONS))
        count = x.shape[axis]
        offsets = self._random.sample(range(count + 1), self._random.randint(2, min(count + 1, 6)))
        offsets = sorted(offsets + offsets[:1] * (name == "sum"))

        def with_torch(a, _):
            parts = (a[_at(axis, slice(*ends))] for ends in zip(offsets, offsets[1:], strict=False))
            return torch.cat([REDUCTIONS[name](part, [axis], True) for part in parts], axis)

        self._step(
            f"{name} of segments {offsets} {axis}",
            [number, self._give(torch.tensor(offsets, dtype=torch.int32))],
            lambda a, own: _reduce(name, a, weft.segments(axis, own)),
            with_torch,
        )
