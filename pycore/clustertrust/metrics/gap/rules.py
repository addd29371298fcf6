"""Rules that pick a position on a gap curve."""

from collections.abc import Callable

import numpy as np

from clustertrust.metrics.gap.statistic import standard_error

# The peak is the greatest of many noisy gaps, so one standard error is too few. k = 1 gets a wider
# margin, since a false claim of clusters is the worse mistake.
ERRORS_BELOW_PEAK = 2.5
ERRORS_BELOW_PEAK_FOR_ONE = 5.0

# For `is_decisive`, from subsets of the labelled sets and simulated groups. On the real curves, the
# gap fell by under 2 errors after the chosen k, and the step to it was under 2% of the whole rise.
# On the simulated ones it fell by over 3 errors, and no later step was a tenth as steep.
MIN_ERRORS_OF_FALL = 4.0
MIN_SHARE_OF_RISE = 0.05
MIN_SLOPE_RATIO = 4.0

# Each takes the ks, their gaps, and log W with a row per reference set.
type Rule = Callable[[np.ndarray, np.ndarray, np.ndarray], int]


def near_maximum(ks: np.ndarray, gaps: np.ndarray, logs: np.ndarray) -> int:
    """The first k whose gap cannot be told from the greatest."""
    peak = gaps.argmax()
    # A set's errors are correlated across k, so a difference varies far less than a gap does.
    errors = standard_error(logs - logs[:, [peak]])
    allowed = errors * np.where(ks == 1, ERRORS_BELOW_PEAK_FOR_ONE, ERRORS_BELOW_PEAK)
    return int(np.argmax(gaps >= gaps[peak] - allowed))


def tibshirani(ks: np.ndarray, gaps: np.ndarray, logs: np.ndarray) -> int:
    """The first k whose gap reaches the next one's, less that one's standard error."""
    reaches_next = gaps[:-1] >= (gaps - standard_error(logs))[1:]
    return int(np.append(reaches_next, True).argmax())


def maximum(ks: np.ndarray, gaps: np.ndarray, logs: np.ndarray) -> int:
    """The k of the greatest gap."""
    return int(gaps.argmax())


def elbow(ks: np.ndarray, gaps: np.ndarray, logs: np.ndarray) -> int:
    """The k where the slope falls most, which is never the first or the last."""
    return 1 + int(np.diff(np.diff(gaps) / np.diff(ks)).argmin())


def is_decisive(position: int, ks: np.ndarray, gaps: np.ndarray, logs: np.ndarray) -> bool:
    """Whether the gap falls after this inner position, or a steep rise ends there.

    Otherwise it lies on a plateau or a slow climb, where another sample would give another k.
    """
    later = slice(position + 1, None)
    error = standard_error(logs[:, position] - logs[:, later].mean(axis=1))
    falls = gaps[position] - gaps[later].mean() > MIN_ERRORS_OF_FALL * error
    steps = np.diff(gaps)
    slopes = steps / np.diff(ks)
    is_large = steps[position - 1] > MIN_SHARE_OF_RISE * (gaps[position] - gaps.min())
    is_steep = slopes[position - 1] > MIN_SLOPE_RATIO * slopes[position:].max()
    return bool(falls or (is_large and is_steep))


RULES: dict[str, Rule] = {
    rule.__name__: rule for rule in (near_maximum, tibshirani, maximum, elbow)
}
