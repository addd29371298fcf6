"""`audit`: check the request, ask each method, and gather the answers."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from clustertrust._compute.shared_context import restore_warning_filters
from clustertrust._utils.clusterers import check_clusterer
from clustertrust._utils.devices import check_device
from clustertrust._utils.labels import Labels, encode_labels
from clustertrust._utils.markers import state_table
from clustertrust._utils.matrix import (
    DROP_OR_STANDARDIZE,
    Cells,
    check_cells_differ,
    check_matrix,
    warn_if_one_column_dominates,
)
from clustertrust._utils.options import check_count, check_number
from clustertrust._utils.seeds import RandomState, check_seed
from clustertrust.io.fcs.cleanup_record import recorded_cleanup
from clustertrust.io.fcs.provenance import recipe_of
from clustertrust.io.fcs.sources import Sources
from clustertrust.io.sheets import Sheet
from clustertrust.metrics.cake.runs import MAX_RUNS, check_runs
from clustertrust.metrics.calibration import calibration_error, calibration_table, is_dominant
from clustertrust.metrics.scores import ClusterScore
from clustertrust.preprocessing.untransformed import warn_if_untransformed
from clustertrust.toc import fitting
from clustertrust.toc.estimator import TOC
from clustertrust.toc.settings import MAX_CLUSTERS, Request, check_settings
from clustertrust.workflows.audit import scores, tables
from clustertrust.workflows.audit.describing import as_clustered, describe
from clustertrust.workflows.audit.findings import add_findings
from clustertrust.workflows.audit.medians import sample_medians
from clustertrust.workflows.audit.metadata import add_metadata, check_metadata
from clustertrust.workflows.audit.result import Audit
from clustertrust.workflows.audit.samples import (
    MIN_CONFIDENCE,
    add_empty_samples,
    check_samples,
    count_by_sample,
)


@restore_warning_filters
def audit(
    X: Any,
    labels: Any,
    truth: Any = None,
    samples: Any = None,
    *,
    runs: Any = None,
    clusterer: Any = None,
    n_runs: int = 10,
    min_confidence: float = MIN_CONFIDENCE,
    standardize: bool = False,
    n_neighbors: int = 25,
    n_landmarks: int = 25_000,
    device: str = "auto",
    random_state: RandomState = 0,
    metadata: Sheet | None = None,
) -> Audit:
    """Judge a clustering from any method, without changing it.

    Parameters
    ----------
    X : array-like of shape (n_cells, n_markers)
        The values that were clustered. The state markers of a table from `read_fcs` only get
        their medians.
    labels : array-like of shape (n_cells,)
        At most 1,000 clusters. Cells labelled -1 or not at all are left out.
    truth : array-like of shape (n_cells,), optional
        Known classes, such as manual gates, for any of the cells. They also test the confidence.
    samples : array-like of shape (n_cells,), optional
        Each cell's sample. The default is the level "sample" of the index, as from `read_fcs`.
    runs : list of array-like, dict, DataFrame or matrix, optional
        Runs of the method that made `labels`, for CAKE.
    clusterer : estimator or callable, optional
        In place of `runs`, that method itself, as for `ensemble`. It runs `n_runs` times: with
        new seeds or, if it takes none, on 80% of the cells.
    n_runs : int, default=10
    min_confidence : float, default=0.5
        The least confidence of a cell that `samples` counts as confident.
    standardize : bool, default=False
        Give each marker unit variance. Medians stay in the data's units.
    n_neighbors, n_landmarks, device
        As for `TOC`.
    random_state : int, Generator or None, default=0
    metadata : DataFrame or path, optional
        A row per sample: its "sample" or "file", and columns such as "batch" and "condition".
        Beside "file", "sample" gives short names.

    Returns
    -------
    Audit
    """
    options = {"standardize": standardize, "n_neighbors": n_neighbors, "n_landmarks": n_landmarks}
    settings, seed = check_settings(TOC().get_params() | options), check_seed(random_state)
    min_confidence = check_number("min_confidence", min_confidence, high=1)
    n_runs = check_count("n_runs", n_runs, low=2, high=MAX_RUNS)
    check_device(device)
    if clusterer is not None:
        if runs is not None:
            raise ValueError("CAKE comes from runs or from clusterer, so pass only one of them.")
        check_clusterer(clusterer)
    cells = check_matrix(X)
    given = _check_labels(labels, cells)
    cells = Cells(cells.values, given.index, cells.markers)  # a Series may have brought the index
    names, is_labelled = given.classes, given.codes >= 0
    by_sample = check_samples(samples, cells, len(names))
    sources = Sources.of_table(X)
    sheet = check_metadata(metadata, by_sample, [*sources.empty_samples] if samples is None else [])
    known = None if truth is None else _check_truth(truth, given)
    codes = given.codes[is_labelled]
    values = cells.values if is_labelled.all() else cells.values[is_labelled]
    labelled = Cells(values, None, cells.markers)
    check_cells_differ(labelled)
    warn_if_untransformed(labelled.values)
    if runs is not None:
        runs = check_runs(runs, cells, "runs")
    if not settings.standardize:
        warn_if_one_column_dominates(labelled, DROP_OR_STANDARDIZE)
    if clusterer is not None:  # first, as the user's code is the likeliest to fail
        runs = scores.rerun(clusterer, X, cells, n_runs, seed)

    request = Request("names", codes, names, settings, seed)
    model = fitting.from_labels(labelled, recipe_of(X), request, device)
    state = state_table(X)
    report = describe(
        model, labelled, model.assignments, None if state is None else state[is_labelled]
    )
    cell_table = tables.cell_table(model.assignments, given)
    if runs is not None:
        cake = scores.cake_scores(as_clustered(model, cells.values), runs, device)
        cell_table["cake"] = np.where(is_labelled, cake, np.nan)
        median_cake = pd.Series(cake[is_labelled]).groupby(codes).median().to_numpy()
        before_medians = report.clusters.shape[1] - report.medians.shape[1]
        report.clusters.insert(before_medians, "median_cake", median_cake)
    if known is not None:
        report = _compare(report, known, given, cell_table["confidence"].to_numpy())
    counts = None
    if by_sample is not None:
        parts = [cells.values, *([] if state is None else [check_matrix(state).values])]
        medians = sample_medians(parts, list(report.medians), by_sample, given)
        report = replace(report, sample_medians=medians)
        counts = count_by_sample(by_sample, given, cell_table, min_confidence)
        counts = add_empty_samples(counts, sources) if samples is None else counts
    flagged, cleanup_preview = recorded_cleanup(X)
    report = replace(
        report,
        flagged=flagged,
        cleanup_preview=cleanup_preview,
        cells=sources.mark(cell_table),
        samples=counts,
        n_unlabelled=len(cells) - len(codes),
        settings=report.settings | {"min_confidence": min_confidence, "n_runs": len(runs or ())},
    )
    if by_sample is not None:
        by_sample = Labels(by_sample.codes[is_labelled], by_sample.classes, None)
    return add_metadata(add_findings(report, values, model.assignments, by_sample, sheet), sheet)


def _check_labels(labels: Any, cells: Cells) -> Labels:
    given = encode_labels(labels, like=cells)
    if np.count_nonzero(given.codes >= 0) < 2:
        raise ValueError(
            "labels puts fewer than two cells in a cluster: the rest are -1 or missing."
        )
    if len(given.classes) > MAX_CLUSTERS:
        raise ValueError(
            f"labels has {len(given.classes):,} clusters, past the limit of {MAX_CLUSTERS:,}."
        )
    return given


def _check_truth(truth: Any, given: Labels) -> Labels:
    known = encode_labels(truth, "truth", like=given, like_name="X", minus_one_is_class=True)
    if not len(known.classes):
        raise ValueError("truth is missing for every cell. Leave it out, or name some classes.")
    return known


def _compare(report: Audit, known: Labels, given: Labels, confidence: np.ndarray) -> Audit:
    """`report`, with how well the clusters and their confidence agree with the known classes."""
    agreement = ClusterScore(known, given)
    all_scores = report.scores | agreement.to_dict() | {"mean_f1": agreement.mean_f1}
    calibration = None
    if (rows := (known.codes >= 0) & (given.codes >= 0)).any():
        is_right = is_dominant(known.codes[rows], given.codes[rows])
        calibration = calibration_table(confidence[rows], is_right)
        all_scores["calibration_error"] = calibration_error(calibration)
    populations = agreement.per_class()
    return replace(report, scores=all_scores, populations=populations, calibration=calibration)
