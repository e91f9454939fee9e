"""Text files, workbooks and MATLAB files, each as a grid of cells."""

import csv
import gzip
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import numpy as np
import pandas as pd

from drn.records.logs.names import locate, matches
from drn.records.logs.terms import MAX_ROWS, LogError, Reading

HEAD_ROWS = 300
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


class Grid(NamedTuple):
    """One way to see a file as rows and columns.

    Attributes:
        head: The first rows, as text.
        body: Given the first row to read, the number of columns, the decimal mark and the
            columns to keep as text, yields blocks of cells indexed by row number.
        label: The separator of a text file, or the name of a sheet.
        first_row: The number by which a user knows the first row.
    """

    head: list[list[str]]
    body: Callable[[int, int, str, Sequence[int]], Iterator[pd.DataFrame]]
    label: str = ""
    first_row: int = 1


def open_grids(path: Path, names: Sequence[str], reading: Reading) -> list[Grid]:
    """Return the grids that may hold the columns `names`: one for each separator or sheet."""
    if path.suffix.lower() in WORKBOOKS:
        return _sheets(path, reading.sheet)
    if path.suffix.lower() == ".mat":
        return [_variables(path, names)]
    with _open_text(path, reading.encoding) as file:
        lines = list(islice(file, HEAD_ROWS))
        blocks = iter(partial(file.read, 1 << 22), "")
        count = len(lines)
        while count <= MAX_ROWS + HEAD_ROWS and (block := next(blocks, "")):
            count += block.count("\n")
    if count > MAX_ROWS + HEAD_ROWS:
        raise LogError(f"more than {MAX_ROWS:,} rows, which is the limit")
    grids = [_delimited(path, reading.encoding, lines, separator) for separator in ";\t|,"]
    return [
        *grids,
        _delimited(path, reading.encoding, [_words(line, names) for line in lines], " "),
    ]


def _words(line: str, names: Sequence[str]) -> str:
    """Ready a line for splitting at spaces: a name stays whole, together with its unit."""
    for name in names:
        if " " in name:
            line = re.sub(re.escape(name), lambda m: m[0].replace(" ", "\u00a0"), line, flags=re.I)
    return re.sub(r"\s+(?=[(\[]\D)", "\u00a0", line.lstrip("#% ")).replace("\t", " ").strip()


def _open_text(path: Path, encoding: str) -> TextIO:
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        return opener(path, "rt", encoding=encoding, errors="replace")
    except LookupError as error:
        raise LogError(str(error)) from None


def _delimited(path: Path, encoding: str, lines: list[str], separator: str) -> Grid:
    rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    head, ends = [], [0]
    for row in rows:
        head.append(row)
        ends.append(rows.line_num)

    def body(start: int, width: int, decimal: str, text: Sequence[int]) -> Iterator[pd.DataFrame]:
        with _open_text(path, encoding) as file:
            for _ in range(ends[start]):
                file.readline()
            for block in pd.read_csv(
                file,
                sep=r"\s+" if separator == " " else separator,
                names=range(width),
                index_col=False,
                dtype=dict.fromkeys(text, object),
                decimal=decimal if decimal != separator else "\x01",
                skipinitialspace=separator != "\t",
                skip_blank_lines=False,
                keep_default_na=False,
                na_values=["", "NaN", "nan"] if text else [""],  # a row of NaN is a sample
                low_memory=False,
                chunksize=max(1000, 1_000_000 // width),
            ):
                yield block.set_axis(block.index + start + 1)

    return Grid(head, body, separator)


def _from_frame(cells: pd.DataFrame, above: list[list[str]], label: str, first_row: int) -> Grid:
    if len(cells) > MAX_ROWS:
        raise LogError(f"more than {MAX_ROWS:,} rows, which is the limit")
    top = cells.head(HEAD_ROWS).to_numpy(object)
    head = above + [["" if pd.isna(cell) else str(cell) for cell in row] for row in top]

    def body(start: int, width: int, *_: object) -> Iterator[pd.DataFrame]:
        block = cells.iloc[start - len(above) :].reindex(columns=range(width))
        yield block.set_axis(block.index + 1)

    return Grid(head, body, label, first_row)


def _sheets(path: Path, sheet: str | None) -> list[Grid]:
    from python_calamine import CalamineError

    try:
        sheets = pd.read_excel(
            path, sheet_name=None, header=None, engine="calamine", dtype=object, na_filter=False
        )
    except CalamineError as error:
        raise LogError(f"not a readable workbook ({error})") from None
    if sheet is not None and sheet not in sheets:
        raise LogError(f"no sheet {sheet!r}; the sheets are {', '.join(map(repr, sheets))}")
    return [
        _from_frame(cells.mask(cells.eq("")), [], f"sheet {name!r}", 1)
        for name, cells in sheets.items()
        if sheet in (None, name)
    ]


def _variables(path: Path, names: Sequence[str]) -> Grid:
    from scipy.io import loadmat

    with path.open("rb") as file:
        try:
            contents = loadmat(file, simplify_cells=True)
        except Exception as error:  # SciPy raises many kinds for a damaged file
            raise LogError(f"not a readable MATLAB file ({error}); save it with -v7") from None
    vectors = dict(_vectors(contents, ""))
    fields = [name.rpartition(".")[2] for name in vectors]
    header = [  # a struct's field goes by its own name, unless the full one is needed or asked for
        field if fields.count(field) == 1 and not matches(name, names) else name
        for name, field in zip(vectors, fields, strict=True)
    ]
    columns = list(vectors.values())
    lengths = {name: len(columns[locate(name, header, "variables")]) for name in names}
    if len(set(lengths.values())) > 1:
        listed = ", ".join(f"{name!r} has {length}" for name, length in lengths.items())
        raise LogError(f"the variables differ in length: {listed}")
    kept = [i for i, column in enumerate(columns) if len(column) == lengths[names[0]]]
    cells = pd.DataFrame({position: columns[i] for position, i in enumerate(kept)})
    cells[len(kept)] = 0.0  # so that a sample with nothing but NaN is not taken for an empty row
    return _from_frame(cells, [[*(header[i] for i in kept), ""]], "", 0)


def _vectors(contents: dict[str, Any], prefix: str) -> Iterator[tuple[str, np.ndarray]]:
    """Yield vectors by name, a matrix's columns as name_1, name_2, and fields as struct.name."""
    for name, value in contents.items():
        if isinstance(value, dict):
            yield from _vectors(value, f"{prefix}{name}.")
        elif isinstance(value, np.ndarray) and value.dtype.kind in "fiubUO":
            value = value.astype(float) if value.dtype.kind in "fiub" else value
            if value.ndim == 1:
                yield prefix + name, value
            elif value.ndim == 2:
                for i, column in enumerate(value.T if len(value) >= len(value.T) else value):
                    yield f"{prefix}{name}_{i + 1}", column
