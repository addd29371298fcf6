"""What R can ask for: each function calls the public API, and lays its result out for R."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

import clustertrust as ct
from clustertrust._utils.options import check_flag
from clustertrust.io.fcs.sources import ID_COLUMN, Sources
from clustertrust.metrics.overlap.state import label_array
from clustertrust.plot.tables import ComparisonTables
from clustertrust.preprocessing.space import Space, check_same_space, match_components
from clustertrust.r import incoming, outgoing
from clustertrust.r.memory_order import in_order
from clustertrust.r.numbering import TOCFromOne
from clustertrust.r.outgoing import factor, levels_of, with_factors
from clustertrust.report.prose import leading_findings
from clustertrust.toc import model_file

Result = dict[str, Any]

TOC_SCALARS = (
    *("n_clusters", "n_merge", "n_orbit", "n_escape", "n_iter", "n_features_in"),
    *("sigma", "orbit_calibration_flag", "device", "seed", "recipe"),
)
OPTIONS_BY_LABEL = ("kmeans_k", "ballcover_k", "ballcover_radius")

# TOC


def toc_fit(model: TOCFromOne, X: Any, y: Any, samples: Any) -> Result:
    return _toc(model.fit(X, y, samples=samples))


def toc_cut(model: TOCFromOne, n_clusters: Any) -> Result:
    return _toc(model.cut(n_clusters))


def toc_annotate(model: TOCFromOne, X: Any) -> Result:
    table = model.annotate(X)
    return {
        "cells": _cell_table(table, model.clusters_),
        "ids": _ids(table.index),
        **_sources(table),
    }


def toc_predict_proba(model: TOCFromOne, X: Any) -> np.ndarray:
    return model.predict_proba(X)


def toc_expected_error(model: TOCFromOne, X: Any, samples: Any) -> pd.DataFrame:
    table = model.expected_error(X, samples)
    table = with_factors(table, table["sample"].unique(), "sample")
    return with_factors(table, model.clusters_, "cluster")


def toc_save(
    model: TOCFromOne, path: str, names: list[str] | None, events: Any, cell_results: Any
) -> None:
    rows = None if names is None else pd.Index(names)
    rows = rows if events is None else incoming.event_index(events)
    model_file.write(
        path, replace(model.model_, rows=rows), check_flag("cell_results", cell_results)
    )


def toc_load(path: str) -> Result:
    return _toc(TOCFromOne.from_model(model_file.read(path, TOCFromOne.first_number)))


def match_space(new: Space, fitted: Space, found: list[str], markers: list[str]) -> np.ndarray:
    """The names under which a model knows the columns `found`, unless their space is another."""
    check_same_space(new, fitted)
    return match_components(
        pd.DataFrame(columns=found), fitted, pd.Index(markers)
    ).columns.to_numpy(object)


def _toc(model: ct.TOC) -> Result:
    settings = model.get_params() | {"random_state": model.seed_}
    if not isinstance(model.init, str):
        settings["init"] = factor(model.init, model.clusters_)
    arrays = model_file.pack(replace(model.model_, rows=None))  # R keeps the cells' names itself
    space, clusters, cells = model.model_.space, pd.DataFrame({"cluster": model.clusters_}), {}
    if model.model_.has_cells:
        table, clusters = model.annotate(), model.cluster_table().reset_index()
        cells = {"cells": _cell_table(table, model.clusters_), **_sources(table)}
    return {
        **cells,
        "ids": _ids(model.model_.rows),
        "source": None if space is None else vars(space) | {"axes": np.array(space.axes)},
        "clusters": with_factors(clusters, model.clusters_, "cluster"),
        "cluster_centers": model.cluster_centers_,
        "validation": _validation(model.validation_),
        "markers": getattr(model, "feature_names_in_", None),
        **{name: getattr(model, f"{name}_", None) for name in TOC_SCALARS},
        "settings": settings,
        "state": {name: outgoing.opaque(array) for name, array in arrays.items()},
    }


def _validation(table: pd.DataFrame | None) -> pd.DataFrame | None:
    return None if table is None else with_factors(table.reset_index(), table.index, "cluster")


def _cell_table(table: pd.DataFrame, clusters: Any) -> pd.DataFrame:
    table = table.drop(columns=ID_COLUMN, errors="ignore")  # R adds it, since it has the samples
    # With a single cluster, the runner-up is -1.
    runner_up = factor(table["runner_up"], clusters).set_categories([*map(outgoing.text, clusters)])
    return with_factors(table, clusters, "cluster").assign(runner_up=runner_up)


def _sources(table: pd.DataFrame) -> Result:
    sources = Sources.of_table(table)
    return {"file_ids": sources.ids, "file_mode": sources.mode, "sources": sources.to_text()}


def _ids(index: pd.Index | None) -> Result:
    """The names or events of cells that came from a file."""
    if index is None or index.equals(pd.RangeIndex(len(index))):
        return {"names": None, "events": None}
    if index.names == ["sample", "event"]:
        return {"names": None, "events": outgoing.events(index)}
    return {"names": [*map(str, index)], "events": None}


# Ensembles and CAKE


def ensemble(**arguments: Any) -> list[pd.Categorical]:
    return [factor(run) for run in ct.ensemble(**arguments)]


def kmeans_ensemble(**arguments: Any) -> Result:
    runs, centers, summary = ct.kmeans_ensemble(**arguments)
    numbers = range(1, arguments["n_clusters"] + 1)
    return {
        "labels_list": [pd.Categorical.from_codes(run, numbers) for run in runs],
        "centers_list": centers,
        "ensemble_summary": _in_snake_case(summary.assign(Run=summary["Run"] + 1)),
    }


def cake(centers_list: Any, **arguments: Any) -> Result:
    summary = ct.cake(centers_list=_centers_list(centers_list), **arguments)[-1]
    return {"summary": _in_snake_case(summary)}


def cake_with_consensus(centers_list: Any, **arguments: Any) -> Result:
    *_, table, run = ct.cake_with_consensus(centers_list=_centers_list(centers_list), **arguments)
    order = _levels_of_run(arguments["labels_list"], run)
    summary = with_factors(_in_snake_case(table), order, "consensus_label")
    return {"summary": summary, "reference_index": run + 1}


def consensus_labels(labels_list: Any, method: str) -> Result:
    consensus, strength, run = ct.consensus_labels(labels_list, method)
    labels = factor(consensus, _levels_of_run(labels_list, run))
    summary = pd.DataFrame({"consensus_label": labels, "consensus_strength": strength})
    return {"summary": summary, "reference_index": run + 1}


def align_labels(target: Any, source: Any) -> pd.Categorical:
    return factor(ct.align_labels(target, source), levels_of(target))


def pairwise_stability(labels_runs: Any) -> np.ndarray:
    return ct.pairwise_stability(labels_runs)


def sil_samples(centers: Any, **arguments: Any) -> np.ndarray:
    return ct.sil_samples(centers=_centers(centers), **arguments)


def sil_samples_stats(centers_list: Any, **arguments: Any) -> Result:
    mean, std = ct.sil_samples_stats(centers_list=_centers_list(centers_list), **arguments)
    return {"summary": pd.DataFrame({"mean_silhouette": mean, "std_silhouette": std})}


def _centers(given: Result | None) -> pd.DataFrame | None:
    """Centres under their clusters' names, since R's numbers are not row positions."""
    if given is None:
        return None
    return pd.DataFrame(given["values"]).set_axis([*map(incoming.label, given["clusters"])])


def _centers_list(given: list[Result] | None) -> list[Any] | None:
    return None if given is None else [*map(_centers, given)]


def _levels_of_run(runs: Any, run: int) -> Any:
    return levels_of(runs[run]) if isinstance(runs, list) else ()


def _in_snake_case(table: pd.DataFrame) -> pd.DataFrame:
    return table.rename(columns=lambda name: name.lower().replace(" ", "_"))


# The gap and the scores


def gap_statistic(settings: Result, **arguments: Any) -> Any:
    result = ct.SundarTibshiraniGapStatistic(**settings).compute_gap_statistic(**arguments)
    return result[1] if isinstance(result, tuple) else result


def choose_k(**arguments: Any) -> Result:
    return vars(ct.choose_k(**arguments))


def cluster_score(y_true: Any, y_pred: Any) -> Result:
    score = ct.ClusterScore(y_true, y_pred)
    overlaps = with_factors(score.overlaps(), score.classes, "class")
    return {
        "scores": score.to_dict(),
        **{n: getattr(score, n) for n in ("mean_f1", "n_cells", "n_missing", "n_unassigned")},
        "per_class": _per_class(score.per_class(), score.clusters),
        "overlaps": with_factors(overlaps, score.clusters, "cluster"),
    }


def _per_class(table: pd.DataFrame, clusters: Any) -> pd.DataFrame:
    return with_factors(
        with_factors(table.reset_index(), table.index, "class"), clusters, "cluster"
    )


# The Overlap Index


def overlap_learn(method: str, model: Result, X: Any, y: Any) -> Result:
    """The model, after a method that changes it."""
    index = _overlap_index(**model)
    X = in_order(X, "C")  # picking out each label's rows repays the copy
    if method == "add_sample":  # R has no scalars
        y = y[0] if len(y) == 1 else list(y)
    getattr(index, method)(X, y)
    return _overlap(index)


def overlap_resample(method: str, scores: str, model: Result, X: Any, **arguments: Any) -> Result:
    """The mean and the single `scores` of a method that fits many times."""
    index = _overlap_index(**model)
    mean = getattr(index, method)(in_order(X, "C"), **arguments)
    return {"mean": mean, "scores": getattr(index, scores)}


def overlap_predict(model: Result, X: Any) -> np.ndarray:
    return _overlap_index(**model).predict(X) + 1


def overlap_restore(state: Any) -> Result:
    index = _overlap_index(None, state)
    return _overlap(index) | {"settings": index.get_params()}


def _overlap_index(settings: Any, state: Any) -> ct.OverlapIndex:
    if isinstance(state, Mapping) and "labels" in state:
        names = np.array(state["labels"], object).ravel()
        state = {**state, "labels": label_array([*map(incoming.label, names)])}
    if state is not None:
        return ct.OverlapIndex.from_state(state)
    for name in OPTIONS_BY_LABEL:
        if isinstance(settings[name], dict):
            settings[name] = {incoming.label(key): one for key, one in settings[name].items()}
    if settings["exclude_classes"] is not None:
        settings["exclude_classes"] = [*map(incoming.label, settings["exclude_classes"])]
    return ct.OverlapIndex(**settings)


def _overlap(index: ct.OverlapIndex) -> Result:
    classes, state = index.classes_, index.to_state()
    labels = index.summary().reset_index()
    return {
        "index": index.index,
        "weighted_index": index.weighted_index,
        "labels": with_factors(labels, classes, "label", "worst_competitor"),
        "pairs": with_factors(index.pair_table(), classes, "label", "competitor"),
        "prototype_labels": factor(classes[state["owners"]], classes),
        "under_prototyped_labels": np.fromiter(index.under_prototyped_labels_, object),
        "n_missing": index.n_missing_,
        "seed": index.seed_,
        "state": state,
    }


# FCS files and simulated data


def read_fcs(**arguments: Any) -> Result:
    return _cells(ct.read_fcs(**arguments, verbose=False))


def align_batches(cells: Any, events: pd.DataFrame | None, **arguments: Any) -> Result:
    if events is not None:
        cells.index = incoming.event_index(events)
    aligned = ct.align_batches(cells, **arguments)
    attrs = getattr(aligned, "attrs", {})
    return {"values": np.asarray(aligned, np.float64)} | {
        name: attrs.get(name) for name in ("recipe", "fingerprint")
    }


def flag_events(**arguments: Any) -> pd.DataFrame:
    kinds = ct.flag_events(**arguments)
    return outgoing.events(kinds.index).assign(kind=kinds.array)


def write_fcs(table: pd.DataFrame, sources: str | None, **arguments: Any) -> list[Any]:
    table.attrs["sources"] = sources
    if {"sample", "event"} <= set(table):  # or the core says what is missing
        table = table.set_axis(incoming.event_index(table))
    return ct.write_fcs(table=table, **arguments)


def read_gates(**arguments: Any) -> pd.DataFrame:
    gates = ct.read_gates(**arguments)
    return outgoing.events(gates.index).assign(gate=gates.array)


def simulate_cytometry(**arguments: Any) -> Result:
    cells, truth = ct.datasets.simulate_cytometry(**arguments)
    return _cells(cells) | {"truth": truth}


def simulate_fcs(**arguments: Any) -> pd.DataFrame:
    truth = ct.datasets.simulate_fcs(**arguments)
    return outgoing.events(truth.index).assign(truth=truth.array)


def _cells(cells: pd.DataFrame) -> Result:
    return {
        "events": outgoing.events(cells.index),
        "values": in_order(cells, "F"),
        **cells.attrs,
    }


# The audit and cohorts


def audit(X: Any, **arguments: Any) -> Result:
    return _audit(ct.audit(in_order(X, "C"), **arguments))


def audit_to_html(report: ct.Audit, path: str, title: str) -> Any:
    return report.to_html(path, title=title)


def compare(**arguments: Any) -> Result:
    return _comparison(ct.compare(**arguments))


def run_cohort(**arguments: Any) -> Result:
    cohort = ct.run_cohort(**arguments)
    return {
        "model": _toc(cohort.model),
        "report": _audit(cohort.report),
        "ids": _ids(cohort.report.cells.index),
        "files": np.array(cohort.files, object),
    }


def _audit(report: ct.Audit) -> Result:
    order, samples, populations = report.clusters.index, report.samples, report.populations
    lineages = report.clusters["lineage"]
    clusters = report.clusters.assign(lineage=lineages - lineages.min() + TOCFromOne.first_number)
    if samples is not None:
        samples = with_factors(samples, samples["sample"].unique(), "sample")
    return (
        vars(report)
        | _sources(report.cells)
        | {
            "cells": _cell_table(report.cells, order),
            "clusters": with_factors(clusters.reset_index(), order, "cluster", "rival"),
            "samples": None if samples is None else with_factors(samples, order, "cluster"),
            "populations": None if populations is None else _per_class(populations, order),
            "metadata": _metadata(report.metadata),
            "overlap": report.overlap.to_numpy(),
            "sample_medians": _by_sample_and_cluster(report.sample_medians, samples, order),
            "counts": None if report.counts is None else report.counts.to_numpy(),
            "comparison": report.comparison and _comparison(report.comparison),
            "medians": report.medians.to_numpy(),
            "state_markers": np.array(report.state_markers, object),
            "borders": with_factors(report.borders, order, "cluster", "other"),
            "findings": with_factors(report.findings, order, "cluster", "other"),
            "leading_findings": np.array(leading_findings(report.findings), object),
            "merges": with_factors(report.merges, order, "cluster", "into"),
            "preview": with_factors(report.preview, order, "cluster"),
        }
    )


def _metadata(sheet: pd.DataFrame | None) -> pd.DataFrame | None:
    return None if sheet is None else with_factors(sheet.reset_index(), sheet.index, "sample")


def _by_sample_and_cluster(table: Any, samples: Any, clusters: Any) -> pd.DataFrame | None:
    if table is None:
        return None
    table = with_factors(table, samples["sample"].unique(), "sample")
    return with_factors(table, clusters, "cluster")


def _comparison(result: ComparisonTables) -> Result:
    order, samples = result.abundance["cluster"].unique(), result.samples
    return vars(result) | {
        "abundance": with_factors(result.abundance, order, "cluster"),
        "markers": with_factors(result.markers, order, "cluster"),
        "samples": _by_sample_and_cluster(with_factors(samples, (), "pair"), samples, order),
    }
