"""A cohort's gates, and those that each of its files gets.

One set of gates treats all files alike. But settings and staining drift, and a gate that no longer
fits a file could drop its cells, so each file's own evidence can overrule it.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from clustertrust.preprocessing.cleanup import flow, mass, viability
from clustertrust.preprocessing.cleanup.channels import CleanupChannels
from clustertrust.preprocessing.cleanup.gates import (
    STEPS,
    Events,
    Gate,
    is_flagged,
    no_gate,
)
from clustertrust.preprocessing.cleanup.populations import sparing_large_cells

FEWEST_EVENTS = 200  # fewer show no reliable valley
MOST_DOUBLETS = 0.25  # of the events; more are likelier to be a kind of large cell
MOST_DISAGREEMENT = 0.05  # of a file's events, between the cohort's gate and its own


@dataclass(frozen=True)
class FileGates:
    gates: dict[str, Gate]  # by step; only those that apply
    own: list[str]  # the steps whose gate is the file's own
    unfit: list[str]  # the steps whose gate does not fit the file, which shows none of its own
    lacking: list[str]  # the steps whose gate needs a channel that the file lacks


def cohort_gates(
    events: Events, channels: CleanupChannels, wanted: Mapping[str, Gate | None]
) -> dict[str, Gate]:
    """The `wanted` steps' gates. Those that are None are found in the pooled `events`."""
    gates = {}
    for step in STEPS:
        if step in wanted:
            gates[step] = wanted[step] or find_gate(step, events, channels) or no_gate()
            if gates[step]["score"] and gates[step]["score"].keys() <= events.keys():
                events = _passing(events, step, gates[step])
    return gates


def file_gates(
    events: Events,
    channels: CleanupChannels,
    cohort: Mapping[str, Gate],
    *,
    is_cohort: bool = False,
) -> FileGates:
    """The cohort's gates, except where a file's `events` clearly call for another or for none.

    If the file `is_cohort`, its events have been judged already.
    """
    result = FileGates({}, [], [], [])
    for step in filter(cohort.__contains__, STEPS):
        shared = cohort[step]
        is_usable = bool(shared["score"]) and shared["score"].keys() <= channels.gated()
        gate = shared if is_usable else None
        if shared["automatic"] and not is_cohort and _count(events) >= FEWEST_EVENTS:
            own = find_gate(step, events, channels)
            if gate is None or _disagreement(events, step, gate, own) > MOST_DISAGREEMENT:
                gate = own
        if gate is not None:
            result.gates[step], events = gate, _passing(events, step, gate)
        if gate is not None and gate is not shared:
            result.own.append(step)
        elif gate is None and shared["score"]:
            (result.unfit if is_usable else result.lacking).append(step)
    return result


def find_gate(step: str, events: Events, channels: CleanupChannels) -> Gate | None:
    """The gate that `events` show, or None where the evidence is not clear."""
    if _count(events) < FEWEST_EVENTS:
        return None
    instrument = mass if channels.is_mass else flow
    finders: dict[str, Callable[[Events, CleanupChannels], Gate | None]] = {
        "bead": mass.find_beads,
        "debris": instrument.find_debris,
        "doublet": instrument.find_doublets,
        "dead": viability.find_dead,
    }
    gate = finders[step](events, channels)
    if gate and step == "doublet":
        gate = sparing_large_cells(gate, events, channels)
        return gate if is_flagged(events, step, gate).mean() <= MOST_DOUBLETS else None
    return gate


def plain_score(step: str, events: Events, channels: CleanupChannels) -> dict[str, float]:
    """What a threshold that the user gives applies to. It is empty without such channels."""
    if step == "bead":
        return mass.geometric_mean(channels.beads)
    if step == "dead":
        return dict.fromkeys((channels.viability or channels.maybe_viability)[:1], 1)
    if channels.is_mass:
        without_dna = mass.pulse_channels(channels) if step == "doublet" else ()
        return mass.geometric_mean(channels.dna or without_dna)
    if step == "debris":
        return {channels.forward: 1} if channels.forward else {}
    return (flow.pulse_width(events, channels) if _count(events) else None) or {}


def _disagreement(events: Events, step: str, shared: Gate, own: Gate | None) -> float:
    flagged = is_flagged(events, step, shared)
    return float(np.mean(flagged if own is None else flagged != is_flagged(events, step, own)))


def _passing(events: Events, step: str, gate: Gate) -> Events:
    rows = np.flatnonzero(~is_flagged(events, step, gate))
    return {name: values[rows] for name, values in events.items()}


def _count(events: Events) -> int:
    return len(next(iter(events.values()), ()))
