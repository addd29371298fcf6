"""The R package offers what Python does: the same names, arguments and defaults."""

import inspect
import re
import tomllib
from functools import cached_property

import pytest

import clustertrust as ct
from clustertrust import datasets
from clustertrust._utils.matrix import MAX_VALUES_TO_DENSIFY
from clustertrust.metrics.scores.cluster_score import MAX_TABLE_ENTRIES
from r_session import PACKAGE, needs_r, run_r

pytestmark = needs_r

RENAMED = {
    "load": "load_model",
    "save.TOC": "save_model.TOC",
    "annotate.TOC": "predict.TOC",
    "score.OverlapIndex": "overlap_score.OverlapIndex",
    "table.ClusterScore": "as.table.ClusterScore",
    "from_state.OverlapIndex": "from_state",
    "compute_gap_statistic.SundarTibshiraniGapStatistic": "compute_gap_statistic.GapStatistic",
}
# AnnData's calls, constructors of results, and a hook for `ensemble`.
TIED_TO_PYTHON = {
    "tl",
    "__version__",
    "Audit",
    "Comparison",
    "labels_of_runs.TOC",
    "from_model.TOC",
}
ONLY_IN_R = {"clustertrust_info", "stored_result"}
ARGUMENTS_ONLY_IN_R = {"...", "key", "object"}
NO_DEFAULT = inspect.Parameter.empty
PAGES = [PACKAGE.parent / "README.md", *sorted((PACKAGE.parent / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"^```r\n(.*?)^```", re.MULTILINE | re.DOTALL)

DESCRIBE = """
space <- asNamespace("clustertrust")
methods <- getNamespaceInfo(space, "S3methods")
exports <- getNamespaceExports(space)
in_python <- function(default) {
  value <- eval(default)
  if (is.null(value)) "None"
  else if (is.logical(value)) if (value) "True" else "False"
  else if (is.character(value)) sQuote(value, FALSE)
  else paste0("[", toString(value), "]", if (length(value) == 1) "[0]")
}
describe <- function(name) {
  defaults <- formals(get(name, space))
  has_default <- nzchar(vapply(defaults, deparse1, ""))
  replace(vapply(defaults, deparse1, ""), has_default, vapply(defaults[has_default], in_python, ""))
}
list(
  exports = exports, functions = sapply(c(exports, methods[, 3]), describe, simplify = FALSE),
  requirements = space$REQUIREMENTS, cuda = space$CUDA_REQUIREMENTS,
  limits = c(space$MAX_VALUES_TO_DENSIFY, space$MAX_TABLE_ENTRIES),
  flowjo = space$FLOWJO_REQUIREMENTS,
  python = space$PYTHON_VERSION, version = format(packageVersion("clustertrust"))
)
"""


def python_calls():
    """Every public call, under the name that R would give it."""
    found = {name: getattr(ct, name) for name in ct.__all__ if name not in ("plot", "datasets")}
    found |= {name: getattr(datasets, name) for name in datasets.__all__}
    found |= {f"plot_{name}": getattr(ct.plot, name) for name in ct.plot.__all__}
    for owner in list(filter(inspect.isclass, found.values())):
        for name, method in inspect.getmembers(owner, inspect.isroutine):
            if isinstance(method, cached_property):  # a field of R's list
                continue
            if not name.startswith("_") and method.__module__.startswith("clustertrust."):
                found[f"{name}.{owner.__name__}"] = method
    return {name: call for name, call in found.items() if name not in TIED_TO_PYTHON}


CALLS = python_calls()


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    return run_r(DESCRIBE, tmp_path_factory.mktemp("r"))


def python_arguments(name):
    parameters = inspect.signature(CALLS[name]).parameters.values()
    found = {
        each.name: list(each.default) if isinstance(each.default, range) else each.default
        for each in parameters
        if each.name not in ("self", "ax") and each.kind is not each.VAR_KEYWORD
    }
    if "random_state" in found:
        found["random_state"] = None  # a draw from R's generator
    if name in ("TOC", "OverlapIndex"):  # which in R also fit
        found |= {"X": NO_DEFAULT, "y": None}
    if name == "TOC":
        found["samples"] = None
    if name.startswith(("predict.", "annotate.")):
        found["newdata"] = None if name.endswith("TOC") else NO_DEFAULT
        del found["X"]
    if name in ("cut.TOC", "table.ClusterScore"):  # base R's generics name their object x
        found["x"] = NO_DEFAULT
    return found


@pytest.mark.parametrize("name", CALLS)
def test_each_python_call_is_in_r_with_its_arguments_and_defaults(package, name):
    functions = package.rx2("functions")
    assert RENAMED.get(name, name) in functions.names
    arguments = functions.rx2(RENAMED.get(name, name))
    found = {
        argument: eval(default) if default else NO_DEFAULT
        for argument, default in zip(arguments.names, arguments, strict=True)
        if argument not in ARGUMENTS_ONLY_IN_R
    }
    wanted = python_arguments(name)
    assert found == wanted
    in_order = [each for each in wanted if each in inspect.signature(CALLS[name]).parameters]
    assert [each for each in found if each in in_order] == in_order


def test_r_exports_nothing_that_python_lacks(package):
    known = {RENAMED.get(name, name).partition(".")[0] for name in CALLS}
    assert set(package.rx2("exports")) - known == ONLY_IN_R


def test_each_export_is_used_in_an_example(package):
    pages = [page.read_text() for page in (PACKAGE / "man").glob("*.Rd")]
    examples = "".join(page.partition("\\examples{")[2] for page in pages)
    assert [
        name for name in package.rx2("exports") if not re.search(rf"\b{name}\(", examples)
    ] == []


def test_r_declares_the_version_and_dependencies_of_the_core(package):
    project = tomllib.loads((PACKAGE.parent / "pyproject.toml").read_text())["project"]
    assert list(package.rx2("requirements")) == project["dependencies"]
    assert list(package.rx2("cuda")) == project["optional-dependencies"]["cuda"]
    assert list(package.rx2("flowjo")) == project["optional-dependencies"]["flowjo"]
    assert f">={package.rx2('python')[0]}" == project["requires-python"]
    assert package.rx2("version")[0] == ct.__version__


def test_r_refuses_a_large_copy_at_the_limits_of_the_core(package):
    assert list(package.rx2("limits")) == [MAX_VALUES_TO_DENSIFY, MAX_TABLE_ENTRIES]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if EXAMPLE.search(page.read_text())], ids=lambda page: page.stem
)
def test_the_examples_in_the_docs_run(page, tmp_path):
    """As at the prompt, where a result is printed and a plot is drawn."""
    (tmp_path / "examples.R").write_text("\n".join(EXAMPLE.findall(page.read_text())))
    code = "options(warn = 2); capture.output(source('examples.R', print.eval = TRUE))"
    assert len(run_r(code, tmp_path)) > 0
