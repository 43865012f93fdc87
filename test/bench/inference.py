"""Times inference with nnc beside other engines. A network may be any torchvision classifier, with
an optional input size, as in resnet34:160 or densenet121:192x256."""

import argparse
import sys
from functools import partial
from pathlib import Path

import nnc_worker
import numpy as np
import report
from case import SMALL_SHAPES, Case, Failure
from harness import (
    Facts,
    Launcher,
    Measurement,
    add_engines_option,
    common_options,
    peer_command,
    race,
)

LARGE = ["squeezenet1_1", "mobilenet_v2", "alexnet", "resnet18", "resnet50", "vgg16"]
MODERN = ["convnext_tiny", "vit_s_16", "encoder6"]
TOLERANCE = 1e-4
# The exported files that each engine needs.
FORMATS = {
    "nnc": ["onnx"],
    "onnxruntime": ["onnx"],
    "openvino": ["onnx"],
    "ncnn": ["ncnn"],
    "mnn": ["onnx", "mnn"],
    "pytorch": ["torchscript"],
    "iree": ["onnx", "iree"],
}
OPTIONAL = ["iree"]


def launch(
    engine: str, case: Case, threads: int, options: argparse.Namespace, result: Path
) -> tuple[list[object], Facts]:
    case.export(FORMATS[engine])
    if engine != "nnc":
        return peer_command(engine, case, threads, result), {}
    model = case.folder / "model.onnx"
    flags: list[object] = []
    if options.source == "net":
        case.export(["weights"])
        model, flags = nnc_worker.example(case), ["--weights", case.folder / "weights.safetensors"]
    worker, facts = nnc_worker.link(case, options.build, model, *flags)
    return [worker, threads, nnc_worker.input_for(case, model), result], facts


def export(case: Case, engines: list[str]) -> None:
    """One process for all formats is quicker. One that fails is reported at its engine's launch."""
    formats = dict.fromkeys(name for engine in engines for name in FORMATS[engine])
    try:
        case.export(["reference", *formats])
    except Failure as failure:
        if not case.marker("reference").exists():
            sys.exit(str(failure))


def measure(case: Case, threads: int, options: argparse.Namespace) -> Measurement:
    measurement = Measurement(case.label, case.batch, threads)
    launchers: dict[str, Launcher] = {
        engine: partial(launch, engine, case, threads, options) for engine in options.engines
    }
    reference = np.fromfile(case.folder / "output.f64")
    race(measurement, launchers, lambda _: reference, TOLERANCE, options)
    return measurement


def print_tables(measurements: list[Measurement], engines: list[str]) -> None:
    peers = [engine for engine in engines if engine != "nnc"]
    ratios = {"Over ONNX Runtime and OpenVINO": report.MAIN_PEERS, "Over all": peers}
    groups = report.by_threads(measurements)
    for threads, rows in groups.items():
        print(f"Inference, threads: {threads}, median µs\n")
        report.print_table(rows, [report.fact(e, e, "median_us", 1) for e in engines], ratios)

    first = next(iter(groups.values()))
    print("From process start to the first result, ms. The peers' times include Python's start.\n")
    starts = [report.fact(engine, engine, "first_result_seconds", 1e-3) for engine in engines]
    report.print_table(first, starts, {})
    if "nnc" in engines:
        costs = [
            report.fact("Compile, s", "nnc", "compile_seconds", 1, ".2f"),
            report.fact("Object, MB", "nnc", "object_bytes", 1e6, ",.2f"),
            report.fact("Workspace, kB", "nnc", "workspace_bytes", 1e3),
            report.fact("Error", "nnc", "error", 1, ".1e"),
        ]
        report.print_table(first, costs, {})


def main() -> int:
    parser = common_options(__doc__, [*SMALL_SHAPES, *LARGE, *MODERN], seconds=0.1)
    add_engines_option(parser, list(FORMATS), [name for name in FORMATS if name not in OPTIONAL])
    add = parser.add_argument
    add("--batch", type=int, default=1, help="samples in a call")
    add("--source", choices=["onnx", "net"], default="onnx", help="net: compile examples/NAME.net")
    add("--export-only", action="store_true", help="fill the cache and time nothing")
    options = parser.parse_args()

    cases = [Case(label, options.batch, options.cache) for label in options.networks]
    for case in cases:
        export(case, options.engines)
    if options.export_only:
        return 0
    measurements = [
        measure(case, threads, options) for case in cases for threads in options.threads
    ]
    print_tables(measurements, options.engines)
    report.save(measurements, options.json or options.cache / "inference.json")
    return report.exit_status(measurements)


if __name__ == "__main__":
    sys.exit(main())
