"""TOC's accuracy on the labelled sets, beside its peers.

    python benchmarks/toc_accuracy.py [--only PART ...]

All cells are clustered, and the labelled ones are scored.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

import clustertrust as ct
import toc_peers
from measuring import report, run_parts
from reference_data import (
    CYTOMETRY,
    SCRNA_SEQ,
    SIMULATED_CLUSTERS,
    THIRTEEN_SETS,
    is_correct,
    load_labelled,
    named_f1,
    simulate_like_samusik,
)

SEEDS = range(5)
SETS = CYTOMETRY | SCRNA_SEQ
SET_ASIDE = ["HIMC_PBMC_28pop", "COVID_flow", "CITE_Stuart", "CITE_Granja"]  # from all design
COMPARED_SEEDS = range(3)
MOST_CELLS = 40_000
FINE = 40
LEFT_OUT = {"Samusik_01_10k": "pDCs", "FlowSOM_68983": "B cells", "Bendall_marrow_13dim": "NK"}


def toc(X: np.ndarray, n_clusters: int, seed: int, **options: int) -> np.ndarray:
    return ct.TOC(n_clusters, random_state=seed, **options).fit_predict(X)


def score(cluster: Callable[..., np.ndarray], name: str, seeds: range = SEEDS) -> pd.Series:
    """Mean ARI and F1 over the seeds."""
    X, gates = load_labelled(name)
    runs = [cluster(X.to_numpy(), SETS[name], seed) for seed in seeds]
    scores = [ct.ClusterScore(gates, run) for run in runs]
    return pd.Series(
        {
            "ARI": np.mean([one.ari for one in scores]),
            "F1": np.mean([one.mean_f1 for one in scores]),
        }
    )


def show(title: str, rows: dict[str, pd.Series]) -> pd.DataFrame:
    table = pd.DataFrame(rows).T.astype(float)
    print(f"\n{title}\n{table.to_string(float_format='{:.3f}'.format)}", flush=True)
    return table


def at_least(measure: str, value: float, target: float) -> None:
    report(measure, f"{value:.3f}", f">= {target:.3f}", value >= target)


def at_most(measure: str, value: float, target: float) -> None:
    report(measure, f"{value:.3f}", f"<= {target:.3f}", value <= target)


def beside_flowsom(name: str) -> pd.Series:
    """Means over three seeds, and the range of named F1 over five."""
    X, gates = load_labelled(name, most_cells=MOST_CELLS)
    X, n_gates, rows, named = X.to_numpy(), THIRTEEN_SETS[name], [], []
    for seed in SEEDS:
        model = ct.TOC(FINE, random_state=seed).fit(X)
        named.append(named_f1(gates, model.labels_))
        if seed not in COMPARED_SEEDS:
            continue
        auto = model.cut("auto")
        ours = ct.ClusterScore(gates, model.cut(n_gates).labels_)
        theirs = ct.ClusterScore(gates, toc_peers.flowsom(X, n_gates, seed))
        rows.append(
            {
                "ARI": ours.ari,
                "F1": ours.mean_f1,
                "named, 40": named[-1],
                "FlowSOM ARI": theirs.ari,
                "FlowSOM F1": theirs.mean_f1,
                "FlowSOM named": named_f1(gates, toc_peers.flowsom(X, FINE, seed)),
                "named, auto": named_f1(gates, auto.labels_),
                "ARI, auto": ct.ClusterScore(gates, auto.labels_).ari,
                "clusters": auto.n_clusters_,
                "ARI, lineages": ct.ClusterScore(gates, auto.lineages_[auto.labels_]).ari,
                "lineages": auto.lineages_.max() + 1,
            }
        )
    return pd.DataFrame(rows).assign(range=np.ptp(named)).mean()


def thirteen_sets() -> None:
    table = show("By set", {name: beside_flowsom(name) for name in THIRTEEN_SETS})
    groups = {"Design": table.drop(SET_ASIDE), "Set aside": table.loc[SET_ASIDE], "All": table}
    means = show("Means", {title: group.mean() for title, group in groups.items()})
    for title, mean in means.iterrows():
        at_least(f"{title}: lead in ARI at K", mean["ARI"] - mean["FlowSOM ARI"], 0.05)
        at_least(f"{title}: lead in mean F1 at K", mean["F1"] - mean["FlowSOM F1"], 0.08)
        at_least(f"{title}: lead in named F1", mean["named, 40"] - mean["FlowSOM named"], 0.06)
        at_most(f"{title}: auto below 40 clusters", mean["named, 40"] - mean["named, auto"], 0.04)
        at_most(f"{title}: clusters of auto", mean["clusters"], 35)
        at_most(f"{title}: widest range over seeds", groups[title]["range"].max(), 0.03)


def scrna_seq() -> None:
    methods = {
        "TOC": toc,
        "TOC, auto": lambda X, _, seed: ct.TOC(random_state=seed).fit_predict(X),
        "FlowSOM": toc_peers.flowsom,
        "k-means": toc_peers.kmeans,
    }
    rows = {
        method: show(method, {name: score(cluster, name) for name in SCRNA_SEQ}).mean()
        for method, cluster in methods.items()
    }
    means = show("scRNA-seq means", rows)
    for measure in ("ARI", "F1"):
        best_peer = means.loc[["FlowSOM", "k-means"], measure].max()
        at_least(f"scRNA-seq {measure}", means.loc["TOC", measure], best_peer)


def confidence() -> None:
    def measure(name: str, seed: int) -> dict[str, float]:
        X, gates = load_labelled(name)
        cells = ct.TOC(SETS[name], random_state=seed).fit(X).annotate()[gates.notna()]
        right = is_correct(gates.dropna(), cells["cluster"])
        by_state = {state: right[cells["state"] == state].mean() for state in ("MERGE", "ORBIT")}
        return {"AUROC": roc_auc_score(right, cells["confidence"])} | by_state

    rows = {name: pd.DataFrame(measure(name, seed) for seed in SEEDS).mean() for name in SETS}
    table = show("Confidence, and the share that is right by state", rows).loc[list(CYTOMETRY)]
    at_least("Confidence AUROC", table["AUROC"].mean(), 0.87)
    at_least("Confidence AUROC, goal", table["AUROC"].mean(), 0.92)
    at_least("Least lead of MERGE over ORBIT", (table["MERGE"] - table["ORBIT"]).min(), 0)


def left_out() -> None:
    def measure(name: str, seed: int) -> dict[str, float]:
        X, gates = load_labelled(name, seed)
        known = X[gates.notna() & (gates != LEFT_OUT[name])]
        model = ct.TOC(SETS[name] - 1, random_state=seed).fit(known[len(known) // 5 :])
        parts = {"left out": X[gates == LEFT_OUT[name]], "known": known[: len(known) // 5]}
        return {
            part: (model.annotate(cells)["state"] == "ESCAPE").mean()
            for part, cells in parts.items()
        }

    rows = {name: pd.DataFrame(measure(name, seed) for seed in SEEDS).mean() for name in LEFT_OUT}
    means = show("ESCAPE among cells that the fit did not see", rows).mean()
    at_least("Left-out populations", means["left out"], 0.9)
    at_most("Known cells", means["known"], 0.02)


def best_f1(is_rare: np.ndarray, labels: np.ndarray) -> float:
    """The F1 of the cluster that suits one population best."""
    sizes = np.bincount(labels)
    return (2 * np.bincount(labels, is_rare) / (sizes + is_rare.sum())).max()


def rare() -> None:
    def shifted(seed: int) -> float:
        X, truth = simulate_like_samusik(1_000_000, seed)
        rng = np.random.default_rng(seed)
        rows = rng.choice(np.flatnonzero(truth == np.bincount(truth).argmax()), 500, replace=False)
        X[np.ix_(rows, rng.choice(X.shape[1], 5, replace=False))] += 3
        return best_f1(np.isin(np.arange(len(X)), rows), toc(X, SIMULATED_CLUSTERS + 1, seed))

    scores = [shifted(seed) for seed in SEEDS]
    print("\nF1 of 500 shifted cells by seed:", np.round(scores, 3))
    at_least("500 of 1,000,000 simulated cells", np.mean(scores), 0.9)
    X, gates = load_labelled("Nilsson_rare")
    is_stem = (gates == "HSC").to_numpy(bool)
    for method, cluster in {"TOC": toc, "FlowSOM": toc_peers.flowsom}.items():
        f1 = np.mean([best_f1(is_stem, cluster(X.to_numpy(), 40, seed)) for seed in SEEDS])
        print(f"Nilsson_rare stem cells at K = 40, {method}: F1 {f1:.3f}")


def original() -> None:
    """One seed, as toc-cluster takes minutes a set. It asks for standardised cytometry data."""
    small = ["Samusik_01_10k", "FlowSOM_68983", *SCRNA_SEQ]
    ours = show("TOC", {name: score(toc, name, range(1)) for name in small}).mean()
    rows = {
        name: score(partial(toc_peers.toc_cluster, standardize=name in CYTOMETRY), name, range(1))
        for name in small
    }
    theirs = show("toc-cluster", rows).mean()
    for measure in ("ARI", "F1"):
        at_least(f"{measure} beside toc-cluster", ours[measure], theirs[measure])


if __name__ == "__main__":
    run_parts([thirteen_sets, scrna_seq, confidence, left_out, rare, original], __doc__)
