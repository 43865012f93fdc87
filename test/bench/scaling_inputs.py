"""Writes the inputs of scaling.py, at any size, into the current folder."""

import gzip
import json
import math
import struct
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper
from PIL import Image

Shapes = dict[str, list[int]]

# A row of the wide net's weights: 62,500 of them make 2 GB.
ROW = 8000
FEATURES = 8
random = np.random.default_rng(0)


def noise(*shape: int) -> np.ndarray:
    return random.standard_normal(shape, np.float32)


def write_model(sample: list[int], layers: str, shapes: Shapes, loss: str = "mse") -> None:
    """model.net and model.safetensors, whose values are small, positive and repeat."""
    net = f"net model(x: {['batch', *sample]}) {{\n  x |> {layers}\n  loss {loss}\n}}\n"
    Path("model.net").write_text(net.replace("'", ""))
    header, end = {}, 0
    for name, shape in shapes.items():
        start, end = end, end + 4 * math.prod(shape)
        header[name] = {"dtype": "F32", "shape": shape, "data_offsets": [start, end]}
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    values = random.uniform(0.001, 0.01, 1 << 20).astype("f4").tobytes()
    with open("model.safetensors", "wb") as file:
        file.write(struct.pack("<Q", len(text)) + text)
        for written in range(0, end, len(values)):
            file.write(values[: end - written])


def linear(inputs: int, outputs: int) -> Shapes:
    return {"fc.weight": [outputs, inputs], "fc.bias": [outputs]}


def write_samples(count: int, sample: list[int], outputs: int) -> None:
    np.save("x.npy", noise(count, *sample))
    np.save("y.npy", noise(count, outputs))


def write_onnx(nodes: list[onnx.NodeProto], weights: Shapes, sample: list[int]) -> None:
    graph = helper.make_graph(
        nodes,
        "model",
        [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, ["batch", *sample])],
        [helper.make_tensor_value_info(nodes[-1].output[0], onnx.TensorProto.FLOAT, None)],
        [numpy_helper.from_array(np.full(s, 0.01, "f4"), name) for name, s in weights.items()],
    )
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), "model.onnx")


def write_csv(name: str, columns: int, labels: Iterable[object]) -> None:
    rows = [",".join(f"{value:.4f}" for value in row) for row in noise(97, columns)]
    with open(name, "w") as file:
        print(*(f"c{i}" for i in range(columns)), "label", sep=",", file=file)
        file.writelines(f"{rows[i % len(rows)]},{label}\n" for i, label in enumerate(labels))


def photograph(side: int) -> Image.Image:
    coarse = random.integers(256, size=(side // 8, side // 8, 3), dtype=np.uint8)
    return Image.fromarray(coarse).resize((side, side), Image.Resampling.BICUBIC)


def layers(count: int) -> None:
    """Convolutions, each with its batch norm and ReLU."""
    sample = [16, 8, 8]
    shapes = linear(16, 10)
    nodes = []
    for i in range(count):
        shapes[f"{i}.conv.weight"] = [16, 16, 3, 3]
        norm = [f"{i}.bn.{name}" for name in ("weight", "bias", "running_mean", "running_var")]
        shapes |= {name: [16] for name in norm}
        source = f"r{i - 1}" if i else "x"
        nodes += [
            helper.make_node("Conv", [source, f"{i}.conv.weight"], [f"c{i}"], pads=[1] * 4),
            helper.make_node("BatchNormalization", [f"c{i}", *norm], [f"b{i}"]),
            helper.make_node("Relu", [f"b{i}"], [f"r{i}"]),
        ]
    unit = "conv: conv(16, 3, pad=1, bias=false) |> bn: batchnorm |> relu"
    head = "global_avgpool |> flatten |> fc: linear(10)"
    write_model(sample, f"repeat 0..{count} {{ unit }} |> {head}", shapes)
    with open("model.net", "a") as file:
        print(f"block unit(x) {{ x |> {unit} }}", file=file)
    write_onnx(nodes, shapes, sample)
    write_samples(8, sample, 10)


def weights(megabytes: int) -> None:
    """One linear layer."""
    outputs = megabytes * 1_000_000 // (4 * ROW)
    write_model([ROW], f"fc: linear({outputs})", linear(ROW, outputs))
    write_samples(8, [ROW], outputs)


def onnx_weights(megabytes: int) -> None:
    outputs = megabytes * 1_000_000 // (4 * ROW)
    product = helper.make_node("Gemm", ["x", "fc.weight", "fc.bias"], ["y"], transB=1)
    write_onnx([product], linear(ROW, outputs), [ROW])
    write_samples(8, [ROW], outputs)


def rows(count: int) -> None:
    """A table with ten classes, as CSV, .npy and gzipped IDX."""
    write_model([FEATURES], "fc: linear(10)", linear(FEATURES, 10), "cross_entropy")
    labels = random.integers(10, size=count)
    write_csv("table.csv", FEATURES, (f"class{label}" for label in labels))
    np.save("x.npy", noise(count, FEATURES))
    np.save("fortran.npy", np.asfortranarray(noise(count, FEATURES), "f8"))
    np.save("y.npy", labels)
    with gzip.open("x-ubyte.gz", "wb", compresslevel=1) as file:
        file.write(struct.pack(">III", 0x802, count, FEATURES) + random.bytes(count * FEATURES))


def columns(count: int) -> None:
    write_model([count], "fc: linear(1)", linear(count, 1))
    write_csv("table.csv", count, range(100))


def classes(count: int) -> None:
    """A row for each class, so the arithmetic grows with the square of their number."""
    write_model([FEATURES], f"fc: linear({count})", linear(FEATURES, count), "cross_entropy")
    write_csv("table.csv", FEATURES, (f"class{i}" for i in range(count)))


def write_classifier(side: int) -> None:
    stack = "conv: conv(8, 3, pad=1) |> relu |> global_avgpool |> flatten |> fc: linear(10)"
    shapes = {"conv.weight": [8, 3, 3, 3], "conv.bias": [8]} | linear(8, 10)
    write_model([3, side, side], stack, shapes, "cross_entropy")


def pixels(count: int) -> None:
    """One image, and a net that takes it whole; small.net has it resized to 224."""
    write_classifier(224)
    Path("model.net").rename("small.net")
    write_classifier(math.isqrt(count))
    image = photograph(math.isqrt(count))
    image.save("image.png", compress_level=1)
    image.save("image.jpg")


def images(count: int) -> None:
    """A folder for each of ten classes."""
    write_classifier(32)
    photograph(64).save("image.jpg")
    image = Path("image.jpg").read_bytes()
    for i in range(count):
        path = Path(f"images/class{i % 10}/{i}.jpg")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(image)
