"""What every stage of the reader shares: its options, its limits and how it cites rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

MAX_ROWS = 5_000_000
MAX_CHANNELS = 64

Note = Callable[[str], None]
"""Takes one sentence about something that was done to the data."""


class LogError(ValueError):
    """A log cannot be read as asked. The message says where, and what would mend it."""


@dataclass(frozen=True)
class Reading:
    """How to read a log. The defaults work everything out from the file.

    Attributes:
        time: Name of the time column.
        sample_time: Take the rows as evenly spaced by this many seconds, whatever their stamps.
        decimal: The decimal mark, "." or ",".
        dates: The order within a date such as 01/02/03: "dmy", "mdy" or "ymd".
        sheet: The sheet of a workbook.
        encoding: The encoding of a text file.
        missing: Further numbers that stand for a missing value.
        max_gap: The longest gap in the inputs, in samples, that is bridged.
    """

    time: str | None = None
    sample_time: float | None = None
    decimal: str | None = None
    dates: str | None = None
    sheet: str | None = None
    encoding: str = "utf-8-sig"
    missing: Sequence[float] = ()
    max_gap: int = 5


def runs(mask: np.ndarray) -> np.ndarray:
    """Return one (start, stop) pair for each unbroken run of true values."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def cite(rows: np.ndarray, most: int = 12) -> str:
    """Spell row numbers as "rows 4, 9-12", cutting a long list short."""
    rows = np.unique(rows)
    breaks = np.flatnonzero(np.diff(rows) > 1)
    firsts, lasts = rows[np.r_[0, breaks + 1]], rows[np.r_[breaks, -1]]
    spans = zip(firsts[:most], lasts[:most], strict=True)
    text = ", ".join(f"{a}" if a == b else f"{a}-{b}" for a, b in spans)
    if len(firsts) > most:
        text += f", ... ({len(rows):,} rows in all)"
    return f"row {text}" if len(rows) == 1 else f"rows {text}"
