"""Fuzzy and Hypersphere ARTMAP, which learn prototypes one row at a time.

A prototype's extent is the sum of its weights (Fuzzy) or its radius (Hypersphere).
"""

import numpy as np

from clustertrust._compute.jit import kernel
from clustertrust._compute.threads import chunks
from clustertrust._utils.progress import progress

ALPHA = 1e-10
EPSILON = 1e-10
ROWS_PER_CALL = 512  # Ctrl-C takes effect between calls

# What a wrong label's prototype adds to its match to give the new vigilance, and whether a match
# must exceed the vigilance rather than reach it. NaN leaves the vigilance as it was.
MATCH_TRACKING = {
    "MT+": (EPSILON, False),
    "MT-": (-EPSILON, False),
    "MT0": (0.0, True),
    "MT1": (np.inf, False),
    "MT~": (np.nan, True),
}


def complement_coded(rows: np.ndarray) -> np.ndarray:
    """Each row x as (x, 1 - x), in float64."""
    rows = np.ascontiguousarray(rows, dtype=np.float64)
    return np.hstack([rows, 1 - rows])


def learn(
    rows: np.ndarray,
    codes: np.ndarray,
    known: tuple[np.ndarray, np.ndarray, np.ndarray],
    *,
    fuzzy: bool,
    r_hat: float,
    rho: float,
    match_tracking: str,
) -> tuple[tuple[np.ndarray, np.ndarray, np.ndarray], np.ndarray]:
    """New (weights, owners, extents) from the `known` ones, and the one that took each row."""
    weights, owners, extents = known
    columns, count = weights.T, len(owners)
    rule = fuzzy, r_hat, rho, *MATCH_TRACKING[match_tracking]
    winners = np.empty(len(rows), dtype=np.int64)
    for part in progress(chunks(len(rows), ROWS_PER_CALL), "Learning prototypes"):
        room = count + part.stop - part.start
        columns, owners, extents = (_widened(old, room) for old in (columns, owners, extents))
        points = complement_coded(rows[part])
        count = _learn(points, codes[part], columns, owners, extents, count, winners[part], *rule)
    return (columns[:, :count].T.copy(), owners[:count], extents[:count]), winners


def activations(
    rows: np.ndarray, weights: np.ndarray, extents: np.ndarray, fuzzy: bool, r_hat: float
) -> np.ndarray:
    """Prototypes by rows; larger is closer."""
    return _activations(complement_coded(rows).T.copy(), weights, extents, fuzzy, r_hat)


def _widened(array: np.ndarray, width: int) -> np.ndarray:
    wider = np.zeros((*array.shape[:-1], width), dtype=array.dtype)
    wider[..., : array.shape[-1]] = array[..., :width]
    return wider


@kernel
def _compare(point: np.ndarray, columns: np.ndarray, fuzzy: bool, totals: np.ndarray) -> None:
    """Sum each column's minima with `point` (Fuzzy), or its squared differences from it."""
    for slot in range(len(totals)):
        totals[slot] = 0.0
    for feature in range(len(point)):
        value, others = point[feature], columns[feature]
        if fuzzy:
            for slot in range(len(totals)):
                totals[slot] += value if value < others[slot] else others[slot]
        else:
            for slot in range(len(totals)):
                totals[slot] += (value - others[slot]) ** 2


@kernel
def _activation(total: float, extent: float, fuzzy: bool, r_hat: float) -> float:
    if fuzzy:
        return total / (ALPHA + extent)
    return (r_hat - max(extent, np.sqrt(total))) / (r_hat - extent + ALPHA)


@kernel
def _activations(
    columns: np.ndarray, weights: np.ndarray, extents: np.ndarray, fuzzy: bool, r_hat: float
) -> np.ndarray:
    result = np.empty((len(weights), columns.shape[1]))
    for prototype in range(len(weights)):
        totals, extent = result[prototype], extents[prototype]
        _compare(weights[prototype], columns, fuzzy, totals)
        for row in range(len(totals)):
            totals[row] = _activation(totals[row], extent, fuzzy, r_hat)
    return result


@kernel
def _learn(
    points: np.ndarray,
    codes: np.ndarray,
    columns: np.ndarray,
    owners: np.ndarray,
    extents: np.ndarray,
    count: int,
    winners: np.ndarray,
    fuzzy: bool,
    r_hat: float,
    rho: float,
    vigilance_step: float,
    strict: bool,
) -> int:
    totals, active, matches = np.empty(len(owners)), np.empty(len(owners)), np.empty(len(owners))
    for row in range(len(points)):
        point = points[row]
        _compare(point, columns, fuzzy, totals[:count])
        for slot in range(count):
            active[slot] = _activation(totals[slot], extents[slot], fuzzy, r_hat)
            if fuzzy:
                matches[slot] = totals[slot] / (len(point) // 2)
            else:
                matches[slot] = 1 - max(extents[slot], np.sqrt(totals[slot])) / r_hat
        winner = _search(active, matches, owners[:count], codes[row], rho, vigilance_step, strict)
        if winner < 0:
            winner, count = count, count + 1
            owners[winner], extents[winner], totals[winner] = codes[row], 0.0, 0.0
            for feature in range(len(point)):
                columns[feature, winner] = point[feature]
        if fuzzy:
            extents[winner] = 0.0
            for feature in range(len(point)):
                columns[feature, winner] = min(columns[feature, winner], point[feature])
                extents[winner] += columns[feature, winner]
        else:
            radius, distance = extents[winner], np.sqrt(totals[winner])
            step = 0.5 * (1 - min(radius, distance) / (distance + ALPHA))
            for feature in range(len(point)):
                columns[feature, winner] += step * (point[feature] - columns[feature, winner])
            extents[winner] = (radius + max(radius, distance)) / 2
        winners[row] = winner
    return count


@kernel
def _search(
    active: np.ndarray,
    matches: np.ndarray,
    owners: np.ndarray,
    code: int,
    vigilance: float,
    vigilance_step: float,
    strict: bool,
) -> int:
    """The prototype of `code` that accepts the row, or -1. Few are visited, so none is sorted."""
    visited, ceiling = -1, np.inf
    while True:
        best, best_active = -1, -np.inf
        for slot in range(len(owners)):
            passes = matches[slot] > vigilance or (matches[slot] == vigilance and not strict)
            if not passes or (np.isnan(vigilance_step) and owners[slot] != code):
                continue
            comes_later = active[slot] < ceiling or (active[slot] == ceiling and slot > visited)
            if comes_later and active[slot] > best_active:
                best, best_active = slot, active[slot]
        if best < 0 or owners[best] == code:
            return best
        visited, ceiling, vigilance = best, best_active, matches[best] + vigilance_step
