"""Choosing among the candidates. Those that the held-out data cannot tell apart are averaged."""

import numpy as np

from drn.compiled import Array
from drn.design.auto.probe import Probe
from drn.design.auto.race import Entry
from drn.design.auto.recipe import MOST_WEIGHTS
from drn.design.auto.scores import EXACT, doubt, independent_samples, score
from drn.networks.statespace import StateSpace

_MOST_ENTRIES = 6
_MOST_MEMBERS = 12
_DISTRUST = 0.4  # well below 1: averaging removes much of the spread, and the probe is harsh


def team_errors(team: list[Entry]) -> Array:
    """The held-out errors of the entries' mean."""
    return np.mean([entry.errors for entry in team], axis=0)


def _risk(entry: Entry, probe: Probe) -> float:
    """The entry's merit, with a share of what its folds' networks leave open in a long, new run."""
    if entry.error == np.inf:
        return np.inf
    spread = probe.disagreement(entry.networks(), entry.recipe.delays)
    return entry.merit * np.hypot(1, _DISTRUST * spread / (entry.error + EXACT))


def pick_team(entries: list[Entry], probe: Probe) -> list[Entry]:
    """The best entry and a spread of its near equals, unless they add nothing to it.

    Errors that drift say little about which entry is best, so the equals then always join.
    """
    risks = {entry: _risk(entry, probe) for entry in entries}
    ranked = sorted(entries, key=risks.__getitem__)
    leader = ranked[0]
    luck = doubt(leader.errors)
    equals = [
        entry
        for entry in ranked
        if risks[entry] <= risks[leader] * (1.02 + luck)
        and entry.recipe.delays == leader.recipe.delays
        and entry.recipe.integrators == leader.recipe.integrators
    ]
    team = _within_limit(_spread(equals, min(len(equals), _MOST_ENTRIES)))
    drifting = luck > 0.03 and 5 * independent_samples(leader.errors) < len(leader.errors)
    gains = score(team_errors(team)) < 0.99 * leader.error
    return team if leader.error > 10 * EXACT and (drifting or gains) else [leader]


def members(team: list[Entry]) -> list[tuple[Entry, int]]:
    """Which entry and which fold each member of the model comes from.

    One member is enough for a linear entry alone, since its folds train to the same weights.
    """
    folds = len(team[0].trials) if any(entry.recipe.hidden for entry in team) else 1
    chosen = _within_limit((team * folds)[:_MOST_MEMBERS])
    places = {entry: i for i, entry in enumerate(dict.fromkeys(team))}
    return [
        (entry, (places[entry] + chosen[:i].count(entry)) % len(entry.trials))
        for i, entry in enumerate(chosen)
    ]


def trim(networks: list[StateSpace]) -> int:
    """How many of the lowest and highest outputs to leave out: a quarter, and one even of three."""
    if len(networks) < 3 or not any(network.hidden for network in networks):
        return 0
    return max(len(networks) // 4, 1)


def _spread(entries: list[Entry], count: int) -> list[Entry]:
    return [entries[i] for i in np.linspace(0, len(entries) - 1, count).round().astype(int)]


def _within_limit(entries: list[Entry]) -> list[Entry]:
    weights = np.cumsum([entry.recipe.weights(entry.errors.shape[1]) for entry in entries])
    return entries[: max(int(np.sum(weights <= MOST_WEIGHTS)), 1)]
