"""The Overlap Index: which labelled populations bleed into each other."""

from clustertrust.metrics.overlap.estimator import OverlapIndex

__all__ = ["OverlapIndex"]
