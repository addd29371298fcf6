"""Labels reach only the events that they were made for."""

import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import clustertrust as ct
from clustertrust.workflows import fcs
from fcs_files import counts, float_file, joined_data_sets, lmd_file

NEEDED = ["cluster", "state", "confidence"]
WHEN = {"$DATE": "01-JAN-2020", "$BTIM": "10:00:00"}


def plate(folder, seed, n_events=300, changes=(), scale=1):
    folder.mkdir()
    for number, name in enumerate(["A1", "A2"]):
        float_file(folder / f"{name}.fcs", scale * counts(3, n_events, [seed, number]), changes)
    return folder


def read(paths, **options):
    return ct.read_fcs(paths, verbose=False, **options)


def fitted(paths, **options):
    return ct.TOC(3).fit(read(paths, **options))


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    return plate(tmp_path_factory.mktemp("plates") / "own", 0)


@pytest.fixture(scope="module")
def model(own):
    return fitted(own)


def saved_and_loaded(model, own):
    model.save(own.parent / "model.ct")
    return ct.load(own.parent / "model.ct").annotate()


def merged(model, own):
    sheet = pd.DataFrame({"sample": ["A1", "A2"], "donor": ["x", "y"]})
    return model.annotate().reset_index().merge(sheet).set_index(["sample", "event"])


TABLES = {
    "fitted cells": lambda model, own: model.annotate(),
    "loaded": saved_and_loaded,
    "cut": lambda model, own: model.cut(2).annotate(),
    "new cells": lambda model, own: model.annotate(read(own)),
    "files": lambda model, own: model.annotate(own),
    "audit": lambda model, own: ct.audit(read(own), model.labels_).cells,
    "cohort": lambda model, own: ct.run_cohort(own, sample_size=200, verbose=False).report.cells,
    "columns": lambda model, own: model.annotate()[NEEDED],
    "filtered": lambda model, own: model.annotate().query("confidence > 0")[:5],
    "joined": lambda model, own: read(own).join(model.annotate()),
    "two results": lambda model, own: model.annotate()[NEEDED].join(
        model.annotate(own).add_suffix("_2")
    ),
    "merged": merged,
    "concatenated": lambda model, own: pd.concat(map(model.annotate, own.iterdir())),
    "csv": lambda model, own: pd.read_csv(io.StringIO(model.annotate().to_csv()), index_col=[0, 1]),
}


@pytest.mark.parametrize("kind", TABLES)
def test_a_table_is_refused_for_another_plate(model, own, tmp_path, kind):
    table = TABLES[kind](model, own)
    assert ct.write_fcs(own, table, tmp_path / "right")
    for n_events, reason in [(300, "as many events"), (400, "300 events, and this one has 400")]:
        other = plate(tmp_path / str(n_events), 1, n_events)
        with pytest.raises(ValueError, match=rf"another file than .*A1\.fcs: .*{reason}"):
            ct.write_fcs(other, table, tmp_path / "wrong")
    assert not (tmp_path / "wrong").exists()


def test_the_steps_refuse_another_plate(model, own, tmp_path):
    reading = fcs.plan_reading(fcs.check_files(own), recipe=model.recipe_).readings[0]
    table = model.annotate(fcs.read_file(reading))
    other = fcs.check_files(plate(tmp_path / "other", 1))[0]
    with pytest.raises(ValueError, match="another file"):
        fcs.write_copy(other, table, tmp_path / "A1.fcs", fcs.number_clusters(model.labels_))


def test_a_table_with_no_record_is_judged_by_its_clusters(model, own, tmp_path):
    table = model.annotate()[NEEDED]
    table.attrs = {}
    ct.write_fcs(own, table, tmp_path / "right")
    with pytest.warns(UserWarning, match=r"unrelated to the values in .*A[12]\.fcs"):
        ct.write_fcs(plate(tmp_path / "other", 1), table, tmp_path / "doubtful")
    with pytest.raises(ValueError, match="stop after 300 of that file's 400 events"):
        ct.write_fcs(plate(tmp_path / "longer", 1, 400), table, tmp_path / "wrong")
    ct.write_fcs(own, table.query("event < 250"), tmp_path / "start")


def test_another_export_is_accepted_but_not_another_part_of_the_acquisition(tmp_path):
    table = fitted(plate(tmp_path / "own", 0, changes=WHEN)).annotate()
    assert ct.write_fcs(plate(tmp_path / "export", 0, changes=WHEN, scale=2), table, tmp_path / "a")
    for name, seed, changes in [("part", 1, WHEN), ("later", 0, WHEN | {"$DATE": "02-JAN-2020"})]:
        with pytest.raises(ValueError, match="another file"):
            ct.write_fcs(plate(tmp_path / name, seed, changes=changes), table, tmp_path / "b")


def test_a_copy_stands_for_its_original(model, own, tmp_path):
    once = ct.write_fcs(own, model.annotate(), tmp_path / "once")
    assert ct.write_fcs(once, model.annotate(), tmp_path / "twice")
    assert ct.write_fcs(own, model.annotate(once), tmp_path / "back")


def test_the_data_set_that_was_read_is_copied(tmp_path):
    parts = [counts(3, 300, seed) for seed in range(2)]
    path = joined_data_sets(tmp_path / "a.fcs", parts)
    model = fitted(path, dataset=2)
    copy = ct.write_fcs(path, model.annotate(), tmp_path / "out")
    assert_array_equal(read(copy, raw=True).iloc[:, :3], parts[1])
    for files in (path, copy):
        assert_array_equal(model.predict(files), model.labels_)
    with pytest.raises(ValueError, match="another file"):
        ct.write_fcs(path, model.annotate(), tmp_path / "wrong", dataset=1)


def test_labels_of_one_half_of_an_lmd_file_suit_the_other(tmp_path):
    values = counts(2, 300)
    path = lmd_file(tmp_path / "a.lmd", values)
    table = fitted(path, dataset=2).annotate()
    copy = ct.write_fcs(path, table, tmp_path / "out", dataset=1)
    assert_array_equal(read(copy, raw=True).iloc[:, :2], np.rint(values))


def test_all_that_is_made_from_a_private_file_is_private(tmp_path):
    own, out = plate(tmp_path / "own", 0), tmp_path / "out"
    (own / "A1.fcs").chmod(0o600)
    model = fitted(own)
    ct.write_fcs(own, model.annotate(), out)
    model.save(out / "model.ct")
    ct.load(out / "model.ct").cut(2).save(out / "cut.ct")
    ct.audit(read(own), model.labels_).to_html(out / "report.html")
    modes = {path.name: path.stat().st_mode & 0o777 for path in out.iterdir()}
    assert modes.pop("A2.fcs") == (own / "A2.fcs").stat().st_mode & 0o777
    assert set(modes.values()) == {0o600}
