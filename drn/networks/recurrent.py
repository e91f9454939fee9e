"""HDRN and IO-DRN (Shi et al., section 2): simulate, differentiate, and add, drop or merge units.

The equations and the order of the weights are in `drn.networks.recurrent_kernels`.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from drn.compiled import Array, compiled_for, with_methods
from drn.networks.layers import padded
from drn.networks.recurrent_derivatives import Setting, Workspace, error_kernel, sensitivities
from drn.networks.recurrent_kernels import (
    Form,
    Samples,
    population_squares,
    unit_lanes,
    widths,
)
from drn.networks.recurrent_units import append, delete, weight_count

GAINS = {"hdrn": ("alpha",), "iodrn": ("beta", "gamma")}
_MOST_LONE = 16  # hidden units, which all advance together; with more, a backward pass is quicker


def samples(us: list[Array], ts: list[Array]) -> Samples:
    """Join recordings of inputs and targets. Contexts restart in each; NaN targets do not count."""
    u, t = np.concatenate(us), np.concatenate(ts)
    starts = np.concatenate([np.arange(len(part)) == 0 for part in us])
    previous = np.where(starts[:, None], 0.0, np.roll(u, 1, axis=0))
    parts = (np.column_stack([u, np.ones(len(u)), previous]), np.nan_to_num(t), ~np.isnan(t))
    feed, targets, counts = (np.zeros((len(u), padded(part.shape[1]))) for part in parts)
    for wide, part in zip((feed, targets, counts), parts, strict=True):
        wide[:, : part.shape[1]] = part
    return Samples(feed, targets, counts, starts, u.shape[1], t.shape[1])


@with_methods
class FreeRunError(NamedTuple):
    """Half the mean squared free-run error of one structure, as a problem for the optimisers."""

    half_squares: Any  # the kernel
    setting: Setting
    samples: float
    costs: tuple[float, float]

    def value(self, w: Array) -> float:
        """The error. The signals of its free run stay in the workspace until the next call."""
        return self.half_squares(self.setting, w, np.empty(0)) / self.samples

    def gradient(self, w: Array) -> tuple[float, Array]:
        """The error and its gradient."""
        g = np.empty(len(w))
        return self.half_squares(self.setting, w, g) / self.samples, g / self.samples

    def residuals(self, w: Array) -> Array:
        """y - t, with zero where the target does not count. For Python callers only."""
        self.value(w)
        data, y = self.setting.data, self.setting.space.signals[-1]
        return ((y[: len(data.feed)] - data.targets) * data.counts)[:, : data.p].ravel()

    def linearise(self, w: Array) -> tuple[Array, Array]:
        """The residuals and their transposed Jacobian. For Python callers only."""
        return self.residuals(w), sensitivities(self.setting, w)[:, : len(w)].T


class Architecture(NamedTuple):
    """A kind of network for given numbers of inputs and outputs, of any hidden size."""

    kind: str
    inputs: int
    outputs: int
    thresholds: bool = True

    @property
    def form(self) -> Form:
        """The same, as the kernels want it."""
        if self.kind not in GAINS:
            raise ValueError(f"unknown network {self.kind!r}; choose from {', '.join(GAINS)}")
        return Form(self.kind == "iodrn", float(self.thresholds))

    def widths(self, hidden: int) -> tuple[int, int]:
        """How many weights a unit has from the fed-back contexts c, and from z."""
        return widths(self.kind == "iodrn", self.inputs, hidden, self.outputs)

    @cache  # noqa: B019  (there are only a few architectures)
    def size(self, hidden: int) -> int:
        """The number of weights and thresholds."""
        return weight_count(self.kind == "iodrn", self.inputs, hidden, self.outputs)

    def split(self, w: Array, hidden: int) -> tuple[Array, Array]:
        """Views of the weights: a row [Wc, Wz, W3] for each hidden unit, and the thresholds b."""
        end = self.size(hidden)
        return w[: end - self.outputs].reshape(hidden, -1), w[end - self.outputs : end]

    def add_units(
        self, weights: Array, hidden: Array, rows: Array, rng: np.random.Generator
    ) -> None:
        """Append a unit to some networks of a population, one a row.

        Every weight to or from the unit, or its context, is uniform in [-1, 1].
        """
        counts = [self.size(q + 1) for q in hidden[rows].tolist()]
        if max(counts, default=0) > weights.shape[1]:
            raise ValueError("the rows have no room for another unit")
        fresh = rng.uniform(-1, 1, sum(counts))
        append(self.kind == "iodrn", self.inputs, self.outputs, weights, hidden, rows, fresh)

    def drop_units(self, weights: Array, hidden: Array, rows: Array, units: Array) -> None:
        """Remove a unit from each of some networks, with its context in HDRN."""
        delete(self.kind == "iodrn", self.inputs, self.outputs, weights, hidden, rows, units)

    def errors(self, weights: Array, hidden: Array, gains: Array, data: Samples) -> Array:
        """The mean squared free-run error of each member of a population, one a row."""
        order, squares = hidden.argsort(), np.empty(len(hidden))
        members = weights[order, : self.size(hidden.max())], hidden[order], gains[order]
        squares[order] = population_squares(self.form, *members, data)
        return squares / data.counts.sum()


class Network(NamedTuple):
    """One HDRN or IO-DRN. Its `gains` are those that `GAINS` names. HDRN at gain 0 is Elman."""

    architecture: Architecture
    hidden: int
    gains: Array
    weights: Array

    def error(self, data: Samples, through_time: bool = True) -> FreeRunError:
        """The problem of training the weights.

        Work is counted in passes over the record: one forward, one backward for a gradient, and
        one for each weight for a Jacobian.
        """
        if (data.r, data.p) != self.architecture[1:3]:
            raise ValueError("the data and the network differ in their inputs or outputs")
        if len(self.weights) != self.architecture.size(self.hidden):
            raise ValueError(f"the network needs {self.architecture.size(self.hidden)} weights")
        hidden, gains = np.array([self.hidden]), np.array([self.gains], dtype=float)
        form, vector = self.architecture.form, np.empty(0)
        space = Workspace.of(form, self.hidden, data)
        setting = Setting(form, hidden, gains, data, space, through_time)
        units = unit_lanes(self.hidden)
        lone = form.iodrn and data.p == 1 and self.hidden <= _MOST_LONE
        half_squares = error_kernel(form.iodrn, lone, units)
        compiled_for(half_squares, setting, vector, vector)
        costs = (2.0, 1.0 + len(self.weights))
        return FreeRunError(half_squares, setting, data.counts.sum(), costs)

    def activity(self, data: Samples) -> tuple[Array, Array]:
        """The hidden outputs x and the outputs y of a free run."""
        problem = self.error(data)
        problem.value(self.weights)
        _, _, x, y = problem.setting.space.signals
        return x[: len(data.feed), : self.hidden], y[: len(data.feed), : data.p]

    def simulate(self, u: Array) -> Array:
        """The outputs of a free run from zero contexts."""
        return self.activity(samples([u], [np.zeros((len(u), self.architecture.outputs))]))[1]

    def grown(self, rng: np.random.Generator) -> "Network":
        """The network with one more hidden unit."""
        weights = np.resize(self.weights, self.architecture.size(self.hidden + 1))
        self.architecture.add_units(weights[None], np.array([self.hidden]), np.array([0]), rng)
        return self._replace(hidden=self.hidden + 1, weights=weights)

    def folded(self, unit: int, offset: float, slope: float = 0.0, into: int = 0) -> "Network":
        """The network without a unit whose output is about `offset + slope * x[into]`.

        What the unit fed gets that expression instead. Its context in HDRN, which settles at
        1 / (1 - α) times a constant, is replaced in the same way.
        """
        shape, weights = self.architecture, self.weights.copy()
        units, thresholds = shape.split(weights, self.hidden)
        incoming = sum(shape.widths(self.hidden))
        thresholds += offset * units[unit, incoming:]
        units[into, incoming:] += slope * units[unit, incoming:]
        if shape.kind == "hdrn":
            units[:, self.hidden + shape.inputs] += offset / (1 - self.gains[0]) * units[:, unit]
            units[:, into] += slope * units[:, unit]
        shape.drop_units(weights[None], np.array([self.hidden]), np.array([0]), np.array([unit]))
        return self._replace(hidden=self.hidden - 1, weights=weights[: shape.size(self.hidden - 1)])
