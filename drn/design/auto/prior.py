"""The Gaussian prior on a trial's unknowns: the weights θ, and then a start state for each run."""

from typing import NamedTuple

import numpy as np

from drn.compiled import Array

_NARROWEST = 1e-4  # a direction's power counts as at least this share of the strongest one's
_SHARPNESS = 1.5


class Prior(NamedTuple):
    """Its mean, and the inverse of its covariance matrix, which is diagonal but for some blocks."""

    centre: Array
    diagonal: Array
    blocks: tuple[tuple[Array, Array], ...] = ()  # rows of places, and the block of each row

    def slope(self, x: Array) -> Array:
        """precision (x - centre)."""
        offset = x - self.centre
        slope = self.diagonal * offset
        for places, block in self.blocks:
            slope[places] = offset[places] @ block
        return slope

    def precision(self) -> Array:
        """The whole matrix."""
        matrix = np.diag(self.diagonal)
        for places, block in self.blocks:
            matrix[places[:, :, None], places[:, None, :]] = block
        return matrix

    def focused(self, x: Array, layers: tuple[Array, ...]) -> "Prior":
        """With its width moved to the directions that the hidden units of x read and write.

        A layer W = x[places] has a row for each unit. Each row gets the mean 0 and the covariance
        c (W'W)^1.5, with c such that W pays as much as it would under the diagonal alone,
        which has to be the same throughout the layer.
        """
        centre, blocks = self.centre.copy(), []
        for places in layers:
            weights = x[places]
            powers, directions = np.linalg.eigh(weights.T @ weights)
            powers += _NARROWEST * powers.max(initial=0.0) + 1e-12
            shares = powers**-_SHARPNESS
            shares = self.diagonal[places[0]] * shares * powers.sum() / (shares @ powers)
            blocks.append((places, directions * shares @ directions.T))
            centre[places] = 0.0
        return Prior(centre, self.diagonal, tuple(blocks))
