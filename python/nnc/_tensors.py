"""Brings the arguments of a call into the form that compiled code reads, or says what is wrong."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._errors import UsageError

BATCH = "batch"


class Tensor(NamedTuple):
    """An input or output. An axis that varies has a size's name, or a formula, for its length."""

    name: str
    dtype: np.dtype[Any]
    shape: tuple[int | str, ...]


def tensors_of(described: Iterable[tuple[str, str, list[int | str]]]) -> tuple[Tensor, ...]:
    return tuple(Tensor(name, np.dtype(dtype), tuple(shape)) for name, dtype, shape in described)


def as_array(value: Any) -> NDArray[Any]:
    """Shares the value's memory, if it has any."""
    if isinstance(value, np.ndarray) or not hasattr(value, "__dlpack__"):
        return np.asarray(value)
    # PyTorch does not lend a tensor whose gradient it tracks.
    return np.from_dlpack(value.detach() if getattr(value, "requires_grad", False) else value)


def in_order(
    tensors: Sequence[Tensor], positional: Sequence[Any], named: Mapping[str, Any]
) -> tuple[Any, ...]:
    """Matches arguments to tensors as Python matches them to parameters."""
    rest = [tensor.name for tensor in tensors[len(positional) :]]
    if len(positional) <= len(tensors) and named.keys() == set(rest):
        return (*positional, *(named[name] for name in rest))
    expected = ", ".join(f"'{tensor.name}'" for tensor in tensors) or "no arrays"
    given = [f"{len(positional)} by position"] if positional else []
    given += [f"'{name}'" for name in named]
    raise UsageError(f"expected {expected}, but got {', '.join(given) or 'none'}")


def converted(tensor: Tensor, value: Any) -> NDArray[Any]:
    """Copies only what is not dense or has another type. No conversion changes an integer."""
    given = as_array(value)
    to_integers = given.dtype.kind in "iu" and tensor.dtype.kind in "iu"
    if not (to_integers or np.can_cast(given.dtype, tensor.dtype, "same_kind")):
        raise UsageError(f"'{tensor.name}' must be {tensor.dtype}, but is {given.dtype}")
    array = np.require(given, tensor.dtype, "CA")
    if to_integers and given.dtype != array.dtype and not np.array_equal(given, array):
        raise UsageError(f"'{tensor.name}' has values that {tensor.dtype} does not hold")
    return array


def sizes_of(tensors: Sequence[Tensor], arrays: Sequence[NDArray[Any]]) -> dict[str, int]:
    """The value of each size, the batch too."""
    sizes: dict[str, int] = {}
    for tensor, array in zip(tensors, arrays, strict=True):
        before = dict(sizes)
        fits = array.ndim == len(tensor.shape) and all(
            length == (sizes.setdefault(axis, length) if isinstance(axis, str) else axis)
            for axis, length in zip(tensor.shape, array.shape, strict=True)
        )
        if not fits:
            known = "".join(f", {name}={before[name]}" for name in before if name in tensor.shape)
            shape = ", ".join(map(str, tensor.shape))
            raise UsageError(
                f"'{tensor.name}' must be [{shape}]{known}, but is {list(array.shape)}"
            )
    return sizes


def misfit(tensors: Sequence[Tensor], arrays: Sequence[NDArray[Any]]) -> UsageError:
    """For shapes that break a formula, which `sizes_of` takes for a size of its own."""
    expected = ", ".join(f"[{', '.join(map(str, tensor.shape))}]" for tensor in tensors)
    given = ", ".join(str(list(array.shape)) for array in arrays)
    return UsageError(f"expected the shapes {expected}, but got {given}")
