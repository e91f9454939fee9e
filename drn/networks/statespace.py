"""The state-space network, of which HDRN, IO-DRN and every linear model are special cases.

    h(k)   = tanh(Wx x(k) + Wu u(k) + bh)
    y(k)   = g(C x(k) + D u(k) + Vy h(k) + by)
    x(k+1) = A x(k) + B u(k) + Vx h(k) + K y(k) + bx

g is the identity, or the logistic function if `logistic_output` is set.
"""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from drn.compiled import Array, kernel, shared, short_loops
from drn.networks.lanes import WIDTH, blank, splat, store, total
from drn.networks.layers import logistic, padded, tanh, weighted

# The axes of each array: n states, m inputs, p outputs and q hidden units.
SHAPES = {
    **{"A": "nn", "B": "nm", "Vx": "nq", "K": "np", "bx": "n"},
    **{"C": "pn", "D": "pm", "Vy": "pq", "by": "p"},
    **{"Wx": "qn", "Wu": "qm", "bh": "q", "x0": "n"},
}


class Packed(NamedTuple):
    """A network's weights as the kernels read them: a row for each signal, padded with zeros."""

    hidden: Array  # from [x, u, 1] to the hidden units
    onward: Array  # from [x, u, 1, h] to [next x, y]
    feedback: Array  # K transposed, or no rows if K is zero
    logistic_output: bool
    outputs: int

    def run(self, u: Array, x0: Array, *, trace: bool = False) -> tuple[Array, Array]:
        """The outputs, and the signals [x, u, 1, h, padding].

        With `trace` the signals have a row for each sample, and one more for the final state.
        Without it, they have only that last row.
        """
        u = np.require(u, float, ["C", "W"])
        if u.ndim != 2 or np.ndim(x0) != 1 or len(x0) + u.shape[1] + 1 != len(self.hidden):
            raise ValueError("the inputs or the start state do not have the network's size")
        signals = np.zeros((len(u) + 1 if trace else 2, signal_room(self)))
        signals[0, : len(x0)] = x0
        y = np.empty((len(u), self.outputs))
        advance(self, u, signals, y)
        return y, signals if trace else signals[len(u) % 2, None]


@shared
def signal_room(network: Packed) -> int:
    """How long a row of signals has to be."""
    return max(len(network.hidden) + network.hidden.shape[1], network.onward.shape[1])


@kernel
def advance(network: Packed, u: Array, s: Array, y: Array) -> None:
    """Fill y, from the state in the first row of s.

    The signals [x, u, 1, h] go to a row of s for each sample, or else to two rows in turn.
    """
    short_loops()
    w, m, k, squash, outputs = network
    (samples, inputs), (linear, units), (signals, rows) = u.shape, w.shape, m.shape
    states, mask = linear - inputs - 1, -1 if len(s) > 2 else 1
    for t in range(samples):
        now, then = t & mask, (t + 1) & mask
        at, to = now * s.shape[1], then * s.shape[1]
        for j in range(inputs):
            s[now, states + j] = u[t, j]
        s[now, linear - 1] = 1.0
        for i in range(0, units, WIDTH):
            a = weighted(w, states * units + i, s, at + states, inputs + 1, 1, splat(0.0))
            store(s, at + linear + i, tanh(weighted(w, i, s, at, states, 1, a)))  # x is ready last
        for i in range(0, rows, WIDTH):
            store(s, to + i, weighted(m, i, s, at, signals, 1, splat(0.0)))
        for j in range(outputs):
            y[t, j] = (
                total(logistic(blank(1) + s[then, states + j])) if squash else s[then, states + j]
            )
        for j in range(len(k)):
            for i in range(states):
                s[then, i] += k[j, i] * y[t, j]


@dataclass(frozen=True, eq=False)
class StateSpace:
    """The matrices of the equations above, and a default start state. The arrays are read-only."""

    A: Array
    B: Array
    C: Array
    D: Array
    Wx: Array
    Wu: Array
    Vx: Array
    Vy: Array
    K: Array
    bh: Array
    bx: Array
    by: Array
    x0: Array
    logistic_output: bool = False

    def __post_init__(self) -> None:
        sizes = {"n": len(self.x0), "p": len(self.by), "q": len(self.bh), "m": np.shape(self.D)[-1]}
        for name, axes in SHAPES.items():
            array = np.array(getattr(self, name), dtype=float, order="C")
            shape = tuple(sizes[axis] for axis in axes)
            if array.shape != shape and (array.size or 0 not in shape):
                raise ValueError(f"{name} has shape {array.shape}, but should have {shape}")
            array = array.reshape(shape)
            array.flags.writeable = False
            object.__setattr__(self, name, array)

    @classmethod
    def of(cls, states: int, inputs: int, outputs: int, hidden: int, **given: Any) -> "StateSpace":
        """A network of the stated size, with zeros for all arrays that are not given."""
        sizes = {"n": states, "m": inputs, "p": outputs, "q": hidden}
        zeros = {name: np.zeros([sizes[axis] for axis in axes]) for name, axes in SHAPES.items()}
        return cls(**{**zeros, **given})

    @property
    def states(self) -> int:
        """The number of states."""
        return len(self.x0)

    @property
    def inputs(self) -> int:
        """The number of inputs."""
        return self.D.shape[1]

    @property
    def outputs(self) -> int:
        """The number of outputs."""
        return len(self.by)

    @property
    def hidden(self) -> int:
        """The number of hidden units."""
        return len(self.bh)

    @property
    def weights(self) -> int:
        """The number of weights and thresholds that are not zero."""
        return sum(int(np.count_nonzero(getattr(self, name))) for name in SHAPES if name != "x0")

    @property
    def drifting(self) -> Array:
        """Which states are fed by nothing but themselves, and so only carry their start value."""
        others = self.A - np.diag(self.A.diagonal())
        return np.count_nonzero(np.c_[others, self.B, self.Vx, self.K, self.bx], axis=1) == 0

    @cached_property
    def packed(self) -> Packed:
        """The weights in the kernels' layout."""
        hidden = np.column_stack([self.Wx, self.Wu, self.bh])
        to_state = np.column_stack([self.A, self.B, self.bx, self.Vx])
        to_output = np.column_stack([self.C, self.D, self.by, self.Vy])
        feedback = self.K.T[: self.outputs if self.K.any() else 0].copy()
        onward = _by_signal(np.vstack([to_state, to_output]))
        return Packed(
            _by_signal(hidden), onward, feedback, bool(self.logistic_output), self.outputs
        )

    def simulate(self, u: Array, x0: Array | None = None) -> Array:
        """Run free over samples × inputs `u`, from `x0` or else from the default start state."""
        return self.packed.run(u, self._start(x0))[0]

    def trajectory(self, u: Array, x0: Array | None = None) -> Array:
        """The states of that run: x(0) to x(len(u)), one row each."""
        return self.packed.run(u, self._start(x0), trace=True)[1][:, : self.states]

    def _start(self, x0: Array | None) -> Array:
        if x0 is not None and np.shape(x0) != self.x0.shape:
            raise ValueError(f"the start state must have size {self.states}")
        return self.x0 if x0 is None else x0

    def __eq__(self, other: object) -> bool:
        return isinstance(other, StateSpace) and all(
            np.array_equal(getattr(self, f.name), getattr(other, f.name)) for f in fields(self)
        )


def _by_signal(matrix: Array) -> Array:
    packed = np.zeros((matrix.shape[1], padded(len(matrix))))
    packed[:, : len(matrix)] = matrix.T
    return packed
