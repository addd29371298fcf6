"""Data as users really have it."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from scipy import sparse

import clustertrust as ct
from toc_data import ari, blobs

# Touching groups, so that a small change could show, on a grid that every container holds exactly.
X, TRUTH = blobs(gap=5)
X = np.round(64 * X)
FRAME = pd.DataFrame(X, columns=[f"CD{n}" for n in range(8)]).rename(index="cell {}".format)


@pytest.fixture(scope="module", params=[25_000, 300], ids=["all cells", "landmarks"])
def clean(request):
    return ct.TOC(4, n_landmarks=request.param).fit(X)


def refit(model, data):
    return ct.TOC(**model.get_params()).fit(data)


def read_only(values):
    values = values.copy()
    values.flags.writeable = False
    return values


@pytest.mark.parametrize(
    "change",
    [
        pd.DataFrame,
        np.ndarray.tolist,
        np.asfortranarray,
        read_only,
        sparse.csr_array,
        sparse.coo_matrix,
        lambda X: X.astype(np.int16),
        lambda X: X.astype(np.float32),
        lambda X: X.astype(">f8"),
        lambda X: pd.DataFrame(X).astype("Int64"),
        lambda X: np.repeat(X, 2, axis=1)[:, ::2],
        lambda X: X * 0.001,
        lambda X: X * 1000,
        lambda X: X * 1e-100,
        lambda X: X * 1e200,
        lambda X: X + 1e6,
        lambda X: X.astype(np.float32) + np.float32(1e4),
    ],
)
def test_container_and_units_do_not_matter(clean, change):
    model = refit(clean, change(X))
    assert_array_equal(model.labels_, clean.labels_)
    assert_array_equal(model.states_, clean.states_)
    assert_allclose(model.confidence_, clean.confidence_, atol=1e-4)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_input_is_not_changed(dtype):
    data = X.astype(dtype)
    ct.TOC(4, standardize=True).fit(data).annotate(data)
    assert_array_equal(data, X)


def test_repeated_rows_change_nothing(clean):
    model = refit(clean, np.repeat(X, 8, axis=0))
    assert_array_equal(model.labels_, np.repeat(clean.labels_, 8))
    assert model.sigma_ == clean.sigma_


def test_constant_column_changes_nothing(clean):
    assert_array_equal(refit(clean, np.column_stack([X, np.full(1000, 7)])).labels_, clean.labels_)


@pytest.mark.parametrize("n_landmarks", [25_000, 300])
@pytest.mark.parametrize("offset", [0, 30])
def test_pile_of_empty_events_takes_no_cluster(n_landmarks, offset):
    cells, truth = blobs()
    data = np.vstack([cells + offset, np.zeros((2000, 8))])
    assert ari(truth, ct.TOC(4, n_landmarks=n_landmarks).fit_predict(data)[:1000]) == 1


@pytest.mark.parametrize("distance", [30, 10_000, 1e30])
@pytest.mark.parametrize("is_clump", [False, True])
def test_far_events_escape_and_leave_the_rest(clean, distance, is_clump):
    rng = np.random.default_rng(0)
    directions = rng.normal(size=(1 if is_clump else 8, 8))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    debris = 64 * (distance * directions + rng.normal(size=(8, 8)))
    model = refit(clean, np.vstack([X, debris]))
    assert (model.states_[1000:] == "ESCAPE").all()
    assert_array_equal(model.labels_[:1000], clean.labels_)


def test_distant_clump_of_a_neighbourhood_is_a_population():
    data, truth = blobs((500, 500, 30), gap=30)
    model = ct.TOC(3).fit(data)
    assert ari(truth, model.labels_) == 1
    assert np.mean(model.states_[truth == 2] == "MERGE") > 0.8


def test_row_order_does_not_change_the_populations():
    data, _ = blobs()
    assert_array_equal(ct.TOC(4).fit_predict(data[::-1])[::-1], ct.TOC(4).fit_predict(data))


@pytest.mark.parametrize(
    ("sizes", "n_markers"), [((10, 8), 500), ((3, 2), 2), ((300,), 3), ((200, 100), 2)]
)
def test_small_and_wide_shapes(sizes, n_markers):
    data, truth = blobs(sizes, n_markers, gap=100)
    assert_array_equal(ct.TOC(len(sizes)).fit_predict(data), truth)


def test_one_column():
    data, truth = blobs((300, 200), 2, gap=20)
    assert_array_equal(ct.TOC(2).fit_predict(data[:, :1]), truth)


@pytest.mark.parametrize("seed", range(25))
def test_any_small_input_gets_the_clusters_asked_for(seed):
    rng = np.random.default_rng(seed)
    data = rng.normal(size=(rng.integers(2, 80), rng.integers(1, 6)))
    data = np.vstack([np.round(data, seed % 3), np.full(data.shape[1], 9)])
    n_clusters = rng.integers(1, len(np.unique(data, axis=0)) + 1)
    model = ct.TOC(n_clusters).fit(data)
    assert_array_equal(np.unique(model.labels_), np.arange(n_clusters))
    assert np.isfinite(model.confidence_).all()
    assert np.isfinite(model.cluster_centers_).all()


def test_time_column_draws_a_warning():
    with pytest.warns(UserWarning, match=r"'Time'.*standardize=True"):
        ct.TOC(4).fit(FRAME.assign(Time=100.0 * np.arange(1000)))


def with_value(value):
    frame = FRAME.copy()
    frame.iloc[5, 3] = value
    return frame


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (FRAME.assign(donor="A"), "not numeric: 'donor'"),
        (FRAME.assign(donor=pd.Categorical(TRUTH)), "not numeric: 'donor'"),
        (with_value(np.nan), "NaN.* row 'cell 5', column 'CD3'"),
        (with_value(-np.inf), "infinity in row 'cell 5', column 'CD3'"),
        ("cohort", "not the path 'cohort'"),
        (X[:0], "too few cells"),
        (X[:1], "too few cells"),
        (X[:3], "3 cells, fewer than 4 clusters"),
        (np.ones((50, 3)), "50 rows of X are identical"),
        (np.repeat(X[:3], 20, axis=0), "3 distinct rows"),
        (np.broadcast_to(0.0, (2_000_000_000, 2)), "past the limit"),
        (sparse.csr_array((100_000, 20_000)), "principal components"),
    ],
)
def test_bad_data_is_refused(data, message):
    with pytest.raises(ValueError, match=message):
        ct.TOC(4).fit(data)


@pytest.mark.parametrize("n_clusters", [3.0, np.int64(3)])
def test_whole_numbers_count(n_clusters):
    assert ct.TOC(n_clusters).fit(X).n_clusters_ == 3


@pytest.mark.parametrize(
    ("option", "value", "message"),
    [
        ("n_clusters", 2.5, "whole number"),
        ("n_clusters", True, "whole number"),
        ("n_clusters", 0, "from 1 to 1,000"),
        ("n_clusters", "atuo", "'auto'"),
        ("init", "kmean", "'graph', 'kmeans'"),
        ("assignment", "centre", "'local', 'centroid'"),
        ("standardize", "no", "True or False"),
        ("pi", float("nan"), "finite number"),
        ("random_state", -1, "whole number"),
    ],
)
def test_bad_option_is_named(option, value, message):
    with pytest.raises(ValueError, match=f"{option} must .*{message}"):
        ct.TOC(**{option: value}).fit(X)


def test_new_markers_are_matched_by_name():
    model = ct.TOC(4).fit(FRAME)
    shuffled = FRAME.iloc[:, ::-1].assign(donor="A", extra=np.nan)
    assert_frame_equal(model.annotate(shuffled), model.annotate())
    with pytest.raises(ValueError, match=r"lacks markers .*'CD1', 'CD4'"):
        model.predict(FRAME.drop(columns=["CD1", "CD4"]))
    with pytest.raises(ValueError, match="7 features"):
        model.predict(X[:, 1:])


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize(("dtype", "unit"), [(np.float32, 1e-41), (np.float64, 1e-304)])
def test_units_at_the_end_of_the_float_range(dtype, unit, standardize):
    cells, truth = blobs()
    model = ct.TOC(4, standardize=standardize).fit((cells * unit).astype(dtype))
    assert ari(truth, model.labels_) == 1


def test_float32_cells_far_from_a_float64_model_escape():
    with pytest.warns(UserWarning, match="100% are ESCAPE"):
        cells = ct.TOC(4).fit(1e60 * (X + 6400)).annotate(X.astype(np.float32))
    assert (cells["state"] == "ESCAPE").all()
    assert cells["confidence"].between(0, 0.01).all()


def test_rows_that_float32_cannot_part_leave_no_empty_cluster_in_silence():
    rows = [[0, 0], [1, 1], [2, 5], [2 + 1e-12, 5], [-3, -4]]
    with pytest.warns(UserWarning, match="1 of the 5 clusters have no cells"):
        assert len(set(ct.TOC(5).fit_predict(rows))) == 4
