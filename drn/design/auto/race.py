"""Candidates, and the bookkeeping of the work spent on training them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from drn.compiled import Array
from drn.design.auto.data import BLOCKS, Data, score
from drn.design.auto.recipe import Recipe, deepened, widened
from drn.design.auto.fold import Fold, Probe
from drn.design.auto.trial import Trial
from drn.design.auto.workers import Workers


@dataclass(eq=False)
class Entry:
    """A recipe, with one trial for each fold. It starts from its parent's networks, if it has one."""

    recipe: Recipe
    number: int
    parent: "Entry | None" = None
    trials: list[Trial] = field(default_factory=list)
    fate: str = ""

    @property
    def errors(self) -> Array:
        """The held-out errors, fold after fold."""
        return np.concatenate([trial.errors for trial in self.trials])

    @property
    def error(self) -> float:
        """Their score, or infinity if a fold has no stable network."""
        return score(self.errors) if max(t.error for t in self.trials) < np.inf else np.inf

    @property
    def merit(self) -> float:
        """The error with a small price on size. Lower is better."""
        recipe, outputs = self.recipe, self.trials[0].network.outputs
        size = recipe.order / outputs + 0.3 * recipe.direct + 0.1 * recipe.hidden
        return (self.error + 1e-6) * (1 + 0.005 * size)

    @property
    def done(self) -> bool:
        """Whether training has ended on every fold."""
        return bool(self.trials) and all(trial.done for trial in self.trials)


def clearly_better(challenger: Array, holder: Array) -> bool:
    """Whether held-out errors are lower by 1% and a standard error, or else by a quarter.

    The standard error comes from long stretches, since neighbouring errors are not independent.
    """
    ratio = score(challenger) / max(score(holder), 1e-5)
    parts = np.array_split(np.arange(len(holder)), min(BLOCKS, len(holder)))
    gains = np.array([score(holder[part]) - score(challenger[part]) for part in parts])
    significant = gains.mean() > gains.std() / np.sqrt(max(len(gains) - 1, 1))
    return score(holder) > 1e-5 and bool(ratio < 0.75 or (ratio < 0.99 and significant))


@dataclass
class Race:
    """All entries so far, and what it takes to train them."""

    data: Data
    folds: list[Fold]
    seed: int
    workers: Workers
    report: Callable[[float], None]  # told the work spent so far
    entries: list[Entry] = field(default_factory=list)
    spent: float = 0.0
    probe: Probe | None = None

    def enter(self, recipe: Recipe, parent: Entry | None = None) -> Entry:
        """Add a candidate. It costs nothing until it is trained."""
        self.entries.append(Entry(recipe, len(self.entries), parent))
        return self.entries[-1]

    def cost(self, recipe: Recipe) -> float:
        """The work of one iteration on every fold."""
        return len(self.folds) * recipe.cost(*self.data.y.shape, len(self.data.runs))

    def train(self, entries: Sequence[Entry], work: float, most: int, least: int = 3) -> None:
        """Share out the work equally, within limits on the number of iterations."""
        going = [e for e in entries if not e.done]

        def stint(job: tuple[Entry, int]) -> tuple[Trial, int]:
            entry, fold = job
            trial = entry.trials[fold] if entry.trials else self._begin(entry, fold)
            iterations = int(np.clip(work / len(going) / self.cost(entry.recipe), least, most))
            return trial, 0 if trial.done else 2 + trial.train(iterations, self.workers.check)

        folds = range(len(self.folds))
        results = self.workers.map(stint, [(entry, fold) for entry in going for fold in folds])
        for entry in going:
            entry.trials, counts = map(list, zip(*(next(results) for _ in folds), strict=True))
            self.spent += self.cost(entry.recipe) * sum(counts) / len(counts)
            self.report(self.spent)

    def _begin(self, entry: Entry, number: int) -> Trial:
        fold, recipe = self.folds[number], entry.recipe
        if entry.parent is None:
            network, starts = fold.linear_start(recipe), None
        else:
            source = entry.parent.trials[number]
            rng = np.random.default_rng([self.seed, entry.number, number])
            network, starts = source.network, source.starts
            if recipe.order > source.recipe.order:
                network = deepened(network, source.recipe.order, rng)
                starts = np.insert(starts, source.recipe.order, 0.0, axis=1)
            network = widened(network, recipe, rng)
        return Trial(recipe, network, starts, fold, self.probe)
