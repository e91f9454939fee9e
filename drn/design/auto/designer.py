"""The automatic designer, step by step from a `Plan`. docs/designer.md gives the reasons."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from drn.compiled import Array
from drn.design.auto.disturbed import second_choice
from drn.design.auto.drift import ready_for_drift
from drn.design.auto.final import final_networks
from drn.design.auto.fold import WINDOW
from drn.design.auto.linear import enter_smooth, search_linear, static_fallback
from drn.design.auto.nonlinear import search_networks
from drn.design.auto.plan import Plan
from drn.design.auto.probe import Probe
from drn.design.auto.race import Entry, Race
from drn.design.auto.scores import EXACT, changes, drifts, evidence, networks_win, score
from drn.design.auto.team import focused_team, pick_team, strangers, team_errors, with_smooth
from drn.design.auto.workers import Workers
from drn.model import Candidate
from drn.networks.statespace import StateSpace

Progress = Callable[[float, str], None]  # the share done, and the name of the stage


class Design(NamedTuple):
    """Networks in standard units, and their errors at the held-out samples."""

    members: list[StateSpace]
    delays: tuple[int, ...]
    rows: Array  # the held-out samples, counted through all recordings
    errors: Array
    mean_errors: Array
    linear_errors: Array
    candidates: list[Candidate]


def design(plan: Plan, seed: int, nonlinear: bool, workers: Workers, progress: Progress) -> Design:
    """Choose and train a model, which is linear unless `nonlinear` allows networks."""
    everything, data, work = plan.everything, plan.data, plan.work
    folds, most_weights = plan.folds, plan.most_weights
    probe = Probe.of(data, np.random.default_rng(seed))

    def report(spent: float) -> None:
        progress(min(spent / work, 0.99), stage)

    race = Race(data, folds, probe, seed, workers, report, most_weights)

    # 3. The best linear model is the baseline, and linear models are the roots of all networks.
    stage = "linear models"
    best = search_linear(race, plan, 0.2 * work)
    peers = [entry for entry in race.entries if entry.recipe.integrators == best.recipe.integrators]
    linear = pick_team(peers, probe, most_weights)
    if smooth := enter_smooth(race, linear[0], everything, 0.1 * work):
        linear = with_smooth(linear, smooth)
        peers.append(smooth)
    team = linear = second_choice(linear, peers, race, score(race.trivial_errors()))

    # 4. Networks have to beat it clearly.
    if nonlinear and best.error > EXACT:
        stage = "networks"
        race.probe = probe.bounded(data, best.networks()[0], best.error)
        # Integrating plants are logged under feedback, where the input follows the state. A curve
        # in the input then passes for one in the state, and the integrator sums up the mistake.
        race.input_toll = 0.4 * best.error * bool(best.recipe.integrators)
        share = 0.85 if len(folds) > 1 else 0.75 if data is everything else 0.55
        ranked = search_networks(race, best, plan, max(share * work - race.spent, 0.3 * work))
        mixed = pick_team(ranked + peers, probe, most_weights)
        if networks_win(team_errors(mixed), team_errors(linear), plan.held_out()):
            team = focused_team(mixed, race, len(everything.y), 0.3 * work)
        team = second_choice(team, ranked + peers + team, race, score(team_errors(linear)))

    # 5. A slow state can hold its start value, but that is no model of the inputs' effect.
    luck = 0 if plan.any_effect else 10  # an effect found in step 2 is no accident
    if not _shows_an_effect(team_errors(linear), race, luck):
        linear = [static_fallback(race)]
    if not _shows_an_effect(team_errors(team), race, 2 * luck):  # more tries, so more luck
        team = linear

    # 6. The winners go on to learn from the held-out samples too.
    stage = "final training"
    race.report(race.spent)
    joining = strangers(team, race.entries, most_weights)
    networks = final_networks(team, joining, race, everything, work)
    team = team + joining

    # 7. A linear model gets states for its drift, if a few samples can tell that from the plant's.
    delays, errors = team[0].recipe.delays, team_errors(team)
    plain = not any(entry.recipe.hidden or entry.recipe.integrators for entry in team)
    if plain and drifts(errors) and race.dominant_memory() * data.longest < WINDOW:
        late, one_run = data.late(delays), len(everything.runs) == 1
        drifting = [
            net if net.drifting.any() else ready_for_drift(net, late, score(errors), one_run)
            for net in networks
        ]
        networks = drifting if sum(net.weights for net in drifting) <= most_weights else networks
    candidates = [_candidate(entry, team, linear) for entry in race.entries]
    scores = errors, race.mean_errors(), team_errors(linear)
    return Design(networks, delays, plan.held_out(), *scores, candidates)


def _shows_an_effect(errors: Array, race: Race, luck: float) -> bool:
    """Whether a model beats the mean and the last measured level, by more evidence than `luck`.

    A few stretches of a wandering output can be matched by chance, but not its many shorter moves.
    """
    mean, stretches = race.mean_errors(), 2 * len(race.folds)
    if evidence(errors, race.trivial_errors()) <= luck:
        return False
    if not luck or not drifts(errors):
        return True
    return evidence(changes(errors, stretches), changes(mean, stretches)) > luck


def _candidate(entry: Entry, team: list[Entry], linear: list[Entry]) -> Candidate:
    if entry.error == np.inf:
        return Candidate(str(entry.recipe), None, "unstable")
    fate = "chosen" if entry in team else "best linear model" if entry in linear else entry.fate
    structure = str(entry.recipe) + ", drift states" * entry.levelled
    return Candidate(structure, entry.error, fate or "beaten")
