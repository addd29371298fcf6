"""The pictures that are a table in colour: markers, overlap and abundance."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from clustertrust._utils.options import check_flag
from clustertrust.plot import axes, numbers, style
from clustertrust.plot.tables import AuditTables, check_report

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.image import AxesImage

MOST_WRITTEN = (60, 16)  # the rows and columns that can have their numbers written in
WRITTEN_INCHES = 0.45
MOST_RULED = 100  # rows or columns with a line between them
SHARE_TICKS = np.array([0.2, 0.5, 1, 2, 5, 10, 20, 40, 70, 100])


def heatmap(report: AuditTables, scale: bool = True, *, ax: Axes | None = None) -> Axes:
    """Each cluster's median of each marker. Clusters of one lineage stand together.

    With `scale`, each marker runs from its lowest cluster to its highest, but one that hardly
    varies stays dark. Otherwise, and for a single cluster, the colours are in the data's units.
    """
    medians = check_report(report).medians
    scale = check_flag("scale", scale) and medians.dropna().shape[0] > 1
    same_units = not report.settings["standardize"]
    table = numbers.scaled_medians(medians, same_units=same_units) if scale else medians
    limits = {"vmin": 0, "vmax": 1} if scale else {}
    lineages = np.asarray(
        report.clusters.get("lineage", [])
    )  # an audit that R stored may lack them
    is_grouped = 1 < len(np.unique(lineages)) < len(lineages)
    if is_grouped:
        table = table.iloc[lineages.argsort(kind="stable")]
    ax, image = _draw(ax, table, "Marker", style.LEVEL_COLOURS, **limits)
    if is_grouped:
        _mark_lineages(ax, lineages)
    axes.add_key(ax, image, "Median,\nscaled per marker" if scale else "Median")
    return ax


def overlap(report: AuditTables, *, ax: Axes | None = None) -> Axes:
    """The Overlap Index of each pair of clusters. Dark rows bleed into their columns.

    A dot marks a pair that looks like one population cut in two.
    """
    table = check_report(report).overlap
    lowest = np.nanmin(table.to_numpy(), initial=0.5)
    ax, image = _draw(ax, table, "Other cluster", style.OVERLAP_COLOURS, vmin=lowest, vmax=1)
    axes.add_key(ax, image, "Overlap Index\n(1 = apart)")
    cut = report.borders[report.borders["cut_in_two"]]
    if len(cut):
        first, second = (table.index.get_indexer(cut[side]) for side in ("cluster", "other"))
        size = min(5, 300 / len(table))
        label = "Looks like one population"
        ax.plot(
            [*first, *second], [*second, *first], "ok", markersize=size, mec="white", label=label
        )
        ax.legend(**axes.LEGEND_ABOVE)
    return ax


def abundance(report: AuditTables, confident: bool = False, *, ax: Axes | None = None) -> Axes:
    """Each cluster's share of each sample's cells or, with `confident`, of its confident ones."""
    from matplotlib.colors import PowerNorm

    if check_report(report).samples is None:
        raise ValueError("This audit has no samples. Pass samples= to audit.")
    samples = numbers.by_group(report.samples, report.metadata)
    table = numbers.abundance_matrix(samples, check_flag("confident", confident)).T
    shares = table.to_numpy()
    is_written = bool(np.less_equal(table.shape, MOST_WRITTEN).all())
    # Square roots, or a large population would leave all the rare ones white.
    norm = PowerNorm(0.5, 0, np.nanmax(shares, initial=1))
    width = WRITTEN_INCHES if is_written else axes.ROW_INCHES
    ax, image = _draw(ax, table, "Sample", style.SHARE_COLOURS, width, norm=norm)
    title = f"% of the sample's\n{'confident ' * confident}cells"
    ticks = SHARE_TICKS[(norm.vmax >= SHARE_TICKS) & (norm.vmax <= 50 * SHARE_TICKS)]
    axes.add_key(ax, image, title, ticks=[0, *ticks], format="%g")
    if is_written:
        size = min(8, *np.multiply(axes.frame_inches(ax), [30, 60]) / table.shape[::-1])
        for row, column in np.argwhere(~np.isnan(shares)):
            share = shares[row, column]
            colour = "white" if norm(share) > 0.65 else "black"
            text = "0" if share == 0 else "<0.1" if share < 0.1 else f"{share:.1f}"
            ax.text(column, row, text, color=colour, ha="center", va="center", fontsize=size)
    return ax


def _mark_lineages(ax: Axes, lineages: np.ndarray) -> None:
    """A broad line between lineages, and their numbers on the right."""
    names, sizes = np.unique(lineages, return_counts=True)
    ends = sizes.cumsum() - 0.5
    ax.hlines(ends[:-1], *ax.get_xlim(), "white", linewidth=min(3.5, 200 / len(lineages)))
    side = ax.secondary_yaxis("right")
    size = ax.get_yticklabels()[0].get_fontsize()
    side.set_ticks(ends - sizes / 2, list(map(str, names)), fontsize=size)
    side.set_ylabel("Lineage", fontsize=ax.yaxis.label.get_fontsize())
    side.tick_params(length=0)
    side.spines[:].set_visible(False)


def _draw(
    ax: Axes | None,
    table: pd.DataFrame,
    column_title: str,
    colour_map: str,
    column_inches: float = axes.ROW_INCHES,
    **scale: Any,
) -> tuple[Axes, AxesImage]:
    from matplotlib import colormaps

    n_rows, n_columns = table.shape
    width = axes.rows_inches(n_columns, column_inches) + axes.names_inches(table.index) + 1.6
    height = axes.rows_inches(n_rows) + axes.names_inches(table.columns) + 0.7
    ax = axes.prepare(ax, width, height)
    colours = colormaps[colour_map].with_extremes(bad=style.MISSING_COLOUR)
    image = ax.imshow(table.to_numpy(), colours, aspect="auto", interpolation="nearest", **scale)
    if max(table.shape) <= MOST_RULED:
        ax.hlines(np.arange(1, n_rows) - 0.5, -0.5, n_columns - 0.5, "white", linewidth=0.6)
        ax.vlines(np.arange(1, n_columns) - 0.5, -0.5, n_rows - 0.5, "white", linewidth=0.6)
    axes.name_ticks(ax, ax.yaxis, table.index, "Cluster")
    axes.name_ticks(ax, ax.xaxis, table.columns, column_title)
    ax.spines[:].set_visible(False)
    ax.grid(False)
    return ax, image
