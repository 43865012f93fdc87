"""Times models of sequences on one thread, beside ONNX Runtime and OpenVINO: recurrent layers, a
streamed WaveNet, and with --silero and --minilm those published models. All are called from this
process, on buffers that are bound once."""

import argparse
import ctypes
import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import sequence_models as models
import torch
from case import HERE, LEARNING_RATE, MOMENTUM, run
from harness import relative_error
from peers import median_microseconds
from torch import nn

TOLERANCE = 1e-4
# One value that rounds the other way changes many later ones.
QUANTIZED_TOLERANCE = 0.2
LONGEST_SENTENCE = 256
PIECE = 64

Arrays = dict[str, np.ndarray]
# What to time, and the array that gets its first output.
Engine = tuple[Callable[[], object], Callable[[], np.ndarray]]


@dataclass
class Case:
    name: str
    model: Path
    inputs: Arrays
    """All that the peers' model takes."""
    flags: list[object] = field(default_factory=list)
    sizes: list[int] = field(default_factory=list)
    for_nnc: tuple[Path, list[str]] | None = None
    """nnc's model and the inputs that it takes, if they differ from the peers'."""
    tolerance: float = TOLERANCE


def onnxruntime(case: Case) -> Engine:
    import onnxruntime as ort

    options = ort.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    options.add_free_dimension_override_by_name("batch", len(next(iter(case.inputs.values()))))
    session = ort.InferenceSession(case.model, options, ["CPUExecutionProvider"])
    outputs = session.run(None, case.inputs)
    binding = session.io_binding()
    for name, x in case.inputs.items():
        binding.bind_cpu_input(name, x)
    for port, y in zip(session.get_outputs(), outputs, strict=True):
        binding.bind_output(port.name, "cpu", 0, y.dtype, y.shape, y.ctypes.data)
    return lambda: session.run_with_iobinding(binding), lambda: outputs[0]


def openvino(case: Case) -> Engine:
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    import openvino as ov

    core = ov.Core()
    model = core.read_model(case.model)
    model.reshape({name: list(x.shape) for name, x in case.inputs.items()})
    settings = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": 1}
    request = core.compile_model(model, "CPU", settings).create_infer_request()
    for name, x in case.inputs.items():
        request.set_tensor(name, ov.Tensor(x))
    infer = ov._pyopenvino.InferRequest.infer
    return lambda: infer(request, {}, True, False), lambda: request.get_output_tensor(0).data


def nnc(case: Case, command: Path, folder: Path) -> Engine:
    """Cases with the same model and flags share one object."""
    model, names = case.for_nnc or (case.model, list(case.inputs))
    inputs = [case.inputs[name] for name in names]
    count = len(inputs[0])
    path = folder / f"{abs(hash(repr((model, case.flags))))}.so"
    if not path.exists():
        run(command, model, "--name", "m", "--batch", count, *case.flags, "-o", path)
    library, header = ctypes.CDLL(str(path)), path.with_suffix(".h").read_text()
    macros = {name: int(value) for name, value in re.findall(r"#define M_(\w+) (\d+)", header)}
    sizes_of_outputs = re.findall(r"_SIZE (\d+) /\* output", header)
    outputs = [np.empty(count * int(size), np.float32) for size in sizes_of_outputs]
    workspace = np.empty(macros["WORKSPACE_BYTES"], np.uint8)
    state = [np.zeros(count * macros["STATE_BYTES"], np.uint8)] if "STATE_BYTES" in macros else []
    sizes = [np.array(case.sizes, np.uintp)] if case.sizes else []

    def pointers(*arrays: np.ndarray) -> list[object]:
        return [array.ctypes.data_as(ctypes.c_void_p) for array in arrays]

    weights = ctypes.byref(ctypes.c_char.in_dll(library, "m_weights"))
    arguments = [weights, *pointers(*state), ctypes.c_size_t(count)]
    arguments += [*pointers(*sizes, *inputs, *outputs, workspace), ctypes.c_size_t(workspace.size)]
    return lambda: library.m_infer(*arguments, None), lambda: outputs[0]


def recurrent_cases(folder: Path) -> Iterator[Case]:
    layers: dict[str, tuple[nn.Module, tuple[int, ...]]] = {
        "LSTM 8 to 16, 100 steps": (nn.LSTM(8, 16, batch_first=True), (1, 100, 8)),
        "LSTM 1 to 32, 512 steps": (nn.LSTM(1, 32, batch_first=True), (1, 512, 1)),
        "GRU 24 to 64, 50 steps": (nn.GRU(24, 64, batch_first=True), (1, 50, 24)),
        "GRU 40 to 128, two layers, 100 steps": (
            nn.GRU(40, 128, 2, batch_first=True),
            (1, 100, 40),
        ),
        "Two-way LSTM 256, 64 steps, batch 16": (
            nn.LSTM(256, 256, batch_first=True, bidirectional=True),
            (16, 64, 256),
        ),
    }
    for number, (name, (module, shape)) in enumerate(layers.items()):
        x, path = torch.randn(shape), folder / f"recurrent{number}.onnx"
        models.export(models.Recurrent(module), {"x": x}, path)
        yield Case(name, path, {"x": x.numpy()})


def wavenet_case(folder: Path) -> Case:
    """nnc streams the model for the whole sequence. The peers get one with explicit state."""
    module, x = models.WaveNet(), torch.randn(1, 1, PIECE)
    inputs = {"x": x} | {f"h{d}": torch.zeros(1, models.CHANNELS, d) for d in models.DILATIONS}
    whole, in_pieces = folder / "wavenet.onnx", folder / "wavenet_in_pieces.onnx"
    models.export(module, {"x": x}, whole, streams=True)
    models.export(module, inputs, in_pieces)
    arrays = {name: tensor.numpy() for name, tensor in inputs.items()}
    flags: list[object] = ["--stream", "time", "--max", f"time={PIECE}"]
    return Case(f"WaveNet, {PIECE} steps", in_pieces, arrays, flags, [PIECE], (whole, ["x"]))


def silero_case(path: Path) -> Case:
    inputs = {
        "input": np.sin(np.arange(576, dtype=np.float32) / 7).reshape(1, -1),
        "state": np.zeros((2, 1, 128), np.float32),
        "sr": np.array(16000),
    }
    flags: list[object] = ["--set", "sr=16000", "--shape", "input=batch,576"]
    flags += ["--state", "state=stateN"]
    return Case("Silero VAD, one frame", path, inputs, flags, for_nnc=(path, ["input"]))


def minilm_cases(path: Path, name: str, tolerance: float) -> Iterator[Case]:
    """One object serves all lengths, while OpenVINO compiles for each."""
    for length in [4, 8, 13, 16, 32, 64, 100, 128, LONGEST_SENTENCE]:
        ids = np.random.default_rng(length).integers(1000, 20000, (1, length))
        inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        flags: list[object] = ["--max", f"sequence_length={LONGEST_SENTENCE}"]
        yield Case(f"{name}, {length} tokens", path, inputs, flags, [length], tolerance=tolerance)


def times_of(call: Callable[[], object], seconds: float) -> list[float]:
    times = []
    deadline = time.perf_counter() + seconds
    while (start := time.perf_counter()) < deadline:
        call()
        times.append((time.perf_counter() - start) * 1e6)
    return times


def race(case: Case, options: argparse.Namespace, folder: Path) -> None:
    engines = [nnc(case, options.build / "bin/nnc", folder), onnxruntime(case), openvino(case)]
    for call, _ in engines:
        call()
    reference = engines[1][1]().ravel()
    for _, result in engines:
        if not relative_error(result().ravel()[: reference.size], reference) <= case.tolerance:
            sys.exit(f"{case.name}: the engines disagree")
    times: list[list[float]] = [[] for _ in engines]
    for _ in range(options.rounds):
        for (call, _), own in zip(engines, times, strict=True):
            call()  # The turn before has emptied the caches.
            own += times_of(call, options.seconds)
    medians = [statistics.median(own) for own in times]
    cells = [f"{median:,.1f} ({max(own):,.0f})" for median, own in zip(medians, times, strict=True)]
    print(f"| {case.name} | {' | '.join(cells)} | {min(medians[1:]) / medians[0]:.2f}x |")


def race_training(options: argparse.Namespace, folder: Path, units: int) -> None:
    batch, steps, features = 32, 64, units // 2
    path = folder / "train.net"
    path.write_text(
        f"net m(x: [batch, {steps}, {features}]) {{\n x |> lstm({units})\n loss mse\n}}"
    )
    command = [options.build / "bin/nnc", "bench", path, "--train", f"--batch={batch}"]
    module = nn.LSTM(features, units, batch_first=True)
    optimizer = torch.optim.SGD(module.parameters(), LEARNING_RATE, MOMENTUM, fused=True)
    x, y = torch.randn(batch, steps, features), torch.randn(batch, steps, units)

    def step() -> None:
        optimizer.zero_grad()
        nn.functional.mse_loss(module(x)[0], y).backward()
        optimizer.step()

    ours, theirs = [], []
    for _ in range(options.rounds):
        report = subprocess.check_output([*command, "--threads=1", "--json"])
        ours.append(json.loads(report)["median_us"])
        theirs.append(median_microseconds(step, 2 * options.seconds))
    own, peer = statistics.median(ours), statistics.median(theirs)
    print(f"| LSTM {features} to {units} | {own:,.0f} | {peer:,.0f} | {peer / own:.2f}x |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--silero", type=Path, help="silero_vad.onnx, from PyPI's silero-vad")
    add("--minilm", type=Path, help="onnx/model.onnx of Xenova/all-MiniLM-L6-v2")
    add("--minilm-int8", type=Path, help="its onnx/model_quantized.onnx")
    add("--rounds", type=int, default=3, help="turns for each engine")
    add("--seconds", type=float, default=0.15, help="the length of a turn")
    add("--build", type=Path, default=HERE.parent.parent / "build", help="nnc's build folder")
    options = parser.parse_args()
    torch.manual_seed(0)
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        cases = [*recurrent_cases(folder), wavenet_case(folder)]
        cases += [silero_case(options.silero)] if options.silero else []
        if options.minilm:
            cases += minilm_cases(options.minilm, "MiniLM", TOLERANCE)
        if options.minilm_int8:
            cases += minilm_cases(options.minilm_int8, "MiniLM in int8", QUANTIZED_TOLERANCE)
        print("Median µs, and the slowest call\n")
        print("| Model | nnc | ONNX Runtime | OpenVINO | Over the two |\n|---|--:|--:|--:|--:|")
        for case in cases:
            race(case, options, folder)
        print("\n| Training step | nnc | PyTorch | Over PyTorch |\n|---|--:|--:|--:|")
        for units in [32, 128]:
            race_training(options, folder, units)


if __name__ == "__main__":
    main()
