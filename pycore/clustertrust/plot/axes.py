"""Axes that have room for their names."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from clustertrust.plot.style import FONT_SIZE, PLAIN_TEXT, short_names

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.cm import ScalarMappable
    from matplotlib.colorbar import Colorbar

ROW_INCHES, LETTER_INCHES, KEY_INCHES = 0.2, 0.075, 2.2
SMALLEST_FONT = 4
MOST_TICKS = 80  # past this, the picture stops growing and only some rows are named
LEGEND_ABOVE: dict[str, Any] = {
    "loc": "lower left",
    "bbox_to_anchor": (0, 1),
    "ncols": 3,
    "frameon": False,
    "fontsize": FONT_SIZE,
    "borderaxespad": 0,
    "handletextpad": 0.4,
    "columnspacing": 1.2,
}


def prepare(ax: Axes | None, width: float, height: float) -> Axes:
    """The user's axes, or new ones of this many inches."""
    return prepare_row(ax if ax is None or isinstance(ax, FittedAxes) else [ax], 1, width, height)[
        0
    ]


def prepare_row(
    given: Any, n_axes: int, width: float, height: float, n_columns: int | None = None
) -> list[Axes]:
    """The user's sequence of axes, or new ones side by side in a figure of this many inches.

    The row wraps after `n_columns`.
    """
    if given is None:
        from matplotlib import pyplot

        figure = pyplot.figure(figsize=(width, height), layout="constrained")
    elif isinstance(given, FittedAxes):
        from matplotlib.figure import Figure

        figure = Figure((width, height), layout="constrained")
    elif len(row := np.ravel(given)) < n_axes:
        raise ValueError(f"This picture takes {n_axes} axes, but ax holds {len(row)}.")
    else:
        return list(row[:n_axes])
    n_columns = n_columns or n_axes
    grid = figure.add_gridspec(-(-n_axes // n_columns), n_columns)
    return [figure.add_subplot(grid[place]) for place in range(n_axes)]


class FittedAxes:
    """Stands for axes of the picture's own size that pyplot, and so a notebook, never sees."""


def decade_ticks(axis: Axis, cofactor: float) -> None:
    """Ticks for an arcsinh axis: at 0, and at the powers of ten outside its linear part."""
    low, high = axis.get_view_interval()
    decades = 10.0 ** (np.ceil(np.log10(cofactor)) + np.arange(8))
    ticks = [tick for tick in (*-decades, 0, *decades) if low <= tick <= high]
    axis.set_ticks(
        ticks, [f"{tick:,g}" if abs(tick) < 1e4 else f"{tick / 1000:,g}k" for tick in ticks]
    )
    axis.set_ticks([], minor=True)


def rows_inches(n_rows: int, per_row: float = ROW_INCHES) -> float:
    """The length of an axis with a name at each row. A few rows get more room each."""
    return max(per_row * min(n_rows, MOST_TICKS), min(0.3 * n_rows, 3.6), 1.2)


def names_inches(names: Iterable[Any]) -> float:
    return LETTER_INCHES * max(map(len, short_names(names)))


def frame_inches(ax: Axes) -> tuple[float, float]:
    return ax.bbox.width / ax.figure.dpi, ax.bbox.height / ax.figure.dpi


def name_ticks(ax: Axes, axis: Axis, names: Iterable[Any], title: str) -> None:
    """Name the rows or columns 0, 1, 2 and so on of `ax`, along its own or a secondary axis."""
    texts = short_names(names)
    step = -(-len(texts) // MOST_TICKS)
    places = range(0, len(texts), step)
    width, height = frame_inches(ax)
    room = (width if axis is ax.xaxis else height) / len(places)
    is_turned = axis is ax.xaxis and LETTER_INCHES * (max(map(len, texts)) + 1) > min(room, 0.5)
    size = min(max(60 * room, SMALLEST_FONT), FONT_SIZE)  # the user's axes may be small
    look: dict[str, Any] = PLAIN_TEXT | {"fontsize": size, "rotation": 90 * is_turned}
    axis.set_ticks(places, texts[::step], **look)
    axis.set_tick_params(length=0)
    axis.set_label_text(title if step == 1 else f"{title} (1 in {step} is named)")


def add_key(ax: Axes, colours: ScalarMappable, title: str, **options: Any) -> Colorbar:
    """A colour bar beside `ax`, of one size however large the picture is."""
    length = min(KEY_INCHES / frame_inches(ax)[1], 1)
    key = ax.figure.colorbar(
        colours, ax=ax, shrink=length, aspect=16, anchor=(0, 1), pad=0.02, **options
    )
    key.set_label(title, fontsize=FONT_SIZE)
    key.ax.tick_params(labelsize=FONT_SIZE)
    key.outline.set_visible(False)
    return key


def open_frame(ax: Axes) -> None:
    ax.spines[["top", "right"]].set_visible(False)
    ax.tick_params(labelsize=FONT_SIZE)
