"""The scatter of cells, on two markers or an embedding."""

from __future__ import annotations

from string import ascii_lowercase
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from clustertrust._utils.labels import encode_labels
from clustertrust._utils.markers import state_columns
from clustertrust._utils.matrix import Cells, check_matrix
from clustertrust._utils.messages import name_list
from clustertrust._utils.options import check_choice, check_count
from clustertrust.graph.projection import principal_plane
from clustertrust.plot import axes, numbers, style
from clustertrust.plot.tables import AuditTables
from clustertrust.plot.tags import tag_clusters
from clustertrust.toc.states import STATES

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.collections import PathCollection

COLOURINGS = ("cluster", "state", "confidence")
SIDE_INCHES = 5.5
LEGEND_ROWS = 25
MOST_TAGGED = 50  # the largest clusters
LETTERS = [start + letter for start in ("", "a") for letter in ascii_lowercase]
LONGEST_TAG = 3  # longer names go into a legend, and letters stand for them
SOME_CELLS = (
    "X may hold only cells that were judged, under their whole index: X.loc[report.cells.index] "
    "gives those of an audit, and X.loc[[name]] those of one sample."
)


def scatter(
    X: Any,
    cells: AuditTables | pd.DataFrame,
    x: Any = None,
    y: Any = None,
    color: str = "cluster",
    *,
    ax: Axes | None = None,
) -> Axes:
    """The cells on two columns of `X`. Where cells share a pixel, one is drawn, at random.

    Parameters
    ----------
    X : array-like of shape (n_cells, n_columns)
        Markers, or an embedding such as a UMAP.
    cells : Audit or DataFrame
        An audit of the same cells, its `cells`, or the result of `TOC.annotate`. If both have an
        index, `X` may hold any of the cells, in any order.
    x, y : column names or positions, optional
        By default, the two columns that `X` has or else its first two principal components.
    color : {"cluster", "state", "confidence"}, default="cluster"
        Cells with no cluster are grey.
    ax : Axes, optional
    """
    color = check_choice("color", color, COLOURINGS)
    may_be_state = x is not None and state_columns(X)
    data = check_matrix(X, min_cells=1, markers=X.columns if may_be_state else None)
    table = _check_table(cells, color)
    rows = _matching_rows(table, data)
    is_outlier = (table["state"] == "ESCAPE").to_numpy()[rows]
    columns, titles = _coordinates(data, x, y, is_outlier)
    points = np.column_stack([numbers.within_frame(column, is_outlier) for column in columns])
    shown = numbers.visible_rows(*points.T)
    if color == "cluster":
        ax = _by_cluster(ax, points, shown, table["cluster"], rows)
    else:
        ax = axes.prepare(ax, SIDE_INCHES + 0.8 * (color == "confidence"), SIDE_INCHES)
        draw = _by_state if color == "state" else _by_confidence
        draw(ax, points[shown], table[color].iloc[rows[shown]])
    n_moved = np.count_nonzero((points != np.column_stack(columns)).any(axis=1))
    x_title, y_title = style.short_names(titles)
    notes = "\nGrey cells have no cluster" * bool(table["state"].isna().to_numpy()[rows].any())
    notes += f"\nFar outliers drawn at the edge: {n_moved:,}" if n_moved else ""
    ax.set_xlabel(x_title + notes, **style.PLAIN_TEXT | {"fontsize": None})
    ax.set_ylabel(y_title, **style.PLAIN_TEXT | {"fontsize": None})
    axes.open_frame(ax)
    return ax


def _check_table(cells: Any, color: str) -> pd.DataFrame:
    table = cells.cells if isinstance(cells, AuditTables) else cells
    if not (isinstance(table, pd.DataFrame) and {"state", color} <= set(table.columns)):
        raise ValueError(
            "cells must be an audit or a model's annotate(): a table with the columns "
            f"{name_list(COLOURINGS)}."
        )
    return table


def _matching_rows(table: pd.DataFrame, data: Cells) -> np.ndarray:
    """The row of `table` for each cell of `data`."""
    index, positions = data.index, pd.RangeIndex(len(data))
    is_numbered = index is None or index.equals(positions)  # as a table without row names is
    if is_numbered and len(table) != len(data):
        raise ValueError(f"cells has {len(table):,} rows, but X has {len(data):,}. {SOME_CELLS}")
    if index is None or index.equals(table.index):
        return positions.to_numpy()
    if table.index.is_unique and index.nlevels == table.index.nlevels:
        rows = table.index.get_indexer(index)
        if (rows >= 0).all():
            return rows
    if is_numbered or table.index.equals(positions):
        return positions.to_numpy()
    raise ValueError(
        f"X and cells have different indexes, so their rows cannot be matched. {SOME_CELLS}"
    )


def _coordinates(
    data: Cells, x: Any, y: Any, is_outlier: np.ndarray
) -> tuple[list[np.ndarray], list[Any]]:
    if (x is None) != (y is None):
        raise ValueError("Pass both x and y, or neither.")
    if x is None and data.values.shape[1] != 2:
        return list(principal_plane(data.values, is_outlier).T), ["PC1", "PC2"]
    places = [0, 1] if x is None else [_column(data, "x", x), _column(data, "y", y)]
    titles = [f"Column {at}" if data.markers is None else data.markers[at] for at in places]
    return [data.values[:, at].astype(np.float64) for at in places], titles


def _column(data: Cells, option: str, wanted: Any) -> int:
    names = [] if data.markers is None else list(data.markers)
    if names.count(wanted) == 1:
        return names.index(wanted)
    if names and (isinstance(wanted, str) or wanted in names):
        raise ValueError(f"{option}={wanted!r} must name one column of X: {name_list(names, 100)}.")
    return check_count(option, wanted, low=0, high=data.values.shape[1] - 1)


def _by_cluster(
    ax: Axes | None, points: np.ndarray, shown: np.ndarray, labels: pd.Series, rows: np.ndarray
) -> Axes:
    # All of the table is encoded, so that a cluster keeps its colour in a picture of some cells.
    clusters = encode_labels(labels, "cells['cluster']")
    codes, names = clusters.codes[rows].clip(-1), style.short_names(clusters.classes)
    colours = np.append(np.resize(style.CLUSTER_COLOURS, len(names)), style.MISSING_COLOUR)
    sizes = np.bincount(codes + 1, minlength=len(names) + 1)[1:]
    tagged = np.sort(np.argsort(-sizes, kind="stable")[: min(np.count_nonzero(sizes), MOST_TAGGED)])
    has_legend = max(map(len, names), default=0) > LONGEST_TAG
    n_columns = -(-len(tagged) // LEGEND_ROWS) * has_legend
    legend_inches = n_columns and n_columns * (axes.names_inches(names) + 0.6)
    ax = axes.prepare(ax, SIDE_INCHES + legend_inches, SIDE_INCHES)
    _dots(ax, points[shown], _rgba(colours, codes[shown]))
    # Numbers as tags would be taken for those in names such as "Cluster 7".
    tags = LETTERS[: len(tagged)] if has_legend else [names[code] for code in tagged]
    middles = pd.DataFrame(points).groupby(codes).median().loc[tagged].to_numpy()
    tag_clusters(ax, middles, tags, colours[tagged])
    if n_columns:
        entries = [f"{tag}) {names[code]}" for tag, code in zip(tags, tagged, strict=True)]
        beside = {"loc": "upper left", "bbox_to_anchor": (1, 1), "ncols": n_columns}
        _legend(ax, entries, colours[tagged], axes.LEGEND_ABOVE | beside | {"labelspacing": 0.35})
    if np.count_nonzero(sizes) > len(tagged):
        ax.set_title(f"The {len(tagged)} largest clusters are named", fontsize=style.FONT_SIZE)
    return ax


def _by_state(ax: Axes, points: np.ndarray, states: pd.Series) -> None:
    colours = [*style.STATE_COLOURS.values(), style.MISSING_COLOUR]
    _dots(ax, points, _rgba(colours, pd.Index(STATES).get_indexer(states)))
    _legend(ax, list(style.STATE_NAMES.values()), colours[:-1], axes.LEGEND_ABOVE)


def _by_confidence(ax: Axes, points: np.ndarray, confidence: pd.Series) -> None:
    from matplotlib import colormaps

    colours = colormaps[style.LEVEL_COLOURS].with_extremes(bad=style.MISSING_COLOUR)
    dots = _dots(
        ax, points, confidence.to_numpy(), cmap=colours, vmin=0, vmax=1, plotnonfinite=True
    )
    axes.add_key(ax, dots, "Confidence")


def _rgba(colours: Any, codes: np.ndarray) -> np.ndarray:
    """A code of -1 takes the last colour."""
    from matplotlib.colors import to_rgba_array

    return to_rgba_array(colours)[codes]


def _dots(ax: Axes, points: np.ndarray, colours: np.ndarray, **scale: Any) -> PathCollection:
    x, y = points.T
    area = np.clip(40_000 / len(points), 1.5, 20)
    # As vectors, the dots would make a PDF or SVG file too large to open.
    return ax.scatter(x, y, area, colours, linewidths=0, rasterized=True, **scale)


def _legend(ax: Axes, entries: list[str], colours: Any, look: dict[str, Any]) -> None:
    from matplotlib.lines import Line2D

    dots = [Line2D([], [], linestyle="", marker="o", color=colour) for colour in colours]
    for text in ax.legend(dots, entries, handlelength=1, **look).get_texts():
        text.set(**style.PLAIN_TEXT)
