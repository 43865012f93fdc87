"""Usage: export.py FORMAT,... NETWORK BATCH CACHE PRECISION. Writes the engines' files."""

import copy
import importlib.resources
import sys
import tempfile
from pathlib import Path

import torch
from case import Case, run
from models import seeded
from safetensors.torch import save_file
from torch import nn


def reference(case: Case, model: nn.Module, x: torch.Tensor) -> None:
    x.numpy().tofile(case.folder / "input.f32")
    copy.deepcopy(model).double()(x.double()).numpy().tofile(case.folder / "output.f64")


def weights(case: Case, model: nn.Module, x: torch.Tensor) -> None:
    save_file(model.state_dict(), case.folder / "weights.safetensors")


def onnx(case: Case, model: nn.Module, x: torch.Tensor) -> None:
    torch.onnx.export(
        model,
        (x,),
        case.folder / "model.onnx",
        input_names=["input"],
        output_names=["output"],
        dynamic_axes={"input": {0: "batch"}, "output": {0: "batch"}} if case.batch > 1 else None,
        opset_version=17,
        dynamo=False,
    )


def int8(case: Case, model: nn.Module, x: torch.Tensor) -> None:
    """Quantised by ONNX Runtime, with the answer of the file's own arithmetic in float32."""
    import onnxruntime as ort
    from onnxruntime import quantization

    ort.disable_telemetry_events()
    samples = iter([{"input": sample.numpy()} for sample in [x, *torch.randn(3, *x.shape)]])

    class Reader(quantization.CalibrationDataReader):
        def get_next(self) -> object:
            return next(samples, None)

    with tempfile.TemporaryDirectory(dir=case.folder) as scratch:
        prepared = Path(scratch, "model.onnx")
        quantization.quant_pre_process(
            case.folder / "model.onnx", prepared, skip_symbolic_shape=True
        )
        quantization.quantize_static(
            prepared,
            case.onnx_file,
            Reader(),
            quant_format=quantization.QuantFormat.QDQ,
            per_channel=True,
            activation_type=quantization.QuantType.QUInt8,
            weight_type=quantization.QuantType.QInt8,
        )
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    (y,) = ort.InferenceSession(case.onnx_file, options).run(None, {"input": x.numpy()})
    y.astype("f8").tofile(case.folder / "output.int8.f64")


def torchscript(case: Case, model: nn.Module, x: torch.Tensor) -> None:
    """Frozen, which folds batch norm, and channels-last."""
    if x.dim() == 4:
        model = copy.deepcopy(model).to(memory_format=torch.channels_last)
    torch.jit.freeze(torch.jit.trace(model, x, check_trace=False)).save(case.folder / "model.pt")


def ncnn(case: Case, model: nn.Module, x: torch.Tensor) -> None:
    """ncnn has no batch axis, so this is the network for one sample."""
    with tempfile.TemporaryDirectory(dir=case.folder) as scratch:
        traced = Path(scratch, "model.pt")
        torch.jit.trace(model, x[:1], check_trace=False).save(traced)
        converter = importlib.resources.files("pnnx") / "pnnx"
        run(converter, traced, f"inputshape={list(x[:1].shape)}".replace(" ", ""), "fp16=0")
        for name in ["model.ncnn.param", "model.ncnn.bin"]:
            Path(scratch, name).replace(case.folder / name)
    add_shape_hints(case.folder / "model.ncnn.param", case.folder / "model.ncnn.bin", x[0])


def add_shape_hints(layers: Path, weights: Path, sample: torch.Tensor) -> None:
    """ncnn picks its algorithms by these, and the converter leaves them out."""
    from ncnn import Mat, Net

    net = Net()
    net.load_param(str(layers))
    net.load_model(str(weights))
    extractor = net.create_extractor()
    extractor.set_light_mode(False)
    extractor.input("in0", Mat(sample.numpy()).clone())

    def with_hints(line: str) -> str:
        _, _, inputs, outputs, *rest = line.split()
        blobs = [extractor.extract(name)[1] for name in rest[int(inputs) :][: int(outputs)]]
        if any(blob.dims > 3 for blob in blobs):
            return line
        hints = [number for blob in blobs for number in (blob.dims, blob.w, blob.h, blob.c)]
        return f"{line} -23330={len(hints)},{','.join(map(str, hints))}"

    lines = layers.read_text().splitlines()
    layers.write_text("\n".join([*lines[:2], *map(with_hints, lines[2:]), ""]))


def mnn(case: Case, model: nn.Module, x: torch.Tensor) -> None:
    # MNN's own command around this converter reports each use to its makers.
    import _tools

    source, target = case.folder / "model.onnx", case.folder / "model.mnn"
    _tools.mnnconvert(["", "-f", "ONNX", "--modelFile", str(source), "--MNNModel", str(target)])
    if not target.exists():
        sys.exit("MNN cannot convert the network")


def iree(case: Case, model: nn.Module, x: torch.Tensor) -> None:
    from iree.compiler import compile_file
    from onnx import load, save
    from onnxruntime.tools.onnx_model_utils import make_dim_param_fixed

    graph = load(case.folder / "model.onnx")
    make_dim_param_fixed(graph.graph, "batch", case.batch)
    flags = [
        "--iree-hal-target-device=local",
        "--iree-hal-local-target-device-backends=llvm-cpu",
        "--iree-llvmcpu-target-cpu=host",
        "--iree-opt-level=O3",
        "--iree-opt-data-tiling",
    ]
    with tempfile.TemporaryDirectory(dir=case.folder) as scratch:
        fixed, imported = Path(scratch, "model.onnx"), Path(scratch, "model.mlir")
        save(graph, fixed)
        run(sys.executable, "-m", "iree.compiler.tools.import_onnx", fixed, "-o", imported)
        compile_file(str(imported), output_file=str(case.folder / "model.vmfb"), extra_args=flags)


def main() -> None:
    writers = {
        write.__name__: write
        for write in [reference, weights, onnx, int8, torchscript, ncnn, mnn, iree]
    }
    case = Case.from_arguments(sys.argv[2:])
    model = seeded(case.network, case.shape[1:])
    x = torch.randn(case.shape)
    case.folder.mkdir(parents=True, exist_ok=True)
    for name in sys.argv[1].split(","):
        with torch.no_grad():
            writers[name](case, model, x)
        case.marker(name).touch()


if __name__ == "__main__":
    main()
