"""Dead cells, from a dye that only they take up.

The constants were set by eye on real files, and err toward keeping events.
"""

from itertools import pairwise

import numpy as np

from clustertrust.preprocessing.cleanup.channels import CleanupChannels
from clustertrust.preprocessing.cleanup.gates import Events, Gate, is_flagged, new_gate
from clustertrust.preprocessing.cofactors import MASS_COFACTOR, estimate_cofactors
from clustertrust.preprocessing.density import robust_sd, valleys

DEAD_CONTRAST = 8  # against live cells; monocytes' autofluorescence is about 3 times a lymphocyte's
TAIL_CONTRAST = 15
MOST_DEAD_SIZE = 0.97  # of live cells' forward scatter
FEWEST_DEAD = 10


def find_dead(events: Events, channels: CleanupChannels) -> Gate | None:
    """The gate of the dye that shows most dead cells."""
    gates = [_find_in(events, name, channels) for name in channels.viability]
    if not channels.viability and channels.forward is not None:
        # Such a channel may stain every nucleus, or carry an antibody. Dead cells shrink.
        size = events[channels.forward]
        for name in channels.maybe_viability:
            if gate := _find_in(events, name, channels):
                is_dead = is_flagged(events, "dead", gate)
                if np.median(size[is_dead]) < MOST_DEAD_SIZE * np.median(size[~is_dead]):
                    gates.append(gate)
    found = [gate for gate in gates if gate]
    return max(found, key=lambda gate: is_flagged(events, "dead", gate).sum(), default=None)


def _find_in(events: Events, name: str, channels: CleanupChannels) -> Gate | None:
    """The first valley below a peak that is far brighter than autofluorescence could make it.

    Where dead cells form a tail and no peak, only its far end is flagged.
    """
    dye = events[name]
    cofactor = MASS_COFACTOR if channels.is_mass else estimate_cofactors(dye[:, None])[0]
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
            side = events[channels.side]
            if (live_side := np.median(side[is_live])) > 0:
                needed *= max(np.median(side[is_bright]) / live_side, 1)
        if cut > 0 and np.median(dye[is_bright]) > needed > 0:
            return new_gate({name: 1}, cut)
    return None
