"""The findings that need no samples: lumps, cuts and outliers."""

from collections.abc import Iterator

import numpy as np

from clustertrust._compute.groups import rows_by_group
from clustertrust._compute.threads import native_threads_off
from clustertrust.workflows.audit.findings.finding import Finding
from clustertrust.workflows.audit.findings.lumps import MOST_CELLS, find_lump
from clustertrust.workflows.audit.result import Audit

# Percentages of ESCAPE cells. No gate of the labelled sets that were tried had over 17.
MOST_ESCAPE_IN_CLUSTER, MOST_ESCAPE = 50, 10


def lumped(
    report: Audit,
    values: np.ndarray,
    inlier_codes: np.ndarray,
    ranges: np.ndarray,
    rng: np.random.Generator,
) -> Iterator[Finding]:
    names, sizes = report.clusters.index, report.clusters["size"]
    for code, rows in enumerate(rows_by_group(inlier_codes + 1, len(names) + 1)[1:]):
        some = rng.choice(rows, min(len(rows), MOST_CELLS), replace=False)
        with native_threads_off():
            lump = find_lump(values[np.sort(some)], ranges)
        if lump:
            text = (
                f"Cluster {names[code]} looks like two populations, parted by "
                f"{marker_name(report, lump.marker)}: its median is {_level(lump.high)} in "
                f"{lump.share_high:.0%} of the cells, and {_level(lump.low)} in the rest."
            )
            yield Finding("lumped", lump.severity * sizes.iloc[code], text, code)


def cut_in_two(report: Audit) -> Iterator[Finding]:
    """One for each suggested merge."""
    names, merges = report.clusters.index, report.merges
    if merges is None:
        return
    codes, others = names.get_indexer(merges["cluster"]), names.get_indexer(merges["into"])
    for code, other, marker in zip(codes, others, merges["marker"], strict=True):
        text = (
            f"Clusters {names[code]} and {names[other]} look like one population cut in two. "
            + describe_difference(report, report.markers.index(marker), code, other)
        )
        yield Finding("cut_in_two", report.clusters["size"].iloc[code], text, code, other)


def outliers(report: Audit) -> Iterator[Finding]:
    names, sizes = report.clusters.index, report.clusters["size"].to_numpy()
    percents = report.clusters["escape_percent"].to_numpy()
    for code in np.flatnonzero(percents > MOST_ESCAPE_IN_CLUSTER):
        text = (
            f"Cluster {names[code]} is mostly outliers, as debris is: {percents[code]:.0f}% of its "
            f"{sizes[code]:,} cells are ESCAPE."
        )
        yield Finding("outliers", sizes[code] * percents[code], text, int(code))
    if (percent := np.average(percents, weights=sizes)) > MOST_ESCAPE:
        text = f"{percent:.0f}% of all cells are ESCAPE: they fit no cluster."
        yield Finding("outliers", sizes.sum() * percent, text)


def marker_name(report: Audit, marker: int) -> str:
    """A column with no name has only its number."""
    name = report.markers[marker]
    return f"marker {name}" if name.isdigit() else name


def describe_difference(report: Audit, marker: int, first: int, second: int) -> str:
    medians = " and ".join(map(_level, report.medians.iloc[[first, second], marker]))
    return f"They differ most in {marker_name(report, marker)}, with medians of {medians}."


def _level(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 10 else f"{value:.2g}"
