"""Small files that ask for a great deal. docs/limits.md has the limits."""

import os

from harness import assert_refused, model, node, random, refusal, run_tests, save
from onnx import TensorProto, helper

ROW = {"x": ["N", 4]}


def test_stored_tensors():
    for dims, phrase in [
        ([1] * 17, "at most 16 axes"),
        ([-1, 4], "an axis of negative size"),
        ([0, 2**62, 2**62], "tensors are past the limit of 4294967296 elements"),
    ]:
        for element_type in [TensorProto.FLOAT, TensorProto.FLOAT16]:
            proto = model([node("Shape", "w", "y")], ROW)
            proto.graph.initializer.add(name="w", dims=dims, data_type=element_type)
            assert_refused(proto, phrase)


def test_external_data_is_added_up_before_it_is_read():
    proto = model([node("Relu", "x", "y")], ROW)
    for name in "abc":
        tensor = proto.graph.initializer.add(name=name, dims=[2**31], data_type=TensorProto.FLOAT)
        tensor.data_location = TensorProto.EXTERNAL
        tensor.external_data.add(key="location", value="absent.data")
    assert_refused(proto, 'with "c" of shape [2147483648], the model\'s tensors are past the limit')


def test_lists_of_axes():
    stored = {"many": list(range(100_000))}
    for operator in ["Unsqueeze", "Reshape", "Expand"]:
        assert_refused(model([node(operator, "x many", "y")], ROW, stored), "at most 16 axes")


def test_folding():
    ones = node("ConstantOfShape", "size", "ones")
    shaped = node("Reshape", "x ones", "y")
    assert_refused(model([ones, shaped], ROW, {"size": [2**30]}), "past the limit of 16777216")
    product = [ones, node("MatMul", "ones ones", "square"), node("Reshape", "x square", "y")]
    assert_refused(model(product, ROW, {"size": [4096, 4096]}), "limit of 134217728 steps")


def test_a_shared_constant_is_held_once():
    nodes = [node("Add", f"h{i} mask", f"h{i + 1}") for i in range(1100)]
    nodes.append(node("Wave", "h1100", "y"))
    stored = {"mask": [float("-inf")] * 2**16}
    assert_refused(model(nodes, {"h0": ["N", 2**16]}, stored), "unsupported operator Wave")


def test_quantised_weights_are_not_limited_as_constants():
    proto = model(
        [node("DequantizeLinear", "w scale", "f"), node("Wave", "f", "y")], ROW, {"scale": 0.5}
    )
    count = 2**26 + 1
    proto.graph.initializer.add(
        name="w", dims=[count], data_type=TensorProto.INT8, raw_data=bytes(count)
    )
    assert "limit" not in refusal(save(proto))


def test_lengths_that_nest():
    nodes = [node("Shape", "x", "h0", start=1)]
    for i in range(60):
        nodes.append(node("Sub", f"h{i} middle", f"d{i}"))
        nodes.append(node("Abs", f"d{i}", f"h{i + 1}"))
    proto = model(nodes, {"x": ["N", "length"]}, {"middle": 1000}, ["h60"])
    assert_refused(proto, "too intricate")


def test_functions_that_call_each_other_many_times():
    proto = model([node("F30", "x", "y", domain="local")], ROW)
    for i in range(31):
        inner = [f"F{i - 1}"] * 2 if i else []
        calls = [node(f, "a", r, domain="local") for f, r in zip(inner, "pq", strict=False)]
        nodes = [*calls, node("Add", "p q", "b") if i else node("Identity", "a", "b")]
        proto.functions.append(
            helper.make_function("local", f"F{i}", "a", "b", nodes, proto.opset_import)
        )
    assert_refused(proto, "limit of 500000")


def test_long_names():
    assert_refused(model([node("Relu", "x", "y", "n" * 4097)], ROW), "limit of 4096 bytes")


def test_the_list_of_faults_stays_short():
    outputs = [f"y{i}" for i in range(100)]
    same = [node("Wave", "x", f"y{i}", f"n{i}") for i in range(100)]
    assert_refused(model(same, ROW, outputs=outputs), 'node "n4" and 95 more)')
    different = [node(f"Op{i}", "x", f"y{i}") for i in range(100)]
    proto = model(different, ROW, outputs=outputs)
    assert_refused(proto, 'Op49 (the node that yields "y49")\n  and perhaps more')


def test_file_size():
    os.truncate(path := save(model([node("Add", "x b", "y")], ROW, {"b": random(4)})), 2**31 + 1)
    assert "past the limit of 2048 MiB" in refusal(path)
    os.remove(path)


run_tests()
