"""Every external score of a clustering, from one count table."""

import math
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from clustertrust._utils.labels import UNASSIGNED, encode_labels
from clustertrust._utils.tables import best_sparse_matching, sparse_count_table
from clustertrust.metrics.scores import information

MAX_TABLE_ENTRIES = 100_000_000

METRICS = (
    "ari",
    "ri",
    "nmi",
    "ami",
    "homogeneity",
    "completeness",
    "v_measure",
    "fmi",
    "purity",
    "inverse_purity",
    "clustering_accuracy",
    "acc",
    "pairwise_precision",
    "pairwise_recall",
    "pairwise_f1",
    "bcubed_precision",
    "bcubed_recall",
    "bcubed_f1",
)


class ClusterScore:
    """How well a clustering agrees with known classes, such as manual gates.

    Each score is an attribute, computed at first use; 1 is perfect. Most are decided by the
    large classes: `mean_f1` and `per_class` show whether the rare ones were found.

    Parameters
    ----------
    y_true : array-like of shape (n_cells,)
        The classes. Cells whose class is missing (None, NaN or NA) are left out.
    y_pred : array-like of shape (n_cells,)
        The clusters. Cells with none (-1 or missing) are scored as one more cluster, so that
        hard cells cannot be dropped from the score. Two Series are aligned by index.

    Attributes
    ----------
    n_cells : int
        How many cells are scored.
    n_missing : int
        How many were left out for want of a class.
    n_unassigned : int
        How many of the scored cells have no cluster.
    classes, clusters : ndarray
        The labels that occur among the scored cells. The unassigned group comes last, as -1.

    Examples
    --------
    >>> ClusterScore(["B", "B", "T", "T", None], [1, 1, 0, 0, 0]).ari
    1.0
    """

    def __init__(self, y_true: Any, y_pred: Any) -> None:
        truth = encode_labels(y_true, "y_true", minus_one_is_class=True)
        found = encode_labels(y_pred, "y_pred", like=truth, like_name="y_true")
        if len(truth.classes) == 0:
            raise ValueError("y_true has no labelled cell, so there is nothing to score.")
        unassigned = len(found.classes)
        columns = np.where(found.codes < 0, unassigned, found.codes)
        table = sparse_count_table(truth.codes, columns, len(truth.classes), unassigned + 1)
        sizes = table.sum(axis=0)
        occupied = np.flatnonzero(sizes)
        names = found.classes
        if sizes[unassigned]:
            names = np.append(names if names.dtype.kind in "if" else names.astype("O"), UNASSIGNED)

        self.n_cells = int(sizes.sum())
        self.n_missing = len(truth) - self.n_cells
        self.n_unassigned = int(sizes[unassigned])
        self.classes = truth.classes
        self.clusters = names[occupied]
        self._table = table[:, occupied]
        self._class_sizes = table.sum(axis=1)
        self._cluster_sizes = sizes[occupied]
        entries = self._table.tocoo()
        self._counts, self._rows, self._columns = entries.data, entries.row, entries.col

    def __repr__(self) -> str:
        return (
            f"<ClusterScore of {self.n_cells:,} cells ({self.n_missing:,} left out), "
            f"{len(self.classes):,} classes, {len(self.clusters):,} clusters: ARI {self.ari:.3f}>"
        )

    def to_dict(self) -> dict[str, float]:
        """The 17 general scores and the alias `acc`, by name. `mean_f1` is not among them."""
        return {name: getattr(self, name) for name in METRICS}

    def per_class(self) -> pd.DataFrame:
        """Each class's `n_cells`, matched `cluster`, `precision`, `recall` and `f1`.

        The matching is that of `mean_f1`. A class that is left without a cluster has None
        there, and scores 0.
        """
        matched = self._f1_matching
        rows, columns, counts = self._rows[matched], self._columns[matched], self._counts[matched]
        cluster = np.full(len(self.classes), None)
        cluster[rows] = self.clusters[columns]
        scores = np.zeros((3, len(self.classes)))
        scores[0, rows] = counts / self._cluster_sizes[columns]
        scores[1, rows] = counts / self._class_sizes[rows]
        scores[2, rows] = self._f1[matched]
        index = _index(self.classes, "class")
        return pd.DataFrame(
            {
                "n_cells": self._class_sizes,
                "cluster": pd.Series(cluster, index, dtype=object),
                **dict(zip(("precision", "recall", "f1"), scores, strict=True)),
            },
            index,
        )

    def table(self) -> pd.DataFrame:
        """The count of cells in each class (row) and cluster (column)."""
        if len(self.classes) * len(self.clusters) > MAX_TABLE_ENTRIES:
            raise ValueError(
                f"A table of {len(self.classes):,} classes by {len(self.clusters):,} clusters is "
                f"past the limit of {MAX_TABLE_ENTRIES:,} entries. Use overlaps()."
            )
        return pd.DataFrame(
            self._table.toarray(), _index(self.classes, "class"), _index(self.clusters, "cluster")
        )

    def overlaps(self) -> pd.DataFrame:
        """The nonzero entries of `table`, one to a row: `class`, `cluster` and `n_cells`."""
        return pd.DataFrame(
            {
                "class": self.classes[self._rows],
                "cluster": self.clusters[self._columns],
                "n_cells": self._counts,
            }
        )

    # Scores that count pairs of cells

    @cached_property
    def ri(self) -> float:
        """Rand index: the share of pairs on which both agree. High even by chance."""
        both, in_class, in_cluster, every = self._pairs
        return (every - in_class - in_cluster + 2 * both) / every if every else 1.0

    @cached_property
    def ari(self) -> float:
        """Adjusted Rand index: 0 by chance, and negative when worse."""
        if self._is_perfect:
            return 1.0
        both, in_class, in_cluster, every = self._pairs
        chance = 2 * in_class * in_cluster
        return (2 * both * every - chance) / ((in_class + in_cluster) * every - chance)

    @cached_property
    def pairwise_precision(self) -> float:
        """The share of pairs in one cluster that are in one class; 0 if there are none."""
        both, _, in_cluster, _ = self._pairs
        return both / max(in_cluster, 1)

    @cached_property
    def pairwise_recall(self) -> float:
        """The share of pairs in one class that are in one cluster; 0 if there are none."""
        both, in_class, _, _ = self._pairs
        return both / max(in_class, 1)

    @cached_property
    def pairwise_f1(self) -> float:
        """The harmonic mean of pairwise precision and recall."""
        return _harmonic_mean(self.pairwise_precision, self.pairwise_recall)

    @cached_property
    def fmi(self) -> float:
        """Fowlkes-Mallows index: the geometric mean of pairwise precision and recall."""
        return math.sqrt(self.pairwise_precision * self.pairwise_recall)

    # Scores of shared information

    @cached_property
    def homogeneity(self) -> float:
        """The share of the classes' entropy that the clusters explain. Splitting is free."""
        return self._share_explained(self._class_sizes)

    @cached_property
    def completeness(self) -> float:
        """The share of the clusters' entropy that the classes explain. Merging is free."""
        return self._share_explained(self._cluster_sizes)

    @cached_property
    def v_measure(self) -> float:
        """The harmonic mean of homogeneity and completeness."""
        return _harmonic_mean(self.homogeneity, self.completeness)

    @property
    def nmi(self) -> float:
        """Mutual information over the mean of the two entropies, which equals `v_measure`."""
        return self.v_measure

    @cached_property
    def ami(self) -> float:
        """Adjusted mutual information: `nmi`, corrected so that chance scores 0."""
        if self._is_perfect:
            return 1.0
        sizes = self._class_sizes, self._cluster_sizes
        chance = information.expected_mutual_information(*sizes)
        most = sum(map(information.entropy, sizes)) / 2
        return (self._mutual_information - chance) / (most - chance)

    # Scores that pair classes with clusters

    @cached_property
    def purity(self) -> float:
        """The share of cells in their cluster's commonest class. Favours many clusters."""
        return float(self._table.max(axis=0).sum() / self.n_cells)

    @cached_property
    def inverse_purity(self) -> float:
        """The share of cells in their class's commonest cluster. Favours few clusters."""
        return float(self._table.max(axis=1).sum() / self.n_cells)

    @cached_property
    def clustering_accuracy(self) -> float:
        """The share of cells that the best one-to-one matching of clusters to classes explains."""
        return float(self._counts[best_sparse_matching(self._table)].sum() / self.n_cells)

    @property
    def acc(self) -> float:
        """Short for `clustering_accuracy`."""
        return self.clustering_accuracy

    @cached_property
    def mean_f1(self) -> float:
        """The classes' mean F1 under the best one-to-one matching. Rare classes count in full."""
        return float(self._f1[self._f1_matching].sum() / len(self.classes))

    # Scores averaged over cells

    @cached_property
    def bcubed_precision(self) -> float:
        """The mean, over cells, of the share of a cell's cluster that has its class."""
        return float((self._counts**2 / self._cluster_sizes[self._columns]).sum() / self.n_cells)

    @cached_property
    def bcubed_recall(self) -> float:
        """The mean, over cells, of the share of a cell's class that is in its cluster."""
        return float((self._counts**2 / self._class_sizes[self._rows]).sum() / self.n_cells)

    @cached_property
    def bcubed_f1(self) -> float:
        """The harmonic mean of BCubed precision and recall."""
        return _harmonic_mean(self.bcubed_precision, self.bcubed_recall)

    # What the scores share

    @property
    def _is_perfect(self) -> bool:
        return len(self._counts) == len(self.classes) == len(self.clusters)

    @cached_property
    def _pairs(self) -> list[int]:
        """Pairs in one class and cluster, one class, one cluster, and in all."""
        groups = self._counts, self._class_sizes, self._cluster_sizes, np.int64(self.n_cells)
        # Python's integers, since products of these pass 2**63 from about 80,000 cells on.
        return [int((sizes * (sizes - 1)).sum()) // 2 for sizes in groups]

    @cached_property
    def _mutual_information(self) -> float:
        return information.mutual_information(
            self._counts, self._class_sizes[self._rows], self._cluster_sizes[self._columns]
        )

    def _share_explained(self, sizes: np.ndarray) -> float:
        if self._is_perfect or len(sizes) == 1:
            return 1.0
        return min(self._mutual_information / information.entropy(sizes), 1.0)

    @cached_property
    def _f1(self) -> np.ndarray:
        sizes = self._class_sizes[self._rows] + self._cluster_sizes[self._columns]
        return 2 * self._counts / sizes

    @cached_property
    def _f1_matching(self) -> np.ndarray:
        table = self._table
        return best_sparse_matching(
            sparse.csr_array((self._f1, table.indices, table.indptr), shape=table.shape)
        )


def _harmonic_mean(first: float, second: float) -> float:
    return 2 * first * second / (first + second) if first + second else 0.0


def _index(labels: np.ndarray, name: str) -> pd.Index:
    return pd.Index(labels, name=name, tupleize_cols=False)
