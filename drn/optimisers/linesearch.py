"""The exact line search that every method of both papers shares (Zheng et al., equation 6)."""

from typing import Any

import numpy as np

from drn.compiled import Array, shared
from drn.optimisers.objective import EPSILON, Point, Stop, along, dot

MOST_PROBES = 60
Sample = tuple[float, float, float]  # a step length, with the value and the slope there


@shared
def cubic_minimum(a: Sample, b: Sample) -> float:
    """Where the cubic through two samples has its minimum; NaN if it has none."""
    d1 = a[2] + b[2] - 3 * (a[1] - b[1]) / (a[0] - b[0])
    d2 = np.sign(b[0] - a[0]) * np.sqrt(d1 * d1 - a[2] * b[2])
    return b[0] - (b[0] - a[0]) * (b[2] + d2 - d1) / (b[2] - a[2] + 2 * d2)


@shared
def line_search(
    objective: Any, here: Point, direction: Array, guess: float, precision: float
) -> tuple[Point, float, Stop]:
    """Go to a minimum along a direction: the first that steps growing from `guess` enclose.

    It ends when the slope has shrunk by the factor `precision`. Returns the lowest point found,
    the step to it, and a reason to stop if nothing was lower than `here`.
    """
    slope = dot(here.g, direction)
    if not -np.inf < slope < 0:
        return here, 0.0, Stop.NO_DESCENT if np.isfinite(slope) else Stop.NOT_FINITE
    best, failure = here, Stop.NO_DESCENT
    low = other = (0.0, here.f, slope)  # the lowest sample, and its neighbour towards the minimum
    enclosed, width = False, np.inf
    step = guess if 0 < guess < np.inf else 1 / np.sqrt(dot(direction, direction))
    for _ in range(MOST_PROBES):
        trial, trial_slope = objective.probe(along(here.x, step, direction), direction)
        sample = (step, trial.f, trial_slope)
        if not np.isfinite(trial.f + trial_slope):
            other, enclosed, failure = sample, True, Stop.NOT_FINITE
        elif trial.f > low[1]:
            other, enclosed = sample, True
        else:
            passed = trial_slope * (step - low[0]) > 0
            if passed or not enclosed:
                other, enclosed = low, passed
            best, low = trial, sample
            if abs(trial_slope) <= -precision * slope:
                break
        step, span = cubic_minimum(low, other), other[0] - low[0]
        if not enclosed:
            step = min(step, 10 * low[0]) if step > low[0] else 4 * low[0]
            continue
        if abs(span) <= 1e-10 * low[0] or abs(span * slope) <= EPSILON * abs(here.f):
            break
        share = (step - low[0]) / span
        if not 0 < share < 1 or abs(span) > 0.9 * width:
            share = 0.5 if low[0] > 0 else 0.1
        step, width = low[0] + max(share, 1e-6) * span, abs(span)
    if best.f < here.f:
        return objective.complete(best), low[0], Stop.RUNNING
    return here, 0.0, failure


@shared
def search_or_restart(
    objective: Any, here: Point, direction: Array, guess: float, precision: float
) -> tuple[Point, float, Stop, bool]:
    """Search along a direction, or along -g if that fails. The last result says if it did fail."""
    there, step, stop = line_search(objective, here, direction, guess, precision)
    if stop == Stop.RUNNING:
        return there, step, stop, False
    there, step, stop = line_search(objective, here, -here.g, 0.0, precision)
    return there, step, stop, True
