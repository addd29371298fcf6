"""Findings and suggested merges, on simulated cells whose faults are known."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import clustertrust as ct
from clustertrust.workflows.audit.differences import marker_ranges
from clustertrust.workflows.audit.findings.lumps import find_lump

MARKERS = ["CD3", "CD19", "CD56", "CD14", "CD38"]
NAMES = np.array(["T", "B", "NK", "mono"], object)
N_CELLS = 2400


@pytest.fixture
def study():
    """Four populations, each high in one marker, in six samples."""
    codes = np.arange(N_CELLS) % 4
    X = np.random.default_rng(0).normal(0, 0.4, (N_CELLS, 5)) + 4 * np.eye(5)[codes]
    return pd.DataFrame(X, columns=MARKERS), NAMES[codes], np.array([*"abcdef"]).repeat(400)


def sheet(**columns):
    return pd.DataFrame({"sample": [*"abcdef"]} | {name: [*v] for name, v in columns.items()})


def found(report):
    return report.findings[["kind", "cluster", "other"]].to_numpy().tolist()


def test_a_good_clustering_draws_nothing(study):
    X, labels, samples = study
    report = ct.audit(X, labels, samples=samples, metadata=sheet(batch="111222"))
    assert report.findings.columns.tolist() == ["kind", "cluster", "other", "text"]
    assert report.findings.empty
    assert report.merges.empty
    assert "There are no findings." in repr(report)


def test_a_lump_is_named_by_its_marker_and_comes_before_a_cut(study):
    X, labels, _ = study
    X.loc[labels == "NK", "CD19"] -= 2
    labels[labels == "NK"] = "B"
    labels[(labels == "T") & (X["CD38"] > 0.1)] = "T2"
    report = ct.audit(X, labels)
    assert found(report) == [["lumped", "B", None], ["cut_in_two", "T2", "T"]]
    assert "parted by CD19: its median is 4 in 50% of the cells" in report.findings["text"][0]
    assert report.merges[["cluster", "into", "marker"]].to_numpy().tolist() == [["T2", "T", "CD38"]]
    assert "two populations" in repr(report)


SHAPES = {
    "skewed": lambda rng, size: rng.lognormal(0, 0.8, size),
    "flat": lambda rng, size: rng.uniform(size=size),
    "clipped": lambda rng, size: rng.normal(0.5, 1, size).clip(0),
    "counts": lambda rng, size: np.log1p(rng.poisson(1.5, size)),
    "dropouts": lambda rng, size: rng.normal(3, 0.5, size) * (rng.random(size) > 0.3),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("size", [(100, 30), (3000, 2), (3000, 10)])
def test_one_population_of_any_shape_is_no_lump(shape, size):
    cells = SHAPES[shape](np.random.default_rng(0), size)
    assert find_lump(cells, marker_ranges(cells, False)) is None


def test_a_lump_shows_on_one_marker_or_across_many():
    cells = np.random.default_rng(0).normal(size=(2000, 20))
    is_other = np.arange(2000) < 500
    for shift in (6 * np.eye(20)[7], np.full(20, 1.8)):
        lumped = cells + np.outer(is_other, shift)
        lump = find_lump(lumped, marker_ranges(lumped, False))
        assert lump.share_high == pytest.approx(0.25, abs=0.02)
        assert shift[lump.marker] > 0


def test_a_continuum_is_not_merged_from_end_to_end():
    X = np.random.default_rng(0).uniform(0, 6, (2400, 1))
    report = ct.audit(X, X[:, 0].astype(int))
    assert report.borders["cut_in_two"].sum() == 5
    assert 2 <= len(report.merges) <= 4
    assert (abs(report.merges["cluster"] - report.merges["into"]) <= 2).all()


def test_negative_and_positive_cells_are_not_one_population():
    X = np.random.default_rng(0).uniform(0, 7, (2000, 1))
    borders = ct.audit(X, X[:, 0] > 3.5).borders
    assert borders["density"].item() > 0.8
    assert not borders["cut_in_two"].item()


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        (None, "split by sample: the first is from a, b, c, and the second from d, e, f."),
        ({"batch": "xxxyyy"}, "split by batch: the first is from x, and the second from y."),
        ({"batch": "xxxyyy", "condition": "uuuvvv"}, "follows condition as well"),
        ({"batch": "xyxyxy", "condition": "uuuvvv"}, None),
    ],
)
def test_a_population_split_between_samples(study, columns, expected):
    X, labels, samples = study
    is_moved = (labels == "T") & (samples > "c")
    X.loc[is_moved, "CD38"] += 2
    labels[is_moved] = "T2"
    report = ct.audit(X, labels, samples=samples, metadata=columns and sheet(**columns))
    assert found(report) == [["batch", "T", "T2"]] * bool(expected)
    assert all(expected in text and "CD38" in text for text in report.findings["text"])


def test_a_batch_is_not_blamed_for_the_cluster_of_one_of_its_samples(study):
    X, labels, samples = study
    is_moved = (labels == "T") & (samples == "f")
    X.loc[is_moved, "CD38"] += 2
    labels[is_moved] = "T2"
    kept = (labels != "T") | (samples < "d")
    report = ct.audit(X[kept], labels[kept], samples=samples[kept], metadata=sheet(batch="xxxyyy"))
    assert ["one_sample", "T2", None] in found(report)
    assert not report.findings["text"].str.contains("split by batch").any()


def test_sorted_samples_are_no_batch_split(study):
    X, labels, _ = study
    samples = labels + np.array(["1", "2"], object).repeat(N_CELLS // 2)
    assert found(ct.audit(X, labels, samples=samples)) == []


@pytest.mark.parametrize(("owners", "kind"), [("a", "one_sample"), ("ab", "batch")])
def test_a_population_that_one_sample_or_batch_has(study, owners, kind):
    X, labels, samples = study
    kept = (labels != "NK") | np.isin(samples, [*owners])
    report = ct.audit(X[kept], labels[kept], samples=samples[kept], metadata=sheet(batch="112233"))
    assert found(report) == [[kind, "NK", None]]


def test_a_sample_that_lies_off_its_clusters_drifts(study):
    X, labels, samples = study
    X.loc[samples == "e", "CD38"] += 1.2
    [text] = ct.audit(X, labels, samples=samples).findings.query("kind == 'drift'")["text"]
    assert text.startswith("Sample e ")
    assert text.endswith("CD38.")


def test_a_cluster_of_outliers(study):
    X, labels, _ = study
    X.iloc[:20], labels[:20] = np.random.default_rng(1).normal(0, 30, (20, 5)), "debris"
    assert found(ct.audit(X, labels)) == [["outliers", "debris", None]]


def test_the_sheet_reaches_the_tables_and_the_page(study, tmp_path):
    X, labels, samples = study
    given = sheet(percent="123456", condition="uuuvvv").rename(columns={"sample": "file"})
    report = ct.audit(X, labels, samples=samples, metadata=given.assign(sample=[*"ABCDE", "<F>"]))
    assert report.metadata.loc["B"].to_dict() == {"file": "b", "percent": 2, "condition": "u"}
    last = report.samples.iloc[-1][["sample", "condition", "percent", "percent_sheet"]]
    assert last.tolist() == ["<F>", "v", 25, 6]
    ticks = ct.plot.abundance(report, ax=Figure().subplots()).get_xticklabels()
    assert ticks[-1].get_text() == "<F> (v)"
    assert "&lt;F&gt;" in report.to_html(tmp_path / "page.html").read_text("utf-8")
    with pytest.raises(ValueError, match="needs each cell's sample"):
        ct.audit(X, labels, metadata=given)
