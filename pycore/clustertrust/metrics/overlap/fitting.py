"""Fitting and scoring on checked input. Nothing is changed in place, so a failure loses nothing."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from clustertrust._utils.matrix import Cells
from clustertrust.metrics.overlap import artmap
from clustertrust.metrics.overlap.counts import add_overlaps, count_overlaps
from clustertrust.metrics.overlap.offline import fit_offline
from clustertrust.metrics.overlap.pairs import Pairs, all_competitors, check_pair_count
from clustertrust.metrics.overlap.prototypes import Prototypes
from clustertrust.metrics.overlap.settings import Settings
from clustertrust.metrics.overlap.targets import Targets


@dataclass(frozen=True)
class Fit:
    """Everything that a fitted model knows."""

    prototypes: Prototypes
    pairs: Pairs
    markers: pd.Index | None
    n_missing: int
    is_multilabel: bool
    seed: int


def fit_and_score(
    settings: Settings, cells: Cells, targets: Targets, held_out: Targets | None = None
) -> Fit:
    """Learn prototypes from `targets`, and score those rows, or else the `held_out` ones."""
    _top_m(settings, targets)  # refuses too many pairs before the long work
    fit = empty_fit(settings, cells)
    if settings.backend is None:
        prototypes, _ = _learn(settings, fit.prototypes, cells.values, targets)
    else:
        prototypes = fit_offline(settings.backend, cells.values, targets)
    return rescore(settings, replace(fit, prototypes=prototypes), cells, held_out or targets)


def rescore(settings: Settings, fit: Fit, cells: Cells, targets: Targets) -> Fit:
    """The same prototypes, with the counts of these rows alone."""
    top_m = _top_m(settings, targets)
    pairs = count_overlaps(fit.prototypes, cells.values, targets, top_m, settings.limits)
    if math.isnan(pairs.mean(settings.excluded)):
        raise ValueError(
            "No label can be scored: each one that is not excluded occurs only on rows that "
            "carry all its competitors too."
        )
    return replace(
        fit, pairs=pairs, n_missing=targets.n_missing, is_multilabel=targets.is_multilabel
    )


def extend(settings: Settings, fit: Fit, cells: Cells, targets: Targets) -> Fit:
    """An online fit after one more batch."""
    targets = targets.after(fit.pairs.labels)
    check_pair_count(len(targets.labels), len(targets.labels) - 1)
    fit = replace(fit, n_missing=fit.n_missing + targets.n_missing)
    if len(targets.rows) == 0:
        return fit
    prototypes, winners = _learn(settings, fit.prototypes, cells.values, targets)
    pairs = add_overlaps(
        fit.pairs, prototypes, cells.values, targets, winners, len(fit.prototypes), settings.limits
    )
    return replace(fit, prototypes=prototypes, pairs=pairs)


def empty_fit(settings: Settings, cells: Cells) -> Fit:
    """Where an online model starts."""
    width = 2 * cells.values.shape[1]
    # No two complement-coded rows are farther apart than the root of their width.
    r_hat = math.sqrt(width) if settings.r_hat == "auto" else float(settings.r_hat)
    nothing, no_table = np.empty(0, dtype=np.int64), np.empty((0, 0), dtype=np.int64)
    prototypes = Prototypes(settings.model_type, np.empty((0, width)), nothing, np.empty(0), r_hat)
    pairs = Pairs([], nothing, all_competitors(0), no_table, no_table)
    return Fit(prototypes, pairs, cells.markers, 0, False, settings.seed)


def _top_m(settings: Settings, targets: Targets) -> int | None:
    n_others = len(targets.labels) - 1
    top_m = min(settings.top_m, n_others) if settings.top_m and targets.is_multilabel else None
    check_pair_count(len(targets.labels), top_m or n_others)
    return top_m


def _learn(
    settings: Settings, known: Prototypes, values: Any, targets: Targets
) -> tuple[Prototypes, np.ndarray]:
    (weights, owners, extents), winners = artmap.learn(
        values[targets.rows],
        targets.codes,
        (known.weights, known.owners, known.extents),
        fuzzy=known.geometry == "Fuzzy",
        r_hat=known.r_hat,
        rho=settings.rho,
        match_tracking=settings.match_tracking,
    )
    return replace(known, weights=weights, owners=owners, extents=extents), winners
