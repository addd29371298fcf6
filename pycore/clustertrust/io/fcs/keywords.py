"""A TEXT segment's keywords, exactly as spelt."""

import math
import re

# "~" stands for the delimiter. Doubled, it stands for itself in a value. After a name it means an
# empty value, which the standard forbids and instruments write. Some also leave it single in a
# stain such as Live/Dead, which shows as one word too many before the next channel keyword.
_PAIR = rb"(?<=~)([^~]++)~((?:[^~]++|~~)*+(?:~(?![$~])[^~]++(?=~\$P\d+[A-Z]~))?)"


def split_keywords(text: bytes) -> dict[str, str]:
    """The pairs in a TEXT segment, whose first byte is its delimiter."""
    delimiter = text[:1]
    return {
        _decode(name): _decode(value.replace(2 * delimiter, delimiter))
        for name, value in re.findall(_PAIR.replace(b"~", re.escape(delimiter)), text)
    }


def join_keywords(keywords: dict[str, str], delimiter: str) -> bytes:
    """The TEXT segment that holds `keywords`, with another delimiter if any of them holds this one.

    The standard would have it doubled, which flowCore by default takes for an empty value.
    """
    words = [word for pair in keywords.items() for word in pair]
    used = set().union(*words)
    choices = [delimiter, *"|/\f", *map(chr, range(1, 32))]
    delimiter = next((each for each in choices if each.isascii() and each not in used), "|")
    escaped = (word.replace(delimiter, 2 * delimiter) for word in words)
    return delimiter.join(["", *escaped, ""]).encode(errors="backslashreplace")


def plain_name(keyword: str) -> str:
    """A keyword's name in lower case, without "$"."""
    return keyword.strip().replace("$", "").lower()


def by_plain_name(keywords: dict[str, str]) -> dict[str, str]:
    """Values without their padding. A standard keyword beats a vendor's of the same plain name."""
    standard_last = sorted(keywords, key=lambda name: name.startswith("$"))
    return {plain_name(name): keywords[name].strip() for name in standard_last}


def number_in(value: str | None, default: float = 0) -> float:
    """A keyword's finite number, or `default` if it is absent or holds something else."""
    try:
        number = float(value or "")
    except ValueError:
        return default
    return number if math.isfinite(number) else default


def _decode(word: bytes) -> str:
    try:
        return word.decode()
    except UnicodeDecodeError:  # before FCS 3.1, instruments wrote their own code page
        return word.decode("latin-1")
