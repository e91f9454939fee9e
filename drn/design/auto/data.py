"""The samples that the designer works on: pieces of the recordings, and folds to hold out."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from drn.compiled import Array
from drn.part import delayed

FOLDS = 4
BLOCKS = 2 * FOLDS
_LEAD = 20  # samples at the start of a run that are never held out, since they set its state
MOST_RUNS = 100  # each run adds its start state to the unknowns


class Data(NamedTuple):
    """Stretches of consecutive samples ("runs"), end to end, in standard units."""

    u: Array
    y: Array  # NaN where an output is not to be used
    runs: tuple[slice, ...]
    rows: Array  # where each sample stands among all recordings' samples
    limits: Array  # 2 × outputs: where the sensors saturate

    @property
    def longest(self) -> int:
        """The length of the longest run."""
        return max(run.stop - run.start for run in self.runs)

    def bounds(self) -> Array:
        """A row for each run, with its first sample and the one after its last."""
        return np.array([(run.start, run.stop) for run in self.runs], dtype=np.int64)

    def firsts(self) -> Array:
        """For each sample, the index at which its run starts."""
        marks = np.zeros(len(self.u), int)
        for run in self.runs:
            marks[run.start :] = run.start
        return marks

    def ages(self) -> Array:
        """For each sample, how many come before it in its run."""
        return np.arange(len(self.u)) - self.firsts()

    def late(self, delays: Sequence[int]) -> "Data":
        """With delayed inputs. Runs start once the delay lines hold measured inputs."""
        if not any(delays):
            return self
        u, y, runs = self.u.copy(), self.y.copy(), []
        for run in self.runs:
            u[run] = delayed(self.u[run], delays)
            first = run.start + _unfilled(run, max(delays))
            y[run.start : first] = np.nan
            runs.append(slice(first, run.stop))
        return self._replace(u=u, y=y, runs=tuple(runs))

    def opening(self, samples: int) -> "Data":
        """At most so many samples from the start of the first run."""
        run = slice(0, min(self.runs[0].stop, samples))
        return Data(self.u[run], self.y[run], (run,), self.rows[run], self.limits)

    def only(self, output: int) -> "Data":
        """With one output alone."""
        return self._replace(y=self.y[:, [output]], limits=self.limits[:, [output]])

    def without(self, held: Array) -> "Data":
        """With the outputs of the marked samples hidden."""
        return self._replace(y=np.where(held[:, None], np.nan, self.y))


def _unfilled(run: slice, delay: int) -> int:
    return min(delay, (run.stop - run.start) // 3)


def join(us: list[Array], ys: list[Array], limits: Array) -> Data:
    """One run for each recording."""
    u, y = (np.concatenate(each) if len(each) > 1 else each[0] for each in (us, ys))
    return Data(u, y, slices([len(each) for each in us]), np.arange(len(u)), limits)


def slices(lengths: Sequence[int]) -> tuple[slice, ...]:
    """Runs of these lengths, end to end."""
    ends = np.cumsum(lengths).tolist()
    return tuple(slice(end - length, end) for end, length in zip(ends, lengths, strict=True))


def excerpt(data: Data, samples: float) -> Data:
    """About so many samples, in pieces spread over the places where the outputs move."""
    if len(data.u) <= 1.25 * samples and len(data.runs) <= MOST_RUNS:
        return data
    length = int(min(max(samples / 8, 1000, 20 * _memory(data.y)), samples))
    tiles = []
    for run in data.runs:
        count = max(round((run.stop - run.start) / length), 1)
        edges = np.linspace(run.start, run.stop, count + 1).astype(int)
        tiles += list(zip(edges[:-1], edges[1:], strict=True))
    activity = np.array([_activity(data.y[first:last]) for first, last in tiles]) + 1e-12
    wanted = int(np.clip(round(samples * len(tiles) / len(data.u)), 1, MOST_RUNS))
    marks = (np.arange(wanted) + 0.5) / wanted * activity.sum()
    chosen = [tiles[i] for i in np.unique(np.searchsorted(np.cumsum(activity), marks))]
    pieces, starts = [list(chosen[0])], {run.start for run in data.runs}
    for first, last in chosen[1:]:
        if first == pieces[-1][1] and first not in starts:
            pieces[-1][1] = last
        else:
            pieces.append([first, last])
    rows = np.concatenate([np.arange(*piece) for piece in pieces])
    runs = slices([last - first for first, last in pieces])
    return Data(data.u[rows], data.y[rows], runs, data.rows[rows], data.limits)


def _activity(y: Array) -> float:
    """Each output's standard deviation times its number of samples, summed. A lone one counts 1."""
    measured = [column[np.isfinite(column)] for column in y.T]
    return sum(len(each) * (each.std() + 1e-9) if len(each) > 1 else len(each) for each in measured)


def _memory(y: Array) -> int:
    """Roughly how many samples the standardised outputs take to forget their value."""
    lag, step = 1, max(len(y) // 20_000, 1)
    while 2 * lag < len(y):
        change = (y[lag::step] - y[:-lag:step]) ** 2
        if np.nansum(change) > np.isfinite(change).sum():
            break
        lag *= 2
    return lag


def blocks(data: Data, delay: int = 0) -> Array:
    """For each sample its block, 0 to BLOCKS - 1, or -1 if it is never held out.

    The blocks follow each other in time and hold equally many measured outputs. Fold f holds out
    the blocks f and f + FOLDS.
    """
    eligible = np.isfinite(data.y).any(axis=1)
    for run in data.runs:
        lead = _unfilled(run, delay) + min(_LEAD, (run.stop - run.start) // 10)
        eligible[run.start : run.start + lead] = False
    if eligible.sum() < BLOCKS:  # the runs were measured only as they began
        eligible = np.isfinite(data.y).any(axis=1)
    block = np.full(len(eligible), -1)
    block[eligible] = np.arange(eligible.sum()) * BLOCKS // max(int(eligible.sum()), 1)
    return block


def held_out(block: Array, folds: Sequence[int]) -> Array:
    """Which samples the given folds hold out."""
    return (block >= 0) & np.isin(block % FOLDS, folds)
