"""`drn.fit`: from recordings to a model."""

from collections.abc import Callable
from functools import partial
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from drn.compiled import Array
from drn.design.auto.apart import design_parts
from drn.design.auto.data import join
from drn.design.auto.designer import Design, Progress
from drn.design.auto.faults import warn_of_faults, without_faults
from drn.design.auto.plan import Plan, budget
from drn.design.auto.recordings import Recordings, checked, saturation
from drn.design.auto.scores import mean_square
from drn.design.auto.team import trim
from drn.design.auto.workers import working
from drn.model import Model, Validation
from drn.part import Part

_PAPERS = ("gabp", "esbp")
METHODS = ("auto", "linear", *_PAPERS)
NETWORKS = ("iodrn", "hdrn")
_MOST_REFITS = 3  # a huge spike can hide smaller ones


class Fit(NamedTuple):
    """A model, and the free-run simulation behind its held-out error."""

    model: Model
    held_out: list[Array]  # samples × outputs for each recording; NaN where nothing was held out


def fit(
    u: Any,
    y: Any,
    *,
    seed: int = 0,
    method: str = "auto",
    network: str | None = None,
    effort: float = 1.0,
    progress: Progress | None = None,
) -> Model:
    """Design and train a model that simulates the outputs `y` from the inputs `u`.

    The arguments are those of `fit_with_held_out`.
    """
    return fit_with_held_out(
        u, y, seed=seed, method=method, network=network, effort=effort, progress=progress
    ).model


def fit_with_held_out(
    u: Any,
    y: Any,
    *,
    seed: int = 0,
    method: str = "auto",
    network: str | None = None,
    effort: float = 1.0,
    progress: Progress | None = None,
    left_out: Callable[[list[Array]], None] | None = None,
) -> Fit:
    """Design and train a model, and also return its simulation of the held-out samples.

    Args:
        u, y: Samples × channels, as arrays, Series or DataFrames, or lists of them for several
            recordings. Outputs that are NaN are left out of the error.
        seed: The same data, settings and seed give the same model.
        method: "auto", "linear" for the best linear model, or the papers' "gabp" or "esbp".
        network: "iodrn" (the default) or "hdrn", for the papers' methods only.
        effort: Scales the budget of work.
        progress: Called now and then with the share done, from 0 to 1, and the stage's name.
        left_out: If faulty outputs were left out, it is given a mask of them for each recording,
            in place of a warning.
    """
    _check_settings(seed, method, network, effort)
    report = progress or (lambda share, stage: None)
    plant = given = checked(u, y)
    settings = int(seed), method, network or "iodrn", float(effort)
    report(0.0, "preparing")
    result = _fit(plant, *settings, report)
    for _ in range(0 if method in _PAPERS else _MOST_REFITS):
        if (cleaned := without_faults(plant, result.model)) is plant:
            break
        plant = cleaned
        result = _fit(plant, *settings, lambda _, stage: report(0.99, f"{stage}, without faults"))
    if plant is not given:
        masks = [np.isnan(a) != np.isnan(b) for a, b in zip(plant.ys, given.ys, strict=True)]
        (left_out or partial(warn_of_faults, plant.outputs))(masks)
    report(1.0, "done")
    return result


def _fit(
    plant: Recordings, seed: int, method: str, network: str, effort: float, report: Progress
) -> Fit:
    u_offset, u_scale, us = _standardised(plant.us)
    y_offset, y_scale, ys = _standardised(plant.ys)
    limits = saturation(plant) if method == "auto" else np.outer([-1, 1], y_scale * np.inf)
    data = join(us, ys, _rounded((limits - y_offset) / y_scale))
    del us, ys
    papers = method in _PAPERS
    with working() as workers, np.errstate(all="ignore"):
        plan = Plan.of(data, budget(data, effort), one_fold=papers)
        if papers:
            from drn.design.compared import as_in_the_papers  # `auto` starts sooner without it

            found, shift, stretch = as_in_the_papers(
                plan, workers, method, network, seed, effort, report
            )
            designs, candidates = [found], found.candidates
        else:
            designs, candidates = design_parts(plan, seed, method == "auto", workers, report)
            shift, stretch = np.zeros(1), np.ones(1)
    rmse, mean, linear = (np.hstack(list(map(_scores, designs))) * y_scale).tolist()
    held_out = max(len(each.rows) for each in designs)
    model = Model(
        parts=tuple(Part(tuple(each.members), trim(each.members), each.delays) for each in designs),
        inputs=plant.inputs,
        outputs=plant.outputs,
        u_offset=u_offset,
        u_scale=u_scale,
        y_offset=y_offset + y_scale * shift,
        y_scale=y_scale * stretch,
        input_range=plant.input_range(),
        output_limits=limits,
        method=method,
        validation=Validation(rmse, mean, linear, held_out, candidates),
    )
    simulated = np.full(data.y.shape, np.nan)
    for each, (_, columns) in zip(designs, model.parts_and_columns(), strict=True):
        standard = data.y[each.rows, columns] + each.errors
        simulated[each.rows, columns] = y_offset[columns] + y_scale[columns] * standard
    return Fit(model, [simulated[run] for run in data.runs])


def _scores(design: Design) -> Array:
    """Rows with each output's held-out RMSE for the design, the mean and the best linear model."""
    errors = (design.errors, design.mean_errors, design.linear_errors)
    return np.sqrt(np.nan_to_num([mean_square(each) for each in errors], nan=1.0))


def _check_settings(seed: Any, method: str, network: str | None, effort: Any) -> None:
    if method not in METHODS:
        raise ValueError(f"unknown method {method!r}; choose from {', '.join(METHODS)}")
    if network is not None and network not in NETWORKS:
        raise ValueError(f"unknown network {network!r}; choose from {', '.join(NETWORKS)}")
    if network is not None and method in ("auto", "linear"):
        raise ValueError(
            f"method {method!r} chooses its own network; use gabp or esbp for {network}"
        )
    if not isinstance(seed, Integral) or int(seed) < 0:
        raise ValueError(f"seed must be a whole number that is not negative, not {seed!r}")
    if not isinstance(effort, Real) or not 0 < float(effort) < np.inf:
        raise ValueError(f"effort must be a positive number, not {effort!r}")


def _standardised(parts: list[Array]) -> tuple[Array, Array, list[Array]]:
    """Each channel's mean and standard deviation, and the recordings in those units."""
    offset, scale = np.zeros((2, parts[0].shape[1]))
    for j in range(len(offset)):
        column = np.concatenate([part[:, j] for part in parts])
        column = column[np.isfinite(column)]
        offset[j], scale[j] = (column.mean(), column.std()) if np.ptp(column) else (column[0], 1.0)
    return offset, scale, [_rounded((part - offset) / scale) for part in parts]


def _rounded(values: Array) -> Array:
    """To a millionth of a standard deviation, so that a change of units leaves the same numbers.

    Training magnifies differences in the last digit until it finds another model altogether.
    """
    return np.rint(values * 2.0**20) / 2.0**20 + 0.0
