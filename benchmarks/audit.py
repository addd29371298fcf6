"""Does the audit tell good labels from bad, and how fast?"""

import io
import re
import tempfile
from functools import partial
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

import clustertrust as ct
from clustertrust.workflows.audit.differences import marker_ranges
from clustertrust.workflows.audit.findings.lumps import MOST_CELLS, find_lump
from measuring import peak_gigabytes, report, run_parts, seconds
from reference_data import CYTOMETRY, THIRTEEN_SETS, load_labelled, simulate_like_samusik
from toc_peers import flowsom

SHUFFLED_SHARE = 0.05
FEWEST_TO_CUT = 500
ROUNDS = 6  # of cuts; in each, every large population is cut at a marker of its own
MILLION = 1_000_000
# The limits of the findings were chosen on the other nine sets, and on the cohorts' samples.
SET_ASIDE = ("HIMC_PBMC_28pop", "COVID_flow", "CITE_Stuart", "CITE_Granja")
GROUPS = {"nine sets": [name for name in THIRTEEN_SETS if name not in SET_ASIDE]}
GROUPS["set aside"] = [*SET_ASIDE]
LUMP_CELLS, LARGE_GATE, CUT_CELLS = 30_000, 300, 12_000
SHAPES = {
    "normal": lambda rng, size: rng.normal(size=size),
    "correlated": lambda rng, size: rng.normal(size=size) + rng.normal(size=(size[0], 1)),
    "skewed": lambda rng, size: rng.lognormal(0, 0.8, size),
    "heavy tails": lambda rng, size: rng.standard_t(3, size),
    "flat": lambda rng, size: rng.uniform(size=size),
    "clipped at zero": lambda rng, size: rng.normal(0.5, 1, size).clip(0),
    "counts": lambda rng, size: np.log1p(rng.poisson(rng.uniform(0.2, 5, size[1]), size)),
    "zero-inflated": lambda rng, size: rng.normal(3, 0.5, size) * (rng.random(size) > 0.3),
    "zero-inflated counts, randomised": lambda rng, size: np.arcsinh(
        (rng.negative_binomial(5, 0.1, size) * (rng.random(size) > 0.3) - rng.random(size)) / 5
    ),
}

# By the names of the gates. NK and NKT cells and the multipotent progenitors are in none.
LINEAGES = {
    "T": r"(?<!NK )\bT\b|_Tcells|^cd[48]\+|CD[48]\b|Treg|TCRgd$",
    "B": r"\bB\b|B_cells|^igm|Plasma [Cc]ell|^CD19$",
    "myeloid": r"[Mm]onocyte|Eosinophil|Basophil|Macrophage|^(?!Non).*DC|^cd14|[Dd]endritic",
}


def gated_cells(name):
    X, gates = load_labelled(name)
    return X[gates.notna()].to_numpy(), gates.dropna().to_numpy(object)


def shuffled_auroc(X, gates, rng):
    """A cell that the shuffle gives its own label back is not wrong, and counts as untouched."""
    rows = rng.choice(len(X), int(SHUFFLED_SHARE * len(X)), replace=False)
    labels = gates.copy()
    labels[rows] = gates[rng.permutation(rows)]
    return roc_auc_score(labels != gates, -ct.audit(X, labels).cells["confidence"])


def cut_pairs(audit):
    cut = audit.borders[audit.borders["cut_in_two"]]
    return {frozenset(pair) for pair in zip(cut["cluster"], cut["other"], strict=True)}


def halves_found(X, gates, rng):
    """For each large population, whether its two halves draw the verdict."""
    sizes, labels = pd.Series(gates).value_counts(), gates.copy()
    large = sizes.index[sizes >= FEWEST_TO_CUT]
    for name in large:
        rows = np.flatnonzero(gates == name)
        marker = X[rows, rng.integers(X.shape[1])]
        labels[rows[marker > np.median(marker)]] = f"{name}, upper half"
    found = cut_pairs(ct.audit(X, labels))
    return [frozenset([name, f"{name}, upper half"]) in found for name in large]


def of_two_lineages(names, lineages=LINEAGES):
    lineage = {
        name: kind
        for name in names
        for kind, pattern in lineages.items()
        if re.search(pattern, name)
    }
    return [[a, b] for a, b in combinations(lineage, 2) if lineage[a] != lineage[b]]


def lineages_joined(X, gates):
    """For each pair of gates from different lineages, whether it draws the verdict."""
    audit = ct.audit(X, gates)
    found = cut_pairs(audit)
    return [frozenset(pair) in found for pair in of_two_lineages(audit.clusters.index)]


def is_lump(cells, ranges):
    """The audit's test of one cluster, without the cost of a whole audit for each trial."""
    return find_lump(cells[:MOST_CELLS], ranges) is not None


def lumps():
    lineages = LINEAGES | {"NK": r"(?i)nk$|^nk cells"}
    for group, names in GROUPS.items():
        pairs, singles = [], []
        for name in names:
            X, gates = load_labelled(name, most_cells=LUMP_CELLS)
            X, sizes = X.to_numpy(), gates.value_counts()
            ranges, large = marker_ranges(X, False), sizes.index[sizes >= LARGE_GATE]
            singles += [is_lump(X[gates.isin([gate])], ranges) for gate in large]
            pairs += [is_lump(X[gates.isin(p)], ranges) for p in of_two_lineages(large, lineages)]
        met = np.mean(pairs) >= 0.9
        report(f"Two gates as one label are lumped, {group}", share(pairs), "at least 90%", met)
        report(f"One gate is lumped, {group}", share(singles), "none set", True)
    rng = np.random.default_rng(1)
    sizes = [(n, d) for n in (100, 500, 3000) for d in (2, 10, 40)] * 5
    for name, draw in SHAPES.items():
        trials = [is_lump(X := draw(rng, size), marker_ranges(X, False)) for size in sizes]
        met = np.mean(trials) <= 0.05
        report(f"One simulated population is lumped, {name}", share(trials), "at most 5%", met)


def cuts():
    """Of FlowSOM's 20 clusters, how many are flagged, and are the merges within one gate?"""
    for group, names in GROUPS.items():
        flagged, right = [], []
        for name in names:
            X, gates = load_labelled(name, most_cells=CUT_CELLS)
            labels = flowsom(X.to_numpy(float), 20, 0)
            audit = ct.audit(X, labels)
            flagged += list(audit.clusters["verdict"] != "")
            # A cluster that is mostly ungated has no gate to be judged by.
            gate = {
                cluster: own.mode()[0]
                for cluster, own in gates.groupby(labels)
                if own.notna().mean() > 0.3
            }
            pairs = audit.merges[["cluster", "into"]].to_numpy()
            right += [gate[a] == gate[b] for a, b in pairs if a in gate and b in gate]
        report(f"FlowSOM's clusters with a verdict, {group}", share(flagged), "none set", True)
        report(f"Suggested merges within one gate, {group}", share(right), "none set", True)


def judgement():
    halves, joined = [], []
    for name in CYTOMETRY:
        (X, gates), rng = gated_cells(name), np.random.default_rng(0)
        auroc = shuffled_auroc(X, gates, rng)
        report(f"Shuffled labels, {name}", f"AUROC {auroc:.3f}", "at least 0.98", auroc >= 0.98)
        halves += [found for _ in range(ROUNDS) for found in halves_found(X, gates, rng)]
        joined += lineages_joined(X, gates)
    report("Halves with the verdict", share(halves), "at least 90%", np.mean(halves) >= 0.9)
    report("Two lineages with the verdict", share(joined), "at most 2%", np.mean(joined) <= 0.02)


def share(trials):
    return f"{np.mean(trials):.1%} ({sum(trials)} of {len(trials)})"


def audit_a_million():
    X, labels = simulate_like_samusik(MILLION)
    ct.audit(X, labels, labels, np.arange(MILLION) % 20)


def draw_scatter(X, audit, color):
    from matplotlib.figure import Figure

    figure = Figure()
    ct.plot.scatter(X, audit, 0, 1, color, ax=figure.subplots())
    figure.savefig(io.BytesIO(), format="png", dpi=150)


def speed():
    X, labels = simulate_like_samusik(MILLION)
    samples, tenth = np.arange(MILLION) % 20, slice(MILLION // 10)
    short = seconds(partial(ct.audit, X[tenth], labels[tenth], labels[tenth], samples[tenth]), 2)
    results = []
    long = seconds(lambda: results.append(ct.audit(X, labels, labels, samples)))
    report("1,000,000 x 39, with truth and samples", f"{long:.1f} s", "15 s", long <= 15)
    report("Ten times the cells", f"{long / short:.1f} times", "12 times", long / short <= 12)
    peak = peak_gigabytes(audit_a_million)
    report("Peak memory, input included", f"{peak:.2f} GB", "2 GB", peak < 2)
    for color in ("cluster", "state", "confidence"):
        taken = seconds(partial(draw_scatter, X, results[0], color), 2)
        report(f"Scatter of them by {color}, as a PNG", f"{taken:.1f} s", "2 s", taken <= 2)
    with tempfile.TemporaryDirectory() as folder:
        page = Path(folder, "report.html")
        taken = seconds(partial(results[0].to_html, page))
        size = page.stat().st_size / 1e6
    report("Their page", f"{taken:.1f} s, {size:.1f} MB", "10 s", taken <= 10)


if __name__ == "__main__":
    run_parts([judgement, lumps, cuts, speed], __doc__)
