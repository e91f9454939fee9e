from functools import cache

import numpy as np
import pytest
from auto_helpers import NOISE, QUICK, lag, noisy, steps, white

import drn
from drn.design.auto import apart, designer, nonlinear
from drn.design.fit import fit_with_held_out


def near_and_far(u):
    return np.column_stack([lag(u), lag(u, delay=90)])


@cache
def near_and_far_fit():
    u = steps(1500)
    y = noisy(near_and_far(u))
    return y, fit_with_held_out(u, y, method="linear", effort=QUICK)


def test_each_output_gets_its_own_dead_time():
    model, u = near_and_far_fit()[1].model, steps(600, seed=9)
    assert [part.delays[0] for part in model.parts] == pytest.approx([1, 90], abs=1)
    y = near_and_far(u)
    np.testing.assert_allclose(model.simulate(u, y[:20])[130:], y[130:], atol=NOISE)


def test_the_stated_errors_and_candidates_are_those_of_the_parts():
    y, (model, (held_out,)) = near_and_far_fit()
    assert model.validation.rmse == pytest.approx([NOISE, NOISE], rel=0.2)
    measured = np.sqrt(np.nanmean((held_out - y) ** 2, axis=0))
    assert measured == pytest.approx(model.validation.rmse, rel=1e-4)
    chosen = {c.structure.split(":")[0] for c in model.validation.candidates if c.fate == "chosen"}
    assert chosen == {"output 1 alone", "output 2 alone"}


@pytest.mark.parametrize("rootless", [True, False])
def test_unrelated_curves_are_all_found_within_the_limit_on_weights(monkeypatch, rootless):
    if not rootless:  # no one network then finds all four
        monkeypatch.setattr(nonlinear, "_rootless", lambda race, plan: iter([]))

    def plant(u):
        return np.column_stack([lag(each**2, 0.5 + 0.1 * j) for j, each in enumerate(u.T)])

    u, new = (np.column_stack([steps(900, 10 * k + j) for j in range(4)]) for k in range(2))
    model, y = drn.fit(u, noisy(plant(u)), effort=0.5), plant(new)
    errors = (model.simulate(new, y[:20]) - y)[20:]
    assert (np.sqrt(np.mean(errors**2, axis=0)) < 0.15 * y.std(axis=0)).all()
    assert model.weights < 3000
    assert rootless or len(model.parts) == 4


@pytest.mark.parametrize("lucky", [0, 1])
def test_the_weakest_part_is_designed_twice_and_the_better_design_stays(monkeypatch, lucky):
    def design(plan, seed, _, *rest):  # only one of the searches tries networks
        return designer.design(plan, seed, plan.data.y.shape[1] == 1 and seed == lucky, *rest)

    def plant(u):
        return np.column_stack([lag(u + 0.3 * u**2), lag(u, delay=90)])

    monkeypatch.setattr(apart, "design", design)
    u, new = (np.random.default_rng(k).uniform(-1, 1, 1500) for k in range(2))
    y = noisy(plant(u)) + np.outer(lag(white(1500)), [4 * NOISE, 0])
    model, expected = drn.fit(u, y, effort=QUICK), plant(new)
    again = [c for c in model.validation.candidates if "second design" in c.structure]
    assert {c.structure.split(":")[0] for c in again} == {"output 1 alone"}
    assert any(c.fate == "chosen" for c in again) == (lucky == 1)
    errors = (model.simulate(new) - expected)[130:]
    assert np.std(errors, axis=0).max() < NOISE / 2


def test_a_part_that_stalls_gets_its_second_design_before_the_parts_are_judged(monkeypatch):
    def design(plan, seed, *rest):  # the first searches, joint or not, find half of the square
        found = designer.design(plan, seed, *rest)
        return found if seed else found._replace(errors=(found.errors + found.linear_errors) / 2)

    monkeypatch.setattr(apart, "design", design)
    u = np.random.default_rng(0).uniform(-1, 1, (900, 2))
    model = drn.fit(u, noisy(np.column_stack([lag(u[:, 0] ** 2), lag(u[:, 1])])), effort=QUICK)
    assert model.validation.rmse == pytest.approx([NOISE, NOISE], rel=0.5)


def test_outputs_that_gain_nothing_alone_stay_together():
    u = steps(800)
    y = noisy(np.column_stack([lag(u + u**2), lag(lag(u + u**2))]))
    model = drn.fit(u, y, method="linear", effort=QUICK)
    fates = {c.fate for c in model.validation.candidates if " alone: " in c.structure}
    assert len(model.parts) == 1 and fates == {"beaten"}
