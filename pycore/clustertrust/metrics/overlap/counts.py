"""The definition: a row overlaps a competitor that is closer than its second-best prototype."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from clustertrust._compute.threads import chunks, imap_threads, map_threads
from clustertrust._utils.progress import progress
from clustertrust.metrics.overlap.pairs import Pairs, all_competitors
from clustertrust.metrics.overlap.prototypes import MemoryLimits, Prototypes, Ruler, least_by_label
from clustertrust.metrics.overlap.targets import Targets

BLOCKS_PER_TASK = 8


def count_events(
    prototypes: Prototypes, values: Any, targets: Targets, top_m: int | None, limits: MemoryLimits
) -> Pairs:
    """Judge every labelled row against all other labels, or against the `top_m` nearest."""
    prototypes, n_labels = prototypes.distinct(), len(targets.labels)
    if top_m is None:
        competitors, whole = all_competitors(n_labels), Ruler(prototypes, sparse.issparse(values))
    else:
        competitors = _nearest_labels(prototypes, n_labels, top_m, limits)
    indicator = targets.indicator() if targets.is_multilabel else None
    block_rows = limits.block_rows(prototypes, n_labels, values)

    def judge(task: tuple[int, np.ndarray]) -> np.ndarray:
        code, rows = task
        rivals = competitors[code]
        if top_m is None:
            ruler = whole
        else:
            near = prototypes.take(np.isin(prototypes.owners, [code, *rivals]))
            ruler = Ruler(near, sparse.issparse(values))
        counts = np.zeros((2, len(rivals)), dtype=np.int64)
        for block in chunks(len(rows), block_rows):
            overlaps = _overlaps(ruler, values[rows[block]], code, rivals, n_labels)
            counts[1] += overlaps.shape[1]
            if indicator is not None:  # a row that carries both labels is no evidence
                carried = indicator[rows[block]].toarray().T[rivals]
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
    results = progress(imap_threads(judge, tasks), "Counting overlaps", len(tasks))
    for (code, _), counts in zip(tasks, results, strict=True):
        totals[:, code] += counts
    return Pairs(targets.labels, targets.sizes, competitors, *totals)


def add_events(
    earlier: Pairs,
    prototypes: Prototypes,
    values: np.ndarray,
    targets: Targets,
    winners: np.ndarray,
    n_registered: int,
    limits: MemoryLimits,
) -> Pairs:
    """Add an online batch, whose rows went to the prototypes `winners`, to the running counts.

    A row meets the prototypes registered by the rows up to it, of which `n_registered` are older
    than the batch. A label that comes only later in the batch is judged on all of them.
    """
    n_labels, owners, identities = len(targets.labels), prototypes.owners, prototypes.identities
    newest = np.maximum.accumulate(np.maximum(winners, n_registered - 1))

    def judge(block: slice) -> np.ndarray:
        gaps = prototypes.gaps(values[targets.rows[block]])
        slots = np.arange(gaps.shape[1])
        best = gaps[winners[block], slots]

        def compare() -> tuple[np.ndarray, np.ndarray]:
            least = least_by_label(gaps, owners, n_labels)
            second = least[targets.codes[block], slots]
            return np.where(np.isinf(second), least <= best, least < second), np.isinf(least)

        gaps[identities[:, None] == identities[winners[block]]] = np.inf
        among_all, _ = compare()
        gaps[np.arange(len(gaps))[:, None] > newest[block]] = np.inf
        among_registered, unregistered = compare()
        return np.where(unregistered, among_all, among_registered).T

    events = np.zeros((n_labels, n_labels), dtype=np.int64)
    blocks = chunks(len(winners), limits.block_rows(prototypes, n_labels, values))
    results = progress(imap_threads(judge, blocks), "Counting overlaps", len(blocks))
    for block, overlaps in zip(blocks, results, strict=True):
        np.add.at(events, targets.codes[block], overlaps.astype(np.int64))
    competitors = all_competitors(n_labels)
    events = np.take_along_axis(events, competitors, axis=1)
    judged = targets.sizes[:, None] + np.zeros_like(events)
    sizes = targets.sizes.copy()
    # New labels come last, so the earlier counts are the top left corner.
    corner = tuple(map(slice, earlier.events.shape))
    events[corner] += earlier.events
    judged[corner] += earlier.judged
    sizes[corner[0]] += earlier.sizes
    return Pairs(targets.labels, sizes, competitors, events, judged)


def _overlaps(ruler: Ruler, rows: Any, code: int, rivals: np.ndarray, n_labels: int) -> np.ndarray:
    """Rivals by rows of label `code`: whether that is an overlap event."""
    prototypes = ruler.prototypes
    own = np.flatnonzero(prototypes.owners == code)

    def leads(gaps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        bar = gaps[own[0]] if len(own) == 1 else _second_least(gaps[own])
        return bar - least_by_label(gaps, prototypes.owners, n_labels)[rivals], bar

    estimates, norms = ruler.estimate(rows)
    lead, bar = leads(estimates)
    doubtful = np.flatnonzero((np.abs(lead) < ruler.doubt(bar, norms)).any(axis=0))
    if len(doubtful):
        lead[:, doubtful], bar[doubtful] = leads(prototypes.gaps(rows[doubtful]))
    # With a single prototype, a tie means that the rival is as close as the label itself.
    return lead >= -prototypes.tie * bar if len(own) == 1 else lead > prototypes.tie * bar


def _second_least(gaps: np.ndarray) -> np.ndarray:
    gaps[gaps.argmin(axis=0), np.arange(gaps.shape[1])] = np.inf
    return gaps.min(axis=0)


def _nearest_labels(
    prototypes: Prototypes, n_labels: int, top_m: int, limits: MemoryLimits
) -> np.ndarray:
    """For each label, the `top_m` others that have a centre nearest to one of its own."""
    centers = replace(prototypes, geometry="euclidean", extents=np.ones(len(prototypes)))
    ruler = Ruler(centers)
    block_rows = limits.block_rows(centers, n_labels, centers.weights)

    def select(code: int) -> np.ndarray:
        own = centers.weights[centers.owners == code]
        least = np.full(n_labels, np.inf)
        for block in chunks(len(own), block_rows):
            estimates, norms = ruler.estimate(own[block])
            rough = least_by_label(estimates, centers.owners, n_labels).min(axis=1)
            last = np.sort(rough)[top_m]  # the label itself takes one place
            near = centers.take((rough <= last + ruler.doubt(last, norms.max()))[centers.owners])
            np.minimum.at(least, near.owners, near.gaps(own[block]).min(axis=1))
        order = least.argsort(kind="stable")
        return order[order != code][:top_m]

    return np.array(map_threads(select, range(n_labels)))
