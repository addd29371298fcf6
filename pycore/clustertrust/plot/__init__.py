"""Pictures of an audit. Each takes `ax=`, or makes a figure of a fitting size, and returns it."""

from clustertrust.plot.cells import scatter
from clustertrust.plot.charts import gap, states
from clustertrust.plot.matrices import abundance, heatmap, overlap
from clustertrust.plot.preparation import cleanup, histograms

__all__ = ["abundance", "cleanup", "gap", "heatmap", "histograms", "overlap", "scatter", "states"]
