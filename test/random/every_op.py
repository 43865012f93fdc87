"""Prints a graph that takes the edge values of one element type through every op.

Usage: python every_op.py TYPE
"""

import math
import sys
from itertools import product

from element_types import FLOATS, TYPES, Graph, binary_ops, combiners, integer_range, unary_ops

# Ties, the limits of the integer types and of float16, and what rounds twice by way of float64.
FLOAT_EDGES = [
    0, 0.5, 1, 1.5, 2.5, 0.1, 127.5, 255.9, 256, 2049, 2051, 32768, 65504, 65519, 65520, 2**-14,
    2**-24, 2**-25, 3 * 2**-25, 6.1e-5, 2**23 - 0.5, 2**31 - 128, 2**31, 2**32, 2**63, 2**64, 1e30,
    math.inf,
]  # fmt: skip
FEW_FLOATS = [0, 1, -1, 0.375, -2.5, 3, 1000, math.inf, -math.inf, math.nan]
# Wider than any vector, so that all remainders occur.
WIDTHS = range(1, 18)


def edges_of(dtype):
    if dtype in FLOATS:
        return [*FLOAT_EDGES, *(-edge for edge in FLOAT_EDGES), math.nan]
    low, high = integer_range(dtype)
    bits = (high - low).bit_length()
    near = [-7, -2, -1, 0, 1, 2, 3, 7, bits - 1, bits, 2**24 + 1, 2**53 + 1, 2**60 + 2**36 + 1]
    return sorted({n for n in [low, low + 1, high - 1, high, high // 3, *near] if low <= n <= high})


def output_each_exactly(graph, value, dtype):
    """Floats are compared to the largest of their tensor, which would hide the small ones."""
    if dtype not in FLOATS:
        graph.output(value)
        return
    wide = graph.cast(value, "f64")
    size = graph.add(f"abs {wide}")
    for limit in [2**-20, 2**-10, 4, 2**12, 2**24, 2**40, math.inf]:
        graph.output(graph.add(f"select {graph.add(f'less {size}, {limit}')}, {wide}, 0"))
    graph.output(value)


def elementwise(graph, dtype):
    edges = graph.constant(edges_of(dtype), dtype)
    for other in TYPES:
        output_each_exactly(graph, graph.cast(edges, other), other)
    for op in unary_ops(dtype):
        output_each_exactly(graph, graph.add(f"{op} {edges}"), dtype)
    pairs = list(product(FEW_FLOATS if dtype in FLOATS else edges_of(dtype), repeat=2))
    a, b = (graph.constant(side, dtype) for side in zip(*pairs, strict=True))
    for op in binary_ops(dtype):
        output_each_exactly(graph, graph.add(f"{op} {a}, {b}"), dtype)
    graph.output(graph.add(f"select {a}, {b}, {a}"))


def structural(graph, dtype, width):
    finite = [1, -2, 0.5, 3, 1.5, -1, 2] if dtype in FLOATS else edges_of(dtype)
    rows = 11
    x = graph.constant(
        [finite[i * i % 13 % len(finite)] for i in range(rows * width)], dtype, [rows, width]
    )
    graph.output(graph.add(f"view {x}[i1, i0 - 1] fill=1", dtype, [width + 2, rows]))
    graph.output(graph.add(f"concat {x}, {x} axis=1", dtype, [rows, 2 * width]))
    combiner = combiners(dtype)[width % len(combiners(dtype))]
    graph.output(graph.add(f"reduce {combiner} {x}[k0, i0] over [{rows}]", dtype, [width]))
    graph.output(graph.add(f"reduce {combiner} {x}[i0 - 1, k0] over [{width}]", dtype, [rows]))
    if dtype != "bool":
        terms = f"{x}[k0, i0], {x}[k0 + 1, i1] over [{rows}]"
        graph.output(graph.add(f"contract {terms}", dtype, [width, width]))
    index_type = dtype if dtype not in [*FLOATS, "bool"] else "i64"
    picks = [*edges_of(index_type), 1, 1, 7][-rows:]
    indices = graph.constant([*picks, *[2] * (rows - len(picks))], index_type, [rows, 1])
    graph.output(graph.add(f"gather {x}, {indices} axis=0", dtype, [rows, width]))
    graph.output(graph.add(f"scatter_{combiner} {x}, {indices} axis=0", dtype, [8, width]))


def main():
    dtype = sys.argv[1]
    graph = Graph()
    elementwise(graph, dtype)
    for width in WIDTHS:
        structural(graph, dtype, width)
    print(graph.text(), end="")


if __name__ == "__main__":
    main()
