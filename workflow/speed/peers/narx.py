"""Chooses the lag and degree of a polynomial NARX model, which both packages leave to the user."""

from collections.abc import Callable
from itertools import product
from math import comb

import numpy as np

from workflow.speed.identify import Array, Simulator

LAGS, DEGREES = (2, 5, 10), (1, 2, 3)
MOST_TERMS = 300  # candidate terms; a lag and degree that give more are left out
MOST_SAMPLES = 8000  # to choose on
Fit = Callable[[Array, Array, int, int], Simulator]


def choose(fits: list[Fit], u: Array, y: Array) -> Simulator:
    """Model each output alone, with the settings that run free best on the last quarter.

    The first of `fits` chooses the lag and degree, and all then compete with those.
    """

    def for_output(y: Array) -> Simulator:
        few_u, few_y = u[-MOST_SAMPLES:], y[-MOST_SAMPLES:]
        cut = 3 * len(few_y) // 4

        def error(fit: Fit, shape: tuple[int, int]) -> float:
            try:
                simulate = fit(few_u[:cut], few_y[:cut], *shape)
                run = simulate(few_u[cut:], few_y[cut : cut + max(LAGS)])
            except (ValueError, np.linalg.LinAlgError):  # a model that diverges in training
                return np.inf
            return float(np.nan_to_num(np.mean((run - few_y[cut:]) ** 2), nan=np.inf))

        shapes = [
            (lag, degree)
            for lag, degree in product(LAGS, DEGREES)
            if comb(lag * (u.shape[1] + 1) + degree, degree) <= MOST_TERMS
        ]
        shape = min(shapes, key=lambda shape: error(fits[0], shape))
        return min(fits, key=lambda fit: error(fit, shape))(u, y, *shape)

    parts = [for_output(column[:, None]) for column in y.T]
    return lambda fed, first: np.hstack([run(fed, first[:, [j]]) for j, run in enumerate(parts)])
