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
    relative_error,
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
INT8_ENGINES = ["nnc", "onnxruntime", "openvino"]
# Without VNNI the peers' sums saturate, which is their documented way to be fast.
INT8_PEER_TOLERANCE = 1.0


def formats_for(engine: str, case: Case) -> list[str]:
    return [*FORMATS[engine], "int8"] if case.precision == "int8" else FORMATS[engine]


def launch(
    engine: str, case: Case, threads: int, options: argparse.Namespace, result: Path
) -> tuple[list[object], Facts]:
    case.export(formats_for(engine, case))
    if engine != "nnc":
        return peer_command(engine, case, threads, result), {}
    model = case.onnx_file
    flags: list[object] = []
    if options.source == "net":
        case.export(["weights"])
        model, flags = nnc_worker.example(case), ["--weights", case.folder / "weights.safetensors"]
    worker, facts = nnc_worker.link(case, options.build, model, *flags)
    return [worker, threads, nnc_worker.input_for(case, model), result], facts


def export(case: Case, engines: list[str]) -> None:
    """One process for all formats is quicker. One that fails is reported at its engine's launch."""
    formats = dict.fromkeys(name for engine in engines for name in formats_for(engine, case))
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
    if case.precision == "int8":
        # One sum that rounds the other way changes many later ones. So two right answers may be
        # as far apart as each is from the float network's, and in opposite directions.
        quantized = np.fromfile(case.folder / "output.int8.f64")
        bound = 2 * relative_error(quantized, reference)
        race(measurement, launchers, lambda _: quantized, bound, options, INT8_PEER_TOLERANCE)
    else:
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
    add("--precision", choices=["f32", "int8"], default="f32", help="int8: one quantised file")
    add("--export-only", action="store_true", help="fill the cache and time nothing")
    options = parser.parse_args()
    if options.precision == "int8":
        if options.source == "net":
            parser.error("--precision int8 times an ONNX file, so it does not go with --source net")
        options.engines = [engine for engine in options.engines if engine in INT8_ENGINES]

    cases = [
        Case(label, options.batch, options.cache, precision=options.precision)
        for label in options.networks
    ]
    for case in cases:
        export(case, options.engines)
    if options.export_only:
        return 0
    measurements = [
        measure(case, threads, options) for case in cases for threads in options.threads
    ]
    print_tables(measurements, options.engines)
    report.save(measurements, options.json or options.cache / f"inference-{options.precision}.json")
    return report.exit_status(measurements)


if __name__ == "__main__":
    sys.exit(main())
