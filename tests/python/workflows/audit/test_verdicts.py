"""The verdict that two clusters look like one population cut in two."""

import numpy as np
import pytest
from scipy.stats import norm
from sklearn.datasets import make_circles, make_moons
from sklearn.metrics import roc_auc_score

import clustertrust as ct
from reference_data import load_labelled

LINEAGES = {
    "T": r"(?<!NK )\bT\b|_Tcells",
    "B": r"\bB\b|B_cells|Plasma [Cc]ell",
    "myeloid": "Monocyte|Eosinophil|Basophil|Macrophage|DC",
}


def noise(n_cells, n_markers):
    return np.random.default_rng(0).normal(size=(n_cells, n_markers))


def is_cut(X, labels):
    return ct.audit(X, labels).borders["cut_in_two"].any()


@pytest.mark.parametrize("n_markers", [1, 3, 40])
@pytest.mark.parametrize("place", [0, 1])
def test_a_cut_through_one_population_is_found(n_markers, place):
    X = noise(600, n_markers)
    verdicts = ct.audit(X, np.where(X[:, 0] > place, "high", "low")).clusters["verdict"]
    assert verdicts.to_dict() == {
        "high": "Looks like one population with low",
        "low": "Looks like one population with high",
    }


def test_mixed_labels_are_one_population():
    report = ct.audit(noise(700, 5), np.arange(700) % 7)
    assert report.borders["cut_in_two"].sum() == 21
    assert report.clusters["verdict"].str.endswith("and 1 more").all()


def test_many_markers_do_not_part_what_is_mixed():
    X, labels = noise(120, 400), np.arange(120) % 2
    assert is_cut(X, labels)
    X[:, 0] += 8 * labels
    assert not is_cut(X, labels)


@pytest.mark.parametrize("distance", [2, 3, 4])
def test_density_is_that_of_two_gaussians(distance):
    X, labels = noise(4000, 2), np.arange(4000) % 2
    X[:, 0] += distance * labels
    line, width = np.linspace(0, distance, 101), np.hypot(1, max(distance / 10, 2000**-0.2))
    density = norm.pdf(line, 0, width) + norm.pdf(line, distance, width)
    [found] = ct.audit(X, labels).borders["density"]
    assert found == pytest.approx(density[50] / density.max(), abs=0.06)


def test_contact_is_the_share_of_neighbours_across():
    X = noise(400, 3)
    labels = X[:, 0] > 0.5
    neighbors = np.linalg.norm(X[:, None] - X, axis=2).argsort(axis=1)[:, 1:26]
    across = labels[neighbors] != labels[:, None]
    [contact] = ct.audit(X, labels).borders["contact"]
    assert contact == pytest.approx(max(across[labels].mean(), across[~labels].mean()))


def test_a_rare_population_beside_a_large_one_stands():
    X, labels = noise(2000, 3), np.arange(2000) < 40
    X[labels, 0] += 4
    assert not is_cut(X, labels)


@pytest.mark.parametrize(
    "cells",
    [
        make_moons(2000, noise=0.1, random_state=0),
        make_circles(2000, noise=0.07, factor=0.5, random_state=0),
    ],
)
def test_a_curved_valley_is_a_valley(cells):
    assert not is_cut(*cells)


def test_only_neighbouring_slices_are_paired():
    X = np.random.default_rng(0).uniform(0, [3, 1], (1500, 2))
    borders = ct.audit(X, X[:, 0].astype(int)).borders
    assert sorted(borders.loc[borders["cut_in_two"], ["cluster", "other"]].to_numpy().tolist()) == [
        [0, 1],
        [1, 2],
    ]


@pytest.fixture(scope="module", params=["Samusik_01_10k", "FlowSOM_68983"])
def gated(request, data_folder):
    X, gates = load_labelled(request.param)
    return X[gates.notna()].to_numpy(), gates.dropna().astype(object).reset_index(drop=True)


def test_shuffled_gates_get_low_confidence(gated):
    X, gates = gated
    moved = gates.sample(frac=0.05, random_state=1)
    labels = gates.copy()
    labels[np.sort(moved.index)] = moved.to_numpy()
    assert roc_auc_score(labels != gates, -ct.audit(X, labels).cells["confidence"]) >= 0.98


def test_halved_gates_are_found(gated):
    X, gates = gated
    rng, labels = np.random.default_rng(1), gates.copy()
    large = gates.value_counts().loc[lambda sizes: sizes >= 500].index
    for name in large:
        marker = X[:, rng.integers(X.shape[1])]
        labels[(gates == name) & (marker > np.median(marker[gates == name]))] = f"{name}+"
    cut = ct.audit(X, labels).borders.query("cut_in_two")
    found = cut[["cluster", "other"]].to_numpy().tolist()
    assert np.mean([[name, f"{name}+"] in map(sorted, found) for name in large]) >= 0.9


def test_gates_of_two_lineages_are_never_one_population(gated):
    cut = ct.audit(*gated).borders.query("cut_in_two")[["cluster", "other"]].astype(str)
    lineages = cut.apply(
        lambda names: names.case_when(
            [(names.str.contains(pattern), lineage) for lineage, pattern in LINEAGES.items()]
        )
    )
    both_known = lineages.isin(list(LINEAGES)).all(axis=1)
    assert cut[both_known & (lineages["cluster"] != lineages["other"])].empty
