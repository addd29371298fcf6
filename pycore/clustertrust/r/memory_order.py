"""R holds a matrix column by column, and the core prefers it row by row."""

from typing import Any, Literal

import numpy as np
import pandas as pd

from clustertrust._compute.threads import chunks, map_threads

ROWS_PER_BLOCK = 16_384


def in_order(X: Any, order: Literal["C", "F"]) -> Any:
    """Dense `X` by rows ("C") or by columns ("F"), copied only if need be."""
    if isinstance(X, pd.DataFrame):
        frame = pd.DataFrame(in_order(X.to_numpy(), order), X.index, X.columns, copy=False)
        frame.attrs = X.attrs
        return frame
    if not isinstance(X, np.ndarray) or X.flags[order]:
        return X
    copy = np.empty_like(X, order=order)
    map_threads(lambda rows: np.copyto(copy[rows], X[rows]), chunks(len(X), ROWS_PER_BLOCK))
    return copy
