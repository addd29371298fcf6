"""The labelled sets, and simulated cells of any number that resemble one of them."""

import os
from pathlib import Path

import numpy as np
import pandas as pd

FOLDER_VARIABLE = "CLUSTERTRUST_DATA"

# Each set's number of labelled populations, which every method is given as K.
CYTOMETRY = {
    "Samusik_01_10k": 24,
    "Bendall_marrow_13dim": 20,
    "Bodenmiller_gated": 14,
    "FlowSOM_68983": 6,
    "MultiCenter_CyTOF": 4,
}
FURTHER_CYTOMETRY = {
    "HIMC_PBMC_28pop": 28,
    "MEM_PBMC": 7,
    "COVID_flow": 4,
    "Activation_live": 5,
    "Barcode_flow": 20,
    "CITE_Hao": 14,
    "CITE_Stuart": 14,
    "CITE_Granja": 9,
}
THIRTEEN_SETS = CYTOMETRY | FURTHER_CYTOMETRY
SCRNA_SEQ = {"Zheng_sorted_PBMC": 10, "Worm_neuron": 10, "Mixology_RNAmix": 7}
SIMULATED_CLUSTERS = 22
NOT_MARKERS = ["label", "sample", "batch", "condition", "control"]


def data_folder() -> Path | None:
    """The folder that holds labelled/ and fcs/, if one is named."""
    folder = os.environ.get(FOLDER_VARIABLE)
    return Path(folder) if folder else None


def study_of(name: str) -> str:
    """The study that a set counts under. The CITE sets were gated by one group, and are one."""
    return "CITE" if name.startswith("CITE_") else name


def load_table(name: str, seed: int = 0, most_cells: int | None = None) -> pd.DataFrame:
    """A set with all its columns, shuffled, since some files are sorted by class."""
    folder = data_folder()
    if folder is None:
        raise SystemExit(f"Set {FOLDER_VARIABLE} to the folder that holds labelled/.")
    path = folder / "labelled" / f"{name}.parquet"
    table = pd.read_parquet(path if path.exists() else folder / "batches" / path.name)
    return table.sample(frac=1, random_state=seed).iloc[:most_cells].reset_index(drop=True)


def markers_of(table: pd.DataFrame) -> pd.DataFrame:
    return table.drop(columns=NOT_MARKERS, errors="ignore")


def load_labelled(
    name: str, seed: int = 0, most_cells: int | None = None
) -> tuple[pd.DataFrame, pd.Series]:
    """The markers and labels of `load_table`."""
    table = load_table(name, seed, most_cells)
    return markers_of(table), table["label"]


def is_correct(gates: pd.Series, clusters: pd.Series | np.ndarray) -> pd.Series:
    """Whether each labelled cell's label is the most common one in its cluster."""
    return gates == gates.groupby(clusters).transform(lambda group: group.mode()[0])


def named_f1(gates: pd.Series, clusters: np.ndarray) -> float:
    """The gates' mean F1, once each cluster is named after its commonest gate."""
    counts = pd.crosstab(clusters, gates)
    named = counts.groupby(counts.idxmax(axis=1)).sum().reindex(counts.columns, fill_value=0)
    return float((2 * np.diag(named) / (named.sum(axis=0) + named.sum(axis=1))).mean())


def simulate_like_samusik(n_cells: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Simulated float32 cells and their labels: a Gaussian per Samusik population of 8 or more."""
    markers, labels = load_labelled("Samusik_01_10k")
    populations = [cells.to_numpy(float) for _, cells in markers.groupby(labels) if len(cells) >= 8]
    sizes = np.array([len(cells) for cells in populations])
    rng = np.random.default_rng(seed)
    truth = rng.choice(len(populations), n_cells, p=sizes / sizes.sum())
    X = np.empty((n_cells, markers.shape[1]), dtype=np.float32)
    for code, cells in enumerate(populations):
        covariance = np.cov(cells, rowvar=False)
        factor = np.linalg.cholesky(0.9 * covariance + 0.1 * np.diag(np.diag(covariance)))
        rows = np.flatnonzero(truth == code)
        # In pieces, so that making the data does not set the process's peak memory.
        for piece in np.array_split(rows, 1 + len(rows) // 20_000):
            X[piece] = cells.mean(axis=0) + rng.normal(size=(len(piece), X.shape[1])) @ factor.T
    return X, truth
