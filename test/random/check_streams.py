"""Streams random causal networks, and holds each against its output for the whole sequence.

Usage: check_streams.py FOLDER FIRST_SEED END_SEED
"""

import random
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path


def window(draw: random.Random, stride: int) -> str:
    """The arguments of a window that is padded at the start by all of its reach, part or none."""
    kernel, dilation = draw.randint(1, 4), draw.choice([1, 1, 2, 5])
    reach = (kernel - 1) * dilation
    before = draw.choice([0, reach, reach, draw.randint(0, reach)])
    return f"{kernel}, stride={stride}, dilation={dilation}, pad=[[{before}, 0]]"


def layer(draw: random.Random, previous: str, stride: int) -> str:
    channels = draw.choice([1, 3, 8, 17, 32])
    cut = draw.randint(1, 3)
    choices: list[Callable[[], str]] = [
        lambda: f"conv({channels}, {window(draw, stride)})",
        lambda: f"conv({channels}, {window(draw, stride)}) |> tanh",
        lambda: f"{draw.choice(['maxpool', 'avgpool'])}({window(draw, stride)})",
        lambda: f"pad([[{cut}, 0]]) |> sigmoid |> conv({channels}, {cut + 1})",
        lambda: f"conv({channels}, {cut + 1}, pad={cut}) |> slice(0, -{cut}, axis=2)",
        lambda: (
            f"transpose(1, 2) |> {draw.choice(['lstm', 'gru', 'rnn'])}({channels})"
            " |> transpose(1, 2)"
        ),
        lambda: "transpose(1, 2) |> layernorm |> transpose(1, 2)",
    ]
    if draw.random() < 0.25:
        # The two sides of a residual connection arrive at different times.
        late = f"{previous} |> conv({channels}, {cut + 1})"
        early = f"{previous} |> conv({channels}, 1) |> slice(0, -{cut}, axis=2)"
        return f"({late}) + ({early})"
    return f"{previous} |> {draw.choice(choices)()}"


def network(draw: random.Random) -> str:
    lines = [f"net m(h0: [batch, {draw.choice([1, 2, 5])}, time]) {{"]
    strides = [draw.choice([1, 1, 2, 3]) for _ in range(2)] + [1] * draw.randint(0, 3)
    draw.shuffle(strides)
    lines += [f"  h{i + 1} = {layer(draw, f'h{i}', stride)}" for i, stride in enumerate(strides)]
    return "\n".join([*lines, f"  h{len(strides)}", "}", ""])


def main() -> None:
    folder, first, end = Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
    folder.mkdir(parents=True, exist_ok=True)
    failures = 0
    for seed in range(first, end):
        draw = random.Random(seed)
        path = folder / f"stream{seed}.net"
        path.write_text(network(draw))
        command = ["nnc-check", str(path), "--stream", "time"]
        command += ["--max", f"time={draw.choice([18, 40, 75])}", "--count", "3"]
        command += ["--batch", str(draw.randint(1, 3)), f"-O{draw.choice('0222')}"]
        command += ["--schedule-for", draw.choice(["sse", "avx2", "avx512", "neon"])]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        if result.returncode != 0:
            failures += 1
            print(" ".join(command), result.stderr, sep="\n")
    print(f"{end - first - failures} of {end - first} networks agree")
    sys.exit(failures != 0)


if __name__ == "__main__":
    main()
