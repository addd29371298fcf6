"""False positives and power of `compare` on real samples, beside Wilcoxon, limma and edgeR.

Each set is cut into 40 clusters. A trial draws samples at random into two groups. The peers need R
with edgeR and limma, from BiocManager::install("edgeR") or from Debian:

    tests/bioconductor "$FOLDER" r-bioc-edger r-bioc-limma
    R_LIBS="$FOLDER"/usr/lib/R/site-library python benchmarks/compare.py
"""

import subprocess
import tempfile
import warnings
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

import clustertrust as ct
from clustertrust.workflows.compare.design import Design, Question, make_design
from clustertrust.workflows.compare.models import MIN_CELLS, fit_abundance, fit_medians
from measuring import report, run_parts
from reference_data import data_folder, load_labelled, load_table, markers_of

CHOSEN_ON = ["COVID_flow", "CITE_Hao"]
SET_ASIDE = ["Aurora_SDY3080", "Activation_live", "MultiCenter_CyTOF"]
N_CLUSTERS, MOST_CELLS, N_PLANTED, N_TRIALS = 40, 200_000, 4, 200
LEVEL, MOST_FALSE, MOST_POINTS_BEHIND = 0.05, 0.06, 5
# The sizes of the two groups, and the share of each one's cells that is kept.
SHUFFLES = {
    "6 v 6": ((6, 6), (1, 1)),
    "3 v 3": ((3, 3), (1, 1)),
    "rare: 5% of the cells": ((6, 6), (0.05, 0.05)),
    "tenfold cells in one group": ((6, 6), (0.04, 0.4)),
}
PEERS = """
suppressMessages(library(edgeR))
counts <- as.matrix(read.table(commandArgs(TRUE)[1]))
design <- model.matrix(~ rep(0:1, each = 6))
for (rows in split(seq_len(nrow(counts)), (seq_len(nrow(counts)) - 1) %/% 12)) {
  y <- DGEList(t(counts[rows, ]))
  cat(eBayes(lmFit(voom(y, design), design))$p.value[, 2], "\n")
  cat(glmQLFTest(glmQLFit(y, design))$table$PValue, "\n")
}
"""


@cache
def study(name: str) -> tuple[np.ndarray, np.ndarray]:
    """Counts, as samples by clusters, and medians, with a further axis for the markers."""
    with warnings.catch_warnings(action="ignore"):
        if name == "Aurora_SDY3080":
            cells = ct.read_fcs(data_folder() / "cohorts" / name, verbose=False)
            samples = cells.index.get_level_values("sample")
        else:
            table = load_table(name, most_cells=MOST_CELLS)
            cells, samples = markers_of(table), table["sample"]
        labels = ct.TOC(N_CLUSTERS, n_landmarks=3000, random_state=0).fit_predict(cells)
    groups = cells.groupby([pd.Categorical(samples), pd.Categorical(labels)], observed=False)
    counts = groups.size().unstack().to_numpy()
    medians = groups.median().to_numpy(float).reshape(*counts.shape, -1)
    return counts, np.where(counts[..., None] >= MIN_CELLS, medians, np.nan)


@cache
def two_groups(sizes: tuple[int, int]) -> Design:
    sheet = pd.DataFrame({"group": np.repeat(["a", "b"], sizes)})
    return make_design(sheet, Question("group", None, [], None))


def draws(table: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    return np.array([table[rng.permutation(len(table))[:size]] for _ in range(N_TRIALS)])


def our_p_values(trials: np.ndarray, sizes: tuple[int, int] = (6, 6)) -> np.ndarray:
    return np.array([fit_abundance(one, two_groups(sizes)).p_value[:, 0] for one in trials])


def peer_p_values(trials: np.ndarray) -> dict[str, np.ndarray]:
    shares = trials / trials.sum(axis=2, keepdims=True)
    with tempfile.TemporaryDirectory() as folder:
        script, counts = Path(folder, "peers.R"), Path(folder, "counts.txt")
        script.write_text(PEERS)
        np.savetxt(counts, np.concatenate(trials), "%d")
        printed = subprocess.check_output(["Rscript", script, counts], text=True)
    found = np.genfromtxt(printed.splitlines())
    wilcoxon = stats.mannwhitneyu(shares[:, :6], shares[:, 6:], axis=1, method="exact").pvalue
    return {"Wilcoxon": wilcoxon, "limma-voom": found[::2], "edgeR": found[1::2]}


def share_below_level(p_values: np.ndarray) -> float:
    """Among the tests that were made."""
    return np.mean(p_values[~np.isnan(p_values)] < LEVEL)


def title(name: str) -> str:
    return name + " (set aside)" * (name in SET_ASIDE)


def false_positives() -> None:
    for name in CHOSEN_ON + SET_ASIDE:
        (counts, medians), rng, shares = study(name), np.random.default_rng(1), {}
        for case, (sizes, kept) in SHUFFLES.items():
            trials = rng.binomial(draws(counts, sum(sizes), rng), np.repeat(kept, sizes)[:, None])
            shares[case] = share_below_level(our_p_values(trials, sizes))
        fits = [
            fit_medians(medians[rows], counts[rows], two_groups((6, 6)))
            for rows in draws(np.arange(len(counts)), 12, rng)
        ]
        shares["medians, 6 v 6"] = share_below_level(np.array([fit.p_value for fit in fits]))
        for case, share in shares.items():
            report(f"{title(name)}, {case}", f"{share:.3f}", f"≤ {MOST_FALSE}", share <= MOST_FALSE)


def power() -> None:
    """Four clusters lose half their cells in one group. In brackets: positives with no change."""
    for name in CHOSEN_ON + SET_ASIDE:
        counts, rng = study(name)[0], np.random.default_rng(2)
        plain = draws(counts, 12, rng)
        is_planted = rng.permuted(np.indices(plain[:, 0].shape)[1], axis=1) < N_PLANTED
        is_halved = is_planted[:, None] & (np.arange(12) < 6)[:, None]
        trials = np.concatenate([plain, rng.binomial(plain, np.where(is_halved, 0.5, 1))])
        powers, texts = {}, []
        for method, p in ({"compare": our_p_values(trials)} | peer_p_values(trials)).items():
            powers[method] = 100 * np.mean(p[N_TRIALS:][is_planted] < LEVEL)
            false = 100 * share_below_level(p[:N_TRIALS])
            texts.append(f"{method} {powers[method]:.1f}% ({false:.1f}%)")
        is_met = powers["compare"] >= max(powers.values()) - MOST_POINTS_BEHIND
        report(title(name), ", ".join(texts), f"within {MOST_POINTS_BEHIND} of the best", is_met)


def dose() -> None:
    """In the author's gates, and in clusters that were made without them."""
    table, (cells, gates) = load_table("Activation_live"), load_labelled("Activation_live")
    sheet = table[["sample", "condition"]].drop_duplicates()
    sheet[["stimulus", "ova"]] = sheet["condition"].str.split(" OVA ", expand=True)
    is_active = gates.str.startswith("CD69+", na=False)
    with warnings.catch_warnings(action="ignore"):
        clusters = ct.TOC(N_CLUSTERS, n_landmarks=3000, random_state=0).fit_predict(cells)
    is_active_cluster = is_active.groupby(clusters).transform("mean") > 0.5
    for kind, labels, chosen in (
        ("gate", gates.fillna("ungated").to_numpy(), is_active),
        ("cluster", clusters, is_active_cluster),
    ):
        with warnings.catch_warnings(action="ignore"):
            audit = ct.audit(cells, labels, samples=table["sample"], n_landmarks=3000)
        found = ct.compare(audit, "ova", adjust_for="stimulus", metadata=sheet).abundance
        for row in found[found["cluster"].isin(labels[chosen])].itertuples():
            value = f"{row.effect:+.2f} log2 per unit of dose, FDR {row.fdr:.1g}"
            is_met = row.effect > 0 and row.fdr < LEVEL
            report(f"CD69+ T cells, {kind} {row.cluster}", value, "rises", is_met)


if __name__ == "__main__":
    run_parts([false_positives, power, dose], __doc__)
