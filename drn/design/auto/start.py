"""A member's default start: the state in which the log began."""

from dataclasses import replace

import numpy as np

from drn.compiled import Array
from drn.design.auto.data import Data
from drn.design.auto.fold import WINDOW
from drn.design.auto.scores import EXACT
from drn.networks.statespace import StateSpace
from drn.networks.statespace_start import likeliest_start, unsaturated

_MATCHED = 300  # samples after the dead time
_NUDGE = 1e-6


def started(network: StateSpace, data: Data, noise: float) -> StateSpace:
    """The network with the start that the first run's first measured outputs suggest."""
    first, rows = data.runs[0].start, np.flatnonzero(np.isfinite(data.y[data.runs[0]]).any(axis=1))
    window = slice(first, first + rows[:WINDOW].max(initial=-1) + 1)
    levels = np.full(network.outputs, noise + EXACT)
    y = unsaturated(data.y[window], data.limits)
    return replace(network, x0=likeliest_start(network, data.u[window], y, levels))


def rewound(network: StateSpace, data: Data) -> StateSpace:
    """Move the start back from the first run's, which follows the dead time, to the first sample.

    A slow state would else count the dead time's input twice. This is one Gauss-Newton step towards
    the same outputs, damped so that states that fade by then stay as they are.
    """
    lead, x0 = data.runs[0].start, network.x0
    if not lead or not network.states:
        return network
    u = data.u[: data.runs[0].stop][: lead + _MATCHED]
    wanted = network.simulate(u[lead:])

    def miss(x: Array) -> Array:
        return (network.simulate(u, x)[lead:] - wanted).ravel()

    now, unit = miss(x0), np.eye(network.states)
    slopes = np.array([miss(x0 + _NUDGE * each) - now for each in unit]) / _NUDGE
    moved = x0 - np.linalg.solve(slopes @ slopes.T + unit, slopes @ now)
    return replace(network, x0=moved) if np.sum(miss(moved) ** 2) < now @ now else network
