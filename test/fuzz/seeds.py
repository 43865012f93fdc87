"""Writes the fuzz targets' first inputs, from the project's examples and tests.

Usage: seeds.py FOLDER [FORMAT...]
"""

import gzip
import io
import json
import re
import struct
import sys
from pathlib import Path

import numpy as np

TESTS = Path(__file__).resolve().parent.parent
ROOT = TESTS.parent
LARGEST = 8192
sys.path += [str(TESTS / folder) for folder in ["tools", "random", "onnx/Inputs"]]


def texts(suffix):
    """The files with this suffix, and such parts of the tests that hold several files."""
    found = [path.read_text() for path in sorted(ROOT.glob(f"examples/**/*{suffix}"))]
    for path in sorted(TESTS.rglob("*")):
        if path.suffix in (suffix, ".test"):
            first, *parts = re.split(r"^#--- (.*)\n", path.read_text(), flags=re.MULTILINE)
            for name, text in zip([path.name, *parts[::2]], [first, *parts[1::2]], strict=True):
                if name.endswith(suffix):
                    found.append(text)
    return [re.sub(r"^ *#.*\n", "", text, flags=re.MULTILINE).encode() for text in found]


def net():
    from random_net import Net

    generated = [Net(seed).text().encode() for seed in range(100)]
    return [*texts(".net"), *generated, b'use "used.net"\nnet m(x: [batch, 2]) { x |> twice }\n']


def nnir():
    return texts(".nnir")


def onnx():
    from onnx_seeds import models

    return models()


def safetensors():
    for dtype, size in {"F32": 4, "F64": 8, "F16": 2, "BF16": 2, "I64": 8}.items():
        header = {
            "__metadata__": {"format": "pt"},
            "fc.weight": {"dtype": dtype, "shape": [2, 3], "data_offsets": [0, 6 * size]},
            "fc.bias": {"dtype": "F32", "shape": [], "data_offsets": [6 * size, 6 * size + 4]},
        }
        text = json.dumps(header).encode()
        yield struct.pack("<Q", len(text)) + text + bytes(range(6 * size + 4))


def arrays(types):
    for dtype in types:
        for shape in [(4,), (3, 2), (2, 1, 2, 3)]:
            yield (np.arange(np.prod(shape)) % 2).reshape(shape).astype(dtype)


def npy():
    for array in arrays(["<f2", "<f4", ">f8", "i1", ">i2", "<i8", "u1", "<u4", "?"]):
        for version, order in [((1, 0), "C"), ((2, 0), "F")]:
            file = io.BytesIO()
            np.lib.format.write_array(file, array.copy(order), version)
            yield file.getvalue()


def idx():
    for code, dtype in {8: "u1", 9: "i1", 11: ">i2", 12: ">i4", 13: ">f4", 14: ">f8"}.items():
        for array in arrays([dtype]):
            header = struct.pack(f">xxBB{array.ndim}I", code, array.ndim, *array.shape)
            yield header + array.tobytes()
    yield gzip.compress(header + array.tobytes(), mtime=0)


def main():
    makers = {maker.__name__: maker for maker in [net, nnir, onnx, safetensors, npy, idx]}
    for name in sys.argv[2:] or makers:
        folder = Path(sys.argv[1], name)
        folder.mkdir(parents=True, exist_ok=True)
        for number, content in enumerate(makers[name]()):
            if len(content) <= LARGEST:
                (folder / f"seed{number}").write_bytes(content)


main()
