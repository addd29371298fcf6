"""The data sets of an FCS file: each one's HEADER and TEXT, and where its DATA may lie.

FlowIO is of no use here. It strips every "$", leaves some delimiters doubled, loses the keyword
after an empty value, and refuses a file for keywords that nobody needs.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from clustertrust.io.fcs.keywords import by_plain_name, number_in, split_keywords

HEADER_BYTES = 58
MAX_TEXT_BYTES = 8_000_000

Span = tuple[int, int]  # the first and last byte, from the start of the data set


@dataclass(frozen=True)
class DataSet:
    """What one data set says of itself, unchecked."""

    start: int  # in the file
    version: str
    text_span: Span
    data_spans: dict[str, Span]  # as the "header" and the "text" give it
    delimiter: str
    spelt_keywords: dict[str, str]
    keywords: dict[str, str]  # by plain name


def read_data_sets(path: Path) -> Iterator[DataSet]:
    """The file's data sets in order. A $NEXTDATA that leads to none ends them."""
    size = path.stat().st_size
    if size == 0:
        raise ValueError("it is empty")
    with path.open("rb") as stream:
        data_set = _read_data_set(stream, 0, size)
        while True:
            yield data_set
            step = int(number_in(data_set.keywords.get("nextdata")))
            if step < HEADER_BYTES:
                return
            try:
                data_set = _read_data_set(stream, data_set.start + step, size)
            except ValueError:
                return


def fitting_starts(data_set: DataSet, n_bytes: int, size: int) -> dict[str, int]:
    """Where in the file DATA starts, by each of "header" and "text" that can be right."""
    spans = data_set.data_spans
    # Many instruments give the byte after the last as the end.
    starts = {
        source: first
        for source, (first, last) in spans.items()
        if (first or not n_bytes) and abs(last + 1 - first - n_bytes) <= 1
    }
    found = max(last + 1 - first for first, last in spans.values())
    if not starts or (not n_bytes and found > 1):
        raise ValueError(
            f"$TOT gives {data_set.keywords['tot']} events, which take {n_bytes:,} bytes, "
            f"but its DATA segment has {found:,}"
        )
    if not n_bytes:
        return {"header": data_set.start}
    text_first, text_last = data_set.text_span
    starts = {
        source: data_set.start + first
        for source, first in starts.items()
        if first >= HEADER_BYTES and (first >= text_last or first + n_bytes <= text_first)
    }
    if not starts:
        raise ValueError("its offsets put DATA inside another segment")
    if (needed := min(starts.values()) + n_bytes) > size:
        raise ValueError(f"it is truncated: it has {size:,} of {needed:,} bytes")
    return {source: start for source, start in starts.items() if start + n_bytes <= size}


def _read_data_set(stream: BinaryIO, start: int, size: int) -> DataSet:
    def segment(first: int, last: int) -> bytes:
        if start + last >= size:
            raise ValueError("it is truncated: its header points past its end")
        if not (0 <= first <= last < first + MAX_TEXT_BYTES):
            raise ValueError("its header is damaged: the keywords cannot lie where it says")
        stream.seek(start + first)
        return stream.read(last + 1 - first)

    if segment(0, 2) != b"FCS":
        raise ValueError("it is not an FCS file")
    header = segment(0, HEADER_BYTES - 1).decode("latin-1")
    offsets = [int(number_in(header[place : place + 8])) for place in range(10, 42, 8)]
    if offsets[0] < HEADER_BYTES:
        raise ValueError("its header is damaged: it does not say where the keywords are")
    text = segment(offsets[0], offsets[1])
    spelt = split_keywords(text)
    first, last = _span(by_plain_name(spelt), "stext")
    # Some instruments keep an archive where the supplemental keywords belong.
    if 0 < first < last < size - start and segment(first, first) == text[:1]:
        spelt |= split_keywords(segment(first, last)) | spelt
    keywords = by_plain_name(spelt)
    return DataSet(
        start=start,
        version=header[3:6],
        text_span=(offsets[0], offsets[1]),
        data_spans={"header": (offsets[2], offsets[3]), "text": _span(keywords, "data")},
        delimiter=text[:1].decode("latin-1"),
        spelt_keywords=spelt,
        keywords=keywords,
    )


def _span(keywords: dict[str, str], segment: str) -> Span:
    first, last = (int(number_in(keywords.get(f"{end}{segment}"))) for end in ("begin", "end"))
    return first, last
