"""Spikes and dropouts among the measured outputs that start a run.

One such value would bend the start state, and a slow mode would carry that error far into the run.
"""

from collections.abc import Callable

import numpy as np

from drn.compiled import Array

_APART = 5  # times the values' median distance from their median
_FAR = 10  # times the model's error
_LEAST_NOISE = 0.01  # even an exact model only comes near a start that it has to estimate


def without_spikes(y: Array, noise: Array, run: Callable[[Array], Array]) -> Array:
    """`y` with NaN for values that stand apart, and that no start state explains.

    `run` simulates the same rows from the start that its argument sets. `noise` is each output's
    usual error. All are in standard units.
    """
    noise = np.maximum(noise, _LEAST_NOISE)
    apart = np.column_stack(list(map(_apart, y.T, noise)))
    if not apart.any() or not (np.abs(run(y) - y) > _FAR / 2 * noise).any():
        return y
    misses = np.abs(run(np.where(apart, np.nan, y)) - y)
    usual = np.fmax.reduce(np.where(apart, np.nan, misses), axis=0)
    return np.where(apart & (misses > np.fmax(_FAR * noise, 3 * usual)), np.nan, y)


def _apart(y: Array, noise: float) -> Array:
    """Which values lie far from the others. Equal ones count once, as a dropout can be long."""
    values = np.unique(y[np.isfinite(y)])
    if len(values) < 3:
        return np.zeros(len(y), bool)
    middle = np.median(values)
    return np.abs(y - middle) > max(_APART * np.median(np.abs(values - middle)), _FAR * noise)
