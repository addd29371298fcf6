"""Each picture shows the audit's numbers, and stays legible."""

import io
import subprocess
import sys
from dataclasses import replace
from itertools import combinations, pairwise

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.colors import to_hex, to_rgba_array
from matplotlib.figure import Figure
from sklearn.decomposition import PCA

import clustertrust as ct
from clustertrust.plot import numbers, style

OF_A_REPORT = [
    ct.plot.heatmap,
    ct.plot.states,
    ct.plot.overlap,
    ct.plot.gap,
    ct.plot.abundance,
    ct.plot.abundance_ranges,
]


@pytest.fixture(autouse=True)
def no_windows():
    pyplot.switch_backend("agg")
    yield
    pyplot.close("all")


@pytest.fixture(scope="module")
def X():
    return ct.datasets.simulate_cytometry(2000, n_samples=3)[0]


@pytest.fixture(scope="module")
def report(X):
    """The T cells are cut in two, at a marker that they lack."""
    is_t = X["CD3"] > 2.5
    return ct.audit(X, np.where(is_t, 1 + (X["CD14"] > X["CD14"][is_t].median()), 0) * 10)


@pytest.fixture(scope="module")
def crowded():
    """40 clusters and 40 markers, under names that are long or look like formulas."""
    rng = np.random.default_rng(0)
    codes = np.arange(1200) % 40
    names = [f"_$\\no{{$ cluster {code} with a name that goes on and on" for code in range(40)]
    X = pd.DataFrame(3 * rng.normal(size=(40, 40))[codes] + rng.normal(size=(1200, 40)))
    X.columns = [f"$x^$ {marker}\n" for marker in range(40)]
    return X, ct.audit(X, np.array(names)[codes], samples=rng.integers(40, size=1200))


def texts(labels):
    return [label.get_text() for label in labels]


def dots(ax):
    return np.asarray(ax.collections[0].get_offsets())


@pytest.mark.parametrize("draw", OF_A_REPORT)
def test_pictures_take_and_return_axes(report, draw):
    given = Figure().subplots()
    assert draw(report, ax=given) is given
    assert given.has_data()
    assert not pyplot.get_fignums()
    assert draw(report).figure is pyplot.gcf()
    with pytest.raises(ValueError, match="audit"):
        draw(report.clusters)


def test_heatmap_shows_the_medians(X, report):
    medians = X.groupby(report.cells["cluster"]).median()
    report = replace(report, clusters=report.clusters.assign(lineage=[0, 1, 2]))
    ax = ct.plot.heatmap(report, scale=False)
    np.testing.assert_allclose(ax.images[0].get_array(), medians, atol=1e-6)
    assert texts(ax.get_xticklabels()) == list(X)
    assert texts(ax.get_yticklabels()) == ["0", "10", "20"]
    ranges = medians.max() - medians.min()
    scaled = (medians - medians.min()) / ranges.clip(lower=ranges.max() / 4)
    np.testing.assert_allclose(ct.plot.heatmap(report).images[0].get_array(), scaled, atol=1e-3)


def test_heatmap_groups_the_clusters_of_a_lineage(report):
    grouped = replace(report, clusters=report.clusters.assign(lineage=[0, 1, 0]))
    ax = ct.plot.heatmap(grouped, scale=False)
    assert texts(ax.get_yticklabels()) == ["0", "20", "10"]
    np.testing.assert_allclose(ax.images[0].get_array(), report.medians.iloc[[0, 2, 1]])
    assert texts(ax.child_axes[0].get_yticklabels()) == ["0", "1"]
    assert ax.child_axes[0].get_yticks().tolist() == [0.5, 2]


def test_state_bars_are_stacked_shares(report):
    shares = pd.crosstab(report.cells["cluster"], report.cells["state"], normalize="index") * 100
    bars = ct.plot.states(report).containers
    np.testing.assert_allclose([state.datavalues for state in bars], shares.T)
    np.testing.assert_allclose([bar.get_x() + bar.get_width() for bar in bars[-1]], 100)


def test_overlap_marks_the_cut_pair(report):
    ax = ct.plot.overlap(report)
    np.testing.assert_array_equal(ax.images[0].get_array().filled(np.nan), report.overlap)
    assert sorted(ax.lines[0].get_xydata().tolist()) == [[1, 2], [2, 1]]


def test_ranges_show_each_sample_and_its_outliers(report):
    ax = ct.plot.abundance_ranges(report)
    samples = report.samples.groupby("sample")
    for (_, table), dots, bars in zip(samples, ax.lines, ax.collections[:-1], strict=True):
        escape = 100 * table["n_escape"].sum() / table["n_cells"].sum()
        np.testing.assert_allclose(dots.get_xdata(), [*table["percent"], escape])
        ends = np.array(bars.get_segments())[:, :, 0]
        np.testing.assert_allclose(ends, table[["percent_low", "percent_high"]])


def test_reliability_shows_the_calibration(X, report):
    with pytest.raises(ValueError, match="truth"):
        ct.plot.reliability(report)
    judged = ct.audit(X, report.cells["cluster"], X["CD4"] > 2.5)
    expected = judged.calibration[["mean_confidence", "share_right"]]
    np.testing.assert_allclose(ct.plot.reliability(judged).collections[0].get_offsets(), expected)


@pytest.mark.parametrize("confident", [False, True])
def test_abundance_shows_shares_of_each_sample(report, confident):
    cells = report.cells[report.cells["confidence"] >= 0.5 * confident].reset_index()
    shares = 100 * pd.crosstab(cells["cluster"], cells["sample"], normalize="columns")
    shares = shares.reindex(report.clusters.index, fill_value=0)
    ax = ct.plot.abundance(report, confident)
    np.testing.assert_allclose(ax.images[0].get_array(), shares)
    assert list(map(float, texts(ax.texts))) == shares.to_numpy().round(1).ravel().tolist()
    with pytest.raises(ValueError, match="samples="):
        ct.plot.abundance(replace(report, samples=None))


def test_gap_draws_the_result_of_choose_k():
    X = np.random.default_rng(0).normal(size=(300, 3)) + 10 * np.eye(3)[np.arange(300) % 3]
    choice = ct.choose_k(X, range(1, 8), B=5)
    ax = ct.plot.gap(choice)
    np.testing.assert_array_equal(ax.lines[0].get_xydata(), choice.table[["k", "gap"]])
    assert list(ax.lines[-1].get_xdata()) == [3, 3]


@pytest.mark.parametrize("color", ["cluster", "state", "confidence"])
def test_each_dot_has_its_own_cells_colour(X, report, color):
    some = X.sample(300, random_state=0)[["CD45", "CD3"]].astype(float)
    ax = ct.plot.scatter(some, report, color=color)
    places = pd.MultiIndex.from_frame(some).get_indexer(list(map(tuple, dots(ax))))
    shown = report.cells.loc[some.index[places[places >= 0]], color]
    assert len(shown) > 250
    if color == "confidence":
        np.testing.assert_array_equal(ax.collections[0].get_array()[places >= 0], shown)
    else:
        colours = style.STATE_COLOURS | dict(zip([0, 10, 20], style.CLUSTER_COLOURS, strict=False))
        expected = to_rgba_array([colours[value] for value in shown])
        np.testing.assert_array_equal(ax.collections[0].get_facecolors()[places >= 0], expected)
    assert (ax.get_xlabel().split("\n")[0], ax.get_ylabel()) == ("CD45", "CD3")


def test_scatter_takes_names_positions_and_embeddings(X, report):
    by_name = dots(ct.plot.scatter(X, report, "CD3", "CD7"))
    embedding = X[["CD3", "CD7"]].to_numpy()
    for given, *columns in [(X, 1, 2), (embedding,), (pd.DataFrame(embedding),)]:
        np.testing.assert_array_equal(dots(ct.plot.scatter(given, report.cells, *columns)), by_name)


def test_scatter_defaults_to_principal_components(X, report):
    ax = ct.plot.scatter(X, report.cells.assign(state="MERGE"))
    expected = np.ptp(PCA(2).fit_transform(X), axis=0)
    np.testing.assert_allclose(np.ptp(dots(ax), axis=0), expected, rtol=0.01)
    assert ax.get_xlabel() == "PC1"


def test_a_wild_event_does_not_squash_the_scatter():
    X = np.r_[np.random.default_rng(0).normal(size=(200, 2)), [[1e4, 0]]]
    states = [None] + ["MERGE"] * 199 + ["ESCAPE"]
    cells = pd.DataFrame({"cluster": [-1] + [0] * 200, "state": states})
    ax = ct.plot.scatter(X, cells)
    assert ax.get_xlim()[1] < 6
    assert ax.get_xlabel().endswith("have no cluster\nFar outliers drawn at the edge: 1")
    colours = {to_hex(colour).upper() for colour in ax.collections[0].get_facecolors()}
    assert colours == {style.CLUSTER_COLOURS[0], style.MISSING_COLOUR}


def test_scatter_refuses_mistakes(X, report):
    for arguments, message in [
        ((X, report, "CD3", "cd4"), "y='cd4' must name one column of X: 'CD45'"),
        ((X, report, "CD3"), "both x and y"),
        ((X, report, 0, 99), "from 0 to 22"),
        ((X, report, 0, 1, "clusters"), "'cluster', 'state', 'confidence'"),
        ((X.to_numpy()[:5], report), "2,000 rows, but X has 5"),
        ((X.loc["simulated_2"], report), r"X\.loc\[\[name\]\]"),
        ((X.rename(str.upper, level="sample"), report), "different indexes"),
        ((X, report.cells["cluster"]), "annotate"),
    ]:
        with pytest.raises(ValueError, match=message):
            ct.plot.scatter(*arguments)
    assert not pyplot.get_fignums()


def test_visible_rows_cover_every_pixel_fairly():
    x, y = np.random.default_rng(0).integers(50, size=(2, 100_000))
    rows = numbers.visible_rows(x, y, pixels=50)
    assert sorted(zip(x[rows], y[rows], strict=True)) == sorted(set(zip(x, y, strict=True)))
    assert np.mean(rows < 50_000) == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize(
    "draw", [ct.plot.heatmap, ct.plot.states, ct.plot.overlap, ct.plot.abundance]
)
def test_forty_names_fit_without_touching(crowded, draw):
    ax = draw(crowded[1])
    ax.figure.draw_without_rendering()
    assert len(set(texts(ax.get_yticklabels()))) == 40
    for labels in (ax.get_xticklabels(), ax.get_yticklabels()):
        boxes = [label.get_window_extent() for label in labels]
        assert not any(first.overlaps(second) for first, second in pairwise(boxes))
        assert all(ax.figure.bbox.contains(*box.min) for box in boxes)
        assert min(label.get_fontsize() for label in labels) >= 8


def test_forty_clusters_are_tagged_without_touching(crowded):
    X, report = crowded
    ax = ct.plot.scatter(X, report, 0, 1)
    ax.figure.savefig(io.BytesIO(), format="png")
    boxes = [tag.get_bbox_patch().get_window_extent() for tag in ax.texts]
    assert len(boxes) == len(ax.get_legend().get_texts()) == 40
    assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))
    assert ax.figure.bbox.contains(*ax.get_legend().get_window_extent().max)


@pytest.mark.parametrize(
    "pattern",
    [
        "{}_" + "x" * 60,
        "x" * 60 + "_{}",
        "2024_export_PBMC_panel2_patient_{}_visit_1_normalised_debarcoded_live",
    ],
)
def test_long_names_keep_what_tells_them_apart(pattern):
    short = style.short_names(pattern.format(number) for number in range(100, 120))
    assert all(str(number) in name for number, name in enumerate(short, 100))
    assert max(map(len, short)) <= style.LONGEST_NAME


# Machado, Oliveira and Fernandes's simulations of full protanopia and deuteranopia, in linear RGB.
@pytest.mark.parametrize(
    "vision",
    [
        np.eye(3),
        [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
        [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    ],
)
def test_colours_stay_apart_under_colour_blindness(vision):
    def least_difference(colours):
        seen = (to_rgba_array(colours)[:, :3] ** 2.2 @ np.transpose(vision)).clip(0, 1)
        to_xyz = [[0.434, 0.376, 0.190], [0.213, 0.715, 0.072], [0.018, 0.109, 0.873]]
        x, y, z = np.cbrt(to_xyz @ seen.T)
        lab = np.column_stack([116 * y, 500 * (x - y), 200 * (y - z)])
        return min(np.linalg.norm(first - second) for first, second in combinations(lab, 2))

    assert least_difference(list(style.STATE_COLOURS.values())) > 40
    assert least_difference(style.CLUSTER_COLOURS[:10]) > 15
    assert least_difference(style.CLUSTER_COLOURS) > 6


def test_matplotlib_waits_for_the_first_picture():
    code = "import sys, clustertrust.plot.numbers; sys.exit('matplotlib' in sys.modules)"
    path = f"import sys; sys.path[:] = {sys.path!r}; "
    assert subprocess.run([sys.executable, "-c", path + code], check=False).returncode == 0


def test_noise_of_a_silent_marker_is_not_stretched():
    medians = pd.DataFrame({"CD3": [0.0, 4.0], "CD1c": [0.0, 0.1]})
    assert numbers.scaled_medians(medians, same_units=True).loc[1].tolist() == [1, 0.1]
    assert numbers.scaled_medians(medians, same_units=False).loc[1].tolist() == [1, 1]
