"""SysIdentPy: FROLS on a polynomial basis, with AIC and least squares, as in its README."""

from functools import partial

import numpy as np
from sysidentpy.basis_function import Polynomial
from sysidentpy.model_structure_selection import FROLS
from sysidentpy.parameter_estimation import LeastSquares

from workflow.speed.identify import Array, Simulator, serve_fit
from workflow.speed.peers.narx import choose


def _fit(u: Array, y: Array, lag: int, degree: int) -> Simulator:
    model = FROLS(
        ylag=lag,
        xlag=lag if u.shape[1] == 1 else [list(range(1, lag + 1))] * u.shape[1],
        info_criteria="aic",
        estimator=LeastSquares(),
        basis_function=Polynomial(degree=degree),
    )
    model.fit(X=u, y=y)

    def simulate(fed: Array, first: Array) -> Array:
        skipped = len(first) - model.max_lag  # it starts from the first outputs that it is given
        return np.vstack([first[:skipped], model.predict(X=fed[skipped:], y=first[skipped:])])

    return simulate


if __name__ == "__main__":
    serve_fit(partial(choose, [_fit]), standardise=False)
