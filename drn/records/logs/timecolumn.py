"""Finding the column that holds the time, when the user has not named it."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from drn.records.logs.header import Layout
from drn.records.logs.names import bare, locate, plain
from drn.records.logs.stamps import CLOCK, DATE, DAY, UNITS, from_text, respelled, typical
from drn.records.logs.terms import LogError

COUNTER_NAME = re.compile(
    r"(sample|row|index|idx|step|scan|record|tick|k|n|i)?(s|no|nr|number)?\.?"
)
_TIME_NAME = re.compile(
    r"(?:t|tout|(?:elapsed|unix|epoch|run|sim|rel|relative)?(?:time|timestamp)|elapsed|epoch|date"
    rf"|datetime|zeit|temps|tiempo|tijd|时间|(?=sec|min.|hour|milli))[/,-]?({'|'.join(UNITS)})?"
)


def find_time(layout: Layout, name: str | None, used: Sequence[int]) -> list[int]:
    """Return the time column, a date column and its clock column, or nothing."""
    kinds = {i: _kind(layout, i) for i in range(len(layout.header)) if i not in used}
    stamps, dates, clocks, elapsed, counters = (
        [i for i in kinds if kinds[i] == kind]
        for kind in ("stamp", "date", "clock", "elapsed", "counter")
    )
    pair = dates[:1] + clocks[:1]
    if name is not None:
        column = locate(name, layout.header, layout.where)
        return pair if column in pair else [column]
    if len(stamps) > 1:
        _check_agreement(layout, stamps)
    daily = [i for i in dates if len(set(layout.sample(i))) > 0.9 * len(layout.sample(i))]
    return stamps[:1] or (pair if clocks else (elapsed + daily + counters)[:1])


def time_unit(layout: Layout, column: int) -> str:
    """Return the unit that a time column states in its name or under it, or an empty string."""
    found = _TIME_NAME.fullmatch(bare(layout.header[column]))
    return plain(layout.units[column]) or (found and found[1]) or ""


def _kind(layout: Layout, column: int) -> str | None:
    cells = layout.sample(column)
    if len(cells) < max(2, (len(layout.grid.head) - layout.start) / 4):
        return None
    cell, varies = respelled(typical(cells)), len(set(cells)) > 1
    if (day := DATE.search(cell)) and day.start() < 12 and len(re.findall(r"\d+", cell)) < 10:
        midnights = all(each.endswith(" 00:00:00") for each in cells[:-1])
        return "date" if midnights or not CLOCK.search(cell) else "stamp" if varies else None
    if not varies:
        return None
    if CLOCK.fullmatch(cell) or re.match(r"\d+ days?,? \d+:", cell):
        return "clock"
    name = bare(layout.header[column])
    if len(name) > 3 and _TIME_NAME.fullmatch(name) and re.search(r"\d", cell):
        return "elapsed"
    # Under a less telling name, such as T, only even steps tell a time from a temperature.
    values = pd.to_numeric(pd.Series(cells).str.replace(",", "."), errors="coerce").dropna()
    steps = np.diff(values.to_numpy(float))
    if not len(steps) or not (usual := np.median(steps)):
        return None
    if np.isclose(steps, usual, rtol=0.3, atol=0).mean() < 0.8:
        return None
    if _TIME_NAME.fullmatch(name) or re.search("time|zeit", name):
        return "elapsed"
    return "counter" if COUNTER_NAME.fullmatch(name) and usual == round(usual) else None


def _check_agreement(layout: Layout, columns: list[int]) -> None:
    """Refuse to guess among several columns of stamps that do not keep step."""
    samples = [pd.Series(layout.sample(i)[:20]) for i in columns]
    times = [from_text(cells, "dmy", "", lambda _: None).seconds for cells in samples]
    # Whole days drop out of the steps, so the order of day and month does not matter here.
    if len({(np.diff(seconds).round(3) % DAY).tobytes() for seconds in times}) > 1:
        listed = " and ".join(f"{i + 1} ({layout.header[i]!r})" for i in columns)
        raise LogError(
            f"{layout.where}: columns {listed} hold different times; name the one that applies "
            "to the whole row with --time"
        )
