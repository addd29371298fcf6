"""`run_cohort` on 50,000,000 simulated cells in 100 files: its memory, and how its time grows.

python benchmarks/cohort.py [FOLDER]

It takes a few minutes and 17 GB of disk. The files are kept for the next run if FOLDER is given.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

import clustertrust as ct
from clustertrust.io.atomic import atomic_path
from fcs import write_file
from measuring import peak_gigabytes, report, seconds
from reference_data import SIMULATED_CLUSTERS, simulate_like_samusik

CELLS_PER_FILE = 500_000
FILE_COUNTS = (1, 10, 100)


def simulate(folder):
    """Untransformed files of 39 markers, each drawn afresh."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"simulated_{number:03}.fcs" for number in range(max(FILE_COUNTS))]
    for seed, path in enumerate(paths):
        if not path.exists():
            values, _ = simulate_like_samusik(CELLS_PER_FILE, seed)
            with atomic_path(path) as temporary:
                write_file(temporary, 150 * np.sinh(values))
    return paths


def run(paths, **options):
    """Seconds from the files to the report, the tables, the model and the copies."""
    with tempfile.TemporaryDirectory() as out:
        model = ct.TOC(SIMULATED_CLUSTERS, device="cpu")
        return seconds(lambda: ct.run_cohort(paths, out, model=model, verbose=False, **options))


def measure(paths):
    run(paths[:1], sample_size=50_000)  # compiles the kernels
    times = [run(paths[:count]) for count in FILE_COUNTS]
    for count, elapsed in zip(FILE_COUNTS, times, strict=True):
        print(f"{count * CELLS_PER_FILE:,} cells: {elapsed:.1f} s", flush=True)
    growth = times[2] / times[1]
    report("Time for 10x the cells", f"{growth:.1f}x", "<= 12x", growth <= 12)
    # The fit costs the same at any size, and would hide a rising cost per file.
    early, late = np.diff(times) / np.diff(FILE_COUNTS) / (CELLS_PER_FILE / 1e6)
    value = f"{early:.2f} s up to 10 files, then {late:.2f} s"
    report("Each further million cells", value, "<= 1.2x as long", late <= 1.2 * early)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        files = simulate(Path(sys.argv[1] if sys.argv[1:] else temporary))
        peak = peak_gigabytes(measure, files)
    report("Peak memory, up to 50,000,000 x 39", f"{peak:.2f} GB", "< 2 GB", peak < 2)
