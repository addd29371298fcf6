"""The page's sentences: what was found, and how."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from clustertrust.io.fcs.aligning import describe_alignment
from clustertrust.io.fcs.cleanup_record import describe_flagged
from clustertrust.plot.numbers import state_shares
from clustertrust.plot.style import STATE_NAMES, printable
from clustertrust.plot.tables import AuditTables
from clustertrust.preprocessing.alignment.fitting import describe_apart
from clustertrust.preprocessing.alignment.record import AlignmentRecord, batches_apart, no_alignment
from clustertrust.preprocessing.cleanup.gates import WHAT, describe_gate
from clustertrust.preprocessing.recipe import NONE, check_recipe

MOST_OF_A_KIND, MOST_NAMED, MOST_MARKERS = 3, 8, 200
GATES_METHOD = (
    " Named populations and their confidence come instead from a neural network that was trained "
    "on gated cells, and calibrated on held-out ones."
)


def headline_figures(report: AuditTables) -> dict[str, str]:
    """The few numbers at the top, by caption."""
    sizes = report.clusters["size"]
    figures = {"Cells": f"{sizes.sum():,}", "Clusters": f"{len(sizes):,}"}
    figures["Markers"] = f"{len(report.markers):,}"
    if report.samples is not None:
        figures["Samples"] = f"{report.samples['sample'].nunique():,}"
    shares = np.average(state_shares(report.clusters), axis=0, weights=sizes)
    return figures | dict(zip(STATE_NAMES.values(), map("{:.1f}%".format, shares), strict=True))


def leading_findings(table: pd.DataFrame | None) -> list[str]:
    """The worst few of each kind, and a count of the rest."""
    if table is None:
        return ["An earlier release made this audit, so it has verdicts and no findings."]
    leading = table.groupby("kind", sort=False, observed=True).head(MOST_OF_A_KIND)
    sentences = [printable(text) for text in leading["text"]]
    if len(rest := table["kind"].drop(leading.index).astype(str).value_counts(sort=False)):
        counts = ", ".join(f"{count:,} {kind}" for kind, count in rest.items())
        sentences.append(f"The table of findings has more: {counts}.")
    return sentences or ["There are no findings."]


def findings(report: AuditTables) -> list[str]:
    """What to look at first."""
    clusters, least = report.clusters, report.settings["min_confidence"]
    doubtful = clusters.index[clusters["median_confidence"] < least]
    sentences = leading_findings(report.findings)
    if len(clusters) == 1:
        sentences.append("There is one cluster, so confidence says only how typical a cell is.")
    if len(doubtful):
        count = f"{len(doubtful):,} of {len(clusters):,} clusters"
        sentences.append(f"Median confidence is below {least:g} in {count}: {_listed(doubtful)}.")
    elif len(clusters) > 1:
        sentences.append(f"Every cluster has a median confidence of at least {least:g}.")
    if apart := describe_apart(batches_apart(_alignment_record(report))):
        sentences.append(printable(apart))
    if report.n_unlabelled:
        sentences.append(f"Cells left out for want of a cluster: {report.n_unlabelled:,}.")
    return sentences


def methods(report: AuditTables) -> str:
    """A paragraph to paste into a paper."""
    settings = report.settings
    versions = [f"{name} {number}" for name, number in report.versions.items()]
    scaled = ", each scaled to unit variance" if settings["standardize"] else ""
    state = _listed(report.state_markers, most=MOST_MARKERS)
    state = f"These state markers were summarised, and not clustered: {state}. " if state else ""
    preparation = f"{_preparation(report.recipe)} {cleanup(report)}".strip()
    preparation = f"{preparation} {alignment(report)}".strip()
    cake = f" CAKE scores come from {settings['n_runs']} runs." if settings["n_runs"] else ""
    gates = "" if report.validation is None else GATES_METHOD
    return (
        f"The clustering was audited with {versions[0]} ({', '.join(versions[1:])}), with seed "
        f"{report.seed} on device {settings['device']}. {preparation} Distances "
        f"are Euclidean over these markers{scaled}: {_listed(report.markers, most=MOST_MARKERS)}. "
        f"{state}States and confidence come from Trust Orbit Computation (TOC), on a graph of "
        f"{settings['n_neighbors']} nearest neighbours among landmark cells (n_landmarks = "
        f"{settings['n_landmarks']:,}). A cell counts as confident from "
        f"{settings['min_confidence']:g}. Separation was scored by the Overlap Index and the gap "
        "statistic. Two clusters were said to look like one population if they touch in the graph, "
        "the density of cells does not dip between them, and no marker's medians differ clearly. "
        "A cluster was said to look like two if its density dips along a marker or a principal "
        f"axis.{cake}{gates}"
    )


def cleanup(report: AuditTables) -> str:
    """Which events were left out before clustering, if that step was on."""
    gates = check_recipe(report.recipe)["cleanup"] if report.recipe else {}
    if not gates:
        return ""
    rules = [
        f"{WHAT[step]} ({describe_gate(step, gate)})"
        for step, gate in gates.items()
        if gate["score"]
    ]
    sentences = [f"Events were left out as {'; '.join(rules)}."] if rules else []
    if unclear := [WHAT[step] for step, gate in gates.items() if not gate["score"]]:
        sentences.append(f"The cohort showed no clear gate for {' or '.join(unclear)}.")
    if report.flagged is not None:
        if n_own := np.count_nonzero(report.flagged["note"]):
            sentences.append(f"Files whose own events called for other gates: {n_own:,}.")
        sentences.append(describe_flagged(report.flagged))
    return printable(" ".join(sentences))


def alignment(report: AuditTables) -> str:
    """Which batches were aligned, and which could not be."""
    return printable(describe_alignment(_alignment_record(report)))


def _alignment_record(report: AuditTables) -> AlignmentRecord:
    return check_recipe(report.recipe)["alignment"] if report.recipe else no_alignment()


def _preparation(stored: dict[str, Any] | None) -> str:
    if stored is None:
        return "Values were used as given: any transform was applied beforehand."
    recipe = check_recipe(stored)
    if recipe["raw"]:
        return "Values were used as stored in the FCS files, with no compensation or transform."
    if not recipe["compensation"] or recipe["compensated"] == NONE:
        compensation = "not compensated"
    elif recipe["spillover"]["channels"]:
        compensation = "compensated with one given spillover matrix"
    else:
        compensation = "compensated with each file's spillover matrix where one was still to apply"
    if recipe["transform"] == "none":
        return f"Values from the FCS files were {compensation}, and no transform was applied."
    groups = defaultdict(list)
    for marker, cofactor in recipe["cofactors"].items():
        groups[cofactor].append(marker)
    cofactors = "; ".join(
        f"{cofactor:g} for {_listed(markers, most=MOST_MARKERS)}"
        if groups.keys() - {cofactor}
        else f"{cofactor:g}"
        for cofactor, markers in groups.items()
    )
    origin = " Cofactors were estimated from the spread of each marker's unstained cells."
    origin *= bool(recipe["estimated"])
    unless = ", unless a file was already transformed" if recipe["automatic"] else ""
    return (
        f"Values from the FCS files were {compensation}, and transformed by arcsinh "
        f"(cofactor {cofactors}){unless}.{origin}"
    )


def _listed(names: Iterable[Any], separator: str = ", ", most: int = MOST_NAMED) -> str:
    texts = [printable(name) for name in names]
    rest = f"{separator}and {len(texts) - most:,} more" if len(texts) > most else ""
    return separator.join(texts[:most]) + rest
