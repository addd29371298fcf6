"""Colours that stay apart under colour blindness, and names that fit in a picture."""

import textwrap
from collections.abc import Iterable
from itertools import takewhile
from typing import Any

# Six of Okabe and Ito's. The rest were added one by one, each as far in CIELAB from those before
# it as could be, under the worst of normal vision, protanopia, deuteranopia and tritanopia.
CLUSTER_COLOURS = (
    *("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#554411", "#9977FF"),
    *("#EE2255", "#99DD66", "#990088", "#663344", "#FFBB99", "#0044AA", "#AA9944", "#00DDEE"),
    *("#994433", "#AA2266", "#00CC77", "#DDCC44", "#8899FF", "#FF66CC", "#006666", "#DD6677"),
    *("#885500", "#559911", "#8877AA", "#557755", "#990011", "#88BB99", "#DD0088", "#BB55CC"),
    *("#FF8866", "#EE99FF", "#1166EE", "#772266", "#554488", "#661199", "#DDAACC", "#AA2244"),
)
STATE_COLOURS = {"MERGE": "#77AADD", "ORBIT": "#E69F00", "ESCAPE": "#222222"}
STATE_NAMES = {"MERGE": "MERGE (core)", "ORBIT": "ORBIT (boundary)", "ESCAPE": "ESCAPE (outlier)"}
LINE_COLOUR, MARK_COLOUR, MISSING_COLOUR = "#0072B2", "#D55E00", "#D9D9D9"
LEVEL_COLOURS, OVERLAP_COLOURS, SHARE_COLOURS = "viridis", "Oranges_r", "Blues"

LONGEST_NAME = 30
FONT_SIZE = 9
# Otherwise matplotlib reads a name with two dollar signs as a formula.
PLAIN_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False, "fontsize": FONT_SIZE}


def printable(name: Any) -> str:
    """A name on one line, with control characters spelt out."""
    whole = int(name) if isinstance(name, float) and name.is_integer() else name
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in str(whole))


def wrapped(text: str) -> str:
    """An axis title on as many lines as it needs."""
    return textwrap.fill(printable(text), 36)


def short_names(names: Iterable[Any]) -> list[str]:
    """Long names lose the start and end that they all share, and then their middle."""
    texts = [printable(name) for name in names]
    long = {text for text in texts if len(text) > LONGEST_NAME}
    start = end = 0
    if len(long) > 1:  # a few shared letters stay, so that "patient_01" does not become "1"
        start = max(_n_shared(long) - LONGEST_NAME // 3, 0)
        end = max(_n_shared(text[::-1] for text in long) - LONGEST_NAME // 3, 0)

    def shorten(text: str) -> str:
        if start > 1:
            text = f"…{text[start:]}"
        if end > 1 and len(text) > LONGEST_NAME:
            text = f"{text[: max(len(text) - end, LONGEST_NAME - 1)]}…"
        half = LONGEST_NAME // 2
        return text if len(text) <= LONGEST_NAME else f"{text[: half - 1]}…{text[-half:]}"

    return [shorten(text) if text in long else text for text in texts]


def _n_shared(texts: Iterable[str]) -> int:
    """How many first letters all `texts` share."""
    return len([*takewhile(lambda letters: len(set(letters)) == 1, zip(*texts, strict=False))])
