"""The definition: a row overlaps a competitor that is closer than its second-best prototype."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from clustertrust._compute.threads import chunks, imap_threads, map_threads
from clustertrust._utils.progress import progress
from clustertrust.metrics.overlap.pairs import Pairs, all_competitors
from clustertrust.metrics.overlap.prototypes import (
    MemoryLimits,
    PrototypeDistances,
    Prototypes,
    min_by_label,
)
from clustertrust.metrics.overlap.targets import Targets

BLOCKS_PER_TASK = 8


def count_overlaps(
    prototypes: Prototypes, values: Any, targets: Targets, top_m: int | None, limits: MemoryLimits
) -> Pairs:
    """Compare every labelled row with all other labels, or with the `top_m` nearest."""
    prototypes, n_labels = prototypes.distinct(), len(targets.labels)
    if top_m is None:
        competitors, to_all = (
            all_competitors(n_labels),
            PrototypeDistances(prototypes, sparse.issparse(values)),
        )
    else:
        competitors = _nearest_labels(prototypes, n_labels, top_m, limits)
    indicator = targets.indicator() if targets.is_multilabel else None
    block_rows = limits.block_rows(prototypes, n_labels, values)

    def count(task: tuple[int, np.ndarray]) -> np.ndarray:
        code, rows = task
        others = competitors[code]
        if top_m is None:
            distances = to_all
        else:
            near = prototypes.take(np.isin(prototypes.owners, [code, *others]))
            distances = PrototypeDistances(near, sparse.issparse(values))
        counts = np.zeros((2, len(others)), dtype=np.int64)
        for block in chunks(len(rows), block_rows):
            overlaps = _overlaps(distances, values[rows[block]], code, others, n_labels)
            counts[1] += overlaps.shape[1]
            if indicator is not None:  # a row that carries both labels is no evidence
                carried = indicator[rows[block]].toarray().T[others]
                overlaps &= ~carried
                counts[1] -= carried.sum(axis=1)
            counts[0] += overlaps.sum(axis=1)
        return counts

    tasks = [
        (code, rows[part])
        for code, rows in enumerate(targets.rows_by_label)
        for part in chunks(len(rows), BLOCKS_PER_TASK * block_rows)
    ]
    totals = np.zeros((2, *competitors.shape), dtype=np.int64)
    results = progress(imap_threads(count, tasks), "Counting overlaps", len(tasks))
    for (code, _), counts in zip(tasks, results, strict=True):
        totals[:, code] += counts
    return Pairs(targets.labels, targets.sizes, competitors, *totals)


def add_overlaps(
    earlier: Pairs,
    prototypes: Prototypes,
    values: np.ndarray,
    targets: Targets,
    winners: np.ndarray,
    n_registered: int,
    limits: MemoryLimits,
) -> Pairs:
    """Add an online batch, whose rows went to the prototypes `winners`, to the running counts.

    A row is compared with the prototypes made by the rows up to it, of which `n_registered` are
    older than the batch. A label that comes only later in the batch competes with all of its own.
    """
    n_labels, owners, identities = len(targets.labels), prototypes.owners, prototypes.identities
    newest = np.maximum.accumulate(np.maximum(winners, n_registered - 1))

    def count(block: slice) -> np.ndarray:
        dissimilarities = prototypes.dissimilarities(values[targets.rows[block]])
        slots = np.arange(dissimilarities.shape[1])
        best = dissimilarities[winners[block], slots]

        def compare() -> tuple[np.ndarray, np.ndarray]:
            least = min_by_label(dissimilarities, owners, n_labels)
            second = least[targets.codes[block], slots]
            return np.where(np.isinf(second), least <= best, least < second), np.isinf(least)

        dissimilarities[identities[:, None] == identities[winners[block]]] = np.inf
        among_all, _ = compare()
        dissimilarities[np.arange(len(dissimilarities))[:, None] > newest[block]] = np.inf
        among_registered, unregistered = compare()
        return np.where(unregistered, among_all, among_registered).T

    n_overlapping = np.zeros((n_labels, n_labels), dtype=np.int64)
    blocks = chunks(len(winners), limits.block_rows(prototypes, n_labels, values))
    results = progress(imap_threads(count, blocks), "Counting overlaps", len(blocks))
    for block, overlaps in zip(blocks, results, strict=True):
        np.add.at(n_overlapping, targets.codes[block], overlaps.astype(np.int64))
    competitors = all_competitors(n_labels)
    n_overlapping = np.take_along_axis(n_overlapping, competitors, axis=1)
    n_compared = targets.sizes[:, None] + np.zeros_like(n_overlapping)
    sizes = targets.sizes.copy()
    # New labels come last, so the earlier counts are the top left corner.
    corner = tuple(map(slice, earlier.n_overlapping.shape))
    n_overlapping[corner] += earlier.n_overlapping
    n_compared[corner] += earlier.n_compared
    sizes[corner[0]] += earlier.sizes
    return Pairs(targets.labels, sizes, competitors, n_overlapping, n_compared)


def _overlaps(
    distances: PrototypeDistances, rows: Any, code: int, others: np.ndarray, n_labels: int
) -> np.ndarray:
    """Competitors by rows of label `code`: whether the row overlaps that competitor."""
    prototypes = distances.prototypes
    own = np.flatnonzero(prototypes.owners == code)

    def margins(dissimilarities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        threshold = (
            dissimilarities[own[0]] if len(own) == 1 else _second_smallest(dissimilarities[own])
        )
        return threshold - min_by_label(dissimilarities, prototypes.owners, n_labels)[
            others
        ], threshold

    estimates, norms = distances.estimate(rows)
    margin, threshold = margins(estimates)
    uncertain = np.flatnonzero(
        (np.abs(margin) < distances.error_bound(threshold, norms)).any(axis=0)
    )
    if len(uncertain):
        margin[:, uncertain], threshold[uncertain] = margins(
            prototypes.dissimilarities(rows[uncertain])
        )
    # With a single prototype, a tie means that the competitor is as close as the label itself.
    return (
        margin >= -prototypes.tie * threshold
        if len(own) == 1
        else margin > prototypes.tie * threshold
    )


def _second_smallest(dissimilarities: np.ndarray) -> np.ndarray:
    dissimilarities[dissimilarities.argmin(axis=0), np.arange(dissimilarities.shape[1])] = np.inf
    return dissimilarities.min(axis=0)


def _nearest_labels(
    prototypes: Prototypes, n_labels: int, top_m: int, limits: MemoryLimits
) -> np.ndarray:
    """For each label, the `top_m` others that have a centre nearest to one of its own."""
    centers = replace(prototypes, geometry="euclidean", extents=np.ones(len(prototypes)))
    distances = PrototypeDistances(centers)
    block_rows = limits.block_rows(centers, n_labels, centers.weights)

    def select(code: int) -> np.ndarray:
        own = centers.weights[centers.owners == code]
        least = np.full(n_labels, np.inf)
        for block in chunks(len(own), block_rows):
            estimates, norms = distances.estimate(own[block])
            rough = min_by_label(estimates, centers.owners, n_labels).min(axis=1)
            last = np.sort(rough)[top_m]  # the label itself takes one place
            near = centers.take(
                (rough <= last + distances.error_bound(last, norms.max()))[centers.owners]
            )
            np.minimum.at(least, near.owners, near.dissimilarities(own[block]).min(axis=1))
        order = least.argsort(kind="stable")
        return order[order != code][:top_m]

    return np.array(map_threads(select, range(n_labels)))
