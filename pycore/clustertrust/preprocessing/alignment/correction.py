"""What is done to one batch's cells: a curve for each marker, then moves by population."""

from dataclasses import dataclass

import numpy as np

from clustertrust._compute.cpu import CpuBackend
from clustertrust._compute.jit import kernel
from clustertrust._compute.threads import chunks, map_threads

CPU = CpuBackend()
ROWS_PER_TASK = 4096
FARTHEST = 20  # standard units: a wild event moves as one at this distance would
SMALLEST_LOG_WEIGHT = -30  # below about -87, float32 becomes subnormal, and slow


@dataclass(frozen=True)
class Correction:
    """All is float32, in standard units, and has a column per marker."""

    knots: np.ndarray  # rising values
    offsets: np.ndarray  # what is added at each knot
    # By round and group of cells. A cell x of the group moves by shift + stretch * x.
    centers: np.ndarray  # over the round's bandwidth, so that x @ center + bias is a log weight
    biases: np.ndarray  # with no column per marker
    shifts: np.ndarray
    stretches: np.ndarray

    def apply(self, points: np.ndarray) -> np.ndarray:
        """No row's result depends on the others."""
        points = apply_curves(points, self.knots, self.offsets)
        for centers, biases, shifts, stretches in zip(
            self.centers, self.biases, self.shifts, self.stretches, strict=True
        ):
            points = move(points, memberships(points, centers, biases), shifts, stretches)
        return points


@dataclass(frozen=True)
class Units:
    """Each marker's mean and spread, in which corrections are expressed."""

    mean: np.ndarray
    spread: np.ndarray

    def standardize(self, values: np.ndarray) -> np.ndarray:
        points = (values - self.mean) / self.spread
        return np.ascontiguousarray(points.clip(-FARTHEST, FARTHEST, out=points), np.float32)


def correct(values: np.ndarray, rows: np.ndarray, correction: Correction, units: Units) -> None:
    """Correct these `rows` of `values` in place."""

    def correct_some(part: slice) -> None:
        own = values[rows[part]]
        points = units.standardize(own)
        values[rows[part]] = own + (correction.apply(points) - points) * units.spread

    map_threads(correct_some, chunks(len(rows), ROWS_PER_TASK))


def apply_curves(points: np.ndarray, knots: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Beyond its last knot, a curve adds a constant."""
    widths, rises = np.diff(knots, axis=0), np.diff(offsets, axis=0)
    slopes = np.divide(rises, widths, out=np.zeros_like(rises), where=widths > 1e-20)
    moved = points + offsets[0]
    _add_ramps(points, *map(np.ascontiguousarray, (knots, widths, slopes)), moved)
    return moved


@kernel(fastmath={"nnan", "nsz", "contract"})
def _add_ramps(
    points: np.ndarray, knots: np.ndarray, widths: np.ndarray, slopes: np.ndarray, moved: np.ndarray
) -> None:
    """A curve as a sum of ramps needs no search, and so is several times as fast as np.interp."""
    for row in range(len(points)):
        point, total = points[row], moved[row]
        for ramp in range(len(widths)):
            start, width, slope = knots[ramp], widths[ramp], slopes[ramp]
            for marker in range(len(point)):
                way = min(max(point[marker] - start[marker], np.float32(0)), width[marker])
                total[marker] += slope[marker] * way


def memberships(points: np.ndarray, centers: np.ndarray, biases: np.ndarray) -> np.ndarray:
    """Each point's share in each group. They are soft, so that no population is torn apart."""
    logits = CPU.affine(points, np.vstack([centers.T, biases]))
    weights = np.exp(np.maximum(logits - logits.max(axis=1, keepdims=True), SMALLEST_LOG_WEIGHT))
    weights /= weights.sum(axis=1, keepdims=True)
    return weights


def move(
    points: np.ndarray, weights: np.ndarray, shifts: np.ndarray, stretches: np.ndarray
) -> np.ndarray:
    n_markers = points.shape[1]
    mixed = CPU.affine(weights, np.pad(np.hstack([shifts, stretches]), [(0, 1), (0, 0)]))
    return points + mixed[:, :n_markers] + mixed[:, n_markers:] * points
