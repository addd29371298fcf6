"""Work cut to fit the device's free memory."""

from collections.abc import Callable

import torch

LARGEST_CHUNK_BYTES = 4 << 30  # beyond this a chunk is no faster
SMALL_BYTES = 512 << 20  # as for one inverted list: not worth asking for the free memory


def map_chunks[Result](
    function: Callable[[slice], Result], length: int, bytes_per_row: int, device: torch.device
) -> list[Result]:
    """As `Backend.map_chunks`. A chunk is halved when memory runs out."""
    is_small = device.type != "cuda" or length * bytes_per_row <= SMALL_BYTES
    size = max(1, (SMALL_BYTES if is_small else _chunk_bytes(device)) // max(1, bytes_per_row))
    results, start = [], 0
    while start < length:
        stop = min(start + size, length)
        try:
            results.append(function(slice(start, stop)))
            start = stop
        except torch.cuda.OutOfMemoryError:
            if stop - start == 1:
                raise
            size = (stop - start) // 2
    return results


def _chunk_bytes(device: torch.device) -> int:
    free, _ = torch.cuda.mem_get_info(device)
    cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    return min((free + cached) // 2, LARGEST_CHUNK_BYTES)
