"""Choosing among the candidates. Those that the held-out data cannot tell apart are averaged."""

from itertools import chain, zip_longest

import numpy as np

from drn.compiled import Array
from drn.design.auto.race import Entry
from drn.design.auto.recipe import MOST_WEIGHTS
from drn.design.auto.scores import EXACT, doubt, evidence, independent_samples, score
from drn.networks.statespace import StateSpace

_MOST_ENTRIES = 6
_MOST_MEMBERS = 12


def team_errors(team: list[Entry]) -> Array:
    """The held-out errors of the entries' mean."""
    return np.mean([entry.errors for entry in team], axis=0)


def pick_team(entries: list[Entry]) -> list[Entry]:
    """The best entry and a spread of its near equals, unless they add nothing to it.

    Errors that drift say little about which entry is best, so the equals then always join.
    """
    ranked = sorted(entries, key=lambda entry: entry.merit)
    leader = ranked[0]
    luck = doubt(leader.errors)
    equals = [
        entry
        for entry in ranked
        if entry.merit <= leader.merit * (1.02 + luck)
        and entry.recipe.delays == leader.recipe.delays
        and entry.recipe.integrators == leader.recipe.integrators
    ]
    team = _within_limit(_spread(equals, min(len(equals), _MOST_ENTRIES)))
    drifting = luck > 0.03 and 5 * independent_samples(leader.errors) < len(leader.errors)
    gains = score(team_errors(team)) < 0.99 * leader.error
    return team if leader.error > 10 * EXACT and (drifting or gains) else [leader]


def hedged(team: list[Entry], linear: list[Entry]) -> list[Entry]:
    """The team with up to as many linear entries, if its lead over them rests on little evidence.

    The best of many networks owes part of such a lead to luck, and goes further astray on new data.
    """
    peers = [entry for entry in linear if entry.recipe.delays == team[0].recipe.delays]
    if not peers:
        return team
    anchors = pick_team(peers)
    share = np.clip(2 - evidence(team_errors(team), team_errors(anchors)) / 30, 0, 1)
    networks = (team * max(len(team[0].trials), 1))[:_MOST_ENTRIES]  # one for each fold, at most
    joining = _spread(anchors, round(share * len(networks)))
    both = [entry for entry in chain(*zip_longest(networks, joining)) if entry is not None]
    return _within_limit(both) if joining else team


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
