"""Usage: fma_share.py MODEL TRIPLE CPU SIMULATED_CPU FMAS_PER_CYCLE LEAST_SHARE

Simulates the loop of each product in a model with llvm-mca, and prints the lowest and the highest
share of the CPU's limit. Fails if a loop uses the stack.
"""

import re
import subprocess
import sys

from inner_loop import inner_loops, multiply_adds

ITERATIONS = 200
model, triple, cpu, simulated, limit, least = sys.argv[1:]


def output_of(command, text=None):
    return subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True, check=True).stdout


def share_of(loop):
    assert not re.search(r"%rsp|\[sp", loop), loop
    options = [f"-mtriple={triple}", f"-mcpu={simulated}", f"-iterations={ITERATIONS}"]
    report = output_of(["llvm-mca", *options, "-all-views=false", "-summary-view"], loop)
    cycles = int(re.search(r"Total Cycles:\s+(\d+)", report)[1]) / ITERATIONS
    return multiply_adds(loop) / cycles / float(limit)


def is_product(loop):
    """Winograd's transforms multiply too, but they also subtract. Its sums of squares, and the
    direct sums for a tile that fails its check, load a value for each multiply-add."""
    if re.search("subps|fsub|fmls|fnmadd|fmsub", loop):
        return False
    loads = len(re.findall(r"^\t(?!prefetch|prfm|lea).*(?:\(%|\[x)", loop, re.MULTILINE))
    return multiply_adds(loop) >= max(8, loads + loop.count("ldp") + 1)


assembly = output_of(["nnc", model, "--target", triple, "--cpu", cpu, "--emit", "asm"])
shares = [share_of(loop) for loop in inner_loops(assembly) if is_product(loop)]
print(f"{cpu} on {simulated}: {len(shares)} loops, {min(shares):.0%} to {max(shares):.0%}")
assert len(shares) >= 2 and min(shares) >= float(least)
