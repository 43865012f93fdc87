"""Times each command, reader and C call on a usual input and on one ten times its size."""

import argparse
import contextlib
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import scaling_inputs as inputs


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float
    megabytes: float


@dataclass(frozen=True)
class Group:
    """Shell commands that share their inputs. Only the last of those joined by && is measured."""

    write_inputs: Callable[[int], None]
    unit: str
    sizes: tuple[int, int]
    cases: dict[str, str]


MODEL = "model.net --weights model.safetensors"
ARRAYS = "--data x.npy --labels y.npy"
EPOCH = "--epochs 1 -o out.safetensors"
CALLS = "nnc model.net {} -o out.so && nnc-time-calls ./out.so model.safetensors {}"

GROUPS = [
    Group(
        inputs.layers,
        "layers",
        (100, 1000),
        {
            "start-up": "nnc --version",
            "read .net": "nnc model.net --emit graph --passes=",
            "read .nnir": "nnc model.net --emit graph --passes= -o out.nnir && "
            "nnc out.nnir --emit graph --passes=",
            "read .onnx": "nnc model.onnx --emit graph --passes=",
            "compile": f"nnc {MODEL} -o out.o",
            "compile --train": "nnc model.net --train --batch 8 -o out.o",
            "run": f"nnc run {MODEL} --input x.npy -o out.npy",
            "train": f"nnc train {MODEL} {ARRAYS} --batch 8 {EPOCH}",
            "eval": f"nnc eval {MODEL} {ARRAYS}",
            "bench": "nnc bench model.net --profile",
            "show": "nnc show model.net",
            "show -o": "nnc show model.net -o out.svg",
            "visualize": f"nnc visualize {MODEL} --layer fc --input x.npy -o out.png",
            "C calls": CALLS.format("--train --batch 8", 8),
        },
    ),
    Group(
        inputs.weights,
        "MB of weights",
        (195, 1950),  # An object embeds up to 2 GB.
        {
            "compile": f"nnc {MODEL} -o out.o",
            "run": f"nnc run {MODEL} --input x.npy -o out.npy",
            "eval": f"nnc eval {MODEL} {ARRAYS} --batch 8",
            "bench": f"nnc bench {MODEL}",
            "visualize": f"nnc visualize {MODEL} --layer fc -o out.png",
            "C calls": CALLS.format("", 8),
        },
    ),
    Group(
        inputs.weights,
        "MB of trained weights",
        (40, 400),
        {
            "train": f"nnc train {MODEL} {ARRAYS} --batch 8 {EPOCH}",
            "C calls": CALLS.format("--train --batch 8", 8),
        },
    ),
    Group(
        inputs.onnx_weights,
        "MB of ONNX",
        (50, 500),
        {
            "show": "nnc show model.onnx",
            "compile": "nnc model.onnx -o out.o",
            "run": "nnc run model.onnx --input x.npy -o out.npy",
            "train": f"nnc train model.onnx --loss mse {ARRAYS} --batch 8 {EPOCH}",
        },
    ),
    Group(
        inputs.rows,
        "rows",
        (100_000, 1_000_000),
        {
            "run, CSV to text": f"nnc run {MODEL} --input table.csv",
            "run, .npy to values": f"nnc run {MODEL} --input x.npy --top 0",
            "run, .npy to .npy": f"nnc run {MODEL} --input x.npy -o out.npy",
            "train, CSV": f"nnc train {MODEL} --data table.csv --validate 0.1 {EPOCH}",
            "train, .npy": f"nnc train {MODEL} {ARRAYS} {EPOCH}",
            "eval, CSV": f"nnc eval {MODEL} --data table.csv",
            "eval, Fortran .npy": f"nnc eval {MODEL} --data fortran.npy --labels y.npy",
            "eval, gzipped IDX": f"nnc eval {MODEL} --data x-ubyte.gz --labels y.npy",
            "C calls": CALLS.format("--train", "$SIZE"),
        },
    ),
    Group(
        inputs.columns,
        "columns",
        (2000, 20_000),
        {
            "train": f"nnc train {MODEL} --data table.csv {EPOCH}",
            "eval": f"nnc train {MODEL} --data table.csv {EPOCH} && "
            "nnc eval model.net --weights out.safetensors --data table.csv",
        },
    ),
    Group(
        inputs.classes,
        "classes",
        (1000, 10_000),
        {"eval": f"nnc eval {MODEL} --data table.csv --json"},
    ),
    Group(
        inputs.pixels,
        "pixels",
        (648**2, 2048**2),
        {
            "run, PNG resized": "nnc run small.net --weights model.safetensors --input image.png",
            "run, JPEG resized": "nnc run small.net --weights model.safetensors --input image.jpg",
            "run, PNG whole": f"nnc run {MODEL} --input image.png",
            "visualize": f"nnc visualize {MODEL} --layer conv --input image.png -o out.png",
        },
    ),
    Group(
        inputs.images,
        "images",
        (1000, 10_000),
        {
            "run": f"nnc run {MODEL} --input images",
            "train": f"nnc train {MODEL} --data images --augment crop,flip,rotate,color {EPOCH}",
        },
    ),
]


def shell(command: str) -> str:
    done = subprocess.run(command, shell=True, capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(f"{command}\n{done.stderr}")
    return done.stdout


def measure(case: str, commands: str) -> dict[str, Cost]:
    """By the name of the case, or of each C call in it."""
    shell("rm -f out.*")
    *preparations, command = commands.split(" && ")
    for preparation in preparations:
        shell(preparation)
    if command.startswith("nnc-time-calls"):
        lines = map(str.split, shell(command).splitlines())
        return {f"`{n}`": Cost(float(w), float(c), int(peak) / 1024) for n, w, c, peak in lines}
    # GNU time, because a child of this process would count this one's peak memory as its own.
    start = time.monotonic()
    shell(f"env time -f '%U %S %M' -o cost {command} > /dev/null")
    wall = time.monotonic() - start
    user, system, peak = map(float, Path("cost").read_text().split())
    return {case: Cost(wall, user + system, peak / 1024)}


def measure_all(group: Group, cases: list[str], size: int, keep: Path | None) -> dict[str, Cost]:
    with folder_for(f"{group.write_inputs.__name__}-{size}", keep):
        group.write_inputs(size)
        os.environ["SIZE"] = str(size)
        return {name: cost for c in cases for name, cost in measure(c, group.cases[c]).items()}


@contextlib.contextmanager
def folder_for(name: str, keep: Path | None) -> Iterator[None]:
    with tempfile.TemporaryDirectory() as temporary:
        folder = (keep or Path(temporary)) / name
        folder.mkdir(parents=True, exist_ok=True)
        with contextlib.chdir(folder):
            yield


def growth(small: float, large: float, spec: str) -> str:
    return f"{small:{spec}} | {large:{spec}} | {f'{large / small:.1f}x' if small else ''}"


def print_table(group: Group, small: dict[str, Cost], large: dict[str, Cost]) -> None:
    usual, big = group.sizes
    print(f"| {usual:,} and {big:,} {group.unit}: {big / usual:.0f}x", end="")
    print(*(f" | {what} | large | growth" for what in ("Wall s", "CPU s", "MiB")), " |", sep="")
    print("|---" + "|--:" * 9 + "|")
    for name, a in small.items():
        b = large[name]
        times = f"{growth(a.wall, b.wall, '.3f')} | {growth(a.cpu, b.cpu, '.2f')}"
        print(f"| {name} | {times} | {growth(a.megabytes, b.megabytes, ',.0f')} |")
    print(flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("filter", nargs="?", default="", help="a regex for 'UNIT: CASE'")
    parser.add_argument("--build", type=Path, default=Path(__file__).parents[2] / "build")
    parser.add_argument("--keep", type=Path, help="leave the inputs in this folder")
    options = parser.parse_args()
    os.environ["PATH"] = f"{options.build.resolve() / 'bin'}{os.pathsep}{os.environ['PATH']}"

    chosen = [
        (group, cases)
        for group in GROUPS
        if (cases := [c for c in group.cases if re.search(options.filter, f"{group.unit}: {c}")])
    ]
    if not chosen:
        parser.error(f"no case matches '{options.filter}'")
    for group, cases in chosen:
        print_table(group, *(measure_all(group, cases, n, options.keep) for n in group.sizes))


if __name__ == "__main__":
    main()
