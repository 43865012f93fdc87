"""PyTorch modules, by way of ONNX."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from ._source import scratch_folder

Compiled = TypeVar("Compiled")


@contextmanager
def _evaluating(module: Any) -> Iterator[None]:
    modes = [(layer, layer.training) for layer in module.modules()]
    module.eval()
    try:
        yield
    finally:
        for layer, mode in modes:
            layer.training = mode


def compile_module(module: Any, examples: Any, build: Callable[[Path], Compiled]) -> Compiled:
    """Lets every axis vary that the module allows. Failing that, all keep the example's lengths."""
    import torch

    if isinstance(examples, Mapping):
        positional, named = (), dict(examples)
    else:
        positional, named = (examples,) if torch.is_tensor(examples) else tuple(examples), {}
    varying = torch.export.ShapesCollection()
    for tensor in filter(torch.is_tensor, [*positional, *named.values()]):
        varying[tensor] = dict.fromkeys(range(tensor.dim()), torch.export.Dim.AUTO)

    def export_and_build(shapes: Any) -> Compiled:
        with scratch_folder() as folder, _evaluating(module):
            path = folder / "module.onnx"
            torch.onnx.export(
                module, positional, path, kwargs=named, dynamic_shapes=shapes, verbose=False
            )
            return build(path)

    with suppress(RuntimeError):  # The errors of both the exporter and nnc.
        return export_and_build(varying.dynamic_shapes(module, positional, named))
    return export_and_build(None)
