"""What a channel measures, judged by its names."""

import re

from clustertrust.io.fcs.header import Channel, FcsFile


def _word(choices: str) -> str:
    """One of `choices`, and not part of a longer word: DNA1, but not DNAM-1."""
    return f"(?<![a-z])({choices})(?![a-z])"


def _bare(metals: str) -> str:
    """An isotope with no antibody's name beside it: 191Ir, Ir191Di or (Ir191)Dd."""
    return rf"^(\d+ ?({metals})|({metals}) ?\d+)( ?d[id])?$"


# Patterns see lower-case names whose punctuation has become spaces.
_ROLES_BY_EITHER_NAME = {
    "time": r"^(time|hdr t)\b|^timestamp",
    "scatter": r"^(v|b|r|uv|violet )?(fsc|ssc|bsc|fs|ss)(\d|\b)|scatter|^light ?loss",
    "event length": r"^(event|cell) ?length$|\b(w|width)$|^(center|offset|residual|doublet)$",
}
# A detector called DAPI-A may well carry an antibody, so these go by the stain where there is one.
_ROLES_BY_NAME = {
    "DNA": _word(r"dna|intercalator|iridium|hoechst|draq ?5") + "|" + _bare("ir"),
    "bead": _word(r"beads?|bead ?dist|eq ?[46]") + "|" + _bare("ce"),
    "viability": "|".join(
        [
            _word(r"live|dead|live ?dead\w*|l ?d|viab\w*|viakrome|zombie\w*|ghost|sytox|fv[sd]"),
            _word(r"cisplatin|cis ?pt|dapi|7 ?aad|propidium|draq ?7|aqua"),
            r"^pi( [ah])?$",
            _bare("pt|rh"),
        ]
    ),
    "barcode": _word("barcodes?") + r"|\bbc ?\d+\b|" + _bare("pd"),
    "background": _word("bckg|background") + "|" + _bare("xe|ba|cs|pb|sn|i|ar"),
    "earlier result": (
        r"^(cluster|state|confidence|label|population|sample|file|event)( ?(id|number|num))?"
        r"( \d+)?$|^(t ?sne|umap|flowsom)"
    ),
}
_MASS_CYTOMETER = re.compile("cytof|helios|dvs ?sciences|fluidigm", re.IGNORECASE)
_MASS_DETECTOR = re.compile(r"[A-Z][a-z]?\d{2,3}\)?D[id]$")


def role(channel: Channel) -> str | None:
    """Why a channel is left out of a clustering, or None for a marker."""
    name, detector = (
        re.sub(r"[\W_]+", " ", text.lower()).strip() for text in (channel.name, channel.detector)
    )
    for purpose, pattern in _ROLES_BY_EITHER_NAME.items():
        if re.search(pattern, name) or re.search(pattern, detector):
            return purpose
    return next((each for each, text in _ROLES_BY_NAME.items() if re.search(text, name)), None)


def is_mass_cytometry(file: FcsFile) -> bool:
    """Whether the instrument's name, or those of its detectors, say so."""
    return bool(_MASS_CYTOMETER.search(file.keywords.get("cyt", ""))) or any(
        _MASS_DETECTOR.search(channel.detector) for channel in file.channels
    )
