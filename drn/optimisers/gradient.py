"""Methods that follow the gradient: BP, OSBP, conjugate gradients and DFP.

A method is a tuple of settings with two functions. `start` gives the first point and the method's
memory; `step` gives the next point, the new memory, and a reason to stop or `Stop.RUNNING`.
"""

from typing import Any, NamedTuple

import numpy as np

from drn.compiled import Array, shared, with_methods
from drn.optimisers.linesearch import line_search, search_or_restart
from drn.optimisers.objective import Point, Stop, along, dot

Step = tuple[Point, Any, Stop]


@with_methods
class BackPropagation(NamedTuple):
    """BP: gradient descent at a fixed rate, with momentum."""

    rate: float = 0.1
    momentum: float = 0.9

    def start(self, objective: Any, x: Array) -> tuple[Point, Any]:
        """The memory is the last change of the weights."""
        return objective.point(x), np.zeros(len(x))

    def step(self, objective: Any, here: Point, change: Array) -> Step:
        """One update. The error may rise."""
        change = along(self.momentum * change, -self.rate, here.g)
        return objective.point(along(here.x, 1.0, change)), change, Stop.RUNNING


@with_methods
class OptimalStep(NamedTuple):
    """OSBP (Shi et al., section 3.1): steepest descent with the best step in each iteration."""

    precision: float = 1e-2

    def start(self, objective: Any, x: Array) -> tuple[Point, Any]:
        """The memory is the last two step lengths."""
        return objective.point(x), (0.0, 0.0)

    def step(self, objective: Any, here: Point, steps: tuple[float, float]) -> Step:
        """Steepest descent zigzags, so the step before last is the best guess."""
        there, step, stop = line_search(objective, here, -here.g, steps[0], self.precision)
        return there, (steps[1], step), stop


@shared
def corrected_beta(g: Array, g_next: Array, threshold: float) -> float:
    """Zheng et al., section 2.4, step 3: correct β where the gradients are far from orthogonal."""
    beta_hat = dot(g_next, g_next) / dot(g, g)
    gamma = dot(g, g_next) / dot(g_next, g_next)
    return beta_hat if abs(gamma) < threshold else beta_hat * (1 - gamma)


@with_methods
class ConjugateGradients(NamedTuple):
    """CGM-OC (Zheng et al., section 2.4). Threshold 0 is Polak-Ribière, ∞ Fletcher-Reeves."""

    threshold: float = 0.175
    precision: float = 1e-4

    def start(self, objective: Any, x: Array) -> tuple[Point, Any]:
        """Step 1. The memory is the direction z and a guess at the step along it."""
        here = objective.point(x)
        return here, (-here.g, 0.0)

    def step(self, objective: Any, here: Point, memory: tuple[Array, float]) -> Step:
        """Steps 2 and 3."""
        z, guess = memory
        there, step, stop, restarted = search_or_restart(objective, here, z, guess, self.precision)
        z = -here.g if restarted else z
        z_next = along(-there.g, corrected_beta(here.g, there.g, self.threshold), z)
        return there, (z_next, step * min(dot(here.g, z) / dot(there.g, z_next), 10.0)), stop


@with_methods
class VariableMetric(NamedTuple):
    """DFP: the Davidon-Fletcher-Powell method."""

    precision: float = 1e-4

    def start(self, objective: Any, x: Array) -> tuple[Point, Any]:
        """The memory is the estimate H of the inverse Hessian, and the last step length."""
        return objective.point(x), (np.eye(len(x)), 0.0)

    def step(self, objective: Any, here: Point, memory: tuple[Array, float]) -> Step:
        """Search along -Hg, then add ss'/s'y - Hyy'H/y'Hy to H."""
        h, guess = memory
        d = -np.dot(h, here.g)
        there, step, stop, restarted = search_or_restart(objective, here, d, guess, self.precision)
        h = np.eye(len(d)) if restarted else h
        s, y = along(there.x, -1.0, here.x), along(there.g, -1.0, here.g)
        hy = np.dot(h, y)
        if dot(s, y) > 0 and dot(y, hy) > 0:
            h = h + np.outer(s, s) / dot(s, y) - np.outer(hy, hy) / dot(y, hy)
        return there, (h, step), stop
