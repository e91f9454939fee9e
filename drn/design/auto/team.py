"""Choosing among the candidates. Those that the held-out data cannot tell apart are averaged."""

import numpy as np

from drn.compiled import Array
from drn.design.auto.race import Entry
from drn.design.auto.recipe import MOST_WEIGHTS
from drn.design.auto.scores import EXACT, doubt, independent_samples, score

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
    spread = np.linspace(0, len(equals) - 1, min(len(equals), _MOST_ENTRIES)).round().astype(int)
    team = _within_limit([equals[i] for i in spread])
    drifting = luck > 0.03 and 5 * independent_samples(leader.errors) < len(leader.errors)
    gains = score(team_errors(team)) < 0.99 * leader.error
    return team if leader.error > 10 * EXACT and (drifting or gains) else [leader]


def members(team: list[Entry]) -> list[tuple[Entry, int]]:
    """Which entry and which fold each member of the model comes from.

    One member is enough for a linear entry alone, since its folds train to the same weights.
    """
    folds = len(team[0].trials) if any(entry.recipe.hidden for entry in team) else 1
    count = len(_within_limit((team * folds)[:_MOST_MEMBERS]))
    turns = [divmod(i, len(team)) for i in range(count)]
    return [(team[i], (turn + i) % len(team[i].trials)) for turn, i in turns]


def _within_limit(entries: list[Entry]) -> list[Entry]:
    weights = np.cumsum([entry.recipe.weights(entry.errors.shape[1]) for entry in entries])
    return entries[: max(int(np.sum(weights <= MOST_WEIGHTS)), 1)]
