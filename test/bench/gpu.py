"""Checks and times examples/NAME.net on an NVIDIA GPU, beside PyTorch.

Slow preparations run for all cases at once. Timings run one at a time, with the rest idle.
"""

import argparse
import contextlib
import json
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import nnc_worker
import numpy as np
import report
from case import HERE, Case, Failure
from harness import Measurement, words

CASES = [
    *(f"train:{name}:64" for name in ["mlp", "lenet5", "fashion_cnn", "cifar_vgg", "resnet18"]),
    "train:alexnet:128",
    *(f"infer:{name}:1" for name in ["lenet5", "cifar_vgg", "mobilenet_v2", "squeezenet1_1"]),
    *("infer:resnet18:1", "infer:resnet50:1"),
    *("infer:mobilenet_v2:64", "infer:resnet18:64", "infer:vgg16:16"),
]
TOLERANCES = {"f32": 1e-4, "tf32": 1e-2, "bf16": 5e-2}
# If rounding flips one ReLU in a layer of n, every gradient before it moves by about 1 / sqrt(n).
TRAINING_TOLERANCES = {"f32": 1e-2, "tf32": 1e-1, "bf16": 5e-1}
# In a deep network no engine may meet those, so nnc may also err by a multiple of PyTorch's error.
TIMES_PYTORCHS_ERROR = 5
START = time.monotonic()


def say(text: str) -> None:
    sys.stderr.write(f"[{time.monotonic() - START:3.0f} s] {text}\n")


class PyTorch:
    """A process that runs gpu_torch.py."""

    def __init__(self, mode: str, case: Case) -> None:
        # All of them work at once, so none should take every core.
        threads = {"OMP_NUM_THREADS": "2", "TORCHINDUCTOR_COMPILE_THREADS": "4"}
        self.log = case.folder / "pytorch.log"
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [sys.executable, HERE / "gpu_torch.py", mode, *case.arguments()],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                bufsize=0,
                env=threads | dict(os.environ),
            )

    def ask(self, *request: object, deadline: float) -> Any:
        assert self.process.stdin and self.process.stdout
        timer = threading.Timer(deadline, self.process.kill)
        timer.start()
        try:
            self.process.stdin.write(json.dumps(request).encode() + b"\n")
            answer = json.loads(self.process.stdout.readline())
        except (OSError, ValueError):
            log = self.log.read_text(errors="replace")[-300:]
            raise Failure(f"PyTorch ended, or missed the deadline\n{log}") from None
        finally:
            timer.cancel()
        if "failure" in answer:
            raise Failure(answer["failure"])
        return answer["result"]

    def close(self) -> None:
        self.process.kill()
        self.process.wait()


class Contest:
    """One case, at each precision."""

    def __init__(self, name: str, scratch: Path, options: argparse.Namespace) -> None:
        mode, network, batch = name.split(":")
        self.name, self.options, self.trains = name, options, mode == "train"
        self.case = Case(network, int(batch), scratch / mode)
        self.case.folder.mkdir(parents=True)
        self.pytorch = PyTorch(mode, self.case) if options.checks or options.peers else None
        self.rows = {p: Measurement(f"{mode} {network}", int(batch), 1) for p in options.precisions}
        self.errors: dict[str, dict[str, float]] = {p: {} for p in options.precisions}

    @contextlib.contextmanager
    def attempt(self, task: str, *precisions: str) -> Iterator[None]:
        """A failure is noted, and the rest goes on."""
        try:
            yield
        except (Failure, OSError, ValueError, subprocess.TimeoutExpired) as failure:
            say(f"{self.name} {' '.join(precisions)}: {task} FAILED: {failure}")
            for precision in precisions:
                self.rows[precision].failures[task] = str(failure)

    def ask(self, *request: object) -> Any:
        assert self.pytorch
        return self.pytorch.ask(*request, deadline=self.options.deadline)

    def nnc(self, precision: str, *arguments: object) -> str:
        common = ["--batch", self.case.batch, "--device", "cuda", "--precision", precision]
        loss = ["--loss", "cross_entropy"] if self.trains else []
        command = [str(word) for word in [self.options.nnc, *arguments, *common, *loss]]
        done = subprocess.run(
            command, capture_output=True, errors="replace", timeout=self.options.deadline
        )
        if done.returncode != 0:
            raise Failure(f"nnc {arguments[0]}: status {done.returncode}\n{done.stderr[-1000:]}")
        return done.stdout

    def bench(self, precision: str) -> float:
        flags = ["--json", "--train"] if self.trains else ["--json"]
        printed = self.nnc(precision, "bench", nnc_worker.example(self.case), *flags)
        return json.loads(printed)["median_us"]

    def warm_up(self, precision: str) -> None:
        """Fills the driver's cache of compiled PTX."""
        with self.attempt("nnc", precision):
            self.bench(precision)

    def prepare_pytorch(self) -> None:
        """Also loads PyTorch's GPU libraries, which would otherwise hold up the timings."""
        with self.attempt("check" if self.options.checks else "pytorch", *self.rows):
            for precision, error in self.ask("prepare", list(self.rows)).items():
                self.errors[precision]["pytorch"] = error
            if self.options.checks:
                self.ask("export")
                model = nnc_worker.example_without_dropout(self.case)
                samples = np.fromfile(nnc_worker.input_for(self.case, model), np.float32)
                np.save(self.case.folder / "input.npy", samples.reshape(self.case.shape))
                for precision in self.rows:
                    with self.attempt("check", precision):
                        self.check(model, precision)

    def check(self, model: Path, precision: str) -> None:
        folder = self.case.folder
        result = folder / (f"{precision}.safetensors" if self.trains else f"{precision}.npy")
        files = [model, "--weights", folder / "weights.safetensors", "-o", result]
        if self.trains:
            data = ["--data", folder / "input.npy", "--labels", folder / "labels.npy"]
            step = ["--epochs", 1, "--no-shuffle", "--optimizer", "sgd", "--lr", 1]
            self.nnc(precision, "train", *files, *data, *step)
        else:
            self.nnc(precision, "run", *files, "--input", folder / "input.npy")
        error = self.errors[precision]["nnc"] = self.ask("error_of_file", str(result))
        peers_error = self.errors[precision]["pytorch"]
        outcome = f"error {error:.1e}, PyTorch's {peers_error:.1e}"
        tolerance = (TRAINING_TOLERANCES if self.trains else TOLERANCES)[precision]
        if not error <= max(tolerance, TIMES_PYTORCHS_ERROR * peers_error):
            raise Failure(outcome)
        say(f"{self.name} {precision}: {outcome}")

    def record(self, precision: str, times: dict[str, float]) -> None:
        self.rows[precision].engines |= {name: {"median_us": us} for name, us in times.items()}
        figures = ", ".join(f"{name} {us:,.1f} µs" for name, us in times.items())
        say(f"{self.name} {precision}: {figures}")

    def time_nnc(self) -> None:
        for precision, row in self.rows.items():
            if "nnc" not in row.failures:
                with self.attempt("nnc", precision):
                    self.record(precision, {"nnc": self.bench(precision)})

    def time_pytorch(self, method: str) -> None:
        for precision, row in self.rows.items():
            if "pytorch" not in row.failures:
                with self.attempt("pytorch", precision):
                    self.record(precision, self.ask(method, precision))

    def compile(self) -> None:
        with self.attempt("pytorch", *self.rows):
            self.ask("compile", list(self.rows))


def all_at_once(tasks: list[Callable[[], None]]) -> None:
    with ThreadPoolExecutor(len(tasks)) as pool:
        for future in [pool.submit(task) for task in tasks]:
            future.result()


def hold(contests: list[Contest], options: argparse.Namespace) -> None:
    all_at_once(
        [partial(contest.warm_up, precision) for contest in contests for precision in contest.rows]
        + [contest.prepare_pytorch for contest in contests if contest.pytorch]
    )
    for contest in contests:
        contest.time_nnc()
        if options.peers:
            contest.time_pytorch("time_uncompiled")
    # Last, so that a missed deadline costs nothing else, and cuDNN has been tuned undisturbed.
    if options.peers and options.compile:
        all_at_once([contest.compile for contest in contests])
        for contest in contests:
            contest.time_pytorch("time_compiled")


def print_table(contests: list[Contest], precision: str, options: argparse.Namespace) -> None:
    rows = [contest.rows[precision] for contest in contests]

    def errors_of(engine: str) -> report.Column:
        def cell(row: Measurement) -> str:
            error = contests[rows.index(row)].errors[precision].get(engine)
            wrong = " (wrong)" if engine == "nnc" and "check" in row.failures else ""
            return "failed" if error is None else f"{error:.0e}{wrong}"

        return f"{engine}, error", cell

    peers = ["eager", "graph", *["compiled"] * options.compile] if options.peers else []
    columns = [report.fact(f"{name}, µs", name, "median_us", 1) for name in ["nnc", *peers]]
    columns += [errors_of("nnc"), errors_of("pytorch")] if options.checks else []
    print(f"Precision: {precision}\n")
    report.print_table(
        rows, columns, {"Over eager": ["eager"], "Over best": peers} if peers else {}
    )


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--cases", type=words, default=CASES, help="such as train:mlp:64,infer:resnet18:1")
    add("--precisions", type=words, default=["f32", "tf32"], help="also bf16; default: f32,tf32")
    add("--compile", action="store_true", help="time torch.compile too")
    add("--no-peers", dest="peers", action="store_false", help="time only nnc")
    add("--no-checks", dest="checks", action="store_false", help="leave nnc's results unchecked")
    add("--deadline", type=float, default=90, help="seconds for any one task (default 90)")
    add("--nnc", type=Path, default=nnc_worker.ROOT / "build/bin/nnc", help="the command to time")
    options = parser.parse_args()
    for name in options.cases:
        if not re.fullmatch(r"(train|infer):\w+:[1-9]\d*", name):
            parser.error(f"'{name}' is not train:NETWORK:BATCH or infer:NETWORK:BATCH")
    if not set(options.precisions) <= TOLERANCES.keys():
        parser.error("the precisions are f32, tf32 and bf16")
    return options


def main() -> int:
    options = parse_options()
    with tempfile.TemporaryDirectory() as scratch:
        contests = [Contest(name, Path(scratch), options) for name in dict.fromkeys(options.cases)]
        try:
            hold(contests, options)
        finally:
            for contest in contests:
                if contest.pytorch:
                    contest.pytorch.close()
    for precision in options.precisions:
        print_table(contests, precision, options)
    rows = [row for contest in contests for row in contest.rows.values()]
    return int(any(row.failures.keys() & {"nnc", "check"} for row in rows))


if __name__ == "__main__":
    sys.exit(main())
