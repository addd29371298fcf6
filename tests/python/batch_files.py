"""Simulated FCS files of four populations, which are brighter on some days than on others."""

import numpy as np
import pandas as pd

from fcs_files import flowio_file

MARKERS = ["CD3", "CD4", "CD8", "CD19", "CD14", "CD45"]
CENTERS = 1 + 4 * np.array(
    [[1, 1, 0, 0, 0, 1], [1, 0, 1, 0, 0, 1], [0, 0, 0, 1, 0, 1], [0, 1, 0, 0, 1, 1]]
)
SHIFTS = [[0] * 6, [1.2, 1, 0, 1.2, 0, 1], [0, 1.3, 1, 0, 1, 0.5], [1, 0, 1.2, 1, 0, 1.5]]


def write_days(folder, days, seed=0, n_cells=1000):
    """Two files a day. Gives their sheet, and each cell's population."""
    rows, truth = [], []
    for number, day in enumerate(np.repeat(days, 2)):
        rng = np.random.default_rng([seed, day, number])
        truth.append(rng.choice(4, n_cells, p=rng.dirichlet([15] * 4)))
        values = CENTERS[truth[-1]] + SHIFTS[day] + rng.normal(0, 0.2, (n_cells, 6))
        flowio_file(folder / f"tube_{number}.fcs", MARKERS, 150 * np.sinh(values))
        rows.append({"sample": f"tube_{number}", "batch": f"day {day}"})
    return pd.DataFrame(rows), np.concatenate(truth)
