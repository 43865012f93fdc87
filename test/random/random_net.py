"""Prints the random network of a seed: python random_net.py SEED

Every statement is labelled, so `--cut` finds the first layer that goes wrong.
"""

import math
import random
import sys

CHANNELS = [1, 2, 3, 4, 5, 7, 8, 11, 13, 16, 17, 24, 31, 32, 37, 48, 67]
SIDES = {1: [1, 2, 7, 16, 23, 37, 64], 2: [1, 2, 3, 5, 7, 8, 11, 13, 14, 19], 3: [1, 2, 3, 5, 7]}
MAX_SAMPLE_SIZE = 20_000
ACTIVATIONS = [
    "relu", "relu", "relu", "relu6", "leaky_relu", "leaky_relu(slope=0.3)", "elu", "gelu", "silu",
    "hardswish", "hardsigmoid", "sigmoid", "tanh", "abs", "erf",
]  # fmt: skip


class Unfit(Exception):
    """The layer that was drawn does not suit its input."""


def require(condition):
    if not condition:
        raise Unfit


def window_count(side, kernel, stride, pad, dilation=1, ceil=False):
    """PyTorch's output size, for `pad` as (before, after)."""
    room = side + sum(pad) - dilation * (kernel - 1) - 1
    require(room >= 0)
    count = (-(-room // stride) if ceil else room // stride) + 1
    return count - 1 if ceil and (count - 1) * stride >= side + pad[0] else count


def spell(value):
    return str(value).lower()


class Net:
    """A chain of values, of which `x` is the latest. Shapes leave out the batch axis."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick = self.random.choice
        self.lines = []
        self.shapes = {}
        self.inputs = ["x"]
        rank = self.pick([0, 1, 2, 2, 2, 2, 3])
        self.x = "x"
        self.shapes["x"] = [self.pick(CHANNELS), *(self.pick(SIDES[rank]) for _ in range(rank))]

    @property
    def shape(self):
        return self.shapes[self.x]

    def chance(self, probability):
        return self.random.random() < probability

    def space(self):
        require(len(self.shape) > 1)
        return self.shape[1:]

    def per_axis(self, choices):
        """Usually the same on every spatial axis."""
        if self.chance(0.7):
            return [self.pick(choices)] * len(self.space())
        return [self.pick(choices) for _ in self.space()]

    def axis(self):
        """Numbered as in the language, where 0 is the batch axis."""
        return self.random.randint(1, len(self.shape))

    def with_extent(self, axis, extent):
        return [*self.shape[: axis - 1], extent, *self.shape[axis:]]

    def bind(self, expression, shape=None):
        shape = self.shape if shape is None else shape
        require(min(shape) >= 1 and math.prod(shape) <= MAX_SAMPLE_SIZE)
        self.x = f"v{len(self.lines)}"
        self.shapes[self.x] = shape
        self.lines.append(f"{self.x} = {expression}")

    def call(self, layer, shape=None):
        self.bind(f"{self.x} |> l{len(self.lines)}: {layer}", shape)

    def parameter(self, shape):
        name = f"p{len(self.lines)}"
        values = [round(self.random.uniform(-1, 1), 3) for _ in range(math.prod(shape))]
        require(len(values) <= 200)
        self.lines.append(f"{name}: param({shape}, init={values})")
        return name

    # Layers with weights

    def linear(self):
        features = self.pick(CHANNELS)
        bias = spell(self.chance(0.8))
        self.call(f"linear({features}, bias={bias})", [*self.shape[:-1], features])

    def groups_and_channels(self):
        inputs = self.shape[0]
        if self.chance(0.7):
            return 1, self.pick(CHANNELS)
        groups = self.pick([inputs, *(g for g in range(1, inputs + 1) if inputs % g == 0)])
        return groups, groups * self.pick([1, 1, 2, 3])

    def conv(self):
        groups, channels = self.groups_and_channels()
        kernel, stride = self.per_axis([1, 1, 2, 3, 3, 3, 4, 5]), self.per_axis([1, 1, 1, 2, 2, 3])
        dilation = self.per_axis([1, 1, 1, 1, 2, 3])
        pad = [[k // 2] * 2 for k in kernel]
        if self.chance(0.4):
            pad = [[self.random.randrange(k + 1) for _ in range(2)] for k in kernel]
        space = map(window_count, self.space(), kernel, stride, pad, dilation)
        self.call(
            f"conv({channels}, {kernel}, stride={stride}, pad={pad}, dilation={dilation}, "
            f"groups={groups}, bias={spell(self.chance(0.7))})",
            [channels, *space],
        )

    def conv_same(self, channels=None):
        channels = channels or self.pick(CHANNELS)
        self.call(f"conv({channels}, {self.pick([1, 3, 3])}, pad=same)", [channels, *self.space()])

    def conv_transpose(self):
        groups, channels = self.groups_and_channels()
        kernel, stride = self.per_axis([1, 2, 3, 4]), self.per_axis([1, 2, 2, 3])
        dilation = self.per_axis([1, 1, 1, 2])
        pad = [self.random.randrange(k) for k in kernel]
        extra = [self.random.randrange(s) for s in stride]
        space = [
            (side - 1) * s - 2 * p + d * (k - 1) + e + 1
            for side, k, s, p, d, e in zip(
                self.space(), kernel, stride, pad, dilation, extra, strict=True
            )
        ]
        self.call(
            f"conv_transpose({channels}, {kernel}, stride={stride}, pad={pad}, "
            f"output_pad={extra}, dilation={dilation}, groups={groups})",
            [channels, *space],
        )

    def local(self):
        require(math.prod(self.shape) <= 1000)
        channels, pad = self.pick(CHANNELS[:6]), self.pick([0, 1])
        kernel, stride = self.per_axis([2, 3]), self.per_axis([1, 2])
        space = map(window_count, self.space(), kernel, stride, [(pad, pad)] * 3)
        self.call(f"local({channels}, {kernel}, stride={stride}, pad={pad})", [channels, *space])

    # Pooling

    def pool(self):
        kernel = self.per_axis([2, 2, 3, 3, 4])
        stride = kernel if self.chance(0.5) else self.per_axis([1, 2, 2, 3])
        pad = [self.pick([0, k // 2]) for k in kernel]
        ceil = self.chance(0.3)
        dilation = self.per_axis([1, 1, 1, 2] if min(self.space()) > 2 else [1])
        options = f"{kernel}, stride={stride}, pad={pad}, ceil={spell(ceil)}, dilation={dilation}"
        if self.chance(0.4):
            layer = f"avgpool({options}, count_pad={spell(self.chance(0.5))})"
        else:
            layer = f"maxpool({options})"
        pairs = zip(pad, pad, strict=True)
        space = map(window_count, self.space(), kernel, stride, pairs, dilation, [ceil] * 3)
        self.call(layer, [self.shape[0], *space])

    def adaptive_pool(self):
        size = self.per_axis([1, 2, 3, 5])
        self.call(f"adaptive_avgpool({size})", [self.shape[0], *size])

    def global_pool(self):
        layer = self.pick(["global_avgpool", "global_maxpool"])
        self.call(layer, [self.shape[0], *(1 for _ in self.space())])

    # Layers that keep the shape

    def activation(self):
        self.call(self.pick(ACTIVATIONS))

    def function(self):
        x = self.x
        self.bind(
            self.pick(
                [
                    f"exp(tanh({x}))",
                    f"log(abs({x}) + 0.5)",
                    f"sqrt({x} * {x} + 0.25)",
                    f"{x} / (2 + tanh({x}))",
                    f"{x} * step({x} - 0.123)",
                    f"{x} - 0.5 * sign({x} + 0.321)",
                    f"maximum({x}, 0.3 - {x} * 0.5) - minimum({x}, 0.217)",
                    f"where(less({x}, 0.137), tanh({x}), {x} * 0.75)",
                    f"{x} + 0.5 * detach(step({x} - 0.123))",
                ]
            )
        )

    def moving_sum(self):
        self.call(f"moving_sum({self.pick([2, 3, 5])}, axis={self.axis()})")

    def softmax(self):
        axis = self.axis()
        require(self.shape[axis - 1] > 1)
        self.call(f"{self.pick(['softmax', 'log_softmax'])}(axis={axis})")

    # Statistics of very few values magnify rounding errors past any tolerance.

    def batchnorm(self):
        require(math.prod(self.shape[1:]) >= 8)
        self.call("batchnorm")

    def layernorm(self):
        require(self.shape[-1] >= 5)
        self.call("layernorm(eps=0.01)")

    def lrn(self):
        require(self.space())
        self.call(f"lrn({self.pick([2, 3, 5])}, alpha=0.5, k=2)")

    def dropout(self):
        self.call(f"dropout(p={self.pick([0.1, 0.5])})")

    def normalize(self):
        mean, std = (
            [round(self.random.uniform(0.5, 1), 2) for _ in range(self.shape[0])] for _ in range(2)
        )
        self.call(f"normalize(mean={mean}, std={std})")

    # Shapes

    def flatten(self):
        self.call("flatten", [math.prod(self.shape)])

    def reshape(self):
        size = math.prod(self.shape)
        shape = []
        for _ in range(self.pick([1, 2, 2, 3])):
            shape.append(self.pick([n for n in range(1, 33) if size % n == 0]))
            size //= shape[-1]
        self.call(f"reshape([batch, {', '.join(map(str, [*shape, size]))}])", [*shape, size])

    def transpose(self):
        a, b = self.axis(), self.axis()
        shape = list(self.shape)
        shape[a - 1], shape[b - 1] = shape[b - 1], shape[a - 1]
        require(a != b)
        self.call(f"transpose({a}, {b})", shape)

    def shuffle(self):
        """A long chain of reshapes that no index map can join, which one kernel has to follow."""
        shape = self.shape
        for _ in range(self.random.randint(4, 30)):
            self.reshape()
            self.grow([self.transpose])
        self.call(f"reshape([batch, {str(shape)[1:]})", shape)

    def slice(self):
        axis = self.axis()
        start, end = sorted(self.random.sample(range(self.shape[axis - 1] + 1), 2))
        self.call(f"slice({start}, {end}, axis={axis})", self.with_extent(axis, end - start))

    def pad(self):
        pad = [[self.pick([-1, 0, 0, 1, 2]) for _ in range(2)] for _ in self.space()]
        self.call(
            f"pad({pad})",
            [self.shape[0], *(n + sum(p) for n, p in zip(self.space(), pad, strict=True))],
        )

    def upsample(self):
        scale, mode = self.per_axis([1, 2, 2, 3]), self.pick(["nearest", "linear"])
        space = (n * s for n, s in zip(self.space(), scale, strict=True))
        self.call(f"upsample({scale}, mode={mode})", [self.shape[0], *space])

    def reduce(self, keep=False):
        axes = sorted({self.axis(), self.axis()})
        shape = [
            1 if i in axes else n for i, n in enumerate(self.shape, 1) if keep or i not in axes
        ]
        require(shape)
        self.call(f"{self.pick(['sum', 'mean', 'max'])}({axes}, keepdim={spell(keep)})", shape)

    def matmul(self):
        require(len(self.shape) in (2, 3))
        rank = len(self.shape)
        other = f"transpose(tanh({self.x}), {rank - 1}, {rank})"
        self.bind(
            f"matmul({self.x}, {other}) / {self.shape[-1]}", [*self.shape[:-1], self.shape[-2]]
        )

    def matmul_with_parameter(self):
        columns = self.pick(CHANNELS[:8])
        if len(self.shape) > 1 and self.chance(0.5):
            left = self.parameter([columns, self.shape[-2]])
            self.bind(f"matmul({left}, {self.x})", [*self.shape[:-2], columns, self.shape[-1]])
        else:
            right = self.parameter([self.shape[-1], columns])
            self.bind(f"matmul({self.x}, {right})", [*self.shape[:-1], columns])

    # Features

    def standardize(self):
        require(self.x == "x")
        self.call("standardize")

    def poly(self):
        require(len(self.shape) == 1)
        self.call("poly(2)", [2 * self.shape[0]])

    def rbf(self):
        require(len(self.shape) == 1)
        centers = self.pick(CHANNELS)
        self.call(f"rbf({centers}, {1 / self.shape[0]:.6f})", [centers])

    # Branches

    def block(self):
        self.pick([self.conv, self.conv_same])()
        for step in (self.batchnorm, self.activation, self.pool):
            if self.chance(0.6):
                step()

    def residual(self):
        skip, channels = self.x, self.shape[0]
        self.conv_same()
        self.activation()
        self.conv_same(channels)
        self.bind(f"relu({self.x} + {skip})")

    def repeated(self):
        """Kernels that are alike, but for where their buffers lie or what is added to them."""
        require(self.space())
        start, channels = self.x, self.shape[0]
        layer = f"conv({channels}, {self.pick([1, 3])}, pad=same)"
        activation = self.pick(ACTIVATIONS)
        for _ in range(3):
            before = self.x
            self.call(layer)
            self.call(activation)
            self.bind(f"{self.x} * {self.pick([0.5, 0.6])} + 0.5 * {self.pick([before, start])}")

    def gate(self):
        gated = self.x
        self.global_pool()
        self.conv_same(self.pick([1, self.shape[0]]))
        self.bind(f"{gated} * sigmoid({self.x})", self.shapes[gated])

    def skip(self):
        earlier = [name for name, shape in self.shapes.items() if shape == self.shape]
        require(len(earlier) > 1)
        self.bind(f"0.7 * {self.x} {self.pick('+-*')} {self.pick(earlier[:-1])}")

    def broadcast(self):
        shape = [n if self.chance(0.5) else 1 for n in self.shape]
        operand = self.parameter(shape[self.random.randrange(len(shape)) :])
        self.bind(f"{self.x} {self.pick('+-*')} {operand}")

    def summary(self):
        """Combines a tensor with a reduction of itself."""
        whole = self.x
        self.reduce(keep=True)
        self.bind(f"{whole} {self.pick('+-*')} tanh({self.x})", self.shapes[whole])

    def another_input(self):
        name = f"x{len(self.lines)}"
        self.shapes[name] = [n if self.chance(0.7) else 1 for n in self.shape]
        self.bind(f"{self.x} {self.pick('+-*')} {name}")
        self.inputs.append(name)

    def concat(self):
        start, axis = self.x, self.pick([1, self.axis()])
        parts = [start]
        for _ in range(self.pick([1, 2])):
            self.x = start
            self.pick([self.activation, self.conv_same if axis == 1 else self.function])()
            parts.append(self.x)
        self.random.shuffle(parts)
        extent = sum(self.shapes[part][axis - 1] for part in parts)
        self.bind(f"concat({', '.join(parts)}, axis={axis})", self.with_extent(axis, extent))

    def grow(self, steps):
        """Takes one of `steps`, drawing again until one fits."""
        while True:
            state = self.x, list(self.lines), dict(self.shapes)
            try:
                return self.pick(steps)()
            except Unfit:
                self.x, self.lines, self.shapes = state

    def loss(self, result, on):
        shape = self.shapes[result]
        losses = ["mse", "mse", "mae", "huber", "binary_cross_entropy"]
        if len(shape) == 1:
            losses += ["hinge", "perceptron", "hebb"]
        options = f"{on}weight={self.pick([1, 0.5])}"
        if shape[0] > 1 and self.chance(0.25):
            return f"loss cross_entropy({options}, smoothing={self.pick([0, 0.1])})"
        return f"loss {self.pick(losses)}({options})"

    def ending(self):
        """Mostly one result, sometimes an earlier value too."""
        values = [name for name in self.shapes if name not in self.inputs]
        results = sorted({self.x, self.pick(values) if self.chance(0.2) else self.x})
        # A cross-entropy refuses the wrong final activation, even reshaped; a product hides it.
        hides = any("sigmoid" in line or "softmax" in line for line in self.lines)
        for result in results:
            yield f"{result}_out = {result}{' * 0.5' if hides else ''}"
        yield f"({', '.join(f'{result}_out' for result in results)})"
        for result in results:
            yield self.loss(result, f"on={result}_out, " if len(results) > 1 else "")

    def text(self):
        weighted = [self.linear, *[self.conv, self.block] * 3, self.conv_transpose, self.local]
        common = [self.activation, self.pool, self.batchnorm, self.residual, self.concat, self.skip]
        rare = [
            self.adaptive_pool, self.global_pool, self.function, self.softmax, self.layernorm,
            self.lrn, self.dropout, self.normalize, self.flatten, self.reshape, self.transpose,
            self.slice, self.pad, self.upsample, self.reduce, self.matmul, self.standardize,
            self.poly, self.rbf, self.gate, self.broadcast, self.moving_sum, self.summary,
            self.matmul_with_parameter, self.another_input, self.repeated,
        ]  # fmt: skip
        count = self.random.randint(1, 7)
        surely_weighted = self.random.randrange(count)
        for i in range(count):
            self.grow(weighted if i == surely_weighted else weighted + common * 2 + rare)
        if self.chance(0.15) and math.prod(self.shape) >= 12:
            self.grow([self.shuffle])
            self.grow(common)
        body = "".join(f"  {line}\n" for line in [*self.lines, *self.ending()])
        inputs = (f"{name}: [batch, {str(self.shapes[name])[1:]}" for name in self.inputs)
        return f"net random({', '.join(inputs)}) {{\n{body}}}\n"


if __name__ == "__main__":
    print(Net(int(sys.argv[1])).text(), end="")
