"""A cluster keeps its number as its model passes between R and the command line."""

import pandas as pd

import clustertrust as ct
from clustertrust.cli import main
from r_session import needs_r, run_r

pytestmark = needs_r

IN_R = """
model <- TOC(read_fcs("files", verbose = FALSE), 5)
save_model(model, "r.ct")
run_cohort("files", "applied_in_r", model = "fitted/model.ct", verbose = FALSE)
tables <- list(r = predict(model, "files"), shell = predict(load_model("fitted/model.ct"), "files"))
lapply(tables, function(table) as.integer(as.character(table$cluster)))
"""


def numbers_in(folder):
    """Each event's cluster in the copies, which the table of clusters must agree with."""
    numbers = ct.read_fcs(f"{folder}/labelled", raw=True, verbose=False)["cluster"]
    sizes = pd.read_csv(f"{folder}/clusters.csv", index_col="cluster")["size"]
    assert sizes.to_dict() == numbers.value_counts().to_dict()
    return numbers.tolist()


def test_a_model_keeps_its_numbers_both_ways(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ct.datasets.simulate_fcs("files", 1000, n_samples=2)
    assert main(["run", "files", "-o", "fitted", "-k", "5"]) == 0
    in_r = run_r(IN_R, tmp_path)
    assert main(["run", "files", "-o", "applied", "--model", "r.ct"]) == 0

    assert set(in_r.rx2("r")) == {1, 2, 3, 4, 5}
    assert numbers_in("applied") == list(in_r.rx2("r"))
    assert set(in_r.rx2("shell")) == {0, 1, 2, 3, 4}
    assert numbers_in("fitted") == numbers_in("applied_in_r") == list(in_r.rx2("shell"))
