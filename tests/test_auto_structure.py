"""`drn.fit` finds which inputs act, how late they do, and whether the level shifts."""

import numpy as np
import pytest
from auto_helpers import NOISE, QUICK, curved, lag, noisy, steps, white

import drn
from drn.design.auto import plan
from drn.records.record import rmse


def inputs(samples, count, seed=0):
    return np.column_stack([steps(samples, seed + j) for j in range(count)])


@pytest.mark.parametrize("guess", [(8, 20), (8, 70)])
def test_a_dead_time_that_regression_misjudges_is_put_right(monkeypatch, guess):
    def plant(u):
        return lag(u[:, 0], delay=8) + lag(u[:, 1], delay=50)

    monkeypatch.setattr(plan, "dead_times", lambda data: guess)
    u, new = inputs(1000, 2), inputs(600, 2, seed=9)
    model = drn.fit(u, noisy(plant(u)), method="linear", effort=0.3)
    assert rmse(model.simulate(new)[:, 0], plant(new), 100) < NOISE / 2


def test_inputs_without_effect_are_dropped_but_one_without_a_linear_effect_is_not():
    def plant(u):
        return lag(u[:, 0] * (1 + 0.7 * u[:, 1]))

    u, new = inputs(600, 6), inputs(600, 6, seed=9)
    model = drn.fit(u, noisy(plant(u)), effort=0.5)
    assert rmse(model.simulate(new)[:, 0], plant(new), 20) < NOISE
    np.testing.assert_array_equal(model.simulate(new * [1, 1, 0, 0, 0, 0]), model.simulate(new))


@pytest.mark.parametrize("seed", range(3))
def test_a_shift_in_level_does_not_become_a_slow_mode(seed):
    u = steps(1200, seed)
    model = drn.fit(u, noisy(lag(u)) + 0.5 * (np.arange(1200) < 400), method="linear", effort=QUICK)
    gain = model.simulate(np.ones(5000)) - model.simulate(np.zeros(5000))
    assert gain[-1, 0] == pytest.approx(1, abs=0.1)


def test_y_init_sets_the_level_of_a_curved_plant_whose_recordings_differ_in_it():
    us, new = list(inputs(300, 4).T), steps(150, seed=9)
    model = drn.fit(us, [noisy(curved(u), j) + 0.15 * j for j, u in enumerate(us)], effort=0.4)
    networks = [c.structure for c in model.validation.candidates if "hidden" in c.structure]
    assert any("drift states" in structure for structure in networks)
    for level in (0, 0.45):
        y = curved(new)[:, None] + level
        assert rmse(model.simulate(new, y[:20]), y, 20) < 0.05


@pytest.mark.parametrize("seed", range(4))
def test_holding_the_level_of_a_wandering_output_is_no_model_of_an_input(seed):
    y = np.cumsum(white(800, seed=seed) + 0.15) + 3 * white(800, seed=9)
    validation = drn.fit(steps(800, seed), y, method="linear", effort=QUICK).validation
    static = validation.candidates[0]
    assert static.error > 0.9 and "drift" not in static.structure


def filling(samples, seed):
    """A flow, and the volume between 0.05 and 0.95 that it leads to."""
    corners = np.random.default_rng(seed).uniform(0.05, 0.95, samples // 80 + 2)
    volume = np.interp(np.arange(samples + 1) / 80, np.arange(len(corners)), corners)
    return 100 * np.diff(volume), volume[:-1]


@pytest.mark.parametrize(
    "sensor",
    [
        lambda flow, volume: 3 * np.cbrt(volume),
        lambda flow, volume: volume - 1.5 * np.exp(-8 * volume) + 0.3 * flow,
    ],
    ids=["conical tank", "battery"],
)
def test_a_curve_after_an_integrator_is_found_and_feeds_nothing_back(sensor):
    old, new = filling(1000, 0), filling(1000, 9)
    model, y = drn.fit(old[0], noisy(sensor(*old)), effort=0.4), sensor(*new)
    assert rmse(model.simulate(new[0], y[:20])[:, 0], y, 20) < 2 * NOISE
    for member in model.members:
        assert member.A[-1, -1] == pytest.approx(1, abs=1e-12)
        assert not (member.Wx[:, -1].any() and member.Vx.any())


@pytest.mark.parametrize("seed", range(4))
def test_a_random_walk_gets_no_model_of_an_unrelated_input(seed):
    y = np.cumsum(white(1000, seed=seed + 20))
    validation = drn.fit(steps(1000, seed), y, effort=QUICK).validation
    assert validation.rmse[0] > 0.9 * validation.mean_rmse[0]


@pytest.mark.parametrize("seed", range(16))
def test_a_slow_plant_does_not_run_away_after_a_short_log(seed):
    u = 5 * lag(lag(white(400, 3, seed=seed).T, 0.85), 0.85).T[140:]
    y = lag(u @ [1, -0.6, 0.4], 0.9)
    measured = y + 0.1 * white(260, seed=seed + 50)
    model = drn.fit(u[:60], measured[:60], method="linear")
    assert rmse(model.simulate(u[60:], measured[60:80])[:, 0], y[60:], 20) < y.std()


@pytest.mark.parametrize("seed", [2, 4, 6])
@pytest.mark.parametrize("second_pole", [0.9, 1])
def test_two_outputs_get_integrators_only_if_both_integrate(seed, second_pole):
    u = np.column_stack([steps(300, seed), steps(300, seed + 20)])
    second = lag(u[:, 1], 0.9) if second_pole < 1 else 0.05 * np.cumsum(lag(u[:, 1]))
    y = np.column_stack([0.05 * np.cumsum(u[:, 0] - u[:, 1]), second])
    poles = np.linalg.eigvals(drn.fit(u, noisy(y), method="linear").members[0].A)
    assert (np.sum(np.abs(poles - 1) < 1e-9) == 2) == (second_pole == 1)
