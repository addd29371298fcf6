"""The spread and the valleys of one channel's values."""

import math
from itertools import pairwise

import numpy as np
from scipy.ndimage import gaussian_filter1d

MAD_TO_SD = 1.4826  # for a Gaussian
N_BINS = 200
BANDWIDTH = 3  # in bins
DEEP = 0.7  # of the lower peak: a valley's density is below this
FLOOR = 1.4  # times the lowest density
SIGNIFICANT = 3  # standard errors of counting, by which it lies below that peak


def rounded(value: float) -> float:
    """To eight bits, which reads well and, unlike decimal digits, follows a doubling exactly."""
    fraction, exponent = math.frexp(value)
    return math.ldexp(round(fraction * 256), exponent - 8)


def robust_sd(values: np.ndarray) -> float:
    """The standard deviation that the median absolute deviation implies."""
    return MAD_TO_SD * float(np.median(np.abs(values - np.median(values))))


def valleys(values: np.ndarray, position: float = 0.5) -> list[float]:
    """The clear dips between two peaks of the density, in rising order.

    A dip has a floor of some width, along which `position` runs from 0 to 1.
    """
    low, high = np.quantile(values, [0.001, 0.999])
    if not high > low:
        return []
    counts, edges = np.histogram(values, N_BINS, (low, high))
    # The events within a kernel's effective width, whose square root has a standard error of 1/2.
    density = gaussian_filter1d(counts * (2 * np.sqrt(np.pi) * BANDWIDTH), BANDWIDTH)
    padded = np.pad(density, 1)
    tops = np.flatnonzero((density > padded[:-2]) & (density >= padded[2:]))
    peaks: list[int] = []
    for top in tops.tolist():
        if not peaks or _is_valley(density[peaks[-1] : top + 1]):
            peaks.append(top)
        elif density[top] > density[peaks[-1]]:
            peaks[-1] = top
    found = []
    for left, right in pairwise(peaks):
        roots = np.sqrt(density[left:right])
        floor = left + np.flatnonzero(roots <= np.sqrt(FLOOR) * roots.min() + 0.5)
        found.append(float(np.interp(position, [0, 1], edges[[floor[0], floor[-1] + 1]])))
    return found


def _is_valley(density: np.ndarray) -> bool:
    """Whether `density`, which runs from one peak to another, dips clearly between them."""
    peak, lowest = min(density[0], density[-1]), density.min()
    error = np.sqrt(0.5)  # of a difference of two square roots
    return bool(lowest < DEEP * peak and np.sqrt(peak) - np.sqrt(lowest) > SIGNIFICANT * error)
