"""TOC as its user meets it."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from sklearn.exceptions import NotFittedError
from sklearn.metrics import roc_auc_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import clustertrust as ct
from reference_data import load_labelled
from toc_data import ari, blobs


@pytest.fixture(scope="module")
def cohort():
    return ct.datasets.simulate_cytometry(8000)


@pytest.fixture(scope="module")
def model(cohort):
    return ct.TOC(12).fit(cohort[0])


@pytest.mark.filterwarnings("ignore:y names cells almost everywhere")  # the checks pass a full y
@parametrize_with_checks([ct.TOC(3)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_finds_the_simulated_populations(cohort, model):
    assert ct.ClusterScore(cohort[1], model.labels_).mean_f1 > 0.95


def test_attributes_describe_the_final_labels(cohort, model):
    sizes = np.bincount(model.labels_)
    assert (np.diff(sizes) <= 0).all()
    orbit = np.bincount(model.labels_, model.states_ == "ORBIT")
    assert_allclose(model.orbit_percent_, 100 * orbit / sizes)
    counts = [np.count_nonzero(model.states_ == state) for state in ("MERGE", "ORBIT", "ESCAPE")]
    assert counts == [model.n_merge_, model.n_orbit_, model.n_escape_]
    assert sum(counts) == len(cohort[0])
    assert model.orbit_calibration_flag_ == (orbit.sum() < 0.12 * sizes.sum())
    assert 0 <= model.confidence_.min() < model.confidence_.max() <= 1
    assert (model.runner_up_ != model.labels_).all()
    assert set(model.runner_up_) <= set(model.labels_)
    assert_array_equal(model.feature_names_in_, cohort[0].columns)


def test_summary_prints_states_and_clusters(model, capsys):
    model.summary()
    text = capsys.readouterr().out
    assert "8,000 cells" in text
    assert f"ORBIT {model.n_orbit_:,}" in text
    assert f"{model.orbit_percent_[0]:.2f}" in text


@pytest.mark.parametrize("standardize", [False, True])
def test_centres_are_in_the_data_units(standardize):
    X, truth = blobs()
    model = ct.TOC(4, standardize=standardize).fit(1000 * X + 5)
    expected = pd.DataFrame(1000 * X + 5).groupby(truth).mean()
    assert_allclose(model.cluster_centers_, expected, atol=1)


def test_standardize_undoes_a_marker_scale():
    X, truth = blobs(n_markers=4)
    assert ari(truth, ct.TOC(4, standardize=True).fit_predict(X * [1, 1e4, 1e-4, 30])) == 1


@pytest.mark.parametrize("n_landmarks", [25_000, 1000])
def test_annotating_the_fitted_cells_repeats_the_fit(cohort, n_landmarks):
    model = ct.TOC(12, n_landmarks=n_landmarks).fit(cohort[0])
    assert_frame_equal(model.annotate(cohort[0]), model.annotate())
    assert_frame_equal(model.annotate(cohort[0].iloc[[7]]), model.annotate().iloc[[7]])
    assert_array_equal(model.predict(cohort[0]), model.labels_)
    assert model.annotate().index.equals(cohort[0].index)


def test_new_cells_get_their_population():
    X, _ = blobs()
    new, new_truth = blobs((4000, 3000, 2000, 1000), seed=1)
    cells = ct.TOC(4).fit(X).annotate(new)
    assert list(cells) == ["cluster", "state", "confidence", "runner_up"]
    assert_array_equal(cells["cluster"], new_truth)
    assert np.mean(cells["state"] == "ESCAPE") < 0.02


def test_population_left_out_of_the_fit_escapes():
    X, truth = blobs()
    cells = ct.TOC(3).fit(X[truth != 2]).annotate(X)[truth == 2]
    assert (cells["state"] == "ESCAPE").all()
    assert cells["confidence"].max() < 0.5


@pytest.mark.parametrize("n_clusters", [1, 5, 20, "auto"])
def test_cut_equals_a_new_fit(cohort, model, n_clusters):
    before = model.annotate()
    cut = model.cut(n_clusters)
    assert_frame_equal(cut.annotate(), ct.TOC(n_clusters).fit(cohort[0]).annotate())
    assert_frame_equal(model.annotate(), before)
    assert (model.n_clusters, cut.n_clusters) == (12, n_clusters)


@pytest.mark.parametrize("sizes", [(900,), (600, 300), (500, 400, 300, 200, 100, 50)])
def test_auto_counts_separate_groups(sizes):
    assert ct.TOC().fit(blobs(sizes)[0]).n_clusters_ == len(sizes)


def test_auto_ignores_the_steps_of_a_coarse_detector():
    rng = np.random.default_rng(0)
    levels = np.round(rng.normal(0, 5, 10_000))
    assert ct.TOC().fit(np.column_stack([levels, rng.normal(0, 2, 10_000)])).n_clusters_ == 1


def test_confidence_ranks_mistakes_last():
    X, truth = blobs((1500, 1500), gap=4)
    model = ct.TOC(2).fit(X)
    is_right = (model.labels_ == truth) == (np.mean(model.labels_ == truth) > 0.5)
    assert is_right.mean() > 0.96
    assert roc_auc_score(is_right, model.confidence_) > 0.9
    assert is_right[model.states_ == "MERGE"].mean() > is_right[model.states_ == "ORBIT"].mean()


def test_rare_population_gets_landmarks():
    X, truth = blobs((30_000, 30_000, 40), n_markers=20)
    assert ct.ClusterScore(truth, ct.TOC(3, n_landmarks=2000).fit_predict(X)).mean_f1 > 0.98


def test_clusters_need_not_be_round():
    angles = np.random.default_rng(0).uniform(0, 2 * np.pi, 2000)
    truth = np.arange(2000) % 2
    radii = 1 + 2 * truth + np.random.default_rng(1).normal(0, 0.1, 2000)
    rings = np.column_stack([radii * np.cos(angles), radii * np.sin(angles)])
    assert ari(truth, ct.TOC(2).fit_predict(rings)) == 1


def test_pickled_model_predicts_alike(cohort, model):
    assert_frame_equal(pickle.loads(pickle.dumps(model)).annotate(cohort[0]), model.annotate())


def test_seed_and_not_threads_decide(cohort, monkeypatch):
    def fit(threads, seed):
        monkeypatch.setenv("OMP_NUM_THREADS", str(threads))
        return ct.TOC(20, n_landmarks=5000, random_state=seed).fit(cohort[0]).annotate()

    state = np.random.get_state()[1].copy()  # noqa: NPY002
    assert_frame_equal(fit(1, 0), fit(5, 0), check_exact=True)
    assert not fit(1, 0).equals(fit(1, 1))
    assert_array_equal(np.random.get_state()[1], state)  # noqa: NPY002


def test_fresh_seed_is_recorded():
    X, _ = blobs(gap=3)
    model = ct.TOC(6, random_state=None).fit(X)
    assert_array_equal(ct.TOC(6, random_state=model.seed_).fit_predict(X), model.labels_)


@pytest.mark.parametrize("method", ["predict", "annotate", "cut", "save"])
def test_unfitted_model_says_so(method):
    with pytest.raises(NotFittedError):
        getattr(ct.TOC(), method)(3)


def test_ensemble_and_choose_k_take_toc():
    X, truth = blobs()
    runs = ct.ensemble(ct.TOC(4), X, n_runs=3)
    assert [ari(truth, run) for run in runs] == [1, 1, 1]
    assert ct.choose_k(X, range(1, 7), clusterer=ct.TOC(), B=3).k == 4


def test_real_cytometry(data_folder):
    X, gates = load_labelled("Samusik_01_10k")
    score = ct.ClusterScore(gates, ct.TOC(24).fit_predict(X))
    assert score.ari > 0.85
    assert score.mean_f1 > 0.63


def test_debris_among_a_million_real_cells_takes_no_cluster(data_folder):
    X, gates = load_labelled("MultiCenter_CyTOF")
    assert ct.ClusterScore(gates, ct.TOC(4, random_state=1).fit_predict(X)).mean_f1 > 0.95
