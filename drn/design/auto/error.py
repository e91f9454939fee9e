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
from scipy.linalg.lapack import dgeev

from drn.compiled import Array, kernel
from drn.design.auto.data import Data
from drn.design.auto.noise import Whitener, slopes, squares, whiten
from drn.networks.layers import padded, zeros
from drn.networks.statespace import Packed, advance, signal_room
from drn.networks.statespace_jacobian import Unknowns, adjoint

_FLOOR = 1e-12  # no standardised mean square counts as better than this


def pole_limit(data: Data) -> float:
    """The radius beyond which poles are penalised: slower ones cannot be told from integrators."""
    return 1 - 0.5 / max(data.longest, 2)


class _Samples(NamedTuple):
    """The data, as the kernels take them."""

    u: Array
    y: Array
    limits: Array
    runs: Array
    counts: Array  # of each output's measured values, but at least 1
    whitener: Whitener


class _Run(NamedTuple):
    """A network's free run over all the data."""

    network: Packed
    signals: Array
    errors: Array
    excused: Array  # True where the run and a saturated sensor are beyond the same limit
    levels: Array  # each output's mean squared whitened error, with the floor added


@kernel
def _free_run(data: _Samples, network: Packed, starts: Array) -> tuple[Array, Array, Array, Array]:
    """The other fields of a `_Run`. One kernel does it all, since other threads wait for Python."""
    u, y, limits, runs, counts, whitener = data
    signals = np.empty((len(u) + 1, signal_room(network)))
    errors, excused = np.zeros(y.shape), np.zeros(y.shape, np.bool_)
    for i in range(len(runs)):
        first, stop = runs[i, 0], runs[i, 1]
        for j in range(starts.shape[1]):
            signals[first, j] = starts[i, j]
        advance(network, u[first:stop], signals[first : stop + 1], errors[first:stop])
        for o in range(y.shape[1]):
            low, high = limits[0, o], limits[1, o]
            for t in range(first, stop):
                e = errors[t, o] - y[t, o]
                excused[t, o] = ((y[t, o] <= low) & (e < 0)) | ((y[t, o] >= high) & (e > 0))
                errors[t, o] = 0.0 if excused[t, o] | np.isnan(y[t, o]) else e
    levels = squares(whitener, errors, runs)
    for o in range(len(levels)):
        levels[o] = levels[o] / counts[o] + _FLOOR
    return signals, errors, excused, levels


@kernel
def _pull(data: _Samples, base: _Run, errors: Array, by_starts: Array) -> tuple[Array, Array]:
    """J'e for the base's J and noise levels: by the packed matrices, and into `by_starts`."""
    w, m, states = base.network.hidden, base.network.onward, by_starts.shape[1]
    by_w, by_m = zeros(padded(len(w)), w.shape[1]), zeros(padded(len(m)), m.shape[1])
    for i in range(len(data.runs)):
        first, stop = data.runs[i, 0], data.runs[i, 1]
        e = slopes(data.whitener, errors, first, stop)
        for o in range(e.shape[1]):
            weight = 1 / base.levels[o]
            for t in range(len(e)):
                e[t, o] = 0.0 if base.excused[first + t, o] else e[t, o] * weight
        by_start = adjoint(base.network, states, base.signals[first:], e, by_w, by_m)
        for j in range(states):
            by_starts[i, j] += by_start[j]
    return by_w, by_m


class FreeRunError:
    """The objective above. `run` and `radius` describe the last point evaluated."""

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
        self._runs, self._unknowns, self._stable = data.runs, unknowns, stable
        self._centre, self._precision = prior
        known = np.isfinite(data.y)
        self._measured, counts = known.any(axis=1), np.maximum(known.sum(axis=0), 1.0)
        u, y, limits = map(np.ascontiguousarray, (data.u, data.y, data.limits))
        self._data = _Samples(u, y, limits, data.bounds(), counts, Whitener.of(data, colours))
        self._limit = limit
        self._stiffness = 0.2 / (1 - self._limit)
        self.samples = float(counts.sum())
        self._at, self._f = b"", np.inf

    def _starts(self, x: Array) -> Array:
        return x[self._unknowns.count :].reshape(len(self._runs), -1)

    def value(self, x: Array) -> float:
        """f."""
        if x.tobytes() == self._at:
            return self._f
        self._at, self._f, offset = x.tobytes(), np.inf, x - self._centre
        prior = (self._precision * offset).dot(offset)
        if not prior < np.inf:
            return self._f
        network = self._unknowns.packed(x[: self._unknowns.count])
        self.run = _Run(network, *_free_run(self._data, network, self._starts(x)))
        misfit = self._data.counts.dot(np.log(self.run.levels / _FLOOR))
        self._transition, radii = network.onward[: self._stable, : self._stable].T, [0.0]
        if self._stable:  # NumPy's `eigvals` would spend most of its time on checks
            radii = np.hypot(*dgeev(self._transition, False, False)[:2]).tolist()
        self.radius = max(radii)
        excess = sum((radius - self._limit) ** 2 for radius in radii if radius > self._limit)
        self._f = float((misfit + prior) / self.samples + self._stiffness**2 * excess) / 2
        return self._f

    def states(self) -> Array:
        """The state at each sample of the last point's free run; zero between the runs."""
        u, hidden = self._data.u, self.run.network.hidden
        states = np.zeros((len(u), len(hidden) - u.shape[1] - 1))
        for run in self._runs:
            states[run] = self.run.signals[run, : states.shape[1]]
        return states

    def noise(self) -> Array:
        """The RMS of each output's errors in that run."""
        return np.sqrt((self.run.errors**2).sum(axis=0) / self._data.counts + _FLOOR)

    def normal(self, x: Array) -> tuple[float, Array, Array]:
        """f, its gradient and its Gauss-Newton matrix."""
        f, count = self.value(x), self._unknowns.count
        g, matrix = self._precision * (x - self._centre), np.diag(self._precision)
        if not np.isfinite(f):
            return f, g, matrix
        n, weights = (len(x) - count) // len(self._runs), slice(0, count)
        for i, run in enumerate(self._runs):
            sums = self._products(run)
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
        self._base = x, self.run, walls
        return f, g, matrix

    def pull(self, x: Array) -> Array:
        """The gradient at x if the Jacobian and the noise levels were still those of `normal`."""
        self.value(x)
        (origin, base, walls), count = self._base, self._unknowns.count
        g = self._precision * (x - self._centre)
        by_matrices = _pull(self._data, base, self.run.errors, self._starts(g))
        g[:count] += self._unknowns.by_theta(*by_matrices)
        g /= self.samples
        for excess, slope in walls:
            g[:count] += slope * (excess + slope @ (x - origin)[:count])
        return g

    def _walls(self) -> list[tuple[float, Array]]:
        """For each pole beyond the limit, its penalty's residual and that residual's gradient."""
        if self.radius <= self._limit:
            return []
        poles, modes = np.linalg.eig(self._transition)
        by_hidden, by_onward = map(np.zeros_like, self.run.network[:2])
        walls = []
        for pole, right, left in zip(poles, modes.T, np.linalg.pinv(modes), strict=True):
            if abs(pole) > self._limit:
                outward = (np.outer(right, left) * np.conj(pole) / abs(pole)).real
                by_onward[: len(poles), : len(poles)] = outward
                slope = self._stiffness * self._unknowns.by_theta(by_hidden, by_onward)
                walls.append((self._stiffness * (abs(pole) - self._limit), slope))
        return walls

    def _products(self, run: slice) -> Array:
        """[J e]'[J e] over one run, block by block, each output divided by its noise level."""
        network, signals, errors, excused, levels = self.run
        poles, gains, weights = self._data.whitener
        whitener = Whitener(poles, gains[run], weights[run] / np.sqrt(levels))
        first, sums, disturbance = run.start, 0.0, None
        for block in self._unknowns.jacobian(network, signals[run.start : run.stop + 1]):
            self._check()
            here = slice(first, first + len(block))
            if disturbance is None:
                disturbance = np.zeros(block.shape[1:])
            block[excused[here]] = 0.0
            block[:, :, -1] = errors[here]
            whiten(whitener, block, first - run.start, disturbance)
            used = np.flatnonzero(self._measured[here])
            block = block[used[0] : used[-1] + 1] if len(used) else block[:0]
            rows = block.reshape(-1, block.shape[2])
            sums, first = sums + rows.T @ rows, here.stop
        return np.asarray(sums)
