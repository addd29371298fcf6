"""A cofactor for each marker of a flow cytometer, from the spread of its unstained cells.

arcsinh(value / cofactor) splits the unstained cells into two peaks if the cofactor is below their
standard deviation, and flattens dim populations if it is far above.
"""

import numpy as np

from clustertrust.preprocessing.density import MAD_TO_SD, robust_sd, rounded

MASS_COFACTOR = 5.0  # the custom of mass cytometry, whose counts have one scale
SPREADS = 2  # in a cofactor; at 3, dim populations begin to merge
HALF_SPREAD = 0.59  # robust_sd of one half of a standard Gaussian
TAIL, TAIL_LENGTH = 0.05, 1.29  # that quantile of a Gaussian's half, in SD from the half's median
TAIL_SPREADS = 1.25  # a population is one peak if the cofactor is at least its SD
MOST_SPREADS = 10  # a longer tail is likelier overcompensation, which must not flatten the marker
FEWEST_NEGATIVE = 20
LEAST_NEGATIVE_SHARE = 0.02  # fewer negative values are outliers, and not unstained cells
LOWER_QUARTILES = 3  # in a cofactor, which is about two spreads of values that were cut off at 0
MOST_ABOVE_PANEL = 3


def estimate_cofactors(values: np.ndarray) -> np.ndarray:
    """One for each column of linear, compensated `values`, in proportion to their scale."""
    columns = [column[np.isfinite(column)] for column in values.T]
    cofactors = np.array([_from_negative_values(column) for column in columns])
    is_cut_off = np.array([*map(_is_cut_off, columns)]) | np.isnan(cofactors).all()
    cofactors[is_cut_off] = np.fmax(cofactors, _from_lower_quartiles(columns))[is_cut_off]
    # A marker that every cell has, such as CD45, shows no unstained cells of its own.
    borrowed = np.nanmedian(cofactors) if np.isfinite(cofactors).any() else 1.0
    return np.array([rounded(each) for each in np.nan_to_num(cofactors, nan=borrowed)])


def _is_cut_off(column: np.ndarray) -> bool:
    """Whether the negative values are a pile of zeros that compensation has pushed down a little.

    Noise would have as many values just above zero, and unstained cells would be more.
    """
    negative = column[column < 0]
    if (
        not max(FEWEST_NEGATIVE, LEAST_NEGATIVE_SHARE * len(column))
        <= len(negative)
        < len(column) / 4
    ):
        return False
    n_mirrored = np.count_nonzero((column > 0) & (column < -np.median(negative)))
    return bool(n_mirrored < len(negative) / 4)


def _from_negative_values(column: np.ndarray) -> float:
    """Only noise lies below zero, so it gives the spread with no need to find the populations."""
    negative = column[column < 0]
    if len(negative) < max(FEWEST_NEGATIVE, LEAST_NEGATIVE_SHARE * len(column)):
        return np.nan
    # The two agree for noise around zero. Overcompensation moves it down, and inflates the first.
    spread = min(MAD_TO_SD * float(-np.median(negative)), robust_sd(negative) / HALF_SPREAD)
    # Cells that are bright in a neighbouring dye spread much wider, and would be split in turn.
    far, middle = np.quantile(negative, [TAIL, 0.5])
    for_tail = TAIL_SPREADS * float(middle - far) / TAIL_LENGTH
    return min(max(SPREADS * spread, for_tail), MOST_SPREADS * spread) or np.nan


def _from_lower_quartiles(columns: list[np.ndarray]) -> np.ndarray:
    """For logarithmic amplifiers and other instruments that store no negative value."""
    positive = [column[column > 0] for column in columns]
    quartiles = np.array([np.quantile(each, 0.25) if len(each) else np.nan for each in positive])
    if np.isnan(quartiles).all():
        return quartiles
    typical = np.nanquantile(quartiles, 0.5, method="lower")
    return LOWER_QUARTILES * np.minimum(quartiles, MOST_ABOVE_PANEL * typical)
