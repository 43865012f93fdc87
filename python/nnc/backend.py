"""The interface of `onnx.backend`, for ONNX's test runner among others. It needs the onnx package.

outputs = nnc.backend.prepare(onnx.load("model.onnx")).run([x])
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
from onnx.backend import base

from ._errors import UsageError
from ._session import InferenceSession


class BackendRep(base.BackendRep):
    """A model that is ready to run."""

    def __init__(self, session: InferenceSession) -> None:
        self._session = session
        self._inputs = [port.name for port in session.get_inputs()]
        self._outputs = base.namedtupledict("Outputs", [x.name for x in session.get_outputs()])

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Takes an array, a list or a dict. The outputs can be indexed by position or name."""
        if not isinstance(inputs, Mapping):
            arrays = inputs if isinstance(inputs, list | tuple) else [inputs]
            if len(arrays) != len(self._inputs):
                raise UsageError(f"expected the inputs {self._inputs}, but got {len(arrays)}")
            inputs = dict(zip(self._inputs, arrays, strict=True))
        outputs: tuple[Any, ...] = self._outputs(*self._session.run(None, inputs))
        return outputs


class Backend(base.Backend):
    """Further keywords of its methods are options of `nnc.compile`."""

    @classmethod
    def prepare(cls, model: Any, device: str = "CPU", **kwargs: Any) -> BackendRep:
        """`device` is "CPU", "CUDA" or "CUDA:N"."""
        options = {name: x for name, x in kwargs.items() if name not in ("rtol", "atol")}
        data = model.SerializeToString()
        return BackendRep(InferenceSession(data, device=device.lower(), **options))

    @classmethod
    def run_node(
        cls, node: Any, inputs: Any, device: str = "CPU", outputs_info: Any = None, **kwargs: Any
    ) -> tuple[Any, ...]:
        """Runs one operator, in `opset_version` or else the newest."""
        opset = kwargs.pop("opset_version", onnx.defs.onnx_opset_version())
        arrays = dict(zip(filter(None, node.input), map(np.asarray, inputs), strict=True))
        types = {name: onnx.numpy_helper.from_array(x).data_type for name, x in arrays.items()}
        graph = onnx.helper.make_graph(
            [node],
            node.op_type,
            [onnx.helper.make_tensor_value_info(n, types[n], x.shape) for n, x in arrays.items()],
            [onnx.helper.make_empty_tensor_value_info(name) for name in node.output if name],
        )
        model = onnx.helper.make_model(graph, opset_imports=[onnx.helper.make_opsetid("", opset)])
        return cls.prepare(model, device, **kwargs).run(arrays)

    @classmethod
    def supports_device(cls, device: str) -> bool:
        """Only the CPU is certain to be there."""
        return device == "CPU"


prepare = Backend.prepare
run_model = Backend.run_model
run_node = Backend.run_node
supports_device = Backend.supports_device
