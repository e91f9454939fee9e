"""Baselines for GABP and ESBP: fix a structure first, then train its weights."""

from itertools import product
from typing import NamedTuple

import numpy as np

from drn.design.training import Run
from drn.networks.recurrent import GAINS, Network


def random_network(run: Run, hidden: int, gains: tuple[float, ...]) -> Network:
    """A network with weights uniform in [-1, 1]."""
    weights = run.rng.uniform(-1, 1, run.architecture.size(hidden))
    return Network(run.architecture, hidden, np.array(gains, dtype=float), weights)


class RandomStart(NamedTuple):
    """No design at all: a starting size, fixed gains, and training from random weights."""

    gain: float = 0.3

    def design(self, run: Run) -> None:
        """Train until the goal, from a new start whenever training gets stuck."""
        gains = (self.gain,) * len(GAINS[run.architecture.kind])
        while not run.exhausted and run.error > run.training.goal:
            hidden = int(run.rng.choice(run.training.start_hidden))
            run.train(random_network(run, hidden, gains))


class Grid(NamedTuple):
    """Tuning separately: try every starting size with every set of gains, then train the best."""

    gains: tuple[float, ...] = (0.2, 0.5, 0.8)
    trial: int = 300  # iterations for each cell of the grid

    def design(self, run: Run) -> None:
        """Search the grid in random order, stopping early if a cell meets the goal."""
        gains = product(self.gains, repeat=len(GAINS[run.architecture.kind]))
        cells = list(product(run.training.start_hidden, gains))
        for cell in run.rng.permutation(len(cells)):
            if run.exhausted or run.error <= run.training.goal:
                return
            run.train(random_network(run, *cells[cell]), self.trial)
        run.train(run.outcome()[1])
