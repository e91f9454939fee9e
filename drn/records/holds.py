"""Outputs that a log repeats until their next reading, as historians do for an analyser or a lab.

Taken as measurements, the copies would make the plant look later by half the time between readings.
"""

import numpy as np

from drn.compiled import Array

_FEWEST_READINGS = 30


def copies(measured: Array, simulated: Array) -> Array:
    """Mark the copies of one output's readings, if it is held throughout.

    Its changes then come singly, unlike those of a plant that sticks, and skip values, unlike those
    of a coarse sensor. The model also moves between them, unlike that of a plant which jumps.
    """
    found, rows = np.zeros(len(measured), bool), np.flatnonzero(np.isfinite(measured))
    new = np.diff(measured[rows]) != 0
    if new.sum() >= _FEWEST_READINGS and np.sum(new[1:] & new[:-1]) < 0.1 * new.sum():
        ranks = np.unique(measured[rows], return_inverse=True)[1]
        moves = np.nan_to_num(np.abs(np.diff(simulated[rows])))
        skips = np.mean(np.abs(np.diff(ranks)[new]) > 1) > 0.2
        if skips and moves[~new].mean() > 0.25 * moves[new].mean():
            found[rows[1:][~new]] = True
    return found
