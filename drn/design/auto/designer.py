"""The automatic designer, step by step. docs/designer.md gives the reasons."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from drn.compiled import Array
from drn.design.auto.arx import dead_times
from drn.design.auto.data import FOLDS, Data, blocks, excerpt
from drn.design.auto.drift import with_drift
from drn.design.auto.final import final_networks
from drn.design.auto.fold import WINDOW, Fold
from drn.design.auto.linear import enter_smooth, search_linear
from drn.design.auto.nonlinear import search_networks
from drn.design.auto.probe import Probe
from drn.design.auto.race import Entry, Race
from drn.design.auto.recipe import MOST_WEIGHTS, Recipe
from drn.design.auto.scores import EXACT, clearly_better, drifts, evidence, score
from drn.design.auto.team import pick_team, strangers, team_errors, with_smooth
from drn.design.auto.workers import Workers
from drn.model import Candidate
from drn.networks.statespace import StateSpace

Progress = Callable[[float, str], None]  # the share done, and the name of the stage
_CROSS_VALIDATED = 2500  # longer records hold out one fold only


class Design(NamedTuple):
    """Networks in standard units, and their errors at the held-out samples."""

    members: list[StateSpace]
    delays: tuple[int, ...]
    rows: Array  # the held-out samples, counted through all recordings
    errors: Array
    mean_errors: Array
    linear_errors: Array
    candidates: list[Candidate]


class Brief(NamedTuple):
    """What the designer is asked for."""

    seed: int
    effort: float
    networks: bool = True  # whether to go beyond linear models
    one_fold: bool = False  # whether to hold out a single fold, even of a short record


def design(everything: Data, brief: Brief, workers: Workers, progress: Progress) -> Design:
    """Choose and train a model."""
    # 1. A budget of work, in the units of `Recipe.cost`, sets how many samples the search uses.
    work = brief.effort * float(np.clip(0.1 * everything.y.size ** (2 / 3), 3.0, 70.0))
    if len(everything.y) > _CROSS_VALIDATED:  # on less, a wider search mostly finds luckier models
        work *= 1.5
    m, p = everything.u.shape[1], everything.y.shape[1]
    typical = Recipe(3 + p, (0,) * m, hidden=8)
    data = excerpt(everything, max(work / 2000 / typical.cost_per_sample(p), 3000))

    # 2. Estimate dead times, and set the held-out folds aside.
    effects = dead_times(data)
    onsets = tuple(onset or 0 for onset in effects)
    block = blocks(data, max(onsets))
    short = len(data.y) <= _CROSS_VALIDATED and 1.5 + 200 * typical.cost_on(data) < work
    numbers = range(FOLDS) if short and not brief.one_fold else [FOLDS - 1]
    folds = [Fold(data, block, number) for number in numbers]
    probe = Probe.of(data, np.random.default_rng(brief.seed))
    race = Race(
        data,
        folds,
        probe,
        brief.seed,
        workers,
        lambda spent: progress(min(spent / work, 0.99), stage),
    )

    # 3. The best linear model is the baseline, and linear models are the roots of all networks.
    stage = "linear models"
    best = search_linear(race, onsets, 0.2 * work)
    peers = [entry for entry in race.entries if entry.recipe.integrators == best.recipe.integrators]
    linear = pick_team(peers, probe)
    if smooth := enter_smooth(race, linear[0], everything, 0.1 * work):
        linear = with_smooth(linear, smooth)
        peers.append(smooth)
    team = linear

    # 4. Networks have to beat it clearly.
    if brief.networks and best.error > EXACT:
        stage = "networks"
        race.probe = probe.bounded(data, best.networks()[0], best.error)
        # Integrating plants are logged under feedback, where the input follows the state. A curve
        # in the input then passes for one in the state, and the integrator sums up the mistake.
        race.input_toll = 0.4 * best.error * bool(best.recipe.integrators)
        share = 0.85 if len(folds) > 1 else 0.75 if data is everything else 0.55
        ranked = search_networks(race, best, max(share * work - race.spent, 0.3 * work))
        mixed = pick_team(ranked + peers, probe)
        if clearly_better(team_errors(mixed), team_errors(linear)):
            team = mixed

    # 5. A slow state can hold its start value, but that is no model of the inputs' effect.
    mean = np.concatenate([fold.mean_errors() for fold in folds])
    holding = np.concatenate([fold.holding_errors() for fold in folds])
    blind = min(mean, holding, key=score)
    luck = 10 if set(effects) == {None} else 0  # an effect found in step 2 is no accident
    if evidence(team_errors(linear), blind) <= luck:
        linear = race.entries[:1]  # the static one
    if evidence(team_errors(team), blind) <= 2 * luck:  # more tries, so more luck
        team = linear

    # 6. The winners go on to learn from the held-out samples too.
    stage = "final training"
    race.report(race.spent)
    joining = strangers(team, race.entries)
    networks = final_networks(team, joining, race, everything, work)
    team = team + joining

    # 7. A linear model gets states for its drift, if a few samples can tell that from the plant's.
    delays, errors = team[0].recipe.delays, team_errors(team)
    plain = not any(entry.recipe.hidden or entry.recipe.integrators for entry in team)
    if plain and drifts(errors) and race.dominant_memory() * data.longest < WINDOW:
        drifting = [with_drift(net, data.late(delays), score(errors)) for net in networks]
        networks = drifting if sum(net.weights for net in drifting) <= MOST_WEIGHTS else networks
    return Design(
        networks,
        delays,
        data.rows[np.concatenate([fold.rows for fold in folds])],
        errors,
        mean,
        team_errors(linear),
        [_candidate(entry, team, linear) for entry in race.entries],
    )


def _candidate(entry: Entry, team: list[Entry], linear: list[Entry]) -> Candidate:
    if entry.error == np.inf:
        return Candidate(str(entry.recipe), None, "unstable")
    fate = "chosen" if entry in team else "best linear model" if entry in linear else entry.fate
    return Candidate(str(entry.recipe), entry.error, fate or "beaten")
