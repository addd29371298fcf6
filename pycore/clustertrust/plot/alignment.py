"""The page's picture of the batches, before and after their alignment."""

from __future__ import annotations

from itertools import cycle
from typing import TYPE_CHECKING, Any

import pandas as pd

from clustertrust.plot import axes, style

if TYPE_CHECKING:
    from matplotlib.axes import Axes

PANEL_INCHES = 1.9
MOST_IN_LEGEND = 24


def before_and_after(preview: pd.DataFrame, *, ax: Any = None) -> Axes:
    """A column for each marker of `Audit.alignment_preview`, with a curve for each batch."""
    markers, stages, batches = (preview[name].unique() for name in ("marker", "stage", "batch"))
    width = PANEL_INCHES * max(len(markers), 4)
    panels = axes.prepare_row(ax, 2 * len(markers), width, 2.4 * PANEL_INCHES, len(markers))
    colours = dict(zip(batches, cycle(style.CLUSTER_COLOURS), strict=False))
    for (marker, stage, batch), curve in preview.groupby(["marker", "stage", "batch"], sort=False):
        row, column = [*stages].index(stage), [*markers].index(marker)
        panel = panels[row * len(markers) + column]
        panel.plot(curve["value"], curve["share"], color=colours[batch], linewidth=1)
    for panel, marker in zip(panels[len(markers) :], style.short_names(markers), strict=True):
        panel.set_xlabel(marker, **style.PLAIN_TEXT)
    for panel, stage in zip(panels[:: len(markers)], stages, strict=True):
        panel.set_ylabel(stage.capitalize(), **style.PLAIN_TEXT)
    for panel in panels:
        panel.set_yticks([])
        axes.open_frame(panel)
    if len(batches) <= MOST_IN_LEGEND:
        legend = panels[0].figure.legend(
            panels[0].lines, [""] * len(batches), loc="outside lower center", ncols=4, frameon=False
        )
        # Set afterwards, since a legend skips a name that starts with "_".
        for text, name in zip(legend.get_texts(), style.short_names(batches), strict=True):
            text.set(text=name, **style.PLAIN_TEXT)
    return panels[0]
