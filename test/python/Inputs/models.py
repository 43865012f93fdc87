"""Small models, and data whose arithmetic is exact."""

import numpy as np
import onnx.parser
from onnx import numpy_helper

DENSE = b"net dense(x: [batch, 3]) { x |> fc: linear(2) }"
WEIGHTS = {"fc.weight": np.float32([[1, 2, 3], [0, -1, 4]]), "fc.bias": np.float32([10, 20])}


def dense(x, weights=WEIGHTS):
    return x @ weights["fc.weight"].T + weights["fc.bias"]


def counting(*shape, dtype=np.float32):
    return (np.arange(np.prod(shape)) % 23).astype(dtype).reshape(shape)


def onnx_model(graph, **stored):
    model = onnx.parser.parse_model('<ir_version: 8, opset_import: ["": 17]>' + graph)
    model.graph.initializer.extend(numpy_helper.from_array(x, name) for name, x in stored.items())
    return model
