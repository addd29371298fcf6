"""Small FCS files for tests: ordinary ones by FlowIO, and odd ones byte by byte."""

import warnings

import flowio
import numpy as np
import pandas as pd


def counts(n_channels, n_events=200, seed=0):
    return np.random.default_rng(seed).lognormal(5, 1.5, (n_events, n_channels)).astype(np.float32)


def flowio_file(path, stains, values=None, detectors=None, **keywords):
    values = counts(len(stains)) if values is None else values
    detectors = detectors or [f"FL{number}-A" for number in range(1, len(stains) + 1)]
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as stream:
        flowio.create_fcs(stream, np.ravel(values).tolist(), detectors, stains, keywords)
    return path


def byte_file(path, data, bits, changes=(), *, end_error=0, supplement=b""):
    """A file of `data`, whose keywords are `changes` over plain ones. None removes a keyword."""
    first, last = 4096, 4096 + len(data) - 1 + end_error
    keywords = {"$BEGINDATA": first, "$ENDDATA": last, "$DATATYPE": "I", "$BYTEORD": "1,2,3,4"}
    keywords |= {"$MODE": "L", "$PAR": len(bits), "$TOT": 8 * len(data) // sum(bits)}
    if supplement:
        start = first + len(data)
        keywords |= {"$BEGINSTEXT": start, "$ENDSTEXT": start + len(supplement) - 1}
    for n, width in enumerate(bits, 1):
        keywords |= {f"$P{n}N": f"FL{n}", f"$P{n}B": width, f"$P{n}R": 2**width, f"$P{n}E": "0,0"}
    keywords |= dict(changes)
    pairs = (f"{name}/{value}/" for name, value in keywords.items() if value is not None)
    text = ("/" + "".join(pairs)).encode()
    offsets = "".join(f"{offset:8}" for offset in (58, 57 + len(text), first, last, 0, 0))
    path.write_bytes((f"FCS3.0    {offsets}".encode() + text).ljust(first) + data + supplement)
    return path


def float_file(path, values, changes=()):
    data = np.asarray(values, "<f4").tobytes()
    return byte_file(path, data, [32] * values.shape[1], {"$DATATYPE": "F"} | dict(changes))


def joined_data_sets(path, parts, changes=None):
    """A file with a data set for each array of `parts`, and each dict of `changes`."""
    whole = b""
    for number, values in enumerate(parts):
        step = 4096 + 4 * values.size if number + 1 < len(parts) else 0
        own = {"$NEXTDATA": step} | (changes[number] if changes else {})
        whole += float_file(path, values, own).read_bytes()
    path.write_bytes(whole)
    return path


def lmd_file(path, values):
    """Two channels as Beckman Coulter stores them: compensated and coarse, and then as measured."""
    first = {"$P1N": "FL1 INT LOG", "$P1S": "CD3", "$P2N": "FL2 INT LOG", "$P2S": "CD4"}
    first |= {"$DFC1TO2": 25, "$DATE": "11-Nov-09", "$BTIM": "17:15:58"}
    parts = [np.rint(values), values @ np.array([[1, 0.25], [0, 1]])]
    whole = joined_data_sets(path, parts, [first, {"$P1N": "FL1-A", "$P2N": "FL2-A"}]).read_bytes()
    path.write_bytes(b"FCS2.0" + whole[6:])
    return path


def spillover_text(names, matrix):
    return ",".join(map(str, [len(names), *names, *np.ravel(matrix)]))


def open_with_flowio(path):
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*incorrect data offset")
        return flowio.FlowData(path, ignore_offset_error=True, nextdata_offset=0)


def assert_transforms(cells, linear, rtol=1e-6, atol=0):
    """`cells` are the arcsinh of `linear`, with the cofactors of their recipe."""
    cofactors = [cells.attrs["recipe"]["cofactors"][marker] for marker in cells]
    np.testing.assert_allclose(cells, np.arcsinh(np.asarray(linear) / cofactors), rtol, atol)


def annotation(index, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "cluster": rng.integers(7, size=len(index)),
            "state": rng.choice(["MERGE", "ORBIT", "ESCAPE"], len(index)),
            "confidence": rng.random(len(index)),
        },
        index,
    )
