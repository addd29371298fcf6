"""Progress bars for long work: shown in a terminal or notebook, silent in a pipe."""

import sys
from collections.abc import Iterable

from tqdm import tqdm

QUIET_SECONDS = 2


def progress[Item](
    items: Iterable[Item], description: str, total: int | None = None
) -> Iterable[Item]:
    """Pass `items` through, with a bar once they have taken a while."""
    if not _is_interactive():
        return items
    return tqdm(items, description, total, leave=False, delay=QUIET_SECONDS)


def _is_interactive() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
