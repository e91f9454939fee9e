"""Regression on past samples, and the stable linear model that it gives to start from.

Missing outputs are never regressed on the past. Where too few samples have a complete past, the
last known value stands in for a missing one among the regressors.
"""

from dataclasses import replace

import numpy as np

from drn.compiled import Array
from drn.design.auto.data import Data
from drn.design.auto.error import pole_limit
from drn.networks.statespace import StateSpace

MOST_ROWS = 6000


def regressed_rows(data: Data, lags: int, output: int) -> Array:
    """The samples at which one output can be regressed on so many samples before it."""
    known, index = np.isfinite(data.y), np.arange(len(data.y))
    rows = np.flatnonzero(known[:, output] & (index - lags >= data.firsts()))
    gaps = np.concatenate([[0], np.cumsum(~known.all(axis=1))])
    complete = rows[gaps[rows] == gaps[rows - lags]]
    rows = complete if 3 * len(complete) > len(rows) else rows
    return rows[:: (len(rows) // MOST_ROWS) | 1]


def held(data: Data) -> Array:
    """The outputs, with the last measured value for each missing one."""
    index = np.where(np.isfinite(data.y), np.arange(len(data.y))[:, None], 0)
    return np.nan_to_num(np.take_along_axis(data.y, np.maximum.accumulate(index), axis=0))


def bridged(data: Data) -> Array:
    """The outputs, with straight lines between the values of any that is measured now and then.

    It would else look like stairs, and a model of those is too poor a start for training to repair.
    Gaps of over three times the usual one stay open.
    """
    y = data.y.copy()
    for column in (column for run in data.runs for column in y[run].T):
        known = np.flatnonzero(np.isfinite(column))
        gaps = np.diff(known)
        if len(gaps) and (usual := np.median(gaps)) > 1:
            rows = known[0] + np.flatnonzero(np.repeat(gaps <= 3 * usual, gaps))
            column[rows] = np.interp(rows, known, column[known])
    return y


def past_outputs(data: Data, lags: int, output: int) -> tuple[Array, Array]:
    """The `regressed_rows`, and all outputs at lags 1 to `lags`."""
    rows = regressed_rows(data, lags, output)
    past = held(data)[rows[:, None] - np.arange(1, lags + 1)]
    return rows, past.reshape(len(rows), lags * data.y.shape[1])


def past_rows(data: Data, rows: Array, lags: Array) -> Array:
    """Indices of the samples so many steps before each row, but not before its run."""
    return np.maximum(rows[:, None] - lags, data.firsts()[rows, None])


def ridged(gram: Array, extra: float = 0.0) -> Array:
    """Normal matrices with `extra` on the diagonal, and enough more to be solvable."""
    size = gram.shape[-1]
    return gram + (extra + 1e-11 * (np.abs(gram).max(initial=0) + 1)) * np.eye(size)


def arx(data: Data, lags: int) -> StateSpace:
    """y(k) = Σ a_i y(k-i) + Σ b_i u(k-i) by ridge regression, in observer form and made stable."""
    m, p = data.u.shape[1], data.y.shape[1]
    solutions, last_rows = [], None
    for output in range(p):
        rows, past = past_outputs(data, lags, output)
        if last_rows is None or not np.array_equal(rows, last_rows):
            inputs = data.u[past_rows(data, rows, np.arange(lags + 1))]
            x = np.hstack(
                [past, inputs.reshape(len(rows), (lags + 1) * m), np.ones((len(rows), 1))]
            )
            gram, last_rows = x.T @ x, rows
        target = data.y[rows, output]
        misfit = x @ np.linalg.solve(ridged(gram), x.T @ target) - target
        noise = misfit @ misfit / max(len(rows) - len(gram), 1)
        solutions.append(np.linalg.solve(ridged(gram, lags * noise), x.T @ target))
    a, b, _ = np.split(np.array(solutions).T, [lags * p, -1])
    a = a.reshape(lags, p, p).transpose(0, 2, 1).reshape(lags * p, p)
    b = b.reshape(lags + 1, m, p).transpose(0, 2, 1).reshape((lags + 1) * p, m)
    A = np.eye(lags * p, k=p)
    A[:, :p] = a
    B, C = b[p:] + a @ b[:p], np.eye(p, lags * p)
    return StateSpace.of(lags * p, m, p, 0, A=stable(A, data), B=B, C=C, D=b[:p])


def stable(A: Array, data: Data) -> Array:
    """A, shrunk if need be so that no mode outlasts half a run."""
    return A / max(radius(A) / (1 - 2 / max(data.longest, 4)), 1.0)


def radius(A: Array) -> float:
    """The largest modulus of an eigenvalue."""
    return float(np.abs(np.linalg.eigvals(A)).max(initial=0.0))


def longest_lag(data: Data) -> int:
    """How far back a regression on so much data can afford to look."""
    m, p = data.u.shape[1], data.y.shape[1]
    known = np.isfinite(data.y).sum() // p
    return max(min(known // (8 * (m + p)), data.longest // 4, 30, 160 // (m + p)), 2)


def balanced(full: StateSpace, data: Data) -> StateSpace:
    """The same linear model, with its states sorted by how much they add to the outputs.

    This is a balanced realisation in which the states' covariance under the recorded input takes
    the place of the controllability Gramian. The states have unit variance.
    """
    x = np.vstack([full.trajectory(data.u[run][: 2 * MOST_ROWS]) for run in data.runs])
    variances, axes = np.linalg.eigh(x.T @ x / len(x))
    spread = axes * np.sqrt(np.maximum(variances, 1e-12 * variances.max() + 1e-20))
    seen, power = full.C.T @ full.C, full.A
    for _ in range(int(np.log2(data.longest))):  # the observability Gramian, by doubling
        seen, power = seen + power.T @ seen @ power, power @ power
    basis = spread @ np.linalg.eigh(spread.T @ seen @ spread)[1][:, ::-1]
    return transformed(full, np.linalg.inv(basis), basis, np.zeros(full.states))


def response(network: StateSpace, data: Data) -> Array:
    """The outputs from the network's default start, run after run."""
    return np.concatenate([network.simulate(data.u[run]) for run in data.runs])


def transformed(network: StateSpace, forth: Array, back: Array, centre: Array) -> StateSpace:
    """The same network in the states `forth @ (x - centre)`; `back` is the inverse of `forth`."""
    net = network
    return replace(
        net,
        **{name: forth @ getattr(net, name) for name in ("B", "Vx", "K")},
        **{name: getattr(net, name) @ back for name in ("C", "Wx")},
        A=forth @ net.A @ back,
        bx=forth @ (net.bx + net.A @ centre - centre),
        by=net.by + net.C @ centre,
        bh=net.bh + net.Wx @ centre,
        x0=forth @ (net.x0 - centre),
    )


def truncated(full: StateSpace, order: int, data: Data) -> StateSpace:
    """The first states of a linear model, with poles near the data's `pole_limit` drawn in."""
    A, limit = full.A[:order, :order], pole_limit(data) ** 4
    if radius(A) > limit:
        poles, modes = np.linalg.eig(A)
        poles = poles * np.minimum(1.0, (limit / np.maximum(np.abs(poles), 1e-9)) ** 2)
        A = (modes * poles @ np.linalg.pinv(modes)).real
        A = A / max(radius(A) / limit, 1.0)
    parts = {"A": A, "B": full.B[:order], "C": full.C[:, :order], "D": full.D}
    return StateSpace.of(len(A), full.inputs, full.outputs, 0, **parts)
