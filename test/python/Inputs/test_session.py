import pickle

import numpy as np
import onnx
import pytest
from models import counting, onnx_model
from numpy.testing import assert_array_equal

import nnc as ort


def test_a_typical_script():
    graph = """two(float[N, 3] x, int64[N] unused) => (float[N, 3] y, bool[N, ?] z) {
      y = Add(x, b)  z = Less(x, b) }"""
    model = onnx_model(graph, b=np.float32([1, 2, 3]))
    onnx.helper.set_model_props(model, {"character": "a\nß"})
    onnx.save(model, "two.onnx")
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_ALL
    providers = [(name, {}) for name in ort.get_available_providers()]
    session = ort.InferenceSession("two.onnx", sess_options=options, providers=providers)

    assert session.get_providers() == ["CPUExecutionProvider"]
    assert session.get_modelmeta().custom_metadata_map == {"character": "a\nß"}
    assert [(x.name, x.type, x.shape) for x in session.get_inputs() + session.get_outputs()] == [
        ("x", "tensor(float)", ["N", 3]),
        ("unused", "tensor(int64)", ["N"]),
        ("y", "tensor(float)", ["N", 3]),
        ("z", "tensor(bool)", ["N", None]),
    ]
    feed = {"x": counting(2, 3), "unused": np.int64([0, 0])}
    y, z = session.run(None, feed)
    assert_array_equal(y, counting(2, 3) + [1, 2, 3])
    assert_array_equal(z, counting(2, 3) < [1, 2, 3])
    assert_array_equal(session.run(["z"], feed), [z])
    assert_array_equal(pickle.loads(pickle.dumps(session)).run(["y"], feed), [y])
    with pytest.raises(ort.UsageError, match="there is no output 'w'"):
        session.run(["w"], feed)


def test_a_cut_changes_the_outputs():
    model = onnx_model("g(float[n, 3] x) => (float[n, 3] y) { inner = Neg(x)  y = Exp(inner) }")
    session = ort.InferenceSession(model.SerializeToString(), cut="inner")
    assert [(x.name, x.type) for x in session.get_outputs()] == [("inner", "tensor(float)")]
    assert_array_equal(session.run(["inner"], {"x": counting(2, 3)}), [-counting(2, 3)])


def test_values_that_must_be_known_when_compiling():
    graph = "g(float[2, 6] x, int64[2] to) => (float[?, ?] y) { y = Reshape(x, to) }"
    session = ort.InferenceSession(onnx_model(graph).SerializeToString())
    for shape in [3, 4], [12, 1], [3, 4]:
        (y,) = session.run(None, {"x": counting(2, 6), "to": np.int64(shape)})
        assert_array_equal(y, counting(*shape))


def test_shapes_that_must_be_known_when_compiling():
    graph = """g(float[n, k] x) => (float[n, ?, ?] y) {
      k = Shape<start=1>(x)  real = Cast<to=1>(k)  root = Sqrt(real)  side = Cast<to=7>(root)
      shape = Concat<axis=0>(any, side, side)  y = Reshape(x, shape) }"""
    session = ort.InferenceSession(onnx_model(graph, any=np.int64([-1])).SerializeToString())
    for side in 2, 3:
        (y,) = session.run(None, {"x": counting(2, side * side)})
        assert_array_equal(y, counting(2, side, side))


def test_refusals_come_at_once():
    model = onnx_model("g(float[3] x) => (int64[1, ?] y) { y = NonZero(x) }").SerializeToString()
    with pytest.raises(ort.Error, match="NonZero"):
        ort.InferenceSession(model)
    with pytest.raises(ort.UsageError, match="CoreML"):
        ort.InferenceSession(model, providers=["CoreMLExecutionProvider"])
