"""Faulty readings are left out of a fit, and a plant's own jumps and rests are not."""

import numpy as np
import pytest
from auto_helpers import NOISE, QUICK, error_on_new_input, lag, noisy, steps, white

import drn
from drn.design.auto.faults import faults
from drn.design.fit import fit_with_held_out

U = steps(800)
CLEAN = noisy(lag(U))


def left_out(u, y, **settings):
    masks = []
    model = fit_with_held_out(u, y, effort=QUICK, left_out=masks.extend, **settings).model
    return model, [np.flatnonzero(mask).tolist() for mask in masks]


@pytest.mark.parametrize(
    ("rows", "values"),
    [
        pytest.param([50, 300, 301, 640], [2.5, -3, 2, 4], id="spikes"),
        pytest.param([0, 799], -50, id="at both ends"),
        pytest.param([90, 400, 600], [2.5, -9999, -3], id="a code that hides spikes"),
        pytest.param(list(range(300, 330)), CLEAN[300:330] - 3, id="dropout"),
        pytest.param(list(range(200, 400)), -3, id="switched off"),
        pytest.param(list(range(500, 600)), CLEAN[500], id="frozen"),
    ],
)
def test_a_fault_leaves_the_model_of_a_log_with_gaps_there(rows, values):
    y, gaps = CLEAN.copy(), CLEAN.copy()
    y[rows], gaps[rows] = values, np.nan
    model, found = left_out(U, y, method="linear")
    assert found == [rows] and np.isfinite(y).all()
    assert model.members == drn.fit(U, gaps, method="linear", effort=QUICK).members
    assert error_on_new_input(model, lag) < NOISE / 3


@pytest.mark.parametrize("row", [0, 4])
def test_a_wild_value_within_the_dead_time_does_not_inflate_the_error_of_the_mean(row):
    y = noisy(lag(U, delay=10))
    clean = left_out(U, y, method="linear")[0].validation
    y[row] = -9999
    model, found = left_out(U, y, method="linear")
    assert found == [[row]]
    assert model.validation.mean_rmse == pytest.approx(clean.mean_rmse, rel=1e-3)


def test_a_warning_says_where_and_progress_never_falls():
    y, shares = np.c_[CLEAN, CLEAN**2], []
    y[[470, 600], 0] = 5
    with pytest.warns(UserWarning, match=r"'y1' .*2 in all.* row 70 of recording 2") as caught:
        parts = np.split(U, 2), np.split(y, 2)
        drn.fit(*parts, effort=QUICK, progress=lambda share, _: shares.append(share))
    assert [warning.filename for warning in caught] == [__file__]
    assert shares == sorted(shares)


@pytest.mark.parametrize(
    "plant",
    [
        pytest.param(lambda u: noisy(lag(u) + np.abs(np.diff(u, prepend=0))), id="kicks"),
        pytest.param(lambda u: np.where(u > -0.6, noisy(2 + lag(u)), 0), id="stops"),
        pytest.param(lambda u: noisy(np.sign(lag(u))), id="relay"),
        pytest.param(lambda u: np.round(2 * noisy(lag(u))), id="coarse sensor"),
        pytest.param(lambda u: np.minimum(noisy(lag(u)), 0.3), id="saturated"),
        pytest.param(lambda u: lag(u, delay=30), id="no noise"),
    ],
)
def test_what_the_plant_itself_does_is_kept(plant):
    assert left_out(U, plant(U))[1] == []


def test_pulses_that_an_input_causes_are_kept():
    dose = 1.0 * (white(800) > 2.3)
    assert left_out(np.c_[U, dose], CLEAN + 5 * np.roll(dose, 12))[1] == []


@pytest.mark.parametrize(("size", "found"), [(8, False), (30, True)])
def test_a_spike_has_to_matter(size, found):
    errors = white(1000)
    errors[500] = size
    assert np.flatnonzero(faults(errors, np.zeros(1000))).tolist() == [500] * found


def test_an_output_keeps_its_blips_if_it_does_nothing_else():
    blips = np.zeros(1000)
    blips[[100, 500]] = 1.0
    blips[101] = 0.999  # so that they are many steps of the sensor
    assert not faults(blips, np.zeros(1000))[[100, 500]].any()


def test_a_large_error_that_comes_gradually_is_no_fault():
    errors = white(1000) + 30 * np.exp(-(((np.arange(1000) - 500) / 20) ** 2))
    assert not faults(errors, np.zeros(1000)).any()
