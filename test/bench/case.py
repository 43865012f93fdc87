"""A network at one input shape, and the cached files that the engines load it from."""

import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

HERE = Path(__file__).resolve().parent
LEARNING_RATE = 0.001
MOMENTUM = 0.9

SMALL_SHAPES = {
    "mlp": (1, 28, 28),
    "lenet5": (1, 28, 28),
    "fashion_cnn": (1, 28, 28),
    "audio_1d": (40, 101),
    "cifar_vgg": (3, 32, 32),
}
OWN_SHAPES = {**SMALL_SHAPES, "encoder6": (128, 384)}


class Failure(Exception):
    """An engine cannot be timed on a case. The others go on."""


def run(*command: object) -> None:
    words = [str(word) for word in command]
    result = subprocess.run(words, capture_output=True, text=True, errors="replace", check=False)
    if result.returncode != 0:
        raise Failure(f"{' '.join(words)}: status {result.returncode}\n{result.stderr[-2000:]}")


@dataclass(frozen=True)
class Case:
    label: str
    """A network's name. A torchvision classifier's may add an input size: `resnet34:160x192`."""
    batch: int
    cache: Path
    precision: str = field(default="f32", kw_only=True)

    @property
    def network(self) -> str:
        return self.label.partition(":")[0]

    @property
    def shape(self) -> tuple[int, ...]:
        if self.network in OWN_SHAPES:
            return (self.batch, *OWN_SHAPES[self.network])
        sides = (self.label.partition(":")[2] or "224").split("x")
        return (self.batch, 3, int(sides[0]), int(sides[-1]))

    @property
    def folder(self) -> Path:
        return self.cache / f"{self.network}-{'x'.join(map(str, self.shape))}"

    @property
    def onnx_file(self) -> Path:
        return self.folder / ("model.int8.onnx" if self.precision == "int8" else "model.onnx")

    def arguments(self) -> list[str]:
        return [self.label, str(self.batch), str(self.cache), self.precision]

    @staticmethod
    def from_arguments(arguments: list[str]) -> "Case":
        label, batch, cache, precision = arguments
        return Case(label, int(batch), Path(cache), precision=precision)

    def export(self, formats: list[str]) -> None:
        """Writes the formats that the cache lacks, in a process that takes its memory with it."""
        missing = [name for name in formats if not self.marker(name).exists()]
        if missing:
            print(f"{self.label}: exporting {', '.join(missing)}", file=sys.stderr)
            run(sys.executable, HERE / "export.py", ",".join(missing), *self.arguments())

    def marker(self, format_name: str) -> Path:
        """Exists once a format is completely written."""
        return self.folder / f"{format_name}.done"
