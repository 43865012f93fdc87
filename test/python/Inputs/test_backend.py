"""ONNX's own test runner. NNC_ONNX_TESTS replaces the pattern that chooses its cases."""

import os
import re

import numpy as np
import onnx
from numpy.testing import assert_array_equal
from onnx.backend.test import BackendTest

import nnc.backend

CHOSEN = "add|basic_conv|gather_|gemm_all|lstm_def|reshape_(re|neg|one)|slice_neg|top_k$|where"
pattern = re.compile(os.environ.get("NNC_ONNX_TESTS", f"test_({CHOSEN})"))

OnnxBackendNodeModelTest = BackendTest(nnc.backend, __name__).test_cases["OnnxBackendNodeModelTest"]
for name in list(vars(OnnxBackendNodeModelTest)):
    if name.startswith("test_") and not (name.endswith("_cpu") and pattern.match(name[:-4])):
        delattr(OnnxBackendNodeModelTest, name)


def test_run_node():
    node = onnx.helper.make_node("Sub", ["a", "b"], ["c"])
    outputs = nnc.backend.run_node(node, [np.int32([5, 7]), np.int32(2)])
    assert_array_equal(outputs["c"], np.int32([3, 5]), strict=True)
