"""Plants whose dynamics or dead times a linear model does not show."""

import numpy as np
import pytest
from auto_helpers import NOISE, data_of, lag, noisy, steps, white

import drn
from drn.design.auto import linear, nonlinear
from drn.design.auto.hammerstein import hammerstein_start
from drn.design.auto.onsets import dead_times, hidden_dead_times
from drn.design.auto.recipe import Place, Recipe
from drn.records.record import rmse


def symmetric(samples, seed):
    """Steps whose square is uncorrelated with them."""
    half = steps(samples // 2, seed)
    return np.r_[half, -half]


@pytest.mark.parametrize("seed", range(3))
def test_a_hammerstein_start_has_the_pole_and_the_response_before_any_training(seed):
    u = symmetric(1500, seed)
    y = lag(u**2, 0.9)
    data = data_of([u / u.std()], [y - y.mean()])
    recipe = Recipe(1, (0,), hidden=8, place=Place.INPUT)
    network = hammerstein_start(recipe, data, np.random.default_rng(seed))
    assert network.A.item() == pytest.approx(0.9, abs=0.02)
    assert rmse(network.simulate(data.u), data.y, 100) < 0.15 * y.std()


def test_the_dead_time_of_an_input_that_only_scales_another_is_found():
    u = np.column_stack([np.repeat(white(500, seed=seed), 4) for seed in range(3)])
    y = noisy(lag(u[:, 0] * (1 + 0.3 * np.roll(u[:, 1], 30))))
    data = data_of([u], [y])
    assert dead_times(data)[2] is None
    found = hidden_dead_times(data, (1, None, None))
    assert set(found) == {1}
    assert 31 - 3 <= found[1] <= 31  # a network can make up for a few samples too few


def test_idle_inputs_are_seldom_taken_for_factors_beside_a_curve():
    def taken(seed):
        u = np.column_stack([steps(2000, 10 * seed + j) for j in range(4)])
        data = data_of([u], [np.exp(1.5 * lag(u[:, 0]))])
        return sum(onset is not None for onset in dead_times(data, (1, 2, 3))[1:])

    assert sum(map(taken, range(10))) <= 1


def test_networks_get_a_dead_time_that_the_linear_search_lost(monkeypatch):
    def plant(u):
        return lag(u + u**2, delay=25)

    monkeypatch.setattr(
        linear, "_best_timed", lambda search, _: search.best_order(Recipe(0, (0,)), 3)
    )
    u, new = steps(1000), steps(600, seed=9)
    model = drn.fit(u, noisy(plant(u)), effort=0.5)
    assert rmse(model.simulate(new)[:, 0], plant(new), 100) < NOISE


def test_networks_without_a_linear_root_model_a_slow_heater_on_their_own(monkeypatch):
    def plant(u):
        return 3 * lag(u**2, 0.97)

    monkeypatch.setattr(nonlinear, "_newcomers", lambda race, linear, plan: iter([]))
    u, new = symmetric(1500, 0), steps(900, seed=9)
    model = drn.fit(u, noisy(plant(u)), effort=0.5)
    assert rmse(model.simulate(new)[:, 0], plant(new), 300) < NOISE


def test_one_violent_move_of_the_plant_seldom_gives_idle_inputs_a_long_dead_time():
    def misled(seed):
        idle = [np.repeat(white(15, seed=10 * seed + j), 100) for j in (1, 2)]
        u, upset = np.column_stack([steps(1500, seed), *idle]), abs(np.arange(1500) - 950) < 15
        data = data_of([u], [noisy(lag(u[:, 0] + 3.0 * upset, delay=60), seed)])
        onsets = dead_times(data)
        assert onsets[0] == 60
        others = [*onsets[1:], *hidden_dead_times(data, onsets).values()]
        return any(onset and onset > 45 for onset in others)

    assert sum(map(misled, range(10))) <= 2
