"""What a fitted model reports, by label."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import NotFittedError

from clustertrust.metrics.overlap.fitting import Fit
from clustertrust.metrics.overlap.pairs import PairMapping
from clustertrust.metrics.overlap.settings import excluded_labels
from clustertrust.metrics.overlap.state import label_array


class OverlapResults:
    """The read-only side of `OverlapIndex`."""

    exclude_classes: Any
    _fit: Fit | None = None

    def __sklearn_is_fitted__(self) -> bool:
        return self._fit is not None

    @property
    def index(self) -> float:
        """The mean of `singleton_index`, from 0 to 1. Higher is better separated."""
        return self._fitted.pairs.mean(excluded_labels(self.exclude_classes))

    @property
    def weighted_index(self) -> float:
        """`index`, with each label weighted by its number of rows."""
        return self._fitted.pairs.mean(excluded_labels(self.exclude_classes), weighted=True)

    @property
    def singleton_index(self) -> dict[Any, float]:
        """Each label's score against its worst competitor."""
        return self._by_label(self._fitted.pairs.label_scores.tolist())

    @property
    def pairwise_index(self) -> Mapping[tuple[Any, Any], float]:
        """By (a, b), the share of a's rows that do not overlap b. Not symmetric."""
        return PairMapping(self._fitted.pairs, self._fitted.pairs.scores)

    @property
    def pairwise_cardinality(self) -> Mapping[tuple[Any, Any], int]:
        """By (a, b), how many of a's rows were judged against b."""
        return PairMapping(self._fitted.pairs, self._fitted.pairs.n_compared)

    @property
    def cluster_cardinality(self) -> dict[Any, int]:
        """Each label's number of rows."""
        return self._by_label(self._fitted.pairs.sizes.tolist())

    @property
    def classes_(self) -> np.ndarray:
        """The labels, in order of first appearance."""
        return label_array(self._fitted.pairs.labels)

    @property
    def rev_map(self) -> dict[Any, set[int]]:
        """The ids of each label's prototypes, as `predict` gives them."""
        ids: list[set[int]] = [set() for _ in self._fitted.pairs.labels]
        for prototype, owner in enumerate(self._fitted.prototypes.owners):
            ids[owner].add(prototype)
        return self._by_label(ids)

    @property
    def competitors_(self) -> dict[Any, np.ndarray]:
        """The labels that each was judged against. Empty for single-label data."""
        if not self._fitted.is_multilabel:
            return {}
        return self._by_label(list(self.classes_[self._fitted.pairs.competitors]))

    @property
    def under_prototyped_labels_(self) -> tuple[Any, ...]:
        """The labels with a single prototype, which are judged more leniently."""
        return self._labels_where(np.bincount(self._fitted.prototypes.distinct().owners) < 2)

    @property
    def unevaluable_labels_(self) -> tuple[Any, ...]:
        """The labels that score NaN, as none of their pairs could be judged."""
        return self._labels_where(np.isnan(self._fitted.pairs.label_scores))

    @property
    def unevaluable_pairs_(self) -> tuple[tuple[Any, Any], ...]:
        """The pairs that score NaN, as no row could be judged."""
        pairs = self._fitted.pairs
        return tuple(
            (pairs.labels[code], pairs.labels[pairs.competitors[code, slot]])
            for code, slot in np.argwhere(pairs.n_compared == 0)
        )

    @property
    def n_missing_(self) -> int:
        """How many rows were left out for want of a label."""
        return self._fitted.n_missing

    @property
    def n_features_in_(self) -> int:
        return self._fitted.prototypes.n_features

    @property
    def seed_(self) -> int:
        """The seed that repeats this fit."""
        return self._fitted.seed

    def pair_table(self) -> pd.DataFrame:
        """A row per pair: `label`, `competitor`, `n_cells` judged, `n_overlapping` and `score`."""
        pairs, labels = self._fitted.pairs, self.classes_
        return pd.DataFrame(
            {
                "label": labels.repeat(pairs.competitors.shape[1]),
                "competitor": labels[pairs.competitors.ravel()],
                "n_cells": pairs.n_compared.ravel(),
                "n_overlapping": pairs.n_overlapping.ravel(),
                "score": pairs.scores.ravel(),
            }
        )

    def summary(self) -> pd.DataFrame:
        """A row per label: `n_cells`, `n_prototypes`, `score` and `worst_competitor`.

        The last is None for a label that overlaps no other.
        """
        pairs = self._fitted.pairs
        worst = [
            pairs.labels[others[np.nanargmin(scores)]] if (scores < 1).any() else None
            for others, scores in zip(pairs.competitors, pairs.scores, strict=True)
        ]
        index = pd.Index(self.classes_, name="label")
        return pd.DataFrame(
            {
                "n_cells": pairs.sizes,
                "n_prototypes": np.bincount(self._fitted.prototypes.owners),
                "score": pairs.label_scores,
                "worst_competitor": pd.Series(worst, index, dtype=object),
            },
            index,
        )

    @property
    def _fitted(self) -> Fit:
        if self._fit is None:
            raise NotFittedError("This OverlapIndex has seen no data yet. Call fit first.")
        return self._fit

    def _by_label(self, values: list[Any]) -> dict[Any, Any]:
        return dict(zip(self._fitted.pairs.labels, values, strict=True))

    def _labels_where(self, mask: np.ndarray) -> tuple[Any, ...]:
        return tuple(self._fitted.pairs.labels[code] for code in np.flatnonzero(mask))
