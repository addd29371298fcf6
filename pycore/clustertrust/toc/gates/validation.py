"""Which named cells are held out together, and what their calls say of a new sample."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from clustertrust.toc.gates.ungated import with_ungated_name
from clustertrust.toc.tables import cluster_index

N_FOLDS = 4
TEMPERATURE_LIMITS = (0.5, 5)
# In cells: with no error among a few held-out cells, the best temperature would be the lowest.
TEMPERATURE_PRIOR = 2
NOVEL_SHARE = 0.02  # of held-out cells, that may pass a margin
LEAST_MARGIN = 0.25
SMALL_SAMPLE_MARGIN = 2  # as much more, over the root of the held-out cells


@dataclass(frozen=True)
class Validation:
    """A row per output of the classifier."""

    confusion: np.ndarray  # held-out cells, by the output that they have and the one they got
    is_by_sample: np.ndarray  # whether whole samples were held out

    def table(self, names: np.ndarray) -> pd.DataFrame:
        """`TOC.validation_`, for the user's `names`."""
        index = cluster_index(
            names if len(names) == len(self.confusion) else with_ungated_name(names)
        )
        right, had, got = self.confusion.diagonal(), self.confusion.sum(1), self.confusion.sum(0)
        is_tested = had > 0
        with np.errstate(invalid="ignore"):
            scores = {"precision": right / got, "recall": right / had}
            scores["f1"] = 2 * right / (had + got)
        columns = {name: np.where(is_tested, score, np.nan) for name, score in scores.items()}
        held_out = np.where(is_tested, np.where(self.is_by_sample, "samples", "cells"), "none")
        n_cells = had.round().astype(np.int64)
        return pd.DataFrame({"n_cells": n_cells, **columns, "held_out": held_out}, index)


def assign_folds(
    codes: np.ndarray, samples: np.ndarray, n_codes: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's fold, or -1 for a name's only cell, and which codes have folds of whole samples.

    A population that lies in one fold of samples could not be learnt without it, as when each
    gate was exported to a file of its own. Its cells are dealt to the folds one by one.
    """
    places, present = pd.factorize(samples)
    folds = (rng.permutation(len(present)) % N_FOLDS)[places]
    is_by_sample = np.zeros((n_codes, N_FOLDS), dtype=bool)
    is_by_sample[codes, folds] = True
    is_by_sample = is_by_sample.sum(axis=1) > 1
    n_folds = min(len(present), N_FOLDS) if is_by_sample.any() else N_FOLDS
    order = np.lexsort((rng.random(len(codes)), pd.factorize(codes)[0]))
    dealt = np.where(np.bincount(codes)[codes] > 1, order.argsort() % n_folds, -1)
    return np.where(is_by_sample[codes], folds, dealt), is_by_sample


def fit_temperature(logits: np.ndarray, codes: np.ndarray, weights: np.ndarray) -> float:
    """What held-out `logits` must be divided by, for the `codes` to be likeliest."""

    def loss(log_temperature: float) -> float:
        scores = log_softmax(logits * np.float32(np.exp(-log_temperature)), axis=1)
        own = scores[np.arange(len(codes)), codes].astype(np.float64)
        return TEMPERATURE_PRIOR * log_temperature**2 - weights @ own

    options = {"bounds": np.log(TEMPERATURE_LIMITS), "options": {"xatol": 0.01}}
    return float(np.exp(minimize_scalar(loss, **options).x))


def fit_margin(excesses: np.ndarray, weights: np.ndarray) -> float:
    """The excess that few cells of the named populations pass, from those of held-out cells."""
    least = LEAST_MARGIN + SMALL_SAMPLE_MARGIN / (1 + len(excesses)) ** 0.5
    if not len(excesses):
        return least
    usual = np.quantile(excesses, 1 - NOVEL_SHARE, weights=weights, method="inverted_cdf")
    return max(float(usual), least)
