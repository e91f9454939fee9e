"""Time stamps, in any usual spelling, to seconds."""

import re
from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

import numpy as np
import pandas as pd
from dateutil import parser

from drn.records.logs.terms import LogError, Note

DAY = 86_400
CLOCK = re.compile(
    r"(?<![\d+])(\d+):(\d\d?)(?::(\d\d?))?(?:[.,:](\d+))?\s*(?:([ap])\.?m\b\.?)?"
    r"\s*(?:z\b|(?:utc|gmt)?([-+]\d\d):?(\d\d)?|utc|gmt|[a-z]{1,3}[sde]t\b|mes?z)?",
    re.IGNORECASE,
)
DATE = re.compile(
    r"(?<![\d.])(\d{4}|\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d?)(?![\d.]\d)"
    r"|\d[-/ .]*(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[-/ .,]*\d"
    r"|\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[-/ .]+\d\d?[-/ ,]+\d",
    re.IGNORECASE,
)
UNITS = {
    spelling: seconds
    for seconds, spellings in {
        1e-9: "ns",
        1e-6: "us μs",
        1e-3: "ms msec millis milliseconds",
        1: "s sec secs second seconds",
        60: "min mins minute minutes",
        3600: "h hr hrs hour hours",
        DAY: "d day days",
    }.items()
    for spelling in spellings.split()
}


class Times(NamedTuple):
    """Seconds for each row, NaN where unreadable; `dated` if they count from 1970.

    A column that only numbers the samples is `counted`: it shows order and gaps, but no rate.
    """

    seconds: np.ndarray
    dated: bool
    counted: bool = False


def respelled(cell: str) -> str:
    """Rewrite stamps such as 20240301_080000 or 1.3.2024 8.00.00 with the usual separators."""
    if "日" in cell:
        cell = re.sub(r"(\d+)年(\d+)月(\d+)日", r"\1-\2-\3 ", cell)
    if ":" in cell:
        return cell
    cell = re.sub(r"^(\d{4})(\d\d)(\d\d)[ T_-](\d\d)(\d\d)(\d\d)", r"\1-\2-\3 \4:\5:\6", cell)
    return re.sub(r"(?<=\d)[ T_](\d\d?)[.-](\d\d)[.-](\d\d)$", r" \1:\2:\3", cell)


def from_numbers(values: np.ndarray, unit: str, name: str, note: Note) -> Times:
    """Read a numeric time column: elapsed time, Unix time, or a spreadsheet's serial dates."""
    if unit in UNITS:
        return Times(values * UNITS[unit], False)
    size, step = np.nanmedian(values), typical_step(np.sort(values))
    if 1.9e13 < size < 2.2e13:
        digits = pd.Series(values).map("{:.0f}".format)
        return _since_1970(pd.to_datetime(digits, format="%Y%m%d%H%M%S", errors="coerce"))
    for scale in (1, 1e3, 1e6, 1e9):
        if 1e9 < size / scale < 4e9:
            return Times(values / scale, False)
    # A step of whole seconds is no short decimal when it is written in days.
    in_days = 0 < step < 0.05 and abs(float(f"{step:.2g}") / step - 1) > 1e-3
    in_days |= "date" in name.lower()
    for epoch in (25_569, 719_529):  # 1970 in a spreadsheet and in MATLAB
        if in_days and 0 < size - epoch < 40_000:
            note(f"column {name!r} is read as serial dates, in days")
            return Times(((values - epoch) * DAY).round(3), True)
    note(f"column {name!r} states no unit and is taken to be in seconds")
    return Times(values, False)


def from_text(text: pd.Series, order: str | None, name: str, note: Note) -> Times:
    """Read dates, clock times or both. `text` is indexed by row number."""
    sample = typical(text.array)
    if re.match(r"\d{4}-\d\d-\d\d", sample) and respelled(sample) == sample:
        moments = pd.to_datetime(text, format="ISO8601", utc=True, errors="coerce")
        if (moments.notna() | ~text.str.match(r"\d")).all():
            return _since_1970(moments)
    if re.match(r"\d+ days?\b", sample):
        return Times(pd.to_timedelta(text, errors="coerce").dt.total_seconds().to_numpy(), False)
    pieces = [_split(cell) for cell in text.to_numpy(object)]
    clock = np.array([seconds for _, seconds in pieces])
    codes, days = pd.factorize(np.array([day for day, _ in pieces], dtype=object))
    if not _split(sample)[0]:
        hours, clock = np.nanmax(clock) <= DAY, _unwrap(clock)
        if re.fullmatch(r"\d+:\d\d", sample):
            form = "hours:minutes" if hours else "minutes:seconds"
            note(f"column {name!r} is read as {form}; --sample-time overrides that")
            clock /= 1 if hours else 60
        return Times(clock, False)
    dotted = re.search(r"\b\d\d?\.\d\d?\.\d{4}", sample)
    readings = {
        each: np.array([_day(day, each) for day in days])[codes] * DAY + np.nan_to_num(clock)
        for each in ([order] if order else ["dmy"] if dotted else ["dmy", "mdy", "ymd"])
    }
    return Times(_likeliest(readings, text, name, note), True)


def typical(cells: Sequence[str]) -> str:
    """Return a cell of the commonest shape, so that a stray remark does not speak for a column."""
    spread = cells[:: max(1, len(cells) // 15)]
    shapes = [re.sub(r"\d+", "0", cell) for cell in spread]
    return spread[shapes.index(max(shapes, key=lambda shape: ("0" in shape, shapes.count(shape))))]


def typical_step(seconds: np.ndarray) -> float:
    """Return the median forward step, or 0 if time never advances."""
    steps = np.diff(seconds)
    steps = steps[steps > 0]
    return float(np.quantile(steps, 0.5, method="lower")) if len(steps) else 0.0


def _since_1970(moments: pd.Series) -> Times:
    elapsed = moments.dt.tz_localize(None) - pd.Timestamp(0)
    return Times(elapsed.dt.total_seconds().to_numpy(), True)


def _split(cell: str) -> tuple[str, float]:
    """Split a stamp into the text of its date and the seconds since midnight."""
    cell = respelled(cell)
    found = CLOCK.search(cell)
    if not found:
        return cell, np.nan
    hour, minute, second, fraction, half, east, east_minutes = found.groups()
    hours = int(hour) % 12 + 12 * (half in "pP") if half else int(hour)
    seconds = 3600.0 * hours + 60 * int(minute) + int(second or 0)
    if fraction:
        seconds = (seconds if second else seconds / 60) + float(f"0.{fraction}")  # mm:ss.f
    if east:
        seconds -= 3600 * int(east) + 60 * int(east[0] + (east_minutes or "0"))
    return f"{cell[: found.start()]} {cell[found.end() :]}".strip(" T,_"), seconds


def _unwrap(clock: np.ndarray) -> np.ndarray:
    """Carry a clock without a date across midnight, or one without hours across the hour."""
    known = ~np.isnan(clock)
    if known.sum() > 1:
        top, step = clock[known].max(), np.median(np.abs(np.diff(clock[known])))
        for period in (3600, DAY, 60 * 3600):
            if period - 10 * step <= top < period:
                clock[known] = np.unwrap(clock[known], period=period, discont=period - 20 * step)
                break
    return clock


def _day(text: str, order: str) -> float:
    """Return the days since 1970, or NaN if the text is no date in this order."""
    found = DATE.search(text)
    try:
        if not found:
            return np.nan
        if found[1]:
            fields = dict(
                zip("ymd" if len(found[1]) == 4 else order, found.group(1, 3, 4), strict=True)
            )
            year = int(fields["y"]) + 2000 * (len(fields["y"]) < 4)
            day = date(year, int(fields["m"]), int(fields["d"]))
        else:
            day = parser.parse(text, dayfirst=order == "dmy", yearfirst=order == "ymd").date()
    except (ValueError, OverflowError):
        return np.nan
    return (day - date(1970, 1, 1)).days


def _likeliest(
    readings: dict[str, np.ndarray], text: pd.Series, name: str, note: Note
) -> np.ndarray:
    """Choose the order of day and month under which most stamps exist and time runs evenly."""

    def faults(order: str) -> tuple[int, int]:
        steps = np.abs(np.diff(readings[order]))
        usual = typical_step(np.sort(readings[order]))
        return int(np.isnan(readings[order]).sum()), int((steps > max(1.5 * usual, DAY / 2)).sum())

    best, *others = sorted(readings, key=faults)
    for other in others:
        shift = readings[best] - readings[other]
        shift = shift[~np.isnan(shift)]
        if len(shift) and np.ptp(shift) > 1 and faults(other)[0] == faults(best)[0]:
            if faults(other) != faults(best):
                note(f"column {name!r}: dates are read as {best}, in which order time runs evenly")
                break
            if other != "ymd":  # two-digit years come first only when the stamps show it
                raise LogError(
                    f"row {text.index[0]}, column {name!r}: the date {text.iloc[0]!r} is "
                    f"ambiguous; give --dates {best} or --dates {other}"
                )
    return readings[best]
