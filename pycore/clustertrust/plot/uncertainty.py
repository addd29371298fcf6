"""How far to believe: the reliability of confidence, and the ranges of abundances."""

from __future__ import annotations

from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from clustertrust.plot import axes, style
from clustertrust.plot.numbers import by_group
from clustertrust.plot.tables import AuditTables, check_report

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_NAMED_SAMPLES = 20
SAMPLE_INCHES = 0.045
TALLEST_INCHES = 16
PERCENT_TICKS = (0, 1, 5, 10, 20, 40, 70, 100)


def reliability(report: AuditTables, *, ax: Axes | None = None) -> Axes:
    """Confidence against the share of cells that are right, for an audit with `truth`.

    A dot stands for a tenth of the range of confidence, and grows with its cells. Dots above the
    diagonal are right more often than their confidence says.
    """
    if check_report(report).calibration is None:
        raise ValueError("This audit has no calibration. Pass truth= to audit.")
    label = f"Calibration error {report.scores['calibration_error']:.3f}"
    ax = axes.prepare(ax, 4.2, 4.2)
    draw_reliability(ax, {label: report.calibration})
    return ax


def draw_reliability(ax: Axes, tables: dict[str, pd.DataFrame]) -> None:
    """A line for each calibration table, under its name."""
    ax.axline((0, 0), slope=1, color="grey", linestyle="--", linewidth=1)
    for (label, table), colour in zip(tables.items(), style.CLUSTER_COLOURS, strict=False):
        places = table["mean_confidence"], table["share_right"]
        areas = 8 + 250 * table["n_cells"] / table["n_cells"].sum()
        ax.plot(*places, color=colour, linewidth=1, label=label)
        ax.scatter(*places, areas, colour, clip_on=False, zorder=3)
    ax.set(xlim=(0, 1.03), ylim=(0, 1.03), xlabel="Confidence", ylabel="Share that is right")
    axes.open_frame(ax)
    ax.legend(**axes.LEGEND_ABOVE)


def abundance_ranges(report: AuditTables, *, ax: Axes | None = None) -> Axes:
    """Each cluster's share of each sample as a dot, with the range that doubtful cells allow.

    The last row has each sample's share of ESCAPE cells, which count in their clusters too.
    """
    samples = check_report(report).samples
    if samples is None or "percent_low" not in samples:
        raise ValueError("This audit has no ranges of abundance. Pass samples= to audit.")
    samples = by_group(samples, report.metadata)
    rows, clusters = pd.factorize(samples["cluster"])
    groups = samples.assign(row=rows).groupby("sample", sort=False, observed=True)
    row_inches = max(SAMPLE_INCHES * groups.ngroups, axes.ROW_INCHES)
    height = min(row_inches * (len(clusters) + 1) + 1.2, TALLEST_INCHES)
    names = style.short_names(name for name, _ in groups)
    is_named = len(names) <= MOST_NAMED_SAMPLES
    width = 6 + axes.names_inches(clusters) + is_named * axes.names_inches(names)
    ax = axes.prepare(ax, width, max(height, 1 + is_named * axes.ROW_INCHES * len(names)))
    shifts, dots = 0.8 * ((np.arange(len(names)) + 0.5) / len(names) - 0.5), []
    for (_, table), shift, colour in zip(groups, shifts, cycle(style.CLUSTER_COLOURS)):
        ax.hlines(table["row"] + shift, table["percent_low"], table["percent_high"], colour, lw=1)
        escape = 100 * table["n_escape"].sum() / (table["n_cells"].sum() or np.nan)
        x, y = np.append(table["percent"], escape), np.append(table["row"], len(clusters)) + shift
        dots += ax.plot(x, y, "o", color=colour, markersize=2.5, clip_on=False)
    ax.hlines(np.arange(len(clusters)) + 0.5, 0, 100, style.MISSING_COLOUR, lw=0.6)
    # Square roots, so that rare populations show beside large ones.
    ax.set_xscale("function", functions=(lambda x: np.sqrt(np.abs(x)), np.square))
    ax.set(xticks=PERCENT_TICKS, xlabel="% of the sample's cells")
    ax.set(xlim=(0, max(1.05 * samples["percent_high"].max(), 1)), ylim=(len(clusters) + 0.5, -0.5))
    axes.open_frame(ax)
    axes.name_ticks(ax, ax.yaxis, [*clusters, "ESCAPE"], "Cluster")
    if is_named:
        legend = ax.legend(dots, names, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
        for text in legend.get_texts():
            text.set(**style.PLAIN_TEXT)
    return ax
