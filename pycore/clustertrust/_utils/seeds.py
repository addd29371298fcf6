"""One seed per call, and an independent stream for each use of it."""

import numpy as np

from clustertrust._utils.options import check_count

RandomState = int | np.random.Generator | np.random.RandomState | None

MAX_SEED = 2**32 - 1  # the most that scikit-learn takes


def check_seed(random_state: RandomState) -> int:
    """The seed to use and record. None draws a fresh one and leaves global state alone."""
    if random_state is None or isinstance(
        random_state, np.random.Generator | np.random.RandomState
    ):
        return draw_seed(np.random.default_rng(random_state))
    return check_count("random_state", random_state, low=0, high=MAX_SEED)


def stream(seed: int, *use: int) -> np.random.Generator:
    """The generator for one use of `seed`, such as a replicate, whichever thread runs it."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=use))


def draw_seed(rng: np.random.Generator) -> int:
    """A seed that fits an R integer."""
    return int(rng.integers(2**31 - 1))
