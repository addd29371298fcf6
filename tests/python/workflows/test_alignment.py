import numpy as np
import pandas as pd
import pytest

import clustertrust as ct

CENTERS = np.array([[0, 0, 0, 0, 0], [4, 0, 0, 3, 0], [0, 4, 0, 3, 0], [0, 0, 4, 0, 4]], float)
EVEN = [0.25] * 4


def simulate(*compositions, n=2000, effect=1.0):
    """Cells without and with a batch effect, their batches and their populations."""
    rng = np.random.default_rng(0)
    truth = np.concatenate([rng.choice(4, n, p=shares) for shares in compositions])
    batch = np.repeat(np.arange(len(compositions)), n)
    clean = CENTERS[truth] + rng.normal(0, 0.4, (len(truth), 5))
    gains = 1 + effect * rng.uniform(-0.15, 0.15, (len(compositions), 5))
    shifts = effect * rng.normal(0, 0.5, (len(compositions), 5))
    return clean, clean * gains[batch] + shifts[batch], batch, truth


def gap(values, one, other):
    return np.abs(values[one].mean(axis=0) - values[other].mean(axis=0)).max()


def worst_gap(values, batch, truth):
    """Between the first batch's populations and the same of another."""
    return max(
        gap(values, (batch == 0) & (truth == population), (batch == other) & (truth == population))
        for other in np.unique(batch)
        for population in np.intersect1d(truth[batch == 0], truth[batch == other])
    )


@pytest.mark.parametrize("effect", [0, 1])
@pytest.mark.parametrize(
    "compositions",
    [
        (EVEN, EVEN, EVEN),
        ([0.8, 0.1, 0.05, 0.05], [0.05, 0.1, 0.8, 0.05]),
        ([0.5, 0.5, 0, 0], [0.2, 0.2, 0.3, 0.3]),
    ],
)
def test_populations_meet_whatever_the_composition(compositions, effect):
    _, cells, batch, truth = simulate(*compositions, effect=effect)
    aligned = ct.align_batches(cells, batch)
    assert worst_gap(aligned, batch, truth) < 0.15
    assert gap(aligned, truth == 2, truth == 0) > 3


def test_most_of_a_shift_of_one_population_is_removed():
    cells, _, batch, truth = simulate(EVEN, EVEN)
    cells[(batch == 1) & (truth == 1), 3] += 1
    assert worst_gap(ct.align_batches(cells, batch), batch, truth) < 0.2


def test_random_batches_hardly_change():
    cells, _, batch, _ = simulate(EVEN, EVEN, EVEN)
    assert (np.abs(ct.align_batches(cells, batch) - cells) / cells.std(axis=0)).mean() < 0.02


def test_a_condition_keeps_its_shift_in_an_unbalanced_design():
    _, cells, batch, truth = simulate(EVEN, EVEN)
    treated = np.random.default_rng(1).random(len(cells)) < np.where(batch, 0.85, 0.15)
    cells[treated, 0] += 0.6
    kept = [ct.align_batches(cells, batch, one)[truth == 0, :1] for one in (treated, None)]
    treated = treated[truth == 0]
    assert gap(kept[0], treated, ~treated) == pytest.approx(0.6, abs=0.1)
    assert gap(kept[1], treated, ~treated) < 0.4


def test_batches_that_are_conditions_are_left_and_named():
    _, cells, batch, truth = simulate(EVEN, EVEN, EVEN)
    with pytest.warns(UserWarning, match="cannot be told apart for '2'"):
        aligned = ct.align_batches(cells, batch, condition=batch == 2)
    np.testing.assert_array_equal(aligned[batch == 2], cells[batch == 2])
    assert worst_gap(aligned[batch < 2], batch[batch < 2], truth[batch < 2]) < 0.15


def test_a_control_tells_batch_from_condition():
    _, cells, batch, truth = simulate(EVEN, EVEN, n=4000)
    control = np.arange(len(cells)) % 2 == 0
    cells[(batch == 1) & ~control, 0] += 0.6
    aligned = ct.align_batches(cells, batch, condition=batch, control=control)
    assert worst_gap(aligned[control], batch[control], truth[control]) < 0.1
    patients = [(batch == one) & ~control & (truth == 0) for one in (0, 1)]
    assert gap(aligned, *patients) == pytest.approx(0.6, abs=0.15)
    named = ct.align_batches(cells, batch, batch, np.where(control, "donor", None))
    np.testing.assert_array_equal(named, aligned)


def test_controls_that_are_named_by_run_draw_a_warning():
    _, cells, batch, _ = simulate(EVEN, EVEN, n=300)
    control = np.where(np.arange(600) % 2, np.char.add("run ", batch.astype(str)), None)
    with pytest.warns(UserWarning, match="same name in every batch"):
        ct.align_batches(cells, batch, control=control)


def test_names_and_types_survive_and_units_do_not_matter():
    _, values, batch, _ = simulate(EVEN, EVEN, n=500)
    cells = pd.DataFrame(values, [f"cell {n}" for n in range(1000)], [*"abcde"], np.float32)
    before = cells.copy()
    aligned = ct.align_batches(cells, pd.Series(batch, cells.index)[::-1])
    pd.testing.assert_frame_equal(cells, before)
    pd.testing.assert_frame_equal(aligned * 0, cells * 0)
    scaled = ct.align_batches(cells.to_numpy(float) * 1024, batch) / 1024
    np.testing.assert_allclose(scaled, aligned, atol=1e-3)


def test_awkward_cells_leave_the_others_aligned():
    _, cells, batch, truth = simulate(EVEN, EVEN)
    cells[:, 4] = 7
    cells[[0, -1], 0] = 1e30
    aligned = ct.align_batches(cells, batch)
    assert worst_gap(aligned[1:-1], batch[1:-1], truth[1:-1]) < 0.15
    assert (aligned[[0, -1], 0] == 1e30).all()
    np.testing.assert_allclose(aligned[:, 4], 7, atol=1e-3)


def test_one_batch_stays_and_a_missing_batch_is_an_error():
    cells = simulate(EVEN, n=100)[0]
    np.testing.assert_array_equal(ct.align_batches(cells, ["a"] * 100), cells)
    with pytest.raises(ValueError, match="batch is missing for 50 cells"):
        ct.align_batches(cells, ["a", None] * 50)
