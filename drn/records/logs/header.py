"""Finding the header and the first row of data in the top of a file."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from drn.records.logs.names import locate, matches, plain, unit_of
from drn.records.logs.numbers import SWITCHES, is_number
from drn.records.logs.sources import Grid
from drn.records.logs.stamps import CLOCK, DATE
from drn.records.logs.terms import LogError

_STATUSES = {"bad", "nan", "na", "n/a", "#n/a", "null", "nodata", *SWITCHES}


class Layout(NamedTuple):
    """Where the table lies in a grid: its column names and units, and its first row of data."""

    grid: Grid
    header: list[str]
    units: list[str]
    header_row: int
    start: int

    @property
    def where(self) -> str:
        """The header's place, for messages."""
        row = self.header_row + self.grid.first_row
        return f"row {row}" if row > 0 else "header"

    def sample(self, column: int) -> list[str]:
        """Return the first cells of a column that are not empty."""
        rows = self.grid.head[self.start :]
        return [row[column].strip() for row in rows if column < len(row) and row[column].strip()]


def find_layout(grids: Sequence[Grid], names: Sequence[str]) -> Layout:
    """Choose the grid and the row that hold the columns `names` above numbers."""
    layouts = [_layout(grid, names) for grid in grids if any(map(_filled, grid.head))]
    if not layouts:
        raise LogError("the file is empty")
    scores = [_score(layout, names) for layout in layouts]
    best = layouts[scores.index(max(scores))]
    sheets = [
        layout.grid.label
        for layout, score in zip(layouts, scores, strict=True)
        if layout.grid.label.startswith("sheet") and score[:2] == (len(names), True)
    ]
    if len(sheets) > 1:
        raise LogError(f"the columns are in {' and '.join(sheets)}; choose one with --sheet")
    for name in names:
        try:
            locate(name, best.header, best.where)
        except LogError as error:
            if max(scores)[0] < len(names) and len(best.grid.label) == 1:
                hint = "If these look garbled, give the file's --encoding, such as utf-16 or cp1252"
                raise LogError(f"{error}. ({hint}.)") from None
            raise
    widest = max(map(_filled, best.grid.head[best.start :]), default=0)
    if best.grid.label == " " and 0 < widest < len(best.header):
        raise LogError(
            f"{best.where} has {len(best.header)} names, but the rows have {widest} values; put "
            "quotes around each name that contains a space"
        )
    return best


def _filled(row: list[str]) -> int:
    """Count the cells up to the last one that is not empty."""
    return max((i + 1 for i, cell in enumerate(row) if cell.strip()), default=0)


def is_value(cell: str) -> bool:
    """Tell whether a cell holds a number, or a word that stands in place of one."""
    return is_number(cell) or plain(cell) in _STATUSES


def _is_data(row: list[str]) -> bool:
    """Tell a row of samples from a row of names or units, among which "1" is a unit."""
    cells = [cell.strip() for cell in row if cell.strip()]
    return set(cells) == {"1"} or any(
        (is_value(cell) and cell != "1") or DATE.search(cell) or CLOCK.match(cell) for cell in cells
    )


def _usual_width(rows: list[list[str]]) -> int:
    widths = [width for row in rows if (width := _filled(row))]
    return int(np.bincount(widths).argmax()) if widths else 0


def _layout(grid: Grid, names: Sequence[str]) -> Layout:
    head, width = grid.head, _usual_width(grid.head)
    first = next((i for i, row in enumerate(head) if _filled(row) >= width and _is_data(row)), 0)
    numbered = [str(i + 1) for i in range(width)]
    counts_up = [cell for cell in head[first] if cell] in (numbered, ["0", *numbered[:-1]])
    unnamed = Layout(grid, numbered, [""] * width, -1, first)
    if set(names) <= set(numbered) and not counts_up:
        return unnamed
    hits = [
        sum(bool(matches(name, row)) for name in names) if i <= first or _has_words(row) else 0
        for i, row in enumerate(head)
    ]
    if max(hits) < len(names):  # then a name among the data is a value, such as a tag
        hits = [0 if count and _is_data(head[i]) else count for i, count in enumerate(hits)]
    if max(hits):  # a title may list the names too; the header is the one that data follow
        found = [i for i, count in enumerate(hits) if count == max(hits)]
        spans = zip(found, found[1:], strict=False)
        at = next((a for a, b in spans if sum(map(_is_data, head[a + 1 : b])) > 3), found[-1])
    else:
        above = [i for i in range(first or len(head)) if _filled(head[i]) >= width - 1]
        if not above or _is_data(head[above[0]]):
            return unnamed
        at = max(above, key=lambda i: sum(len(cell) > 1 for cell in head[i]))
    start = next((i for i in range(at + 1, len(head)) if _is_data(head[i])), at + 1)
    header = _aligned(head[at], head[start:], grid.label == " ")
    below = next((row for row in head[at + 1 : start] if len(row) == len(header)), [])
    below = [cell.strip(" ()[]-") for cell in below] or [""] * len(header)
    units = [unit_of(name) or unit for name, unit in zip(header, below, strict=True)]
    return Layout(grid, header, units, at, start)


def _has_words(row: list[str]) -> bool:
    return any(re.search(r"[^\W\deE]|^\s*[eE]", cell) for cell in row)


def _aligned(header: list[str], rows: list[list[str]], by_spaces: bool) -> list[str]:
    """Name the column that a header leaves out: a date's clock time, or row numbers."""
    rows = [row for row in rows if _filled(row)][:20]
    if len(rows) < 2 or _usual_width(rows) != len(header) + 1:
        return header
    for i, (cell, after) in enumerate(zip(rows[0], rows[0][1:], strict=False)):
        if by_spaces and DATE.search(cell) and CLOCK.match(after):
            return [*header[: i + 1], "", *header[i + 1 :]]
    if all(row[0].isdigit() for row in rows) and int(rows[1][0]) == int(rows[0][0]) + 1:
        return ["", *header]
    return header


def _score(layout: Layout, names: Sequence[str]) -> tuple[int, bool, bool, int]:
    """Rank a layout: names found, numbers under them, rows that fit the header, and columns."""
    columns = [found[0] for name in names if (found := matches(name, layout.header))]
    cells = [cell for column in columns for cell in layout.sample(column)[:30]]
    width = _usual_width(layout.grid.head[layout.start :])
    numeric = sum(map(is_value, cells)) > len(cells) / 2
    return len(columns), numeric, width <= len(layout.header), min(width, len(layout.header))
