"""Spikes and dropouts: measured outputs that leap far from a fitted model and back again."""

import warnings
from collections.abc import Sequence

import numpy as np

from drn.compiled import Array
from drn.design.auto.fold import WINDOW
from drn.design.auto.recordings import Recordings
from drn.model import Model

_FAR = 5  # times the error that four samples in five stay under; 6.4 σ of Gaussian noise
_LEAST_SHARE = 1 / 3  # of an output's squared error, for its spikes to matter


def without_spikes(plant: Recordings, model: Model) -> Recordings:
    """The recordings with NaN for the spikes that the model shows up, or else the same ones."""
    y = np.concatenate(plant.ys)
    low, high = np.nanquantile(y[:: len(y) // 20_000 | 1], [0.02, 0.98], axis=0)
    runs = []
    for u, measured in zip(plant.us, plant.ys, strict=True):
        first = measured[:WINDOW]  # a wild value would pass for a start state
        wild = np.abs(first - (low + high) / 2) > high - low
        runs.append(model.simulate(u, np.where(wild, np.nan, first)))
        runs[-1][: min(max(model.delays), len(u) // 3)] = np.nan  # the delay lines hold a guess
    found = np.column_stack(list(map(leaps, y.T, np.concatenate(runs).T)))
    if not found.any():
        return plant
    y[found] = np.nan
    return plant._replace(ys=np.split(y, np.cumsum([len(run) for run in runs])[:-1]))


def warn_of_spikes(outputs: Sequence[str], masks: list[Array]) -> None:
    """Say how many values of each output were left out, and where the first one is."""
    for j, name in enumerate(outputs):
        places = [(i, row) for i, mask in enumerate(masks, 1) for row in np.flatnonzero(mask[:, j])]
        if places:
            where = f"row {places[0][1]}" + f" of recording {places[0][0]}" * (len(masks) > 1)
            warnings.warn(
                f"output {name!r}: spikes are left out of the fit and of the held-out error "
                f"({len(places):,} in all, the first in {where})",
                stacklevel=4,
            )


def leaps(measured: Array, simulated: Array) -> Array:
    """Mark each stretch of large errors that starts and ends with a jump, if these matter.

    A model that only lacks a curve or a mode strays gradually. One that mistimes or underrates a
    real jump moves there too, so the error has to jump further than the model does.
    """
    found, known = np.zeros(len(measured), bool), np.isfinite(measured - simulated)
    y, model = measured[known], simulated[known]
    errors, steps = y - model, np.abs(np.diff(y))
    resolution = steps[steps > 0].min(initial=np.inf)
    limit = max(_FAR * np.quantile(np.abs(errors), 0.8), 1.5 * resolution, 1e-3 * model.std())
    far = np.sign(errors) * (np.abs(errors) > limit)
    moves = np.pad(np.abs(np.diff(model)), 2)
    nearby = np.maximum.reduce([moves[:-2], moves[1:-1], moves[2:]])
    jumps = np.abs(np.diff(errors, prepend=0, append=0)) > np.maximum(nearby, limit)
    edges = np.flatnonzero(np.diff(far, prepend=2, append=2))
    marked = (far != 0) & np.repeat(jumps[edges[:-1]] & jumps[edges[1:]], np.diff(edges))
    if errors[marked] @ errors[marked] > _LEAST_SHARE * errors @ errors:
        found[known] = marked
    return found
