"""The error of one HDRN or IO-DRN, and its derivatives, compiled.

`drn.networks.recurrent_kernels` has the equations and the layout.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from drn.compiled import Array, inlined, kernel, short_loops, with_methods
from drn.networks.lanes import (
    WIDTH,
    blank,
    fma,
    load,
    load_like,
    one,
    one_like,
    splat,
    store,
    total,
    width,
)
from drn.networks.layers import (
    add_four,
    add_products,
    fetch_row,
    padded,
    transpose,
    weighted,
    zeros,
)
from drn.networks.recurrent_kernels import (
    Form,
    Samples,
    arrange,
    blank_layers,
    hidden_layer,
    output_layer,
    unit_lanes,
    widths,
)

_BLOCK = 64  # samples whose derivatives stay in the fastest cache
_SPARE = 3  # rows, since `add_four` may begin at the last sample
_OUTPUTS = WIDTH // 2  # that advance together; networks seldom have more


class Workspace(NamedTuple):
    """The arrays of one network. They are reused, as fresh memory is slow."""

    signals: tuple  # c, z, x and y, a row a sample and some to spare
    layers: tuple
    squares: Array  # of each output's errors
    wc: Array  # this and the next are transposed, for the way back
    w3: Array
    d_x: Array  # the error's derivatives by the sums into x, for a block of samples
    d_y: Array  # likewise for y
    d_c: Array  # by the next contexts
    sums: tuple  # by Wc, Wz, W3 and b
    carried: tuple  # a lone network's dc/dw, for the same four

    @classmethod
    def of(cls, form: Form, q: int, data: Samples) -> "Workspace":
        """Room for a network of q units."""
        room, p = padded(q, unit_lanes(q)), data.p
        nc, nz = widths(form.iodrn, data.r, room, p)
        c, z, x, y = (zeros(len(data.feed) + _SPARE, count) for count in (nc, nz, room, p))
        by_weights = (zeros(padded(rows), room) for rows in (nc, nz, p))
        return cls(
            signals=(c, z if form.iodrn else data.feed, x, y),
            layers=blank_layers(form.iodrn, data.r, q, p, 1, unit_lanes(q)),
            squares=zeros(1, p),
            wc=zeros(q, nc),
            w3=zeros(p, room),
            d_x=zeros(_BLOCK, room),
            d_y=zeros(_BLOCK, p),
            d_c=zeros(1, nc),
            sums=(*by_weights, zeros(1, p)),
            carried=(zeros(1, room), zeros(nz, room), zeros(1, room), zeros(1, 1)),
        )


@with_methods
class Setting(NamedTuple):
    """All that the error depends on, but for the weights."""

    form: Form
    hidden: Array  # this and the gains have one row, as for a population of one
    gains: Array
    data: Samples
    space: Workspace
    through_time: bool  # without it the contexts count as plain inputs, as was usual at the time


@cache
def error_kernel(iodrn: bool, lone: bool, units: int) -> Any:
    """The kernel for one kind of network, with so many hidden units advancing together."""
    contexts = _OUTPUTS if iodrn else units

    def half_squares(setting: Setting, w: Array, g: Array) -> float:
        """Half the sum of squared errors. Its gradient goes into g, unless g is empty."""
        short_loops()
        lanes = blank(units), blank(_OUTPUTS)
        form, hidden, gains, data, space, _ = setting
        _clear((space.squares,))
        arrange(form, w.reshape(1, -1), hidden, gains, data, np.int64(1), space.layers)
        if len(g):
            _clear(space.sums + space.carried + (space.d_c,))
            transpose(space.layers[2], space.w3)
        arrays, context = (space.layers, space.signals, space.squares), 0.0
        for k in range(len(data.feed)):
            if lone:
                hidden_layer(True, 1, lanes, arrays, data, k, 0.0 if data.starts[k] else context)
                if len(g) and k:
                    _onward(lanes[0], setting, k - 1)
            else:
                hidden_layer(iodrn, 1, lanes, arrays, data, k, None)
            if iodrn:
                context = output_layer(True, 1, lanes[1], arrays, data, k, 1 if lone else data.p)
            elif (k + 1) % _BLOCK == 0 or k + 1 == len(data.feed):
                _outputs(lanes[1], arrays, data, k - k % _BLOCK, k + 1)
        if len(g):
            if not lone:
                _backward(iodrn, lanes, blank(contexts), setting)
            elif len(data.feed):
                _onward(lanes[0], setting, len(data.feed) - 1)
            _gather(setting, g)
        return space.squares.sum() / 2

    return kernel(half_squares, _nrt=False)


@inlined
def _clear(arrays: tuple) -> None:
    short_loops()
    for array in arrays:
        for i in range(0, array.size, WIDTH):
            store(array, i, splat(0.0))


@inlined
def _outputs(others: Any, arrays: tuple, data: Samples, top: int, stop: int) -> None:
    """HDRN's outputs for a block of samples. Nothing is fed by them, so they can wait for it."""
    short_loops()
    w3, (_, _, x, y) = arrays[0][2], arrays[1]
    wide, tall = x.shape[1], y.shape[1]
    _clear((y[top : stop + _SPARE],))
    for k in range(top, stop, 4):
        for o in range(0, data.p, width(others)):
            sums = y, k * tall + o, tall
            add_four(sums, (x, k * wide, wide, 1), (w3, o, 0, tall), len(w3), others)
    for k in range(top, stop):
        output_layer(False, 1, others, arrays, data, k, data.p)


@inlined
def _onward(units: Any, setting: Setting, k: int) -> None:
    """Add a sample's share of a lone network's gradient, and carry dc/dw on to the next sample.

    Unlike a backward pass, this costs almost no time between the next sample's layers: there it has
    all that it needs, while the processor waits for the hidden units.
    """
    short_loops()
    (_, targets, counts, starts, _, _), space, wide = setting.data, setting.space, width(units)
    (c, z, x, y), (wc, wz), w3 = space.signals, space.layers[:2], space.w3
    (d_wc, d_wz, d_w3, d_b), (c_wc, c_wz, c_w3, c_b) = space.sums, space.carried
    out, unit = y[k, 0], load_like(x, k * wide, units)
    slope, kept = out * (1 - out), setting.through_time and not starts[k]
    y_by_a = slope * load_like(w3, 0, unit) * unit * (1.0 - unit)
    y_by_c = total(y_by_a * load_like(wc, 0, unit))
    chain = (out - targets[k, 0]) * counts[k, 0], kept * y_by_c, kept * setting.gains[0, 0]
    _carry(d_wc, c_wc, 0, c[k, 0] * y_by_a, chain)
    for i in range(len(wz)):
        _carry(d_wz, c_wz, i * wide, one_like(z, k * z.shape[1] + i, unit) * y_by_a, chain)
    _carry(d_w3, c_w3, 0, slope * unit, chain)
    _carry(d_b, c_b, 0, splat(slope), chain)


@inlined
def _carry(sums: Array, carried: Array, at: int, direct: Any, chain: tuple) -> None:
    """With dy/dw = direct + dy/dc · dc/dw, add e · dy/dw to the sums, and update dc/dw."""
    (e, y_by_c, gain), c_by_w = chain, load_like(carried, at, direct)
    y_by_w = fma(y_by_c, c_by_w, direct)
    store(sums, at, fma(e, y_by_w, load_like(sums, at, direct)))
    store(carried, at, fma(gain, c_by_w, y_by_w))


@inlined
def _backward(iodrn: bool, lanes: tuple, contexts: Any, setting: Setting) -> None:
    """Go back through the signals of a free run, and sum up the derivatives by the weights."""
    short_loops()
    (units, others), (_, targets, counts, starts, _, p) = lanes, setting.data
    (c, z, x, y), layers, _, wc, w3, d_x, d_y, d_c, (d_wc, d_wz, d_w3, d_b), _ = setting.space
    n, wide, tall, gain = len(targets), x.shape[1], y.shape[1], setting.gains[0, 0]
    nc, nz, q = len(layers[0]), len(layers[1]), len(wc)
    transpose(layers[0][: nc if setting.through_time else 0], wc)
    for top in range((n - 1) // _BLOCK * _BLOCK, -1, -_BLOCK):
        rows = min(_BLOCK, n - top)
        for t in range(rows - 1, -1, -1):
            k = top + t
            fetch_row((c, z), k)  # for the products, which read them by columns
            for o in range(0, p, width(others)):
                out, at = load_like(y, k * tall + o, others), k * tall + o
                slope = out * (1.0 - out)
                e = (out - load_like(targets, at, out)) * load_like(counts, at, out) * slope
                e = fma(load_like(d_c, o, e), slope, e) if iodrn else e
                store(d_y, t * tall + o, e)
                store(d_b, o, load_like(d_b, o, e) + e)
            for j in range(0, q, width(units)):
                a = weighted(w3, j, d_y, t * tall, p, 1, units)
                a, unit = a if iodrn else a + load_like(d_c, j, a), load_like(x, k * wide + j, a)
                store(d_x, t * wide + j, a * (unit * (1.0 - unit)))
            for i in range(0, nc, width(contexts)):
                back = weighted(wc, i, d_x, t * wide, q, 1, gain * load_like(d_c, i, contexts))
                store(d_c, i, contexts if starts[k] else back)
        add_products(d_wc, c, top, nc, d_x, 0, rows)
        add_products(d_wz, z, top, nz, d_x, 0, rows)
        add_products(d_w3, d_y, 0, p, x, top, rows)


@inlined
def _gather(setting: Setting, g: Array) -> None:
    """Put the derivatives into g, in the order of the weights."""
    short_loops()
    (d_wc, d_wz, d_w3, d_b), (iodrn, bias) = setting.space.sums, setting.form
    r, q, p = setting.data.r, setting.hidden[0], setting.data.p
    nc, nz = widths(iodrn, r, q, p)
    unit = nc + nz + p
    for j in range(q):
        for i in range(nc):
            g[j * unit + i] = d_wc[i, j]
        for i in range(nz):
            g[j * unit + nc + i] = d_wz[i, j] * (bias if i == r else 1.0)
        for o in range(p):
            g[j * unit + nc + nz + o] = d_w3[o, j]
    for o in range(p):
        g[q * unit + o] = bias * d_b[0, o]


@kernel
def sensitivities(setting: Setting, w: Array) -> Array:
    """dy/dw for every sample and output of the last free run, carried forward through time."""
    form, q, gain = setting.form, setting.hidden[0], setting.gains[0, 0]
    (_, _, counts, starts, r, p), (c, z, x, y) = setting.data, setting.space.signals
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
