"""Times engines against each other, each in a process of its own, in alternating rounds.

A worker prints `first` at its first result, writes floats to the file that its command names, and
prints `ready` with a JSON object of facts. Then, for each line of input, it repeats its work for
that many seconds and prints `median` with the microseconds that one call took.
"""

import argparse
import contextlib
import json
import os
import re
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from case import HERE, Case, Failure

# Looser than nnc's own bound, so that a peer that trades accuracy for speed still competes.
PEER_TOLERANCE = 1e-3

Facts = dict[str, float]
# Given the path for its result, a worker's command and what is already known about it.
Launcher = Callable[[Path], tuple[list[object], Facts]]


@dataclass
class Measurement:
    network: str
    batch: int
    threads: int
    engines: dict[str, Facts] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)


class Worker:
    """Stopped between its turns, since an idle engine's threads spin."""

    def __init__(self, launcher: Launcher, stack: contextlib.ExitStack) -> None:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        command, self.facts = launcher(scratch / "result")
        self.log = scratch / "log"
        self.times: list[float] = []
        start = time.perf_counter()
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [str(word) for word in command],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
        stack.callback(self.process.wait)
        stack.callback(self.process.kill)
        self.expect("first")
        self.facts["first_result_seconds"] = time.perf_counter() - start
        self.facts.update(json.loads(self.expect("ready")))
        self.process.send_signal(signal.SIGSTOP)
        self.result = np.fromfile(scratch / "result", np.float32)

    def expect(self, word: str) -> str:
        """Skips whatever else the engine prints."""
        for line in self.process.stdout or []:
            if line.split()[:1] == [word]:
                return line.removeprefix(word)
        log = self.log.read_text(errors="replace")
        raise Failure(f"exited with status {self.process.wait()}\n{log[-2000:]}")

    def take_turn(self, seconds: float) -> None:
        self.process.send_signal(signal.SIGCONT)
        print(seconds, file=self.process.stdin, flush=True)
        self.times.append(float(self.expect("median")))
        self.process.send_signal(signal.SIGSTOP)

    def summary(self) -> Facts:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return self.facts | {
            "median_us": statistics.median(self.times),
            "fastest_round_us": min(self.times),
            "slowest_round_us": max(self.times),
            "peak_memory_bytes": int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024,
        }


def peer_command(engine: str, case: Case, threads: int, result: Path) -> list[object]:
    return [sys.executable, HERE / "peers.py", engine, threads, *case.arguments(), result]


def relative_error(actual: np.ndarray, reference: np.ndarray) -> float:
    if actual.shape != reference.shape:
        raise Failure(f"gave {actual.size} values instead of {reference.size}")
    return float(np.abs(actual - reference).max() / np.abs(reference).max())


def race(
    measurement: Measurement,
    launchers: dict[str, Launcher],
    reference: Callable[[dict[str, Worker]], np.ndarray],
    nnc_tolerance: float,
    options: argparse.Namespace,
    peer_tolerance: float = PEER_TOLERANCE,
) -> None:
    """Fills in `measurement`. An engine whose result is wrong is not timed."""
    workers: dict[str, Worker] = {}

    @contextlib.contextmanager
    def dropping_on_failure(engine: str) -> Iterator[None]:
        try:
            yield
        except Failure as failure:
            print(f"{measurement.network}: {engine}: {failure}", file=sys.stderr)
            measurement.failures[engine] = str(failure)
            workers.pop(engine, None)

    with contextlib.ExitStack() as stack:
        for engine, launcher in launchers.items():
            with dropping_on_failure(engine):
                workers[engine] = Worker(launcher, stack)
        for engine, worker in list(workers.items()):
            with dropping_on_failure(engine):
                error = worker.facts["error"] = relative_error(worker.result, reference(workers))
                tolerance = nnc_tolerance if engine == "nnc" else peer_tolerance
                if not error <= tolerance:
                    raise Failure(f"wrong result: the error is {error:.2g}, over {tolerance:g}")
        for _ in range(options.rounds):
            for engine, worker in list(workers.items()):
                with dropping_on_failure(engine):
                    worker.take_turn(options.seconds)
        measurement.engines = {engine: worker.summary() for engine, worker in workers.items()}
    times = [f"{name} {facts['median_us']:,.1f}" for name, facts in measurement.engines.items()]
    print(f"{measurement.network}, µs: {', '.join(times)}", file=sys.stderr)


def words(text: str) -> list[str]:
    return text.split(",")


def positive_numbers(text: str) -> list[int]:
    numbers = [int(word) for word in words(text)]
    if min(numbers) < 1:
        raise ValueError(text)
    return numbers


def add_engines_option(
    parser: argparse.ArgumentParser, known: list[str], default: list[str]
) -> None:
    def engines(text: str) -> list[str]:
        if unknown := [name for name in words(text) if name not in known]:
            raise argparse.ArgumentTypeError(f"unknown engines: {', '.join(unknown)}")
        return words(text)

    parser.add_argument("--engines", type=engines, default=default, help=f"of {','.join(known)}")


def common_options(
    description: str, networks: list[str], seconds: float
) -> argparse.ArgumentParser:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "nnc" / "bench"
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )

    def folder(text: str) -> Path:
        return Path(text).resolve()

    add = parser.add_argument
    add("--networks", type=words, default=networks, help="names, joined by commas")
    add("--threads", type=positive_numbers, default=[1, 2], help="counts, joined by commas")
    add("--rounds", type=int, default=5, help="turns for each engine")
    add("--seconds", type=float, default=seconds, help="the length of a turn")
    add("--build", type=folder, default=HERE.parent.parent / "build", help="nnc's build folder")
    add("--cache", type=folder, default=cache, help="for exported and compiled networks")
    add("--json", type=Path, help="where to save all figures, instead of in the cache")
    return parser
