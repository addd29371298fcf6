"""How often a model warns that new cells fit it badly: of ordinary samples, and of wrong values.

Each set is split by sample or batch. A model is fitted on every other group, and then given each
of the remaining groups, as it is and in wrong forms. Then the halves change places.
"""

import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA

import clustertrust as ct
from measuring import run_parts
from reference_data import FOLDER_VARIABLE, data_folder

N_FITTED, N_NEW, MOST_GROUPS = 10_000, 1000, 8

# The limits in toc/misfit.py were chosen on these, and on Samusik, Zheng and FlowSOM_68983.
DESIGN = [
    ("labelled/COVID_flow.parquet", "sample"),
    ("labelled/COVID_flow.parquet", "batch"),
    ("labelled/Activation_live.parquet", "sample"),
    ("labelled/CITE_Hao.parquet", "sample"),
    ("batches/Shaham_2days.parquet", "batch"),
    ("batches/CytoNorm_3plates.parquet", "batch"),
]
HELD_OUT = [
    ("labelled/MultiCenter_CyTOF.parquet", "sample"),
    ("labelled/CITE_Granja.parquet", "sample"),
    ("labelled/Bodenmiller_gated.parquet", "sample"),
    ("batches/HIMC_2plates.parquet", "batch"),
    ("batches/CITE_10batches.parquet", "batch"),
    ("cohorts/Aurora_SDY3080", "sample"),
    ("cohorts/Hammill_activation", "sample"),
    ("cohorts/OMIP021_raw", "sample"),
]


def design() -> None:
    print_table(DESIGN)


def held_out() -> None:
    print_table(HELD_OUT)


def print_table(sets: list[tuple[str, str]]) -> None:
    rows = [(f"{name} by {by}", *trial) for name, by in sets for trial in trials(*load(name, by))]
    table = pd.DataFrame(rows, columns=["set", "given", "warned"])
    table = pd.concat([table, table.assign(set="all")]).groupby(["set", "given"], sort=False)
    print(table["warned"].agg(lambda one: f"{one.sum()}/{len(one)}").unstack().to_string())


def load(name: str, by: str) -> tuple[np.ndarray, np.ndarray]:
    if (folder := data_folder()) is None:
        raise SystemExit(f"Set {FOLDER_VARIABLE} to the folder that holds labelled/.")
    if name.endswith(".parquet"):
        table = pd.read_parquet(folder / name)
    else:
        table = ct.read_fcs(folder / name, verbose=False).reset_index("sample")
    return table.select_dtypes("float32").to_numpy(), pd.factorize(table[by], sort=True)[0]


def trials(values: np.ndarray, groups: np.ndarray) -> Iterator[tuple[str, bool]]:
    rng = np.random.default_rng(0)

    def draw(is_wanted: np.ndarray, n_cells: int) -> np.ndarray:
        return values[rng.permutation(np.flatnonzero(is_wanted))[:n_cells]]

    for half in range(2):
        fitted = draw(groups % 2 == half, N_FITTED)
        pca = PCA(min(30, values.shape[1]), random_state=0)
        model, on_pca, on_raw = map(fit, (fitted, pca.fit_transform(fitted), 5 * np.sinh(fitted)))
        for group in np.unique(groups[groups % 2 != half])[:MOST_GROUPS]:
            new = draw(groups == group, N_NEW)
            yield "ordinary", warns(model, new)
            yield "untransformed", warns(model, 5 * np.sinh(new))
            yield "model untransformed", warns(on_raw, new)
            for ratio in (5, 30):
                yield f"cofactor / {ratio}", warns(model, np.arcsinh(np.sinh(new) * ratio))
                yield f"cofactor x {ratio}", warns(model, np.arcsinh(np.sinh(new) / ratio))
            yield "own PCA", warns(on_pca, pca.fit_transform(new))


def fit(values: np.ndarray) -> ct.TOC:
    with warnings.catch_warnings(action="ignore"):
        return ct.TOC(5).fit(values)


def warns(model: ct.TOC, values: np.ndarray) -> bool:
    with warnings.catch_warnings(record=True, action="always") as caught:
        model.predict(values)
    return any("far worse" in str(warning.message) for warning in caught)


if __name__ == "__main__":
    run_parts([design, held_out], __doc__)
