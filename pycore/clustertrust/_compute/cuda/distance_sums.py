"""Sums of distances by group, as matrix products.

They are in float64, so that neither TF32 nor cancellation spoils small distances.
"""

from itertools import pairwise

import torch

from clustertrust._compute.cpu.distance_sums import rounding_margin
from clustertrust._compute.cuda.memory import map_chunks
from clustertrust._compute.threads import chunks

REFERENCE_BLOCK = 2048


def distance_sums(
    queries: torch.Tensor,
    query_groups: torch.Tensor,
    references: torch.Tensor,
    reference_groups: torch.Tensor,
    weights: torch.Tensor,
    bounds: torch.Tensor,
) -> tuple[torch.Tensor, torch.Tensor]:
    """As `_compute.cpu.distance_sums.distance_sums`."""
    edges = bounds.tolist()
    no_group = edges[-1]  # a spare row, which collects what belongs nowhere
    # One product of these gives |x|² - 2 x·y + |y|², with no further pass over the distances.
    query_terms = torch.cat([-2 * queries, _norm_and_one(queries)], dim=1)
    reference_terms = torch.cat([references, _norm_and_one(references).flip(1)], dim=1)
    query_groups = query_groups.where(query_groups >= 0, no_group).long()
    reference_groups = reference_groups.where(reference_groups >= 0, no_group)

    def reduce(rows: slice) -> torch.Tensor:
        sums = queries.new_zeros((no_group + 1, rows.stop - rows.start))
        totals = queries.new_zeros((no_group + 1, 1))
        for block in chunks(len(references), REFERENCE_BLOCK):
            groups, members = _membership(reference_groups[block], weights[block])
            distances = (reference_terms[block] @ query_terms[rows].T).clamp_(min=0).sqrt_()
            sums[groups] += members @ distances  # no group comes twice, so no atomics
            totals[groups] += members.sum(dim=1, keepdim=True)
        means = sums.div_(totals)
        own_places = query_groups[rows].T, torch.arange(means.shape[1], device=means.device)
        own = means[own_places]
        means[own_places] = torch.inf
        nearest = torch.stack([means[start:stop].amin(dim=0) for start, stop in pairwise(edges)])
        return torch.stack([own.T, nearest.T])

    bytes_per_query = 8 * (2 * REFERENCE_BLOCK + 3 * no_group)
    own, nearest = torch.cat(map_chunks(reduce, len(queries), bytes_per_query, queries.device), 1)
    return own, nearest


def _norm_and_one(points: torch.Tensor) -> torch.Tensor:
    norms = rounding_margin(points.shape[1]) * points.square().sum(dim=1)
    return torch.stack([norms, torch.ones_like(norms)], dim=1)


def _membership(groups: torch.Tensor, weights: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """The few groups that occur in a block, and each reference's weight in each of them."""
    present, rows = groups.T.unique(return_inverse=True)
    members = weights.new_zeros((len(present), len(weights)))
    return present.long(), members.scatter_(0, rows, weights.expand_as(rows))
