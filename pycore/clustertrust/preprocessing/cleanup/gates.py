"""A clean-up gate as plain data, and the events that it flags."""

from collections.abc import Mapping, Sized
from typing import Any, TypedDict

import numpy as np

from clustertrust._utils.messages import name_list
from clustertrust._utils.options import check_choice, check_flag, check_number
from clustertrust.preprocessing.density import rounded

# An event's code is its place here. Gates apply in the order of STEPS, and the first one counts.
KINDS = ("cell", "debris", "doublet", "dead", "bead")
STEPS = ("bead", "debris", "doublet", "dead")
CELL = 0
WHAT = {"bead": "beads", "debris": "debris", "doublet": "doublets", "dead": "dead cells"}

type Events = Mapping[str, np.ndarray]  # linear, compensated values by channel


class Gate(TypedDict):
    """Flags the events whose score is above `threshold` or, for debris, below it."""

    score: dict[str, float]  # the product of these channels, each to its power
    threshold: float
    unless: dict[str, float]  # an event that is brighter than this in any marker is kept
    automatic: bool  # whether the threshold was found, and not given


def new_gate(
    score: dict[str, float], threshold: float, unless: dict[str, float] | None = None
) -> Gate:
    """An automatic gate."""
    levels = {name: rounded(level) for name, level in (unless or {}).items()}
    return Gate(score=score, threshold=rounded(threshold), unless=levels, automatic=True)


def no_gate() -> Gate:
    """Stands for a step that is on, but for which the cohort showed no clear evidence."""
    return Gate(score={}, threshold=0.0, unless={}, automatic=True)


@np.errstate(all="ignore")
def score_of(events: Events, powers: Mapping[str, float]) -> np.ndarray:
    """Each event's score, or NaN where it has none."""
    score = np.prod([np.maximum(events[name], 0) ** power for name, power in powers.items()], 0)
    return np.where(np.isfinite(score), score, np.nan)


def is_flagged(events: Events, step: str, gate: Gate) -> np.ndarray:
    score = score_of(events, gate["score"])
    flagged = score < gate["threshold"] if step == "debris" else score > gate["threshold"]
    rows = np.flatnonzero(flagged)
    for marker, level in gate["unless"].items():
        if marker in events:
            flagged[rows[events[marker][rows] > level]] = False
    return flagged


def flag(events: Events, gates: Mapping[str, Gate], n_events: int) -> np.ndarray:
    """Each event's code."""
    codes = np.full(n_events, CELL, dtype=np.int8)
    for step in reversed(STEPS):
        if step in gates:
            codes[is_flagged(events, step, gates[step])] = KINDS.index(step)
    return codes


def describe_gate(step: str, gate: Gate) -> str:
    """Which events a gate flags, in words."""
    side = "below" if step == "debris" else "above"
    threshold = float(f"{gate['threshold']:.4g}")
    given = "" if gate["automatic"] else ", as given"
    unless = ", unless a marker is bright" if gate["unless"] else ""
    return f"{describe_score(gate['score'])} {side} {threshold:,g}{given}{unless}"


def check_gates(gates: Any) -> dict[str, Gate]:
    """A clean copy of a recipe's gates. R gives an empty dict as an empty list."""

    def entries(value: Any) -> dict[str, Any]:
        if not (isinstance(value, Mapping) or (isinstance(value, Sized) and not len(value))):
            raise ValueError("recipe['cleanup'] must hold a gate for each step, by name.")
        return dict(value)  # type: ignore[call-overload]

    def numbers(value: Any, low: float) -> dict[str, float]:
        pairs = entries(value).items()
        return {str(name): check_number("A gate's number", each, low=low) for name, each in pairs}

    def check(gate: Any) -> Gate:
        if entries(gate).keys() != no_gate().keys():
            raise ValueError(f"Each gate in recipe['cleanup'] must hold {name_list(no_gate())}.")
        return Gate(
            score=numbers(gate["score"], -np.inf),
            threshold=check_number("A gate's threshold", gate["threshold"]),
            unless=numbers(gate["unless"], 0),
            automatic=check_flag("A gate's 'automatic'", gate["automatic"]),
        )

    pairs = entries(gates).items()
    return {
        check_choice("A step of the clean-up", step, STEPS): check(gate) for step, gate in pairs
    }


def describe_score(powers: Mapping[str, float]) -> str:
    """A score as a formula, such as FSC-A / FSC-H^1.1."""
    if len(powers) > 1 and set(powers.values()) == {round(1 / len(powers), 3)}:
        return f"geometric mean of {', '.join(powers)}"
    terms = [
        ("/ " if power < 0 else "\N{MULTIPLICATION SIGN} ")
        + (name if abs(power) == 1 else f"{name}^{abs(power):g}")
        for name, power in sorted(powers.items(), key=lambda term: term[1] < 0)
    ]
    return " ".join(terms)[2:]
