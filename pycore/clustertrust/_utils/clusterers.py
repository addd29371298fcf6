"""The one way to run somebody else's clusterer: an estimator or a plain function."""

import copy
import inspect
from collections.abc import Collection
from typing import Any

from sklearn.base import clone
from sklearn.pipeline import Pipeline

SEED_NAMES = ("random_state", "seed")
K_NAMES = ("n_clusters", "k", "n_components")  # spectral clustering has the first and the last


def check_clusterer(clusterer: Any, name: str = "clusterer", *, needs_k: bool = False) -> None:
    """Refuse what `run_clusterer` could not run, or, with `needs_k`, could not give a k."""
    if inspect.isclass(clusterer):
        raise ValueError(f"{name} is a class. Pass an instance, such as {clusterer.__name__}().")
    if not (_is_estimator(clusterer) or callable(clusterer)):
        raise ValueError(
            f"{name} must be an estimator with fit_predict or a function that returns labels, "
            f"not {clusterer!r}."
        )
    if needs_k and not _k_option(clusterer):
        raise ValueError(
            f"{name} has no parameter named n_clusters, k or n_components, so it cannot be asked "
            "for a number of clusters. Wrap it in a function of (X, n_clusters)."
        )
    if not _is_estimator(clusterer):
        try:
            inspect.signature(clusterer).bind(
                None, **_options(clusterer, 0, 2 if needs_k else None)
            )
        except TypeError as error:
            given = "X, n_clusters" if needs_k else "X"
            raise ValueError(
                f"{name} must be a function of {given} and, if it likes, seed: {error}."
            ) from None


def run_clusterer(clusterer: Any, X: Any, seed: int, n_clusters: int | None = None) -> Any:
    """The labels, as it returns them, of a fresh copy of `clusterer` that has this seed and k."""
    options = _options(clusterer, seed, n_clusters)
    if not _is_estimator(clusterer):
        return clusterer(X, **options)
    try:
        model = clone(clusterer)
    except (TypeError, RuntimeError):  # FlowSOM's, for one, cannot be rebuilt from its parameters
        model = copy.deepcopy(clusterer)
    if hasattr(model, "set_params"):
        model.set_params(**options)
    else:
        vars(model).update(options)
    if hasattr(model, "fit_predict"):
        return model.fit_predict(X)
    model.fit(X)
    return model.labels_ if hasattr(model, "labels_") else model.predict(X)


def takes_seed(clusterer: Any) -> bool:
    """Whether `run_clusterer` has a parameter to put its seed in."""
    return bool(_options(clusterer, 0, None))


def is_thread_safe(clusterer: Any) -> bool:
    """Other code may seed a global generator, or be an R function, so only scikit-learn's is."""
    parameters = clusterer.get_params() if hasattr(clusterer, "get_params") else {}
    parts = [part for part in parameters.values() if callable(part) or hasattr(part, "fit")]
    return all(type(part).__module__.startswith("sklearn.") for part in [clusterer, *parts])


def _is_estimator(clusterer: Any) -> bool:
    return hasattr(clusterer, "fit_predict") or hasattr(clusterer, "fit")


def _parameter_names(clusterer: Any) -> Collection[str]:
    if not _is_estimator(clusterer):
        return list(inspect.signature(clusterer).parameters)[1:]
    return clusterer.get_params() if hasattr(clusterer, "get_params") else vars(clusterer)


def _k_option(clusterer: Any) -> str | None:
    if isinstance(clusterer, Pipeline):  # only the last step: PCA has n_components too
        step_name, step = clusterer.steps[-1]
        option = _k_option(step)
        return option and f"{step_name}__{option}"
    names = _parameter_names(clusterer)
    own = [name for name in K_NAMES if name in names]
    nested = [name for name in names if name.endswith("__n_clusters")]
    return own[0] if own else nested[0] if len(nested) == 1 else None


def _options(clusterer: Any, seed: int, n_clusters: int | None) -> dict[str, int]:
    names = _parameter_names(clusterer)
    options = {name: seed for name in names if name.rpartition("__")[2] in SEED_NAMES}
    if n_clusters is not None and (k_option := _k_option(clusterer)):
        options[k_option] = n_clusters
    return options
