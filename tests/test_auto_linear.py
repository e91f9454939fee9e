"""What regression finds for the designer: dead times, linear starts, smooth models and drift."""

import numpy as np
import pytest
from auto_helpers import data_of, lag, steps, white
from scipy.signal import lfilter

from drn.design.auto.arx import arx, balanced, bridged, truncated
from drn.design.auto.drift import ready_for_drift, variances
from drn.design.auto.onsets import dead_times
from drn.design.auto.smooth import needed_order, smooth_model
from drn.networks.statespace import StateSpace


def test_each_input_gets_its_dead_time():
    u = white(1500, 3)
    y = lfilter([0] * 17 + [1], [1, -0.8], u[:, 0]) + lfilter([0] * 60 + [1], [1, -0.5], u[:, 2])
    assert dead_times(data_of([u], [y + 0.05 * white(1500, seed=1)])) == (17, None, 60)


def test_the_linear_start_has_the_poles_of_the_plant():
    u = white(1000)
    y = lfilter([0, 1, 0.5], [1, -1.5, 0.9], u) + 0.01 * white(1000, seed=1)
    data = data_of([u], [y])
    start = truncated(balanced(arx(data, 20), data), 2, data)
    np.testing.assert_allclose(np.poly(start.A), [1, -1.5, 0.9], atol=0.01)


def test_a_smooth_model_finds_the_responses_despite_drift_gaps_and_unknown_starts():
    def plant(u):
        return lfilter([0, 0.2], [1, -0.8], u[:, 0]) - lfilter([0.05], [1, -1.3, 0.4], u[:, 1])

    u = white(1000, 3)  # the third input has no effect
    y = plant(u) + lfilter([0.02], [1, -0.99], white(1000, seed=1)) + 0.02 * white(1000, seed=2)
    y[300:340] = np.nan
    model = smooth_model(data_of([u[100:500], u[600:]], [y[100:500], y[600:]]))
    for channel in np.eye(3):
        pulse = np.outer(np.arange(60) == 0, channel)
        np.testing.assert_allclose(model.simulate(pulse)[:, 0], plant(pulse), atol=0.006)


def test_a_smooth_model_follows_a_resonance_that_a_disturbance_also_rings():
    u, ringing = white(1000), [1, -1.8, 0.95]
    y = lfilter([0, 0.1], ringing, u + 0.3 * white(1000, seed=1))
    model, pulse = smooth_model(data_of([u], [y])), 1.0 * (np.arange(150) == 0)
    expected = lfilter([0, 0.1], ringing, pulse)
    np.testing.assert_allclose(model.simulate(pulse[:, None])[:, 0], expected, atol=0.02)


@pytest.mark.parametrize(("minor", "order"), [(1e-3, 1), (0.1, 2)])
def test_a_mode_needs_a_state_only_if_it_shows_above_the_noise(minor, order):
    full = StateSpace.of(
        3, 1, 1, 0, A=np.diag([0.9, -0.5, 0.2]), B=np.ones((3, 1)), C=[[1, minor, 0]]
    )
    u = white(500, 1)
    assert (
        needed_order(full, data_of([u], [full.simulate(u) + 0.1 * white(500, 1, seed=1)])) == order
    )


def test_only_the_usual_gaps_of_a_seldom_measured_output_are_bridged():
    line = np.arange(80.0)
    y = np.column_stack([np.where(line % 4 == 1, line, np.nan), np.where(line % 7, line, np.nan)])
    y[22:41, 0] = np.nan
    filled = bridged(data_of([line[:60], line[60:]], [y[:60], y[60:]]))
    open_ = np.isin(line, np.r_[0, 22:41, 58:61, 78:80])
    np.testing.assert_array_equal(filled, np.c_[np.where(open_, np.nan, line), y[:, 1]])


def test_the_variogram_recovers_the_variances_of_known_disturbances():
    memories, true = np.array([8.0, 200.0]), np.array([0.5, 1.0, 2.0])
    poles = np.r_[0.0, np.exp(-1 / memories)]
    errors = sum(
        lfilter([np.sqrt(v * (1 - a * a))], [1, -a], white(200_000, 1, seed=i), axis=0)
        for i, (a, v) in enumerate(zip(poles, true, strict=True))
    )
    errors[::7] = np.nan
    np.testing.assert_allclose(variances(errors, memories)[0], true, rtol=0.15)


def _seasonal(seed, weather, delay):
    """A plant whose gain and level follow the season, and which starts far from rest."""
    k, a = np.arange(1700), steps(1700, seed)
    season = np.sin(2 * np.pi * k / 190) + weather * lag(white(1700, seed=seed), 0.9)
    late = np.roll(season, delay)
    y = np.exp(lag(a) + 0.5 * lag(late))[200:] + 2 * 0.99 ** k[:1500]
    return data_of([np.column_stack([a, season])[200:]], [y + 0.03 * white(1500, seed=50 + seed)])


@pytest.mark.parametrize("seed", range(4))
def test_a_periodic_input_has_a_long_dead_time_only_where_it_shows(seed):
    assert (dead_times(_seasonal(seed, weather=0.0, delay=0))[1] or 0) <= 40
    assert dead_times(_seasonal(seed, weather=2.0, delay=70))[1] == pytest.approx(71, abs=4)


@pytest.mark.parametrize(("one_run", "level"), [(True, 0.5), (False, 0.0)])
def test_drift_fades_to_the_recent_level_of_one_run_despite_a_late_upset(one_run, level):
    gain, u = StateSpace.of(0, 1, 1, 0, D=[[2.0]]), white(1000)
    y = 2 * u + np.repeat([-0.5, 0.5], 500) + 0.01 * white(1000, seed=1)
    y[920:980] += 3
    y[::7] = np.nan
    network = ready_for_drift(gain, data_of([u], [y]), 0.5, one_run)
    assert network.drifting.any()
    assert network.simulate(np.zeros((1, 1))) == pytest.approx(level, abs=0.02)
