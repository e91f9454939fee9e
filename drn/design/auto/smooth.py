"""A linear model whose impulse responses are smooth and fade, in place of having a low order.

Each input and each output feeds a chain of ever slower lags, and each output is predicted one step
ahead as a weighted sum of their states. The weights have a Gaussian prior, whose memory and size
for each channel are the likeliest ones. Feeding the predictions back gives the model.
"""

from typing import NamedTuple

import numpy as np

from drn.compiled import Array
from drn.design.auto.arx import balanced, held, regressed_rows, response, stable, truncated
from drn.design.auto.data import Data
from drn.design.auto.echoes import depths
from drn.networks.statespace import StateSpace
from drn.optimisers.lm import descend

_MEMORIES = 10  # how many are tried
_MOST_STATES = 16
_AFTER_GAP = 3  # samples that are not predicted, since the outputs before them are missing
_AFTER_START = 20  # the same at the start of a run, where the chains hold a guess


def _time_constants(data: Data) -> Array:
    """A chain's lags: unit delays at first, then growing, up to a sixteenth of a run in all."""
    lags = [1.0]
    while sum(lags) < max(data.longest / 16, 4):
        lags.append(max(sum(lags) / 4, 1.0))
    return np.array(lags)


def too_sparse(data: Data) -> bool:
    """Whether most measured samples lack the past outputs that a prediction needs."""
    complete = depths(data, _AFTER_GAP) > _AFTER_GAP
    return bool(2 * complete.sum() < np.isfinite(data.y).any(axis=1).sum())


def smooth_cost(data: Data) -> float:
    """The work of one `smooth_model`, in the units of `Recipe.cost`."""
    columns = (len(_time_constants(data)) + 1) * (data.u.shape[1] + data.y.shape[1])
    return 1e-9 * data.y.shape[1] * (5e6 + 0.06 * len(data.y) * columns**2 + 3 * columns**3)


class _Prior(NamedTuple):
    """On one output's weights: those of each channel's chain, and an offset."""

    lags: Array  # with a first one for the direct term
    memory: float  # the responses fade, and lose their correlation, over so many samples
    sizes: Array  # the variance of each channel's response, where that of the noise is 1

    def root(self) -> Array:
        """The Cholesky factor of the covariance."""
        ages = (np.cumsum(self.lags) - 1) / self.memory
        shape = np.linalg.cholesky(np.exp(-np.abs(ages[:, None] - ages)) / self.memory)
        chains = np.kron(np.diag(np.sqrt(self.sizes)), (np.exp(-ages) * self.lags)[:, None] * shape)
        root = 100 * np.eye(len(chains) + 1)
        root[:-1, :-1] = chains
        return root


class _Posterior:
    """Given [X y]'[X y] over so many samples. The weights are `root @ z`, for a white z."""

    def __init__(self, prior: _Prior, gram: Array, samples: int) -> None:
        self.prior, root = prior, prior.root()
        seen = root.T @ gram[:-1, :-1] @ root
        self._factor = np.linalg.cholesky(seen + (1 + 1e-13 * seen.trace()) * np.eye(len(root)))
        cross = root.T @ gram[:-1, -1]
        self._z = descend(self._factor, -cross)
        self._noise = max((gram[-1, -1] - cross @ self._z) / samples, 1e-12)
        self.weights = root @ self._z
        self.surprise = samples * np.log(self._noise) / 2 + np.log(self._factor.diagonal()).sum()

    def resized(self) -> _Prior:
        """The prior after MacKay's update, which moves its sizes towards the likeliest."""
        known = 1 - (np.linalg.inv(self._factor) ** 2).sum(axis=0)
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


def _regressors(data: Data, chain: StateSpace) -> Array:
    """A column for each weight. The chains start each run at rest."""
    signals = np.hstack([data.u, held(data)])
    x = np.zeros((*signals.shape, 1 + chain.states))
    x[:, : data.u.shape[1], 0] = data.u
    for run in data.runs:
        for j, signal in enumerate(signals[run].T):
            x[run, j, 1:] = chain.trajectory(signal[:, None], np.full(chain.states, signal[0]))[:-1]
    return np.column_stack([x.reshape(len(x), -1), np.ones(len(x))])


def smooth_model(data: Data) -> StateSpace:
    """The most probable model, `balanced` and ready to be cut down. It has no offsets yet."""
    (m, p), lags = (data.u.shape[1], data.y.shape[1]), _time_constants(data)
    A, B = np.diag(1 - 1 / lags) + np.diag(1 / lags[1:], -1), np.eye(len(lags), 1)
    x, weights = _regressors(data, StateSpace.of(len(A), 1, 0, 0, A=A, B=B)), []
    prior = _Prior(np.r_[1.0, lags], 5.0, np.full(m + p, 10.0))
    settled = data.firsts() + min(_AFTER_START, data.longest // 10)
    for output in range(p):
        rows = regressed_rows(data, _AFTER_GAP, output)
        rows = rows[rows >= settled[rows]]
        table = np.column_stack([x[rows], data.y[rows, output]])
        weights.append(_likeliest(prior, table.T @ table, max(len(table), 1)).weights[:-1])
    taps = np.reshape(weights, (p, m + p, -1))
    C, D = taps[:, :, 1:].reshape(p, -1), taps[:, :m, 0]
    from_u, from_y = np.split(np.kron(np.eye(m + p), B), [m], axis=1)
    A = stable(np.kron(np.eye(m + p), A) + from_y @ C, data)
    return balanced(StateSpace.of(len(A), m, p, 0, A=A, B=from_u + from_y @ D, C=C, D=D), data)


def needed_order(full: StateSpace, data: Data) -> int:
    """The fewest states that move no output by more than a tenth of the model's own error."""
    rows = np.concatenate([np.arange(run.start, run.stop) for run in data.runs])
    whole, most = response(full, data), min(full.states, _MOST_STATES)
    allowed = 0.01 * np.ma.masked_invalid(whole - data.y[rows]).var(axis=0).filled(np.inf)
    for order in range(1, most):
        lost = response(truncated(full, order, data), data) - whole
        if (lost.var(axis=0) <= allowed).all():
            return order
    return most
