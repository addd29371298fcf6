"""Which clean-up gates each file gets, by its channels' roles, the option and a recipe."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Any

import numpy as np

from clustertrust._utils.messages import Message, Option, name_list, warn
from clustertrust._utils.options import bad_option, check_choice, check_number
from clustertrust.io.fcs.channel_names import pulse, without_metal, words
from clustertrust.io.fcs.header import Channel
from clustertrust.io.fcs.panel import Layout
from clustertrust.io.fcs.roles import Role, is_mass_cytometry
from clustertrust.preprocessing.cleanup.channels import CleanupChannels
from clustertrust.preprocessing.cleanup.finding import (
    FileGates,
    cohort_gates,
    file_gates,
    plain_score,
)
from clustertrust.preprocessing.cleanup.gates import (
    CELL,
    STEPS,
    WHAT,
    Events,
    Gate,
    describe_gate,
    flag,
)
from clustertrust.preprocessing.cleanup.preview import GatePreview, preview_gates

POOLED_EVENTS = 40_000  # from all files, in which the cohort's gates and cofactors are found
MOST_NOTES = 5

_PULSE_SHAPE = ("width", "residual")
_STAINS_LIVE_CELLS = re.compile(r"\b(dump|lin|lineage|calcein)\b")

type Clean = bool | Mapping[str, bool | float]


@dataclass(frozen=True)
class Cleaning:
    """One file's gates, and its channel for each name in them."""

    gates: dict[str, Gate]
    columns: dict[str, int]
    note: str  # on how they differ from the cohort's

    def flag(self, values: np.ndarray, columns: Sequence[int]) -> np.ndarray:
        """The code of each row of linear `values`, which hold these `columns` of the file."""
        position = {column: at for at, column in enumerate(columns)}
        events = {name: values[:, position[column]] for name, column in self.columns.items()}
        return flag(events, self.gates, len(values))


@dataclass(frozen=True)
class CleanupPlan:
    gates: dict[str, Gate]  # the cohort's, for the recipe
    files: list[Cleaning]
    cell_probes: list[np.ndarray]  # the probes, without what is flagged
    notes: list[str]  # what was done, for the user
    preview: list[GatePreview]  # some events, for the pictures of the gates


def check_clean(clean: Any, earlier: Mapping[str, Gate] | None) -> dict[str, Gate | float | None]:
    """For each step that is on: a recipe's gate, the user's threshold, or None to find one."""
    steps: dict[str, Any] = dict.fromkeys(STEPS) if earlier is None else dict(earlier)
    if clean is None:
        return steps
    if isinstance(clean, bool | np.bool_):
        clean = dict.fromkeys(STEPS, clean)
    if not isinstance(clean, Mapping):
        raise bad_option("clean", "a flag, or a flag or a threshold for each step by name", clean)
    for step, choice in clean.items():
        check_choice("Each step in clean", step, STEPS)
        if not isinstance(choice, bool | np.bool_):
            steps[step] = check_number(f"The threshold for {step!r}", choice, allow_low=False)
        elif choice:
            steps.setdefault(step)
        else:
            steps.pop(step, None)
    return steps


def plan_cleanup(
    layouts: Sequence[Layout],
    probes: Sequence[np.ndarray],
    is_linear: Sequence[bool],
    steps: Mapping[str, Gate | float | None],
) -> CleanupPlan:
    """`probes` are compensated. Transformed files are left alone: the gates need linear values."""
    cleanings = [Cleaning({}, {}, "")] * len(layouts)
    if not steps:
        return CleanupPlan({}, cleanings, list(probes), [], [])
    linear = [at for at in range(len(layouts)) if is_linear[at]]
    channels = {at: cleanup_channels(layouts[at]) for at in linear}
    events = {at: _events(layouts[at], probes[at], channels[at]) for at in linear}
    # Files of another layout cannot be pooled with these, and will get gates of their own.
    usual = Counter(channels.values()).most_common(1)[0][0] if linear else CleanupChannels()
    alike = [at for at in linear if channels[at] == usual]
    pooled = {name: pool([events[at][name] for at in alike]) for name in _names(usual)}
    wanted = {step: _wanted(step, choice, pooled, usual) for step, choice in steps.items()}
    gates = cohort_gates(pooled, usual, wanted)

    is_cohort = len(linear) == 1 and all(choice is None for choice in steps.values())
    by_file = {
        at: file_gates(events[at], channels[at], gates, is_cohort=is_cohort) for at in linear
    }
    for at, own in by_file.items():
        cleanings[at] = _cleaning(layouts[at], own, events[at].keys())
    _warn_of_unfit_gates({layouts[at].file.sample: own for at, own in by_file.items()})
    codes = list(map(_flag_probe, layouts, cleanings, probes))
    pooled_codes = pool([codes[at] for at in alike]) if alike else np.empty(0)
    return CleanupPlan(
        gates,
        cleanings,
        [probe[own == CELL] for probe, own in zip(probes, codes, strict=True)],
        _notes(gates, pooled, usual) + _file_notes(layouts, cleanings) if linear else [],
        preview_gates(pooled, pooled_codes, usual, gates),
    )


def pool(parts: Sequence[np.ndarray]) -> np.ndarray:
    """Up to POOLED_EVENTS rows, evenly from each part."""
    share = -(-POOLED_EVENTS // len(parts))
    return np.concatenate([part[:: 1 + (len(part) - 1) // share] for part in parts])


def cleanup_channels(layout: Layout) -> CleanupChannels:
    def named(*roles: Role) -> tuple[str, ...]:
        pairs = zip(layout.names, layout.roles, strict=True)
        return tuple(name for name, role in pairs if role in roles)

    forward, side = (_measures(layout, role) for role in (Role.FORWARD_SCATTER, Role.SIDE_SCATTER))
    is_mass, viability = is_mass_cytometry(layout.file), named(Role.VIABILITY)
    doubtful = tuple(
        name
        for name, channel, row in zip(layout.names, layout.file.channels, layout.rows, strict=True)
        if name in viability and _may_hold_more(channel, is_mass=is_mass)
        if not (row and row.marker_class == Role.VIABILITY)
    )
    return CleanupChannels(
        is_mass=is_mass,
        forward=forward.get("area") or forward.get("height"),
        forward_height=forward.get("height") if "area" in forward else None,
        forward_width=forward.get("width") if "area" in forward else None,
        side=side.get("area") or side.get("height"),
        event_length=next(iter(named(Role.EVENT_LENGTH)), None),
        pulse_shape=tuple(name for name in named(Role.GAUSSIAN) if words(name) in _PULSE_SHAPE),
        dna=named(Role.DNA) if is_mass else (),
        beads=named(Role.BEAD),
        viability=tuple(name for name in viability if name not in doubtful),
        maybe_viability=doubtful if is_mass else doubtful + named(Role.DNA),
        markers=named(Role.MARKER, Role.DUMP),
    )


def _may_hold_more(channel: Channel, *, is_mass: bool) -> bool:
    """Whether live cells too may be bright in a channel that seems to hold a viability dye.

    A bare isotope, or a detector that is named after a dye and has no stain, may hold anything.
    """
    name = channel.name
    is_bare = not words(without_metal(name)) if is_mass else name == channel.detector
    return is_bare or bool(_STAINS_LIVE_CELLS.search(words(name)))


def _measures(layout: Layout, role: Role) -> dict[str, str]:
    """The channels of the first detector of `role`, by what they measure of its pulse."""
    by_detector: dict[str, dict[str, str]] = {}
    for name, own, channel in zip(layout.names, layout.roles, layout.file.channels, strict=True):
        if own is role and not channel.fault:
            detector, measure = pulse(channel.detector)
            by_detector.setdefault(words(detector), {}).setdefault(measure or "area", name)
    return next(iter(by_detector.values()), {})


def _names(channels: CleanupChannels) -> list[str]:
    return sorted({*channels.gated(), *channels.markers})


def _events(layout: Layout, probe: np.ndarray, channels: CleanupChannels) -> Events:
    return {name: probe[:, layout.names.index(name)].copy() for name in _names(channels)}


def _wanted(step: str, choice: Any, events: Events, channels: CleanupChannels) -> Gate | None:
    if not isinstance(choice, float):
        return choice
    if not (score := plain_score(step, events, channels)):
        raise ValueError(
            Message(
                Option("clean"),
                f" gives a threshold for {WHAT[step]}, but the files have no untransformed channel "
                "that shows them. A panel sheet can give a channel its role.",
            )
        )
    return Gate(score=score, threshold=choice, unless={}, automatic=False)


def _warn_of_unfit_gates(by_sample: Mapping[str, FileGates]) -> None:
    for step in STEPS:
        if samples := [sample for sample, own in by_sample.items() if step in own.unfit]:
            warn(
                Message(
                    f"The gate for {WHAT[step]} does not fit {name_list(samples, most=5)}, and no "
                    "other is clear there, so those events are kept. Look at the gates' pictures, "
                    "and give a threshold with ",
                    Option("clean"),
                    " if one is needed.",
                )
            )


def _cleaning(layout: Layout, own: FileGates, names: Set[str]) -> Cleaning:
    used = {name for gate in own.gates.values() for name in (*gate["score"], *gate["unless"])}
    notes = [f"{WHAT[step]}: {describe_gate(step, own.gates[step])}" for step in own.own]
    notes += [f"{WHAT[step]}: no gate fits" for step in own.unfit]
    notes += [f"{WHAT[step]}: no channel" for step in own.lacking]
    columns = {name: layout.names.index(name) for name in sorted(used & names)}
    return Cleaning(own.gates, columns, "; ".join(notes))


def _flag_probe(layout: Layout, cleaning: Cleaning, probe: np.ndarray) -> np.ndarray:
    codes = cleaning.flag(probe, range(probe.shape[1]))
    if not (codes == CELL).any():
        gates = "; ".join(describe_gate(step, gate) for step, gate in cleaning.gates.items())
        raise ValueError(
            Message(
                f"Clean-up would leave no cell of {layout.file.path}, as it flags {gates}. Give ",
                Option("clean"),
                " other thresholds, in the file's linear units.",
            )
        )
    return codes


def _notes(gates: Mapping[str, Gate], events: Events, channels: CleanupChannels) -> list[str]:
    notes, unseen = [], []
    for step, gate in gates.items():
        if gate["score"]:
            notes.append(f"{WHAT[step].capitalize()}: {describe_gate(step, gate)}.")
        elif score := plain_score(step, events, channels):
            where = name_list(score)
            notes.append(f"{WHAT[step].capitalize()}: no clear sign in {where}, so no gate.")
        elif step != "bead" or channels.is_mass:
            unseen.append(WHAT[step])
    hint = " A panel sheet can name the viability dye." * (WHAT["dead"] in unseen)
    return notes + [f"No channel shows {' or '.join(unseen)}.{hint}"] * bool(unseen)


def _file_notes(layouts: Sequence[Layout], cleanings: Sequence[Cleaning]) -> list[str]:
    pairs = zip(layouts, cleanings, strict=True)
    notes = [f"Only in {one.file.sample!r}, {own.note}." for one, own in pairs if own.note]
    n_more = len(notes) - MOST_NOTES
    return notes[:MOST_NOTES] + [f"{n_more:,} more files have gates of their own."] * (n_more > 0)
