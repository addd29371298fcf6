"""The limit of "auto"."""

import numpy as np
import pytest

import clustertrust as ct


def separate_groups(n_groups, size):
    rng = np.random.default_rng(0)
    centers = 10 * rng.normal(size=(n_groups, 10))
    return centers.repeat(size, axis=0) + rng.normal(size=(n_groups * size, 10))


@pytest.mark.parametrize(("n_groups", "size", "limit"), [(130, 50, 100), (28, 40, 20)])
def test_stopping_at_the_limit_is_reported(n_groups, size, limit):
    with pytest.warns(UserWarning, match=f"no further than {limit} on these cells"):
        assert ct.TOC().fit(separate_groups(n_groups, size)).n_clusters_ == limit


def test_an_answer_at_the_limit_that_is_right_draws_no_warning():
    assert ct.TOC().fit(separate_groups(20, 50)).n_clusters_ == 20
