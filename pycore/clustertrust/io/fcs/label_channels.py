"""A table of clusters, states and confidences as the numbers that FCS channels can hold."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd

from clustertrust._utils.labels import encode_labels
from clustertrust._utils.messages import Message, Position, Term, name_list
from clustertrust.io.fcs.header import FcsFile
from clustertrust.preprocessing.cleanup.gates import CELL, KINDS

COLUMNS = ("cluster", "state", "confidence")
STATE_NUMBERS = {"MERGE": 1, "ORBIT": 2, "ESCAPE": 3}
NO_CLUSTER = -1
MAX_CLUSTER_NUMBER = 65_000  # fits a 16-bit channel, with room for the unlabelled


@dataclass(frozen=True)
class AddedChannel:
    """A channel for a copy: numbers that stand for names, or without a legend fractions of 1."""

    name: str
    events: np.ndarray
    values: np.ndarray  # of those events
    default: int  # for the others
    legend: Mapping[int, str] | None = None

    @classmethod
    def of_labels(
        cls, labels: pd.Series, events: np.ndarray, numbers: Mapping[Any, int], default: int
    ) -> Self:
        """The channel called `labels.name`, which holds each label's number."""
        name = str(labels.name)
        encoded = encode_labels(labels, name)
        if unknown := [label for label in encoded.classes if label not in numbers]:
            raise ValueError(
                f"table's {name} must be one of {name_list(numbers)}, not {name_list(unknown)}."
            )
        # The codes of missing and unassigned labels are -2 and -1, which pick the last two.
        known = np.array([*(numbers[each] for each in encoded.classes), default, default], np.int32)
        legend = {number: str(label) for label, number in numbers.items()}
        return cls(name, events, known[encoded.codes], default, legend)

    def fill(self, out: np.ndarray) -> None:
        """Give `out` a value for every event of the file."""
        out[:] = self.default
        out[self.events] = self.values


def flag_channel(codes: np.ndarray) -> AddedChannel:
    """The channel that says why clean-up left an event out, or holds 0 for a cell."""
    return AddedChannel("flag", np.arange(len(codes)), codes, CELL, dict(enumerate(KINDS)))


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
            Message(
                Term(
                    "table must be a DataFrame indexed by (sample, event), as "
                    "model.annotate(cells) is. To take one sample and keep that index, use "
                    "cells.loc[[name]].",
                    r="table must have the columns sample and event, as predict(model, cells) has "
                    "for cells from read_fcs().",
                )
            )
        )
    wrong = [name for name in COLUMNS if list(table.columns).count(name) != 1]
    if wrong:
        raise ValueError(f"table must have one column each called {name_list(wrong)}.")


def label_channels(
    file: FcsFile, table: pd.DataFrame, numbers: Mapping[Any, int]
) -> list[AddedChannel]:
    """The channels for one file's rows of a table, which are checked. The clusters come first."""
    samples, codes = table.index.levels[0], table.index.codes[0]
    if len(table) and (codes.min() != codes.max() or str(samples[codes[0]]) != file.sample):
        raise ValueError(f"table has rows of samples other than {file.sample!r}.")
    events = table.index.get_level_values("event").to_numpy()
    if events.dtype.kind not in "iu" or ((events < 0) | (events >= file.n_events)).any():
        span = Message("events ", Position(0), " to ", Position(file.n_events - 1))
        raise ValueError(
            Message(
                f"table has events that {file.path} lacks: it has ",
                span if file.n_events else "none",
                ".",
            )
        )
    if np.bincount(events.astype(np.intp, copy=False), minlength=1).max() > 1:
        raise ValueError(f"table has more than one row for an event of {file.path}.")
    if table["confidence"].dtype.kind not in "iuf":
        raise ValueError("table's confidence must be numeric.")
    confidence = table["confidence"].to_numpy(np.float64, na_value=0)
    if ((confidence < 0) | (confidence > 1)).any():
        raise ValueError("table's confidence must lie between 0 and 1.")
    return [
        AddedChannel.of_labels(table["cluster"], events, numbers, NO_CLUSTER),
        AddedChannel.of_labels(table["state"], events, STATE_NUMBERS, 0),
        AddedChannel("confidence", events, confidence, 0),
    ]
