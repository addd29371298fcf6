"""What a fit is asked to do, checked. `TOC` documents the options."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from functools import partial
from typing import Any

import numpy as np

from clustertrust._utils.options import check_choice, check_count, check_flag, check_number

MAX_CLUSTERS = 1000
MAX_NEIGHBORS = 1000
MAX_LANDMARKS = 1_000_000
MAX_STEPS = 100_000

STARTS = ("graph", "kmeans", "labels", "names")  # given labels are refined, and names are kept
LANDMARK_STREAM, HIERARCHY_STREAM, GATES_STREAM, LINEAGE_STREAM = range(4)


def _checked(check: Callable[..., Any], **limits: Any) -> Any:
    return field(metadata={"check": partial(check, **limits)})


@dataclass(frozen=True)
class Settings:
    standardize: bool = _checked(check_flag)
    n_neighbors: int = _checked(check_count, high=MAX_NEIGHBORS)
    n_landmarks: int = _checked(check_count, low=100, high=MAX_LANDMARKS)
    trust_target: float = _checked(check_number, low=0.1, high=0.999)
    merge_threshold: float = _checked(check_number, high=1)
    phase1_steps: int = _checked(check_count, low=0, high=MAX_STEPS)
    phase2_steps: int = _checked(check_count, low=0, high=MAX_STEPS)
    pi: float = _checked(check_number, high=10)
    alpha_adaptive: float = _checked(check_number, high=10)
    alpha_fixed: float = _checked(check_number, high=10)
    max_step: float = _checked(check_number, high=10)
    assignment: str = _checked(check_choice, choices=("local", "centroid"))
    n_refinement: int = _checked(check_count, low=0, high=1000)
    refine_tol: float = _checked(check_number, high=1)


@dataclass(frozen=True)
class Request:
    """What the user asked for, apart from the number of clusters."""

    start: str  # one of STARTS
    codes: np.ndarray  # each cell's place in `names`, negative for none; empty without names
    names: np.ndarray  # the user's own labels, if any
    settings: Settings
    seed: int
    first_number: int = 0  # of the clusters, where the user gave no labels


def check_settings(options: Mapping[str, Any]) -> Settings:
    """The settings among `options`."""
    return Settings(
        **{f.name: f.metadata["check"](f.name, options[f.name]) for f in fields(Settings)}
    )
