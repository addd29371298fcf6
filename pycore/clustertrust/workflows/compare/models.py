"""The linear models of abundances and of marker medians, on plain arrays."""

from typing import NamedTuple

import numpy as np
from scipy import linalg, special

from clustertrust.workflows.compare.design import Design

CONFIDENCE_LEVEL = 0.95
MIN_CELLS = 5  # for a median
# With this many cells, a median's own noise equals a spread between samples of 0.28 SD of a cell.
HALF_WEIGHT_CELLS = 20
MIN_DISPERSION = 0.01  # so that no sample outweighs the others by its cells alone
LEAST_DF = 0.5
ROUNDING = 1e-6  # a spread within groups that is none, as a share of the whole range


class Estimates(NamedTuple):
    """Arrays of one shape, whose last axis is the tested columns. NaN where there is no test."""

    effect: np.ndarray
    effect_low: np.ndarray
    effect_high: np.ndarray
    p_value: np.ndarray


def fit_abundance(counts: np.ndarray, design: Design) -> Estimates:
    """Differences in the log2 of each cluster's share. `counts` is units by clusters.

    Counts vary between samples far more than counting explains, and with heavy tails, on which
    negative binomial tests are too bold. A linear model of log shares keeps its level.
    """
    totals = counts.sum(axis=1)
    rows = totals > 0
    fits = np.full((4, counts.shape[1], design.tested.shape[1]), np.nan)
    counts, totals, model = counts[rows], totals[rows], _Model(design, rows)
    for cluster in np.flatnonzero(counts.any(axis=0)):
        expected = totals * counts[:, cluster].sum() / totals.sum()
        # Half a cell removes the bias of a count's logarithm. Where less than a cell is expected
        # it must be less, or small samples would seem rich in every rare cluster.
        prior = expected / (1 + 2 * expected)
        logs = np.log((counts[:, cluster] + prior) / totals)
        counting_noise = 1 / (expected + prior)
        dispersion = max(logs.var() - counting_noise.mean(), MIN_DISPERSION)
        weights = 1 / (1 / expected + dispersion)
        # Small counts often agree by chance, but the truth is never steadier than counting.
        least_variance = np.mean(weights * counting_noise)
        fits[:, cluster] = model.fit(logs[:, None], weights, least_variance)[:, 0]
    fits[:3] /= np.log(2)
    return Estimates(*fits)


def fit_medians(medians: np.ndarray, counts: np.ndarray, design: Design) -> Estimates:
    """Differences in medians, which are units by clusters by markers, and NaN for too few cells."""
    fits = np.full((4, *medians.shape[1:], design.tested.shape[1]), np.nan)
    for cluster in range(medians.shape[1]):
        rows = ~np.isnan(medians[:, cluster]).all(axis=1)
        n_cells = counts[rows, cluster]
        weights = n_cells / (n_cells + HALF_WEIGHT_CELLS)
        fits[:, cluster] = _Model(design, rows).fit(medians[rows, cluster], weights)
    return Estimates(*fits)


def false_discovery_rate(p_values: np.ndarray) -> np.ndarray:
    """Benjamini and Hochberg's, over the tests that were made."""
    from statsmodels.stats.multitest import fdrcorrection

    rates, is_tested = np.full(p_values.shape, np.nan), ~np.isnan(p_values)
    rates[is_tested] = fdrcorrection(p_values[is_tested])[1]
    return rates


class _Model:
    """The design for some of its units, without the columns that they make redundant."""

    def __init__(self, design: Design, rows: np.ndarray) -> None:
        self.is_testable = design.is_testable(rows)
        if self.is_testable.any():
            matrix, columns = design.matrix(rows), np.flatnonzero(self.is_testable)
            others = linalg.orth(np.delete(matrix, columns, axis=1))
            self.matrix = np.column_stack([matrix[:, columns], others])
            self.is_compared = design.is_compared()[np.ix_(rows, columns)]

    def fit(self, values: np.ndarray, weights: np.ndarray, least_variance: float = 0) -> np.ndarray:
        """`Estimates` as one array, for each column of `values`, by weighted least squares."""
        from statsmodels.regression.linear_model import WLS

        fits = np.full((4, values.shape[1], len(self.is_testable)), np.nan)
        if not (n_tested := self.is_testable.sum()):
            return fits
        # statsmodels fits many responses at once, but gives standard errors only for one.
        fit = WLS(values - values[0], self.matrix, weights, hasconst=True).fit()
        coefficients = fit.params.reshape(-1, values.shape[1])
        effects = coefficients[:n_tested].T
        residuals = fit.model.wendog.reshape(values.shape) - fit.model.wexog @ coefficients
        # Only a contrast's two groups count, or a group of steady controls would embolden it.
        leverages = (fit.model.wexog * fit.model.pinv_wexog.T).sum(axis=1)
        df = (1 - leverages) @ self.is_compared
        df[df < LEAST_DF] = np.nan  # covariates may leave these two groups no residual
        variances = np.maximum(np.square(residuals).T @ self.is_compared / df, least_variance)
        variances[variances <= np.square(ROUNDING * np.ptp(values, axis=0))[:, None]] = np.nan
        errors = np.sqrt(variances * fit.normalized_cov_params.diagonal()[:n_tested])
        margins = errors * special.stdtrit(df, (1 + CONFIDENCE_LEVEL) / 2)
        p_values = 2 * special.stdtr(df, -np.abs(effects) / errors)
        fits[..., self.is_testable] = effects, effects - margins, effects + margins, p_values
        return fits
