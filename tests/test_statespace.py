from dataclasses import replace

import numpy as np
import pytest
from models import INPUTS, KINDS, model_of
from scipy.signal import dlsim
from scipy.special import expit

from drn.networks.statespace import SHAPES, StateSpace
from drn.networks.statespace_jacobian import adjoint, sensitivities
from drn.networks.statespace_start import likeliest_start, unknown_inputs
from drn.networks.statespace_unknowns import Unknowns, gather, rewire

SIZES = [(3, 2, 2, 5), (0, 1, 1, 0), (0, 2, 1, 3), (4, 1, 1, 0), (9, 2, 11, 17)]


def random_network(size, seed=0, **given):
    rng, blank = np.random.default_rng(seed), StateSpace.of(*size)
    arrays = {name: 0.15 * rng.normal(size=getattr(blank, name).shape) for name in SHAPES}
    return StateSpace(**{**arrays, **given})


def inputs(samples, count):
    return np.random.default_rng(1).normal(size=(samples, count))


@pytest.mark.parametrize("logistic", [False, True])
@pytest.mark.parametrize("size", SIZES)
def test_a_run_follows_the_equations(size, logistic):
    net, u = random_network(size, logistic_output=logistic), inputs(30, size[1])
    x, simulated = net.x0, net.simulate(u)
    for k, row in enumerate(u):
        h = np.tanh(net.Wx @ x + net.Wu @ row + net.bh)
        y = net.C @ x + net.D @ row + net.Vy @ h + net.by
        y = expit(y) if logistic else y
        x = net.A @ x + net.B @ row + net.Vx @ h + net.K @ y + net.bx
        np.testing.assert_allclose(simulated[k], y, atol=1e-12)
    np.testing.assert_allclose(net.trajectory(u)[-1], x, atol=1e-12)


def test_a_linear_network_agrees_with_scipy():
    drawn, u = random_network((4, 2, 3, 0)), inputs(50, 2)
    net = StateSpace.of(4, 2, 3, 0, A=drawn.A, B=drawn.B, C=drawn.C, D=drawn.D)
    expected = dlsim((net.A, net.B, net.C, net.D, 1), u, x0=drawn.x0)[1]
    np.testing.assert_allclose(net.simulate(u, drawn.x0), expected, atol=1e-12)


def test_wrong_sizes_are_refused():
    net = random_network(SIZES[0])
    with pytest.raises(ValueError, match="B has shape"):
        replace(net, B=np.zeros((2, 2)))
    with pytest.raises(ValueError, match="size"):
        net.simulate(inputs(5, 3))
    with pytest.raises(ValueError, match="size"):
        net.simulate(inputs(5, 3), np.zeros(2))


@pytest.mark.parametrize("size", SIZES)
def test_the_jacobian_agrees_with_differences_across_blocks(size):
    n, _, p, _ = size
    net, u = random_network(size, K=np.zeros((n, p))), inputs(700 if n < 9 else 40, size[1])
    sizes = random_network(size, seed=2)
    unknowns = Unknowns(net, replace(sizes, D=0 * sizes.D))
    theta = unknowns.vector(net)
    np.testing.assert_allclose(unknowns.network(theta).simulate(u), net.simulate(u), atol=1e-12)
    np.testing.assert_array_equal(unknowns.network(2 * theta).D, net.D)

    signals = net.packed.run(u, net.x0, trace=True)[1]
    jacobian, wiring = np.empty((len(u), p, unknowns.columns)), unknowns.wiring
    rewire(unknowns.layout, net.packed, wiring)
    for first in range(0, len(u), 21):
        sensitivities(net.packed, wiring, signals, first, jacobian[first : first + 21])
    point = np.r_[theta, net.x0]
    for direction in np.random.default_rng(3).normal(size=(3, len(point))):
        ends = [np.split(point + h * direction, [len(theta)]) for h in (1e-6, -1e-6)]
        ahead, behind = (unknowns.network(w).simulate(u, x0) for w, x0 in ends)
        exact = jacobian[:, :, : len(point)] @ direction
        np.testing.assert_allclose(exact, (ahead - behind) / 2e-6, atol=1e-7)

    e = np.random.default_rng(4).normal(size=(len(u), p))
    by_matrices = [np.zeros((len(each) + 8, each.shape[1])) for each in net.packed[:2]]
    by_start = adjoint(net.packed, n, signals, e, *by_matrices)
    pulled = np.r_[0 * theta, by_start]
    gather(unknowns.layout, *by_matrices, pulled)
    np.testing.assert_allclose(pulled, np.tensordot(e, jacobian)[: len(point)], atol=1e-9)


@pytest.mark.parametrize("rows, outputs, levels", [(19, 2, 2), (20, 3, 3), (20, 2, 1)])
def test_a_start_is_not_sought_from_samples_of_the_wrong_size(rows, outputs, levels):
    net, y = random_network((2, 1, 2, 4)), np.zeros((rows, outputs))
    with pytest.raises(ValueError, match="the network's size"):
        likeliest_start(net, inputs(20, 1), y, np.ones(levels))


def test_clean_outputs_reveal_the_start_state_despite_gaps():
    net, u = random_network((2, 1, 2, 4), A=0.9 * np.eye(2)), inputs(20, 1)
    y = net.simulate(u, np.array([1.5, -0.7]))
    y[3:8, 0] = np.nan
    np.testing.assert_allclose(likeliest_start(net, u, y, np.full(2, 0.1)), [1.5, -0.7], atol=1e-4)


def test_the_start_state_is_found_where_a_run_is_very_sensitive_to_it():
    def misses(seed):
        rng = np.random.default_rng(seed)
        net = random_network((3, 1, 1, 6), seed, A=0.5 * np.eye(3), C=np.ones((1, 3)))
        net = replace(net, Wx=8 * net.Wx, Vx=3 * net.Vx)
        u, start = inputs(20, 1), rng.normal(size=3)
        y = net.simulate(u, start)
        found = likeliest_start(net, u, y, np.full(1, 0.001))
        return np.abs(net.simulate(u, found) - y).max() > 0.01

    assert sum(map(misses, range(40))) <= 4  # twice as many with all samples at once


def test_one_noisy_output_gives_the_gaussian_posterior_mean():
    net = StateSpace.of(1, 1, 1, 0, A=[[0.5]], C=[[2.0]])
    start = likeliest_start(net, np.zeros((1, 1)), np.array([[3.0]]), np.ones(1))
    np.testing.assert_allclose(start, [2 * 3 / (2**2 + 1)], atol=1e-5)


def test_a_long_run_in_threaded_blocks_is_the_same_as_a_short_one(monkeypatch):
    for model in KINDS.values():
        whole = model.simulate(INPUTS)
        with monkeypatch.context() as patch:
            patch.setattr("drn.model._BLOCK", 7)
            np.testing.assert_array_equal(model.simulate(INPUTS), whole)


def test_unknown_inputs_have_the_covariance_of_a_first_order_process_about_its_last_value():
    ages = np.r_[np.arange(6, 0, -1), 0]
    about_last = np.c_[np.eye(6), -np.ones(6)]
    expected = about_last @ np.exp(-np.abs(ages[:, None] - ages) / 20) @ about_last.T
    shapes = unknown_inputs((0, 6), measured=10, rows=8)
    np.testing.assert_allclose(shapes[:, :6, 1].T @ shapes[:, :6, 1], expected, atol=1e-12)
    assert not shapes[:, 6:].any() and not shapes[:, :, 0].any()


@pytest.mark.parametrize("pole", [0.9, 1.0])
@pytest.mark.parametrize("measured", [20, 60])
def test_y_init_allows_for_inputs_that_were_under_way_before_the_run(pole, measured):
    lag = StateSpace.of(1, 1, 1, 0, A=[[pole]], B=[[0.1]], C=[[1.0]])
    model, u = model_of(lag, delays=(15,)), np.repeat([-1.0, 1.0, 0.3], [42, 30, 128])
    y = model.simulate(u)[50:]
    simulated = model.simulate(u[50:], y[:measured])
    np.testing.assert_allclose(simulated, y, atol=2e-3)
    np.testing.assert_array_equal(model.simulate(u[50:120], y[:measured]), simulated[:70])
