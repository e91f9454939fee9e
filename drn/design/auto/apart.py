"""A design for each output alone, where that beats the one for all outputs together.

Outputs that share their dynamics learn from each other. Those that do not need more states and
hidden units than one network can train, or dead times of their own.
"""

from functools import cache

import numpy as np

from drn.compiled import Array
from drn.design.auto.designer import Design, Progress, design
from drn.design.auto.plan import Plan
from drn.design.auto.recipe import MOST_WEIGHTS
from drn.design.auto.scores import doubt, mean_square, score
from drn.design.auto.workers import Workers
from drn.model import Candidate

_SHARE = 0.6  # of the budget, on top, for all outputs together
_SMALL = 0.04  # an error beyond white noise that is not worth the work


def design_parts(
    plan: Plan, seed: int, nonlinear: bool, workers: Workers, progress: Progress
) -> tuple[list[Design], list[Candidate]]:
    """One design for all outputs or one for each, and every candidate that was tried."""
    joint = design(plan, seed, nonlinear, workers, progress)
    p, left = joint.errors.shape[1], _beyond_white_noise(joint.errors)
    alone: dict[int, Design] = {}

    @cache
    def compared(output: int) -> tuple[Array, Array]:
        """The output's held-out errors when it is designed alone, and with the others."""
        own = Plan.of(plan.everything.only(output), _SHARE * plan.work / p)
        own, stage = own._replace(most_weights=MOST_WEIGHTS // p), f"output {output + 1} alone"
        alone[output] = design(own, seed, nonlinear, workers, lambda *_: progress(0.99, stage))
        return _side_by_side(alone[output], joint, output)

    # The third of the outputs with the most to gain show whether the rest are worth trying.
    first = [j for j in np.argsort(-left)[: (p + 1) // 3].tolist() if left[j] > _SMALL]
    if any(score(own) * (1.25 + doubt(own)) < score(other) for own, other in map(compared, first)):
        errors = np.nansum([np.sqrt([*map(mean_square, compared(j))]) for j in range(p)], axis=0)
        weights = sum(net.weights for each in alone.values() for net in each.members)
        if errors[0] < 0.9 * errors[1] and weights <= MOST_WEIGHTS:
            return [alone[j] for j in range(p)], _beaten(joint.candidates) + _named(alone)
    return [joint], joint.candidates + _beaten(_named(alone))


def _beyond_white_noise(errors: Array) -> Array:
    """For each output, the RMS of what each of its errors shares with the next."""
    measured = [column[~np.isnan(column)] for column in errors.T]
    return np.sqrt([max(e[1:] @ e[:-1], 0.0) / max(len(e), 1) for e in measured])


def _side_by_side(own: Design, joint: Design, output: int) -> tuple[Array, Array]:
    """Both designs' errors at the samples that both held out, or at their own if those are few."""
    other = joint.errors[:, [output]]
    shared, here, there = np.intersect1d(own.rows, joint.rows, return_indices=True)
    if 2 * len(shared) < min(len(own.rows), len(joint.rows)):
        return own.errors, other
    return own.errors[here], other[there]


def _named(alone: dict[int, Design]) -> list[Candidate]:
    return [
        each._replace(structure=f"output {output + 1} alone: {each.structure}")
        for output in sorted(alone)
        for each in alone[output].candidates
    ]


def _beaten(candidates: list[Candidate]) -> list[Candidate]:
    won = ("chosen", "best linear model")
    return [each._replace(fate="beaten") if each.fate in won else each for each in candidates]
