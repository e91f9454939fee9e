"""What the papers' designers share: scaled data, gradient training, and the account of a run."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from drn.compiled import Array
from drn.networks.recurrent import Architecture, Network, samples
from drn.networks.recurrent_kernels import Samples
from drn.optimisers.driver import Rules, solve
from drn.optimisers.objective import Stop
from drn.records.record import Record


class RangeScaling(NamedTuple):
    """Maps the training range of each channel onto [0.1, 0.9], within a logistic unit's reach."""

    offset: Array
    scale: Array

    @classmethod
    def of(cls, parts: list[Array]) -> "RangeScaling":
        """The scaling for these recordings. A constant channel becomes 0.1."""
        values = np.concatenate(parts)
        low, high = np.nanmin(values, axis=0), np.nanmax(values, axis=0)
        scale = np.where(high > low, high - low, 1.0) / 0.8
        return cls(low - 0.1 * scale, scale)

    def apply(self, values: Array) -> Array:
        """From the plant's units to the network's."""
        return (values - self.offset) / self.scale

    def undo(self, values: Array) -> Array:
        """From the network's units to the plant's."""
        return self.offset + self.scale * values


class Scaled(NamedTuple):
    """Training records as the networks see them."""

    data: Samples
    u: RangeScaling
    y: RangeScaling

    @classmethod
    def of(cls, records: list[Record], window: int) -> "Scaled":
        """Scale the records. Their first `window` samples, while contexts fill, do not count."""
        u, y = RangeScaling.of([r.u for r in records]), RangeScaling.of([r.y for r in records])
        targets = [y.apply(record.y) for record in records]
        for target in targets:
            target[:window] = np.nan
        return cls(samples([u.apply(record.u) for record in records], targets), u, y)

    def simulate(self, network: Network, u: Array) -> Array:
        """A network's free run, in the plant's units."""
        return self.y.undo(network.simulate(self.u.apply(u)))


class Training(NamedTuple):
    """How the weights are trained. Errors are root mean squares on the scaled data."""

    goal: float = 0.01
    cap: int = 300_000  # gradient iterations in a whole design run
    budget: float = np.inf  # evaluations in a whole design run
    optimiser: str = "osbp"
    options: Mapping[str, Any] = {}
    through_time: bool = True
    start_hidden: tuple[int, ...] = (5, 6, 7, 8)
    most_hidden: int = 16
    compiled: bool = True  # OSBP's loop; the other optimisers' runs are too short to repay that


@dataclass
class Run:
    """One design run: its data, its rules, and what it has spent and reached so far."""

    architecture: Architecture
    data: Samples
    training: Training
    rng: np.random.Generator
    report: Callable[[float, str], None] = lambda share, stage: None  # the share of the budget
    generations: int = 0
    iterations: int = 0
    work: float = 0.0
    error: float = np.inf
    best: tuple[float, Network] | None = None
    history: list[Array] = field(default_factory=list)  # rows of work, error, units and gains

    @property
    def exhausted(self) -> bool:
        """Whether the cap or the budget leaves no room for another iteration."""
        return self.iterations >= self.training.cap or self.work + 2 > self.training.budget

    def errors(self, weights: Array, hidden: Array, gains: Array) -> Array:
        """The mean squared errors of a population, at one evaluation each."""
        self.report(self.work / self.training.budget, "evolution")
        self.work += len(hidden)
        return self.architecture.errors(weights, hidden, gains, self.data)

    def note(self, network: Network, work: Array, mean_squares: Array) -> None:
        """Add to the history of a structure, which ends with `network` at the lowest error."""
        structure = np.tile([network.hidden, *network.gains], (len(work), 1))
        self.history.append(np.column_stack([work, np.sqrt(mean_squares), structure]))
        self.error = float(np.sqrt(np.nanmin(mean_squares)))
        if self.best is None or self.error < self.best[0] or self.error <= self.training.goal:
            self.best = (self.error, network)

    def train(self, network: Network, iterations: float = np.inf) -> tuple[Network, Stop]:
        """Train the weights until the goal, for at most so many iterations."""
        how = self.training
        self.report(self.work / how.budget, "training")
        left = min(iterations, how.cap - self.iterations)
        result = solve(
            network.error(self.data, how.through_time),
            network.weights,
            how.optimiser,
            Rules(left, goal=how.goal**2 / 2, budget=how.budget - self.work),
            differences="none" if how.through_time else "slopes",
            compiled=how.compiled and how.optimiser == "osbp" and how.through_time,
            **how.options,
        )
        network = network._replace(weights=result.x)
        if np.isfinite(result.f):
            result.trace[-1, 1] = result.f
            self.note(network, self.work + result.trace[:, 0], 2 * result.trace[:, 1])
        self.iterations += result.iterations
        self.work = how.budget if result.stop == Stop.BUDGET else self.work + result.work
        return network, result.stop

    def outcome(self) -> tuple[float, Network]:
        """The last network that met the goal, or else the best of the run, after its error."""
        if self.best is None:
            raise ValueError("the budget does not allow a single evaluation")
        return self.best
