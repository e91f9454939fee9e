"""Derivatives of a state-space network's free run, by forward sensitivities.

With S(k) = dx(k)/dθ, and G(k) the derivative of [x(k+1); y(k)] with respect to x(k),

    [S(k+1); dy(k)/dθ] = G(k) S(k) + (the direct effect of θ at sample k).

A weight's direct effect is its incoming signal, times the slope of its hidden unit if it feeds one,
times a fixed vector. Only networks with a linear output and K = 0 are covered.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from drn.compiled import Array, brief, inlined, kernel, short_loops
from drn.networks.lanes import WIDTH, fma, load, one, splat, store
from drn.networks.layers import add_products, padded, transpose, weighted, zeros
from drn.networks.statespace import Packed, StateSpace

_ROWS = 4  # rows of G S computed together
_AHEAD = 8  # samples prepared together, since reading what was only just written is slow
_STRETCH = 64  # samples whose signals stay in the fastest cache


class Wiring(NamedTuple):
    """How a network's unknowns act on it, and room to work in."""

    states: int
    groups: Array  # a row for up to `WIDTH` columns: the first, their signal and their first slope
    effect: Array  # the fixed vectors, as columns
    s: Array  # S(k) and dy(k-1)/dθ, for an even k and for an odd one
    slope: Array  # of each hidden unit, and then ones
    g: Array  # G transposed, for a few samples
    direct: Array  # each column's signal times its slope, likewise


@inlined
def _local_effects(network: Packed, wiring: Wiring, signals: Array, t: int, row: int) -> None:
    """Put G and the direct effects of sample t into a row of the wiring."""
    short_loops()
    (w, m), (states, groups, _, _, slope, g, direct) = network[:2], wiring
    (linear, units), stride, at = w.shape, m.shape[1], t * signals.shape[1]
    for i in range(0, units, WIDTH):
        h = load(signals, at + linear + i)
        store(slope, i, 1.0 - h * h)
    for j in range(states):
        for r in range(0, stride, WIDTH):
            a = load(m, j * stride + r)
            for i in range(len(m) - linear):
                a = fma(
                    one(w, j * units + i) * one(slope, i), load(m, (linear + i) * stride + r), a
                )
            store(g, row * g.shape[1] + j * stride + r, a)
    for k in range(len(groups)):
        product = one(signals, at + groups[k, 1]) * load(slope, groups[k, 2])
        store(direct, row * direct.shape[1] + groups[k, 0], product)


@inlined
def _onward(wiring: Wiring, stride: int, row: int, old: int, new: int) -> None:
    """The equation above, with S(k) at the offset `old`."""
    short_loops()
    states, _, effect, s, _, g, direct = wiring
    height, columns = effect.shape
    for r in range(0, height, _ROWS):
        for c in range(0, columns, WIDTH):
            d, at = load(direct, row * direct.shape[1] + c), r * columns + c
            a0, a1 = d * load(effect, at), d * load(effect, at + columns)
            a2, a3 = d * load(effect, at + 2 * columns), d * load(effect, at + 3 * columns)
            for j in range(states):
                d, i = load(s, old + j * columns + c), row * g.shape[1] + j * stride + r
                a0, a1 = fma(one(g, i), d, a0), fma(one(g, i + 1), d, a1)
                a2, a3 = fma(one(g, i + 2), d, a2), fma(one(g, i + 3), d, a3)
            store(s, new + at, a0)
            store(s, new + at + columns, a1)
            store(s, new + at + 2 * columns, a2)
            store(s, new + at + 3 * columns, a3)


@njit(_nrt=False)
def sensitivities(network: Packed, wiring: Wiring, signals: Array, first: int, out: Array) -> None:
    """Fill `out` (samples × outputs × columns) from sample `first` of a run, and advance S."""
    short_loops()
    (samples, outputs, columns), size = out.shape, wiring.effect.size
    for top in range(0, samples, _AHEAD):
        stop = min(top + _AHEAD, samples)
        for t in range(top, stop):
            _local_effects(network, wiring, signals, first + t, t - top)
        for t in range(top, stop):
            old = (first + t & 1) * size
            _onward(wiring, network.onward.shape[1], t - top, old, size - old)
            for c in range(0, outputs * columns, WIDTH):
                found = load(wiring.s, size - old + wiring.states * columns + c)
                store(out, t * outputs * columns + c, found)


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


@brief
def _scatter(values: Array, places: Array, sizes: Array, hidden: Array, onward: Array) -> None:
    """Put values times sizes at their places, which count on from one matrix into the other."""
    for i in range(len(places)):
        if places[i] < hidden.size:
            hidden.flat[places[i]] = values[i] * sizes[i]
        else:
            onward.flat[places[i] - hidden.size] = values[i] * sizes[i]


@brief
def _gathered(places: Array, sizes: Array, hidden: Array, onward: Array, split: int) -> Array:
    """The transpose of `_scatter`, where `onward` starts at the place `split`."""
    values = np.empty(len(places))
    for i in range(len(places)):
        at = places[i]
        values[i] = (hidden.flat[at] if at < split else onward.flat[at - split]) * sizes[i]
    return values


class Unknowns:
    """The trainable weights of a network as a vector θ.

    `sizes` is a network of the same shape that holds a typical size for each weight, or zero for
    one that stays as it is. θ holds the weights divided by those sizes.
    """

    def __init__(self, network: StateSpace, sizes: StateSpace) -> None:
        self._network = network
        self._places = np.flatnonzero(_flat(sizes))
        self._sizes = _flat(sizes)[self._places]
        self.count = len(self._places)
        self.columns = padded(self.count + network.states + 1)  # θ, the start state, a spare
        hidden, onward = network.packed[:2]
        inner, units, n = self._places < hidden.size, hidden.shape[1], network.states
        source, self._unit = np.divmod(self._places[inner], max(units, 1))
        signal, rows = np.divmod(self._places[~inner] - hidden.size, onward.shape[1])
        # The start state's columns draw a trace from the constant signal.
        sources = np.concatenate([source, signal, np.full(n, len(hidden) - 1)])
        slopes = np.concatenate([self._unit, units + rows, units + np.arange(n)])
        joined = (np.diff(sources, prepend=-1) == 0) & (np.diff(slopes, prepend=-1) == 1)
        firsts = np.flatnonzero(~joined | (slopes % WIDTH == 0))
        groups = np.column_stack([firsts, sources[firsts], slopes[firsts]])
        effect = zeros(padded(n + network.outputs, _ROWS), self.columns)
        effect[rows, np.arange(len(source), self.count)] = self._sizes[len(source) :]
        effect[:, self.count : self.count + n] = 1e-100  # or these decay to slow subnormal numbers
        self._first = np.eye(n, self.columns, self.count)
        s, ones = zeros(2 * len(effect), self.columns), np.ones(units + onward.shape[1])
        room = zeros(_AHEAD, n * onward.shape[1]), zeros(_AHEAD, self.columns + WIDTH)
        self._wiring = Wiring(n, groups, effect, s, ones, *room)

    def vector(self, network: StateSpace) -> Array:
        """θ for a network of this shape."""
        return _flat(network)[self._places] / self._sizes

    def packed(self, theta: Array) -> Packed:
        """The weights for θ, ready to run."""
        like = self._network.packed
        hidden, onward = like.hidden.copy(), like.onward.copy()
        _scatter(theta, self._places, self._sizes, hidden, onward)
        return Packed(hidden, onward, *like[2:])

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
        split = self._network.packed.hidden.size
        return _gathered(self._places, self._sizes, by_hidden, by_onward, split)

    def wiring(self, packed: Packed) -> Wiring:
        """What `sensitivities` needs at the start of a run. It overwrites the last one."""
        (n, _, effect, s, *_), inner = self._wiring, len(self._unit)
        outgoing = packed.onward[len(packed.hidden) + self._unit, : len(effect)]
        effect[:, :inner] = outgoing.T * self._sizes[:inner]
        s[:n] = self._first
        return self._wiring
