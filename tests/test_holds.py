"""An output that a log repeats until its next reading is modelled from the readings alone."""

import numpy as np
import pytest
from auto_helpers import NOISE, QUICK, error_on_new_input, lag, noisy, steps, white

import drn
from drn.records.holds import copies

U = steps(1200)
TRUE = lag(U)
ROWS = np.arange(1200)
READINGS = {
    "every other row": ROWS[::2],
    "every 2.5 rows": (2.5 * np.arange(480)).astype(int),
    "every 20 rows": ROWS[::20],
    "now and then": np.r_[0, np.cumsum(np.random.default_rng(0).integers(3, 15, 120))],
}


def held(y, readings):
    return y[readings[np.searchsorted(readings, ROWS, "right") - 1]]


@pytest.mark.parametrize("readings", READINGS.values(), ids=READINGS)
def test_all_but_the_readings_are_copies(readings):
    assert np.array_equal(ROWS[~copies(held(noisy(TRUE), readings), TRUE)], readings)


def test_a_gap_does_not_make_a_reading_of_the_copy_after_it():
    y = held(noisy(TRUE), ROWS[::20])
    y[105:110] = np.nan
    assert np.array_equal(ROWS[np.isfinite(y) & ~copies(y, TRUE)], ROWS[::20])


@pytest.mark.parametrize(
    ("y", "model"),
    [
        pytest.param(np.round(3 * lag(TRUE, 0.95)), 3 * lag(TRUE, 0.95), id="coarse sensor"),
        pytest.param(np.maximum(noisy(TRUE), 0.3), TRUE, id="rests at a limit"),
        pytest.param(U**2, U**2 + 1e-3 * white(1200), id="really jumps"),
        pytest.param(held(noisy(TRUE), ROWS[::100]), TRUE, id="too few to fit"),
        pytest.param(np.full(1200, np.nan), TRUE, id="never measured"),
    ],
)
def test_other_repeats_are_measurements(y, model):
    assert not copies(y, model).any()


def test_a_held_output_gives_the_plant_without_the_lag_of_holding():
    with pytest.warns(UserWarning, match=r"repeats a reading.*1,050 in all, the first in row 1\)"):
        model = drn.fit(U, held(noisy(TRUE), ROWS[::8]), method="linear", effort=QUICK)
    assert error_on_new_input(model, lag) < NOISE / 2


def test_a_static_plant_without_noise_keeps_its_rows():
    u = np.column_stack([U, white(1200)])
    assert drn.fit(u, 2 * np.roll(U, 3), effort=QUICK).validation.samples > 250
