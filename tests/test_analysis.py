import numpy as np
import pytest
from models import INPUTS, KINDS, model_of
from scipy import signal

from drn.analysis import residual_tests, step_responses
from drn.networks.statespace import StateSpace


def lag(pole, gain=1.0, **changes):
    return model_of(StateSpace.of(1, 1, 1, 0, A=[[pole]], B=[[gain]], C=[[1.0]]), **changes)


@pytest.mark.parametrize("kind", KINDS)
def test_linearisation_predicts_small_deviations(kind):
    model, point, nudge = KINDS[kind], np.array([0.5, -0.4]), 1e-6
    held = np.tile(point, (700, 1))
    moved = held + nudge * np.vstack([np.zeros((500, 2)), INPUTS])
    expected = (model.simulate(moved) - model.simulate(held))[500:] / nudge
    system = model.linearize({"damper": -0.4, "fuel": 0.5})
    assert isinstance(system, signal.StateSpace)
    assert system.dt == (model.sample_time or 1)
    assert np.abs(expected).max() > 0.01
    np.testing.assert_allclose(signal.dlsim(system, INPUTS)[1], expected, atol=1e-4)


def test_the_outputs_place_an_integrator():
    tank = StateSpace.of(1, 1, 1, 1, A=[[1.0]], B=[[1.0]], Wx=[[1.0]], Vy=[[1.0]])  # y = tanh(x)
    assert model_of(tank).linearize([0], y=[0.6]).C[0, 0] == pytest.approx(1 - 0.6**2, abs=1e-3)
    with pytest.raises(ValueError, match="one value for each of fuel"):
        model_of(tank).linearize([0, 1])


@pytest.mark.parametrize("constant", [2, 300])
def test_step_response_of_a_first_order_lag_with_dead_time(constant):
    pole = np.exp(-1 / constant)
    (step,) = step_responses(lag(pole, -3 * (1 - pole), delays=(15,)), 0, 0.5)
    assert step.gain == pytest.approx(-3, rel=1e-4)
    assert step.dead_time == pytest.approx(15, abs=0.5)
    assert step.settling_time == pytest.approx(15 + constant * np.log(50), abs=1)


def test_an_integrator_has_no_gain_and_an_idle_input_no_dead_time():
    (ramp,) = step_responses(lag(1.0, delays=(4,)), 0, 1.0, longest=500)
    assert (ramp.gain, ramp.dead_time, ramp.settling_time) == (None, 4, None)
    assert step_responses(lag(0.5, 0.0), 0, 1.0)[0][1:] == (0.0, None, None, False)


def test_a_slight_drift_does_not_hide_the_gain():
    net = StateSpace.of(2, 1, 1, 0, A=np.diag([0.8, 1]), B=[[0.4], [2e-4]], C=[[1.0, 1.0]])
    (step,) = step_responses(model_of(net), 0, 1.0, longest=5000)
    assert step.drifts and step.gain == pytest.approx(2, rel=0.01)


def test_residual_tests_tell_noise_from_disturbance_from_missed_dynamics():
    rng = np.random.default_rng(0)
    u = rng.normal(size=(400, 2)).repeat(10, axis=0)
    white = rng.normal(size=4000)
    slow = signal.lfilter([1], [1, -0.95], white)
    residuals = np.column_stack([white, slow, white + 0.5 * np.roll(u[:, 1], 12)])
    residuals[::17] = np.nan
    noise, disturbed, missed = residual_tests(np.split(u, 2), np.split(residuals, 2))
    assert [t.passed for t in (noise.own, *noise.inputs)] == [True, True, True]
    assert [t.passed for t in (disturbed.own, *disturbed.inputs)] == [False, True, True]
    assert [t.passed for t in missed.inputs] == [True, False]
    assert missed.inputs[1].values.argmax() == 12
    assert missed.inputs[1].values[12] == pytest.approx(0.5 / np.hypot(1, 0.5), abs=0.05)


@pytest.mark.parametrize("every", [5, 2.5, None], ids=str)
def test_residual_tests_are_as_strict_for_an_output_that_is_measured_now_and_then(every):
    rng = np.random.default_rng(0)
    u, white = rng.normal(size=(2, 20_000))
    slow = signal.lfilter([1], [1, -0.9], white)
    rows = np.arange(0, 20_000, every).astype(int) if every else rng.random(20_000) < 0.2
    residuals = np.full((20_000, 3), np.nan)
    residuals[rows] = np.column_stack([white, slow, white + 0.5 * np.roll(u, 12)])[rows]
    noise, disturbed, missed = residual_tests([u[:, None]], [residuals], lags=100)
    for test in (noise.own, noise.inputs[0]):  # 99% of a normal variable lie within 2.576 σ
        assert 2.576 * np.nanstd(test.values[1:]) == pytest.approx(test.bound, rel=0.3)
    assert noise.own.passed and not disturbed.own.passed
    assert missed.inputs[0].values[12] == pytest.approx(0.5 / np.hypot(1, 0.5), abs=0.05)


def test_a_residual_without_neighbours_is_not_called_white():
    u = np.random.default_rng(0).normal(size=(5000, 1))
    (tests,) = residual_tests([u], [np.where(np.arange(5000)[:, None] % 50, np.nan, u)])
    assert tests.own.passed is None and tests.samples == 100
