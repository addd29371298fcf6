"""The audit's tables, against slow references and under awkward inputs."""

import pickle
from dataclasses import fields

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from scipy import sparse
from sklearn.cluster import AgglomerativeClustering, KMeans
from sklearn.metrics import adjusted_rand_score, roc_auc_score

import clustertrust as ct
from clustertrust.workflows.audit.samples import sample_table

NAMES = np.array(["B", "CD4", "CD8", "NK"])
CENTERS = np.array([[12, 0, 0, 0], [0, 0, 0, 0], [0, 4, 0, 0], [0, 0, 12, 0]])  # CD4 touches CD8
N_CELLS = 800


@pytest.fixture(scope="module")
def codes():
    return np.random.default_rng(0).choice(4, N_CELLS, p=[0.2, 0.4, 0.3, 0.1])


@pytest.fixture(scope="module")
def X(codes):
    values = CENTERS[codes] + np.random.default_rng(1).normal(size=(N_CELLS, 4))
    index = pd.MultiIndex.from_product(
        [["s1", "s2"], range(N_CELLS // 2)], names=["sample", "event"]
    )
    return pd.DataFrame(values, index, ["CD19", "CD8", "CD56", "size"])


@pytest.fixture(scope="module")
def labels(X, codes):
    return pd.Series(NAMES[codes], X.index)


@pytest.fixture(scope="module")
def report(X, labels):
    return ct.audit(X, labels)


def assert_same_verdicts(first, second, tolerance=1e-4):
    assert first.cells["state"].tolist() == second.cells["state"].tolist()
    np.testing.assert_allclose(
        first.cells["confidence"], second.cells["confidence"], atol=tolerance
    )


def test_cells_keep_their_labels_and_names(X, labels, report):
    assert list(report.cells) == ["cluster", "state", "confidence", "runner_up"]
    assert report.cells.index.equals(X.index)
    assert report.cells["cluster"].tolist() == labels.tolist()
    assert (report.cells["runner_up"] != report.cells["cluster"]).all()
    assert report.cells["confidence"].between(0, 1).all()


def test_cluster_table_follows_from_the_cells(X, labels, report):
    for name, row in report.clusters.iterrows():
        cells = report.cells[labels == name]
        assert row["size"] == len(cells)
        assert row["median_confidence"] == pytest.approx(cells["confidence"].median())
        for state in ("MERGE", "ORBIT", "ESCAPE"):
            share = 100 * (cells["state"] == state).mean()
            assert row[f"{state.lower()}_percent"] == pytest.approx(share)
    np.testing.assert_allclose(report.medians, X.groupby(labels).median())
    assert list(report.medians) == list(X)


def test_touching_clusters_are_rivals_but_not_one_population(report):
    clusters = report.clusters
    assert clusters.loc[["CD4", "CD8"], "rival"].tolist() == ["CD8", "CD4"]
    assert clusters.loc[["CD4", "CD8"], "orbit_percent"].min() > 3
    assert clusters.loc[["B", "NK"], "orbit_percent"].max() == 0
    assert (clusters["verdict"] == "").all()


def test_a_cluster_that_overlaps_nothing_has_its_runner_up_as_rival(labels, report):
    for name in ("B", "NK"):
        runners_up = report.cells.loc[labels == name, "runner_up"]
        assert report.clusters.loc[name, "rival"] == runners_up.mode()[0] == "CD4"


def test_scores_are_those_of_the_methods(X, codes, report):
    model = ct.OverlapIndex(random_state=0).fit(X, codes)
    assert report.scores["overlap_index"] == model.index
    assert report.overlap.loc["CD4", "CD8"] == model.pairwise_index[1, 2]
    assert report.clusters["overlap_index"].tolist() == [model.singleton_index[c] for c in range(4)]
    usual = np.where(report.cells["state"] == "ESCAPE", -1, codes)
    gap = ct.SundarTibshiraniGapStatistic(random_state=0).compute_gap_statistic(X, usual, B=20)
    assert report.scores["gap"] == pytest.approx(gap)
    assert report.gap_curve.set_index("k")["gap"].idxmax() == 4
    assert "ari" not in report.scores


def test_states_and_confidence_are_those_of_toc(X):
    model = ct.TOC(4, random_state=0).fit(X)
    expected = model.annotate()
    assert_frame_equal(ct.audit(X, model.labels_).cells, expected, atol=1e-5)


def test_truth_is_aligned_and_may_be_partial(X, labels):
    truth = labels.replace({"CD4": "T", "CD8": "T"}).where(np.arange(N_CELLS) % 3 > 0)
    report = ct.audit(X, labels, truth[::-1])
    known = truth.notna()
    assert report.scores["ari"] == pytest.approx(adjusted_rand_score(truth[known], labels[known]))
    assert report.populations.loc["T", "cluster"] == "CD4"


def test_samples_count_all_cells_and_confident_ones(X, labels):
    donors = np.random.default_rng(0).choice(["x", "y", "z"], N_CELLS)
    report = ct.audit(X, labels, samples=donors, min_confidence=0.9)
    is_confident = report.cells["confidence"].to_numpy() >= 0.9
    assert len(report.samples) == 12
    for row in report.samples.itertuples():
        own, in_cluster = donors == row.sample, labels.to_numpy() == row.cluster
        assert row.n_cells == (own & in_cluster).sum()
        assert row.percent == pytest.approx(100 * in_cluster[own].mean())
        assert row.n_confident == (own & in_cluster & is_confident).sum()
        assert row.percent_confident == pytest.approx(100 * in_cluster[own & is_confident].mean())


@pytest.mark.parametrize("names", [NAMES, np.array([10, 0, 30, 5])])
def test_a_range_loses_doubtful_cells_and_gains_those_of_others(X, codes, names):
    labels = pd.Series(names[codes], X.index).mask(np.arange(N_CELLS) % 50 == 0)
    report = ct.audit(X, labels)
    assert report.samples["n_escape"].sum() > 0
    for row in report.samples.itertuples():
        cells = report.cells.loc[row.sample].dropna(subset="confidence")
        own, doubt = cells["cluster"] == row.cluster, 1 - cells["confidence"] ** 2
        gained = doubt[cells["runner_up"] == row.cluster].sum()
        assert row.percent_low == pytest.approx(100 * (1 - doubt[own]).sum() / len(cells))
        assert row.percent_high == pytest.approx(row.percent + 100 * gained / len(cells))
        assert row.n_escape == (own & (cells["state"] == "ESCAPE")).sum()


def test_ranges_reach_toward_the_truth_when_a_border_is_misplaced(X, codes):
    labels = np.where((codes == 2) & (X.iloc[:, 1] < 2.8), 1, codes)
    samples = ct.audit(X, labels, samples=np.zeros(N_CELLS, int)).samples
    truth = 100 * np.bincount(codes) / N_CELLS
    assert np.abs(samples["percent"] - truth).max() > 3
    assert np.abs(truth.clip(samples["percent_low"], samples["percent_high"]) - truth).max() < 1


def test_calibration_is_that_of_the_cells_with_a_class_and_a_cluster(X, codes):
    truth = np.where(np.arange(N_CELLS) < 100, np.nan, codes)
    labels = np.where(np.arange(N_CELLS) >= 700, -1, codes.clip(1))
    report = ct.audit(X, labels, truth)
    confidence, is_right = report.cells["confidence"][100:700], codes[100:700] > 0
    bins = pd.DataFrame({"said": confidence, "right": is_right}).groupby(confidence // 0.1)
    table = report.calibration
    assert table["n_cells"].tolist() == bins.size().tolist()
    np.testing.assert_allclose(table[["mean_confidence", "share_right"]], bins.mean())
    error = (bins["said"].sum() - bins["right"].sum()).abs().sum() / 600
    assert report.scores["calibration_error"] == pytest.approx(error)
    assert ct.audit(X, labels, np.where(labels < 0, codes, np.nan)).calibration is None


def test_samples_default_to_the_index(X, labels, report):
    assert_frame_equal(report.samples, sample_table(report.cells, NAMES))
    assert report.samples["sample"].unique().tolist() == ["s1", "s2"]
    assert ct.audit(X[:100].to_numpy(), labels[:100].to_numpy()).samples is None


def test_cake_comes_from_the_users_runs(X, labels):
    runs = ct.kmeans_ensemble(X, 5, n_runs=4)[0]
    report = ct.audit(X, labels, runs=runs)
    expected = ct.cake(X, runs, approximation="sample")[0]
    np.testing.assert_allclose(report.cells["cake"], expected)
    medians = report.cells.groupby("cluster", observed=True)["cake"].median()
    np.testing.assert_allclose(report.clusters["median_cake"], medians)


@pytest.mark.parametrize("clusterer", [KMeans(3, n_init=3), AgglomerativeClustering(3)])
def test_cake_comes_from_reruns_with_or_without_a_seed(X, labels, clusterer):
    report = ct.audit(X, labels, clusterer=clusterer, n_runs=5)
    assert report.settings["n_runs"] == 5
    assert report.clusters.loc["B", "median_cake"] > 0.7
    assert not hasattr(clusterer, "labels_")


def test_shuffled_labels_sink(X, codes):
    shuffled = codes.copy()
    shuffled[:40] = (codes[:40] + 1) % 4
    confidence = ct.audit(X, shuffled).cells["confidence"]
    assert roc_auc_score(shuffled != codes, -confidence) > 0.98


@pytest.mark.parametrize("blank", [-1, None])
def test_unlabelled_cells_are_left_out(X, labels, blank):
    is_kept = np.arange(N_CELLS) % 10 > 2
    report = ct.audit(X, labels.astype(object).where(is_kept, blank))
    alone = ct.audit(X[is_kept], labels[is_kept])
    assert_frame_equal(report.clusters, alone.clusters)
    assert report.n_unlabelled == (~is_kept).sum()
    left_out = report.cells[~is_kept]
    assert left_out[["state", "confidence", "runner_up"]].isna().all(axis=None)
    assert left_out["cluster"].isna().all() if blank is None else (left_out["cluster"] == -1).all()


@pytest.mark.parametrize(
    "change",
    [
        lambda X: X.to_numpy().tolist(),
        lambda X: np.asfortranarray(X, np.float32),
        lambda X: sparse.csr_array(X.to_numpy()),
        lambda X: X * 1000,
        lambda X: X * 0.001,
        lambda X: X + 1e6,
        lambda X: X.assign(constant=3),
    ],
)
def test_containers_and_units_do_not_matter(X, labels, report, change):
    other = ct.audit(change(X), labels)
    assert_same_verdicts(other, report, tolerance=1e-3)
    assert other.scores == pytest.approx(report.scores, abs=0.02)
    np.testing.assert_allclose(other.borders["density"], report.borders["density"], atol=0.01)


@pytest.mark.parametrize(
    "names", [[30, 10, 40, 20], [(1, "a"), (1, "b"), (2, "a"), (0, "z")], [1, "1", 2.0, "x"]]
)
def test_labels_come_back_as_given(X, codes, report, names, tmp_path):
    given = [names[code] for code in codes]
    other = ct.audit(X, given)
    assert other.cells["cluster"].tolist() == given
    assert dict(other.clusters["rival"].items())[names[1]] == names[2]
    assert_same_verdicts(other, report)


def test_standardize_undoes_a_markers_scale(X, labels):
    wide = X * [1, 1, 1, 1000]
    with pytest.warns(UserWarning, match="'size'.*standardize=True") as caught:
        ct.audit(wide, labels)
    assert len(caught) == 1
    first, second = (ct.audit(cells, labels, standardize=True) for cells in (X, wide))
    assert_same_verdicts(first, second)
    assert first.scores == pytest.approx(second.scores, abs=0.01)
    np.testing.assert_allclose(second.medians, wide.groupby(labels).median())


@pytest.mark.parametrize("distance", [30, 10_000])
def test_wild_events_escape_and_disturb_nothing(X, codes, report, distance):
    wild = distance * np.array([[1, -1, 0, 0], [0, 0, -1, 1], [-1, 0, 0, -1]])
    other = ct.audit(np.vstack([X, wild]), [*codes, 0, 1, 1])
    assert (other.cells["state"][N_CELLS:] == "ESCAPE").all()
    assert other.cells["state"][:N_CELLS].tolist() == report.cells["state"].tolist()
    assert other.scores == pytest.approx(report.scores, abs=0.03)
    assert other.gap_curve.set_index("k")["gap"].idxmax() == 4


def test_repeated_rows_change_no_verdict(X, codes, report):
    other = ct.audit(X.to_numpy().repeat(8, axis=0), codes.repeat(8))
    assert other.cells["state"][::8].tolist() == report.cells["state"].tolist()
    np.testing.assert_allclose(other.borders["density"], report.borders["density"], atol=0.01)


def test_same_seed_same_answer_on_any_threads(X, labels, monkeypatch):
    first = ct.audit(X, labels, n_landmarks=300, random_state=None)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    second = ct.audit(X, labels, n_landmarks=300, random_state=first.seed)
    assert first.scores == second.scores
    for name in ("cells", "clusters", "borders", "preview", "gap_curve"):
        assert_frame_equal(getattr(first, name), getattr(second, name), check_exact=True)


def test_torch_gives_the_same(X, labels, report, backend, monkeypatch):
    monkeypatch.setattr("clustertrust._utils.devices.CpuBackend", lambda: backend)
    other = ct.audit(X, labels, device="cpu")
    assert_same_verdicts(other, report, tolerance=1e-3)
    assert_frame_equal(other.borders, report.borders, atol=0.01)


def test_result_is_plain_data(report):
    parts = {field.name: getattr(report, field.name) for field in fields(report)}
    assert_frame_equal(pickle.loads(pickle.dumps(ct.Audit(**parts))).clusters, report.clusters)
    assert "Audit of 800 cells" in repr(report)


def test_inputs_are_not_changed(X, codes):
    values, given = X.to_numpy().copy(), codes.astype(np.int32)
    values.flags.writeable = given.flags.writeable = False
    assert ct.audit(values, given, standardize=True).cells["cluster"].tolist() == codes.tolist()


@pytest.mark.parametrize(
    ("shape", "given"),
    [
        ((2, 3), [0, 1]),
        ((2, 3), [0, 0]),
        ((5, 40), [0, 0, 1, 1, 1]),
        ((30, 2), range(30)),
        ((60, 1), [0, 1] * 30),
        ((60, 2), [0] * 59 + [1]),
        ((60, 2), ["only"] * 60),
    ],
)
def test_small_and_odd_shapes(shape, given):
    report = ct.audit(np.random.default_rng(0).normal(size=shape), given, given, given)
    assert report.clusters["size"].to_dict() == pd.Series(given).value_counts().to_dict()
    assert report.cells["confidence"].between(0, 1).all()
    assert report.clusters["rival"].isna().all() == (len(set(given)) == 1)


def test_clusters_of_identical_cells():
    codes = np.arange(90) % 3
    report = ct.audit(np.eye(3)[codes], codes)
    np.testing.assert_array_equal(report.medians, np.eye(3))
    assert report.scores["overlap_index"] == 1
    assert not report.borders["cut_in_two"].any()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"labels": [0, 1]}, "2 entries, but X has 800"),
        ({"labels": [-1] * N_CELLS}, "fewer than two cells"),
        ({"labels": np.linspace(0, 1, N_CELLS)}, "labels"),
        ({"truth": [None] * N_CELLS}, "truth is missing"),
        ({"samples": ["a"]}, "samples has 1 entries"),
        ({"runs": [[0, 1], [0, 1]]}, "800"),
        ({"runs": [], "clusterer": KMeans()}, "only one"),
        ({"clusterer": KMeans}, "instance"),
        ({"min_confidence": 50}, "min_confidence"),
        ({"n_neighbors": 2.5}, "n_neighbors"),
        ({"device": "gpu"}, "'cuda'"),
        ({"X": np.ones((N_CELLS, 2))}, "identical"),
        ({"X": np.full((N_CELLS, 2), np.nan)}, "row 0, column 0"),
        ({"X": np.eye(1001), "labels": range(1001)}, "limit of 1,000"),
    ],
)
def test_mistakes_are_refused_before_the_work(X, codes, options, message, monkeypatch):
    monkeypatch.setattr("clustertrust.toc.fitting.from_labels", None)
    with pytest.raises(ValueError, match=message):
        ct.audit(**{"X": X, "labels": codes} | options)
