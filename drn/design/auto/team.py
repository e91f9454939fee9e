"""Choosing among the candidates. Those that the held-out data cannot tell apart are averaged."""

import numpy as np

from drn.compiled import Array
from drn.design.auto.data import BLOCKS, score
from drn.design.auto.race import Entry

MOST_WEIGHTS = 2999
_MOST_ENTRIES = 6
_MOST_MEMBERS = 12


def independent_samples(errors: Array) -> float:
    """How many independent errors would pin down the mean square as well as these do."""
    count = len(errors)
    spectrum = np.abs(np.fft.rfft(np.nan_to_num(errors), 2 * count, axis=0)) ** 2
    covariance = np.fft.irfft(spectrum, axis=0)[: max(count // BLOCKS, 1)] + 1e-300
    correlation = (covariance / covariance[0]).mean(axis=1)
    return count / (2 * np.sum(correlation**2) - 1)


def team_errors(team: list[Entry]) -> Array:
    """The held-out errors of the entries' mean."""
    return np.mean([entry.errors for entry in team], axis=0)


def pick_team(entries: list[Entry]) -> list[Entry]:
    """The best entry and a spread of its near equals, unless they add nothing to it."""
    ranked = sorted(entries, key=lambda entry: entry.merit)
    leader = ranked[0]
    doubt = min(7 / independent_samples(leader.errors), 0.4)
    equals = [
        entry
        for entry in ranked
        if entry.merit <= leader.merit * (1.02 + doubt)
        and entry.recipe.delays == leader.recipe.delays
        and entry.recipe.integrators == leader.recipe.integrators
    ]
    spread = np.linspace(0, len(equals) - 1, min(len(equals), _MOST_ENTRIES)).round().astype(int)
    team = _within_limit([equals[i] for i in spread])
    return team if doubt > 0.03 or score(team_errors(team)) < 0.99 * leader.error else [leader]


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


def clearly_better(challenger: Array, holder: Array) -> bool:
    """Whether held-out errors are lower by 1% and a standard error, or else by a quarter.

    The standard error comes from long stretches, since neighbouring errors are not independent.
    """
    ratio = score(challenger) / max(score(holder), 1e-5)
    parts = np.array_split(np.arange(len(holder)), min(BLOCKS, len(holder)))
    gains = np.array([score(holder[part]) - score(challenger[part]) for part in parts])
    significant = gains.mean() > gains.std() / np.sqrt(max(len(gains) - 1, 1))
    return score(holder) > 1e-5 and bool(ratio < 0.75 or (ratio < 0.99 and significant))
