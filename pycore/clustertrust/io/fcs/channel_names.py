"""The parts of a channel's name: antigen, metal or dye, pulse measure and mark of compensation."""

import re
import unicodedata
from functools import lru_cache

from clustertrust._utils.markers import marker_key

# The lightest and heaviest natural isotope of each element that a mass cytometer records.
_MASSES = {
    "ar": (36, 80), "kr": (78, 86), "sr": (84, 88), "y": (89, 89), "ru": (96, 104),
    "rh": (103, 103), "pd": (102, 110), "ag": (107, 109), "cd": (106, 116), "in": (113, 115),
    "sn": (112, 124), "te": (120, 130), "i": (127, 127), "xe": (124, 136), "cs": (133, 133),
    "ba": (130, 138), "la": (138, 139), "ce": (136, 142), "pr": (141, 141), "nd": (142, 150),
    "sm": (144, 154), "eu": (151, 153), "gd": (152, 160), "tb": (159, 159), "dy": (156, 164),
    "ho": (165, 165), "er": (162, 170), "tm": (169, 169), "yb": (168, 176), "lu": (175, 176),
    "ta": (181, 181), "os": (184, 192), "ir": (191, 193), "pt": (190, 198), "au": (197, 197),
    "pb": (204, 208), "bi": (209, 209),
}  # fmt: skip
_ISOTOPES = "|".join(
    # CD112 is an antigen, and Cd112 is cadmium.
    rf"(?:{masses})-?{element}|{'(?-i:Cd)' if element == 'cd' else element}-?(?:{masses})"
    for element, (lightest, heaviest) in _MASSES.items()
    for masses in ["|".join(map(str, range(lightest, heaviest + 1)))]
)
_METAL = re.compile(rf"(?<![a-z\d])\(?({_ISOTOPES})\)?(?:_?d[id])?(?![a-z\d])", re.IGNORECASE)
_DYE = re.compile(
    r"""(?<![a-z\d])(
        (bv|buv|bb|byg|rb|ry|af|ax|ef|cf|sb|qdot|alexa(\W?fluor)?|e?fluor|super\W?bright)\W?\d{3}
      | (pe|apc|percp)(\W?(cy\W?\d(\.?5)?|h7|texas\W?red|(r|cf|vio|fire|dazzle|ef)\W?\d{3}))?
      | fitc | ecd | pc[57](\.5)? | v(450|500) | amcyan | pac(ific)?\W?(blue|orange)
    )(?![a-z\d])""",
    re.IGNORECASE | re.VERBOSE,
)
_COMPENSATED = re.compile(r"(?:fj)?comp[-._](.+)|<(.+)>", re.IGNORECASE)
_PULSE = re.compile(
    r"(.+?)(?:[-._]([AHWT])|[-._ ](?i:(area|height|width|int|peak|tof)))?"
    r"(?:[-._ ]?(?:Lin|Log|LIN|LOG))?"
)
_MEASURES = {"a": "area", "int": "area", "h": "height", "peak": "height", "w": "width"}
_MEASURES |= {"tof": "width", "t": "time to peak"}
# Families whose members end in a letter: Granzyme-H is not the height of Granzyme-A.
_LETTERED = re.compile(r"hla|gr\w*zyme|gzm|grz|ly.?(6|49)|bcl|cyclin|cathepsin|vegf|ig", re.I)


# The files of a cohort repeat the same names.
@lru_cache(maxsize=4096)
def words(name: str) -> str:
    """The name in lower case, with one space for each run of punctuation."""
    return re.sub(r"[\W_]+", " ", unicodedata.normalize("NFKC", name).lower()).strip()


@lru_cache(maxsize=4096)
def isotope(name: str) -> tuple[str, int] | None:
    """The element, in lower case, and the mass in a name such as 170Er_CD3 or (Er170)Di."""
    if not (found := _METAL.search(name)):
        return None
    return re.sub(r"[\d-]", "", found[1]).lower(), int(re.sub(r"\D", "", found[1]))


@lru_cache(maxsize=4096)
def without_metal(name: str) -> str:
    """What is left of a name without its isotope, which may be nothing."""
    return _METAL.sub("", name).strip(" _-")


@lru_cache(maxsize=4096)
def without_tags(name: str) -> str:
    """What is left of a name without its isotope, dye, pulse measure and mark of compensation."""
    return _DYE.sub("", without_metal(pulse(uncompensated(name))[0])).strip(" _-:")


def uncompensated(detector: str) -> str:
    """FL1-A, for FlowJo's Comp-FL1-A, FJComp-FL1-A and <FL1-A>. Other names stay as they are."""
    found = _COMPENSATED.fullmatch(detector)
    return found[1] or found[2] if found else detector


def detector_key(detector: str) -> str:
    """What a detector's name shares with that of its compensated copy."""
    return marker_key(uncompensated(detector))


def pulse(name: str) -> tuple[str, str | None]:
    """The detector, and what is measured of its pulse: FITC-H is the height of FITC."""
    found = _PULSE.fullmatch(name)
    if not found or _LETTERED.fullmatch(found[1]):
        return name, None
    measure = (found[2] or found[3] or "").lower()
    return found[1], _MEASURES.get(measure, measure or None)
