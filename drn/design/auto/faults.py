"""Faulty readings of an output, as a fitted model shows them up: spikes, dropouts and freezes.

All begin or end with a jump. A model that only lacks a curve or a mode strays gradually, and one
that mistimes or underrates a real jump moves there too.
"""

import warnings
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from drn.compiled import Array
from drn.design.auto.data import MOST_RUNS
from drn.design.auto.fold import WINDOW
from drn.design.auto.recordings import Recordings
from drn.model import Model
from drn.records.holds import copies

SYMPTOMS = "spikes, freezes or repeats a reading"
_FAR = 5  # times the error that four samples in five stay under; 6.4 σ of Gaussian noise
_FROZEN = 10  # equal values in a row, at least
_LEAST_SHARE = 1 / 3  # of an output's squared error, for its faults to matter


def without_faults(plant: Recordings, model: Model) -> Recordings:
    """The recordings with NaN for faulty outputs, or the very same ones if there are none."""
    y, runs = np.concatenate(plant.ys), []
    leaders = (part._replace(members=part.members[:1], trim=0) for part in model.parts)
    model = replace(model, parts=tuple(leaders))  # they are enough, and quick
    low, high = np.transpose([np.nanquantile(column, [0.02, 0.98]) for column in y.T])
    lead = WINDOW if len(plant.us) <= MOST_RUNS else 0  # finding more starts takes too long
    guessed = max(model.delays) + WINDOW - lead  # first samples, where only a wild value shows
    for u, measured in zip(plant.us, plant.ys, strict=True):
        first = measured[: max(lead, guessed)]
        wild = np.abs(first - (low + high) / 2) > high - low  # it would pass for a start state
        runs.append(model.simulate(u, np.where(wild, np.nan, first)[:lead]))
        runs[-1][:guessed][~wild[:guessed]] = np.nan
    found = np.column_stack(list(map(faults, y.T, np.concatenate(runs).T)))
    if not found.any():
        return plant
    y[found] = np.nan
    return plant._replace(ys=np.split(y, np.cumsum([len(run) for run in runs])[:-1]))


def faults(measured: Array, simulated: Array) -> Array:
    """Mark one output's `copies`, or else its faulty readings if together they matter."""
    if (copied := copies(measured, simulated)).any():
        return copied
    found, known = np.zeros(len(measured), bool), np.isfinite(measured - simulated)
    y, model = measured[known], simulated[known]
    errors, steps = y - model, np.abs(np.diff(y, prepend=y[:1], append=y[-1:]))
    if steps.any():
        moves = np.pad(np.abs(np.diff(model)), 2)
        nearby = np.maximum.reduce([moves[:-2], moves[1:-1], moves[2:]])
        least = max(1.5 * steps[steps > 0].min(), 1e-3 * model.std())  # more than rounding
        marked = _leaps(errors, nearby, least) | _freezes(errors, nearby, steps)
        if np.sum(errors[marked] ** 2) > _LEAST_SHARE * np.sum(errors**2) and np.ptp(y[~marked]):
            found[known] = marked
    return found


def _leaps(errors: Array, moves: Array, least: float) -> Array:
    """Stretches of large errors that begin and end with a jump, further than the model `moves`."""
    limit = max(_FAR * np.quantile(np.abs(errors), 0.8), least)
    far = np.sign(errors) * (np.abs(errors) > limit)
    edges = np.flatnonzero(np.diff(far, prepend=2, append=2))
    jumps = (np.abs(np.diff(errors, prepend=0, append=0)) > np.maximum(moves, limit))[edges]
    return (far != 0) & np.repeat(jumps[:-1] & jumps[1:], np.diff(edges))


def _freezes(errors: Array, moves: Array, steps: Array) -> Array:
    """Stretches of one value that begin or end with a jump, with twice the error of the rest."""
    edges = np.r_[0, np.flatnonzero(steps), len(errors)]
    jumps = (steps > np.maximum(3 * np.quantile(steps[steps > 0], 0.8), 2 * moves))[edges]
    lengths, squares = np.diff(edges), np.add.reduceat(errors**2, edges[:-1])
    long = lengths >= _FROZEN
    poor = squares * lengths[~long].sum() > 4 * squares[~long].sum() * lengths
    return np.repeat(long & poor & (jumps[:-1] | jumps[1:]), lengths)


def warn_of_faults(outputs: Sequence[str], masks: list[Array]) -> None:
    """Say how many values of each output were left out, and where the first one is."""
    for j, name in enumerate(outputs):
        rows = {i: np.flatnonzero(m[:, j]) for i, m in enumerate(masks, 1) if m[:, j].any()}
        if rows:
            where = f"row {rows[min(rows)][0]}" + f" of recording {min(rows)}" * (len(masks) > 1)
            warnings.warn(
                f"output {name!r} {SYMPTOMS}; such values are left out of the fit and its "
                f"held-out error ({sum(map(len, rows.values())):,} in all, the first in {where})",
                stacklevel=4,
            )
