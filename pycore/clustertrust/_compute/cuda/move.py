"""Steps of points toward their neighbours: fused in Triton where it works, else in plain torch."""

from collections.abc import Callable
from functools import cache

import torch

from clustertrust._compute.cpu.move import MIN_SQ_DISTANCE

MOST_FUSED_MARKERS = 4096  # a row must fit in registers

type Step = Callable[..., None]


def move(
    points: torch.Tensor,
    rows: torch.Tensor,
    neighbors: torch.Tensor,
    rates: torch.Tensor,
    limits: torch.Tensor,
    n_steps: int,
) -> torch.Tensor:
    step = best_step(points.device) if points.shape[1] <= MOST_FUSED_MARKERS else plain_step
    before, after = (points.clone(memory_format=torch.contiguous_format) for _ in range(2))
    edges = [tensor.contiguous() for tensor in (rows, neighbors, rates, limits)]
    for _ in range(n_steps if len(rows) else 0):
        step(before, after, *edges)
        before, after = after, before
    return before


def plain_step(
    before: torch.Tensor,
    after: torch.Tensor,
    rows: torch.Tensor,
    neighbors: torch.Tensor,
    rates: torch.Tensor,
    limits: torch.Tensor,
) -> None:
    """One neighbour at a time, so that nothing holds cells x neighbours x markers."""
    here = before[rows]
    moved = here.clone()
    for others, rate, limit in zip(neighbors.T, rates.T, limits.T, strict=True):
        differences = before[others].sub_(here)
        longest = limit / (differences.square().sum(dim=1) + MIN_SQ_DISTANCE).sqrt()
        moved.addcmul_(differences, torch.minimum(rate, longest)[:, None])
    after[rows] = moved


@cache
def best_step(device: torch.device) -> Step:
    """Triton may be missing, or lack a C compiler, or not know the device, so try it once."""
    point = torch.ones((1, 1), dtype=torch.float32, device=device)
    index = torch.zeros((1, 1), dtype=torch.int64, device=device)
    try:
        from clustertrust._compute.cuda.fused_step import fused_step

        fused_step(point, point.clone(), index[0], index, point, point)
    except Exception:
        return plain_step
    return fused_step
