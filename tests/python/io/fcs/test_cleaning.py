import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import clustertrust as ct
from clustertrust._utils.labels import encode_labels
from clustertrust.cli import main
from clustertrust.io.fcs import events
from clustertrust.preprocessing.cleanup.gates import KINDS
from clustertrust.workflows import fcs
from raw_events import flow_events, mass_events, raw_file

DIRT = {"debris": 0.2, "doublet": 0.05, "dead": 0.1}
TABLE, TRUTH, _ = flow_events(6000, **DIRT)
HALVES = {"a": slice(3000), "b": slice(3000, None)}


def read(paths, **options):
    return ct.read_fcs(paths, verbose=False, **options)


def agreement(kinds, truth):
    return np.mean(np.asarray(kinds) == truth)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("raw")
    for name, rows in HALVES.items():
        raw_file(folder / f"{name}.fcs", TABLE[rows])
    return folder


@pytest.fixture(scope="module")
def kinds(folder):
    return ct.flag_events(folder)


@pytest.fixture(scope="module")
def model(folder):
    return ct.TOC(4).fit(read(folder))


def test_the_table_holds_just_the_events_that_are_cells(folder, kinds, monkeypatch):
    assert agreement(kinds, TRUTH) > 0.99
    monkeypatch.setattr(events, "BLOCK_BYTES", 5000)
    cells = read(folder)
    everything = read(folder, clean=False, cofactor=cells.attrs["recipe"]["cofactors"])
    pd.testing.assert_frame_equal(cells, everything[kinds == "cell"], check_index_type=False)
    assert len(read(folder, raw=True)) == len(everything) == len(TABLE)
    assert f"kept {len(cells):,} of 6,000 events" in cells.attrs["report"]
    assert json.loads(json.dumps(cells.attrs["recipe"])) == cells.attrs["recipe"]
    assert read(folder, markers=["CD3"], transform="none").index.equals(cells.index)


def test_beads_and_the_rest_in_a_mass_file(tmp_path):
    table, truth, _ = mass_events(bead=0.03, **DIRT)
    assert agreement(ct.flag_events(raw_file(tmp_path / "a.fcs", table)), truth) > 0.98


def test_a_recipe_survives_the_clean_up_but_no_change_of_values(folder, model):
    cells = read(folder)
    assert ct.TOC(2).fit(cells.iloc[::-2]).recipe_ == model.recipe_ == cells.attrs["recipe"]
    assert ct.TOC(2).fit(cells * 2).recipe_ is None


def test_each_step_can_be_switched_off_or_given_its_threshold(folder, kinds):
    assert set(ct.flag_events(folder, clean=False)) == {"cell"}
    assert set(ct.flag_events(folder, clean={"doublet": False})) == {"cell", "debris", "dead"}
    given = ct.flag_events(folder, clean={"debris": 20_000, "doublet": 1.3, "dead": 900})
    is_kind = [
        TABLE["FSC-A"] < 20_000,
        TABLE["FSC-A"] / TABLE["FSC-H"] > 1.3,
        TABLE["Live/Dead"] > 900,
    ]
    assert_array_equal(given, np.select(is_kind, ["debris", "doublet", "dead"], "cell"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"clean": "yes"}, "clean must be a flag"),
        ({"clean": {"beads": False}}, "one of 'bead', 'debris', 'doublet', 'dead'"),
        ({"clean": {"dead": -3}}, "threshold for 'dead' must be a finite number above 0"),
        ({"clean": {"bead": 100}}, "no untransformed channel that shows them"),
        ({"clean": {"debris": 1e9}}, r"would leave no cell of .*a\.fcs"),
        ({"clean": True, "raw": True}, "takes no transform, clean-up"),
    ],
)
def test_mistakes(folder, options, message):
    with pytest.raises(ValueError, match=message):
        read(folder, **options)


def test_a_saved_model_cleans_any_file_as_it_did_its_own(folder, kinds, model, tmp_path):
    model.save(tmp_path / "model.ct")
    loaded = ct.load(tmp_path / "model.ct")
    assert_array_equal(ct.flag_events(folder / "b.fcs", recipe=loaded.recipe_), kinds["b"])
    few = raw_file(tmp_path / "few.fcs", TABLE[:50])  # too few to show gates of their own
    assert len(loaded.annotate(few)) == np.count_nonzero(kinds[:50] == "cell")
    off = read(folder, recipe=loaded.recipe_, clean={"dead": False}).attrs["recipe"]["cleanup"]
    assert off == {step: gate for step, gate in model.recipe_["cleanup"].items() if step != "dead"}


@pytest.mark.parametrize(
    "gains", [{"FSC-A": 0.25, "FSC-H": 0.25}, {"FSC-A": 1.4}, {"Live/Dead": 15}]
)
def test_a_file_of_other_settings_gets_gates_of_its_own(model, tmp_path, gains):
    drifted = TABLE.assign(**{name: gain * TABLE[name] for name, gain in gains.items()})
    path = raw_file(tmp_path / "drifted.fcs", drifted)
    assert agreement(ct.flag_events(path, recipe=model.recipe_), TRUTH) > 0.98
    assert "Only in 'drifted'" in read(path, recipe=model.recipe_).attrs["report"]
    raw_file(tmp_path / "usual.fcs", TABLE)
    assert agreement(ct.flag_events(tmp_path), np.tile(TRUTH, 2)) > 0.97


def test_a_gate_that_would_drop_a_clean_files_cells_is_not_applied(model, tmp_path):
    clean = TABLE[TRUTH == "cell"]
    path = raw_file(tmp_path / "bright.fcs", clean.assign(**{"Live/Dead": 30 * clean["Live/Dead"]}))
    with pytest.warns(UserWarning, match="gate for dead cells does not fit 'bright'"):
        assert len(read(path, recipe=model.recipe_)) > 0.995 * len(clean)


def test_a_file_without_the_channels_keeps_its_events_and_says_so(model, tmp_path):
    path = raw_file(tmp_path / "export.fcs", TABLE[model.recipe_["markers"]])
    cells = read(path, recipe=model.recipe_)
    assert len(cells) == len(TABLE)
    assert "debris: no channel" in cells.attrs["report"]
    assert "No channel shows debris or doublets or dead cells" in read(path).attrs["report"]


def test_copies_keep_flagged_events_with_the_reason(folder, kinds, model, tmp_path):
    model.save(tmp_path / "model.ct")
    tables = model.annotate(folder), ct.load(tmp_path / "model.ct").annotate()
    for number, table in enumerate(tables):
        stored = read(ct.write_fcs(folder, table, tmp_path / str(number)), raw=True)
        assert_array_equal(np.array(KINDS)[stored["flag"].astype(int)], kinds)
        assert_array_equal(stored["cluster"] < 0, kinds != "cell")
    assert read(tmp_path / "0").equals(read(folder))
    reading = fcs.plan_reading(fcs.check_files(folder), recipe=model.recipe_).readings[0]
    table, numbers = model.annotate(fcs.read_file(reading)), fcs.number_clusters(model.labels_)
    copy = fcs.write_copy(reading.file, table, tmp_path / "a.fcs", numbers)
    assert copy.read_bytes() == (tmp_path / "0" / "a.fcs").read_bytes()


def test_a_cohort_counts_flagged_events_apart(folder, kinds, tmp_path):
    cohort = ct.run_cohort(folder, tmp_path, model=ct.TOC(4), sample_size=1000, verbose=False)
    counts = pd.crosstab(kinds.index.get_level_values("sample"), kinds)
    flagged = pd.read_csv(tmp_path / "flagged.csv", index_col="sample")
    assert_array_equal(flagged[["n_cells", "n_debris", "n_doublet", "n_dead"]], counts)
    by_sample = cohort.samples.groupby("sample")[["n_cells", "percent"]].sum()
    assert_array_equal(by_sample["n_cells"], counts["cell"])
    assert by_sample["percent"].tolist() == pytest.approx([100, 100])
    assert kinds[cohort.report.cells.index].tolist() == ["cell"] * 1000
    assert_array_equal(read(tmp_path / "labelled", raw=True)["flag"], kinds.cat.codes)
    page = (tmp_path / "report.html").read_text()
    assert all(f'id="{name}"' in page for name in ("cleanup-picture", "histograms-picture"))
    assert f"Clean-up kept {counts['cell'].sum():,} of 6,000 events" in page


def test_the_command_takes_thresholds(folder, tmp_path):
    command = ["run", str(folder), "-k", "3", "--no-copies", "-o"]
    assert main([*command, str(tmp_path), "--clean", "debris=20000,dead=off"]) == 0
    flagged = pd.read_csv(tmp_path / "flagged.csv").sum()
    assert (flagged["n_debris"], flagged["n_dead"]) == ((TABLE["FSC-A"] < 20_000).sum(), 0)
    assert main([*command, str(tmp_path / "all"), "--no-clean"]) == 0
    assert pd.read_csv(tmp_path / "all" / "samples.csv")["n_cells"].sum() == len(TABLE)


def test_the_pictures_show_each_gate_and_marker(folder, model):
    from matplotlib.figure import Figure

    cells = read(folder)
    gates = model.recipe_["cleanup"]
    for source in (cells, ct.audit(cells, model.labels_)):
        row = ct.plot.cleanup(source, ax=Figure().subplots(2, 2))
        assert [ax.get_title().partition(":")[0] for ax in row] == [
            "Debris",
            "Doublets",
            "Dead cells",
        ]
        thresholds = [gates[step]["threshold"] for step in ("debris", "doublet", "dead")]
        assert [ax.lines[0].get_xdata()[0] for ax in row] == thresholds
        ridges = ct.plot.histograms(source, ax=Figure().subplots())
        assert [label.get_text() for label in ridges.get_yticklabels()] == list(cells)
    with pytest.raises(ValueError, match="no clean-up to draw"):
        ct.plot.cleanup(read(folder, clean=False))


@pytest.mark.parametrize("lacking", [[], ["Ir191Di", "Ir193Di"]])
def test_gaussian_parameters_show_doublets_where_event_length_does_not(tmp_path, lacking):
    table, truth, _ = mass_events(doublet=0.08)
    rng = np.random.default_rng(0)
    table["Event_length"] = rng.poisson(22, len(table))
    for name, factor in (("Width", 1.7), ("Residual", 3)):
        table[name] = rng.lognormal(4, 0.15, len(table)) * np.where(truth == "cell", 1, factor)
    path = raw_file(tmp_path / "a.fcs", table.drop(columns=lacking))
    assert agreement(ct.flag_events(path), truth) > 0.985


def test_unnamed_platinum_barcodes_show_no_dead_cells(tmp_path):
    table, *_ = mass_events()
    barcodes = np.arange(len(table)) % 4
    for barcode, mass in enumerate([194, 195, 196, 198]):
        table[f"Pt{mass}Di"] = table["Ce140Di"] + table["Y89Di"] * (barcodes == barcode)
    assert "dead" not in set(ct.flag_events(raw_file(tmp_path / "a.fcs", table)))


def test_large_cells_in_a_dump_channel_are_not_dead_unless_a_sheet_says_so(tmp_path):
    table, _, names = flow_events()
    table = table[names != "neutrophil"].rename(columns={"Live/Dead": "Dump/Viability"})
    table["Dump/Viability"] += 20 * table["CD14"].clip(lower=1000) - 20_000
    path = raw_file(tmp_path / "a.fcs", table)
    assert "dead" not in set(ct.flag_events(path))
    panel = pd.DataFrame({"marker": ["Dump/Viability"], "class": ["viability"]})
    assert "dead" in set(ct.flag_events(path, panel=panel))


def test_labels_for_every_event_are_matched_by_index_or_the_error_names_the_clean_up(folder, kinds):
    cells = read(folder)
    with pytest.raises(ValueError, match=r"6,000 entries.*clean-up.*clean=False"):
        ct.audit(cells, TRUTH)
    with pytest.raises(ValueError, match="clean-up"):
        ct.ClusterScore(kinds, np.zeros(len(cells)))
    assert len(encode_labels(kinds, like=cells)) == len(cells)
