"""Least-squares problems of Moré, Garbow and Hillstrom (ACM TOMS 7, 1981), by their numbers.

Each is written with operations that accept complex numbers, so one complex step gives its Jacobian
to rounding error.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy import cos, exp, sin, sqrt

Array = np.ndarray


class Problem(NamedTuple):
    """Residuals, the standard start, and the published minima of their sum of squares."""

    residuals: Callable[[Array], Array]
    start: Array
    minima: tuple[float, ...]

    def jacobian(self, x: Array) -> Array:
        """The derivatives of the residuals."""
        return (
            np.column_stack([self.residuals(x + 1e-100j * e).imag for e in np.eye(len(x))]) * 1e100
        )

    def value(self, x: Array) -> float:
        """The sum of squares."""
        return float(np.sum(self.residuals(x) ** 2))

    def gradient(self, x: Array) -> Array:
        """The gradient of the sum of squares."""
        return 2 * self.residuals(x) @ self.jacobian(x)


PROBLEMS: dict[str, Problem] = {}


def _problem(start: Any, *minima: float) -> Callable[[Callable[[Array], Any]], None]:
    def add(parts: Callable[[Array], Any]) -> None:
        def residuals(x: Array) -> Array:
            return np.hstack(parts(x))

        PROBLEMS[parts.__name__[1:]] = Problem(residuals, np.array(start, dtype=float), minima)

    return add


@_problem([-1.2, 1], 0)
def _01_rosenbrock(x: Array) -> Any:
    return 10 * (x[1::2] - x[::2] ** 2), 1 - x[::2]


@_problem([0.5, -2], 0, 48.9842)
def _02_freudenstein_roth(x: Array) -> Any:
    a, b = x
    return -13 + a + ((5 - b) * b - 2) * b, -29 + a + ((b + 1) * b - 14) * b


@_problem([0, 1], 0)
def _03_powell_badly_scaled(x: Array) -> Any:
    return 1e4 * x[0] * x[1] - 1, exp(-x[0]) + exp(-x[1]) - 1.0001


@_problem([1, 1], 0)
def _04_brown_badly_scaled(x: Array) -> Any:
    return x[0] - 1e6, x[1] - 2e-6, x[0] * x[1] - 2


@_problem([1, 1], 0)
def _05_beale(x: Array) -> Any:
    return np.array([1.5, 2.25, 2.625]) - x[0] * (1 - x[1] ** np.arange(1, 4))


@_problem([0.3, 0.4], 124.362)
def _06_jennrich_sampson(x: Array) -> Any:
    i = np.arange(1, 11)
    return 2 + 2 * i - exp(i * x[0]) - exp(i * x[1])


@_problem([-1, 0, 0], 0)
def _07_helical_valley(x: Array) -> Any:
    turn = np.arctan(x[1] / x[0]) / (2 * np.pi) + (0.5 if x[0].real < 0 else 0)
    return 10 * (x[2] - 10 * turn), 10 * (sqrt(x[0] ** 2 + x[1] ** 2) - 1), x[2]


@_problem([1, 1, 1], 8.21487e-3, 17.4286)
def _08_bard(x: Array) -> Any:
    y = np.array([14, 18, 22, 25, 29, 32, 35, 39, 37, 58, 73, 96, 134, 210, 439]) / 100
    i = np.arange(1, 16)
    return y - x[0] - i / ((16 - i) * x[1] + np.minimum(i, 16 - i) * x[2])


@_problem([0.4, 1, 0], 1.12793e-8)
def _09_gaussian(x: Array) -> Any:
    half = [9, 44, 175, 540, 1295, 2420, 3521]
    y, t = np.array([*half, 3989, *half[::-1]]) / 1e4, (8 - np.arange(1, 16)) / 2
    return x[0] * exp(-x[1] * (t - x[2]) ** 2 / 2) - y


@_problem([0.02, 4000, 250], 87.9458)
def _10_meyer(x: Array) -> Any:
    y = [34780, 28610, 23650, 19630, 16370, 13720, 11540, 9744]
    y += [8261, 7030, 6005, 5147, 4427, 3820, 3307, 2872]
    return x[0] * exp(x[1] / (45 + 5 * np.arange(1, 17) + x[2])) - y


@_problem([0, 10, 20], 0)
def _12_box(x: Array) -> Any:
    t = np.arange(1, 11) / 10
    return exp(-t * x[0]) - exp(-t * x[1]) - x[2] * (exp(-t) - exp(-10 * t))


@_problem([3, -1, 0, 1], 0)
def _13_powell_singular(x: Array) -> Any:
    a, b, c, d = x
    return a + 10 * b, sqrt(5) * (c - d), (b - 2 * c) ** 2, sqrt(10) * (a - d) ** 2


@_problem([-3, -1, -3, -1], 0)
def _14_wood(x: Array) -> Any:
    a, b, c, d = x
    valleys = 10 * (b - a**2), 1 - a, sqrt(90) * (d - c**2), 1 - c
    return *valleys, sqrt(10) * (b + d - 2), (b - d) / sqrt(10)


@_problem([0.25, 0.39, 0.415, 0.39], 3.07505e-4, 1.02734e-3)
def _15_kowalik_osborne(x: Array) -> Any:
    y = np.array([1957, 1947, 1735, 1600, 844, 627, 456, 342, 323, 235, 246]) / 1e4
    u = np.array([4, 2, 1, 0.5, 0.25, 0.167, 0.125, 0.1, 0.0833, 0.0714, 0.0625])
    return y - x[0] * (u**2 + u * x[1]) / (u**2 + u * x[2] + x[3])


@_problem([25, 5, -5, -1], 85822.2)
def _16_brown_dennis(x: Array) -> Any:
    t = np.arange(1, 21) / 5
    return (x[0] + t * x[1] - exp(t)) ** 2 + (x[2] + x[3] * sin(t) - cos(t)) ** 2


@_problem([1, 2, 1, 1, 1, 1], 0, 5.65565e-3)
def _18_biggs(x: Array) -> Any:
    t = np.arange(1, 14) / 10
    y = exp(-t) - 5 * exp(-10 * t) + 3 * exp(-4 * t)
    return x[2] * exp(-t * x[0]) - x[3] * exp(-t * x[1]) + x[5] * exp(-t * x[4]) - y


@_problem(np.zeros(6), 2.28767e-3)
def _20_watson(x: Array) -> Any:
    powers = np.vander(np.arange(1, 30) / 29, len(x), increasing=True)
    derivative = powers[:, :-1] @ (np.arange(1, len(x)) * x[1:])
    return derivative - (powers @ x) ** 2 - 1, x[0], x[1] - x[0] ** 2 - 1


@_problem(np.arange(1, 11), 7.08765e-5)
def _23_penalty(x: Array) -> Any:
    return sqrt(1e-5) * (x - 1), np.sum(x**2) - 0.25


@_problem(1 - np.arange(1, 11) / 10, 0)
def _25_variably_dimensioned(x: Array) -> Any:
    total = np.arange(1, len(x) + 1) @ (x - 1)
    return x - 1, total, total**2


@_problem(np.full(10, 0.5), 0, 1)
def _27_brown_almost_linear(x: Array) -> Any:
    return x[:-1] + x.sum() - (len(x) + 1), x.prod() - 1


@_problem(np.arange(1, 11) * (np.arange(1, 11) - 11) / 121, 0)
def _28_boundary_value(x: Array) -> Any:
    h, around = 1 / (len(x) + 1), np.pad(x, 1)
    return 2 * x - around[:-2] - around[2:] + h**2 * (x + h * np.arange(1, len(x) + 1) + 1) ** 3 / 2


@_problem(np.full(10, -1), 0)
def _30_broyden_tridiagonal(x: Array) -> Any:
    around = np.pad(x, 1)
    return (3 - 2 * x) * x - around[:-2] - 2 * around[2:] + 1
