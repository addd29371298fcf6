"""Simulated raw events of a flow and of a mass cytometer, with what each event is.

Each seed gives another instrument: its gains, spreads and the sizes of its cells differ.
"""

import numpy as np
import pandas as pd

from fcs_files import flowio_file

FLOW_MARKERS = ["CD45", "CD3", "CD19", "CD56", "CD14", "CD16"]
# Share, forward and side scatter, pulse width, autofluorescence, and brightness by marker.
BLOOD = {
    "T": (0.14, 1.0, 1.0, 1.0, 1, {"CD45": 100, "CD3": 120}),
    "B": (0.03, 0.92, 0.9, 1.0, 1, {"CD45": 90, "CD19": 80}),
    "NK": (0.03, 1.05, 1.2, 1.0, 1, {"CD45": 90, "CD56": 40, "CD16": 60}),
    "monocyte": (0.06, 1.8, 3.0, 1.1, 3, {"CD45": 70, "CD14": 150}),
    "neutrophil": (0.71, 2.3, 7.0, 1.15, 4, {"CD45": 25, "CD16": 300}),
    "eosinophil": (0.03, 2.0, 10.0, 1.15, 16, {"CD45": 40}),
}
METALS = {"Y89Di": "CD45", "Er170Di": "CD3", "Eu151Di": "CD14", "Nd142Di": "CD19"}


def flow_events(n=10_000, seed=0, *, debris=0.0, doublet=0.0, dead=0.0):
    """Whole blood, with small lymphocytes and many granulocytes, and these shares of the rest."""
    rng = np.random.default_rng(seed)
    size_cv, contrast = rng.uniform(0.08, 0.2), rng.uniform(0.8, 1.4)
    shares, *looks, stains = zip(*BLOOD.values(), strict=True)
    size, side, width, glow = map(np.array, looks)
    levels = np.array([[each.get(marker, 0) for marker in FLOW_MARKERS] for each in stains])

    def cells(types):
        area = size[types] ** contrast * rng.lognormal(0, size_cv, n)
        dyes = levels[types] * rng.lognormal(0, 0.3, (n, len(FLOW_MARKERS)))
        own = glow[types] * rng.lognormal(0, 0.3, n)
        return np.column_stack([area, side[types] * rng.lognormal(0, 0.2, n), 1.5 * own, dyes])

    types, partners = rng.choice(len(shares), (2, n), p=shares)
    kinds = _kinds(rng, n, debris=debris, doublet=doublet, dead=dead)
    values, widths = cells(types), width[types] * rng.lognormal(0, 0.025, n)
    rows = kinds == "doublet"
    values[rows] += cells(partners)[rows]
    widths[rows] *= rng.uniform(1.4, 1.9, rows.sum())
    rows = kinds == "dead"
    values[rows, 0] *= 0.85
    values[rows, 2] = rng.lognormal(np.log(300), 0.5, rows.sum())
    rows = kinds == "debris"
    values[rows] *= 0.02
    values[rows, :2] = 0.08 + rng.exponential(0.08, (rows.sum(), 2))
    widths[rows] = rng.lognormal(-0.1, 0.04, rows.sum())
    values[:, 2:] += rng.normal(size=values[:, 2:].shape)
    gains = rng.uniform(0.5, 2, values.shape[1]) * [40_000, 12_000, *[100] * (len(levels.T) + 1)]
    table = pd.DataFrame(values * gains, columns=["FSC-A", "SSC-A", "Live/Dead", *FLOW_MARKERS])
    table.insert(1, "FSC-H", table["FSC-A"] / widths / 1.1)
    names = np.where(kinds == "cell", np.array(list(BLOOD))[types], kinds)
    return table.astype(np.float32), kinds, names


def mass_events(n=10_000, seed=0, *, bead=0.0, debris=0.0, doublet=0.0, dead=0.0):
    """Three populations, of which one takes up more DNA stain, and these shares of the rest."""
    rng = np.random.default_rng(seed)
    dna, dna_cv, length_cv = rng.uniform(200, 1500), rng.uniform(0.1, 0.2), rng.uniform(0.1, 0.25)

    def cells(types):
        own_dna = dna * np.array([1, 1.25, 1])[types] * rng.lognormal(0, dna_cv, n)
        markers = 200 * np.column_stack([np.ones(n), np.eye(3)[types]])
        means = [np.full(n, 0.5), own_dna, 1.7 * own_dna, np.full(n, 2), *markers.T + 0.5]
        return np.column_stack(means) * rng.lognormal(0, 0.05, (n, len(means)))

    types, partners = rng.choice(3, (2, n), p=[0.6, 0.25, 0.15])
    kinds = _kinds(rng, n, bead=bead, debris=debris, doublet=doublet, dead=dead)
    means, length = cells(types), 22 * rng.lognormal(0, length_cv, n)
    rows = kinds == "doublet"
    means[rows] += cells(partners)[rows]
    length[rows] *= rng.uniform(1.2, 2, rows.sum())
    means[kinds == "debris"] *= rng.uniform(0, 0.12, ((kinds == "debris").sum(), 1))
    means[kinds == "dead", 3] = rng.lognormal(np.log(300), 0.5, (kinds == "dead").sum())
    rows = kinds == "bead"
    means[rows] = 0.5
    means[np.ix_(rows, [0, 6])] = rng.uniform(800, 3000) * rng.lognormal(0, 0.15, (rows.sum(), 2))
    names = ["Ce140Di", "Ir191Di", "Ir193Di", "Pt195Di", *METALS]
    table = pd.DataFrame(rng.poisson(means) * rng.uniform(0.97, 1, means.shape), columns=names)
    table.insert(0, "Event_length", length.round())
    names = np.where(kinds == "cell", np.array(["T", "monocyte", "B"])[types], kinds)
    return table.astype(np.float32), kinds, names


def raw_file(path, events, **keywords):
    """The FCS file of a table from `flow_events` or `mass_events`."""
    if "Event_length" in events:
        stains = [METALS.get(name, name) for name in events]
        return flowio_file(path, stains, events.to_numpy(), list(events), cyt="Helios", **keywords)
    detectors = [name if "SC-" in name else f"FL{at}-A" for at, name in enumerate(events)]
    return flowio_file(path, list(events), events.to_numpy(), detectors, **keywords)


def _kinds(rng, n, **shares):
    return rng.choice(["cell", *shares], n, p=[1 - sum(shares.values()), *shares.values()])
