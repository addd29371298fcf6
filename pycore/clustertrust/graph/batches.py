"""Work for every cell, a chunk at a time, gathered on the host."""

from collections.abc import Callable

from clustertrust._compute.backend import Backend, DeviceRecord, concatenate, transfer
from clustertrust._compute.threads import chunks
from clustertrust._utils.progress import progress

CELLS_PER_UPDATE = 2_000_000  # of the progress bar
BYTES_PER_VALUE = 12
BYTES_PER_CELL = 300


def map_cells[Record: DeviceRecord](
    backend: Backend, function: Callable[[slice], Record], n_cells: int, width: int
) -> Record:
    """`function(rows)` for all cells, each of which takes `width` values of working memory."""

    def run_batch(batch: slice) -> list[Record]:
        def run(part: slice) -> Record:
            rows = slice(batch.start + part.start, batch.start + part.stop)
            return transfer(function(rows), backend.get)

        bytes_per_cell = BYTES_PER_CELL + BYTES_PER_VALUE * width
        return backend.map_chunks(run, batch.stop - batch.start, bytes_per_cell)

    batches = progress(chunks(n_cells, CELLS_PER_UPDATE), "Placing cells")
    return concatenate([record for batch in batches for record in run_batch(batch)])
