"""A model's files, as they were when it was first read."""

import hashlib
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import numpy as np

from . import _cache, _native
from ._errors import Error, UsageError
from ._options import words_of
from ._tensors import as_array

FilePath = str | os.PathLike[str]
Weights = FilePath | Mapping[str, Any]


@contextmanager
def scratch_folder(shown_as: str = "") -> Iterator[Path]:
    """Messages leave out its name, which would tell the user nothing."""
    with TemporaryDirectory(prefix="nnc-") as folder:
        try:
            yield Path(folder)
        except Error as error:
            error.args = (str(error).replace(f"{folder}/", shown_as),)
            raise


def weights_file(weights: Weights, folder: Path) -> Path:
    """Writes a `state_dict` into `folder`."""
    if not isinstance(weights, Mapping):
        return Path(weights)
    path = folder / "state_dict"
    arrays = {name: np.array(as_array(x), np.float32, order="C") for name, x in weights.items()}
    _native.write_weights(str(path), arrays)
    return path


@contextmanager
def data_files(data: Any) -> Iterator[list[str]]:
    """Takes None, a path or an array, or a list or tuple of those. Arrays are written to files."""
    parts = [] if data is None else list(data) if isinstance(data, list | tuple) else [data]
    with scratch_folder() as folder:
        for index, part in enumerate(parts):
            if not isinstance(part, str | os.PathLike):
                parts[index] = folder / f"calibrate[{index}].npy"
                np.save(parts[index], np.ascontiguousarray(as_array(part)))
        yield [os.fspath(part) for part in parts]


def read_file(path: FilePath) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise Error(f"cannot read {path}: {error.strerror}") from error


def _model_file(model: Any, folder: Path) -> Path:
    """Writes bytes or an `onnx.ModelProto` into `folder`."""
    if isinstance(model, str | os.PathLike):
        return Path(model)
    if hasattr(model, "SerializeToString"):
        model = model.SerializeToString()
    if not isinstance(model, bytes | bytearray | memoryview):
        raise UsageError(f"a model is a path, bytes or a torch.nn.Module, not {type(model)}")
    # Every ONNX file has a version, whose tag is a byte that no text holds.
    path = folder / ("model.onnx" if b"\x08" in bytes(model) else "model.net")
    path.write_bytes(model)
    return path


def _absolute(path: FilePath) -> Path:
    """A link keeps its own name and folder, since those are what a model refers to."""
    return Path(path).parent.resolve() / Path(path).name


def _words(model: Path, weights: Path | None, options: Mapping[str, Any]) -> list[str]:
    name = f"./{model}" if str(model).startswith("-") else str(model)
    return [name, *([f"--weights={weights}"] if weights else []), *words_of(options)]


@dataclass(frozen=True)
class Snapshot:
    """Larger bounds, `save` and pickles use this, whatever has become of the files since."""

    model: Path
    weights: Path | None
    files: dict[Path, bytes]
    # Of the model and the files that it uses. Code does not depend on a weights file.
    digests: list[tuple[str, bytes]]

    @classmethod
    @contextmanager
    def taken(
        cls, model: Any, weights: Weights | None, options: Mapping[str, Any], trains: bool = False
    ) -> Iterator[tuple[Self, _native.Source]]:
        """Loads the model from where it is, so that errors name the user's files."""
        with scratch_folder() as folder:
            model = _model_file(model, folder)
            weights = None if weights is None else weights_file(weights, folder)
            source = _native.Source(_words(model, weights, options), trains)
            model = _absolute(model)
            files = {path: path.read_bytes() for path in [model, *map(_absolute, source.files)]}
            digests = [
                (os.path.relpath(path, model.parent), hashlib.sha256(data).digest())
                for path, data in files.items()
            ]
            if weights:
                weights = _absolute(weights)
                files[weights] = read_file(weights)
            yield cls(model, weights, files, digests), source

    @contextmanager
    def words(self, options: Mapping[str, Any]) -> Iterator[list[str]]:
        """A command line that names copies of the files."""
        with scratch_folder(shown_as="/") as folder:
            copies = {path: folder / path.relative_to(path.root) for path in self.files}
            for path, copy in copies.items():
                copy.parent.mkdir(parents=True, exist_ok=True)
                copy.write_bytes(self.files[path])
            yield _words(copies[self.model], self.weights and copies[self.weights], options)

    @contextmanager
    def loaded(self, options: Mapping[str, Any], trains: bool = False) -> Iterator[_native.Source]:
        with self.words(options) as words:
            yield _native.Source(words, trains)

    def code(self, source: _native.Source, options: Mapping[str, Any], trains: bool) -> bytes:
        """`source` is this model, loaded with these options."""
        recipe = (self.digests, words_of(options), trains, source.machine)
        return _cache.cached(recipe, source.generate_code)
