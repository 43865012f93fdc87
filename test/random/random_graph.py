"""Prints the random graph of a seed: python random_graph.py SEED

Where a random network has floats and layers, this has all element types, lookups, scans and
run-time sizes. Its floats hold small whole numbers, so that rounding cannot decide a
comparison or a cast.
"""

import random
import sys

from element_types import (
    FLOATS,
    INTEGERS,
    TYPES,
    Graph,
    binary_ops,
    combiners,
    integer_range,
    listed,
)

EXTENTS = [1, 2, 3, 5, 7, 8, 11, 16, 17, 31, 37, 64, 67]
SIZES = [[], [], ["rows"], ["columns"], ["rows", "columns"]]
INEXACT_ON_FLOATS = ["div", "rem"]


class RandomGraph:
    """A chain of values, of which `x` is the latest. All have the shape [batch, rows, columns]."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick = self.random.choice
        self.graph = Graph()
        self.earlier = []
        sizes = {name: self.pick(EXTENTS[1:]) for name in self.pick(SIZES)}
        self.graph.lines.append(" ".join(["graph random", *(f"{k}={v}" for k, v in sizes.items())]))
        axes = [name if name in sizes else self.pick(EXTENTS) for name in ["rows", "columns"]]
        self.new_input(["batch", *axes])

    @property
    def shape(self):
        return self.graph.shapes[self.x]

    def with_extent(self, axis, extent):
        return [*self.shape[:axis], extent, *self.shape[axis + 1 :]]

    def bind(self, value, dtype=None):
        self.dtype = dtype or self.dtype
        self.x = self.small(value) if self.dtype in FLOATS else value
        self.earlier.append((self.x, self.dtype))

    def add(self, operation, shape):
        self.bind(self.graph.add(operation, self.dtype, shape))

    def small(self, value):
        add = self.graph.add
        return add(f"min {add(f'max {value}, -9')}, 9")

    def converted(self, value, dtype, to):
        value = self.graph.cast(value, to)
        return self.small(value) if to in FLOATS and dtype not in FLOATS else value

    def numbers(self, dtype, shape, low=-3, high=3):
        """A constant, which is the same along any axis whose extent varies."""
        shape = [n if isinstance(n, int) else 1 for n in shape]
        low = max(low, 0) if dtype[0] == "u" or dtype == "bool" else low
        count = shape[0] * shape[1] * shape[2]
        numbers = [self.random.randint(low, high) for _ in range(count)]
        return self.graph.constant(numbers, dtype, shape)

    def new_input(self, shape):
        dtype = self.pick(TYPES)
        value = self.graph.add(f"input x{len(self.earlier)}", dtype, shape)
        self.bind(self.graph.add(f"round {value}") if dtype in FLOATS else value, dtype)

    def like_x(self):
        """A value that broadcasts to `x`."""
        x, dtype, shape = self.x, self.dtype, self.shape
        narrower = ["batch", *(self.pick([1, n, n]) for n in shape[1:])]
        if self.random.random() < 0.3:
            return self.numbers(dtype, narrower, *integer_range(dtype) if dtype in INTEGERS else ())
        if self.random.random() < 0.3:
            self.new_input(narrower)
            other, of_other = self.x, self.dtype
            self.x, self.dtype = x, dtype
        else:
            other, of_other = self.pick(
                [e for e in self.earlier if self.graph.shapes[e[0]] == shape]
            )
        return self.converted(other, of_other, dtype)

    def indices(self, shape, count):
        """They depend on an input, and some lie outside a table of `count` entries."""
        dtype = self.pick(INTEGERS)
        add = self.graph.add
        corner = ", ".join(f"i{axis}" if n != 1 else "0" for axis, n in enumerate(shape))
        data = self.graph.cast(add(f"view {self.x}[{corner}]", self.dtype, shape), dtype)
        count = count if isinstance(count, int) else 9
        return add(
            f"rem {add(f'add {data}, {self.numbers(dtype, shape, -1, count)}')}, {count + 1}"
        )

    def index_shape(self, axis, extent):
        return [
            extent if i == axis else self.pick([n, n, 1] if i == 0 else [n, 1])
            for i, n in enumerate(self.shape)
        ]

    # Steps

    def cast(self):
        dtype = self.pick(TYPES)
        self.bind(self.graph.cast(self.x, dtype), dtype)

    def exact_op(self):
        ops = binary_ops(self.dtype)
        return self.pick([o for o in ops if self.dtype not in FLOATS or o not in INEXACT_ON_FLOATS])

    def binary(self):
        self.bind(self.graph.add(f"{self.exact_op()} {self.x}, {self.like_x()}"))

    def select(self):
        condition = self.converted(self.like_x(), self.dtype, self.pick(TYPES))
        self.add(f"select {condition}, {self.x}, {self.like_x()}", self.shape)

    def transpose(self):
        self.add(f"view {self.x}[i0, i2, i1]", ["batch", self.shape[2], self.shape[1]])

    def shift(self):
        self.add(f"view {self.x}[i0, i1 - 1, i2 + 2] fill={self.pick([0, 1])}", self.shape)

    def concat(self):
        axis = self.pick([1, 2])
        if isinstance(self.shape[axis], int) and self.shape[axis] < 40:
            twice = self.with_extent(axis, 2 * self.shape[axis])
            self.add(f"concat {self.x}, {self.x} axis={axis}", twice)

    def combiner(self):
        return self.pick(
            [c for c in combiners(self.dtype) if c != "mul" or self.dtype not in FLOATS]
        )

    def reduce(self):
        read, over, shape = self.pick(
            [
                ("i0, k0, i2", [self.shape[1]], self.with_extent(1, 1)),
                ("i0, i1, k0", [self.shape[2]], self.with_extent(2, 1)),
                ("i0, i1 + k0 - 1, i2 + k1 - 1", [3, self.pick([2, 5])], self.shape),
            ]
        )
        self.add(f"reduce {self.combiner()} {self.x}[{read}] over {listed(over)}", shape)

    def contract(self):
        if self.dtype == "bool" or not isinstance(self.shape[2], int):
            return
        taps, columns = self.pick([1, 3]), self.pick(EXTENTS)
        weights = self.numbers(self.dtype, [columns, taps, self.shape[2]])
        reads = f"{self.x}[i0, i1 + k0 - {taps // 2}, k1], {weights}[i2, k0, k1]"
        self.add(f"contract {reads} over [{taps}, {self.shape[2]}]", self.with_extent(2, columns))

    def gather(self):
        axis, extent = self.pick([1, 2]), self.pick(EXTENTS)
        indices = self.indices(self.index_shape(axis, extent), self.shape[axis])
        self.add(f"gather {self.x}, {indices} axis={axis}", self.with_extent(axis, extent))

    def scatter(self):
        axis, extent = self.pick([1, 2]), self.pick(EXTENTS)
        indices = self.indices(self.index_shape(axis, self.shape[axis]), extent)
        operation = f"scatter_{self.combiner()} {self.x}, {indices} axis={axis}"
        self.add(operation, self.with_extent(axis, extent))

    def scan(self):
        """Combines the rows one after another."""
        graph, dtype, (_, rows, columns) = self.graph, self.dtype, self.shape
        steps = graph.add(f"view {self.x}[i1, i0, i2]", dtype, [rows, "batch", columns])
        first = graph.add(f"view {self.x}[i0, 0, i1]", dtype, ["batch", columns])
        graph.lines.append("body step")
        state, row = (graph.add(f"input {name}", dtype, ["batch", columns]) for name in "sr")
        moved = graph.add(f"view {state}[i0, i1 - 1]", dtype, ["batch", columns])
        after = graph.add(f"{self.exact_op()} {moved}, {graph.add(f'max {row}, 1')}")
        graph.output(self.small(after) if dtype in FLOATS else after)
        graph.lines.append("end")
        shape = [f"{rows} + 1", "batch", columns]
        states = graph.add(f"scan {first}, {steps} body=step", dtype, shape)
        self.add(f"view {states}[i1 + 1, i0, i2]", self.shape)

    def ending(self):
        """Looks up rows of a table, which gives the graph something to train."""
        graph, rows = self.graph, self.shape[1]
        count, features = self.pick([*EXTENTS, 1000]), self.pick([*EXTENTS, 200])
        table = graph.add("param table init=uniform scale=1", "f32", [1, count, features])
        if self.random.random() < 0.5:
            indices = self.indices(["batch", rows, 1], count)
        else:
            ids = graph.add("input ids", self.pick(["i32", "i64"]), ["batch", rows, 1])
            indices = graph.add(f"check_index {ids}, {count}")
        found = graph.add(f"gather {table}, {indices} axis=1", "f32", ["batch", rows, features])
        terms = f"{graph.add(f'sin {found}')}[i0, k0, k1] over [{rows}, {features}]"
        graph.output(self.x)
        graph.output(found)
        graph.output(graph.add(f"reduce add {terms}", "f32", ["batch"]), "loss")

    def text(self):
        steps = [self.cast, self.cast, self.binary, self.binary, self.select, self.transpose]
        steps += [self.shift, self.concat, self.reduce, self.contract, self.gather, self.scatter]
        steps += [self.scan]
        for _ in range(self.random.randint(2, 9)):
            self.pick(steps)()
        self.ending()
        return self.graph.text()


if __name__ == "__main__":
    print(RandomGraph(int(sys.argv[1])).text(), end="")
