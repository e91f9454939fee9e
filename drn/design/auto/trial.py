"""One network in training, on one fold or on all the data."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from drn.compiled import Array
from drn.design.auto.data import Data, score
from drn.design.auto.error import FreeRunError
from drn.design.auto.fold import Fold, Probe
from drn.design.auto.noise import WHITE, likeliest_colours
from drn.design.auto.recipe import Recipe, standardised, weight_sizes
from drn.networks.statespace import StateSpace
from drn.networks.statespace_jacobian import Unknowns
from drn.optimisers.driver import Rules, solve
from drn.optimisers.objective import Point, Stop

_EVERY = 3  # iterations between two looks at the held-out error
_START_PRECISION = 0.3
X = dict(early=True, damp=1e-3, stall=1e-4, pat=21, probe=True)


class Trial:
    """A network and its start states. `train` improves them in stints.

    `network`, `starts` and `errors` belong to an iterate that is stable and passes the probe. For
    hidden units on a fold it is the one with the lowest held-out error, and otherwise the last.
    """

    def __init__(
        self,
        recipe: Recipe,
        network: StateSpace,
        starts: Array | None,
        part: Data | Fold,
        probe: Probe | None,
    ) -> None:
        self.recipe, self._probe = recipe, probe if recipe.hidden and X["probe"] else None
        self._fold = part if isinstance(part, Fold) else None
        self._data = (part.training if isinstance(part, Fold) else part).late(recipe.delays)
        self._colours = np.array([WHITE] * network.outputs)
        self.iterations = self.best_iteration = 0
        self.error, self.errors, self.done = np.inf, np.empty(0), False
        if starts is None:
            starts = self._first_starts(network)
        self.network, self.starts, steps = standardised(network, starts, self._data, recipe.order)
        sizes = weight_sizes(self.network, recipe, steps, self._data)
        self._unknowns = Unknowns(self.network, sizes)
        self._x = np.r_[self._unknowns.vector(self.network), self.starts.ravel()]
        # The prior draws the hidden units towards zero, and the linear path towards its start.
        linear = {name: getattr(self.network, name) for name in ("A", "B", "C", "D", "bx", "by")}
        centre = self._unknowns.vector(_blank(network, **linear))
        precision = np.repeat([recipe.decay, _START_PRECISION], [len(centre), starts.size])
        self._prior = (np.r_[centre, np.zeros(starts.size)], precision)

    def _first_starts(self, network: StateSpace) -> Array:
        """Fit only the start states, so that their transients do not bend trained weights."""
        x = np.zeros(len(self._data.runs) * network.states)
        if len(x) and self._fold is None:
            frozen, prior = Unknowns(network, _blank(network)), (x, x + _START_PRECISION)
            problem = FreeRunError(self._data, frozen, prior, self._colours, 0)
            x = solve(problem, x, "marquardt", Rules(iterations=4), damping=1e-4).x
        return x.reshape(len(self._data.runs), -1)

    def _problem(self) -> FreeRunError:
        order = self.recipe.order
        return FreeRunError(self._data, self._unknowns, self._prior, self._colours, order)

    def train(self, iterations: int, check: Callable[[], None]) -> int:
        """Go on for at most so many iterations, and return how many were made."""
        before, problem, hidden = self.iterations, self._problem(), self.recipe.hidden > 0
        if self.recipe.coloured and np.isfinite(problem.value(self._x)):
            self._colours = likeliest_colours(self._data, problem.errors)
            problem = self._problem()
        values, span, stable = [problem.value(self._x)], 8 if hidden else 3, self._x

        def watch(point: Point) -> bool:
            nonlocal stable
            check()
            self.iterations += 1
            values.append(problem.value(point.x))
            stable = point.x if problem.radius < 1 else stable
            if hidden and self.iterations % _EVERY == 0:
                self._consider(problem, point.x)
            stalled = len(values) > span + 3 and values[-span - 1] - point.f < span * X["stall"]
            waited = self.iterations - self.best_iteration if hidden else 0
            return stalled or waited > max(X["pat"], self.best_iteration // 2)

        if hidden and before == 0:
            self._consider(problem, self._x)
        fresh = hidden and before == 0 and self._fold is not None
        damping = X["damp"] if fresh else 1e-6
        rules = Rules(iterations)
        result = solve(
            problem, self._x, "marquardt", rules, callback=watch, scaled=False, damping=damping
        )
        self._x, self.done = result.x, result.stop != Stop.ITERATIONS
        if not hidden or self.iterations % _EVERY:
            self._consider(problem, stable)
        return self.iterations - before

    def _consider(self, problem: FreeRunError, x: Array) -> None:
        """Keep an iterate if it qualifies."""
        if not np.isfinite(problem.value(x)) or problem.radius >= 1:
            return
        errors, error = self.errors, 0.0
        if self._fold is not None:
            errors = self._fold.errors(
                problem.network, self._data, problem.states(), problem.noise()
            )
            error = score(errors)
            if not error < (self.error if self.recipe.hidden and X["early"] else np.inf):
                return
        if self._probe is None or self._probe.passes(problem.network, self.network.states):
            self.errors, self.error, self.best_iteration = errors, error, self.iterations
            self.network = self._unknowns.network(x[: self._unknowns.count])
            self.starts = x[self._unknowns.count :].reshape(self.starts.shape)

    def finished(self) -> StateSpace:
        """The network, starting as the first run does."""
        return replace(self.network, x0=self.starts[0])


def _blank(like: StateSpace, **given: Array) -> StateSpace:
    return StateSpace.of(like.states, like.inputs, like.outputs, like.hidden, **given)
