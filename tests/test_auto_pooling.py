"""With several outputs, J'J comes from pooled rows. The gradient and the minimum stay exact."""

from dataclasses import replace

import numpy as np
import pytest
from auto_helpers import data_of, differences, white
from models import network
from scipy.linalg import eigvalsh

from drn.design.auto.error import FreeRunError
from drn.design.auto.noise import Colour
from drn.design.auto.prior import Prior
from drn.networks.statespace_unknowns import Unknowns
from drn.optimisers.driver import Rules, solve

OUTPUTS = 5


def problem_of(lengths, every=1, rare=slice(None)):
    """A network's noisy outputs, the `rare` ones at every so many samples, and a point near it."""
    plant = network(np.random.default_rng(0), 2, 2, outputs=OUTPUTS)
    plant = replace(plant, K=0 * plant.K)
    us = [white(length, 2, seed=i) for i, length in enumerate(lengths)]
    ys = [plant.simulate(u) + 0.05 * white(len(u), OUTPUTS, seed=9) for u in us]
    for y in ys:
        y[np.arange(len(y)) % every > 0, rare] = np.nan
    unknowns = Unknowns(plant, plant)
    x = np.r_[unknowns.vector(plant), np.zeros(2 * len(lengths))]
    colour = Colour(np.tile([0.9, 0.01], (OUTPUTS, 1)))
    problem = FreeRunError(data_of(us, ys), unknowns, Prior(x, np.ones(len(x))), colour, 2, 0.999)
    return problem, x + 0.01 * white(len(x), seed=5)


def curvature_ratios(problem, x):
    """The least and the most that the matrix has of the exact curvature, over all directions."""
    matrix, exact = problem.normal(x)[2], np.array(differences(problem.pull, x))
    return eigvalsh(matrix, (exact + exact.T) / 2)[[0, -1]]


@pytest.mark.parametrize(
    ("lengths", "every"), [([1500], 1), ([701, 5, 330], 1), ([4000], 3), ([20_000], 27)]
)
def test_the_gradient_is_exact_and_the_matrix_is_near_in_every_direction(lengths, every):
    problem, x = problem_of(lengths, every)
    low, high = curvature_ratios(problem, x)
    assert 0.5 < low < 0.99 and 1.01 < high < 1.6
    np.testing.assert_allclose(problem.normal(x)[1], differences(problem.value, x), atol=1e-5)


def test_a_rarely_measured_output_keeps_enough_rows():
    low, high = curvature_ratios(*problem_of([450], every=9, rare=0))  # all in one row of the pool
    assert low > 0.5 and high < 1.6


def test_training_ends_at_the_minimum_of_the_exact_matrix(monkeypatch):
    problem, x = problem_of([1500])
    pooled = solve(problem, x, "marquardt", Rules(40), scaled=False)
    monkeypatch.setattr("drn.design.auto.error._ROWS_EACH", 10**9)
    exact = solve(problem, x, "marquardt", Rules(40), scaled=False)
    assert pooled.f == pytest.approx(exact.f, abs=1e-7)
    assert pooled.f < problem.value(x) - 1e-3
