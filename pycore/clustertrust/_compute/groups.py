"""Rows, group by group."""

import numpy as np


def rows_by_group(codes: np.ndarray, n_groups: int) -> list[np.ndarray]:
    """The rows of each group, in order. No code may be negative."""
    narrow = codes.astype(np.min_scalar_type(n_groups))  # up to 16 bits get a radix sort
    ends = np.bincount(codes, minlength=n_groups).cumsum()
    return np.split(narrow.argsort(kind="stable"), ends[:-1])
