"""The gates that simulated events show. `benchmarks/cleanup.py` scores real files."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from clustertrust.preprocessing.cleanup.channels import CleanupChannels
from clustertrust.preprocessing.cleanup.finding import cohort_gates, file_gates
from clustertrust.preprocessing.cleanup.gates import KINDS, STEPS, flag
from clustertrust.preprocessing.density import valleys
from raw_events import FLOW_MARKERS, METALS, flow_events, mass_events

SCATTER = {"forward": "FSC-A", "forward_height": "FSC-H", "side": "SSC-A"}
FLOW = CleanupChannels(**SCATTER, viability=("Live/Dead",), markers=tuple(FLOW_MARKERS))
MASS = CleanupChannels(
    is_mass=True,
    event_length="Event_length",
    dna=("Ir191Di", "Ir193Di"),
    beads=("Ce140Di",),
    viability=("Pt195Di",),
    markers=tuple(METALS),
)
SEEDS = range(5)


def as_events(table):
    return {name: column.to_numpy() for name, column in table.items()}


def kinds_found(table, channels):
    events = as_events(table)
    gates = cohort_gates(events, channels, dict.fromkeys(STEPS))
    return np.array(KINDS)[flag(events, file_gates(events, channels, gates).gates, len(table))]


def test_a_valley_lies_between_two_peaks_and_nowhere_else():
    rng = np.random.default_rng(0)
    for single in (rng.normal(size=5000), rng.lognormal(size=5000), rng.random(300), np.ones(9)):
        assert valleys(single) == []
    peaks = rng.normal(size=6000) + np.repeat([0, 6, 12], 2000)
    assert valleys(peaks) == pytest.approx([3, 9], abs=0.4)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(("simulate", "channels"), [(flow_events, FLOW), (mass_events, MASS)])
def test_clean_cells_are_kept(simulate, channels, seed):
    table, _, names = simulate(seed=seed)
    assert pd.Series(kinds_found(table, channels) != "cell").groupby(names).mean().max() < 0.01


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    ("simulate", "channels", "shares"),
    [
        (flow_events, FLOW, {"debris": 0.2, "doublet": 0.05, "dead": 0.08}),
        (flow_events, FLOW, {"debris": 0.6, "dead": 0.25}),
        (mass_events, MASS, {"bead": 0.03, "debris": 0.1, "doublet": 0.08, "dead": 0.05}),
        (mass_events, MASS, {"bead": 0.002, "debris": 0.6}),
    ],
)
def test_each_kind_is_flagged_for_its_reason(simulate, channels, shares, seed):
    table, kinds, _ = simulate(seed=seed, **shares)
    recall = pd.Series(kinds_found(table, channels) == kinds).groupby(kinds).mean()
    assert recall["cell"] > 0.98
    assert recall.min() > 0.85


@pytest.mark.parametrize("seed", SEEDS)
def test_lymphocytes_that_the_trigger_cuts_off_are_no_debris(seed):
    table, _, names = flow_events(seed=seed)
    table = table[table["FSC-A"] > table["FSC-A"][names == "T"].median()]
    assert "debris" not in kinds_found(table, FLOW)


def test_small_events_that_carry_a_marker_are_cells():
    table, kinds, _ = flow_events(debris=0.3)
    rows = np.flatnonzero(kinds == "debris")[:200]
    table.loc[rows, "CD19"] = table["CD19"].max()
    found = kinds_found(table, FLOW)
    assert set(found[rows]) <= {"cell", "doublet"}
    assert np.mean(np.delete(found, rows)[np.delete(kinds, rows) == "debris"] == "debris") > 0.95


def test_a_height_that_is_a_width_still_shows_doublets():
    table, kinds, _ = flow_events(doublet=0.05)
    table["FSC-H"] = 60_000 * table["FSC-A"] / table["FSC-H"]
    recall = pd.Series(kinds_found(table, FLOW) == kinds).groupby(kinds).mean()
    assert recall.min() > 0.9


def test_a_dye_that_may_be_something_else_counts_only_if_the_bright_cells_are_smaller():
    doubtful = CleanupChannels(**SCATTER, maybe_viability=("Live/Dead",))
    table, kinds, _ = flow_events(dead=0.2)
    assert np.mean(kinds_found(table, doubtful) == kinds) > 0.99
    table.loc[kinds == "dead", ["FSC-A", "FSC-H"]] *= 1.4  # as activated cells are
    assert "dead" not in kinds_found(table, doubtful)


def test_dividing_cells_are_no_doublets():
    table, *_ = mass_events()
    table.loc[:1500, ["Ir191Di", "Ir193Di"]] *= 2
    assert "doublet" not in kinds_found(table, MASS)


def test_a_contaminant_is_no_bead():
    table, *_ = mass_events()
    table["Ce140Di"] = np.random.default_rng(0).lognormal(0.5, 1.5, len(table))
    assert "bead" not in kinds_found(table, MASS)


@pytest.mark.parametrize("fill", [0, 1, -1, 262_143])
@pytest.mark.parametrize(("simulate", "channels"), [(flow_events, FLOW), (mass_events, MASS)])
def test_constant_channels_flag_nothing(simulate, channels, fill):
    table, *_ = simulate(500)
    assert set(kinds_found(table * 0 + fill, channels)) == {"cell"}
    for name in channels.gated():
        assert (
            np.mean(kinds_found(table.assign(**{name: np.float32(fill)}), channels) == "cell")
            > 0.98
        )


def share_kept(table, channels, groups):
    return pd.Series(kinds_found(table, channels) == "cell").groupby(groups).mean()


@pytest.mark.parametrize("seed", SEEDS)
def test_a_minority_with_wide_pulses_is_no_doublets(seed):
    table, kinds, names = flow_events(40_000, seed, doublet=0.01)
    rows = np.isin(names, ["T", "B", "NK"]) | (np.arange(len(table)) < 1200)
    table, kinds, names = table[rows].copy(), kinds[rows], names[rows]
    is_large = np.isin(names, ["monocyte", "neutrophil", "eosinophil"])
    table.loc[is_large, "FSC-H"] = np.resize(table["FSC-H"][names == "T"], is_large.sum())
    table.loc[is_large, "FSC-A"] = 1.4 * np.resize(table["FSC-A"][names == "T"], is_large.sum())
    assert share_kept(table, FLOW, names).drop("doublet").min() > 0.95


def test_monocytes_with_much_dna_and_cisplatin_are_cells_and_doublets_are_not():
    table, _, names = mass_events(doublet=0.05)
    table.loc[names == "monocyte", ["Ir191Di", "Ir193Di"]] *= 1.5
    table.loc[names == "monocyte", "Event_length"] *= 1.25
    table.loc[names == "monocyte", "Pt195Di"] += 55
    kept = share_kept(table, MASS, names)
    assert kept.drop("doublet").min() > 0.98
    assert kept["doublet"] < 0.7  # those with a monocyte stay


@pytest.mark.parametrize("seed", SEEDS)
def test_glowing_eosinophils_are_alive(seed):
    table, _, names = flow_events(seed=seed)
    table.loc[names == "eosinophil", "Live/Dead"] *= 5
    assert "dead" not in kinds_found(table, FLOW)


@pytest.mark.parametrize("seed", SEEDS)
def test_lymphocytes_among_debris_are_kept_by_a_marker_that_all_cells_have(seed):
    table, kinds, names = flow_events(seed=seed, debris=0.6)
    table.loc[kinds == "debris", ["FSC-A", "FSC-H"]] *= 3
    myeloid = replace(FLOW, markers=("CD45", "CD14"))
    assert share_kept(table, myeloid, names).drop("debris").min() > 0.95


def test_events_without_a_size_do_not_hide_the_debris():
    table, kinds, _ = flow_events(debris=0.2)
    table["FSC-A"] += table["FSC-A"].median() / 15
    table.loc[:200, "FSC-A"] = 0
    assert share_kept(table, FLOW, kinds)["debris"] < 0.1


def test_an_antibody_on_a_beads_metal_is_no_bead():
    table, *_ = mass_events()
    table["Ce140Di"] = 3 * table["Nd142Di"]
    assert "bead" not in kinds_found(table, MASS)


@pytest.mark.parametrize("seed", SEEDS)
def test_pairs_that_form_a_peak_of_their_own_are_no_population(seed):
    table, *_ = mass_events(20_000, seed, doublet=0.08)
    assert cohort_gates(as_events(table), MASS, {"doublet": None})["doublet"]["unless"] == {}
