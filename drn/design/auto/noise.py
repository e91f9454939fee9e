"""Coloured noise: errors as white noise plus a disturbance d(k+1) = pole · d(k) + more white noise.

A scalar Kalman filter turns such errors into independent ones of equal variance. Training on those
keeps drift from being mistaken for dynamics. The filter steps over missing samples exactly. A
second one removes the `echoes` that it leaves. Their gains do not depend on the errors, so the same
linear map applies to the derivatives.
"""

from typing import Any, NamedTuple

import numpy as np

from drn.compiled import Array, brief, inlined, kernel, shared, short_loops
from drn.design.auto import echoes
from drn.design.auto.data import Data
from drn.networks.lanes import blank, load_like, store, width
from drn.networks.layers import zeros

WHITE = (0.0, 0.0)
_POLES = 1 - np.array([0.5, 0.2, 0.07, 0.02, 5e-3, 1e-3, 1e-4])
_RATIOS = (1e-3, 1e-2, 0.1, 1.0, 10.0, 1e3)
_COLOURS = np.array([WHITE, *((pole, ratio) for pole in _POLES for ratio in _RATIOS)])
_LEAST_WHITE = 0.005  # as a share of the errors' variance


@kernel
def _variances(known: Array, first: Array, colours: Array, out: Array) -> None:
    """The variance of the predicted disturbance, where that of the white noise is 1."""
    for t in range(len(out)):
        for o in range(len(colours)):
            pole, ratio = colours[o, 0], colours[o, 1]
            if t == first[t]:
                out[t, o] = ratio / (1 - pole * pole)
            else:
                last = out[t - 1, o]
                out[t, o] = pole * pole * (last / (1 + last) if known[t - 1, o] else last) + ratio


class Colour(NamedTuple):
    """A description of the noise."""

    drifts: Array  # a row for each output: the pole, and the ratio of the two variances
    filters: Array = echoes.NO_ECHOES  # for what the Kalman filters leave


class Whitener(NamedTuple):
    """The filter for each sample and output. Missing samples have no gain and no weight."""

    poles: Array
    gains: Array
    weights: Array
    filters: Array
    depths: Array

    @classmethod
    def of(cls, data: Data, colour: Colour) -> "Whitener":
        """For the samples that the data has."""
        known, variances = np.isfinite(data.y), np.empty(data.y.shape)
        _variances(known, data.firsts(), colour.drifts, variances)
        share, poles = known / (1 + variances), colour.drifts[:, 0].copy()
        lags = len(colour.filters) - 2
        depths = echoes.depths(data, lags) if len(colour.filters) else np.empty(0, int)
        return cls(poles, variances * share, np.sqrt(share), colour.filters, depths)

    def scaled(self, factors: Array) -> "Whitener":
        """With each output's result multiplied by a factor."""
        filters = self.filters * factors[:, None] / factors if len(self.filters) else self.filters
        return self._replace(weights=self.weights * factors, filters=filters)


@brief
def blank_memory(whitener: Whitener, columns: int) -> tuple[Array, Array]:
    """What `whiten` knows at the start of a run: the disturbances d, and the last few samples."""
    size = len(whitener.poles) * columns
    return zeros(1, size), zeros(echoes.TURNS if len(whitener.filters) else 0, size)


@inlined
def whiten(whitener: Whitener, rows: Array, first: int, memory: tuple, zero: Any) -> None:
    """Replace samples × outputs × columns, from sample `first` on, by weight · (row - d).

    Then remove the echoes. The columns come in whole sets of lanes like `zero`.
    """
    short_loops()
    (poles, gains, weights, filters, depths), (d, past) = whitener, memory
    samples, outputs, columns = rows.shape
    for t in range(samples):
        for o in range(outputs):
            pole, gain, weight = poles[o], gains[first + t, o], weights[first + t, o]
            for c in range(o * columns, (o + 1) * columns, width(zero)):
                at, drift = t * outputs * columns + c, load_like(d, c, zero)
                surprise = load_like(rows, at, zero) - drift
                if pole:  # 1e-100: no slow subnormal numbers
                    store(d, c, pole * (drift + gain * surprise) + 1e-100)
                store(rows, at, weight * surprise)
    for t in range(samples if len(filters) else 0):
        echoes.remove(filters, depths[first + t], first + t, rows[t], past, zero)


@kernel
def _whitened(whitener: Whitener, errors: Array, first: int, stop: int) -> Array:
    rows, memory = errors[first:stop].copy(), blank_memory(whitener, 1)
    whiten(whitener, rows.reshape(len(rows), errors.shape[1], 1), first, memory, blank(1))
    return rows


def whitened(whitener: Whitener, errors: Array, runs: tuple[slice, ...]) -> Array:
    """The errors after both filters; zero between the runs. Missing ones have to be zero."""
    white = np.zeros(errors.shape)
    for run in runs:
        white[run] = _whitened(whitener, errors, run.start, run.stop)
    return white


@kernel
def squares(whitener: Whitener, errors: Array, runs: Array) -> Array:
    """For each output, the sum of the squared whitened errors. `runs` holds `Data.bounds`."""
    short_loops()
    total = np.zeros(errors.shape[1])
    for i in range(len(runs)):
        rows = _whitened(whitener, errors, runs[i, 0], runs[i, 1])
        for o in range(len(total)):
            so_far = total[o]
            for t in range(len(rows)):
                so_far += rows[t, o] ** 2
            total[o] = so_far
    return total


@shared
def slopes(whitener: Whitener, errors: Array, first: int, stop: int, levels: Array) -> Array:
    """The derivative of half of a run's Σ `squares` / levels by each of its errors."""
    short_loops()
    poles, gains, weights, filters, depths = whitener
    rows = _whitened(whitener, errors, first, stop)
    for o in range(len(levels)):
        for t in range(len(rows)):
            rows[t, o] /= levels[o]
    if len(filters):
        echoes.remove_transposed(filters, depths[first:stop], rows)
    for o in range(rows.shape[1]):
        by_d = 0.0
        for t in range(len(rows) - 1, -1, -1):
            rows[t, o] = weights[first + t, o] * rows[t, o] + poles[o] * gains[first + t, o] * by_d
            by_d = poles[o] * by_d - rows[t, o] + 1e-100 if poles[o] else 0.0
    return rows


def _likeliest_drifts(data: Data, errors: Array) -> Array:
    """For each output, the colour on a grid under which its errors are most likely."""
    colours, rows = [], slice(0, 10_000)
    runs = data.bounds().clip(max=rows.stop)
    for y, error in zip(data.y[rows].T, errors[rows].T, strict=True):
        copies = [np.repeat(each[:, None], len(_COLOURS), axis=1) for each in (y, error)]
        whitener = Whitener.of(data._replace(u=data.u[rows], y=copies[0]), Colour(_COLOURS))
        known = np.isfinite(y)
        sums = squares(whitener, copies[1], runs) + 1e-30
        cost = known.sum() * np.log(sums) - 2 * np.log(whitener.weights[known]).sum(axis=0)
        colours.append(_COLOURS[np.argmin(cost)])
    return np.array(colours)


def likeliest_colour(data: Data, errors: Array) -> Colour:
    """The drifts, and then the echoes in what they leave. Missing errors have to be zero.

    A little white noise is added first. Very smooth errors would else be whitened so hard that the
    slow part of the misfit, which is most of a free run's error, no longer counts.
    """
    known = np.isfinite(data.y)
    spread = np.sqrt(_LEAST_WHITE * (errors**2).sum(axis=0) / np.maximum(known.sum(axis=0), 1))
    errors = errors + spread * known * np.random.default_rng(errors.shape).normal(size=errors.shape)
    drifts = _likeliest_drifts(data, errors)
    rest = whitened(Whitener.of(data, Colour(drifts)), errors, data.runs)
    return Colour(drifts, echoes.likeliest_filters(data, rest))
