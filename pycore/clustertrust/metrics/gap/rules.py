"""Rules that pick a position on a gap curve."""

from collections.abc import Callable

import numpy as np

from clustertrust.metrics.gap.statistic import standard_error

# The peak is the greatest of many noisy gaps, so one standard error is too few. k = 1 gets a wider
# margin, since a false claim of clusters is the worse mistake.
ERRORS_BELOW_PEAK = 2.5
ERRORS_BELOW_PEAK_FOR_ONE = 5.0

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


RULES: dict[str, Rule] = {
    rule.__name__: rule for rule in (near_maximum, tibshirani, maximum, elbow)
}
