import pytest

import clustertrust as ct
from batch_files import write_days

GROUPS = ["u", "v", "u", "v"]


@pytest.mark.parametrize(("fitted", "applied"), [("group", None), (None, "group")])
def test_a_model_aligns_new_batches_whatever_is_compared(tmp_path, fitted, applied):
    old, _ = write_days(tmp_path / "old", [0, 1])
    new, _ = write_days(tmp_path / "new", [2, 2], seed=1)
    options = {"metadata": old.assign(condition="blood", group=GROUPS), "compare": fitted}
    model = ct.run_cohort(tmp_path / "old", model=ct.TOC(4), verbose=False, **options).model
    options = {"metadata": new.assign(condition="Blood", group=GROUPS), "compare": applied}
    cohort = ct.run_cohort(tmp_path / "new", model=model, verbose=False, **options)
    assert cohort.clusters["escape_percent"].max() < 10
