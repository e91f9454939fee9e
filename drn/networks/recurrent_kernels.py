"""Free run and derivatives of HDRN and IO-DRN (Shi et al., section 2), compiled.

Both networks are one recurrence. With f the logistic function, and s = x for HDRN, y for IO-DRN:

    z(k) = [u(k), 1, uc(k)]                  what does not depend on the weights; HDRN has no uc
    x(k) = f(Wc c(k) + Wz z(k))              hidden layer
    y(k) = f(W3 x(k) + b)                    output
    c(k+1) = s(k) + gains[0] c(k)            context of the hidden layer (α) or the output (β)
    uc(k+1) = u(k) + gains[1] uc(k)          context of the input (γ)

The weights follow the paper's Table 1: for each hidden unit its rows of Wc and Wz and its column
of W3; then b.

The vector lanes hold either neighbouring units of one network (`m` = 1) or the same unit of
neighbouring networks (`m` networks, a multiple of the lane count). In both cases signal i of
network g is element i * m + g of its array, so the same code serves.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import njit

from drn.compiled import Array, inlined, kernel, shared
from drn.networks.lanes import (
    WIDTH,
    fma,
    load,
    logistic,
    one,
    padded,
    splat,
    store,
    weighted,
    zeros,
)

GROUP = 2 * WIDTH  # networks that run side by side; their weights then stay in the fastest cache
_BLOCK = 32  # samples whose derivatives stay there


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


class Workspace(NamedTuple):
    """One network's signals, a row a sample and one to spare. Reused, as fresh memory is slow."""

    c: Array
    z: Array
    x: Array
    y: Array

    @classmethod
    def of(cls, form: Form, q: int, data: Samples) -> "Workspace":
        """Room for a network of q units."""
        columns = (*widths(form.iodrn, data.r, q, data.p), q, data.p)
        return cls(*(zeros(len(data.feed) + 1, count) for count in columns))


@shared
def widths(iodrn: bool, r: int, q: int, p: int) -> tuple[int, int]:
    """The lengths of c and of z."""
    return (p, 2 * r + 1) if iodrn else (q, r + 1)


@inlined
def _sample(rows: Array, k: int, column: int, m: int) -> Any:
    index = k * rows.shape[1] + column
    return load(rows, index) if m == 1 else one(rows, index)


@kernel
def _arrange(
    form: Form, weights: Array, hidden: Array, gains: Array, r: int, p: int, m: int
) -> tuple:
    """Wc, Wz and W3 transposed, b, and the gains of c and z, laid out for the lanes."""
    most = 0
    for q in hidden:
        most = max(most, q)
    nc, nz = widths(form.iodrn, r, most, p)
    wc, wz, w3 = zeros(nc, most * m), zeros(nz, most * m), zeros(most, p * m)
    b, keep_c, keep_z = zeros(1, p * m)[0], zeros(1, nc * m)[0], zeros(1, nz * m)[0]
    for g in range(len(hidden)):
        q, w = hidden[g], weights[g]
        nc = widths(form.iodrn, r, q, p)[0]
        for j in range(q):
            unit = j * (nc + nz + p)
            for i in range(nc):
                wc[i, j * m + g] = w[unit + i]
                keep_c[i * m + g] = gains[g, 0]
            for i in range(nz):
                wz[i, j * m + g] = w[unit + nc + i] * (form.bias if i == r else 1.0)
            for o in range(p):
                w3[j, o * m + g] = w[unit + nc + nz + o]
        for o in range(p):
            b[o * m + g] = form.bias * w[q * (nc + nz + p) + o]
        for i in range(r + 1, nz):
            keep_z[i * m + g] = gains[g, 1]
    return wc, wz, w3, b, keep_c, keep_z


@njit(forceinline=True)
def _recur(iodrn: bool, arranged: tuple, data: Samples, m: int, signals: tuple) -> Array:
    """The recurrence. One network's c, z, x and y get a row a sample, a population's only one."""
    wc, wz, w3, b, keep_c, keep_z = arranged
    feed, targets, counts, starts, _, p = data
    nc, nz, q = len(wc), len(wz), len(w3)
    (c, z, x, y), squares, stride = signals, zeros(1, len(b))[0], WIDTH if m == 1 else 1
    for k in range(len(feed)):
        now, later = (k, 1) if m == 1 else (0, 0)
        c0, z0, x0, y0 = now * len(keep_c), now * len(keep_z), now * wc.shape[1], now * len(b)
        before, c1 = z0 - later * len(keep_z), c0 + later * len(keep_c)
        if starts[k]:
            before = z0
            for slot in range(0, len(keep_c), WIDTH):
                store(c, c0 + slot, splat(0.0))
            for slot in range(0, len(keep_z), WIDTH):
                store(z, z0 + slot, splat(0.0))
        for i in range(0, nz, stride):
            for slot in range(i * m, (i + 1) * m, WIDTH):
                held = fma(load(keep_z, slot), load(z, before + slot), _sample(feed, k, i, m))
                store(z, z0 + slot, held)
        for j in range(0, q, stride):
            for g in range(0, m, WIDTH):
                slot = j * m + g
                a = weighted(wz, slot, z, z0 + g, nz, m, splat(0.0))
                a = weighted(wc, slot, c, c0 + g, nc, m, a)
                store(x, x0 + slot, logistic(a) if m == 1 else a)
        for slot in range(0, 0 if m == 1 else q * m, WIDTH):  # a population is faster this way
            store(x, slot, logistic(load(x, slot)))
        for slot in range(0, 0 if iodrn else q * m, WIDTH):
            store(c, c1 + slot, fma(load(keep_c, slot), load(c, c0 + slot), load(x, x0 + slot)))
        for o in range(0, p, stride):
            for g in range(0, m, WIDTH):
                slot = o * m + g
                out = logistic(weighted(w3, slot, x, x0 + g, q, m, load(b, slot)))
                if iodrn:
                    store(c, c1 + slot, fma(load(keep_c, slot), load(c, c0 + slot), out))
                store(y, y0 + slot, out)
                e = (out - _sample(targets, k, o, m)) * _sample(counts, k, o, m)
                store(squares, slot, fma(e, e, load(squares, slot)))
    return squares


@kernel
def free_run(
    form: Form, w: Array, hidden: Array, gains: Array, data: Samples, space: Workspace
) -> float:
    """One network's sum of squared errors. Its signals are left in `space`.

    `hidden` and `gains` have one row, as for a population of one.
    """
    arranged = _arrange(form, w.reshape(1, -1), hidden, gains, data.r, data.p, np.int64(1))
    return _recur(form.iodrn, arranged, data, 1, (space.c, space.z, space.x, space.y)).sum()


@kernel
def population_squares(
    form: Form, weights: Array, hidden: Array, gains: Array, data: Samples
) -> Array:
    """The sum of squared errors of each of many networks. Similar sizes should be neighbours."""
    sums = np.zeros(len(hidden))
    for first in range(0, len(hidden), GROUP):
        rows = slice(first, first + GROUP)
        arranged = _arrange(
            form, weights[rows], hidden[rows], gains[rows], data.r, data.p, np.int64(GROUP)
        )
        wc, _, _, b, keep_c, keep_z = arranged
        c, z = zeros(1, len(keep_c)), zeros(1, len(keep_z))
        x, y = zeros(1, wc.shape[1]), zeros(1, len(b))
        squares = _recur(form.iodrn, arranged, data, GROUP, (c, z, x, y))
        for slot in range(data.p * GROUP):
            if first + slot % GROUP < len(sums):
                sums[first + slot % GROUP] += squares[slot]
    return sums


@kernel
def backward(
    form: Form, w: Array, q: int, gain: float, data: Samples, space: Workspace, through_time: bool
) -> Array:
    """The gradient of half the sum of squared errors, from the `free_run` of a network.

    Without `through_time` the contexts count as plain inputs, as was usual at the time.
    """
    (_, targets, counts, starts, r, p), (c, z, x, y) = data, space
    n, wide, tall = len(targets), x.shape[1], y.shape[1]
    nc, nz = widths(form.iodrn, r, q, p)
    wc, w3, unit = zeros(q, nc), zeros(p, q), nc + nz + p
    for j in range(q):
        for i in range(nc if through_time else 0):
            wc[j, i] = w[j * unit + i]
        for o in range(p):
            w3[o, j] = w[j * unit + nc + nz + o]
    # The error's derivatives by the next contexts, by a block's sums, and by the weights.
    d_c, d_x, d_y = zeros(1, nc), zeros(_BLOCK, q), zeros(_BLOCK, p)
    d_wc, d_wz, d_w3 = zeros(padded(nc), q), zeros(padded(nz), q), zeros(tall, q)
    d_b = zeros(1, p)
    for top in range((n - 1) // _BLOCK * _BLOCK, -1, -_BLOCK):
        rows = min(_BLOCK, n - top)
        for t in range(rows - 1, -1, -1):
            k = top + t
            for o in range(0, p, WIDTH):
                out = load(y, k * tall + o)
                slope = out * (1.0 - out)
                e = (out - load(targets, k * tall + o)) * load(counts, k * tall + o) * slope
                e = fma(load(d_c, o), slope, e) if form.iodrn else e
                store(d_y, t * tall + o, e)
                store(d_b, o, load(d_b, o) + e)
            for j in range(0, q, WIDTH):
                e, out = weighted(w3, j, d_y, t * tall, p, 1, splat(0.0)), load(x, k * wide + j)
                e = e if form.iodrn else e + load(d_c, j)
                store(d_x, t * wide + j, e * (out * (1.0 - out)))
            for i in range(0, nc, WIDTH):
                e = weighted(wc, i, d_x, t * wide, q, 1, gain * load(d_c, i))
                store(d_c, i, splat(0.0) if starts[k] else e)
        _add_products(d_wc, c, top, nc, d_x, 0, rows)
        _add_products(d_wz, z, top, nz, d_x, 0, rows)
        _add_products(d_w3, d_y, 0, p, x, top, rows)
    g = np.empty(len(w))
    for j in range(q):
        for i in range(nc):
            g[j * unit + i] = d_wc[i, j]
        for i in range(nz):
            g[j * unit + nc + i] = d_wz[i, j] * (form.bias if i == r else 1.0)
        for o in range(p):
            g[j * unit + nc + nz + o] = d_w3[o, j]
    for o in range(p):
        g[q * unit + o] = form.bias * d_b[0, o]
    return g


@njit(_nrt=False)
def _add_products(sums: Array, a: Array, a0: int, count: int, b: Array, b0: int, rows: int) -> None:
    """sums[i] += Σ_t a[a0 + t, i] b[b0 + t] for `count` columns i, four at a time."""
    wide = b.shape[1]
    for i in range(0, count, 4):
        for j in range(0, wide, WIDTH):
            s0 = s1 = s2 = s3 = splat(0.0)
            for t in range(rows):
                at, row = (a0 + t) * a.shape[1] + i, load(b, (b0 + t) * wide + j)
                s0, s1 = fma(one(a, at), row, s0), fma(one(a, at + 1), row, s1)
                s2, s3 = fma(one(a, at + 2), row, s2), fma(one(a, at + 3), row, s3)
            at = i * wide + j
            for s in (s0, s1, s2, s3):
                store(sums, at, load(sums, at) + s)
                at += wide


@kernel
def sensitivities(
    form: Form, w: Array, q: int, gain: float, data: Samples, space: Workspace
) -> Array:
    """dy/dw for every sample and output of a `free_run`, carried forward through time."""
    (_, _, counts, starts, r, p), (c, z, x, y) = data, space
    nc, nz = widths(form.iodrn, r, q, p)
    size, unit = padded(len(w)), nc + nz + p
    dc, dx, dy = np.zeros((nc, size)), np.empty((q, size)), np.empty((p, size))
    jacobian = np.empty((len(counts) * p, size))
    for k in range(len(counts)):
        for j in range(q):
            slope = x[k, j] * (1 - x[k, j])
            for s in range(0, size, WIDTH):
                a = weighted(dc, s, w, j * unit, 0 if starts[k] else nc, 1, splat(0.0))
                store(dx, j * size + s, slope * a)
            for i in range(nc):
                dx[j, j * unit + i] += slope * c[k, i]
            for i in range(nz):
                dx[j, j * unit + nc + i] += slope * (form.bias if i == r else z[k, i])
        for o in range(p):
            slope = y[k, o] * (1 - y[k, o])
            for s in range(0, size, WIDTH):
                a = splat(0.0)
                for j in range(q):
                    a = fma(one(w, j * unit + nc + nz + o), load(dx, j * size + s), a)
                store(dy, o * size + s, slope * a)
            for j in range(q):
                dy[o, j * unit + nc + nz + o] += slope * x[k, j]
            dy[o, q * unit + o] += slope * form.bias
            for s in range(0, size, WIDTH):
                store(jacobian, (k * p + o) * size + s, counts[k, o] * load(dy, o * size + s))
        for s in range(0, nc * size, WIDTH):
            fed = load(dy, s) if form.iodrn else load(dx, s)
            store(dc, s, fed if starts[k] else fma(gain, load(dc, s), fed))
    return jacobian
