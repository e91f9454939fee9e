import numpy as np
import pytest
from auto_helpers import data_of, white
from numba import njit
from scipy.linalg import solve_discrete_lyapunov
from scipy.signal import dlsim, lfilter

from drn.design.auto.echoes import likeliest_filters
from drn.design.auto.noise import Colour, Whitener, blank_memory, likeliest_colour, whiten
from drn.networks.lanes import WIDTH, blank

A, B = np.array([[0.7, 0.5], [-0.4, 0.6]]), np.array([[1, 0], [0.8, 0.5]])


@njit
def whiten_lanes(whitener, rows, first, memory):
    whiten(whitener, rows, first, memory, blank(WIDTH))


def whitened(data, colour, errors):
    """In blocks, as the Jacobian is."""
    rows, whitener = np.repeat(errors[:, :, None], 2 * WIDTH, axis=2), Whitener.of(data, colour)
    for run in data.runs:
        memory = blank_memory(whitener, 2 * WIDTH)
        for first in range(run.start, run.stop, 7):
            whiten_lanes(whitener, rows[first : min(first + 7, run.stop)], first, memory)
    assert (rows == rows[:, :, :1]).all()
    return rows[:, :, 0]


def ringing(samples):
    """e(k) = A e(k-1) + B w(k)."""
    return dlsim((A, B, A, B, 1), white(samples, 2))[1]


def test_whitening_with_gaps_is_the_inverse_cholesky_factor():
    pole, ratio, errors = 0.9, 0.3, white(40)
    known = np.random.default_rng(1).random(40) < 0.7
    data = data_of([errors], [np.where(known, errors, np.nan)])
    rows = whitened(data, Colour(np.array([[pole, ratio]])), errors[:, None])
    times = np.flatnonzero(known)
    covariance = ratio / (1 - pole**2) * pole ** np.abs(times - times[:, None]) + np.eye(len(times))
    expected = np.linalg.solve(np.linalg.cholesky(covariance), errors[known])
    np.testing.assert_allclose(rows[known, 0], expected, atol=1e-12)
    assert not rows[~known].any()


@pytest.mark.parametrize("samples", [5000, 12_000])
def test_the_colour_of_drift_is_found(samples):
    errors = white(samples) + lfilter([0.3], [1, -0.98], white(samples, seed=1))
    found = likeliest_colour(data_of([errors], [errors]), errors[:, None])
    np.testing.assert_allclose(found.drifts, [[0.98, 0.1]])
    assert not len(found.filters)


@pytest.mark.parametrize("outputs", [1, 3])
def test_white_errors_have_no_echoes(outputs):
    errors = white(1000, outputs)
    assert not len(likeliest_filters(data_of([errors], [errors]), errors))


def test_echoes_are_removed_as_their_equation_says_and_anew_after_each_break():
    errors = ringing(10_000)
    y, gap, partial, second_run = errors.copy(), 100, 200, 300
    y[gap], y[partial, 0] = np.nan, np.nan
    data = data_of(np.split(errors, [second_run]), np.split(y, [second_run]))
    rows = whitened(data, Colour(np.zeros((2, 2)), likeliest_filters(data, errors)), errors)

    expected, stationary = white(10_000, 2), solve_discrete_lyapunov(A, B @ B.T)
    for first in (0, gap + 1, partial + 1, second_run):
        expected[first] = np.linalg.solve(np.linalg.cholesky(stationary), errors[first])
    expected[gap], expected[partial] = 0, [0, errors[partial, 1] / np.sqrt(stationary[1, 1])]
    np.testing.assert_allclose(rows[:400], (expected * B.diagonal())[:400], atol=0.12)


def test_very_smooth_errors_keep_some_of_their_slow_part():
    errors = np.sin(np.arange(2000) / 50)[:, None]
    data = data_of([errors], [errors])
    colour = likeliest_colour(data, errors)
    slow, fast = (
        whitened(data, colour, e).std() / e.std() for e in (errors, white(2000, 1, seed=1))
    )
    assert 0.02 < slow / fast < 0.2
