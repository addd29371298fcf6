"""Reading and writing simulated FCS files, beside plain NumPy and FlowIO.

python benchmarks/fcs.py     one million events in each kind of file, about a minute
"""

import tempfile
from functools import partial
from pathlib import Path

import flowio
import numpy as np
import pandas as pd

import clustertrust as ct
from clustertrust.io.fcs.sources import Sources
from clustertrust.workflows import fcs
from measuring import report, seconds

N_CHANNELS = 39
read_quietly = partial(ct.read_fcs, verbose=False)


def make_file(path, n_events, n_channels=N_CHANNELS, dtype="<f4", *, spillover=False):
    """Simulated counts, in a file of the given storage type."""
    rng, dtype = np.random.default_rng(0), np.dtype(dtype)
    values = (500 * rng.standard_exponential((n_events, n_channels), np.float32)).astype(dtype)
    return write_file(path, values, spillover=spillover)


def write_file(path, values, *, spillover=False):
    """A plain file of `values`, in their own type. FlowIO's writer would take far longer."""
    (n_events, n_channels), dtype = values.shape, values.dtype
    first, names = 1 << 20, [f"CD{number}" for number in range(1, n_channels + 1)]
    last = first + values.nbytes - 1
    keywords = {"BEGINDATA": first, "ENDDATA": last, "TOT": n_events, "PAR": n_channels}
    keywords |= {"MODE": "L", "DATATYPE": "F" if dtype.kind == "f" else "I"}
    keywords["BYTEORD"] = "4,3,2,1" if dtype.byteorder == ">" else "1,2,3,4"
    for n, name in enumerate(names, 1):
        keywords |= {f"P{n}N": name, f"P{n}B": 8 * dtype.itemsize, f"P{n}R": 16384}
    if spillover:
        matrix = (
            np.eye(n_channels) + np.random.default_rng(0).random((n_channels,) * 2) / n_channels
        )
        keywords["SPILLOVER"] = ",".join(map(str, [n_channels, *names, *matrix.round(4).flat]))
    text = "/" + "".join(f"${name}/{value}/" for name, value in keywords.items())
    span = (first, last) if last < 10**8 else (0, 0)
    offsets = "".join(f"{offset:8}" for offset in (58, 57 + len(text), *span, 0, 0))
    with path.open("wb") as stream:
        stream.write(f"FCS3.1    {offsets}{text}".ljust(first).encode())
        values.tofile(stream)
    return path


def annotate(cells):
    """A table like a model's, with made-up labels."""
    turn = np.arange(len(cells))
    states = pd.Categorical.from_codes(turn % 3, ["MERGE", "ORBIT", "ESCAPE"])
    table = pd.DataFrame({"cluster": turn % 20, "state": states, "confidence": 0.5}, cells.index)
    return Sources.of_table(cells).mark(table)


def load_with_numpy(file, dtype):
    values = np.fromfile(file.path, dtype, offset=file.data_start)
    return values.reshape(file.n_events, -1)


def read_with_numpy(file, dtype, compensation):
    """The floor: no checks and no names, given the layout and the inverse matrix."""
    values = load_with_numpy(file, dtype).astype(np.float32, copy=False)
    if compensation:
        values = values @ compensation.inverse.astype(np.float32)
    return np.arcsinh(values / 150)


def write_with_numpy(file, dtype, target):
    added = np.zeros((file.n_events, 3), dtype)
    np.hstack([load_with_numpy(file, dtype), added]).tofile(target)


def read_with_flowio(file, compensation):
    values = flowio.FlowData(file.path).as_array()
    return np.arcsinh((values @ compensation.inverse if compensation else values) / 150)


def compare(name, path, dtype="<f4", *, with_flowio=False):
    (reading,) = fcs.plan_reading(fcs.check_files(path)).readings
    file, out = reading.file, path.with_name("out")
    table = annotate(read_quietly(path))
    ours = seconds(lambda: read_quietly(path), 3)
    floor = seconds(lambda: read_with_numpy(file, dtype, reading.compensation), 2)
    value = f"{ours:.3f} s; NumPy {floor:.3f} s"
    if with_flowio:
        value += f"; FlowIO {seconds(lambda: read_with_flowio(file, reading.compensation)):.2f} s"
    report(f"Read {name}", value, "<= 1.5x NumPy + 0.02 s", ours <= 1.5 * floor + 0.02)
    if not reading.compensation:
        written = seconds(lambda: ct.write_fcs(path, table, out, overwrite=True), 2)
        floor = seconds(lambda: write_with_numpy(file, dtype, out / "floor"), 2)
        value = f"{written:.3f} s; NumPy {floor:.3f} s"
        report(f"Write {name}", value, "<= 2x NumPy + 0.02 s", written <= 2 * floor + 0.02)
    return ours


def single_files(folder):
    path = folder / "events.fcs"
    compare("1,000 x 39", make_file(path, 1000))
    tenth = compare("100,000 x 39", make_file(path, 100_000))
    whole = compare("1,000,000 x 39", make_file(path, 1_000_000), with_flowio=True)
    report("Read 10x the events", f"{whole / tenth:.1f}x", "<= 12x", whole <= 12 * tenth)
    make_file(path, 1_000_000, dtype=">f4", spillover=True)
    compare("1,000,000 x 39, big-endian, spillover", path, ">f4", with_flowio=True)
    make_file(path, 1_000_000, dtype="<u2")
    compare("1,000,000 x 39, 16-bit", path, "<u2", with_flowio=True)
    compare("1,000,000 x 3", make_file(path, 1_000_000, 3))
    compare("100,000 x 200, spillover", make_file(path, 100_000, 200, spillover=True))
    elapsed = seconds(lambda: ct.datasets.simulate_cytometry(1_000_000), 2)
    report("simulate_cytometry(1,000,000)", f"{elapsed:.2f} s", "<= 1 s", elapsed <= 1)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        single_files(Path(temporary))
