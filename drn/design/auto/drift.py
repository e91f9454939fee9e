"""States for the drift that a model leaves, so that `y_init` can set its present level.

The residual of each output is taken as white noise plus a fast, a medium and a slow disturbance,
each of first order. Nothing drives their states: they start at zero by default, and else fade.
"""

from dataclasses import replace

import numpy as np

from drn.compiled import Array
from drn.design.auto.data import Data
from drn.design.auto.fold import residuals
from drn.design.auto.scores import EXACT, variogram
from drn.networks.statespace import SHAPES, StateSpace

_KINDS = 3
DRIFT_WEIGHTS = 2 * _KINDS  # at most, for each output
_FASTEST = 8  # samples; this state keeps a passing ripple in `y_init` out of the slower ones
_LEAST_SHARE = 0.03  # of an output's residual variance, for a disturbance to get a state
_RECENT = 0.25  # of the log: the time constant with which older errors count less


def variances(errors: Array, memories: Array) -> Array:
    """Outputs × (white noise, and each memory): the mix that best matches the errors' variogram.

    The multiplicative updates minimise the relative misfit, and keep each variance positive.
    """
    lags = np.unique(np.geomspace(1, len(errors) / 2, 16).astype(int))
    found = np.array([variogram(errors, lag) for lag in lags])
    shapes = np.column_stack([np.ones(len(lags)), 1 - np.exp(-lags[:, None] / memories)])
    known, found = np.isfinite(found), np.nan_to_num(found)
    mix = np.ones((shapes.shape[1], errors.shape[1]))
    for _ in range(100):
        weights = known / (shapes @ mix + 1e-30)
        mix *= shapes.T @ (found * weights**2) / (shapes.T @ weights + 1e-30)
    return mix.T


def with_drift(network: StateSpace, errors: Array) -> StateSpace:
    """The network with a state for each disturbance that matters in its errors."""
    net, memories = network, np.geomspace(_FASTEST, len(errors), _KINDS)
    mix = variances(errors, memories)
    least = np.maximum(_LEAST_SHARE * mix.sum(axis=1, keepdims=True), (10 * EXACT) ** 2)
    outputs, kinds = np.nonzero(mix[:, 1:] > least)
    grown = {
        name: np.pad(getattr(net, name), [(0, len(kinds) * (axis == "n")) for axis in axes])
        for name, axes in SHAPES.items()
    }
    new = net.states + np.arange(len(kinds))
    grown["A"][new, new] = np.exp(-1 / memories[kinds])
    grown["C"][outputs, new] = np.sqrt(mix[outputs, 1 + kinds])
    return StateSpace(**grown, logistic_output=False)


def ready_for_drift(network: StateSpace, data: Data, noise: float, one_run: bool) -> StateSpace:
    """The network `with_drift`, for use after the log. Its states fade to the log's recent level.

    Several recordings may come in any order, so unless the log is `one_run` its level stays.
    """
    errors = residuals(network, data, noise)
    if one_run:
        ages = 1 - data.rows / data.rows[-1]
        network = shifted(network, errors, np.exp(-ages / _RECENT)[:, None])
    return with_drift(network, errors)


def shifted(network: StateSpace, errors: Array, weights: Array | float = 1.0) -> StateSpace:
    """The network without the weighted median of its errors, which a passing upset hardly moves."""
    weights = weights * np.isfinite(errors) + 1e-30
    level = np.quantile(np.nan_to_num(errors), 0.5, 0, method="inverted_cdf", weights=weights)
    return replace(network, by=network.by - level)
