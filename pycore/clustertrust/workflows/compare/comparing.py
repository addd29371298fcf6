"""`compare`: gather an audit's numbers by sample, test them, and lay out the answers."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from clustertrust._compute.shared_context import restore_warning_filters
from clustertrust._utils.messages import Message, Option, name_list, warn
from clustertrust.io.sample_sheet import SHORT_NAME, read_metadata
from clustertrust.io.sheets import Sheet
from clustertrust.plot.tables import (
    MEDIAN_SUFFIX,
    SIGNIFICANT,
    AuditTables,
    ComparisonTables,
    check_report,
    sample_matrix,
)
from clustertrust.workflows.compare import cautions
from clustertrust.workflows.compare.design import Design, Question, check_question, make_design
from clustertrust.workflows.compare.models import (
    MIN_CELLS,
    Estimates,
    false_discovery_rate,
    fit_abundance,
    fit_medians,
)

KEYS = ["sample", "cluster"]
MOST_ROWS_PRINTED = 10


class Comparison(ComparisonTables):
    """The result of `compare`.

    Attributes
    ----------
    abundance : DataFrame
        A row per "cluster" and "contrast", such as "ICU vs ward" or "per unit of dose". The
        "effect" is the log2 fold change in the cluster's share of a sample, with a 95% interval
        from "effect_low" to "effect_high", a "p_value", and the table's false discovery rate
        "fdr". "n_samples" took part. "caution" says why there is no test, or why a difference
        with a p-value below 0.05 may mislead, and is otherwise empty.
    markers : DataFrame
        The same for each "cluster", "marker" and "contrast". The effect is a difference in
        medians, in the data's units.
    samples : DataFrame
        What was tested, a row per "sample" and "cluster": the sample's "value" in the compared
        column, its "pair", "n_cells", "percent" and each "<marker>_median".
    column : str
    method : str
        What was done, in words.
    """

    def __repr__(self) -> str:
        parts = [self.method]
        for name, table in (("abundance", self.abundance), ("marker medians", self.markers)):
            n_found, n_tests = (table["fdr"] < SIGNIFICANT).sum(), table["fdr"].count()
            parts.append(
                f"Tests of {name}: {n_found} of {n_tests} have an FDR below {SIGNIFICANT}."
            )
            if n_tests:
                first = table.nsmallest(MOST_ROWS_PRINTED, "p_value").drop(columns="n_samples")
                parts.append(first.to_string(index=False, float_format="{:.3g}".format))
        return "\n\n".join(parts)


def compare(
    report: Any,
    column: str,
    paired_by: str | None = None,
    adjust_for: str | Iterable[str] | None = None,
    *,
    reference: Any = None,
    metadata: Sheet | None = None,
) -> Comparison:
    """Test each cluster's abundance, and each marker's median within it, against a sample sheet.

    The sample is the unit, never the cell. Samples with a missing value or no cells are left out,
    with a warning. Too few samples, or a confounded design, is an error.

    Parameters
    ----------
    report : Audit or Cohort
        With samples.
    column : str
        The column of the sample sheet to test. Each group is compared with the reference. Numbers
        of three or more values are tested for a linear trend.
    paired_by : str, optional
        The column that says which samples are from one donor, who is then compared with
        themself. A donor's samples of one group are pooled, so they count once.
    adjust_for : str or list of str, optional
        Covariates, such as "batch" or "age". Numbers enter as a linear term.
    reference : optional
        The group to compare the others with. The default is the first category, or else the first
        in sorted order. With it, numbers are groups too.
    metadata : DataFrame or path, optional
        A sample sheet, in place of the one that `report` has.

    Returns
    -------
    Comparison
    """
    report = check_report(getattr(report, "report", report))
    if report.samples is None:
        raise ValueError(
            Message("This audit has no samples to compare. Pass ", Option("samples"), " to audit.")
        )
    sheet = report.metadata
    if metadata is not None:
        sheet = read_metadata(metadata, report.samples["sample"].unique()).drop(columns=SHORT_NAME)
    if sheet is None:
        raise ValueError(
            Message("A comparison needs a sample sheet. Pass ", Option("metadata"), ".")
        )
    question = check_question(sheet, column, paired_by, adjust_for, reference, "column")
    return answer(report, sheet, question)


@restore_warning_filters
def answer(report: AuditTables, sheet: pd.DataFrame, question: Question) -> Comparison:
    """The comparison, for an audit with samples and a sheet that is indexed by them."""
    n_cells = sample_matrix(report.samples, "n_cells")
    if len(empty := n_cells.index[n_cells.sum(axis=1) == 0]):
        warn(f"Left out of the comparison, with no cells: {name_list(empty, most=10)}.")
    design = make_design(sheet.loc[n_cells.index.drop(empty)], question)
    with_batches = cautions.batch_design(design, sheet, question)
    points = _points(report, design, sheet, question)
    markers = pd.Index(points.columns[points.columns.str.endswith(MEDIAN_SUFFIX)], name="marker")
    clusters, contrasts = n_cells.columns, _contrasts(design, question)
    counts = design.pool(n_cells, "sum")
    n_confident = design.pool(sample_matrix(report.samples, "n_confident"), "sum")

    fit = partial(fit_abundance, counts)
    estimates = fit(design)
    abundance = _table(
        [clusters, contrasts],
        estimates,
        len(counts),
        {
            cautions.DOUBTFUL: cautions.fades(
                estimates.effect, fit_abundance(n_confident, design).effect
            ),
            **cautions.batch_cautions(estimates.effect, fit, with_batches),
        },
        report,
    )

    by_sample = points[markers].to_numpy().reshape(len(design.values), len(clusters) * len(markers))
    medians = design.pool(pd.DataFrame(by_sample, design.values.index), "mean")
    medians = medians.reshape(len(counts), len(clusters), len(markers))
    fit = partial(fit_medians, medians, counts)
    estimates = fit(design)
    is_doubtful = n_confident.sum(axis=0) < cautions.LEAST_KEPT * counts.sum(axis=0)
    marker_table = _table(
        [clusters, markers.str.removesuffix(MEDIAN_SUFFIX), contrasts],
        estimates,
        np.isfinite(medians).sum(axis=0)[..., None],
        {
            cautions.DOUBTFUL: is_doubtful[:, None, None],
            **cautions.batch_cautions(estimates.effect, fit, with_batches),
        },
        report,
    )
    return Comparison(abundance, marker_table, points, question.column, _method(design, question))


def _points(
    report: AuditTables, design: Design, sheet: pd.DataFrame, question: Question
) -> pd.DataFrame:
    """`Comparison.samples`, with the same clusters in the same order for each sample."""
    values = design.values
    counts = _by_sample_and_cluster(report.samples)
    grid = pd.MultiIndex.from_product([values.index, counts.index.unique("cluster")], names=KEYS)
    points = counts[["n_cells", "percent"]].reindex(grid)
    if report.sample_medians is not None:  # R may have stored the audit before it had them
        medians = _by_sample_and_cluster(report.sample_medians)
        medians = medians[report.medians.columns + MEDIAN_SUFFIX].reindex(grid)
        points = pd.concat([points, medians.where(points["n_cells"] >= MIN_CELLS)], axis=1)
    pairs = sheet[question.paired_by] if design.is_paired else pd.Series(np.nan, values.index)
    about = pd.DataFrame({"value": values, "pair": pairs.reindex(values.index)})
    about = about.reindex(grid.get_level_values("sample")).set_axis(grid)
    return pd.concat([about, points], axis=1).reset_index().infer_objects()


def _by_sample_and_cluster(table: pd.DataFrame) -> pd.DataFrame:
    return table.astype(dict.fromkeys(KEYS, object)).set_index(KEYS)


def _contrasts(design: Design, question: Question) -> pd.Index:
    if not design.has_groups:
        return pd.Index([f"per unit of {question.column}"], name="contrast")
    reference, *groups = design.values.cat.categories
    return pd.Index([f"{group} vs {reference}" for group in groups], name="contrast")


def _table(
    keys: list[pd.Index],
    estimates: Estimates,
    n_samples: Any,
    suspicions: dict[str, np.ndarray],
    report: AuditTables,
) -> pd.DataFrame:
    """A row for each entry of `estimates`, whose axes are `keys`."""

    def column(values: Any) -> np.ndarray:
        return np.broadcast_to(values, estimates.effect.shape).ravel()

    table = pd.MultiIndex.from_product(keys).to_frame(index=False)
    table = table.assign(**{name: column(part) for name, part in estimates._asdict().items()})
    p_values, has_effect = column(estimates.p_value), ~np.isnan(column(estimates.effect))
    suspicions = {text: column(holds) for text, holds in suspicions.items()}
    suspicions |= cautions.finding_cautions(report.findings, table["cluster"])
    texts = cautions.join_cautions(
        {
            "not tested: too few samples have enough cells": ~has_effect,
            "not tested: no variation": has_effect & np.isnan(p_values),
            **{text: holds & (p_values < SIGNIFICANT) for text, holds in suspicions.items()},
        }
    )
    return table.assign(
        fdr=false_discovery_rate(p_values),
        n_samples=column(n_samples),
        caution=pd.Series(texts, dtype=str),
    )


def _method(design: Design, question: Question) -> str:
    values, name = design.values, question.column
    if design.has_groups:
        sizes = ", ".join(f"{group}: {n}" for group, n in values.value_counts(sort=False).items())
        text = f"{len(values)} samples were compared by {name} ({sizes})"
    else:
        text = f"{len(values)} samples were tested for a linear trend along {name}"
    if design.is_paired:
        text += f", paired by {question.paired_by}"
    if question.adjust_for:
        text += f", adjusted for {' and '.join(question.adjust_for)}"
    if len(design.tested) < len(values):
        text += f". Those with the same {question.paired_by} and {name} were pooled"
    return (
        f"{text}. Each cluster's log2 share of a sample, and each marker's median in samples with "
        f"at least {MIN_CELLS} of the cluster's cells, were fitted by weighted least squares and "
        "given t-tests. Each table has its own Benjamini-Hochberg false discovery rate."
    )
