"""One network in training, on one fold or on all the data."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from drn.compiled import Array
from drn.design.auto.arx import balanced_arx, longest_lag, truncated
from drn.design.auto.data import Data, held_out, mean_square
from drn.design.auto.error import FreeRunError, pole_limit
from drn.design.auto.noise import WHITE, likeliest_colours
from drn.design.auto.recipe import Recipe, standardised, weight_sizes, with_integrators
from drn.networks.statespace import StateSpace
from drn.networks.statespace_jacobian import Unknowns
from drn.optimisers.driver import Rules, solve
from drn.optimisers.objective import Stop

_PATIENCE = 15  # iterations without a better held-out error, at least
_ANCHOR = 10  # samples that set an integrator before a held-out block
X = dict(scaled=False, early=True, lin=1.0, damp=1e-2, stall=1e-4)


def score(errors: Array) -> float:
    """The RMSE of standardised errors, averaged over the outputs that were measured."""
    squares = mean_square(errors)
    return float(np.sqrt(squares[~np.isnan(squares)]).mean())


class Fold:
    """A division of the data into a part to train on and a part to score on."""

    def __init__(self, data: Data, block: Array, number: int) -> None:
        held = held_out(block, [number])
        self.rows, self.training = np.flatnonzero(held), data.without(held)
        self.y, self._models = data.y[self.rows], dict[Any, StateSpace]()
        # Held-out stretches, each with the last measured samples before it.
        firsts, self._anchors = data.firsts(), []
        keys = block[self.rows] * len(block) + firsts[self.rows]
        for part in np.split(np.arange(len(keys)), np.flatnonzero(np.diff(keys)) + 1):
            for o in range(data.y.shape[1] if len(part) else 0):
                end = self.rows[part[0]]
                before = np.flatnonzero(np.isfinite(self.training.y[firsts[end] : end, o]))
                self._anchors.append((part, o, firsts[end] + before[-_ANCHOR:]))

    def errors(self, prediction: Array, integrators: tuple[int, ...] = ()) -> Array:
        """The errors of a free run at the held-out samples.

        An integrator never forgets an error, so it is set from the samples just before each
        stretch, as `y_init` sets it in use.
        """
        values = prediction[self.rows]
        for part, o, before in self._anchors if integrators else ():
            if o in integrators and len(before):
                values[part, o] += np.mean(self.training.y[before, o] - prediction[before, o])
        return np.clip(values, *self.training.limits) - self.y

    def mean_errors(self) -> Array:
        """The held-out errors of the training part's mean."""
        y = self.training.y
        return np.nansum(y, axis=0) / np.maximum(np.isfinite(y).sum(axis=0), 1) - self.y

    def linear_start(self, recipe: Recipe) -> StateSpace:
        """A stable linear network for the recipe, from the training part alone."""
        key, data = (recipe.delays, recipe.integrators), self.training.late(recipe.delays)
        if key not in self._models:
            y, summed = data.y.copy(), list(recipe.integrators)
            y[1:, summed] -= data.y[:-1, summed]
            y[np.ix_([run.start for run in data.runs], summed)] = np.nan
            size = np.sqrt(np.nan_to_num(mean_square(y))) + 1e-9
            model = balanced_arx(data._replace(y=y / size), longest_lag(self.training))
            self._models[key] = replace(model, C=size[:, None] * model.C, D=size[:, None] * model.D)
        network = truncated(self._models[key], recipe.order, pole_limit(data) ** 4)
        network = replace(network, D=network.D * recipe.direct)
        return with_integrators(network, recipe.integrators)


class Trial:
    """A network and its start states. `train` improves them in stints.

    With a fold, `network`, `starts` and `errors` belong to the iterate that did best on the
    held-out part (early stopping). Otherwise, and for linear networks, they belong to the last.
    """

    def __init__(
        self,
        recipe: Recipe,
        network: StateSpace,
        starts: Array | None,
        data: Data,
        fold: Fold | None,
    ) -> None:
        self.recipe, self._fold, self._data = recipe, fold, data.late(recipe.delays)
        self._colours = np.array([WHITE] * network.outputs)
        self.iterations = self.best_iteration = 0
        self.error, self.errors, self.done = np.inf, np.empty(0), False
        if starts is None:
            starts = self._first_starts(network)
        self.network, self.starts, steps = standardised(network, starts, self._data, recipe.order)
        self._unknowns = Unknowns(self.network, weight_sizes(self.network, recipe, steps, data))
        self._x = np.r_[self._unknowns.vector(self.network), self.starts.ravel()]
        # The prior draws the hidden units towards zero, and the linear path towards its start.
        linear = {name: getattr(self.network, name) for name in ("A", "B", "C", "D", "bx", "by")}
        shape = (network.states, network.inputs, network.outputs, network.hidden)
        centre = self._unknowns.vector(StateSpace.of(*shape, **linear))
        precision = np.r_[np.full(len(centre), recipe.decay), np.full(starts.size, 0.3)]
        self._prior = (np.r_[centre, np.zeros(starts.size)], precision)

    def _first_starts(self, network: StateSpace) -> Array:
        """Fit only the start states, so that their transients do not bend the weights."""
        size = len(self._data.runs) * network.states
        frozen = StateSpace.of(network.states, network.inputs, network.outputs, network.hidden)
        x = np.zeros(size)
        if size and network.hidden:
            problem = FreeRunError(
                self._data, Unknowns(network, frozen), (x, x + 0.3), self._colours, 0
            )
            x = solve(problem, x, "marquardt", Rules(iterations=4), damping=1e-4).x
        return x.reshape(len(self._data.runs), -1)

    def _problem(self) -> FreeRunError:
        return FreeRunError(
            self._data, self._unknowns, self._prior, self._colours, self.recipe.order
        )

    def train(self, iterations: int, check: Callable[[], None]) -> int:
        """Go on for at most so many iterations, and return how many were made."""
        before, problem = self.iterations, self._problem()
        if self.recipe.coloured and np.isfinite(problem.value(self._x)):
            self._colours = likeliest_colours(self._data, problem.errors)
            problem = self._problem()
        early = self._fold is not None and self.recipe.hidden > 0 and X["early"]
        kept, values = None, [problem.value(self._x)]

        def consider(x: Array) -> None:
            nonlocal kept
            if np.isfinite(problem.value(x)) and problem.radius < 1:
                if self._fold is not None:
                    errors = self._fold.errors(problem.prediction, self.recipe.integrators)
                    if early and not score(errors) < self.error:
                        return
                    self.errors, self.error = errors, score(errors)
                kept, self.best_iteration = x, self.iterations

        def watch(point: Any) -> bool:
            check()
            self.iterations += 1
            consider(point.x)
            values.append(point.f)
            span = 8 if self.recipe.hidden else 3
            stalled = len(values) > span + 3 and values[-span - 1] - point.f < span * X["stall"]
            waited = self.iterations - self.best_iteration
            return stalled or waited > max(_PATIENCE, self.best_iteration // 2)

        consider(self._x)
        damping = (
            (X["damp"] if self.recipe.hidden else 1e-4) if before == 0 and self._fold else 1e-7
        )
        settings = {"scaled": X["scaled"], "damping": damping, "callback": watch}
        result = solve(problem, self._x, "marquardt", Rules(iterations), **settings)
        self._x, self.done = result.x, result.stop != Stop.ITERATIONS
        if kept is not None:
            self.network = self._unknowns.network(kept[: self._unknowns.count])
            self.starts = kept[self._unknowns.count :].reshape(self.starts.shape)
        return self.iterations - before

    def finished(self) -> StateSpace:
        """The network with standardised states, starting as the first run does."""
        network, starts, _ = standardised(self.network, self.starts, self._data, self.recipe.order)
        return replace(network, x0=starts[0])
