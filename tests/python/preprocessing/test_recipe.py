"""A model keeps a recipe only if that recipe gives the cells that it was fitted on."""

import numpy as np
import pandas as pd
import pytest

import clustertrust as ct
from clustertrust.io.fcs.provenance import recipe_of
from fcs_files import counts, flowio_file


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cohort")
    ct.datasets.simulate_fcs(folder, 8001)
    return folder


@pytest.fixture(scope="module")
def cells(folder):
    return ct.read_fcs(folder)


@pytest.mark.parametrize(
    "select",
    [
        lambda cells: cells[cells["CD123"] > 4].drop(columns="CD123"),
        lambda cells: cells.sample(frac=0.1, random_state=0).iloc[:, ::-1],
        lambda cells: cells.astype(np.float64),
        lambda cells: cells.reset_index().set_index(["event", "sample"]),
        lambda cells: cells.rename(str.upper, level="sample"),
        lambda cells: cells.rename(str, level="event"),
        lambda cells: cells.loc["simulated_2"],
        lambda cells: pd.concat([cells[4000:], cells[:100]]),
        lambda cells: cells[:0],
    ],
)
def test_choosing_rows_and_columns_keeps_the_recipe(cells, select):
    some = select(cells)
    assert recipe_of(some)["markers"] == list(some)


@pytest.mark.parametrize(
    "change",
    [
        lambda cells: cells / cells.quantile(0.99),
        lambda cells: cells.iloc[1::2] * 2,
        lambda cells: cells[cells["CD123"] > 3.5] - 1,
        lambda cells: cells.assign(CD4=cells["CD4"].clip(upper=3)),
        lambda cells: cells + (cells.index.codes[0] == 3)[:, None] * 0.1,
        lambda cells: cells.rename(columns={"CD4": "CD8", "CD8": "CD4"}),
    ],
    ids=["scaled", "thinned", "rare", "one marker", "one sample", "swapped"],
)
def test_changing_values_ends_the_recipe(cells, change):
    changed = change(cells)
    changed.attrs = cells.attrs  # which operations hand these on depends on pandas' version
    assert recipe_of(changed) is None


def test_a_transform_by_hand_is_not_taken_for_raw_values(folder, cells):
    stored = ct.read_fcs(folder, raw=True, markers=cells.columns)[::4]
    assert recipe_of(stored)["raw"]
    by_hand = np.arcsinh(stored / 5)
    model = ct.TOC(4).fit(by_hand)
    assert model.recipe_ is None
    assert ct.audit(by_hand, model.labels_).recipe is None
    with pytest.raises(ValueError, match="changed after read_fcs"):
        ct.run_cohort(folder, model=model)


def test_a_default_cofactor_does_not_pass_for_that_of_transformed_files(tmp_path):
    panel = ["CD3", "CD4", "CD8"]
    linear = flowio_file(tmp_path / "linear.fcs", panel)
    done = flowio_file(tmp_path / "done.fcs", panel, np.arcsinh(counts(3) / 5))
    model = ct.TOC(2).fit(ct.read_fcs(done))
    with pytest.raises(ValueError, match="another transform"):
        model.predict(ct.read_fcs(linear))
    stated = ct.read_fcs(linear, recipe=model.recipe_, transform="arcsinh", cofactor=5)
    np.testing.assert_array_equal(model.predict(stated), model.labels_)


def test_compensation_that_the_fitted_cells_lacked_is_pointed_out(tmp_path):
    path = flowio_file(tmp_path / "a.fcs", ["CD3", "CD4"], spillover="2,FL1-A,FL2-A,1,0.3,0.1,1")
    model = ct.TOC(2).fit(ct.read_fcs(path, compensate=False))
    np.testing.assert_array_equal(model.predict(path), model.labels_)
    with pytest.warns(UserWarning, match="read with compensation"):
        model.predict(ct.read_fcs(path))
