"""A modern Levenberg-Marquardt method.

It joins Moré's scaling, Nielsen's damping rule, and Transtrum and Sethna's geodesic acceleration.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from drn.compiled import Array, brief, shared, with_methods
from drn.optimisers.gradient import Step
from drn.optimisers.lm import damped_root, descend
from drn.optimisers.objective import EPSILON, Linear, Point, Stop, along, dot


@brief
def weighted_norm(x: Array, weights: Array) -> float:
    """The length of x in the metric diag(weights)."""
    total = 0.0
    for i in range(len(x)):
        total += x[i] * (weights[i] * x[i])
    return math.sqrt(total)


@brief
def steepness(g: Array, curvature: Array) -> float:
    """The largest change of the residuals that a Newton step in one unknown would make."""
    largest = 0.0
    for i in range(len(g)):
        change = abs(g[i]) / math.sqrt(curvature[i] if curvature[i] > 0 else np.inf)
        largest = np.maximum(largest, change)
    return largest


@shared
def attempt(
    objective: Any, here: Point, linear: Linear, metric: Array, damping: float
) -> tuple[Array, float, float]:
    """A step for one damping, the error that it saves, and what the linear model promised.

    The residuals at the step show how their path curves. A second solve bends the step to match,
    which carries it much further along a curved valley.
    """
    root, full_rank = damped_root(linear.matrix, damping, metric)
    if not full_rank:
        return here.g, 0.0, 0.0
    d = descend(root, here.g)
    promised = (damping * dot(d, metric * d) - dot(d, here.g)) / 2
    f, pull = objective.trial(along(here.x, 1.0, d), linear)
    if math.isfinite(f):
        bend = descend(root, pull - here.g - linear.matrix @ d)
        length = weighted_norm(d, metric)
        if 1e-3 * length < weighted_norm(bend, metric) < 0.75 * length:
            bent = along(d, 1.0, bend)
            f_bent = objective.value(along(here.x, 1.0, bent))
            if f_bent < f:
                return bent, here.f - f_bent, promised
    return d, here.f - f, promised


@with_methods
class Marquardt(NamedTuple):
    """Solves (J'J + λD) d = -J'r, and adapts λ to how well the step kept its promise.

    With `scaled`, D follows the largest diagonal of J'J so far, and the path does not depend on the
    units of the unknowns. Without it D is a multiple of the identity, which suits unknowns that
    share one scale. The units of the residuals never matter. An iteration is one accepted step.
    """

    damping: float = 1e-2
    scaled: bool = True
    ftol: float = 1e-10
    xtol: float = 1e-10
    gtol: float = 1e-10

    def metric(self, matrix: Array, last: Array) -> Array:
        """The next D."""
        diagonal = np.diag(matrix)
        if self.scaled:  # the limit frees an unknown whose effect was once vastly larger
            return np.maximum(diagonal, np.minimum(last, 1e12 * diagonal))
        return np.maximum(diagonal.sum() / len(last), 0.9 * last)

    def start(self, objective: Any, x: Array) -> tuple[Point, Any]:
        """The memory is the linear model, D, λ and the first point."""
        here, linear = objective.normal(x)
        return here, (linear, self.metric(linear.matrix, np.zeros(len(x))), self.damping, x)

    def step(self, objective: Any, here: Point, memory: tuple[Linear, Array, float, Array]) -> Step:
        """Raise λ until a step lowers the error, and take that step."""
        linear, metric, damping, first = memory
        curvature, length = np.diag(linear.matrix), np.sqrt(2 * here.f)
        size = weighted_norm(here.x, curvature) + 1e-3 * weighted_norm(first, curvature)
        if steepness(here.g, curvature) <= self.gtol * length or length <= EPSILON * size:
            return here, memory, Stop.CONVERGED
        # A short step or a small gain proves nothing by itself: heavy damping causes both.
        flat = max(np.sqrt(max(self.ftol, 1e-12)) * length, max(self.xtol, 1e-13) * size)
        growth, failure = 2.0, Stop.NO_DESCENT
        while damping < 1 / EPSILON:
            d, gain, promised = attempt(objective, here, linear, metric, damping)
            if gain > 0:
                there, onward = objective.normal(along(here.x, 1.0, d))
                if math.isfinite(there.f + onward.matrix.sum()):
                    shrink = max(1 / 3, 1 - (2 * gain / promised - 1) ** 3)
                    damping = max(damping * min(shrink, 2.0), EPSILON)
                    short = weighted_norm(d, curvature) <= self.xtol * size
                    small = short or gain <= self.ftol * here.f
                    done = small and steepness(there.g, np.diag(onward.matrix)) <= flat
                    memory = (onward, self.metric(onward.matrix, metric), damping, first)
                    return there, memory, Stop.CONVERGED if done else Stop.RUNNING
            if not -np.inf < gain <= 0:
                failure = Stop.NOT_FINITE
            damping, growth = damping * growth, 2 * growth
        return here, memory, Stop.CONVERGED if steepness(here.g, metric) <= flat else failure
