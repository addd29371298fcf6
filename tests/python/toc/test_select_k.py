"""The clusters of "auto", and the lineages."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy.stats import ks_2samp
from sklearn.datasets import make_circles

import clustertrust as ct
from clustertrust.toc.hierarchy import Hierarchy
from clustertrust.toc.ties import spread_ties
from reference_data import load_labelled


def separate_groups(n_groups, size):
    rng = np.random.default_rng(0)
    centers = 10 * rng.normal(size=(n_groups, 10))
    return centers.repeat(size, axis=0) + rng.normal(size=(n_groups * size, 10))


@pytest.mark.parametrize(("n_groups", "size", "limit"), [(130, 50, 100), (28, 40, 20)])
def test_stopping_at_the_limit_is_reported(n_groups, size, limit):
    with pytest.warns(UserWarning, match=f"no further than {limit} on these cells"):
        assert ct.TOC().fit(separate_groups(n_groups, size)).n_clusters_ == limit


def test_an_answer_at_the_limit_that_is_right_draws_no_warning():
    assert ct.TOC().fit(separate_groups(20, 50)).n_clusters_ == 20


def four_populations(seed=0):
    rng = np.random.default_rng(seed)
    levels = np.array([[0, 0, 4, 4, 1], [4, 0, 0, 4, 1], [0, 4, 0, 0, 1], [4, 4, 4, 0, 1]])
    return levels[rng.integers(4, size=3000)] + 0.6 * rng.normal(size=(3000, 5))


DAMAGES = {"none": np.asarray, "clipped": lambda X: X.clip(0), "rounded": np.round}


@pytest.mark.parametrize("damage", DAMAGES.values(), ids=DAMAGES)
def test_ties_make_no_clusters(damage):
    assert ct.TOC().fit(damage(four_populations())).n_clusters_ == 4
    one = np.random.default_rng(0).normal([0, 1, 1.5], 1.5, (3000, 3))
    assert ct.TOC().fit(damage(one)).n_clusters_ == 1


@pytest.mark.filterwarnings("ignore:The values of X look like untransformed")
@pytest.mark.parametrize("transform", [np.asarray, np.log1p])
def test_poisson_counts_make_no_clusters(transform):
    rng = np.random.default_rng(0)
    counts = rng.poisson(np.where(np.arange(6) % 3 == rng.integers(3, size=(3000, 1)), 12, 0.5))
    assert ct.TOC().fit(transform(counts)).n_clusters_ == 3


def test_a_skewed_population_is_one_cluster():
    X = np.random.default_rng(0).lognormal(0, 0.5, (3000, 6))
    assert ct.TOC().fit(X).lineages_.tolist() == [0]


def test_rings_are_two_clusters():
    X, truth = make_circles(1500, noise=0.05, factor=0.4, random_state=1)
    assert ct.ClusterScore(truth, ct.TOC().fit_predict(X)).ari == 1


def test_spreading_ties_undoes_rounding_and_clipping():
    rng = np.random.default_rng(0)
    values = rng.normal(0, 2, 20_000)
    for damaged in (values.round(), values.clip(-2)):
        assert ks_2samp(spread_ties(damaged, rng), values).statistic < 0.03
    assert_array_equal(spread_ties(values, rng), values)


def test_chosen_splits_come_first():
    chain = Hierarchy(np.arange(4), np.array([[0, 1], [1, 2], [3, 2]]))
    reordered = chain.splitting_first(np.array([0, 2]))
    assert reordered.merges.tolist() == [[1, 2], [0, 2], [3, 2]]
    assert reordered.cut(3).tolist() == [0, 1, 1, 2]


def test_lineages_join_the_parts_of_a_population(tmp_path):
    X = four_populations()
    model = ct.TOC(10).fit(X)
    by_cell = model.lineages_[model.labels_]
    assert ct.ClusterScore(ct.TOC(4).fit_predict(X), by_cell).ari > 0.99
    assert (np.diff(np.bincount(by_cell)) <= 0).all()
    assert_array_equal(model.cluster_table()["lineage"], model.lineages_)
    model.save(tmp_path / "model.ct")
    assert_array_equal(ct.load(tmp_path / "model.ct").lineages_, model.lineages_)


@pytest.mark.parametrize("damage", DAMAGES.values(), ids=DAMAGES)
def test_real_populations_are_neither_lumped_nor_shredded(data_folder, damage):
    X, gates = load_labelled("FlowSOM_68983")
    model = ct.TOC().fit(damage(X.to_numpy()))
    assert model.lineages_.max() + 1 < model.n_clusters_ <= 40
    assert ct.ClusterScore(gates, model.labels_).ari > 0.9
    assert ct.ClusterScore(gates, model.lineages_[model.labels_]).ari > 0.95
    commonest = pd.crosstab(model.labels_, gates).idxmax(axis=1)
    assert set(commonest) == set(gates.dropna())
