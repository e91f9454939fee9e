"""What every least-squares problem hands to an optimiser."""

import numpy as np

from drn.compiled import Array, shared


@shared
def gauss_newton(r: Array, jacobian_t: Array, samples: float) -> tuple[float, Array, Array]:
    """f = r'r / (2 * samples), its gradient and its Gauss-Newton matrix, from r and J'."""
    matrix = np.dot(jacobian_t, jacobian_t.T)
    return np.dot(r, r) / (2 * samples), np.dot(jacobian_t, r) / samples, matrix / samples
