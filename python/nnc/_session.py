"""The part of ONNX Runtime's interface that typical scripts use."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from enum import IntEnum
from typing import Any

from numpy.typing import NDArray

from . import _native
from ._errors import Error, UsageError
from ._model import Model, compile
from ._source import FilePath, read_file
from ._tensors import Tensor, as_array

CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
MOST_SPECIALIZED = 16
# Where ONNX's names differ from NumPy's.
TYPES = {"float32": "float", "float64": "double"}


class GraphOptimizationLevel(IntEnum):
    """Accepted and ignored."""

    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_ALL = 99


class ExecutionMode(IntEnum):
    """Accepted and ignored."""

    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


class SessionOptions:
    """`intra_op_num_threads` is the number of threads. Other attributes have no effect."""

    intra_op_num_threads = 0

    def add_session_config_entry(self, key: str, value: str) -> None:
        """Accepted and ignored."""


class RunOptions:
    """Accepted and ignored."""


@dataclass(frozen=True)
class NodeArg:
    """An input or output, as the file declares it."""

    name: str
    type: str
    shape: list[int | str | None]


@dataclass(frozen=True)
class ModelMetadata:
    """What the file says about itself."""

    custom_metadata_map: dict[str, str]
    description: str
    domain: str
    graph_description: str
    graph_name: str
    producer_name: str
    version: int


def get_available_providers() -> list[str]:
    """Only the CPU's, so that a script takes a GPU only if it names one itself."""
    return [CPU]


def get_device() -> str:
    """The device of the default provider."""
    return "CPU"


def set_default_logger_severity(level: int) -> None:
    """Accepted and ignored, since nnc logs nothing."""


def disable_telemetry_events() -> None:
    """Does nothing, since nnc sends none."""


def _device_of(providers: Sequence[Any], settings: Sequence[Mapping[str, Any]] | None) -> str:
    """The first provider that nnc has decides."""
    for i, provider in enumerate(providers):
        name, given = provider if isinstance(provider, tuple) else (provider, None)
        if name == CPU:
            return "cpu"
        if name == CUDA:
            return f"cuda:{(given or (settings[i] if settings else {})).get('device_id', 0)}"
    raise UsageError(f"the providers are {CPU} and {CUDA}, and not {list(providers)}")


def _ports(declared: Sequence[Any], compiled: Sequence[Tensor] | None) -> list[NodeArg]:
    """As the file declares them, unless options such as `cut` have made others."""
    ports = {name: NodeArg(name, type, shape) for name, type, shape in declared}
    if compiled is None:
        return list(ports.values())
    return [
        ports.get(name) or NodeArg(name, f"tensor({TYPES.get(dtype.name, dtype)})", list(shape))
        for name, dtype, shape in compiled
    ]


class InferenceSession:
    """Runs an ONNX model as `onnxruntime.InferenceSession` does.

    Further keywords are options of `nnc.compile`. If the model must know an input's shape or values
    when compiling, it is compiled for each that `run` is given.
    """

    def __init__(
        self,
        path_or_bytes: FilePath | bytes,
        sess_options: SessionOptions | None = None,
        providers: Sequence[Any] | None = None,
        provider_options: Sequence[Mapping[str, Any]] | None = None,
        **options: Any,
    ) -> None:
        threads = sess_options.intra_op_num_threads if sess_options else 0
        device = _device_of(providers or [CPU], provider_options)
        self._options: dict[str, Any] = {"threads": threads or None, "device": device, **options}
        self._constants: set[str] = set()
        self._needs_shapes = False
        self._specialized: dict[object, Model] = {}
        self._model: Model | None = None
        try:
            self._model = compile(path_or_bytes, **self._options)
        except Error as refusal:
            if not self._follow_advice(refusal):
                raise
        source = path_or_bytes
        self._source = source if isinstance(source, bytes) else os.path.abspath(source)
        header = _native.OnnxHeader(source if isinstance(source, bytes) else read_file(source))
        self._metadata = ModelMetadata(*(getattr(header, x.name) for x in fields(ModelMetadata)))
        self._inputs = _ports(header.inputs, self._model.inputs if self._model else None)
        self._outputs = _ports(header.outputs, self._model.outputs if self._model else None)
        self._places = {port.name: i for i, port in enumerate(self._outputs)}

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        run_options: RunOptions | None = None,
    ) -> list[NDArray[Any]]:
        """Returns the named outputs, or all of them."""
        model = self._model
        if model is None:
            model = self._specialized_for(input_feed)
            input_feed = {name: x for name, x in input_feed.items() if name not in self._constants}
        outputs = model(**input_feed)
        arrays = list(outputs) if isinstance(outputs, tuple) else [outputs]
        if not output_names:
            return arrays
        try:
            return [arrays[self._places[name]] for name in output_names]
        except KeyError as error:
            raise UsageError(f"there is no output {error}, only {list(self._places)}") from None

    def get_inputs(self) -> list[NodeArg]:
        """Without those that have an initializer."""
        return list(self._inputs)

    def get_outputs(self) -> list[NodeArg]:
        """In the order in which `run` returns them."""
        return list(self._outputs)

    def get_modelmeta(self) -> ModelMetadata:
        """The file's names, descriptions and `metadata_props`."""
        return self._metadata

    def get_providers(self) -> list[str]:
        """The one in use comes first."""
        return [CPU] if self._options["device"] == "cpu" else [CUDA, CPU]

    def _follow_advice(self, refusal: Error) -> bool:
        """Whether the message names something new to fix when compiling, for each of its faults."""
        faults = re.findall(r"^  .*", str(refusal), re.MULTILINE)
        if not all(re.search(" --(set|shape) ", fault) for fault in faults):
            return False
        constants = set(re.findall(r"--set '?(.+?)=VALUE", "\n".join(faults)))
        needs_shapes = any(" --shape " in fault for fault in faults)
        is_new = constants - self._constants or needs_shapes > self._needs_shapes
        self._constants = self._constants | constants
        self._needs_shapes |= needs_shapes
        return bool(is_new)

    def _specialized_for(self, feed: Mapping[str, Any]) -> Model:
        arrays = {name: as_array(value) for name, value in sorted(feed.items())}
        fixed = self._constants | (arrays.keys() if self._needs_shapes else set())
        shapes = {name: x.shape for name, x in arrays.items() if name in fixed and x.ndim > 0}
        values = {name: x.ravel().tolist() for name, x in arrays.items() if name in self._constants}
        key = repr((shapes, values))
        if (model := self._specialized.get(key)) is None:
            options = dict(self._options)
            for name, more in ("shape", shapes), ("set", values):
                options[name] = {**options.get(name, {}), **more}
            try:
                model = compile(self._source, **options)
            except Error as refusal:
                if not self._follow_advice(refusal):
                    raise
                return self._specialized_for(feed)
            newest = list(self._specialized.items())[1 - MOST_SPECIALIZED :]
            self._specialized = dict([*newest, (key, model)])
        return model
