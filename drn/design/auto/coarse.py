"""Block means, for a log that is sampled much faster than its plant moves.

From one sample to the next such an output moves by less than its noise. Regression on past samples
then misses slow modes, and finds dead times late or not at all. On block means it sees both.
"""

from dataclasses import replace

import numpy as np

from drn.compiled import Array
from drn.design.auto.arx import arx
from drn.design.auto.data import Data, slices
from drn.design.auto.onsets import dead_times, longest_delay
from drn.design.auto.scores import variogram
from drn.networks.statespace import StateSpace

_LEAST_STRIDE = 4
_FEWEST_BLOCKS = 600
_SHORTEST_RUN = 30  # blocks
_MOST_CHANGE = 0.02  # of an output's variance


def stride_of(data: Data) -> int:
    """The samples that a block can hold while no output moves much in it; 1 if they are few."""

    def change(lag: int) -> Array:
        return np.nan_to_num(variogram(data.y, lag))

    most = min(len(data.y) / _FEWEST_BLOCKS, data.longest / _SHORTEST_RUN)
    found, lag, noise = 1, _LEAST_STRIDE, change(1)
    while lag <= most and (change(lag) - noise < _MOST_CHANGE).all():
        found, lag = lag, 2 * lag
    return found


def coarsened(data: Data, stride: int) -> Data:
    """The means of each run's whole blocks. Missing outputs are left out of them."""
    firsts = [np.arange(run.start, run.stop - stride + 1, stride) for run in data.runs]
    rows = np.concatenate(firsts)[:, None] + np.arange(stride)
    u, y = (np.ma.masked_invalid(x[rows]).mean(axis=1).filled(np.nan) for x in (data.u, data.y))
    runs = slices([len(each) for each in firsts if len(each)])
    return Data(u, y, runs, data.rows[rows[:, 0]], data.limits)


def rough_dead_times(data: Data, stride: int) -> tuple[int | None, ...]:
    """The `dead_times` of the block means, in samples."""
    onsets = dead_times(coarsened(data, stride))
    return tuple(each and min(stride * each, longest_delay(data, stride)) for each in onsets)


def rough_arx(data: Data, lags: int, stride: int) -> StateSpace:
    """The `arx` model of the block means, with each of its steps split evenly among the samples.

    This keeps its stability, its gains and their mean delays.
    """
    model = arx(coarsened(data, stride), lags)
    unit = np.eye(model.states)
    return replace(model, A=unit + (model.A - unit) / stride, B=model.B / stride)
