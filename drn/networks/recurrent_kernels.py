"""The free run of HDRN and IO-DRN (Shi et al., section 2), compiled.

Both networks are one recurrence. With f the logistic function, and s = x for HDRN, y for IO-DRN:

    z(k) = [u(k), 1, uc(k)]                  what does not depend on the weights; HDRN has no uc
    x(k) = f(Wc c(k) + Wz z(k))              hidden layer
    y(k) = f(W3 x(k) + b)                    output
    c(k+1) = s(k) + gains[0] c(k)            context of the hidden layer (α) or the output (β)
    uc(k+1) = u(k) + gains[1] uc(k)          context of the input (γ)

The weights follow the paper's Table 1: for each hidden unit its rows of Wc and Wz and its column
of W3; then b.

The vector lanes hold either neighbouring units of one network (`m` = 1) or the same unit of `m`
networks. In both cases signal i of network g is element i * m + g of its array, so the same code
serves. Its `lanes` are two blanks, which say how many hidden units and how many other signals
advance together. A lone network is a single IO-DRN with one output, whose hidden units all advance
together. Its context c is one number.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import njit

from drn.compiled import Array, inlined, kernel, shared, short_loops
from drn.networks.lanes import WIDTH, blank, first, fma, load_like, one_like, splat, store, width
from drn.networks.layers import logistic, padded, weighted, zeros

GROUP = 2 * WIDTH  # networks that run side by side; their weights then stay in the fastest cache
_MOST_LANES = 4 * WIDTH  # for hidden units, where that needs no more padding
_PIECE = 16  # terms of a long sum that wait for each other


class Samples(NamedTuple):
    """A record, one row a sample, padded on the right to fill the lanes."""

    feed: Array  # u(k), 1, u(k-1)
    targets: Array
    counts: Array  # 1 where a target counts in the error, else 0
    starts: Array  # True where the contexts start from zero
    r: int
    p: int


class Form(NamedTuple):
    """What the members of a population of networks have in common."""

    iodrn: bool
    bias: float  # multiplies every threshold: 1, or 0 for a network without them


def unit_lanes(q: int) -> int:
    """How many hidden units of one network advance together."""
    if q <= WIDTH:
        return WIDTH
    return 2 * WIDTH if padded(q, 2 * WIDTH) % _MOST_LANES else _MOST_LANES


@shared
def widths(iodrn: bool, r: int, q: int, p: int) -> tuple[int, int]:
    """The lengths of c and of z."""
    return (p, 2 * r + 1) if iodrn else (q, r + 1)


@shared
def blank_layers(iodrn: bool, r: int, q: int, p: int, m: Any, lanes: Any) -> tuple:
    """Room for Wc, Wz and W3 transposed, b, and the gains of c and z, for so many `lanes`."""
    (nc, nz), room = widths(iodrn, r, q, p), padded(q * m, lanes)
    wc, wz, w3 = zeros(nc, room), zeros(nz, room), zeros(q, p * m)
    return wc, wz, w3, zeros(1, p * m), zeros(1, p * m if iodrn else room), zeros(1, nz * m)


@njit(_nrt=False)
def arrange(
    form: Form, weights: Array, hidden: Array, gains: Array, data: Samples, m: int, layers: tuple
) -> None:
    """Fill `blank_layers` with up to m networks."""
    short_loops()
    (wc, wz, w3, b, keep_c, keep_z), r, p, nz = layers, data.r, data.p, len(layers[1])
    for g in range(len(hidden)):
        q, w = hidden[g], weights[g]
        nc = widths(form.iodrn, r, q, p)[0]
        for j in range(q):
            unit = j * (nc + nz + p)
            for i in range(nc):
                wc[i, j * m + g] = w[unit + i]
            for i in range(nz):
                wz[i, j * m + g] = w[unit + nc + i] * (form.bias if i == r else 1.0)
            for o in range(p):
                w3[j, o * m + g] = w[unit + nc + nz + o]
        for o in range(p):
            b[0, o * m + g] = form.bias * w[q * (nc + nz + p) + o]
        for i in range(nc):
            keep_c[0, i * m + g] = gains[g, 0]
        for i in range(r + 1, nz):
            keep_z[0, i * m + g] = gains[g, 1]


@inlined
def _sample(rows: Array, k: int, slot: int, m: int, like: Any) -> Any:
    index = k * rows.shape[1] + slot // m
    return load_like(rows, index, like) if m == 1 else one_like(rows, index, like)


@inlined
def _decayed(keep: Array, signals: Array, row: int, slot: int, fed: Any) -> Any:
    return fma(load_like(keep, slot, fed), load_like(signals, row + slot, fed), fed)


@inlined
def _rows(k: int, m: int) -> tuple[int, int, int]:
    """The rows of signals for samples k - 1, k and k + 1. A population alternates between two."""
    return (k - 1, k, k + 1) if m == 1 else (~k & 1, k & 1, ~k & 1)


@inlined
def hidden_layer(
    iodrn: bool, m: int, lanes: tuple, arrays: tuple, data: Samples, k: int, context: Any
) -> None:
    """Find z(k) and x(k), and HDRN's next context.

    `arrays` are the layers, the signals and the sums of squares. `context` is None, or a lone
    network's c(k): reading it back from memory would delay every sample.
    """
    short_loops()
    (units, others), ((wc, wz, w3, _, keep_c, keep_z), (c, z, x, _), _) = lanes, arrays
    nc, nz, q, (last, now, then) = len(wc), len(wz), len(w3), _rows(k, m)
    z0, x0 = now * z.shape[1], now * x.shape[1]
    c0, c1 = now * c.shape[1], then * c.shape[1]
    if data.starts[k]:
        for slot in range(0, c.shape[1], WIDTH):
            store(c, c0 + slot, splat(0.0))
    if iodrn or m > 1:  # a single HDRN's z is the feed itself
        for slot in range(0, nz * m, width(others)):
            fed = _sample(data.feed, k, slot, m, others)
            fed = fed if data.starts[k] else _decayed(keep_z, z, last * z.shape[1], slot, fed)
            store(z, z0 + slot, fed)
    for slot in range(0, q * m if context is None else 1, width(units)):
        a = weighted(wz, slot, z, z0, nz, m, units)
        if context is None:
            a = logistic(weighted(wc, slot, c, c0, nc, m, a))
        else:
            a = logistic(fma(context, load_like(wc, slot, a), a))
        store(x, x0 + slot, a)
        if not iodrn:
            store(c, c1 + slot, _decayed(keep_c, c, c0, slot, a))


@inlined
def output_layer(
    iodrn: bool, m: int, others: Any, arrays: tuple, data: Samples, k: int, p: int
) -> float:
    """Find the p outputs y(k) and IO-DRN's next context, and add the squared errors.

    The result is a lone network's c(k+1). A single HDRN has its W3 x(k) ready in y(k).
    """
    short_loops()
    ((_, _, w3, b, keep_c, _), (c, _, x, y), squares), (_, now, then) = arrays, _rows(k, m)
    c0, c1, x0 = now * c.shape[1], then * c.shape[1], now * x.shape[1]
    q, y0, following = len(w3), now * y.shape[1], others
    for slot in range(0, p * m, width(others)):
        a = load_like(b, slot, others)
        if iodrn or m > 1:
            a = weighted(w3, slot, x, x0, min(q, _PIECE), m, a)
            for j in range(_PIECE, q, _PIECE):
                count = min(q - j, _PIECE)
                a = a + weighted(w3, j * w3.shape[1] + slot, x, x0 + j * m, count, m, others)
        else:
            a = a + load_like(y, y0 + slot, a)
        out = logistic(a)
        if iodrn:
            following = _decayed(keep_c, c, c0, slot, out)
            store(c, c1 + slot, following)
        store(y, y0 + slot, out)
        e = (out - _sample(data.targets, k, slot, m, out)) * _sample(data.counts, k, slot, m, out)
        store(squares, slot, fma(e, e, load_like(squares, slot, e)))
    return first(following)


@kernel
def population_squares(
    form: Form, weights: Array, hidden: Array, gains: Array, data: Samples
) -> Array:
    """The sum of squared errors of each of many networks. Similar sizes should be neighbours."""
    short_loops()
    sums, lanes, m = np.zeros(len(hidden)), (blank(GROUP), blank(GROUP)), np.int64(GROUP)
    for top in range(0, len(hidden), GROUP):
        rows = slice(top, top + GROUP)
        layers = blank_layers(form.iodrn, data.r, max(hidden[rows]), data.p, m, m)
        arrange(form, weights[rows], hidden[rows], gains[rows], data, m, layers)
        wc, _, _, b, keep_c, keep_z = layers
        c, z = zeros(2, keep_c.size), zeros(2, keep_z.size)
        x, y, squares = zeros(2, wc.shape[1]), zeros(2, b.size), zeros(1, b.size)
        arrays = layers, (c, z, x, y), squares
        for k in range(len(data.feed)):
            hidden_layer(form.iodrn, GROUP, lanes, arrays, data, k, None)
            output_layer(form.iodrn, GROUP, lanes[1], arrays, data, k, data.p)
        for slot in range(data.p * GROUP):
            if top + slot % GROUP < len(sums):
                sums[top + slot % GROUP] += squares[0, slot]
    return sums
