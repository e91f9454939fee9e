"""The most probable start state of a state-space network, given its first few outputs.

The prior on the state is standard normal, which suits states of about unit size. The noise level
is at most the one given. Over a few samples a model can do much better than it does in a long
run, so the level then follows what the fit leaves unexplained.

With dead times, the inputs from before the run are part of the state. A "start" is then the
network's state, followed by a standard normal weight for each of the `unknown_inputs`.
"""

import math
from collections.abc import Sequence

import numpy as np

from drn.compiled import Array, brief, short_loops
from drn.networks.statespace import Packed, StateSpace, advance, signal_room

NONE_UNKNOWN = np.empty((0, 0, 0))
_NUDGE = 1e-6
_STEPS = np.r_[0, 0.5 ** np.arange(8)]  # shares of a Gauss-Newton step
_LEVELS = 0.25 ** np.arange(14)  # noise variances to consider, relative to the given one
_LOST = 10  # a mean squared misfit, relative to the noise, that betrays a false minimum
_GROWTH = np.array([1, 2, 3, 4, 6, 8, 12, 20, 40])  # measured samples
_ALL = slice(None)
_SHAPES = 20  # for each input's past, or fewer beyond 12 inputs
_INPUT_MEMORY = 20  # samples


def unknown_inputs(delays: Sequence[int], measured: int, rows: int) -> Array:
    """Shapes × rows × inputs: how delayed inputs may differ from their first sample at the start.

    Each is taken as a first-order process of unit variance. The shapes are its principal components
    over the `measured` samples, carried on to the end of the dead time.
    """
    shapes, most = [], min(_SHAPES, 12 * _SHAPES // len(delays) + 1)
    for j, delay in enumerate(delays):
        ages, seen = delay - np.arange(min(delay, rows)), min(delay, measured)
        apart = np.abs(ages[:, None] - ages[:seen]), ages[:, None], ages[:seen]
        between, one, other = (np.exp(-each / _INPUT_MEMORY) for each in apart)
        covariance = between - one - other + 1
        variances, axes = np.linalg.eigh(covariance[:seen])
        for shape in (covariance @ axes / np.sqrt(variances)).T[-most:]:
            shapes.append(np.zeros((rows, len(delays))))
            shapes[-1][: len(ages), j] = shape
    return np.reshape(shapes, (len(shapes), rows, len(delays)))


def unsaturated(y: Array, limits: Array) -> Array:
    """The outputs without those at a sensor's limit, which are only bounds, if others remain."""
    inside = (y > limits[0]) & (y < limits[1])
    return np.where(inside | ~inside.any(axis=0), y, np.nan)


@brief
def _compare(network: Packed, u: Array, y: Array, noise: Array, starts: Array) -> Array:
    short_loops()
    states, p = len(network.hidden) - u.shape[2] - 1, network.outputs
    if starts.shape[1] != states or y.shape != (u.shape[1], p) or len(noise) != p:
        raise ValueError("the samples or the start state do not have the network's size")
    signals, run = np.zeros((2, signal_room(network))), np.empty(y.shape)
    misfits, count = np.empty((len(starts), y.size)), 0
    for i in range(len(starts)):
        for j in range(states):
            signals[0, j] = starts[i, j]
        advance(network, u[i % len(u)], signals, run)
        count = 0
        for t in range(len(y)):
            for o in range(p):
                misfits[i, count] = (run[t, o] - y[t, o]) / noise[o]
                count += math.isfinite(y[t, o])
    return misfits[:, :count]


def _misfit(
    network: Packed, u: Array, y: Array, noise: Array, starts: Array, unknown: Array
) -> Array:
    """A row for each start: the errors at the measured outputs, relative to their noise."""
    states, inputs = starts.shape[1] - len(unknown), u[None]
    if len(unknown):
        inputs, shapes = inputs.repeat(len(starts), axis=0), unknown[:, : len(u)].swapaxes(0, 1)
        inputs[:, : len(shapes)] += (starts[:, states:] @ shapes).swapaxes(0, 1)
    arrays = inputs, y, noise, starts[:, :states]
    return _compare(network, *(np.array(a, float, order="C") for a in arrays))


def improved_start(
    network: Packed, u: Array, y: Array, noise: Array, x: Array, unknown: Array = NONE_UNKNOWN
) -> tuple[Array, float]:
    """One Gauss-Newton step from x, and the relative noise variance that it assumes.

    The step is exact for a linear network. The variance is the one of highest marginal likelihood.
    """
    misfits = _misfit(network, u, y, noise, x + _NUDGE * np.eye(len(x) + 1, len(x), -1), unknown)
    r, nudged = misfits[0], misfits[1:]
    if not nudged.size or not np.isfinite(nudged).all():
        return x, 1.0
    jacobian = (nudged - r).T / _NUDGE
    left, gains, right = np.linalg.svd(jacobian, full_matrices=False)
    target = jacobian @ x - r
    seen = left.T @ target
    rest, spare = np.sum((target - left @ seen) ** 2), len(r) - len(gains)
    spreads = gains**2 + _LEVELS[:, None]
    costs = (seen**2 / spreads + np.log(spreads)).sum(axis=1)
    costs += rest / _LEVELS + (spare - 2) * np.log(_LEVELS)  # 2: when in doubt, assume more noise
    best = int(np.argmin(costs))
    return right.T @ (gains * seen / spreads[best]), float(_LEVELS[best])


def likeliest_start(
    network: StateSpace, u: Array, y: Array, noise: Array, unknown: Array = NONE_UNKNOWN
) -> Array:
    """Descend from the default start, from zero and from a settled state, and take the best end.

    A network that differentiates its input is so sensitive that all three can end in false minima.
    The samples are then taken in a few at a time, since a short run is more nearly linear.
    """
    if network.states + len(unknown) == 0 or not np.isfinite(y).any():
        return np.pad(network.x0, (0, len(unknown)))

    def costs(starts: Array, level: float, rows: slice = _ALL) -> Array:
        misfits = _misfit(network.packed, u[rows], y[rows], noise, starts, unknown)
        return np.vecdot(misfits, misfits) / level + np.vecdot(starts, starts)

    def descend(x: Array, rows: slice = _ALL) -> tuple[Array, float]:
        for _ in range(20):
            aim, level = improved_start(network.packed, u[rows], y[rows], noise, x, unknown)
            trials = x + (aim - x) * _STEPS[:, None]
            values = costs(trials, level, rows)
            better = values < values[0] - 1e-3
            if not better.any():
                break
            x = trials[better.argmax()]
        return x, level

    settled = network.trajectory(np.repeat(u[:1], 200, axis=0))[-1]
    firsts = np.pad([network.x0, 0 * settled, settled], ((0, 0), (0, len(unknown))))
    ends, known = [descend(x) for x in firsts], np.isfinite(y)
    if network.hidden and costs(np.array([x for x, _ in ends]), 1.0).min() > _LOST * known.sum():
        x, stops = firsts[-1], np.flatnonzero(known.any(axis=1)) + 1
        for count in _GROWTH[len(stops) > _GROWTH]:
            x, _ = descend(x, slice(stops[count - 1]))
        ends.append(descend(x))
    level = min(level for _, level in ends)
    return min((x for x, _ in ends), key=lambda x: costs(x[None], level)[0])
