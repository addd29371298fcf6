"""Checks of scalar options. Each returns the clean value or names the option in its error."""

import math
from collections.abc import Collection
from numbers import Real
from typing import Any

import numpy as np

from clustertrust._utils.messages import Message, Option, Value


def check_count(name: str, value: Any, *, low: int = 1, high: float = math.inf) -> int:
    """A whole number from `low` to `high`. 3.0 counts as 3; True counts as nothing."""
    if not (_is_number(value) and value == int(value) and low <= value <= high):
        bounds = f"of at least {low}" if high == math.inf else f"from {low} to {high:,}"
        raise bad_option(name, f"a whole number {bounds}", value)
    return int(value)


def check_number(
    name: str, value: Any, *, low: float = 0, high: float = math.inf, allow_low: bool = True
) -> float:
    """A finite number from `low` to `high`."""
    if not (_is_number(value) and low <= value <= high and (allow_low or value > low)):
        bounds = f"of at least {low:g}" if allow_low else f"above {low:g}"
        bounds += "" if high == math.inf else f" and at most {high:g}"
        raise bad_option(name, f"a finite number {bounds}", value)
    return float(value)


def check_flag(name: str, value: Any) -> bool:
    """True or False, and nothing that merely converts to them."""
    if not isinstance(value, bool | np.bool_):
        raise bad_option(name, Message(Value(True), " or ", Value(False)), value)
    return bool(value)


def check_choice[Choice](name: str, value: Any, choices: Collection[Choice]) -> Choice:
    """One of `choices`, of the same kind: 1 does not stand for True."""
    plain = value.item() if isinstance(value, np.generic) else value
    for choice in choices:
        if type(plain) is type(choice) and plain == choice:
            return choice
    listed = [Message(", " if n else "", Value(choice)) for n, choice in enumerate(choices)]
    raise bad_option(name, Message("one of ", *listed), value)


def bad_option(name: str, wanted: str, value: Any) -> ValueError:
    """The error for a `value` that is not what is `wanted`. `name` may be a phrase."""
    subject = Option(name) if name.isidentifier() else name
    return ValueError(Message(subject, " must be ", wanted, ", not ", Value(value), "."))


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)
