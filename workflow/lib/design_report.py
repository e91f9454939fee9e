"""Tables and figures of design runs, for simulated, measured and users' plants alike."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullFormatter, ScalarFormatter

from drn.app.style import COLOURS
from drn.networks.recurrent import GAINS
from workflow.lib import page
from workflow.lib.job import load_rows, load_split
from workflow.lib.page import name
from workflow.lib.statistics import number, typical_cost

SYMBOLS = {"alpha": "α", "beta": "β", "gamma": "γ"}
DASHES = {"gabp": "-", "esbp": "--", "random": ":", "grid": "-."}


def table_2(
    runs: pd.DataFrame, seconds: pd.DataFrame, published: pd.DataFrame | None
) -> Iterator[dict[str, Any]]:
    """One plant's medians, in the layout of the paper's Table 2."""
    for (network, algorithm), cell in runs.merge(seconds).groupby(
        ["network", "algorithm"], sort=False
    ):
        gains = ", ".join(f"{SYMBOLS[gain]} {cell[gain].median():.2f}" for gain in GAINS[network])
        evolution = number(cell.evolution_iterations.median())
        heading = {"Network": name(network), "Algorithm": name(algorithm)}
        if published is not None:
            row = published.set_index(["network", "algorithm"]).loc[(network, algorithm)]
            yield heading | {
                "Source": "paper",
                "Iterations": f"{row.evolution_iterations:.0f} + {row.gradient_iterations:,.0f}",
                "Seconds": f"{row.evolution_seconds:.0f} + {row.gradient_seconds:,.0f}",
                "Test error": str(row.test_error),
            }
            heading["Source"] = "ours"
        yield {
            **heading,
            "Iterations": f"{evolution} + {typical_cost(cell, 'gradient_iterations')}",
            **{"Seconds": cell.seconds.median(), "Test error": cell.test_error.median()},
            "Evaluations": typical_cost(cell, "evaluations"),
            "At goal": page.tally(cell.converged),
            **{"Hidden units": cell.hidden.median(), "Gains": gains},
        }


def error_against_work(curves: pd.DataFrame, goal: float) -> Figure:
    """The median training error of each design method after equal work."""
    figure = Figure((9, 2.9))
    networks = curves.groupby("network", sort=False)
    panels = figure.subplots(1, len(networks), sharex=True, sharey=True, squeeze=False)[0]
    for axes, (network, rows) in zip(panels, networks, strict=True):
        for algorithm, curve in rows.groupby("algorithm", sort=False):
            colour = COLOURS.get(algorithm, COLOURS["peer"])
            points = curve.evaluations, curve.median_error
            axes.loglog(*points, DASHES[algorithm], color=colour, label=name(algorithm))
        axes.axhline(goal, color="black", lw=0.6, label="goal")
        axes.set(title=name(network), xlabel="network evaluations")
    low, high = panels[0].get_ylim()
    panels[0].set_yticks([float(f"{tick:.2g}") for tick in np.geomspace(low, high, 7)[1:-1]])
    panels[0].yaxis.set(major_formatter=ScalarFormatter(), minor_formatter=NullFormatter())
    panels[0].set_ylabel("training error (scaled RMSE)")
    panels[-1].legend(loc="upper right")
    return figure


def measured_against_simulated(runs: pd.DataFrame, y: np.ndarray, labels: list[str]) -> Figure:
    """The start of the test record, and the free runs of the first seed's networks."""
    roughness = np.nanvar(np.diff(y[:, 0])) / np.nanvar(y[:, 0])
    shown, outputs = int(np.clip(60 / (roughness + 1e-9), 80, 1000)), min(y.shape[1], 3)
    algorithms = runs.dropna(subset="simulated").groupby("algorithm", sort=False)
    figure = Figure((9, 0.9 + 1.8 * outputs))
    panels = figure.subplots(outputs, len(algorithms), sharex=True, sharey="row", squeeze=False)
    for column, (algorithm, rows) in zip(panels.T, algorithms, strict=True):
        for output, axes in enumerate(column):
            axes.plot(
                y[:shown, output], color=COLOURS["measured"], lw=1.6, alpha=0.5, label="plant"
            )
            for run in rows.itertuples():
                simulated = np.array(run.simulated)[:shown, output]
                axes.plot(simulated, color=COLOURS[run.network], lw=0.9, label=name(run.network))
        column[0].set_title(name(algorithm))
        column[-1].set_xlabel("test sample")
    for axes, label in zip(panels[:, 0], labels, strict=False):
        axes.set_ylabel(label, parse_math=False)
    figure.legend(*panels[0, 0].get_legend_handles_labels(), loc="outside upper right", ncols=3)
    return figure


def structure_over_time(runs: pd.DataFrame) -> Figure:
    """Hidden size and gains during each run."""
    columns = [
        (network, label, column)
        for network in runs.network.unique()
        for column, label in enumerate(
            ["hidden units", *(f"gain {SYMBOLS[g]}" for g in GAINS[network])], 2
        )
    ]
    algorithms = runs.groupby("algorithm", sort=False)
    figure = Figure((10, 2 * len(algorithms)))
    panels = figure.subplots(
        len(algorithms), len(columns), sharex=True, sharey="col", squeeze=False
    )
    for row, (algorithm, rows) in zip(panels, algorithms, strict=True):
        for axes, (network, label, column) in zip(row, columns, strict=True):
            for history in map(np.array, rows[rows.network == network].history[:20]):
                line = history[:, 0], history[:, column]
                axes.step(*line, where="post", color=COLOURS[algorithm], lw=0.8, alpha=0.7)
            axes.set(xscale="log", ylabel=label, title=f"{name(network)}, {name(algorithm)}")
            axes.yaxis.set_major_locator(MaxNLocator(5, integer=column == 2))
    figure.supxlabel("network evaluations", size="medium")
    return figure


def work_to_goal(runs: pd.DataFrame) -> Figure:
    """Every run's iterations, plant by plant. Runs that missed the goal are hollow."""
    figure = Figure((10, 2.8))
    plants = runs.groupby("plant", sort=False)
    panels = figure.subplots(1, len(plants), sharey=True, squeeze=False)[0]
    for axes, (plant, rows) in zip(panels, plants, strict=True):
        cells = rows.groupby(["algorithm", "network"], sort=False)
        for place, ((_, network), cell) in enumerate(cells):
            faces = np.where(cell.converged, COLOURS[network], "white")
            spread = place + np.linspace(-0.2, 0.2, len(cell))
            iterations = cell.evolution_iterations + cell.gradient_iterations
            axes.scatter(spread, iterations, 18, faces, edgecolors=COLOURS[network])
        labels = [f"{name(network)}\n{name(algorithm)}" for (algorithm, network), _ in cells]
        axes.set_xticks(range(len(labels)), labels)
        axes.set(yscale="log", title=plant)
    panels[0].set_ylabel("iterations")
    return figure


def show_plant(
    given: dict[str, Any], plant: str, labels: list[str], published: pd.DataFrame | None = None
) -> None:
    """A plant's part of a report: its goal, its Table 2, and its figures."""

    def own(table: str) -> pd.DataFrame:
        return given[table][given[table].plant.astype(str) == plant]

    goal = own("goals").iloc[0]
    page.say(
        f"The goal is a training error of {goal.goal:.4f}: the pilot reached "
        f"{goal.pilot_hdrn:.4f} with HDRN and {goal.pilot_iodrn:.4f} with IO-DRN. "
        f"Medians of {own('design_runs').seed.nunique()} seeds:"
    )
    page.table(table_2(own("design_runs"), own("design_runs_seconds"), published))
    runs = pd.DataFrame(load_rows(*given["runs"])).query("plant == @plant")
    (path,) = (path for path in given["records"] if path.endswith(f"/{plant}.npz"))
    test = next(iter(load_split(path).tests.values()))
    caption = "The start of the test record, and free runs of the first seed's networks."
    page.figure(measured_against_simulated(runs, test.y, labels), f"{plant}-test", caption)
    caption = (
        "Median training error after equal work. A run stops at the goal and keeps its last error."
    )
    page.figure(error_against_work(own("error_at_work"), goal.goal), f"{plant}-work", caption)
    caption = "Hidden size and gains during the design runs, one line a seed."
    page.figure(structure_over_time(runs), f"{plant}-structure", caption)


def fit_errors(benchmarks: pd.DataFrame) -> pd.DataFrame:
    """The median test RMSE of each `drn.fit` method: a row for each plant and test record."""
    return benchmarks.pivot_table("rmse", ["plant", "test"], "method", "median", sort=False)
