"""A network's passes over the runs: forward, backward, and through the Jacobian.

Each is one kernel, since other threads have to wait while Python runs.
"""

from typing import NamedTuple

import numpy as np

from drn.compiled import Array, brief, inlined, kernel, short_loops
from drn.design.auto.noise import Whitener, slopes, squares, whiten
from drn.networks.lanes import WIDTH, blank, fma, load, store
from drn.networks.layers import add_products, padded, zeros
from drn.networks.statespace import Packed, advance, signal_room
from drn.networks.statespace_jacobian import Wiring, adjoint, sensitivities
from drn.networks.statespace_unknowns import Layout, gather, scattered

FLOOR = 1e-12  # no standardised mean square counts as better than this
_ROWS = 48  # of the Jacobian, which stay in the fastest cache while their products are summed
_SIGNS = np.random.default_rng(0).choice([-1.0, 1.0], 4099)  # a prime: no block's period


class Samples(NamedTuple):
    """The data, as the kernels take them."""

    u: Array
    y: Array
    limits: Array
    runs: Array
    counts: Array  # of each output's measured values, but at least 1
    whitener: Whitener
    layout: Layout


class Run(NamedTuple):
    """A network's free run over all the data."""

    network: Packed
    signals: Array
    errors: Array
    excused: Array  # True where the run and a saturated sensor are beyond the same limit
    levels: Array  # each output's mean squared whitened error, with the floor added


@kernel
def forward(data: Samples, x: Array) -> Run:
    """The free run for the unknowns x: θ, and then a start state for each run."""
    short_loops()
    u, y, limits, runs, counts, whitener, layout = data
    network, count = scattered(layout, x), len(layout.places)
    states = (len(x) - count) // len(runs)
    signals = np.empty((len(u) + 1, signal_room(network)))
    errors, excused = np.zeros(y.shape), np.zeros(y.shape, np.bool_)
    for i in range(len(runs)):
        first, stop = runs[i, 0], runs[i, 1]
        for j in range(states):
            signals[first, j] = x[count + i * states + j]
        advance(network, u[first:stop], signals[first : stop + 1], errors[first:stop])
        for o in range(y.shape[1]):
            low, high = limits[0, o], limits[1, o]
            for t in range(first, stop):
                e = errors[t, o] - y[t, o]
                excused[t, o] = ((y[t, o] <= low) & (e < 0)) | ((y[t, o] >= high) & (e > 0))
                errors[t, o] = 0.0 if excused[t, o] | np.isnan(y[t, o]) else e
    levels = squares(whitener, errors, runs)
    for o in range(len(levels)):
        levels[o] = levels[o] / counts[o] + FLOOR
    return Run(network, signals, errors, excused, levels)


@kernel
def backward(data: Samples, base: Run, errors: Array, g: Array) -> None:
    """Add J'e to g, for the base's J and noise levels."""
    short_loops()
    w, m, count = base.network.hidden, base.network.onward, len(data.layout.places)
    states = (len(g) - count) // len(data.runs)
    by_w, by_m = zeros(padded(len(w)), w.shape[1]), zeros(padded(len(m)), m.shape[1])
    for i in range(len(data.runs)):
        first, stop = data.runs[i, 0], data.runs[i, 1]
        e = slopes(data.whitener, errors, first, stop, base.levels)
        for t in range(len(e)):
            for o in range(e.shape[1]):
                e[t, o] = 0.0 if base.excused[first + t, o] else e[t, o]
        by_start = adjoint(base.network, states, base.signals[first:], e, by_w, by_m)
        for j in range(states):
            g[count + i * states + j] += by_start[j]
    gather(data.layout, by_w, by_m, g)


@kernel
def add_samples(
    whitener: Whitener, base: Run, wiring: Wiring, span: tuple, memory: tuple, sums: Array
) -> None:
    """Add to the lower triangle of [J e]'[J e], whitened.

    The `span` holds the first sample of a run, the first and the end of those to add, and how many
    rows of J make one for J'J.
    """
    short_loops()
    (origin, first, stop, pooled), outputs, columns = span, base.errors.shape[1], len(sums)
    step = max(_ROWS // outputs, 1)
    rows, signals = zeros(step * outputs, columns), base.signals[origin:]
    room, pool, held = rows.reshape(step, outputs, columns), zeros(len(rows), columns), 0
    for top in range(first, stop, step):
        block, measured = room[: stop - top], False
        sensitivities(base.network, wiring, signals, top - origin, block)
        for t in range(len(block)):
            for o in range(outputs):
                for c in range(columns if base.excused[top + t, o] else 0):
                    block[t, o, c] = 0.0
                block[t, o, columns - 1] = base.errors[top + t, o]
                measured |= whitener.weights[top + t, o] != 0
        whiten(whitener, block, top, memory, blank(WIDTH))
        if measured and pooled == 1:
            add_products(sums, rows, 0, columns, rows, 0, len(block) * outputs)
        elif measured:
            _add_to_pool(rows[: len(block) * outputs], top * outputs, pool, sums[-1])
            held += 1
        if held == pooled or (held and top + step >= stop):
            add_products(sums, pool, 0, columns, pool, 0, len(pool))
            pool[:], held = 0.0, 0


@inlined
def _add_to_pool(rows: Array, first: int, pool: Array, gradient: Array) -> None:
    """Add rows of [J e] to those of the pool with random signs, whose cross terms average out.

    The errors stay out of the pool, and J'e is summed exactly.
    """
    short_loops()
    columns = len(gradient)
    for i in range(len(rows)):
        e, rows[i, columns - 1] = rows[i, columns - 1], 0.0
        sign = _SIGNS[(first + i) % len(_SIGNS)]
        for c in range(0, columns, WIDTH):
            at = i * columns + c
            row = load(rows, at)
            store(gradient, c, fma(e, row, load(gradient, c)))
            store(pool, at, fma(sign, row, load(pool, at)))


@brief
def add_run(sums: Array, count: int, states: int, run: int, g: Array, matrix: Array) -> None:
    """Add those sums to the normal equations of `count` weights and each run's start state."""
    for i in range(count + states):
        row = i if i < count else i + run * states
        g[row] += sums[-1, i]
        for j in range(i + 1):
            column = j if j < count else j + run * states
            matrix[row, column] += sums[i, j]
            matrix[column, row] = matrix[row, column]
