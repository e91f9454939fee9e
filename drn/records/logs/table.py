"""One file as columns of numbers, with the row number and the time of each sample."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from drn.records.logs.header import Layout, find_layout, is_value
from drn.records.logs.names import bare, locate, matches
from drn.records.logs.numbers import decimal_mark, is_number, read_text, sentinels, split_cells
from drn.records.logs.sources import open_grids
from drn.records.logs.stamps import Times, from_numbers, from_text, typical
from drn.records.logs.terms import LogError, Note, Reading, cite
from drn.records.logs.timecolumn import COUNTER_NAME, find_time, time_unit

_SUMMARY = re.compile(
    r"(grand )?(totals?|sum|summe|average|avg|mean|median|(min|max)(imum)?|count|std ?(dev)?):?",
    re.IGNORECASE,
)
_SPARE = 16  # columns read beyond the header, to notice rows that are too long


class Table(NamedTuple):
    """The samples of one file, in the file's own order.

    Attributes:
        values: One column for each input and output, NaN where missing.
        rows: The row number of each sample.
        times: The time of each sample, if the file has a time column.
        stamps: That column as the file spells it.
        units: The unit of each column that states one.
    """

    values: np.ndarray
    rows: np.ndarray
    times: Times | None
    stamps: pd.Series | None
    units: dict[str, str]


def read_table(
    path: Path,
    inputs: Sequence[str],
    outputs: Sequence[str],
    reading: Reading,
    need_outputs: bool,
    note: Note,
) -> Table:
    """Read the named columns. An absent output that is not needed is all NaN."""
    names = [*inputs, *outputs]
    needed = names if need_outputs else list(inputs)
    layout = find_layout(open_grids(path, needed, reading), needed)
    columns = {
        name: locate(name, layout.header, layout.where)
        for name in names
        if matches(name, layout.header)
    }
    if len(set(columns.values())) < len(columns):
        raise LogError(f"{layout.where}: two of the names {list(columns)} mean the same column")
    clock = find_time(layout, reading.time, list(columns.values()))
    _note_top(layout, note)
    decimal = (
        reading.decimal
        or decimal_mark(cell for i in columns.values() for cell in layout.sample(i))
        or decimal_mark(cell for row in layout.grid.head[layout.start :][:30] for cell in row)
    )
    numbers: dict[str, list[np.ndarray]] = {name: [] for name in columns}
    texts: dict[str, list[pd.Series]] = {name: [] for name in columns}
    clocks = []
    for block in _blocks(layout, decimal, clock, list(columns.values()), note):
        clocks.append(block[clock])
        for name, i in columns.items():
            plain, text = split_cells(block[i], decimal)
            numbers[name].append(plain)
            texts[name].append(text)
    if not sum(map(len, clocks)):
        raise LogError(f"too few rows: there are no data under the header ({layout.where})")
    cells = pd.concat(clocks)
    rows = cells.index.to_numpy()
    values = np.full((len(rows), len(names)), np.nan, order="F")
    for name in columns:
        series = pd.Series(np.concatenate(numbers.pop(name)), rows)
        try:
            column = read_text(series, pd.concat(texts.pop(name)), decimal, name, note)
        except LogError as error:
            if name in needed:
                raise
            note(f"{error}; the column is left out")
            continue
        coded = sentinels(column, reading.missing)
        if coded.any():
            codes = ", ".join(f"{code:g}" for code in np.unique(column[coded])[:5])
            note(f"column {name!r}: {codes} is no reading; missing in {cite(rows[coded])}")
        values[:, names.index(name)] = np.where(coded, np.nan, column)
    units = {name: layout.units[i] for name, i in columns.items() if layout.units[i]}
    table = Table(values, rows, None, None, units)
    return _with_time(table, cells, layout, reading, decimal, note) if clock else table


def _note_top(layout: Layout, note: Note) -> None:
    top = enumerate(layout.grid.head[: layout.start])
    skipped = [i + layout.grid.first_row for i, row in top if i != layout.header_row and any(row)]
    if skipped:
        note(f"{cite(np.array(skipped))} skipped: titles or units")


def _blocks(
    layout: Layout, decimal: str | None, clock: list[int], used: list[int], note: Note
) -> Iterator[pd.DataFrame]:
    """Yield the rows that hold samples: no empty rows, repeated headers, comments or totals."""
    width, skipped = len(layout.header), []
    spare = max(_SPARE, *(len(row) - width for row in layout.grid.head))
    for block in layout.grid.body(layout.start, width + spare, decimal or ".", clock):
        filled = block.notna()
        counts = filled.sum(axis=1)
        other = _other_rows(block, counts == 1, used[0], layout.header)
        skipped += list(block.index[other | ((counts == 0) & (not clock))])
        if not (samples := ~other & (counts > 0)).all():
            block, filled = block[samples], filled[samples]
        _check_widths(layout, block, filled, max(used + clock))
        yield block
    if skipped:
        note(f"{cite(np.array(skipped))} skipped: empty, remarks, repeated headers or totals")


def _other_rows(block: pd.DataFrame, alone: pd.Series, used: int, header: list[str]) -> pd.Series:
    """Mark repeated headers, remarks and totals. `alone` marks the rows with only one cell."""
    other = pd.Series(False, block.index)
    if block[used].dtype.kind == "O":
        other |= block[used].astype(str).str.strip() == header[used].strip()
    if block[0].dtype.kind == "O":
        comments = block[0].astype(str).str.startswith(("# ", "% ", "```"))
        other |= comments & (comments.mean() < 0.5)
        for row, cell in block.loc[alone, 0].dropna().items():
            text = str(cell).strip()
            other[row] |= not text or not (len(header) == 1 or text[0].isdigit() or is_value(text))
    for row in {*block.index[:5], *block.index[-12:]}:
        for column, label in block.loc[row].dropna().iloc[:1].items():
            if _SUMMARY.fullmatch(str(label).strip()) and (block[column] == label).sum() == 1:
                other[row] = True
    return other


def _check_widths(layout: Layout, block: pd.DataFrame, filled: pd.DataFrame, last: int) -> None:
    """Refuse a row whose values may have slipped into the wrong columns."""
    width = len(layout.header)
    beyond = block.loc[filled.iloc[:, width:].any(axis=1), width:]
    for row, cells in beyond.iterrows():
        if is_number(str(cells.dropna().iloc[-1])):
            raise LogError(
                f"row {row} has more values than the header has names ({width}); put quotes "
                "around any value that contains the separator"
            )
    for _, cells in block.select_dtypes(exclude="number").items():
        if len(layout.grid.label) == 1 and "\n" in "".join(map(str, cells.to_numpy(object))):
            whole_row = rf"\n(?:[^\n]*?{re.escape(layout.grid.label)}){{{width - 1}}}"
            if (swallows := cells.astype(str).str.contains(whole_row)).any():
                raise LogError(f"row {swallows.idxmax()}: a quote mark opens, and is not closed")
    if layout.grid.label == " ":
        numeric = [i for i in range(width) if all(map(is_number, layout.sample(i)[:1] or [""]))]
        short = block.index[:-1][~filled[max([last, *numeric])].to_numpy()[:-1]]
        if len(short):
            raise LogError(
                f"row {short[0]} has too few values, and spaces do not show which one is "
                "missing; write NaN in its place"
            )


def _with_time(
    table: Table,
    cells: pd.DataFrame,
    layout: Layout,
    reading: Reading,
    decimal: str | None,
    note: Note,
) -> Table:
    """Add the times, and drop the rows without one that hold no sample."""
    column = cells.columns[0]
    name = layout.header[column].strip() or "time"
    parts = [cells[i].fillna("").astype(str).str.strip() for i in cells]
    if len(parts) == 2:
        days = parts[0].str.removesuffix(" 00:00:00")
        parts = [
            (days.mask(days == "").ffill().fillna("") + " " + parts[1]).where(parts[1] != "", "")
        ]
    stamps = parts[0].rename(name)
    given = stamps[stamps != ""]
    try:
        if given.empty:
            raise LogError(f"column {name!r} holds no times")
        if is_number(typical(given.array)):
            mark = decimal_mark(given.iloc[:300]) or decimal
            plain, text = split_cells(given, mark)
            text = text[text.map(is_number).astype(bool)]
            numbers = read_text(pd.Series(plain, given.index), text, mark, name, note)
            unit = time_unit(layout, column)
            if not unit and COUNTER_NAME.fullmatch(bare(layout.header[column])):
                times = Times(numbers, dated=False, counted=True)
            else:
                times = from_numbers(numbers, unit, name, note)
        else:
            times = from_text(given, reading.dates, name, note)
        seconds = pd.Series(times.seconds, given.index).reindex(stamps.index)
        keep = _timed_rows(seconds, stamps, table.values, note)
    except LogError:
        if reading.sample_time is None:
            raise
        return table._replace(stamps=stamps)
    times = times._replace(seconds=seconds[keep].interpolate().to_numpy())
    if not keep.all():
        table = table._replace(values=table.values[keep], rows=table.rows[keep])
    return table._replace(times=times, stamps=None if times.counted else stamps[keep])


def _timed_rows(
    seconds: pd.Series, stamps: pd.Series, values: np.ndarray, note: Note
) -> np.ndarray:
    timed = np.isfinite(seconds.to_numpy())
    inside = np.maximum.accumulate(timed) & np.maximum.accumulate(timed[::-1])[::-1]
    untimed = ~timed & ~np.isnan(values).all(axis=1)
    # A few such rows at either end are limits or statistics; any others are samples.
    faulty = untimed & (inside & (stamps != "").to_numpy() | ((untimed & ~inside).sum() > 10))
    if faulty.any() or not timed.any():
        row = stamps.index[faulty.argmax()]
        raise LogError(
            f"row {row}, column {stamps.name!r}: {stamps[row]!r} is not a time; mend it, or give "
            "--sample-time to take the rows as evenly spaced"
        )
    keep = timed | (untimed & inside)
    if (keep & ~timed).any():
        note(f"no time in {cite(stamps.index[keep & ~timed])}; placed between the neighbours")
    if not keep.all():
        note(f"{cite(stamps.index[~keep])} skipped: no time")
    return keep
