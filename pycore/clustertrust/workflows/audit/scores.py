"""The gap, the Overlap Index and CAKE of cells and labels that have been checked."""

from typing import Any

import numpy as np
import pandas as pd

from clustertrust._compute.threads import native_threads_off
from clustertrust._utils.clusterers import takes_seed
from clustertrust._utils.matrix import Cells
from clustertrust.metrics.cake.runs import Runs, check_runs
from clustertrust.metrics.cake.scores import score_runs
from clustertrust.metrics.ensembles import run_ensemble
from clustertrust.metrics.gap.choice import gap_table
from clustertrust.metrics.gap.sample import fair_sample
from clustertrust.metrics.gap.statistic import SundarTibshiraniGapStatistic, measure_gap
from clustertrust.metrics.overlap import OverlapIndex
from clustertrust.metrics.overlap.fitting import fit_and_score
from clustertrust.metrics.overlap.inputs import read_labelled
from clustertrust.metrics.overlap.settings import check_settings

N_REFERENCES = 20
CURVE_CELLS = 4000
CURVE_REFERENCES = 10
CURVE_LENGTHS = (10, 60)  # the least and the most
CELLS_PER_CURVE_CLUSTER = 5
SHARE_WITHOUT_SEED = 0.8  # of the cells, in each rerun of a clusterer that takes no seed


def gap_scores(values: np.ndarray, codes: np.ndarray, seed: int) -> dict[str, float]:
    """The gap of the cells whose code is not negative, or NaN where they have none."""
    keys = {"gap": "gap", "gap_se": "sim_sks", "gap_one_cluster": "gap_one_cluster"}
    rows = np.flatnonzero(codes >= 0)
    if np.bincount(codes[rows]).max(initial=0) < 2 or _are_identical(values, rows):
        return dict.fromkeys(keys, np.nan)
    options = SundarTibshiraniGapStatistic(return_params=True)
    with native_threads_off():
        result = measure_gap(options, values, codes, None, N_REFERENCES, seed)
    return {name: result[key] for name, key in keys.items()}


def gap_curve(values: np.ndarray, n_clusters: int, seed: int) -> pd.DataFrame | None:
    """The gap of k-means, to some way past `n_clusters`, on few enough cells to be quick."""
    longest = len(values) // CELLS_PER_CURVE_CLUSTER
    last = int(min(np.clip(1.5 * n_clusters, *CURVE_LENGTHS), longest))
    rows = np.random.default_rng(seed).permutation(len(values))[:CURVE_CELLS]
    if last < 2 or _are_identical(values, rows):
        return None
    with native_threads_off():
        sample = Cells(fair_sample(values[rows], CURVE_CELLS, last, seed)[0], None, None)
        return gap_table(sample, [*range(1, last + 1)], None, CURVE_REFERENCES, seed)[0]


def overlap_scores(
    values: np.ndarray, codes: np.ndarray, n_clusters: int, seed: int
) -> tuple[np.ndarray, dict[str, float]]:
    """The Overlap Index of each ordered pair, with NaN where there is none, and of the whole."""
    matrix = np.full((n_clusters, n_clusters), np.nan)
    if codes.min() == codes.max():
        return matrix, {"overlap_index": np.nan, "weighted_overlap_index": np.nan}
    settings = check_settings(OverlapIndex(random_state=seed))
    pairs = fit_and_score(settings, *read_labelled(settings, values, codes)).pairs
    present = np.array(pairs.labels)
    matrix[present[:, None], present[pairs.competitors]] = pairs.scores
    return matrix, {
        "overlap_index": pairs.mean(set()),
        "weighted_overlap_index": pairs.mean(set(), weighted=True),
    }


def rerun(clusterer: Any, X: Any, cells: Cells, n_runs: int, seed: int) -> Runs:
    """Runs that differ: by their seed or, failing that, by their cells."""
    share = 1.0 if takes_seed(clusterer) else SHARE_WITHOUT_SEED
    return check_runs(run_ensemble(clusterer, X, cells, n_runs, share, seed), cells)


def cake_scores(values: np.ndarray, runs: Runs, device: str) -> np.ndarray:
    summary, _ = score_runs(Cells(values, None, None), runs, approximation="sample", device=device)
    return summary["CAKE"].to_numpy()


def _are_identical(values: np.ndarray, rows: np.ndarray) -> bool:
    first = values[rows[0]]
    return bool((first == values[rows[-1]]).all() and (first == values[rows]).all())
