"""A part of a model: networks in standard units that give the same outputs from the same inputs.

    v_j(k) = u_j(max(k - delays_j, 0))
    y(k)   = combine(each member's output for v)

So each delay line starts full of its input's first sample, unless measured outputs tell otherwise.
For each output and sample, `combine` sorts the members' values, leaves out the `trim` lowest and
the `trim` highest, and takes the mean.
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from drn.compiled import Array, kernel
from drn.networks import lanes
from drn.networks.layers import padded, zeros
from drn.networks.statespace import StateSpace
from drn.networks.statespace_start import NONE_UNKNOWN, likeliest_start, unknown_inputs

_COLUMNS = 16  # sorted side by side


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
        self, u: Array, measured: Array, noise: Array, unknown: Array = NONE_UNKNOWN
    ) -> list[Array]:
        """Each member's `likeliest_start`, given the first inputs and outputs of a run."""
        v = delayed(u, self.delays)
        return [likeliest_start(member, v, measured, noise, unknown) for member in self.members]


class Run:
    """A part's free run from its likeliest starts, which advances a block of samples at a time."""

    def __init__(self, part: Part, u: Array, measured: Array, noise: Array, block: int) -> None:
        """`u` holds the inputs of the `measured` rows, and `block` is the first block's length."""
        self.part, rows = part, min(max(part.delays), block)
        self._unknown = unknown_inputs(part.delays, len(measured), rows)
        self._states = part.starts(u, measured, noise, self._unknown)

    def advance(self, u: Array, past: int, each: Callable[..., Any]) -> Iterable[Array]:
        """Each member's outputs for `u` after its `past` rows. `each` is `map` or a pool's."""
        v = delayed(u, self.part.delays)[past:]
        outputs: Iterable[Array] = each(self._advance, range(len(self._states)), repeat(v))
        return outputs

    def _advance(self, member: int, v: Array) -> Array:
        network = self.part.members[member]
        x, weights = np.split(self._states[member], [network.states])
        if len(weights):  # of the inputs from before the run, so in the first block only
            before = np.tensordot(weights, self._unknown, 1)
            v = np.concatenate([v[: len(before)] + before, v[len(before) :]])
        outputs, last = network.packed.run(v, x)
        self._states[member] = last[0, : network.states]
        return outputs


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
