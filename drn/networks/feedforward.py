"""A feed-forward network with one hidden layer and linear outputs (Zheng et al., section 2.1).

The weight vector holds each hidden unit's input weights and threshold, unit after unit, and then
each output's weights and threshold.
"""

from typing import NamedTuple

import numpy as np

from drn.compiled import Array, kernel, with_methods
from drn.networks.lanes import WIDTH, fma, load, one, store
from drn.networks.layers import logistic, padded, tanh

ACTIVATIONS = ("tanh", "logistic")


@kernel
def _forward(w: Array, u: Array, q: int, p: int, is_tanh: bool) -> tuple[Array, Array, Array]:
    """The hidden outputs with a row of ones, their slopes, and the outputs. Samples are columns."""
    r, n = u.shape
    x, slope, y = np.empty((q + 1, n)), np.empty((q, n)), np.empty((p, n))
    for k in range(0, n, WIDTH):
        real = load(u, (r - 1) * n + k)  # the thresholds' input: 1, or 0 in the padding
        store(x, q * n + k, real)
        for j in range(q):
            a = one(w, j * r) * load(u, k)
            for i in range(1, r):
                a = fma(one(w, j * r + i), load(u, i * n + k), a)
            h = real * (tanh(a) if is_tanh else logistic(a))
            store(x, j * n + k, h)
            store(slope, j * n + k, 1.0 - h * h if is_tanh else h * (1.0 - h))
        for o in range(p):
            a = one(w, q * r + o * (q + 1)) * load(x, k)
            for j in range(1, q + 1):
                a = fma(one(w, q * r + o * (q + 1) + j), load(x, j * n + k), a)
            store(y, o * n + k, a)
    return x, slope, y


@kernel
def _linearise(
    w: Array, u: Array, t: Array, q: int, is_tanh: bool, derivatives: bool
) -> tuple[Array, Array]:
    """The residuals, output after output, and their Jacobian with one row for each weight."""
    (r, n), p = u.shape, len(t)
    x, slope, y = _forward(w, u, q, p, is_tanh)
    residuals, jacobian_t = np.empty(p * n), np.zeros((len(w) if derivatives else 0, p * n))
    for o in range(p):
        for k in range(0, n, WIDTH):
            column, first = o * n + k, q * r + o * (q + 1)
            store(residuals, column, load(y, column) - load(t, column))
            for j in range(q + 1 if derivatives else 0):
                store(jacobian_t, (first + j) * p * n + column, load(x, j * n + k))
                for i in range(r if j < q else 0):
                    chain = one(w, first + j) * load(slope, j * n + k) * load(u, i * n + k)
                    store(jacobian_t, (j * r + i) * p * n + column, chain)
    return residuals, jacobian_t


def _columns(values: Array) -> Array:
    """Samples as columns, with columns of zeros to fill the lanes. Those add nothing to any sum."""
    return np.ascontiguousarray(np.pad(values, ((0, padded(len(values)) - len(values)), (0, 0))).T)


def _inputs(u: Array) -> Array:
    return _columns(np.column_stack([u, np.ones(len(u))]))


@with_methods
class FeedForwardError(NamedTuple):
    """E = 1/(2P) Σ (y - t)² as a problem for the optimisers (equation 1)."""

    u: Array
    t: Array
    hidden: int
    is_tanh: bool
    samples: float
    costs: tuple[float, float]

    def residuals(self, w: Array) -> Array:
        """y - t, padded with zeros."""
        return _linearise(w, self.u, self.t, self.hidden, self.is_tanh, np.bool_(False))[0]

    def value(self, w: Array) -> float:
        """E."""
        r = self.residuals(w)
        return np.dot(r, r) / (2 * self.samples)

    def gradient(self, w: Array) -> tuple[float, Array]:
        """E and its gradient."""
        r, jacobian_t = self.linearise(w)
        return np.dot(r, r) / (2 * self.samples), np.dot(jacobian_t, r) / self.samples

    def linearise(self, w: Array) -> tuple[Array, Array]:
        """The residuals and their transposed Jacobian."""
        return _linearise(w, self.u, self.t, self.hidden, self.is_tanh, np.bool_(True))


class FeedForward(NamedTuple):
    """The shape of an inputs × hidden × outputs network."""

    inputs: int
    hidden: int
    outputs: int
    activation: str = "tanh"

    @property
    def size(self) -> int:
        """The number of weights and thresholds."""
        return self.hidden * (self.inputs + 1) + self.outputs * (self.hidden + 1)

    def predict(self, w: Array, u: Array) -> Array:
        """The outputs for samples × inputs `u`."""
        y = _forward(w, _inputs(u), self.hidden, self.outputs, self._is_tanh())[2]
        return y.T[: len(u)]

    def error(self, u: Array, t: Array) -> FeedForwardError:
        """The training problem for inputs `u` and targets `t`, one row a sample.

        Work is counted in passes over the samples: one forward, and one backward for the gradient
        or for each output's part of the Jacobian.
        """
        costs = (2.0, 1.0 + self.outputs)
        samples = float(len(u))
        return FeedForwardError(
            _inputs(u), _columns(t), self.hidden, self._is_tanh(), samples, costs
        )

    def _is_tanh(self) -> bool:
        if self.activation not in ACTIVATIONS:
            raise ValueError(f"unknown activation {self.activation!r}; choose from {ACTIVATIONS}")
        return self.activation == "tanh"
