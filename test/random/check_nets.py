"""Runs nnc-check on the random networks of a range of seeds, each with random options.

Prints the command and the message of each failure. Needs nnc-check on PATH.
"""

import argparse
import random
import subprocess
import sys
from collections import Counter
from pathlib import Path

from random_graph import RandomGraph
from random_net import Net
from wide_net import sized_net, wide_net

CHECK_ON = Path(__file__).resolve().parent.parent / "tools" / "check-on"
SCHEDULES = ["sse", "avx", "avx2", "avx2", "avx512", "avx512", "neon", "wasm"]
# As in an object for several CPUs. The first is the one that runs.
SHARED_SCHEDULES = ["sse,avx2,avx512", "avx512,avx2,sse", "avx2,avx512,sse", "sse,avx512"]
INTEGER_SCHEDULES = ["avx-vnni", "avx512-vnni", "neon-dot", "amx", "avx512-vnni,avx-vnni,avx2"]
WIDE_ONE_IN = 10


def case_of(seed, arguments):
    """The network's text, and the options to check it with."""
    is_graph, is_remote = arguments.graphs, arguments.on is not None
    pick = random.Random(f"options {seed}").choice
    is_wide = arguments.sizes or (seed % WIDE_ONE_IN == 0 and not is_graph)
    batch = pick([1, 1, 3, 7] if is_wide else [1, 1, 2, 3, 4, 5, 7, 8, 13])
    if is_wide or is_remote:
        counts = [pick(range(1, min(batch, 3) + 1))]
    elif is_graph:
        counts = [pick(range(1, batch + 1)), batch + 1]
    else:
        counts = [*range(batch + 2), 2 * batch + 1]
    options = [
        pick(["-Os", "-O2", "-O2", "-O2", "-O2" if is_wide else "-O0"]),
        f"--batch={batch}",
        f"--count={','.join(map(str, counts))}",
        *pick([[], ["--train"]]),
    ]
    if not is_remote:
        options.append(f"--schedule-for={pick(SCHEDULES * 2 + SHARED_SCHEDULES)}")
    if arguments.wild:
        options += ["--wild", f"--seed={seed}"]
    if is_graph:
        return RandomGraph(seed).text(), options
    if arguments.sizes:
        text, bounds = sized_net(seed)
        return text, options + bounds
    return wide_net(seed) if is_wide else Net(seed).text(), options


def quantized_case_of(seed, arguments):
    """The network's bytes, and the options to check it with."""
    from quantized_net import QuantizedNet  # Only these need the onnx package.

    pick = random.Random(f"options {seed}").choice
    net, batch = QuantizedNet(seed), pick([1, 1, 2, 3])
    options = [
        pick(["-O0", "-Os", *["-O2"] * 8]),
        f"--batch={batch}",
        f"--count={pick([1, batch])}",
    ]
    options += [f"--max={size}={bound}" for size, bound in net.bounds.items()]
    if arguments.on is None:
        schedules = [*SCHEDULES, *SHARED_SCHEDULES, *INTEGER_SCHEDULES * 2]
        options += pick([[], *[[f"--schedule-for={pick(schedules)}"]] * 3])
    return net.serialized(), options


def written_case(seed, arguments):
    """The network's file, and the options to check it with."""
    if arguments.quantized:
        path = arguments.folder / f"{seed}.onnx"
        model, options = quantized_case_of(seed, arguments)
        path.write_bytes(model)
    else:
        path = arguments.folder / f"{seed}.{'nnir' if arguments.graphs else 'net'}"
        text, options = case_of(seed, arguments)
        path.write_text(text)
    return path, options


def verdict_on(seed, arguments):
    machine = arguments.on
    path, options = written_case(seed, arguments)
    options.append(f"--device={arguments.device}")
    command = [*([str(CHECK_ON), machine] if machine else ["nnc-check"]), str(path), *options]
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    if run.returncode == 0:
        return "agree"
    print(f"{' '.join(command)}\n  status {run.returncode}: {run.stderr}", flush=True)
    return "are ill-conditioned" if "nnc-check: ill-conditioned" in run.stderr else "fail"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the networks are written")
    parser.add_argument("first", type=int)
    parser.add_argument("end", type=int, help="the first seed that is left out")
    parser.add_argument("--on", help="another machine, as check-on names it")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--wild", action="store_true", help="also on wild data")
    parser.add_argument("--graphs", action="store_true", help="with types, lookups and sizes")
    parser.add_argument("--sizes", action="store_true", help="wide ones, with run-time sizes")
    parser.add_argument("--quantized", action="store_true", help="in 8-bit integers, as ONNX")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    seeds = range(options.first, options.end)
    verdicts = Counter(verdict_on(seed, options) for seed in seeds)
    for verdict, count in sorted(verdicts.items()):
        print(f"{count} of {len(seeds)} networks {verdict}")
    sys.exit("fail" in verdicts)


if __name__ == "__main__":
    main()
