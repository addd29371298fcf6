"""The page's tables, as plain text that the template escapes."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Any

import pandas as pd

from clustertrust.plot.style import printable
from clustertrust.plot.tables import AuditTables
from clustertrust.preprocessing.cleanup.gates import KINDS, WHAT
from clustertrust.preprocessing.recipe import check_recipe

MOST_ROWS, MOST_MARKERS = 2000, 100
TEXT, COUNT, PERCENT, SHARE, SCORE, LEVEL = "", ",.0f", ".1f", ".1%", ".2f", ".3g"

# By column: its heading and its format.
CLUSTER_COLUMNS = {
    "cluster": ("Cluster", TEXT),
    "lineage": ("Lineage", TEXT),
    "size": ("Cells", COUNT),
    "percent": ("% of all", ".2f"),
    "orbit_percent": ("ORBIT %", PERCENT),
    "escape_percent": ("ESCAPE %", PERCENT),
    "median_confidence": ("Median confidence", SCORE),
    "median_cake": ("Median CAKE", SCORE),
    "overlap_index": ("Overlap Index", SCORE),
    "rival": ("Nearest rival", TEXT),
    "verdict": ("Verdict", TEXT),
}
FINDING_COLUMNS = {"kind": ("Kind", TEXT), "text": ("Finding", TEXT)}
MERGE_COLUMNS = {
    "cluster": ("Cluster", TEXT),
    "into": ("Into", TEXT),
    "marker": ("Marker that differs most", TEXT),
    "difference": ("By this share of its range", SCORE),
}
SAMPLE_COLUMNS = {
    "sample": ("Sample", TEXT),
    "cluster": ("Cluster", TEXT),
    "n_cells": ("Cells", COUNT),
    "percent": ("% of the sample", ".2f"),
    "percent_low": ("Range from", ".2f"),
    "percent_high": ("to", ".2f"),
    "expected_error": ("Expected error", SHARE),
    "n_escape": ("ESCAPE cells", COUNT),
    "n_confident": ("Confident cells", COUNT),
    "percent_confident": ("% of its confident cells", ".2f"),
}
FLAGGED_COLUMNS = {
    "sample": ("Sample", TEXT),
    "n_events": ("Events", COUNT),
    "n_cells": ("Cells", COUNT),
    **{kind: (f"{WHAT[kind].capitalize()} %", PERCENT) for kind in KINDS[1:]},
    "note": ("Gates of its own", TEXT),
}
VALIDATION_COLUMNS = {
    "cluster": ("Population", TEXT),
    "n_cells": ("Held-out cells", COUNT),
    "precision": ("Precision", SHARE),
    "recall": ("Recall", SHARE),
    "f1": ("F1", ".3f"),
    "held_out": ("Held out by", TEXT),
}
COMPARISON_COLUMNS = {
    "cluster": ("Cluster", TEXT),
    "marker": ("Marker", TEXT),
    "contrast": ("Contrast", TEXT),
    "effect": ("Change in median", LEVEL),
    "effect_low": ("95% interval from", LEVEL),
    "effect_high": ("to", LEVEL),
    "p_value": ("p", ".2g"),
    "fdr": ("FDR", ".2g"),
    "n_samples": ("Samples", COUNT),
    "caution": ("Caution", TEXT),
}
ABUNDANCE_COLUMNS = COMPARISON_COLUMNS | {"effect": ("Change in log2 share", LEVEL)}
POPULATION_COLUMNS = {
    "class": ("Known class", TEXT),
    "n_cells": ("Cells", COUNT),
    "cluster": ("Matched cluster", TEXT),
    "precision": ("Precision", SCORE),
    "recall": ("Recall", SCORE),
    "f1": ("F1", SCORE),
}
CALIBRATION_COLUMNS = {
    "low": ("Confidence from", ".1f"),
    "high": ("to", ".1f"),
    "n_cells": ("Cells", COUNT),
    "mean_confidence": ("Mean confidence", SCORE),
    "share_right": ("Share that is right", SCORE),
}
SCORE_COLUMNS = {"name": ("Score", TEXT), "value": ("Value", ".3f"), "meaning": ("Meaning", TEXT)}
SCORES = {
    "gap": ("Gap", "How much tighter the clusters are than in data with no structure"),
    "gap_se": ("Standard error of the gap", "From the simulated reference sets alone"),
    "gap_one_cluster": ("Gap of one cluster", "About what shuffled labels would score"),
    "overlap_index": ("Overlap Index", "Mean of the clusters; 1 is fully apart"),
    "weighted_overlap_index": ("Weighted Overlap Index", "The same, weighted by size"),
    "ari": ("Adjusted Rand index", "Agreement with the known classes; 0 is chance, 1 is perfect"),
    "ami": ("Adjusted mutual information", "Likewise, but less ruled by large classes"),
    "mean_f1": ("Mean F1", "Every known class counts the same, however rare"),
    "clustering_accuracy": ("Accuracy", "Cells in the cluster that is matched to their class"),
    "purity": ("Purity", "Cells of their cluster's commonest class"),
    "calibration_error": ("Calibration error", "Mean gap between confidence and being right"),
}


@dataclass(frozen=True)
class Table:
    headings: list[str]
    is_number: list[bool]
    rows: list[list[str]]
    n_left_out: int  # rows


def page_tables(report: AuditTables) -> dict[str, Table]:
    """Those that the audit has the data for, by name."""
    clusters = report.clusters.assign(
        percent=100 * report.clusters["size"] / report.clusters["size"].sum()
    )
    scores = [
        {"name": name, "value": report.scores[key], "meaning": meaning}
        for key, (name, meaning) in SCORES.items()
        if key in report.scores
    ]
    medians = islice(report.medians.items(), MOST_MARKERS)
    tables = {
        "clusters": _select(clusters.rename_axis("cluster").reset_index(), CLUSTER_COLUMNS),
        "scores": _select(pd.DataFrame(scores), SCORE_COLUMNS),
        "medians": _table(
            [("Cluster", TEXT, clusters.index)] + [(name, LEVEL, part) for name, part in medians]
        ),
    }
    if left_out := report.recipe and check_recipe(report.recipe)["left_out"]:
        channels = [", ".join(names) for names in left_out.values()]
        tables["left_out"] = _table([("Why", TEXT, list(left_out)), ("Channels", TEXT, channels)])
    if report.findings is not None and len(report.findings):
        tables["all_findings"] = _select(report.findings, FINDING_COLUMNS)
    if report.merges is not None and len(report.merges):
        tables["merges"] = _select(report.merges, MERGE_COLUMNS)
    sheet = {"sample": ("Sample", TEXT)}
    if report.metadata is not None:
        sheet |= {name: (name, TEXT) for name in report.metadata.columns}
        tables["metadata"] = _select(report.metadata.reset_index(), sheet)
        sheet.pop("file", None)  # which is long, and has its short name
    if report.samples is not None:
        tables["samples"] = _select(report.samples, sheet | SAMPLE_COLUMNS)
    if report.validation is not None:
        tables["validation"] = _select(report.validation, VALIDATION_COLUMNS)
        if report.samples is not None:
            tables["errors"] = _errors(report.samples)
    if (flagged := report.flagged) is not None:
        shares = {kind: 100 * flagged[f"n_{kind}"] / flagged["n_events"] for kind in KINDS[1:]}
        shown = flagged if flagged["note"].any() else flagged.drop(columns="note")
        tables["flagged"] = _select(shown.assign(**shares), sheet | FLAGGED_COLUMNS)
    if (comparison := report.comparison) is not None:
        for name, table, columns in (
            ("compared_abundance", comparison.abundance, ABUNDANCE_COLUMNS),
            ("compared_markers", comparison.markers, COMPARISON_COLUMNS),
        ):
            tables[name] = _select(table.sort_values("p_value", kind="stable"), columns)
    if report.populations is not None:
        populations = report.populations.rename_axis("class").reset_index()
        tables["populations"] = _select(populations, POPULATION_COLUMNS)
    if report.calibration is not None:
        tables["calibration"] = _select(report.calibration, CALIBRATION_COLUMNS)
    return tables


def _errors(samples: pd.DataFrame) -> Table:
    """Samples by clusters. Every sample has a row for each cluster, in one order."""
    by_cluster = samples.groupby("cluster", sort=False)["expected_error"]
    columns = [(name, SHARE, errors) for name, errors in islice(by_cluster, MOST_MARKERS)]
    return _table([("Sample", TEXT, samples["sample"].unique()), *columns])


def _select(frame: pd.DataFrame, columns: dict[str, tuple[str, str]]) -> Table:
    return _table([(*columns[name], frame[name]) for name in columns if name in frame])


def _table(columns: list[tuple[str, str, Any]]) -> Table:
    """Each column is a heading, a format and the values."""
    headings, kinds, values = zip(*columns, strict=True)
    texts = map(_texts, kinds, values)
    return Table(
        [printable(heading) for heading in headings],
        [kind != TEXT for kind in kinds],
        [list(row) for row in zip(*texts, strict=True)],
        max(len(values[0]) - MOST_ROWS, 0),
    )


def _texts(kind: str, values: Iterable[Any]) -> list[str]:
    def text(value: Any) -> str:
        if pd.isna(value) is True:  # a label may be a tuple
            return "\N{EN DASH}"
        return printable(value) if kind == TEXT else format(value, kind)

    return [text(value) for value in islice(values, MOST_ROWS)]
