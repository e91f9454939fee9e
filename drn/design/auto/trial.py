"""One network in training, on one fold or on all the data."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from drn.compiled import Array
from drn.design.auto.arx import radius
from drn.design.auto.data import Data
from drn.design.auto.drift import shifted, with_drift
from drn.design.auto.error import FreeRunError, pole_limit
from drn.design.auto.fold import Fold
from drn.design.auto.noise import WHITE, Colour, likeliest_colour
from drn.design.auto.prior import Prior
from drn.design.auto.probe import Probe
from drn.design.auto.recipe import Recipe, standardised, weight_sizes
from drn.networks.statespace import StateSpace
from drn.networks.statespace_unknowns import Unknowns
from drn.optimisers.driver import Rules, solve
from drn.optimisers.objective import Point, Stop

_START_PRECISION = 0.3
_REFOCUS = 8  # iterations
_SPOILT = np.log(1.25)  # a rise in `FreeRunError.misfit`
_STALL = 1e-4  # training ends once an iteration lowers the error by less than about this share


class Checkpoint(NamedTuple):
    """An iterate that is stable and passes the probe, with its held-out errors."""

    iteration: int
    x: Array
    errors: Array
    straying: float  # see `Fold.straying`


class Trial:
    """A network and a start state for each run, trained in stints."""

    def __init__(
        self,
        recipe: Recipe,
        network: StateSpace,
        starts: Array | None,
        part: Data | Fold,
        probe: Probe,
    ) -> None:
        self.recipe, self._probe = recipe, probe
        self._fold = part if isinstance(part, Fold) else None
        self._data = (part.training if isinstance(part, Fold) else part).late(recipe.delays)
        self._colour = Colour(np.array([WHITE] * network.outputs))
        self.iterations, self.converged, self.checkpoints = 0, False, list[Checkpoint]()
        if starts is None:
            starts = self._first_starts(network)
        network, starts, steps = standardised(network, starts, self._data, recipe.order)
        self._limit = pole_limit(self._data)
        if recipe.hidden:  # a steep penalty would jam the steps that trade A against hidden units
            slowest = radius(network.A[: recipe.order, : recipe.order])
            self._limit = min(self._limit, (1 + slowest) / 2)
        self._unknowns = Unknowns(network, weight_sizes(network, recipe, steps, self._data))
        self._x = np.r_[self._unknowns.vector(network), starts.ravel()]
        # The prior draws the hidden units towards zero, and the linear path towards its start.
        # Gentle units keep their incoming weights too, or they would fade before they are of use.
        kept = ("A", "B", "C", "D", "bx", "by") + ("Wx", "Wu", "bh") * recipe.gentle
        centre = self._unknowns.vector(_blank(network, **{w: getattr(network, w) for w in kept}))
        # An integrator's start is free: slow noise could stand in for it, and leave it far off.
        on_start = np.where(np.arange(network.states) < recipe.order, _START_PRECISION, 1e-6)
        precision = np.r_[np.full(len(centre), recipe.decay), np.tile(on_start, len(starts))]
        self._prior = Prior(np.r_[centre, np.zeros(starts.size)], precision)

    def _first_starts(self, network: StateSpace) -> Array:
        """Fit only the start states, so that their transients do not bend trained weights."""
        x = np.zeros(len(self._data.runs) * network.states)
        if len(x) and self._fold is None:
            frozen, prior = Unknowns(network, _blank(network)), Prior(x, x + _START_PRECISION)
            problem = FreeRunError(self._data, frozen, prior, self._colour, 0, 0.0)
            x = solve(problem, x, "marquardt", Rules(iterations=4), damping=1e-4).x
        return x.reshape(len(self._data.runs), -1)

    def _problem(self, check: Callable[[], None]) -> FreeRunError:
        order = self.recipe.order
        return FreeRunError(
            self._data, self._unknowns, self._prior, self._colour, order, self._limit, check
        )

    def train(self, iterations: int, check: Callable[[], None]) -> int:
        """Go on for at most so many iterations, and return how many were made."""
        before, problem = self.iterations, self._problem(check)
        if self.recipe.coloured and np.isfinite(problem.value(self._x)):
            self._colour = likeliest_colour(self._data, problem.run.errors)
            problem = self._problem(check)
        # Without held-out samples, nothing else would notice if the prior undid a good fit.
        guarded = self.recipe.hidden and self._fold is None and problem.value(self._x) < np.inf
        worst = problem.misfit + _SPOILT if guarded else np.inf
        if self.recipe.focused:
            layers = self._unknowns.layers()
            for done in range(0, iterations, _REFOCUS):
                self._prior = self._prior.focused(self._x, layers)
                self._descend(self._problem(check), min(iterations - done, _REFOCUS), worst)
        else:
            self._descend(problem, iterations, worst)
        return self.iterations - before

    def _descend(self, problem: FreeRunError, iterations: int, worst: float) -> None:
        hidden = self.recipe.hidden > 0
        values, span, stable = [problem.value(self._x)], 8 if hidden else 3, self._x

        def watch(point: Point) -> bool:
            nonlocal stable
            self.iterations += 1
            values.append(problem.value(point.x))
            stable = point.x if problem.stable else stable
            if hidden and self.iterations % (4 if self.iterations < 24 else 12) == 0:
                self._keep(problem, point.x, worst)
            return len(values) > span + 3 and values[-span - 1] - point.f < span * _STALL

        # New hidden units need short first steps. Trained weights can go on with long ones.
        damping = 1e-3 if hidden and self.iterations == 0 and self._fold is not None else 1e-6
        rules = Rules(iterations)
        result = solve(
            problem, self._x, "marquardt", rules, callback=watch, scaled=False, damping=damping
        )
        self._x, self.converged = result.x, result.stop != Stop.ITERATIONS
        if not self.checkpoints or self.checkpoints[-1].x is not stable:
            self._keep(problem, stable, worst)

    def _keep(self, problem: FreeRunError, x: Array, worst: float) -> None:
        """Make an iterate a checkpoint if it qualifies. Its misfit must not exceed the `worst`."""
        if not np.isfinite(problem.value(x)) or not problem.stable or problem.misfit > worst:
            return
        network, states, errors, straying = problem.run.network, problem.states(), np.empty(0), 0.0
        linear_search = not self.recipe.hidden and self._fold is not None
        if linear_search or self._probe.passes(network, states.shape[1]):
            if self._fold is not None:
                run = (network, self._data, states, problem.noise())
                errors = self._fold.errors(*run)
                if self.recipe.integrators or not self.recipe.hidden:
                    straying = self._fold.straying(*run)
            self.checkpoints.append(Checkpoint(self.iterations, x, errors, straying))

    def judge_again(self) -> None:
        """Renew the held-out errors of the last checkpoint, the one that a linear model uses."""
        if self.checkpoints:
            self._keep(self._problem(lambda: None), self.checkpoints.pop().x, np.inf)

    def errors_with_drift(self, iteration: float) -> Array:
        """The held-out errors of a checkpoint's network, once it has drift states."""
        assert self._fold is not None
        problem, errors = self._run(iteration)
        network, states = with_drift(self.result(iteration)[0], errors), problem.states()
        states = np.pad(states, ((0, 0), (0, network.states - states.shape[1])))
        return self._fold.errors(network.packed, self._data, states, problem.noise())

    def centred(self) -> StateSpace:
        """The last checkpoint's network, with a median error of zero in each output."""
        return shifted(self.result()[0], self._run(np.inf)[1])

    def _run(self, iteration: float) -> tuple[FreeRunError, Array]:
        """The problem at a checkpoint, and its errors; NaN where an output is not used."""
        problem = self._problem(lambda: None)
        problem.value(self.at(iteration).x)
        return problem, np.where(np.isnan(self._data.y), np.nan, problem.run.errors)

    def at(self, iteration: float) -> Checkpoint:
        """The last checkpoint up to an iteration, or else the first."""
        return [self.checkpoints[0], *(c for c in self.checkpoints if c.iteration <= iteration)][-1]

    def result(self, iteration: float = np.inf) -> tuple[StateSpace, Array]:
        """That checkpoint's network, which starts as the first run does, and all start states."""
        weights, starts = np.split(self.at(iteration).x, [self._unknowns.count])
        starts = starts.reshape(len(self._data.runs), -1)
        return replace(self._unknowns.network(weights), x0=starts[0]), starts


def _blank(like: StateSpace, **given: Array) -> StateSpace:
    return StateSpace.of(like.states, like.inputs, like.outputs, like.hidden, **given)
