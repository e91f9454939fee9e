"""Fit the damped sine with each method, from the same starts."""

import time
from collections.abc import Iterator
from itertools import product

import numpy as np

from drn.networks.feedforward import FeedForward
from drn.optimisers.driver import METHODS, Result, Rules, solve, solve_with_restarts
from drn.optimisers.objective import Stop
from drn.problems.zheng import damped_sine
from workflow.lib.job import Row, save_rows, seeds, start

job = start()
how, master = job.params.settings, int(job.wildcards.master)
x, target = damped_sine()
if how["target_range"]:
    target = np.interp(target, (target.min(), target.max()), how["target_range"])
network = FeedForward(1, how["hidden"], 1, how["activation"])
problem = network.error(how["input_scale"] * x, target)
per_half_mean = {"half-mean": 1, "mean": 2, "sum": 2 * len(x)}[how["error"]]


def starts(seed: int, stream: int) -> Iterator[np.ndarray]:
    """A seed's starting weights: the first for every method, the rest for restarts."""
    rng = np.random.default_rng([master, stream, seed])
    while True:
        yield rng.uniform(-how["start_range"], how["start_range"], network.size)


def train(method: str, weights: Iterator[np.ndarray], options: Row) -> Result:
    """One run."""
    goal = how["bp_goal" if method == "bp" else "goal"]
    stop = {"goal": goal / per_half_mean} if how["stop"] == "goal" else {"tolerance": goal}
    rules, options = Rules(how["cap"], **stop), {**options, "compiled": job.params.compiled}
    if method == "marquardt":
        rules = rules._replace(patience=how["patience"], progress=how["progress"])
        return solve_with_restarts(problem, weights, method, rules, **options)
    return solve(problem, next(weights), method, rules, **options)


def bp_cost(options: Row) -> tuple[float, float]:
    """How badly a rate and momentum do on starts of their own: iterations, then error."""
    runs = [train("bp", starts(seed, 1), options) for seed in range(how["bp_tuning_seeds"])]
    iterations = [how["cap"] if run.stop == Stop.NOT_FINITE else run.iterations for run in runs]
    return sum(iterations), sum(run.f for run in runs)


def settings_of(method: str) -> list[Row]:
    """The settings to run a method with."""
    if method == "bp":
        pairs = product(how["bp_rates"], how["bp_momenta"])
        return [
            min(({"rate": rate, "momentum": momentum} for rate, momentum in pairs), key=bp_cost)
        ]
    search = {"precision": how["precision"]} if "precision" in METHODS[method]()._fields else {}
    return (
        [search | {"threshold": t} for t in how["thresholds"]] if method == "cgm-oc" else [search]
    )


rows = []
for method in how["methods"] if job.wildcards.cell == "all" else [job.wildcards.cell]:
    for options, seed in product(settings_of(method), seeds(job)):
        began = time.perf_counter()
        run = train(method, starts(seed, 0), options)
        row = {
            "paper": "zheng",
            "plant": "sine",
            "variant": job.wildcards.variant,
            "master": master,
        }
        row |= {"method": method, "seed": seed, "iterations": run.iterations, **options}
        row |= {"error": run.f * per_half_mean, "evaluations": run.work}
        row["converged"] = run.stop == (Stop.GOAL if how["stop"] == "goal" else Stop.CONVERGED)
        row |= {"stop": run.stop.name.lower(), "seconds": time.perf_counter() - began}
        if seed < 10:  # for the figures
            kept = np.unique(np.geomspace(1, run.iterations + 1, 100).round().astype(int)) - 1
            row["curve"] = [kept, np.fmin.accumulate(run.trace[:, 1])[kept] * per_half_mean]
            row["weights"] = run.x
        rows.append(row)
save_rows(job.output[0], rows)
