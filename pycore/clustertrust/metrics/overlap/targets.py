"""Which rows carry which labels, from one label per row, label sets or a 0/1 matrix."""

from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from clustertrust._compute.groups import rows_by_group
from clustertrust._utils.frames import foreign_column, foreign_frame
from clustertrust._utils.labels import encode_labels
from clustertrust._utils.matrix import Cells
from clustertrust._utils.messages import Message, Term, warn

COLLECTIONS = (set, frozenset, list, tuple, np.ndarray)


@dataclass(frozen=True)
class Targets:
    """Row `rows[i]` carries label `labels[codes[i]]`. A row with no label is not listed."""

    labels: list[Any]
    rows: np.ndarray  # never falling
    codes: np.ndarray
    n_rows: int

    @cached_property
    def labelled_rows(self) -> np.ndarray:
        return self.rows[np.diff(self.rows, prepend=-1) > 0]

    @property
    def is_multilabel(self) -> bool:
        return len(self.rows) > len(self.labelled_rows)

    @property
    def n_missing(self) -> int:
        return self.n_rows - len(self.labelled_rows)

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.codes, minlength=len(self.labels))

    @cached_property
    def rows_by_label(self) -> list[np.ndarray]:
        return [self.rows[entries] for entries in rows_by_group(self.codes, len(self.labels))]

    def indicator(self) -> sparse.csr_array:
        """Rows by labels, true where the row carries the label."""
        entries = np.ones(len(self.rows), dtype=bool), (self.rows, self.codes)
        return sparse.csr_array(entries, shape=(self.n_rows, len(self.labels)))

    def take(self, entries: np.ndarray) -> "Targets":
        return Targets(self.labels, self.rows[entries], self.codes[entries], self.n_rows)

    def after(self, earlier: list[Any]) -> "Targets":
        """The same targets, coded with the `earlier` labels first."""
        code_of = {label: code for code, label in enumerate(dict.fromkeys(earlier + self.labels))}
        recode = np.array([code_of[label] for label in self.labels], dtype=np.int64)
        return Targets(list(code_of), self.rows, recode[self.codes], self.n_rows)

    def permuted(self, rng: np.random.Generator) -> "Targets":
        """The labelled rows' label sets, each whole, dealt out to those rows at random."""
        rows = rng.permutation(self.labelled_rows)[self.labelled_rows.searchsorted(self.rows)]
        order = rows.argsort(kind="stable")
        return Targets(self.labels, rows[order], self.codes[order], self.n_rows)


def read_targets(y: Any, cells: Cells) -> Targets:
    """Line `y` up with `cells`. Labels are numbered by first appearance."""
    y = foreign_column(y, "y")
    if (foreign := foreign_frame(y, "y")) is not None:
        y, cells = foreign, Cells(cells.values, None, cells.markers)  # so rows match by position
    if sparse.issparse(y) or (len(getattr(y, "shape", ())) == 2 and y.shape[1] != 1):
        rows, codes, classes = _read_indicator(y, cells)
    elif _holds_collections(y):
        rows, codes, classes = _read_collections(y, cells)
    else:
        encoded = encode_labels(y, "y", like=cells, minus_one_is_class=True)
        rows, codes, classes = np.arange(len(cells)), encoded.codes, encoded.classes
    is_label = codes >= 0
    codes, first_seen = pd.factorize(codes[is_label])
    return Targets(classes[first_seen].tolist(), rows[is_label], codes, len(cells))


def _holds_collections(y: Any) -> bool:
    is_column = isinstance(y, np.ndarray | pd.Series) and y.ndim == 1 and y.dtype == object
    if not (is_column or isinstance(y, list | tuple)):
        return False
    return any(issubclass(kind, COLLECTIONS) for kind in set(map(type, y)))


def _matching_rows(y: Any, n_rows: int, cells: Cells) -> np.ndarray:
    """For each cell, its row of `y`."""
    positions: Any = np.arange(n_rows)
    if isinstance(y, pd.Series | pd.DataFrame):
        positions = pd.Series(positions, y.index)
    return encode_labels(positions, "y", like=cells).codes


def _read_indicator(y: Any, cells: Cells) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    if y.ndim != 2:
        raise ValueError(f"A sparse y must have a column per label, but has shape {y.shape}.")
    order = _matching_rows(y, y.shape[0], cells)
    is_sparse_table = isinstance(y, pd.DataFrame) and all(
        isinstance(dtype, pd.SparseDtype) and not pd.isna(dtype.fill_value) and not dtype.fill_value
        for dtype in y.dtypes
    )
    matrix = y.sparse.to_coo() if is_sparse_table else y
    if sparse.issparse(matrix):
        entries = sparse.csr_array(matrix)[order]
        entries.sum_duplicates()
        stored, (rows, columns) = entries.data, entries.nonzero()
    else:
        stored = np.asarray(y)[order]
    if pd.isna(stored).any() or not ((stored == 0) | (stored == 1)).all():
        raise ValueError(
            f"y has shape {y.shape}, so it must hold only 0 and 1, with a column per label. "
            "Otherwise pass one label, or one set of labels, per row."
        )
    if not sparse.issparse(matrix):
        rows, columns = stored.nonzero()
    if not isinstance(y, pd.DataFrame):
        return rows, columns, np.arange(y.shape[1])
    if y.columns.has_duplicates:
        raise ValueError("y has a column per label, so its column names must all differ.")
    return rows, columns, y.columns.to_numpy(dtype=object)


def _read_collections(y: Any, cells: Cells) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    given = list(y)
    sets = [_in_order(given[row]) for row in _matching_rows(y, len(given), cells)]
    lengths = np.array([len(labels) for labels in sets])
    flat = np.fromiter(chain.from_iterable(sets), object, lengths.sum())
    encoded = encode_labels(flat, "y", minus_one_is_class=True)
    is_table = all(isinstance(row, list) for row in given) and lengths.min() == lengths.max() > 1
    if is_table and set(encoded.classes) <= {0, 1}:
        warn(
            Message(
                "y is a nested list of 0 and 1, which is read as sets of the labels 0 and 1. "
                "For a matrix with a column per label, pass ",
                Term("numpy.array(y)", r="do.call(rbind, y)"),
                ".",
            )
        )
    entries = pd.DataFrame({"row": np.arange(len(sets)).repeat(lengths), "code": encoded.codes})
    rows, codes = entries.drop_duplicates().to_numpy().T
    return rows, codes, encoded.classes


def _in_order(labels: Any) -> Any:
    if isinstance(labels, set | frozenset):
        return sorted(labels, key=str)  # a set's own order changes from process to process
    return labels if isinstance(labels, COLLECTIONS) else [labels]
