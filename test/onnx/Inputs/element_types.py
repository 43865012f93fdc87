"""Tensors of other types than float32."""

import numpy as np
from compare import load_safetensors
from harness import Refused, assert_close, model, nnc, node, random, run, run_tests, save
from onnx import TensorProto


def check_exactly(nodes, inputs, expected, stored=None):
    [actual] = run(save(model(nodes, inputs, stored)), list(inputs.values()))
    assert actual.dtype == expected.dtype, actual.dtype
    np.testing.assert_array_equal(actual, expected)


def test_large_integers_stay_exact():
    x = np.array([2**62 + 1, -(2**53) - 1, 7])
    nodes = [node("Add", "x big", "sum"), node("Pad", "sum pads big", "y")]
    big = 2**60 + 3
    check_exactly(nodes, {"x": x}, np.array([big, *(x + big)]), {"big": big, "pads": [1, 0]})


def test_integer_arithmetic_on_inputs():
    a, b = np.meshgrid(np.array([-7, -6, 0, 1, 7], "i"), np.array([1, 2, 3], "i"))
    inputs = {"a": a, "b": b}
    check_exactly([node("Div", "a b", "y")], inputs, (a - np.fmod(a, b)) // b)
    check_exactly([node("Pow", "a b", "y")], inputs, a**b)
    check_exactly([node("Sign", "a", "y")], inputs, np.sign(a))
    check_exactly([node("Clip", "a low", "y")], inputs, a.clip(-1), {"low": np.int32(-1)})
    check_exactly([node("Gemm", "a b", "y", transB=1, alpha=2.0)], inputs, 2 * a @ b.T)


def test_casts_of_floats():
    x = np.array([-129.5, -0.9, 0, 2.9, 255.9, 256, 70000], "f")
    for name in ["int8", "uint8", "int16", "uint32", "int64"]:
        nodes = [node("Cast", "x", "y", to=getattr(TensorProto, name.upper()))]
        check_exactly(nodes, {"x": x}, x.astype("int64").astype(name))
    nodes = [node("Cast", "x", "h", to=TensorProto.FLOAT16), node("CastLike", "h x", "y")]
    with np.errstate(over="ignore"):
        check_exactly(nodes, {"x": x}, x.astype("f2").astype("f"))


def test_float16_is_computed_in_float32():
    """The sums here are past the largest float16, and the result is not."""
    x, w = (random(2, 40) * 300).astype("f2"), (random(40, 3) * 300).astype("f2")
    nodes = [node("MatMul", "x w", "h"), node("Div", "h scale", "y")]
    [y] = run(save(model(nodes, {"x": x}, {"w": w, "scale": np.float16(1024)})), [x])
    assert y.dtype == np.float16
    assert_close(y, x.astype(float) @ w / 1024, 2**-10)


def test_a_lookup_checks_its_indices():
    table = random(5, 3)
    proto = model(
        [node("Gather", "table ids", "y")], {"ids": ("int64", ["N", 2])}, {"table": table}
    )
    ids = np.array([[4, -5], [-1, 2]])
    np.testing.assert_array_equal(run(save(proto), [ids])[0], table[ids])
    for outside in [5, -6, 2**32]:
        try:
            run(save(proto), [np.array([[0, outside]])])
        except Refused as refused:
            assert "index" in str(refused), refused
        else:
            raise AssertionError(f"{outside} was accepted")


def test_a_float16_embedding_trains():
    table, ids, y = random(5, 3).astype("f2"), np.array([[4], [1], [4], [0]]), random(4, 1, 3)
    nodes = [node("Gather", "table ids", "h"), node("Cast", "h", "y", to=TensorProto.FLOAT)]
    np.save("ids.npy", ids)
    np.save("y.npy", y)
    path = save(model(nodes, {"ids": ("int64", [1, 1])}, {"table": table}))
    data = ["--data", "ids.npy", "--labels", "y.npy", "--loss", "mse"]
    nnc("train", path, *data, "--epochs", 1, "--optimizer", "sgd", "--lr", 1, "-o", "tuned")
    expected = table.astype(float)
    np.subtract.at(expected, ids, 2 * (table[ids] - y) / y.size)
    assert_close(load_safetensors("tuned")["table"], expected)


run_tests()
