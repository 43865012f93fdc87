"""Writes small weights files and ONNX models."""

import json
import struct
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper


def save_safetensors(path, tensors):
    header, data = {}, b""
    for name, values in tensors.items():
        array = np.array(values, np.float32)
        offsets = [len(data), len(data) + array.nbytes]
        header[name] = {"dtype": "F32", "shape": array.shape, "data_offsets": offsets}
        data += array.tobytes()
    text = json.dumps(header).encode()
    Path(path).write_bytes(struct.pack("<Q", len(text)) + text + data)


def save_onnx(path, matrix, location):
    """A model that multiplies by `matrix`, which is stored beside it in the file `location`."""
    matrix = np.array(matrix, np.float32)
    x, y = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", size])
        for name, size in zip("xy", matrix.shape, strict=True)
    )
    product = helper.make_node("MatMul", ["x", "matrix"], ["y"])
    graph = helper.make_graph([product], "g", [x], [y], [numpy_helper.from_array(matrix, "matrix")])
    model = helper.make_model(graph)
    onnx.save(model, path, save_as_external_data=True, location=location, size_threshold=0)
