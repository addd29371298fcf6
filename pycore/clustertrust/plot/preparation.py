"""What reading did to the events: the clean-up's gates, and the markers after their transform."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from clustertrust._utils.matrix import check_matrix
from clustertrust._utils.messages import Message, Option
from clustertrust.io.fcs.cleanup_record import recorded_cleanup
from clustertrust.io.fcs.provenance import recipe_of
from clustertrust.plot import axes, numbers, style
from clustertrust.plot.tables import AuditTables

if TYPE_CHECKING:
    from matplotlib.axes import Axes

PANEL_INCHES = 3.3
RIDGE_INCHES, RIDGE_HEIGHT = 0.3, 1.15  # a row, and a histogram's height in rows


def cleanup(source: AuditTables | pd.DataFrame, *, ax: Sequence[Axes] | None = None) -> list[Axes]:
    """Each step of the clean-up, on a sample of the events that reach it. Flagged ones are orange.

    The line is the cohort's threshold. A file that has a gate of its own may differ from it.

    Parameters
    ----------
    source : DataFrame or Audit
        Cells from `read_fcs`, or an audit of them.
    ax : sequence of Axes, optional
        One for each step that the files have a channel for, which is four at most.
    """
    panels = list(preview_of(source).groupby("step", sort=False))
    row = axes.prepare_row(ax, len(panels), PANEL_INCHES * len(panels), PANEL_INCHES)
    for panel, (_, events) in zip(row, panels, strict=True):
        _draw_step(panel, events)
    return row


def histograms(source: AuditTables | pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Each marker's histogram after the transform, with its cofactor at the right.

    Unstained cells should form one peak. Two around zero mean that the cofactor is too small.

    Parameters
    ----------
    source : DataFrame or Audit
        Cells, or an audit of them. The first 100 markers are drawn.
    ax : Axes, optional
    """
    table, recipe = histograms_of(source)
    ridges = list(table.groupby("marker", sort=False))
    names = [name for name, _ in ridges]
    height = RIDGE_INCHES * len(names) + 1
    ax = axes.prepare(ax, 6 + axes.names_inches(names), height)
    for row, (_, ridge) in enumerate(ridges):
        top = row + 0.4 - RIDGE_HEIGHT * ridge["height"]
        ax.fill_between(ridge["value"], row + 0.4, top, fc=style.STATE_COLOURS["MERGE"], ec="white")
    ax.set(ylim=(len(names) - 0.5, -1), xlabel="Value")
    ax.margins(x=0)
    axes.open_frame(ax)
    axes.name_ticks(ax, ax.yaxis, names, "Marker")
    ax.spines["left"].set_visible(False)
    if cofactors := recipe and recipe["cofactors"]:
        right = ax.secondary_yaxis("right")
        texts = [f"{cofactors[name]:,g}" if name in cofactors else "" for name in names]
        axes.name_ticks(ax, right.yaxis, texts, "Cofactor")
        right.spines["right"].set_visible(False)
        ax.set_xlabel("arcsinh(value / cofactor)")
        ax.axvline(0, color="black", linewidth=0.5, linestyle=":")
    return ax


def preview_of(source: Any) -> pd.DataFrame:
    is_audit = isinstance(source, AuditTables)
    preview = source.cleanup_preview if is_audit else recorded_cleanup(source)[1]
    if preview is None:
        raise ValueError(
            Message(
                "There is no clean-up to draw. It takes cells from read_fcs or their audit, with ",
                Option("clean"),
                " on, from untransformed files that have scatter, DNA, viability or bead channels.",
            )
        )
    return preview


def histograms_of(source: Any) -> tuple[pd.DataFrame, Any]:
    """`numbers.histogram_table` of cells or an audit, and their recipe."""
    if not isinstance(source, AuditTables):
        return numbers.histogram_table(check_matrix(source, min_cells=1)), recipe_of(source)
    if source.histograms is None:
        raise ValueError("This audit was stored without histograms. Draw those of its cells.")
    return source.histograms, source.recipe


def _draw_step(ax: Axes, events: pd.DataFrame) -> None:
    from matplotlib.ticker import MaxNLocator

    first = events.iloc[0]
    colours = np.where(events["flagged"], style.MARK_COLOUR, style.LINE_COLOUR)
    x, y = (numbers.within_quantiles(events[axis].to_numpy(float)) for axis in "xy")
    cofactors = first["x_cofactor"], first["y_cofactor"]
    for set_scale, cofactor in zip((ax.set_xscale, ax.set_yscale), cofactors, strict=True):
        if np.isfinite(cofactor):
            set_scale("asinh", linear_width=cofactor)
    ax.scatter(x, y, 3, colours, alpha=0.6, linewidths=0, rasterized=True)
    if np.isfinite(first["threshold"]):
        ax.axvline(first["threshold"], color="black", linewidth=0.8, linestyle="--")
    for axis, cofactor, name in zip((ax.xaxis, ax.yaxis), cofactors, "xy", strict=True):
        if np.isfinite(cofactor):
            axes.decade_ticks(axis, cofactor)
        else:
            axis.set_major_locator(MaxNLocator(4))
        axis.set_label_text(style.wrapped(first[f"{name}_title"]), **style.PLAIN_TEXT)
    ax.set_title(numbers.step_title(events), fontsize=style.FONT_SIZE + 1)
    axes.open_frame(ax)
