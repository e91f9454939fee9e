"""Dead times once more, from the free-run error of a linear model.

Regression on past samples finds them too late where noise hides a slow rise, and too early where
an input's earlier values stand in for something else, such as an input that moves with it.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from drn.compiled import Array
from drn.design.auto.arx import past_rows, ridged
from drn.design.auto.data import Data
from drn.design.auto.onsets import longest_delay
from drn.design.auto.recipe import reading
from drn.design.auto.scores import EXACT, evidence, score
from drn.networks.statespace import StateSpace

_REACH = 40  # samples by which a dead time may move, either way
_MOST_ROWS = 1000


def retimed(
    network: StateSpace, starts: Array, delays: tuple[int, ...], data: Data, stride: int = 1
) -> tuple[int, ...]:
    """The dead times, each moved to where its input's states best explain what the others leave."""
    longest = max(min(max(delays) + _REACH * stride, longest_delay(data, stride)), *delays)
    rows = np.flatnonzero(np.isfinite(data.late((longest,) * len(delays)).y).any(axis=1))
    if len(rows) < 2 * (network.states + 3):
        return delays
    late = data.late(delays)
    errors = late.y.copy()
    for run, start in zip(late.runs, starts, strict=True):
        errors[run] -= network.simulate(late.u[run], start)
    rows = rows[:: len(rows) // _MOST_ROWS | 1]
    errors, found = np.nan_to_num(errors[rows]), list(delays)
    # Where the plant is slow, drift and a wrong time constant would hide the response's corners.
    pole = max(np.vdot(errors[1:], errors[:-1]), 0) / (np.vdot(errors, errors) + 1e-30)
    whitened = partial(_less_previous, share=pole * (stride > 1))
    errors = whitened(errors)
    for j, delay in enumerate(delays):
        moves = np.outer([1, stride // 4 or 1, stride], np.arange(-_REACH, _REACH + 1))
        lags = np.unique(np.clip(delay + moves, 0, longest))
        x = whitened(_responses(network, j, data)[past_rows(data, rows, lags).T])
        now = np.searchsorted(lags, delay)
        wanted = errors + x[now, :, 2:] @ np.vstack([network.D[:, j], network.C.T])
        x /= np.linalg.norm(x[now], axis=0) + 1e-12
        left = wanted - x @ np.linalg.solve(ridged(x.mT @ x), x.mT @ wanted)
        best = np.argmin(np.log((left**2).mean(axis=1) + EXACT**2).sum(axis=1))
        if score(left[best]) < 0.98 * score(left[now]) and evidence(left[best], left[now]) > 10:
            found[j], errors = int(lags[best]), left[best]
    return tuple(found)


def _less_previous(x: Array, share: float) -> Array:
    """Each row but the first, less a share of the one before. Without a share, all rows."""
    return x[..., 1:, :] - share * x[..., :-1, :] if share else x


def _responses(network: StateSpace, j: int, data: Data) -> Array:
    """Columns for an offset and a trend, then one input and the states that it alone drives."""
    driven = replace(reading(network, np.arange(network.inputs) == j), bx=0 * network.bx)
    states = [driven.trajectory(data.u[run], 0 * network.x0)[:-1] for run in data.runs]
    time = data.ages()
    return np.column_stack([np.ones(len(time)), time, data.u[:, j], np.vstack(states)])
