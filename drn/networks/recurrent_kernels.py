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

from drn.compiled import Array, kernel, shared
from drn.networks.lanes import WIDTH, fma, load, logistic, one, padded, splat, store

GROUP = 2 * WIDTH  # networks that run side by side; their weights then stay in the fastest cache

# Counting references to their array arguments would cost these helpers more than their work.
_inlined = njit(forceinline=True, _nrt=False)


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
    d_x: Array  # the error's derivatives by the hidden units' sums
    d_y: Array  # and by the outputs' sums

    @classmethod
    def of(cls, form: Form, q: int, data: Samples) -> "Workspace":
        """Room for a network of q units, with each row starting on a cache line."""
        rows = len(data.feed) + 1
        columns = [
            padded(n) for n in (*widths(form.iodrn, data.r, q, data.p), q, data.p, q, data.p)
        ]
        memory = np.empty(rows * sum(columns) + WIDTH)
        skip = -memory.ctypes.data // 8 % WIDTH
        parts = np.split(memory[skip:], rows * np.cumsum(columns))[:-1]
        return cls(*(part.reshape(rows, -1) for part in parts))


@shared
def widths(iodrn: bool, r: int, q: int, p: int) -> tuple[int, int]:
    """The lengths of c and of z."""
    return (p, 2 * r + 1) if iodrn else (q, r + 1)


@_inlined
def _weighted(w: Array, slot: int, signals: Array, first: int, count: int, m: int, gap: int) -> Any:
    """Σ w[i, slot] signals[first + i * gap], as two chains that run in each other's shadow."""
    even, odd, row = splat(0.0), splat(0.0), w.shape[1]
    for _ in range(count >> 1):
        even = fma(_signal(signals, first, m), load(w, slot), even)
        odd = fma(_signal(signals, first + gap, m), load(w, slot + row), odd)
        first, slot = first + 2 * gap, slot + 2 * row
    if count & 1:
        odd = fma(_signal(signals, first, m), load(w, slot), odd)
    return even + odd


@_inlined
def _signal(signals: Array, index: int, m: int) -> Any:
    return one(signals, index) if m == 1 else load(signals, index)


@_inlined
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
    wc, wz = np.zeros((nc, padded(most * m))), np.zeros((nz, padded(most * m)))
    w3, b = np.zeros((most, padded(p * m))), np.zeros(padded(p * m))
    keep_c, keep_z = np.zeros(padded(nc * m)), np.zeros(padded(nz * m))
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
    (c, z, x, y), squares, stride = signals, np.zeros(len(b)), WIDTH if m == 1 else 1
    for k in range(len(feed)):
        now, later = (k, 1) if m == 1 else (0, 0)
        c0, z0, x0, y0 = now * len(keep_c), now * len(keep_z), now * wc.shape[1], now * len(b)
        before = z0 - later * len(keep_z)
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
                a = _weighted(wz, j * m + g, z, z0 + g, nz, m, m)
                store(x, x0 + j * m + g, a + _weighted(wc, j * m + g, c, c0 + g, nc, m, m))
        for slot in range(x0, x0 + q * m, WIDTH):
            store(x, slot, logistic(load(x, slot)))
        for o in range(0, p, stride):
            for g in range(0, m, WIDTH):
                slot = o * m + g
                out = logistic(load(b, slot) + _weighted(w3, slot, x, x0 + g, q, m, m))
                store(y, y0 + slot, out)
                e = (out - _sample(targets, k, o, m)) * _sample(counts, k, o, m)
                store(squares, slot, fma(e, e, load(squares, slot)))
        for slot in range(0, nc * m, WIDTH):
            s = load(y, y0 + slot) if iodrn else load(x, x0 + slot)
            store(
                c, c0 + later * len(keep_c) + slot, fma(load(keep_c, slot), load(c, c0 + slot), s)
            )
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
        c, z = np.empty((1, len(keep_c))), np.empty((1, len(keep_z)))
        x, y = np.empty((1, wc.shape[1])), np.empty((1, len(b)))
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
    (_, targets, counts, starts, r, p), (c, z, x, y, d_x, d_y) = data, space
    n, wide, tall = len(targets), x.shape[1], y.shape[1]
    nc, nz = widths(form.iodrn, r, q, p)
    wc, w3, unit = np.zeros((q, c.shape[1])), np.zeros((p, wide)), nc + nz + p
    for j in range(q):
        for i in range(nc if through_time else 0):
            wc[j, i] = w[j * unit + i]
        for o in range(p):
            w3[o, j] = w[j * unit + nc + nz + o]
    # The error's derivatives by the next contexts, and by b.
    d_c, d_b = np.zeros(c.shape[1]), np.zeros(tall)
    for k in range(n - 1, -1, -1):
        for o in range(0, p, WIDTH):
            out = load(y, k * tall + o)
            e = (out - load(targets, k * tall + o)) * load(counts, k * tall + o)
            e = (e + load(d_c, o) if form.iodrn else e) * (out * (1.0 - out))
            store(d_y, k * tall + o, e)
            store(d_b, o, load(d_b, o) + e)
        for j in range(0, q, WIDTH):
            e, out = _weighted(w3, j, d_y, k * tall, p, 1, 1), load(x, k * wide + j)
            store(d_x, k * wide + j, (e if form.iodrn else e + load(d_c, j)) * (out * (1.0 - out)))
        for i in range(0, nc, WIDTH):
            e = fma(gain, load(d_c, i), _weighted(wc, i, d_x, k * wide, q, 1, 1))
            store(d_c, i, splat(0.0) if starts[k] else e)
    g = np.empty(len(w))
    _accumulate(g, 0, unit, d_x[:n], q, c, nc)
    _accumulate(g, nc, unit, d_x[:n], q, z, nz)
    _accumulate(g, nc + nz, unit, x[:n], q, d_y, p)
    for j in range(q):
        g[j * unit + nc + r] *= form.bias
    for o in range(p):
        g[q * unit + o] = form.bias * d_b[o]
    return g


@njit
def _accumulate(g: Array, first: int, unit: int, a: Array, q: int, b: Array, count: int) -> None:
    """g[first + j * unit + i] = Σ_k a[k, j] b[k, i], for q units j and `count` signals i."""
    sums = np.zeros((count, a.shape[1]))
    for top in range(0, len(a), 128):  # in blocks that stay in the cache
        rows = min(128, len(a) - top)
        for i in range(count):
            for j in range(0, q, WIDTH):
                part = _weighted(
                    a, top * a.shape[1] + j, b, top * b.shape[1] + i, rows, 1, b.shape[1]
                )
                store(sums, i * a.shape[1] + j, load(sums, i * a.shape[1] + j) + part)
    for j in range(q):
        for i in range(count):
            g[first + j * unit + i] = sums[i, j]


@kernel
def sensitivities(
    form: Form, w: Array, q: int, gain: float, data: Samples, space: Workspace
) -> Array:
    """dy/dw for every sample and output of a `free_run`, carried forward through time."""
    (_, _, counts, starts, r, p), (c, z, x, y, _, _) = data, space
    nc, nz = widths(form.iodrn, r, q, p)
    size, unit = padded(len(w)), nc + nz + p
    dc, dx, dy = np.zeros((nc, size)), np.empty((q, size)), np.empty((p, size))
    jacobian = np.empty((len(counts) * p, size))
    for k in range(len(counts)):
        for j in range(q):
            slope = x[k, j] * (1 - x[k, j])
            for s in range(0, size, WIDTH):
                a = _weighted(dc, s, w, j * unit, 0 if starts[k] else nc, 1, 1)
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
