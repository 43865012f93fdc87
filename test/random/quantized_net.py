"""Writes the random quantised network of a seed as ONNX: python quantized_net.py SEED FILE

Scales are powers of two, and no sum that becomes a float is above 2^24. So float32 arithmetic is
exact, and the network's integers must equal the interpreter's.
"""

import math
import random
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from onnx import helper, numpy_helper

CHANNELS = [1, 2, 3, 4, 5, 7, 8, 13, 16, 16, 17, 24, 31, 32, 32, 33, 48, 56]
SIDES = [1, 2, 3, 5, 6, 7, 8, 9, 12, 14]
# With a bias, 255 * 128 times so many terms stay below 2^24.
MOST_TERMS = 512
MOST_BIAS = 30000
MOST_ELEMENTS = 12000


@dataclass(frozen=True)
class Tensor:
    """Integers that stand for (q - zero) * 2^exponent. `shape` has no batch, and is the largest."""

    name: str
    shape: tuple[int, ...]
    zero: np.ndarray
    exponent: int | np.ndarray


class QuantizedNet:
    """A chain of layers, of which `x` is the latest."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick = self.random.choice
        self.rng = np.random.default_rng(seed)
        self.nodes, self.stored, self.outputs = [], [], []
        self.types = self.pick([[np.uint8], [np.uint8], [np.int8], [np.uint8, np.int8]])
        space = [self.pick(SIDES) for _ in range(self.pick([1, 2, 2, 2, 2, 3]))]
        space = [min(side, 5) for side in space] if len(space) == 3 else space
        self.bounds = {f"side{i}": side for i, side in enumerate(space)} if self.one_in(4) else {}
        shape = (self.pick(CHANNELS), *space)
        self.input = helper.make_tensor_value_info(
            "x", 1, ["batch", shape[0], *(self.bounds or space)]
        )
        # The last exponent saturates nearly all elements.
        self.x = self.quantized("x", shape, self.pick([-5, -5, -6, -12]))

    def one_in(self, count):
        return self.random.randrange(count) == 0

    def add(self, operator, *inputs, **attributes):
        """An input is a name, or an array to store."""
        names = []
        for each in inputs:
            names.append(each if isinstance(each, str) else f"c{len(self.stored)}")
            if not isinstance(each, str):
                self.stored.append(numpy_helper.from_array(np.asarray(each), names[-1]))
        name = f"t{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [name], name, **attributes))
        return name

    def zero_point(self):
        dtype = self.pick(self.types)
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        usual = [0, low, low + 128, low + self.random.randrange(200)]
        return dtype(high if self.one_in(16) else self.pick(usual))

    @staticmethod
    def encoding(tensor):
        return np.exp2(tensor.exponent).astype("f"), tensor.zero

    def quantized(self, floats, shape, exponent, zero=None):
        tensor = Tensor("", tuple(shape), self.zero_point() if zero is None else zero, exponent)
        return replace(tensor, name=self.add("QuantizeLinear", floats, *self.encoding(tensor)))

    def floats(self, tensor, **attributes):
        return self.add("DequantizeLinear", tensor.name, *self.encoding(tensor), **attributes)

    def weights(self, shape, axis, terms):
        """With one scale, or one for each index along `axis`."""
        channels = self.pick([(), (shape[axis],), (shape[axis],)])
        zero = np.zeros(channels, np.int8)
        if 2 * terms <= MOST_TERMS and self.one_in(3):
            dtype, middle = self.pick([(np.uint8, 128), (np.int8, 0)])
            zero = np.asarray(middle + self.rng.integers(-9, 10, channels), dtype)
        limits = np.iinfo(zero.dtype)
        values = self.rng.integers(limits.min, limits.max, shape, zero.dtype, endpoint=True)
        if self.one_in(4):
            values = np.where(values % 2, limits.min, limits.max).astype(zero.dtype)
        for extreme in (limits.min, limits.max):
            if self.one_in(2):
                values.swapaxes(0, axis)[self.random.randrange(shape[axis])] = extreme
        return Tensor(values, shape, zero, self.rng.integers(-8, -6, channels))

    def product(self, operator, weights, axis, terms, shape, **attributes):
        """A layer with weights, in the QDQ format or as one operator, and perhaps an activation."""
        x = self.x
        exponent = x.exponent + round(math.log2(terms) / 2) + self.pick([-2, -1, -1, 0])
        bias = self.rng.integers(-MOST_BIAS, MOST_BIAS, shape[0], np.int32) // self.pick(
            [1, 30, 30]
        )
        has_bias = operator != "MatMul" and not self.one_in(4)
        if operator in ("Conv", "MatMul") and self.one_in(3):
            y = Tensor("", tuple(shape), self.zero_point(), exponent)
            inputs = [x.name, *self.encoding(x), weights.name, *self.encoding(weights)]
            inputs += [*self.encoding(y), *[bias] * has_bias]
            return replace(y, name=self.add(f"QLinear{operator}", *inputs, **attributes))
        inputs = [self.floats(x), self.floats(weights, axis=axis)]
        if has_bias:
            scale = np.exp2(x.exponent + weights.exponent).astype("f")
            inputs.append(self.add("DequantizeLinear", bias, scale, axis=0))
        y = self.activated(self.add(operator, *inputs, **attributes), exponent)
        return self.quantized(y, shape, exponent)

    def activated(self, floats, exponent):
        if self.one_in(3):
            return self.add("Relu", floats)
        if self.one_in(5):
            return self.add("Clip", floats, np.float32(0), np.float32(96 * 2.0**exponent))
        return self.add("LeakyRelu", floats, alpha=0.125) if self.one_in(8) else floats

    def window(self, most_taps, keeps_shape=False):
        """Its attributes, and the sides of the result."""
        kernel, strides, dilations, before, after, sides = ([] for _ in range(6))
        common = self.pick([1, 3, 3, None])
        for side in self.x.shape[1:]:
            taps = common or self.pick([1, 2, 3, 4, 5, 7])
            kernel.append(taps if math.prod(kernel) * taps <= most_taps else 1)
            strides.append(1 if keeps_shape else self.pick([1, 1, 1, 2]))
            dilations.append(self.pick([1, 1, 1, 1, 2]))
            reach = (kernel[-1] - 1) * dilations[-1]
            is_padded = keeps_shape or self.bounds or reach >= side or not self.one_in(4)
            before.append(reach // 2 * bool(is_padded))
            after.append(reach - before[-1] if is_padded else 0)
            sides.append((side + before[-1] + after[-1] - reach - 1) // strides[-1] + 1)
        attributes = dict(kernel_shape=kernel, strides=strides, dilations=dilations)
        return attributes | dict(pads=before + after), sides

    def convolved(self, outputs=None):
        """Given the number of `outputs`, it keeps the sides."""
        channels = self.x.shape[0]
        divisors = [n for n in range(2, 9) if channels % n == 0 and (outputs or n) % n == 0]
        depthwise = [channels] if outputs in (None, channels) else []
        groups = self.pick([1, 1, 1, 1, *divisors[:1], *divisors[-1:], *depthwise])
        attributes, sides = self.window(MOST_TERMS * groups // channels, outputs is not None)
        outputs = outputs or groups * max(1, self.pick(CHANNELS) // groups)
        shape = (outputs, channels // groups, *attributes["kernel_shape"])
        terms = math.prod(shape[1:])
        weights = self.weights(shape, 0, terms)
        return self.product(
            "Conv", weights, 0, terms, (outputs, *sides), group=groups, **attributes
        )

    # Steps

    def convolution(self):
        self.x = self.convolved()

    def transposed(self):
        channels, *sides = self.x.shape
        taps, outputs = self.pick([2, 3]), self.pick(CHANNELS)
        shape = (outputs, *(2 * side + taps - 2 for side in sides))
        terms = channels * taps ** len(sides)
        if terms <= MOST_TERMS and math.prod(shape) <= MOST_ELEMENTS:
            weights = self.weights((channels, outputs, *[taps] * len(sides)), 1, terms)
            self.x = self.product(
                "ConvTranspose", weights, 1, terms, shape, strides=[2] * len(sides)
            )

    def residual(self):
        skip = self.x
        for _ in range(self.pick([1, 2])):
            self.x = self.convolved(skip.shape[0])
        exponent = max(skip.exponent, self.x.exponent) + self.pick([0, 1])
        total = self.add("Add", self.floats(self.x), self.floats(skip))
        self.x = self.quantized(self.activated(total, exponent), skip.shape, exponent)

    def concatenation(self):
        if self.x.shape[0] > max(CHANNELS):
            return
        parts = [self.convolved(self.pick(CHANNELS))]
        parts.append(self.pick([self.x, self.convolved(self.pick(CHANNELS))]))
        joined = self.add("Concat", *map(self.floats, parts), axis=1)
        shape = (sum(part.shape[0] for part in parts), *self.x.shape[1:])
        self.x = self.quantized(joined, shape, parts[0].exponent, self.pick([parts[0].zero, None]))

    def pool(self):
        x, rank = self.x, len(self.x.shape) - 1
        taps, pad = self.pick([(2, 0), (2, 0), (3, 1)])
        if pad == 0 and min(x.shape[1:]) < 2:
            return
        shape = (x.shape[0], *((side + 2 * pad - taps) // 2 + 1 for side in x.shape[1:]))
        window = dict(kernel_shape=[taps] * rank, strides=[2] * rank, pads=[pad] * 2 * rank)
        if self.one_in(3):
            self.x = replace(x, name=self.add("MaxPool", x.name, **window), shape=shape)
            return
        operator = "AveragePool" if taps == 2 and self.one_in(2) else "MaxPool"
        pooled = self.add(operator, self.floats(x), **window)
        self.x = self.quantized(pooled, shape, x.exponent, self.pick([x.zero, x.zero, None]))

    def output(self):
        self.outputs.append(self.x.name)

    # Endings

    def flatten(self, most_features):
        if self.bounds or math.prod(self.x.shape) > most_features:
            pooled = self.add("GlobalMaxPool", self.x.name)
            self.x = replace(self.x, name=pooled, shape=self.x.shape[:1])
        flat = self.add("Flatten", self.x.name)
        self.x = replace(self.x, name=flat, shape=(math.prod(self.x.shape),))

    def linear_layers(self):
        self.flatten(MOST_TERMS)
        for _ in range(self.pick([1, 2])):
            terms, outputs = self.x.shape[0], self.pick([*CHANNELS, 100, 257])
            if self.one_in(2):
                weights = self.weights((outputs, terms), 0, terms)
                self.x = self.product("Gemm", weights, 0, terms, (outputs,), transB=1)
            else:
                weights = self.weights((terms, outputs), 1, terms)
                self.x = self.product("MatMul", weights, 1, terms, (outputs,))
        self.output()

    def long_sums(self):
        """They stay integers, so they may be of any length."""
        self.flatten(MOST_ELEMENTS)
        weights = self.weights((self.x.shape[0], self.pick(CHANNELS)), 1, 0)
        x = self.x
        self.outputs.append(self.add("MatMulInteger", x.name, weights.name, x.zero, weights.zero))

    def long_convolution(self):
        attributes, _ = self.window(49)
        shape = (self.pick(CHANNELS), self.x.shape[0], *attributes["kernel_shape"])
        weights = self.weights(shape, 0, 0)
        inputs = self.x.name, weights.name, self.x.zero, weights.zero
        self.outputs.append(self.add("ConvInteger", *inputs, **attributes))

    def tokens(self):
        """Rows of channels times weights, with a zero point that comes from the data, as in dynamic
        quantisation, and then times themselves, as in attention."""
        x, channels = self.x, self.x.shape[0]
        rows = self.add("Reshape", x.name, np.array([0, channels, -1]))
        rows = self.add("Transpose", rows, perm=[0, 2, 1])
        weights = self.weights((channels, self.pick(CHANNELS)), 1, 0)
        zero = self.add("ReduceMin", rows, axes=[1, 2])
        self.outputs.append(self.add("MatMulInteger", rows, weights.name, zero, weights.zero))
        if math.prod(x.shape[1:]) <= 100:
            columns = self.add("Transpose", rows, perm=[0, 2, 1])
            self.outputs.append(self.add("MatMulInteger", rows, columns, x.zero, x.zero))

    def serialized(self):
        steps = [self.convolution] * 4 + [self.residual, self.concatenation, self.pool] * 2
        for _ in range(self.random.randint(1, 4)):
            self.pick([*steps, self.transposed, self.output])()
        endings = [self.output, self.linear_layers] * 2
        self.pick([*endings, self.long_sums, self.long_convolution, self.tokens])()
        outputs = [
            helper.make_empty_tensor_value_info(name) for name in dict.fromkeys(self.outputs)
        ]
        graph = helper.make_graph(self.nodes, "quantized", [self.input], outputs, self.stored)
        opsets = [helper.make_opsetid("", 17)]
        return helper.make_model(graph, opset_imports=opsets).SerializeToString()


if __name__ == "__main__":
    Path(sys.argv[2]).write_bytes(QuantizedNet(int(sys.argv[1])).serialized())
