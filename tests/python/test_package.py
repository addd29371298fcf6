"""Rules for the package as a whole."""

import ast
import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from numpy.testing import assert_array_equal

import clustertrust as ct
from toc_data import blobs


def run_python(code):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    options = {"env": environment, "capture_output": True, "text": True, "timeout": 300}
    finished = subprocess.run([sys.executable, "-c", code], check=False, **options)
    assert (finished.returncode, finished.stderr) == (0, "")
    return finished.stdout


def test_small_job_is_light_silent_and_the_same_in_a_new_process():
    printed = run_python(
        "import sys, clustertrust as ct, toc_data\n"
        "print(ct.TOC(6).fit(toc_data.blobs(gap=4)[0]).confidence_.tolist())\n"
        "print(sorted({'torch', 'matplotlib', 'anndata', 'dask', 'jinja2'} & sys.modules.keys()))"
    )
    confidence, heavy = map(ast.literal_eval, printed.splitlines())
    assert heavy == []
    assert_array_equal(confidence, ct.TOC(6).fit(blobs(gap=4)[0]).confidence_)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_fit_in_a_fork_after_a_first_fit():
    printed = run_python(
        "import multiprocessing, clustertrust as ct, toc_data\n"
        "def fit(k):\n"
        "    return ct.TOC(k).fit(toc_data.blobs((6000, 4000))[0]).n_clusters_\n"
        "fit(2)\n"
        "with multiprocessing.get_context('fork').Pool(2) as pool:\n"
        "    print(pool.map(fit, [2, 3]))"
    )
    assert printed == "[2, 3]\n"


def test_libraries_that_load_after_a_first_call_are_held_to_one_thread_too(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    printed = run_python(
        "from threadpoolctl import threadpool_info\n"
        "from clustertrust._compute.threads import map_threads\n"
        "def pools(_):\n"
        "    return [pool['num_threads'] for pool in threadpool_info()]\n"
        "print(map_threads(pools, range(8))[0])\n"
        "import sklearn.cluster\n"
        "print(sum(map_threads(pools, range(8)), []))"
    )
    before, after = map(ast.literal_eval, printed.splitlines())
    assert len(after) > 8 * len(before)
    assert set(after) == {1}


def test_the_project_declares_the_version_of_the_core():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    assert project["version"] == ct.__version__
