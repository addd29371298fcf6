"""What an FCS file says of itself, checked against its size before any event is read."""

import io
import math
from dataclasses import dataclass
from pathlib import Path

from clustertrust._utils.progress import progress
from clustertrust.io.fcs.keywords import plain_name, split_keywords
from clustertrust.io.fcs.listing import Paths, list_files

HEADER_BYTES = 58
MAX_TEXT_BYTES = 8_000_000
MAX_CHANNELS = 2_000

# For each $DATATYPE, NumPy's letter and the widths in bits that it may have.
_STORAGE = {"I": ("u", (8, 16, 24, 32, 64)), "F": ("f", (32,)), "D": ("f", (64,))}
_BYTE_ORDERS = {"1,2,3,4": "<", "1,2": "<", "4,3,2,1": ">", "2,1": ">"}


@dataclass(frozen=True)
class Channel:
    """One parameter's names, storage and scale."""

    detector: str  # $PnN
    stain: str  # $PnS, or empty
    kind: str  # "u" for whole numbers, "f" for floats
    width: int  # in bytes
    limit: float  # $PnR
    decades: float  # of a logarithmic amplifier; 0 for a linear one
    unit: float  # the value of a stored 1, or on a logarithmic scale of a stored 0

    @property
    def name(self) -> str:
        return self.stain or self.detector


@dataclass(frozen=True)
class FcsFile:
    """The first data set of a file whose header and size agree."""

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

    @property
    def event_bytes(self) -> int:
        return sum(channel.width for channel in self.channels)


def check_files(paths: Paths) -> list[FcsFile]:
    """Every file's header, or an error that names the first bad file."""
    listed = list_files(paths).items()
    return [read_header(path, sample) for sample, path in progress(listed, "Checking files")]


def read_header(path: Path, sample: str) -> FcsFile:
    """One file's header. The time and memory that it takes do not depend on what it claims."""
    try:
        return _parse(path, sample)
    except KeyError as error:
        reason = f"it lacks the keyword ${error.args[0].upper()}"
    except ValueError as error:
        reason = str(error)
    raise ValueError(f"Cannot read {path}: {reason}.")


class _SegmentReader(io.BufferedReader):
    """Refuses a read that a damaged offset has made huge or negative, before it allocates."""

    def read(self, size: int | None = -1, /) -> bytes:
        if size is None or not 0 < size <= MAX_TEXT_BYTES:
            raise ValueError(f"a text segment must have 1 to {MAX_TEXT_BYTES:,} bytes")
        return super().read(size)

    def segment(self, first: int, last: int) -> bytes:
        self.seek(first)
        return self.read(last - first + 1)


def _parse(path: Path, sample: str) -> FcsFile:
    size = path.stat().st_size
    if size == 0:
        raise ValueError("it is empty")
    version, offsets, primary = _ask_flowio(path)
    with _SegmentReader(io.FileIO(path)) as stream:
        text = stream.segment(offsets["text_start"], offsets["text_stop"])
        spelt = split_keywords(text)
        first, last = _span(primary, "stext")
        # Some instruments keep an archive where the supplemental keywords belong.
        if 0 < first < last < size and stream.segment(first, first) == text[:1]:
            spelt |= split_keywords(stream.segment(first, last)) | spelt
    # FlowIO skips the supplemental keywords, and loses the one that follows an empty value.
    keywords = {plain_name(name): value for name, value in spelt.items()} | primary
    keywords = {name: value.strip() for name, value in keywords.items()}
    if keywords.get("mode", "L").upper() != "L":
        raise ValueError("it holds histograms, and not a list of events")
    byte_order = _BYTE_ORDERS.get(keywords["byteord"].replace(" ", ""))
    if byte_order is None:
        raise ValueError(f"its $BYTEORD, {keywords['byteord']!r}, is not supported")
    n_events, n_channels = int(keywords["tot"]), int(keywords["par"])
    if n_events < 1:
        raise ValueError("it holds no events")
    if not 1 <= n_channels <= MAX_CHANNELS:
        raise ValueError(f"$PAR gives {n_channels:,} channels, outside 1 to {MAX_CHANNELS:,}")
    channels = tuple(_channel(keywords, number) for number in range(1, n_channels + 1))
    n_bytes = n_events * sum(channel.width for channel in channels)
    start = _locate_data(offsets, keywords, n_bytes, size)
    delimiter = text[:1].decode("latin-1")
    return FcsFile(
        path, sample, version, n_events, channels, byte_order, start, keywords, spelt, delimiter
    )


def _ask_flowio(path: Path) -> tuple[str, dict[str, int], dict[str, str]]:
    from flowio import FlowData
    from flowio.exceptions import FCSParsingError

    with _SegmentReader(io.FileIO(path)) as stream:
        if stream.read(3) != b"FCS":
            raise ValueError("it is not an FCS file")
        try:
            parsed = FlowData(
                stream, only_text=True, ignore_offset_discrepancy=True, nextdata_offset=0
            )
        except KeyError:
            raise
        except (EOFError, FCSParsingError):
            raise ValueError("it is truncated: its header points past its end") from None
        except Exception as error:  # FlowIO passes on whatever a bad number or offset raises
            raise ValueError(f"its header is damaged ({str(error)[:100]})") from None
    return parsed.version, parsed.header, parsed.text


def _channel(keywords: dict[str, str], number: int) -> Channel:
    prefix = f"p{number}"
    data_type = keywords.get(f"{prefix}datatype", keywords["datatype"]).upper()
    if data_type not in _STORAGE:
        raise ValueError(f"its $DATATYPE, {data_type!r}, is not supported")
    kind, widths = _STORAGE[data_type]
    bits = _number(f"{prefix}b", keywords[f"{prefix}b"])
    if bits not in widths:
        raise ValueError(f"$P{number}B gives {bits:g} bits, which type {data_type} cannot have")
    limit = _number(f"{prefix}r", keywords[f"{prefix}r"])
    decades_text, _, unit_text = keywords.get(f"{prefix}e", "0,0").partition(",")
    decades = _number(f"{prefix}e", decades_text)
    if (limit < 1 and (kind == "u" or decades)) or not 0 <= decades <= 30:
        raise ValueError(f"$P{number}R and $P{number}E describe no possible scale")
    detector = keywords[f"{prefix}n"] or f"P{number}"
    # In each of these keywords, instruments write 0 where they mean 1.
    if decades:
        unit = _number(f"{prefix}e", unit_text) or 1
    elif detector.lower() == "time":
        unit = _number("timestep", keywords.get("timestep", "")) or 1
    else:
        unit = 1 / (_number(f"{prefix}g", keywords.get(f"{prefix}g", "")) or 1)
    stain = keywords.get(f"{prefix}s", "")
    return Channel(detector, stain, kind, int(bits) // 8, limit, decades, unit)


def _number(name: str, text: str) -> float:
    try:
        value = float(text or 0)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise ValueError(f"its ${name.upper()} holds {text[:40]!r}, which is not a number")
    return value


def _span(keywords: dict[str, str], segment: str) -> tuple[int, int]:
    first, last = (
        int(_number(name, keywords.get(name, "").strip()))
        for name in (f"begin{segment}", f"end{segment}")
    )
    return first, last


def _locate_data(offsets: dict[str, int], keywords: dict[str, str], n_bytes: int, size: int) -> int:
    """Where DATA starts. HEADER and TEXT each give it, unless the file is old or large."""
    spans = [(offsets["data_start"], offsets["data_stop"]), _span(keywords, "data")]
    # Many instruments give the byte after the last as the end.
    starts = {first for first, last in spans if first and abs(last + 1 - first - n_bytes) <= 1}
    if not starts:
        found = max(last + 1 - first for first, last in spans)
        raise ValueError(
            f"$TOT gives {keywords['tot']} events, which take {n_bytes:,} bytes, "
            f"but its DATA segment has {found:,}"
        )
    start = starts.pop()
    overlaps_text = start < offsets["text_stop"] and offsets["text_start"] < start + n_bytes
    if starts or start < HEADER_BYTES or overlaps_text:
        raise ValueError("its offsets contradict each other")
    if start + n_bytes > size:
        raise ValueError(f"it is truncated: it has {size:,} of {start + n_bytes:,} bytes")
    return start
