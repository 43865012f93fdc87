"""Shows how evenly nnc's kernels are cut for many threads, on a machine with few.

`nnc bench --simulate` times each task alone and deals the times out. The ideal is the time on one
thread divided by the number of threads, plus a barrier for each kernel."""

import argparse
import json
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent.parent
NETWORKS = "squeezenet1_1,mobilenet_v2,alexnet,resnet18,resnet50,vgg16,cifar_vgg@64,resnet18@8"
BARRIER_US = 2


@dataclass
class Row:
    name: str
    alone: float
    shared: float
    kernels: int = 1

    def text(self, threads: int) -> str:
        ideal = self.alone / threads + BARRIER_US * self.kernels
        times = f"{self.alone:,.1f} | {self.shared:,.1f}"
        ratios = f"{self.alone / self.shared:.1f}x | {ideal / self.shared:.0%}"
        return f"| {self.name} | {times} | {ratios} |"


def profile(network: str, unit: str, threads: int, options: argparse.Namespace) -> Any:
    name, _, batch = network.partition("@")
    model = name if Path(name).suffix else ROOT / "examples" / f"{name}.net"
    command = [options.build / "bin/nnc", "bench", model, "--profile", "--json"]
    command += ["--schedule-for", unit, "--threads", str(threads)]
    if batch:
        command += ["--train", "--loss", "cross_entropy", "--batch", batch]
    if threads > 1 and not options.real:
        command.append("--simulate")
    return json.loads(subprocess.check_output(command))


def print_table(heading: str, rows: list[Row], threads: int) -> None:
    print(f"| {heading} | 1 thread, µs | {threads} threads, µs | Gain | Of the ideal |")
    print("|---|--:|--:|--:|--:|")
    print(*(row.text(threads) for row in rows), sep="\n", end="\n\n", flush=True)


def measure(network: str, unit: str, options: argparse.Namespace) -> Row:
    alone, shared = (profile(network, unit, threads, options) for threads in [1, options.threads])
    rows = []
    for number, (one, many) in enumerate(zip(alone["kernels"], shared["kernels"], strict=True)):
        name = f"{number} {one['layers']} {one['shape']}"
        rows.append(Row(name, one["median_us"], many["median_us"]))
    if options.kernels:
        print_table(f"Kernel of {network}, {unit}", rows, options.threads)
    return Row(f"{network}, {unit}", alone["median_us"], shared["median_us"], len(rows))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add = parser.add_argument
    add("--networks", default=NETWORKS, help="examples or files; NAME@BATCH is a training step")
    add("--units", default="avx2,avx512", help="whose schedules to run, as for --schedule-for")
    add("--threads", type=int, default=16, help="the size of the pool")
    add("--kernels", action="store_true", help="also print a row for each kernel")
    add("--real", action="store_true", help="use real threads")
    add("--build", type=Path, default=ROOT / "build", help="nnc's build folder")
    options = parser.parse_args()
    rows = [
        measure(network, unit, options)
        for unit in options.units.split(",")
        for network in options.networks.split(",")
    ]
    print_table("Network", rows, options.threads)


if __name__ == "__main__":
    main()
