"""How errors, warnings and lists of names reach the user.

A message that quotes code, an option or a position is a `Message`. It reads as Python's text, and
keeps its parts, so that R and the command line can spell them in their own ways.
"""

import os
import reprlib
import sys
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from types import FrameType
from typing import Any, Self

MAX_ENTRIES_SHOWN = 5


class LongWorkWarning(UserWarning):
    """The work that is about to start will take long, so this must be shown at once."""


@dataclass
class Value:
    """A value, as the user would type it."""

    value: Any

    def __post_init__(self) -> None:
        self.value = _plain(self.value)

    def __str__(self) -> str:
        return repr(self.value)


@dataclass
class Position:
    """A row, column or event. Python counts from 0, and R from 1."""

    index: int

    def __str__(self) -> str:
        return str(self.index)


@dataclass
class Option:
    """The name of an argument, and maybe a value to give it."""

    name: str
    value: Any = ...

    def __post_init__(self) -> None:
        if self.value is not ...:
            self.value = _plain(self.value)

    def __str__(self) -> str:
        return self.name if self.value is ... else f"{self.name}={self.value!r}"


@dataclass(frozen=True, repr=False)
class Term:
    """Words or code that differ between interfaces. Each falls back on Python's."""

    python: str
    r: str | None = None
    shell: str | None = None

    def __repr__(self) -> str:
        return self.python


type Part = str | Value | Position | Option | Term


class Message(str):
    """The text of an error or a warning, joined from `parts`.

    The parts survive `+`, pickling and use in another Message, but not an f-string.
    """

    parts: tuple[Part, ...]

    def __new__(cls, *parts: Part) -> Self:
        message = super().__new__(cls, "".join(map(str, parts)))
        message.parts = tuple(inner for part in parts for inner in getattr(part, "parts", [part]))
        return message

    def __add__(self, other: str) -> "Message":
        return Message(self, other)

    def __radd__(self, other: str) -> "Message":
        return Message(other, self)


def entry_of(name: str, key: Position | Value) -> Message:
    """One entry of a list or a dict."""
    return Message(Option(name), Term("[", r="[["), key, Term("]", r="]]"))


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
    quoted = [repr(_unboxed(name)) for name in names]
    rest = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def _plain(value: Any) -> Any:
    """A short copy of `value`, of types that can be pickled and that R has too."""
    value = _unboxed(value)
    if isinstance(value, str | os.PathLike):
        return str(value)
    if value is None or type(value) in (bool, int, float, Term):
        return value
    if type(value) in (list, tuple):
        rest = [Term("...")] if len(value) > MAX_ENTRIES_SHOWN else []
        return type(value)([*map(_plain, value[:MAX_ENTRIES_SHOWN]), *rest])
    if type(value) is dict and len(value) <= MAX_ENTRIES_SHOWN:
        return {_plain(key): _plain(entry) for key, entry in value.items()}
    return Term(reprlib.Repr(maxother=80).repr(value))


def _unboxed(value: Any) -> Any:
    """A NumPy scalar as Python's. The command imports this module before it may load NumPy."""
    return value.item() if getattr(value, "shape", None) == () else value
