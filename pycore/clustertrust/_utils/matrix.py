"""The one way in for a cells-by-markers matrix."""

from dataclasses import dataclass
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import check_array

from clustertrust._compute.shared_context import restore_warning_filters
from clustertrust._utils.frames import foreign_frame
from clustertrust._utils.markers import without_state
from clustertrust._utils.messages import Message, Option, Part, Position, Term, name_list, warn

MAX_CELLS = 1_000_000_000
MAX_MARKERS = 1_000_000
MAX_DENSE_VALUES = 20_000_000_000
MAX_VALUES_TO_DENSIFY = 125_000_000  # 1 GB of float64
DROP_OR_STANDARDIZE = Message("Drop it, or pass ", Option("standardize", True), ",")


@dataclass(frozen=True)
class Cells:
    """A checked matrix and its names. `values` may be the caller's memory: never write to it."""

    values: Any  # finite float32 or float64, in any memory order; CSR only on request
    index: pd.Index | None
    markers: pd.Index | None

    def __len__(self) -> int:
        return self.values.shape[0]

    def marker_name(self, column: int) -> str:
        """How a message refers to a column."""
        if self.markers is None:
            return Message("column ", Position(column))
        return f"column {name_list([self.markers[column]])}"


@restore_warning_filters
def check_matrix(
    X: Any, *, min_cells: int = 2, keep_sparse: bool = False, markers: pd.Index | None = None
) -> Cells:
    """Check `X`, without a copy where it already holds floats.

    Given the `markers` of a fitted model, take those columns of a data frame by name. Otherwise
    take all but its state markers.
    """
    if isinstance(X, str | PathLike):
        raise ValueError(f"X must be a table, not the path {str(X)!r}. read_fcs reads FCS files.")
    foreign = foreign_frame(X, "X")
    X = X if foreign is None else foreign
    if hasattr(X, "shape") and not (hasattr(X, "__array__") or sparse.issparse(X)):
        # NumPy would walk through such a container, an AnnData for one, slice by slice.
        raise ValueError(
            f"X must be a table, not {type(X).__name__}. Pass the matrix that it holds or, for "
            "AnnData, use clustertrust.tl."
        )
    index = None
    if isinstance(X, pd.Series):
        X = X.to_frame()
    if isinstance(X, pd.DataFrame) and markers is not None:
        X = X.iloc[:, match_markers(X.columns, markers)]
    else:
        X = without_state(X)
    _check_size(X, keep_sparse)
    if isinstance(X, pd.DataFrame):
        index, markers = X.index if foreign is None else None, X.columns
        X = _frame_values(X)
    else:
        markers = None
        X = X if sparse.issparse(X) else _array_values(X)
    values = check_array(
        X,
        accept_sparse="csr",
        dtype=[np.float64, np.float32],
        ensure_all_finite=False,
        ensure_min_samples=0,
    )
    if (n_cells := values.shape[0]) < min_cells:
        # scikit-learn's checks look for this name.
        raise ValueError(
            Message(
                Option("X"),
                f" has too few cells (n_samples={n_cells}), and needs {min_cells} or more.",
            )
        )
    if sparse.issparse(values) and not keep_sparse:
        values = values.toarray()
    cells = Cells(values, index, markers)
    _check_finite(cells)
    return cells


def check_geometry(cells: Cells) -> None:
    """Refuse data with no variation, and warn of a dense column that drowns out the others."""
    check_cells_differ(cells)
    if not sparse.issparse(cells.values):
        warn_if_one_column_dominates(cells)


def check_cells_differ(cells: Cells) -> None:
    """Refuse data with no variation."""
    values = cells.values
    ends_are_equal = (values[[0]] != values[[-1]]).sum() == 0
    if ends_are_equal and (values.min(axis=0) != values.max(axis=0)).sum() == 0:
        raise ValueError(
            Message(
                f"All {len(cells):,} rows of ",
                Option("X"),
                " are identical: there are no clusters.",
            )
        )


def warn_if_one_column_dominates(cells: Cells, remedy: str = "Drop or rescale it") -> None:
    """Warn of a dense column, such as Time or raw scatter, that drowns out the others."""
    sample = cells.values[:: 1 + len(cells) // 1000].astype(np.float64)
    sample.sort(axis=0)
    tail = 1 + len(sample) // 100  # trimmed, so that a few outliers draw no warning
    if len(sample) < 20:
        return
    sample /= np.abs(sample[tail:-tail]).max() or 1  # or squares could overflow
    variances = sample[tail:-tail].var(axis=0)
    widest = int(variances.argmax())
    others = np.delete(variances, widest).sum()
    if not 0 < others < 0.05 * variances.sum():
        return
    # A marker that sets tight groups far apart is wide too, but leaves most of its range empty.
    steps = np.diff(np.unique(sample[:, widest]))
    filled_range = np.median(steps) * len(steps)
    if filled_range**2 / 12 > 5 * others:
        warn(
            Message(
                Option("X"),
                "'s ",
                cells.marker_name(widest),
                f" holds {variances[widest] / variances.sum():.1%} of the variance, so it alone "
                "decides the distances. ",
                remedy,
                " if it is time, scatter or an untransformed channel.",
            )
        )


def match_markers(found: pd.Index, wanted: pd.Index, is_fitted: bool = True) -> np.ndarray | slice:
    """The positions of the `wanted` markers among those `found` in X."""
    if found.equals(wanted):
        return slice(None)
    if len(missing := wanted[~wanted.isin(found)]):
        described = "markers that the model was fitted on" if is_fitted else "the markers"
        raise ValueError(f"X lacks {described}: {name_list(missing)}.")
    positions = found.get_indexer_for(wanted)
    if (chosen := found[positions]).has_duplicates:
        repeated = chosen[chosen.duplicated()].unique()
        raise ValueError(f"Repeated markers cannot be matched by name: {name_list(repeated)}.")
    return positions


def _check_size(X: Any, keep_sparse: bool) -> None:
    if len(getattr(X, "shape", ())) != 2:
        return
    n_cells, n_markers = map(int, X.shape)
    shape = f"{n_cells:,} x {n_markers:,}"
    dense_values = 0 if sparse.issparse(X) else n_cells * n_markers
    if n_cells > MAX_CELLS or n_markers > MAX_MARKERS or dense_values > MAX_DENSE_VALUES:
        raise ValueError(
            f"X is {shape}, past the limit of {MAX_CELLS:,} rows, {MAX_MARKERS:,} columns and "
            f"{MAX_DENSE_VALUES:,} values. Work on a sample."
        )
    if sparse.issparse(X) and not keep_sparse and n_cells * n_markers > MAX_VALUES_TO_DENSIFY:
        raise ValueError(
            f"X is sparse, and this method needs a dense copy of its {shape} values, past the "
            f"limit of {MAX_VALUES_TO_DENSIFY:,}. Reduce it first, for example to principal "
            "components, or make it dense yourself."
        )


def _frame_values(frame: pd.DataFrame) -> np.ndarray:
    frame = frame.infer_objects()
    other = [name for name, dtype in frame.dtypes.items() if dtype.kind not in "biuf"]
    if other and len(frame):
        raise ValueError(
            f"X has columns that are not numeric: {name_list(other)}. Keep only the markers."
        )
    all_single = all(dtype == np.float32 for dtype in frame.dtypes)
    return frame.to_numpy(dtype=np.float32 if all_single else np.float64)


def _array_values(X: Any) -> np.ndarray:
    if np.ma.is_masked(X):
        return X.astype(np.float64).filled(np.nan)
    values = np.asarray(X)
    if values.ndim == 2 and values.dtype.kind in "OSU":
        for column, entries in enumerate(np.asarray(X, dtype=object).T):
            if any(isinstance(entry, str | bytes) for entry in entries):
                raise ValueError(
                    Message("X has text in column ", Position(column), ". Keep only the markers.")
                )
    return values


def _check_finite(cells: Cells) -> None:
    values = cells.values
    stored = values.data if sparse.issparse(values) else values
    with np.errstate(over="ignore", invalid="ignore"):
        if np.isfinite(stored.sum()):  # one pass, and no mask as large as the data
            return
    if sparse.issparse(values):
        entries = values.tocoo()
        bad = ~np.isfinite(entries.data)
        rows, columns = entries.row[bad], entries.col[bad]
    else:
        rows, columns = np.nonzero(~np.isfinite(values))
    if len(rows):
        row, column = int(rows[0]), int(columns[0])
        kind = (
            Message("a missing value (", Term("NaN", r="NA"), ")")
            if np.isnan(values[row, column])
            else "an infinity"
        )
        row_name: Part = Position(row)
        if cells.index is not None and not cells.index.equals(pd.RangeIndex(len(cells))):
            row_name = name_list([cells.index[row]])
        raise ValueError(
            Message(
                Option("X"),
                " has ",
                kind,
                " in row ",
                row_name,
                ", ",
                cells.marker_name(column),
                f". Drop or fill the values that are not finite ({len(rows):,} in all).",
            )
        )
