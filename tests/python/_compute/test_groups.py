import numpy as np
import pytest

from clustertrust._compute.groups import rows_by_group


@pytest.mark.parametrize("n_groups", [1, 255, 256, 70_000])
def test_rows_by_group(n_groups):
    codes = np.append(np.random.default_rng(0).integers(n_groups, size=500), n_groups - 1)
    groups = rows_by_group(codes, n_groups)
    assert (len(groups), sum(map(len, groups))) == (n_groups, len(codes))
    for code in codes:
        assert groups[code].tolist() == np.flatnonzero(codes == code).tolist()
