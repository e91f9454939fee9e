"""ESBP (Shi et al., section 3.2): structure, gains and weights evolve together; OSBP finishes."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from drn.design.training import Run
from drn.evolution.es import EvolutionStrategy, Generation, Genomes
from drn.networks.recurrent import GAINS, Network


class ESBP(NamedTuple):
    """The settings of ESBP."""

    es: EvolutionStrategy = EvolutionStrategy()
    start_gain: float = 0.3

    def generations(self, run: Run) -> Iterator[Generation]:
        """Step 1, then steps 2 to 6 in `EvolutionStrategy.evolve`."""
        shape, count, most = run.architecture, self.es.parents, run.training.most_hidden
        first = Genomes(
            np.full((count, len(GAINS[shape.kind])), self.start_gain),
            run.rng.choice(run.training.start_hidden, count),
            run.rng.uniform(-1, 1, (count, shape.size(max(most, *run.training.start_hidden)))),
        )
        return self.es.evolve(
            first, lambda g: run.errors(g.weights, g.hidden, g.gains), shape, most, run.rng
        )

    def design(self, run: Run) -> None:
        """Steps 1 to 8."""
        shape = run.architecture
        for count, now in enumerate(self.generations(run)):
            run.generations = count
            gains, hidden, weights = (part[0] for part in now.parents)
            network = Network(shape, int(hidden), gains, weights[: shape.size(hidden)])
            run.note(network, np.array([run.work]), now.errors[:1])
            if run.work > run.training.budget / 2:  # leave OSBP its share of a finite budget
                break
        run.train(network)  # 7, 8
