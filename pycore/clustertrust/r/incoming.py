"""R's arguments as Python's. A dict with a ".kind" is something that R has taken apart."""

import inspect
import re
from collections.abc import Callable
from dataclasses import fields, replace
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from clustertrust._utils.markers import STATE_MARKERS
from clustertrust._utils.matrix import check_matrix, match_markers
from clustertrust.io.atomic import ANY_MODE
from clustertrust.io.fcs.provenance import recipe_of
from clustertrust.io.fcs.sources import Sources
from clustertrust.preprocessing.recipe import Recipe
from clustertrust.preprocessing.space import Space, check_space
from clustertrust.r import outgoing
from clustertrust.r.numbering import TOCFromOne
from clustertrust.r.outgoing import KIND, NA_INTEGER
from clustertrust.toc import model_file
from clustertrust.workflows.audit import Audit
from clustertrust.workflows.compare import Comparison

_WHOLE_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,14}")


def decode(value: Any) -> Any:
    """`value` with all its parts rebuilt. R's 3 is a double, and becomes an int."""
    if isinstance(value, dict):
        parts = {key: decode(part) for key, part in value.items()}
        return _KINDS[parts.pop(KIND)](**parts) if KIND in parts else parts
    if isinstance(value, list):
        return [decode(part) for part in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value


def label(name: Any) -> Any:
    """A factor's levels are text, so those that spell a whole number stand for it."""
    return int(name) if isinstance(name, str) and _WHOLE_NUMBER.fullmatch(name) else name


def event_index(events: pd.DataFrame) -> pd.MultiIndex:
    """The index of `read_fcs`, from R's columns "sample" and "event"."""
    samples = events["sample"].array.rename_categories(str)
    return pd.MultiIndex.from_arrays([samples, events["event"] - 1], names=["sample", "event"])


@np.errstate(invalid="ignore")  # an NA is left for the check of a matrix to name
def _cells(
    values: Any,
    is_transposed: bool,
    markers: list[str] | None,
    wanted: dict[str, Any] | None,
    state: list[str],
    origin: Any,
    keep_sparse: bool,
) -> Any:
    if wanted is not None:  # R has put those that it found in order, before any copy was made
        match_markers(pd.Index(wanted["found"]), pd.Index(wanted["names"]), wanted["is_fitted"])
    recipe, attrs = None, {STATE_MARKERS: state} if state else {}
    if isinstance(values, pd.DataFrame):
        named = values.set_axis(markers or values.columns, axis=1)
        recipe = origin and _recipe(named, origin["events"], origin["attrs"] | attrs)
        # Such a table was float32 until R widened it, so this gives Python's very numbers.
        was_single = recipe is not None and not recipe["raw"]
        values = values.to_numpy(np.float32 if was_single else np.float64)
    values = values.T if is_transposed else values
    if markers is None or (sparse.issparse(values) and keep_sparse):
        return values
    if sparse.issparse(values):  # only a DataFrame carries names
        values = check_matrix(values, min_cells=1).values
    cells = pd.DataFrame(values, columns=markers, copy=False)
    cells.attrs = attrs if origin is None else origin["attrs"] | attrs | {"recipe": recipe}
    return cells


def _recipe(cells: pd.DataFrame, events: pd.DataFrame, attrs: dict[str, Any]) -> Recipe | None:
    """The recipe of a table from `read_fcs`, unless its values have been changed since."""
    cells.index, cells.attrs = event_index(events), attrs
    return recipe_of(cells)


def _sparse(values: np.ndarray, rows: np.ndarray, starts: np.ndarray, shape: list[int]) -> Any:
    return sparse.csc_array((values, rows, starts), shape=tuple(shape), copy=True)


def _factor(codes: np.ndarray, levels: list[str]) -> pd.Categorical:
    return pd.Categorical.from_codes(np.maximum(codes, 0) - 1, dtype=_categories(*levels))


@lru_cache(maxsize=1)  # the runs of an ensemble mostly share their levels
def _categories(*levels: str) -> pd.CategoricalDtype:
    return pd.CategoricalDtype([label(level) for level in levels])


def _numbers(values: np.ndarray) -> np.ndarray:
    # R's NA is a signalling NaN, which NumPy's nanmin and its like do not pass over.
    is_missing = values == NA_INTEGER if values.dtype.kind == "i" else np.isnan(values)
    return np.where(is_missing, np.nan, values) if is_missing.any() else values


def _runs(runs: list[Any]) -> list[Any]:
    """Runs of sorted numbers as plain arrays, which the core reads in less time a run."""

    def is_numbered(run: Any) -> bool:
        levels = getattr(run, "categories", None)
        return levels is not None and levels.dtype.kind == "i" and levels.is_monotonic_increasing

    return [np.asarray(run) if is_numbered(run) else run for run in runs]


def _label_matrix(labels: Any, shape: list[int]) -> np.ndarray:
    return np.asarray(labels).reshape(shape, order="F")


def _label_sets(labels: Any, ends: np.ndarray) -> list[tuple[Any, ...]]:
    flat = np.asarray(labels, dtype=object).tolist()
    return [tuple(flat[start:end]) for start, end in pairwise([0, *ends.tolist()])]


def _indicator(matrix: Any, names: list[str]) -> pd.DataFrame:
    """A sparse table with a named column per label."""
    # pandas takes the zeros of a table of floats for NaN. The core refuses the -1.
    matrix.data = np.where(np.isin(matrix.data, (0, 1)), matrix.data, -1).astype(np.int8)
    columns = [*map(label, names)]
    if len(columns) == 1:  # which would pass for plain labels
        matrix.resize(matrix.shape[0], 2)
        columns.append(f"not {names[0]}")
    return pd.DataFrame.sparse.from_spmatrix(matrix, columns=pd.Index(columns, dtype=object))


def _table(columns: list[Any], names: list[str]) -> pd.DataFrame:
    return pd.DataFrame(dict(enumerate(columns))).set_axis(names, axis=1)


def _toc(settings: dict[str, Any], state: dict[str, Any] | None, space: Space | None) -> TOCFromOne:
    if state is None:
        return TOCFromOne(**settings)
    arrays = {
        # A copy, since the kernels are compiled anew for memory that is read-only.
        name: array["bytes"].view(array["dtype"]).reshape(array["shape"]).copy()
        for name, array in state.items()
    }
    model = model_file.unpack(arrays, TOCFromOne.first_number)
    return TOCFromOne.from_model(replace(model, space=space)).set_params(**settings)


def _audit(report: dict[str, Any]) -> Audit:
    """Without its cells. One that an earlier release stored lacks the later tables."""
    clusters = report["clusters"].set_index("cluster")
    index, populations = clusters.index, report["populations"]
    sheet = report.get("metadata")
    parts: dict[str, Any] = report | {
        "cells": Sources(mode=report.get("file_mode", ANY_MODE)).mark(pd.DataFrame()),
        "clusters": clusters,
        "metadata": None if sheet is None else sheet.set_index("sample"),
        "overlap": pd.DataFrame(report["overlap"], index, index.rename("competitor")),
        "populations": None if populations is None else populations.set_index("class"),
        # Audits have had this table, if only as NULL, since confidence became a probability.
        "settings": report["settings"] | {"confidence_is_rank": "calibration" not in report},
    }
    return Audit(
        **{field.name: parts[field.name] for field in fields(Audit) if field.name in parts}
    )


def _function(run: Callable[[Any], Any], parameters: list[str]) -> Callable[..., Any]:
    """An R function, with the signature by which the core decides what to pass it."""

    def function(*matrices: Any, **options: Any) -> Any:
        result = run([[*map(outgoing.matrix, matrices)], outgoing.encode(options)])
        if result is None:
            raise RuntimeError("The R function failed.")  # R has kept the condition, and signals it
        return decode(result)

    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    signature = inspect.Signature([inspect.Parameter(name, kind) for name in parameters])
    function.__signature__ = signature  # type: ignore[attr-defined]
    return function


_KINDS: dict[str, Callable[..., Any]] = {
    "cells": _cells,
    "sparse": _sparse,
    "factor": _factor,
    "numbers": _numbers,
    "runs": _runs,
    "label_matrix": _label_matrix,
    "label_sets": _label_sets,
    "indicator": _indicator,
    "table": _table,
    "space": lambda **fields: check_space(fields),
    "toc": _toc,
    "audit": _audit,
    "comparison": lambda tables, **texts: Comparison(**tables, **texts),
    "function": _function,
}
