"""Why a test was not made, or why its difference may not be what it seems."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from clustertrust._utils.messages import warn
from clustertrust.workflows.compare.design import Design, Question
from clustertrust.workflows.compare.models import Estimates

LEAST_KEPT = 0.5  # of an effect, when it is estimated again without a suspected cause
DOUBTFUL = "rests on doubtful cells"
BATCH = "goes with the batch"
BY_FINDING = {"batch": "cluster is split by batch", "one_sample": "cluster is mostly one sample"}


def fades(effect: np.ndarray, again: np.ndarray) -> np.ndarray:
    """Whether most of an effect is gone when it is estimated `again`, or cannot be estimated."""
    return ~(again * np.sign(effect) >= LEAST_KEPT * np.abs(effect))


def batch_design(design: Design, sheet: pd.DataFrame, question: Question) -> Design | None:
    """`design` with the sheet's batches, if there are any that it does not allow for yet."""
    if "batch" not in sheet or "batch" in question.columns:
        return None
    codes = pd.factorize(sheet["batch"].reindex(design.values.index), use_na_sentinel=False)[0]
    if codes.max() + 1 in (1, len(codes)):  # a batch for each sample is part of the noise
        return None
    adjusted = design.adjusted_for(pd.Series(codes, design.values.index, "category"))
    if not adjusted.is_estimable().all():
        warn(
            f"{question.column!r} is confounded with 'batch', so no test can tell a difference "
            "between batches from the one that was asked for."
        )
    return adjusted


def batch_cautions(
    effect: np.ndarray, fit: Callable[[Design], Estimates], with_batches: Design | None
) -> dict[str, np.ndarray]:
    return {} if with_batches is None else {BATCH: fades(effect, fit(with_batches).effect)}


def finding_cautions(findings: pd.DataFrame | None, clusters: pd.Series) -> dict[str, np.ndarray]:
    """For each of `clusters`, whether a finding of each kind names it."""
    if findings is None:
        return {}
    named = {
        text: findings.loc[findings["kind"] == kind, ["cluster", "other"]].astype(object)
        for kind, text in BY_FINDING.items()
    }
    return {text: clusters.isin(rows.to_numpy().ravel()).to_numpy() for text, rows in named.items()}


def join_cautions(cautions: dict[str, np.ndarray]) -> list[str]:
    """For each row, the texts that hold for it."""
    texts, holds = np.array(list(cautions)), np.column_stack([*map(np.ravel, cautions.values())])
    return ["; ".join(texts[row]) for row in holds]
