"""A second choice among the candidates, for logs whose held-out errors are mostly disturbances.

A few long swings of a disturbance then decide which candidate has the lowest error. Once the errors
are whitened, every sample is evidence of its own, and a much smaller misfit shows.
"""

from collections.abc import Callable

import numpy as np

from drn.compiled import Array
from drn.design.auto.arx import radius
from drn.design.auto.data import BLOCKS, Data, slices
from drn.design.auto.noise import Whitener, likeliest_colour, whitened
from drn.design.auto.race import Entry, Race
from drn.design.auto.scores import doubt, drifts, score
from drn.design.auto.team import MOST_ENTRIES, alike, team_errors, within_limit

_NEAR = 1.02  # times the lowest whitened error, for an entry to join the team
_LUCK = 5  # the log-likelihood that the best of many networks can gain by chance


def second_choice(team: list[Entry], entries: list[Entry], race: Race, most: float) -> list[Entry]:
    """The entries with the lowest whitened errors if together they beat the team, or else the team.

    Whitening hides a slow misfit, so their plain error has to match the team's within luck. It also
    has to be below the `most`.
    """
    errors = team_errors(team)
    if team[0].recipe.integrators or not drifts(errors):
        return team
    if not (rivals := [entry for entry in dict.fromkeys(entries) if _eligible(entry, race)]):
        return team
    judge = _judge(errors, race)
    scores = {entry: judge(entry.errors) for entry in rivals}
    rivals.sort(key=scores.__getitem__)
    near = [e for e in alike(rivals[0], rivals) if scores[e] < _NEAR * scores[rivals[0]]]
    new = within_limit(near[:MOST_ENTRIES], race.most_weights)
    margin = _LUCK / len(errors) * any(entry.recipe.hidden for entry in new)
    theirs, most = team_errors(new), min(most, score(errors) * (1 + doubt(errors)))
    return new if judge(theirs) < judge(errors) * (1 - margin) and score(theirs) < most else team


def _eligible(entry: Entry, race: Race) -> bool:
    """Whether its training allowed for disturbances, and whitened errors can vouch for it.

    They hardly show what a mode does that outlasts a held-out stretch, as an integrator does.
    """
    if entry.error == np.inf or not (entry.recipe.coloured or entry.recipe.regressed):
        return False
    slowest = max(radius(network.A) for network in entry.networks())
    return slowest < 1 - BLOCKS / race.data.longest


def _judge(errors: Array, race: Race) -> Callable[[Array], float]:
    """A score for held-out errors, after the filter that whitens these ones."""
    rows = np.concatenate([fold.rows for fold in race.folds])
    runs = slices([length for fold in race.folds for length in fold.lengths()])
    held = Data(race.data.u[rows], errors, runs, rows, race.data.limits)
    whitener = Whitener.of(held, likeliest_colour(held, np.nan_to_num(errors)))
    return lambda each: score(whitened(whitener, np.nan_to_num(each), runs))
