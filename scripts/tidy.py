"""Runs clang-tidy on C and C++ files, skipping those that have passed as they are now."""

import argparse
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PASSED = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "nnc" / "tidy"
IGNORE_GCC_FLAGS = "-Wno-unknown-warning-option"


def built_flags(build: Path) -> dict[Path, list[str]]:
    """The compiler flags of each file that CMake builds."""
    flags = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        flags[Path(entry["file"])] = words[1 : words.index("-o")]
    return flags


def standalone_flags(source: Path, build: Path) -> list[str]:
    """Flags for a program that a test builds, against the headers that the test generated."""
    language = "-std=gnu11" if source.suffix == ".c" else "-std=c++20"
    flags = [language, f"-I{ROOT / 'include'}", f"-I{ROOT}"]
    for name in re.findall(r'^#include "(.+)"', source.read_text(), re.MULTILINE):
        if (source.parent / name).exists() or (ROOT / name).exists():
            continue
        headers = sorted((build / "test").rglob(name))
        if not headers:
            sys.exit(f"{source} includes {name}, which no test has generated")
        nearest = max(headers, key=lambda header: len(set(header.parts) & set(source.parts)))
        flags += ["-isystem", str(nearest.parent)]
    return flags


def fingerprint(source: Path, flags: list[str], settings: bytes) -> str:
    # Comments and macro definitions are kept, since clang-tidy reads both.
    preprocess = ["clang-22", "-E", "-C", "-dD", *flags, str(source)]
    text = subprocess.run(preprocess, capture_output=True, check=False).stdout
    content = settings + shlex.join(preprocess).encode() + text
    return hashlib.sha256(content.replace(bytes(ROOT), b"")).hexdigest()


def passes(source: Path, flags: list[str], settings: bytes) -> bool:
    record = PASSED / fingerprint(source, flags, settings)
    if record.exists():
        return True
    command = ["clang-tidy-22", "--quiet", str(source), "--", *flags, IGNORE_GCC_FLAGS]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        print(result.stdout + result.stderr, flush=True)
        return False
    record.touch()
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a build folder in which the tests have run")
    parser.add_argument("sources", type=Path, nargs="+")
    options = parser.parse_args()
    build = options.build.resolve()
    sources = [source.resolve() for source in options.sources]

    built = built_flags(build)
    flags = [built.get(source) or standalone_flags(source, build) for source in sources]
    version = subprocess.check_output(["clang-tidy-22", "--version"])
    settings = version + (ROOT / ".clang-tidy").read_bytes()
    PASSED.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(passes, sources, flags, [settings] * len(sources)))
    print(f"clang-tidy: {sum(results)} of {len(results)} files pass")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
