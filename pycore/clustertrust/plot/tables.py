"""The tables that the pictures and the page are made from."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

MEDIAN_SUFFIX = "_median"
SIGNIFICANT = 0.05


@dataclass(frozen=True, eq=False, repr=False)
class ComparisonTables:
    """What a comparison found, as plain data. `clustertrust.Comparison` describes each part."""

    abundance: pd.DataFrame
    markers: pd.DataFrame
    samples: pd.DataFrame
    column: str
    method: str


@dataclass(frozen=True, eq=False, repr=False)
class AuditTables:
    """What an audit found, as plain data. `clustertrust.Audit` describes each part."""

    cells: pd.DataFrame
    clusters: pd.DataFrame
    scores: dict[str, float]
    samples: pd.DataFrame | None
    populations: pd.DataFrame | None
    overlap: pd.DataFrame
    borders: pd.DataFrame
    gap_curve: pd.DataFrame | None
    preview: pd.DataFrame
    n_unlabelled: int
    markers: list[str]
    recipe: dict[str, Any] | None
    settings: dict[str, Any]
    seed: int
    versions: dict[str, str]
    note: str = ""
    calibration: pd.DataFrame | None = None
    validation: pd.DataFrame | None = None
    histograms: pd.DataFrame | None = None
    flagged: pd.DataFrame | None = None
    cleanup_preview: pd.DataFrame | None = None
    alignment_preview: pd.DataFrame | None = None
    metadata: pd.DataFrame | None = None
    findings: pd.DataFrame | None = None
    merges: pd.DataFrame | None = None
    sample_medians: pd.DataFrame | None = None
    comparison: ComparisonTables | None = None

    @property
    def counts(self) -> pd.DataFrame | None:
        """The cells in `samples` as clusters by samples, the shape that edgeR and diffcyt take."""
        return None if self.samples is None else sample_matrix(self.samples, "n_cells").T

    @property
    def medians(self) -> pd.DataFrame:
        """The medians in `clusters`, as clusters by markers. State markers come last."""
        medians = self.clusters.loc[:, self.clusters.columns.str.endswith(MEDIAN_SUFFIX)]
        return medians.set_axis(
            medians.columns.str.removesuffix(MEDIAN_SUFFIX).rename("marker"), axis=1
        )

    @property
    def state_markers(self) -> list[str]:
        """Those that have medians, and were not clustered."""
        return self.medians.columns[len(self.markers) :].tolist()


def sample_matrix(samples: pd.DataFrame, column: str) -> pd.DataFrame:
    """A column of `Audit.samples`, as samples by clusters."""
    rows, sample_names = pd.factorize(samples["sample"])
    columns, cluster_names = pd.factorize(samples["cluster"])
    values = samples[column].to_numpy()
    blank = np.nan if values.dtype.kind == "f" else 0
    matrix = np.full((len(sample_names), len(cluster_names)), blank)
    matrix[rows, columns] = values
    return pd.DataFrame(matrix, sample_names.rename("sample"), cluster_names.rename("cluster"))


def check_report(report: Any) -> AuditTables:
    if not isinstance(report, AuditTables):
        raise ValueError(f"report must be the result of audit, not a {type(report).__name__}.")
    return report
