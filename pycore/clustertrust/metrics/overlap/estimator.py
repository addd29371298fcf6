"""The Overlap Index as a scikit-learn estimator."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.model_selection import StratifiedKFold

from clustertrust._compute.threads import chunks, map_threads
from clustertrust._utils.messages import Message, Term, Value, name_list, warn
from clustertrust._utils.options import check_count
from clustertrust._utils.progress import progress
from clustertrust._utils.seeds import MAX_SEED, RandomState, check_seed, stream
from clustertrust.metrics.overlap.fitting import Fit, empty_fit, extend, fit_and_score, rescore
from clustertrust.metrics.overlap.inputs import read_cells, read_labelled, read_whole_set
from clustertrust.metrics.overlap.prototypes import ONLINE, PrototypeDistances
from clustertrust.metrics.overlap.results import OverlapResults
from clustertrust.metrics.overlap.settings import Settings, check_settings
from clustertrust.metrics.overlap.state import export_state, import_state
from clustertrust.metrics.overlap.targets import COLLECTIONS


class OverlapIndex(OverlapResults, BaseEstimator):
    """How well labelled populations are separated, from 0 to 1, and which pairs are not.

    Each label gets prototypes. A row overlaps another label when one of that label's prototypes
    is closer than the second closest of its own. Random labels do not score 0, and more
    prototypes raise every score: compare at equal settings only, and see `chance_level`.

    The results are `index`, `singleton_index`, `pairwise_index`, `summary()` and `pair_table()`.

    Parameters
    ----------
    model_type : {"MiniBatchKMeans", "KMeans", "BallCover", "Fuzzy", "Hypersphere"}
        How prototypes are found. The last two are ARTMAP: they learn online, on X in [0, 1].
    kmeans_k : int or dict
        Centres per label, or a dict of that by label.
    kmeans_kwargs : dict, optional
        Options for scikit-learn's estimator. A `random_state` here outranks the one below.
    ballcover_k, ballcover_radius : number, "auto" or dict
        Balls per label and their radius, or dicts of those by label. One may be "auto".
    ballcover_kwargs : dict, optional
        `metric`, `high_dim_threshold`, `cover_fraction`, `max_balls` and `random_state`.
    rho : float
        ARTMAP's vigilance, from 0 to 1. Higher makes more and smaller prototypes.
    r_hat : float or "auto"
        Hypersphere's largest radius. "auto" is the greatest possible distance between rows.
    match_tracking : {"MT+", "MT-", "MT0", "MT1", "MT~"}
        How the vigilance changes when a row meets a prototype of another label.
    multilabel_pair_mode : {"all", "top_m"}
        Whether, in multi-label data, a label meets all others or only its `top_m` nearest.
    top_m : int, optional
    exclude_classes : label or collection of labels, optional
        Left out of `index` and `weighted_index`. They still compete.
    offline_chunk_size : int or None
        The most rows that are scored at once. It changes no result.
    offline_memory_budget_mb : float
        The most working memory for scoring them. It changes no result.
    random_state : int, Generator, RandomState or None
        Seeds k-means and `chance_level`.

    Examples
    --------
    >>> OverlapIndex().fit([[0.0], [0.1], [0.9], [1.0]], ["B", "B", "T", "T"]).index
    1.0
    """

    def __init__(
        self,
        *,
        model_type: str = "MiniBatchKMeans",
        kmeans_k: int | Mapping[Any, int] = 8,
        kmeans_kwargs: Mapping[str, Any] | None = None,
        ballcover_k: int | str | Mapping[Any, int | str] = "auto",
        ballcover_radius: float | str | Mapping[Any, float | str] = 0.25,
        ballcover_kwargs: Mapping[str, Any] | None = None,
        rho: float = 0.9,
        r_hat: float | str = "auto",
        match_tracking: str = "MT+",
        multilabel_pair_mode: str = "all",
        top_m: int | None = None,
        exclude_classes: Any = None,
        offline_chunk_size: int | None = 10_000,
        offline_memory_budget_mb: float = 256,
        random_state: RandomState = 0,
    ) -> None:
        self.model_type = model_type
        self.kmeans_k = kmeans_k
        self.kmeans_kwargs = kmeans_kwargs
        self.ballcover_k = ballcover_k
        self.ballcover_radius = ballcover_radius
        self.ballcover_kwargs = ballcover_kwargs
        self.rho = rho
        self.r_hat = r_hat
        self.match_tracking = match_tracking
        self.multilabel_pair_mode = multilabel_pair_mode
        self.top_m = top_m
        self.exclude_classes = exclude_classes
        self.offline_chunk_size = offline_chunk_size
        self.offline_memory_budget_mb = offline_memory_budget_mb
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Learn prototypes afresh, and score all rows against them.

        `y` holds a label per row, a collection of labels per row, or a 0/1 matrix with a column
        per label. Rows without a label are left out and counted. -1 is a label like any other.
        """
        settings = check_settings(self)
        self._fit = fit_and_score(settings, *read_whole_set(settings, X, y))
        self._warn_of_weak_scores()
        return self

    def partial_fit(self, X: Any, y: Any) -> Self:
        """Add a batch to an ARTMAP model. The offline backends refit on this batch alone."""
        if self.model_type not in ONLINE:
            return self.fit(X, y)
        self._fit = self._extended(X, y)
        if len(self._fit.pairs.labels) > 1:  # before that the index is NaN, which says it all
            self._warn_of_weak_scores()
        return self

    def add_batch(self, X: Any, y: Any) -> float:
        """`partial_fit`, returning the index."""
        return self.partial_fit(X, y).index

    def add_sample(self, x: Any, y: Any) -> float:
        """Add one row and its label to an ARTMAP model, and return the index.

        The index is NaN until a second label arrives. As every stream starts with too few
        prototypes, this call does not warn of them.
        """
        if check_settings(self).backend is not None:
            raise NotImplementedError("add_sample needs model_type 'Fuzzy' or 'Hypersphere'.")
        if isinstance(y, COLLECTIONS):
            raise TypeError(Message("add_sample takes one label, not ", Value(y), "."))
        if isinstance(x, pd.Series):
            x = x.to_frame().T
        elif np.ndim(x) < 2:
            x = np.reshape(x, (1, -1))
        self._fit = self._extended(x, [y])
        return self.index

    def score(self, X: Any = None, y: Any = None) -> float:
        """The index, after a new fit if `X` and `y` are given."""
        if (X is None) != (y is None):
            raise ValueError("score takes both X and y, to refit, or neither.")
        return self.index if X is None else self.fit(X, y).index

    def score_fixed(self, X: Any, y: Any) -> float:
        """Score new rows against the fitted offline prototypes, replacing all scores and counts."""
        settings, fit = self._settings_as_fitted(), self._fitted
        if settings.backend is None:
            raise NotImplementedError("score_fixed needs an offline model_type.")
        cells, targets = read_labelled(settings, X, y, fit)
        if differing := set(targets.labels) ^ set(fit.pairs.labels):
            raise ValueError(
                "y must hold just the labels that the model was fitted on, but these are in only "
                f"one of the two: {name_list(sorted(differing, key=str))}."
            )
        self._fit = rescore(settings, fit, cells, targets.after(fit.pairs.labels))
        self._warn_of_weak_scores()
        return self.index

    def cross_fit_score(
        self, X: Any, y: Any, n_splits: int = 5, random_state: RandomState = 0
    ) -> float:
        """The mean index of held-out rows over stratified folds, whatever has been fitted.

        It stores only `cross_fit_scores_`. Fold f seeds k-means with `random_state` + f.
        """
        settings = check_settings(self)
        n_splits, seed = check_count("n_splits", n_splits, low=2), check_seed(random_state)
        if settings.backend is None:
            raise NotImplementedError("cross_fit_score needs an offline model_type.")
        cells, targets = read_whole_set(settings, X, y)
        if targets.is_multilabel:
            raise ValueError("cross_fit_score takes one label per row.")
        if small := [targets.labels[code] for code in np.flatnonzero(targets.sizes < n_splits)]:
            raise ValueError(f"n_splits is {n_splits}, but {name_list(small)} has fewer rows.")
        splitter = StratifiedKFold(n_splits, shuffle=True, random_state=seed)
        folds = progress(splitter.split(targets.rows, targets.codes), "Folds", n_splits)
        scores = []
        for fold, (train, test) in enumerate(folds):
            backend = settings.backend.reseeded((seed + fold) % (MAX_SEED + 1))
            fit = fit_and_score(
                replace(settings, backend=backend), cells, targets.take(train), targets.take(test)
            )
            scores.append(fit.pairs.mean(settings.excluded))
        self.cross_fit_scores_ = np.array(scores)
        return float(self.cross_fit_scores_.mean())

    def chance_level(self, X: Any, y: Any, n_permutations: int = 10) -> float:
        """The mean index that `fit` gives when the labels are dealt to the rows at random.

        It stores only `chance_scores_`, the index of each permutation.
        """
        settings = check_settings(self)
        n_permutations = check_count("n_permutations", n_permutations)
        cells, targets = read_whole_set(settings, X, y)
        fits = (
            fit_and_score(settings, cells, targets.permuted(stream(settings.seed, permutation)))
            for permutation in progress(range(n_permutations), "Permutations")
        )
        self.chance_scores_ = np.array([fit.pairs.mean(settings.excluded) for fit in fits])
        return float(self.chance_scores_.mean())

    def predict(self, X: Any) -> np.ndarray:
        """Each row's most active prototype. These are ids, not labels: see `rev_map`."""
        settings, fit = self._settings_as_fitted(), self._fitted
        if len(fit.prototypes) == 0:
            raise ValueError("The model has seen no labelled row, so it has no prototypes.")
        values = read_cells(settings, X, fit).values
        distances = PrototypeDistances(fit.prototypes, sparse.issparse(values))
        blocks = chunks(values.shape[0], settings.limits.block_rows(fit.prototypes, 0, values))
        return np.concatenate(map_threads(lambda block: distances.closest(values[block]), blocks))

    def to_state(self) -> dict[str, Any]:
        """The options and the fit, as a flat dict of arrays and scalars, for `from_state`."""
        return export_state(self.get_params(), self._fitted)

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        """The model that gave this `to_state()`. An online one goes on where it stopped."""
        options, fit = import_state(state)
        model = cls(**options)
        model._fit = fit
        return model

    def _settings_as_fitted(self) -> Settings:
        settings = check_settings(self)
        geometry = self._fitted.prototypes.geometry
        if geometry != settings.model_type and {geometry, settings.model_type} & set(ONLINE):
            raise ValueError("model_type has changed since the model was fitted. Call fit.")
        return settings

    def _extended(self, X: Any, y: Any) -> Fit:
        settings = self._settings_as_fitted() if self._fit else check_settings(self)
        cells, targets = read_labelled(settings, X, y, self._fit)
        return extend(settings, self._fit or empty_fit(settings, cells), cells, targets)

    def _warn_of_weak_scores(self) -> None:
        if labels := self.under_prototyped_labels_:
            warn(
                "Labels with a single prototype are judged against it and not against a second, "
                f"so their scores are lenient: {name_list(labels)}.",
                RuntimeWarning,
            )
        if labels := self.unevaluable_labels_:
            warn(
                Message(
                    "Labels with no row that could be judged against a competitor score ",
                    Term("NaN", r="NA"),
                    f", and are left out of the index: {name_list(labels)}.",
                ),
                RuntimeWarning,
            )
        elif self._fitted.prototypes.is_online and (pairs := self.unevaluable_pairs_):
            warn(
                "Some labels have had no row since a competitor first arrived, so the index leaves "
                f"out these pairs: {name_list(pairs)}. Shuffle the stream, or use fit.",
                RuntimeWarning,
            )
