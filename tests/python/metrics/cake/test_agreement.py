"""Stability, alignment and consensus, and the ways that runs may be given."""

from itertools import combinations, permutations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import clustertrust as ct

NAN = np.nan


def ragged_runs(seed, n_cells=400):
    """Runs of 3, 4 or 5 clusters, with noise and missing labels."""
    rng = np.random.default_rng(seed)
    truth = rng.choice(5, n_cells, p=[0.45, 0.27, 0.15, 0.09, 0.04])
    runs = []
    for k in (4, 3, 5, 4, 5):
        run = np.where(rng.random(n_cells) < 0.15, rng.integers(k, size=n_cells), truth % k)
        run = rng.permutation(k)[run].astype(float)
        run[rng.random(n_cells) < 0.1] = -1
        run[rng.random(n_cells) < 0.2] = NAN
        runs.append(run)
    return runs


def slow_align(target, source):
    """`source` in the labels of `target`, by trying every matching. Left-over clusters get -1."""
    table = [[np.sum((source == s) & (target == t)) for t in range(5)] for s in range(5)]
    best = max(permutations(range(5)), key=lambda to: sum(table[s][to[s]] for s in range(5)))
    aligned = source.copy()
    for label, partner in enumerate(best):
        aligned[source == label] = partner if partner in target else -1
    return aligned


def slow_vote(runs, reference):
    aligned = np.array([slow_align(runs[reference], run) for run in runs])
    votes = np.array([(aligned == label).sum(axis=0) for label in range(5)])
    seen = np.isfinite(aligned).sum(axis=0)
    winners = np.where(votes.any(axis=0), votes.argmax(axis=0), np.where(seen, -1, NAN))
    return winners, votes.max(axis=0) / np.where(seen, seen, NAN)


def slow_agreement(first, second):
    agrees = (first >= 0) & (first == slow_align(first, second))
    return pd.Series(agrees, dtype=float).where(np.isfinite(first + second))


@pytest.mark.parametrize("seed", range(3))
def test_stability_of_ragged_runs(seed):
    runs = ragged_runs(seed)
    expected = pd.DataFrame([slow_agreement(*pair) for pair in combinations(runs, 2)]).mean()
    assert_allclose(ct.pairwise_stability(runs), expected)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("method", ["medoid", "best_ref"])
def test_consensus_of_ragged_runs(seed, method):
    runs = ragged_runs(seed)
    if method == "medoid":
        merits = [sum(slow_agreement(a, b).mean() for b in runs if b is not a) for a in runs]
    else:
        merits = [np.nanmean(slow_vote(runs, reference)[1]) for reference in range(len(runs))]
    *result, reference = ct.consensus_labels(runs, method)
    assert reference == np.argmax(merits)
    assert_allclose(result, slow_vote(runs, reference))


def test_noise_and_unmatched_clusters_agree_with_nothing():
    runs = [[0, 0, 0, 1, 1, -1], [5, 5, 7, 6, 6, -1]]
    assert_array_equal(ct.pairwise_stability(runs), [1, 1, 0, 1, 1, 0])
    consensus, strength, reference = ct.consensus_labels(runs)
    assert_array_equal(consensus, [0, 0, 0, 1, 1, -1])
    assert_array_equal(strength, [1, 1, 0.5, 1, 1, 0])
    assert reference == 0


@pytest.mark.parametrize("gap", [None, NAN, pd.NA])
def test_a_run_that_missed_a_cell_does_not_count_for_it(gap):
    runs = [["a", "a", "b", "b", gap], [gap, 1, 2, gap, gap], [0, 0, 1, gap, gap]]
    assert_array_equal(ct.pairwise_stability(runs), [1, 1, 1, NAN, NAN])
    consensus, strength, _ = ct.consensus_labels(runs)
    assert consensus.tolist() == ["a", "a", "b", "b", None]
    assert_array_equal(strength, [1, 1, 1, 1, NAN])


def test_a_tied_vote_goes_to_the_smallest_label():
    consensus, strength, _ = ct.consensus_labels([[10, 10, 20, 20, 20], [1, 1, 0, 0, 1]])
    assert (consensus[-1], strength[-1]) == (10, 0.5)


def test_many_runs_keep_cells_apart_that_differ_in_one():
    runs = np.tile(np.arange(300) % 30, (40, 1))
    runs[0, 0], runs[20, 1], runs[39, 2] = 5, 5, 5
    assert_allclose(ct.pairwise_stability(runs), [38 / 40] * 3 + [1] * 297)


@pytest.mark.parametrize(
    ("target", "source", "expected"),
    [
        ([10, 10, 20, 20], ["y", "y", "x", "x"], [10, 10, 20, 20]),
        ([1, 1, 1, 2, 2], [0, 0, 7, 3, -1], [1, 1, 3, 2, -1]),
        (["T", "T", "T", "B", "B"], [0, 0, 1, 2, None], ["T", "T", "unmatched 1", "B", None]),
        ([-3, -3, -3, -2], [0, 0, 1, 2], [-3, -3, 0, -2]),
    ],
)
def test_alignment_keeps_the_partition(target, source, expected):
    assert ct.align_labels(target, source).tolist() == expected


FORMS = {
    "matrix": np.array,
    "lists": lambda runs: [run.tolist() for run in runs],
    "generator": iter,
    "dict": lambda runs: dict(enumerate(runs)),
    "frame": lambda runs: pd.DataFrame(np.transpose(runs)),
    "columns": lambda runs: [run[:, None] for run in runs],
    "nullable": lambda runs: [pd.Series(run).astype("Int64") for run in runs],
    "categorical": lambda runs: [pd.Categorical(run, [9, 4, 3, 2, 1, 0, -1]) for run in runs],
    "tens": lambda runs: [np.where(run >= 0, 10 * run + 10, run) for run in runs],
    "names": lambda runs: [[f"c{x}" if x >= 0 else x for x in run] for run in runs],
    "reordered series": lambda runs: [pd.Series(runs[0]), *(pd.Series(r)[::-1] for r in runs[1:])],
}


@pytest.mark.parametrize("form", FORMS)
def test_the_form_of_the_runs_does_not_matter(form):
    runs = ragged_runs(0)
    assert_array_equal(ct.pairwise_stability(FORMS[form](runs)), ct.pairwise_stability(runs))
    assert_array_equal(ct.consensus_labels(FORMS[form](runs))[1], ct.consensus_labels(runs)[1])


def test_the_order_of_cells_and_runs_does_not_matter():
    runs = np.array(ragged_runs(1))
    assert_array_equal(ct.pairwise_stability(runs[::-1, ::-1])[::-1], ct.pairwise_stability(runs))


@pytest.mark.parametrize("function", [ct.pairwise_stability, ct.consensus_labels])
@pytest.mark.parametrize(
    ("runs", "message"),
    [
        ([[0, 1, 1], [4, 4, -1]], r"\[1\] has only one cluster"),
        ({"a": [0, 1, 1], "leiden": [-1, -1, None]}, r"\['leiden'\] has no cluster"),
        ([[0, 1, 1], [0, 1]], r"\[1\] has 2 entries.* has 3"),
        ([[0, 1, 1], [0, 0.5, 1]], "0.5"),
        ([[0, 1, 1]], "from 2 to 1,000 runs"),
        ([], "from 2 to 1,000 runs"),
        ([0, 1, 1], "list of runs"),
        (None, "list of runs"),
        (np.arange(300).reshape(100, 3) % 2, "transposed"),
        ([np.arange(5001)] * 2, "past the limit"),
        ([pd.Series([0, 1], ["a", "b"]), pd.Series([0, 1], ["a", "c"])], "different indexes"),
    ],
)
def test_bad_runs_are_refused(function, runs, message):
    with pytest.raises(ValueError, match=message):
        function(runs)


def test_a_misspelt_method_lists_the_choices():
    with pytest.raises(ValueError, match="'medoid', 'best_ref'"):
        ct.consensus_labels(ragged_runs(0), "mediod")
