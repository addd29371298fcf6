"""Whether new cells fit a model far worse than its own did, as they do on another scale.

benchmarks/misfit.py measures both limits, and names the sets that they were chosen on.
"""

import numpy as np

from clustertrust._compute.cpu import CpuBackend
from clustertrust.graph.placement import NeighborIndex
from clustertrust.graph.screening import distinct_rows

SAMPLE_CELLS = 2000
FEWEST_CELLS = 50  # a handful may well be outliers, or all alike
MOST_ESCAPE = 0.5  # ordinary new samples had up to 36%
LEAST_SPREAD = 0.5  # in distances to a nearest neighbour; a single population had 0.9 or more


def describe_misfit(index: NeighborIndex, values: np.ndarray) -> str | None:
    """What is amiss with these cells, or None."""
    if len(values) < FEWEST_CELLS:
        return None
    rows = np.arange(0, len(values), 1 + len(values) // SAMPLE_CELLS)
    rows = rows[distinct_rows(values[rows]).rows]  # a pile of empty events says nothing of scale
    if len(rows) < FEWEST_CELLS:
        return None
    # Not from their states, as a cell outside every gate is ESCAPE too, and fits well enough.
    if (share := np.mean(index.query(CpuBackend(), values[rows]).outlier_score > 1)) > MOST_ESCAPE:
        return f"{share:.0%} are ESCAPE"
    # On a much smaller scale the cells are no outliers: they all fall among a few landmarks.
    points = index.scaler.transform(CpuBackend(), values[rows])
    sq_radii = np.square(points - np.median(points, axis=0)).sum(axis=1)
    if np.median(sq_radii) < LEAST_SPREAD**2 * index.kernel.typical_sq_distance:
        return "they lie almost on one point"
    return None


def misfit_warning(cells: str, misfit: str) -> str:
    return (
        f"The cells of {cells} fit the model far worse than the fitted cells did: {misfit}. Their "
        "clusters mean little. Check that they have the same transform, cofactors and assay or "
        "PCA. If they do, they differ by batch or tissue, and need aligning or a new fit."
    )
