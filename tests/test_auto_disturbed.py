"""Logs whose held-out errors are mostly disturbances."""

from types import SimpleNamespace

import numpy as np
import pytest
from auto_helpers import NOISE, curved, data_of, lag, noisy, steps, white
from scipy.signal import lfilter

import drn
from drn.design.auto.data import FOLDS, blocks
from drn.design.auto.disturbed import second_choice
from drn.design.auto.fold import Fold
from drn.design.auto.race import Entry
from drn.design.auto.recipe import MOST_WEIGHTS, Recipe
from drn.design.auto.scores import score
from drn.networks.statespace import StateSpace
from drn.records.record import rmse

DATA = data_of([white(2020)], [white(2020)])
RACE = SimpleNamespace(
    data=DATA, folds=[Fold(DATA, blocks(DATA), i) for i in range(FOLDS)], most_weights=MOST_WEIGHTS
)
DRIFT = lfilter([1], [1, -0.98], white(2000))
MISFIT = white(2000, seed=1)


def entry_with(errors, pole=0.5, hidden=4, coloured=True):
    errors = np.reshape(errors, (-1, 1))
    recipe = Recipe(1, (0,), hidden=hidden, coloured=coloured)
    entry = Entry(recipe, 0, errors=errors, error=score(errors))
    entry.networks = lambda: [StateSpace.of(1, 1, 1, 0, A=[[a]]) for a in (0.5, pole)]
    return entry


def replaces(rival, leader, most=np.inf):
    return second_choice([leader], [leader, rival], RACE, most) == [rival]


@pytest.mark.parametrize("gaps", [False, True])
def test_a_misfit_counts_although_luck_with_the_drift_hides_it(gaps):
    known = np.where(gaps & (np.arange(2000) % 7 == 0), np.nan, 1.0)
    lucky, right = entry_with(known * (0.9 * DRIFT + MISFIT)), entry_with(known * DRIFT)
    assert lucky.error < right.error
    assert replaces(right, lucky) and not replaces(lucky, right)


def test_whitened_errors_do_not_vouch_for_what_they_cannot_show():
    lucky = entry_with(0.9 * DRIFT + MISFIT)
    assert not replaces(entry_with(DRIFT + 8), lucky)
    assert not replaces(entry_with(DRIFT, pole=0.999), lucky)
    assert not replaces(entry_with(DRIFT, coloured=False), lucky)
    assert not replaces(entry_with(DRIFT), lucky, most=lucky.error)


@pytest.mark.parametrize(
    ("ratio", "hidden", "wins"), [(0.999, 0, True), (0.999, 4, False), (0.99, 4, True)]
)
def test_networks_have_to_gain_more_than_chance_would(ratio, hidden, wins):
    leader = entry_with(DRIFT, hidden=0, coloured=False)
    assert replaces(entry_with(ratio * DRIFT, hidden=hidden), leader) == wins


def test_white_errors_leave_the_first_choice_alone():
    assert not replaces(entry_with(0.9 * MISFIT), entry_with(MISFIT, coloured=False))


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize("plant", [curved, lag])
def test_unmeasured_loads_neither_bend_nor_shift_the_model(plant, seed):
    u, loads = steps(1200, seed), np.zeros(1200)
    for first in np.random.default_rng(seed).integers(50, 1100, 3):
        loads[first : first + 80] = 0.5
    model = drn.fit(u, noisy(plant(u), seed) + lag(loads, 0.9), effort=0.3)
    new = steps(600, seed=9)  # no `y_init`, which would set the level anew
    assert rmse(model.simulate(new), plant(new)[:, None], 20) < 2 * NOISE
    assert any(member.hidden for member in model.members) == (plant is curved)
    assert model.validation.rmse <= model.validation.linear_rmse
