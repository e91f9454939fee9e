"""Levenberg-Marquardt as Zheng et al. print it (section 2.2), and their Powell method (2.3)."""

from typing import Any, NamedTuple

import numpy as np

from drn.compiled import Array, brief, shared, with_methods
from drn.optimisers.gradient import Step
from drn.optimisers.linesearch import search_or_restart
from drn.optimisers.objective import Linear, Point, Stop, dot


@brief
def _damped(matrix: Array, damping: float, metric: Array) -> Array:
    """An unknown that has no effect yet has a metric of 0, and any damping keeps it still."""
    matrix = matrix.copy()
    for i in range(len(matrix)):
        matrix[i, i] += damping * metric[i] if metric[i] else 1.0
    return matrix


@shared
def damped_root(matrix: Array, damping: float, metric: Array) -> tuple[Array, bool]:
    """The Cholesky factor of matrix + damping · diag(metric), and whether it has full rank."""
    matrix = _damped(matrix, damping, metric)
    try:
        root = np.linalg.cholesky(matrix)
        return root, root[-1, -1] > 0
    except Exception:  # Numba cannot catch a narrower class
        return matrix, False


@brief
def descend(root: Array, g: Array) -> Array:
    """Solve root · root' · d = -g. Numba knows no triangular solver."""
    d = np.empty(len(g))
    for i in range(len(d)):
        rest = -g[i]
        for j in range(i):
            rest -= root[i, j] * d[j]
        d[i] = rest / root[i, i]
    for i in range(len(d) - 1, -1, -1):
        d[i] = found = d[i] / root[i, i]
        for j in range(i):
            d[j] -= root[i, j] * found
    return d


@with_methods
class LevenbergMarquardt(NamedTuple):
    """LM with a line search along each direction. With difference quotients it is "Powell"."""

    damping: float = 1e4
    precision: float = 1e-4

    def start(self, objective: Any, x: Array) -> tuple[Point, Any]:
        """Steps 1 and 2. The memory is the linear model, the damping t and the last stride."""
        here, linear = objective.normal(x)
        return here, (linear, self.damping, np.inf)

    def step(self, objective: Any, here: Point, memory: tuple[Linear, float, float]) -> Step:
        """Steps 3, 4 and 6. The paper adds t to J'J itself, not to its mean over the samples."""
        linear, t, stride = memory
        damping = t / objective.sample_count()
        root, full_rank = damped_root(linear.matrix, damping, np.ones(len(here.x)))
        d = descend(root, here.g) if full_rank else -here.g
        length = np.sqrt(dot(d, d))
        guess = min(1.0, 2 * stride / length)  # a nearly singular system gives far too long a d
        there, step, stop, failed = search_or_restart(objective, here, d, guess, self.precision)
        if stop == Stop.RUNNING:
            there, linear = objective.normal(there.x)
        return (
            there,
            (linear, 2 * t if failed else t / 2, np.inf if failed else step * length),
            stop,
        )
