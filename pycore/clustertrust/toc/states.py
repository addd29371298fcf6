"""The three states of a cell: MERGE in a core, ORBIT on a border and ESCAPE for an outlier."""

from clustertrust._compute.backend import Array, Backend
from clustertrust.graph.placement import CELL_NEIGHBORS

STATES = ("MERGE", "ORBIT", "ESCAPE")
MERGE, ORBIT, ESCAPE = range(3)

LEAST_TRUST = 0.05  # as published: with less, a neighbour neither pulls nor makes a border


def is_core(backend: Backend, trust: Array, agrees: Array, threshold: float) -> Array:
    """Whether a cell's own cluster dominates its nearest neighbours, and no other has a say."""
    xp = backend.xp
    trust, agrees = trust[:, :CELL_NEIGHBORS], agrees[:, :CELL_NEIGHBORS]
    core = agrees.all(axis=1)
    rows = xp.where(~core)[0]
    trust, agrees = trust[rows], agrees[rows]
    own, other = (
        (trust * side).sum(axis=1) / xp.clip(side.sum(axis=1), 1, None)
        for side in (agrees, ~agrees)
    )
    is_contested = ((trust > LEAST_TRUST) & ~agrees).any(axis=1)
    core[rows] = (own > threshold * (own + other)) & ~is_contested
    return core
