"""From files to recordings: bridging short gaps, splitting at long ones, and checking."""

import csv
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from drn.records.logs.table import Table, read_table
from drn.records.logs.terms import MAX_CHANNELS, MAX_ROWS, LogError, Note, Reading, cite, runs
from drn.records.logs.timeline import place

MIN_ROWS = 50
MIN_RECORDING = 10


@dataclass(frozen=True)
class Log:
    """Evenly sampled recordings, ready for `drn.fit`.

    Attributes:
        u: For each recording, an array of samples by inputs, with no gaps.
        y: For each recording, an array of samples by outputs, NaN where nothing was measured.
        inputs: The names of the inputs, as they were asked for.
        outputs: The names of the outputs, as they were asked for.
        sample_time: Seconds between samples, or None if the files do not say.
        units: The unit of each column that states one.
        sources: The file and rows of each recording.
        notes: One sentence for each thing that was done to the data, with its rows.
        rows: For each recording, the file's row of each sample; 0 where it has none.
    """

    u: list[np.ndarray]
    y: list[np.ndarray]
    inputs: list[str]
    outputs: list[str]
    sample_time: float | None
    units: dict[str, str]
    sources: list[str]
    notes: list[str]
    rows: list[np.ndarray]


@dataclass(frozen=True)
class LogFile(Log):
    """The recordings of one file, with the way back to its rows.

    Attributes:
        places: For each sample in the file's order, its index in the recordings laid end to end,
            or -1 if it lies in a long gap of the inputs.
        stamps: The time column as the file spells it, if there is one.
    """

    places: np.ndarray
    stamps: pd.Series | None


def read_logs(
    paths: Sequence[str | os.PathLike[str]],
    inputs: Sequence[str],
    outputs: Sequence[str],
    time: str | None = None,
    **options: object,
) -> Log:
    """Read logs for fitting. Each file gives one recording, or more if it has long gaps.

    `time` names the time column, which is otherwise looked for. `options` are the other
    attributes of `Reading`. Raises `LogError` if the logs are ambiguous or cannot give a model.
    """
    reading = Reading(time=time, **options)  # type: ignore[arg-type]
    files: list[LogFile] = []
    for path in paths:
        files.append(read_log(path, inputs, outputs, reading))
        if sum(len(file.places) for file in files) > MAX_ROWS:
            raise LogError(f"{path}: more than {MAX_ROWS:,} rows in all, which is the limit")
    timed = [(path, f.sample_time) for path, f in zip(paths, files, strict=True) if f.sample_time]
    for path, step in timed:
        if not same_rate(step, timed[0][1]):
            raise LogError(
                f"{path} is sampled every {step:g} s, but {timed[0][0]} every {timed[0][1]:g} s; "
                "export both at one rate"
            )
    log = Log(
        *([], [], list(inputs), list(outputs), timed[0][1] if timed else None),
        units=_common_units(paths, files),
        sources=[],
        notes=[note for file in files for note in file.notes],
        rows=[],
    )
    unused = []
    for file in files:
        for u, y, source, rows in zip(file.u, file.y, file.sources, file.rows, strict=True):
            if len(u) < MIN_RECORDING or np.isnan(y).all():
                unused.append(source)
            else:
                log.u.append(u)
                log.y.append(y)
                log.sources.append(source)
                log.rows.append(rows)
    if unused:
        listed = "; ".join(unused[:12]) + (f"; ... ({len(unused)} in all)" if unused[12:] else "")
        log.notes.append(f"not used, being under {MIN_RECORDING} samples or unmeasured: {listed}")
    _check_information(log, ", ".join(map(str, paths)), bool(unused))
    return log


def same_rate(one: float, other: float) -> bool:
    """Tell whether two sample times agree to within 1%."""
    return abs(one / other - 1) <= 0.01


def read_log(
    path: str | os.PathLike[str],
    inputs: Sequence[str],
    outputs: Sequence[str],
    reading: Reading | None = None,
    need_outputs: bool = True,
) -> LogFile:
    """Read one file, keeping every recording however short. Raises `LogError`.

    Unless `need_outputs`, an output that the file lacks is all NaN.
    """
    path, reading, names = Path(path), reading or Reading(), [*inputs, *outputs]
    if not inputs or not outputs:
        raise LogError("name at least one input and one output")
    if len(names) > MAX_CHANNELS:
        raise LogError(f"{len(names)} inputs and outputs, but the limit is {MAX_CHANNELS}")
    if twice := [name for name in names if names.count(name) > 1]:
        raise LogError(f"{twice[0]!r} is named twice among the inputs and outputs")
    notes: list[str] = []
    try:
        table = read_table(path, inputs, outputs, reading, need_outputs, notes.append)
        empty = np.isnan(table.values).all(axis=0)[: None if need_outputs else len(inputs)]
        if empty.any():
            raise LogError(f"column {names[empty.argmax()]!r} has no values in {cite(table.rows)}")
        sample_time, points = place(table, reading, notes.append)
        grid = _on_grid(table.values, points)
        usable = _bridge(grid, points, table, inputs, reading.max_gap, notes.append)
    except (LogError, csv.Error, pd.errors.ParserError, UnicodeError, EOFError) as error:
        raise LogError(f"{path}: {str(error).strip()}") from None
    for name, column in zip(outputs, table.values.T[len(inputs) :], strict=True):
        if 0 < (absent := np.isnan(column)).sum() < len(column):
            notes.append(f"output {name!r} is left out of the error in {cite(table.rows[absent])}")
    spans = runs(usable)
    row_at = np.zeros(len(grid), int)
    row_at[points] = table.rows
    return LogFile(
        u=[np.ascontiguousarray(grid[a:b, : len(inputs)]) for a, b in spans],
        y=[np.ascontiguousarray(grid[a:b, len(inputs) :]) for a, b in spans],
        inputs=list(inputs),
        outputs=list(outputs),
        sample_time=sample_time,
        units=table.units,
        sources=[f"{path.name}, rows {row_at[a]}-{row_at[b - 1]}" for a, b in spans],
        notes=[f"{path.name}: {note}" for note in notes],
        rows=[row_at[a:b] for a, b in spans],
        places=np.where(usable, usable.cumsum() - 1, -1)[points],
        stamps=table.stamps,
    )


def _on_grid(values: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Put each row at its grid point, averaging rows that share one."""
    grid = np.full((points.max() + 1, values.shape[1]), np.nan, order="F")
    grid[points] = values
    shared = np.bincount(points)[points] > 1
    if shared.any():
        means = pd.DataFrame(values[shared]).groupby(points[shared]).mean()
        grid[means.index] = means.to_numpy()
    return grid


def _bridge(
    grid: np.ndarray,
    points: np.ndarray,
    table: Table,
    inputs: Sequence[str],
    max_gap: int,
    note: Note,
) -> np.ndarray:
    """Fill the short gaps of each input in place, and mark the points outside long gaps."""
    usable = np.ones(len(grid), bool)
    for name, column in zip(inputs, grid.T, strict=False):
        absent = np.isnan(column)
        if not absent.any():
            continue
        gaps = runs(absent)
        lengths = gaps[:, 1] - gaps[:, 0]
        holes, known = np.flatnonzero(absent), np.flatnonzero(~absent)
        long = np.zeros(len(grid), bool)
        long[holes] = np.repeat(lengths > max_gap, lengths)
        usable &= ~long
        if (np.diff(column[known]) == 0).mean() > 0.5:  # a signal that moves in steps is held
            column[holes] = column[known[np.maximum(np.searchsorted(known, holes) - 1, 0)]]
        else:
            column[holes] = np.interp(holes, known, column[known])
        if (bridged := (absent & ~long)[points]).any():
            note(f"input {name!r} is bridged in {cite(table.rows[bridged])}")
        if long[points].any():
            note(
                f"input {name!r} has gaps of over {max_gap} samples in "
                f"{cite(table.rows[long[points]])}; the recording is split there"
            )
    return usable


def _common_units(paths: Sequence[object], files: list[LogFile]) -> dict[str, str]:
    units: dict[str, str] = {}
    for path, file in zip(paths, files, strict=True):
        for name, unit in file.units.items():
            if units.setdefault(name, unit).casefold() != unit.casefold():
                raise LogError(
                    f"{path}: column {name!r} is in {unit}, but earlier in {units[name]}"
                )
    return units


def _check_information(log: Log, files: str, broken_up: bool) -> None:
    """Refuse data from which nothing can be learnt, and note each input that never moves."""
    for i, name in enumerate(log.outputs):
        values = np.concatenate([np.empty(0), *(y[:, i] for y in log.y)])
        values = values[~np.isnan(values)]
        if len(values) < MIN_ROWS:
            hint = ". Gaps break up the rest; --max-gap bridges longer ones" if broken_up else ""
            raise LogError(
                f"{files}: too few rows: column {name!r} has {len(values)} usable values, and a "
                f"fit needs at least {MIN_ROWS}{hint}"
            )
        if np.ptp(values) == 0:
            raise LogError(
                f"{files}: output column {name!r} is constant ({values[0]:g}) in every row, so "
                "there is nothing to model"
            )
    still = [
        name
        for i, name in enumerate(log.inputs)
        if all((u[:, i] == log.u[0][0, i]).all() for u in log.u)
    ]
    if still == log.inputs:
        listed = ", ".join(map(repr, still))
        raise LogError(f"{files}: every input ({listed}) is constant and carries no information")
    log.notes.extend(f"input {name!r} is constant and carries no information" for name in still)
