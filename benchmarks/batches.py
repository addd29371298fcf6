"""Batch alignment beside its peers: how well batches mix, and how much biology is left.

Set CLUSTERTRUST_DATA. cytonormpy and cycombinepy are compared where they are installed.
"""

from importlib.util import find_spec
from itertools import chain, product
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors

import clustertrust as ct
from measuring import report, run_parts, seconds
from reference_data import load_table, markers_of, simulate_like_samusik

MOST_CELLS = 20_000
NEIGHBORS, N_DRAWS = 15, 3
# The method was designed on the first of each pair, and scored on the second at the end.
GATED = ["CITE_10batches", "MultiCenter_CyTOF", "CITE_Hao"], ["COVID_flow", "CITE_Granja"]
REPLICATED = ["CytoNorm_3plates"], ["Shaham_2days"]
SINGLE = [
    "Samusik_01_10k",
    "FlowSOM_68983",
    "CITE_Stuart",
    "HIMC_PBMC_28pop",
    "Bendall_marrow_13dim",
]


def load(name: str, seed: int = 0) -> pd.DataFrame:
    table = load_table(name, seed, MOST_CELLS)
    if name == "MultiCenter_CyTOF":
        table["batch"] = np.where(table["sample"].astype(str) <= "s08", "first", "second")
    return table


def untouched(table: pd.DataFrame) -> np.ndarray:
    return markers_of(table).to_numpy()


def ours(table: pd.DataFrame) -> np.ndarray:
    control = table.get("control")
    return np.asarray(ct.align_batches(markers_of(table), table["batch"], control=control))


def harmony(table: pd.DataFrame) -> np.ndarray:
    import harmonypy

    batches = table[["batch"]].astype(str)
    aligned = harmonypy.run_harmony(untouched(table), batches, "batch", verbose=False).Z_corr
    return np.asarray(aligned if len(aligned) == len(table) else aligned.T)


def cycombine(table: pd.DataFrame) -> np.ndarray:
    import cycombinepy

    cells = as_anndata(table)
    cycombinepy.batch_correct(cells, markers=list(cells.var_names), out_layer="aligned")
    return cells.layers["aligned"]


def cytonorm(table: pd.DataFrame) -> np.ndarray:
    import cytonormpy

    cells = as_anndata(table)
    cells.layers["compensated"] = cells.X.copy()
    model = cytonormpy.CytoNorm()
    model.add_clusterer(cytonormpy.FlowSOM(n_clusters=10))
    model.run_anndata_setup(cells, channels="all", key_added="aligned")
    model.run_clustering(test_cluster_cv=False)
    model.calculate_quantiles()
    model.calculate_splines()
    model.normalize_data(n_jobs=1)
    return cells.layers["aligned"]


def as_anndata(table: pd.DataFrame) -> Any:
    import anndata

    names = table[["sample", "batch", "control"]].astype(str)
    obs = {
        "batch": pd.factorize(names["batch"])[0],
        "file_name": names.sum(axis=1).to_numpy(object),
        "reference": np.where(table["control"], "ref", "other"),
    }
    return anndata.AnnData(
        markers_of(table).rename(index=str), obs=pd.DataFrame(obs).rename(index=str)
    )


def mixing_of(values: np.ndarray, table: pd.DataFrame) -> float:
    """Gated cells' neighbours of another batch, over those expected from their label's batches."""
    gated = table["label"].notna().to_numpy()
    batches, labels = pd.factorize(table["batch"][gated])[0], table["label"][gated].to_numpy()
    neighbors = NearestNeighbors(n_neighbors=NEIGHBORS).fit(values[gated]).kneighbors()[1]
    shares = pd.crosstab(labels, batches, normalize="index").stack()
    expected = 1 - shares.loc[list(zip(labels, batches, strict=True))].mean()
    return (batches[neighbors] != batches[:, None]).mean() / expected


def carried_f1(values: np.ndarray, table: pd.DataFrame) -> float:
    """Mean F1, in the other batches, of a vote among the largest batch's gated cells."""
    gated, labels = table["label"].notna(), table["label"].astype(str)
    is_largest = table["batch"] == table["batch"].mode()[0]
    train, test = gated & is_largest, gated & ~is_largest
    voted = KNeighborsClassifier(NEIGHBORS).fit(values[train], labels[train]).predict(values[test])
    return f1_score(labels[test], voted, labels=labels[test].unique(), average="macro")


def replicate_table(name: str, by_sample: bool) -> pd.DataFrame:
    """The cells to fit on are the controls: one sample of each batch, or half of every sample."""
    table = load(name)
    replicate = table["condition" if name == "CytoNorm_3plates" else "sample"].astype(str)
    control = replicate == replicate.min() if by_sample else table.index % 2 == 0
    return table.assign(sample=replicate, control=control)


def replicate_distance(values: np.ndarray, table: pd.DataFrame) -> float:
    """The mean earth mover's distance between replicates, along markers and random directions.

    It is in standard deviations of the result, so that shrinking all values gains nothing.
    """
    n_markers = values.shape[1]
    directions = np.random.default_rng(0).normal(size=(n_markers, n_markers))
    projected = values @ np.hstack([np.eye(n_markers), directions])
    projected = pd.DataFrame(projected / projected.std(axis=0))[~table["control"]]
    distances = []
    for _, sample in projected.groupby(table["sample"]):
        runs = sample.groupby(table["batch"], observed=True)
        quantiles = [np.quantile(run, np.arange(0.0025, 1, 0.005), axis=0) for _, run in runs]
        distances += [np.abs(a - b).mean() for i, a in enumerate(quantiles) for b in quantiles[:i]]
    return float(np.mean(distances))


def halves(name: str) -> tuple[pd.DataFrame, np.ndarray, np.random.Generator]:
    """One sample, and whether each cell is in the second of two simulated batches."""
    table = load_table(name, most_cells=MOST_CELLS // 2)
    rng = np.random.default_rng(0)
    return table, rng.random(len(table)) < 0.5, rng


def with_batch_effect(values: np.ndarray, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    gains, shifts = rng.uniform(0.8, 1.2, values.shape[1]), rng.normal(0, 0.3, values.shape[1])
    return np.where(rows[:, None], values * gains + shifts * values.std(axis=0), values)


def random_change(name: str, n_batches: int) -> float:
    table, _, rng = halves(name)
    values = untouched(table)
    aligned = ct.align_batches(values, rng.integers(n_batches, size=len(values)))
    return float((np.abs(aligned - values) / values.std(axis=0)).mean())


def planted(name: str, kind: str) -> float:
    """The share that is left of a difference planted in the commonest population."""
    table, second, rng = halves(name)
    values, draws = untouched(table).copy(), rng.random(len(table))
    common = (table["label"] == table["label"].mode()[0]).to_numpy(bool, na_value=False)
    # The three markers in which the population is dimmest.
    levels = (values[common].mean(axis=0) - values.mean(axis=0)) / values.std(axis=0)
    columns = np.argsort(levels)[:3]
    if kind == "population":
        condition, size = None, 3
        changed = common & second & (draws < 0.3)
    else:
        condition, size = draws < np.where(second, 0.75, 0.25), 1
        changed = common & condition
    values[np.ix_(changed, columns)] += size * values.std(axis=0)[columns]
    aligned = ct.align_batches(with_batch_effect(values, second, rng), second, condition)

    def difference(cells: np.ndarray) -> np.ndarray:
        gap = cells[changed].mean(axis=0) - cells[common & ~changed].mean(axis=0)
        return (gap / cells[~changed].std(axis=0))[columns]

    return float((difference(aligned) / difference(values)).mean())


def mixing() -> None:
    methods = [untouched, harmony, ours]
    scores = pd.DataFrame(
        {"set": name, "method": method.__name__}
        | {"mixing": mixing_of(values := method(table), table), "F1": carried_f1(values, table)}
        for name in chain(*GATED)
        for table in (load(name, seed) for seed in range(N_DRAWS))
        for method in methods
    ).pivot_table(index="set", columns="method", sort=False)
    print(scores.round(3).to_string())
    for part, names in ("all sets", scores.index), ("sets kept aside", GATED[1]):
        mixed, f1 = scores.loc[names, "mixing"].mean(), scores.loc[names, "F1"].mean()
        report(f"Mixing, {part}", f"{mixed['ours']:.3f}", ">= 0.85", mixed["ours"] >= 0.85)
        best = f1.drop("ours").max()
        report(f"Carried F1, {part}", f"{f1['ours']:.3f}", f">= {best:.3f}", f1["ours"] >= best)
    worst = (scores["F1", "ours"] - scores["F1", "untouched"]).min()
    report("Carried F1 over no correction, worst set", f"{worst:+.3f}", "> -0.02", worst > -0.02)


def replicates() -> None:
    """harmonypy and cycombinepy have no step for new cells, so they see the scored ones too."""
    optional = {"cytonormpy": cytonorm, "cycombinepy": cycombine}
    peers = [untouched, harmony, *(method for name, method in optional.items() if find_spec(name))]
    for name, by_sample in product(chain(*REPLICATED), (False, True)):
        table = replicate_table(name, by_sample)
        others = {peer.__name__: replicate_distance(peer(table), table) for peer in peers}
        own = replicate_distance(ours(table), table)
        beside = ", ".join(f"{peer} {distance:.3f}" for peer, distance in others.items())
        fitted = "one sample" if by_sample else "half the cells"
        report(f"{name}, fitted on {fitted}", f"{own:.3f}", beside, own < min(others.values()))


def biology() -> None:
    changes = [random_change(name, n_batches) for name in SINGLE for n_batches in (2, 5)]
    report("Random batches, worst set", f"{max(changes):.3f} SD", "<= 0.05", max(changes) <= 0.05)
    for kind in "population", "shift":
        kept = min(planted(name, kind) for name in SINGLE)
        report(f"Planted {kind} kept, worst set", f"{kept:.0%}", ">= 90%", kept >= 0.9)


def speed() -> None:
    values, _ = simulate_like_samusik(1_000_000)
    batch, rng = np.arange(len(values)) % 10, np.random.default_rng(0)
    for number in range(10):
        values[number::10] = with_batch_effect(values[number::10], batch[number::10] > 0, rng)
    table = pd.DataFrame(values).assign(batch=batch)
    ours(table[:5000])
    own, peer = seconds(lambda: ours(table), 2), seconds(lambda: harmony(table))
    value = f"{own:.1f} s, {peer / own:.0f}x"
    report("1,000,000 x 39 in 10 batches, beside harmonypy", value, ">= 10x", peer >= 10 * own)


if __name__ == "__main__":
    run_parts([mixing, replicates, biology, speed], __doc__)
