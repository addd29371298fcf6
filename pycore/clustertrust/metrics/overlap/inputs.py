"""What each backend asks of X and y, beyond the checks that every method shares."""

from typing import Any

import numpy as np
from scipy import sparse

from clustertrust._utils.matrix import (
    Cells,
    check_cells_differ,
    check_matrix,
    warn_if_one_column_dominates,
)
from clustertrust._utils.messages import Message, Term, name_list
from clustertrust.metrics.overlap.fitting import Fit
from clustertrust.metrics.overlap.offline import KMEANS
from clustertrust.metrics.overlap.settings import Settings
from clustertrust.metrics.overlap.targets import Targets, read_targets

LARGEST_MAGNITUDE = 1e100  # squared distances must neither overflow nor vanish


def read_cells(settings: Settings, X: Any, fit: Fit | None = None) -> Cells:
    """Check `X`, and match its columns with those of an earlier `fit`."""
    if sparse.issparse(X) and settings.model_type not in KMEANS:
        raise TypeError(
            Message(
                f"{settings.model_type} needs dense X. Pass ",
                Term("X.toarray()", r="as.matrix(X)"),
                ", or use a k-means backend.",
            )
        )
    cells = check_matrix(X, min_cells=1, keep_sparse=True, markers=fit.markers if fit else None)
    values = cells.values
    if fit and values.shape[1] != fit.prototypes.n_features:
        raise ValueError(
            f"X has {values.shape[1]:,} columns, but the model was fitted on "
            f"{fit.prototypes.n_features:,}."
        )
    stored = values.data if sparse.issparse(values) else values
    low, high = float(stored.min(initial=0)), float(stored.max(initial=0))
    magnitude = max(-low, high)
    if magnitude > LARGEST_MAGNITUDE or 0 < magnitude < 1 / LARGEST_MAGNITUDE:
        raise ValueError(f"X's largest magnitude, {magnitude:g}, cannot be squared. Rescale X.")
    if settings.backend is None and (low < 0 or high > 1):
        row, column = np.argwhere((values < 0) | (values > 1))[0]
        raise ValueError(
            Message(
                f"{settings.model_type} needs X within [0, 1], but ",
                cells.marker_name(int(column)),
                f" holds {values[row, column]}. Rescale X, with the same bounds for every batch.",
            )
        )
    return cells


def read_labelled(
    settings: Settings, X: Any, y: Any, fit: Fit | None = None
) -> tuple[Cells, Targets]:
    cells = read_cells(settings, X, fit)
    targets = read_targets(y, cells)
    if settings.backend is None and targets.is_multilabel:
        raise NotImplementedError(
            f"{settings.model_type} takes one label per row. For multi-label data use "
            "MiniBatchKMeans, KMeans or BallCover."
        )
    return cells, targets


def read_whole_set(settings: Settings, X: Any, y: Any) -> tuple[Cells, Targets]:
    """Like `read_labelled`, for data that must give an index by itself."""
    cells, targets = read_labelled(settings, X, y)
    if len(targets.labels) < 2:
        found = f"only {name_list(targets.labels)}" if targets.labels else "none"
        raise ValueError(f"Overlap needs at least two labels, but y has {found}.")
    if settings.excluded.issuperset(targets.labels):
        raise ValueError("exclude_classes names every label, so there is nothing to score.")
    if not sparse.issparse(cells.values):
        check_cells_differ(cells)
        warn_if_one_column_dominates(cells)
    return cells, targets
