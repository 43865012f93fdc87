"""Times a call of an ONNX model through nnc's Python interfaces, from C and in ONNX Runtime.

python python_calls.py lenet5.onnx --counts 1 256

It needs the nnc package and onnxruntime. The model has one float input, with the batch first.
"""

import argparse
import json
import statistics
import subprocess
import sys
import timeit
from collections.abc import Callable

import numpy as np
import onnxruntime

import nnc

ROUNDS = 15


def microseconds(calls: dict[str, Callable[[], object]]) -> dict[str, float]:
    """Medians of rounds in which the calls take turns."""
    timers = {name: timeit.Timer(call) for name, call in calls.items()}
    for call in calls.values():
        call()
    repeats = {name: max(timer.autorange()[0] // 4, 1) for name, timer in timers.items()}
    rounds = [{k: timers[k].timeit(n) / n for k, n in repeats.items()} for _ in range(ROUNDS)]
    return {name: 1e6 * statistics.median(times[name] for times in rounds) for name in calls}


def from_c(path: str, count: int, threads: int) -> float:
    options = ["--batch", str(count), "--threads", str(threads), "--json"]
    report = subprocess.check_output([sys.executable, "-m", "nnc", "bench", path, *options])
    return float(json.loads(report)["median_us"])


def compare(path: str, count: int, threads: int) -> dict[str, float]:
    model = nnc.compile(path, batch=count, threads=threads)
    session = nnc.InferenceSession(path, threads=threads)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    peer = onnxruntime.InferenceSession(path, options)
    ((name, _, shape),) = model.inputs
    x = np.random.default_rng(0).random((count, *map(int, shape[1:])), np.float32)
    return {"nnc bench": from_c(path, count, threads)} | microseconds(
        {
            "model(x)": lambda: model(x),
            "InferenceSession": lambda: session.run(None, {name: x}),
            "ONNX Runtime": lambda: peer.run(None, {name: x}),
        }
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--counts", type=int, nargs="+", default=[1, 256])
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args()
    for count in options.counts:
        times = compare(options.model, count, options.threads)
        print(f"{count} samples:", ", ".join(f"{name} {us:.1f} µs" for name, us in times.items()))


if __name__ == "__main__":
    main()
