"""The R package, installed once in a temporary library, and a way to run R code with it."""

import atexit
import os
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

import pytest

import clustertrust

PACKAGE = Path(__file__).parents[2] / "rpkg"

needs_r = pytest.mark.skipif(shutil.which("Rscript") is None, reason="needs R")


@cache
def library():
    folder = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder)
    quick = ["--no-docs", "--no-byte-compile", "--no-test-load"]
    _run(["R", "CMD", "INSTALL", *quick, f"--library={folder}", PACKAGE])
    # Both languages then share the compiled kernels. tests/check-r tests the bundled copy.
    core = folder / "clustertrust" / "python" / "clustertrust"
    shutil.rmtree(core)
    core.symlink_to(Path(clustertrust.__file__).parent)
    return folder


def run_r(code, folder):
    """The value of `code`, as an rpy2 object.

    It runs in its own process, since reticulate inside rpy2 hangs at exit.
    """
    script, result = folder / "script.R", folder / "result.rds"
    script.write_text(f"library(clustertrust)\nsaveRDS({{{code}}}, '{result.name}')\n")
    paths = os.pathsep.join(filter(None, [str(library()), os.environ.get("R_LIBS")]))
    _run(["Rscript", script], folder, R_LIBS=paths, RETICULATE_PYTHON=sys.executable)
    from rpy2 import robjects  # which starts R

    return robjects.r["readRDS"](str(result))


def _run(command, folder=None, **variables):
    done = subprocess.run(
        command, cwd=folder, env=os.environ | variables, capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, done.stderr
