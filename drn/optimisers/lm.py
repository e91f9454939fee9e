"""Levenberg-Marquardt as Zheng et al. print it (section 2.2), and their Powell method (2.3)."""

from typing import Any, NamedTuple

import numpy as np

from drn.compiled import Array, shared, with_methods
from drn.optimisers.gradient import Step
from drn.optimisers.linesearch import search_or_restart
from drn.optimisers.objective import Point, Stop


@shared
def damped_direction(matrix: Array, damping: Array, g: Array) -> tuple[Array, bool]:
    """Solve (matrix + diag(damping)) d = -g. Gives -g and False if the system is singular."""
    system = matrix.copy()
    for i in range(len(g)):
        system[i, i] += damping[i]
    try:
        return -np.linalg.solve(system, g), True
    except Exception:  # Numba cannot catch a narrower class
        return -g, False


@with_methods
class LevenbergMarquardt(NamedTuple):
    """LM with a line search along each direction. With difference quotients it is "Powell"."""

    damping: float = 1e4
    precision: float = 1e-4

    def start(self, objective: Any, x: Array) -> tuple[Point, Any]:
        """Steps 1 and 2. The memory is the Gauss-Newton matrix and the damping t."""
        here, matrix = objective.normal(x)
        return here, (matrix, self.damping)

    def step(self, objective: Any, here: Point, memory: tuple[Array, float]) -> Step:
        """Steps 3, 4 and 6. The paper adds t to J'J itself, not to its mean over the samples."""
        matrix, t = memory
        damping = np.full(len(here.x), t / objective.sample_count())
        d, _ = damped_direction(matrix, damping, here.g)
        there, _, stop, failed = search_or_restart(objective, here, d, 1.0, self.precision)
        if stop == Stop.RUNNING:
            there, matrix = objective.normal(there.x)
        return there, (matrix, 2 * t if failed else t / 2), stop
