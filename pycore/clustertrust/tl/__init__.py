"""TOC and the audit on AnnData, in the manner of `scanpy.tl`. All write into `adata`."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from clustertrust._version import __version__
from clustertrust.plot.tables import MEDIAN_SUFFIX
from clustertrust.preprocessing.space import check_same_space, match_components
from clustertrust.tl.inputs import (
    check_adata,
    choose_source,
    obs_column,
    recorded_source,
    refuse_untransformed,
    source_for,
)
from clustertrust.toc.estimator import TOC
from clustertrust.workflows.audit import auditing
from clustertrust.workflows.audit.result import Audit

if TYPE_CHECKING:
    from anndata import AnnData

__all__ = ["annotate", "audit", "toc"]

_CELL_COLUMNS = ("state", "confidence", "runner_up", "cake")


def toc(
    adata: "AnnData",
    n_clusters: int | str = "auto",
    *,
    use_rep: str | None = None,
    layer: str | None = None,
    n_pcs: int | None = None,
    mask_var: Any = None,
    y: Any = None,
    samples: Any = None,
    key_added: str = "toc",
    **settings: Any,
) -> TOC:
    """Cluster the cells of `adata`, and store each one's cluster, state and confidence.

    Parameters
    ----------
    adata : AnnData
    n_clusters : int or "auto", default="auto"
    use_rep : str, optional
        "X" or a key of `obsm`. The default is "X_pca" or "pca" if it exists and there are more
        than 50 variables, and otherwise "X". Untransformed values are used only if named.
    layer : str, optional
        A key of `layers`, in place of `X`.
    n_pcs : int, optional
        Use only the first columns of the `obsm` entry.
    mask_var : str or array-like of bool, optional
        The variables of `X` or `layer` to use, or the column of `var` that says so.
    y : str or array-like, optional
        The column of `obs` that names some of the cells, as for `TOC.fit`.
    samples : str or array-like, optional
        With `y`, the column of `obs` with each cell's sample, so that whole ones are held out.
    key_added : str, default="toc"
        `obs` gets this column and those ending in "_state", "_confidence" and "_runner_up". `uns`
        gets the "params", a table of "clusters" and, with `y`, the "validation" under this key.
    **settings
        The other parameters of `TOC`. `init` may also be a column of `obs`.

    Returns
    -------
    TOC
        The fitted model, which knows where its values came from. `annotate` applies it.
    """
    check_adata(adata, key_added)
    source = choose_source(adata, use_rep, layer, n_pcs, mask_var)
    model = TOC(n_clusters, **settings)
    params = model.get_params() | {"y": y, "samples": samples}
    if isinstance(model.init, str) and model.init not in ("graph", "kmeans"):
        model.set_params(init=obs_column(adata, "init", model.init))
    cells = source.cells(adata)
    if use_rep is None and layer is None:
        refuse_untransformed(cells, source)
    model.fit(cells, obs_column(adata, "y", y), samples=obs_column(adata, "samples", samples))
    model.model_ = replace(model.model_, space=source.space(adata))

    names = _store_clusters(adata, key_added, model, model.annotate())
    adata.uns[key_added] = {
        "params": _params(params | {"random_state": model.seed_}) | source.params(),
        "clusters": model.cluster_table().set_axis(names),
    }
    if model.validation_ is not None:  # as text, like the names in `obs`
        adata.uns[key_added]["validation"] = model.validation_.rename(index=str)
    return model


def annotate(
    adata: "AnnData",
    model: TOC,
    *,
    use_rep: str | None = None,
    layer: str | None = None,
    key_added: str = "toc",
) -> pd.DataFrame:
    """Label the cells of `adata` with a fitted model, and store the results as `toc` does.

    Parameters
    ----------
    adata : AnnData
    model : TOC
        Fitted, in Python or in R. Variables are matched by name.
    use_rep, layer : str, optional
        As for `toc`. The default is the place that the model was fitted on, or else "X". Another
        place than that, or a PCA with other loadings, is refused.
    key_added : str, default="toc"
        As for `toc`. `uns` gets only the "params".

    Returns
    -------
    DataFrame
        As from `TOC.annotate`.
    """
    check_adata(adata, key_added)
    if not isinstance(model, TOC):
        raise ValueError(f"model must be a fitted TOC, not {type(model).__name__}.")
    check_is_fitted(model)
    fitted = model.model_
    source = source_for(fitted, adata, use_rep, layer)
    check_same_space(source.space(adata), fitted.space)
    cells = model.annotate(match_components(source.cells(adata), fitted.space, fitted.markers))
    _store_clusters(adata, key_added, model, cells)
    params = {"standardize": fitted.request.settings.standardize}
    adata.uns[key_added] = {"params": _params(params) | source.params()}
    return cells


def audit(
    adata: "AnnData",
    key: str,
    *,
    use_rep: str | None = None,
    layer: str | None = None,
    n_pcs: int | None = None,
    mask_var: Any = None,
    truth: Any = None,
    samples: Any = None,
    runs: Any = None,
    key_added: str | None = None,
    **options: Any,
) -> Audit:
    """Judge the clustering in ``adata.obs[key]``, which is left as it is.

    Parameters
    ----------
    adata : AnnData
    key : str
    use_rep, layer, n_pcs, mask_var
        As for `toc`. Without any of them, the values are those that `toc` clustered or, for
        scanpy's Leiden and Louvain, those that `scanpy.pp.neighbors` used.
    truth, samples : str or array-like, optional
        Columns of `obs`.
    runs : list of str, or as for `clustertrust.audit`, optional
        Columns of `obs` that hold other runs of the same method, for CAKE.
    key_added : str, default="<key>_audit"
        `obs` gets columns that start so and end in "_state", "_confidence", "_runner_up" and, with
        runs, "_cake". `uns` gets the "params", scores and tables under this key.
    **options
        The other parameters of `clustertrust.audit`, such as `metadata`.

    Returns
    -------
    Audit
        The whole report, for `to_html` and `clustertrust.plot`.
    """
    key_added = f"{key}_audit" if key_added is None else key_added
    check_adata(adata, key_added)
    labels = obs_column(adata, "key", str(key))
    if key in (key_added, *(f"{key_added}_{name}" for name in _CELL_COLUMNS)):
        raise ValueError(f"key_added={key_added!r} would overwrite the clustering {key!r}.")
    choice = {"use_rep": use_rep, "layer": layer, "n_pcs": n_pcs, "mask_var": mask_var}
    if all(value is None for value in choice.values()):
        choice, standardize = recorded_source(adata, key)
        options.setdefault("standardize", standardize)
    source = choose_source(adata, **choice)
    params = {"key": key, "truth": truth, "samples": samples}
    if isinstance(runs, list | tuple):
        runs = [obs_column(adata, "runs", run) for run in runs]
    truth, samples = obs_column(adata, "truth", truth), obs_column(adata, "samples", samples)
    cells = source.cells(adata)
    if choice["use_rep"] is None and choice["layer"] is None:
        refuse_untransformed(cells, source)
    report = auditing.audit(cells, labels, truth, samples, runs=runs, **options)

    names = report.clusters.index
    runner_up = _categorical(report.cells["runner_up"], names, names)
    _store_cell_columns(adata, key_added, report.cells.assign(runner_up=runner_up))
    params |= report.settings | {"random_state": report.seed}
    adata.uns[key_added] = {"params": _params(params) | source.params(), **_audit_tables(report)}
    return report


def _store_clusters(adata: "AnnData", key: str, model: TOC, cells: pd.DataFrame) -> pd.Index:
    """Put a table from `model.annotate` into `obs`, and return the clusters' names there."""
    # Text, as scanpy's clusters are. A column of numbers that has gaps holds floats.
    names = pd.Index(
        [str(int(name) if isinstance(name, float) else name) for name in model.clusters_.tolist()],
        name="cluster",
    )
    adata.obs[key] = _categorical(cells["cluster"], model.clusters_, names)
    runner_up = _categorical(cells["runner_up"], model.clusters_, names)
    _store_cell_columns(adata, key, cells.assign(runner_up=runner_up))
    return names


def _categorical(labels: pd.Series, clusters: Any, names: pd.Index) -> pd.Categorical:
    codes = pd.Index(clusters, tupleize_cols=False).get_indexer(labels)
    return pd.Categorical.from_codes(codes, names.rename(None))


def _store_cell_columns(adata: "AnnData", prefix: str, cells: pd.DataFrame) -> None:
    for name in _CELL_COLUMNS:
        if name in cells:
            adata.obs[f"{prefix}_{name}"] = cells[name].array  # by position: names may repeat
        elif f"{prefix}_{name}" in adata.obs:  # of an earlier call
            del adata.obs[f"{prefix}_{name}"]


def _params(given: dict[str, Any]) -> dict[str, Any]:
    """The settings that an h5ad file can hold: no None, and no labels for each cell."""
    scalars = {name: value for name, value in given.items() if np.isscalar(value)}
    return scalars | {"version": __version__}


def _audit_tables(report: Audit) -> dict[str, Any]:
    # Users' names cannot be column names in an h5ad file, where a slash starts a group.
    is_median = report.clusters.columns.str.endswith(MEDIAN_SUFFIX)
    tables = {
        "clusters": report.clusters.loc[:, ~is_median],
        "findings": report.findings,
        "merges": report.merges,
        "metadata": report.metadata,
        "borders": report.borders,
        "samples": report.samples,
        "populations": report.populations,
        "calibration": report.calibration,
    }
    return {
        "scores": dict(report.scores),
        "markers": list(report.markers),
        "medians": report.medians.to_numpy(),
        "overlap": report.overlap.to_numpy(),
        **{name: _storable(table) for name, table in tables.items() if table is not None},
    }


def _storable(table: pd.DataFrame) -> pd.DataFrame:
    """Text as categoricals, which alone can have gaps in an h5ad file."""
    text = [name for name, dtype in table.dtypes.items() if dtype.kind not in "biuf"]
    table = table.astype(dict.fromkeys(text, "category"))
    for name in text:  # typed by their values, as they are when they are read back
        table[name] = table[name].cat.rename_categories(table[name].cat.categories.tolist())
    return table.rename(columns=lambda name: name.replace("/", "_"))  # those of a sample sheet
