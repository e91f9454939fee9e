"""Minimise Rosenbrock's function and the quadratic from each printed start."""

import csv
from pathlib import Path
from typing import Any

import numpy as np

from drn.optimisers.driver import Rules, solve
from drn.optimisers.objective import Stop
from drn.problems.zheng import Quadratic, Rosenbrock
from workflow.lib.job import Row, save_rows, start

job = start()
how = job.params.settings


def minimise(problem: Any, printed: Row, method: str, **options: Any) -> Row:
    """One run, with its path."""
    path = [np.array(printed["start"].split(), dtype=float)]
    rules = Rules(how["cap"], tolerance=how["tolerance"])
    options["precision"] = how["precision"]
    run = solve(problem, path[0], method, rules, callback=lambda at: path.append(at.x), **options)
    return {
        **{"method": method, "start": printed["start"], "iterations": run.iterations},
        **{"f_min": run.f, **{f"x{i}": x for i, x in enumerate(run.x, 1)}},
        **{"evaluations": run.work, "converged": run.stop == Stop.CONVERGED},
        "published_iterations": int(printed["iterations"]) if method == "cgm-oc" else None,
        "published_f_min": float(printed["f_min"]) if method == "cgm-oc" else None,
        "path": path if method == "cgm-oc" else None,
    }


rows = []
for name, problem in {"rosenbrock": Rosenbrock(), "quadratic": Quadratic()}.items():
    starts = list(csv.DictReader(Path(job.input[name]).read_text().splitlines()))
    place = {"paper": "zheng", "plant": name, "variant": name}
    rows += [place | minimise(problem, at, method) for method in how["methods"] for at in starts]
    rows += [
        minimise(problem, at, "cgm-oc", threshold=threshold)
        | place
        | {"variant": "function-thresholds", "threshold": threshold, "path": None}
        for threshold in how["thresholds"]
        for at in starts
    ]
save_rows(job.output[0], rows)
