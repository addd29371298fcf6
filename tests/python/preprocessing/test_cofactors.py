import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import clustertrust as ct
from clustertrust.preprocessing.cofactors import estimate_cofactors
from clustertrust.preprocessing.density import valleys
from fcs_files import flowio_file
from toc_data import ari

MARKERS = ["CD3", "CD4", "CD8", "CD19"]


def stained(spreads, n=4000, seed=0):
    """Four populations, each bright in one marker, with this noise in each."""
    rng = np.random.default_rng(seed)
    truth = rng.integers(4, size=n)
    signal = 60 * np.eye(4)[truth] * rng.lognormal(0, 0.25, (n, 1))
    return ((signal + rng.normal(size=(n, 4))) * spreads).astype(np.float32), truth


def read(path, **options):
    return ct.read_fcs(path, verbose=False, **options)


def test_a_cofactor_is_twice_the_spread_of_the_unstained_cells():
    spreads = np.array([0.4, 30, 700, 5000])
    assert_allclose(estimate_cofactors(stained(spreads)[0]), 2 * spreads, rtol=0.1)


def test_a_marker_that_all_cells_have_borrows_from_the_others():
    values, _ = stained(np.array([100, 200, 300, 1]))
    values[:, 3] += 50_000
    values[:5, 3] = -800_000
    cofactors = estimate_cofactors(values)
    assert cofactors[3] == cofactors[1]


def test_overcompensation_does_not_flatten_a_marker():
    values, _ = stained(np.full(4, 100))
    values[:, 0] -= 3000
    assert 100 < estimate_cofactors(values)[0] < 500


def test_zeros_that_compensation_made_negative_are_no_noise():
    rng = np.random.default_rng(0)
    cut_off = rng.normal(40, 30, (3000, 2)).clip(0)
    assert estimate_cofactors(cut_off - 0.02 * cut_off[:, ::-1]).min() > 30


def test_without_negative_values_the_cofactor_is_a_little_above_the_dim_cells():
    rng = np.random.default_rng(0)
    values = np.where(rng.random((3000, 3)) < [0.3, 0.3, 1], 500, 4) * rng.lognormal(
        0, 0.4, (3000, 3)
    )
    cofactors = estimate_cofactors(values)
    assert (cofactors[:2] > 8).all()
    assert (cofactors < 40).all()
    assert estimate_cofactors(np.zeros((50, 2))).tolist() == [1, 1]


@pytest.mark.parametrize("scale", [1 / 256, 1, 40])
def test_the_instruments_scale_does_not_matter(tmp_path, scale):
    values, truth = stained(np.array([40, 80, 900, 2000]))
    cells = read(flowio_file(tmp_path / "a.fcs", MARKERS, scale * values))
    model = ct.TOC().fit(cells)
    assert model.n_clusters_ == 4
    assert ari(truth, model.labels_) > 0.99
    assert_allclose(cells, read(flowio_file(tmp_path / "b.fcs", MARKERS, values)), atol=0.01)


def test_a_cohort_has_one_cofactor_a_marker_whichever_markers_are_read(tmp_path):
    for seed, gain in enumerate((1, 2)):
        values = stained(gain * np.array([100, 200, 300, 1]), seed=seed)[0] + [0, 0, 0, 9000]
        flowio_file(tmp_path / f"{seed}.fcs", MARKERS, values)
    recipe = read(tmp_path).attrs["recipe"]
    assert 220 < recipe["cofactors"]["CD3"] < 380
    assert recipe["estimated"] == MARKERS
    alone = read(tmp_path, markers=["CD19"]).attrs["recipe"]
    assert alone["cofactors"] == {"CD19": recipe["cofactors"]["CD19"]}
    assert read(tmp_path / "0.fcs", recipe=recipe).attrs["recipe"] == recipe
    given = read(tmp_path, cofactor={"cd3": 7}).attrs["recipe"]
    assert given["cofactors"] == recipe["cofactors"] | {"CD3": 7}
    assert given["estimated"] == MARKERS[1:]


def test_a_model_takes_cells_whose_cofactors_were_estimated_apart(tmp_path):
    old, new = (
        flowio_file(tmp_path / f"{gain}.fcs", MARKERS, stained(np.full(4, gain), seed=gain)[0])
        for gain in (100, 110)
    )
    model, apart = ct.TOC(4).fit(read(old)), read(new)
    before = apart.copy()
    assert apart.attrs["recipe"]["cofactors"] != model.recipe_["cofactors"]
    found, expected = model.annotate(apart), model.annotate(new)
    assert_array_equal(found["cluster"], expected["cluster"])
    assert_allclose(found["confidence"], expected["confidence"], atol=1e-3)
    assert_array_equal(found["file_id"], expected["file_id"])
    assert_array_equal(apart, before)
    with pytest.raises(ValueError, match="other cofactors"):
        model.predict(read(new, cofactor=5))


def test_a_population_that_a_neighbouring_dye_spreads_out_stays_whole():
    values, truth = stained(np.full(4, 60))
    values[truth == 0, 1] *= 15
    spread_out = np.arcsinh(values[truth == 0, 1] / estimate_cofactors(values)[1])
    assert valleys(spread_out) == []
