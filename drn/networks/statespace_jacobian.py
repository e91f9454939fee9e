"""Derivatives of a state-space network's free run, by forward sensitivities.

With S(k) = dx(k)/dθ, and G(k) the derivative of [x(k+1); y(k)] with respect to x(k),

    [S(k+1); dy(k)/dθ] = G(k) S(k) + (the direct effect of θ at sample k).

A weight's direct effect is its incoming signal, times the slope of its hidden unit if it feeds one,
times a fixed vector. Only networks with a linear output and K = 0 are covered.
"""

from typing import NamedTuple

from numba import njit

from drn.compiled import Array, inlined, kernel, short_loops
from drn.networks.lanes import WIDTH, fma, load, one, splat, store
from drn.networks.layers import add_products, transpose, weighted, zeros
from drn.networks.statespace import Packed

ROWS = 4  # rows of G S computed together
AHEAD = 8  # samples prepared together, since reading what was only just written is slow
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
    for r in range(0, height, ROWS):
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
    for top in range(0, samples, AHEAD):
        stop = min(top + AHEAD, samples)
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
