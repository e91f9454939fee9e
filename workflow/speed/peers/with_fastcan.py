"""fastcan: `make_narx` selects the terms, which are fitted one step or many steps ahead."""

from functools import partial
from math import comb
from typing import Any

import numpy as np
from fastcan.narx import make_narx

from workflow.speed.identify import Array, Simulator, serve_fit
from workflow.speed.peers.narx import choose

TERMS = 15  # as many as SysIdentPy considers by default


def _fit(u: Array, y: Array, lag: int, degree: int, **fitting: Any) -> Simulator:
    candidates = comb(lag + (lag + 1) * u.shape[1] + degree, degree) - 1
    model = make_narx(u, y, min(TERMS, candidates), max_delay=lag, poly_degree=degree, verbose=0)
    model.fit(u, y, **fitting)

    def simulate(fed: Array, first: Array) -> Array:
        skipped = len(first) - model.max_delay_  # it starts from the first outputs that it is given
        run = model.predict(fed[skipped:], y_init=first[skipped:])
        return np.vstack([first[:skipped], run.reshape(-1, 1)])

    return simulate


if __name__ == "__main__":
    serve_fit(partial(choose, [_fit, partial(_fit, coef_init="one_step_ahead", max_nfev=50)]))
