"""Dead cells, from a dye that only they take up.

The constants were set by eye on real files, and err toward keeping events.
"""

from itertools import pairwise

import numpy as np

from clustertrust.preprocessing.cleanup.channels import CleanupChannels
from clustertrust.preprocessing.cleanup.gates import Events, Gate, is_flagged, new_gate
from clustertrust.preprocessing.cleanup.populations import dye_cofactor, enriched_populations
from clustertrust.preprocessing.cofactors import MASS_COFACTOR
from clustertrust.preprocessing.density import robust_sd, valleys

DEAD_CONTRAST = 8  # against live cells; monocytes' autofluorescence is about 3 times a lymphocyte's
TAIL_CONTRAST = 15
DOUBT = 3  # times that contrast, for bright events that look like a kind of live cell
GRANULAR = 0.75  # a quantile of the live cells' side scatter, which may end at the top of its scale
LEAST_UNSHRUNKEN = 0.8  # of their forward scatter
MOST_BRIGHT = 1 / 3  # of the events, in unnamed isotopes; barcodes would mark them all
MOST_DEAD_SIZE = 0.97  # of live cells' forward scatter
FEWEST_DEAD = 10


def find_dead(events: Events, channels: CleanupChannels) -> Gate | None:
    """The gate of the dye that shows most dead cells."""
    gates = [_find_in(events, name, channels) for name in channels.viability]
    found = [gate for gate in gates if gate] if gates else _doubtful_gates(events, channels)
    return max(found, key=lambda gate: is_flagged(events, "dead", gate).sum(), default=None)


def _doubtful_gates(events: Events, channels: CleanupChannels) -> list[Gate]:
    """From channels that may as well stain every nucleus, or carry an antibody or a barcode."""
    candidates = (_find_in(events, name, channels) for name in channels.maybe_viability)
    gates = [gate for gate in candidates if gate]
    bright = [is_flagged(events, "dead", gate) for gate in gates]
    if channels.is_mass:
        return gates if np.any(bright, axis=0).mean() <= MOST_BRIGHT else []
    if channels.forward is None:
        return []
    size = events[channels.forward]  # dead cells shrink
    pairs = zip(gates, bright, strict=True)
    return [gate for gate, rows in pairs if _ratio(size, rows, ~rows) < MOST_DEAD_SIZE]


def _find_in(events: Events, name: str, channels: CleanupChannels) -> Gate | None:
    """The first valley below a peak that is far brighter than autofluorescence could make it.

    Where dead cells form a tail and no peak, only its far end is flagged.
    """
    dye = events[name]
    cofactor = dye_cofactor(dye, is_mass=channels.is_mass)
    # At the far end of each valley, since the cells in it may well be alive.
    cuts = [cofactor * np.sinh(cut) for cut in valleys(np.arcsinh(dye / cofactor), position=1)]

    def level(live: np.ndarray) -> float:
        least = MASS_COFACTOR if channels.is_mass else 0
        return max(float(np.median(live)), robust_sd(live), least)

    tail = max(TAIL_CONTRAST * level(dye), *cuts, 0)
    for cut, next_cut in [*pairwise([*cuts, np.inf]), (tail, np.inf)]:
        is_live, is_bright = dye <= cut, (dye > cut) & (dye <= next_cut)
        if min(np.count_nonzero(is_live), np.count_nonzero(is_bright)) < FEWEST_DEAD:
            continue
        needed = DEAD_CONTRAST * level(dye[is_live])
        if channels.side is not None:  # autofluorescence rises with granularity
            needed *= max(_ratio(events[channels.side], is_bright, is_live), 1)
        if not (cut > 0 and (brightness := np.median(dye[is_bright])) > needed > 0):
            continue
        if brightness > DOUBT * needed or not _may_be_alive(events, channels, is_bright, is_live):
            return new_gate({name: 1}, cut)
    return None


def _may_be_alive(
    events: Events, channels: CleanupChannels, is_bright: np.ndarray, is_live: np.ndarray
) -> bool:
    """Eosinophils glow, and myeloid cells take up cisplatin, though they are alive."""
    if channels.side is not None and channels.forward is not None:
        side, size = events[channels.side], events[channels.forward]
        is_granular = np.median(side[is_bright]) >= np.quantile(side[is_live], GRANULAR)
        return bool(is_granular) and _ratio(size, is_bright, is_live) > LEAST_UNSHRUNKEN
    levels = enriched_populations(events, channels, is_bright)
    return any(np.median(events[name][is_bright]) > level for name, level in levels.items())


def _ratio(scatter: np.ndarray, rows: np.ndarray, others: np.ndarray) -> float:
    """Of the medians, or 1 if the detector was off."""
    usual = np.median(scatter[others])
    return float(np.median(scatter[rows]) / usual) if usual > 0 else 1.0
