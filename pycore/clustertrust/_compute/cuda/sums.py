"""Weighted sums of rows, without floating-point atomics, whose order would vary between runs."""

import torch

from clustertrust._compute.threads import chunks

ROWS_PER_PRODUCT = 8192  # fixed, so that the rounding does not depend on the free memory


def group_sums(
    values: torch.Tensor, weights: torch.Tensor, groups: torch.Tensor, n_groups: int
) -> torch.Tensor:
    sums = values.new_zeros((n_groups, values.shape[1]), dtype=torch.float64)
    for rows in chunks(len(values), ROWS_PER_PRODUCT):
        members = sums.new_zeros((n_groups, rows.stop - rows.start))
        members.scatter_(0, groups[None, rows].long(), weights[None, rows].double())
        sums.addmm_(members, values[rows].double())
    return sums


def neighbor_sums(
    values: torch.Tensor, neighbors: torch.Tensor, weights: torch.Tensor
) -> torch.Tensor:
    return torch.nn.functional.embedding_bag(
        neighbors, values, mode="sum", per_sample_weights=weights
    )
