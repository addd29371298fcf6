"""Cells on another scale draw a warning, and an ordinary new sample does not."""

import numpy as np
import pytest

import clustertrust as ct

CELLS = ct.datasets.simulate_cytometry(4000)[0]
FITTED, NEW = (part.to_numpy() for part in (CELLS[:3000], CELLS[3000:]))


@pytest.fixture(scope="module")
def model():
    return ct.TOC(8).fit(FITTED)


@pytest.mark.parametrize("new", [5 * np.sinh(NEW), np.arcsinh(30 * np.sinh(NEW))])
@pytest.mark.parametrize("method", ["predict", "annotate"])
def test_larger_scale_is_reported(model, new, method):
    with pytest.warns(UserWarning, match=r"far worse.* \d+% are ESCAPE"):
        getattr(model, method)(new)


def test_smaller_scale_is_reported():
    with pytest.warns(UserWarning, match="look like untransformed"):
        model = ct.TOC(8).fit(5 * np.sinh(FITTED))
    with pytest.warns(UserWarning, match="almost on one point"):
        model.predict(NEW)


@pytest.mark.filterwarnings("error")
def test_ordinary_cells_draw_no_warning(model):
    labels = model.predict(NEW)
    model.predict(NEW[labels == 0])
    model.predict(np.vstack([NEW, np.full((5000, NEW.shape[1]), -9)]))
    model.predict(5 * np.sinh(NEW[:20]))


@pytest.mark.filterwarnings("error")
def test_transformed_values_in_large_units_are_not_taken_for_counts():
    ct.TOC(8).fit(1000 * FITTED)


def test_sparse_counts_are_reported():
    rng = np.random.default_rng(0)
    counts = rng.negative_binomial(1, 1 / (1 + rng.lognormal(size=40)), (500, 40))
    with pytest.warns(UserWarning, match="look like untransformed"):
        ct.TOC(3, standardize=True).fit(counts)
