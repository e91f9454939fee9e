"""A linear model whose impulse responses are smooth and fade, in place of having a low order.

Each input feeds a chain of ever slower lags, and each output is a weighted sum of their states. The
weights have a Gaussian prior, whose memory and size for each input are the likeliest ones.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag, cho_factor, cho_solve

from drn.compiled import Array
from drn.design.auto.arx import balanced, truncated
from drn.design.auto.data import Data
from drn.design.auto.error import pole_limit
from drn.design.auto.noise import Colour, Whitener, blank_memory, likeliest_colour, whiten
from drn.networks.statespace import StateSpace

_MEMORIES = 10  # how many are tried
_PASSES = 3  # each with the noise colour of the pass before
_FIRST_COLOUR = (0.9, 10.0)


def _time_constants(data: Data) -> Array:
    """The chain's lags: unit delays at first, and then growing, up to a quarter of a run in all."""
    lags = [1.0]
    while sum(lags) < data.longest / 4:
        lags.append(max(sum(lags) / 4, 1.0))
    return np.array(lags)


def smooth_cost(data: Data) -> float:
    """The work of one `smooth_model`, in the units of `Recipe.cost`."""
    columns = (len(_time_constants(data)) + 1) * (data.u.shape[1] + len(data.runs) / 2)
    each = 5e6 + 0.06 * len(data.y) * columns**2 + 3 * columns**3
    return 1e-9 * _PASSES * data.y.shape[1] * each


class _Prior(NamedTuple):
    """On one output's weights: those of each input's chain, each run's transient, and an offset."""

    lags: Array  # with a first one for the direct term
    runs: int
    memory: float  # the responses fade, and lose their correlation, over so many samples
    sizes: Array  # the variance of each input's response, where that of the noise is 1

    def root(self) -> Array:
        """The Cholesky factor of the covariance."""
        ages = (np.cumsum(self.lags) - 1) / self.memory
        shape = np.linalg.cholesky(np.exp(-np.abs(ages[:, None] - ages)) / self.memory)
        chains = np.kron(np.diag(np.sqrt(self.sizes)), (np.exp(-ages) * self.lags)[:, None] * shape)
        others = np.r_[np.tile(10 * np.exp(-ages[1::2]), self.runs), 100.0]
        return block_diag(chains, np.diag(others))


class _Posterior:
    """Given [X y]'[X y] over so many samples. The weights are `root @ z`, for a white z."""

    def __init__(self, prior: _Prior, gram: Array, samples: int) -> None:
        self.prior, root = prior, prior.root()
        seen = root.T @ gram[:-1, :-1] @ root
        self._factor = cho_factor(seen + (1 + 1e-13 * seen.trace()) * np.eye(len(root)))
        cross = root.T @ gram[:-1, -1]
        self._z = cho_solve(self._factor, cross)
        self._noise = max((gram[-1, -1] - cross @ self._z) / samples, 1e-12)
        self.weights = root @ self._z
        self.surprise = samples * np.log(self._noise) / 2 + np.log(self._factor[0].diagonal()).sum()

    def resized(self) -> _Prior:
        """The prior after MacKay's update, which moves its sizes towards the likeliest."""
        known = 1 - cho_solve(self._factor, np.eye(len(self._z))).diagonal()
        chains = (len(self.prior.sizes), len(self.prior.lags))
        found, expected = (
            np.resize(each, chains).sum(axis=1) + 0.01 for each in (self._z**2 / self._noise, known)
        )
        return self.prior._replace(sizes=self.prior.sizes * np.clip(found / expected, 0.01, 100))


def _likeliest(prior: _Prior, gram: Array, samples: int) -> _Posterior:
    """Adapt the sizes, choose the memory, and adapt the sizes again."""

    def resized(fit: _Posterior) -> _Posterior:
        return _Posterior(fit.resized(), gram, samples)

    prior = resized(_Posterior(prior, gram, samples)).resized()
    memories = np.geomspace(2, prior.lags.sum(), _MEMORIES)
    fits = (_Posterior(prior._replace(memory=memory), gram, samples) for memory in memories)
    return resized(resized(min(fits, key=lambda fit: fit.surprise)))


def _regressors(data: Data, chains: StateSpace, lags: Array) -> Array:
    """A column for each weight. Decays of many speeds stand in for each run's unknown past."""
    (samples, m), speeds = data.u.shape, np.cumsum(lags)[::2]
    signals = np.zeros((samples, m, len(lags) + 1))
    transients = np.zeros((samples, len(data.runs), len(speeds)))
    for i, run in enumerate(data.runs):
        states = chains.trajectory(data.u[run])[:-1]
        signals[run] = np.dstack([data.u[run], states.reshape(len(states), m, -1)])
        transients[run, i] = np.exp(-np.arange(len(states))[:, None] / speeds)
    columns = [each.reshape(samples, -1) for each in (signals, transients)]
    return np.column_stack([*columns, np.ones(samples)])


def smooth_model(data: Data, order: int) -> StateSpace:
    """The most probable model, cut down to so many states."""
    (m, p), lags = (data.u.shape[1], data.y.shape[1]), _time_constants(data)
    A, B = np.diag(1 - 1 / lags) + np.diag(1 / lags[1:], -1), np.eye(len(lags), 1)
    chains = StateSpace.of(len(A) * m, m, p, 0, A=np.kron(np.eye(m), A), B=np.kron(np.eye(m), B))
    x, weights = _regressors(data, chains, lags), []
    for y in data.y.T:
        alone, known = data._replace(y=y[:, None]), np.isfinite(y)
        prior = _Prior(np.r_[1.0, lags], len(data.runs), 10.0, np.full(m, 10.0))
        colour = Colour(np.array([_FIRST_COLOUR]))
        for _ in range(_PASSES):
            rows, whitener = np.column_stack([x, np.nan_to_num(y)]), Whitener.of(alone, colour)
            for run in data.runs:
                whiten(whitener, rows[run, None], run.start, blank_memory(whitener, rows.shape[1]))
            fit = _likeliest(prior, rows.T @ rows, max(known.sum(), 1))
            prior, errors = fit.prior, np.nan_to_num(x @ fit.weights - y)
            colour = likeliest_colour(alone, errors[:, None])
        weights.append(fit.weights)
    table = np.array(weights)
    taps = table[:, : m * (len(lags) + 1)].reshape(p, m, -1)
    full = replace(chains, C=taps[:, :, 1:].reshape(p, -1), D=taps[:, :, 0])
    return replace(truncated(balanced(full, data), order, pole_limit(data) ** 4), by=table[:, -1])
