"""A sample of events on each gate's two axes, for its picture."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from clustertrust.preprocessing.cleanup.channels import CleanupChannels
from clustertrust.preprocessing.cleanup.finding import plain_score
from clustertrust.preprocessing.cleanup.gates import (
    KINDS,
    STEPS,
    Events,
    Gate,
    describe_score,
    score_of,
)
from clustertrust.preprocessing.cofactors import MASS_COFACTOR, estimate_cofactors

PREVIEW_EVENTS = 2000  # for each gate

type GatePreview = dict[str, Any]  # of text, numbers and lists of them


def preview_gates(
    events: Events, codes: np.ndarray, channels: CleanupChannels, gates: Mapping[str, Gate]
) -> list[GatePreview]:
    """For each step that has a channel, some events that reach it, and which it "flagged".

    "x" is the gate's score, and "y" another channel. Each has a title, and a cofactor that is NaN
    for a linear axis. "threshold" is NaN for a step that found no gate.
    """
    previews, reaches = [], np.ones(len(codes), dtype=bool)
    for step in filter(gates.__contains__, STEPS):
        gate = gates[step]
        has_gate = bool(gate["score"]) and gate["score"].keys() <= events.keys()
        if powers := gate["score"] if has_gate else plain_score(step, events, channels):
            rows = np.flatnonzero(reaches)
            rows = rows[:: 1 + len(rows) // PREVIEW_EVENTS]
            some = {name: values[rows] for name, values in events.items()}
            context = _context(step, powers, channels)
            axes = _axis("x", some, powers, channels) | _axis("y", some, context, channels)
            fixed = {"step": step, "threshold": gate["threshold"] if has_gate else np.nan}
            flagged = {"flagged": (codes[rows] == KINDS.index(step)).tolist()}
            previews.append(fixed | axes | flagged)
        reaches &= codes != KINDS.index(step)
    return previews


def _context(step: str, powers: dict[str, float], channels: CleanupChannels) -> dict[str, float]:
    """The channel that analysts plot against this gate's."""
    if channels.is_mass:
        usual = (channels.event_length,) if step in ("debris", "doublet") else channels.dna
    else:
        usual = (channels.side,) if step == "debris" else (channels.forward,)
    return {next((name for name in (*usual, *channels.markers, *powers) if name), ""): 1}


def _axis(
    axis: str, events: Events, powers: dict[str, float], channels: CleanupChannels
) -> dict[str, object]:
    is_plain = [*powers.values()] == [1]  # and then its negative values are worth showing
    values = events[next(iter(powers))] if is_plain else score_of(events, powers)
    dyes = {*channels.dna, *channels.beads, *channels.viability, *channels.maybe_viability}
    cofactor = np.nan
    if powers.keys() <= {*dyes, *channels.markers}:
        cofactor = MASS_COFACTOR if channels.is_mass else estimate_cofactors(values[:, None])[0]
    title = describe_score(powers)
    return {axis: values.tolist(), f"{axis}_title": title, f"{axis}_cofactor": float(cofactor)}
