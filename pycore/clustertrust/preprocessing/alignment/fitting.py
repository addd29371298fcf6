"""Which batches can be aligned, in which order, and by which of their cells."""

from dataclasses import dataclass, replace

import numpy as np

from clustertrust._compute.groups import rows_by_group
from clustertrust._compute.threads import native_threads_off
from clustertrust._utils.messages import name_list
from clustertrust._utils.seeds import stream
from clustertrust.preprocessing.alignment.correction import Correction, Units, correct
from clustertrust.preprocessing.alignment.design import ANY_CONDITION, CONTROL, Design
from clustertrust.preprocessing.alignment.matching import Side, match

BATCH_CELLS = 8000  # of a batch's controls, and of its other cells; the same for the reference
FEWEST_CELLS = 30  # of a stratum, on both sides

type Strata = dict[str, np.ndarray]


@dataclass(frozen=True)
class Alignment:
    """Each batch's correction, and the aligned cells that a new batch is matched to."""

    units: Units
    reference: Strata
    corrections: dict[str, Correction | None]  # None for a batch that stays as it is
    # Batches that nothing ties to the reference. Some may be aligned among themselves.
    apart: list[str]

    def correct(self, values: np.ndarray, rows: np.ndarray, batch: str) -> None:
        """Align these `rows` of `values` in place."""
        if correction := self.corrections[batch]:
            correct(values, rows, correction, self.units)

    def correct_all(self, values: np.ndarray, design: Design) -> None:
        """Align every row of `values` in place."""
        for batch, rows in design.rows_by_batch().items():
            self.correct(values, rows, batch)


def fit_alignment(values: np.ndarray, design: Design, earlier: Alignment | None) -> Alignment:
    """Align the batches that `earlier` does not know: to it, or else to the most typical one."""
    rng = stream(0)  # the same cells always get the same correction
    known = earlier.corrections if earlier else {}
    units = earlier.units if earlier else _units(values)
    waiting = {
        name: {stratum: units.standardize(values[rows]) for stratum, rows in strata.items()}
        for name, strata in _draw(design, rng).items()
        if name not in known
    }
    # Batches that share no stratum fall into sets, each with a reference of its own.
    sets = []
    with native_threads_off():
        if earlier:
            reference = earlier.reference
            if ANY_CONDITION in reference:
                waiting = {name: _without_conditions(own) for name, own in waiting.items()}
            elif ANY_CONDITION in design.stratum_names and not earlier.apart:
                reference = _without_conditions(reference)
            sets.append(_grow(waiting, reference, rng))
        while waiting:
            first = _most_typical(waiting)
            corrections, reference = _grow(waiting, waiting.pop(first), rng)
            sets.append(({first: None} | corrections, reference))
    if earlier is None:
        sets.sort(key=lambda one: (-len(one[0]), -_size(one[1])))
    corrections = known | {name: one for own, _ in sets for name, one in own.items()}
    apart = [name for own, _ in sets[1:] for name in own]
    if earlier:
        return replace(earlier, corrections=corrections, apart=earlier.apart + apart)
    return Alignment(units, sets[0][1], corrections, apart)


def describe_apart(apart: list[str]) -> str:
    """What must be said of batches that could not be aligned to the rest, if any."""
    if not apart:
        return ""
    return (
        f"Batch and condition cannot be told apart for {name_list(apart)}: no condition or "
        f"control sample with {FEWEST_CELLS} or more cells is shared with the other batches. The "
        "difference from those is left as it is, and may be due to either."
    )


def _without_conditions(strata: Strata) -> Strata:
    others = [points for name, points in strata.items() if not name.startswith(CONTROL)]
    controls = {name: points for name, points in strata.items() if name.startswith(CONTROL)}
    return controls | ({ANY_CONDITION: np.vstack(others)} if others else {})


def _draw(design: Design, rng: np.random.Generator) -> dict[str, Strata]:
    """The rows to fit on, by batch and stratum."""
    drawn = {}
    for name, rows in design.rows_by_batch().items():
        rows = rows[design.strata[rows] >= 0]
        by_stratum = rows_by_group(design.strata[rows], len(design.stratum_names))
        pairs = zip(design.stratum_names, by_stratum, strict=True)
        drawn[name] = _thin({stratum: rows[own] for stratum, own in pairs if len(own)}, rng)
    return drawn


def _thin(strata: Strata, rng: np.random.Generator) -> Strata:
    """About BATCH_CELLS rows of controls, and as many others, evenly across the strata."""
    thinned = {}
    for name, rows in strata.items():
        n_alike = sum(other.startswith(CONTROL) == name.startswith(CONTROL) for other in strata)
        thinned[name] = rows[rng.permutation(len(rows))[: 1 + BATCH_CELLS // n_alike]]
    return thinned


def _size(strata: Strata) -> int:
    return sum(map(len, strata.values()))


def _units(values: np.ndarray) -> Units:
    """Halfway between the values' own scale and z-scores, on a log scale.

    z-scores let markers of pure noise hide a small population, and the own scale hides dim ones.
    """
    sample = values[:: 1 + len(values) // 20_000].astype(np.float64)
    sample = sample.clip(*np.quantile(sample, [0.002, 0.998], axis=0, method="nearest"))
    spread = sample.std(axis=0)
    typical = np.median(spread[spread > 0]) if spread.any() else 1
    spread = np.where(spread > 0, spread, typical)
    return Units(sample.mean(axis=0), spread * np.sqrt(typical / spread).clip(0.5, 2))


def _profile(strata: Strata) -> np.ndarray:
    return np.quantile(np.vstack([*strata.values()])[::4], [0.1, 0.5, 0.9], axis=0).ravel()


def _most_typical(batches: dict[str, Strata]) -> str:
    """Of the batches that are not small, the one nearest the others. Controls come first."""
    with_control = {n: own for n, own in batches.items() if any(s.startswith(CONTROL) for s in own)}
    batches = with_control or batches
    sizes = np.array([_size(own) for own in batches.values()])
    if not sizes.any():
        return next(iter(batches))
    names = [n for n, size in zip(batches, sizes, strict=True) if size >= sizes.max() / 2]
    profiles = np.array([_profile(batches[name]) for name in names])
    distances = np.abs(profiles[:, None] - profiles).sum(axis=(1, 2))
    return min(zip(distances, names, strict=True), key=lambda p: (p[0], -_size(batches[p[1]])))[1]


def _grow(
    waiting: dict[str, Strata], reference: Strata, rng: np.random.Generator
) -> tuple[dict[str, Correction | None], Strata]:
    """Take from `waiting` each batch that can be matched. It then joins the reference."""
    corrections: dict[str, Correction | None] = {}
    pool = {stratum: [points] for stratum, points in reference.items()}
    while links := {n: own for n in waiting if (own := _shared(waiting[n], reference))}:
        # The surest first: by a control, and then by the most cells.
        name = max(links, key=lambda n: (links[n][0].startswith(CONTROL), _size(waiting[n])))
        batch, shared = waiting.pop(name), links[name]
        sides = _side(batch, shared), _side(reference, shared)
        corrections[name] = correction = match(*sides, shared[0].startswith(CONTROL), rng)
        for stratum, points in batch.items():
            pool.setdefault(stratum, []).append(correction.apply(points))
        reference = _thin({s: np.vstack(own) for s, own in pool.items()}, rng)
    return corrections, reference


def _shared(batch: Strata, reference: Strata) -> list[str]:
    """The strata to match by: the controls that both have, or else the conditions."""
    shared = [s for s in batch if min(len(batch[s]), len(reference.get(s, ()))) >= FEWEST_CELLS]
    return [stratum for stratum in shared if stratum.startswith(CONTROL)] or shared


def _side(strata: Strata, names: list[str]) -> Side:
    parts = [strata[name] for name in names]
    return Side(np.vstack(parts), np.repeat(np.arange(len(parts)), [*map(len, parts)]))
