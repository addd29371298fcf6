"""States that version 0.1.0 gave, as `np.savez(path, **model.fit(X, Y).to_state())`, still open."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from clustertrust import OverlapIndex

STORED = Path(__file__).with_name("stored")
X = np.random.default_rng(0).random((90, 3))
Y = np.array(["B", "NK", "T"])[(2 * X[:, 0] + X[:, 1]).astype(int)]


@pytest.mark.parametrize("model_type", ["KMeans", "BallCover", "Fuzzy", "Hypersphere"])
def test_a_stored_state_is_the_model_that_a_fit_gives_today(model_type):
    with np.load(STORED / f"{model_type}.npz") as state:
        stored = OverlapIndex.from_state(state)
    fresh = OverlapIndex(model_type=model_type).fit(X, Y)
    assert 0 < stored.index == fresh.index < 1
    np.testing.assert_array_equal(stored.predict(X), fresh.predict(X))
    for model in (stored, fresh):
        model.partial_fit(X[::-1] ** 2, Y)
    pd.testing.assert_frame_equal(stored.pair_table(), fresh.pair_table())
