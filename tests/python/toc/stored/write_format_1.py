"""Write format-1/ from simulated cells. Run it with commit 9a278b4's pycore on PYTHONPATH."""

import json
import tempfile
from pathlib import Path

import numpy as np

import clustertrust as ct

FOLDER = Path(__file__).with_name("format-1")
MARKERS = ["CD3", "CD4", "CD19"]


def plain(value):
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def results(table):
    return {name: table[name].tolist() for name in ("cluster", "state", "runner_up")}


def write(name, model, new):
    model.save(FOLDER / f"{name}.ct")
    model = ct.load(FOLDER / f"{name}.ct")
    fitted = [key for key in vars(model) if key.endswith("_") and not key.startswith("_")]
    n_clusters = model.n_clusters_ + (name != "init")  # given labels fix their number
    record = {
        "attributes": {key: plain(getattr(model, key)) for key in [*model.get_params(), *fitted]},
        "rows": model.annotate().index.tolist(),
        "new_cells": new.to_dict("list"),
        "annotate": results(model.annotate(new)),
        "cut": {"n_clusters": n_clusters, "cells": results(model.cut(n_clusters).annotate())},
    }
    (FOLDER / f"{name}.json").write_text(json.dumps(record) + "\n")


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as files:
        truth = ct.datasets.simulate_fcs(files, n_samples=2, n_cells=90)
        cells = ct.read_fcs(files, markers=MARKERS, verbose=False)
    is_new = np.arange(len(cells)) % 3 == 0
    new, cells, truth = cells[is_new].astype(float).round(3), cells[~is_new], truth[~is_new]
    new.attrs = {}
    gates = truth.astype(object).where(truth.isin(truth.value_counts().index[:3])).to_numpy()
    write("recipe", ct.TOC(4, standardize=True, random_state=3).fit(cells), new)
    write("y", ct.TOC(4).fit(cells.to_numpy(), gates), new)
    cells = cells.set_axis([f"cell {number}" for number in range(len(cells))])
    cells.attrs = {}
    write("init", ct.TOC(init=10 * truth.cat.codes.to_numpy().clip(max=3) - 1).fit(cells), new)
