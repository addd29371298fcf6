"""Where runs agree once their clusters are matched: stability, alignment and consensus."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from clustertrust._compute.jit import kernel
from clustertrust._compute.threads import imap_threads
from clustertrust._utils.labels import MISSING, UNASSIGNED, decode_labels
from clustertrust._utils.options import check_choice
from clustertrust._utils.progress import progress
from clustertrust._utils.tables import best_matching, count_table
from clustertrust.metrics.cake.runs import Runs, check_run, check_runs, find_patterns

CONSENSUS_METHODS = ("medoid", "best_ref")


@dataclass(frozen=True)
class Agreement:
    stability: np.ndarray  # per cell
    mean_agreement: np.ndarray  # per run, with the other runs


def align_labels(target: Any, source: Any) -> np.ndarray:
    """Rename the clusters of `source` after those of `target` that they overlap most.

    Parameters
    ----------
    target, source : array-like of shape (n_cells,)
        Two clusterings of the same cells. Two Series are lined up by their index.

    Returns
    -------
    ndarray of shape (n_cells,)
        The partition of `source`, in the cell order of `target`. Matching is one to one, so a
        cluster can be left over. It then gets a label that `target` does not use: the next
        whole number, or ``"unmatched 1"`` and so on among names. Noise (-1) and missing labels
        stay as they are.
    """
    reference = check_run(target, "target", None, min_clusters=1)
    run = check_run(source, "source", reference, "target", min_clusters=1)
    partners = _match(find_patterns([reference, run]), 0, 1)
    left_over = np.flatnonzero(partners == UNASSIGNED)
    partners[left_over] = len(reference.classes) + np.arange(len(left_over))
    classes = _add_classes(reference.classes, len(left_over))
    return decode_labels(_rename(run.codes, partners), classes, run.unassigned)


def pairwise_stability(labels_runs: Any) -> np.ndarray:
    """The share of pairs of runs that put each cell in matching clusters.

    Parameters
    ----------
    labels_runs : list of array-like, dict, DataFrame or matrix
        Two or more clusterings of the same cells: the columns of a DataFrame, or the rows of a
        matrix. They may differ in their number of clusters. Noise (-1) agrees with nothing. A
        missing label means that the run did not see the cell, and its pairs do not count.

    Returns
    -------
    ndarray of shape (n_cells,)
        From 0 to 1; NaN for a cell that fewer than two runs saw. A clusterer that makes the same
        mistake every time is perfectly stable.
    """
    return compare_runs(check_runs(labels_runs, name="labels_runs")).stability


def consensus_labels(
    labels_list: Any, method: str = "medoid"
) -> tuple[np.ndarray, np.ndarray, int]:
    """Each cell's most frequent label, once all runs are aligned to a reference run.

    Parameters
    ----------
    labels_list : list of array-like, dict, DataFrame or matrix
        The runs, as for `pairwise_stability`.
    method : {"medoid", "best_ref"}, default="medoid"
        The reference is the run that agrees most with the others, or the one that gives the
        highest mean strength. The first wins a tie.

    Returns
    -------
    consensus : ndarray of shape (n_cells,)
        Labels of the reference run, the smallest on a tie. Some may not occur. Noise and
        unmatched clusters vote for nothing, and a cell with no vote gets -1.
    consensus_strength : ndarray of shape (n_cells,)
        That label's share of the runs that saw the cell. If none did, both are missing.
    reference_index : int
        The position of the reference run, from 0.
    """
    method = check_choice("method", method, CONSENSUS_METHODS)
    return find_consensus(check_runs(labels_list), method)


def compare_runs(runs: Runs) -> Agreement:
    """Match every pair of runs, and count where they agree."""
    agreeing = np.zeros(len(runs.counts), dtype=np.int64)
    shares = np.full((len(runs), len(runs)), np.nan)
    results = imap_threads(partial(_compare_with_later, runs), range(len(runs) - 1))
    for run, (n_agreeing, later) in enumerate(progress(results, "Matching runs", len(runs) - 1)):
        agreeing += n_agreeing
        shares[run, run + 1 :] = shares[run + 1 :, run] = later
    seen = (runs.patterns != MISSING).sum(axis=0)
    with np.errstate(invalid="ignore"):
        stability = agreeing / (seen * (seen - 1) // 2)
    mean_agreement = np.nansum(shares, axis=1) / np.isfinite(shares).sum(axis=1).clip(min=1)
    return Agreement(stability[runs.pattern_of_cell], mean_agreement)


def find_consensus(
    runs: Runs, method: str, agreement: Agreement | None = None
) -> tuple[np.ndarray, np.ndarray, int]:
    """`consensus_labels` of checked runs, whose `agreement` may be known already."""
    if method == "medoid":
        run_scores = (agreement or compare_runs(runs)).mean_agreement
    else:
        strengths = imap_threads(partial(_total_strength, runs), range(len(runs)))
        run_scores = np.array(list(progress(strengths, "Trying references", len(runs))))
    # Equal scores, summed in another order, differ in their last digits.
    reference = int(np.argmax(run_scores >= run_scores.max() * (1 - 1e-12)))
    winners, strength = _vote(runs, reference)
    labels = decode_labels(winners, runs.classes[reference], runs.unassigned[reference])
    return labels[runs.pattern_of_cell], strength[runs.pattern_of_cell], reference


def _match(runs: Runs, reference: int, run: int) -> np.ndarray:
    """For each cluster of `run`, its partner in `reference`, or UNASSIGNED."""
    shape = len(runs.classes[reference]), len(runs.classes[run])
    table = count_table(runs.patterns[reference], runs.patterns[run], *shape, runs.counts)
    rows, columns = best_matching(table)
    partners = np.full(shape[1], UNASSIGNED, dtype=np.int32)
    partners[columns] = rows
    return partners


def _compare_with_later(runs: Runs, run: int) -> tuple[np.ndarray, list[float]]:
    """Per pattern, how many later runs agree with `run`; per later run, on what share of cells."""
    n_agreeing = np.zeros(len(runs.counts), dtype=np.int32)
    shares = []
    for later in range(run + 1, len(runs)):
        aligned = _rename(runs.patterns[later], _match(runs, run, later))
        shares.append(_add_agreement(runs.patterns[run], aligned, runs.counts, n_agreeing))
    return n_agreeing, shares


def _vote(runs: Runs, reference: int) -> tuple[np.ndarray, np.ndarray]:
    """Each pattern's winning code and its share of the votes."""
    aligned = np.empty_like(runs.patterns)
    for run, codes in enumerate(runs.patterns):
        aligned[run] = _rename(codes, _match(runs, reference, run))
    return _most_frequent(aligned, len(runs.classes[reference]))


def _total_strength(runs: Runs, reference: int) -> float:
    return float(np.nansum(_vote(runs, reference)[1] * runs.counts))


def _add_classes(classes: np.ndarray, count: int) -> np.ndarray:
    if classes.dtype.kind in "if":
        return np.append(classes, max(classes.max(), -1) + 1 + np.arange(count))
    taken = set(classes)
    names = (f"unmatched {number + 1}" for number in range(count + len(classes)))
    free = [name for name in names if name not in taken][:count]
    return np.append(classes, np.array(free, dtype=object)) if free else classes


@kernel
def _rename(codes: np.ndarray, partners: np.ndarray) -> np.ndarray:
    renamed = np.empty_like(codes)
    for cell in range(len(codes)):
        renamed[cell] = partners[codes[cell]] if codes[cell] >= 0 else codes[cell]
    return renamed


@kernel
def _add_agreement(
    first: np.ndarray, second: np.ndarray, counts: np.ndarray, n_agreeing: np.ndarray
) -> float:
    agreeing = shared = 0
    for pattern in range(len(counts)):
        agrees = (first[pattern] >= 0) & (first[pattern] == second[pattern])
        n_agreeing[pattern] += agrees
        agreeing += agrees * counts[pattern]
        shared += ((first[pattern] != MISSING) & (second[pattern] != MISSING)) * counts[pattern]
    return agreeing / shared if shared else np.nan


@kernel
def _most_frequent(aligned: np.ndarray, n_classes: int) -> tuple[np.ndarray, np.ndarray]:
    n_runs, n_patterns = aligned.shape
    winners, strength = np.empty(n_patterns, dtype=np.int32), np.empty(n_patterns)
    votes = np.zeros(n_classes, dtype=np.int32)
    for pattern in range(n_patterns):
        seen = 0
        for run in range(n_runs):
            code = aligned[run, pattern]
            seen += code != MISSING
            if code >= 0:
                votes[code] += 1
        winner, most = UNASSIGNED if seen else MISSING, 0
        for code in range(n_classes):
            if votes[code] > most:
                winner, most = code, votes[code]
            votes[code] = 0
        winners[pattern], strength[pattern] = winner, most / seen if seen else np.nan
    return winners, strength
