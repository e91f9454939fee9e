"""GABP (Shi et al., section 3.1): a genetic start, OSBP, growth, then deletion and merging."""

from typing import NamedTuple

import numpy as np

from drn.design.training import Run
from drn.evolution.es import MOST_GAIN
from drn.evolution.ga import GeneticAlgorithm
from drn.networks.recurrent import GAINS, Network
from drn.networks.recurrent_kernels import Samples


class GABP(NamedTuple):
    """The paper gives the two gain settings. The others are readings."""

    ga: GeneticAlgorithm = GeneticAlgorithm()
    start_gain: float = 0.05
    gain_step: float = 0.01
    block: int = 300  # OSBP iterations between changes of structure
    first_goal: float = 1.2  # as a multiple of the final goal
    add_chance: float = 0.1  # that growth adds a unit rather than raises a gain
    least_spread: float = 0.01  # a unit whose output has a smaller standard deviation is deleted
    most_correlation: float = 0.99  # of two units more closely correlated, one is merged

    def design(self, run: Run) -> None:
        """Steps 1 to 7."""
        network = self.genetic_start(run)  # 1, 2
        while not run.exhausted:
            network, _ = run.train(network, self.block)  # 3, 5
            if run.error > self.first_goal * run.training.goal:  # 4
                network = self.grow(network, run)
                continue
            if run.work + network.hidden > run.training.budget:
                return
            pruned = self.prune(network, run.data)  # 6
            run.work += 1 + network.hidden - pruned.hidden
            if pruned is network:
                run.train(network)  # 7
                return
            network = pruned

    def genetic_start(self, run: Run) -> Network:
        """Steps 1 and 2: the first size and gains, and the weights that the GA finds for them."""
        shape, count = run.architecture, self.ga.population
        hidden = int(run.rng.choice(run.training.start_hidden))
        gains = np.full(len(GAINS[shape.kind]), self.start_gain)
        structure = np.full(count, hidden), np.tile(gains, (count, 1))
        weights, errors = self.ga.evolve(
            lambda weights: run.errors(weights, *structure), shape.size(hidden), run.rng
        )
        network = Network(shape, hidden, gains, weights)
        run.generations = self.ga.generations
        run.note(network, count * np.arange(1, len(errors) + 1), np.array(errors))
        return network

    def grow(self, network: Network, run: Run) -> Network:
        """Step 4: at random, one more unit or one gain a step higher."""
        if run.rng.random() < self.add_chance and network.hidden < run.training.most_hidden:
            return network.grown(run.rng)
        gains = network.gains.copy()
        gains[run.rng.integers(len(gains))] += self.gain_step
        return network._replace(gains=gains.round(10).clip(max=MOST_GAIN))

    def prune(self, network: Network, data: Samples) -> Network:
        """Step 6: delete units that hardly vary, and merge units that vary together."""
        if network.hidden == 1:
            return network
        x = network.activity(data)[0][data.counts.any(axis=1)]
        mean, spread = x.mean(axis=0), x.std(axis=0)
        if spread.min() < self.least_spread:
            unit = int(spread.argmin())
            return self.prune(network.folded(unit, mean[unit]), data)
        correlation = np.triu(np.corrcoef(x.T), 1)
        kept, unit = divmod(int(np.abs(correlation).argmax()), network.hidden)
        if abs(correlation[kept, unit]) <= self.most_correlation:
            return network
        slope = correlation[kept, unit] * spread[unit] / spread[kept]
        return self.prune(network.folded(unit, mean[unit] - slope * mean[kept], slope, kept), data)
