"""`run_cohort`: check the request, fit on a sample, label every file and write the results."""

import os
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast

import pandas as pd
from pandas.api.types import union_categoricals
from sklearn.base import clone

from clustertrust._utils.devices import check_device
from clustertrust._utils.markers import state_table
from clustertrust._utils.matrix import MAX_CELLS, check_matrix
from clustertrust._utils.messages import Message, Option, name_list
from clustertrust._utils.options import check_count, check_flag
from clustertrust._utils.samples import check_samples
from clustertrust._utils.seeds import check_seed
from clustertrust.io.fcs.cleaning import Clean
from clustertrust.io.fcs.cleanup_record import describe_flagged, flagged_table, preview_table
from clustertrust.io.fcs.header import FcsFile, check_files
from clustertrust.io.fcs.key import KEY, write_key
from clustertrust.io.fcs.listing import PathLike, Paths
from clustertrust.io.fcs.planning import Plan, plan_reading
from clustertrust.io.fcs.sources import Sources
from clustertrust.io.fcs.writing import copy_paths
from clustertrust.io.flowjo.reading import gate_files
from clustertrust.io.output_folder import staged_results
from clustertrust.io.sample_sheet import read_metadata
from clustertrust.io.sheets import Sheet
from clustertrust.io.spreadsheets import write_csv
from clustertrust.plot.tables import sample_matrix
from clustertrust.preprocessing.recipe import Cofactor, check_same_recipe, require_recipe
from clustertrust.toc.estimator import TOC, load
from clustertrust.toc.settings import MAX_CLUSTERS, check_settings
from clustertrust.toc.tables import PERCENT_COLUMNS, percentages
from clustertrust.workflows.audit import Audit
from clustertrust.workflows.audit.describing import describe
from clustertrust.workflows.audit.findings import add_findings
from clustertrust.workflows.audit.metadata import add_metadata
from clustertrust.workflows.cohort.alignment import align_cohort
from clustertrust.workflows.cohort.comparison import add_comparison, plan_comparison
from clustertrust.workflows.cohort.files import Screening, draw_sample, label_files, screen_files

COPIES, FLAGGED = "labelled", "flagged.csv"
MODEL, CLUSTERS, SAMPLES, REPORT = "model.ct", "clusters.csv", "samples.csv", "report.html"
FINDINGS, MERGES = "findings.csv", "merges.csv"
COUNTS, MEDIANS = "counts.csv", "medians.csv"
COMPARED = {"abundance": "compared_abundance.csv", "markers": "compared_markers.csv"}


@dataclass(frozen=True, eq=False, repr=False)
class Cohort:
    """The result of `run_cohort`.

    Attributes
    ----------
    model : TOC
        Fitted. Its per-cell attributes are those of the cells that it was fitted on.
    report : Audit
        The audit of the sample, whose `cells` are the model's results for it. Sizes, shares of
        the states, and counts and medians per sample are those of all cells.
    files : list of str
        What was written.
    """

    model: TOC
    report: Audit
    files: list[str]

    @property
    def clusters(self) -> pd.DataFrame:
        """A row for each of the model's clusters, as in clusters.csv."""
        return self.report.clusters

    @property
    def samples(self) -> pd.DataFrame:
        """A row per sample and cluster, as in samples.csv."""
        return self.report.samples

    def __repr__(self) -> str:
        return f"{self.report.note}\n{self.report!r}"


def run_cohort(
    paths: Paths,
    folder: PathLike | None = None,
    *,
    model: TOC | PathLike | None = None,
    sample_size: int = 500_000,
    markers: Iterable[str] | None = None,
    transform: str | None = None,
    cofactor: Cofactor | None = None,
    compensate: bool | Sheet | None = None,
    copies: bool = True,
    verbose: bool = True,
    panel: Sheet | None = None,
    clean: Clean | None = None,
    dataset: int | None = None,
    offsets: str | None = None,
    gates: PathLike | None = None,
    populations: Iterable[str] | None = None,
    metadata: Sheet | None = None,
    compare: str | None = None,
    paired_by: str | None = None,
    adjust_for: str | Iterable[str] | None = None,
    reference: Any = None,
    align: bool = True,
) -> Cohort:
    """Fit on a sample drawn evenly across FCS files, then label every cell, file by file.

    Parameters
    ----------
    paths : path or list of paths
        FCS files, or their folders.
    folder : path, optional
        Where to write report.html, findings.csv, merges.csv, clusters.csv, samples.csv, counts.csv,
        medians.csv, flagged.csv, model.ct and labelled/*.fcs. They appear together at the end. They
        replace those of an earlier run on the same files, or on some of them, and nothing else. Its
        files that are not replaced move to earlier/.
        model.ct holds real cells and sample names: see `TOC.save` for a form to share.
    model : TOC or path, optional
        An unfitted `TOC` gives the settings, seed and device, and is left unfitted. The default is
        ``TOC()``. A fitted one, or its file, is applied as it is, with its own recipe.
    gates : path, optional
        A FlowJo workspace that gates some of the files. The model learns its populations from
        those, and labels all files with them.
    populations : list of str, optional
        The gates to learn, as for `read_gates`.
    metadata : DataFrame or path, optional
        A row per file: its "file", with or without ".fcs", a short name in "sample", and columns
        such as "batch" and "condition".
    sample_size : int, default=500000
        The cells held in memory, to fit and audit. A smaller cohort is used whole.
    markers, transform, cofactor, compensate, panel, clean, dataset, offsets
        As for `read_fcs`.
    copies : bool, default=True
        Whether `folder` gets the labelled copies, which are as large as the files.
    verbose : bool, default=True
        Print to standard error how the files are read.
    align : bool, default=True
        Whether to align the batches of `metadata`, as `read_fcs` does. The groups of `compare` are
        protected as conditions are. A fitted model aligns new batches if its own were aligned.
    compare : str, optional
        The column of `metadata` to test. The result is ``report.comparison``, a section of the
        page, compared_abundance.csv and compared_markers.csv.
    paired_by, adjust_for, reference
        As for `clustertrust.compare`.

    Returns
    -------
    Cohort

    Notes
    -----
    Files go through joblib, so ``with joblib.parallel_config(backend="dask")`` spreads them over
    a cluster, with the same results. Its workers must see `paths` and `folder` where they are here.
    """
    check_flag("copies", copies)
    check_flag("verbose", verbose)
    check_flag("align", align)
    model = _check_model(model)
    files = check_files(paths, dataset=dataset, offsets=offsets)
    n_clusters = 1 if _is_fitted(model) or model.n_clusters == "auto" else int(model.n_clusters)
    fewest = max(2, len(files), n_clusters)
    sample_size = check_count("sample_size", sample_size, low=fewest, high=MAX_CELLS)
    options = {
        "transform": transform,
        "cofactor": cofactor,
        "compensate": compensate,
        "panel": panel,
        "clean": clean,
    }
    sheet = None if metadata is None else read_metadata(metadata, [file.sample for file in files])
    question = plan_comparison(sheet, compare, paired_by, adjust_for, reference)
    plan = _plan(files, model, markers, options)
    gated = _read_gates(gates, populations, plan, model)

    def analyse(targets: dict[str, Path]) -> Cohort:
        aligned = align_cohort(plan, sheet, compare, align, _is_fitted(model))
        cohort = _analyse(aligned, model, gated, sheet, sample_size, targets, verbose)
        return replace(cohort, report=add_comparison(cohort.report, question))

    if folder is None:
        return analyse({})

    folder = Path(folder).expanduser().resolve()
    # Even without copies, since a rerun moves the earlier ones, and those may be the inputs.
    targets = copy_paths(files, folder / COPIES, overwrite=True)
    copy_names = {sample: f"{COPIES}/{path.name}" for sample, path in targets.items() if copies}
    key = [f"{COPIES}/{KEY}"] if copies else []
    flagged = [FLAGGED] if plan.recipe["cleanup"] else []
    compared = {} if question is None else COMPARED
    tables = [FINDINGS, MERGES, CLUSTERS, SAMPLES, COUNTS, MEDIANS, *flagged, *compared.values()]
    names = [*copy_names.values(), *key, MODEL, *tables, REPORT]
    with staged_results(folder, names, [file.path for file in files]) as staging:
        targets = {sample: staging / name for sample, name in copy_names.items()}
        cohort = analyse(targets)
        if copies:
            write_key(staging / COPIES)
        cohort.model.save(staging / MODEL)
        write_csv(cohort.clusters.reset_index(), staging / CLUSTERS)
        write_csv(cohort.samples, staging / SAMPLES)
        # Beside missing values, the numbers of clusters would be written as 21.0.
        write_csv(cast(pd.DataFrame, cohort.report.findings).convert_dtypes(), staging / FINDINGS)
        write_csv(cohort.report.merges, staging / MERGES)
        counts = sample_matrix(cohort.samples, "n_cells").T
        write_csv(counts.reset_index(allow_duplicates=True), staging / COUNTS)
        write_csv(cohort.report.sample_medians, staging / MEDIANS)
        if cohort.report.flagged is not None:
            write_csv(cohort.report.flagged, staging / FLAGGED)
        for part, name in compared.items():
            write_csv(getattr(cohort.report.comparison, part), staging / name)
        cohort.report.to_html(staging / REPORT)
    return replace(cohort, files=[str(folder / name) for name in names])


def _check_model(model: Any) -> TOC:
    """A fitted model, or a fresh one whose seed is settled."""
    if isinstance(model, str | os.PathLike):
        model = load(model)
    model = TOC() if model is None else model
    if not isinstance(model, TOC):
        raise ValueError(f"model must be a TOC or the path of a saved one, not {model!r}.")
    check_device(model.device)
    if _is_fitted(model):
        require_recipe(model.recipe_)
        return model
    check_settings(vars(model))
    if model.n_clusters != "auto":
        check_count("n_clusters", model.n_clusters, high=MAX_CLUSTERS)
    return clone(model).set_params(random_state=check_seed(model.random_state))


def _is_fitted(model: TOC) -> bool:
    return hasattr(model, "model_")


def _plan(
    files: Sequence[FcsFile], model: TOC, markers: Iterable[str] | None, options: dict[str, Any]
) -> Plan:
    if not _is_fitted(model):
        return plan_reading(files, markers=markers, **options)
    if markers is not None:
        raise ValueError(
            Message("A fitted model reads its own markers, so leave out ", Option("markers"), ".")
        )
    plan = plan_reading(files, recipe=model.recipe_, **options)
    try:
        check_same_recipe(plan.recipe, model.recipe_)
    except ValueError:
        raise ValueError(
            Message(
                "The model was fitted on another scale, so leave out ",
                Option("transform"),
                " and ",
                Option("cofactor"),
                ".",
            )
        ) from None
    return plan


def _read_gates(
    gates: PathLike | None, populations: Iterable[str] | None, plan: Plan, model: TOC
) -> dict[str, pd.Categorical]:
    """The population of each event of each gated file."""
    if gates is None:
        if populations is not None:
            raise ValueError(
                Message(Option("populations"), " has no use without ", Option("gates"), ".")
            )
        return {}
    if _is_fitted(model):
        raise ValueError(
            Message("A fitted model is applied as it is, so leave out ", Option("gates"), ".")
        )
    return gate_files(gates, [reading.file for reading in plan.readings], populations)


def _learn_gates(
    model: TOC,
    gated: dict[str, pd.Categorical],
    plan: Plan,
    screenings: dict[str, Screening],
    size: int,
) -> None:
    readings = [reading for reading in plan.readings if reading.file.sample in gated]
    cells = draw_sample(
        replace(plan, readings=readings), screenings, size, check_seed(model.random_state)
    )
    events = cells.index.to_frame(index=False).groupby("sample", sort=False)["event"]
    model.fit(cells, union_categoricals([gated[name][own.to_numpy()] for name, own in events]))


def _analyse(
    plan: Plan,
    model: TOC,
    gated: dict[str, pd.Categorical],
    sheet: pd.DataFrame | None,
    sample_size: int,
    targets: dict[str, Path],
    verbose: bool,
) -> Cohort:
    if verbose:
        print(plan.report, file=sys.stderr)
    screenings = screen_files(plan)
    flagged = None
    if plan.recipe["cleanup"]:
        flagged = flagged_table(plan, {sample: own.counts for sample, own in screenings.items()})
        if verbose:
            print(describe_flagged(flagged), file=sys.stderr)
    if gated:
        _learn_gates(model, gated, plan, screenings, sample_size)
    was_fitted = _is_fitted(model)
    seed = model.seed_ if was_fitted else check_seed(model.random_state)
    sample = draw_sample(plan, screenings, sample_size, seed)
    cells = check_matrix(sample)
    if was_fitted:
        assignments = model.model_.predictor.predict(cells.values, model.device)
    else:
        assignments = model.fit(sample).model_.assignments
    report = describe(model.model_, cells, assignments, state_table(sample))
    Sources.of_table(sample).mark(report.cells)
    state_counts, samples, medians, misfits = label_files(
        model.model_.predictor, model.device, plan, targets
    )

    report.clusters["size"] = state_counts.sum(axis=1)
    report.clusters[PERCENT_COLUMNS] = percentages(state_counts)
    note = _note(len(report.cells), int(state_counts.sum()), plan, len(gated), was_fitted)
    preview = preview_table(plan.cleanup_preview)
    report = replace(report, alignment_preview=plan.alignment_preview)
    report = replace(report, flagged=flagged, cleanup_preview=preview, recipe=dict(plan.recipe))
    report = replace(report, samples=samples, sample_medians=medians, note=note)
    by_sample = check_samples(None, cells)
    report = add_findings(report, cells.values, assignments, by_sample, sheet, misfits)
    return Cohort(model, add_metadata(report, sheet), [])


def _note(n_sampled: int, n_cells: int, plan: Plan, n_gated: int, was_fitted: bool) -> str:
    n_files = len(plan.readings)
    cohort = f"all {n_cells:,} cells of {n_files:,} file{'s' * (n_files > 1)}"
    if n_gated:
        origin = f"TOC learned the gates that {n_gated:,} of the files have, and labelled {cohort}."
    elif was_fitted:
        origin = f"A TOC model that was fitted earlier labelled {cohort}."
    elif n_sampled == n_cells:
        origin = f"TOC clustered {cohort}."
    else:
        origin = f"TOC was fitted on a sample, and then labelled {cohort}."
    if empty := [file.sample for file in plan.files if not file.n_events]:
        origin += f" There are no events in {name_list(empty, most=5)}."
    if n_sampled == n_cells:
        return origin
    return (
        f"{origin} Counts and percentages are those of all cells. The clusters' medians, scores "
        f"and verdicts come from a sample of {n_sampled:,} cells, drawn evenly across the files."
    )
