# ruff: noqa: F821
# lit defines `config` and `lit_config` before it runs this file.
import os
from pathlib import Path
from shlex import quote

import lit.formats

lit_config.load_config(config, lit_config.params["site"])
tests = Path(__file__).resolve().parent
source = tests.parent
build = Path(config.build_root)

config.name = "nnc"
config.test_format = lit.formats.ShTest(execute_external=True)
config.suffixes = [".net", ".nnir", ".test"]
config.excludes = ["Inputs", "bench"]
config.test_source_root = str(tests)
config.test_exec_root = str(build / "test")

tool_folders = [build / "bin", tests / "tools", config.llvm_tools, os.environ["PATH"]]
config.environment["PATH"] = os.pathsep.join(map(str, tool_folders))
config.environment["PYTHONPATH"] = str(tests / "tools")
config.environment["PYTHONDONTWRITEBYTECODE"] = "1"

if Path(config.mpiexec).is_file():
    config.available_features.add("mpi")
    config.environment["MPIEXEC"] = config.mpiexec

include = "-I" + quote(str(source / "include"))
runtime = f"{include} -L{quote(str(build / 'lib'))} -lnnc_runtime -lstdc++ -lm -pthread"
if "-fsanitize" in config.cxx:
    config.available_features.add("sanitizers")
    runtime += " -fsanitize-link-c++-runtime"

config.substitutions += [
    ("%cc", config.cc),
    ("%cxx", config.cxx),
    ("%include", include),
    ("%runtime", runtime),
    ("%compiler", f"-L{quote(str(build / 'lib'))} -lnnc_loops -lnnc_graph -lnnc_support -lfmt"),
    ("%examples", quote(str(source / "examples"))),
    ("%root", quote(str(source))),
    ("%python", quote(config.python)),
    ("%compare", f"{quote(config.python)} {quote(str(tests / 'tools' / 'compare.py'))}"),
]
