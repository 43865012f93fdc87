"""Training."""

import os
import threading
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native, _options
from ._bounds import Bounds, check_sizes, compile_to_fit, exceeds, with_bounds
from ._errors import UsageError
from ._source import FilePath, Snapshot, Weights, scratch_folder, weights_file
from ._tensors import BATCH, Tensor, converted, in_order, misfit, sizes_of, tensors_of


class Trainer:
    """Trains a model, one batch at a time. A step that fails leaves everything as it was.

    Args:
        model: The path or the bytes of a `.net` or ONNX file.
        weights: A safetensors file or a `state_dict` to start from. By default an ONNX model starts
            from its own weights, and others draw theirs from `seed`.
        **options: Those of `nnc train`: `batch` (the most samples in a step, default 64), `loss`,
            `optimizer`, `lr`, `momentum`, `weight_decay`, `l1`, `clip`, `seed`, `freeze`, `reset`,
            `cut`, `device`, `max`, `O`, `precision`, `set`, `shape` and `threads`.

    Attributes:
        inputs: The name, type and shape of each input.
        labels: Likewise, for what follows the inputs in a step.
        outputs: Likewise, for what `predict` returns.
    """

    def __init__(self, model: Any, *, weights: Weights | None = None, **options: Any) -> None:
        self._options = _options.checked(options, _options.TRAINING)
        self._lock = threading.RLock()
        self._program: _native.TrainingProgram | None = None
        self._rate: float | None = None
        with Snapshot.taken(model, weights, self._options, trains=True) as (snapshot, source):
            self._snapshot, self._bounds = snapshot, source.bounds
            self.inputs, self.outputs = tensors_of(source.inputs), tensors_of(source.outputs)
            self.labels = tensors_of(source.inputs_and_labels[len(self.inputs) :])
            if all(self._bounds.values()):
                self._program = self._program_of(source, self._options)

    def step(self, *arrays: Any) -> float:
        """Takes the inputs and then the labels, updates the weights, and returns the mean loss."""
        loss: float = self._call("step", self.inputs + self.labels, arrays)
        return loss

    def measure(self, *arrays: Any) -> None:
        """Sets layers such as `standardize` from any number of samples, given as for `step`."""
        self._call("measure", self.inputs + self.labels, arrays)

    def predict(self, /, *arrays: Any, **named: Any) -> Any:
        """Infers with the current weights, as a `Model` would."""
        return self._call("infer", self.inputs, in_order(self.inputs, arrays, named))

    def set_learning_rate(self, rate: float) -> None:
        """For a schedule."""
        with self._lock:
            if self._program:
                self._program.set_learning_rate(rate)
            self._rate = rate

    def state_dict(self) -> dict[str, NDArray[np.float32]]:
        """Copies of the weights, with PyTorch's names and layouts."""
        with self._lock:
            return self._compiled().parameters()

    def load_state_dict(self, weights: Weights) -> None:
        """Takes arrays, tensors or a safetensors file, and starts the optimizer afresh."""
        with self._lock, scratch_folder() as folder:
            self._compiled().load(str(weights_file(weights, folder)))

    def save(self, path: FilePath) -> None:
        """Writes the weights as safetensors, atomically."""
        with self._lock:
            self._compiled().save(os.fspath(path))

    def save_checkpoint(self, path: FilePath) -> None:
        """Writes the weights with the optimizer's state, so that training can go on bit for bit."""
        with self._lock:
            self._compiled().save_checkpoint(os.fspath(path))

    def restore_checkpoint(self, path: FilePath) -> None:
        """Goes on from what `save_checkpoint` wrote."""
        with self._lock:
            self._compiled().restore_checkpoint(os.fspath(path))

    def _compiled(self) -> _native.TrainingProgram:
        if self._program is None:
            missing = ", ".join(f"'{name}': N" for name, n in self._bounds.items() if n == 0)
            raise UsageError(f"before the first step, this needs the option max={{{missing}}}")
        return self._program

    def _call(self, method: str, tensors: Sequence[Tensor], values: tuple[Any, ...]) -> Any:
        with self._lock:
            if self._program and (result := getattr(self._program, method)(values)) is not None:
                return result
            arrays = tuple(map(converted, tensors, in_order(tensors, values, {})))
            arrays = tuple(map(_as_column, tensors, arrays))
            sizes = sizes_of(tensors, arrays)
            program = self._program_for(sizes)
            check_sizes(program, sizes, self._bounds)
            if (result := getattr(program, method)(arrays)) is None:
                raise misfit(tensors, arrays)
            return result

    def _program_for(self, sizes: Mapping[str, int]) -> _native.TrainingProgram:
        if not exceeds(sizes, self._bounds):
            return self._compiled()
        bounds, program = compile_to_fit(sizes, self._bounds, self._compile)
        check_sizes(program, sizes, bounds)  # A wrong call leaves the bounds as they are.
        if self._program:
            with scratch_folder() as folder:
                self.save_checkpoint(folder / "checkpoint")
                program.restore_checkpoint(str(folder / "checkpoint"))
        if self._rate is not None:
            program.set_learning_rate(self._rate)
        self._bounds, self._program = bounds, program
        return program

    def _compile(self, bounds: Bounds) -> _native.TrainingProgram:
        options = with_bounds(self._options, bounds)
        with self._snapshot.loaded(options, trains=True) as source:
            return self._program_of(source, options)

    def _program_of(
        self, source: _native.Source, options: dict[str, Any]
    ) -> _native.TrainingProgram:
        # A search for the best optimizer then compiles once.
        of_code = {name: x for name, x in options.items() if name not in _options.OPTIMIZER}
        return _native.TrainingProgram(source, self._snapshot.code(source, of_code, trains=True))


def _as_column(tensor: Tensor, array: NDArray[Any]) -> NDArray[Any]:
    """One number for each sample may come as a vector."""
    return array[:, None] if tensor.shape == (BATCH, 1) and array.ndim == 1 else array
