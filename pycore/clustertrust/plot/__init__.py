"""Pictures of an audit. Each takes `ax=`, or makes a figure of a fitting size, and returns it."""

from clustertrust.plot.cells import scatter
from clustertrust.plot.charts import gap, states
from clustertrust.plot.groups import comparison
from clustertrust.plot.matrices import abundance, heatmap, overlap
from clustertrust.plot.preparation import cleanup, histograms
from clustertrust.plot.uncertainty import abundance_ranges, reliability

__all__ = [
    "abundance",
    "abundance_ranges",
    "cleanup",
    "comparison",
    "gap",
    "heatmap",
    "histograms",
    "overlap",
    "reliability",
    "scatter",
    "states",
]
