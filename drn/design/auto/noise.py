"""Coloured noise: errors as white noise plus a disturbance d(k+1) = pole · d(k) + more white noise.

A scalar Kalman filter turns such errors into independent ones of equal variance. Training on those
keeps drift from being mistaken for dynamics. The filter steps over missing samples exactly. Its
gains do not depend on the errors, so the same linear map applies to their derivatives.
"""

from typing import NamedTuple

import numpy as np

from drn.compiled import Array, kernel
from drn.design.auto.data import Data

WHITE = (0.0, 0.0)
_POLES = 1 - np.array([0.5, 0.2, 0.07, 0.02, 5e-3, 1e-3, 1e-4])
_RATIOS = (1e-3, 1e-2, 0.1, 1.0, 10.0, 1e3)
_COLOURS = np.array([WHITE, *((pole, ratio) for pole in _POLES for ratio in _RATIOS)])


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


@kernel
def _innovations(rows: Array, poles: Array, gains: Array, weights: Array, d: Array) -> None:
    """Replace samples × outputs × columns by weight · (row - d), and advance the disturbance d."""
    for t in range(rows.shape[0]):
        for o in range(rows.shape[1]):
            pole, gain, weight = poles[o], gains[t, o], weights[t, o]
            for c in range(rows.shape[2]):
                surprise = rows[t, o, c] - d[o, c]
                d[o, c] = pole * (d[o, c] + gain * surprise) + 1e-100  # no slow subnormal numbers
                rows[t, o, c] = weight * surprise


@kernel
def _innovations_transposed(rows: Array, poles: Array, gains: Array, weights: Array) -> None:
    """Apply the transpose of that map to the samples × outputs of a whole run, in place."""
    for o in range(rows.shape[1]):
        by_d = 0.0
        for t in range(len(rows) - 1, -1, -1):
            rows[t, o] = weights[t, o] * rows[t, o] + poles[o] * gains[t, o] * by_d
            by_d = poles[o] * by_d - rows[t, o] + 1e-100


class Whitener(NamedTuple):
    """The filter for each sample and output. Missing samples have no gain and no weight."""

    poles: Array
    gains: Array
    weights: Array

    @classmethod
    def of(cls, data: Data, colours: Array) -> "Whitener":
        """`colours` has a row for each output: the pole, and the ratio of the two variances."""
        known, variances = np.isfinite(data.y), np.empty(data.y.shape)
        _variances(known, data.firsts(), colours, variances)
        share = known / (1 + variances)
        return cls(colours[:, 0].copy(), variances * share, np.sqrt(share))

    def apply(self, rows: Array, first: int, disturbance: Array) -> None:
        """Whiten a block that starts at sample `first`, in place. A run starts undisturbed."""
        _innovations(rows, self.poles, self.gains[first:], self.weights[first:], disturbance)

    def slopes(self, errors: Array, run: slice) -> Array:
        """The derivative of half of a run's `squares` by each of its errors."""
        rows = errors[run].copy()
        self.apply(rows[:, :, None], run.start, np.zeros((len(self.poles), 1)))
        _innovations_transposed(rows, self.poles, self.gains[run], self.weights[run])
        return rows

    def squares(self, errors: Array, runs: tuple[slice, ...]) -> Array:
        """For each output, the sum of the squared whitened errors."""
        total = np.zeros(len(self.poles))
        for run in runs:
            rows = errors[run, :, None].copy()
            self.apply(rows, run.start, np.zeros((len(total), 1)))
            total += np.einsum("toc,toc->o", rows, rows)
        return total


def likeliest_colours(data: Data, errors: Array) -> Array:
    """For each output, the colour on a grid under which its errors are most likely."""
    colours, rows = [], slice(0, 10_000)
    runs = tuple(run for run in data.runs if run.start < rows.stop)
    for y, error in zip(data.y[rows].T, errors[rows].T, strict=True):
        copies = [np.repeat(each[:, None], len(_COLOURS), axis=1) for each in (y, error)]
        whitener = Whitener.of(data._replace(y=copies[0]), _COLOURS)
        known = np.isfinite(y)
        squares = whitener.squares(copies[1], runs) + 1e-30
        cost = known.sum() * np.log(squares) - 2 * np.log(whitener.weights[known]).sum(axis=0)
        colours.append(_COLOURS[np.argmin(cost)])
    return np.array(colours)
