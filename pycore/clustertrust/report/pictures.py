"""The page's pictures, as SVG images whose names the browser draws in its own fonts."""

import base64
import io
import threading
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from clustertrust import plot
from clustertrust._compute.shared_context import restore_warning_filters
from clustertrust.plot.alignment import before_and_after
from clustertrust.plot.axes import FittedAxes
from clustertrust.plot.cells import COLOURINGS
from clustertrust.plot.tables import AuditTables

DOTS_PER_INCH = 160  # of the cells and heatmaps, which are pixels inside the SVG
CSS_PIXELS_PER_INCH = 96
SVG_SETTINGS = {"svg.fonttype": "none", "svg.hashsalt": "clustertrust"}  # text; repeatable ids

_matplotlib_lock = threading.Lock()  # its settings belong to the whole process


@dataclass(frozen=True)
class Picture:
    source: str
    width: int


@restore_warning_filters
def page_pictures(report: AuditTables) -> dict[str, Picture]:
    """Those that the audit has the data for, by name."""
    import matplotlib.style

    places = report.preview[["PC1", "PC2"]]
    jobs: dict[str, Callable[..., Any]] = {
        name: partial(plot.scatter, places, report.preview, color=name) for name in COLOURINGS
    }
    jobs["heatmap"], jobs["states"] = partial(plot.heatmap, report), partial(plot.states, report)
    if len(report.clusters) > 1:
        jobs["raw_heatmap"] = partial(plot.heatmap, report, scale=False)
        jobs["overlap"] = partial(plot.overlap, report)
    if report.gap_curve is not None:
        jobs["gap"] = partial(plot.gap, report)
    if report.samples is not None:
        jobs["abundance"] = partial(plot.abundance, report)
        jobs["confident_abundance"] = partial(plot.abundance, report, confident=True)
        if "percent_low" in report.samples:  # R may have stored the audit before it had ranges
            jobs["ranges"] = partial(plot.abundance_ranges, report)
    if (comparison := report.comparison) is not None:
        jobs["comparison"] = lambda ax: plot.comparison(comparison, ax=ax)[0]
    if report.calibration is not None:
        jobs["reliability"] = partial(plot.reliability, report)
    if report.cleanup_preview is not None:
        jobs["cleanup"] = lambda ax: plot.cleanup(report, ax=ax)[0]
    if report.alignment_preview is not None:
        jobs["alignment"] = partial(before_and_after, report.alignment_preview)
    if report.recipe is not None and report.histograms is not None:
        jobs["histograms"] = partial(plot.histograms, report)
    with (
        _matplotlib_lock,
        matplotlib.style.context(["default", SVG_SETTINGS]),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        return {name: _render(draw) for name, draw in jobs.items()}


def _render(draw: Callable[..., Any]) -> Picture:
    figure, image = draw(ax=FittedAxes()).figure, io.BytesIO()
    figure.savefig(image, format="svg", dpi=DOTS_PER_INCH, metadata={"Date": None})
    source = f"data:image/svg+xml;base64,{base64.b64encode(image.getvalue()).decode()}"
    return Picture(source, round(figure.get_figwidth() * CSS_PIXELS_PER_INCH))
