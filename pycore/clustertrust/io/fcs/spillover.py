"""Which spillover matrix each file needs, so that all end up compensated alike."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from clustertrust._utils.markers import marker_key
from clustertrust._utils.messages import Message, Option, name_list, warn
from clustertrust.io.fcs.channel_names import detector_key, uncompensated
from clustertrust.io.fcs.header import FcsFile
from clustertrust.io.fcs.roles import is_mass_cytometry, spectral_detectors, unmixed_columns
from clustertrust.preprocessing.compensation import Compensation
from clustertrust.preprocessing.recipe import ALL, ANY, NONE, Spillover

AVAILABLE = "available"  # as `compensate`: each file's own matrix, if it has one, with no checks

_SPECTRAL_CYTOMETER = re.compile("aurora|northern lights|id7000|sp6800|sa3800|discover", re.I)


@dataclass(frozen=True)
class Decision:
    """What is done about one file's spillover."""

    compensation: Compensation | None
    is_compensated: bool | None  # once it is read; None where nothing can tell
    account: str  # for the user


def decide(
    file: FcsFile,
    probe: np.ndarray,
    compensate: bool | str,
    given: Spillover,
    *,
    is_transformed: bool,
) -> Decision:
    """The `given` matrix if it has channels, else the file's own, unless that is done already."""
    is_exported = bool(_exported(file))
    is_unmixed = bool(unmixed_columns(file)) or (
        bool(_SPECTRAL_CYTOMETER.search(file.keywords.get("cyt", "")))
        and not spectral_detectors(file)
    )
    came_done = is_exported or is_unmixed
    # Spillover is linear, so a matrix left in a transformed file no longer applies.
    if is_transformed or not len(probe):
        return Decision(None, came_done or None, "none, since no linear values are stored")
    if not compensate:
        return Decision(None, came_done, "none, as asked")
    try:
        compensation = _given(file, given) if given["channels"] else _own(file)
    except ValueError as error:
        whose = "given spillover matrix to" if given["channels"] else "spillover matrix of"
        raise ValueError(
            Message(
                f"Cannot apply the {whose} {file.path}: {error}. Pass ",
                Option("compensate", False),
                " to read the file without it, or give another matrix.",
            )
        ) from None
    if compensation is None and came_done:
        return Decision(None, True, "done before the file was saved")
    if compensation is None:
        # An identity that the user gives is their word that the values need nothing.
        return Decision(
            None, bool(given["channels"]), "none, since no spillover matrix calls for any"
        )
    if given["channels"]:
        return Decision(compensation, True, "the given spillover matrix")
    if compensate != AVAILABLE and compensation.is_done_in(probe):
        return Decision(None, True, _NOTICED)
    return Decision(compensation, True, "its own spillover matrix")


_NOTICED = "done before the file was saved, as its values show"


def check_alike(
    files: Sequence[FcsFile], decisions: Sequence[Decision], expected: str, compensate: bool | str
) -> str:
    """Refuse to mix compensated files with others, or with a recipe's. Returns which they are."""
    if compensate == AVAILABLE:
        return ANY

    def names(is_compensated: bool) -> list[str]:
        pairs = zip(files, decisions, strict=True)
        return [file.path.name for file, each in pairs if each.is_compensated is is_compensated]

    noticed = [f.path.name for f, d in zip(files, decisions, strict=True) if d.account == _NOTICED]
    if noticed:
        warn(
            Message(
                f"The values of {name_list(noticed, most=5)} lack the spillover that their matrix "
                "describes, so they were taken as compensated already. To apply it anyway, pass ",
                Option("compensate", AVAILABLE),
                ".",
            )
        )
    done, undone = names(True), names(False)
    anyway = Message(
        " If their values are alike as they are, pass ", Option("compensate", AVAILABLE), "."
    )
    if done and undone and not compensate:
        warn(
            f"{name_list(done, most=5)} came compensated and {name_list(undone, most=5)} did not, "
            "so their values cannot be compared."
        )
        return ANY
    if undone and compensate and (done or expected == ALL):
        others = name_list(done, most=3) if done else "the recipe's files"
        raise ValueError(
            Message(
                f"There is no spillover matrix in {name_list(undone, most=5)}, which would stay "
                f"uncompensated beside the compensated values of {others}. Give a matrix with ",
                Option("compensate"),
                ".",
                anyway,
            )
        )
    if done and compensate and expected == NONE and not all(map(is_mass_cytometry, files)):
        raise ValueError(
            Message(
                f"The recipe's files had no spillover matrix, and {name_list(done, most=5)} would "
                "be compensated. If the recipe's files were uncompensated, pass ",
                Option("compensate", False),
                ". If they came compensated, pass ",
                Option("compensate", AVAILABLE),
                ".",
            )
        )
    return ALL if done else NONE if undone else expected


def _exported(file: FcsFile) -> set[str]:
    """The detectors that FlowJo has compensated."""
    detectors = (channel.detector for channel in file.channels)
    return {detector_key(name) for name in detectors if uncompensated(name) != name}


def _own(file: FcsFile) -> Compensation | None:
    text = file.keywords.get("spillover") or file.keywords.get("spill") or "0"
    count, *fields = (field.strip() for field in text.rstrip(", ").split(","))
    size = int(count)
    if size < 0 or len(fields) != size + size**2:
        raise ValueError(f"{len(fields):,} entries are not the names and values of {size} channels")
    names, matrix = fields[:size], np.array(fields[size:], np.float64).reshape(size, size)
    # An imaging sorter pads its unmixing matrix with zeros to store it here.
    if unmixed_columns(file) and not matrix.any(axis=1).all():
        return None
    return _compensation(file, names, matrix)


def _given(file: FcsFile, given: Spillover) -> Compensation | None:
    names = given["channels"]
    return _compensation(file, names, np.reshape(given["values"], (len(names), len(names))))


def _compensation(file: FcsFile, names: list[str], matrix: np.ndarray) -> Compensation | None:
    if np.array_equal(matrix, np.eye(len(names))) or _exported(file) & {*map(detector_key, names)}:
        return None
    return Compensation.of(_columns(file, names), matrix)


def _columns(file: FcsFile, names: list[str]) -> list[int]:
    """The standard asks for detector names. Instruments and people also give stains or numbers."""
    detectors = [marker_key(channel.detector) for channel in file.channels]
    stains = [marker_key(channel.name) for channel in file.channels]
    numbers = [str(number) for number in range(1, len(detectors) + 1)]
    areas = [marker_key(channel.detector.removesuffix("-A")) for channel in file.channels]
    for wanted in (list(map(marker_key, names)), list(map(detector_key, names))):
        for keys in (detectors, stains, numbers, areas):
            if len(set(wanted)) == len(wanted) and all(keys.count(key) == 1 for key in wanted):
                return [keys.index(key) for key in wanted]
    unmatched = [name for name in names if detectors.count(marker_key(name)) != 1] or names
    raise ValueError(f"the names {name_list(unmatched)} do not each match one channel")
