"""A part of a model: networks in standard units that give the same outputs from the same inputs.

    v_j(k) = u_j(max(k - delays_j, 0))
    y(k)   = combine(each member's output for v)

So each delay line starts full of its input's first sample, unless measured outputs tell otherwise.
For each output and sample, `combine` sorts the members' values, leaves out the `trim` lowest and
the `trim` highest, and takes the mean.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from drn.compiled import Array, kernel, thread_count
from drn.networks import lanes
from drn.networks.layers import padded, zeros
from drn.networks.statespace import StateSpace
from drn.networks.statespace_start import NONE_UNKNOWN, likeliest_start, unknown_inputs

_BLOCK = 30_000  # samples simulated at a time, so that the members' outputs stay in the cache
_COLUMNS = 16  # sorted side by side

Inputs = Callable[[int, int], Array]  # from a first row and a stop, to those rows of u


class Part(NamedTuple):
    """The equations are at the top of this module."""

    members: tuple[StateSpace, ...]
    trim: int
    delays: tuple[int, ...]  # in samples, one for each input

    @property
    def outputs(self) -> int:
        """The number of outputs."""
        return self.members[0].outputs

    def describe(self, inputs: Sequence[str]) -> str:
        """The structure, given the inputs' names."""
        drifts = [int(member.drifting.sum()) for member in self.members]
        states = counted([int((~member.drifting).sum()) for member in self.members], "state")
        hidden = counted([member.hidden for member in self.members], "hidden unit")
        if any(member.hidden for member in self.members):
            kind = "network" if len(self.members) == 1 else f"mean of {len(self.members)} networks"
            notes = [f"{kind} with {states} and {hidden}"]
        elif len(self.members) == 1:
            notes = [f"linear model with {states}"]
        else:
            notes = [f"mean of {len(self.members)} linear models with {states}"]
        notes += [counted(drifts, "drift state")] * any(drifts)
        late = zip(inputs, self.delays, strict=True)
        notes += [f"{name} delayed by {counted([lag], 'sample')}" for name, lag in late if lag]
        return ", ".join(notes)

    def starts(
        self, u: Inputs, measured: Array, noise: Array, unknown: Array = NONE_UNKNOWN
    ) -> list[Array]:
        """Each member's `likeliest_start`, given the first outputs of a run."""
        v = delayed(u(0, len(measured)), self.delays)
        return [likeliest_start(member, v, measured, noise, unknown) for member in self.members]

    def run(
        self, u: Inputs, samples: int, measured: Array, noise: Array
    ) -> Iterator[tuple[slice, Array]]:
        """Run free from those starts, and yield block after block: its rows and its outputs."""
        rows = min(max(self.delays), samples, _BLOCK)
        unknown = unknown_inputs(self.delays, len(measured), rows)
        states = self.starts(u, measured, noise, unknown)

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
            each: Any = pool.map if samples > _BLOCK else map  # threads cost more than a short run
            for first in range(0, samples, _BLOCK):
                lead = min(first, max(self.delays))
                v = delayed(u(first - lead, first + _BLOCK), self.delays)[lead:]
                runs = each(advance, range(len(states)), repeat(v))
                yield slice(first, first + _BLOCK), combine(list(runs), self.trim)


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


def counted(numbers: list[int], noun: str) -> str:
    """Such as "1 state" or "2 to 5 states"."""
    low, high = min(numbers), max(numbers)
    return f"{low}{'' if low == high else f' to {high}'} {noun}{'' if low == high == 1 else 's'}"
