"""CAKE: confidence in each cell's assignment, from an ensemble of clusterings."""

from clustertrust.metrics.cake.agreement import align_labels, consensus_labels, pairwise_stability
from clustertrust.metrics.cake.scores import cake, cake_with_consensus
from clustertrust.metrics.cake.silhouettes import sil_samples, sil_samples_stats

__all__ = [
    "align_labels",
    "cake",
    "cake_with_consensus",
    "consensus_labels",
    "pairwise_stability",
    "sil_samples",
    "sil_samples_stats",
]
