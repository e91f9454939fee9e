"""What an optimiser sees of a problem: counted, budgeted evaluations.

A problem is any object with as many of these members as its optimiser needs:

    value(x)      f
    gradient(x)   f and its gradient g
    residuals(x)  r, where f = r'r / (2 * samples)
    linearise(x)  r and its transposed Jacobian J'
    normal(x)     f, g and J'J / samples, in place of those two where J is too large to keep
    pull(x)       with `normal`: J'r(x) / samples, for the J of its last call
    samples       the divisor above
    costs         the work of one `gradient` and of one Jacobian, where one `value` is 1
"""

import math
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from drn.compiled import Array, shared, with_methods

EPSILON = float(np.finfo(float).eps)
VALUES, GRADIENTS, JACOBIANS, WORK, SPENT, LOWEST = range(6)  # the entries of `Counted.tally`


class Stop(IntEnum):
    """Why a run ended."""

    RUNNING = 0
    GOAL = 1
    CONVERGED = 2
    ITERATIONS = 3
    BUDGET = 4
    STALLED = 5
    NO_DESCENT = 6
    NOT_FINITE = 7
    CALLBACK = 8


class Point(NamedTuple):
    """A position, with the objective and its gradient there."""

    x: Array
    f: float
    g: Array


class Linear(NamedTuple):
    """The Gauss-Newton matrix J'J / samples, and J', which is empty if the problem keeps none."""

    matrix: Array
    jacobian_t: Array


@shared
def dot(a: Array, b: Array) -> float:
    """The inner product, as a NumPy float: dividing by zero gives infinity, not an exception."""
    return a @ b  # `np.dot` would hand the GIL to another thread, and wait to get it back


@shared
def along(x: Array, step: float, direction: Array) -> Array:
    """x + step * direction."""
    return x + step * direction


@with_methods
class Counted(NamedTuple):
    """A problem with exact derivatives. Counts each call and remembers the lowest point.

    A call that would overrun the budget is not made; it gives NaN and marks the budget as spent.
    """

    problem: Any
    budget: float
    tally: Array
    best: Array

    def pay(self, kind: int, cost: float) -> bool:
        """Book one call, if the budget allows it."""
        if self.tally[SPENT] or self.tally[WORK] + cost > self.budget:
            self.tally[SPENT] = 1
            return False
        self.tally[kind] += 1
        self.tally[WORK] += cost
        return True

    def note(self, x: Array, f: float) -> float:
        """Keep x if it is the lowest so far. Any value that is not finite becomes NaN."""
        if not math.isfinite(f):
            return np.float64(np.nan)
        if f < self.tally[LOWEST]:
            self.tally[LOWEST] = f
            np.multiply(x, 1.0, self.best)  # a copy, which compiles far sooner than a slice does
        return np.float64(f)

    def sample_count(self) -> float:
        """The problem's number of samples."""
        return self.problem.samples

    def value(self, x: Array) -> float:
        """The objective."""
        return self.note(x, self.problem.value(x) if self.pay(VALUES, 1.0) else np.nan)

    def point(self, x: Array) -> Point:
        """The objective and its gradient."""
        if not self.pay(GRADIENTS, self.problem.costs[0]):
            return Point(x, np.float64(np.nan), x)
        f, g = self.problem.gradient(x)
        return Point(x, self.note(x, f), g)

    def probe(self, x: Array, direction: Array) -> tuple[Point, float]:
        """A trial point of a line search, and the slope along the line."""
        trial = self.point(x)
        return trial, dot(trial.g, direction)

    def complete(self, trial: Point) -> Point:
        """Give a probed point its gradient, which here it has already."""
        return trial

    def misfit(self, x: Array, size: int) -> Array:
        """The residuals, or `size` NaNs once the budget is spent."""
        if not self.pay(VALUES, 1.0):
            return np.full(size, np.nan)
        r = self.problem.residuals(x)
        self.note(x, dot(r, r) / (2 * self.problem.samples))
        return r

    def trial(self, x: Array, linear: Linear) -> tuple[float, Array]:
        """The objective, and the gradient that it would have if J had not changed."""
        r, samples = self.misfit(x, linear.jacobian_t.shape[1]), self.problem.samples
        return dot(r, r) / (2 * samples), np.dot(linear.jacobian_t, r / samples)

    def gauss_newton(self, x: Array, r: Array, jacobian_t: Array) -> tuple[Point, Linear]:
        """The point and its linear model, from the residuals and their Jacobian."""
        samples = self.problem.samples
        here = Point(x, self.note(x, dot(r, r) / (2 * samples)), np.dot(jacobian_t, r / samples))
        return here, Linear(np.dot(jacobian_t, jacobian_t.T) / samples, jacobian_t)

    def normal(self, x: Array) -> tuple[Point, Linear]:
        """The point and its linear model."""
        if not self.pay(JACOBIANS, self.problem.costs[1]):
            return self.gauss_newton(x, np.full(1, np.nan), np.zeros((len(x), 1)))
        r, jacobian_t = self.problem.linearise(x)
        return self.gauss_newton(x, r, jacobian_t)


class Accumulated(Counted):
    """A problem that sums its own normal equations."""

    def trial(self, x: Array, linear: Linear) -> tuple[float, Array]:
        """The objective, and the problem's `pull`."""
        f = self.value(x)
        return f, self.problem.pull(x) if math.isfinite(f) else x

    def normal(self, x: Array) -> tuple[Point, Linear]:
        """The point and its Gauss-Newton matrix."""
        paid = self.pay(JACOBIANS, self.problem.costs[1])
        f, g, matrix = self.problem.normal(x) if paid else (np.nan, x, np.diag(x))
        return Point(x, self.note(x, f), g), Linear(matrix, np.empty((len(x), 0)))


@with_methods
class Differenced(NamedTuple):
    """The same, with difference quotients for all derivatives."""

    counted: Counted
    sizes: Array  # a typical magnitude for each unknown; differences are never finer than this

    def sample_count(self) -> float:
        """The problem's number of samples."""
        return self.counted.sample_count()

    def value(self, x: Array) -> float:
        """The objective."""
        return self.counted.value(x)

    def slope(self, x: Array, f: float, direction: Array) -> float:
        """A central difference along a direction; one-sided next to a region of NaN."""
        reach = np.max(np.abs(direction) / np.maximum(np.abs(x), self.sizes))
        h = EPSILON ** (1 / 3) / reach
        ahead, behind = self.value(along(x, h, direction)), self.value(along(x, -h, direction))
        if np.isnan(ahead) or np.isnan(behind):
            return (f - behind) / h if np.isnan(ahead) else (ahead - f) / h
        return (ahead - behind) / (2 * h)

    def point(self, x: Array) -> Point:
        """The objective and its gradient."""
        return self.complete(Point(x, self.value(x), x))

    def probe(self, x: Array, direction: Array) -> tuple[Point, float]:
        """A trial point, without its gradient, and the slope along the line."""
        f = self.value(x)
        return Point(x, f, x), f if np.isnan(f) else self.slope(x, f, direction)

    def complete(self, trial: Point) -> Point:
        """Give a probed point its gradient."""
        g, axis = np.empty(len(trial.x)), np.zeros(len(trial.x))
        for i in range(len(g)):
            axis[i] = 1.0
            g[i] = self.slope(trial.x, trial.f, axis)
            axis[i] = 0.0
        return Point(trial.x, trial.f, g)

    def trial(self, x: Array, linear: Linear) -> tuple[float, Array]:
        """The objective, and the gradient that it would have if J had not changed."""
        return self.counted.trial(x, linear)

    def normal(self, x: Array) -> tuple[Point, Linear]:
        """The point and its linear model, by forward differences, or backward ones at a NaN."""
        r = self.counted.misfit(x, 1)
        jacobian_t = np.empty((len(x), len(r)))
        for i in range(len(x)):
            for sign in (1.0, -1.0):
                moved = x.copy()
                moved[i] += sign * EPSILON**0.5 * max(abs(x[i]), self.sizes[i])
                column = self.counted.misfit(moved, len(r))
                for k in range(len(r)):
                    jacobian_t[i, k] = (column[k] - r[k]) / (moved[i] - x[i])
                if np.isfinite(dot(column, column)):
                    break
        return self.counted.gauss_newton(x, r, jacobian_t)


class Sloped(Differenced):
    """A problem whose gradient is only approximate: line searches use difference quotients."""

    def point(self, x: Array) -> Point:
        """The objective and the problem's own gradient."""
        return self.counted.point(x)

    def complete(self, trial: Point) -> Point:
        """Give a probed point its gradient."""
        return self.point(trial.x)
