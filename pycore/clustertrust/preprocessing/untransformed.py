"""Whether a table looks like intensities or counts that nobody has transformed."""

import numpy as np

from clustertrust._utils.messages import warn

TRANSFORMED_LIMIT = 20  # arcsinh, logicle and log values stay below this
SAMPLE_VALUES = 200_000
FEWEST_CELLS = 200
FEWEST_BRIGHT = 10  # cells that stand for the brightest 1% of a small set
# Of a marker's range, the share that its brightest 1% of cells take up. For the median marker of a
# labelled set it is at most 0.23 after arcsinh, and at least 0.33 with that undone.
LONG_TAIL = 0.28
NORMAL_TAIL = 0.24  # the like share from the 95th to the 99th centile, which is 0.17 in a Gaussian
SPARSE_COUNTS = 0.3  # the share of zeros

DIAGNOSIS = (
    "look like untransformed counts or intensities, in which a few bright cells decide all "
    "distances. Take the arcsinh of cytometry values, or normalise and log counts"
)


def looks_untransformed(values: np.ndarray) -> bool:
    """Whether most markers are bright and have a long upper tail, or all are sparse counts.

    Brightness alone would also catch transformed values in other units.
    """
    if len(values) < FEWEST_CELLS:
        return False
    n_sampled = max(SAMPLE_VALUES // values.shape[1], FEWEST_CELLS)
    sample = values[:: max(len(values) // n_sampled, 1)].astype(np.float64)
    if sample.max() <= TRANSFORMED_LIMIT:
        return False
    if sample.min() == 0 and np.mean(sample == 0) > SPARSE_COUNTS and not (sample % 1).any():
        return True
    bright = max(0.01, FEWEST_BRIGHT / len(sample))
    shares = [bright / 10, 0.05, 1 - 5 * bright, 1 - bright, 1 - bright / 10]
    bottom, low, body, high, top = np.quantile(sample, shares, axis=0, method="nearest")
    # A few far outliers stretch only the very end of a tail, and plain noise stretches both tails.
    is_long = (top - high > LONG_TAIL * (top - low)) & (high - body > NORMAL_TAIL * (high - low))
    is_long &= top - high > low - bottom
    return bool(np.mean(high - low > TRANSFORMED_LIMIT) > 0.5 and is_long.mean() >= 0.5)


def warn_if_untransformed(values: np.ndarray) -> None:
    if looks_untransformed(values):
        warn(f"The values of X {DIAGNOSIS}.")
