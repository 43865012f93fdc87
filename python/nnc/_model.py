"""Inference."""

import os
import sys
import threading
from collections.abc import Mapping, Sequence
from typing import Any

from . import _native, _options
from ._bounds import Bounds, check_sizes, compile_to_fit, exceeds, with_bounds
from ._errors import UsageError
from ._source import FilePath, Snapshot, Weights, data_files
from ._tensors import BATCH, Tensor, converted, in_order, misfit, sizes_of, tensors_of
from ._torch import compile_module

# Without `batch=`, a call with this many samples gets code that computes several at once.
FEWEST_BATCHED = 4
LARGEST_BATCH = 64
# A model with large tensors gains nothing from a batch, and would only leave the caches.
BATCH_WORKSPACE_BYTES = 32 << 20


class Model:
    """A compiled model, as `nnc.compile` returns it. Any number of threads may call it at once.

    Attributes:
        inputs: The name, type and shape of each input, in the order of a call's arguments.
        outputs: Likewise.
    """

    inputs: tuple[Tensor, ...]
    outputs: tuple[Tensor, ...]

    def __init__(self, model: Any, weights: Weights | None, options: Mapping[str, Any]) -> None:
        checked = _options.checked({**options, "calibrate": None}, _options.INFERENCE)
        with (
            data_files(options.get("calibrate")) as paths,
            Snapshot.taken(model, weights, checked | {"calibrate": paths}) as (snapshot, source),
        ):
            # Later compilations take what was measured, and need the data no more.
            calibrated = {"calibrated": [source.calibration]} if source.calibration else {}
            self._start(snapshot, checked | calibrated, source)

    def _start(self, snapshot: Snapshot, options: dict[str, Any], source: _native.Source) -> None:
        self.inputs, self.outputs = tensors_of(source.inputs), tensors_of(source.outputs)
        self._snapshot, self._options = snapshot, options
        self._bounds = source.bounds | ({BATCH: source.batch} if source.mixes_samples else {})
        # New code would start a state afresh.
        self._may_grow = "state" not in options and "stream" not in options
        self._may_batch = self._may_grow and source.batch == 1
        self._may_batch &= BATCH not in options and not source.mixes_samples
        self._lock = threading.Lock()
        # The first that accepts a call's arrays runs it.
        self._programs: list[_native.InferenceProgram] = []
        if all(self._bounds.values()) or not self._may_grow:
            self._programs = [self._for_few(self._program(source, options))]

    def __call__(self, /, *arrays: Any, **named: Any) -> Any:
        """Takes the inputs by position or name. Returns an array, or a tuple of several.

        Dense arrays of the right type are read where they are, also through DLPack. Others are
        converted. A call whose sizes are above the bounds first compiles the model again.
        """
        if named:
            arrays = in_order(self.inputs, arrays, named)
        for program in self._programs:
            if (outputs := program.infer(arrays)) is not None:
                return outputs
        return self._convert_and_call(in_order(self.inputs, arrays, {}))

    def reset(self, stream: int | None = None) -> None:
        """With `state=` or `stream=`, starts all streams afresh, or the one with this number."""
        for program in self._programs:
            program.reset(stream)

    def save(self, path: FilePath, **options: Any) -> None:
        """Writes an object (.o) or a shared library (.so) and its C header, as the command does.

        The options add to those of `compile`, and may also be `name`, `target`, `train`, `loss` and
        `external_weights`. Each run-time size needs its bound in `max`.
        """
        merged = self._options | _options.checked(options, _options.OBJECT)
        with self._snapshot.words(merged) as words:
            _native.write_object([*words, "-o", os.path.abspath(path)])

    def __getstate__(self) -> tuple[Snapshot, dict[str, Any]]:
        return self._snapshot, self._options

    def __setstate__(self, state: tuple[Snapshot, dict[str, Any]]) -> None:
        snapshot, options = state
        with snapshot.loaded(options) as source:
            self._start(snapshot, options, source)

    def _convert_and_call(self, values: Sequence[Any]) -> Any:
        arrays = tuple(map(converted, self.inputs, values))
        for program in self._programs:
            if (outputs := program.infer(arrays)) is not None:
                return outputs
        sizes = sizes_of(self.inputs, arrays)
        with self._lock:
            program = self._program_for(sizes)
        check_sizes(program, sizes, self._bounds)
        if (outputs := program.infer(arrays)) is None:
            raise misfit(self.inputs, arrays)
        return outputs

    def _program_for(self, sizes: Mapping[str, int]) -> _native.InferenceProgram:
        if self._may_grow and exceeds(sizes, self._bounds):
            bounds, program = compile_to_fit(sizes, self._bounds, self._compile)
            check_sizes(program, sizes, bounds)  # A wrong call leaves the bounds as they are.
            self._bounds, self._programs = bounds, [self._for_few(program)]
        first = self._programs[0]
        if sizes.get(BATCH, 1) < FEWEST_BATCHED or (batch := self._batch_beside(first)) == 1:
            return first
        if len(self._programs) == 1:
            self._programs = [first, self._compile(self._bounds | {BATCH: batch})]
        return self._programs[1]

    def _batch_beside(self, program: _native.InferenceProgram) -> int:
        """For a second program, which takes the calls with many samples; 1 if there is none."""
        room = min(BATCH_WORKSPACE_BYTES // program.workspace_bytes, LARGEST_BATCH)
        return 1 << room.bit_length() >> 1 if self._may_batch and room >= FEWEST_BATCHED else 1

    def _for_few(self, program: _native.InferenceProgram) -> _native.InferenceProgram:
        if self._batch_beside(program) > 1:
            program.limit_samples(FEWEST_BATCHED - 1)
        return program

    def _compile(self, bounds: Bounds) -> _native.InferenceProgram:
        options = with_bounds(self._options, bounds)
        with self._snapshot.loaded(options) as source:
            return self._program(source, options)

    def _program(self, source: _native.Source, options: dict[str, Any]) -> _native.InferenceProgram:
        return _native.InferenceProgram(source, self._snapshot.code(source, options, trains=False))


def compile(
    model: Any,
    *,
    weights: Weights | None = None,
    example_inputs: Sequence[Any] | Mapping[str, Any] | None = None,
    **options: Any,
) -> Model:
    """Compiles a model for this machine.

    Args:
        model: The path or the bytes of an ONNX or `.net` file, or a `torch.nn.Module`.
        weights: A safetensors file or a `state_dict`. A `.net` model with parameters needs it.
        example_inputs: For a module, arguments of its `forward`: a tuple, or a dict by name.
        **options: Those of `nnc compile`: `batch`, `cpu`, `cut`, `device`, `max`, `O`, `precision`,
            `set`, `shape`, `state`, `stream` and `threads`. One that repeats takes a list, or a
            dict if its values are `NAME=VALUE`: `max={"length": 512}`. With
            `precision="int8"`, `calibrate` is an array of samples or a path, or a list with one
            for each input.

    Raises:
        Error: If the model or its weights are wrong.
        UsageError: If an option is.
    """
    torch = sys.modules.get("torch")
    is_module = torch is not None and isinstance(model, torch.nn.Module)
    if is_module != (example_inputs is not None):
        raise UsageError("a torch.nn.Module needs example_inputs, and no other model takes them")
    if is_module:
        return compile_module(model, example_inputs, lambda path: Model(path, weights, options))
    return Model(model, weights, options)
