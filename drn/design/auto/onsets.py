"""Dead times from regression: the first lag at which each input helps to predict an output."""

from collections.abc import Container, Iterable

import numpy as np

from drn.compiled import Array
from drn.design.auto.arx import MOST_ROWS, past_outputs, past_rows, ridged
from drn.design.auto.data import Data

_MOST_LAGS = 400  # samples, or blocks of `stride` samples
_LONGEST_DELAY = 2000  # samples
_WINDOW = 4  # consecutive lags of an input that have to explain its effect
_PROMINENCE = 15  # times the median lag's evidence
_STRETCHES = 32
_STEADY = 4.5  # standard errors, which an effect needs beyond ...
_NEAR = 40  # ... so many lags, where most chance effects lie


def longest_delay(data: Data, stride: int = 1) -> int:
    """The longest dead time that is looked for: a third of a run, up to its last output."""
    ages = data.ages()[np.isfinite(data.y).any(axis=1)]
    return min(_MOST_LAGS * stride, _LONGEST_DELAY, int(ages.max(initial=0) + 1) // 3)


def dead_times(data: Data, scaling: Container[int] = ()) -> tuple[int | None, ...]:
    """For each input, the first lag at which it helps to predict an output, if it ever does.

    Inputs in `scaling` are tried as factors on the effect of the others.
    """
    (samples, m), p = data.u.shape, data.y.shape[1]
    longest, ages = longest_delay(data), data.ages()
    lags = int(np.clip(samples // (20 * p), 1, max(12 // p, 2)))
    pasts = [past_outputs(data, lags, output) for output in range(p)]
    peaks = [0] * m
    onsets: list[int | None] = [None] * m
    for j in [*range(m)] * (2 if 1 < m * p <= 30 else 1):  # again, once the others are placed
        fits = []
        for output, (rows, past) in enumerate(pasts):
            every = slice(None, None, 1 + len(rows) * m * p // (10 * MOST_ROWS))
            rows, base = rows[every], [past[every], np.ones((len(rows[every]), 1))]
            window = past_rows(data, rows, np.arange(longest + _WINDOW))
            base += [data.u[window[:, d : d + _WINDOW], i] for i, d in enumerate(peaks) if i != j]
            others = np.hstack(base)
            own = np.column_stack([data.u[:, j][window], data.y[rows, output]])
            if j in scaling:
                weights = np.linalg.solve(ridged(others.T @ others), others.T @ own[:, -1])
                inputs = slice(past.shape[1] + 1, None)
                own[:, :-1] *= others[:, inputs] @ weights[inputs, None]
            if len(rows) > others.shape[1] + 4 * _WINDOW:
                fits.append(_Regression(own, others, ages[rows]))
        peaks[j], onsets[j] = _onset(fits, longest, j in scaling) if fits else (0, None)
    return tuple(onsets)


def hidden_dead_times(data: Data, onsets: tuple[int | None, ...]) -> dict[int, int]:
    """The dead times of inputs that have none among the `onsets`, as they act only nonlinearly.

    Such an input may scale the effect of others, or else its square may help.
    """
    unseen = np.array([onset is None for onset in onsets]) & data.u.any(axis=0)
    if not unseen.any():
        return {}
    squares = dead_times(data._replace(u=np.where(unseen, data.u**2 - 1, data.u)))
    gains = squares if unseen.all() else dead_times(data, np.flatnonzero(unseen).tolist())
    found = (gain or square for gain, square in zip(gains, squares, strict=True))
    return {j: onset for j, onset in enumerate(found) if unseen[j] and onset}


def shortened(onsets: Iterable[int]) -> tuple[int, ...]:
    """One sample less, which leaves room for the direct term and for a late estimate."""
    return tuple(max(onset - 1, 0) for onset in onsets)


class _Regression:
    """One output on some lags of one input, beside other regressors that always take part."""

    def __init__(self, own: Array, others: Array, ages: Array) -> None:
        """`own` has a column for each lag, and then the output. `ages` count from a run's start."""
        cross = others.T @ own
        self._own, self._others, self._ages = own, others, ages
        self._explained = np.linalg.solve(ridged(others.T @ others), cross)
        self._gram = ridged(own.T @ own - cross.T @ self._explained)

    def _weights(self, lags: Array) -> Array:
        square = self._gram[lags[..., :, None], lags[..., None, :]]
        return np.linalg.solve(square, self._gram[lags, -1, None])[..., 0]

    def evidence(self, lags: Array) -> Array:
        """Twice the log-likelihood gained by each row of lags."""
        share = (self._gram[lags, -1] * self._weights(lags)).sum(axis=-1) / self._gram[-1, -1]
        freedom = len(self._others) - len(self._explained)
        return -freedom * np.log(np.maximum(1 - share, 1e-12))

    def novelty(self, lags: Array) -> float:
        """The evidence that those lags add to the first ones, in rows where they were recorded.

        A periodic input's late lags differ from its first ones only where they reach back before
        the run, and can match any misfit there.
        """
        rows, both = self._ages >= lags[-1], np.arange(2 * _WINDOW)
        own = self._own[np.ix_(rows, np.r_[:_WINDOW, lags, -1])]
        fit = _Regression(own, self._others[rows], self._ages[rows])
        return float(fit.evidence(both) - fit.evidence(both[:_WINDOW]))

    def steadiness(self, lags: Array) -> float:
        """Those lags' effect over its standard error, as judged from stretch to stretch.

        A plant's one violent move always follows some step of an input, by chance. The input's
        other steps then speak against that effect, so this is about 1.
        """
        columns = np.r_[lags, -1]
        left = self._own[:, columns] - self._others @ self._explained[:, columns]
        effect = left[:, :-1] @ self._weights(lags)
        votes = [part.sum() for part in np.array_split(effect * (left[:, -1] - effect), _STRETCHES)]
        return float(effect @ effect / (np.linalg.norm(votes) + 1e-30))


def _onset(fits: list[_Regression], longest: int, wary: bool) -> tuple[int, int | None]:
    """Where the most telling window of lags starts, and the first lag that is needed beside it.

    Any product explains some misfit by chance. A `wary` choice therefore has to stand out among
    the lags, and each earlier lag has to add 2% to its evidence.
    """

    def evidence(lags: Array) -> Array:
        return np.sum([fit.evidence(lags) for fit in fits], axis=0)

    windows = np.arange(longest + 1)[:, None] + np.arange(_WINDOW)
    gains, chance = evidence(windows), 25 + 1.5 * _WINDOW * len(fits)
    if gains.max() < max(chance, wary * _PROMINENCE * np.median(gains)):
        return 0, None
    peak = int(np.argmax(gains >= 0.95 * gains.max()))  # a periodic input has several
    if peak > _NEAR and max(fit.steadiness(windows[peak]) for fit in fits) < _STEADY:
        return 0, None
    if peak > _NEAR and sum(fit.novelty(windows[peak]) for fit in fits) < chance / 3:
        return 0, 0
    end, price = peak + _WINDOW, max(3 + 2 * len(fits), wary * 0.02 * gains.max())
    firsts = range(max(peak - 30, 0), end)
    worth = [evidence(np.arange(first, end)) + price * first for first in firsts]
    return peak, firsts[int(np.argmax(worth))]
