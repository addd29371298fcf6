"""The one way in for labels: any hashable values become codes, and come back as given."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from clustertrust._utils.frames import foreign_column
from clustertrust._utils.messages import Message, Option, Value

UNASSIGNED = -1  # the clusterer saw the cell and gave it no cluster
MISSING = -2  # None, NaN or NA
EVENT_LEVELS = ["sample", "event"]

_AFTER_CLEANUP = Message(
    " If one is for every event of the files, note that the clean-up leaves some out. Choose its "
    "rows by the cells' sample and event, or read the files with ",
    Option("clean", False),
    ".",
)


@dataclass(frozen=True)
class Labels:
    """Codes that point into `classes`, or are UNASSIGNED or MISSING."""

    codes: np.ndarray  # int32
    classes: np.ndarray  # those that occur: sorted, or in the order of a categorical
    index: pd.Index | None
    unassigned: int | str = -1  # as the user wrote it

    def __len__(self) -> int:
        return len(self.codes)


def encode_labels(
    labels: Any,
    name: str = "labels",
    *,
    like: Any = None,
    like_name: str = "X",
    minus_one_is_class: bool = False,
) -> Labels:
    """Encode `labels`, lined up with the rows of `like`, which is a `Cells` or a `Labels`.

    -1 means unassigned, except in ground truth, where `minus_one_is_class`. So does "-1", since
    scanpy and Seurat hold labels as text. What is already encoded and lined up is passed on.
    """
    if isinstance(labels, Labels):
        return labels
    column = _as_column(foreign_column(labels, name), name)
    index = column.index if isinstance(column, pd.Series) else None
    if like is not None:
        # Gates cover every event of a file, and a table from `read_fcs` only the cells.
        by_event = [getattr(each, "names", None) == EVENT_LEVELS for each in (index, like.index)]
        if len(column) < len(like) or (len(column) > len(like) and not all(by_event)):
            sizes = f" has {len(column):,} entries, but ", like_name, f" has {len(like):,}."
            raise ValueError(Message(name, *sizes, _AFTER_CLEANUP if any(by_event) else ""))
        if index is not None and like.index is not None:
            column = _align(column, like.index, name, like_name)
        index = index if like.index is None else like.index
    codes, found = _factorize(column, name)
    _refuse_fractions(found, name)
    order = _class_order(found)
    if not minus_one_is_class:
        order = order[~found[order].isin([-1, "-1"])]
    recode = np.full(len(found) + 1, UNASSIGNED, dtype=np.int32)
    recode[order] = np.arange(len(order))
    recode[-1] = MISSING  # pandas codes a missing value as -1
    unassigned: int | str = "-1" if found.isin(["-1"]).any() else -1
    return Labels(recode[codes], _plain_array(found[order]), index, unassigned)


def decode_labels(codes: np.ndarray, classes: np.ndarray, unassigned: int | str = -1) -> np.ndarray:
    """Labels as the user wrote them, with NaN or None for missing."""
    if (codes >= 0).all():
        return classes[codes]
    if len(classes) == 0:
        classes = np.array([unassigned])
    is_numeric = classes.dtype.kind in "if" and np.abs(classes).max() < 2**53
    has_missing = (codes == MISSING).any()
    dtype = (np.float64 if has_missing else classes.dtype) if is_numeric else object
    labels = classes.astype(dtype)[codes.clip(min=0)]
    labels[codes == UNASSIGNED] = -1 if is_numeric else unassigned
    if has_missing:
        labels[codes == MISSING] = None
    return labels


def _as_column(labels: Any, name: str) -> Any:
    if isinstance(labels, list | tuple | range):
        is_nested = len(labels) > 0 and isinstance(labels[0], list | np.ndarray)
        # Going through objects keeps 1 and "1" apart, and tuples whole.
        labels = np.array(labels, object) if is_nested else np.fromiter(labels, object, len(labels))
    elif isinstance(labels, np.ma.MaskedArray):
        labels = np.where(np.ma.getmask(labels), None, labels.data)  # type: ignore[call-overload]
    elif not isinstance(
        labels, pd.Series | pd.DataFrame | pd.Index | pd.api.extensions.ExtensionArray
    ):
        given, labels = labels, np.asarray(labels)
        if labels.ndim == 0:
            raise ValueError(
                Message(name, " must hold one label per cell, but is ", Value(given), ".")
            )
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = labels.iloc[:, 0] if isinstance(labels, pd.DataFrame) else labels[:, 0]
    if labels.ndim != 1:
        raise ValueError(name + f" must hold one label per cell, but has shape {labels.shape}.")
    return labels


def _align(column: pd.Series, index: pd.Index, name: str, like_name: str) -> pd.Series:
    if column.index.equals(index):
        return column
    if column.index.is_unique and index.is_unique:
        positions = column.index.get_indexer(index)
        if (positions >= 0).all():
            return column.iloc[positions]
    raise ValueError(
        f"{name} and {like_name} have different indexes, so their rows cannot be matched. "
        f"To match by position, pass {name} as an array."
    )


def _factorize(column: Any, name: str) -> tuple[np.ndarray, pd.Index]:
    try:
        codes, found = pd.factorize(column, size_hint=1024)  # or it makes room for every cell
    except TypeError as error:
        raise ValueError(name + f" must hold one hashable label per cell: {error}.") from None
    return codes, pd.Index(found, tupleize_cols=False)


def _refuse_fractions(found: pd.Index, name: str) -> None:
    if found.dtype.kind in "iub":
        return
    for label in found:
        if isinstance(label, Real) and not float(label).is_integer():
            raise ValueError(
                name + f" holds {float(label)!r}, which is a measurement and not a label. "
                "Use whole numbers or names."
            )


def _class_order(found: pd.Index) -> np.ndarray:
    try:
        return found.argsort()
    except TypeError:  # numbers beside names have no order but that of their text
        return found.map(repr).argsort()


def _plain_array(classes: pd.Index) -> np.ndarray:
    plain = pd.Series(np.asarray(classes, dtype=object), dtype=object).infer_objects()
    return plain.to_numpy(dtype=None if plain.dtype.kind in "iubf" else object)
