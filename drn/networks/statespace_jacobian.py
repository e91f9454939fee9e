"""Derivatives of a state-space network's free run, by forward sensitivities.

With S(k) = dx(k)/dθ, and G(k) the derivative of [x(k+1); y(k)] with respect to x(k),

    [S(k+1); dy(k)/dθ] = G(k) S(k) + (the direct effect of θ at sample k).

A weight's direct effect is its incoming signal, times the slope of its hidden unit if it feeds one,
times a fixed vector. Only networks with a linear output and K = 0 are covered.
"""

from collections.abc import Iterator

import numpy as np

from drn.compiled import Array, kernel, short_loops
from drn.networks.lanes import WIDTH, fma, load, one, splat, store
from drn.networks.layers import add_products, padded, transpose, weighted, zeros
from drn.networks.statespace import Packed, StateSpace

_ROWS = 4  # rows of G S computed together
_STRETCH = 64  # samples whose signals stay in the fastest cache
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
def adjoint(network: Packed, states: int, s: Array, e: Array, by_w: Array, by_m: Array) -> Array:
    """J'e for a run with the signals s, at the cost of a run: the derivatives of Σ e(k) y(k).

    Those by the two matrices of weights are added to `by_w` and `by_m`, whose numbers of rows have
    to be padded. The one by x(0) is returned.
    """
    short_loops()
    w, m = network.hidden, network.onward
    (linear, units), (signals, rows), used = w.shape, m.shape, states + network.outputs
    from_x, from_h, to_h = zeros(used, states), zeros(used, units), zeros(signals - linear, states)
    transpose(m[:states], from_x)
    transpose(m[linear:], from_h)
    transpose(w[:states], to_h)
    by_sum, by_unit = zeros(len(e) + 1, rows), zeros(len(e), units)  # row k: by [x(k); y(k-1)]
    for t in range(len(e)):
        for o in range(e.shape[1]):
            by_sum[t + 1, states + o] = e[t, o]
    for t in range(len(e) - 1, -1, -1):
        for i in range(0, units, WIDTH):
            h = load(s, t * s.shape[1] + linear + i)
            a = weighted(from_h, i, by_sum, (t + 1) * rows, used, 1, splat(0.0))
            store(by_unit, t * units + i, a * (1.0 - h * h))
        for i in range(0, states, WIDTH):
            a = load(by_sum, t * rows + i) + 1e-100  # or these decay to slow subnormal numbers
            a = weighted(from_x, i, by_sum, (t + 1) * rows, used, 1, a)
            store(by_sum, t * rows + i, weighted(to_h, i, by_unit, t * units, len(to_h), 1, a))
    for t in range(0, len(e), _STRETCH):
        length = min(_STRETCH, len(e) - t)
        add_products(by_w, s, t, linear, by_unit, t, length)
        add_products(by_m, s, t, signals, by_sum, t + 1, length)
    return by_sum[0, :states]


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
        self.columns = padded(self.count + network.states + 1)  # of the `jacobian`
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

    def by_theta(self, by_hidden: Array, by_onward: Array) -> Array:
        """A derivative by θ, from those by the packed matrices, which may have rows to spare."""
        rows = len(self._network.packed.hidden)
        return np.concatenate((by_hidden[:rows], by_onward), axis=None)[self._places] * self._sizes

    def jacobian(self, packed: Packed, signals: Array) -> Iterator[Array]:
        """The derivatives of a traced run's outputs, in blocks of samples × outputs × columns.

        The columns are θ, the start state, and at least one that is spare. Each block overwrites
        the one before it.
        """
        n, p, inner = self._network.states, self._network.outputs, len(self._unit)
        columns, height = self.columns, -(-(n + p) // _ROWS) * _ROWS
        effect = np.zeros((height, columns))
        effect[:, :inner] = packed.onward[len(packed.hidden) + self._unit, :height].T
        effect[self._row, np.arange(inner, self.count)] = 1.0
        effect[:, : self.count] *= self._sizes
        effect[:, self.count : self.count + n] = 1e-100  # or these decay to slow subnormal numbers
        memory = np.zeros((2, height, columns))
        memory[0, :n, self.count : self.count + n] = np.eye(n)
        length = 2 * max(_BLOCK // (2 * p * columns), 128 // p, 1)  # even: S ends up in memory[0]
        space = zeros(min(length, len(signals) - 1) * p, columns).reshape(-1, p, columns)
        wiring = (n, self._sources, self._units, effect, memory)
        for first in range(0, len(signals) - 1, length):
            block = space[: len(signals) - 1 - first]
            _sensitivities(packed.hidden, packed.onward, signals[first:], *wiring, block)
            yield block
