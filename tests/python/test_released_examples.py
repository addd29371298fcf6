"""The examples in the manual of version 0.1.0 still run, though they may now warn.

Those that are still in the manual run with it, in test_docs.py and r/test_r_api.py.
"""

import re
import subprocess
from pathlib import Path

import pytest
from matplotlib import pyplot

from r_session import needs_r, run_r

ROOT = Path(__file__).parents[2]
RELEASE = "9a278b4"


def git(*arguments):
    return subprocess.check_output(["git", "-C", ROOT, *arguments], encoding="utf-8")


def examples(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def changed_pages(language):
    """Each page's code up to its last changed example, which may need those before it."""
    try:
        paths = git("ls-tree", "--name-only", RELEASE, "README.md", "docs/").split()
    except OSError, subprocess.CalledProcessError:
        return [pytest.param("", marks=pytest.mark.skip("needs the git history"))]
    pages = []
    for path in (path for path in paths if path.endswith(".md")):
        blocks = examples(git("show", f"{RELEASE}:{path}"), language)
        today = examples((ROOT / path).read_text(), language) if (ROOT / path).exists() else []
        while blocks and blocks[-1] in today:
            blocks.pop()
        if blocks:
            pages.append(pytest.param("\n".join(blocks), id=Path(path).stem))
    return pages


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("code", changed_pages("python"))
def test_python_examples_run(code, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(code, {})
    pyplot.close("all")


@needs_r
@pytest.mark.parametrize("code", changed_pages("r"))
def test_r_examples_run(code, tmp_path):
    (tmp_path / "examples.R").write_text(code)
    run_r("capture.output(source('examples.R', print.eval = TRUE))", tmp_path)
