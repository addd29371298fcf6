"""The states of each cluster, and the gap curve."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from clustertrust.metrics.gap.choice import KChoice
from clustertrust.plot import axes, numbers, style
from clustertrust.plot.tables import AuditTables, check_report

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def states(report: AuditTables, *, ax: Axes | None = None) -> Axes:
    """Each cluster's shares of core, boundary and outlying cells, with its size at the right."""
    clusters = check_report(report).clusters
    shares = numbers.state_shares(clusters)
    width, height = 5.8 + axes.names_inches(shares.index), axes.rows_inches(len(shares)) + 0.9
    ax = axes.prepare(ax, width, height)
    starts = shares.cumsum(axis=1) - shares
    for state, colour in style.STATE_COLOURS.items():
        label = style.STATE_NAMES[state]
        ax.barh(
            np.arange(len(shares)), shares[state], left=starts[state], color=colour, label=label
        )
    ax.set(xlim=(0, 100), ylim=(len(shares) - 0.5, -0.5), xlabel="% of the cluster's cells")
    axes.open_frame(ax)
    axes.name_ticks(ax, ax.yaxis, shares.index, "Cluster")
    sizes = ax.secondary_yaxis("right")
    axes.name_ticks(ax, sizes.yaxis, map("{:,}".format, clusters["size"]), "Cells")
    ax.spines["left"].set_visible(False)
    sizes.spines["right"].set_visible(False)
    ax.legend(handlelength=1, **axes.LEGEND_ABOVE)
    return ax


def gap(result: AuditTables | KChoice, *, ax: Axes | None = None) -> Axes:
    """The gap and its standard error by number of clusters, from `choose_k` or `audit`.

    A line marks the chosen k, or the audited number. An audit's curve is that of k-means.
    """
    if isinstance(result, KChoice):
        table, k, name = result.table, result.k, "Gap"
        mark = f"Chosen k = {k}" + " (undecided)" * (not result.decided)
    elif not isinstance(result, AuditTables):
        raise ValueError(f"result must come from choose_k or audit, not a {type(result).__name__}.")
    elif result.gap_curve is None:
        raise ValueError("This audit has too few distinct cells for a gap curve.")
    else:
        table, k, name = result.gap_curve, len(result.clusters), "Gap of k-means"
        mark = f"This clustering: k = {k}"
    ax = axes.prepare(ax, 6, 3.6)
    table = table[np.isfinite(table["gap"])]  # clusters of equal rows have an endless gap
    label = f"{name} ± standard error"
    ax.errorbar(
        table["k"], table["gap"], table["se"], fmt=".-", color=style.LINE_COLOUR, label=label
    )
    ax.axvline(k, color=style.MARK_COLOUR, linestyle="--", linewidth=1.2, label=mark)
    ax.set(xlabel="Number of clusters, k", ylabel="Gap")
    ax.locator_params("x", integer=True)
    axes.open_frame(ax)
    ax.legend(**axes.LEGEND_ABOVE)
    return ax
