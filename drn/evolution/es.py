"""The adaptive evolution strategy of ESBP (Shi et al., section 3.2, steps 2 to 6)."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol

import numpy as np

MOST_GAIN = 0.99  # a context with gain 1 never settles


class Genomes(NamedTuple):
    """Table 1, one row an individual: the gains, the number of units, then the units' weights.

    Genomes differ in length. What a row of `weights` holds beyond its own length means nothing.
    """

    gains: np.ndarray
    hidden: np.ndarray
    weights: np.ndarray

    def pick(self, rows: np.ndarray) -> "Genomes":
        """A copy of some individuals."""
        return Genomes(self.gains[rows], self.hidden[rows], self.weights[rows])


class Species(Protocol):
    """How a genome grows and shrinks."""

    def size(self, hidden: int) -> int:
        """The number of weights for so many units."""

    def add_units(
        self, weights: np.ndarray, hidden: np.ndarray, rows: np.ndarray, rng: np.random.Generator
    ) -> None:
        """Give each of these individuals a new unit, in place."""

    def drop_units(
        self, weights: np.ndarray, hidden: np.ndarray, rows: np.ndarray, units: np.ndarray
    ) -> None:
        """Take one of the `units` from each of these individuals, in place."""


class Generation(NamedTuple):
    """The parents, best first, with their errors and the mean error of the first generation."""

    parents: Genomes
    errors: np.ndarray
    first_mean: float

    def step_share(self) -> float:
        """Step 3: σ falls with the mean error, and stays larger while the parents are alike."""
        mean = self.errors.mean()
        return float(self.errors[0] / mean * np.sqrt(min(mean / self.first_mean, 1.0)))

    def probability(self) -> float:
        """Step 4: Pr, Pa and Pe fall with the mean error, and stay within [0.01, 0.3]."""
        return float(min(max(0.3 * self.errors.mean() / self.first_mean, 0.01), 0.3))


class EvolutionStrategy(NamedTuple):
    """The paper gives μ and λ, and the six stalls in a row. The other settings are readings."""

    parents: int = 10
    offspring: int = 60
    stalls: int = 6
    selection: str = "plus"  # or "comma"
    step: float = 0.5  # the largest σ
    gain_step: float = 0.1
    stall: float = 1e-3  # ε, as a share of the best error
    generations: int = 500

    def mutate(
        self, now: Generation, species: Species, most_hidden: int, rng: np.random.Generator
    ) -> Genomes:
        """Step 5, without the selection: mutation, addition and deletion."""
        gains, hidden, weights = now.parents.pick(rng.integers(0, len(now.errors), self.offspring))
        used = species.size(int(hidden.max()))
        weights[:, :used] += rng.normal(0, self.step * now.step_share(), (self.offspring, used))
        tune, add, drop = rng.random((3, self.offspring)) < now.probability()
        gains += tune[:, None] * rng.normal(0, self.gain_step, gains.shape)
        species.add_units(weights, hidden, np.flatnonzero(add & (hidden < most_hidden)), rng)
        rows = np.flatnonzero(drop & (hidden > 1))
        species.drop_units(weights, hidden, rows, rng.integers(hidden[rows]))
        return Genomes(gains.clip(0, MOST_GAIN), hidden, weights)

    def select(self, now: Generation, children: Genomes, errors: np.ndarray) -> Generation:
        """The best μ of parents and children together, or of the children alone."""
        if self.selection == "plus":
            children = Genomes(*map(np.concatenate, zip(now.parents, children, strict=True)))
            errors = np.concatenate([now.errors, errors])
        best = errors.argsort(kind="stable")[: self.parents]
        return now._replace(parents=children.pick(best), errors=errors[best])

    def evolve(
        self,
        first: Genomes,
        errors_of: Callable[[Genomes], np.ndarray],
        species: Species,
        most_hidden: int,
        rng: np.random.Generator,
    ) -> Iterator[Generation]:
        """Yield every generation, from the first until the best error stalls (step 6)."""
        errors = errors_of(first)
        order = errors.argsort(kind="stable")
        now, stalled = Generation(first.pick(order), errors[order], errors.mean()), 0
        yield now
        for _ in range(self.generations):
            children = self.mutate(now, species, most_hidden, rng)
            before, now = now.errors[0], self.select(now, children, errors_of(children))
            yield now
            stalled = stalled + 1 if abs(now.errors[0] - before) < self.stall * before else 0
            if stalled == self.stalls:
                return
