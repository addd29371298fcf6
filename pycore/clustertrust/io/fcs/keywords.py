"""A TEXT segment's keywords exactly as spelt, which a faithful copy of a file needs.

FlowIO lowers their case and strips every "$".
"""

import re


def split_keywords(text: bytes) -> dict[str, str]:
    """The pairs in a TEXT segment, whose first byte is its delimiter."""
    delimiter = text[:1]
    # A doubled delimiter stands for itself in a value. After a name it means an empty value,
    # which the standard forbids and instruments write.
    pair = rb"(?<=D)([^D]++)D((?:[^D]++|DD)*+)".replace(b"D", re.escape(delimiter))
    return {
        _decode(name): _decode(value.replace(2 * delimiter, delimiter))
        for name, value in re.findall(pair, text)
    }


def join_keywords(keywords: dict[str, str], delimiter: str) -> bytes:
    """The TEXT segment that holds `keywords`."""
    words = (word.replace(delimiter, 2 * delimiter) for pair in keywords.items() for word in pair)
    return delimiter.join(["", *words, ""]).encode(errors="backslashreplace")


def plain_name(keyword: str) -> str:
    """A keyword's name as FlowIO gives it."""
    return keyword.replace("$", "").lower()


def _decode(word: bytes) -> str:
    try:
        return word.decode()
    except UnicodeDecodeError:  # before FCS 3.1, instruments wrote their own code page
        return word.decode("latin-1")
