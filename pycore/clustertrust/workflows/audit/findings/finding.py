"""One finding, and the ranked table of them all."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from clustertrust._utils.labels import MISSING

# Worst first. A batch split or a poor sample casts doubt on all that follows, a lump cannot be
# mended afterwards, and a cut is undone by giving two clusters one name.
KINDS = ("batch", "drift", "lumped", "one_sample", "outliers", "cut_in_two")


class Finding(NamedTuple):
    kind: str
    weight: float  # about the cells that it concerns, which ranks it within its kind
    text: str
    cluster: int = MISSING
    other: int = MISSING


def finding_table(findings: Iterable[Finding], clusters: pd.Index) -> pd.DataFrame:
    """`Audit.findings`. Its clusters are objects, so that a gap turns no number into a float."""
    ranked = sorted(findings, key=lambda found: (KINDS.index(found.kind), -found.weight))
    names = [*clusters.tolist()]

    def named(codes: list[int]) -> pd.Series:
        given = (None if code == MISSING else names[code] for code in codes)
        return pd.Series(np.fromiter(given, object, len(codes)), dtype=object)

    return pd.DataFrame(
        {
            "kind": pd.Series([found.kind for found in ranked], dtype=str),
            "cluster": named([found.cluster for found in ranked]),
            "other": named([found.other for found in ranked]),
            "text": pd.Series([found.text for found in ranked], dtype=str),
        }
    )
