"""Scan and Loop, against the same loops in NumPy."""

import numpy as np
from harness import assert_refused, check, graph, model, nnc, node, random, run, run_tests, save

STORED = {"W": random(3, 5), "R": random(5, 5) / 2, "zero": 0, "one": 1, "yes": True}
CELL = [
    node("MatMul", "step W", "a"),
    node("MatMul", "h R", "b", name="inner"),
    node("Add", "a b", "sum"),
    node("Tanh", "sum", "next"),
]
AXES = {"x": ["batch", "time", 3], "start": ["batch", 5]}


def body(nodes, inputs, outputs):
    return graph(nodes, dict.fromkeys(inputs.split()), outputs=outputs.split())


def states(x, h):
    return np.stack([h := np.tanh(step @ STORED["W"] + h @ STORED["R"]) for step in x])


def loop(nodes, outputs="go next next", inputs="count yes start"):
    """Over the time of `x`, as PyTorch exports a `for`."""
    steps = body([node("Gather", "x i", "step", axis=1), *nodes], "i go h", outputs)
    nodes = [
        node("Shape", "x", "shape"),
        node("Gather", "shape one", "count"),
        node("Loop", inputs, "y z", body=steps),
    ]
    return model(nodes, AXES, STORED, outputs=("y", "z"))


def test_scan_with_axes_directions_and_two_states():
    nodes = [*CELL, node("Mul", "total fade", "faded"), node("Add", "faded step", "more")]
    scan = node(
        "Scan",
        "start first x fades",
        "y total_out every sums",
        body=body(nodes, "h total step fade", "next more next sum"),
        num_scan_inputs=2,
        scan_input_axes=[-2, 0],
        scan_input_directions=[1, 0],
        scan_output_axes=[1, -1],
        scan_output_directions=[1, 0],
    )
    axes = AXES | {"first": ["batch", 3], "fades": ["time"]}
    proto = model([scan], axes, STORED, outputs=("y", "total_out", "every", "sums"))
    x, start, first, fades = random(4, 6, 3), random(4, 5), random(4, 3), random(6)
    steps, total = x.transpose(1, 0, 2)[::-1], first
    every = states(steps, start)
    for step, fade in zip(steps, fades, strict=True):
        total = total * fade + step
    sums = steps @ STORED["W"] + np.stack([start, *every[:-1]]) @ STORED["R"]
    expected = [every[-1], total, every[::-1].transpose(1, 0, 2), sums.transpose(1, 2, 0)]
    check(proto, [x, start, first, fades], expected, "--max", "time=9", "--batch", 3)


def test_scan_for_one_sample_takes_a_batch():
    steps = body(CELL, "h step", "next")
    scan = node("Scan", "start x", "y", body=steps, num_scan_inputs=1, scan_input_axes=[1])
    x, start = random(4, 6, 3), random(4, 5)
    proto = model([scan], {"x": [1, 6, 3], "start": [1, 5]}, STORED)
    check(proto, [x, start], [states(x.transpose(1, 0, 2), start)[-1]], "--batch", 3)


def test_scan_without_state():
    steps = body([node("Softmax", "step", "soft", axis=0)], "step", "soft W")
    scan = node("Scan", "x", "y z", body=steps, num_scan_inputs=1)
    x = random(4, 3)
    expected = [np.exp(x) / np.exp(x).sum(axis=1, keepdims=True), np.stack([STORED["W"]] * 4)]
    check(model([scan], {"x": [4, 3]}, STORED, outputs=("y", "z")), [x], expected)


def test_loop_counts_the_steps_of_a_call():
    for length in [1, 7]:
        x, start = random(4, length, 3), random(4, 5)
        every = states(x.transpose(1, 0, 2), start)
        check(loop(CELL), [x, start], [every[-1], every], "--max", "time=9", "--batch", 4)


def test_states_of_different_types_stay_exact():
    nodes = [node("Sub", "n i", "fewer"), node("Add", "h h", "twice")]
    steps = body(nodes, "i go n h", "go fewer twice")
    n, x = np.array([2**62 + 1, -(2**62) - 3, 2]), random(2)
    nodes = [node("Loop", "five _ big x", "y z", body=steps)]
    proto = model(nodes, {"big": n, "x": x}, {"five": 5}, outputs=("y", "z"))
    y, z = run(save(proto), [n, x], outputs=2)
    np.testing.assert_array_equal(y, n - 10)
    np.testing.assert_array_equal(z, x * 32)


def test_weights_in_a_body_are_trained():
    steps = body(CELL, "h step", "next")
    scan = node("Scan", "start x", "y", body=steps, num_scan_inputs=1, scan_input_axes=[1])
    x, start = random(64, 3, 3), random(64, 5)
    wanted = states(x.transpose(1, 0, 2), start)[-1]
    for name, values in {"x": x, "start": start, "wanted": wanted}.items():
        np.save(f"{name}.npy", values)
    path = save(model([scan], AXES, {"W": STORED["W"] * 0.7, "R": STORED["R"] * 0.7}))
    data = "--data x.npy --data start.npy --labels wanted.npy --loss mse --threads 1"
    nnc("train", path, *f"{data} --lr 0.02 --epochs 300 -o w.safetensors".split())
    assert abs(run(path, [x, start], "--weights", "w.safetensors")[0] - wanted).max() < 0.02


def test_refusals():
    early = "Loop: a loop that ends by a condition is not supported"
    assert_refused(loop([*CELL, node("Less", "i one", "more")], "more next next"), early)
    assert_refused(loop(CELL, inputs="_ yes start"), early)
    assert_refused(loop(CELL, inputs="zero yes start"), "a loop without steps")
    assert_refused(loop(CELL, inputs="count yes"), "the body needs 2 inputs")
    assert_refused(loop([node("Concat", "h step", "next", axis=1)]), "must keep the type and shape")
    assert_refused(loop([node("Unsqueeze", "h i", "next")]), "changes from step to step")
    lookup = [node("ArgMax", "h", "at", axis=1, keepdims=0), node("Gather", "R at", "next")]
    assert_refused(loop(lookup), "an index that depends on the state")
    inner = node("Loop", "one _ h", "next", body=body([node("Neg", "v", "w")], "j on v", "on w"))
    assert_refused(loop([inner]), "the body cannot hold a loop")
    assert_refused(loop(CELL), "inner", options=["--cut", "inner"])


run_tests()
