"""Cofactors and clean-up with default settings, on real files and on simulated ones.

pixi run --environment flowjo python benchmarks/cleanup.py     about a minute

The rules were designed on Activation_1 and Activation_25, and the simulator's seeds 0 to 19.
The other two files of that study, and the seeds used here, were set aside.
"""

import sys
import tempfile
import warnings
from array import array
from pathlib import Path

import flowio
import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d
from scipy.signal import find_peaks

import clustertrust as ct
from measuring import report, run_parts
from reference_data import data_folder

sys.path.append(str(Path(__file__).parents[1] / "tests" / "python"))
from raw_events import flow_events, mass_events, raw_file

DATA = data_folder() or sys.exit("Set CLUSTERTRUST_DATA to the folder that holds cohorts/.")
HAMMILL = DATA / "cohorts" / "Hammill_activation"
PANEL = HAMMILL / "Activation-Experiment-Markers.csv"
SEEDS = range(100, 120)


def is_split(values: np.ndarray) -> bool:
    """Whether the density has a peak below zero, and a dip of 10% around zero before the next."""
    counts, edges = np.histogram(values, np.arange(-8, 8, 0.05))
    density, middles = gaussian_filter1d(counts.astype(float), 3), edges[:-1] + 0.025
    peaks = find_peaks(density, height=0.05 * density.max())[0]
    below, above = peaks[middles[peaks] < 0], peaks[middles[peaks] > 0]
    if not len(below) or not len(above):
        return False
    between = density[below[-1] : above[0] + 1]
    is_near_zero = abs(middles[below[-1] + between.argmin()]) < 1
    return bool(is_near_zero and between.min() < 0.9 * min(between[0], between[-1]))


def negatives() -> None:
    sets = [*(DATA / "cohorts").iterdir(), *(DATA / "fcs").glob("*.[fl][cm][sd]")]
    counts = {"estimated": 0, "150": 0}
    for path in sorted(path for path in sets if "cytof" not in path.name):
        for name, cofactor in (("estimated", None), ("150", 150)):
            cells = ct.read_fcs(path, cofactor=cofactor, verbose=False)
            split = [marker for marker in cells if is_split(cells[marker].to_numpy())]
            counts[name] += len(split)
            if split and cofactor is None:
                print(f"Split in {path.name}: {split}")
    found = f"{counts['estimated']} ({counts['150']} with cofactor 150)"
    report("Channels with split negatives", found, "0", counts["estimated"] == 0)


def scales() -> None:
    labelled = pd.read_parquet(DATA / "labelled" / "FlowSOM_68983.parquet")
    original = flowio.FlowData(DATA / "fcs" / "flowsom_68983_3.0_float.fcs")
    markers = [name for name in original.pns_labels if name in labelled]
    for scale in (1 / 256, 1 / 16, 1, 4, 16):
        with tempfile.TemporaryDirectory() as folder:
            values = array("f", (scale * original.as_array(preprocess=False)).ravel())
            with (path := Path(folder, "scaled.fcs")).open("wb") as stream:
                names = original.pnn_labels, original.pns_labels
                flowio.create_fcs(stream, values, *names, {"spill": original.text["spill"]})
            scores = []
            for chosen in (markers, None):
                cells = ct.read_fcs(path, markers=chosen, verbose=False)
                gates = labelled["label"].to_numpy()[cells.index.get_level_values("event")]
                scores.append(ct.ClusterScore(gates, ct.TOC(6).fit_predict(cells)))
        found = "; ".join(f"{score.ari:.3f} (mean F1 {score.mean_f1:.3f})" for score in scores)
        measure = f"ARI at {scale:g} times the scale: the {len(markers)} gated markers; all"
        report(measure, found, ">= 0.97", min(score.ari for score in scores) >= 0.97)


def live_cells() -> None:
    truth = pd.read_parquet(HAMMILL / "event_gates.parquet").set_index(["sample", "event"])["kind"]
    # The files name no stain, so without the sheet nothing says which channel shows dead cells.
    for name, options in (("with its panel sheet", {"panel": PANEL}), ("with no sheet", {})):
        kinds = ct.flag_events(HAMMILL, **options)
        found, wanted = kinds == "cell", truth.reindex(kinds.index) == "cell"
        for group, samples in (("all", None), ("set aside", ["Activation_8", "Activation_32"])):
            own, true = (each if samples is None else each[samples] for each in (found, wanted))
            hits = (own & true).sum()
            f1 = 2 * hits / (own.sum() + true.sum())
            text = f"{f1:.3f} (precision {hits / own.sum():.3f}, recall {hits / true.sum():.3f})"
            report(f"F1 for live single cells, {name}, {group}", text, ">= 0.92", f1 >= 0.92)


def gated_files() -> None:
    for name in ("Vanderbeke_COVID", "Aurora_SDY3080"):
        folder = DATA / "cohorts" / name
        flagged = ct.flag_events(folder) != "cell"
        gates = ct.read_gates(next(folder.glob("*.wsp")), folder)
        _report_losses(name, flagged.mean(), flagged.groupby(gates, observed=True).mean().max())


def simulated() -> None:
    clean, dirty = [], []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "simulated.fcs")
        for seed in SEEDS:
            table, _, names = flow_events(20_000, seed)
            flagged = (ct.flag_events(raw_file(path, table)) != "cell").reset_index(drop=True)
            clean.append((flagged.mean(), flagged.groupby(names).mean().max()))
            table, kinds, _ = mass_events(20_000, seed, bead=0.03, debris=0.1, doublet=0.08)
            flagged = (ct.flag_events(raw_file(path, table)) != "cell").reset_index(drop=True)
            dirty.append(flagged.groupby(kinds).mean())
    _report_losses(f"Simulated whole blood, worst of {len(SEEDS)}", *np.max(clean, axis=0))
    shares = pd.DataFrame(dirty)
    for kind, least in (("bead", 0.95), ("doublet", 0.8)):
        found = f"{shares[kind].mean():.1%} (worst {shares[kind].min():.1%})"
        report(
            f"Simulated mass data, {kind}s", found, f">= {least:.0%}", shares[kind].min() >= least
        )
    print(f"Cells flagged in those files: {shares['cell'].mean():.1%}")


def mass_file() -> None:
    cells = ct.read_fcs(DATA / "cohorts" / "cytofQC_raw")
    picture = Path(tempfile.mkdtemp(), "gates.png")
    ct.plot.cleanup(cells)[0].figure.savefig(picture)
    print(f"The real mass file's gates are in {picture}.")


def _report_losses(name: str, overall: float, worst: float) -> None:
    found = f"{overall:.2%}, and {worst:.2%} of a population"
    report(f"Flagged: {name}", found, "<= 2%, <= 10%", overall <= 0.02 and worst <= 0.1)


if __name__ == "__main__":
    warnings.filterwarnings("ignore", ".*never unmixed")
    run_parts([negatives, scales, live_cells, gated_files, simulated, mass_file], __doc__)
