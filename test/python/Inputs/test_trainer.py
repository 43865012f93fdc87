import subprocess
import sys

import numpy as np
import pytest
from models import DENSE, WEIGHTS, counting, dense, onnx_model
from numpy.testing import assert_allclose, assert_array_equal, assert_equal

import nnc

TEXT = b"""net text(ids: int32[batch, length]) {
  mean(ids |> table: embedding(23, 4), 1) |> fc: linear(2)
}"""


def test_a_step_follows_the_gradient():
    trainer = nnc.Trainer(DENSE, weights=WEIGHTS, loss="mse", optimizer="sgd", lr=0.5)
    trainer.set_learning_rate(0.01)
    x, y = counting(4, 3), counting(4, 2)
    errors = dense(x) - y
    assert trainer.step(x, y) == pytest.approx((errors**2).mean())
    state = trainer.state_dict()
    assert_allclose(state["fc.weight"], WEIGHTS["fc.weight"] - 0.01 * errors.T @ x / 4, 1e-5)
    assert_allclose(state["fc.bias"], WEIGHTS["fc.bias"] - 0.01 * errors.sum(0) / 4, 1e-5)

    trainer.save("dense.safetensors")
    for infer in trainer.predict, nnc.compile(DENSE, weights="dense.safetensors"):
        assert_allclose(infer(x), dense(x, state), 1e-5)
    trainer.load_state_dict(WEIGHTS)
    assert_equal(trainer.state_dict(), WEIGHTS)
    assert not np.array_equal(state["fc.bias"], WEIGHTS["fc.bias"])


def test_failures_change_nothing():
    trainer = nnc.Trainer(DENSE, weights=WEIGHTS, loss="cross_entropy", batch=2)
    for call, message in [
        (lambda: trainer.step(counting(2, 3), [0, 2]), "the classes are 0 to 1"),
        (lambda: trainer.step(counting(2, 3), [0.0, 1.0]), "must be int32"),
        (lambda: trainer.step(counting(2, 3), [0]), "batch=2"),
        (lambda: trainer.step(counting(3, 3), [0, 1, 0]), "takes 1 to 2 samples, not 3"),
        (lambda: trainer.step(np.full((1, 3), np.nan), [0]), "NaN"),
        (lambda: trainer.step(counting(2, 3)), "got 1 by position"),
        (lambda: trainer.load_state_dict({**WEIGHTS, "fc.bias": [1]}), "'fc.bias' is"),
        (lambda: trainer.set_learning_rate(-1), "learning"),
    ]:
        with pytest.raises(nnc.Error, match=message):
            call()
    assert_equal(trainer.state_dict(), WEIGHTS)


def test_growing_bounds_keep_the_optimizer():
    options = {"loss": "cross_entropy", "lr": 0.1, "batch": 2, "seed": 3}
    growing, roomy = nnc.Trainer(TEXT, **options), nnc.Trainer(TEXT, max={"length": 32}, **options)
    with pytest.raises(nnc.UsageError, match="max={'length': N}"):
        growing.state_dict()
    growing.set_learning_rate(0.05)
    roomy.set_learning_rate(0.05)
    for length in 3, 9, 30, 4:
        batch = counting(2, length, dtype=np.int64), [1, 0]
        assert growing.step(*batch) == pytest.approx(roomy.step(*batch), 1e-5)
    assert_allclose(growing.state_dict()["fc.weight"], roomy.state_dict()["fc.weight"], 1e-4)


def test_checkpoints():
    first, second = (nnc.Trainer(DENSE, loss="mse", seed=seed) for seed in (1, 2))
    batch = counting(4, 3), counting(4, 2)
    first.step(*batch)
    first.save_checkpoint("checkpoint")
    second.restore_checkpoint("checkpoint")
    assert first.step(*batch) == second.step(*batch)
    assert_equal(first.state_dict(), second.state_dict())


def test_freeze_and_reset_in_an_onnx_model():
    graph = "g(float[n, 3] x) => (float[n, 2] y) { y = Gemm<transB=1>(x, w, b) }"
    model = onnx_model(graph, w=WEIGHTS["fc.weight"], b=WEIGHTS["fc.bias"])
    trainer = nnc.Trainer(model, loss="mse", freeze="w", reset=["b"])
    before = trainer.state_dict()
    assert abs(before["b"]).max() < 1
    trainer.step(counting(4, 3), counting(4, 2))
    assert_array_equal(trainer.state_dict()["w"], WEIGHTS["fc.weight"])
    assert not np.array_equal(trainer.state_dict()["b"], before["b"])


def test_measure():
    trainer = nnc.Trainer(b"net n(x: [batch, 3]) { x |> s: standardize |> linear(1) }", loss="mse")
    x, y = counting(100, 3), counting(100)
    with pytest.raises(nnc.Error, match="comes from the training data"):
        trainer.step(x[:8], y[:8])
    trainer.measure(x, y)
    assert_allclose(trainer.state_dict()["s.mean"], x.mean(0), 1e-5)
    assert np.isfinite(trainer.step(x[:8], y[:8]))


def test_the_example(examples):
    script = examples / "python" / "train_and_run.py"
    printed = subprocess.check_output([sys.executable, script], text=True)
    assert float(printed.split("accuracy ")[1]) > 0.95
