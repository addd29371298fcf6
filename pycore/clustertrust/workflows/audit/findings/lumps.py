"""Two populations in one cluster: a dip in density along a marker or a principal axis.

The limits were chosen on the sets that benchmarks/audit.py names.
"""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

from clustertrust.graph.screening import distinct_rows
from clustertrust.workflows.audit.differences import CLEAR_DIFFERENCE

MOST_CELLS = 3000  # of a cluster, to look at
MOST_MARKERS = 50  # those that vary most within it
N_AXES = 3  # with them, 3% more of the lumps were found
LEAST_SHARE, FEWEST_CELLS = 0.02, 15  # on each side of a dip
N_BINS, BANDWIDTH = 64, 2  # in bins, for 1,000 cells or more
MOST_DENSITY = 0.6  # in the dip, against the lower peak; from 2/3 two clusters count as one
LEAST_SECOND_SHIFT = 1.5  # SD, for another marker to bear the split out
PILE_WIDTH = 0.25  # of the other part's, as of the zeros of a marker that drops out


class Lump(NamedTuple):
    marker: int
    low: float  # the marker's medians in the two parts
    high: float
    share_high: float
    severity: float  # the smaller part's share, times the distance between the two


def find_lump(cells: np.ndarray, ranges: np.ndarray) -> Lump | None:
    """The worst split of one cluster's cells, if it has any. `ranges` are the markers'."""
    if len(cells) < 2 * FEWEST_CELLS:
        return None
    # Repeats would pass for evidence, and a pile of empty events for a population.
    cells = cells[distinct_rows(cells).rows].astype(np.float64)
    scaled = (cells - cells.mean(axis=0)) / ranges
    markers = np.argsort(-scaled.var(axis=0), kind="stable")[:MOST_MARKERS]
    scaled = scaled[:, markers]
    # Axes come second, as a slanted cut through two markers' dropouts seems borne out by both.
    splits = _splits(scaled) or _splits(scaled @ np.linalg.eigh(scaled.T @ scaled)[1][:, -N_AXES:])
    lumps = [
        lump._replace(marker=int(markers[lump.marker]))
        for is_high in splits
        if (lump := _judge(cells[:, markers], is_high, ranges[markers]))
    ]
    return max(lumps, key=lambda lump: lump.severity, default=None)


def find_dip(line: np.ndarray) -> float | None:
    """Where the density is lowest against the peaks on both sides, if that is low enough."""
    n_cells = len(line)
    values, counts = np.unique(line, return_counts=True)
    # Ties are spread toward the next values, or the gaps between counts would be dips.
    spread = np.interp(np.arange(n_cells), counts.cumsum() - (counts + 1) / 2, values)
    low, high = spread[n_cells // 200], spread[-1 - n_cells // 200]
    if high - low < np.finfo(np.float32).eps:
        return None
    edges = np.linspace(low - (high - low) / 8, high + (high - low) / 8, N_BINS + 1)
    bandwidth = BANDWIDTH * max(1, 1000 / n_cells) ** 0.25
    histogram = np.diff(np.searchsorted(spread, edges)).astype(np.float64)
    # Scaled to vary as a Poisson count, whose root has a standard error of 1/2. Two are added.
    density = gaussian_filter1d(histogram, bandwidth, mode="constant") * bandwidth * 2 * np.pi**0.5
    peaks = np.minimum(np.maximum.accumulate(density), np.maximum.accumulate(density[::-1])[::-1])
    relative = (np.sqrt(density) + 1) ** 2 / peaks.clip(min=1)
    middles = (edges[1:] + edges[:-1]) / 2
    n_below = np.searchsorted(np.sort(line), middles, side="right")
    fewest = max(LEAST_SHARE * n_cells, FEWEST_CELLS)
    relative[np.minimum(n_below, n_cells - n_below) < fewest] = np.inf
    return float(middles[relative.argmin()]) if relative.min() < MOST_DENSITY else None


def _splits(lines: np.ndarray) -> list[np.ndarray]:
    return [line > cut for line in lines.T if (cut := find_dip(line)) is not None]


def _judge(cells: np.ndarray, is_high: np.ndarray, ranges: np.ndarray) -> Lump | None:
    """The two parts as a lump, if two markers tell them apart, or one does beyond doubt."""
    parts = cells[~is_high], cells[is_high]
    lower, medians, upper = np.stack(
        [np.percentile(part, [25, 50, 75], axis=0) for part in parts], axis=1
    )
    differences = np.abs(medians[1] - medians[0]) / ranges
    spread = np.sqrt((parts[0].var(axis=0) + parts[1].var(axis=0)) / 2) / ranges
    shifts = np.abs(parts[1].mean(axis=0) - parts[0].mean(axis=0)) / ranges / spread.clip(min=1e-9)
    marker = int((shifts * differences).argmax())
    widths = (upper - lower)[:, marker]
    is_clear = differences[marker] >= CLEAR_DIFFERENCE and widths.min() > PILE_WIDTH * widths.max()
    distance = float(np.linalg.norm(differences))
    has_second = np.delete(shifts, marker).max(initial=0) >= LEAST_SECOND_SHIFT
    if not (is_clear or (has_second and distance >= CLEAR_DIFFERENCE)):
        return None
    low, high = np.argsort(medians[:, marker])
    share = len(parts[high]) / len(cells)
    severity = min(share, 1 - share) * distance
    return Lump(marker, medians[low, marker], medians[high, marker], share, severity)
