"""Compiles neural networks to native code, and runs and trains them on arrays.

    model = nnc.compile("model.onnx")
    y = model(x)

`InferenceSession` has ONNX Runtime's interface, and `nnc.backend` that of `onnx.backend`.
"""

from ._errors import Error, UsageError
from ._model import Model, compile
from ._native import version as __version__
from ._session import (
    ExecutionMode,
    GraphOptimizationLevel,
    InferenceSession,
    RunOptions,
    SessionOptions,
    disable_telemetry_events,
    get_available_providers,
    get_device,
    set_default_logger_severity,
)
from ._tensors import Tensor
from ._trainer import Trainer

__all__ = [
    "Error",
    "ExecutionMode",
    "GraphOptimizationLevel",
    "InferenceSession",
    "Model",
    "RunOptions",
    "SessionOptions",
    "Tensor",
    "Trainer",
    "UsageError",
    "__version__",
    "compile",
    "disable_telemetry_events",
    "get_available_providers",
    "get_device",
    "set_default_logger_severity",
]
