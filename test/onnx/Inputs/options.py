"""--cut and --set, and refusals that offer them."""

import shlex

import numpy as np
from harness import assert_refused, check, model, nnc, node, random, refusal, run_tests, save

X, W = random(2, 3), random(3, 4)


def detector(inputs=None):
    nodes = [
        node("MatMul", "x w", ["boxes (raw)"], "/head"),
        node("Sigmoid", ["boxes (raw)"], "scores"),
        node("NonMaxSuppression", ["boxes (raw)", "scores", "most"], "kept", "/nms"),
        node("Mul", "kept gain", "y"),
    ]
    inputs = inputs or {"x": ["N", 3]}
    return model(nodes, {**inputs, "most": ("int64", [1])}, {"w": W, "gain": random(4)})


def test_the_cuts_that_a_refusal_offers_work():
    message = refusal(save(detector()))
    assert "unsupported operator NonMaxSuppression" in message
    offer = message.splitlines()[-1].split("To compile what comes before these, add ")[1]
    assert offer == "--cut 'boxes (raw)' --cut scores", offer
    check(detector(), [X], [X @ W, 1 / (1 + np.exp(-X @ W))], *shlex.split(offer))


def test_a_refusal_names_the_missing_bounds():
    proto = detector({"x": ["N", "height", "width", 3]})
    assert_refused(proto, "its largest value: --max width=N\n", options=["--max", "height=9"])


def test_a_cut_that_names_nothing():
    assert_refused(detector(), "no node or tensor", "mean 'scores'", options=["--cut", "score"])


def test_weights_of_the_whole_model_fit_a_part():
    nodes = [node("MatMul", "x w", "h"), node("Mul", "h gain", "y")]
    proto = model(nodes, {"x": [1, 3]}, {"w": W, "gain": random(4)})
    np.save("x.npy", X)
    np.save("y.npy", random(2, 4))
    data = ["--data", "x.npy", "--labels", "y.npy", "--loss", "mse"]
    nnc("train", save(proto), *data, "--epochs", 1, "--lr", 1e-20, "-o", "all.safetensors")
    check(proto, [X], [X @ W], "--cut", "h", "--weights", "all.safetensors")


def test_set_gives_a_shape():
    proto = model([node("Reshape", "x to", "y")], {"x": ["N", 6], "to": ("int64", ["rank"])})
    x = random(2, 6)
    check(proto, [x], [x.reshape(2, 3, 2)], "--set", "to=0,3,2")


def test_one_number_fills_an_input():
    shape = ["N", "length"]
    proto = model([node("Concat", "x z", "y", axis=1)], {"x": shape, "z": shape})
    check(proto, [X], [np.concatenate([X, np.full_like(X, 2.5)], 1)], "--set", "z=2.5")


def test_settings_that_do_not_fit():
    proto = model([node("Gather", "x at", "y", axis=1)], {"x": ["N", 3], "at": ("int32", [2])})
    for setting, phrase in [
        ("where=1", '--set names "where", but the model\'s inputs are "x", "at"'),
        ("at=1,2,0", "--set gives 3 numbers, but the shape is [2]"),
        ("at=0.5", "--set gives 0.5, which the type i32 does not hold"),
        ("at=3", "the index 3 is outside an axis of 3 elements"),
    ]:
        assert_refused(proto, phrase, options=["--set", setting])


run_tests()
