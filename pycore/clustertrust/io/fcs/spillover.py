"""The compensation that a file's own spillover matrix calls for."""

import re
from dataclasses import dataclass

import numpy as np

from clustertrust._utils.markers import marker_key
from clustertrust._utils.messages import name_list
from clustertrust.io.fcs.header import FcsFile

MAX_CONDITION = 1e8  # past this, float32 values hold nothing that survives the inverse

_FLOWJO_PREFIX = re.compile("^(fj)?comp-", re.IGNORECASE)


@dataclass(frozen=True)
class Compensation:
    """`values[:, columns] @ inverse` gives those channels without their spillover."""

    columns: list[int]
    inverse: np.ndarray


def find_compensation(file: FcsFile) -> Compensation | None:
    """None when the file has no matrix, an identity, or channels that FlowJo has compensated."""
    text = file.keywords.get("spillover") or file.keywords.get("spill") or "0"
    try:
        return _compensation(file, text)
    except ValueError as error:
        raise ValueError(
            f"Cannot apply the spillover matrix of {file.path}: {error}. "
            "Pass compensate=False to read the file without it."
        ) from None


def _compensation(file: FcsFile, text: str) -> Compensation | None:
    count, *fields = (field.strip() for field in text.rstrip(", ").split(","))
    size = int(count)
    if size < 0 or len(fields) != size + size**2:
        raise ValueError(f"{len(fields):,} entries are not the names and values of {size} channels")
    names, matrix = fields[:size], np.array(fields[size:], np.float64).reshape(size, size)
    if np.array_equal(matrix, np.eye(size)):
        return None
    detectors = [channel.detector for channel in file.channels]
    exported = {
        marker_key(_FLOWJO_PREFIX.sub("", name)) for name in filter(_FLOWJO_PREFIX.match, detectors)
    }
    if exported & {marker_key(_FLOWJO_PREFIX.sub("", name)) for name in names}:
        return None
    columns = _columns(file, names)
    if not np.isfinite(matrix).all() or np.linalg.cond(matrix) > MAX_CONDITION:
        raise ValueError("it has no inverse")
    return Compensation(columns, np.linalg.inv(matrix))


def _columns(file: FcsFile, names: list[str]) -> list[int]:
    """The standard asks for detector names. Some instruments write stains or channel numbers."""
    wanted = list(map(marker_key, names))
    detectors = [marker_key(channel.detector) for channel in file.channels]
    stains = [marker_key(channel.name) for channel in file.channels]
    numbers = [str(number) for number in range(1, len(detectors) + 1)]
    for keys in (detectors, stains, numbers):
        if len(set(wanted)) == len(wanted) and all(keys.count(key) == 1 for key in wanted):
            return [keys.index(key) for key in wanted]
    unmatched = [name for name in names if detectors.count(marker_key(name)) != 1] or names
    raise ValueError(f"the names {name_list(unmatched)} do not each match one channel")
