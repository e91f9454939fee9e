"""Judging a network on held-out samples, as it would be used."""

from dataclasses import replace

import numpy as np

from drn.compiled import Array
from drn.design.auto.arx import arx, balanced, bridged, longest_lag, truncated
from drn.design.auto.coarse import coarsened, rough_arx
from drn.design.auto.data import Data, held_out
from drn.design.auto.modes import modal_model
from drn.design.auto.recipe import Recipe, Source, with_integrators
from drn.design.auto.scores import EXACT, known_mean, mean_square
from drn.design.auto.smooth import smooth_model
from drn.networks.statespace import Packed, StateSpace
from drn.networks.statespace_start import improved_start, unsaturated

WINDOW = 20  # measured samples that set the state before a held-out stretch


class Fold:
    """A division of the data into a part to train on and stretches to score on."""

    def __init__(self, data: Data, block: Array, number: int) -> None:
        held = held_out(block, [number])
        self.rows, self.training = np.flatnonzero(held), data.without(held)
        self._y, self._models = data.y[self.rows], dict[tuple, StateSpace]()
        firsts, measured = data.firsts(), np.isfinite(self.training.y).any(axis=1)
        keys = block[self.rows] * len(block) + firsts[self.rows]
        self.restarts = True  # whether a stretch's state is estimated, or runs on from before it
        self._stretches = []  # where its window starts, where it starts itself, and its samples
        for rows in np.split(self.rows, np.flatnonzero(np.diff(keys)) + 1):
            first = firsts[rows[0]]
            before = first + np.flatnonzero(measured[first : rows[0]])[-WINDOW:]
            self._stretches.append((before.min(initial=rows[0]), rows[0], rows))

    def errors(self, network: Packed, data: Data, states: Array, noise: Array) -> Array:
        """The errors at the held-out samples, each stretch started as `y_init` would start it.

        A network can thus gain nothing from a state that only counts time, or that a few samples
        cannot reveal. `data` is the training part with the network's delays, and `states` its
        training run, about which the start is linearised.
        """
        values = []
        for before, first, rows in self._stretches:
            window = before if self.restarts else first
            y = _as_used(network, data, states, noise, slice(window, rows[-1] + 1), first - window)
            values.append(y[rows - window])
        return np.concatenate(values) - self._y

    def straying(self, network: Packed, data: Data, states: Array, noise: Array) -> float:
        """The RMS error over the training part's longest run, from a start set in the same way."""
        run = max(data.runs, key=lambda run: run.stop - run.start)
        errors = _as_used(network, data, states, noise, run, WINDOW) - data.y[run]
        return float(np.sqrt(np.nan_to_num(mean_square(errors)).mean()))

    def mean_errors(self) -> Array:
        """The held-out errors of the training part's mean."""
        return known_mean(self.training.y) - self._y

    def holding_errors(self) -> Array:
        """Those of holding the mean of the window before each stretch."""
        levels = [known_mean(self.training.y[window:first]) for window, first, _ in self._stretches]
        return np.repeat(levels, self.lengths(), axis=0) - self._y

    def lengths(self) -> list[int]:
        """How many samples each held-out stretch has."""
        return [len(rows) for *_, rows in self._stretches]

    def lags(self, stride: int) -> int:
        """How far back an ARX start looks, in blocks of so many samples."""
        return longest_lag(coarsened(self.training, stride) if stride > 1 else self.training)

    def linear_start(self, recipe: Recipe) -> StateSpace:
        """A stable linear network for the recipe, from the training part alone."""
        data = self.training.late(recipe.delays)
        network = truncated(self.full_model(recipe), recipe.order, data)
        network = replace(network, D=network.D * recipe.direct)
        return with_integrators(network, recipe.integrators)

    def full_model(self, recipe: Recipe) -> StateSpace:
        """What that network is cut down from."""
        key = (recipe.delays, recipe.integrators, recipe.source, recipe.stride)
        if key not in self._models:
            make = regressed_model if recipe.regressed else self._arx
            self._models[key] = make(self.training.late(recipe.delays), recipe)
        return self._models[key]

    def _arx(self, data: Data, recipe: Recipe) -> StateSpace:
        """A long ARX model of the outputs, or of the increments of those that integrate."""
        y, summed = bridged(data), list(recipe.integrators)
        y[1:, summed] -= y[:-1, summed]
        y[np.ix_([run.start for run in data.runs], summed)] = np.nan
        size = np.sqrt(np.nan_to_num(mean_square(y))) + 1e-9
        scaled, lags = data._replace(y=y / size), self.lags(recipe.stride)
        full = rough_arx(scaled, lags, recipe.stride) if recipe.stride > 1 else arx(scaled, lags)
        model = balanced(full, data)
        return replace(model, C=size[:, None] * model.C, D=size[:, None] * model.D)


def regressed_model(data: Data, recipe: Recipe) -> StateSpace:
    """The smooth or the modal model, before it is cut down."""
    return smooth_model(data) if recipe.source is Source.SMOOTH else modal_model(data, recipe.order)


def _as_used(
    network: Packed, data: Data, states: Array, noise: Array, rows: slice, lead: int
) -> Array:
    """A free run over the rows, of which the first `lead` set the state."""
    u, y = data.u[rows], unsaturated(data.y[rows][:lead], data.limits)
    start, _ = improved_start(network, u[:lead], y, noise, states[rows.start])
    return np.clip(network.run(u, start)[0], *data.limits)


def residuals(network: StateSpace, data: Data, noise: float) -> Array:
    """A network's errors, with each run started as `y_init` would start it."""
    errors, levels = np.full(data.y.shape, np.nan), np.full(network.outputs, noise + EXACT)
    rest = np.zeros((len(data.y), network.states))
    for run in data.runs:
        errors[run] = _as_used(network.packed, data, rest, levels, run, WINDOW) - data.y[run]
    return errors
