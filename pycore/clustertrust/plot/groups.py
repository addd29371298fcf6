"""A comparison, with each sample as a point."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from clustertrust._utils.messages import name_list
from clustertrust._utils.options import bad_option, check_choice
from clustertrust.plot import axes, style
from clustertrust.plot.tables import MEDIAN_SUFFIX, ComparisonTables

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_PANELS, PANELS_IN_A_ROW, PANEL_INCHES = 12, 4, 2.5
JITTER = 0.4  # of the distance between two groups
GOLDEN_RATIO = (1 + 5**0.5) / 2  # its multiples spread evenly, with no random draw


def comparison(
    result: ComparisonTables,
    clusters: Iterable[Any] | None = None,
    marker: str | None = None,
    *,
    ax: Any = None,
) -> list[Axes]:
    """A panel for each cluster, in which each sample is a point and lines join the pairs.

    It shows abundance, or else the median of `marker`. The default `clusters` are the twelve with
    the lowest p-values. `ax` takes one axes for each.
    """
    points = comparison_points(result, clusters, marker)
    panels = points.groupby("panel", sort=True)
    has_groups = points["value"].dtype == "category"
    n_columns = min(panels.ngroups, PANELS_IN_A_ROW)
    size = PANEL_INCHES * n_columns + 0.5, (PANEL_INCHES + 0.3) * -(-panels.ngroups // n_columns)
    row = axes.prepare_row(ax, panels.ngroups, *size, n_columns=n_columns)
    for one, (_, own) in zip(row, panels, strict=True):
        for _, pair in own.dropna(subset="y").groupby("pair", observed=True):
            line = pair.groupby("value", observed=True)[["x", "y"]].mean()
            one.plot(line["x"], line["y"], color=style.MISSING_COLOUR, linewidth=0.8, zorder=1)
        codes = own["value"].cat.codes if has_groups else np.zeros(len(own), int)
        colours = np.take(style.CLUSTER_COLOURS, codes, mode="wrap")
        one.scatter(own["x"], own["y"], 16, colours, alpha=0.85, linewidths=0, clip_on=False)
        one.set_title(own["title"].iloc[0], **style.PLAIN_TEXT)
        one.set_ylabel(style.wrapped(own["y_title"].iloc[0]), **style.PLAIN_TEXT)
        one.set_ylim(bottom=0 if marker is None else None)
        axes.open_frame(one)
        if has_groups:
            groups = own["value"].cat.categories
            one.set_xlim(-0.5, len(groups) - 0.5)
            axes.name_ticks(one, one.xaxis, groups, "")
        one.set_xlabel(style.wrapped(result.column), **style.PLAIN_TEXT)
    return row


def comparison_points(result: Any, clusters: Any, marker: str | None) -> pd.DataFrame:
    """What `comparison` draws: each point's "x", "y", and the number and titles of its "panel"."""
    if not isinstance(result, ComparisonTables):
        raise ValueError(f"result must come from compare, not a {type(result).__name__}.")
    tests, column, y_title = result.abundance, "percent", "% of the sample's cells"
    if marker is not None:
        marker = check_choice("marker", marker, list(result.markers["marker"].unique()))
        tests = result.markers[result.markers["marker"] == marker]
        column, y_title = marker + MEDIAN_SUFFIX, f"Median {marker}"
    best = tests.sort_values("p_value", kind="stable").drop_duplicates("cluster")
    best = best.set_index(pd.Index(best["cluster"].tolist(), tupleize_cols=False))
    best = best.iloc[:MOST_PANELS] if clusters is None else best.loc[_check(clusters, best.index)]
    title = partial(_title, "FDR" if tests["contrast"].nunique() == 1 else "Lowest FDR")
    titles = [*map(title, style.short_names(best.index), best["fdr"], best["caution"])]

    points = result.samples[["sample", "cluster", "value", "pair"]].assign(
        panel=best.index.get_indexer(result.samples["cluster"].tolist()), y=result.samples[column]
    )
    points = points[points["panel"] >= 0]
    x = points["value"]
    if x.dtype == "category":
        spread_by = points["pair"] if points["pair"].notna().any() else points["sample"]
        x = x.cat.codes + JITTER * ((pd.factorize(spread_by)[0] * GOLDEN_RATIO + 0.5) % 1 - 0.5)
    return points.assign(x=x, title=np.take(titles, points["panel"]), y_title=y_title)


def _check(clusters: Any, known: pd.Index) -> list[Any]:
    is_one = isinstance(clusters, str) or not isinstance(clusters, Iterable)
    chosen = [clusters] if is_one else list(dict.fromkeys(clusters))
    if not chosen or any(cluster not in known for cluster in chosen):
        raise bad_option("clusters", f"some of {name_list(known)}", clusters)
    return chosen


def _title(fdr_name: str, cluster: str, fdr: float, caution: str) -> str:
    name = f"Cluster {cluster}" if cluster.isdecimal() else cluster
    rate = "" if np.isnan(fdr) else f"{fdr_name} {fdr:.2g}"
    return "\n".join(map(style.wrapped, filter(None, [name, rate, *caution.split("; ")])))
