"""The tables that users pass to `drn.fit` and `simulate`, and the values that they may hold."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from drn.compiled import Array
from drn.part import counted
from drn.records.codes import NINES, suspects

_LEAST_CODE = 999
_RARE = 0.1
_WILD = 100  # times the range of an input's other values


def as_table(data: Any, what: str) -> Array:
    """Samples × channels as floats, from an array, a list, a Series or a DataFrame."""
    try:
        if np.iscomplexobj(data):
            raise TypeError("it holds complex values")
        if hasattr(data, "iloc"):
            data = data.to_numpy(dtype=float, na_value=np.nan)
        values: Array = np.ma.filled(np.ma.asarray(data, dtype=float), np.nan)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{what} must be a table of real numbers: {error}") from None
    if values.ndim not in (1, 2):
        raise ValueError(f"{what} must be samples × channels, but has shape {values.shape}")
    return np.ascontiguousarray(values[:, None] if values.ndim == 1 else values)


def default_names(letter: str, count: int) -> tuple[str, ...]:
    """The names of channels that come without any: u1, u2 and so on."""
    return tuple(f"{letter}{i + 1}" for i in range(count))


def named_columns(data: Any, names: tuple[str, ...], what: str) -> Array:
    """The named columns of a DataFrame, or all columns of anything else."""
    if hasattr(data, "columns"):
        present = [str(column) for column in data.columns]
        missing = [name for name in names if name not in present]
        if not missing:
            data = data.iloc[:, [present.index(name) for name in names]]
        elif names != default_names(what[0], len(names)):
            raise ValueError(f"{what} has no column {missing[0]!r}; it has {present}")
    values = as_table(data, what)
    if values.shape[1] != len(names):
        wanted = f"{counted([len(names)], 'column')} ({', '.join(names)})"
        raise ValueError(f"{what} must have {wanted}, but has shape {values.shape}")
    return values


def check_inputs(us: Sequence[Array], names: tuple[str, ...], trained: Array | None = None) -> None:
    """Refuse recordings whose inputs have gaps or codes for no reading.

    `trained` has rows of values that are known to be sound.
    """
    if all(u.min(initial=0) > -_LEAST_CODE and u.max(initial=0) < _LEAST_CODE for u in us):
        return  # several times as fast as the extremes of each column
    each = np.array([[(column.min(), column.max()) for column in u.T] for u in us if len(u)])
    if not np.isfinite(each).all():
        refuse([~np.isfinite(u) for u in us], "input", names, "NaN or infinite")
    sound = np.empty((0, len(names))) if trained is None else trained
    codes = [_codes([u[:, j] for u in us], each[:, j], sound[:, j]) for j in range(len(names))]
    if np.isfinite(codes).any():
        what = "far outside all its other values, like a code for no reading,"
        refuse([(u[:, :, None] == codes).any(axis=2) for u in us], "input", names, what)


def _codes(pieces: list[Array], extremes: Array, sound: Array) -> Array:
    """The lowest and highest value; NaN unless large, far from the rest, and rare or well known."""
    ends = np.array([extremes.min(), extremes.max()])
    if len(sound) and np.abs(ends - sound[0]).max() <= _WILD * np.ptp(sound):
        return np.full(2, np.nan)  # most runs, which thus skip the passes below
    values = np.concatenate(pieces)
    rare = np.array([np.count_nonzero(values == end) < _RARE * len(values) for end in ends])
    usual = np.isin(ends, NINES) | suspects(ends)
    ends[~(rare | usual) | (np.abs(ends) < _LEAST_CODE)] = np.nan
    rest = np.concatenate([values[(values != ends[0]) & (values != ends[1])], sound])
    if not rest.size or not (spread := np.ptp(rest)):
        return np.full(2, np.nan)
    return np.where(np.abs(ends - rest[0]) > _WILD * spread, ends, np.nan)


def refuse(bad: list[Array], kind: str, names: tuple[str, ...], what: str) -> None:
    """Name the first value that is marked, in a mask for each recording, in a ValueError."""
    for number, mask in enumerate(bad, 1):
        if mask.any():
            row, column = np.unravel_index(np.argmax(mask), mask.shape)
            where = f"row {row}" + f" of recording {number}" * (len(bad) > 1)
            raise ValueError(f"{kind} {names[column]!r} is {what} in {where}")
