"""Levenberg-Marquardt as Zheng et al. print it (section 2.2), and their Powell method (2.3)."""

from typing import Any, NamedTuple

import numpy as np

from drn.compiled import Array, shared, with_methods
from drn.optimisers.gradient import Step
from drn.optimisers.linesearch import search_or_restart
from drn.optimisers.objective import Linear, Point, Stop, dot


@shared
def damped(matrix: Array, damping: Array) -> Array:
    """matrix + diag(damping)."""
    return matrix + np.diag(damping)


@shared
def descend(system: Array, g: Array) -> tuple[Array, bool]:
    """Solve system · d = -g. Gives -g and False if the system is singular."""
    try:
        return np.linalg.solve(system, -g), True
    except Exception:  # Numba cannot catch a narrower class
        return -g, False


@shared
def has_full_rank(system: Array) -> bool:
    """Whether a Cholesky factorisation of the symmetric matrix finds every pivot positive."""
    try:
        return np.linalg.cholesky(system)[-1, -1] > 0
    except Exception:
        return False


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
        system = damped(linear.matrix, np.full(len(here.x), t / objective.sample_count()))
        d = descend(system, here.g)[0] if has_full_rank(system) else -here.g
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
