"""The numbers behind R's plots, which ggplot2 draws."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from clustertrust._utils.matrix import check_matrix
from clustertrust.graph.projection import principal_plane
from clustertrust.plot import groups, numbers, preparation, style, tags
from clustertrust.r.incoming import label


def look() -> dict[str, Any]:
    names = ("CLUSTER_COLOURS", "STATE_COLOURS", "STATE_NAMES", "LINE_COLOUR", "MARK_COLOUR")
    return {name.lower(): getattr(style, name) for name in (*names, "MISSING_COLOUR")}


def short_names(names: list[str]) -> list[str]:
    return style.short_names(names)


def scaled_medians(medians: np.ndarray, same_units: bool) -> np.ndarray:
    return numbers.scaled_medians(pd.DataFrame(medians), same_units=same_units).to_numpy()


def cleanup_points(source: Any) -> pd.DataFrame:
    """The events of each step, on axes that are transformed already, and its panel's title."""
    panels = []
    for _, events in preparation.preview_of(source).groupby("step", sort=False):
        first, lines = events.iloc[0], [numbers.step_title(events)]
        panel = events[["x", "y", "threshold", "flagged"]].copy()
        for axis, columns in (("x", ["x", "threshold"]), ("y", ["y"])):
            panel[axis] = numbers.within_quantiles(panel[axis].to_numpy(float))
            title, cofactor = first[f"{axis}_title"], first[f"{axis}_cofactor"]
            if np.isfinite(cofactor):
                panel[columns] = np.arcsinh(panel[columns] / cofactor)
                title = f"asinh({title} / {cofactor:g})"
            lines.append(style.wrapped(f"{axis}: {title}"))
        panels.append(panel.assign(panel="\n".join(lines)))
    return pd.concat(panels)


def comparison_points(result: Any, clusters: list[str] | None, marker: str | None) -> pd.DataFrame:
    return groups.comparison_points(result, clusters and [*map(label, clusters)], marker)


def histogram_bins(source: Any) -> pd.DataFrame:
    table, recipe = preparation.histograms_of(source)
    cofactors = (recipe or {}).get("cofactors") or {}
    titles = {marker: f"{marker} ({cofactor:,g})" for marker, cofactor in cofactors.items()}
    return table.assign(panel=table["marker"].map(lambda marker: titles.get(marker, marker)))


def scatter(X: Any, states: Any, clusters: Any, most_tagged: int) -> dict[str, Any]:
    """The cells to draw, on X's two columns or its principal plane, and the clusters' tags."""
    values, placed = _placed(X)
    is_outlier, codes = np.asarray(states == "ESCAPE")[placed], clusters.codes[placed]
    places = values if values.shape[1] == 2 else principal_plane(values, is_outlier)
    x, y = (numbers.within_frame(column, is_outlier) for column in places.T)
    points, rows = pd.DataFrame({"x": x, "y": y}), numbers.visible_rows(x, y)
    groups = points.groupby(np.where(codes < 0, np.nan, codes))
    middles = groups.median().loc[groups.size().nlargest(most_tagged).index]
    low, span = points.min().to_numpy(), np.ptp(points.to_numpy(), axis=0).clip(min=1e-300)
    middles[["tag_x", "tag_y"]] = low + span * tags.spread((middles.to_numpy() - low) / span)
    return {
        "points": points.take(rows).assign(row=placed[rows] + 1),
        "middles": middles.assign(code=middles.index + 1),
        "n_moved": int((points != places).any(axis=1).sum()),
        "n_unplaced": len(clusters) - len(placed),
    }


def _placed(X: Any) -> tuple[np.ndarray, np.ndarray]:
    """The cells that have a place, and their rows. CATALYST embeds some, and leaves the rest NA."""
    is_blank = np.zeros(X.shape[0], bool) if sparse.issparse(X) else np.isnan(X).all(axis=1)
    if is_blank.all() or not is_blank.any():
        return check_matrix(X, min_cells=1).values, np.arange(X.shape[0])
    placed = np.flatnonzero(~is_blank)
    filled = np.where(np.asarray(is_blank)[:, None], 0, X)  # so that an error names the true row
    return check_matrix(filled, min_cells=1).values[placed], placed
