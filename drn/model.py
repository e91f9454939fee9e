"""A fitted model: networks in standard units, and all that is needed to run them on a plant's data.

    v_j(k) = (u_j(max(k - delays_j, 0)) - u_offset_j) / u_scale_j
    y(k)   = clip(y_offset + y_scale * combine(each member's output for v), *output_limits)

So each delay line starts full of its input's first sample, unless `y_init` tells otherwise. For
each output and sample, `combine` sorts the members' values, leaves out the `trim` lowest and the
`trim` highest, and takes the mean.
"""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from drn.compiled import Array, kernel, thread_count
from drn.networks import lanes
from drn.networks.layers import padded, zeros
from drn.networks.statespace import StateSpace
from drn.networks.statespace_start import NONE_UNKNOWN, likeliest_start, unknown_inputs, unsaturated

_BLOCK = 30_000  # samples simulated at a time, so that the members' outputs stay in the cache
_COLUMNS = 16  # sorted side by side


class Candidate(NamedTuple):
    """One structure that the designer tried."""

    structure: str
    error: float | None  # held-out RMSE over the outputs' standard deviation; None if it failed
    fate: str


@dataclass(frozen=True)
class Validation:
    """Free-run RMSE on held-out data, for each output in its own units."""

    rmse: list[float]
    mean_rmse: list[float]  # of the training data's mean
    linear_rmse: list[float]  # of the best linear model
    samples: int  # how many samples were held out
    candidates: list[Candidate] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class Model:
    """What `drn.fit` returns. The equations are at the top of this module."""

    members: tuple[StateSpace, ...]
    trim: int
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    u_offset: Array
    u_scale: Array
    y_offset: Array
    y_scale: Array
    delays: tuple[int, ...]  # in samples, one for each input
    input_range: Array  # 2 × inputs: the lowest and the highest value in training
    output_limits: Array  # 2 × outputs: where a sensor saturates; -inf and inf if it does not
    method: str
    validation: Validation
    sample_time: float | None = None

    @property
    def weights(self) -> int:
        """The number of weights in all members."""
        return sum(member.weights for member in self.members)

    def describe(self) -> str:
        """The structure, in one line."""
        drifts = [int(member.drifting.sum()) for member in self.members]
        states = _count([int((~member.drifting).sum()) for member in self.members], "state")
        hidden = _count([member.hidden for member in self.members], "hidden unit")
        if any(member.hidden for member in self.members):
            kind = "network" if len(self.members) == 1 else f"mean of {len(self.members)} networks"
            parts = [f"{kind} with {states} and {hidden}"]
        elif len(self.members) == 1:
            parts = [f"linear model with {states}"]
        else:
            parts = [f"mean of {len(self.members)} linear models with {states}"]
        parts += [_count(drifts, "drift state")] * any(drifts)
        late = zip(self.inputs, self.delays, strict=True)
        parts += [f"{name} delayed by {_count([delay], 'sample')}" for name, delay in late if delay]
        return ", ".join([*parts, _count([self.weights], "weight")])

    def simulate(self, u: Any, y_init: Any = None) -> Array:
        """Run free, and return samples × outputs with one row for each row of `u`.

        `y_init` holds the measured outputs for the first few rows of `u`. It only sets the start
        state, delay lines included, and may have gaps (NaN). A DataFrame's columns go by name.
        """
        u = named_columns(u, self.inputs, "u")
        measured = self._measured(u, y_init)
        rows = min(max(self.delays), len(u), _BLOCK)
        unknown = unknown_inputs(self.delays, len(measured), rows)
        states = self._starts(u, measured, unknown)
        y = np.empty((len(u), len(self.outputs)))

        def advance(member: int, block: Array) -> Array:
            network = self.members[member]
            x, weights = np.split(states[member], [network.states])
            if len(weights):  # of the inputs from before the run, so in the first block only
                block = block.copy()
                block[:rows] += np.tensordot(weights, unknown, 1)
            outputs, last = network.packed.run(block, x)
            states[member] = last[0, : network.states]
            return outputs

        with ThreadPoolExecutor(thread_count()) as pool:
            each: Any = pool.map if len(u) > _BLOCK else map  # threads cost more than a short run
            for first in range(0, len(u), _BLOCK):
                v = self._network_inputs(u, first, first + _BLOCK)
                runs = each(advance, range(len(states)), repeat(v))
                block = self.y_offset + self.y_scale * combine(list(runs), self.trim)
                y[first : first + _BLOCK] = np.clip(block, *self.output_limits)
        return y

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON, atomically. `drn.load` reads it back exactly."""
        from drn.storage import save

        save(self, path)

    def linearize(self, u: Any = None, y: Any = None) -> Any:
        """A discrete `scipy.signal.StateSpace` for deviations from an operating point.

        The point is the steady state under constant inputs `u`, by default their training mean.
        Give the outputs `y` too if the inputs do not fix them, as for an integrating plant.
        """
        from drn.analysis import linearize

        return linearize(self, u, y)

    def network_inputs(self, u: Any) -> Array:
        """The inputs as the members see them: delayed, and in standard units."""
        values = named_columns(u, self.inputs, "u")
        return self._network_inputs(values, 0, len(values))

    def _network_inputs(self, u: Array, first: int, stop: int) -> Array:
        """Some of those rows. On a long record, fresh memory for all costs more than the run."""
        lead = min(first, max(self.delays))
        values = u[first - lead : stop]
        if not np.isfinite(values).all():
            row, column = np.argwhere(~np.isfinite(values))[0] + (first - lead, 0)
            raise ValueError(f"input {self.inputs[column]!r} is not a finite number in row {row}")
        return delayed((values - self.u_offset) / self.u_scale, self.delays)[lead:]

    def start_states(self, u: Any, y_init: Any = None) -> list[Array]:
        """Each member's likeliest state, if the inputs rested at their first row before."""
        u = named_columns(u, self.inputs, "u")
        return self._starts(u, self._measured(u, y_init), NONE_UNKNOWN)

    def _measured(self, u: Array, y_init: Any) -> Array:
        """`y_init` in standard units."""
        if y_init is None or np.size(y_init) == 0:
            return np.empty((0, len(self.outputs)))
        if np.ndim(y_init) < 2 and np.size(y_init) == len(self.outputs):
            y_init = np.reshape(np.asarray(y_init), (1, -1))  # a single sample
        y = unsaturated(named_columns(y_init, self.outputs, "y_init"), self.output_limits)
        if len(y) > len(u):
            raise ValueError(f"y_init has {len(y)} rows, but u has only {len(u)}")
        return (y - self.y_offset) / self.y_scale

    def _starts(self, u: Array, measured: Array, unknown: Array) -> list[Array]:
        v = self._network_inputs(u, 0, len(measured))
        noise = np.maximum(np.array(self.validation.rmse) / self.y_scale, 1e-6)
        return [likeliest_start(member, v, measured, noise, unknown) for member in self.members]


def load(path: str | os.PathLike[str]) -> Model:
    """Read a model that `Model.save` wrote. A damaged or newer file raises a `ValueError`."""
    from drn import storage

    return storage.load(path)


def combine(outputs: Sequence[Array], trim: int) -> Array:
    """The mean of the members' outputs, without the `trim` lowest and highest at each sample."""
    size = np.size(outputs[0])
    table = zeros(len(outputs), padded(size, _COLUMNS))
    np.stack([np.ravel(each) for each in outputs], out=table[:, :size])
    if trim:
        _sort_columns(table)
    return table[trim : len(table) - trim, :size].mean(axis=0).reshape(np.shape(outputs[0]))


@kernel
def _sort_columns(table: Array) -> None:
    """An insertion sort of many short columns side by side, several times as fast as `np.sort`."""
    row = table.shape[1]
    for first in range(0, row, _COLUMNS):
        for i in range(1, len(table)):
            value = lanes.load_like(table, i * row + first, lanes.blank(_COLUMNS))
            for j in range(i, 0, -1):
                above = lanes.load_like(table, (j - 1) * row + first, value)
                lanes.store(table, j * row + first, lanes.at_least(value, above))
                value = lanes.at_most(above, value)
            lanes.store(table, first, value)


def delayed(u: Array, delays: Sequence[int]) -> Array:
    """Each column late by its own number of samples, with its first value before that."""
    if not any(delays):
        return u
    late = np.empty(u.shape)
    for j, delay in enumerate(delays):
        late[:delay, j] = u[:1, j]
        late[delay:, j] = u[: max(len(u) - delay, 0), j]
    return late


def as_table(data: Any, what: str) -> Array:
    """Samples × channels as floats, from an array, a list, a Series or a DataFrame."""
    try:
        if np.iscomplexobj(data):
            raise TypeError("it holds complex values")
        if hasattr(data, "iloc"):
            data = data.to_numpy(dtype=float, na_value=np.nan)
        values: Array = np.ma.filled(np.ma.asarray(data, dtype=float), np.nan)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{what} must be a table of real numbers: {error}") from None
    if values.ndim not in (1, 2):
        raise ValueError(f"{what} must be samples × channels, but has shape {values.shape}")
    return np.ascontiguousarray(values[:, None] if values.ndim == 1 else values)


def default_names(letter: str, count: int) -> tuple[str, ...]:
    """The names of channels that come without any: u1, u2 and so on."""
    return tuple(f"{letter}{i + 1}" for i in range(count))


def named_columns(data: Any, names: tuple[str, ...], what: str) -> Array:
    """The named columns of a DataFrame, or all columns of anything else."""
    if hasattr(data, "columns"):
        present = [str(column) for column in data.columns]
        missing = [name for name in names if name not in present]
        if not missing:
            data = data.iloc[:, [present.index(name) for name in names]]
        elif names != default_names(what[0], len(names)):
            raise ValueError(f"{what} has no column {missing[0]!r}; it has {present}")
    values = as_table(data, what)
    if values.shape[1] != len(names):
        wanted = f"{_count([len(names)], 'column')} ({', '.join(names)})"
        raise ValueError(f"{what} must have {wanted}, but has shape {values.shape}")
    return values


def _count(numbers: list[int], noun: str) -> str:
    low, high = min(numbers), max(numbers)
    return f"{low}{'' if low == high else f' to {high}'} {noun}{'' if low == high == 1 else 's'}"
