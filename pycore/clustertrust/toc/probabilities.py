"""A probability for every cluster, in agreement with a cell's own cluster and its confidence."""

from clustertrust._compute.backend import Array, Backend

LEAD = 1e-6  # of a cell's own cluster over any other, so that rounding cannot make a tie


def spread_doubt(backend: Backend, labels: Array, confidence: Array, scores: Array) -> Array:
    """Each cell's cluster gets its confidence, and the others share the rest by their `scores`.

    The cell's own stays the likeliest: it gets at least an equal share, and the others are drawn
    toward equal shares as far as that takes.
    """
    xp, n_clusters = backend.xp, scores.shape[1]
    scores = backend.cast(scores, xp.float64) + 1e-30
    if n_clusters == 1:
        return xp.ones_like(scores)
    own = xp.arange(len(labels), device=labels.device), backend.cast(labels, xp.int64)
    top = xp.clip(backend.cast(confidence, xp.float64), 1 / n_clusters + 2 * LEAD, 1)[:, None]
    scores[own] = 0
    shares = scores * ((1 - top) / scores.sum(axis=1, keepdims=True))
    equal, room = (1 - top) / (n_clusters - 1), top - LEAD
    greatest = xp.maximum(xp.amax(shares, axis=1, keepdims=True), room)
    kept = (room - equal) / (greatest - equal)
    shares = kept * shares + (1 - kept) * equal
    shares[own] = top[:, 0]
    return shares
