"""Cells to numbers: decimal marks, status words and sentinels."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from drn.records.codes import NINES, suspects
from drn.records.logs.terms import LogError, Note, cite

SWITCHES = {
    word: float(level)
    for pair in ("false true", "off on", "no yes", "closed open", "stopped running")
    for level, word in enumerate(pair.split())
}
_NUMBER = re.compile(
    r"(?P<before>[-+(]?)(?P<digits>[.,]?\d[\d.,]*)(?P<power>[ed][-+]?\d+)?(?P<after>[-)]?)"
    r"(?P<unit>%|°?[^\W\d][\w/°%]{0,7})?"
)
_SPELLINGS = {
    mark: re.compile(rf"(\d*|[1-9]\d{{0,2}}(\{other}\d{{2,3}})*\{other}\d{{3}})(\{mark}\d*)?")
    for mark, other in (".,", ",.")
}


def _parts(text: str) -> re.Match[str] | None:
    text = unicodedata.normalize("NFKC", text).lower().replace("\u2212", "-")
    return _NUMBER.fullmatch(re.sub(r"['’]|\s(?=\d{3}(?!\d)|\D)|(?<!\d)\s", "", text.strip()))


def _marks(parts: re.Match[str]) -> str:
    """Return the decimal marks under which the digits make sense."""
    return "".join(mark for mark, form in _SPELLINGS.items() if form.fullmatch(parts["digits"]))


def is_number(text: str) -> bool:
    """Tell whether a cell holds a number in any spelling."""
    parts = _parts(text)
    return bool(parts and _marks(parts))


def decimal_mark(cells: Iterable[str]) -> str | None:
    """Return the decimal mark that the cells prove, or None if they prove neither or both."""
    proved = {_marks(parts) for parts in map(_parts, cells) if parts} & {".", ","}
    return proved.pop() if len(proved) == 1 else None


def split_cells(cells: pd.Series, decimal: str | None) -> tuple[np.ndarray, pd.Series]:
    """Return the plain numbers in a column (NaN elsewhere), and the text of the other cells."""
    if cells.dtype.kind in "fiub":
        return cells.to_numpy(float, copy=True), pd.Series([], index=cells.index[:0], dtype=object)

    def convert(cell: object) -> float:
        if decimal == "," and isinstance(cell, str):
            cell = "" if "." in cell else cell.replace(",", ".")
        try:
            return float(cell)  # type: ignore[arg-type]
        except (TypeError, ValueError):
            return math.nan

    values = np.fromiter(map(convert, cells.to_numpy(object)), float, len(cells))
    text = cells[np.isnan(values)].dropna().map(lambda cell: str(cell).strip()).astype(object)
    return values, text[text != ""]


def read_text(
    values: pd.Series, text: pd.Series, decimal: str | None, name: str, note: Note
) -> np.ndarray:
    """Fill `values` with the numbers that `text` spells; both are indexed by row number.

    A cell such as 1,234 takes the decimal mark that its column proves, or else `decimal`.
    """
    if text.empty:
        return values.to_numpy()
    spelled = text.unique()
    parsed = {cell: parts for cell in spelled if (parts := _parts(cell)) and _marks(parts)}
    decimal = decimal_mark(list(parsed)[:10_000]) or decimal
    units = {parts["unit"] for parts in parsed.values()}
    one_unit = len(units) == 1 and len(parsed) > values.nunique()
    known = {}
    for cell, parts in parsed.items():
        if parts["unit"] and not one_unit:
            continue
        marks = _marks(parts)
        if len(marks) == 2 and not decimal and "," in parts["digits"]:
            raise LogError(
                f"row {text.eq(cell).idxmax()}, column {name!r}: {cell!r} is ambiguous, since the "
                "comma may mark decimals or thousands; give --decimal , or --decimal ."
            )
        known[cell] = _value(parts, marks if len(marks) == 1 else decimal or ".")
    if not known and values.dropna().isin((0, 1)).all():
        known = {cell: SWITCHES[cell.lower()] for cell in spelled if cell.lower() in SWITCHES}
        if known:
            note(f"column {name!r}: read " + ", ".join(f"{k} as {v:g}" for k, v in known.items()))
    values = values.fillna(text.map(known).astype(float))
    words = text[~text.isin(list(known))]
    if words.nunique() > max(values.count(), 5) or (len(words) and not values.count()):
        raise LogError(f"row {words.index[0]}, column {name!r}: {words.iloc[0]!r} is not a number")
    if len(words):
        examples = ", ".join(repr(word[:30]) for word in words.unique()[:3])
        note(f"column {name!r}: text ({examples}) counts as missing in {cite(words.index)}")
    return values.to_numpy()


def _value(parts: re.Match[str], mark: str) -> float:
    digits = parts["digits"].replace("," if mark == "." else ".", "").replace(",", ".")
    size = float(digits + (parts["power"] or "").replace("d", "e"))
    return -size if parts["before"] in ("-", "(") or parts["after"] == "-" else size


def sentinels(values: np.ndarray, declared: Sequence[float]) -> np.ndarray:
    """Mark the values that stand for "no reading".

    -9999 and its kin do, unless they lie among whole numbers on both sides. Other usual codes,
    such as 999 or 65535, do when they lie well outside the rest of the column. So does any one
    rare value that lies very far outside it.
    """
    found = np.isinf(values) | np.isin(values, declared)
    nines = np.isin(values, NINES)
    suspect = suspects(values)
    rest = values[~(found | nines | suspect | np.isnan(values))]
    if not len(rest):
        return found | nines
    low, high = rest.min(), rest.max()
    if nines.any():
        counts = np.array_equal(rest, rest.round())
        found |= nines & ~(counts & (values > low) & (values < high))
    if high > low or suspect.mean() < 0.05:  # otherwise it is one level of a two-level signal
        found |= suspect & (np.abs(values - (low + high) / 2) > 1.5 * (high - low))
    inner = rest[(rest > low) & (rest < high)]
    if len(inner) > 0.9 * len(rest) and np.ptp(inner) > 0:
        found |= np.abs(values - inner.mean()) > 20 * np.ptp(inner)
    return found
