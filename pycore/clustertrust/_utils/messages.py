"""How errors, warnings and lists of names reach the user.

A message that quotes code, an option or a position is a `Message`. It reads as Python's text, and
keeps its parts, so that R and the command line can spell them in their own ways.
"""

import sys
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from types import FrameType
from typing import Any, Self

import numpy as np


@dataclass(frozen=True)
class Value:
    """A value, as the user would type it."""

    value: Any

    def __str__(self) -> str:
        return repr(self.value)


@dataclass(frozen=True)
class Position:
    """A row, column or event. Python counts from 0, and R from 1."""

    index: int

    def __str__(self) -> str:
        return str(self.index)


@dataclass(frozen=True)
class Option:
    """An option's name, and maybe a value to give it."""

    name: str
    value: Any = ...

    def __str__(self) -> str:
        return self.name if self.value is ... else f"{self.name}={self.value!r}"


@dataclass(frozen=True)
class Term:
    """Words or code that differ between interfaces. Each falls back on Python's."""

    python: str
    r: str | None = None
    shell: str | None = None

    def __str__(self) -> str:
        return self.python


type Part = str | Value | Position | Option | Term


class Message(str):
    """The text of an error or a warning, joined from `parts`."""

    parts: tuple[Part, ...]

    def __new__(cls, *parts: Part) -> Self:
        message = super().__new__(cls, "".join(map(str, parts)))
        message.parts = tuple(inner for part in parts for inner in getattr(part, "parts", [part]))
        return message


def message_of(error: BaseException) -> Message:
    """What an error or a warning says, with its parts if it has any."""
    if isinstance(error, OSError) and error.filename:
        return Message(f"{error.strerror}: {error.filename}.")
    if error.args and isinstance(error.args[0], Message):
        return error.args[0]
    return Message(str(error) or type(error).__name__)


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn at the caller's own line, however deep in the package the cause was found."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and frame.f_globals.get("__name__", "").startswith("clustertrust."):
        frame, level = frame.f_back, level + 1
    warnings.warn(category(message), stacklevel=level)


def name_list(names: Iterable[Any], most: int = 20) -> str:
    """The names, quoted, and cut short when there are many."""
    quoted = [repr(name.item() if isinstance(name, np.generic) else name) for name in names]
    rest = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest
