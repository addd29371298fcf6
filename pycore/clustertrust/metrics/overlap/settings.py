"""The estimator's options, checked before any work."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from clustertrust._utils.messages import Message, Term, Value, entry_of
from clustertrust._utils.options import bad_option, check_choice, check_count, check_number
from clustertrust._utils.seeds import check_seed
from clustertrust.metrics.overlap.artmap import MATCH_TRACKING
from clustertrust.metrics.overlap.offline import (
    KMEANS,
    BallCoverBackend,
    KMeansBackend,
    OfflineBackend,
)
from clustertrust.metrics.overlap.prototypes import ONLINE, MemoryLimits

MODEL_TYPES = (*KMEANS, "BallCover", *ONLINE)
BALL_COVER_DEFAULTS: dict[str, Any] = {
    "metric": "auto",
    "high_dim_threshold": 128,
    "cover_fraction": 1.0,
    "max_balls": None,
    "random_state": None,
}

_check_positive = partial(check_number, allow_low=False)


@dataclass(frozen=True)
class Settings:
    model_type: str
    backend: OfflineBackend | None  # None for ARTMAP
    rho: float
    r_hat: float | str
    match_tracking: str
    top_m: int | None  # None for all pairs
    excluded: set[Any]
    limits: MemoryLimits
    seed: int


def check_settings(model: Any) -> Settings:
    """The clean values of an `OverlapIndex`'s parameters."""
    model_type = check_choice("model_type", model.model_type, MODEL_TYPES)
    seed = check_seed(model.random_state)
    backend: OfflineBackend | None = None
    if model_type in KMEANS:
        backend = _kmeans_backend(model, seed)
        seed = backend.seed
    elif model_type == "BallCover":
        backend = _ball_cover_backend(model)
    mode = check_choice("multilabel_pair_mode", model.multilabel_pair_mode, ("all", "top_m"))
    return Settings(
        model_type,
        backend,
        check_number("rho", model.rho, high=1),
        _or_auto(_check_positive, "r_hat", model.r_hat),
        check_choice("match_tracking", model.match_tracking, MATCH_TRACKING),
        check_count("top_m", model.top_m) if mode == "top_m" else None,
        excluded_labels(model.exclude_classes),
        MemoryLimits(
            _count_or_none("offline_chunk_size", model.offline_chunk_size),
            _check_positive("offline_memory_budget_mb", model.offline_memory_budget_mb),
        ),
        seed,
    )


def excluded_labels(given: Any) -> set[Any]:
    """`exclude_classes`, which is None, one label or several, as a set."""
    if given is None:
        return set()
    return set(given) if isinstance(given, Collection) and not isinstance(given, str) else {given}


def _kmeans_backend(model: Any, seed: int) -> KMeansBackend:
    known = KMEANS[model.model_type][0]().get_params().keys() - {"n_clusters"}
    options = _keywords("kmeans_kwargs", model.kmeans_kwargs, sorted(known))
    if "random_state" in options:
        seed = check_seed(options.pop("random_state"))
    k = _by_label(check_count, "kmeans_k", model.kmeans_k)
    return KMeansBackend(model.model_type, k, options, seed)


def _ball_cover_backend(model: Any) -> BallCoverBackend:
    given = _keywords("ballcover_kwargs", model.ballcover_kwargs, BALL_COVER_DEFAULTS)
    options = BALL_COVER_DEFAULTS | given
    return BallCoverBackend(
        _by_label(partial(_or_auto, check_count), "ballcover_k", model.ballcover_k),
        _by_label(partial(_or_auto, _check_positive), "ballcover_radius", model.ballcover_radius),
        check_choice("metric", options["metric"], ("auto", "euclidean", "cosine")),
        check_count("high_dim_threshold", options["high_dim_threshold"]),
        _check_positive("cover_fraction", options["cover_fraction"], high=1),
        _count_or_none("max_balls", options["max_balls"]),
        None if options["random_state"] is None else check_seed(options["random_state"]),
    )


def _keywords(name: str, given: Any, known: Collection[str]) -> dict[str, Any]:
    if not (given is None or isinstance(given, Mapping)):
        raise bad_option(name, Message(Term("a dict or None", r="a named list or NULL")), given)
    for key in given or {}:
        check_choice(f"A key of {name}", key, known)
    return dict(given or {})


def _by_label(check: Callable[[str, Any], Any], name: str, value: Any) -> Any:
    if isinstance(value, Mapping):
        return {label: check(entry_of(name, Value(label)), value[label]) for label in value}
    return check(name, value)


def _or_auto(check: Callable[[str, Any], Any], name: str, value: Any) -> Any:
    if isinstance(value, str) and value == "auto":
        return value
    return check(name + ", unless 'auto',", value)


def _count_or_none(name: str, value: Any) -> int | None:
    return None if value is None else check_count(name, value)
