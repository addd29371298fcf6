import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

import clustertrust as ct
from batch_files import write_days
from clustertrust.workflows import fcs


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("days")
    sheet, truth = write_days(folder / "old", days=[0, 1])
    new_sheet, new_truth = write_days(folder / "new", days=[2, 3])
    plain = ct.read_fcs(folder / "old", verbose=False)
    days = sheet.set_index("sample")["batch"][plain.index.get_level_values("sample")].to_numpy()
    aligned = ct.align_batches(plain, days)
    model = ct.TOC().fit(aligned)
    return locals()


def read(folder, **options):
    return ct.read_fcs(folder, verbose=False, **options)


def assert_same_populations(study, model, new):
    """New cells get the clusters that their populations have among the old."""
    truth = np.r_[study["truth"], study["new_truth"]]
    assert adjusted_rand_score(truth, np.r_[study["model"].labels_, model.predict(new)]) > 0.98


def test_two_days_give_four_clusters_and_not_eight(study):
    assert ct.TOC().fit(study["plain"]).n_clusters_ == 8
    assert study["model"].n_clusters_ == 4


def test_the_recipe_gives_the_aligned_values_again(study):
    recipe = json.loads(json.dumps(study["model"].recipe_))
    pd.testing.assert_frame_equal(read(study["folder"] / "old", recipe=recipe), study["aligned"])
    plan = fcs.plan_reading(fcs.check_files(study["folder"] / "old"), recipe=recipe)
    parts = [fcs.read_file(reading, range(0, 900, 7)) for reading in plan.readings]
    np.testing.assert_array_equal(np.vstack(parts), study["aligned"].loc[pd.concat(parts).index])


def test_a_model_aligns_a_table_of_its_own_files(study):
    np.testing.assert_array_equal(study["model"].predict(study["plain"]), study["model"].labels_)


@pytest.mark.parametrize("cell_results", [True, False])
def test_a_saved_model_aligns_new_batches_though_their_files_have_old_names(
    study, tmp_path, cell_results
):
    study["model"].save(tmp_path / "model.ct", cell_results=cell_results)
    model = ct.load(tmp_path / "model.ct")
    new = read(study["folder"] / "new", recipe=model.recipe_, metadata=study["new_sheet"])
    assert_same_populations(study, model, new)
    assert (b"day 1" in (tmp_path / "model.ct").read_bytes()) == cell_results


def test_new_files_without_a_sheet_are_one_batch(study, tmp_path):
    _, truth = write_days(tmp_path, days=[2])
    for new in tmp_path, read(tmp_path):
        labels = np.r_[study["model"].labels_, study["model"].predict(new)]
        assert adjusted_rand_score(np.r_[study["truth"], truth], labels) > 0.98


def test_a_new_file_of_an_old_batch_gets_its_correction(study, tmp_path):
    sheet, _ = write_days(tmp_path, days=[1], seed=5)
    with pytest.warns(UserWarning, match="has not seen 'tube_0', 'tube_1'.*called 'day 1'"):
        recipe = read(tmp_path, recipe=study["model"].recipe_, metadata=sheet).attrs["recipe"]
    assert recipe["alignment"]["corrections"] == study["model"].recipe_["alignment"]["corrections"]
    assert len(recipe["alignment"]["files"]) == 6


def test_new_files_of_unknown_condition_draw_a_warning(study):
    sheet = study["sheet"].assign(condition=["a", "b"] * 2)
    recipe = read(study["folder"] / "old", metadata=sheet).attrs["recipe"]
    with pytest.warns(UserWarning, match="batch and condition of .* are not known"):
        read(study["folder"] / "new", recipe=recipe)


def test_a_model_of_some_markers_still_aligns_by_all(study):
    some = study["aligned"].iloc[:, :-1]
    model = ct.TOC(4).fit(some)
    np.testing.assert_array_equal(model.predict(study["folder"] / "old"), model.predict(some))


def test_cells_that_were_aligned_among_themselves_are_refused(study):
    recipe = read(study["folder"] / "old").attrs["recipe"]
    new = read(study["folder"] / "new", recipe=recipe, metadata=study["new_sheet"])
    with pytest.raises(ValueError, match="not aligned to them"):
        study["model"].predict(new)


def test_a_recipe_is_dropped_where_it_could_not_give_the_values(study):
    plain = study["plain"]
    within_files = ct.align_batches(plain, np.arange(len(plain)) % 2)
    assert ct.TOC(4).fit(within_files).recipe_ is None


def test_another_scale_or_a_damaged_alignment_is_refused(study):
    recipe, folder = study["model"].recipe_, study["folder"] / "old"
    with pytest.raises(ValueError, match="The recipe aligns batches"):
        read(folder, recipe=recipe, cofactor=77)
    for name, value in recipe["alignment"].items():
        for damaged in value[1:], [entry[:-9] + "x" for entry in value]:
            if name not in ("apart", "files") and damaged != value:
                with pytest.raises(ValueError, match=r"recipe\['alignment'\]"):
                    read(
                        folder, recipe=recipe | {"alignment": recipe["alignment"] | {name: damaged}}
                    )


def test_a_sample_without_a_batch_is_named(study):
    sheet = study["sheet"].assign(batch=["a", "b", "b", None])
    with pytest.raises(ValueError, match="no batch for 'tube_3'"):
        read(study["folder"] / "old", metadata=sheet)
