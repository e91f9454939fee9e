"""The papers' networks against their equations, written out plainly, and finite differences."""

import sys

import numba
import numpy as np
import pytest
from scipy.optimize._numdiff import approx_derivative
from scipy.special import expit

from drn.design.papers import as_state_space
from drn.design.training import RangeScaling
from drn.networks import lanes, layers
from drn.networks.feedforward import FeedForward
from drn.networks.recurrent import GAINS, Architecture, Network, samples
from drn.optimisers.driver import Rules, solve

SIZES = [
    (1, 1, 1),
    (2, 6, 1),
    (3, 11, 2),
    (5, 3, 9),
    (1, 19, 5),
    (2, 11, 1),
    (2, 19, 1),
    (1, 35, 1),
]
every_network = pytest.mark.parametrize("kind", GAINS)


def random_network(kind, r, q, p, thresholds=True, seed=0):
    rng, shape = np.random.default_rng(seed), Architecture(kind, r, p, thresholds)
    return Network(
        shape, q, rng.uniform(0, 0.9, len(GAINS[kind])), rng.uniform(-1, 1, shape.size(q))
    )


def by_the_paper(network, inputs, frozen=None):
    """Section 2, sample by sample. `frozen` contexts replace the fed-back ones."""
    shape, q = network.architecture, network.hidden
    units, b = shape.split(network.weights, q)
    r, p, iodrn = shape.inputs, shape.outputs, shape.kind == "iodrn"
    c, uc, ys, cs = np.zeros(p if iodrn else q), np.zeros(r * iodrn), [], []
    for k, u in enumerate(inputs):
        c = c if frozen is None else frozen[k]
        x = expit(units[:, :-p] @ np.concatenate([c, u, [shape.thresholds], uc]))
        y = expit(x @ units[:, -p:] + shape.thresholds * b)
        ys.append(y)
        cs.append(c)
        c = (y if iodrn else x) + network.gains[0] * c
        uc = u + network.gains[1] * uc if iodrn else uc
    return np.array(ys), cs


def two_recordings(r, p):
    rng = np.random.default_rng(1)
    us, ts = [rng.random((n, r)) for n in (140, 9)], [rng.random((n, p)) for n in (140, 9)]
    ts[0][3, 0] = ts[1][:2] = np.nan
    return us, ts


def test_logistic_matches_scipy_and_keeps_nan():
    @numba.njit
    def apply(a):
        for i in range(0, len(a), lanes.WIDTH):
            lanes.store(a, i, layers.logistic(lanes.load(a, i)))
        return a

    a = np.append(
        np.linspace(-50, 50, 80_000), [np.nan, np.inf, -np.inf, 1e300, -1e300, 0, 750, -750]
    )
    np.testing.assert_allclose(apply(a.copy()), expit(a), rtol=0, atol=3e-16)


@every_network
@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("thresholds", [True, False])
def test_error_and_derivatives(kind, size, thresholds):
    network, (us, ts) = random_network(kind, *size, thresholds), two_recordings(size[0], size[2])
    problem, w = network.error(samples(us, ts)), network.weights
    misses = np.concatenate([by_the_paper(network, u)[0] - t for u, t in zip(us, ts, strict=True)])
    f, g = problem.gradient(w)
    assert f == problem.value(w) == pytest.approx(np.nanmean(misses**2) / 2, rel=1e-12)
    np.testing.assert_allclose(g, approx_derivative(problem.value, w), atol=1e-9)
    r, jacobian_t = problem.linearise(w)
    np.testing.assert_allclose(r, np.nan_to_num(misses).ravel(), atol=1e-13)
    np.testing.assert_allclose(jacobian_t.T, approx_derivative(problem.residuals, w), atol=1e-7)


@every_network
@pytest.mark.parametrize("outputs", [1, 2])
def test_truncated_gradient_treats_contexts_as_inputs(kind, outputs):
    network, rng = random_network(kind, 2, 3, outputs), np.random.default_rng(2)
    u, t = rng.random((12, 2)), rng.random((12, outputs))
    contexts = by_the_paper(network, u)[1]

    def error(w):
        return np.mean((by_the_paper(network._replace(weights=w), u, contexts)[0] - t) ** 2) / 2

    g = network.error(samples([u], [t]), through_time=False).gradient(network.weights)[1]
    np.testing.assert_allclose(g, approx_derivative(error, network.weights), atol=1e-9)


@pytest.mark.parametrize("kind", GAINS)
def test_the_gradient_over_a_long_record(kind):
    rng, network = np.random.default_rng(2), random_network(kind, 2, 10, 2)
    problem = network.error(samples([rng.random((900, 2))], [rng.random((900, 2))]))
    slopes = approx_derivative(problem.value, network.weights)
    np.testing.assert_allclose(problem.gradient(network.weights)[1], slopes, atol=1e-9)


def test_compiled_training_neither_leaks_nor_frees_the_arrays_that_it_borrows():
    network = random_network("iodrn", 2, 3, 1)
    problem = network.error(samples(*two_recordings(2, 1)))
    arrays = (problem.setting.gains, problem.setting.data.feed, *problem.setting.space.signals)
    before = [sys.getrefcount(array) for array in arrays]
    solve(problem, network.weights, "osbp", Rules(5), compiled=True)
    problem.gradient(network.weights)
    assert [sys.getrefcount(array) for array in arrays] == before


@every_network
def test_a_population_scores_like_its_members(kind):
    members = [random_network(kind, 2, q, 3, seed=q) for q in range(1, 20)]
    shape, data = members[0].architecture, samples(*two_recordings(2, 3))
    weights = np.full((len(members), shape.size(19)), np.nan)  # the padding must not matter
    for row, member in zip(weights, members, strict=True):
        row[: len(member.weights)] = member.weights
    errors = shape.errors(weights, np.arange(1, 20), np.array([m.gains for m in members]), data)
    np.testing.assert_allclose(errors, [2 * m.error(data).value(m.weights) for m in members])


@every_network
def test_a_population_gains_and_loses_units_as_matrices_do_rows(kind):
    shape, rng = Architecture(kind, 2, 3), np.random.default_rng(0)
    hidden, rows = rng.integers(1, 6, 20), np.arange(0, 20, 2)
    old, sizes = rng.uniform(2, 3, (20, shape.size(6))), hidden.copy()
    weights = old.copy()

    def without(w, q, unit):
        units, thresholds = shape.split(w, q)
        units = np.delete(units, unit, axis=0)
        return np.r_[np.delete(units, [unit] * (kind == "hdrn"), axis=1).ravel(), thresholds]

    shape.add_units(weights, hidden, rows, rng)
    grown, units = weights.copy(), rng.integers(hidden[rows])
    shape.drop_units(weights, hidden, rows, units)
    np.testing.assert_array_equal(hidden, sizes)
    np.testing.assert_array_equal(weights[1::2], old[1::2])
    for row, q, unit in zip(rows, sizes[rows], units, strict=True):
        size = shape.size(q)
        np.testing.assert_array_equal(without(grown[row], q + 1, q), old[row, :size])
        assert np.sum(np.abs(grown[row]) <= 1) == shape.size(q + 1) - size
        np.testing.assert_array_equal(weights[row, :size], without(grown[row], q + 1, unit))
    with pytest.raises(ValueError, match="no room"):
        shape.add_units(weights, np.full(20, 6), rows, rng)


@every_network
def test_adding_a_unit_keeps_the_other_weights(kind):
    network = random_network(kind, 2, 4, 2)
    shape, grown = network.architecture, network.grown(np.random.default_rng(0))
    assert grown.hidden == 5 and np.abs(grown.weights).max() <= 1
    np.testing.assert_array_equal(grown.folded(4, 0.0).weights, network.weights)
    units, _ = shape.split(grown.weights, 5)
    units[4, -2:] = 0  # cut the new unit off from the outputs ...
    if kind == "hdrn":
        units[:, 4] = 0  # ... and its context from the hidden layer
    u = np.random.default_rng(1).random((30, 2))
    np.testing.assert_allclose(grown.simulate(u), network.simulate(u), atol=1e-14)


@every_network
@pytest.mark.parametrize("size", SIZES)
def test_state_space_form_is_the_same_network(kind, size):
    network, u = random_network(kind, *size), np.random.default_rng(3).normal(5, 3, (40, size[0]))
    scaling = RangeScaling.of([u])
    converted = as_state_space(network, scaling)
    expected = by_the_paper(network, scaling.apply(u))[0]
    np.testing.assert_allclose(converted.packed.run(u, converted.x0)[0], expected, atol=1e-12)


def test_mismatched_data_or_weights_are_refused():
    network = random_network("hdrn", 2, 3, 1)
    with pytest.raises(ValueError, match="differ"):
        network.simulate(np.zeros((5, 3)))
    with pytest.raises(ValueError, match="weights"):
        network._replace(hidden=4).simulate(np.zeros((5, 2)))


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize(("activation", "f"), [("tanh", np.tanh), ("logistic", expit)])
def test_feedforward(size, activation, f):
    (r, q, p), rng = size, np.random.default_rng(4)
    network = FeedForward(r, q, p, activation)
    w, u, t = rng.normal(size=network.size), rng.normal(size=(21, r)), rng.normal(size=(21, p))
    first, second = w[: q * (r + 1)].reshape(q, -1), w[q * (r + 1) :].reshape(p, -1)
    y = f(u @ first[:, :-1].T + first[:, -1]) @ second[:, :-1].T + second[:, -1]
    problem = network.error(u, t)
    np.testing.assert_allclose(network.predict(w, u), y, atol=1e-13)
    assert problem.value(w) == pytest.approx(np.sum((y - t) ** 2) / (2 * 21))
    np.testing.assert_allclose(
        problem.gradient(w)[1], approx_derivative(problem.value, w), atol=1e-7
    )
    jacobian = approx_derivative(problem.residuals, w)
    np.testing.assert_allclose(problem.linearise(w)[1].T, jacobian, atol=1e-7)
