"""Training one network: its objective, its growth, and the guards on its iterates."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from auto_helpers import data_of, differences, small_network, white
from scipy.signal import lfilter

from drn.design.auto.echoes import likeliest_filters
from drn.design.auto.error import FreeRunError, _surely_within
from drn.design.auto.noise import Colour
from drn.design.auto.prior import Prior
from drn.design.auto.probe import Probe
from drn.design.auto.recipe import Recipe, deepened, standardised, widened
from drn.design.auto.trial import Trial
from drn.networks.statespace import StateSpace
from drn.networks.statespace_unknowns import Unknowns


def awkward_problem(pole, focused):
    """Two runs, gaps, drift, echoes and a saturated sensor, and a point to evaluate."""
    y = np.minimum(white(90, 2, seed=1), 0.5)
    y[20:30], y[60, 1] = np.nan, np.nan
    data = data_of([white(50), white(40, seed=2)], [y[:50], y[50:]], top=0.5)
    one = small_network(pole)
    network = replace(
        one, C=white(2, 2), D=white(2, 1), Vy=0.1 * white(2, 3), by=[0, 1], K=np.zeros((2, 2))
    )
    unknowns = Unknowns(network, network)
    x = np.r_[unknowns.vector(network), white(4)]
    prior = Prior(np.zeros(len(x)), np.full(len(x), 0.5))
    prior = prior.focused(x + white(len(x), seed=3), unknowns.layers()) if focused else prior
    ringing = lfilter([1], [1, -1, 0.5], white(500, 2) @ [[1, 0.5], [0, 2]], axis=0)
    filters = likeliest_filters(data_of([ringing], [ringing]), ringing)
    assert filters.shape[1] == 3
    colour = Colour(np.array([[0.9, 0.5], [0.5, 2]]), filters)
    return FreeRunError(data, unknowns, prior, colour, 2, 0.99), x


@pytest.mark.parametrize("focused", [False, True])
@pytest.mark.parametrize("pole", [0.6, 1.01])
def test_the_gradient_covers_runs_gaps_colour_saturation_and_instability(pole, focused):
    problem, x = awkward_problem(pole, focused)
    np.testing.assert_allclose(problem.normal(x)[1], differences(problem.value, x), atol=1e-6)


@pytest.mark.parametrize("focused", [False, True])
@pytest.mark.parametrize("pole", [0.6, 1.01])
def test_the_pull_is_the_gradient_and_changes_by_the_gauss_newton_matrix(pole, focused):
    problem, x = awkward_problem(pole, focused)
    _, gradient, matrix = problem.normal(x)
    np.testing.assert_allclose(differences(problem.pull, x), matrix, atol=1e-6)
    np.testing.assert_allclose(problem.pull(x), gradient, atol=1e-10)


def test_matrix_powers_vouch_for_poles_well_within_the_limit_and_for_none_beyond():
    rng = np.random.default_rng(0)
    for size, share in product((1, 2, 5, 12), (0.3, 0.98, 1.0001, 3.0, np.nan)):
        matrix = rng.normal(size=(size + 2, size + 3))
        matrix *= 0.9 * share / np.abs(np.linalg.eigvals(matrix[:size, :size])).max()
        assert _surely_within(matrix, size, 0.9) == (share < 1)


def test_growing_and_standardising_leave_the_outputs_alone():
    network, u, rng = small_network(), white(200, 1), np.random.default_rng(0)
    grown = widened(deepened(network, 2, rng), Recipe(3, (0,), hidden=5), rng)
    turned, starts, _ = standardised(grown, np.zeros((1, 3)), data_of([u], [u]), 3)
    np.testing.assert_allclose(turned.simulate(u, starts[0]), network.simulate(u), atol=1e-9)
    states = turned.trajectory(u, starts[0])
    np.testing.assert_allclose(np.cov(states.T, bias=True), np.eye(3), atol=1e-9)


def test_a_final_training_keeps_nothing_that_its_prior_has_spoilt():
    u, kept = white(300, 1), []
    sharp = StateSpace.of(0, 1, 1, 1, Wu=[[20.0]], Vy=[[1.0]])
    data = data_of([u], [sharp.simulate(u) + 0.02 * white(300, 1, seed=1)])
    for decay in (0.01, 10.0):
        trial = Trial(Recipe(0, (0,), hidden=1, decay=decay), sharp, None, data, Probe(u))
        trial.train(20, lambda: None)
        kept.append(
            [np.std(trial.result(c.iteration)[0].simulate(u) - data.y) for c in trial.checkpoints]
        )
    assert kept[0] and max(kept[0] + kept[1]) < 0.027


def test_a_linear_model_is_not_finally_trained_far_from_its_validated_response():
    u, start = white(300, 1), StateSpace.of(0, 1, 1, 0, D=[[1.0]])
    probe, kept = Probe(u, leeway=1.0).near(start), []
    for gain in (1.5, 5.0):
        trial = Trial(Recipe(0, (0,)), start, None, data_of([u], [gain * u]), probe)
        trial.train(20, lambda: None)
        kept += [trial.result(c.iteration)[0].D[0, 0] for c in trial.checkpoints]
    assert kept == pytest.approx([1.5], abs=0.01)


def test_gentle_units_learn_a_curve_under_a_prior_that_makes_others_fade():
    u = white(300, 1)
    data, errors = data_of([u], [np.abs(u)]), []
    for gentle in (False, True):
        recipe = Recipe(0, (0,), hidden=8, decay=60.0, gentle=gentle)
        start = widened(StateSpace.of(0, 1, 1, 0), recipe, np.random.default_rng(0))
        trial = Trial(recipe, start, None, data, Probe(u))
        trial.train(60, lambda: None)
        errors.append(np.std(trial.result()[0].simulate(u) - data.y) / np.std(data.y))
    assert errors[1] < 0.5 < 0.9 < errors[0]


def test_the_probe_stops_a_network_that_strays():
    network, u = small_network(), white(300, 1)
    data = data_of([u], [network.simulate(u)])
    probe = Probe.of(data, np.random.default_rng(0)).bounded(data, network, 0.1)
    assert probe.passes(network.packed, 2)
    assert not probe.passes(replace(network, Vy=300 * network.Vy).packed, 2)


def test_the_final_training_may_not_wander_into_a_false_steady_state():
    network, u = small_network(), white(300, 1)
    data = data_of([u], [network.simulate(u)])
    probe = Probe.of(data, np.random.default_rng(0)).bounded(data, network, 0.1)
    slightly, far = (replace(network, by=network.by + shift).packed for shift in (0.29, 0.31))
    assert probe.passes(far, 2) and probe.near(network).passes(slightly, 2)
    assert not probe.near(network).passes(far, 2)
