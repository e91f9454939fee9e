"""`drn simulate`: a model run free over a log, with one row of output for each sample."""

import csv
from pathlib import Path
from typing import Any

import numpy as np

from drn.app.outputs import check_outputs, writing
from drn.app.verdict import scores
from drn.files import replacing
from drn.model import Model
from drn.records.holds import copies
from drn.records.logs import LogError, LogFile, Reading, read_log
from drn.records.logs.read import same_rate
from drn.records.record import rmse
from drn.storage import load

WARMUP = 20


def simulate_log(
    model_path: Path, log_path: Path, out: Path, warmup: int = WARMUP, **options: Any
) -> tuple[list[str], list[str]]:
    """Write the simulated outputs as CSV, in the log's row order. `options` are those of `Reading`.

    Measured outputs in the first `warmup` samples set the start state; no later one has any
    effect. Returns lines of results, and lines of notes and warnings.
    """
    check_outputs([out], [model_path, log_path])
    model = load(model_path)
    log = read_log(log_path, model.inputs, model.outputs, Reading(**options), need_outputs=False)
    if model.sample_time and log.sample_time and not same_rate(model.sample_time, log.sample_time):
        raise LogError(
            f"{log_path} is sampled every {log.sample_time:g} s, but the model steps every "
            f"{model.sample_time:g} s. Export the log at that rate or, if only its time column "
            f"is misread, give --sample-time {model.sample_time:g}"
        )
    if not log.u:
        raise LogError(f"{log_path}: no row has all the inputs; --max-gap bridges longer gaps")
    simulated = model.simulate(np.vstack(log.u), log.y[0][:warmup])
    runs = np.split(simulated, np.cumsum([len(u) for u in log.u[:-1]], dtype=int))
    table = simulated[log.places]
    table[log.places < 0] = np.nan
    with writing(out), replacing(out) as draft:
        _write(draft, table, log)
    results = [f"Wrote {len(table):,} rows to {out}", *_errors(model, log, runs, warmup)]
    return results, [f"note: {note}" for note in log.notes] + _warnings(model, log, runs)


def _as_text(name: str) -> str:
    """Keep a spreadsheet from taking a name for a formula."""
    return f"'{name}" if name.lstrip().startswith(("=", "+", "-", "@")) else name


def _write(path: Path, table: np.ndarray, log: LogFile) -> None:
    """Write every digit. Joining the rows here is quicker than `DataFrame.to_csv`."""
    names, labels = log.outputs, None
    if log.stamps is not None and log.stamps.name not in names:
        stamps = log.stamps
        stamps = stamps.mask(stamps.str.match(r"[=@]|[-+](?![\d.,eE+-]+$)"), "'" + stamps)
        quoted = stamps.str.contains('[,"\n]')
        stamps[quoted] = '"' + stamps[quoted].str.replace('"', '""') + '"'
        names, labels = [str(log.stamps.name), *names], (stamps + ",").tolist()
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerow(map(_as_text, names))
        for i, row in enumerate(table):
            numbers = ",".join(map(repr, row.tolist())).replace("nan", "")
            file.write((labels[i] + numbers if labels else numbers or '""') + "\n")


def _errors(model: Model, log: LogFile, runs: list[np.ndarray], warmup: int) -> list[str]:
    lines = []
    simulated, measured = (np.vstack([part[warmup:] for part in each]) for each in (runs, log.y))
    for score, run, y in zip(scores(model), simulated.T, measured.T, strict=True):
        copied = copies(y, run)
        y[copied] = np.nan
        if count := np.count_nonzero(~np.isnan(y)):
            what = "readings, without their copies" if copied.any() else "samples"
            lines.append(
                f"{score.output}: RMSE {rmse(run, y):.4g} over {count:,} {what} "
                f"(held-out RMSE when fitted: {score.rmse:.4g})"
            )
        else:
            lines.append(f"{score.output}: not scored, as the log has no value after the warm-up")
    return lines


def _warnings(model: Model, log: LogFile, runs: list[np.ndarray]) -> list[str]:
    found = []
    for i, name in enumerate(model.inputs):
        values = np.concatenate([u[:, i] for u in log.u])
        low, high = model.input_range[:, i]
        if outside := np.count_nonzero((values < low) | (values > high)):
            found.append(
                f"input {name!r} leaves the trained range, {low:g} to {high:g}, in {outside:,} "
                f"samples; here it runs from {values.min():g} to {values.max():g}"
            )
    if len(runs) > 1:
        found.append("the state is carried across each split, and may be off for a while after it")
    if empty := np.count_nonzero(log.places < 0):
        found.append(f"{empty:,} rows lie in long gaps of the inputs and are left empty")
    if not all(np.isfinite(run).all() for run in runs):
        found.append("the simulation diverges on these inputs")
    if useless := [score.output for score in scores(model) if score.grade == "useless"]:
        found.append(f"this model is little or no better than the mean for {', '.join(useless)}")
    return [f"warning: {line}" for line in found]
