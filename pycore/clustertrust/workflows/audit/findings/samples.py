"""The findings about samples: splits by batch, clusters of one sample, and samples that drift.

The limits were chosen on the cohorts and the labelled sets that benchmarks/audit.py names.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from clustertrust._utils.labels import Labels
from clustertrust.io.sample_sheet import SHORT_NAME
from clustertrust.workflows.audit.differences import widest_difference
from clustertrust.workflows.audit.findings.clusters import describe_difference, marker_name
from clustertrust.workflows.audit.findings.finding import Finding
from clustertrust.workflows.audit.result import Audit

FEWEST_CELLS = 50  # of a cluster or a sample, to say anything of it
CELLS_PER_GROUP = 3  # of a cluster, on average, or chance alone would keep two clusters apart
LEAST_SEPARATION = 0.8  # Goodman and Kruskal's lambda: the errors saved by knowing a cell's group
SAME_SAMPLES = 0.9  # the cosine from which two clusters lie in the same groups
NEARLY_NEAREST = 1.5  # times the distance to the counterpart's own counterpart
MOST_ABUNDANCE_RATIO = 5  # between the two sides of a split, each in its own samples
MOST_SHIFT = 0.6  # of a marker's range; beyond it, one is positive and the other negative
MOST_OF_ONE_SAMPLE = 0.75  # of a cluster that a batch is blamed for
ONE_SAMPLE_SHARE, ONE_SAMPLE_RATIO = 0.8, 20  # of the cells; over its abundance in the others
DRIFT_VALUES = 4_000_000  # to look at, in all
MOST_DISTANCE_RATIO = 1.5
MOST_ESCAPE, MOST_ESCAPE_RATIO = 0.1, 4
MOST_OWN_SHARE = 0.5  # of a sample's cells, in clusters of that sample alone
MAIN_SHARE, MOST_NAMED = 0.9, 3  # of a cluster's cells, whose groups are named


@dataclass(frozen=True)
class Counts:
    """Samples by clusters, with a row of the sheet for each sample."""

    cells: np.ndarray
    escapes: np.ndarray  # a total for each sample
    sheet: pd.DataFrame

    @classmethod
    def of(cls, table: pd.DataFrame, n_clusters: int, sheet: pd.DataFrame | None) -> Self:
        """From `Audit.samples`, under the samples' own names."""
        samples = pd.Index(table["sample"].to_numpy()[::n_clusters], tupleize_cols=False)
        sheet = pd.DataFrame({SHORT_NAME: samples}, samples) if sheet is None else sheet
        cells, escapes = (
            table[name].to_numpy().reshape(-1, n_clusters) for name in ("n_cells", "n_escape")
        )
        return cls(cells, escapes.sum(axis=1), sheet.reindex(samples))

    @property
    def totals(self) -> np.ndarray:
        return self.cells.sum(axis=1)

    @property
    def evened(self) -> np.ndarray:
        """With large samples scaled down to the median one, so that none rules by its size."""
        typical = np.median(self.totals[self.totals > 0])
        return self.cells * (typical / np.maximum(self.totals, typical))[:, None]

    def grouped(self, column: str) -> pd.DataFrame:
        """The evened counts, summed by a column of the sheet."""
        groups = self.sheet[column].to_numpy()
        return pd.DataFrame(self.evened).groupby(groups, sort=False).sum()


def batch(report: Audit, counts: Counts, ranges: np.ndarray) -> Iterator[Finding]:
    """Pairs of like clusters, of which each batch, or else each sample, has only one."""
    names, sizes = report.clusters.index, counts.cells.sum(axis=0)
    medians = report.medians.to_numpy()[:, : len(ranges)]
    conditions = counts.grouped("condition").to_numpy() if "condition" in counts.sheet else None
    seen = set()
    for column, unit in (("batch", "batch"), (SHORT_NAME, "sample")):
        if column not in counts.sheet:
            continue
        table = counts.grouped(column)
        for pair in _splits(table.to_numpy(), sizes, medians / ranges):
            first, second = pair
            sides = [_main_groups(table[code]) for code in pair]
            by_condition = conditions is not None and _is_split(conditions[:, pair])
            is_one_sample = min(map(len, sides)) == 1 and len(table) > 2
            marker, shift = widest_difference(medians[first], medians[second], ranges)
            if pair in seen or shift > MOST_SHIFT:
                continue
            if unit == "sample" and (by_condition or is_one_sample):
                continue  # the study's own effect, or another kind of finding
            if unit == "batch" and any(_is_one_sample_of_many(counts, code) for code in pair):
                continue  # a batch effect would show in the batch's other samples too
            seen.add(pair)
            text = (
                f"Clusters {names[first]} and {names[second]} look like one population split by "
                f"{unit}: the first is from {_listed(sides[0])}, and the second from "
                f"{_listed(sides[1])}. {describe_difference(report, int(marker), first, second)}"
            )
            if by_condition:
                text += " The split follows condition as well, so it may be real."
            elif unit == "sample":
                text += " Check whether those samples differ by batch, or by design."
            yield Finding("batch", sizes[first] + sizes[second], text, first, second)


def _is_one_sample_of_many(counts: Counts, code: int) -> bool:
    """Whether most of a cluster comes from one sample, in a batch that has several more."""
    cells, batches = counts.cells[:, code], counts.sheet["batch"].to_numpy()
    n_in_batch = np.count_nonzero((batches == batches[cells.argmax()]) & (counts.totals > 0))
    return bool(n_in_batch > 2 and cells.max() > MOST_OF_ONE_SAMPLE * cells.sum())


def one_sample(report: Audit, counts: Counts) -> Iterator[Finding]:
    for code, sample in _owners(counts.cells).items():
        cells = counts.cells[:, code]
        text = (
            f"Cluster {report.clusters.index[code]} comes from one sample: "
            f"{cells[sample] / cells.sum():.1%} of its {cells.sum():,} cells are from "
            f"{counts.sheet[SHORT_NAME].iloc[sample]}."
        )
        yield Finding("one_sample", cells.sum(), text, code)


def one_batch(report: Audit, counts: Counts) -> Iterator[Finding]:
    """Clusters that only one batch has, whether or not the others have a counterpart."""
    if "batch" not in counts.sheet:
        return
    table = pd.DataFrame(counts.cells).groupby(counts.sheet["batch"].to_numpy()).sum()
    for code, row in _owners(table.to_numpy()).items():
        cells = table[code]
        text = (
            f"Cluster {report.clusters.index[code]} comes from one batch: "
            f"{cells.iloc[row] / cells.sum():.1%} of its cells are from {table.index[row]}."
        )
        yield Finding("batch", cells.sum(), text, code)


def drift(
    report: Audit, counts: Counts, residuals: pd.DataFrame, misfits: Mapping[Any, str]
) -> Iterator[Finding]:
    """`residuals` are those of `sample_residuals`, and `misfits` what is known to be amiss."""
    totals, residuals = counts.totals, residuals.reindex(counts.sheet.index)
    is_large = totals >= FEWEST_CELLS
    escapes = np.where(is_large, counts.escapes / totals.clip(min=1), np.nan)
    own = np.zeros(len(totals))
    for code, sample in _owners(counts.cells).items():
        own[sample] += counts.cells[sample, code] / totals[sample]
    distances, shifts = residuals.iloc[:, 0].to_numpy(), residuals.iloc[:, 1:].to_numpy()
    usual_distance, usual_escape, usual_own = map(_usual, (distances, escapes, own))
    for row, (sample, name) in enumerate(counts.sheet[SHORT_NAME].items()):
        if misfit := misfits.get(sample):
            text = f"Sample {name} fits the model far worse than the fitted cells did: {misfit}."
            yield Finding("drift", totals[row], text)
            continue
        if escapes[row] > max(MOST_ESCAPE, MOST_ESCAPE_RATIO * usual_escape):
            sign = f"{escapes[row]:.0%} of its cells are ESCAPE, against a usual {usual_escape:.0%}"
        elif distances[row] > MOST_DISTANCE_RATIO * usual_distance > 0:
            marker = marker_name(report, int(np.abs(shifts[row]).argmax()))
            sign = (
                f"its cells lie {distances[row] / usual_distance:.1f} times as far from their "
                f"clusters' medians, most of all in {marker}"
            )
        elif own[row] > MOST_OWN_SHARE > usual_own and is_large.sum() > 2:
            sign = f"{own[row]:.0%} of its cells are in clusters that the others hardly have"
        else:
            continue
        text = f"Sample {name} fits the clusters far worse than the rest: {sign}."
        yield Finding("drift", totals[row], text)


def sample_residuals(
    values: np.ndarray,
    codes: np.ndarray,
    samples: Labels,
    medians: np.ndarray,
    ranges: np.ndarray,
    rng: np.random.Generator,
) -> pd.DataFrame:
    """By sample, the cells' median distance from their cluster's medians, then each marker's.

    A distance is counted against the usual one of that cluster, as some are wider than others.
    """
    sizes = np.bincount(samples.codes + 1, minlength=len(samples.classes) + 1)
    due = max(DRIFT_VALUES / values.shape[1] / len(samples.classes), 4 * FEWEST_CELLS)
    chances = np.where(sizes >= FEWEST_CELLS, due / sizes.clip(min=1), 0)
    chances[0] = 0  # cells of no sample
    rows = np.flatnonzero(rng.random(len(codes)) < chances[samples.codes + 1])
    offsets = (values[rows] - medians[codes[rows]]) / ranges
    distances = pd.Series(np.linalg.norm(offsets, axis=1))
    usual = distances.groupby(codes[rows]).transform("median")
    by_sample = samples.codes[rows]
    table = pd.DataFrame(offsets).groupby(by_sample).mean()
    table.insert(0, "distance", (distances / usual.where(usual > 0)).groupby(by_sample).median())
    return table.set_axis(pd.Index(samples.classes[table.index], tupleize_cols=False))


def _splits(table: np.ndarray, sizes: np.ndarray, centers: np.ndarray) -> list[tuple[int, int]]:
    """The pairs that the rows of a table of groups by clusters keep apart.

    A cluster's counterpart is the nearest of those that do not lie in the same groups as it does.
    """
    fewest = max(FEWEST_CELLS, CELLS_PER_GROUP * len(table))
    codes = np.flatnonzero((sizes >= fewest) & table.any(axis=0) & ~np.isnan(centers).any(axis=1))
    if len(codes) < 2:
        return []
    distances = cdist(centers[codes], centers[codes])
    distances[cdist(table.T[codes], table.T[codes], "cosine") <= 1 - SAME_SAMPLES] = np.inf
    nearest, least = distances.argmin(axis=1), distances.min(axis=1)
    is_near = np.isfinite(least) & (least <= NEARLY_NEAREST * least[nearest])
    pairs = np.unique(np.sort(np.c_[codes, codes[nearest]][is_near], axis=1), axis=0)
    # A cluster's share of the group that its typical cell is in.
    shares = table / table.sum(axis=1, keepdims=True).clip(min=1)
    abundance = (shares * table).sum(axis=0) / table.sum(axis=0).clip(min=1)
    return [
        (int(pair[0]), int(pair[1]))
        for pair in pairs
        if _is_split(table[:, pair])
        and abundance[pair].max() <= MOST_ABUNDANCE_RATIO * abundance[pair].min()
    ]


def _is_split(pair: np.ndarray) -> bool:
    """Whether a cell's group, the row, tells which of two clusters it is in."""
    return bool(pair.min(axis=1).sum() < (1 - LEAST_SEPARATION) * pair.sum(axis=0).min())


def _owners(cells: np.ndarray) -> dict[int, int]:
    """In a table of groups by clusters, the clusters that come from one group, and its row."""
    if len(cells) < 2:
        return {}
    tops, most, sizes = cells.argmax(axis=0), cells.max(axis=0), cells.sum(axis=0)
    own_totals = cells.sum(axis=1)[tops]
    # One cell is added, as too few cells in the other groups are no evidence.
    expected = own_totals * (sizes - most + 1) / (cells.sum() - own_totals + 1)
    is_owned = most >= np.maximum(ONE_SAMPLE_SHARE * sizes, ONE_SAMPLE_RATIO * expected)
    return {
        code: tops[code] for code in np.flatnonzero(is_owned & (sizes >= FEWEST_CELLS)).tolist()
    }


def _main_groups(cells: pd.Series) -> pd.Index:
    """The fewest groups that hold most of a cluster's cells, in their own order."""
    order = np.argsort(-cells.to_numpy(), kind="stable")
    n_needed = 1 + np.searchsorted(cells.to_numpy()[order].cumsum(), MAIN_SHARE * cells.sum())
    return cells.index[np.sort(order[:n_needed])]


def _usual(by_sample: np.ndarray) -> float:
    """The lower median, which of two samples is the better one."""
    known = by_sample[~np.isnan(by_sample)]
    return float(np.quantile(known, 0.5, method="lower")) if len(known) else np.nan


def _listed(names: pd.Index) -> str:
    rest = f" and {len(names) - MOST_NAMED} more" if len(names) > MOST_NAMED else ""
    return ", ".join(map(str, names[:MOST_NAMED])) + rest
