"""Clustering that says which of its answers to believe."""

from clustertrust import datasets, plot, tl
from clustertrust._version import __version__
from clustertrust.io.fcs.reading import read_fcs
from clustertrust.io.fcs.writing import write_fcs
from clustertrust.metrics.cake import (
    align_labels,
    cake,
    cake_with_consensus,
    consensus_labels,
    pairwise_stability,
    sil_samples,
    sil_samples_stats,
)
from clustertrust.metrics.ensembles import ensemble, kmeans_ensemble
from clustertrust.metrics.gap import SundarTibshiraniGapStatistic
from clustertrust.metrics.gap.choice import choose_k
from clustertrust.metrics.overlap import OverlapIndex
from clustertrust.metrics.scores import ClusterScore
from clustertrust.toc.estimator import TOC, load
from clustertrust.workflows.audit import Audit, audit
from clustertrust.workflows.cohort import run_cohort

__all__ = [
    "TOC",
    "Audit",
    "ClusterScore",
    "OverlapIndex",
    "SundarTibshiraniGapStatistic",
    "__version__",
    "align_labels",
    "audit",
    "cake",
    "cake_with_consensus",
    "choose_k",
    "consensus_labels",
    "datasets",
    "ensemble",
    "kmeans_ensemble",
    "load",
    "pairwise_stability",
    "plot",
    "read_fcs",
    "run_cohort",
    "sil_samples",
    "sil_samples_stats",
    "tl",
    "write_fcs",
]
