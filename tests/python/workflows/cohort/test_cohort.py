import csv
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest

import clustertrust as ct
from clustertrust.io.output_folder import RECORD
from clustertrust.io.spreadsheets import write_csv
from clustertrust.workflows import fcs
from clustertrust.workflows.cohort import files as cohort_files
from fcs_files import counts, flowio_file


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    ct.datasets.simulate_fcs(folder, 6000, n_samples=3)
    return folder


@pytest.fixture(scope="module")
def output(tmp_path_factory):
    return tmp_path_factory.mktemp("results")


@pytest.fixture(scope="module")
def cohort(inputs, output):
    return ct.run_cohort(inputs, output, model=ct.TOC(10), sample_size=1500, verbose=False)


def run(paths, **options):
    return ct.run_cohort(paths, verbose=False, **options)


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != RECORD)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def test_a_small_cohort_equals_the_plain_calls(inputs):
    settings = ct.TOC(10, random_state=4)
    whole = run(inputs, model=settings)
    expected = ct.TOC(10, random_state=4).fit(ct.read_fcs(inputs, verbose=False))
    pd.testing.assert_frame_equal(whole.report.cells, expected.annotate())
    table = expected.cluster_table()
    pd.testing.assert_frame_equal(whole.clusters[table.columns], table)
    assert not hasattr(settings, "labels_")
    assert whole.files == []
    assert "TOC clustered all 6,000 cells of 3 files." in repr(pickle.loads(pickle.dumps(whole)))


def test_every_cell_is_labelled_as_the_saved_model_would(inputs, output, cohort):
    assert cohort.report.cells.groupby("sample").size().tolist() == [500] * 3
    expected = ct.load(output / "model.ct").annotate(inputs)
    copies = ct.read_fcs(output / "labelled", raw=True, verbose=False)
    np.testing.assert_array_equal(copies["cluster"], expected["cluster"])
    np.testing.assert_array_equal(copies["state"], expected["state"].cat.codes + 1)
    np.testing.assert_array_equal(copies["confidence"], expected["confidence"])
    originals = ct.read_fcs(inputs, raw=True, verbose=False)
    np.testing.assert_array_equal(copies[originals.columns], originals)

    samples = pd.read_csv(output / "samples.csv").set_index(["sample", "cluster"])
    grouped = expected["confidence"].ge(0.5).groupby(["sample", expected["cluster"]])
    assert samples["n_cells"][lambda n: n > 0].to_dict() == grouped.size().to_dict()
    assert samples["n_confident"].loc[grouped.size().index].tolist() == grouped.sum().tolist()
    clusters = pd.read_csv(output / "clusters.csv", index_col="cluster")
    escapes = expected["state"].eq("ESCAPE").groupby(expected["cluster"])
    assert clusters["size"].tolist() == escapes.size().tolist()
    np.testing.assert_allclose(clusters["escape_percent"], 100 * escapes.mean())
    assert "a sample of 1,500 cells" in (output / "report.html").read_text("utf-8")
    assert sorted(cohort.files) == sorted(str(output / name) for name in contents(output))


def test_results_depend_on_neither_threads_nor_chunks(inputs, cohort, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.setattr(cohort_files, "VALUES_AT_ONCE", 23 * 333)
    again = run(inputs, model=ct.TOC(10), sample_size=1500)
    pd.testing.assert_frame_equal(again.clusters, cohort.clusters, check_exact=True)
    pd.testing.assert_frame_equal(again.samples, cohort.samples, check_exact=True)


def test_a_small_file_leaves_its_share_to_the_others():
    shares = cohort_files.even_shares
    assert shares(np.array([1000, 10, 5000]), 610).tolist() == [300, 10, 300]
    assert shares(np.array([7, 3]), 100).tolist() == [7, 3]
    assert shares(np.array([9, 9, 9]), 10).sum() == 10


def test_memory_does_not_grow_with_the_files(inputs, cohort, tmp_path):
    def peak(n_files):
        for number in range(n_files):
            (tmp_path / f"{number}.fcs").write_bytes(source.read_bytes())
        files = fcs.check_files(tmp_path)
        plan = fcs.plan_reading(files, recipe=cohort.model.recipe_)
        tracemalloc.start()
        cohort_files.draw_sample(plan, cohort_files.screen_files(plan), 1000, 0)
        cohort_files.label_files(cohort.model.model_.predictor, "cpu", plan, {})
        try:
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    ct.datasets.simulate_fcs(tmp_path / "one", 20_000, n_samples=1)
    source = tmp_path / "one" / "simulated_1.fcs"
    few = peak(2)
    assert peak(12) < few + 10 * 20_000 * 8  # less than a number for each further cell


def test_a_saved_model_keeps_its_clusters_and_flags_what_is_new(inputs, output, cohort, tmp_path):
    stored = ct.read_fcs(inputs / "simulated_1.fcs", raw=True, verbose=False)
    stored = stored[cohort.model.recipe_["markers"]]
    known = stored[cohort.model.predict(inputs / "simulated_1.fcs") == 0].to_numpy()
    novel = 40 * counts(23, 300)
    flowio_file(tmp_path / "new.fcs", stored.columns.tolist(), np.vstack([known, novel]))
    applied = ct.run_cohort(tmp_path, tmp_path / "out", model=output / "model.ct", verbose=False)
    expected = cohort.model.annotate(tmp_path)
    pd.testing.assert_frame_equal(applied.report.cells, expected)
    assert applied.clusters["size"].tolist() == np.bincount(expected["cluster"], None, 10).tolist()
    assert applied.clusters["size"].min() == 0
    assert applied.report.preview["state"].tolist() == expected["state"].tolist()
    assert (expected["state"][len(known) :] == "ESCAPE").all()


def test_a_model_with_named_clusters(inputs, tmp_path):
    cells = ct.read_fcs(inputs, verbose=False)
    names = pd.Series(np.where(cells["CD3"] > 2, "=T", "other"), cells.index)
    model = ct.TOC().fit(cells, names.where(np.arange(len(cells)) % 20 == 0))
    named = ct.run_cohort(inputs, tmp_path, model=model, copies=False, verbose=False)
    assert (
        named.clusters["size"].to_dict()
        == model.annotate(cells)["cluster"].value_counts().to_dict()
    )
    assert pd.read_csv(tmp_path / "clusters.csv")["cluster"].tolist() == ["'=T", "other"]
    errors = model.expected_error(cells)["expected_error"]
    written = pd.read_csv(tmp_path / "samples.csv")["expected_error"]
    np.testing.assert_allclose(written, errors, atol=1e-6)
    section = (tmp_path / "report.html").read_text().split('<h2 id="gates">')[1].split("<h2")[0]
    for share in [*errors, *model.validation_["precision"], *model.validation_["recall"]]:
        assert f">{share:.1%}<" in section
    assert set(contents(tmp_path)) == {
        "report.html",
        "clusters.csv",
        "samples.csv",
        "counts.csv",
        "medians.csv",
        "findings.csv",
        "merges.csv",
        "flagged.csv",
        "model.ct",
    }


def test_a_nan_outside_the_sample_stops_the_run_before_the_fit(tmp_path, monkeypatch):
    values = counts(3, 5000)
    values[4321, 1] = np.nan
    flowio_file(tmp_path / "bad.fcs", ["CD3", "CD4", "CD8"], values)
    monkeypatch.delattr(ct.TOC, "fit")
    with pytest.raises(ValueError, match=r"bad.fcs has a missing value.*4321.*'CD4'"):
        ct.run_cohort(tmp_path, tmp_path / "out", sample_size=50, verbose=False)
    assert not (tmp_path / "out").exists()


def test_mistakes(inputs, output, cohort):
    for options, message in (
        ({"model": "km"}, "No such file"),
        ({"model": 3}, "must be a TOC"),
        ({"model": ct.TOC(20), "sample_size": 10}, "sample_size must be a whole number from 20"),
        ({"model": ct.TOC(2).fit(np.log(counts(3)))}, "not fitted on FCS files"),
        ({"model": cohort.model, "markers": ["CD3"]}, "reads its own markers"),
        ({"model": cohort.model, "cofactor": 9}, "another scale"),
    ):
        with pytest.raises((ValueError, OSError), match=message):
            run(inputs, **options)
    with pytest.raises(ValueError, match="inputs are never overwritten"):
        run(output / "labelled", folder=output, copies=False)


def test_names_stay_text_in_a_spreadsheet(tmp_path):
    risky = ["=1+1", "+x", "-x", "@x", "\t=x", " =x", "007", "1E5", "1-2", "OCT4", "true", "'a"]
    plain = ["CD4+ T", "17", "a,b", 'say "x"', "two\nlines", "Müller", "B2M", "2_control"]
    table = pd.DataFrame({"=name": pd.Categorical(risky + plain), "level": -1.5})
    write_csv(table, tmp_path / "table.csv")
    with (tmp_path / "table.csv").open(encoding="utf-8-sig", newline="") as stream:
        header, *rows = csv.reader(stream, quoting=csv.QUOTE_NONNUMERIC)
    assert header == ["'=name", "level"]
    assert rows == [[name, -1.5] for name in [f"'{name}" for name in risky] + plain]
    assert table["=name"].tolist() == risky + plain
