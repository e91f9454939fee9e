"""Putting samples in order on an even grid of time."""

from datetime import UTC, datetime
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np

from drn.records.logs.stamps import typical_step
from drn.records.logs.table import Table
from drn.records.logs.terms import LogError, Note, Reading, cite

# Between them, these change their clocks at the local times at which nearly everyone does.
_ZONES = (
    *("Europe/London", "Europe/Berlin", "Europe/Helsinki"),
    *("America/New_York", "Australia/Sydney", "Pacific/Auckland"),
)


class Timeline(NamedTuple):
    """The grid step in seconds, if known, and the grid point of each row of a table.

    Rows with one time share a point. A jump in time leaves a gap just too long to bridge.
    """

    sample_time: float | None
    points: np.ndarray


def place(table: Table, reading: Reading, note: Note) -> Timeline:
    """Work out the order and the spacing of a table's rows."""
    count = len(table.rows)
    order = np.arange(count)
    if table.times is None or count < 2:
        if reading.sample_time is None:
            note("no time column; the rows are taken as evenly spaced, oldest first")
        breaks = np.diff(table.rows, prepend=table.rows[0]) > reading.max_gap + 1
        if breaks.any():
            note(f"a new recording starts at {cite(table.rows[breaks])}, after many skipped rows")
        return Timeline(reading.sample_time, order + (reading.max_gap + 1) * breaks.cumsum())
    seconds = table.times.seconds
    if (np.diff(seconds) < 0).sum() > 2 * (np.diff(seconds) > 0).sum():
        order = order[::-1]
        note("the newest row comes first; the order is reversed")
    if reading.sample_time is not None:
        return Timeline(reading.sample_time, order)
    seconds = seconds[order]
    if table.times.dated:
        within = _repeated_hour_last(seconds)
        if (within != np.arange(count)).any():
            note("the hour that repeats when daylight saving ends is put back in order")
        order, seconds = order[within], seconds[within]
        seconds = _without_clock_changes(seconds, table.rows[order], note)
    within = _sorted(seconds, order, table, note)
    order, seconds = order[within], seconds[within]
    step, strides = _strides(seconds, order, table, note)
    rows = table.rows[order][1:]
    jumps = (strides < 0) | (strides > reading.max_gap + 1)
    if jumps.any():
        note(f"time jumps at {cite(rows[jumps])}; a new recording starts at each jump")
    if (skips := (strides > 1) & ~jumps).any():
        note(f"samples are absent before {cite(rows[skips])}; inputs are bridged, outputs left out")
    if (strides == 0).any():
        note(f"the time repeats in {cite(rows[strides == 0])}; rows of one time are averaged")
    points = np.zeros(count, int)
    points[order[1:]] = np.where(jumps, reading.max_gap + 2, strides).cumsum()
    return Timeline(None if table.times.counted else step, points)


def _local(seconds: float, zone: str, fold: int = 0) -> float:
    """Return the true time of a clock reading in a zone; `fold` 1 takes the later of two."""
    reading = datetime.fromtimestamp(seconds, UTC)
    return reading.replace(tzinfo=ZoneInfo(zone), fold=fold).timestamp()


def _repeated_hour_last(seconds: np.ndarray) -> np.ndarray:
    """Order the rows so as to undo a sort that has paired up the two passes of a repeated hour."""
    order = np.arange(len(seconds))
    again = np.flatnonzero(np.diff(seconds) == 0) + 1
    hours = seconds[again] // 3600
    for hour, count in zip(*np.unique(hours, return_counts=True), strict=True):
        at = 3600 * hour + 1800
        if count > 1 and any(_local(at, zone, 1) > _local(at, zone) for zone in _ZONES):
            rows = np.flatnonzero(seconds // 3600 == hour)
            if len(rows) == 2 * count == rows[-1] - rows[0] + 1:
                order[rows] = np.r_[rows[::2], rows[1::2]]
    return order


def _without_clock_changes(seconds: np.ndarray, rows: np.ndarray, note: Note) -> np.ndarray:
    """Take out each jump of one hour that falls on a daylight-saving change."""
    step, steps = typical_step(seconds), np.diff(seconds)
    shifts = np.zeros(len(seconds))
    for i in np.flatnonzero(np.abs(np.abs(steps - step) - 3600) < min(step / 2, 60))[:1000]:
        hour = 3600 * np.sign(steps[i] - step)
        for zone in _ZONES:
            passed = _local(seconds[i + 1], zone, 1) - _local(seconds[i], zone)
            if abs(steps[i] - hour - passed) < 1:
                shifts[i + 1] = hour
    if shifts.any():
        note(f"the clock changes for daylight saving at {cite(rows[shifts != 0])}; time runs on")
    return seconds - shifts.cumsum()


def _clashes(seconds: np.ndarray, order: np.ndarray, table: Table, within: float) -> np.ndarray:
    """Return where a row has the time of the one before it, but other values."""
    close = np.flatnonzero(np.abs(np.diff(seconds)) <= within)
    differences = np.abs(table.values[order[close]] - table.values[order[close + 1]])
    return close[(differences > 0).any(axis=1)] + 1


def _sorted(seconds: np.ndarray, order: np.ndarray, table: Table, note: Note) -> np.ndarray:
    """Sort the rows by time, unless that would interleave runs whose clocks started again."""
    back = np.diff(seconds) < 0
    if back.any():
        by_time = np.argsort(seconds, kind="stable")
        clashes = _clashes(seconds[by_time], order[by_time], table, typical_step(seconds) / 1.9)
        if back.mean() > 0.2 or len(clashes) <= back.sum():
            note(f"time runs backwards at {cite(table.rows[order][1:][back])}; rows are sorted")
            return by_time
    return np.arange(len(seconds))


def _strides(
    seconds: np.ndarray, order: np.ndarray, table: Table, note: Note
) -> tuple[float, np.ndarray]:
    """Return the sample time, and how many samples lie from each row to the next."""
    step, steps = typical_step(seconds), np.diff(seconds)
    clashes = _clashes(seconds, order, table, 0)
    in_a_row = len(clashes) > 4 and (clashes[4:] - clashes[:-4]).min() <= 8
    if not step or in_a_row or len(clashes) > max(2, 0.05 * len(steps)):
        rows = table.rows[order][clashes if len(clashes) else slice(1, None)]
        raise LogError(
            f"the time repeats in {cite(rows, 3)}. If the stamps are only too coarse, give "
            "--sample-time in seconds; if they belong to different runs, give each its own file"
        )
    single = np.abs(steps / step - 1) < 0.5
    mean = (seconds[-1] - seconds[0]) / len(steps)
    drift = np.abs(seconds - np.linspace(seconds[0], seconds[-1], len(seconds))).max()
    if single.mean() < 0.9 and steps.min() > 0 and drift < 0.75 * mean:  # jitter or rounding
        return _rounded(mean, mean / len(steps)), np.ones(len(steps), int)
    error = 2 * steps[single].std() * np.sqrt((~single).sum() + 1) / single.sum()
    step = _rounded(steps[single].mean(), error)
    ratios = np.clip(steps / step, -1, 1e9)
    strides = ratios.round().astype(int)
    for i in clashes:  # a late or early stamp leaves a hole beside the clash
        for hole in (i - 2, i):
            if 0 <= hole < len(strides) and strides[hole] == 2 and not strides[i - 1]:
                strides[[hole, i - 1]] = 1
    off_grid = (np.abs(ratios - ratios.round())[ratios < 10] > 0.3).mean()
    if off_grid < 0.05 and ratios[(ratios > 0) & (ratios < 0.5)].sum() < 1:
        return step, strides
    note(f"the rows are unevenly spaced; each is moved to the nearest multiple of {step:g} s")
    return step, np.diff(np.r_[0, ratios].cumsum().round()).astype(int)


def _rounded(step: float, error: float) -> float:
    """Return the shortest decimal that lies within the error of the measured step."""
    shorter = (float(f"{step:.{digits}g}") for digits in range(1, 10))
    return next(each for each in shorter if abs(each - step) <= max(error, 1e-7 * step))
