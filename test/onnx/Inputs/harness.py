"""Builds small ONNX models and runs them through nnc."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from compare import relative_error
from onnx import helper, numpy_helper

DEVICE = os.environ.get("NNC_TEST_DEVICE", "cpu")
rng = np.random.default_rng(0)


class Refused(Exception):
    """nnc exited with status 1."""


def random(*shape):
    return rng.standard_normal(shape).astype(np.float32)


def node(operator, inputs, outputs, name=None, **attributes):
    """Inputs and outputs are lists of names, or names between spaces with "_" for one left out."""

    def names(given):
        return [n if n != "_" else "" for n in given.split()] if isinstance(given, str) else given

    return helper.make_node(operator, names(inputs), names(outputs), name, **attributes)


def stored(name, values):
    array = np.asarray(values)
    return numpy_helper.from_array(array.astype("f") if array.dtype == float else array, name)


def port(name, given):
    """`given` is a shape of float32, a pair of a type's name and a shape, or an array."""
    if isinstance(given, np.ndarray):
        given = (given.dtype.name, given.shape)
    is_typed = isinstance(given, tuple) and len(given) == 2 and not np.isscalar(given[1])
    dtype, shape = given if is_typed else ("float32", given)
    return helper.make_tensor_value_info(
        name, numpy_helper.from_array(np.zeros((), dtype)).data_type, shape
    )


def graph(nodes, inputs=None, initializers=None, outputs=("y",)):
    """`inputs` maps names to what `port` takes. In a shape, a string is a symbolic axis."""
    return helper.make_graph(
        nodes,
        "test",
        [port(name, given) for name, given in (inputs or {}).items()],
        [port(name, None) for name in outputs],
        [stored(name, values) for name, values in (initializers or {}).items()],
    )


def model(nodes, inputs, initializers=None, outputs=("y",), opset=17):
    return helper.make_model(
        graph(nodes, inputs, initializers, outputs), opset_imports=[helper.make_opsetid("", opset)]
    )


def save(proto, path="model.onnx"):
    Path(path).write_bytes(proto.SerializeToString())
    return path


def nnc(*arguments):
    """The standard output. Any failure but a refusal is an error."""
    result = subprocess.run(
        ["nnc", *map(str, arguments)], capture_output=True, text=True, check=False
    )
    if result.returncode == 1:
        raise Refused(result.stderr)
    assert result.returncode == 0, f"exit status {result.returncode}: {result.stderr}"
    return result.stdout


def run(path, inputs, *options, outputs=1):
    with tempfile.TemporaryDirectory(dir=".") as folder:
        arguments = []
        for index, values in enumerate(inputs):
            np.save(f"{folder}/in{index}.npy", values)
            arguments += ["--input", f"{folder}/in{index}.npy"]
        results = [f"{folder}/out{index}.npy" for index in range(outputs)]
        for result in results:
            arguments += ["-o", result]
        nnc("run", path, "--threads", 1, "--device", DEVICE, *arguments, *options)
        return [np.load(result) for result in results]


def assert_close(actual, expected, tolerance=1e-5):
    assert actual.shape == expected.shape, f"shape {actual.shape}, expected {expected.shape}"
    assert (error := relative_error(actual, expected)) <= tolerance, f"error {error:.3g}"


def check(proto, inputs, expected, *options):
    """`expected` has an array for each output."""
    actual = run(save(proto), inputs, *options, outputs=len(expected))
    for pair in zip(actual, expected, strict=True):
        assert_close(*pair)


def graph_of(proto, *options):
    """The printed graph, straight after import unless the options say otherwise."""
    return nnc(save(proto), "--emit", "graph", *(options or ["--passes", ""]))


def refusal(path, *options):
    try:
        nnc(path, "--emit", "graph", *options)
    except Refused as refused:
        return str(refused)
    raise AssertionError(f"{path} was accepted")


def assert_refused(proto, *phrases, options=()):
    message = refusal(save(proto), *options)
    for phrase in phrases:
        assert phrase in message, f"{phrase!r} is not in {message!r}"


def run_tests():
    """Calls the main module's test functions, or those that the command line names."""
    for name, test in list(vars(sys.modules["__main__"]).items()):
        if name.startswith("test_") and name in (sys.argv[1:] or [name]):
            print(name, flush=True)
            test()
