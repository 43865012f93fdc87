"""Generated code on disk, by the hash of all that it was made from.

An entry is the code after its checksum. It holds no parameters, so it is small.
"""

import hashlib
import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from . import _native

DEFAULT_BYTES = 1 << 30
CHECKSUM_BYTES = hashlib.sha256().digest_size
# Only files that end like this are ever deleted.
SUFFIX = ".nnc-code"

# Two builds may have the same version.
_module = os.stat(_native.__file__)
COMPILER = (_native.version, _module.st_size, _module.st_mtime_ns)


def folder() -> Path:
    caches = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(os.environ.get("NNC_CACHE_DIR") or Path(caches, "nnc", "code"))


def cached(recipe: object, generate: Callable[[], bytes]) -> bytes:
    """The code for which `repr(recipe)` stands. A cache that cannot be used only costs time."""
    limit = int(os.environ.get("NNC_CACHE_BYTES", DEFAULT_BYTES))
    if limit == 0:
        return generate()
    key = hashlib.sha256(repr((COMPILER, recipe)).encode()).hexdigest()
    path = folder() / (key + SUFFIX)
    with suppress(OSError):
        entry = path.read_bytes()
        code = entry[CHECKSUM_BYTES:]
        if entry[:CHECKSUM_BYTES] == hashlib.sha256(code).digest():
            with suppress(OSError):
                path.touch()
            return code
    code = generate()
    with suppress(OSError):
        _store(path, hashlib.sha256(code).digest() + code)
        _trim(path.parent, limit)
    return code


def _store(path: Path, entry: bytes) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    # With this suffix, what a failed write leaves behind is trimmed like any entry.
    with tempfile.NamedTemporaryFile(dir=path.parent, suffix=SUFFIX, delete=False) as file:
        file.write(entry)
    os.replace(file.name, path)


def _trim(cache: Path, limit: int) -> None:
    """Keeps those that were used last."""
    entries = {path: path.stat() for path in cache.glob("*" + SUFFIX)}
    total = 0
    for path in sorted(entries, key=lambda path: -entries[path].st_mtime_ns):
        total += entries[path].st_size
        if total > limit:
            path.unlink(missing_ok=True)
