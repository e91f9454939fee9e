"""Run each solver, with exact derivatives and the same limits, on every MGH problem."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import scipy.optimize

from drn.optimisers.interface import least_squares, minimize
from drn.problems.mgh import PROBLEMS, Problem
from workflow.lib.job import Row, save_rows, start

MINIMISERS = {
    "cgm-oc": partial(minimize, method="cgm-oc"),
    "dfp": partial(minimize, method="dfp"),
    "scipy-cg": partial(scipy.optimize.minimize, method="CG"),
    "scipy-bfgs": partial(scipy.optimize.minimize, method="BFGS"),
}
FITTERS: dict[str, Callable[..., Any]] = {
    "marquardt": least_squares,
    "scipy-lm": partial(scipy.optimize.least_squares, method="lm"),
    "scipy-trf": partial(scipy.optimize.least_squares, method="trf"),
}


def score(problem: Problem, solver: str) -> Row:
    """Count calls from outside the solver, until the first value that solves the problem.

    A value solves it if it is within 1e-4 of a published minimum, or below 1e-8 where that is 0.
    """
    values: list[float] = []  # one for each call; NaN for a derivative

    def counted(function: Callable[..., Any], is_value: bool) -> Callable[..., Any]:
        def call(x: np.ndarray) -> Any:
            values.append(problem.value(x) if is_value else np.nan)
            return function(x)

        return call

    most = 200 * len(problem.start)  # iterations: SciPy's default for CG and BFGS
    if solver in MINIMISERS:
        fun, jac = counted(problem.value, True), counted(problem.gradient, False)
        result = MINIMISERS[solver](
            fun, problem.start, jac=jac, options={"maxiter": most, "gtol": 1e-8}
        )
    else:
        fun, jac = counted(problem.residuals, True), counted(problem.jacobian, False)
        result = FITTERS[solver](fun, problem.start, jac=jac, max_nfev=5 * most)
    enough = max(max(minimum * (1 + 1e-4), 1e-8) for minimum in problem.minima)
    solved = problem.value(result.x) <= enough
    calls = np.argmax(np.array(values) <= enough) + 1 if solved else len(values)
    return {"solver": solver, "solved": solved, "calls": calls, "f": problem.value(result.x)}


job = start()
warnings.simplefilter("ignore", RuntimeWarning)  # trial steps overflow on some problems
rows = [
    {"problem": name, **score(problem, solver)}
    for name, problem in list(PROBLEMS.items())[: job.params.problems]
    for solver in (*MINIMISERS, *FITTERS)
]
save_rows(job.output[0], rows)
