"""Derivatives of a state-space network's free run, by forward sensitivities.

With S(k) = dx(k)/dθ, and G(k) the derivative of [x(k+1); y(k)] with respect to x(k),

    [S(k+1); dy(k)/dθ] = G(k) S(k) + (the direct effect of θ at sample k).

A weight's direct effect is its incoming signal, times the slope of its hidden unit if it feeds one,
times a fixed vector. Only networks with a linear output and K = 0 are covered.
"""

from collections.abc import Iterator

import numpy as np

from drn.compiled import Array, inlined, kernel
from drn.networks.lanes import WIDTH, fma, load, one, padded, splat, store, total
from drn.networks.statespace import Packed, StateSpace

_ROWS = 4  # rows of G S computed together
_BLOCK = 2**16  # numbers in one block of the Jacobian, which should fit in the cache


@kernel
def _sensitivities(
    w: Array,
    m: Array,
    s: Array,
    states: int,
    source: Array,
    unit: Array,
    effect: Array,
    x: Array,
    out: Array,
) -> None:
    """Fill `out` (samples × outputs × columns) from the signals s, and advance S = x[0]."""
    (samples, outputs, columns), (linear, units), (signals, stride) = out.shape, w.shape, m.shape
    height = len(effect)
    g, direct, slope = np.zeros((states, stride)), np.zeros(columns), np.ones(units + 1)
    for t in range(samples):
        for i in range(signals - linear):
            slope[i] = 1.0 - s[t, linear + i] ** 2
        for j in range(states):
            for r in range(0, stride, WIDTH):
                a = load(m, j * stride + r)
                for i in range(signals - linear):
                    a = fma(w[j, i] * slope[i], load(m, (linear + i) * stride + r), a)
                store(g, j * stride + r, a)
        for c in range(len(source)):
            direct[c] = s[t, source[c]] * slope[unit[c]]
        old, new = t % 2 * height * columns, (t + 1) % 2 * height * columns
        for r in range(0, height, _ROWS):
            for c in range(0, columns, WIDTH):
                d, at = load(direct, c), r * columns + c
                a0, a1 = d * load(effect, at), d * load(effect, at + columns)
                a2, a3 = d * load(effect, at + 2 * columns), d * load(effect, at + 3 * columns)
                for j in range(states):
                    d, i = load(x, old + j * columns + c), j * stride + r
                    a0, a1 = fma(one(g, i), d, a0), fma(one(g, i + 1), d, a1)
                    a2, a3 = fma(one(g, i + 2), d, a2), fma(one(g, i + 3), d, a3)
                store(x, new + at, a0)
                store(x, new + at + columns, a1)
                store(x, new + at + 2 * columns, a2)
                store(x, new + at + 3 * columns, a3)
        for c in range(0, outputs * columns, WIDTH):
            store(out, t * outputs * columns + c, load(x, new + states * columns + c))


@kernel
def _adjoint(w: Array, m: Array, s: Array, by_sum: Array, by_unit: Array, by_state: Array) -> None:
    """Go back through the signals s, and fill in the derivatives of Σ e(k) y(k).

    Those by the sums [x(k+1); y(k)] come with e in place. The one by x(0) ends up in `by_state`.
    """
    linear, states = len(w), len(by_state)
    for t in range(len(by_sum) - 1, -1, -1):
        for j in range(states):
            by_sum[t, j] = by_state[j]
        for i in range(len(m) - linear):
            by_unit[t, i] = _row_product(m, linear + i, by_sum, t) * (1.0 - s[t, linear + i] ** 2)
        for j in range(states):  # with a trace added, or these decay to slow subnormal numbers
            by_state[j] = _row_product(m, j, by_sum, t) + _row_product(w, j, by_unit, t) + 1e-100


@inlined
def _row_product(a: Array, i: int, b: Array, j: int) -> float:
    products, width = splat(0.0), a.shape[1]
    for c in range(0, width, WIDTH):
        products = fma(load(a, i * width + c), load(b, j * width + c), products)
    return total(products)


def _flat(network: StateSpace) -> Array:
    return np.concatenate([network.packed.hidden.ravel(), network.packed.onward.ravel()])


class Unknowns:
    """The trainable weights of a network as a vector θ.

    `sizes` is a network of the same shape that holds a typical size for each weight, or zero for
    one that stays as it is. θ holds the weights divided by those sizes.
    """

    def __init__(self, network: StateSpace, sizes: StateSpace) -> None:
        self._network, self._fixed = network, _flat(network)
        self._places = np.flatnonzero(_flat(sizes))
        self._sizes = _flat(sizes)[self._places]
        self.count = len(self._places)
        hidden, onward = network.packed.hidden, network.packed.onward
        inner = self._places < hidden.size
        source, self._unit = np.divmod(self._places[inner], max(hidden.shape[1], 1))
        signal, self._row = np.divmod(self._places[~inner] - hidden.size, onward.shape[1])
        # The start state's columns draw a trace from the constant signal; see `jacobian`.
        constant = np.full(network.states, len(hidden) - 1)
        self._sources = np.concatenate([source, signal, constant]).astype(np.uint32)
        self._units = np.full(len(self._sources), hidden.shape[1], np.uint32)
        self._units[: len(source)] = self._unit

    def vector(self, network: StateSpace) -> Array:
        """θ for a network of this shape."""
        return _flat(network)[self._places] / self._sizes

    def packed(self, theta: Array) -> Packed:
        """The weights for θ, ready to run."""
        flat, like = self._fixed.copy(), self._network.packed
        flat[self._places] = theta * self._sizes
        hidden = flat[: like.hidden.size].reshape(like.hidden.shape)
        return Packed(hidden, flat[hidden.size :].reshape(like.onward.shape), *like[2:])

    def network(self, theta: Array) -> StateSpace:
        """The network for θ."""
        like, (hidden, onward, *_) = self._network, self.packed(theta)
        n, cuts = like.states, np.cumsum([like.states, like.inputs, 1])
        Wx, Wu, bh, _ = np.split(hidden[:, : like.hidden].T, cuts, axis=1)
        A, B, bx, Vx = np.split(onward[:, :n].T, cuts, axis=1)
        C, D, by, Vy = np.split(onward[:, n : n + like.outputs].T, cuts, axis=1)
        return StateSpace(A, B, C, D, Wx, Wu, Vx, Vy, like.K, bh[:, 0], bx[:, 0], by[:, 0], like.x0)

    def by_transition(self, derivative: Array) -> Array:
        """A derivative with respect to θ, from one with respect to the top left corner of A."""
        flat, like = np.zeros(len(self._fixed)), self._network.packed
        onward = flat[like.hidden.size :].reshape(like.onward.shape)
        onward[: len(derivative), : len(derivative)] = derivative.T
        return flat[self._places] * self._sizes

    def transposed_times(self, packed: Packed, signals: Array, e: Array) -> tuple[Array, Array]:
        """J'e for a traced run and samples × outputs e, at the cost of a run: θ, then x(0)."""
        (hidden, onward, *_), n = packed, self._network.states
        by_sum, by_unit = (np.zeros((len(e), each.shape[1])) for each in (onward, hidden))
        by_sum[:, n : n + e.shape[1]], by_state = e, np.zeros(n)
        _adjoint(hidden, onward, signals, by_sum, by_unit, by_state)
        parts = signals[:-1, : len(hidden)].T @ by_unit, signals[:-1, : len(onward)].T @ by_sum
        return np.concatenate(parts, axis=None)[self._places] * self._sizes, by_state

    def jacobian(self, packed: Packed, signals: Array) -> Iterator[Array]:
        """The derivatives of a traced run's outputs, in blocks of samples × outputs × columns.

        The columns are θ, the start state, and at least one that is spare. Each block overwrites
        the one before it.
        """
        n, p, inner = self._network.states, self._network.outputs, len(self._unit)
        columns, height = padded(self.count + n + 1), -(-(n + p) // _ROWS) * _ROWS
        effect = np.zeros((height, columns))
        effect[:, :inner] = packed.onward[len(packed.hidden) + self._unit, :height].T
        effect[self._row, np.arange(inner, self.count)] = 1.0
        effect[:, : self.count] *= self._sizes
        effect[:, self.count : self.count + n] = 1e-100  # or these decay to slow subnormal numbers
        memory = np.zeros((2, height, columns))
        memory[0, :n, self.count : self.count + n] = np.eye(n)
        length = 2 * max(_BLOCK // (2 * p * columns), 128 // p, 1)  # even: S ends up in memory[0]
        space = np.empty((min(length, len(signals) - 1), p, columns))
        wiring = (n, self._sources, self._units, effect, memory)
        for first in range(0, len(signals) - 1, length):
            block = space[: len(signals) - 1 - first]
            _sensitivities(packed.hidden, packed.onward, signals[first:], *wiring, block)
            yield block
