"""Judging networks on inputs that are like the recorded ones, but in another order."""

from typing import NamedTuple

import numpy as np

from drn.compiled import Array
from drn.design.auto.data import Data
from drn.networks.statespace import Packed, StateSpace
from drn.part import delayed

_STRETCH = 1.2
_SHORT = 500  # samples


class Probe(NamedTuple):
    """The recorded input with its pieces shuffled, and the range that a response has to keep to."""

    u: Array
    middle: Array | float = 0.0
    reach: Array | float = np.inf
    leeway: float = 1.0  # the largest RMS distance, in standard units, from ...
    expected: Array | None = None  # ... this response
    recorded: float = np.inf  # how many samples it was made from

    @classmethod
    def of(cls, data: Data, rng: np.random.Generator) -> "Probe":
        """Two shuffles of the input, the second a little larger than the recorded one.

        A short record is cut into fewer pieces, which keeps its slow moves.
        """
        count = int(np.clip(len(data.u) // 30, 3, 16))
        pieces = np.array_split(data.u, count)
        passes = [np.concatenate([pieces[i] for i in rng.permutation(count)]) for _ in range(2)]
        u = np.vstack([passes[0][:10_000], _STRETCH * passes[1][:10_000]])
        return cls(u, recorded=len(data.u))

    @property
    def shortness(self) -> float:
        """0 unless the record is short, and rising to 1 as it shrinks to nothing."""
        return max(1 - self.recorded / _SHORT, 0.0)

    def bounded(self, data: Data, linear: StateSpace, error: float) -> "Probe":
        """With the range of the data and of a linear model, and as much again on either side.

        Stable poles and bounded hidden units already bound the output, but not usefully. The linear
        model's `error` measures all that hidden units can add, and so sets the leeway.
        """
        seen = np.vstack([data.y, linear.simulate(self.u, np.zeros(linear.states))])
        low, high = np.nanmin(seen, axis=0), np.nanmax(seen, axis=0)
        return Probe(self.u, (low + high) / 2, 1.5 * (high - low), 3 * error)

    def near(self, network: StateSpace) -> "Probe":
        """For further training, which can open a way into a false steady state.

        A linear model can also gain slow modes that cancel on the recorded input and on no other.
        """
        return self._replace(expected=network.simulate(self.u, np.zeros(network.states)))

    def passes(self, network: Packed, states: int) -> bool:
        """Whether the network stays in range."""
        y = network.run(self.u, np.zeros(states))[0]
        close = self.expected is None or np.mean((y - self.expected) ** 2) <= self.leeway**2
        return bool(close and (np.abs(y - self.middle) <= self.reach).all())

    def disagreement(self, networks: list[StateSpace], delays: tuple[int, ...]) -> float:
        """The standard deviation between the networks' responses, averaged over the outputs."""
        u = delayed(self.u, delays)
        runs = [network.simulate(u, np.zeros(network.states)) for network in networks]
        return float(np.sqrt(np.var(runs, axis=0, ddof=1).mean(axis=0)).mean())
