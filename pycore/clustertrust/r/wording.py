"""The core's messages, as an R user would say them."""

import re
from collections.abc import Callable


def _from_one(match: re.Match[str]) -> str:
    return f"{match[1]}{int(match[2]) + 1}"


# Narrow, since messages quote the user's paths, markers and labels.
_REWORDINGS: list[tuple[str, str | Callable[[re.Match[str]], str]]] = [
    (r"\b(in row |result of run )(\d+)\b", _from_one),
    (r"((?:, |X's |but )column )(\d+)\b", _from_one),
    (
        r"\b(labels_list|labels_runs|centers_list|runs)\[(\d+)\]",
        lambda m: f"{m[1]}[[{int(m[2]) + 1}]]",
    ),
    (r"\bevents 0 to (\d+)", lambda match: f"events 1 to {int(match[1]) + 1}"),
    (r"\brange\(1, 31\)", "1:30"),
    (r"(?<=[ =])(True|False)(?=[ ,.]|$)", lambda match: match[1].upper()),
    (r"(?<= )None(?=[,.])", "NULL"),
    (r"\bnot nan\b", "not NA"),
    (r"\bnot (-?)inf\b", r"not \1Inf"),
    (r"\bnot \[((?:[^,]*, ){5}).*\]\.$", r"not [\1...]."),
    (r"\bnot \[(.*)\]\.$", r"not c(\1)."),
    (r"^\[Errno \d+\] ", ""),
    (r"missing value \(NaN\)", "missing value (NA)"),
    (r"\bscore NaN\b", "score NA"),
    (r"(?<=[ (])([a-z_]+)=(?=TRUE|FALSE|[\d'\"]|model\.)", r"\1 = "),
    (r"\bmodel\.recipe_", "model$recipe"),
    (r"model's recipe_ or a table's attrs\['recipe'\]", "model$recipe or attr(cells, 'recipe')"),
    (r"\ba dict\b", "a named list"),
    (r"\ba DataFrame\b", "a data frame"),
    (r"\bX\.toarray\(\)", "as.matrix(X)"),
    (r"Install a CUDA build of torch \(pip install torch\)", "Run clustertrust_info(cuda = TRUE)"),
]


def in_r_terms(message: str) -> str:
    """`message` with R's names for things, and positions counted from 1."""
    for pattern, replacement in _REWORDINGS:
        message = re.sub(pattern, replacement, message)
    return message
