"""Takes a log through every stage of the Python interface, in one process, and times each."""

import resource
from functools import partial
from pathlib import Path
from typing import Any

from drn.app.export import c_source
from drn.app.report import report_html
from drn.design.fit import fit_with_held_out
from drn.model import load
from drn.records.logs import read_logs
from workflow.speed.clock import best, peak_mb, serve, timed


def _stages(
    log_file: Path, fixed: Path, inputs: list[str], outputs: list[str], effort: float
) -> dict:
    costs = {}

    def stage(name: str, function: Any, *arguments: Any, **options: Any) -> Any:
        seconds, result = timed(lambda: function(*arguments, **options))
        costs[name] = seconds, peak_mb(resource.getrusage(resource.RUSAGE_SELF))
        return result

    log = stage("read", read_logs, [log_file], inputs, outputs)
    model, held_out = stage("fit", fit_with_held_out, log.u, log.y, effort=effort)
    simulate = partial(load(fixed).simulate, log.u[0])
    costs["simulate"] = best(simulate), peak_mb(resource.getrusage(resource.RUSAGE_SELF))
    stage("report", report_html, model, log, held_out, {})
    stage("export", c_source, model)
    return costs


if __name__ == "__main__":
    serve(lambda question: _stages(*question))
