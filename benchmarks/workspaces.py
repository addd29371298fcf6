"""`read_gates` against the counts that FlowJo stored in two real workspaces. It needs FlowKit.

pixi run -e flowjo python benchmarks/workspaces.py     a few seconds
"""

import warnings

import pandas as pd

import clustertrust as ct
from measuring import report
from reference_data import FOLDER_VARIABLE, data_folder

COHORTS = ("Vanderbeke_COVID", "Aurora_SDY3080")
TARGET = 0.005


def counts_of(gates):
    counts = gates.groupby("sample").value_counts().drop("ungated", level="gate")
    return {(f"{sample}.fcs", gate): count for (sample, gate), count in counts.items()}


def compare(folder):
    (workspace,) = folder.glob("*.wsp")
    stored = pd.read_csv(folder / "gate_counts.csv", index_col=["file", "gate"])["flowjo_count"]
    alone = {}
    for gate in stored.index.unique("gate"):
        alone |= counts_of(ct.read_gates(workspace, folder, populations=[gate]))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Some events lie in two gates")
        leaves = counts_of(ct.read_gates(workspace, folder))
    for name, counts in [("each gate alone", alone), ("default", leaves)]:
        found = pd.Series(counts)
        expected = stored[found.index]
        gap = (found - expected).abs().sum() / expected.sum()
        value = f"{gap:.2%} of {expected.sum():,}"
        report(f"{folder.name}, {name}", value, f"<= {TARGET:.1%}", gap <= TARGET)


if __name__ == "__main__":
    if data_folder() is None:
        raise SystemExit(f"Set {FOLDER_VARIABLE} to the folder that holds cohorts/.")
    for name in COHORTS:
        compare(data_folder() / "cohorts" / name)
