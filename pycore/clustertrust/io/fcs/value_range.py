"""Whether a file was transformed before it was saved, judged by its keywords and its values."""

import re
from collections.abc import Sequence

import numpy as np

from clustertrust._utils.messages import Message, Option, name_list
from clustertrust.io.fcs.header import FcsFile
from clustertrust.io.fcs.roles import is_mass_cytometry
from clustertrust.preprocessing.untransformed import TRANSFORMED_LIMIT

DISPLAY_LIMIT = 5000  # FlowJo's biexponential scale ends at 4,096, and a few events pass its end
MOST_MARKERS = 0.75
WILD_SHARE = 0.001  # of the events may lie anywhere, and two always may
# How much further linear values reach above their median than below it. A bright marker with
# a negative majority passes 20, and the same marker on a display's scale stays below 6.
LINEAR_SKEW = 10
# Instruments whose linear scale ends here, such as the MACSQuant at 1,000, give dim files too.
SMALL_RANGES = (100, 10_000)

_REWRITTEN = re.compile(r"flowcore|^transformation$|^fj_|cytobank|omiq|^last_modifie")


def looks_transformed(
    file: FcsFile,
    probe: np.ndarray,
    panel: Sequence[int],
    columns: Sequence[int],
    *,
    must_be_sure: bool,
    by_maximum: bool = False,
) -> bool:
    """Whether the markers in `columns` are on a transformed scale.

    A dim marker of an untransformed file stays low too, so the file's whole `panel` has a say.
    Analysts often transform only the channels that they use, so the others need not all agree.
    `by_maximum` is the rule of format 1 recipes: the largest value decides, and no keyword does.
    """
    if not len(probe) or all(channel.kind == "u" for channel in file.channels):
        return False
    n_wild = 0 if by_maximum else min(max(2, int(WILD_SHARE * len(probe))), len(probe) // 10)
    sizes = np.ascontiguousarray(np.abs(probe).T)
    sizes.partition(-1 - n_wild)
    reach = sizes[:, -1 - n_wild]
    limit = TRANSFORMED_LIMIT
    if not by_maximum and _is_from_small_range_instrument(file, panel):
        return False
    if not by_maximum and _is_on_display_scale(file, probe, panel, reach):
        limit = DISPLAY_LIMIT
    low = reach < limit
    # Whole numbers are counts, or the zeros of an unused channel, and never a transform's result.
    fractional = (probe != np.rint(probe)).any(axis=0)
    voters = [column for column in panel if fractional[column] or not low[column]]
    if not voters or low[voters].mean() < MOST_MARKERS:
        return False
    high = [file.channels[column].name for column in columns if not low[column]]
    if high and must_be_sure:
        raise ValueError(
            Message(
                f"Cannot tell whether {file.path} is already transformed: most of its markers "
                f"stay below {limit:,}, but not {name_list(high)}. Leave those out with ",
                Option("markers"),
                ", or pass ",
                Option("transform", "arcsinh"),
                " or ",
                Option("transform", "none"),
                ".",
            )
        )
    return True


def _is_from_small_range_instrument(file: FcsFile, panel: Sequence[int]) -> bool:
    """Whether a flow cytometer with a small range wrote the file, and no program changed it."""
    keywords = file.keywords
    is_changed = keywords.get("originality", "").lower() == "datamodified"
    if not keywords.get("cyt") or is_changed or any(map(_REWRITTEN.search, keywords)):
        return False
    smallest, largest = SMALL_RANGES
    ranges = [file.channels[column].limit for column in panel]
    return smallest <= float(np.median(ranges)) <= largest and not is_mass_cytometry(file)


def _is_on_display_scale(
    file: FcsFile, probe: np.ndarray, panel: Sequence[int], reach: np.ndarray
) -> bool:
    """flowCore marks a file that it has transformed, but leaves the mark when it undoes that."""
    if file.keywords.get("transformation", "").lower() != "custom":
        return False
    bottom, middle, top = np.quantile(probe[:, panel], [0.005, 0.5, 0.995], axis=0)
    is_linear = (reach[panel] > DISPLAY_LIMIT) | (top - middle > LINEAR_SKEW * (middle - bottom))
    is_low = reach[panel] < TRANSFORMED_LIMIT
    return bool(is_linear.mean() <= 1 - MOST_MARKERS and is_low.mean() < MOST_MARKERS)
