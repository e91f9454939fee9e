"""The automatic designer, step by step. docs/designer.md gives the reasons."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from drn.compiled import Array
from drn.design.auto.arx import dead_times
from drn.design.auto.data import FOLDS, Data, blocks, excerpt, score
from drn.design.auto.linear import search_linear
from drn.design.auto.nonlinear import search_networks
from drn.design.auto.race import Entry, Race
from drn.design.auto.recipe import Recipe
from drn.design.auto.fold import Fold, Probe
from drn.design.auto.team import clearly_better, members, pick_team, team_errors
from drn.design.auto.trial import Trial
from drn.design.auto.workers import Workers
from drn.model import Candidate
from drn.networks.statespace import StateSpace

Progress = Callable[[float, str], None]
_CROSS_VALIDATED = 2500  # longer records hold out one fold only
Z = dict(refit=0.25)


class Design(NamedTuple):
    """Networks in standard units, and their errors at the held-out samples."""

    members: list[StateSpace]
    delays: tuple[int, ...]
    rows: Array  # the held-out samples, counted through all recordings
    errors: Array
    mean_errors: Array
    linear_errors: Array
    candidates: list[Candidate]


def budget(data: Data, effort: float) -> float:
    """The work to spend, in the units of `Recipe.cost`. It grows with the root of the data's size."""
    return effort * float(np.clip(0.1 * data.y.size ** (2 / 3), 3.0, 70.0))


def design(
    everything: Data,
    seed: int,
    effort: float,
    networks: bool,
    workers: Workers,
    progress: Progress,
    one_fold: bool = False,
) -> Design:
    """Choose and train a model; a linear one unless `networks` is set."""
    work, (m, p) = budget(everything, effort), (everything.u.shape[1], everything.y.shape[1])
    stage = "linear models"

    # 1. Search on as many samples as leave work for some 2000 iterations of a typical network.
    typical = Recipe(3 + p, (0,) * m, hidden=8)
    data = excerpt(everything, max(work / 2000 / _cost_per_sample(typical, p), 3000))
    onsets = dead_times(data)
    block = blocks(data, max(onsets))
    crossed = (
        not one_fold
        and len(data.y) <= _CROSS_VALIDATED
        and 400 * FOLDS * typical.cost(*data.y.shape) < 8 * work
    )
    folds = [Fold(data, block, number) for number in (range(FOLDS) if crossed else [FOLDS - 1])]
    race = Race(data, folds, seed, workers, lambda spent: progress(min(spent / work, 0.99), stage))

    # 2. The best linear model is the baseline, and the root of every network.
    linear = search_linear(race, onsets, 0.2 * work)
    peers = [e for e in race.entries if e.recipe.integrators == linear.recipe.integrators]
    team = pick_team(peers) if networks else [linear]

    # 3. Networks have to beat it clearly.
    if networks and linear.error > 1e-5:
        stage = "networks"
        race.probe = Probe.of(data, linear.networks()[0], np.random.default_rng(seed))
        # Integrating plants are logged under feedback, where the input follows the state. A curve
        # in the input then passes for one in the state, and the integrator sums up the mistake.
        race.input_toll = 0.15 * linear.error * bool(linear.recipe.integrators)
        share = 0.85 if crossed else 0.75 if data is everything else 0.55
        ranked = search_networks(race, linear, max(share * work - race.spent, 0.3 * work))
        mixed = pick_team(ranked + peers)
        team = mixed if clearly_better(team_errors(mixed), team_errors(team)) else team

    # A slow state can hold its start value. That alone is no model of the inputs' effect.
    mean = np.concatenate([fold.mean_errors() for fold in folds])
    holding = np.concatenate([fold.holding_errors() for fold in folds])
    if score(team_errors(team)) > 0.85 * score(holding) and score(holding) < 1.2 * score(mean):
        linear = min(
            (
                e
                for e in race.entries
                if e.recipe.order == 0 and not e.recipe.integrators and not e.recipe.hidden
            ),
            key=lambda e: e.merit,
        )
        team = [linear]

    # 4. The winners go on to learn from the held-out samples too.
    stage = "final training"
    race.report(race.spent)
    jobs = members(team)
    each = max(work - race.spent, 0.1 * work) / len(jobs)
    final = workers.map(lambda job: _refit(*job, race, everything, each), jobs)
    return Design(
        list(final),
        team[0].recipe.delays,
        data.rows[np.concatenate([fold.rows for fold in folds])],
        team_errors(team),
        mean,
        linear.errors,
        [_candidate(entry, team, linear) for entry in race.entries],
    )


def _cost_per_sample(recipe: Recipe, outputs: int) -> float:
    return recipe.cost(1, outputs) - recipe.cost(0, outputs)


def _refit(entry: Entry, fold: int, race: Race, everything: Data, work: float) -> StateSpace:
    """Train on all samples that the work allows, but not far beyond where early stopping ended."""
    recipe, (network, starts) = entry.recipe, entry.trials[fold].result(entry.stop)
    per_sample = _cost_per_sample(recipe, network.outputs)
    data = excerpt(everything, min(work / 40 / per_sample, 300_000))
    data = data if len(data.y) > len(race.data.y) else race.data
    final = Trial(recipe, network, starts if data is race.data else None, data, race.probe)
    iterations = work / recipe.cost(*data.y.shape, len(data.runs))
    if recipe.hidden and entry.done and data is race.data:
        iterations = min(iterations, Z["refit"] * (entry.stop + 8))
    final.train(max(int(iterations), 2), race.workers.check)
    return final.result()[0] if final.checkpoints else network


def _candidate(entry: Entry, team: list[Entry], linear: Entry) -> Candidate:
    if entry.error == np.inf:
        return Candidate(str(entry.recipe), None, "unstable")
    fate = "chosen" if entry in team else "best linear model" if entry is linear else entry.fate
    return Candidate(str(entry.recipe), entry.error, fate or "beaten")
