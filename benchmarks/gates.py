"""Gates carried to other cells by `TOC.fit(X, y)`, beside a random forest and LDA.

    python benchmarks/gates.py [--only PART ...]

The method was designed without the sets of `SET_ASIDE`.
"""

import time
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import f1_score, roc_auc_score

import clustertrust as ct
from clustertrust.metrics.calibration import calibration_error, calibration_table
from measuring import report, run_parts
from reference_data import THIRTEEN_SETS, load_labelled, load_table, markers_of

DESIGN = ["MultiCenter_CyTOF", "Activation_live", "CITE_Hao", "Mixology_RNAmix"]
SET_ASIDE = ["Bodenmiller_gated", "COVID_flow", "CITE_Granja"]
WITHOUT_SAMPLES = ["Samusik_01_10k", "Bendall_marrow_13dim", "FlowSOM_68983", "HIMC_PBMC_28pop"]
MOST_CELLS = 20_000  # to learn from, and as many to score
# Accuracy from ten labels a population at commit 9a278b4, by `few_labels`.
EARLIER = {"Samusik_01_10k": 0.951, "Bendall_marrow_13dim": 0.949, "Bodenmiller_gated": 0.952}


def split(name: str, seed: int, most: int = MOST_CELLS) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A quarter of the samples, at least one, and the others. Without samples, two halves."""
    table = load_table(name, seed)
    if "sample" in table and table["sample"].nunique() > 1:
        samples = np.random.default_rng(seed).permutation(sorted(table["sample"].unique()))
        is_gated = table["sample"].isin(samples[: max(len(samples) // 4, 1)])
    else:
        table["sample"], is_gated = "all", table.index % 2 == 0
    table["label"] = table["label"].astype(object)
    return table[is_gated].iloc[:most], table[~is_gated].iloc[:most]


def with_ungated(table: pd.DataFrame) -> pd.Series:
    return table["label"].fillna("ungated")


def forest() -> RandomForestClassifier:
    return RandomForestClassifier(100, n_jobs=-1, random_state=0)


def scores(new: pd.DataFrame, labels: np.ndarray, confidence: np.ndarray) -> dict[str, float]:
    truth = with_ungated(new).to_numpy()
    is_right = labels == truth
    gaps = pd.Series(confidence - is_right)
    by_population = gaps.groupby([new["sample"].to_numpy(), labels])
    return {
        "accuracy": is_right.mean(),
        "mean F1": f1_score(truth, labels, labels=np.unique(truth), average="macro"),
        "AUROC": roc_auc_score(is_right, confidence),
        "calibration": calibration_error(calibration_table(confidence, is_right)),
        "sample gap": gaps.groupby(new["sample"].to_numpy()).mean().abs().mean(),
        "population gap": np.average(by_population.mean().abs(), weights=by_population.size()),
    }


def carry(name: str, seed: int) -> Iterator[dict[str, Any]]:
    gated, new = split(name, seed)
    X, y, X_new = markers_of(gated), with_ungated(gated), markers_of(new)
    table = ct.TOC(random_state=seed).fit(X, y, samples=gated["sample"]).annotate(X_new)
    answers = {"TOC": (table["cluster"].to_numpy(), table["confidence"].to_numpy())}
    for method, peer in {"forest": forest(), "LDA": LinearDiscriminantAnalysis()}.items():
        chances = peer.fit(X, y).predict_proba(X_new)
        answers[method] = peer.classes_[chances.argmax(axis=1)], chances.max(axis=1)
    for method, answer in answers.items():
        yield {"set": name, "method": method} | scores(new, *answer)


def carried(names: list[str], seeds: range) -> None:
    rows = pd.DataFrame(row for name in names for seed in seeds for row in carry(name, seed))
    table = rows.groupby(["set", "method"], sort=False).mean()
    show("Gates from some cells to the others", table)
    ours, theirs = (table.xs(method, level="method") for method in ("TOC", "forest"))
    for name in names:
        for measure, lead in (("accuracy", 0), ("mean F1", 0), ("AUROC", 0.01)):
            value, target = ours.loc[name, measure], theirs.loc[name, measure] + lead
            report(f"{name}: {measure}", f"{value:.4f}", f">= {target:.4f}", value >= target)
        for measure in ("calibration", "sample gap"):
            value = ours.loc[name, measure]
            report(f"{name}: {measure}", f"{value:.4f}", "<= 0.02", value <= 0.02)


def design_sets() -> None:
    carried(DESIGN, range(2))


def sets_aside() -> None:
    carried(SET_ASIDE, range(2))


def within_a_sample() -> None:
    carried(WITHOUT_SAMPLES, range(1))


def is_doubted(table: pd.DataFrame) -> pd.Series:
    return (table["state"] == "ESCAPE") | (table["confidence"] < 0.5)


def each_left_out(name: str, case: str) -> Iterator[dict[str, float]]:
    """For each gate with 30 cells to score, the doubted share of its cells and of the others."""
    gated, new = (table.dropna(subset="label") for table in split(name, 0, 5000))
    sizes = (new if case == "absent" else gated)["label"].value_counts()
    for gate in sizes.index[sizes >= 30]:
        is_known = gated["label"] != gate
        if case == "absent":
            known = gated[is_known]
            model = ct.TOC().fit(markers_of(known), known["label"], samples=known["sample"])
        else:
            is_named = is_known & ((gated.groupby("label").cumcount() < 10) | (case == "unnamed"))
            y = gated["label"].where(is_named)
            model = ct.TOC().fit(markers_of(gated), y, samples=gated["sample"])
        doubted = is_doubted(model.annotate(markers_of(new)))
        is_gate = new["label"] == gate
        yield {"left out": doubted[is_gate].mean(), "known": doubted[~is_gate].mean()}


def left_out_of(names: list[str], case: str) -> None:
    table = pd.DataFrame({name: pd.DataFrame(each_left_out(name, case)).mean() for name in names}).T
    show(f"ESCAPE or under 0.5, with each gate {case} in turn", table)
    caught, known = table.mean()
    report(f"Gate {case}: its cells", f"{caught:.3f}", ">= 0.8", caught >= 0.8)
    report(f"Gate {case}: known cells", f"{known:.3f}", "<= 0.1", known <= 0.1)


def left_out() -> None:
    left_out_of(["Samusik_01_10k", "FlowSOM_68983", "MultiCenter_CyTOF"], "absent")


def left_unnamed() -> None:
    for case in ("unnamed", "unnamed beside ten labels a gate"):
        left_out_of(["Samusik_01_10k", "FlowSOM_68983", "MultiCenter_CyTOF"], case)


def left_out_aside() -> None:
    left_out_of(SET_ASIDE, "absent")


def few_labels() -> None:
    def draw(name: str, seed: int) -> dict[str, float]:
        X, gates = load_labelled(name, seed)
        groups = gates.groupby(gates)
        given = groups.cumcount() < np.minimum(10, groups.transform("size") // 2)
        rest = gates.notna() & ~given
        answers = {"TOC": ct.TOC(random_state=seed).fit_predict(X, gates.where(given))}
        for method, peer in {"forest": forest(), "LDA": LinearDiscriminantAnalysis()}.items():
            answers[method] = peer.fit(X[given], gates[given]).predict(X)
        return {method: (gates == labels)[rest].mean() for method, labels in answers.items()}

    rows = {name: pd.DataFrame(draw(name, seed) for seed in range(5)).mean() for name in EARLIER}
    show("Accuracy from 10 labelled cells a population", pd.DataFrame(rows).T)
    for name, row in rows.items():
        target = max(EARLIER[name], row["LDA"])
        report(f"Few labels, {name}", f"{row['TOC']:.3f}", f">= {target:.3f}", row["TOC"] >= target)


def ungated_left_missing() -> None:
    """Whether missing labels are read as ungated where gates are whole, and only there."""
    rows = {}
    for name in THIRTEEN_SETS:
        gated, new = split(name, 0, 10_000)
        X, gates, new_cells = markers_of(gated), gated["label"], markers_of(new)
        if gates.isna().mean() < 0.05:
            continue
        draws = np.random.default_rng(0).random(len(gates))
        cases = {
            "whole": (X.index, gates),
            "half named": (X.index, gates.where(draws < 0.5)),
            "a tenth lost": (gates.dropna().index, gates.where(draws < 0.9)),
        }
        models = {
            case: ct.TOC().fit(X.loc[kept], y[kept], samples=gated["sample"][kept])
            for case, (kept, y) in cases.items()
        }
        shares = pd.Series(models["whole"].predict(new_cells)).value_counts(normalize=True)
        gaps = shares.sub(with_ungated(new).value_counts(normalize=True), fill_value=0)
        rows[name] = {case: "ungated" in model.clusters_ for case, model in models.items()}
        rows[name]["worst share, points"] = 100 * gaps.drop("ungated").abs().max()
    show("Whether a cluster of ungated cells was made", pd.DataFrame(rows).T.infer_objects())


def timed(job: Callable[[], Any]) -> np.ndarray:
    """Wall seconds and processor seconds."""
    start = np.array([time.perf_counter(), time.process_time()])
    job()
    return np.array([time.perf_counter(), time.process_time()]) - start


def speed_on(name: str) -> None:
    gated, new = split(name, 0)
    X, y = markers_of(gated).to_numpy(), with_ungated(gated)
    million = np.resize(markers_of(new).to_numpy(), (1_000_000, X.shape[1]))
    ct.TOC().fit(X[:5000], y[:5000]).annotate(X)  # compiles the kernels
    ours, theirs = ct.TOC(), forest()
    jobs = {
        "TOC.fit": lambda: ours.fit(X, y, samples=gated["sample"]),
        "forest.fit": lambda: theirs.fit(X, y),
        "TOC.predict": lambda: ours.predict(million),
        "TOC.annotate": lambda: ours.annotate(million),
        "forest.predict": lambda: theirs.predict(million),
    }
    times = pd.DataFrame({job: timed(run) for job, run in jobs.items()}, ["wall", "processor"])
    show(f"Seconds to learn {name} and label 1,000,000 cells, which repeat", times)
    for job in ("TOC.predict", "TOC.annotate"):
        wall, processor = times["forest.predict"] / times[job]
        report(f"{name}: {job}", f"{wall:.1f}x ({processor:.1f}x by processor)", ">= 3x", wall >= 3)


def speed() -> None:
    for name in ("MultiCenter_CyTOF", "CITE_Hao", "HIMC_PBMC_28pop"):
        speed_on(name)


def show(title: str, table: pd.DataFrame) -> None:
    print(f"\n{title}\n{table.to_string(float_format='{:.4f}'.format)}", flush=True)


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "The cells of X fit the model far worse")
    parts = [design_sets, sets_aside, within_a_sample, left_out, left_out_aside, left_unnamed]
    run_parts([*parts, few_labels, ungated_left_missing, speed], __doc__)
