"""Models that are refused, and why."""

from pathlib import Path

import numpy as np
from harness import assert_refused, model, node, random, refusal, run_tests, save
from onnx import TensorProto

IMAGE = {"x": ["N", 1, 4, 4]}


def test_one_message_lists_everything():
    nodes = [
        node("Relu", "x", "a", "/act", leak=0.5),
        node("Wave", "a", "b", "wave1"),
        node("Wave", "b", "c", "wave2"),
        node("Relu", "c", "d", "fine"),
        node("Fused", "d", "e", domain="com.example"),
        node("Pad", "e", "f", "border", mode="mirror"),
        node("MaxPool", "f", "g where", "pool", kernel_shape=[2, 2]),
        node("Softmax", "x", "h", "far", axis=7),
        node("Sum", "g where h", "y", "total"),
    ]
    message = refusal(save(model(nodes, IMAGE)))
    assert [line.strip() for line in message.splitlines()[1:]] == [
        'Relu: unsupported attribute leak (node "/act")',
        'unsupported operator Wave (node "wave1", node "wave2")',
        'unsupported operator com.example.Fused (the node that yields "e")',
        'Pad: unsupported attribute mode=mirror (node "border")',
        'MaxPool: output 2 is not supported (node "pool")',
        'Softmax: a tensor with 4 axes has no axis 7 (node "far")',
    ], message


def test_an_opset_from_the_future():
    proto = model([node("Relu", "x", "y")], IMAGE, opset=30)
    assert_refused(proto, "uses opset 30, but nnc knows the operators only up to opset 29")


def test_an_integer_is_divided_by_zero():
    for operator in ["Div", "Mod"]:
        proto = model([node(operator, "two none", "y")], IMAGE, {"none": 0, "two": 2})
        assert_refused(proto, f"{operator}: an integer is divided by zero")


def test_shapes_are_those_of_the_model():
    nodes = [node("Transpose", "x", "t", perm=[2, 0, 1, 3]), node("Concat", "x t", "y", axis=3)]
    assert_refused(model(nodes, IMAGE), "[batch, 1, 4, 4] and [4, batch, 1, 4] along axis 3")


def test_malformed_nodes():
    stored = {"w": random(2, 1, 3, 3), "far": [9], "yes": True, "odd": [-1, 5]}
    for faulty, phrase in [
        (node("Relu", "nothing", "y"), '"nothing" is used before anything defines it'),
        (node("Split", "x", "y w", axis=2), '"w" is defined twice'),
        (node("Add", "x", "y"), "Add: input 2 is missing"),
        (node("Relu", "x w", "y"), "Relu: input 2 is not supported"),
        (node("Conv", "x w", "y", strides=[1]), "the attribute strides must have 2 numbers"),
        (node("Conv", "x w", "y", strides=[0, 0], auto_pad="SAME_UPPER"), "stride"),
        (node("Conv", "x w", "y", kernel_shape=[2, 2]), "kernel_shape"),
        (node("MaxPool", "x", "y"), "the attribute kernel_shape must have 2 numbers"),
        (node("Transpose", "x", "y", perm=[0, 1, 1, 9]), "each of the 4 axes once"),
        (node("Gather", "x far", "y", axis=2), "the index 9 is outside an axis of 4 elements"),
        (node("Reshape", "x odd", "y"), "cannot reshape [batch, 1, 4, 4]"),
        (node("Reshape", "w x", "y"), 'depends on the input "x"'),
        (node("Dropout", "x _ yes", "y"), "export the model in evaluation mode"),
        (node("Cast", "x", "y", to=TensorProto.STRING), "to=string is not a supported"),
    ]:
        assert_refused(model([faulty], IMAGE, stored), phrase)


def test_two_inputs_with_one_name():
    proto = model([node("Relu", "x", "y")], {"x": ["N", 2], "other": ["N", 2, 3]})
    proto.graph.input[1].name = "x"
    assert_refused(proto, 'has two inputs called "x"')


def test_element_types():
    proto = model([node("Relu", "x", "y")], IMAGE)
    proto.graph.input[0].type.tensor_type.elem_type = TensorProto.STRING
    assert_refused(proto, 'or of bool, not of string (input "x")')
    add = [node("Add", "x b", "y")]
    assert_refused(
        model(add, IMAGE, {"b": random(4).astype("c8")}), "element type complex64, which is not"
    )
    assert_refused(model(add, IMAGE, {"b": np.array([b"word"], object)}), "holds strings")


def test_opsets():
    assert_refused(model([node("Concat", "x x", "y")], IMAGE, opset=0), "imports no opset")


def test_damaged_files():
    proto = model([node("Add", "x b", "y")], IMAGE, {"b": random(4)})
    for content, phrase in [
        (b"some text\n", "is not an ONNX model"),
        (proto.SerializeToString()[:2], "is damaged or cut off"),
        (proto.SerializeToString()[:40], "is damaged or cut off"),
    ]:
        Path("damaged.onnx").write_bytes(content)
        assert f"damaged.onnx {phrase}" in refusal("damaged.onnx")
    assert "absent.onnx" in refusal("absent.onnx")
    proto.graph.initializer[0].raw_data = bytes(8)
    assert_refused(proto, 'the tensor "b" has 2 elements, but its shape is [4]')


run_tests()
