"""Runs `nnc train` on ranks of this machine, which talk through shared memory and loopback."""

import atexit
import os
import shlex
import shutil
import subprocess
import tempfile

# mpirun does not run as root, so root hands the job, and a folder for it, to an ordinary user.
USER = {"user": "nobody", "group": "nogroup", "extra_groups": []} if os.geteuid() == 0 else {}
FOLDER = tempfile.mkdtemp(dir="/tmp")  # lit's own temporary folder is closed to other users.
atexit.register(shutil.rmtree, FOLDER)
shutil.copytree(".", FOLDER, dirs_exist_ok=True)
shutil.copy(shutil.which("nnc"), FOLDER)
os.chdir(FOLDER)
if USER:
    shutil.chown(FOLDER, USER["user"])

MPIRUN = [
    os.environ["MPIEXEC"],
    *shlex.split("--oversubscribe --bind-to none --mca pml ob1 --mca btl self,vader"),
    *shlex.split("--mca oob_tcp_if_include lo --mca mpi_yield_when_idle 1"),
]


def start(ranks, options, threads=1):
    """With 0 ranks there is no launcher. `threads` is None for the default."""
    launcher = [*MPIRUN, "-n", str(ranks)] if ranks else []
    return subprocess.Popen(
        [
            *launcher,
            "./nnc",
            "train",
            *(["--threads", str(threads)] if threads else []),
            *options.split(),
        ],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        env=os.environ | {"HOME": FOLDER, "TMPDIR": FOLDER},
        **USER,
    )


def train(ranks, options, status=0, threads=1):
    process = start(ranks, options, threads)
    try:
        output = process.communicate(timeout=120)[0]
    finally:
        process.terminate()
    assert process.returncode == status, output
    return output
