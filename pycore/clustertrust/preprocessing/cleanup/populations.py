"""Kinds of cell that a gate would take for artefacts, since they are large or take up more dye.

Doublets and dead cells come from every population. A gate that falls mostly on one has found it.
"""

from itertools import pairwise

import numpy as np

from clustertrust.preprocessing.cleanup.channels import CleanupChannels
from clustertrust.preprocessing.cleanup.gates import Events, Gate, is_flagged, new_gate, score_of
from clustertrust.preprocessing.cofactors import MASS_COFACTOR, estimate_cofactors
from clustertrust.preprocessing.density import robust_sd, valleys

LEAST_CONTRAST = 2.5  # of a population, against the peak below it; a doublet's is 2
LEAST_SHARE = 0.2  # of a population, that a gate flags
LEAST_ENRICHMENT = 4  # over what random pairs give; sticky cells such as monocytes reach 2 or 3
MOST_MEMBERS = 0.5  # of the other events; beside a majority, the rest may be only debris
FEWEST_FLAGGED = 20
MOST_SPREAD = 2.5  # of a population's doublet score, against single cells'; clumps have any size


def sparing_large_cells(gate: Gate, events: Events, channels: CleanupChannels) -> Gate:
    """A gate for doublets that keeps the populations whose single cells it would flag."""
    flagged, score = is_flagged(events, "doublet", gate), score_of(events, gate["score"])

    def spread(rows: np.ndarray) -> float:
        return robust_sd(np.log(own)) if len(own := score[rows & (score > 0)]) else np.nan

    levels, most = enriched_populations(events, channels, flagged), MOST_SPREAD * spread(~flagged)
    spared = {name: level for name, level in levels.items() if spread(events[name] > level) < most}
    return new_gate(gate["score"], gate["threshold"], spared)


def enriched_populations(
    events: Events, channels: CleanupChannels, flagged: np.ndarray
) -> dict[str, float]:
    """By channel, the level above which far more events are `flagged` than pairing can explain."""
    levels: dict[str, float] = {}
    if np.count_nonzero(flagged) < FEWEST_FLAGGED:
        return levels
    for name in filter(None, (channels.side, *channels.markers)):
        values = events[name]
        cofactor = dye_cofactor(values, is_mass=channels.is_mass)
        cuts = cofactor * np.sinh(valleys(np.arcsinh(values / cofactor)))
        for lower, cut in pairwise([-np.inf, *cuts]):
            if cut > 0 and _is_enriched(values > cut, flagged) and _stands_out(values, lower, cut):
                levels.setdefault(name, float(cut))
    return levels


def dye_cofactor(values: np.ndarray, *, is_mass: bool) -> float:
    return MASS_COFACTOR if is_mass else float(estimate_cofactors(values[:, None])[0])


def _stands_out(values: np.ndarray, lower: float, cut: float) -> bool:
    """Whether the values above `cut` are too bright for pairs of those between `lower` and it."""
    below = values[(values > lower) & (values <= cut)]
    return bool(len(below) and np.median(values[values > cut]) > LEAST_CONTRAST * np.median(below))


def _is_enriched(is_member: np.ndarray, flagged: np.ndarray) -> bool:
    """A pair belongs to a population if either of its cells does."""
    own = flagged[is_member]
    if np.count_nonzero(own) < FEWEST_FLAGGED or own.mean() < LEAST_SHARE:
        return False
    share, inside, outside = is_member[~flagged].mean(), own.mean(), flagged[~is_member].mean()
    if share > MOST_MEMBERS:
        return False
    # Random pairs make the odds of being flagged (2 - share) / (1 - share) times higher inside.
    found, expected = inside * (1 - outside) * (1 - share), outside * (1 - inside) * (2 - share)
    return bool(found > LEAST_ENRICHMENT * expected)
