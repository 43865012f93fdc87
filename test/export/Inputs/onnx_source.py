"""An ONNX model with new weights keeps its own nodes wherever it can."""

import subprocess
from pathlib import Path

import numpy as np
import onnx
from compare import load_safetensors
from harness import assert_close, graph, model, nnc, node, random, run, run_tests, save, stored
from onnx import TensorProto, numpy_helper


def tune(path, x, y, rate=0.1):
    np.save("x.npy", x)
    np.save("y.npy", y)
    data = ["--data", "x.npy", "--labels", "y.npy", "--loss", "mse"]
    nnc(
        "train",
        path,
        *data,
        "--epochs",
        1,
        "--optimizer",
        "sgd",
        "--lr",
        rate,
        "-o",
        "w.safetensors",
    )
    return load_safetensors("w.safetensors")


def export(path, *options):
    command = ["nnc", "export", path, *options, "-o", "tuned.onnx"]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def tuned_and_exported(path, x, y, warning="", tolerance=0):
    tune(path, x, y)
    done = export(path, "--weights", "w.safetensors")
    assert done.returncode == 0 and warning in done.stderr and bool(warning) == bool(done.stderr), (
        done
    )
    [expected] = run(path, [x], "--weights", "w.safetensors")
    assert not np.array_equal(expected, run(path, [x])[0])
    assert_close(run("tuned.onnx", [x])[0], expected, tolerance)
    return onnx.load("tuned.onnx", load_external_data=False)


def dense(**stored_tensors):
    nodes = [node("Gemm", "x w b", "h", "dense"), node("Selu", "h", "y")]
    return model(nodes, {"x": ["n", 3]}, {"w": random(3, 2), "b": random(2), **stored_tensors})


def test_only_the_weights_change():
    proto = dense(unused=random(4))
    proto.doc_string = "ours"
    proto.metadata_props.add(key="licence", value="MIT")
    tuned = tuned_and_exported(save(proto), random(8, 3), random(8, 2))
    assert tuned.graph.node == proto.graph.node and tuned.graph.input == proto.graph.input
    assert tuned.graph.initializer[2] == proto.graph.initializer[2]
    assert tuned.doc_string == "ours" and tuned.metadata_props[0] == proto.metadata_props[0]


def test_external_data_moves_inside():
    proto = dense(unused=np.arange(5))
    Path("outside").mkdir()
    onnx.save(proto, "outside/model.onnx", save_as_external_data=True, size_threshold=0)
    tuned = tuned_and_exported("outside/model.onnx", random(8, 3), random(8, 2))
    assert numpy_helper.to_array(tuned.graph.initializer[2]).tolist() == [0, 1, 2, 3, 4]


def test_copies_of_one_tensor_part():
    nodes = [
        node("Identity", "weight", "variance"),
        node("Identity", "bias", "mean"),
        node("BatchNormalization", "x weight bias mean variance", "y"),
    ]
    proto = model(nodes, {"x": [1, 2]}, {"weight": np.ones(2), "bias": np.zeros(2)})
    tuned = tuned_and_exported(save(proto), random(8, 2) + 3, random(8, 2))
    assert list(tuned.graph.node) == nodes[2:]


def test_weights_in_constants_and_branches():
    branch = graph(
        [node("MatMul", "h inner", "z")], initializers={"inner": random(2, 2)}, outputs="z"
    )
    nodes = [
        node("Constant", "", "w", value=stored("", random(3, 2))),
        node("MatMul", "x w", "h"),
        node("If", "flag", "y", then_branch=branch, else_branch=branch),
    ]
    proto = model(nodes, {"x": ["n", 3]}, {"flag": True})
    tuned = tuned_and_exported(save(proto), random(8, 3), random(8, 2))
    assert [each.op_type for each in tuned.graph.node] == ["Constant", "MatMul", "If"]


def test_statistics_that_two_layers_shared():
    nodes = [
        node("BatchNormalization", "x weight bias mean variance", "h"),
        node("BatchNormalization", "h weight bias mean variance", "y"),
    ]
    tensors = {"weight": random(2), "bias": random(2), "mean": random(2), "variance": [1.0, 2.0]}
    proto = model(nodes, {"x": ["n", 2]}, tensors)
    tuned = tuned_and_exported(save(proto), random(8, 2), random(8, 2), "written anew")
    assert len(tuned.graph.initializer) == 6


def test_weights_of_16_bits():
    nodes = [
        node("Cast", "x", "half", to=TensorProto.FLOAT16),
        node("MatMul", "half w", "h"),
        node("Cast", "h", "y", to=TensorProto.FLOAT),
    ]
    path = save(model(nodes, {"x": ["n", 3]}, {"w": random(3, 2).astype("f2")}))
    tuned = tuned_and_exported(path, random(8, 3), random(8, 2), "rounded", 2e-3)
    assert tuned.graph.initializer[0].data_type == TensorProto.FLOAT16
    tune(path, random(8, 3), random(8, 2), rate=1e7)
    assert "cannot hold its new value" in export(path, "--weights", "w.safetensors").stderr


def test_options():
    path = save(dense())
    export(path, "--shape", "x=5,3")
    fixed = onnx.load("tuned.onnx").graph
    assert fixed.input[0].type.tensor_type.shape.dim[0].dim_value == 5
    assert fixed.node[1].op_type == "Selu"
    export(path, "--cut", "h")
    x = random(4, 3)
    assert_close(run("tuned.onnx", [x])[0], run(path, [x], "--cut", "h")[0])


run_tests()
