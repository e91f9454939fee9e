"""The final training: the chosen networks go on to learn from the held-out samples too."""

from typing import NamedTuple

from drn.design.auto.arx import truncated
from drn.design.auto.data import Data, excerpt
from drn.design.auto.drift import ready_for_drift
from drn.design.auto.fold import regressed_model
from drn.design.auto.race import Entry, Race
from drn.design.auto.recipe import Recipe, Source
from drn.design.auto.scores import doubt, drifts
from drn.design.auto.start import rewound, started
from drn.design.auto.team import members
from drn.design.auto.trial import Trial
from drn.networks.statespace import StateSpace

_MOST_SAMPLES = 300_000
_STRANGER_SHARE = 0.03  # of the whole budget, for each
_TO_THE_END = 120  # iterations


class _Job(NamedTuple):
    entry: Entry
    fold: int
    recipe: Recipe
    work: float
    most: float  # iterations, on the samples that were searched


def final_networks(
    team: list[Entry], strangers: list[Entry], race: Race, everything: Data, work: float
) -> list[StateSpace]:
    """The model's members. The team shares what is left of the `work`, and strangers get more.

    Among strangers a member that overfits is outvoted, so none has to stop early. All then allow
    for coloured noise, which makes the most of rare excursions, unless that was seen to do harm or
    the log has samples to spare.
    """
    places, leader = members(team, race.most_weights), team[0]
    each = max(work - race.spent, 0.1 * work) / len(places)
    jobs = [_Job(entry, fold, entry.recipe, each, _allowance(entry)) for entry, fold in places]
    if strangers:
        near = leader.error * (1 + doubt(leader.errors))
        harmless = any(e.recipe.coloured and e.error <= near for e in race.entries)
        coloured = harmless and race.data is everything
        focused = any(entry.recipe.focused for entry in team)
        for entry in strangers:
            recipe = entry.recipe._replace(focused=focused)
            jobs.append(_Job(entry, 0, recipe, _STRANGER_SHARE * work, 0))
        jobs = [
            job._replace(
                recipe=job.recipe._replace(coloured=coloured or job.recipe.coloured),
                most=max(job.most, _TO_THE_END),
            )
            for job in jobs
        ]
    return list(race.workers.map(lambda job: _refit(job, race, everything), jobs))


def _allowance(entry: Entry) -> float:
    """Iterations that do not lead far beyond where early stopping ended."""
    if not entry.recipe.hidden or not entry.done:
        return float("inf")
    # With several folds the members have seen all samples between them already.
    return 2 + (entry.stop / 4 if len(entry.trials) > 1 else entry.age / 2)


def _refit(job: _Job, race: Race, everything: Data) -> StateSpace:
    """Train on all samples that the work allows."""
    entry, fold, recipe, work, most = job
    network, starts = entry.trials[fold].result(entry.stop)
    affordable = work / 40 / recipe.cost_per_sample(network.outputs)
    data = race.data
    if recipe.regressed:
        data = everything if recipe.source is Source.SMOOTH else data
        late = data.late(recipe.delays)
        network = truncated(regressed_model(late, recipe), recipe.order, late)
    elif affordable > 1.5 * len(data.y) and data is not everything:
        data = excerpt(everything, min(affordable, _MOST_SAMPLES))
    known = starts if data is race.data and not recipe.regressed else None
    probe = race.guard(recipe)
    if not recipe.integrators and not recipe.regressed:
        probe = probe.near(network)
    final = Trial(recipe, network, known, data, probe)
    iterations = work / recipe.cost_on(data)
    if data is race.data:
        iterations = min(iterations, most)
    final.train(max(int(iterations), 2), race.workers.check)
    if final.checkpoints:  # whitened errors say little about the level
        adrift = recipe.coloured and not recipe.integrators and drifts(entry.errors)
        network = final.centred() if adrift else final.result()[0]
    opening = everything.opening(_MOST_SAMPLES).late(recipe.delays)
    # An integrator's trained start also makes up for later drift, and an excerpt may begin later.
    if recipe.integrators or data.rows[0]:
        network = started(network, opening, entry.error)
    network = rewound(network, opening)
    if entry.levelled:
        one_run = len(everything.runs) == 1
        return ready_for_drift(network, data.late(recipe.delays), entry.error, one_run)
    return network
