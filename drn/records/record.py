"""Recordings of a plant, split for training and testing."""

from typing import NamedTuple

import numpy as np


class Record(NamedTuple):
    """One unbroken recording: a row for each sample, a column for each channel."""

    u: np.ndarray
    y: np.ndarray

    def rows(self, start: int | None, stop: int | None) -> "Record":
        """A stretch of the recording."""
        return Record(self.u[start:stop], self.y[start:stop])


class Split(NamedTuple):
    """Training and test records. The first `window` samples of a test record are not scored."""

    train: list[Record]
    tests: dict[str, Record]
    window: int


def rmse(simulated: np.ndarray, measured: np.ndarray, window: int = 0) -> float:
    """The root-mean-square error after `window` samples, pooled over the outputs.

    Missing measurements are left out. A simulation that is not finite scores infinity.
    """
    known = ~np.isnan(measured[window:])
    with np.errstate(over="ignore", invalid="ignore"):
        error = float(np.sqrt(np.mean((simulated - measured)[window:][known] ** 2)))
    return error if np.isfinite(error) else np.inf
