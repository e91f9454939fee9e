"""The training problem: free-run error with a prior on the weights, for `marquardt`.

With N samples in all, of which output o has N_o with a mean squared (whitened) error of s_o,

    f = [Σ N_o log(1 + s_o / floor) + Σ precision · (θ - centre)²] / (2 N) + instability.

This is the negative log posterior when each output's noise level is unknown. A noisy output counts
for less than a clean one, and the prior fades as the fit improves. The unknowns are the weights
and then a start state for each run.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from drn.compiled import Array
from drn.design.auto.data import Data
from drn.design.auto.noise import Whitener
from drn.networks.statespace import Packed
from drn.networks.statespace_jacobian import Unknowns

_FLOOR = 1e-12  # no standardised mean square counts as better than this


def pole_limit(data: Data) -> float:
    """The radius beyond which poles are penalised: slower ones cannot be told from integrators."""
    return 1 - 0.5 / max(data.longest, 2)


class _Base(NamedTuple):
    """The point at which the problem was last linearised."""

    x: Array
    network: Packed
    signals: list[Array]
    squares: Array
    excused: Array | None
    walls: list[tuple[float, Array]]


class FreeRunError:
    """The objective above. `network`, `errors` and `radius` describe the last point evaluated."""

    costs = (1.0, 1.0)

    def __init__(
        self,
        data: Data,
        unknowns: Unknowns,
        prior: tuple[Array, Array],
        colours: Array,
        stable: int,
        limit: float,
        check: Callable[[], None] = lambda: None,
    ) -> None:
        """`prior` is the centre and precision of all unknowns. The first `stable` states decay.

        Their poles are penalised beyond the radius `limit`, by 2% of the error at radius 1.
        `check` is called for each block of the Jacobian, and may raise to end the training.
        """
        self._check = check
        self._data, self._unknowns, self._stable = data, unknowns, stable
        self._centre, self._precision = prior
        self._whitener = Whitener.of(data, colours)
        self._known = np.isfinite(data.y)
        self._counts = self._known.sum(axis=0)
        self._y = np.where(self._known, data.y, 0.0)
        low, high = data.y <= data.limits[0], data.y >= data.limits[1]
        self._censored = high.astype(float) - low if low.any() or high.any() else None
        self._excused: Array | None = None
        self._limit = limit
        self._stiffness = 0.2 / (1 - self._limit)
        self.samples = float(max(self._counts.sum(), 1))
        self._at, self._f = b"", np.inf

    def value(self, x: Array) -> float:
        """f."""
        if x.tobytes() == self._at:
            return self._f
        data, count = self._data, self._unknowns.count
        self._at, self._f = x.tobytes(), np.inf
        if not np.isfinite(x).all():
            return self._f
        self.network = self._unknowns.packed(x[:count])
        self._transition = self.network.onward[: self._stable, : self._stable].T
        radii = np.abs(np.linalg.eigvals(self._transition))
        self.radius = radii.max(initial=0.0)
        prediction, self._signals = np.zeros(data.y.shape), []
        for run, start in zip(data.runs, x[count:].reshape(len(data.runs), -1), strict=True):
            prediction[run], signals = self.network.run(data.u[run], start, trace=True)
            self._signals.append(signals)
        self.errors = (prediction - self._y) * self._known
        if self._censored is not None:  # beyond a saturated sensor, any value is right
            self._excused = self._censored * self.errors > 0
            self.errors[self._excused] = 0.0
        self._squares = self._whitener.squares(self.errors, data.runs) / np.maximum(self._counts, 1)
        misfit = self._counts @ np.log1p(self._squares / _FLOOR)
        prior = self._precision @ (x - self._centre) ** 2
        excess = self._stiffness * np.maximum(radii - self._limit, 0.0)
        self._f = float((misfit + prior) / self.samples + excess @ excess) / 2
        return self._f

    def states(self) -> Array:
        """The state at each sample of the last point's free run; zero between the runs."""
        states = np.zeros((len(self._y), len(self.network.hidden) - self._data.u.shape[1] - 1))
        for run, signals in zip(self._data.runs, self._signals, strict=True):
            states[run] = signals[:-1, : states.shape[1]]
        return states

    def noise(self) -> Array:
        """The RMS of each output's errors in that run."""
        return np.sqrt((self.errors**2).sum(axis=0) / np.maximum(self._counts, 1) + _FLOOR)

    def normal(self, x: Array) -> tuple[float, Array, Array]:
        """f, its gradient and its Gauss-Newton matrix."""
        f, count = self.value(x), self._unknowns.count
        g, matrix = self._precision * (x - self._centre), np.diag(self._precision)
        if not np.isfinite(f):
            return f, g, matrix
        n, weights = (len(x) - count) // len(self._data.runs), slice(0, count)
        for i, run in enumerate(self._data.runs):
            sums = self._products(run, self._signals[i])
            start = slice(count + i * n, count + i * n + n)
            parts = [(weights, weights), (start, slice(count, count + n))]
            for rows, own_rows in parts:
                g[rows] += sums[own_rows, -1]
                for columns, own_columns in parts:
                    matrix[rows, columns] += sums[own_rows, own_columns]
        g, matrix = g / self.samples, matrix / self.samples
        walls = self._walls()
        for excess, slope in walls:
            g[weights] += slope * excess
            matrix[weights, weights] += np.outer(slope, slope)
        self._base = _Base(x, self.network, self._signals, self._squares, self._excused, walls)
        return f, g, matrix

    def pull(self, x: Array) -> Array:
        """The gradient at x if the Jacobian and the noise levels were still those of `normal`."""
        self.value(x)
        base, count = self._base, self._unknowns.count
        g = self._precision * (x - self._centre)
        starts = g[count:].reshape(len(base.signals), -1)
        for run, signals, start in zip(self._data.runs, base.signals, starts, strict=True):
            e = self._whitener.slopes(self.errors, run) / (base.squares + _FLOOR)
            if base.excused is not None:
                e[base.excused[run]] = 0.0
            by_weights, by_start = self._unknowns.transposed_times(base.network, signals, e)
            g[:count] += by_weights
            start += by_start
        g /= self.samples
        for excess, slope in base.walls:
            g[:count] += slope * (excess + slope @ (x - base.x)[:count])
        return g

    def _walls(self) -> list[tuple[float, Array]]:
        """For each pole beyond the limit, its penalty's residual and that residual's gradient."""
        if self.radius <= self._limit:
            return []
        poles, modes = np.linalg.eig(self._transition)
        walls = []
        for pole, right, left in zip(poles, modes.T, np.linalg.pinv(modes), strict=True):
            if abs(pole) > self._limit:
                outward = (np.outer(left, right) * np.conj(pole) / abs(pole)).real
                slope = self._stiffness * self._unknowns.by_transition(outward)
                walls.append((self._stiffness * (abs(pole) - self._limit), slope))
        return walls

    def _products(self, run: slice, signals: Array) -> Array:
        """[J e]'[J e] over one run, block by block, each output divided by its noise level."""
        first, sums, disturbance = run.start, 0.0, None
        whitener = self._whitener
        whitener = whitener._replace(weights=whitener.weights / np.sqrt(self._squares + _FLOOR))
        for block in self._unknowns.jacobian(self.network, signals):
            self._check()
            here = slice(first, first + len(block))
            if disturbance is None:
                disturbance = np.zeros(block.shape[1:])
            if self._excused is not None:
                block[self._excused[here]] = 0.0
            block[:, :, -1] = self.errors[here]
            whitener.apply(block, first, disturbance)
            used = np.flatnonzero(self._known[here].any(axis=1))
            block = block[used[0] : used[-1] + 1] if len(used) else block[:0]
            rows = block.reshape(-1, block.shape[2])
            sums, first = sums + rows.T @ rows, here.stop
        return np.asarray(sums)
