"""External scores: how well a clustering agrees with known classes."""

from clustertrust.metrics.scores.cluster_score import ClusterScore

__all__ = ["ClusterScore"]
