"""A table of clusters, states and confidences as the numbers that FCS channels can hold."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from clustertrust._utils.labels import encode_labels
from clustertrust._utils.messages import name_list
from clustertrust.io.fcs.header import FcsFile

COLUMNS = ("cluster", "state", "confidence")
STATE_NUMBERS = {"MERGE": 1, "ORBIT": 2, "ESCAPE": 3}
UNLABELLED = (-1, 0, 0)  # in the three channels
MAX_CLUSTER_NUMBER = 65_000  # fits a 16-bit channel, with room for the unlabelled


@dataclass(frozen=True)
class LabelledEvents:
    """A file's rows of a table, checked and turned into numbers."""

    events: np.ndarray
    columns: tuple[np.ndarray, ...]  # in the order of COLUMNS

    def channels(self, n_events: int) -> np.ndarray:
        """A row for every event of the file."""
        channels = np.empty((len(COLUMNS), n_events))
        for channel, column, unlabelled in zip(channels, self.columns, UNLABELLED, strict=True):
            channel[:] = unlabelled
            channel[self.events] = column
        return channels.T


def number_clusters(clusters: Iterable[Hashable]) -> dict[Any, int]:
    """Each cluster's number in a file: its own, or for names 1, 2, ... in their order.

    A categorical's unused categories count, so that parts of one table are numbered alike.
    """
    if isinstance(getattr(clusters, "dtype", None), pd.CategoricalDtype):
        categories = clusters.dtype.categories  # type: ignore[attr-defined]
        clusters = pd.Categorical(categories, categories)
    classes = encode_labels(clusters, "cluster").classes.tolist()
    if len(classes) > MAX_CLUSTER_NUMBER:
        raise ValueError(f"{len(classes):,} clusters are past the limit of {MAX_CLUSTER_NUMBER:,}.")
    own = {label: int(label) for label in classes if _is_cluster_number(label)}
    if len(set(own.values())) == len(classes):
        return own
    return {label: number for number, label in enumerate(classes, 1)}


def _is_cluster_number(label: Any) -> bool:
    """Text counts too, as scanpy and Seurat name their clusters "0", "1" and so on."""
    is_number = isinstance(label, Real) or (isinstance(label, str) and label.isdecimal())
    return is_number and 0 <= float(label) <= MAX_CLUSTER_NUMBER


def check_table(table: Any) -> None:
    """Refuse a table that lacks the index or the columns."""
    if not isinstance(table, pd.DataFrame) or list(table.index.names) != ["sample", "event"]:
        raise ValueError(
            "table must be a DataFrame indexed by (sample, event), as model.annotate(cells) is. "
            "To take one sample and keep that index, use cells.loc[[name]]."
        )
    wrong = [name for name in COLUMNS if list(table.columns).count(name) != 1]
    if wrong:
        raise ValueError(f"table must have one column each called {name_list(wrong)}.")


def check_rows(file: FcsFile, table: pd.DataFrame, numbers: Mapping[Any, int]) -> LabelledEvents:
    """Check one file's rows of a table."""
    samples, codes = table.index.levels[0], table.index.codes[0]
    if len(table) and (codes.min() != codes.max() or str(samples[codes[0]]) != file.sample):
        raise ValueError(f"table has rows of samples other than {file.sample!r}.")
    events = table.index.get_level_values("event").to_numpy()
    if events.dtype.kind not in "iu" or ((events < 0) | (events >= file.n_events)).any():
        raise ValueError(
            f"table has events that {file.path} lacks: it has events 0 to {file.n_events - 1}."
        )
    if np.bincount(events.astype(np.intp, copy=False), minlength=1).max() > 1:
        raise ValueError(f"table has more than one row for an event of {file.path}.")
    if table["confidence"].dtype.kind not in "iuf":
        raise ValueError("table's confidence must be numeric.")
    confidence = table["confidence"].to_numpy(np.float64, na_value=0)
    if ((confidence < 0) | (confidence > 1)).any():
        raise ValueError("table's confidence must lie between 0 and 1.")
    clusters = _as_numbers(table["cluster"], numbers, UNLABELLED[0])
    states = _as_numbers(table["state"], STATE_NUMBERS, UNLABELLED[1])
    return LabelledEvents(events, (clusters, states, confidence))


def _as_numbers(column: pd.Series, numbers: Mapping[Any, int], unlabelled: int) -> np.ndarray:
    labels = encode_labels(column, str(column.name))
    unknown = [label for label in labels.classes if label not in numbers]
    if unknown:
        raise ValueError(
            f"table's {column.name} must be one of {name_list(numbers)}, not {name_list(unknown)}."
        )
    # The codes of missing and unassigned labels are -2 and -1, which pick the last two.
    known = [numbers[label] for label in labels.classes]
    return np.array([*known, unlabelled, unlabelled], np.int32)[labels.codes]
