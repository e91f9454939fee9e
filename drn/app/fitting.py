"""`drn fit`: from logs to a saved model and its report."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from drn.app.outputs import check_outputs, writing
from drn.files import replacing
from drn.model import Model
from drn.records.logs import read_logs
from drn.records.logs.terms import cite


def fit_logs(
    logs: Sequence[str | os.PathLike[str]],
    inputs: Sequence[str],
    outputs: Sequence[str],
    model: str | os.PathLike[str],
    report: str | os.PathLike[str] | None = None,
    *,
    seed: int = 0,
    method: str = "auto",
    network: str | None = None,
    effort: float = 1.0,
    tell: Callable[[str], None] = lambda line: None,
    progress: Callable[[str], None] = lambda line: None,
    **reading: Any,
) -> Model:
    """Read `logs`, fit a model, and write it to `model`, with an HTML report at `report`.

    `seed`, `method`, `network` and `effort` go to `drn.fit`, and `reading` (such as `time`) to
    `read_logs`. `tell` gets each note on the data, and `progress` the current stage. On any
    error or interruption, existing files stay as they were.
    """
    model_path = Path(model)
    check_outputs([model_path, *([Path(report)] if report else [])], [Path(log) for log in logs])
    progress("reading")
    log = read_logs(logs, inputs, outputs, **reading)
    for note in log.notes:
        tell(f"note: {note}")

    from drn.design.auto.faults import SYMPTOMS  # only now, so that a faulty log fails at once
    from drn.design.fit import fit_with_held_out

    def leave_out(faults: list[np.ndarray]) -> None:
        for y, rows, source, mask in zip(log.y, log.rows, log.sources, faults, strict=True):
            y[mask] = np.nan
            for j in np.flatnonzero(mask.any(axis=0)):
                log.notes.append(
                    f"{source}: output {log.outputs[j]!r} {SYMPTOMS}, and is left out of "
                    f"the error, in {cite(rows[mask[:, j]])}"
                )
                tell(f"note: {log.notes[-1]}")

    settings: dict[str, Any] = {"seed": seed, "method": method, "effort": effort}
    settings |= {"network": network} if network else {}
    fitted, held_out = fit_with_held_out(
        [pd.DataFrame(u, columns=log.inputs, copy=False) for u in log.u],
        [pd.DataFrame(y, columns=log.outputs, copy=False) for y in log.y],
        progress=lambda share, stage: progress(f"{share:4.0%} {stage}"),
        left_out=leave_out,
        **settings,
    )
    fitted = replace(fitted, sample_time=log.sample_time)
    if not report:
        with writing(model_path):
            fitted.save(model_path)
        return fitted

    from drn.app.report import report_html

    progress("drawing the report")
    page = report_html(fitted, log, held_out, settings | reading)
    with writing(Path(report)), replacing(report) as draft:
        draft.write_text(page, encoding="utf-8", errors="replace")
        with writing(model_path):
            fitted.save(model_path)
    return fitted
