"""Nearest references of each query, found by matrix products.

The products are in float64, so that neither TF32 nor cancellation reorders near points.
"""

import torch

from clustertrust._compute.cuda.memory import map_chunks


def nearest(
    queries: torch.Tensor, references: torch.Tensor, k: int
) -> tuple[torch.Tensor, torch.Tensor]:
    found = _find(_query_terms(queries), _reference_terms(references), k)
    return _measure(queries, references, found)


def nearest_in_lists(
    queries: torch.Tensor,
    list_ids: torch.Tensor,
    references: torch.Tensor,
    candidates: list[torch.Tensor],
    k: int,
) -> tuple[torch.Tensor, torch.Tensor]:
    by_list = list_ids.argsort(stable=True)
    sizes = list_ids.bincount(minlength=len(candidates)).tolist()
    groups, terms = _query_terms(queries[by_list]).split(sizes), _reference_terms(references)
    found = list_ids.new_empty((len(queries), k))
    found[by_list] = torch.cat(
        [
            subset[_find(group, terms[subset], k)]
            for group, subset in zip(groups, candidates, strict=True)
        ]
    )
    return _measure(queries, references, found)


def _query_terms(queries: torch.Tensor) -> torch.Tensor:
    return torch.nn.functional.pad(queries.double(), (0, 1), value=1)


def _reference_terms(references: torch.Tensor) -> torch.Tensor:
    """Their product with a query's terms is |y|² - 2 x·y, which ranks as the distance does."""
    references = references.double()
    return torch.cat([-2 * references, references.square().sum(dim=1, keepdim=True)], dim=1)


def _find(query_terms: torch.Tensor, reference_terms: torch.Tensor, k: int) -> torch.Tensor:
    found = query_terms.new_empty((len(query_terms), k), dtype=torch.int64)

    def fill(rows: slice) -> None:
        ranks = query_terms[rows] @ reference_terms.T
        found[rows] = (
            ranks.argmin(dim=1, keepdim=True)
            if k == 1
            else ranks.topk(k, dim=1, largest=False, sorted=False).indices
        )

    map_chunks(fill, len(found), 16 * len(reference_terms), found.device)
    return found


def _measure(
    queries: torch.Tensor, references: torch.Tensor, found: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    """Distances from differences, so that equal points are 0 apart, and ties in row order."""
    found = found.sort(dim=1).values
    sq_distances = queries.new_empty(found.shape)

    def fill(rows: slice) -> None:
        sq_distances[rows] = references[found[rows]].sub_(queries[rows, None]).square_().sum(dim=2)

    map_chunks(fill, len(found), 8 * found.shape[1] * queries.shape[1], found.device)
    sq_distances, order = sq_distances.sort(dim=1, stable=True)
    return found.gather(1, order), sq_distances
