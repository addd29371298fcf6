import numpy as np
import pytest

import clustertrust as ct
from fcs_files import byte_file, counts, spillover_text

_rng = np.random.default_rng(0)
DIM = _rng.normal(0.5, 0.4, (1000, 4))
ARCSINH = np.arcsinh(counts(4, 1000) / 150)
BIEXPONENTIAL = _rng.normal(800, 200, (1000, 4)) + 2200 * (_rng.random((1000, 4)) < 0.3)
SPILL = spillover_text(["FL1", "FL2"], [[1, 0.3], [0.1, 1]])


def with_wild_event(values):
    values = values.copy()
    values[7, :3] = [45.5, -60.5, 300]
    return values


def write(path, values, limit=262144, **keywords):
    keywords |= {"$DATATYPE": "F"} | {f"$P{n}R": limit for n in range(1, 5)}
    return byte_file(path, values.astype("<f4").tobytes(), (32,) * 4, keywords)


@pytest.mark.parametrize(
    ("values", "keywords"),
    [
        (with_wild_event(ARCSINH), {}),
        (ARCSINH, {"$CYT": "LSRII"}),
        (ARCSINH, {"$CYT": "CyTOF", "limit": 1024}),
        (ARCSINH, {"$CYT": "MACSQuant", "limit": 1000, "transformation": "custom"}),
        (BIEXPONENTIAL, {"transformation": "custom"}),
    ],
)
def test_transformed_files_are_left_as_they_are(tmp_path, values, keywords):
    cells = ct.read_fcs(write(tmp_path / "a.fcs", values, SPILL=SPILL, **keywords))
    np.testing.assert_array_equal(cells, values.astype(np.float32))


@pytest.mark.parametrize(
    ("values", "keywords"),
    [
        (DIM, {"$CYT": "MACSQuant", "limit": 1000}),
        (with_wild_event(DIM), {"$CYT": "MACSQuant", "limit": 1000}),
        (BIEXPONENTIAL, {"transformation": "applied"}),
        (counts(4, 1000) * 20, {"transformation": "custom"}),
        (counts(4, 1000) / 20, {"transformation": "custom"}),
    ],
)
def test_linear_files_are_transformed(tmp_path, values, keywords):
    cells = ct.read_fcs(write(tmp_path / "a.fcs", values, **keywords), cofactor=2)
    np.testing.assert_allclose(cells, np.arcsinh(values / 2), rtol=1e-5)
