"""Names written on the clusters themselves, as no forty colours can be told apart by a legend."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from clustertrust.plot.style import PLAIN_TEXT

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TAG_SIZE = np.array([0.07, 0.05])  # as shares of the axes


def tag_clusters(ax: Axes, middles: np.ndarray, tags: list[str], colours: np.ndarray) -> None:
    """Put each tag on its cluster's middle or, with a line to it, in the nearest free place."""
    ax.autoscale_view()
    places = ax.transLimits.inverted().transform(spread(ax.transLimits.transform(middles)))
    for middle, place, tag, colour in zip(middles, places, tags, colours, strict=True):
        box = {"boxstyle": "round,pad=0.2", "fc": "white", "ec": colour, "linewidth": 1.5}
        look: dict[str, Any] = PLAIN_TEXT | {
            "fontsize": 8,
            "ha": "center",
            "va": "center",
            "bbox": box,
        }
        ax.text(place[0], place[1], tag, family="monospace", **look)  # or "i" is a sliver
        line = np.column_stack([middle, place])
        ax.plot(*line, ".-k", linewidth=0.6, markersize=4, scalex=False, scaley=False)


def spread(wanted: np.ndarray) -> np.ndarray:
    """Places in the unit square, near the `wanted` ones, at which no two tags overlap."""
    grid = np.mgrid[0.04:0.97:0.01, 0.03:0.98:0.01].reshape(2, -1).T
    free, places = np.concatenate([wanted, grid]), np.empty_like(wanted)
    for row, wish in enumerate(wanted):
        places[row] = free[np.square(free - wish).sum(axis=1).argmin()]
        free = free[(np.abs(free - places[row]) >= TAG_SIZE).any(axis=1)]
    return places
