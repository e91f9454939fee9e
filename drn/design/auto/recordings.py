"""What a user passes to `drn.fit`, checked and brought into one form."""

from typing import Any, NamedTuple

import numpy as np

from drn.compiled import Array
from drn.tables import as_table, check_inputs, default_names, named_columns, refuse

MOST_ROWS = 10_000_000
MOST_CHANNELS = 64  # inputs and outputs together
MOST_VALUES = 100_000_000
FEWEST_SAMPLES = 30  # measured values of each output
SHORTEST_RECORDING = 2


class Recordings(NamedTuple):
    """Samples × channels for each recording, in the user's units."""

    us: list[Array]
    ys: list[Array]
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]

    def input_range(self) -> Array:
        """The lowest and the highest value of each input."""
        ends = np.vstack([end(u, axis=0) for u in self.us for end in (np.min, np.max)])
        return np.array([ends.min(axis=0), ends.max(axis=0)])


def checked(u: Any, y: Any) -> Recordings:
    """Raise a ValueError that says what is wrong with the data, if anything is."""
    (us, inputs), (ys, outputs) = _tables(u, "u"), _tables(y, "y")
    if len(us) != len(ys):
        raise ValueError(f"u has {len(us)} recordings, but y has {len(ys)}")
    for number, (u_part, y_part) in enumerate(zip(us, ys, strict=True), 1):
        where = f" of recording {number}" if len(us) > 1 else ""
        if len(u_part) != len(y_part):
            raise ValueError(f"u{where} has {len(u_part)} rows, but y has {len(y_part)}")
        if len(us) > 1 and len(u_part) < SHORTEST_RECORDING:
            raise ValueError(f"too few rows: u{where} has {len(u_part)}")
    rows, channels = sum(map(len, us)), len(inputs) + len(outputs)
    if rows > MOST_ROWS or channels > MOST_CHANNELS or rows * channels > MOST_VALUES:
        raise ValueError(
            f"{rows:,} rows of {channels} channels are too many; the limits are {MOST_ROWS:,} "
            f"rows, {MOST_CHANNELS} channels and {MOST_VALUES:,} values"
        )
    check_inputs(us, inputs)
    refuse([np.isinf(part) for part in ys], "output", outputs, "infinite")
    for j, name in enumerate(outputs):
        column = np.concatenate([part[:, j] for part in ys])
        column = column[~np.isnan(column)]
        if len(column) < FEWEST_SAMPLES:
            raise ValueError(
                f"too few rows: output {name!r} has {len(column)} measured values, "
                f"and at least {FEWEST_SAMPLES} are needed"
            )
        if np.ptp(column) == 0:
            raise ValueError(f"output {name!r} is constant, so there is nothing to model")
    return Recordings(us, ys, inputs, outputs)


def _tables(data: Any, letter: str) -> tuple[list[Array], tuple[str, ...]]:
    """A list of arrays or frames is several recordings. Plain nested lists are rows of one."""
    several = isinstance(data, list | tuple) and len(data) and getattr(data[0], "ndim", 0) > 0
    parts = list(data) if several else [data]
    if hasattr(parts[0], "columns"):
        names = tuple(str(column) for column in parts[0].columns)
    elif getattr(parts[0], "name", None) is not None:
        names = (str(parts[0].name),)
    else:
        names = default_names(letter, as_table(parts[0], letter).shape[1])
    if not names:
        raise ValueError(f"{letter} has no columns")
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise ValueError(f"{letter} has more than one column named {twice!r}")
    return [named_columns(part, names, letter) for part in parts], names


def saturation(plant: Recordings) -> Array:
    """The lower and upper limit of each output's sensor, or infinity where none shows.

    A limit shows when the output comes to rest at its very extreme while the inputs move
    on, and is there far more often than at any value near by.
    """
    limits = np.outer([-np.inf, np.inf], np.ones(len(plant.outputs)))
    moved = np.concatenate([np.r_[False, (u[1:] != u[:-1]).any(axis=1)] for u in plant.us])
    for j in range(len(plant.outputs)):
        y = np.concatenate([part[:, j] for part in plant.ys])
        values, counts = np.unique(y[~np.isnan(y)], return_counts=True)
        for side, (end, near) in enumerate([(0, slice(1, 6)), (-1, slice(-6, -1))]):
            there = y == values[end]
            visits, stays = there[1:] & ~there[:-1], there[1:] & there[:-1] & moved[1:]
            crowded = counts[end] >= max(0.01 * counts.sum(), 5 * counts[near].max())
            if len(values) > 20 and crowded and visits.any() and stays.sum() >= 5:
                limits[side, j] = values[end]
    return limits
