"""Beckman Coulter's LMD files, which hold the same events twice.

The first data set is FCS 2.0: compensated, in 1,024 steps, with the stains and the date. The second
is FCS 3.0: uncompensated, at full resolution, and with little but the detectors' names.
"""

import re
from dataclasses import replace

from clustertrust.io.fcs.keywords import by_plain_name, number_in, plain_name
from clustertrust.io.fcs.segments import DataSet

_ABOUT_THE_SAMPLE = {"date", "btim", "etim", "cyt", "fil", "smno", "src", "op", "inst", "exp"}
_SCALE_WORDS = {"log", "lin", "int", "a"}


def holds_same_events(first: DataSet, second: DataSet) -> bool:
    """Whether a file's two data sets are such a pair."""
    counts = {number_in(each.keywords.get("tot")) for each in (first, second)}
    return first.version < "3" <= second.version and len(counts) == 1


def complete(second: DataSet, first: DataSet) -> DataSet:
    """The second data set, with the stains, spillover and sample keywords of the first."""
    borrowed = {
        name: value
        for name, value in first.spelt_keywords.items()
        if plain_name(name) in _ABOUT_THE_SAMPLE
    }
    stains = {
        _detector_key(detector): stain
        for number, detector in _detectors(first).items()
        if (stain := first.keywords.get(f"p{number}s", "")) not in ("", detector)
    }
    for number, detector in _detectors(second).items():
        if stain := stains.get(_detector_key(detector), ""):
            borrowed[f"$P{number}S"] = stain
    if "spill" not in second.keywords:
        borrowed["$SPILLOVER"] = _spillover(first, second)
    spelt = second.spelt_keywords | {
        name: value
        for name, value in borrowed.items()
        if value and not second.keywords.get(plain_name(name))
    }
    return replace(second, spelt_keywords=spelt, keywords=by_plain_name(spelt))


def _detectors(data_set: DataSet) -> dict[int, str]:
    return {
        int(match[1]): value
        for name, value in data_set.keywords.items()
        if (match := re.fullmatch(r"p(\d+)n", name))
    }


def _detector_key(detector: str) -> str:
    """The same for "FL1 INT LOG", "FL1 Lin", "FL1-A" and "FL1"."""
    words = re.findall(r"\w+", detector.lower())
    return " ".join(word for word in words if word not in _SCALE_WORDS)


def _spillover(first: DataSet, second: DataSet) -> str:
    """$DFCiTOj is the percentage of detector FLi that spills into FLj."""
    dyes = {
        match[1]: detector
        for detector in _detectors(second).values()
        if (match := re.fullmatch(r"fl(\d+)", _detector_key(detector)))
    }
    matrix = [
        1 if source == target else number_in(first.keywords.get(f"dfc{source}to{target}")) / 100
        for source in dyes
        for target in dyes
    ]
    if sum(map(bool, matrix)) == len(dyes):
        return ""
    return ",".join([str(len(dyes)), *dyes.values(), *(f"{share:g}" for share in matrix)])
