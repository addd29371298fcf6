import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import clustertrust as ct
from batch_files import write_days
from clustertrust.cli import main


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("days")
    sheet, truth = write_days(folder / "in", days=[0, 1])
    cohort = ct.run_cohort(folder / "in", folder / "out", metadata=sheet, verbose=False)
    return folder, sheet, truth, cohort


def test_a_sheet_with_batches_aligns_them_and_copies_keep_their_values(study):
    folder, _, truth, cohort = study
    assert adjusted_rand_score(truth, cohort.report.cells["cluster"]) > 0.99
    page = (folder / "out/report.html").read_text()
    assert "were aligned" in page
    assert "Each batch before and after alignment" in page
    original, copy = (
        ct.read_fcs(folder / part, raw=True, verbose=False) for part in ("in", "out/labelled")
    )
    np.testing.assert_array_equal(copy[original.columns], original)


def test_the_preview_shows_the_batches_meet(study):
    table = study[3].report.alignment_preview
    means = (table["value"] * table["share"]).groupby([table[n] for n in table.columns[:3]]).sum()
    gaps = means["CD45"].unstack().diff(axis=1).abs().max(axis=1)
    assert gaps["after"] < gaps["before"] / 10


def test_the_command_can_switch_it_off(study, tmp_path):
    folder, sheet, _, _ = study
    sheet.to_csv(tmp_path / "sheet.csv", index=False)
    options = ["--metadata", tmp_path / "sheet.csv", "--no-align", "-o", tmp_path / "out"]
    assert main(["run", *map(str, [folder / "in", *options])]) == 0
    assert ct.load(tmp_path / "out/model.ct").n_clusters_ == 8


def test_a_saved_model_aligns_new_batches_to_its_own(study, tmp_path):
    folder, _, truth, cohort = study
    sheet, new_truth = write_days(tmp_path, days=[2, 3])
    options = {"model": folder / "out/model.ct", "metadata": sheet, "verbose": False}
    labels = [one.report.cells["cluster"] for one in (cohort, ct.run_cohort(tmp_path, **options))]
    assert adjusted_rand_score(np.r_[truth, new_truth], np.concatenate(labels)) > 0.98
    with pytest.raises(ValueError, match="leave out align=False"):
        ct.run_cohort(tmp_path, align=False, **options)


@pytest.mark.parametrize(("column", "compare"), [("condition", None), ("ward", "ward")])
def test_batches_that_are_groups_are_left_and_the_page_says_so(study, tmp_path, column, compare):
    folder, sheet, _, _ = study
    sheet = sheet.assign(**{column: ["ICU", "ICU", "ward", "ward"]})
    with pytest.warns(UserWarning, match="told apart|batch") as caught:
        cohort = ct.run_cohort(
            folder / "in", tmp_path, metadata=sheet, compare=compare, verbose=False
        )
    assert "cannot be told apart for" in str(caught[0].message)
    assert cohort.model.n_clusters_ == 8
    assert cohort.report.alignment_preview is None
    assert "Batch and condition cannot be told apart" in (tmp_path / "report.html").read_text()
