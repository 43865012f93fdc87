"""The bounds that code is compiled for, which grow with the sizes of calls."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from . import _native
from ._errors import Error
from ._tensors import BATCH

Bounds = dict[str, int]
Compiled = TypeVar("Compiled")
LEAST_STEP = 16


def exceeds(sizes: Mapping[str, int], bounds: Bounds) -> bool:
    """Also if a bound is still unknown, which is 0."""
    return any(max(sizes.get(name, 1), 1) > bound for name, bound in bounds.items())


def check_sizes(program: _native.Program, sizes: Mapping[str, int], bounds: Bounds) -> None:
    """Raises the runtime's own explanation if the program cannot take these sizes."""
    others = [sizes.get(name, 1) for name in bounds if name != BATCH]
    program.check_sizes(sizes.get(BATCH, 1), others)


def _rounded(size: int) -> int:
    """Similar sizes get the same bound, so that other processes find its code in the cache."""
    step = max(LEAST_STEP, 1 << size.bit_length() >> 3)
    return -(-size // step) * step


def compile_to_fit(
    sizes: Mapping[str, int], bounds: Bounds, build: Callable[[Bounds], Compiled]
) -> tuple[Bounds, Compiled]:
    """Builds for bounds that hold `sizes`. Those that are too small at least double."""
    tight = {name: max(bound, sizes.get(name, 1), 1) for name, bound in bounds.items()}
    roomy = {
        name: bound if bound == tight[name] else _rounded(max(tight[name], 2 * bound))
        for name, bound in bounds.items()
    }
    try:
        return roomy, build(roomy)
    except (Error, MemoryError):
        # The layers or the memory may have room for the call, and none to spare.
        if roomy == tight:
            raise
    return tight, build(tight)


def with_bounds(options: Mapping[str, Any], bounds: Bounds) -> dict[str, Any]:
    result = {**options, "max": {name: str(n) for name, n in bounds.items() if name != BATCH}}
    if BATCH in bounds:
        result[BATCH] = [str(bounds[BATCH])]
    return result
