"""Measures of held-out errors (samples × outputs, in standard units, NaN where not measured)."""

import numpy as np

from drn.compiled import Array
from drn.design.auto.data import BLOCKS

EXACT = 1e-5  # errors below this are rounding
MOST_DOUBT = 0.4
DECISIVE = 0.75  # a ratio of two errors that is taken as more than luck
UNEXPLAINED = 0.8  # a model with such an error misses two thirds of the variance


def known_mean(values: Array) -> Array:
    """For each output, the mean of the values that are not NaN; 0 if there are none."""
    return np.nansum(values, axis=0) / np.maximum(np.isfinite(values).sum(axis=0), 1)


def mean_square(errors: Array) -> Array:
    """For each output, the mean square of the errors that are not NaN; NaN if there are none."""
    count = (~np.isnan(errors)).sum(axis=0)
    return np.nansum(errors**2, axis=0) / np.where(count, count, np.nan)


def variogram(values: Array, lag: int) -> Array:
    """For each output, half the mean square of its change over so many samples."""
    return mean_square(values[lag:] - values[:-lag]) / 2


def score(errors: Array) -> float:
    """The RMSE of standardised errors, averaged over the outputs that were measured."""
    squares = mean_square(errors)
    return float(np.sqrt(squares[~np.isnan(squares)]).mean())


def independent_samples(errors: Array) -> float:
    """How many independent errors would pin down the mean square as well as these do."""
    count = len(errors)
    spectrum = np.abs(np.fft.rfft(np.nan_to_num(errors), 2 * count, axis=0)) ** 2
    covariance = np.fft.irfft(spectrum, axis=0)[: max(count // BLOCKS, 1)] + 1e-300
    correlation = (covariance / covariance[0]).mean(axis=1)
    return count / (2 * np.sum(correlation**2) - 1)


def doubt(errors: Array) -> float:
    """The share by which another model's score may differ from this one's by luck."""
    return min(7 / independent_samples(errors), MOST_DOUBT)


def drifts(errors: Array) -> bool:
    """Whether errors are so far from white that luck counts."""
    return doubt(errors) > 0.03 and 5 * independent_samples(errors) < len(errors)


def mostly_offsets(errors: Array, stretches: int) -> bool:
    """Whether errors would fall by a third if each of so many equal stretches had a mean of 0."""
    centred = [part - known_mean(part) for part in np.array_split(errors, stretches)]
    return score(np.concatenate(centred)) < score(errors) * 2 / 3


def changes(errors: Array, stretches: int) -> Array:
    """How the errors change over an eighth of each of so many equal stretches."""
    lag = max(len(errors) // (8 * stretches), 1)
    return np.concatenate([part[lag:] - part[:-lag] for part in np.array_split(errors, stretches)])


def clearly_better(challenger: Array, holder: Array) -> bool:
    """Whether held-out errors are lower by a margin and a standard error, or else by a quarter.

    The margin is 1%, or what the luckiest of many tries gains on so few independent errors. The
    standard error comes from long stretches, since neighbouring errors are alike.
    """
    ratio = score(challenger) / max(score(holder), EXACT)
    parts = np.array_split(np.arange(len(holder)), min(BLOCKS, len(holder)))
    gains = np.array([score(holder[part]) - score(challenger[part]) for part in parts])
    significant = gains.mean() > gains.std() / np.sqrt(max(len(gains) - 1, 1))
    margin = max(0.01, 10 / independent_samples(holder))
    return score(holder) > EXACT and bool(ratio < DECISIVE or (ratio < 1 - margin and significant))


def networks_win(networks: Array, linear: Array, rows: Array) -> bool:
    """Whether networks replace the linear model, by their errors at these held-out rows.

    A real curve also shows in the errors' steps from sample to sample, where drift hardly hides it.
    Slow states that merely trace the drift lower the errors, but not their steps. Outputs that
    are measured only now and then have too few steps to tell.
    """
    neighbours = np.diff(rows) == 1
    if score(linear) / 3 < score(networks) < score(linear) and 2 * neighbours.sum() > len(rows):
        ours, theirs = (np.nan_to_num(np.diff(e, axis=0))[neighbours] for e in (networks, linear))
        if clearly_better(ours, theirs):
            return True
        if clearly_better(1.05 * theirs, ours):
            return False
    return clearly_better(networks, linear)


def evidence(errors: Array, baseline: Array) -> float:
    """Twice the log of the likelihood ratio by which the errors are below the baseline's."""
    return float(
        2 * independent_samples(errors) * np.log(score(baseline) / max(score(errors), 1e-12))
    )
