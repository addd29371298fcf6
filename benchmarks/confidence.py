"""Is confidence the chance of being right? Its constants, and its error on studies left out.

All cells are clustered, and the gated ones are scored. A cell is right when its gate is the
commonest in its cluster.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.metrics import roc_auc_score

import clustertrust as ct
from clustertrust._compute.cpu import CpuBackend
from clustertrust._utils.matrix import check_matrix
from clustertrust.metrics.calibration import calibration_error, calibration_table, is_dominant
from clustertrust.plot.uncertainty import draw_reliability
from clustertrust.toc import confidence, fitting
from clustertrust.toc.model import Model
from clustertrust.toc.settings import Request, check_settings
from measuring import report, run_parts
from reference_data import SCRNA_SEQ, THIRTEEN_SETS, load_labelled, load_table, markers_of, study_of

SETS = THIRTEEN_SETS | SCRNA_SEQ
SET_ASIDE = ["Bodenmiller_gated", "MEM_PBMC", "COVID_flow"]  # while the terms were chosen
SEEDS = range(3)
MOST_CELLS = 40_000
FINE = 40
SHUFFLED_SHARE = 0.1  # clusterings seldom have a plainly wrong label, but an audit may meet many
TRAINING_CELLS = 5000  # of each trial
RIDGE = 0.01  # on standardised terms, which go together: it keeps the weights steady between folds
LARGE_GATE = 0.05
PICTURE = Path(__file__).parents[1] / "docs" / "reliability.png"


@dataclass(frozen=True)
class Trial:
    """The gated cells of one set under one labelling."""

    name: str
    kind: str  # "K", "40", "gates" or "shuffled"
    terms: np.ndarray  # cells by nearest landmarks by terms, the first of which is 1
    factors: np.ndarray  # cells by nearest landmarks: all of the confidence that is not fitted
    labels: np.ndarray
    is_right: np.ndarray


def make_trial(name: str, kind: str, model: Model, gates: np.ndarray) -> Trial:
    backend, graph, partition = CpuBackend(), model.graph, model.partition
    rows = np.flatnonzero(gates >= 0)
    labels = model.assignments.labels[rows]
    discount = confidence.outlier_discount(graph.cells.outlier_score[rows])
    walks = confidence.walk_chances(backend, graph.landmarks, partition.labels, len(partition))
    landmarks = graph.landmarks, graph.denoised
    terms = confidence.landmark_terms(backend, *landmarks, partition.labels, walks)
    shares = graph.landmarks.kernel.normalized(backend, graph.cells.sq_distances[rows])
    around = graph.cells.neighbors[rows], labels[:, None]
    columns = np.stack([np.ones_like(shares), *(term[around] for term in terms)], axis=2)
    margins = confidence.landmark_margins(backend, *landmarks, partition.labels, len(partition))
    unfitted = confidence.reach(walks) * confidence.margin_discount(backend, *landmarks, margins)
    factors = shares * unfitted[around] * discount[:, None]
    return Trial(name, kind, columns, factors, labels, is_dominant(gates[rows], labels))


def audited(X: np.ndarray, labels: np.ndarray, seed: int) -> Model:
    """The model behind `ct.audit(X, labels)`."""
    names, settings = np.arange(labels.max() + 1), check_settings(ct.TOC().get_params())
    request = Request("names", labels.astype(np.int32), names, settings, seed)
    return fitting.from_labels(check_matrix(X), None, request, "cpu")


def trials_of(name: str, seed: int) -> list[Trial]:
    X, names = load_labelled(name, seed, MOST_CELLS)
    gates, model = pd.factorize(names)[0], ct.TOC(SETS[name], random_state=seed).fit(X)
    trials = [
        make_trial(name, "K", model.model_, gates),
        make_trial(name, "40", model.cut(FINE).model_, gates),
    ]
    if seed == SEEDS[0]:
        X, gates = X[gates >= 0].to_numpy(), gates[gates >= 0]
        shuffled, n_shuffled = gates.copy(), int(SHUFFLED_SHARE * len(gates))
        shuffled[:n_shuffled] = np.random.default_rng(seed).permutation(gates[:n_shuffled])
        for kind, labels in (("gates", gates), ("shuffled", shuffled)):
            trials.append(make_trial(name, kind, audited(X, labels, seed), gates))
    return trials


@cache
def all_trials() -> list[Trial]:
    return [trial for name in SETS for seed in SEEDS for trial in trials_of(name, seed)]


@cache
def fit_without(study: str | None) -> np.ndarray:
    """The likeliest constants for as many cells of each cytometry trial of the other studies."""
    trials = [
        trial
        for trial in all_trials()
        if trial.name in THIRTEEN_SETS and study_of(trial.name) != study
    ]
    # The gates are audited once, and weigh as much as a clustering's seeds together.
    trials += [trial for trial in trials if trial.kind == "gates"] * (len(SEEDS) - 1)
    terms, factors, is_right = (
        np.concatenate([getattr(trial, part)[:TRAINING_CELLS] for trial in trials])
        for part in ("terms", "factors", "is_right")
    )
    terms = terms.reshape(factors.size, -1).astype(np.float64)
    penalty = RIDGE * terms.var(axis=0)

    def loss_and_gradient(values: np.ndarray) -> tuple[float, np.ndarray]:
        logistic = expit(terms @ values).reshape(factors.shape)
        chances = (logistic * factors).sum(axis=1).clip(1e-3, 1 - 1e-6)
        likelihoods = np.where(is_right, chances, 1 - chances)
        slopes = np.where(is_right, -1, 1) / likelihoods / len(chances)
        gradient = (slopes[:, None] * factors * logistic * (1 - logistic)).ravel() @ terms
        return penalty @ values**2 / 2 - np.log(likelihoods).mean(), gradient + penalty * values

    start = np.zeros(len(penalty)) if study is None else fit_without(None)
    return minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B").x


def left_out(trial: Trial) -> np.ndarray:
    """Confidence under constants that never saw the trial's study."""
    return (expit(trial.terms @ fit_without(study_of(trial.name))) * trial.factors).sum(axis=1)


def constants() -> None:
    used = {"intercept": confidence.INTERCEPT} | confidence.WEIGHTS._asdict()
    for (name, in_use), value in zip(used.items(), fit_without(None), strict=True):
        report(f"Constant: {name}", f"{value:.2f}", f"{in_use} is used", abs(value - in_use) < 0.05)


def measure(trial: Trial) -> dict[str, float]:
    chances, kind = left_out(trial), trial.kind
    if kind == "gates":
        is_large = np.bincount(trial.labels)[trial.labels] > LARGE_GATE * len(chances)
        confident = pd.Series(chances[is_large] >= 0.5).groupby(trial.labels[is_large]).mean()
        return {"least confident gate": confident.min()}
    # Where every cell is right there is nothing to rank.
    auroc = np.nan if trial.is_right.all() else roc_auc_score(trial.is_right, chances)
    error = calibration_error(calibration_table(chances, trial.is_right))
    return {f"error, {kind}": error, f"AUROC, {kind}": auroc}


def held_out() -> None:
    trials = all_trials()
    table = pd.DataFrame(map(measure, trials), [trial.name for trial in trials])
    table = table.groupby(level=0, sort=False).mean()
    groups = {"Thirteen sets": THIRTEEN_SETS, "Set aside": SET_ASIDE, "scRNA-seq": SCRNA_SEQ}
    for title, names in groups.items():
        table.loc[title] = table.loc[list(names)].mean()
    print(table.to_string(float_format="{:.3f}".format))
    for kind, least in (("K", 0.87), ("40", 0.82)):
        error, auroc = table.loc["Thirteen sets", [f"error, {kind}", f"AUROC, {kind}"]]
        report(f"Calibration error at {kind}", f"{error:.3f}", "at most 0.06", error <= 0.06)
        report(f"AUROC at {kind}", f"{auroc:.3f}", f"at least {least}", auroc >= least)
    share = table.loc[list(THIRTEEN_SETS), "least confident gate"].min()
    report("Least confident of the large gates", f"{share:.0%}", "at least 70%", share >= 0.7)


def picture() -> None:
    """Redraw the manual's reliability plot, from as many cells of each of the thirteen sets."""
    from matplotlib.figure import Figure

    tables = {}
    for kind, title in (("K", "A cluster per gate"), ("40", "40 clusters")):
        trials = [one for one in all_trials() if one.kind == kind and one.name in THIRTEEN_SETS]
        tables[title] = calibration_table(
            np.concatenate([left_out(trial)[:TRAINING_CELLS] for trial in trials]),
            np.concatenate([trial.is_right[:TRAINING_CELLS] for trial in trials]),
        )
    figure = Figure((4.2, 4.2), layout="constrained")
    draw_reliability(figure.subplots(), tables)
    figure.savefig(PICTURE, dpi=90)


def ranges() -> None:
    """Name 40 clusters after their commonest gates. Does a name's range hold the gate's share?"""

    def coverage(name: str) -> dict[str, float]:
        table = load_table(name, most_cells=MOST_CELLS)
        X, gates = markers_of(table), table["label"]
        clusters = ct.TOC(FINE).fit_predict(X)
        names = pd.crosstab(clusters, gates).idxmax(axis=1).reindex(clusters).to_numpy()
        samples = table.assign(sample=table.get("sample", "all"))["sample"].where(gates.notna())
        found = ct.audit(X, names, samples=samples).samples.set_index(["sample", "cluster"])
        truth = 100 * gates.groupby(samples).value_counts(normalize=True).reindex(found.index)
        found, truth = found[truth > 0], truth[truth > 0]
        return {
            "covered": truth.between(found["percent_low"], found["percent_high"]).mean(),
            "width": (found["percent_high"] - found["percent_low"]).mean(),
            "error": (found["percent"] - truth).abs().mean(),
        }

    table = pd.DataFrame(map(coverage, THIRTEEN_SETS), list(THIRTEEN_SETS))
    table.loc["Thirteen sets"] = table.mean()
    print(table.to_string(float_format="{:.2f}".format))


if __name__ == "__main__":
    run_parts([constants, held_out, picture, ranges], __doc__)
