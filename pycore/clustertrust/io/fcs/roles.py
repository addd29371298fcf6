"""What each channel of a file measures, judged by its names, its keywords and its values.

To drop a stained antigen is far worse than to keep a dull channel. So a short word such as DNA,
LD or PI counts only where the rest of the name is explained too, and any doubt makes a marker.
"""

import re
from collections import defaultdict
from enum import StrEnum

import numpy as np

from clustertrust._utils.markers import marker_key
from clustertrust.io.fcs.channel_names import (
    detector_key,
    isotope,
    pulse,
    uncompensated,
    without_metal,
    without_tags,
    words,
)
from clustertrust.io.fcs.header import Channel, FcsFile
from clustertrust.io.fcs.sources import count_measured


class Role(StrEnum):
    """What a channel measures. The value is the reason that is given for leaving it out."""

    MARKER = "marker"
    DUMP = "dump"  # a viability dye that shares its channel with named antibodies
    TIME = "time"
    FORWARD_SCATTER = "forward scatter"
    SIDE_SCATTER = "side scatter"
    EVENT_LENGTH = "event length"
    GAUSSIAN = "Gaussian parameter"  # Center, Offset, Width and Residual of a mass cytometer
    DNA = "DNA"
    VIABILITY = "viability"
    BEAD = "bead"
    BARCODE = "barcode"
    BACKGROUND = "background"
    UNSTAINED = "unstained"
    AUTOFLUORESCENCE = "autofluorescence"
    PULSE = "another measure of the same pulse"
    UNCOMPENSATED = "uncompensated copy"
    RAW_DETECTOR = "detector before unmixing"
    IMAGE = "image feature"
    INSTRUMENT = "instrument record"
    RESULT = "earlier result"

    @property
    def is_marker(self) -> bool:
        """Whether such a channel is clustered by default."""
        return self in (Role.MARKER, Role.DUMP)

    @property
    def is_copy(self) -> bool:
        """Whether another channel of the file holds the same stain in a better form."""
        return self in (Role.PULSE, Role.UNCOMPENSATED)


# FCS 3.2's $PnTYPE. All patterns from here on see a name's `words`.
_ROLES_BY_TYPE = {
    "time": Role.TIME,
    "forward scatter": Role.FORWARD_SCATTER,
    "side scatter": Role.SIDE_SCATTER,
    "electronic volume": Role.INSTRUMENT,
    "index": Role.INSTRUMENT,
    "classification": Role.RESULT,
}
_SCATTER_END = r"\d{0,2}([ahw]|area|height|width)?\b"
_BECKMAN_END = r"(0?\d)?( ?(lin|log|int|peak|tof|[ahw]|area|height|width))*$"
_ROLES_BY_EITHER_NAME = {
    Role.IMAGE: (
        r"^(size|eccentricity|diffusivity|correlation|(max|total) intensity|delta com|cent(er|re) "
        r"of mass|(radial|(long|short) axis) moment|aspect ratio)\b|^light ?loss|^imgb\d"
    ),
    Role.TIME: r"^(time|hdr t|t[lm]sw)\b|^timestamp",
    Role.FORWARD_SCATTER: rf"\b(uv|[vbry])?fsc{_SCATTER_END}|^fs{_BECKMAN_END}|forward ?scatter",
    Role.SIDE_SCATTER: (
        rf"\b(uv|[vbry])?[sb]sc{_SCATTER_END}|^ss{_BECKMAN_END}|(side|back) ?scatter|^scatter$"
    ),
    Role.EVENT_LENGTH: r"^(event|cell) ?length$",
    Role.GAUSSIAN: r"^(center|offset|width|residual|amplitude)$",
    Role.INSTRUMENT: (
        r"^hdr [a-z]{1,2}$|^(saturated|saturation|doublet|merged|waveform ?present|delta ?time|"
        r"event ?info|drop ?(id|phase)|(trigger )?pulse ?width|(spectral ?)?event ?width\w*|"
        r"(roi|classifier) ?bits.*|(tray|plate ?location) ?[xy]|well|phase ?offset|"
        r"sort( ?(result|enable|decision|index|region|word|destination).*)?)$"
    ),
    Role.RESULT: (
        r"^((true|manual|gate|cell|original|orig|meta|omiq) ?)?(cluster(ing)?|state|confidence|"
        r"label|population|sample|file|event|batch|gate|filter|cell ?type|original|"
        r"cell|barcode(?= ?id)|bc(?= ?id))s? ?(ids?|index|number|num|no|name|old)?( ?\d+)?$"
        r"|^(individual|patient|donor|condition)( ?id)?$|^(pca ?\d+|leiden|louvain)$"
        r"|\b((t|bh|opt|vi|fit) ?sne|umap|r?phenograph|flowsom|fsom|k ?means|"
        r"x ?shift|trimap|pacmap|phate|embedsom|peacoqc|flowai|(meta ?)?cluster ?ids?|"
        r"metacluster(ing|s)?|pseudotime|mahalanobis|bead ?dist|(bc )?separation dist)"
        r"([xy]|\d+)?\b"
    ),
}
# Names that leave no doubt, whatever the vendor's words around them.
_SURE_VIABILITY = re.compile(
    r"live ?(or |and )?dead|dead ?live|viab|viakrome|viobility|zombie|ghost ?dye|sytox|cisplatin|"
    r"propidium|vivid|phantom ?dye|live ?or ?dye|fixable (aqua|violet|blue|near|nir)|"
    r"\b(7 ?aad|draq ?7|fv[sd] ?\d*|cis ?pt|to ?pro ?3|helix ?np|l d|dcm)\b"
)
_ROLES_BY_SURE_NAME = {
    Role.BARCODE: r"\bbarcod",
    Role.DNA: r"intercalator|iridium|hoechst|draq ?5|dye ?cycle|fx ?cycle",
    Role.AUTOFLUORESCENCE: r"\bauto ?fl",
}
_ANTIGEN = re.compile(
    r"\b(cd ?\d|hla|tcr|ig[adegm]\b|ly ?6|ter ?119|b220|nk1|gr ?1|f4 80|epcam|"
    r"c[cx]+r ?\d|siglec|annexin|caspase|bdca|fc[eg])"
)
# Names that count only if nothing else is left but `_FILLER`.
_ROLES_BY_WHOLE_NAME = {
    Role.VIABILITY: r"live|dead|via|ld(aqua|blue|nir|violet)?|ghost|dapi|aqua|pi|amine",
    Role.DNA: r"dna ?[12]?|(ir )?cell id( ir)?|ir dna|dna ir",
    Role.BEAD: r"(eq ?[46]? ?|count(ing)? )?beads? ?\d?|eq ?[46]?",
    Role.BARCODE: r"((cd ?45|b2m|cd ?298) )?(m?bc|mcb|fcb) ?\d{0,3}( cd ?45)?",
    Role.BACKGROUND: r"(\d{3} ?)?(bckg|bkg|background|environ)( ?\d{3}(di)?)?",
    Role.UNSTAINED: r"(empty|blank|unused|unstained|open|none|not used|no stain) ?\d{0,2}",
    Role.AUTOFLUORESCENCE: r"af( colou?r)? ?[1-5]?",
}
_FILLER = re.compile(
    r"\b(dump|lin|lineage|and|cells?(?! id)|dye|stain|marker|channel|content|fix|fixable|norm|"
    r"near ir|nir|far|uv|violet|blue|green|yellow|orange|red|(?<!^)aqua|[1-8]\d\d)\b"
)
# What an isotope is used for when no antibody is named beside it.
_ROLES_BY_ELEMENT = {"ir": Role.DNA, "ce": Role.BEAD, "pd": Role.BARCODE}
_ROLES_BY_ELEMENT |= dict.fromkeys(["pt", "rh"], Role.VIABILITY)
_ROLES_BY_ELEMENT |= dict.fromkeys("ar kr sr sn i xe cs ba os pb".split(), Role.BACKGROUND)  # noqa: SIM905
# Instruments name some detectors after these dyes, whatever is measured in them.
_DETECTOR_DYES = re.compile(r"\b(dapi|7 ?aad|pi|propidium|hoechst|aqua)\b")
_SPECTRAL_DETECTOR = re.compile(r"((uv|v|b|yg|r)\d{1,2}( \d{3})?|(\d{3} ?)?ch ?\d{1,2})( [ahwt])?")
_MASS_CYTOMETER = re.compile("cytof|helios|dvs ?sciences|fluidigm", re.IGNORECASE)
_MASS_DETECTOR = re.compile(r"[A-Z][a-z]?\d{2,3}\)?D[id]$")

# Conventional instruments with detectors named V1, B2 and so on have up to 14 of them.
MIN_SPECTRAL_DETECTORS = 16
# 99.5% of an unused isotope's counts stay below this, which is two cofactors.
MAX_UNSTAINED_COUNT = 10


def find_roles(file: FcsFile, probe: np.ndarray) -> list[Role]:
    """Each channel's role. `probe` holds some events' linear values, or has no rows."""
    is_mass = is_mass_cytometry(file)
    roles = [_role(file, column, is_mass) for column in range(count_measured(file))]
    roles += [Role.RESULT] * (len(file.channels) - len(roles))
    markers = [column for column, role in enumerate(roles) if role.is_marker]
    has_antigens = any(_is_named(file.channels[column]) for column in markers)
    for column, channel in enumerate(file.channels):
        # Where nothing is named, the lack of an antigen's name says nothing.
        if not has_antigens and _may_hold_antibody(channel, roles[column]):
            roles[column] = Role.MARKER
    for find, role in (
        (_raw_detectors, Role.RAW_DETECTOR),
        (_lesser_measures, Role.PULSE),
        (_uncompensated_copies, Role.UNCOMPENSATED),
    ):
        for column in find(file):
            if roles[column] not in (*_ROLES_BY_EITHER_NAME, Role.RAW_DETECTOR):
                roles[column] = role
    if len(probe):
        markers = [column for column, role in enumerate(roles) if role.is_marker]
        for column in _numberings(file, probe, markers):
            roles[column] = Role.RESULT
        for column in _unused_isotopes(file, probe, markers) if is_mass and has_antigens else ():
            roles[column] = Role.UNSTAINED
    return roles


def is_mass_cytometry(file: FcsFile) -> bool:
    """Whether the instrument's name, or the isotopes in its channels' names, say so."""
    if _MASS_CYTOMETER.search(file.keywords.get("cyt", "")):
        return True
    if any(_MASS_DETECTOR.search(channel.detector) for channel in file.channels):
        return True
    tags = [isotope(channel.detector) or isotope(channel.stain) for channel in file.channels]
    return sum(tag is not None and tag[0] != "cd" for tag in tags) >= 2


def unmixed_columns(file: FcsFile) -> list[int]:
    """The channels that a spectral instrument's keywords call unmixed."""
    listed = file.keywords.get("bdspectral unmixed", "").split(",")
    return [
        column
        for column, channel in enumerate(file.channels)
        if _keyword(file, column, "type") == "unmixed fluorescence"
        or channel.detector in map(str.strip, listed)
    ]


def spectral_detectors(file: FcsFile) -> list[int]:
    """The unnamed detectors of a spectral instrument, or none for any other instrument."""
    columns = [
        column
        for column, channel in enumerate(file.channels)
        if not _is_named(channel) and _SPECTRAL_DETECTOR.fullmatch(words(channel.detector))
    ]
    n_detectors = len({pulse(file.channels[column].detector)[0] for column in columns})
    is_declared = any(_keyword(file, column, "type") == "raw fluorescence" for column in columns)
    is_spectral = is_declared or n_detectors >= MIN_SPECTRAL_DETECTORS or unmixed_columns(file)
    return columns if is_spectral else []


def _keyword(file: FcsFile, column: int, name: str) -> str:
    return words(file.keywords.get(f"p{column + 1}{name}", ""))


def _is_named(channel: Channel) -> bool:
    """Whether the channel's name says more than its detector, dye or metal."""
    if isotope(channel.name):
        return bool(words(without_metal(channel.name)))
    is_own = detector_key(channel.name) != detector_key(channel.detector)
    return bool(
        words(without_tags(channel.name)) if is_own else _ANTIGEN.search(words(channel.name))
    )


def _role(file: FcsFile, column: int, is_mass: bool) -> Role:
    channel = file.channels[column]
    if _keyword(file, column, "feature") not in ("", "area", "height", "width"):
        return Role.IMAGE
    if role := _ROLES_BY_TYPE.get(_keyword(file, column, "type")):
        return role
    detector, name = (words(uncompensated(text)) for text in (channel.detector, channel.name))
    for role, pattern in _ROLES_BY_EITHER_NAME.items():
        if re.search(pattern, detector) or (re.search(pattern, name) and not _ANTIGEN.search(name)):
            return Role.INSTRUMENT if role is Role.GAUSSIAN and not is_mass else role
    role = _stain_role(channel.name)
    # A detector called DAPI-A may well carry an antibody. One called Zombie NIR-A has that dye.
    is_dump = re.search(r"\b(dump|lin|lineage)\b", name)
    if role is Role.MARKER and is_dump and not _DETECTOR_DYES.search(detector):
        role = Role.DUMP if _SURE_VIABILITY.search(detector) else role
    return role


def _stain_role(stain: str) -> Role:
    name, rest = words(stain), words(without_tags(stain))
    if not name:
        return Role.UNSTAINED
    if (tag := isotope(stain)) and not rest:
        return _ROLES_BY_ELEMENT.get(tag[0], Role.MARKER)
    has_antigen = bool(_ANTIGEN.search(name))
    # Rhodium's intercalator enters only dead cells, and iridium's stains them all.
    if _SURE_VIABILITY.search(name) or (tag and tag[0] == "rh" and "intercalator" in name):
        return Role.DUMP if has_antigen else Role.VIABILITY
    for role, pattern in _ROLES_BY_SURE_NAME.items():
        if re.search(pattern, name) and (role is Role.BARCODE or not has_antigen):
            return role
    if has_antigen and re.search(r"\b(ld|dapi|dead)\b", name):
        return Role.DUMP
    rest = words(_FILLER.sub("", rest))
    for role, pattern in _ROLES_BY_WHOLE_NAME.items():
        if re.fullmatch(rf"({pattern})( ({pattern}))*", rest):
            return role
    return Role.MARKER


def _may_hold_antibody(channel: Channel, role: Role) -> bool:
    if role is Role.UNSTAINED:
        return not words(channel.name)
    is_stained = detector_key(channel.name) != detector_key(channel.detector)
    stem, measure = pulse(channel.detector)
    is_dye = role in (Role.VIABILITY, Role.DNA) and _DETECTOR_DYES.search(words(stem))
    return bool(is_dye and measure and not is_stained)


def _raw_detectors(file: FcsFile) -> list[int]:
    """Spectral detectors that come with the channels that were unmixed from them."""
    detectors, unmixed = spectral_detectors(file), unmixed_columns(file)
    if unmixed:
        raw = [
            column
            for column in range(len(file.channels))
            if _keyword(file, column, "type") == "raw fluorescence"
        ]
        return [column for column in {*detectors, *raw} if column not in unmixed]
    # A conventional instrument's named stains sit on detectors like the unnamed ones.
    has_dyes = any(
        _ANTIGEN.search(words(channel.name))
        and not _SPECTRAL_DETECTOR.fullmatch(words(channel.detector))
        for channel in file.channels
    )
    return detectors if has_dyes else []


def _lesser_measures(file: FcsFile) -> list[int]:
    """Widths, and all but the best of the channels that measure one detector's pulse."""
    by_detector, lesser = defaultdict(list), []
    for column, channel in enumerate(file.channels):
        detector = uncompensated(channel.detector)
        stem, measure = pulse(detector)
        measure = _keyword(file, column, "feature") or measure
        if measure == "width":
            lesser.append(column)
        elif stem != detector:
            # Analogue instruments name, amplify and compensate the height, and not the area.
            is_logarithmic = bool(channel.decades) or words(detector).endswith("log")
            is_compensated = detector != channel.detector
            rank = {"time to peak": 0, "height": 1}.get(str(measure), 2)
            merit = rank > 0, is_compensated, _is_named(channel), is_logarithmic, rank
            by_detector[marker_key(stem)].append((merit, column))
    for measures in by_detector.values():
        best = max(merit for merit, _ in measures)
        lesser += [column for merit, column in measures if merit < best]
    return lesser


def _uncompensated_copies(file: FcsFile) -> list[int]:
    detectors = [channel.detector for channel in file.channels]
    exported = {detector_key(name) for name in detectors if uncompensated(name) != name}
    return [column for column, name in enumerate(detectors) if marker_key(name) in exported]


def _numberings(file: FcsFile, probe: np.ndarray, markers: list[int]) -> list[int]:
    """Channels that no detector made, and that number clusters or events among fractional ones."""
    whole = [column for column in markers if (probe[:, column] % 1 == 0).all()]
    if len(whole) == len(markers):  # counts, which any antigen may have too
        return []

    def is_numbering(channel: Channel, values: np.ndarray) -> bool:
        name = channel.detector
        is_detector = without_tags(name) != name or re.match(r"fl ?\d", words(name))
        if is_detector or _is_named(channel) or values.min() < -1:
            return False
        distinct = np.unique(values)
        is_dense = 1 < len(distinct) <= len(values) / 5 and np.ptp(distinct) < 2 * len(distinct)
        return bool(is_dense or (np.diff(values) >= 0).all())

    return [column for column in whole if is_numbering(file.channels[column], probe[:, column])]


def _unused_isotopes(file: FcsFile, probe: np.ndarray, markers: list[int]) -> list[int]:
    """Isotopes with neither an antigen's name nor a signal, in a file of counts."""
    if not np.quantile(probe[:, markers], 0.999) > 2 * MAX_UNSTAINED_COUNT:  # or transformed
        return []
    return [
        column
        for column in markers
        if isotope(file.channels[column].name)
        and not _is_named(file.channels[column])
        and np.quantile(probe[:, column], 0.995) < MAX_UNSTAINED_COUNT
    ]
