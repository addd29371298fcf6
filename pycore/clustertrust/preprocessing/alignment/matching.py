"""The correction that moves one batch onto a reference.

Like is only ever compared with like: cells of one stratum (a condition, or a control sample) in
one small group of similar cells. So neither a batch's composition nor its conditions count as a
batch effect. The constants were chosen on the design sets of benchmarks/batches.py.
"""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import median_filter

from clustertrust._utils.kmeans import short_kmeans
from clustertrust.preprocessing.alignment.correction import (
    CPU,
    Correction,
    apply_curves,
    memberships,
    move,
)

LEVELS = np.r_[0.005, 0.02, np.linspace(0.05, 0.95, 19), 0.98, 0.995]  # of the curves' quantiles
CURVE_ROUNDS, MOVE_ROUNDS = 4, 4
START_GROUPS, CURVE_GROUPS, MOVE_GROUPS, FINE_GROUPS = 64, 16, 32, 100
CELLS_PER_GROUP, FEWEST_GROUPS = 50, 8
KMEANS_STEPS, KMEANS_CELLS = 4, 2000  # cells of each side
BANDWIDTH = 2.0  # of the memberships, in units of a marker's variance within the groups
# Ratios of the two sides' shares. Below the first a group moves less, and below the second the
# cells of a fine group count for less. Both keep a population that only one side has in place.
UNEVEN_GROUP, UNEVEN_FINE_GROUP = 0.4, 0.25
PRIOR_CELLS = 5  # a group that has this many moves half the way
VARIANCE_FLOOR = 0.01
MOST_STRETCH = 1.5  # in one round
START_MARGIN = 0.1  # by which a guess must beat leaving the batch as it is, in log distance
SLOPE_COST = 2.0


class Side(NamedTuple):
    """A batch's cells or the reference's, in standard units."""

    points: np.ndarray
    strata: np.ndarray


def match(batch: Side, reference: Side, is_control: bool, rng: np.random.Generator) -> Correction:
    """Both sides must have the same strata. Controls are known to have one composition."""
    knots, offsets = _fit_curves(batch, reference, is_control, rng)
    points = apply_curves(batch.points, knots, offsets)
    rounds = []
    ours, theirs = _counterparts(points, reference.points, rng)
    for _ in range(MOVE_ROUNDS):
        centers, variance = _groups(points, reference.points, MOVE_GROUPS, rng)
        scaled = centers / np.float32(BANDWIDTH * variance)
        biases = -0.5 * (scaled * centers).sum(axis=1)
        weights = memberships(points, scaled, biases)
        shifts, stretches = _fit_moves(
            _moments(Side(points, batch.strata), weights, ours),
            _moments(reference, memberships(reference.points, scaled, biases), theirs),
        )
        points = move(points, weights, shifts, stretches)
        rounds.append((scaled, biases, shifts, stretches))
    return Correction(knots, offsets, *map(np.stack, zip(*rounds, strict=True)))


def _groups(
    ours: np.ndarray, theirs: np.ndarray, most: int, rng: np.random.Generator
) -> tuple[np.ndarray, float]:
    """Centres of groups of both sides' cells, and a marker's mean variance within them."""
    n_groups = min(max(min(len(ours), len(theirs)) // CELLS_PER_GROUP, FEWEST_GROUPS), most)
    both = np.vstack([side[rng.integers(len(side), size=KMEANS_CELLS)] for side in (ours, theirs)])
    centers, groups = short_kmeans(CPU, both, n_groups, KMEANS_STEPS, rng)
    variance = np.median(((both - centers[groups]) ** 2).mean(axis=1))
    # Every round has as many groups, so that they stack. A repeated centre does no harm.
    return np.resize(centers, (n_groups, both.shape[1])), max(float(variance), 1e-3)


# A curve for each marker


def _fit_curves(
    batch: Side, reference: Side, is_control: bool, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Match quantiles, with cells weighted so that both sides have one composition."""
    sides = batch, reference
    orders = [np.argsort(side.points.T, axis=1) for side in sides]
    ranked = [np.take_along_axis(s.points.T, o, 1) for s, o in zip(sides, orders, strict=True)]
    points = batch.points if is_control else _start(batch.points, reference.points, rng)
    # Controls have one composition already, so their quantiles are matched outright.
    n_rounds, n_groups = (1, 1) if is_control else (CURVE_ROUNDS, CURVE_GROUPS)
    for _ in range(n_rounds):
        centers, _ = _groups(points, reference.points, n_groups, rng)
        bins = [
            side.strata * len(centers) + CPU.nearest(own, centers, 1)[0][:, 0]
            for side, own in zip(sides, (points, reference.points), strict=True)
        ]
        weights = _balance(bins)
        knots, targets = map(_quantiles, ranked, orders, weights)
        noise = sum((own**2).sum() / own.sum() ** 2 for own in weights)
        offsets = _offsets(knots, targets, noise)
        points = apply_curves(batch.points, knots, offsets)
    return knots, offsets


def _start(ours: np.ndarray, theirs: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A first guess: as it is, or with each marker's low end, range, or mean and spread matched.

    Differences in composition can mislead each, so the guess that wins is the one under which
    the sides cover the same ground, however densely.
    """
    samples = [side[rng.integers(len(side), size=KMEANS_CELLS)] for side in (ours, theirs)]
    own, other = (short_kmeans(CPU, one, START_GROUPS, KMEANS_STEPS, rng)[0] for one in samples)
    ranges = [np.quantile(one, [0.02, 0.98], axis=0).astype(np.float32) for one in samples]
    guesses = [(np.float32(1), np.float32(0)), (np.float32(1), ranges[1][0] - ranges[0][0])]
    for (low, high), (their_low, their_high) in (
        ranges,
        [(one.mean(0) - one.std(0), one.mean(0) + one.std(0)) for one in samples],
    ):
        slope = (their_high - their_low + 0.1) / (high - low + 0.1)
        guesses.append((slope, (their_low + their_high - slope * (low + high)) / 2))

    def mismatch(guess: np.ndarray) -> float:
        pairs = (guess, other), (other, guess)
        return sum(np.log(CPU.nearest(one, two, 1)[1] + 0.01).mean() for one, two in pairs) / 2

    # Squeezing a marker would hide a population that only one side has, so a slope has a cost.
    costs = [
        mismatch(own * slope + intercept) + SLOPE_COST * np.abs(np.log(slope)).mean()
        for slope, intercept in guesses
    ]
    costs[0] -= START_MARGIN
    slope, intercept = guesses[np.argmin(costs)]
    return ours * slope + intercept


def _balance(bins: list[np.ndarray]) -> list[np.ndarray]:
    """Cells' weights under which each bin holds the same share of both sides."""
    n_bins = 1 + max(own.max() for own in bins)
    shares = [np.bincount(own, minlength=n_bins) / len(own) for own in bins]
    common = np.minimum(*shares) + 1e-9  # so that sides with nothing in common have weights
    return [common[own] / share[own] for own, share in zip(bins, shares, strict=True)]


def _quantiles(ranked: np.ndarray, order: np.ndarray, weights: np.ndarray) -> np.ndarray:
    totals = np.cumsum(weights[order], axis=1)
    positions = [np.searchsorted(own, LEVELS * own[-1]) for own in totals]
    return np.take_along_axis(ranked, np.array(positions), axis=1).T


def _offsets(knots: np.ndarray, targets: np.ndarray, noise: float) -> np.ndarray:
    """From knots to targets. Equal knots, as in a pile of zeros, get one offset."""
    # A quantile in a valley may lie on either side of it by chance, which would make a spike.
    offsets = median_filter(targets - knots, (3, 1), mode="nearest")
    offsets = np.nanmedian(np.where(knots[:, None] == knots, offsets, np.nan), axis=1)
    # A quantile's variance is about twice a mean's.
    offsets = offsets * _beyond_noise((offsets**2).mean(axis=0), 2 * noise)
    return (np.maximum.accumulate(knots + offsets) - knots).astype(np.float32)


def _beyond_noise(square: np.ndarray, noise: np.ndarray | float) -> np.ndarray:
    """The share of an estimate that sampling does not explain, as in James and Stein's."""
    return np.maximum(1 - noise / np.maximum(square, 1e-12), 0)


# Moves by population


def _counterparts(
    batch: np.ndarray, reference: np.ndarray, rng: np.random.Generator
) -> list[np.ndarray]:
    """Cells' weights, which are low where the other side has few cells like them."""
    centers, _ = _groups(batch, reference, FINE_GROUPS, rng)
    groups = [CPU.nearest(side, centers, 1)[0][:, 0] for side in (batch, reference)]
    ours, theirs = ((np.bincount(own, minlength=len(centers)) + 0.5) / len(own) for own in groups)
    return [
        np.minimum(ratios / UNEVEN_FINE_GROUP, 1).astype(np.float32)[own] ** 2
        for ratios, own in zip((theirs / ours, ours / theirs), groups, strict=True)
    ]


class _Moments(NamedTuple):
    """By stratum, group and marker."""

    shares: np.ndarray  # of the stratum's cells, unweighted
    sizes: np.ndarray
    means: np.ndarray
    variances: np.ndarray


def _moments(side: Side, members: np.ndarray, cell_weights: np.ndarray) -> _Moments:
    rows = [side.strata == stratum for stratum in np.unique(side.strata)]
    shares = np.stack([members[own].mean(axis=0) for own in rows])[..., None]
    weights = members * cell_weights[:, None]
    sizes = np.stack([weights[own].sum(axis=0, dtype=np.float64) for own in rows])[..., None]
    means, squares = (
        np.stack([weights[own].T @ values[own] for own in rows]) / sizes
        for values in (side.points, side.points**2)
    )
    return _Moments(shares, sizes, means, np.maximum(squares - means**2, 0) + VARIANCE_FLOOR)


def _fit_moves(ours: _Moments, theirs: _Moments) -> tuple[np.ndarray, np.ndarray]:
    """Match each group's means and spreads, as far as both sides have cells to show them."""
    shares = ours.shares, theirs.shares
    evenness = np.minimum(np.minimum(*shares) / np.maximum(*shares) / UNEVEN_GROUP, 1)
    precisions = ours.sizes * theirs.sizes / (ours.sizes + theirs.sizes)
    precision = precisions.sum(axis=0)

    def pooled(values: np.ndarray) -> np.ndarray:
        return (precisions * values).sum(axis=0) / precision

    damping = pooled(evenness) * precision / (precision + PRIOR_CELLS)
    shifts = pooled(theirs.means - ours.means)
    variances = pooled(ours.variances + theirs.variances) / 2
    log_ratios = pooled(np.log(theirs.variances / ours.variances)) / 2
    shifts *= _beyond_noise((shifts**2 / variances).mean(axis=1, keepdims=True), 1 / precision)
    log_ratios *= _beyond_noise((log_ratios**2).mean(axis=1, keepdims=True), 1 / precision)
    stretches = np.exp(damping * log_ratios).clip(1 / MOST_STRETCH, MOST_STRETCH) - 1
    shifts = damping * shifts - stretches * pooled(ours.means)
    return shifts.astype(np.float32), stretches.astype(np.float32)
