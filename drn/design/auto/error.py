"""The training problem: free-run error with a prior on the weights, for `marquardt`.

With N samples in all, of which output o has N_o with a mean squared (whitened) error of s_o,

    f = [Σ N_o log(1 + s_o / floor) + (θ - centre)' precision (θ - centre)] / (2 N) + instability.

This is the negative log posterior when each output's noise level is unknown. A noisy output counts
for less than a clean one, and the prior fades as the fit improves. The unknowns are the weights
and then a start state for each run.
"""

from collections.abc import Callable

import numpy as np

from drn.compiled import Array, brief
from drn.design.auto.data import Data
from drn.design.auto.noise import Colour, Whitener, blank_memory
from drn.design.auto.passes import FLOOR, Samples, add_run, add_samples, backward, forward
from drn.design.auto.prior import Prior
from drn.networks.layers import zeros
from drn.networks.statespace_unknowns import Unknowns, gather, rewire

_SQUARINGS = 12
_ROWS_EACH = 6  # pooled rows of the Jacobian for each column, at least
_BLOCK = 2**16  # entries of the pooled Jacobian between two calls of `check`


def pole_limit(data: Data) -> float:
    """The radius beyond which poles are penalised: slower ones cannot be told from integrators."""
    return 1 - 0.5 / max(data.longest, 2)


@brief
def _surely_within(matrix: Array, size: int, limit: float) -> bool:
    """Whether a power of the leading block proves that its poles lie within the limit.

    This takes a fraction of the time of finding the poles, and mostly succeeds.
    """
    powers = np.zeros((_SQUARINGS, size, size))
    for k in range(_SQUARINGS):
        norm = 0.0
        for i in range(size):
            for j in range(size):
                for m in range(size if k else 0):
                    powers[k, i, j] += powers[k - 1, i, m] * powers[k - 1, m, j]
                powers[k, i, j] += 0.0 if k else matrix[i, j] / limit
                norm += powers[k, i, j] ** 2
        if norm < 1:
            return True
    return False


class FreeRunError:
    """The objective above. `run`, `misfit` and `stable` describe the last point evaluated."""

    costs = (1.0, 1.0)

    def __init__(
        self,
        data: Data,
        unknowns: Unknowns,
        prior: Prior,
        colour: Colour,
        stable: int,
        limit: float,
        check: Callable[[], None] = lambda: None,
    ) -> None:
        """The first `stable` states decay.

        Their poles are penalised beyond the radius `limit`, by 2% of the error at radius 1.
        `check` is called for each block of the Jacobian, and may raise to end the training.
        """
        self._check = check
        self._runs, self._unknowns, self._stable, self._prior = data.runs, unknowns, stable, prior
        counts = np.maximum(np.isfinite(data.y).sum(axis=0), 1.0)
        u, y, limits = map(np.ascontiguousarray, (data.u, data.y, data.limits))
        whitener = Whitener.of(data, colour)
        self._data = Samples(u, y, limits, data.bounds(), counts, whitener, unknowns.layout)
        self._limit = limit
        self._stiffness = 0.2 / (1 - self._limit)
        self.samples = float(counts.sum())
        self._at, self._f, self.misfit = b"", np.inf, np.inf

    def value(self, x: Array) -> float:
        """f."""
        if x.tobytes() == self._at:
            return self._f
        self._at, self._f = x.tobytes(), np.inf
        prior = self._prior.slope(x) @ (x - self._prior.centre)
        if not prior < np.inf:
            return self._f
        self.run = forward(self._data, x)
        misfit = self._data.counts @ np.log(self.run.levels / FLOOR)
        self.misfit = misfit / (2 * self.samples)  # the first term: the logarithm of an RMS
        self.stable, self._excess = True, 0.0
        if not _surely_within(self.run.network.onward, self._stable, self._limit):
            radii = np.abs(np.linalg.eigvals(self._transition())).tolist()
            self.stable = max(radii) < 1
            self._excess = sum((r - self._limit) ** 2 for r in radii if r > self._limit)
        self._f = (float(misfit + prior) / self.samples + self._stiffness**2 * self._excess) / 2
        return self._f

    def _transition(self) -> Array:
        return self.run.network.onward[: self._stable, : self._stable].T

    def states(self) -> Array:
        """The state at each sample of the last point's free run; zero between the runs."""
        u, hidden = self._data.u, self.run.network.hidden
        states = np.zeros((len(u), len(hidden) - u.shape[1] - 1))
        for run in self._runs:
            states[run] = self.run.signals[run, : states.shape[1]]
        return states

    def noise(self) -> Array:
        """The RMS of each output's errors in that run."""
        return np.sqrt((self.run.errors**2).sum(axis=0) / self._data.counts + FLOOR)

    def normal(self, x: Array) -> tuple[float, Array, Array]:
        """f, its gradient and its Gauss-Newton matrix."""
        f, count = self.value(x), self._unknowns.count
        g, matrix = self._prior.slope(x), self._prior.precision()
        if not np.isfinite(f):
            return f, g, matrix
        n, weights = (len(x) - count) // len(self._runs), slice(0, count)
        whitener = self._data.whitener.scaled(1 / np.sqrt(self.run.levels))
        for i, run in enumerate(self._runs):
            add_run(self._products(run, whitener), count, n, i, g, matrix)
        g /= self.samples
        matrix /= self.samples
        walls = self._walls()
        for excess, slope in walls:
            g[weights] += slope * excess
            matrix[weights, weights] += np.outer(slope, slope)
        self._base = x, self.run, walls
        return f, g, matrix

    def pull(self, x: Array) -> Array:
        """The gradient at x if the Jacobian and the noise levels were still those of `normal`."""
        self.value(x)
        (origin, base, walls), count = self._base, self._unknowns.count
        g = self._prior.slope(x)
        backward(self._data, base, self.run.errors, g)
        g /= self.samples
        for excess, slope in walls:
            g[:count] += slope * (excess + slope @ (x - origin)[:count])
        return g

    def _walls(self) -> list[tuple[float, Array]]:
        """For each pole beyond the limit, its penalty's residual and that residual's gradient."""
        if not self._excess:
            return []
        poles, modes = np.linalg.eig(self._transition())
        by_hidden, by_onward = map(np.zeros_like, self.run.network[:2])
        walls = []
        for pole, right, left in zip(poles, modes.T, np.linalg.pinv(modes), strict=True):
            if abs(pole) > self._limit:
                outward = (np.outer(right, left) * np.conj(pole) / abs(pole)).real
                by_onward[: len(poles), : len(poles)] = outward
                slope = np.zeros(self._unknowns.count)
                gather(self._data.layout, by_hidden, by_onward, slope)
                walls.append((self._stiffness * (abs(pole) - self._limit), self._stiffness * slope))
        return walls

    def _products(self, run: slice, whitener: Whitener) -> Array:
        """The lower triangle of [J e]'[J e] over one run, block by block.

        With several outputs J'J is most of the work, so it is estimated from pooled rows.
        """
        wiring, columns = self._unknowns.wiring, self._unknowns.columns
        rewire(self._data.layout, self.run.network, wiring)
        sums, memory = zeros(columns, columns), blank_memory(whitener, columns)
        p = len(whitener.poles)
        rows = p * int(self._data.counts.min())  # a rarely measured output has none to spare
        pooled = max(min(p, rows // (_ROWS_EACH * columns)), 1)
        length = 2 * pooled * max(_BLOCK // (2 * p * columns), 128 // p, 1)
        for first in range(run.start, run.stop, length):
            self._check()
            span = run.start, first, min(first + length, run.stop), pooled
            add_samples(whitener, self.run, wiring, span, memory, sums)
        return sums
