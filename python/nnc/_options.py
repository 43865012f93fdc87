"""Keywords as the words of a command line, which the compiler parses and checks."""

import os
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from ._errors import UsageError

_COMMON = {"batch", "cut", "device", "max", "O", "precision", "set", "shape", "threads", "weights"}
INFERENCE = _COMMON | {"calibrate", "cpu", "state", "stream"}
OBJECT = INFERENCE | {"external_weights", "loss", "name", "target", "train"}
OBJECT -= {"calibrate", "weights"}
OPTIMIZER = {"optimizer", "lr", "momentum", "weight_decay", "l1", "clip", "seed"}
TRAINING = _COMMON | OPTIMIZER | {"freeze", "loss", "reset"}


def checked(options: Mapping[str, Any], known: Collection[str]) -> dict[str, Any]:
    """The options that are given, in a form that later changes to their values cannot reach."""
    if unknown := sorted(set(options) - set(known)):
        names = ", ".join(sorted(known, key=str.lower))
        raise UsageError(f"there is no option '{unknown[0]}'; the options are {names}")
    return {name: _texts(name, value) for name, value in options.items() if value is not None}


def words_of(options: Mapping[str, Any]) -> list[str]:
    """Takes what `checked` returns."""
    words = []
    for name, value in sorted(options.items()):
        flag = "-O" if name == "O" else "--" + name.replace("_", "-")
        if isinstance(value, bool):
            words += [flag] if value else []
        elif isinstance(value, dict):
            words += [f"{flag}={key}={text}" for key, text in value.items()]
        else:
            words += [flag + ("" if name == "O" else "=") + text for text in value]
    return words


def _texts(name: str, value: Any) -> bool | dict[str, str] | list[str]:
    if isinstance(value, bool):
        return value
    if isinstance(value, Mapping):
        return {key: _joined(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_joined(value)] if name == "cpu" else [_joined(each) for each in value]
    return [_joined(value)]


def _joined(value: Any) -> str:
    if isinstance(value, str | os.PathLike):
        return os.fspath(value)
    elements = np.asarray(value, object).ravel().tolist()
    return ",".join(str(int(x) if isinstance(x, bool) else x) for x in elements)
