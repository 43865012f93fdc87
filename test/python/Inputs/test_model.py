import os
import pickle
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import pytest
from models import DENSE, WEIGHTS, counting, dense, onnx_model
from numpy.testing import assert_array_equal

import nnc

PAIR = b"""net pair(a: [batch, 2, 3], b: [batch, 1]) {
  sums = sum(a, 2) * b
  minus = 0 - a
  (sums, minus)
}"""
SUMS = "sums(float[n, length] x) => (float[n, 1] y) { y = ReduceSum(x, axes) }"


def sums():
    return onnx_model(SUMS, axes=np.int64([1]))


def entries(cache):
    return {path: path.stat().st_ino for path in cache.iterdir()}


class Lent:
    """Shows an array by DLPack alone."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)


def test_any_count():
    model = nnc.compile(DENSE, weights=WEIGHTS)
    assert model.inputs == (("x", np.float32, ("batch", 3)),)
    for count in 1, 3, 0, 4, 200, 2:
        assert_array_equal(model(counting(count, 3)), dense(counting(count, 3)), strict=True)


def test_arguments_by_position_and_name():
    model = nnc.compile(PAIR)
    a, b = counting(3, 2, 3), counting(3, 1)
    for total, minus in model(a, b), model(a, b=b), model(b=b, a=a):
        assert_array_equal(total, a.sum(2) * b)
        assert_array_equal(minus, -a)


def test_arrays_are_converted():
    model = nnc.compile(DENSE, weights=WEIGHTS)
    x = counting(3, 3)
    unaligned = np.frombuffer(b"." + x.tobytes(), np.float32, offset=1).reshape(3, 3)
    for given in x.tolist(), np.asfortranarray(x), x.astype(">f4"), x.astype(np.int32), unaligned:
        assert_array_equal(model(given), dense(x))
    assert_array_equal(model(x[::-2]), dense(x[::-2]))


@pytest.mark.parametrize("lend", [np.asarray, Lent])
def test_inputs_are_not_copied(lend):
    x = counting(1, 1 << 18)
    model = nnc.compile(sums(), max={"length": x.size})
    tracemalloc.start()
    y = model(lend(x))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert y == x.sum() and peak < x.nbytes / 10


@pytest.mark.parametrize("dtype", ["float16", "double", "int8", "uint8", "int32", "int64", "bool"])
def test_types(dtype):
    graph = f"t({dtype}[2, 3] x) => ({dtype}[3, 2] y) {{ y = Transpose(x) }}"
    x = counting(2, 3, dtype=dtype)
    assert_array_equal(nnc.compile(onnx_model(graph))(x), x.T, strict=True)


def test_tensors_without_a_batch_keep_their_shapes():
    graph = """g(float[n, 3] x, float[3] b, float s) => (float[n, 3] y, float[3] c) {
      y = Add(x, b)  c = Mul(b, s) }"""
    model = nnc.compile(onnx_model(graph))
    for count in 1, 2, 9:
        y, c = model(counting(count, 3), counting(3), 2.0)
        assert_array_equal(y, counting(count, 3) + counting(3), strict=True)
        assert_array_equal(c, 2 * counting(3), strict=True)


def test_bounds_double(cache):
    model = nnc.compile(sums())
    for length in range(1, 129):
        x = counting(2, length)
        assert_array_equal(model(x), x.sum(1, keepdims=True))
    assert len(entries(cache)) == 4  # For 16, 32, 64 and 128.


def test_samples_that_mix():
    graph = "g(float[n, 3] x) => (float[3] y) { y = ReduceSum<keepdims=0>(x, axes) }"
    model = nnc.compile(onnx_model(graph, axes=np.int64([0])))
    for count in 1, 5, 40, 2:
        assert_array_equal(model(counting(count, 3)), counting(count, 3).sum(0))


def test_state():
    graph = "g(float[n, 2] x, float[n, 2] h) => (float[n, 2] y, float[n, 2] next) {"
    model = nnc.compile(onnx_model(graph + "next = Add(x, h) y = Neg(next) }"), state={"h": "next"})
    x = counting(5, 2)
    assert_array_equal([model(x), model(x)], [-x, -2 * x])
    model.reset(1)
    assert_array_equal(model(x), -x * [[3], [1], [3], [3], [3]])
    model.reset()
    assert_array_equal(model(x), -x)


def test_a_stream():
    net = b"net n(x: [batch, 1, time]) { x |> c: conv(1, 2) }"
    weights = {"c.weight": [[[1, 1]]], "c.bias": [0]}
    model = nnc.compile(net, weights=weights, stream="time", max={"time": 4})
    assert_array_equal(model([[[1, 2, 3]]]), [[[0, 3, 5]]])
    with pytest.raises(nnc.Error, match="compiled for 1 to 4"):
        model(counting(1, 1, 5))
    assert_array_equal(model([[[4, 5]]]), [[[7, 9]]])


def test_threads_call_while_bounds_grow():
    model = nnc.compile(sums(), threads=2)
    inputs = [counting(1 + i % 5, 1 + i % 30) for i in range(300)]
    with ThreadPoolExecutor(4) as pool:
        for x, y in zip(inputs, pool.map(model, inputs), strict=True):
            assert_array_equal(y, x.sum(1, keepdims=True))


def test_a_call_releases_the_gil():
    # With no forced switches, this thread runs again only if the other one lets go.
    model, x, calls = nnc.compile(sums(), max={"length": 1 << 18}), counting(3, 1 << 18), []
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    seen = []

    def call_until_seen():
        while not seen and len(calls) < 100_000:
            calls.append(model(x))

    with ThreadPoolExecutor(1) as pool:
        pool.submit(call_until_seen)
        seen.append(len(calls))
    sys.setswitchinterval(interval)
    assert seen[0] < 100_000


def test_the_child_of_a_fork_computes():
    model = nnc.compile(DENSE, weights=WEIGHTS, threads=2, batch=64)
    x = counting(1000, 3)
    model(x)
    if (child := os.fork()) == 0:
        os._exit(0 if np.array_equal(model(x), dense(x)) else 1)
    assert os.waitpid(child, 0)[1] == 0


def save_scaling(factor):
    model = onnx_model(
        "g(float[n, k] x) => (float[n, k] y) { y = Mul(x, f) }", f=np.float32([factor])
    )
    Path("m.data").unlink(missing_ok=True)
    onnx.save(model, "m.onnx", save_as_external_data=True, location="m.data", size_threshold=0)


def test_a_model_keeps_its_files_and_compiling_again_reads_them():
    save_scaling(2)
    old = nnc.compile("m.onnx")
    assert old([[1]]) == 2
    save_scaling(3)
    assert nnc.compile("m.onnx")([[1]]) == 3
    Path("m.onnx").unlink()
    Path("m.data").unlink()
    for model in old, pickle.loads(pickle.dumps(old)):
        assert_array_equal(model(counting(1, 50)), 2 * counting(1, 50))


def test_a_net_keeps_the_files_that_it_uses():
    Path("nets").mkdir()
    Path("nets/n.net").write_text('use "../blocks.net"\nnet n(x: [batch, k]) { x |> scaled }')
    models = []
    for factor in 2, 3:
        Path("blocks.net").write_text(f"block scaled(x) {{ x * {factor} }}")
        models.append(nnc.compile("nets/n.net"))
    assert [model([[1]]) for model in models] == [2, 3]


def test_new_weights_reuse_the_code(cache):
    nnc.compile(DENSE, weights=WEIGHTS)
    before = entries(cache)
    negated = {name: -x for name, x in WEIGHTS.items()}
    model = pickle.loads(pickle.dumps(nnc.compile(DENSE, weights=negated)))
    assert_array_equal(model(counting(2, 3)), -dense(counting(2, 3)))
    assert entries(cache) == before
    nnc.compile(DENSE, weights=WEIGHTS, O=0)
    assert len(entries(cache)) == 2


def test_another_process_finds_the_code(cache):
    nnc.compile(PAIR)
    before = entries(cache)
    subprocess.run([sys.executable, "-c", f"import nnc; nnc.compile({PAIR})"], check=True)
    assert entries(cache) == before


def test_the_cache_may_be_damaged_full_or_missing(cache, monkeypatch):
    def check(**options):
        model = nnc.compile(DENSE, weights=WEIGHTS, **options)
        assert_array_equal(model(counting(1, 3)), dense(counting(1, 3)))

    check()
    (entry,) = entries(cache)
    whole = entry.read_bytes()
    entry.write_bytes(whole[:-100])
    check()
    assert entry.read_bytes() == whole

    os.utime(entry, (0, 0))
    (cache / "notes").write_bytes(2 * whole)
    monkeypatch.setenv("NNC_CACHE_BYTES", str(len(whole) * 3 // 2))
    check(O="s")
    assert not entry.exists() and len(entries(cache)) == 2

    monkeypatch.setenv("NNC_CACHE_DIR", str(cache / "notes"))
    check()


def test_save_writes_what_the_command_does():
    onnx.save(sums(), "sums.onnx")
    model = nnc.compile("sums.onnx")
    with pytest.raises(nnc.Error, match="--max length=N"):
        model.save("saved.o")
    model.save("saved.o", max={"length": 9})
    subprocess.run(["nnc", "sums.onnx", "--max", "length=9", "-o", "made.o"], check=True)
    assert Path("saved.o").read_bytes() == Path("made.o").read_bytes()
    assert "SUMS_LENGTH_MAX 9" in Path("saved.h").read_text()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: m(counting(1, 2, 3)), "expected 'a', 'b', but got 1 by position"),
        (lambda m: m(a=1, c=2), "expected 'a', 'b', but got 'a', 'c'"),
        (lambda m: m(counting(2, 3), [[1]]), r"'a' must be \[batch, 2, 3\], but is \[2, 3\]"),
        (lambda m: m(counting(2, 2, 3), counting(3, 1)), r"\[batch, 1\], batch=2, but is \[3, 1\]"),
        (lambda m: m(counting(1, 2, 3), [["one"]]), "'b' must be float32"),
        (lambda m: m(counting(1, 2, 3), None), "'b' must be float32"),
    ],
)
def test_wrong_calls(call, message):
    with pytest.raises(nnc.UsageError, match=message):
        call(nnc.compile(PAIR))


def test_wrong_indices_and_sizes():
    graph = "g(int32[n, k] i) => (float[n, k] y) { y = Gather(table, i) }"
    model = nnc.compile(onnx_model(graph, table=np.float32([5, 6, 7])))
    for wrong, message in [
        ([[3]], "index"),
        ([[1 << 32]], "values that int32 does not hold"),
        ([[1.5]], "must be int32"),
        (np.zeros((1, 0), np.int32), "the size 'k' is 0"),
    ]:
        with pytest.raises(nnc.Error, match=message):
            model(wrong)
    assert_array_equal(model([[2, 0]]), [[7, 5]])


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("missing.onnx", {}, "missing.onnx"),
        (b"\x08\xff", {}, "^model.onnx is damaged"),
        (b"net n(x: [batch, 3]) { x |> rellu }", {}, "rellu"),
        (3, {}, "a model is a path"),
        (DENSE, {}, "does not carry its weights"),
        (DENSE, {"weights": "missing.safetensors"}, "missing.safetensors"),
        (DENSE, {"weights": {"fc.bias": [1, 2]}}, r"'fc.weight' \[2, 3\] is missing"),
        (PAIR, {"bach": 2}, "there is no option 'bach'"),
        (PAIR, {"batch": 0}, "--batch takes a whole number"),
        (PAIR, {"max": {"length": 3}}, "no size 'length'"),
    ],
)
def test_wrong_models_and_options(model, options, message):
    with pytest.raises(nnc.Error, match=message):
        nnc.compile(model, **options)


def test_int8_is_calibrated_once(tmp_path):
    net = b"net wide(x: [batch, length, 32]) { x |> fc: linear(32, bias=false) }"
    rng = np.random.default_rng(0)
    w, x = rng.normal(size=(32, 32)), rng.random((6, 9, 32), np.float32)
    options = {"weights": {"fc.weight": w}, "precision": "int8"}
    model = nnc.compile(net, calibrate=x, **options)
    y = model(x[:1, :2])
    assert 0 < abs(y - x[:1, :2] @ w.T).max() < 0.1

    # Larger sizes, a pickle and an object need neither the data nor another calibration.
    np.save("samples.npy", x)
    from_file = nnc.compile(net, calibrate=tmp_path / "samples.npy", **options)
    os.remove("samples.npy")
    assert_array_equal(from_file(x), model(x))
    assert_array_equal(pickle.loads(pickle.dumps(from_file))(x)[:1, :2], y)
    from_file.save("wide.o", max={"length": 9})

    # Other data gives other code, not the cached one.
    assert (nnc.compile(net, calibrate=x * 2, **options)(x[:1, :2]) != y).any()
    with pytest.raises(nnc.UsageError, match="int8 is for inference"):
        nnc.Trainer(net, precision="int8")
