"""What is amiss with a clustering, in sentences, the worst first."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from clustertrust._utils.labels import UNASSIGNED, Labels
from clustertrust._utils.seeds import stream
from clustertrust.toc.assignments import Assignments
from clustertrust.toc.states import ESCAPE
from clustertrust.workflows.audit.differences import marker_ranges
from clustertrust.workflows.audit.findings import clusters, samples
from clustertrust.workflows.audit.findings.finding import finding_table
from clustertrust.workflows.audit.result import Audit

FINDINGS_STREAM = 101  # apart from TOC's and the preview's


def add_findings(
    report: Audit,
    values: np.ndarray,
    assignments: Assignments,
    by_sample: Labels | None,
    sheet: pd.DataFrame | None,
    misfits: Mapping[Any, str] | None = None,
) -> Audit:
    """`report` with its findings, from the cells that it describes and their samples.

    `sheet` is from `read_metadata`, and `misfits` names the samples that `describe_misfit` faulted.
    """
    rng, codes = stream(report.seed, FINDINGS_STREAM), assignments.labels
    ranges = marker_ranges(values, report.settings["standardize"])
    inlier_codes = np.where(assignments.states == ESCAPE, UNASSIGNED, codes)
    found = [
        *clusters.lumped(report, values, inlier_codes, ranges, rng),
        *clusters.outliers(report),
        *clusters.cut_in_two(report),
    ]
    if by_sample is not None and report.samples is not None and report.samples["n_cells"].any():
        counts = samples.Counts.of(report.samples, len(report.clusters), sheet)
        medians = report.medians.to_numpy()[:, : len(ranges)]
        residuals = samples.sample_residuals(values, codes, by_sample, medians, ranges, rng)
        splits = [*samples.batch(report, counts, ranges)]
        told = {code for one in splits for code in (one.cluster, one.other)}
        # The pair, or else the single sample, says more of a cluster than its batch does.
        others = [*samples.one_batch(report, counts), *samples.one_sample(report, counts)]
        found += [
            *splits,
            *{one.cluster: one for one in others if one.cluster not in told}.values(),
        ]
        found += samples.drift(report, counts, residuals, misfits or {})
    return replace(report, findings=finding_table(found, report.clusters.index))
