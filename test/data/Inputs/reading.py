"""Calls nnc-read-data from the tests in this folder."""

import json
import re
import shlex
import struct
import subprocess
import zlib
from pathlib import Path

import numpy as np


def call(arguments):
    command = ["nnc-read-data", *shlex.split(arguments)]
    return subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)


def output(arguments):
    result = call(arguments)
    assert result.returncode == 0, f"{arguments}: {result.stderr}"
    return result.stdout.splitlines()


def samples(arguments):
    """For each sample, the values of each input and label."""
    return [
        [[float(value) for value in tensor.split()] for tensor in re.findall(r"\[(.*?)\]", line)]
        for line in output(arguments)[1:]
    ]


def names(arguments):
    """The names that training would save, which later calls can pass as `--names names.json`."""
    text = output(arguments)[0]
    Path("names.json").write_text(text)
    return json.loads(text)


def inputs(arguments):
    output(arguments + " --npy read.npy")
    return np.load("read.npy")


def png_file(width, height, depth, color_type, rows):
    header = struct.pack(">II5B", width, height, depth, color_type, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in [b"IHDR" + header, b"IDAT" + zlib.compress(rows), b"IEND"]
    )


def refuses(arguments, message):
    result = call(arguments)
    assert result.returncode == 1, f"{arguments}: status {result.returncode}"
    assert message in result.stderr, f"{arguments}: {result.stderr}"
