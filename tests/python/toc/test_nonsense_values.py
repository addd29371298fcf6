"""A file with sound checksums and any values is refused, or gives finite results in range."""

import json
from dataclasses import replace
from functools import cache, reduce
from operator import getitem
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import clustertrust as ct
from clustertrust.preprocessing.space import Space
from clustertrust.toc import model_file
from clustertrust.toc.model_file.layout import GATE_ARRAYS

OLD = Path(__file__).parent / "stored" / "format-1" / "recipe.ct"
NEW_CELLS = pd.DataFrame(json.loads(OLD.with_suffix(".json").read_text())["new_cells"])[:20]
FIELD_VALUES = [None, "x", [], -1, 0, 1e-320, 1e30, 10**400, np.nan]


@cache
def members(version):
    if version == "gates":
        cells = ct.datasets.simulate_cytometry(600)[0][NEW_CELLS.columns]
        gates = np.where(cells["CD3"] > 2, "T", np.where(cells["CD19"] > 2, "B", "ungated"))
        return model_file.pack(ct.TOC().fit(cells, gates).model_)
    if version == 2:
        return model_file.pack(replace(ct.load(OLD).model_, space=Space("Seurat", axes=(0.5,))))
    with np.load(OLD) as archive:
        return dict(archive)


def header_of(version):
    return json.loads(members(version)["header"].tobytes())


def load(path, version, **changes):
    with path.open("wb") as file:
        np.savez(file, **members(version) | changes)
    return ct.load(path)


def check(path, version, **changes):
    try:
        model = load(path, version, **changes)
    except ValueError as error:
        assert "is damaged" in str(error) or "Upgrade" in str(error)  # noqa: PT017
        return
    assert 0 < model.sigma_ < np.inf
    for one in (model, model.cut(2)) if version == 2 else (model,):  # both are cut alike
        assert not np.isinf(one.cluster_centers_).any()
        for table in (one.annotate(), one.annotate(NEW_CELLS)):
            assert table["confidence"].between(0, 1).all()
            assert table["cluster"].isin(one.clusters_).all()


def nonsense(array):
    if array.dtype.kind == "f":
        limits = np.finfo(array.dtype)
        values = [np.nan, np.inf, -1, 0, 2, 1e6, 1e17, limits.smallest_subnormal, limits.max]
    elif array.dtype.kind == "b":
        values = [False, True]
    else:
        values = [-3, -1, 0, array.max(initial=0) + 1, np.iinfo(array.dtype).max]
    for value in values:
        changed = array.copy()
        changed.flat[::2] = value
        yield changed
    yield from (array[::-1], array[..., ::-1], array[:0], array[..., :1])


def fields(node, path=()):
    for key in node if isinstance(node, dict) else ():
        yield (*path, key)
        yield from fields(node[key], (*path, key))


# A model may be poor without being broken, and may say so.
@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("version", [1, 2])
class TestAnyValue:
    def test_in_an_array(self, tmp_path, version):
        for name in sorted(members(version).keys() - {"header"}):
            for array in nonsense(members(version)[name]):
                print(name, array.ravel()[:2])  # shown if the next line fails
                check(tmp_path / "model.ct", version, **{name: array})

    def test_in_the_header(self, tmp_path, version):
        for *parents, key in fields(header_of(version)):
            for value in FIELD_VALUES:
                header = header_of(version)
                reduce(getitem, parents, header)[key] = value
                print(parents, key, value)
                as_bytes = np.frombuffer(json.dumps(header).encode(), np.uint8)
                check(tmp_path / "model.ct", version, header=as_bytes)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", GATE_ARRAYS)
def test_any_value_in_learned_gates(tmp_path, name):
    for array in nonsense(members("gates")[name]):
        check(tmp_path / "model.ct", "gates", **{name: array})


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("sq_distances", -1),
        ("cell_sq_distances", -1),
        ("support", 1.5),
        ("confidence", -0.1),
        ("confidence", 1.1),
        ("outlier_score", -1),
        ("points", 1e30),
        ("weights", 1e38),
        ("cluster_centers", np.inf),
        ("merges", 0),
        ("micro_clusters", 0),
    ],
)
def test_impossible_value_is_named(tmp_path, name, value):
    with pytest.raises(ValueError, match=f"{name} holds an impossible value"):
        load(tmp_path / "model.ct", 2, **{name: np.full_like(members(2)[name], value)})


def test_merge_into_a_group_that_is_gone_is_refused(tmp_path):
    with pytest.raises(ValueError, match="merges holds an impossible value"):
        load(tmp_path / "model.ct", 2, merges=members(2)["merges"][::-1])
