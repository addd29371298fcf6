"""One step of the dynamics as one Triton kernel, which keeps each row in registers."""

import torch
import triton
import triton.language as tl

from clustertrust._compute.cpu.move import MIN_SQ_DISTANCE

VALUES_PER_PROGRAM = 1024


def fused_step(
    before: torch.Tensor,
    after: torch.Tensor,
    rows: torch.Tensor,
    neighbors: torch.Tensor,
    rates: torch.Tensor,
    limits: torch.Tensor,
) -> None:
    """As `move.plain_step`, for contiguous tensors."""
    (n_rows, k), n_markers = neighbors.shape, before.shape[1]
    width = triton.next_power_of_2(max(n_markers, 2))
    height = max(VALUES_PER_PROGRAM // width, 1)
    tensors = before, after, rows, neighbors, rates, limits
    # Triton warns unless fusion is asked for, since its default is about to change.
    _step[(triton.cdiv(n_rows, height),)](
        *tensors, n_rows, n_markers, MIN_SQ_DISTANCE, k, height, width, enable_fp_fusion=True
    )


@triton.jit(do_not_specialize=["n_rows"])  # or each count of rows could compile anew
def _step(  # type: ignore[no-untyped-def]  # Triton reads annotations as its own types
    before,
    after,
    rows,
    neighbors,
    rates,
    limits,
    n_rows,
    n_markers,
    tiny: tl.constexpr,
    k: tl.constexpr,
    height: tl.constexpr,
    width: tl.constexpr,
):
    places = tl.program_id(0).to(tl.int64) * height + tl.arange(0, height)
    markers = tl.arange(0, width)[None, :]
    is_row = places < n_rows
    is_value = is_row[:, None] & (markers < n_markers)
    own = tl.load(rows + places, mask=is_row, other=0)[:, None] * n_markers + markers
    here = tl.load(before + own, mask=is_value, other=0.0)
    moved = here
    for slot in range(k):
        edges = places * k + slot
        others = tl.load(neighbors + edges, mask=is_row, other=0)[:, None] * n_markers + markers
        differences = tl.load(before + others, mask=is_value, other=0.0) - here
        distances = tl.sqrt(tl.sum(differences * differences, axis=1) + tiny)
        longest = tl.load(limits + edges, mask=is_row, other=0.0) / distances
        fractions = tl.minimum(tl.load(rates + edges, mask=is_row, other=0.0), longest)
        moved += fractions[:, None] * differences
    tl.store(after + own, moved, mask=is_value)
