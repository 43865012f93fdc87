"""Runs ONNX's own test cases, of those whose inputs and outputs are tensors of numbers.

    python conformance.py [FOLDER [PATTERN ...]]

Without arguments it runs those of Debian's libonnx-testdata, and checks how many pass. FOLDER holds
other cases, such as backend/test/data/node in the onnx package up to 1.21, and a PATTERN picks some
by name. With ONNXRUNTIME=1 in the environment, cases that ONNX Runtime fails are left out.
"""

import os
import re
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
from harness import Refused, run, save
from onnx import TensorProto, numpy_helper

DEBIAN = Path("/usr/share/libonnx-testdata/data")
SUITES = ["node", "pytorch-converted", "pytorch-operator"]
TYPES = "FLOAT FLOAT16 DOUBLE BOOL INT8 INT16 INT32 INT64 UINT8 UINT16 UINT32 UINT64"
SET_ASIDE = {
    # The answers are random.
    "test_training_dropout",
    "test_training_dropout_default",
    # The answers contradict the specification's formula, and ONNX Runtime.
    "test_resize_downsample_scales_cubic_align_corners",
    "test_resize_downsample_scales_linear_align_corners",
}
CASE_COUNT = 891
LEAST_PASSES = 836
# An input that must be known when compiling is made a constant if it has at most so many elements.
SMALL = 16


def tensors(folder, kind):
    count = len(list(folder.glob(f"test_data_set_0/{kind}_*.pb")))
    return [onnx.load_tensor(folder / f"test_data_set_0/{kind}_{i}.pb") for i in range(count)]


def inputs_of(folder, model):
    stored = {tensor.name for tensor in model.graph.initializer}
    names = [port.name for port in model.graph.input if port.name not in stored]
    return dict(zip(names, map(numpy_helper.to_array, tensors(folder, "input")), strict=True))


def check(folder, results):
    for actual, tensor in zip(results, tensors(folder, "output"), strict=True):
        answer = numpy_helper.to_array(tensor)
        assert actual.shape == answer.shape, f"shape {actual.shape}, expected {answer.shape}"
        assert actual.dtype == answer.dtype, f"type {actual.dtype}, expected {answer.dtype}"
        if answer.dtype.kind == "f":  # The tolerances of ONNX's own test runner.
            np.testing.assert_allclose(actual, answer, rtol=1e-3, atol=1e-7)
        else:
            np.testing.assert_array_equal(actual, answer)


def peer_passes(folder, model):
    import onnxruntime

    onnxruntime.set_default_logger_severity(4)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    try:
        session = onnxruntime.InferenceSession(model.SerializeToString(), options)
        check(folder, session.run(None, inputs_of(folder, model)))
    except Exception:
        return False
    return True


def is_selected(folder):
    model = onnx.load(folder / "model.onnx")
    numeric = {getattr(TensorProto, name) for name in TYPES.split()}
    ports = [*model.graph.input, *model.graph.output]
    return (
        folder.name not in SET_ASIDE
        and all(port.type.tensor_type.elem_type in numeric for port in ports)
        and (not os.environ.get("ONNXRUNTIME") or peer_passes(folder, model))
    )


def results_of(folder, model, inputs, constants):
    """Inputs become constants as the refusals ask for it."""
    for name in constants:
        model.graph.initializer.append(numpy_helper.from_array(inputs.pop(name), name))
    path = save(model, f"{folder.parent.name}-{folder.name}.onnx")
    try:
        return run(path, list(inputs.values()), outputs=len(model.graph.output))
    except Refused as refused:
        asked = set(re.findall(r"--set '?(\S+)=VALUE", str(refused)))
        if not asked or any(inputs[name].size > SMALL for name in asked):
            raise
        return results_of(folder, model, inputs, asked)


def outcome(folder):
    model = onnx.load(folder / "model.onnx")
    inputs = inputs_of(folder, model)
    empty = [name for name, values in inputs.items() if values.size == 0]
    try:
        check(folder, results_of(folder, model, inputs, empty))
    except Refused as refused:
        print(f"{folder.name} is refused: {refused}", flush=True)
        return "refused"
    except AssertionError as error:
        print(f"{folder.name} is WRONG: {error}", flush=True)
        return "wrong"
    return "passed"


def count(cases):
    cases = list(filter(is_selected, sorted(cases)))
    with ThreadPoolExecutor(2) as pool:
        counts = Counter(pool.map(outcome, cases))
    print(f"of {len(cases)}: {dict(counts)}")
    assert counts["wrong"] == 0
    return counts


if len(sys.argv) > 1:
    count({case for pattern in sys.argv[2:] or ["*"] for case in Path(sys.argv[1]).glob(pattern)})
else:
    # The expanded cases repeat others as compositions, and take most of the time.
    everything = (case for suite in SUITES for case in (DEBIAN / suite).iterdir())
    counts = count(case for case in everything if "_expanded" not in case.name)
    assert counts.total() == CASE_COUNT
    assert counts["passed"] >= LEAST_PASSES
