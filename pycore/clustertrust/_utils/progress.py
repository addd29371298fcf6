"""Progress bars for long work: shown in a terminal or notebook, silent in a pipe."""

import sys
from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

Item = TypeVar("Item")

QUIET_SECONDS = 2


def progress[Item](
    items: Iterable[Item], description: str, total: int | None = None
) -> Iterable[Item]:
    """Pass `items` through, with a bar once they have taken a while."""
    if not _someone_is_watching():
        return items
    return tqdm(items, description, total, leave=False, delay=QUIET_SECONDS)


def _someone_is_watching() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
