"""Checks of scalar options. Each returns the clean value or names the option in its error."""

import math
from collections.abc import Collection
from numbers import Real
from typing import Any, TypeVar

import numpy as np

Choice = TypeVar("Choice")


def check_count(name: str, value: Any, *, low: int = 1, high: float = math.inf) -> int:
    """A whole number from `low` to `high`. 3.0 counts as 3; True counts as nothing."""
    if not (_is_number(value) and value == int(value) and low <= value <= high):
        bounds = f"of at least {low}" if high == math.inf else f"from {low} to {high:,}"
        raise ValueError(f"{name} must be a whole number {bounds}, not {value!r}.")
    return int(value)


def check_number(
    name: str, value: Any, *, low: float = 0, high: float = math.inf, allow_low: bool = True
) -> float:
    """A finite number from `low` to `high`."""
    if not (_is_number(value) and low <= value <= high and (allow_low or value > low)):
        bounds = f"of at least {low:g}" if allow_low else f"above {low:g}"
        bounds += "" if high == math.inf else f" and at most {high:g}"
        raise ValueError(f"{name} must be a finite number {bounds}, not {value!r}.")
    return float(value)


def check_flag(name: str, value: Any) -> bool:
    """True or False, and nothing that merely converts to them."""
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def check_choice[Choice](name: str, value: Any, choices: Collection[Choice]) -> Choice:
    """One of `choices`, of the same kind: 1 does not stand for True."""
    plain = value.item() if isinstance(value, np.generic) else value
    for choice in choices:
        if type(plain) is type(choice) and plain == choice:
            return choice
    raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)
