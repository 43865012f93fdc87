"""--precision int8 on small ONNX models, against their own results in float32."""

import re
import subprocess
from pathlib import Path

import numpy as np
from harness import model, nnc, node, random, rng, run, run_tests, save

INT8 = ["--precision", "int8", "--calibrate", "samples.npy"]


def calibrated(proto, samples, *options):
    """The quantised graph before any pass, and the report."""
    np.save("samples.npy", samples)
    command = ["nnc", save(proto), "--emit", "graph", "--passes=", *INT8, *options]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    return result.stdout, result.stderr


def moved(x, *options):
    """How far the outputs of the last calibrated model move, as the report counts it."""
    [floats], [integers] = run("model.onnx", [x]), run("model.onnx", [x], *INT8, *options)
    return np.sqrt(np.mean((integers - floats) ** 2)) / floats.std()


def reported(report):
    return float(re.search(r"moved by ([\d.]+)%", report)[1]) / 100


def weights(*shape):
    return random(*shape) / np.sqrt(np.prod(shape[1:]), dtype="f")


def cnn(sides=(8, 8)):
    """Its layers with weights are named after their kinds."""
    pads = [1] * 4
    nodes = [
        node("Conv", "x first", "a", "first", pads=pads),
        node("Relu", "a", "b"),
        node("Conv", "b wide", "c", "wide", pads=pads),
        node("BatchNormalization", "c gain shift shift gain", "d"),
        node("Add", "d b", "e"),
        node("Conv", "e depthwise", "f", "depthwise", pads=pads, group=16),
        node("Concat", "f b", "g", axis=1),
        node("MaxPool", "g", "h", kernel_shape=[3, 3], pads=pads),
        node("Conv", "g grouped", "i", "grouped", group=2),
        node("Conv", "h pooled", "j", "pooled"),
        node("Add", "i j", "k"),
        node("ConvTranspose", "k up", "y", "up", strides=[2, 2]),
    ]
    stored = {
        "first": weights(16, 3, 3, 3),
        "wide": weights(16, 16, 3, 3),
        "gain": rng.uniform(0.5, 2, 16),
        "shift": random(16),
        "depthwise": weights(16, 1, 3, 3),
        "grouped": weights(32, 16, 1, 1),
        "pooled": weights(32, 32, 1, 1),
        "up": weights(32, 16, 2, 2),
    }
    stored["wide"][3] = 0
    return model(nodes, {"x": ("N", 3, *sides)}, stored)


def mlp(first=None, ending=(), shape=("N", 32)):
    nodes = [
        node("MatMul", "x w1", "a", "one"),
        node("Tanh", "a", "b"),
        node("MatMul", "b w2", "scores" if ending else "y", "two"),
        *ending,
    ]
    stored = {"w1": weights(32, 32) if first is None else first, "w2": weights(32, 32)}
    return model(nodes, {"x": shape}, stored)


def test_a_network_with_branches():
    images = rng.random((24, 3, 8, 8), "f")
    graph, report = calibrated(cnn(), images)
    assert "int8: 5 of 6 layers" in report, report
    assert "would be no faster: depthwise\n" in report, report
    assert 0.002 < moved(images) < 0.03
    assert abs(moved(images) - reported(report)) < 0.001

    # The residual and the concatenation read the ReLU's integers, so its floats have one reader.
    [relu] = re.findall(r"(%\S+) = max .*@relu", graph)
    assert len(re.findall(re.escape(relu) + r"\b", graph)) == 2, graph
    assert re.search(r"= concat .*: u8\[", graph), graph
    assert calibrated(cnn(), images, "--threads", "1")[1].startswith("int8: 5 of 6")


def test_the_passes_find_the_integers():
    np.save("samples.npy", rng.random((4, 3, 8, 8), "f"))
    options = ["--emit", "graph", "-Os", "--schedule-for", "avx512-vnni"]
    graph = nnc(save(cnn()), *INT8, *options)
    layers = re.findall(r"= contract .*: i32\[batch.*@(\w+):", graph)
    assert set(layers) >= {"first", "wide", "grouped", "pooled", "up"}, graph


def test_sizes_come_from_the_samples():
    _, report = calibrated(
        cnn(("h", "w")), rng.random((8, 3, 9, 12), "f"), "--max=h=9", "--max=w=12"
    )
    assert "int8: 5 of 6 layers" in report, report
    assert moved(rng.random((2, 3, 14, 5), "f")) < 0.04


def test_the_batch_need_not_be_first():
    x = random(9, 20, 32)
    _, report = calibrated(mlp(shape=(9, "batch", 32)), x)
    assert "int8: 2 of 2 layers" in report, report
    assert moved(x) < 0.03


def test_a_layer_that_would_lose_accuracy_stays_float():
    """One feature is in other units, and would leave the rest a few steps."""
    units = np.float32([500, *[1] * 31])
    x = random(60, 32) * units
    _, report = calibrated(mlp(weights(32, 32) / units[:, None]), x)
    assert "to keep the accuracy: one\n" in report, report
    assert "int8: 1 of 2 layers" in report, report
    assert moved(x) < 0.02


def test_the_bias_makes_up_for_rounded_weights():
    """One large weight makes the others round to zero. Their inputs are all near 1."""
    w = np.full((64, 16), 0.003, "f") * rng.choice([-1, 1], 16).astype("f")
    w[0] = 1
    x = 1 + random(50, 64) / 20
    x[:, 0] = rng.random(50)
    _, report = calibrated(model([node("MatMul", "x w", "y")], {"x": ("N", 64)}, {"w": w}), x)
    assert "int8: 1 of 1 layers" in report, report
    assert moved(x) < 0.02


def test_bad_samples_do_not_spoil_the_ranges():
    clean = random(40, 32)
    wild = np.concatenate([clean, np.zeros((80, 32), "f")])
    wild[3, 5], wild[7], wild[11, 0], wild[12, 1], wild[13] = 1e7, -9999, np.nan, np.inf, 3e38
    _, report = calibrated(mlp(), wild)
    assert "int8: 2 of 2 layers" in report, report
    assert re.search(r"far outside the other samples: \D*3\D*7\D*12\D*13\n", report), report
    assert moved(clean) < 0.02


def test_data_without_information():
    _, report = calibrated(mlp(), np.zeros((3, 32), "f"))
    assert "only zeros: one, two\n" in report, report
    assert moved(random(5, 32)) < 1e-6

    constant = np.full((3, 32), 7, "f")
    _, report = calibrated(mlp(), constant)
    assert "int8: 2 of 2 layers" in report, report
    assert moved(constant) < 0.02

    graph, report = calibrated(mlp(), np.full((3, 32), np.nan, "f"))
    assert not graph
    assert "'y' is NaN or infinite for all of the calibration data" in report, report


def test_classes_are_judged_by_their_scores():
    _, report = calibrated(mlp(ending=[node("ArgMax", "scores", "y", axis=1)]), random(30, 32))
    assert 0.002 < reported(report) < 0.03, report
    assert re.search(r"and (2\d|30) kept their top score", report), report


def test_an_output_keeps_its_floats():
    nodes = [node("Tanh", "x", "features"), node("MatMul", "features w", "y")]
    x = random(20, 32)
    calibrated(model(nodes, {"x": ("N", 32)}, {"w": weights(32, 16)}, ["features", "y"]), x)
    features, _ = run("model.onnx", [x], *INT8, outputs=2)
    np.testing.assert_allclose(features, np.tanh(x), atol=1e-6)


def test_external_weights_give_the_same_results():
    x = random(20, 32)
    calibrated(mlp(), x)
    nnc("model.onnx", *INT8, "-o", "model.o", "--external-weights", "model.safetensors")
    [loaded] = run("model.onnx", [x], *INT8, "--weights", "model.safetensors")
    np.testing.assert_array_equal(loaded, run("model.onnx", [x], *INT8)[0])
    assert Path("model.o").exists()


def test_quantised_weights_are_left_alone():
    nodes = [node("DequantizeLinear", "q scale", "w"), node("MatMul", "x w", "y")]
    stored = {"q": rng.integers(-127, 128, (32, 32), np.int8), "scale": 0.01}
    _, report = calibrated(model(nodes, {"x": ("N", 32)}, stored), random(4, 32))
    assert "int8: 0 of 0 layers" in report, report


run_tests()
