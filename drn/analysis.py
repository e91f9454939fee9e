"""What an engineer asks of a fitted model: a linearisation, step responses and residual tests."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from scipy import fft, linalg, signal, special

from drn.compiled import Array
from drn.model import Model
from drn.networks.statespace import StateSpace
from drn.part import Part

_LONGEST = 2**15  # samples that a model is given to settle
_TESTED = 100_000  # samples that enter the residual tests


def at_rest(model: Model, u: Any = None, y: Any = None) -> tuple[Model, Array]:
    """Return the model started from an operating point, and the inputs there.

    The inputs are held at `u`, by default their training mean, until the state settles. A member
    that never does, such as an integrator, keeps its start state. With outputs `y`, the state is
    instead the one that best explains them.
    """
    u = _point(model.u_offset if u is None else u, model.inputs)
    held = np.tile(u, (20, 1))
    if y is None:
        states = [_settled(net, model.standard_inputs(held[:1])) for net in model.members]
    else:
        states = model.start_states(held, np.tile(_point(y, model.outputs), (len(held), 1)))
    moved = (replace(net, x0=x) for net, x in zip(model.members, states, strict=True))
    parts = [part._replace(members=tuple(islice(moved, len(part.members)))) for part in model.parts]
    return replace(model, parts=tuple(parts)), u


def _point(values: Any, names: Sequence[str]) -> Array:
    if hasattr(values, "keys") and set(values.keys()) >= set(names):
        values = [values[name] for name in names]
    elif hasattr(values, "keys") or np.size(values) != len(names):
        raise ValueError(f"the operating point needs one value for each of {', '.join(names)}")
    return np.asarray(values, dtype=float).ravel()


def _settled(net: StateSpace, v: Array) -> Array:
    x = net.x0
    for _ in range(_LONGEST // 512):
        before, x = net.trajectory(np.repeat(v, 512, axis=0), x)[-2:]
        if np.abs(x - before).max(initial=0) < 1e-13:
            break
    return x if np.abs(x - before).max(initial=0) < 1e-6 else net.x0


def linearize(model: Model, u: Any = None, y: Any = None) -> signal.StateSpace:
    """Return discrete A, B, C, D for deviations from an operating point, in the plant's units.

    `u` and `y` choose the point as in `at_rest`; each is a sequence or a mapping by name. The
    states are, for each part, those of all members but for drift states, followed by the inputs'
    delay lines. The time step is the model's sample time, or 1 if it has none.
    """
    model, u = at_rest(model, u, y)
    v = model.standard_inputs(u[None])
    systems = (_linear_part(model, *each, v) for each in model.parts_and_columns())
    a, b, c, d = zip(*systems, strict=True)
    A, B, C, D = linalg.block_diag(*a), np.vstack(b), linalg.block_diag(*c), np.vstack(d)
    return signal.StateSpace(A, B, C, D, dt=model.sample_time or 1.0)


def _linear_part(model: Model, part: Part, columns: slice, v: Array) -> tuple[Array, ...]:
    """A, B, C and D of one part, at its members' start states and the standard inputs `v`."""
    a, b, c, d = zip(*(_jacobians(net, v[0]) for net in part.members), strict=True)
    levels = np.array([net.simulate(v)[0] for net in part.members])
    rank = levels.argsort(axis=0, kind="stable").argsort(axis=0)
    kept = (rank >= part.trim) & (rank < len(levels) - part.trim)
    scale, (low, high) = model.y_scale[columns], model.output_limits[:, columns]
    level = model.y_offset[columns] + scale * levels.mean(axis=0, where=kept)
    shares = (kept / kept.sum(axis=0) * scale * ((level >= low) & (level <= high)))[:, :, None]
    A, B = linalg.block_diag(*a), np.vstack(b) / model.u_scale
    C = np.hstack([share * each for share, each in zip(shares, c, strict=True)])
    D = (shares * np.array(d)).sum(axis=0) / model.u_scale
    lines = zip(*map(_delay_line, part.delays), strict=True)
    Ad, Bd, Cd, Dd = (linalg.block_diag(*blocks) for blocks in lines)
    whole = np.block([[A, B @ Cd], [np.zeros((len(Ad), len(A))), Ad]])
    return whole, np.vstack([B @ Dd, Bd]), np.hstack([C, D @ Cd]), D @ Dd


def _jacobians(net: StateSpace, v: Array) -> tuple[Array, Array, Array, Array]:
    """Differentiate one step of a network at its start state."""
    h = np.tanh(net.Wx @ net.x0 + net.Wu @ v + net.bh)
    dh = (1 - h**2)[:, None] * np.hstack([net.Wx, net.Wu])
    dy = np.hstack([net.C, net.D]) + net.Vy @ dh
    if net.logistic_output:
        y = special.expit(net.C @ net.x0 + net.D @ v + net.Vy @ h + net.by)
        dy *= (y * (1 - y))[:, None]
    dx = np.hstack([net.A, net.B]) + net.Vx @ dh + net.K @ dy
    n, x = net.states, np.flatnonzero(~net.drifting)
    return dx[np.ix_(x, x)], dx[x, n:], dy[:, x], dy[:, n:]


def _delay_line(delay: int) -> tuple[Array, Array, Array, Array]:
    shift = np.eye(delay + 1)  # from [input, states] to [next states, output]
    return shift[:-1, 1:], shift[:-1, :1], shift[-1:, 1:], shift[-1:, :1]


class Step(NamedTuple):
    """The response of one output to a step in one input. Times are in samples.

    Attributes:
        response: The change in the output at each sample from the step on.
        gain: The final change for each unit of the step; None if the output does not settle.
        dead_time: Where the tangent at 5% of the largest change meets zero.
        settling_time: When the output last enters a band of 2% around its final change.
        drifts: Whether the output, having settled, creeps on. The response then ends before that.
    """

    response: Array
    gain: float | None
    dead_time: float | None
    settling_time: int | None
    drifts: bool = False


def step_responses(
    model: Model, channel: int, size: float, u: Any = None, longest: int = _LONGEST
) -> list[Step]:
    """Step input number `channel` by `size` from rest at `u`; return a `Step` for each output.

    An output that is still moving after `longest` samples counts as not settling.
    """
    model, u = at_rest(model, u)
    samples = shortest = 64 + 2 * model.delays[channel]
    while True:
        held = np.tile(u, (samples + 1, 1))
        stepped = held.copy()
        stepped[1:, channel] += size
        change = (model.simulate(stepped) - model.simulate(held))[1:]
        if max(map(_motion, change.T)) < 1e-5 or samples >= longest:
            return [_step(response, size, shortest) for response in change.T]
        samples = min(2 * samples, longest)


def _motion(response: Array) -> float:
    """Return the movement in the last quarter of a response, as a share of its peak."""
    return np.ptp(response[len(response) * 3 // 4 :]) / (np.abs(response).max() + 1e-300)


def _step(response: Array, size: float, shortest: int) -> Step:
    # An integrator elsewhere in the model leaks into every output, so look for an early plateau.
    ends = [len(response), *(shortest * 2**i for i in range(10))]
    end = next((n for n in ends if response[:n].any() and _motion(response[:n]) < 0.01), None)
    drifts, response = end not in (None, len(response)), response[:end]
    peak, final = np.abs(response).max(), response[-1]
    if not 0 < peak < np.inf:
        return Step(response, 0.0 if peak == 0 else None, None, None)
    rise = np.abs(np.r_[0.0, response])
    k = int(np.argmax(rise[1:] > 0.05 * peak))
    dead_time = max(k - float(rise[k + 1] / (rise[k + 1] - rise[k])), 0.0)
    if end is None:
        return Step(response, None, dead_time, None)
    outside = np.abs(response - final) > 0.02 * max(abs(final), 0.1 * peak)
    settling_time = int(np.flatnonzero(outside).max(initial=-1)) + 1
    return Step(response, float(final / size), dead_time, settling_time, drifts)


class Correlation(NamedTuple):
    """Correlations at lags 0, 1, 2 and so on, and the bound within which chance keeps 99% of them.

    The test is passed if at most a tenth of the values lie outside the bound. A value is NaN if no
    two samples lie so far apart, and `passed` is None if all are.
    """

    values: Array
    bound: float
    passed: bool | None


class ResidualTests(NamedTuple):
    """For one output: the residual against its own past, and against the past of each input."""

    own: Correlation
    inputs: list[Correlation]
    samples: int


def residual_tests(
    u: Sequence[Array], residuals: Sequence[Array], lags: int = 40
) -> list[ResidualTests]:
    """Test each output's residuals, given as one array for each recording, with NaN where unknown.

    Only the first 100,000 samples count. The bound on a cross-correlation follows Bartlett's
    formula, so a slow disturbance that has nothing to do with the inputs does not fail the test.
    Gaps leave fewer pairs of samples, and each value is scaled up so that the bound still holds.
    """
    inputs, given = _spectra(u, lags)
    errors, knowns = _spectra(residuals, lags)
    input_memory = fft.irfft(np.abs(inputs) ** 2)[:, : 4 * lags]
    tests = []
    for error, known in zip(errors, knowns, strict=True):
        memory = fft.irfft(np.abs(error) ** 2)[: 4 * lags]
        pairs = np.array([np.sum(known[k:] & known[: len(known) - k]) for k in range(lags + 1)])
        count = max(pairs[0], 1)
        own = memory[: lags + 1] * np.sqrt(count / np.where(pairs, pairs, np.nan))
        chance = 2.576 / np.sqrt(count)
        spread = np.sqrt(np.maximum(2 * input_memory @ memory - 1, 1))
        crossed = fft.irfft(error * inputs.conj())[:, : lags + 1] * np.sqrt(given[0].sum() / count)
        against = [_judge(r, chance * s, 0) for r, s in zip(crossed, spread, strict=True)]
        tests.append(ResidualTests(_judge(own, chance, 1), against, int(pairs[0])))
    return tests


def _spectra(recordings: Sequence[Array], lags: int) -> tuple[Array, Array]:
    """Transform each channel at zero mean and unit energy, with silence between recordings.

    The second result marks each channel's known samples.
    """
    silence = np.full((4 * lags, recordings[0].shape[1]), np.nan)
    joined = np.vstack([part for each in recordings for part in (each[:_TESTED], silence)])
    channels = np.ma.masked_invalid(joined[:_TESTED].T)
    centred = (channels - channels.mean(axis=1, keepdims=True)).filled(0.0)
    centred /= np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-300)
    length = 2 * fft.next_fast_len(centred.shape[1] // 2 + 2 * lags + 1, real=True)
    return fft.rfft(centred, length), ~np.ma.getmaskarray(channels)


def _judge(values: Array, bound: float, first: int) -> Correlation:
    sizes = np.abs(values[first:][np.isfinite(values[first:])])
    passed = bool(np.mean(sizes > bound) <= 0.1) if len(sizes) else None
    return Correlation(values, float(bound), passed)
