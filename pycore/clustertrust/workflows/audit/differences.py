"""How far apart two groups of cells are on a marker, against that marker's range."""

import numpy as np

RANGE_CELLS = 20_000
RANGE_QUANTILES = (0.005, 0.995)
LEAST_RANGE = 0.5  # of the widest, or the noise of an unstained marker would count as a difference
# Of a range. Halves of one Gaussian differ by 0.26. Of FlowSOM's pairs with no dip between them, on
# the sets that benchmarks/audit.py names, 82% were one gate below this limit and 37% above it.
CLEAR_DIFFERENCE = 0.36


def marker_ranges(values: np.ndarray, standardize: bool) -> np.ndarray:
    """Each marker's range, without its few most extreme cells."""
    some = values[:: 1 + len(values) // RANGE_CELLS]
    ranges = np.ptp(np.quantile(some, RANGE_QUANTILES, axis=0), axis=0).astype(np.float64)
    if not standardize:
        ranges = ranges.clip(min=LEAST_RANGE * ranges.max())
    return np.where(ranges > 0, ranges, np.inf)


def widest_difference(
    first: np.ndarray, second: np.ndarray, ranges: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For rows of medians, the marker that differs most, and by what share of its range."""
    differences = np.abs(first - second) / ranges
    return differences.argmax(axis=-1), differences.max(axis=-1)
