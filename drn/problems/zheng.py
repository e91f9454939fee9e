"""The three examples of Zheng et al., section 3."""

import numpy as np


def damped_sine() -> tuple[np.ndarray, np.ndarray]:
    """Example 1: the 21 inputs and their targets, as columns."""
    x = np.linspace(-1, 1, 21)[:, None]
    return x, 0.6924 * np.exp(-0.7843 * x) * np.sin(8.2346 * x + 18.4321)


class Rosenbrock:
    """Example 2, with its minimum 0 at (1, 1)."""

    costs = (1.0, 1.0)

    def gradient(self, x: np.ndarray) -> tuple[float, np.ndarray]:
        """The value and the gradient."""
        valley, rest = x[1] - x[0] ** 2, 1 - x[0]
        return 100 * valley**2 + rest**2, np.array([-400 * x[0] * valley - 2 * rest, 200 * valley])


class Quadratic:
    """Example 3, with its minimum 0 at (2.5, 2.5, 3, 4, 5)."""

    costs = (1.0, 1.0)

    def gradient(self, x: np.ndarray) -> tuple[float, np.ndarray]:
        """The value and the gradient."""
        total, gap, rest = x[0] + x[1] - 5, x[0] - x[1], x[2:] - (3, 4, 5)
        g = np.array([20 * total + 2 * gap, 20 * total - 2 * gap, *(2 * rest)])
        return 10 * total**2 + gap**2 + rest @ rest, g
