"""The networks of sequences.py that are made here, and their ONNX files."""

from pathlib import Path

import torch
from torch import Tensor, nn

DILATIONS = [2**i for i in range(10)]
CHANNELS = 32


class Recurrent(nn.Module):
    def __init__(self, layers: nn.Module) -> None:
        super().__init__()
        self.layers = layers

    def forward(self, x: Tensor) -> Tensor:
        return self.layers(x)[0]


class WaveNet(nn.Module):
    """Given the history of each layer, it takes one piece, and also returns the next histories."""

    def __init__(self) -> None:
        super().__init__()
        self.first, self.last = nn.Conv1d(1, CHANNELS, 1), nn.Conv1d(CHANNELS, 1, 1)
        self.gates = nn.ModuleList(
            nn.Conv1d(CHANNELS, 2 * CHANNELS, 2, dilation=dilation) for dilation in DILATIONS
        )
        self.mixers = nn.ModuleList(nn.Conv1d(CHANNELS, CHANNELS, 1) for _ in DILATIONS)

    def forward(self, x: Tensor, *histories: Tensor) -> list[Tensor]:
        x = self.first(x)
        kept = []
        for i, dilation in enumerate(DILATIONS):
            if histories:
                longer = torch.cat([histories[i], x], 2)
                kept.append(longer[:, :, -dilation:])
            else:
                longer = nn.functional.pad(x, [dilation, 0])
            both = self.gates[i](longer)
            x = x + self.mixers[i](both[:, :CHANNELS].tanh() * both[:, CHANNELS:].sigmoid())
        return [self.last(x), *kept]


def export(module: nn.Module, inputs: dict[str, Tensor], path: Path, streams: bool = False) -> None:
    axes = {"x": {0: "batch", 2: "time"} if streams else {0: "batch"}} if len(inputs) == 1 else None
    examples = tuple(inputs.values())
    torch.onnx.export(
        module.eval(), examples, path, input_names=list(inputs), dynamic_axes=axes, dynamo=False
    )
