"""A designer of the papers behind `drn.fit`, judged beside the best linear model."""

from collections.abc import Callable
from functools import cache

import numpy as np

from drn.compiled import Array
from drn.design.auto.designer import Design, Progress, design
from drn.design.auto.plan import Plan
from drn.design.auto.scores import score
from drn.design.auto.workers import Workers
from drn.design.papers import design_state_space
from drn.model import Candidate


def as_in_the_papers(
    plan: Plan,
    workers: Workers,
    method: str,
    network: str,
    seed: int,
    effort: float,
    progress: Progress,
) -> tuple[Design, Array, Array]:
    """GABP or ESBP, with the same samples held out as for the linear baseline.

    The network's outputs times the third result, plus the second, are in standard units.
    """

    @cache
    def start_baseline() -> Callable[[], Design]:
        return workers.aside(lambda: design(plan, seed, False, workers, lambda share, stage: None))

    def report(share: float, stage: str) -> None:
        if stage == "training":  # the evolution is mostly Python, so the baseline would slow it
            start_baseline()
        progress(min(share, 0.99), f"{method.upper()} {stage}")

    data, rows = plan.everything, plan.held_out()
    training = data.without(np.isin(data.rows, rows))
    us, ys = ([each[run] for run in data.runs] for each in (training.u, training.y))
    member, shift, stretch = design_state_space(us, ys, method, network, seed, effort, report)
    simulated = shift + stretch * np.concatenate([member.simulate(u) for u in us])
    finish_baseline = start_baseline()
    errors, baseline = (simulated - data.y)[rows], finish_baseline()
    name = f"{network.upper()} by {method.upper()}, {member.hidden} hidden units"
    tried = [
        c._replace(fate="best linear model") if c.fate == "chosen" else c
        for c in baseline.candidates
    ]
    found = baseline._replace(
        members=[member],
        delays=(0,) * member.inputs,
        errors=errors,
        candidates=[*tried, Candidate(name, score(errors), "chosen")],
    )
    return found, shift, stretch
