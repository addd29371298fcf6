"""The tests on plain tables, against statsmodels' formulas and against what was planted."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.formula.api import wls

from clustertrust.workflows.compare.design import Question, make_design
from clustertrust.workflows.compare.models import (
    HALF_WEIGHT_CELLS,
    false_discovery_rate,
    fit_abundance,
    fit_medians,
)

SHEET = pd.DataFrame(
    {
        "group": ["a", "b"] * 6,
        "arm": ["x", "y", "z"] * 4,
        "donor": np.arange(6).repeat(2),
        "age": [31, 58, 44, 27, 69, 50, 38, 61, 45, 33, 72, 29],
    }
)


def design(column="group", paired_by=None, adjust_for=()):
    return make_design(SHEET, Question(column, paired_by, list(adjust_for), None))


def simulate_counts(shares, totals, spread, seed=0):
    """Each of `shares` is a cluster. A last one holds the other cells."""
    rng = np.random.default_rng(seed)
    means = np.array(totals)[:, None] * shares
    counts = rng.poisson(means * rng.lognormal(0, spread, means.shape))
    return np.column_stack([counts, totals])


@pytest.mark.parametrize(
    ("arguments", "formula", "terms"),
    [
        (["group"], "group", ["group[T.b]"]),
        (["group", None, ["arm", "age"]], "group + arm + age", ["group[T.b]"]),
        (["group", "donor", ["age"]], "group + C(donor) + age", ["group[T.b]"]),
        (["age", None, ["arm"]], "age + arm", ["age"]),
    ],
)
@pytest.mark.parametrize("n_missing", [0, 1])
def test_medians_get_the_fit_of_a_formula(arguments, formula, terms, n_missing):
    rng = np.random.default_rng(0)
    medians, counts = rng.normal(size=(12, 1, 3)), rng.integers(5, 200, (12, 1))
    medians[:n_missing] = np.nan
    found = np.array(fit_medians(medians, counts, design(*arguments)))
    table = SHEET.assign(y=medians[:, 0, 2], n=counts[:, 0]).dropna()
    weights = table["n"] / (table["n"] + HALF_WEIGHT_CELLS)
    fit = wls(f"y ~ {formula}", table, weights=weights).fit()
    expected = pd.concat([fit.params, fit.conf_int(), fit.pvalues], axis=1).loc[terms]
    np.testing.assert_allclose(found[:, 0, 2].T, expected)


def test_a_third_group_has_no_say_in_a_contrast():
    medians = np.random.default_rng(0).normal(size=(12, 1, 4))
    medians[2::3] /= 100
    found = fit_medians(medians, np.full((12, 1), 50), design("arm"))
    for contrast in (0, 1):
        expected = stats.ttest_ind(medians[1 + contrast :: 3], medians[::3])
        np.testing.assert_allclose(found.p_value[..., contrast], expected.pvalue)
        low = expected.confidence_interval().low
        np.testing.assert_allclose(found.effect_low[..., contrast], low)


def test_large_counts_get_a_t_test_of_log_shares():
    counts = simulate_counts(np.full(3, 0.1), [10**9] * 12, 0.5)
    logs = np.log2(counts / counts.sum(axis=1, keepdims=True))[:, :3]
    expected = stats.ttest_rel(logs[1::2], logs[::2])
    found = fit_abundance(counts, design(paired_by="donor"))
    np.testing.assert_allclose(found.p_value[:3, 0], expected.pvalue, rtol=1e-4)
    np.testing.assert_allclose(found.effect_low[:3, 0], expected.confidence_interval().low, 1e-4)


@pytest.mark.parametrize("share", [1e-4, 1e-3])
def test_rare_clusters_do_not_follow_the_number_of_cells(share):
    counts = simulate_counts(np.full(300, share), [1000, 20_000] * 6, 0.5)
    assert np.mean(fit_abundance(counts, design()).p_value < 0.05) <= 0.06


def test_intervals_hold_a_planted_fold_change():
    shares = np.where((SHEET["group"] == "b").to_numpy()[:, None], 2, 1) * np.full(300, 1e-5)
    found = fit_abundance(simulate_counts(shares, [10**7] * 12, 0.4), design())
    assert found.effect[:-1].mean() == pytest.approx(1, abs=0.05)
    assert 0.92 < np.mean((found.effect_low < 1) & (found.effect_high > 1)) < 0.98


def test_a_cluster_of_one_group_is_found_and_an_empty_one_is_not_tested():
    counts = np.column_stack([[0, 30] * 6, [0] * 12, [0, 1] + [0] * 10, [1000] * 12])
    found = fit_abundance(counts, design())
    assert found.p_value[0] < 1e-4
    assert 4 < found.effect[0] < 8
    assert np.isnan(found.p_value[1])
    assert found.p_value[2] > 0.3


def test_medians_need_two_samples_in_each_group_and_some_variation():
    medians = np.random.default_rng(0).normal(size=(12, 2, 2))
    medians[4::3, 0] = np.nan  # all but one of the arm y
    medians[:, 1, 0] = 0.3
    is_tested = ~np.isnan(fit_medians(medians, np.full((12, 2), 50), design("arm")).p_value)
    assert is_tested.tolist() == [[[False, True]] * 2, [[False, False], [True, True]]]


def test_the_false_discovery_rate_counts_only_tests_that_were_made():
    found = false_discovery_rate(np.array([0.01, np.nan, 0.04]))
    np.testing.assert_allclose(found, [0.02, np.nan, 0.04])
