"""Simulated data with known answers, for examples and tests. None of it was measured."""

from array import array
from pathlib import Path

import numpy as np
import pandas as pd

from clustertrust._compute.threads import chunks, map_threads
from clustertrust._utils.options import check_count
from clustertrust._utils.seeds import RandomState, check_seed, stream
from clustertrust.io.atomic import atomic_path
from clustertrust.io.fcs.events import event_index
from clustertrust.io.fcs.header import FcsFile, read_header
from clustertrust.io.fcs.listing import PathLike
from clustertrust.preprocessing.cofactors import MASS_COFACTOR

__all__ = ["simulate_cytometry", "simulate_fcs"]

MAX_SIMULATED_CELLS = 100_000_000
MAX_SIMULATED_SAMPLES = 10_000

_T_CELL = {"CD45": 4.8, "CD3": 4.4, "CD7": 3.6}
_NAIVE = {"CD45RA": 4.2, "CCR7": 3.4, "CD27": 3.9, "CD127": 2.8, "CD38": 1.6}
_MEMORY = {"CD45RO": 4.0, "CCR7": 1.2, "CD27": 2.4, "CD127": 3.1}
_MYELOID = {"CD45": 4.3, "CD11c": 4.4, "HLA-DR": 4.0, "CD4": 1.5, "CD123": 1.2}

# Each population's share of the cells, and the arcsinh level of the markers that it expresses.
_POPULATIONS: dict[str, tuple[float, dict[str, float]]] = {
    "Naive CD4 T": (0.17, _T_CELL | _NAIVE | {"CD4": 4.1}),
    "Memory CD4 T": (0.16, _T_CELL | _MEMORY | {"CD4": 4.1}),
    "Naive CD8 T": (0.10, _T_CELL | _NAIVE | {"CD8": 4.8}),
    "Effector CD8 T": (0.09, _T_CELL | {"CD8": 4.4, "CD45RO": 2.6, "CD57": 4.6, "CD56": 0.8}),
    "Regulatory T": (0.02, _T_CELL | {"CD4": 3.8, "CD25": 3.9, "CD45RO": 3.9, "CD27": 4.2}),
    "B": (0.10, {"CD45": 4.5, "CD19": 4.1, "CD20": 4.5, "HLA-DR": 4.4, "CD45RA": 4.5, "CCR7": 2}),
    "NK": (0.10, {"CD45": 4.4, "CD7": 4.4, "CD56": 3.5, "CD16": 4.1, "CD45RA": 4.1, "CD38": 3}),
    "Classical monocytes": (0.19, _MYELOID | {"CD14": 4.4, "CD33": 4.0, "CD38": 3, "CD45RO": 2.4}),
    "Non-classical monocytes": (0.035, _MYELOID | {"CD16": 4.2, "CD33": 2.0, "CD45RA": 2.9}),
    "Myeloid DCs": (0.015, _MYELOID | {"CD1c": 3.9, "CD33": 4.2, "HLA-DR": 5.3, "CD38": 3}),
    "Plasmacytoid DCs": (0.006, {"CD45": 3.9, "CD123": 4.9, "HLA-DR": 4.2, "CD45RA": 4, "CD4": 3}),
    "Plasmablasts": (0.004, {"CD45": 3.8, "CD19": 2.9, "CD27": 5.0, "CD38": 5.8, "HLA-DR": 2.6}),
}
_CONTINUUM = (0, 1)  # naive CD4 T cells shade into memory ones
_DEBRIS_SHARE = 0.01
_DEBRIS = -1  # pandas' code for a missing category

_MARKERS = list(dict.fromkeys(name for _, levels in _POPULATIONS.values() for name in levels))
_SHARES = np.array([share for share, _ in _POPULATIONS.values()])
_LEVELS = np.array(
    [[levels.get(name, 0) for name in _MARKERS] for _, levels in _POPULATIONS.values()], np.float32
)
_CELLS_PER_CHUNK = 8192

_INSTRUMENT = "Simulated mass cytometer"
_METALS = (
    "Y89 Er170 Sm147 Gd155 Er167 Gd158 Yb176 Yb172 Nd145 Ho165 Nd146 Dy163 Sm149 Tm169 Nd142 "
    "Yb171 Yb174 Nd148 Tb159 Eu151 Gd160 Dy162 Nd144"
)
_DETECTORS = {f"{metal}Di": name for metal, name in zip(_METALS.split(), _MARKERS, strict=True)}
# Channels that describe no population: the detector, its name and its typical count.
_OTHER_CHANNELS = [
    ("Event_length", "Event_length", 22),
    ("Ce140Di", "Beads", 0.5),
    ("Ir191Di", "DNA1", 600),
    ("Ir193Di", "DNA2", 1100),
    ("Pt195Di", "Cisplatin", 4),
]


def simulate_cytometry(
    n_cells: int = 20_000, *, n_samples: int = 4, random_state: RandomState = 0
) -> tuple[pd.DataFrame, pd.Series]:
    """Simulate a mass-cytometry cohort of blood cells, with each cell's true population.

    There are twelve populations, whose shares differ between samples. Plasmacytoid DCs and
    plasmablasts are each about 0.5% of the cells, naive CD4 T cells shade into memory ones, and
    1% of the events are debris. The levels are invented to look like a stained panel.

    Parameters
    ----------
    n_cells : int
        Events in all, split evenly between the samples.
    n_samples : int
    random_state : int, Generator or None

    Returns
    -------
    cells : DataFrame
        float32 values on the scale of arcsinh(count / 5), indexed by (sample, event).
    truth : Series
        Categorical population names on the same index, missing for debris.
    """
    n_samples = check_count("n_samples", n_samples, high=MAX_SIMULATED_SAMPLES)
    n_cells = check_count("n_cells", n_cells, low=n_samples, high=MAX_SIMULATED_CELLS)
    seed = check_seed(random_state)
    sizes = n_cells // n_samples + (np.arange(n_samples) < n_cells % n_samples)
    codes = np.concatenate(
        [_draw_populations(size, stream(seed, 0, sample)) for sample, size in enumerate(sizes)]
    )
    values = np.empty((n_cells, len(_MARKERS)), np.float32)

    def fill(rows: slice) -> None:
        values[rows] = _draw_values(codes[rows], stream(seed, 1, rows.start))

    map_threads(fill, chunks(n_cells, _CELLS_PER_CHUNK))
    names = [f"simulated_{number:0{len(str(n_samples))}}" for number in range(1, n_samples + 1)]
    index = event_index(names, list(map(np.arange, sizes)))
    truth = pd.Categorical.from_codes(codes, list(_POPULATIONS))
    return pd.DataFrame(values, index, _MARKERS, copy=False), pd.Series(truth, index, name="truth")


def simulate_fcs(
    folder: PathLike, n_cells: int = 20_000, *, n_samples: int = 4, random_state: RandomState = 0
) -> pd.Series:
    """Write the cohort of `simulate_cytometry` as a mass cytometer would, one FCS file a sample.

    The files, `simulated_1.fcs` and so on, hold untransformed counts, with time, event length,
    bead, DNA and viability channels. Up to rounding, `read_fcs(folder)` gives the cells of
    `simulate_cytometry` with the same arguments. `folder` is made if need be. A file of the same
    name is replaced only if this function wrote it.

    Returns
    -------
    truth : Series
        Each event's population, indexed by (sample, event).
    """
    from flowio import create_fcs

    seed = check_seed(random_state)
    cells, truth = simulate_cytometry(n_cells, n_samples=n_samples, random_state=seed)
    folder = Path(folder).expanduser()
    targets = {sample: folder / f"{sample}.fcs" for sample in cells.index.levels[0]}
    for sample, target in targets.items():
        if target.exists() and not _is_simulated(read_header(target, sample)):
            raise FileExistsError(f"{target} exists, and is not a file that this function wrote.")
    folder.mkdir(parents=True, exist_ok=True)
    other_detectors, other_names, typical_counts = zip(*_OTHER_CHANNELS, strict=True)
    detectors, names = ["Time", *other_detectors, *_DETECTORS], ["Time", *other_names, *_MARKERS]
    for number, (sample, target) in enumerate(targets.items()):
        rng, counts = stream(seed, 2, number), MASS_COFACTOR * np.sinh(cells.loc[sample].to_numpy())
        milliseconds = rng.exponential(3, len(counts)).cumsum()
        others = rng.lognormal(np.log(typical_counts), 0.25, (len(counts), len(typical_counts)))
        events = np.hstack([milliseconds[:, None], others, counts], dtype=np.float32)
        ranges = {f"P{n}R": str(int(peak) + 1) for n, peak in enumerate(events.max(axis=0), 1)}
        keywords = {"cyt": _INSTRUMENT, "fil": target.name, "timestep": "0.001"} | ranges
        with atomic_path(target) as temporary, temporary.open("wb") as output:
            create_fcs(output, array("f", events.tobytes()), detectors, names, keywords)
    return truth


def _is_simulated(file: FcsFile) -> bool:
    # A labelled copy keeps the instrument's name, and gains the keyword.
    return file.keywords.get("cyt") == _INSTRUMENT and "clustertrust" not in file.keywords


def _draw_populations(n_cells: int, rng: np.random.Generator) -> np.ndarray:
    shares = _SHARES * rng.lognormal(sigma=0.35, size=len(_SHARES))
    codes = rng.choice(len(shares), n_cells, p=shares / shares.sum()).astype(np.int8)
    codes[rng.random(n_cells) < _DEBRIS_SHARE] = _DEBRIS
    return codes


def _draw_values(codes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    levels = _LEVELS[codes]
    for own, other in (_CONTINUUM, _CONTINUUM[::-1]):
        rows = np.flatnonzero(codes == own)
        # Each end thins out toward the midpoint, where the name changes.
        way_across = 0.5 * rng.random((len(rows), 1)) ** 2
        levels[rows] += way_across * (_LEVELS[other] - _LEVELS[own])
    debris = np.flatnonzero(codes == _DEBRIS)
    shape = (len(debris), len(_MARKERS))
    levels[debris] = rng.uniform(0, 6, shape) * (rng.random(shape) < 0.5)  # antibodies that stuck
    # A larger cell carries more of every marker that it has.
    levels += np.minimum(levels, 1) * rng.normal(0, 0.15, (len(codes), 1)).astype(np.float32)
    # Counting noise is widest for dim markers, and a count is never negative.
    spread = 0.33 + 0.25 * np.maximum(1 - np.abs(levels - 1.8) / 1.8, 0)
    levels += spread * rng.standard_normal(levels.shape, np.float32)
    return np.maximum(levels, 0)
