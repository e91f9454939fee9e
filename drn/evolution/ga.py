"""The decimal-coded genetic algorithm that finds GABP's starting weights (Shi et al., step 2)."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np


class GeneticAlgorithm(NamedTuple):
    """The paper gives the first three settings. Selection is by roulette, and the best survives."""

    population: int = 20
    crossover: float = 0.9
    mutation: float = 0.09
    digits: int = 4
    generations: int = 40

    def decode(self, genes: np.ndarray) -> np.ndarray:
        """Read each run of `digits` genes as a decimal number, mapped onto [-1, 1]."""
        places = 10 ** np.arange(self.digits - 1, -1, -1)
        numbers = genes.reshape(len(genes), -1, self.digits) @ places
        return 2 * numbers / (10**self.digits - 1) - 1

    def breed(self, genes: np.ndarray, errors: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The next generation: selection, one-point crossover, mutation of single digits."""
        count, length = genes.shape
        fitness = 1 / (errors + np.finfo(float).eps)
        pairs = -(-count // 2)
        mothers, fathers = genes[rng.choice(count, (2, pairs), p=fitness / fitness.sum())]
        cuts = np.where(rng.random(pairs) < self.crossover, rng.integers(1, length, pairs), length)
        head = np.arange(length) < cuts[:, None]
        children = np.vstack([np.where(head, mothers, fathers), np.where(head, fathers, mothers)])
        mutated = rng.random(children.shape) < self.mutation
        children[mutated] = rng.integers(0, 10, mutated.sum())
        children[0] = genes[errors.argmin()]
        return children[:count]

    def evolve(
        self, errors_of: Callable[[np.ndarray], np.ndarray], size: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, list[float]]:
        """The best vector of `size` numbers, and the best error in each generation from 0 on."""
        genes = rng.integers(0, 10, (self.population, size * self.digits))
        errors = errors_of(self.decode(genes))
        best = [errors.min()]
        for _ in range(self.generations):
            genes = self.breed(genes, errors, rng)
            errors = errors_of(self.decode(genes))
            best.append(errors.min())
        return self.decode(genes)[errors.argmin()], best
