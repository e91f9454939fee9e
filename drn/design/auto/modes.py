"""A linear model of many resonances, by vector fitting in the time domain.

Inputs and outputs pass through a bank of filters with trial poles. Each output is regressed on the
filtered inputs and on its own filtered past, with weights for the latter that all outputs share.
Feeding that past back moves the poles towards the plant's. Unlike a regression on a few past
samples, this tells close modes apart at any sampling rate.
"""

import numpy as np

from drn.compiled import Array
from drn.design.auto.arx import balanced, response, ridged, truncated
from drn.design.auto.data import Data
from drn.design.auto.error import pole_limit
from drn.design.auto.scores import EXACT, independent_samples
from drn.networks.statespace import StateSpace

_MOST_POLES = 48
_MOVES = 8
_LIGHT_DAMPING = 0.2


def rings(network: StateSpace) -> bool:
    """Whether a linear model has a lightly damped mode."""
    poles = np.linalg.eigvals(network.A)
    rates = np.log(poles[poles.imag > 0])
    return bool((-rates.real < _LIGHT_DAMPING * rates.imag).any())


def most_poles(data: Data) -> int:
    """How many poles the samples can pin down, each with a weight for every input and run."""
    pairs = int(_known(data).sum()) // (6 * (data.u.shape[1] + len(data.runs)))
    return min(2 * pairs, _MOST_POLES)


def modal_cost(data: Data) -> float:
    """The work of one `modal_model`, in the units of `Recipe.cost`."""
    return 5e-8 * _MOVES * most_poles(data) * (data.u.size + data.y.size + 500 * len(data.runs))


def modal_order(data: Data) -> tuple[int, float]:
    """The order that Schwarz's criterion picks, and the error that such a model can reach."""
    full, errors = _rich_fit(data)
    noise, samples = errors.std(axis=0) + EXACT, independent_samples(errors)
    whole, orders = response(full, data), range(2, most_poles(data) + 1, 2)
    price = (full.inputs + full.outputs) * np.log(samples + 1) / samples

    def regret(order: int) -> float:
        lost = response(truncated(full, order, data), data) - whole
        return np.sum(lost.var(axis=0) / noise**2) + price * order

    return min(orders, key=regret), float(noise.mean())


def modal_model(data: Data, order: int) -> StateSpace:
    """A model with so many poles, `balanced` and ready to be cut down. It has no offsets yet."""
    poles = np.linalg.eigvals(truncated(_rich_fit(data)[0], order, data).A)
    return _fit(poles, data, _MOVES // 2)[0]


def _known(data: Data) -> Array:
    return np.isfinite(data.y).all(axis=1)


def _rich_fit(data: Data) -> tuple[StateSpace, Array]:
    """The fit from more poles than needed, spread over the band that the outputs fill."""
    power = (np.abs(np.fft.rfft(np.nan_to_num(data.y), axis=0)) ** 2).sum(axis=1).cumsum()
    band, pairs = np.pi * np.mean(power < 0.99 * power[-1]) + 0.01, most_poles(data) // 2
    return _fit(np.exp(band / pairs * (1j * (np.arange(pairs) + 0.5) - 0.3)), data, _MOVES)


def _fit(poles: Array, data: Data, moves: int) -> tuple[StateSpace, Array]:
    """The model after so many moves of the poles, and its errors where all is measured."""
    (m, p), known, y = (data.u.shape[1], data.y.shape[1]), _known(data), np.nan_to_num(data.y)
    noise = np.full(p, 0.01)
    for move in range(moves + 1):
        bank = _bank(poles, data)
        table = np.column_stack([_filtered(bank, data.u, data), data.u, np.ones(len(y)), y])
        x, wanted = np.split(_settled(bank, table, data), [-p], axis=1)
        seen = x[known]
        gram = ridged(seen.T @ seen, bank.states * np.mean(noise**2))
        weights = np.linalg.solve(gram, seen.T @ wanted[known])
        errors = wanted - x @ weights
        if move < moves:
            noise = errors[known].std(axis=0) + EXACT
            filled = y - errors * ~known[:, None]  # the fit stands in for missing outputs
            past = _settled(bank, _filtered(bank, filled, data), data)[known]
            past -= seen @ np.linalg.solve(gram, seen.T @ past)
            past = (past.reshape(len(past), p, -1) / noise[:, None]).reshape(-1, bank.states)
            cross = past.T @ (errors[known] / noise).ravel()
            feedback = np.linalg.solve(ridged(past.T @ past), cross)
            poles = np.linalg.eigvals(bank.A + bank.B * feedback)
    C, D, _ = np.split(weights.T, [-m - 1, -1], axis=1)
    A, B = (np.kron(np.eye(m), each) for each in (bank.A, bank.B))
    return balanced(StateSpace.of(len(A), m, p, 0, A=A, B=B, C=C, D=D), data), errors[known]


def _bank(poles: Array, data: Data) -> StateSpace:
    """Filters of one signal. A pole above the real axis stands for a pair; none stays unstable."""
    kept = poles[poles.imag >= 0]
    size = np.abs(kept) + 1e-12
    kept = kept * np.minimum(np.minimum(size, 1 / size), pole_limit(data) ** 4) / size
    each = np.repeat(kept, np.where(kept.imag > 0, 2, 1))
    turns = np.where(np.cumsum(each.imag > 0) % 2, each.imag, 0.0)[:-1]
    A = np.diag(each.real) + np.diag(turns, 1) - np.diag(turns, -1)
    B = np.sqrt(1 - np.abs(each) ** 2) * np.r_[True, turns == 0]
    return StateSpace.of(len(A), 1, 0, 0, A=A, B=B[:, None])


def _filtered(bank: StateSpace, signals: Array, data: Data) -> Array:
    """A column for each signal and each of the bank's states."""
    x = np.zeros((*signals.shape, bank.states))
    for run in data.runs:
        for j, signal in enumerate(signals[run].T):
            x[run, j] = bank.trajectory(signal[:, None])[:-1]
    return x.reshape(len(x), -1)


def _settled(bank: StateSpace, table: Array, data: Data) -> Array:
    """The columns, less what a start state for each run can explain of their measured rows."""
    free, known, table = bank.trajectory(np.eye(data.longest, 1))[1:], _known(data), table.copy()
    for run in data.runs:
        modes = free[: run.stop - run.start]
        seen, rows = modes[known[run]], table[run][known[run]]
        table[run] -= modes @ np.linalg.solve(ridged(seen.T @ seen), seen.T @ rows)
    return table
