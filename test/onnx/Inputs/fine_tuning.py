"""Training a model that was exported with a batch of 1."""

import numpy as np
from compare import load_safetensors
from harness import assert_close, model, nnc, node, random, run, run_tests, save

RATE = 0.1


def train_one_step(proto, x, y):
    np.save("x.npy", x)
    np.save("y.npy", y)
    data = ["--data", "x.npy", "--labels", "y.npy", "--loss", "mse"]
    step = ["--epochs", 1, "--batch", len(x), "--optimizer", "sgd", "--lr", RATE]
    nnc("train", save(proto), *data, *step, "-o", "tuned.safetensors")
    return load_safetensors("tuned.safetensors")


def test_weights_and_biases_learn_under_their_names():
    x, y = random(8, 3), random(8, 1)
    mean, weight, bias = random(3), random(3, 1), random(1)
    nodes = [
        node("Sub", "x mean", "centred"),
        node("Mul", "centred half", "h"),
        node("MatMul", "h dense/kernel:0", "product"),
        node("Add", "product dense/bias:0", "y"),
    ]
    stored = {"mean": mean, "half": 0.5, "dense/kernel:0": weight, "dense/bias:0": bias}
    tuned = train_one_step(model(nodes, {"x": [1, 3]}, stored), x, y)

    h = (x - mean) / 2
    slope = 2 * (h @ weight + bias - y) / len(x)
    assert tuned.keys() == {"mean", "dense/kernel:0", "dense/bias:0"}
    assert (tuned["mean"] == mean).all()
    assert_close(tuned["dense/kernel:0"], weight - RATE * h.T @ slope)
    assert_close(tuned["dense/bias:0"], bias - RATE * slope.sum(0))
    [answer] = run("model.onnx", [x], "--weights", "tuned.safetensors")
    assert_close(answer, h @ tuned["dense/kernel:0"] + tuned["dense/bias:0"])


def test_batch_norm_with_deduplicated_initializers():
    """PyTorch stores equal tensors once; they must not stay tied."""
    x, y = random(8, 2) + 3, random(8, 2)
    nodes = [
        node("Identity", "bn.weight", "bn.running_var"),
        node("Identity", "bn.bias", "bn.running_mean"),
        node("BatchNormalization", "x bn.weight bn.bias bn.running_mean bn.running_var", "y"),
    ]
    stored = {"bn.weight": np.ones(2), "bn.bias": np.zeros(2)}
    tuned = train_one_step(model(nodes, {"x": [1, 2]}, stored), x, y)

    normal = (x - x.mean(0)) / np.sqrt(x.var(0) + 1e-5)
    slope = 2 * (normal - y) / y.size
    assert_close(tuned["bn.weight"], 1 - RATE * (slope * normal).sum(0))
    assert_close(tuned["bn.bias"], -RATE * slope.sum(0))
    assert_close(tuned["bn.running_mean"], 0.1 * x.mean(0))
    assert_close(tuned["bn.running_var"], 0.9 + 0.1 * x.var(0, ddof=1))


def test_gradients_flow_back_through_movement():
    x, y, gain = random(4, 4, 2, 2), random(4, 1, 6, 8), random(4, 2, 2)
    nodes = [
        node("Mul", "x gain", "a"),
        node("DepthToSpace", "a", "b", blocksize=2),
        node("Pad", "b pads", "c", mode="reflect"),
        node("Resize", "c _ scales", "y", mode="linear"),
    ]
    stored = {"pads": [0, 0, 1, 0, 0, 0, 1, 0], "scales": [1.0, 1.0, 1.0, 2.0]}

    # The model is linear, so its answers to unit inputs are its matrix.
    ones = model(nodes, {"x": [1, 4, 2, 2]}, {**stored, "gain": np.ones_like(gain)})
    matrix = run(save(ones), [np.eye(16, dtype="f").reshape(16, 4, 2, 2)])[0].reshape(16, -1)
    slope = 2 * ((x * gain).reshape(4, -1) @ matrix - y.reshape(4, -1)) / y.size
    gradient = ((slope @ matrix.T).reshape(x.shape) * x).sum(0)
    tuned = train_one_step(model(nodes, {"x": [1, 4, 2, 2]}, {**stored, "gain": gain}), x, y)
    assert_close(tuned["gain"], gain - RATE * gradient)


def gradient_at(point, nodes, stored=None):
    """Of the sum of "y", by "h". A parameter of zeros that is added to the input finds it."""
    point = np.array([point], "f")
    nodes = [node("Add", "x shift", "h"), *nodes]
    stored = {"shift": np.zeros_like(point), **(stored or {})}
    proto = model(nodes, {"x": ["N", point.shape[1]]}, stored, opset=18)
    [y] = run(save(proto), [point])
    # With these labels, the mean squared error has a slope of 1 in each output.
    return -train_one_step(proto, point, y - y.size / 2)["shift"][0] / RATE


def test_gradients_at_kinks_are_pytorchs():
    def check(expected, *arguments):
        assert_close(gradient_at(*arguments), np.array(expected))

    stored = {"axes": [1], "p": 1.5, "inverse": 1 / 1.5, "low": -1.0, "high": 2.0}
    power = [node("Abs", "h", "a"), node("Pow", "a p", "b")]
    check([0, 0], [0, 0], [node("ReduceL2", "h axes", "y")], stored)
    check([0.6, -0.8], [3, -4], [node("ReduceL2", "h axes", "y")], stored)
    check([0, -3], [0, -4], [*power, node("Identity", "b", "y")], stored)
    norm = [*power, node("ReduceSum", "b axes", "s"), node("Pow", "s inverse", "y")]
    check([0, 0], [0, 0], norm, stored)
    check([0, 1, 1, 1, 0], [-2, -1, 0, 2, 3], [node("Clip", "h low high", "y")], stored)
    check([0.5, 0, 0.5], [2, 1, 2], [node("ReduceMax", "h axes", "y")], stored)
    check([1 / 3] * 3, [1, 1, 1], [node("ReduceMin", "h axes", "y")], stored)
    check([0, 0.5, 1], [1, 2, 3], [node("Max", "h high", "y")], stored)
    check([0, 0.5, 1], [-200, 0, 200], [node("Softplus", "h", "y")])


def test_gradients_flow_back_through_gathers():
    indices = np.random.default_rng(0).integers(0, 6, 50)
    nodes = [node("Gather", "h indices", "y", axis=1)]
    assert_close(gradient_at(random(7), nodes, {"indices": indices}), np.bincount(indices, None, 7))


run_tests()
