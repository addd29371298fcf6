"""What an FCS file says of itself, checked against its size before its events are read."""

import math
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import numpy as np

from clustertrust._utils.messages import Message, Option, message_of
from clustertrust._utils.options import check_choice, check_count
from clustertrust._utils.progress import progress
from clustertrust.io.fcs import lmd
from clustertrust.io.fcs.keywords import number_in
from clustertrust.io.fcs.listing import Paths, list_files
from clustertrust.io.fcs.segments import DataSet, fitting_starts, read_data_sets

MAX_CHANNELS = 2_000
MAX_DATA_SETS = 2_000
OFFSETS = ("header", "text")
COPIED_DATA_SET = "CLUSTERTRUST_DATASET"  # in a copy: which of its original's data sets it holds

# For each $DATATYPE, NumPy's letter and the widths in bits that it may have.
_STORAGE = {"I": ("u", (8, 16, 24, 32, 64)), "F": ("f", (32,)), "D": ("f", (64,))}
_BYTE_ORDERS = {"1,2,3,4": "<", "1,2": "<", "4,3,2,1": ">", "2,1": ">"}
_PROBED_EVENTS = 256


@dataclass(frozen=True)
class Channel:
    """One parameter's names, storage and scale."""

    detector: str  # $PnN
    stain: str  # $PnS, or empty
    kind: str  # "u" for whole numbers, "f" for floats
    width: int  # in bytes
    limit: float  # $PnR; for floats, 0 if it is unknown
    decades: float  # of a logarithmic amplifier; 0 for a linear one
    unit: float  # the value of a stored 1, or on a logarithmic scale of a stored 0
    fault: str = ""  # why the scale is unknown, which matters only if the channel is used

    @property
    def name(self) -> str:
        return self.stain or self.detector


@dataclass(frozen=True)
class FcsFile:
    """One data set of a file whose header and size agree."""

    path: Path
    sample: str
    version: str
    n_events: int
    channels: tuple[Channel, ...]
    byte_order: str
    data_start: int
    keywords: dict[str, str]  # by plain name
    spelt_keywords: dict[str, str]
    delimiter: str
    dataset: int | None = None  # as chosen, from 1. With no choice, this is the first.
    dataset_sizes: tuple[int, ...] = ()  # the events in each of the file's data sets
    repeats_events: bool = False  # whether those are the same events, as in an LMD file
    offsets: str | None = None  # which of OFFSETS was followed, where the two differ

    @property
    def event_bytes(self) -> int:
        return sum(channel.width for channel in self.channels)


def check_files(
    paths: Paths, *, dataset: int | None = None, offsets: str | None = None
) -> list[FcsFile]:
    """Every file's header, or an error that names the first bad file.

    `dataset` and `offsets` are as for `read_fcs`.
    """
    dataset = None if dataset is None else check_count("dataset", dataset)
    check_choice("offsets", offsets, (None, *OFFSETS))
    listed = progress(list_files(paths).items(), "Checking files")
    return [read_header(path, sample, dataset, offsets) for sample, path in listed]


def read_header(
    path: Path, sample: str, dataset: int | None = None, offsets: str | None = None
) -> FcsFile:
    """One file's header. The time and memory that it takes do not depend on what it claims."""
    try:
        data_sets = list(islice(read_data_sets(path), MAX_DATA_SETS))
        sizes = tuple(int(number_in(each.keywords.get("tot"))) for each in data_sets)
        repeats = len(data_sets) == 2 and lmd.holds_same_events(*data_sets)
        if repeats:
            data_sets[1] = lmd.complete(data_sets[1], data_sets[0])
        file = _describe(path, sample, _choose(data_sets, dataset), offsets)
        return replace(file, dataset=dataset, dataset_sizes=sizes, repeats_events=repeats)
    except KeyError as error:
        reason = f"it lacks the keyword ${error.args[0].upper()}"
    except ValueError as error:
        reason = message_of(error)
    raise ValueError(Message(f"Cannot read {path}: ", reason, "."))


def _choose(data_sets: list[DataSet], dataset: int | None) -> DataSet:
    if dataset is None or data_sets[0].keywords.get(COPIED_DATA_SET.lower()) == str(dataset):
        return data_sets[0]
    if dataset > len(data_sets):
        held = f"{len(data_sets)} data set{'s' * (len(data_sets) > 1)}"
        raise ValueError(Message(f"it has {held}, too few for ", Option("dataset", dataset)))
    return data_sets[dataset - 1]


def _describe(path: Path, sample: str, data_set: DataSet, offsets: str | None) -> FcsFile:
    keywords = data_set.keywords
    if keywords.get("mode", "L").upper() not in ("L", ""):
        raise ValueError("it holds histograms, and not a list of events")
    byte_order = _BYTE_ORDERS.get(keywords["byteord"].replace(" ", ""))
    if byte_order is None:
        raise ValueError(f"its $BYTEORD, {keywords['byteord']!r}, is not supported")
    n_events, n_channels = _count(keywords, "tot"), _count(keywords, "par")
    if not 1 <= n_channels <= MAX_CHANNELS:
        raise ValueError(f"$PAR gives {n_channels:,} channels, outside 1 to {MAX_CHANNELS:,}")
    file = FcsFile(
        path=path,
        sample=sample,
        version=data_set.version,
        n_events=n_events,
        channels=tuple(_channel(keywords, number) for number in range(1, n_channels + 1)),
        byte_order=byte_order,
        data_start=0,
        keywords=keywords,
        spelt_keywords=data_set.spelt_keywords,
        delimiter=data_set.delimiter,
    )
    return _without_stale_logarithms(_locate_data(file, data_set, offsets))


def _count(keywords: dict[str, str], name: str) -> int:
    number = number_in(keywords[name], -1)
    if number < 0 or number != int(number):
        raise ValueError(f"its header is damaged: ${name.upper()} holds {keywords[name][:40]!r}")
    return int(number)


def _channel(keywords: dict[str, str], number: int) -> Channel:
    """Junk in an optional keyword counts as its absence. In many, instruments write 0 for 1."""
    prefix = f"p{number}"
    data_type = keywords.get(f"{prefix}datatype", keywords["datatype"]).upper()
    if data_type not in _STORAGE:
        raise ValueError(f"its $DATATYPE, {data_type!r}, is not supported")
    kind, widths = _STORAGE[data_type]
    bits = _count(keywords, f"{prefix}b")
    if bits not in widths:
        raise ValueError(f"$P{number}B gives {bits} bits, which type {data_type} cannot have")
    detector = keywords.get(f"{prefix}n") or f"P{number}"
    limit = max(number_in(keywords.get(f"{prefix}r")), 0)
    decades_text, _, unit_text = (keywords.get(f"{prefix}e") or "0").partition(",")
    decades, fault = number_in(decades_text, math.nan), ""
    if decades and not (0 < decades <= 30 and limit >= 1):
        decades = 0
        fault = f"$P{number}R and $P{number}E describe no possible scale" if kind == "u" else ""
    if decades:
        unit = number_in(unit_text) or 1
    elif detector.lower() == "time":
        unit = number_in(keywords.get("timestep")) or 1
    else:
        unit = 1 / (number_in(keywords.get(f"{prefix}g")) or 1)
    if kind == "u" and limit < 1:
        limit = 2.0**bits
    stain = keywords.get(f"{prefix}s", "")
    return Channel(detector, stain, kind, bits // 8, limit, decades, unit, fault)


def _locate_data(file: FcsFile, data_set: DataSet, offsets: str | None) -> FcsFile:
    """HEADER and TEXT each say where DATA starts, unless the file is old or large."""
    starts = fitting_starts(data_set, file.n_events * file.event_bytes, file.path.stat().st_size)
    if len(set(starts.values())) == 1:
        return replace(file, data_start=min(starts.values()))
    readings = {
        source: replace(file, data_start=start, offsets=source) for source, start in starts.items()
    }
    if offsets is not None:
        return readings[offsets]
    sound = [reading for reading in readings.values() if _look_measured(_first_floats(reading))]
    if len(sound) == 1:
        return sound[0]
    raise ValueError(
        Message(
            f"its offsets contradict each other. HEADER starts the events at byte "
            f"{starts['header']:,} and TEXT at {starts['text']:,}, and both fit. Try ",
            *(Option("offsets", "header"), " and ", Option("offsets", "text")),
            ", and keep the one whose values look right",
        )
    )


@np.errstate(invalid="ignore")
def _look_measured(values: np.ndarray) -> bool:
    """Floats that are read from the wrong byte have random exponents: most are absurd."""
    sizes = np.abs(values[values != 0])
    return np.count_nonzero((sizes > 1e-10) & (sizes < 1e10)) >= 0.9 * sizes.size


@np.errstate(invalid="ignore")
def _without_stale_logarithms(file: FcsFile) -> FcsFile:
    """Floats are linear, whatever $PnE an export has kept, unless they are channel numbers."""
    if not any(channel.kind == "f" and channel.decades for channel in file.channels):
        return file
    channels = list(file.channels)
    for column, (channel, values) in enumerate(zip(channels, _first_floats(file).T, strict=True)):
        are_steps = (values == np.rint(values)) & (values >= 0) & (values <= channel.limit)
        if channel.kind == "f" and channel.decades and not (values.size and are_steps.all()):
            channels[column] = replace(channel, decades=0, unit=1)
    return replace(file, channels=tuple(channels))


@np.errstate(invalid="ignore")
def _first_floats(file: FcsFile) -> np.ndarray:
    """The first events, with zeros in the channels that do not hold floats."""
    formats = [
        f"{file.byte_order}f{channel.width}" if channel.kind == "f" else f"V{channel.width}"
        for channel in file.channels
    ]
    count = min(file.n_events, _PROBED_EVENTS)
    events = np.fromfile(file.path, [("", each) for each in formats], count, offset=file.data_start)
    values = np.zeros((count, len(formats)))
    for column, channel in enumerate(file.channels):
        if channel.kind == "f":
            values[:, column] = events[f"f{column}"]
    return values
