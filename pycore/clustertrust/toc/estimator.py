"""TOC as a scikit-learn estimator."""

import copy
import os
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import ClassifierTags
from sklearn.utils.validation import check_is_fitted

from clustertrust._utils.devices import check_device
from clustertrust._utils.labels import Labels, decode_labels, encode_labels
from clustertrust._utils.matrix import (
    DROP_OR_STANDARDIZE,
    Cells,
    check_cells_differ,
    check_matrix,
    warn_if_one_column_dominates,
)
from clustertrust._utils.messages import Message, Option, warn
from clustertrust._utils.options import bad_option, check_choice, check_count, check_flag
from clustertrust._utils.samples import check_samples
from clustertrust._utils.seeds import RandomState, check_seed
from clustertrust.io.fcs.aligning import with_fitted_alignment
from clustertrust.io.fcs.listing import names_files
from clustertrust.io.fcs.provenance import recipe_of
from clustertrust.io.fcs.reading import read_fcs
from clustertrust.io.fcs.sources import Sources
from clustertrust.preprocessing.recipe import (
    check_same_recipe,
    require_recipe,
    with_fitted_cofactors,
)
from clustertrust.preprocessing.untransformed import warn_if_untransformed
from clustertrust.toc import fitting, model_file, tables
from clustertrust.toc.assignments import Assignments
from clustertrust.toc.misfit import describe_misfit, misfit_warning
from clustertrust.toc.model import Model
from clustertrust.toc.settings import MAX_CLUSTERS, Request, check_settings
from clustertrust.toc.states import ORBIT, STATES

FLAG_BELOW_PERCENT = 12
CELL_ATTRIBUTES = (
    *("labels_", "runner_up_", "states_", "confidence_", "n_merge_", "n_orbit_", "n_escape_"),
    *("orbit_percent_", "orbit_calibration_flag_"),
)


class TOC(ClusterMixin, BaseEstimator):
    """Trust Orbit Computation: a cluster, a state and a confidence for every cell.

    Parameters
    ----------
    n_clusters : int or "auto", default="auto"
        At most 1,000. "auto" counts groups that lie well apart, and cuts finely, into about 35
        clusters, where populations shade into each other, as in most tissues.
        With `y` or ``init=labels``, "auto" means one cluster for each name.
    init : "graph", "kmeans" or array-like of shape (n_cells,), default="graph"
        The first labels: from the trust graph, from k-means as published, or somebody else's
        clustering to refine, whose labels come back as given.
    standardize : bool, default=False
        Give each marker unit variance. It suits markers in different units, and harms principal
        components and most arcsinh data.
    n_neighbors : int, default=25
        A neighbourhood. A distant clump of fewer cells is ESCAPE. It shrinks in a tiny set.
    n_landmarks : int, default=25000
        About how many cells the graph is built on. Rare and odd cells are favoured.
    trust_target : float, default=0.8
        The trust at the median distance to a nearest neighbour.
    merge_threshold : float, default=0.65
        The dominance of its own cluster that a MERGE cell needs.
    phase1_steps, phase2_steps : int, default=20, 10
        The steps that MERGE cells take, and then ORBIT cells. The published counts are 300 and 150.
    pi, alpha_adaptive, alpha_fixed, max_step : float, default=0.6, 0.15, 0.4, 0.08
        A MERGE cell steps ``min(pi * trust * alpha_adaptive * distance, max_step)`` toward each
        neighbour, and an ORBIT cell ``pi * trust * alpha_fixed``. The median distance to a
        nearest neighbour counts as 3.
    assignment : "local" or "centroid", default="local"
        "local" gives a moved cell the likeliest of its neighbours' clusters, each a Gaussian with
        its own shape. "centroid" gives it the nearest centre, as published.
    n_refinement : int, default=0
        Further passes of moving and assigning. The published count is 5.
    refine_tol : float, default=0.002
        Those passes end once a smaller share of the labels changes.
    device : "auto", "cpu", "cuda" or "cuda:N", default="auto"
        "auto" takes a GPU when torch sees one and the job is large enough to gain.
    random_state : int, Generator or None, default=0

    Attributes
    ----------
    labels_ : ndarray of shape (n_cells,)
        Clusters are numbered from 0 by falling size, unless the user named them.
    states_ : ndarray of shape (n_cells,)
        "MERGE" inside a cluster, "ORBIT" on a border and "ESCAPE" for an outlier.
    confidence_ : ndarray of shape (n_cells,)
        The estimated chance that the cell belongs to the population that dominates its cluster,
        as an analyst would gate it. It means the same in every cluster, at any number of clusters
        and for new cells. `audit` with `truth` tests it on your own gates.
    runner_up_ : ndarray of shape (n_cells,)
        The next best cluster. With a single cluster it is -1.
    clusters_ : ndarray of shape (n_clusters_,)
        The labels, in the order of `cluster_centers_` and `orbit_percent_`.
    cluster_centers_ : ndarray of shape (n_clusters_, n_markers)
        Means in the data's units, estimated from the landmarks, without far outliers. They are
        NaN for a name that only such outliers have.
    lineages_ : ndarray of shape (n_clusters_,)
        Each cluster's broad group, numbered from 0 by falling size.
    validation_ : DataFrame or None
        After a fit with `y`, a row for each name: "n_cells" that were held out, the "precision",
        "recall" and "f1" of the name among them, and whether "samples" or "cells" were "held_out".
    orbit_percent_ : ndarray of shape (n_clusters_,)
    orbit_calibration_flag_ : bool
        Whether under 12% of the cells are ORBIT, as with well-separated or too few clusters.
    n_clusters_, n_merge_, n_orbit_, n_escape_, n_iter_, n_features_in_, seed_ : int
    sigma_ : float
        The width of the trust kernel, in the data's units or in standard deviations.
    feature_names_in_ : ndarray of shape (n_markers,)
        Only where the markers have names.
    device_ : str
        Where the fit ran.
    recipe_ : dict or None
        How `read_fcs` prepared the cells, for use on new files.
    model_ : Model
        The parts from which the attributes above are read: recipe, graph, partition, assignments.
    """

    first_number: ClassVar[int] = 0  # of the clusters

    def __init__(
        self,
        n_clusters: int | str = "auto",
        *,
        init: Any = "graph",
        standardize: bool = False,
        n_neighbors: int = 25,
        n_landmarks: int = 25_000,
        trust_target: float = 0.8,
        merge_threshold: float = 0.65,
        phase1_steps: int = 20,
        phase2_steps: int = 10,
        pi: float = 0.6,
        alpha_adaptive: float = 0.15,
        alpha_fixed: float = 0.4,
        max_step: float = 0.08,
        assignment: str = "local",
        n_refinement: int = 0,
        refine_tol: float = 0.002,
        device: str = "auto",
        random_state: RandomState = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.standardize = standardize
        self.n_neighbors = n_neighbors
        self.n_landmarks = n_landmarks
        self.trust_target = trust_target
        self.merge_threshold = merge_threshold
        self.phase1_steps = phase1_steps
        self.phase2_steps = phase2_steps
        self.pi = pi
        self.alpha_adaptive = alpha_adaptive
        self.alpha_fixed = alpha_fixed
        self.max_step = max_step
        self.assignment = assignment
        self.n_refinement = n_refinement
        self.refine_tol = refine_tol
        self.device = device
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, *, samples: Any = None) -> Self:
        """Cluster the cells.

        Parameters
        ----------
        X : array-like of shape (n_cells, n_markers)
        y : array-like of shape (n_cells,), optional
            Names for any of the cells, with None, NaN or -1 for the rest. They are kept, and
            the model learns to give them to other cells. Where a sample is named nearly throughout,
            its other cells are taken to lie outside the gates: they form a cluster "ungated", or -1
            beside numbers. An `n_clusters` above the count of names finds further clusters.
        samples : array-like of shape (n_cells,), optional
            Each cell's sample, so that `validation_` can hold out whole ones. The default is the
            level "sample" of the index, as from `read_fcs`. It matters only with `y`.
        """
        cells, request, n_clusters = self._check_request(X, y)
        by_sample = None if y is None and samples is None else check_samples(samples, cells)
        model = fitting.fit(cells, recipe_of(X), request, n_clusters, self.device, by_sample)
        return self._adopt(replace(model, sources=Sources.of_table(X)))

    def fit_predict(self, X: Any, y: Any = None, *, samples: Any = None) -> np.ndarray:
        """`fit`, then `labels_`."""
        return self.fit(X, y, samples=samples).labels_

    def predict(self, X: Any) -> np.ndarray:
        """The clusters of new cells. `X` is as for `annotate`."""
        values = self._check_new(self._read(X)).values
        return self.clusters_[self.model_.predictor.labels(values, self.device)]

    def predict_proba(self, X: Any) -> np.ndarray:
        """Each cluster's probability for new cells, in the order of `clusters_`.

        A row sums to 1. Its greatest entry is at the cluster of `predict`, and is the cell's
        confidence, unless that is below an equal share. `X` is as for `annotate`.
        """
        values = self._check_new(self._read(X)).values
        return self.model_.predictor.probabilities(values, self.device)

    def annotate(self, X: Any = None) -> pd.DataFrame:
        """Each cell's cluster, state, confidence and runner-up.

        Cells from FCS files also get a column `file_id`, by which `write_fcs` knows their files.

        Parameters
        ----------
        X : array-like of shape (n_cells, n_markers), or FCS files or their folder, optional
            A data frame's markers are matched by name, and files are read by `recipe_`. The
            default is the fitted cells. For an AnnData, use `clustertrust.tl.annotate`.

        Warns
        -----
        UserWarning
            If the cells fit far worse than the fitted ones did, as they do on another scale.
        """
        X, model = self._read(X), self.model_
        if X is None:
            model.require_cells("a table of their results")
        assignments, index = (model.assignments, model.rows) if X is None else self._assign(X)
        sources = model.sources if X is None else Sources.of_table(X)
        return sources.mark(tables.cell_table(assignments, self.clusters_, index))

    def expected_error(self, X: Any = None, samples: Any = None) -> pd.DataFrame:
        """How wrong each cluster is expected to be in each sample, with no need of true labels.

        Parameters
        ----------
        X
            As for `annotate`.
        samples : array-like of shape (n_cells,), optional
            As for `fit`. With none, the cells are one sample, "all".

        Returns
        -------
        DataFrame
            A row per "sample" and "cluster": its "n_cells" and their "expected_error", the share
            that is expected to belong elsewhere. That is 1 minus their mean confidence.
        """
        X, model = self._read(X), self.model_
        if X is None:
            model.require_cells("their expected error")
        assignments, index = (model.assignments, model.rows) if X is None else self._assign(X)
        labels = Labels(assignments.labels, self.clusters_, index)
        one_sample = Labels(np.zeros_like(labels.codes), np.array(["all"], object), index)
        by_sample = check_samples(samples, labels, self.n_clusters_) or one_sample
        return tables.error_table(by_sample, labels, assignments.confidence)

    def cut(self, n_clusters: int | str) -> Self:
        """A new model, as `fit` would give with `n_clusters`, without a new neighbour search."""
        check_is_fitted(self)
        self.model_.require_cells("cut")
        count = _check_count(n_clusters, self.model_.request)
        if count is not None and count > (n_landmarks := len(self.model_.graph.rows)):
            raise ValueError(
                f"This model has {n_landmarks:,} landmarks, too few for {count:,} clusters. "
                "Fit anew."
            )
        model = fitting.cut(self.model_, count, self.device)
        return copy.copy(self).set_params(n_clusters=n_clusters)._adopt(model)

    @property
    def lineages_(self) -> np.ndarray:
        check_is_fitted(self)
        return self.model_.lineages.copy()

    def cluster_table(self) -> pd.DataFrame:
        """Each cluster's size, share of each state, median confidence and lineage."""
        check_is_fitted(self)
        self.model_.require_cells("the table of clusters")
        return tables.cluster_table(self.model_.assignments, self.clusters_, self.lineages_)

    def summary(self) -> None:
        """Print the counts of the states, and `cluster_table`."""
        table = self.cluster_table()
        counts = {"MERGE": self.n_merge_, "ORBIT": self.n_orbit_, "ESCAPE": self.n_escape_}
        print(
            f"TOC: {len(self.labels_):,} cells, {self.n_features_in_:,} markers, "
            f"{self.n_clusters_} clusters (sigma {self.sigma_:.3g}, on {self.device_})",
            "  ".join(f"{name} {n:,} ({n / len(self.labels_):.1%})" for name, n in counts.items()),
            table.reset_index().to_string(index=False, float_format="{:.2f}".format),
            sep="\n\n",
        )

    def save(self, path: str | os.PathLike[str], *, cell_results: bool = True) -> None:
        """Write the fitted model, whole or not at all, for `load`. The file holds no pickle.

        A model holds real cells and sample names: the marker values of its landmarks, which are
        all the cells of a small set, and every fitted cell's row name and result.

        Parameters
        ----------
        path : path
        cell_results : bool, default=True
            False gives a file for sharing, with no row names, sample names or results per cell.
            It keeps the landmarks' values and clusters, in no order that tells their samples. Such
            a model labels new cells, but cannot be cut anew.
        """
        check_is_fitted(self)
        model_file.write(path, self.model_, check_flag("cell_results", cell_results))

    @classmethod
    def from_model(cls, model: Model) -> Self:
        """The fitted estimator whose `model_` this is."""
        request = model.request
        given = decode_labels(request.codes, request.names) if model.has_cells else "graph"
        inits = {"labels": given, "names": "graph"}
        n_clusters = len(model.partition) - model.predictor.has_ungated_cluster
        options = {"init": inits.get(request.start, request.start), "random_state": request.seed}
        return cls(n_clusters).set_params(**options, **vars(request.settings))._adopt(model)

    def labels_of_runs(self, X: Any, runs: list[tuple[int, np.ndarray | None]]) -> list[np.ndarray]:
        """For `ensemble`: the labels of each run, which is a seed and its rows or None for all."""
        cells, request, n_clusters = self._check_request(X, None)
        return fitting.fit_runs(cells.values, request, n_clusters, runs, self.device)

    def _check_request(self, X: Any, y: Any) -> tuple[Cells, Request, int | None]:
        settings, seed = check_settings(vars(self)), check_seed(self.random_state)
        check_device(self.device)
        cells = check_matrix(X)
        start, given = self._check_start(cells, y)
        request = Request(start, given.codes, given.classes, settings, seed, self.first_number)
        n_clusters = _check_count(self.n_clusters, request)
        if len(cells) < (n_clusters or 1):
            raise ValueError(
                Message(
                    Option("X"), f" has {len(cells):,} cells, fewer than {n_clusters:,} clusters."
                )
            )
        check_cells_differ(cells)
        warn_if_untransformed(cells.values)
        if not settings.standardize:
            warn_if_one_column_dominates(cells, DROP_OR_STANDARDIZE)
        return cells, request, n_clusters

    def _check_start(self, cells: Cells, y: Any) -> tuple[str, Labels]:
        has_labels = not (isinstance(self.init, str) or self.init is None)
        start = "labels" if has_labels else check_choice("init", self.init, ("graph", "kmeans"))
        if y is not None and len((names := encode_labels(y, "y", like=cells)).classes):
            if start != "graph":
                raise ValueError("y sets the first labels, so leave init at its default.")
            return "names", names
        if not has_labels:
            return start, Labels(np.empty(0, np.int32), np.empty(0, np.int64), None)
        labels = encode_labels(self.init, "init", like=cells)
        if not len(labels.classes):
            raise ValueError("init labels no cell, so there is nothing to refine.")
        return start, labels

    def _read(self, X: Any) -> Any:
        check_is_fitted(self)
        if not names_files(X):
            return X
        return read_fcs(X, recipe=require_recipe(self.recipe_), verbose=False)

    def _assign(self, X: Any) -> tuple[Assignments, pd.Index | None]:
        cells = self._check_new(X)
        return self.model_.predictor.predict(cells.values, self.device), cells.index

    def _check_new(self, X: Any) -> Cells:
        if self.recipe_ is not None and (own := recipe_of(X)):
            rescaled = with_fitted_cofactors(X, own, self.recipe_)
            X = with_fitted_alignment(rescaled, Sources.of_table(X), self.recipe_)
        cells = check_matrix(X, min_cells=1, markers=self.model_.markers)
        if cells.values.shape[1] != self.n_features_in_:
            raise ValueError(
                f"X has {cells.values.shape[1]} features, but TOC is expecting "
                f"{self.n_features_in_} features as input."
            )
        if self.recipe_ is not None and isinstance(X, pd.DataFrame):
            check_same_recipe(recipe_of(X.iloc[:0][self.model_.markers]), self.recipe_)
        if misfit := describe_misfit(self.model_.graph.index, cells.values):
            warn(misfit_warning("X", misfit))
        return cells

    def _adopt(self, model: Model) -> Self:
        index = model.graph.index
        self.model_ = model
        self.n_clusters_, self.n_features_in_ = model.partition.centers.shape
        self.clusters_ = model.partition.names.copy()
        self.cluster_centers_ = model.partition.centers.copy()
        self.validation_ = model.validation
        if model.has_cells:
            self._adopt_cells(model.assignments)
        unit = 1 if model.request.settings.standardize else index.scaler.factors[0]
        self.sigma_ = float(index.kernel.sigma / unit)
        self.n_iter_, self.device_ = model.n_passes, model.device
        self.seed_, self.recipe_ = model.request.seed, model.recipe
        self.__dict__.pop("feature_names_in_", None)
        if model.markers is not None and model.markers.inferred_type == "string":
            self.feature_names_in_ = model.markers.to_numpy(dtype=object)
        return self

    def _adopt_cells(self, assignments: Assignments) -> None:
        self.labels_ = self.clusters_[assignments.labels]
        self.runner_up_ = decode_labels(assignments.runner_up, self.clusters_)
        self.states_ = np.array(STATES, dtype=object)[assignments.states]
        self.confidence_ = assignments.confidence.astype(np.float64)
        counts = tables.state_counts(assignments, self.n_clusters_)
        self.n_merge_, self.n_orbit_, self.n_escape_ = counts.sum(axis=0).tolist()
        self.orbit_percent_ = tables.percentages(counts)[:, ORBIT]
        self.orbit_calibration_flag_ = 100 * self.n_orbit_ < FLAG_BELOW_PERCENT * len(self.labels_)

    def __getattr__(self, name: str) -> Any:
        if name in CELL_ATTRIBUTES and "model_" in vars(self):
            self.model_.require_cells(name, AttributeError)
        return object.__getattribute__(self, name)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.classifier_tags = ClassifierTags()  # scikit-learn reads them for any predict_proba
        return tags


def load(path: str | os.PathLike[str]) -> TOC:
    """Read a model that `TOC.save` wrote, in Python or in R."""
    return TOC.from_model(model_file.read(path))


def _check_count(n_clusters: Any, request: Request) -> int | None:
    """The number of clusters to make, or None to let the data say."""
    n_names = len(request.names)
    if n_names > MAX_CLUSTERS:
        raise ValueError(f"There are {n_names:,} labels, past the limit of {MAX_CLUSTERS:,}.")
    if isinstance(n_clusters, str):
        if n_clusters != "auto":
            raise bad_option("n_clusters", "a whole number or 'auto'", n_clusters)
        return n_names or None
    count = check_count("n_clusters", n_clusters, high=MAX_CLUSTERS)
    if request.start == "labels" and count != n_names:
        raise ValueError(f"init has {n_names} clusters, so it cannot be refined into {count}.")
    return max(count, n_names)
