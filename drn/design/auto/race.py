"""Candidates, and the bookkeeping of the work spent on training them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from drn.compiled import Array
from drn.design.auto.arx import radius
from drn.design.auto.data import BLOCKS, Data
from drn.design.auto.fold import Fold
from drn.design.auto.hammerstein import hammerstein_start
from drn.design.auto.probe import Probe
from drn.design.auto.recipe import MOST_WEIGHTS, Recipe, deepened, reading, widened
from drn.design.auto.scores import DECISIVE, MOST_DOUBT, doubt, drifts, mostly_offsets, score
from drn.design.auto.trial import Trial
from drn.design.auto.workers import Workers
from drn.networks.statespace import StateSpace

_PATIENCE = 24  # iterations without a lower held-out error, at least
_WORTH_A_THREAD = 1e-3  # an iteration of less work is mostly Python, so threads would only queue


@dataclass(eq=False)
class Entry:
    """A recipe, with a trial on each fold. It starts from its parent's networks, if it has one."""

    recipe: Recipe
    number: int
    parent: "Entry | None" = None
    toll: float = 0.0  # added to the error for ranking, times the doubt in that error
    trials: list[Trial] = field(default_factory=list)
    stop: float = np.inf  # the iteration at which the trials count
    errors: Array = field(default_factory=lambda: np.empty(0))  # held out, fold after fold
    error: float = np.inf  # their score; infinite while a fold has no stable network
    merit: float = np.inf  # the same with a small price on size
    memory: float = 1.0  # the longest time constant of a linear model, in samples
    levelled: bool = False  # whether its errors are those with drift states
    done: bool = False
    fate: str = ""

    def review(self) -> None:
        """Stop hidden units early, at one iteration for all folds.

        Letting each fold pick its own would fit the held-out samples, and hide that it does.
        """
        reached, recipe = max(trial.iterations for trial in self.trials), self.recipe
        self.done = all(trial.converged for trial in self.trials)
        if not all(trial.checkpoints for trial in self.trials):
            self.done = True
            return
        stops = sorted({point.iteration for trial in self.trials for point in trial.checkpoints})
        self.stop = min(stops[0 if recipe.hidden else -1 :], key=lambda i: score(self._errors(i)))
        self.errors, self.levelled = self._errors(self.stop), False
        # The static linear model is the fallback, and gets no credit for holding a level.
        eligible = (recipe.order or recipe.hidden) and not recipe.integrators
        if eligible and mostly_offsets(self.errors, 2 * len(self.trials)):
            errors = np.concatenate([trial.errors_with_drift(self.stop) for trial in self.trials])
            if score(errors) < DECISIVE * score(self.errors):
                self.errors, self.levelled = errors, True
        self.error = score(self.errors)
        size = recipe.order / self.errors.shape[1] + 0.3 * recipe.direct + 0.1 * recipe.hidden
        toll = self.toll and self.toll * (MOST_DOUBT if drifts(self.errors) else doubt(self.errors))
        self.merit = (self.error + toll + 1e-6) * (1 + 0.005 * size)
        if recipe.integrators and self.straying > 1:  # worse than the mean, however well it starts
            self.merit = max(self.merit, self.straying)
        if not recipe.hidden:
            slowest = np.median([radius(net.A) for net in self.networks()])
            self.memory = 1 / max(1 - float(slowest), 1e-12)
        self.done |= reached - self.stop > max(_PATIENCE, self.stop / 2)

    @property
    def straying(self) -> float:
        """Its networks' mean error over a whole run; infinite if it failed."""
        if self.error == np.inf:
            return np.inf
        return float(np.mean([trial.at(self.stop).straying for trial in self.trials]))

    @property
    def age(self) -> float:
        """The iterations that its hidden units have had, those of its ancestors included."""
        return self.stop + (self.parent.age if self.parent else 0) if self.recipe.hidden else 0.0

    @property
    def founder(self) -> "Entry":
        """The first of its ancestors to have hidden units, or else itself."""
        return self.parent.founder if self.parent and self.parent.recipe.hidden else self

    @property
    def root(self) -> "Entry":
        """The linear entry that it grew from, or else itself."""
        return self.parent.root if self.parent and self.recipe.hidden else self

    def disagreement(self, probe: Probe) -> float:
        """That of its folds' networks; zero if there is only one, and infinite if it failed."""
        if self.error == np.inf:
            return np.inf
        several = len(self.trials) > 1
        return probe.disagreement(self.networks(), self.recipe.delays) if several else 0.0

    def _errors(self, iteration: float) -> Array:
        return np.concatenate([trial.at(iteration).errors for trial in self.trials])

    def networks(self) -> list[StateSpace]:
        """One for each fold."""
        return [trial.result(self.stop)[0] for trial in self.trials]


@dataclass
class Race:
    """All entries so far, and what it takes to train them."""

    data: Data
    folds: list[Fold]
    probe: Probe
    seed: int
    workers: Workers
    report: Callable[[float], None]  # told the work spent so far
    most_weights: int = MOST_WEIGHTS
    entries: list[Entry] = field(default_factory=list)
    spent: float = 0.0
    input_toll: float = 0.0  # on each route from the input to the hidden units: direct, or a state

    def enter(self, recipe: Recipe, parent: Entry | None = None) -> Entry:
        """Add a candidate. It costs nothing until it is trained."""
        routes = ("Wu" not in recipe.place.zeros) + recipe.order / self.data.y.shape[1]
        toll = self.input_toll * routes if recipe.hidden and not recipe.curved else 0.0
        self.entries.append(Entry(recipe, len(self.entries), parent, toll))
        return self.entries[-1]

    def allows(self, recipe: Recipe) -> bool:
        """Whether it has few enough weights."""
        return recipe.weights(self.data.y.shape[1]) <= self.most_weights

    def cost(self, recipe: Recipe) -> float:
        """The work of one iteration on every fold."""
        return len(self.folds) * recipe.cost_on(self.data)

    def train(self, entries: Sequence[Entry], work: float, most: int, least: int = 3) -> None:
        """Share out the work equally, within limits on the number of iterations.

        No newcomer reads a parent that is in training, or the threads' timing would decide where
        it starts. It waits for that parent, which has to come before it in `entries`.
        """
        going, folds = [e for e in entries if not e.done], range(len(self.folds))

        def stint(entry: Entry, fold: int) -> tuple[Trial, int]:
            trial = entry.trials[fold] if entry.trials else self._begin(entry, fold)
            iterations = int(np.clip(work / len(going) / self.cost(entry.recipe), least, most))
            return trial, 0 if trial.converged else 2 + trial.train(iterations, self.workers.check)

        def started(some: list[Entry]) -> dict[Entry, Iterator[tuple[Trial, int]]]:
            return {entry: spread(partial(stint, entry), folds) for entry in some}

        dear = any(entry.recipe.cost_on(self.data) > _WORTH_A_THREAD for entry in going)
        spread = self.workers.map if dear and len(going) * len(folds) > 1 else map
        waiting = [e for e in going if not e.trials and e.parent in going]
        if waiting and waiting[0] is going[1]:  # it branches off at once, to keep a core busy
            first = waiting.pop(0)
            first.trials = [self._begin(first, fold) for fold in folds]
        results = started([e for e in going if e not in waiting])
        for entry in going:
            entry.trials, counts = map(list, zip(*results[entry], strict=True))
            self._review(entry)
            results |= started([e for e in waiting if e.parent is entry])
            self.spent += self.cost(entry.recipe) * sum(counts) / len(counts)
            self.report(self.spent)

    def judge(self, entries: list[Entry], *, restarts: bool) -> None:
        """Set how held-out stretches start from now on, and judge these linear entries so."""
        for fold in self.folds:
            fold.restarts = restarts
        for entry in entries:
            for trial in entry.trials:
                trial.judge_again()
            self._review(entry)

    def guard(self, recipe: Recipe) -> Probe:
        """The probe, with a range to keep to only where hidden units can lead a run astray.

        The shuffled input takes an integrator far beyond the ends of a curve that follows it.
        """
        return self.probe if recipe.hidden and not recipe.curved else Probe(self.probe.u)

    def mean_errors(self) -> Array:
        """The held-out errors of each fold's mean."""
        return np.concatenate([fold.mean_errors() for fold in self.folds])

    def trivial_errors(self) -> Array:
        """Those of the mean, or of holding the last measured level if that does better."""
        holding = np.concatenate([fold.holding_errors() for fold in self.folds])
        return min(self.mean_errors(), holding, key=score)

    def idle_inputs(self, entry: Entry) -> tuple[int, ...]:
        """The inputs that vary, but move the entry's response by less than half its error."""
        if entry.error == np.inf or self.data.u.shape[1] == 1:
            return ()
        network, v = entry.networks()[0], self.data.late(entry.recipe.delays).u
        whole, others = network.simulate(v), ~np.eye(network.inputs, dtype=bool)
        effects = [np.std(reading(network, rest).simulate(v) - whole, axis=0) for rest in others]
        idle = (np.max(effects, axis=1) < entry.error / 2) & (np.ptp(v, axis=0) > 0)
        return entry.recipe.unused if idle.all() else tuple(np.flatnonzero(idle).tolist())

    def dominant_memory(self) -> float:
        """The time constant of the first-order linear model, as a share of the longest run."""
        first = next((e for e in self.entries if e.recipe.order == 1), None)
        return first.memory / self.data.longest if first else 0.0

    def _review(self, entry: Entry) -> None:
        entry.review()
        if self.folds[0].restarts and self._rests_on_a_slow_mode(entry):
            entry.merit *= 1 + 2 * doubt(entry.errors)

    def _rests_on_a_slow_mode(self, entry: Entry) -> bool:
        """Whether its linear root has a minor mode that outlasts a held-out stretch.

        Such a mode can follow drift for one stretch, and then go far off in a longer run.
        """
        slow = entry.error < np.inf and entry.root.memory > self.data.longest / BLOCKS
        return slow and self.dominant_memory() < 0.5 / BLOCKS

    def _begin(self, entry: Entry, number: int) -> Trial:
        fold, recipe = self.folds[number], entry.recipe
        source, rng = entry.parent, np.random.default_rng([self.seed, entry.number, number])
        if source is None and recipe.hidden:
            late = fold.training.late(recipe.delays)
            network, starts = hammerstein_start(recipe, late, rng), None
        elif source is None:
            network, starts = fold.linear_start(recipe), None
        else:
            network, starts = source.trials[number].result(source.stop)
            network = reading(network, recipe.used())
            for at in range(source.recipe.order, recipe.order):
                network, starts = deepened(network, at, rng), np.insert(starts, at, 0.0, axis=1)
            network = widened(network, recipe, rng)
        return Trial(recipe, network, starts, fold, self.guard(recipe))
