"""Errors that echo each other, as a vector autoregression: e(k) = Σ a_j e(k - j) + white noise.

A disturbance that enters inside a plant rings on through its dynamics, and shows in all outputs.
Counted as independent, its many samples would bend the weights as if they were so much evidence.

`filters[depth, lag]` are the matrices that leave only the white noise. A sample's depth is 0 if it
lacks an output, and else 1 more than the number of complete samples just before it.
"""

from typing import Any

import numpy as np

from drn.compiled import Array, inlined, short_loops
from drn.design.auto.data import Data
from drn.networks.lanes import load_like, store, width

NO_ECHOES = np.empty((0, 0, 0, 0))
_MOST_LAGS = 4
TURNS = 8  # above that, and a power of two, so that taking turns needs no division
_RIDGE = 0.003  # keeps the filters tame where two outputs have nearly the same errors


def depths(data: Data, lags: int) -> Array:
    """Each sample's depth, looking back over at most so many samples."""
    index, complete = np.arange(len(data.y)), np.isfinite(data.y).all(axis=1)
    gap = np.maximum.accumulate(np.where(complete, data.firsts() - 1, index))
    return np.minimum(index - gap, lags + 1)


def likeliest_filters(data: Data, errors: Array) -> Array:
    """The filters for the number of lags that Schwarz's criterion picks, if any are worth it."""
    p, rows = errors.shape[1], np.flatnonzero(depths(data, _MOST_LAGS) > _MOST_LAGS)[:10_000]
    windows = errors[rows[:, None] + np.arange(-_MOST_LAGS, 1)].reshape(-1, (_MOST_LAGS + 1) * p)
    if len(windows) < 10 * windows.shape[1]:
        return NO_ECHOES
    covariance = windows.T @ windows / len(windows)
    covariance += np.diag(_RIDGE * covariance.diagonal() + 1e-30)
    # Row block j of the inverse Cholesky factor whitens a sample, given the j before it.
    root = np.linalg.cholesky(covariance)
    blocks = np.tril(np.linalg.inv(root)).reshape(-1, p, _MOST_LAGS + 1, p)
    spreads = np.vstack([np.sqrt(covariance.diagonal()[:p]), root.diagonal().reshape(-1, p)])
    sizes = np.r_[0, p * (p - 1) / 2 + p * p * np.arange(_MOST_LAGS + 1)]
    depth = np.argmin(2 * np.log(spreads).sum(axis=1) + sizes * np.log(len(rows)) / len(rows))
    if depth == 0 or sizes[depth] == 0:
        return NO_ECHOES
    filters = np.zeros((depth + 1, depth, p, p))
    filters[0, 0] = np.diag(1 / spreads[0])
    for j in range(depth):
        filters[j + 1, : j + 1] = blocks[j, :, j::-1].transpose(1, 0, 2)
    return filters * spreads[depth, :, None]  # in the units of the errors


@inlined
def remove(filters: Array, depth: int, t: int, row: Array, past: Array, zero: Any) -> None:
    """Filter sample t, outputs × columns, in place. The samples take turns in `past`."""
    short_loops()
    (outputs, columns), size = row.shape, row.size
    for c in range(0, size, width(zero)):
        store(past, t % TURNS * size + c, load_like(row, c, zero))
    for o in range(outputs):
        for c in range(0, columns, width(zero)):
            white = zero
            for lag in range(max(depth, 1)):
                then = (t - lag) % TURNS * size + c
                for i in range(outputs if lag else o + 1):
                    earlier = load_like(past, then + i * columns, zero)
                    white = white + filters[depth, lag, o, i] * earlier
            store(row, o * columns + c, white)


@inlined
def remove_transposed(filters: Array, depths: Array, rows: Array) -> None:
    """Apply the transpose of that map to a run's samples × outputs, in place."""
    short_loops()
    outputs = rows.shape[1]
    for t in range(len(rows)):
        for i in range(outputs):  # the first matrix is lower triangular
            total = 0.0
            for o in range(i, outputs):
                total += filters[depths[t], 0, o, i] * rows[t, o]
            for lag in range(1, min(filters.shape[1], len(rows) - t)):
                for o in range(outputs):
                    total += filters[depths[t + lag], lag, o, i] * rows[t + lag, o]
            rows[t, i] = total
