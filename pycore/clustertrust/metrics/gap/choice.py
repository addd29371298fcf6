"""How many clusters there are, by the gap statistic."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from clustertrust._utils.clusterers import check_clusterer
from clustertrust._utils.matrix import (
    Cells,
    check_geometry,
    check_matrix,
)
from clustertrust._utils.messages import Message, Term, Value, warn
from clustertrust._utils.options import check_choice, check_count
from clustertrust._utils.seeds import RandomState, check_seed
from clustertrust.metrics.gap.curve import gap_curve
from clustertrust.metrics.gap.rules import RULES, is_decisive, near_maximum
from clustertrust.metrics.gap.sample import fair_sample
from clustertrust.metrics.gap.statistic import MAX_REFERENCES, gap_between, standard_error

MAX_K = 1000
NO_PEAK = (
    "Cytometry and single-cell data seldom has one right k. For such data, let TOC choose the "
    "number, and check its clusters with audit."
)


@dataclass(frozen=True, eq=False)
class KChoice:
    """The result of `choose_k`.

    Attributes
    ----------
    k : int
    decided : bool
        Whether the curve singles out `k`. If not, another sample of the same cells may give a
        very different one, and there is a warning.
    table : DataFrame
        A row for each "k", in rising order: its "gap" and standard error "se"; the data's
        "log_w" and the reference sets' mean "reference_log_w"; and the "n_clusters" that the
        clusterer really made.
    rule : str
    at_range_end : bool
        Whether the range cut the search short, so that the best k may lie outside it.
    n_cells : int
        How many cells were clustered.
    n_outliers : int
        How many outliers were left out of the sample.
    B, seed : int
    """

    k: int
    decided: bool
    table: pd.DataFrame = field(repr=False)
    rule: str
    at_range_end: bool
    n_cells: int
    n_outliers: int
    B: int
    seed: int


def choose_k(
    X: Any,
    k_range: Iterable[int] = range(1, 31),
    clusterer: Any = None,
    *,
    rule: str = "near_maximum",
    B: int = 20,
    max_cells: int | None = 20_000,
    random_state: RandomState = 0,
) -> KChoice:
    """Choose the number of clusters by the gap statistic. 1 means that it found no structure.

    It suits round, well separated groups. The gap of cytometry and single-cell data seldom has a
    peak: `decided` is then False, with a warning. `TOC` finds its own number of clusters.

    Parameters
    ----------
    X : array-like of shape (n_cells, n_markers)
    k_range : iterable of int, default=range(1, 31)
        The numbers to try, none above 1,000. An answer at its end draws a warning.
    clusterer : estimator or callable, optional
        An estimator with a parameter ``n_clusters``, ``k`` or ``n_components``, or a function of
        ``(X, n_clusters)`` that returns labels. By default, k-means.
    rule : {"near_maximum", "tibshirani", "maximum", "elbow"}, default="near_maximum"
        The least k whose gap is within sampling error of the greatest; the least k whose gap is
        within a standard error of the next; the greatest gap; or the sharpest bend. The first
        three cluster every reference set as they do the data. "elbow" gives the sets the data's
        labels instead, which is quick but can never answer 1.
    B : int, default=20
        The number of reference sets.
    max_cells : int or None, default=20_000
        Larger data is represented by a random sample of this size. None uses every cell.
    random_state : int, Generator or None, default=0

    Returns
    -------
    KChoice

    Notes
    -----
    Repeated rows are thinned, and lone events far from all others are left out. Reference sets
    go through joblib, so ``with joblib.parallel_config(backend="dask")`` spreads them over a
    cluster, with the same results.
    """
    rule = check_choice("rule", rule, RULES)
    ks = _check_range(k_range, fewest=3 if rule == "elbow" else 2)
    if clusterer is not None:
        check_clusterer(clusterer, needs_k=True)
    B = check_count("B", B, low=2, high=MAX_REFERENCES)
    if max_cells is not None:
        max_cells = check_count("max_cells", max_cells, low=ks[-1] + 1)
    seed = check_seed(random_state)
    cells = check_matrix(X)
    if len(cells) <= ks[-1]:
        raise ValueError(
            f"X has {len(cells):,} cells, too few for {ks[-1]} clusters. End k_range below that."
        )
    values, n_outliers = fair_sample(cells.values, max_cells or len(cells), ks[-1], seed)
    sample = Cells(values, None, cells.markers)
    check_geometry(sample)

    table, logs = gap_table(sample, ks, clusterer, B, seed, fixed_labels=rule == "elbow")
    gaps = table["gap"].to_numpy()
    if np.isinf(gaps).any():  # clusters of equal rows cannot be bettered
        position, at_range_end, decided = int(gaps.argmax()), False, True
    else:
        position = RULES[rule](np.array(ks), gaps, logs)
        at_range_end = _is_at_end(position, ks, gaps, rule)
        decided = not at_range_end and _is_decided(position, np.array(ks), gaps, logs, rule)
    k = ks[position]
    if at_range_end:
        warn(
            f"k={k} is at the end of k_range ({ks[0]} to {ks[-1]}), so the gap does not decide. "
            f"Widen the range if you expect distinct groups outside it. {NO_PEAK}"
        )
    elif not decided:
        warn(
            f"The gap does not decide: it has no clear peak at k={k}, and another sample may give "
            f"a very different k. {NO_PEAK}"
        )
    return KChoice(k, decided, table, rule, at_range_end, len(sample), n_outliers, B, seed)


def gap_table(
    sample: Cells, ks: list[int], clusterer: Any, B: int, seed: int, *, fixed_labels: bool = False
) -> tuple[pd.DataFrame, np.ndarray]:
    """`KChoice.table` of a checked sample, and log W of each reference set at each k."""
    curve = gap_curve(sample, ks, clusterer, B, seed, fixed_labels=fixed_labels)
    gaps, logs = gap_between(curve.simulated, curve.observed), np.log(curve.simulated)
    columns = {
        "k": ks,
        "gap": gaps,
        "se": standard_error(logs),
        "log_w": logs.mean(axis=0) - gaps,
        "reference_log_w": logs.mean(axis=0),
        "n_clusters": curve.n_clusters,
    }
    return pd.DataFrame(columns), logs


def _check_range(k_range: Any, fewest: int) -> list[int]:
    if not np.iterable(k_range):
        raise ValueError(
            Message(
                "k_range must list the numbers to try, such as ",
                Term("range(1, 31)", r="1:30"),
                ", not ",
                Value(k_range),
                ".",
            )
        )
    ks = sorted({check_count("Each k in k_range", k, high=MAX_K) for k in k_range})
    if len(ks) < fewest:
        raise ValueError(
            Message(f"k_range must hold at least {fewest} different numbers, not ", Value(ks), ".")
        )
    return ks


def _is_decided(
    position: int, ks: np.ndarray, gaps: np.ndarray, logs: np.ndarray, rule: str
) -> bool:
    # A first pause below a higher peak, or a chance maximum of a flat curve, is no answer.
    # The elbow's curve has no peak to compare with.
    if rule != "elbow" and position != near_maximum(ks, gaps, logs):
        return False
    return position == 0 or is_decisive(position, ks, gaps, logs)


def _is_at_end(position: int, ks: list[int], gaps: np.ndarray, rule: str) -> bool:
    last = len(ks) - 1
    if rule == "elbow":  # which needs a k on either side
        return position == last - 1 or (position == 1 and ks[0] > 1)
    # Noise can stop a rule a little short of the end of a curve that is still rising.
    still_rising = gaps.argmax() == last and position >= 0.8 * last
    return bool(position == last or still_rising or (position == 0 and ks[0] > 1))
