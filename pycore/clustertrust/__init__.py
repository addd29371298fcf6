"""Clustering that says which of its answers to believe."""

# ruff: noqa: F401

from importlib import import_module
from typing import TYPE_CHECKING, Any

from clustertrust._version import __version__

# Each name is imported at its first use. So the command starts at once, and can handle Ctrl-C
# while the libraries load. A new name goes in both places: a test compares them.
if TYPE_CHECKING:
    from clustertrust import datasets, plot, tl
    from clustertrust.io.fcs.flagging import flag_events
    from clustertrust.io.fcs.reading import read_fcs
    from clustertrust.io.fcs.writing import write_fcs
    from clustertrust.io.flowjo.reading import read_gates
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
    from clustertrust.workflows.alignment import align_batches
    from clustertrust.workflows.audit import Audit, audit
    from clustertrust.workflows.cohort import run_cohort
    from clustertrust.workflows.compare import Comparison, compare

_MODULES = {
    "Audit": "workflows.audit",
    "ClusterScore": "metrics.scores",
    "Comparison": "workflows.compare",
    "OverlapIndex": "metrics.overlap",
    "SundarTibshiraniGapStatistic": "metrics.gap",
    "TOC": "toc.estimator",
    "align_batches": "workflows.alignment",
    "align_labels": "metrics.cake",
    "audit": "workflows.audit",
    "cake": "metrics.cake",
    "cake_with_consensus": "metrics.cake",
    "choose_k": "metrics.gap.choice",
    "compare": "workflows.compare",
    "consensus_labels": "metrics.cake",
    "datasets": "datasets",
    "ensemble": "metrics.ensembles",
    "flag_events": "io.fcs.flagging",
    "kmeans_ensemble": "metrics.ensembles",
    "load": "toc.estimator",
    "pairwise_stability": "metrics.cake",
    "plot": "plot",
    "read_fcs": "io.fcs.reading",
    "read_gates": "io.flowjo.reading",
    "run_cohort": "workflows.cohort",
    "sil_samples": "metrics.cake",
    "sil_samples_stats": "metrics.cake",
    "tl": "tl",
    "write_fcs": "io.fcs.writing",
}

__all__ = ["__version__", *_MODULES]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = import_module(f"{__name__}.{_MODULES[name]}")
    globals()[name] = module if name == _MODULES[name] else getattr(module, name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted(__all__)
