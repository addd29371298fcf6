"""Which clusters and markers differ between groups of samples, or along a number."""

from clustertrust.workflows.compare.comparing import Comparison, compare

__all__ = ["Comparison", "compare"]
