"""Overlap counts for ordered pairs of labels, and the scores that follow from them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from clustertrust._utils.messages import Message, Option

MAX_PAIRS = 25_000_000


@dataclass(frozen=True)
class Pairs:
    """A row per label, and in the 2-D arrays a column for each of its competitors."""

    labels: list[Any]
    sizes: np.ndarray
    competitors: np.ndarray
    n_overlapping: np.ndarray  # of the label's rows, those that overlap the competitor
    n_compared: np.ndarray  # and those that were compared with it

    @cached_property
    def code_of(self) -> dict[Any, int]:
        return {label: code for code, label in enumerate(self.labels)}

    @cached_property
    def scores(self) -> np.ndarray:
        return 1 - self.n_overlapping / np.where(self.n_compared > 0, self.n_compared, np.nan)

    @cached_property
    def label_scores(self) -> np.ndarray:
        """The least of each label's scores that exist, or NaN."""
        return np.fmin.reduce(self.scores, axis=1, initial=np.nan)

    def mean(self, excluded: set[Any], weighted: bool = False) -> float:
        """The mean score of the labels that have one and are not `excluded`, or NaN."""
        counted = ~np.isnan(self.label_scores)
        counted[[self.code_of[label] for label in excluded if label in self.code_of]] = False
        if not counted.any():
            return np.nan
        weights = self.sizes[counted] if weighted else None
        return float(np.average(self.label_scores[counted], weights=weights))


class PairMapping(Mapping[tuple[Any, Any], Any]):
    """A read-only view, by (label, competitor), of one of the arrays of `Pairs`."""

    def __init__(self, pairs: Pairs, array: np.ndarray) -> None:
        self._pairs, self._array = pairs, array

    def __getitem__(self, key: tuple[Any, Any]) -> Any:
        code_of = self._pairs.code_of
        if isinstance(key, tuple) and len(key) == 2 and all(label in code_of for label in key):
            code, competitor = code_of[key[0]], code_of[key[1]]
            found = self._array[code, self._pairs.competitors[code] == competitor]
            if len(found):
                return found.item()
        raise KeyError(key)

    def __iter__(self) -> Iterator[tuple[Any, Any]]:
        labels = self._pairs.labels
        for label, competitors in zip(labels, self._pairs.competitors, strict=True):
            yield from ((label, labels[competitor]) for competitor in competitors)

    def __len__(self) -> int:
        return self._array.size

    def __repr__(self) -> str:
        return repr(dict(self)) if len(self) <= 1000 else f"<mapping of {len(self):,} pairs>"


def all_competitors(n_labels: int) -> np.ndarray:
    """For each label, every other in order."""
    slots = np.arange(n_labels - 1, dtype=np.int32)
    return slots + (slots >= np.arange(n_labels)[:, None])


def check_pair_count(n_labels: int, n_competitors: int) -> None:
    if n_labels * n_competitors > MAX_PAIRS:
        raise ValueError(
            Message(
                f"y has {n_labels:,} labels, which make {n_labels * n_competitors:,} pairs, past "
                f"the limit of {MAX_PAIRS:,}. Merge labels or, for multi-label data, use ",
                Option("multilabel_pair_mode", "top_m"),
                " with a small top_m.",
            )
        )
