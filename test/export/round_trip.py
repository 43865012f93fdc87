"""Exports models with random weights, and compares the outputs of the ONNX files with their own.

Each file must pass ONNX's checker. It is run by nnc's importer and interpreter, or by ONNX Runtime.
Prints each model's operators. Needs nnc and nnc-interpret on PATH.
"""

import argparse
import json
import math
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import onnx

TESTS = Path(__file__).resolve().parent.parent
sys.path[:0] = [str(TESTS / "tools"), str(TESTS / "random")]

from compare import relative_error  # noqa: E402
from random_graph import RandomGraph  # noqa: E402
from random_net import Net  # noqa: E402

TOLERANCE = 1e-4
rng = np.random.default_rng(0)


class Failure(Exception):
    pass


def call(*command):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise Failure(f"{command[0]} {command[1]}: {done.stderr}")
    return done.stdout


def save_weights(printed, path):
    """Keeps the size of the signal, and variances positive. Returns whether there are any."""
    header, data = {}, []
    offset = 0
    for name, rest, dims in re.findall(
        r'^%\S+ = param "?([^" ]+)"? (.*): f32(\[.*?\])', printed, re.M
    ):
        shape = json.loads(dims)
        values = rng.uniform(0.5, 1.5, shape) if "role=fixed" in rest else rng.uniform(-1, 1, shape)
        values *= 2 / math.sqrt(math.prod(shape[1:])) if len(shape) > 1 else 1
        data.append(np.asarray(values, "<f4").tobytes())
        header[name] = {
            "dtype": "F32",
            "shape": shape,
            "data_offsets": [offset, offset + len(data[-1])],
        }
        offset += len(data[-1])
    text = json.dumps(header).encode()
    path.write_bytes(b"".join([len(text).to_bytes(8, "little"), text, *data]))
    return bool(header)


def random_inputs(proto, batch, length):
    """Integers are small enough for most tables."""
    inputs = {}
    for port in proto.graph.input:
        tensor = port.type.tensor_type
        sizes = [
            x.dim_value or (batch if x.dim_param == "batch" else length) for x in tensor.shape.dim
        ]
        name = onnx.TensorProto.DataType.Name(tensor.elem_type).lower()
        dtype = np.dtype("float32" if name == "float" else name)
        values = rng.uniform(-2, 2, sizes) if dtype.kind == "f" else rng.integers(0, 3, sizes)
        inputs[port.name] = np.asarray(values).astype(dtype)
    return inputs


def outputs_of(command, inputs, count, folder):
    for number, values in enumerate(inputs.values()):
        np.save(folder / f"in{number}.npy", values)
        command = [*command, "--input", folder / f"in{number}.npy"]
    paths = [folder / f"out{number}.npy" for number in range(count)]
    call(*command, *(word for path in paths for word in ["-o", path]))
    return [np.load(path) for path in paths]


def in_onnx_runtime(path, inputs):
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    try:
        return onnxruntime.InferenceSession(path, options).run(None, inputs)
    except Exception as error:
        raise Failure(f"ONNX Runtime: {error}") from error


def operators_of(graph):
    for node in graph.node:
        if node.op_type != "Constant":
            yield node.op_type
        for attribute in node.attribute:
            yield from operators_of(attribute.g)


def round_trip(model, arguments):
    folder = arguments.folder
    weights, exported = folder / "weights.safetensors", folder / "exported.onnx"
    source = [model]
    if save_weights(call("nnc-interpret", model, "--print"), weights):
        source += ["--weights", weights]
    call("nnc", "export", *source, "-o", exported)
    proto = onnx.load(exported)
    if proto.opset_import[0].version <= onnx.defs.onnx_opset_version():
        onnx.checker.check_model(proto, full_check=True)

    runner = ["nnc", "run"] if arguments.compiled else ["nnc-interpret"]
    count = len(proto.graph.output)
    worst = 0
    for batch, length in zip([2, 1, 3], arguments.lengths, strict=False):
        inputs = random_inputs(proto, batch, length)
        try:
            expected = outputs_of([*runner, *source], inputs, count, folder)
        except Failure as failure:
            if "is outside a table" not in str(failure):
                raise
            inputs = {name: values * (values.dtype.kind == "f") for name, values in inputs.items()}
            expected = outputs_of([*runner, *source], inputs, count, folder)
        if arguments.onnxruntime:
            actual = in_onnx_runtime(exported, inputs)
        else:
            actual = outputs_of([*runner, exported], inputs, count, folder)
        for port, got, wanted in zip(proto.graph.output, actual, expected, strict=True):
            if got.shape != wanted.shape:
                raise Failure(f"{port.name} has shape {got.shape}, not {wanted.shape}")
            if not (error := relative_error(got, wanted)) <= TOLERANCE:
                raise Failure(f"{port.name} has the error {error:.1e}")
            worst = max(worst, error)
    operators = sorted(Counter(operators_of(proto.graph)).items())
    return f"{' '.join(f'{count} {name},' for name, count in operators)} error {worst:.0e}"


def models_of(arguments):
    yield from arguments.models
    for seeds, suffix, kind in [
        (arguments.nets, "net", Net),
        (arguments.graphs, "nnir", RandomGraph),
    ]:
        for seed in range(*seeds):
            path = arguments.folder / f"{seed}.{suffix}"
            # An ONNX file has no bounds, and NumPy no bfloat16.
            text = re.sub("graph random.*", "", kind(seed).text())
            path.write_text(text.replace("bf16", "f16"))
            yield path


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where files are written")
    parser.add_argument("models", type=Path, nargs="*")
    seeds = {"type": int, "nargs": 2, "default": [0], "metavar": ("FIRST", "END")}
    parser.add_argument("--nets", **seeds, help="also the random networks of these seeds")
    parser.add_argument("--graphs", **seeds, help="and these graphs, with types and lookups")
    parser.add_argument("--lengths", type=int, nargs="+", default=[9], help="of run-time sizes")
    parser.add_argument("--onnxruntime", action="store_true")
    parser.add_argument("--compiled", action="store_true", help="for models too large to interpret")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    failures = 0
    for model in models_of(arguments):
        name = model.parent.name if model.stem == "model" else model.stem
        try:
            print(f"{name}: {round_trip(model, arguments)}", flush=True)
        except (
            Failure,
            onnx.checker.ValidationError,
            onnx.shape_inference.InferenceError,
        ) as error:
            failures += 1
            print(f"{name} FAILS: {error}", flush=True)
    sys.exit(failures > 0)


if __name__ == "__main__":
    main()
