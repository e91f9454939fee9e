"""A design for each output alone, where that beats the one for all outputs together.

Outputs that share their dynamics learn from each other. Those that do not need more states and
hidden units than one network can train, or dead times of their own.
"""

from functools import cache

import numpy as np

from drn.compiled import Array
from drn.design.auto.designer import Design, Progress, design
from drn.design.auto.plan import GROWTH, Plan
from drn.design.auto.recipe import MOST_WEIGHTS
from drn.design.auto.scores import DECISIVE, UNEXPLAINED, doubt, mean_square, score
from drn.design.auto.workers import Workers
from drn.model import Candidate

_SHARE = 0.6  # of the budget, on top, for all outputs together
_SMALL = 0.04  # an error beyond white noise that is not worth the work


def design_parts(
    plan: Plan, seed: int, nonlinear: bool, workers: Workers, progress: Progress
) -> tuple[list[Design], list[Candidate]]:
    """One design for all outputs or one for each, and every candidate that was tried."""
    joint = design(plan, seed, nonlinear, workers, progress)
    p = joint.errors.shape[1]

    @cache
    def designed(output: int, again: bool) -> Design:
        """A brief search can miss a curve, so the second has the work of a log of one output."""
        work = plan.work / p**GROWTH if again else _SHARE * plan.work / p
        own = Plan.of(plan.everything.only(output), work)._replace(most_weights=MOST_WEIGHTS // p)
        stage = f"output {output + 1} alone"
        return design(own, seed + again, nonlinear, workers, lambda *_: progress(0.99, stage))

    def part(output: int, weak: bool = False) -> Design:
        first = designed(output, False)
        return _better(first, designed(output, True)) if weak or _stalled(first) else first

    # The outputs with the most to gain show whether the rest are worth trying.
    alone = dict[int, Design]()
    for j in _most_to_gain(list(joint.errors.T)):
        alone[j] = part(j)
        own, other = _side_by_side(alone[j], joint, j)
        if score(own) * (1.25 + doubt(own)) < score(other):
            alone = {output: part(output) for output in range(p)}
            break
    if len(alone) == p and _win_together(alone, joint):
        weakest = _most_to_gain([each.errors for each in alone.values()]) if nonlinear else []
        alone |= {j: part(j, weak=True) for j in weakest}
        if sum(net.weights for each in alone.values() for net in each.members) <= MOST_WEIGHTS:
            return list(alone.values()), _beaten(joint.candidates) + _named(alone)
    return [joint], joint.candidates + _beaten(_named(alone))


def _win_together(alone: dict[int, Design], joint: Design) -> bool:
    """Whether the parts cut the outputs' summed error by a tenth."""
    squares = [[*map(mean_square, _side_by_side(own, joint, j))] for j, own in alone.items()]
    ours, theirs = np.nansum(np.sqrt(squares), axis=0)
    return bool(ours < 0.9 * theirs)


def _beyond_white_noise(errors: Array) -> float:
    """The RMS of what each of one output's errors shares with the next."""
    e = errors[~np.isnan(errors)]
    return float(np.sqrt(max(e[1:] @ e[:-1], 0.0) / max(len(e), 1)))


def _most_to_gain(errors: list[Array]) -> list[int]:
    """Given each output's errors, the third of them with the most left, unless that is small."""
    left = np.array([*map(_beyond_white_noise, errors)])
    return [j for j in np.argsort(-left)[: (len(left) + 1) // 3].tolist() if left[j] > _SMALL]


def _stalled(part: Design) -> bool:
    """Whether networks found only some of a response that linear models hardly show."""
    linear = score(part.linear_errors)
    found = linear > UNEXPLAINED and score(part.errors) < DECISIVE * linear
    return found and _beyond_white_noise(part.errors) > _SMALL


def _better(first: Design, second: Design) -> Design:
    """The design with the lower held-out error, which lists the candidates of both."""
    ours, theirs = _side_by_side(second, first, 0)
    again = _marked("second design", second.candidates)
    if score(ours) < score(theirs):
        return second._replace(candidates=_beaten(first.candidates) + again)
    return first._replace(candidates=first.candidates + _beaten(again))


def _side_by_side(own: Design, joint: Design, output: int) -> tuple[Array, Array]:
    """Both designs' errors at the samples that both held out, or at their own if those are few."""
    other = joint.errors[:, [output]]
    shared, here, there = np.intersect1d(own.rows, joint.rows, return_indices=True)
    if 2 * len(shared) < min(len(own.rows), len(joint.rows)):
        return own.errors, other
    return own.errors[here], other[there]


def _named(alone: dict[int, Design]) -> list[Candidate]:
    return [c for j in sorted(alone) for c in _marked(f"output {j + 1} alone", alone[j].candidates)]


def _marked(label: str, candidates: list[Candidate]) -> list[Candidate]:
    return [each._replace(structure=f"{label}: {each.structure}") for each in candidates]


def _beaten(candidates: list[Candidate]) -> list[Candidate]:
    won = ("chosen", "best linear model")
    return [each._replace(fate="beaten") if each.fate in won else each for each in candidates]
