"""Holds convolutions on wild data against float64, with a bound for each output of its own.

python wild_data.py outliers|offsets|causal [options of nnc]
"""

import itertools
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from weights import save_safetensors

RNG = np.random.default_rng(0)


@dataclass
class Conv:
    shape: tuple
    channels: int
    kernel: int = 3
    stride: int = 1
    pad: tuple = (1, 1)
    dilation: int = 1
    groups: int = 1
    pool: int = 1

    def write(self, weight, bias):
        pads = [list(self.pad)] * (len(self.shape) - 1)
        layers = (
            f"c: conv({self.channels}, {self.kernel}, stride={self.stride}, pad={pads}, "
            f"dilation={self.dilation}, groups={self.groups})"
        )
        if self.pool > 1:
            layers += f" |> maxpool({self.pool})"
        Path("m.net").write_text(f"net m(x: [batch, {str(self.shape)[1:-1]}]) {{ x |> {layers} }}")
        save_safetensors("w.safetensors", {"c.weight": weight, "c.bias": bias})

    def random_weight(self):
        shape = (self.channels, self.shape[0] // self.groups, *[self.kernel] * len(self.shape[1:]))
        return RNG.normal(0, np.prod(shape[1:]) ** -0.5, shape).astype(np.float32)

    def reference(self, x, weight, bias):
        rank = x.ndim - 2
        x = np.pad(x.astype(np.float64), [(0, 0)] * 2 + [self.pad] * rank)
        x = x.reshape(len(x), self.groups, -1, *x.shape[2:])
        weight = weight.reshape(self.groups, -1, *weight.shape[1:])
        y = 0
        for taps in itertools.product(range(self.kernel), repeat=rank):
            window = [
                slice(t * self.dilation, (t + 1 - self.kernel) * self.dilation or None, self.stride)
                for t in taps
            ]
            y = y + np.einsum("ngc...,gkc->ngk...", x[(..., *window)], weight[(..., *taps)])
        y = y.reshape(len(y), self.channels, *y.shape[3:]) + bias.reshape(-1, *[1] * rank)
        if self.pool == 1:
            return y
        n, k, h, w = y.shape
        return y.reshape(n, k, h // self.pool, self.pool, w // self.pool, self.pool).max((3, 5))


def nnc(*arguments):
    command = ["nnc", *arguments, *sys.argv[2:]]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def run(x, *options):
    np.save("x.npy", x)
    nnc("run", "m.net", "--weights", "w.safetensors", "--input", "x.npy", "-o", "y.npy", *options)
    return np.load("y.npy")


def require_winograd(conv, *options):
    assert " = checked " in nnc("m.net", "--emit", "graph", *options), f"{conv} is summed directly"


def require_close(conv, samples, y, weight, bias, tolerance):
    """The tolerance is a share of the magnitudes in an output's own window, times a mean weight."""
    x = np.stack(list(samples.values()))
    with np.errstate(invalid="ignore"):
        right = conv.reference(x, weight, bias)
        finite = np.nan_to_num(np.abs(x), posinf=0)
        bound = tolerance * conv.reference(
            finite, np.full_like(weight, np.abs(weight).mean()), bias
        )
        is_right = (np.abs(y - right) <= bound) | (y == right) | (np.isnan(y) & np.isnan(right))
    wrong = {name: int((~each).sum()) for name, each in zip(samples, is_right, strict=True)}
    assert not any(wrong.values()), f"{conv}: wrong outputs: {wrong}"


def with_outliers(shape):
    def ordinary_but(where, value):
        x = RNG.uniform(0.5, 1, shape).astype(np.float32)
        x[where] = value
        return x

    def pixels(share):
        return (slice(None), RNG.random(shape[1:]) < share)

    def elements(share):
        return RNG.random(shape) < share / shape[0]

    infinities = ordinary_but(elements(0.01), np.inf)
    infinities[elements(0.01)] = -np.inf
    return {
        "ordinary": ordinary_but(..., RNG.normal(size=shape)),
        "bright pixels": ordinary_but(pixels(0.01), 6e4),
        "bright elements": ordinary_but(elements(0.01), 1e7),
        "squares that overflow": ordinary_but(elements(0.01), -1e30),
        "region without data": ordinary_but((..., slice(7)), -9999),
        "scattered pixels without data": ordinary_but(pixels(0.15), -9999),
        "region of zeros": ordinary_but((..., slice(7)), 0),
        "faint region": ordinary_but((..., slice(7)), 1e-4),
        "NaN": ordinary_but(elements(0.01), np.nan),
        "infinities": infinities,
    }


def check_outliers():
    for conv in [
        Conv((32, 20, 20), 32),
        Conv((16, 56, 56), 33, pool=2),
        Conv((21, 19, 23), 19, kernel=5, pad=(0, 0)),
        Conv((6, 14, 14), 16, kernel=5, pad=(0, 0), pool=2),
        Conv((32, 28, 28), 32, pad=(2, 2), dilation=2),
        Conv((64, 16, 16), 64, groups=2),
        Conv((3, 67, 67), 64, kernel=11, stride=4, pad=(2, 2)),
        Conv((16, 4, 12, 12), 16),
    ]:
        weight, bias = conv.random_weight(), np.zeros(conv.channels)
        conv.write(weight, bias)
        require_winograd(conv, "--batch", "2")
        samples = with_outliers(conv.shape)
        x = np.stack(list(samples.values()))
        # Backwards, each sample has another neighbour in its batch.
        y, again = np.split(run(np.concatenate([x, x[:1], x[::-1]]), "--batch", "2"), [len(x)])
        require_close(conv, samples, y, weight, bias, 1e-5)
        np.testing.assert_array_equal(again[:0:-1], y, f"{conv}: samples affect each other")


def check_offsets():
    for conv in [Conv((8, 32, 32), 8, pad=(0, 0)), Conv((32, 26, 26), 32, pad=(0, 0), pool=2)]:
        rows, columns = np.indices(conv.shape[1:])
        waves = np.stack([np.sin(rows / 5 + columns / 7 + c) for c in range(conv.shape[0])])
        samples = {
            "pascals": (101325 + 100 * waves).astype(np.float32),
            "noisy pascals": RNG.normal(101325, 50, conv.shape).astype(np.float32),
        }
        plain = conv.random_weight()
        edges = plain - plain.mean((2, 3), keepdims=True)
        one_edge = np.concatenate([edges[:1], np.abs(plain[1:])])
        no_bias = np.zeros(conv.channels)
        for weight, bias in [
            (edges, no_bias),
            (one_edge, no_bias),
            (plain - plain.mean(1, keepdims=True), no_bias),
            (plain, -101325 * plain.sum((1, 2, 3))),
        ]:
            conv.write(weight, bias)
            x = np.stack(list(samples.values()))
            right = conv.reference(x, weight, bias)
            # -Os sums directly.
            errors = [np.abs(run(x, level) - right)[:, 0].max() for level in ["-O2", "-Os"]]
            assert errors[0] <= 2 * errors[1], f"{conv}: errors of {errors}"
        require_winograd(conv)


def check_causal():
    conv = Conv((64, 180), 64, pad=(8, 0), dilation=4)
    conv.write(conv.random_weight(), np.zeros(conv.channels))
    x = np.repeat(RNG.normal(size=(1, *conv.shape)).astype(np.float32), 4, axis=0)
    for sample, future in zip(x[1:], [0.5, -9999, np.nan], strict=True):
        sample[:, 131:] = future
    past = run(x)[..., :131]
    assert (past == past[0]).all()


{"outliers": check_outliers, "offsets": check_offsets, "causal": check_causal}[sys.argv[1]]()
