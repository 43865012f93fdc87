"""ONNX models for the fuzzer to start from: one for each operator, and those of the tests."""

import runpy
from pathlib import Path

import harness
from harness import model, node, random
from onnx import TensorProto

STORED = {
    "kernel": random(2, 2, 1, 1),
    "matrix": random(4, 4),
    "pair": random(2),
    "row": random(4),
    "half": 0.5,
    "zero": 0,
    "one": 1,
    "three": 3,
    "first": [1],
    "last": [3],
    "picks": [[0, 3], [1, -1]],
    "sizes": [1, 2, 8, 4],
    "open": [0, -1, 4],
    "pads": [0, 0, 1, 2, 0, 0, 2, 1],
    "scales": [1.0, 1.0, 2.0, 1.5],
    "twice": [1, 1, 2, 1],
}
UNARY = """Abs Celu Dropout Elu Erf Exp Gelu GlobalAveragePool GlobalMaxPool HardSigmoid HardSwish
    Identity LeakyRelu Log Neg Not Reciprocal Relu Selu Sigmoid Sign Softplus Softsign Sqrt Tanh"""
BINARY = "Add Div Equal Greater Less Max Mean Min Mul Pow PRelu Sub Sum"
REDUCTIONS = "ReduceL2 ReduceMax ReduceMean ReduceMin ReduceSum"
WINDOW = {"kernel_shape": [1, 1], "strides": [2, 1], "dilations": [1, 2], "pads": [0] * 4}
FLOAT = {"to": TensorProto.FLOAT}


def nodes_on_images():
    yield from (node(operator, "x", "y") for operator in UNARY.split())
    yield from (node(operator, "x row", "y") for operator in BINARY.split())
    yield from (node(operator, "x last", "y", keepdims=0) for operator in REDUCTIONS.split())
    for operator in ["Flatten", "LogSoftmax", "Softmax"]:
        yield node(operator, "x", "y", axis=1)
    for operator in ["AveragePool", "MaxPool"]:
        yield node(operator, "x", "y", ceil_mode=1, **WINDOW)
        yield node(operator, "x", "y", kernel_shape=[3, 2], auto_pad="SAME_LOWER")
    for mode in ["constant", "edge", "reflect", "wrap"]:
        yield node("Pad", "x pads", "y", mode=mode)
    for mode in ["nearest", "linear", "cubic"]:
        yield node("Resize", "x _ scales", "y", mode=mode, antialias=1, exclude_outside=1)
        yield node(
            "Resize", "x _ _ last", "y", mode=mode, axes=[2], keep_aspect_ratio_policy="not_larger"
        )
    yield node("BatchNormalization", "x pair pair pair pair", "y", momentum=0.9, training_mode=0)
    yield node("Clip", "x half half", "y")
    yield node("Concat", "x x", "y", axis=2)
    yield node("Conv", "x kernel pair", "y", group=1, **WINDOW)
    yield node("ConvTranspose", "x kernel pair", "y", group=1, output_padding=[1, 0], **WINDOW)
    yield node("ConvTranspose", "x kernel", "y", output_shape=[4, 4], auto_pad="SAME_UPPER")
    yield node("DepthToSpace", "x", "y", blocksize=1, mode="CRD")
    yield node("Expand", "x first", "y")
    yield node("Gather", "x picks", "y", axis=2)
    yield node("Gemm", "x matrix row", "y", alpha=2.0, beta=0.5, transA=1, transB=1)
    yield node("InstanceNormalization", "x pair pair", "y", epsilon=0.1)
    yield node("LayerNormalization", "x row row", "y mean spread", axis=-1)
    yield node("LRN", "x", "y", size=2, alpha=0.1, beta=0.5, bias=1.0)
    yield node("MatMul", "x row", "y")
    yield node("Reshape", "x open", "y", allowzero=0)
    yield node("Slice", "x first last last first", "y")
    yield node("SpaceToDepth", "x", "y", blocksize=2)
    yield node("Split", "x", "y rest", axis=2, num_outputs=2)
    yield node("Tile", "x twice", "y")
    yield node("Transpose", "x", "y", perm=[0, 2, 3, 1])
    yield node("Unsqueeze", "x first", "y")
    yield node("Where", "x row x", "y")


def nodes_on_constants():
    yield from (node(operator, "sizes", "c") for operator in ["Ceil", "Floor", "ReduceProd"])
    yield node("CastLike", "scales sizes", "c")
    yield node("Constant", "", "c", value_ints=[1, 2])
    yield node("Constant", "", "c", value=harness.stored("", random(2, 2)))
    yield node("ConstantOfShape", "sizes", "c", value=harness.stored("", [1.0]))
    yield node("Mod", "sizes three", "c", fmod=1)
    yield node("Range", "zero three one", "c")
    yield node("Shape", "x", "c", start=1, end=-1)
    yield node("Size", "x", "c")
    yield node("Squeeze", "first", "c")


def model_of(nodes, batch):
    used = {name: STORED[name] for each in nodes for name in each.input if name in STORED}
    return model(nodes, {"x": [batch, 2, 4, 4]}, used)


def with_external_data():
    proto = model_of([node("MatMul", "x matrix", "y")], "N")
    weight = proto.graph.initializer[0]
    weight.ClearField("raw_data")
    weight.data_location = TensorProto.EXTERNAL
    for key, value in {"location": "weights.data", "offset": "8", "length": "64"}.items():
        weight.external_data.add(key=key, value=value)
    return proto


def models_of_tests():
    """Runs the tests with a harness that only notes what they would check."""
    found = []

    def note(proto, *_arguments, **_options):
        found.append(proto.SerializeToString())

    harness.check = harness.assert_refused = note
    harness.run_tests = lambda: None
    for script in ["batch.py", "operators.py"]:
        for name, test in runpy.run_path(Path(harness.__file__).with_name(script)).items():
            if name.startswith("test_") and "graph_of" not in test.__code__.co_names:
                test()
    return found


def models():
    """Each as the bytes of a file."""
    made = [model_of([each], batch) for each in nodes_on_images() for batch in ["N", 1]]
    made += [model_of([each, node("Cast", "c", "y", **FLOAT)], 2) for each in nodes_on_constants()]
    made.append(with_external_data())
    return [proto.SerializeToString() for proto in made] + models_of_tests()
