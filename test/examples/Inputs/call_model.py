#!/usr/bin/python3
"""Calls a compiled model on NumPy arrays, with nothing but ctypes.

nnc lenet5.net --weights lenet5.safetensors -o lenet5.so
python/call_model.py lenet5.so lenet5 images.npy
"""

import sys
from ctypes import CDLL, POINTER, Structure, c_char_p, c_int32, c_int64, c_size_t, c_uint32
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray


class Tensor(Structure):
    """struct nnc_tensor, of <nnc/abi.h>."""

    _fields_ = [
        ("name", c_char_p),
        ("shape", POINTER(c_int64)),
        ("size", c_size_t),
        ("rank", c_int32),
        ("type", c_int32),
    ]


class Description(Structure):
    """The start of struct nnc_model."""

    _fields_ = [
        ("version", c_uint32),
        ("name", c_char_p),
        ("input_count", c_size_t),
        ("inputs", POINTER(Tensor)),
        ("output_count", c_size_t),
        ("outputs", POINTER(Tensor)),
    ]


class Model:
    """A library with embedded weights. `name` is the prefix of its symbols."""

    def __init__(self, path: Path, name: str) -> None:
        library = CDLL(str(path.resolve()))
        model = Description.in_dll(library, f"{name}_model")
        self.input_shapes = [t.shape[: t.rank] for t in model.inputs[: model.input_count]]
        self.output_shapes = [t.shape[: t.rank] for t in model.outputs[: model.output_count]]
        self._infer = library[f"{name}_infer"]
        self._weights = library[f"{name}_weights"]
        workspace_bytes = library[f"{name}_workspace_bytes"]
        workspace_bytes.restype = c_size_t
        self._workspace_bytes = workspace_bytes(1)

    def __call__(self, *batches: ArrayLike) -> list[NDArray[np.float32]]:
        """Takes an array of samples for each input, and returns one for each output."""
        inputs = [np.ascontiguousarray(batch, np.float32) for batch in batches]
        count = len(inputs[0])
        expected = [(count, *shape) for shape in self.input_shapes]
        if (shapes := [array.shape for array in inputs]) != expected:
            raise ValueError(f"expected the shapes {expected}, but got {shapes}")

        outputs = [np.empty((count, *shape), np.float32) for shape in self.output_shapes]
        # With a workspace for each call, several Python threads can compute at once.
        workspace = np.empty(self._workspace_bytes, np.uint8)
        buffers = [array.ctypes for array in [*inputs, *outputs, workspace]]
        status = self._infer(
            self._weights, c_size_t(count), *buffers, c_size_t(workspace.size), None
        )
        if status != 0:
            raise RuntimeError(f"the model returned the error code {status}")
        return outputs


if __name__ == "__main__":
    path, name, *files = sys.argv[1:]
    for output in Model(Path(path), name)(*map(np.load, files)):
        print(output)
