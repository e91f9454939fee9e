"""What the kernels of all networks are made of: activations, weighted sums and padded arrays."""

import math
from typing import Any

import numpy as np
from numba import njit

from drn.compiled import Array, inlined, shared, short_loops
from drn.networks.lanes import (
    WIDEST,
    WIDTH,
    at_least,
    at_most,
    blank,
    fma,
    load_like,
    one_like,
    power_of_two,
    prefetch,
    rint,
    store,
    width,
    zero_like,
)

_CACHED_ROWS = 500  # a record this short is in the cache anyway
_LN2 = math.log(2)
_C1, _C2, _C3 = _LN2 / 2, 5 * _LN2**2 / 44, _LN2**3 / 66
_C4, _C5, _C6 = _LN2**4 / 792, _LN2**5 / 15840, _LN2**6 / 665280


@inlined
def _exp2(t: Any) -> tuple[Any, Any, Any]:
    """2^t as 2^n · above / below, with the [6/6] Padé form for the rest r = t - n."""
    t = at_least(at_most(t, 144.0), -144.0)  # far enough to saturate, but short of subnormals
    n = rint(t)
    r = t - n
    r2 = r * r
    even = fma(r2 * r2, fma(r2, _C6, _C4), fma(r2, _C2, 1.0))
    odd = fma(r2 * r, fma(r2, _C5, _C3), r * _C1)
    return power_of_two(n), even + odd, even - odd


@inlined
def logistic(a: Any) -> Any:
    """1 / (1 + exp(-a)) to within 4e-16, with a single division."""
    power, above, below = _exp2(a * (-1 / _LN2))
    return below / fma(power, above, below)


@inlined
def tanh(a: Any) -> Any:
    """The hyperbolic tangent, to an absolute error of 4e-16."""
    power, above, below = _exp2(a * (2 / _LN2))
    return (power * above - below) / fma(power, above, below)


@inlined
def signal(signals: Array, index: int, m: int, like: Any) -> Any:
    """With `m` = 1 the lanes belong to one network and share a signal. Else each has its own."""
    return one_like(signals, index, like) if m == 1 else load_like(signals, index, like)


@inlined
def weighted(w: Array, slot: int, signals: Array, first: int, count: int, m: int, a: Any) -> Any:
    """a + Σ w[i, slot] signals[first + i * m], as two chains that run in each other's shadow."""
    short_loops()
    row, b = w.shape[1], zero_like(a)
    alone = count if width(a) > 2 * WIDEST else count & 1  # no registers for a second chain
    for _ in range(alone):
        a = fma(signal(signals, first, m, a), load_like(w, slot, a), a)
        first, slot = first + m, slot + row
    for _ in range((count - alone) >> 1):
        a = fma(signal(signals, first, m, a), load_like(w, slot, a), a)
        b = fma(signal(signals, first + m, m, a), load_like(w, slot + row, a), b)
        first, slot = first + 2 * m, slot + 2 * row
    return a + b if count > alone else a


@inlined
def fetch_row(arrays: tuple, k: int) -> None:
    """Have row k of each array brought to the cache."""
    if k > _CACHED_ROWS:
        for rows in arrays:
            for i in range(0, rows.shape[1], WIDTH):
                prefetch(rows, k * rows.shape[1] + i)


@njit(_nrt=False)
def add_products(sums: Array, a: Array, a0: int, count: int, b: Array, b0: int, rows: int) -> None:
    """sums[i] += Σ_t a[a0 + t, i] b[b0 + t] for at least `count` columns i, four at a time.

    If a is b, only the lower triangle of the sums is complete.
    """
    short_loops()
    tall, wide = a.shape[1], b.shape[1]
    for i in range(0, count, 4):
        j, end, column = 0, i + 1 if a is b else wide, a0 * tall + i
        while i + 1 == count and j + 4 * WIDTH <= end:  # a last column on its own
            lanes = b, b0 * wide + j, WIDTH, wide
            add_four((sums, i * wide + j, WIDTH), (a, column, 0, tall), lanes, rows, blank(WIDTH))
            j += 4 * WIDTH
        while j < end:
            tile, lanes = (sums, i * wide + j, wide), (b, b0 * wide + j, 0, wide)
            if WIDEST > WIDTH and j + WIDTH < end:
                add_four(tile, (a, column, 1, tall), lanes, rows, blank(WIDEST))
                j += WIDEST
            else:
                add_four(tile, (a, column, 1, tall), lanes, rows, blank(WIDTH))
                j += WIDTH


@inlined
def add_four(sums: tuple, numbers: tuple, lanes: tuple, terms: int, zero: Any) -> None:
    """sums(i) += Σ_t numbers(i, t) lanes(i, t), for four i that run in each other's shadow.

    Each tuple holds an array, the first offset, the step for i, and but for `sums` that for t.
    """
    (out, at, step), (a, i, di, dt), (b, j, dj, du) = sums, numbers, lanes
    s0, s1, s2, s3 = zero, zero, zero, zero
    for _ in range(terms):
        s0 = fma(one_like(a, i, zero), load_like(b, j, zero), s0)
        s1 = fma(one_like(a, i + di, zero), load_like(b, j + dj, zero), s1)
        s2 = fma(one_like(a, i + 2 * di, zero), load_like(b, j + 2 * dj, zero), s2)
        s3 = fma(one_like(a, i + 3 * di, zero), load_like(b, j + 3 * dj, zero), s3)
        i, j = i + dt, j + du
    for s in (s0, s1, s2, s3):
        store(out, at, load_like(out, at, s) + s)
        at += step


@shared
def padded(count: int, lanes: int = WIDTH) -> int:
    """The smallest multiple of the lane count that holds `count` numbers."""
    return -(-count // lanes) * lanes


@shared
def zeros(rows: int, columns: int) -> Array:
    """Zeros, with each row padded to fill the lanes and starting on a cache line."""
    size = rows * padded(columns)
    memory = np.zeros(size + WIDTH)
    skip = WIDTH - np.int64(memory.ctypes.data) // 8 % WIDTH
    return memory[skip : skip + size].reshape(rows, padded(columns))


@njit(_nrt=False)
def transpose(matrix: Array, turned: Array) -> None:
    """Copy a matrix's first columns into the rows of `turned`."""
    short_loops()
    for i in range(len(matrix)):
        for j in range(len(turned)):
            turned[j, i] = matrix[i, j]
