"""Figures for Zheng et al."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from drn.app.style import COLOURS
from drn.networks.feedforward import FeedForward
from drn.problems.zheng import Rosenbrock, damped_sine
from workflow.lib.diagrams import feedforward_network
from workflow.lib.page import name


def counts(published: pd.DataFrame) -> dict[str, np.ndarray]:
    """Each method's published iteration counts."""
    return {row.method: np.array(row.iterations.split(), int) for row in published.itertuples()}


def iterations_against_published(sine: pd.DataFrame, published: pd.DataFrame) -> Figure:
    """For each method of Table 1, the share of runs done after so many iterations."""
    figure = Figure((10, 2.6))
    panels = figure.subplots(1, len(published), sharex=True, sharey=True)
    last = max(sine.iterations.max(), 1e4)
    for axes, (method, printed) in zip(panels, counts(published).items(), strict=True):
        runs = sine[sine.method == method]
        for done, total, style, label in (
            (runs.iterations[runs.converged], len(runs), "-", "ours"),
            (printed, 10, ":", "published"),
        ):
            shares = np.append(np.arange(len(done) + 1), len(done)) / max(total, 1)
            steps = [10, *np.sort(done), last]
            axes.step(steps, shares, style, where="post", color=COLOURS[method], label=label, lw=2)
        axes.set(xscale="log", title=name(method), xlabel="iterations", ylim=(-0.03, 1.03))
    panels[0].set_ylabel("share of runs at the goal")
    panels[0].legend(loc="upper left", handlelength=1.2, borderpad=0)
    return figure


def convergence(runs: pd.DataFrame, goal: float) -> Figure:
    """The error of the first runs of each method, iteration by iteration."""
    methods = list(runs.method.unique())
    figure = Figure((9, 2.1 * -(-len(methods) // 3)))
    panels = figure.subplots(-(-len(methods) // 3), 3, sharex=True, sharey=True, squeeze=False)
    for axes, method in zip(panels.flat, methods, strict=False):
        for iterations, errors in runs[runs.method == method].curve.dropna():
            axes.loglog(np.add(iterations, 1), errors, color=COLOURS[method], lw=0.8)
        axes.axhline(goal, color="#444444", ls=":", lw=1)
        axes.set(title=name(method), ylim=(goal / 3, 3))
    figure.supxlabel("iteration + 1", size="medium")
    figure.supylabel("lowest error E so far", size="medium")
    return figure


def fitted_sine(runs: pd.DataFrame, how: dict[str, Any]) -> Figure:
    """The network, and the best of its first fits by three methods."""
    figure = Figure((9, 3))
    diagram, axes = figure.subplots(1, 2, width_ratios=(1, 2))
    feedforward_network(diagram, how["hidden"], how["activation"])
    network, grid = (
        FeedForward(1, how["hidden"], 1, how["activation"]),
        np.linspace(-1, 1, 200)[:, None],
    )
    best = runs.dropna(subset="weights").sort_values("error").drop_duplicates("method")
    for run in best[best.method.isin(["bp", "cgm-oc", "marquardt"])].itertuples():
        fit = network.predict(np.array(run.weights), how["input_scale"] * grid)
        style = {"bp": "-.", "marquardt": "--"}.get(run.method, "-")
        label = f"{name(run.method)}, E = {run.error:.1e}"
        axes.plot(grid, fit, style, color=COLOURS[run.method], label=label)
    axes.plot(*damped_sine(), "o", color=COLOURS["measured"], ms=4, label="samples")
    axes.set(xlabel="x", ylabel="y")
    axes.legend(loc="lower right", ncols=2)
    return figure


def rosenbrock_paths(paths: list[list[list[float]]]) -> Figure:
    """CGM-OC's iterates on the contours, from afar and near the minimum."""
    figure = Figure((9, 3.8))
    windows = ((-10.5, 4, -1, 11), (-1.6, 1.8, -0.4, 2.8))
    for axes, (left, right, bottom, top) in zip(figure.subplots(1, 2), windows, strict=True):
        grid = np.array(np.meshgrid(np.linspace(left, right, 400), np.linspace(bottom, top, 400)))
        heights = Rosenbrock().gradient(grid)[0]
        axes.contour(*grid, heights, 10.0 ** np.arange(-1, 7), colors="#BBBBBB", linewidths=0.6)
        for path in map(np.array, paths):
            axes.plot(*path.T, ".-", color=COLOURS["cgm-oc"], lw=0.7, ms=3)
            axes.plot(*path[0], "o", color="black", mfc="white")
        axes.plot(1, 1, "*", color="black", ms=11)
        axes.set(xlim=(left, right), ylim=(bottom, top), xlabel="x₁", ylabel="x₂")
        axes.grid(False)
    return figure


def performance_profiles(mgh: pd.DataFrame, groups: dict[str, list[str]]) -> Figure:
    """Dolan and Moré's profiles of the calls needed to solve each problem."""
    figure = Figure((9, 3.2))
    calls = mgh.assign(calls=mgh.calls.where(mgh.solved, np.inf))
    calls = calls.pivot(index="problem", columns="solver", values="calls")
    factors = np.geomspace(1, 64, 300)
    for axes, (title, solvers) in zip(
        figure.subplots(1, 2, sharey=True), groups.items(), strict=True
    ):
        ratios = calls[solvers].div(calls[solvers].min(axis=1), axis=0)
        dashes = iter(("--", ":"))
        for solver in solvers:
            shares = [(ratios[solver] <= factor).mean() for factor in factors]
            style = "-" if solver in COLOURS else next(dashes)
            colour = COLOURS.get(solver, COLOURS["peer"])
            axes.plot(factors, shares, style, color=colour, label=name(solver))
        axes.set_xscale("log", base=2)
        axes.set(title=title, xlabel="calls, as a multiple of the fewest", ylim=(0, 1.03))
        axes.legend(loc="lower right")
    figure.axes[0].set_ylabel("share of problems solved")
    return figure
