"""Usage: gpu_torch.py train|infer NETWORK BATCH CACHE. PyTorch's side of one case of gpu.py.

Each line of input is a JSON list: a method of `Peer`, then its arguments. Each line of output is
the answer, as {"result": ...} or {"failure": ...}.
"""

import copy
import json
import os
import statistics
import sys
import time
import traceback
from collections.abc import Callable

import export
import numpy as np
import torch
from case import LEARNING_RATE, MOMENTUM, Case
from harness import relative_error
from models import seeded, without_dropout
from safetensors.torch import load_file
from torch import nn

DEVICE = "cuda"
ROUNDS = 5
ROUND_SECONDS = 0.04

Step = Callable[[], object]
Tensors = dict[str, torch.Tensor]


def configure(precision: str, timing: bool) -> None:
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = precision != "f32"
    torch.backends.cudnn.benchmark = timing
    # PyTorch remembers cuDNN's algorithms under this flag, which keeps the checks' untuned ones
    # out of the timings.
    torch.backends.cudnn.deterministic = not timing


def autocast(enabled: bool) -> torch.autocast:
    return torch.autocast(DEVICE, torch.bfloat16, enabled=enabled, cache_enabled=False)


def microseconds(step: Step) -> float:
    def seconds_each(calls: int) -> float:
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(calls):
            step()
        torch.cuda.synchronize()
        return (time.perf_counter() - start) / calls

    step()
    calls = max(3, int(ROUND_SECONDS / seconds_each(2)))
    return 1e6 * statistics.median(seconds_each(calls) for _ in range(ROUNDS))


class Replay:
    """A step as a CUDA graph."""

    def __init__(self, step: Step) -> None:
        self.step = step  # It owns tensors that the graph uses.
        side = torch.cuda.Stream()
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            for _ in range(3):
                step()
        torch.cuda.current_stream().wait_stream(side)
        self.graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(self.graph):
            step()


class Peer:
    def __init__(self, case: Case, trains: bool) -> None:
        self.case, self.trains = case, trains
        self.model = seeded(case.network, case.shape[1:]).train(trains)
        for layer in self.model.modules():
            if isinstance(layer, nn.BatchNorm2d):
                layer.momentum = 0.1  # nnc's, and PyTorch's default
        self.x = torch.randn(case.shape)
        self.labels = torch.arange(case.batch) % 10
        self.reference: Tensors = {}
        self.compiled: dict[str, Replay] = {}

    def prepare(self, precisions: list[str]) -> dict[str, float]:
        """Computes the reference, and returns PyTorch's own error at each precision."""
        self.reference = self.outcome(torch.float64, "f32")
        errors = {name: self.error(self.outcome(torch.float32, name)) for name in precisions}
        torch.cuda.empty_cache()
        return errors

    def export(self) -> None:
        export.weights(self.case, self.model, self.x)
        self.x.numpy().tofile(self.case.folder / "input.f32")
        np.save(self.case.folder / "labels.npy", self.labels.numpy())

    def outcome(self, dtype: torch.dtype, precision: str) -> Tensors:
        """The output, or the weights after a step of SGD at a rate of 1."""
        configure(precision, timing=False)
        model = without_dropout(copy.deepcopy(self.model)).to(DEVICE, dtype)
        with torch.set_grad_enabled(self.trains), autocast(precision == "bf16"):
            output = model(self.x.to(DEVICE, dtype)).to(dtype)
        if not self.trains:
            return {"output": output.cpu()}
        nn.functional.cross_entropy(output, self.labels.to(DEVICE)).backward()
        torch.optim.SGD(model.parameters(), lr=1).step()
        weights = model.state_dict().items()
        return {name: value.cpu() for name, value in weights if value.is_floating_point()}

    def error(self, outcome: Tensors) -> float:
        if not self.trains:
            return relative_error(outcome["output"].numpy(), self.reference["output"].numpy())
        before = self.model.state_dict()
        errors = [
            (outcome[name] - after).norm() / (after - before[name]).norm()
            for name, after in self.reference.items()
        ]
        return float(torch.stack(errors).max())

    def error_of_file(self, path: str) -> float:
        return self.error(
            load_file(path) if self.trains else {"output": torch.tensor(np.load(path))}
        )

    def make_step(self, precision: str, compiled: bool) -> Step:
        configure(precision, timing=True)
        model = copy.deepcopy(self.model).to(DEVICE).to(memory_format=torch.channels_last)
        x = self.x.to(DEVICE).contiguous(memory_format=torch.channels_last)
        labels, trains = self.labels.to(DEVICE), self.trains
        if precision == "bf16" and not trains:
            model, x = model.bfloat16(), x.bfloat16()
        optimizer = torch.optim.SGD(model.parameters(), LEARNING_RATE, MOMENTUM, fused=True)

        def forward() -> torch.Tensor:
            with autocast(precision == "bf16" and trains):
                return nn.functional.cross_entropy(model(x), labels) if trains else model(x)

        run = torch.compile(forward) if compiled else forward

        def step() -> None:
            with torch.set_grad_enabled(trains):
                result = run()
            if trains:
                optimizer.zero_grad()
                result.backward()
                optimizer.step()

        return step

    def time_uncompiled(self, precision: str) -> dict[str, float]:
        replay = Replay(self.make_step(precision, compiled=False))
        times = {"graph": microseconds(replay.graph.replay), "eager": microseconds(replay.step)}
        del replay
        torch.cuda.empty_cache()
        return times

    def compile(self, precisions: list[str]) -> None:
        for precision in precisions:
            self.compiled[precision] = Replay(self.make_step(precision, compiled=True))

    def time_compiled(self, precision: str) -> dict[str, float]:
        return {"compiled": microseconds(self.compiled[precision].graph.replay)}


def main() -> None:
    # Whatever the libraries print must stay out of the answers.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    peer = Peer(Case.from_arguments(sys.argv[2:]), trains=sys.argv[1] == "train")
    for line in sys.stdin:
        method, *arguments = json.loads(line)
        try:
            answer = {"result": getattr(peer, method)(*arguments)}
        except Exception:
            answer = {"failure": traceback.format_exc()[-1500:]}
        print(json.dumps(answer), file=answers, flush=True)


if __name__ == "__main__":
    main()
