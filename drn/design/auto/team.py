"""Choosing among the candidates: which of them form the model, and from which folds."""

from collections.abc import Sequence

import numpy as np

from drn.compiled import Array
from drn.design.auto.drift import DRIFT_WEIGHTS
from drn.design.auto.probe import Probe
from drn.design.auto.race import Entry, Race
from drn.design.auto.recipe import Recipe
from drn.design.auto.scores import DECISIVE, EXACT, doubt, drifts, score
from drn.networks.statespace import StateSpace
from drn.part import combine

MOST_ENTRIES = 6
_MOST_MEMBERS = 12
_DISTRUST = 0.4  # well below 1: averaging removes much of the spread, and the probe is harsh
_MOST_RISK = 3.0  # the probe may go where the plant never does, as past the end of a batch
_LEAST_FOCUS, _MOST_FOCUS = 16, 48  # iterations
_FOCUSED_ROWS = 4000  # on longer logs a prior matters less, and trying another takes long


def team_errors(team: list[Entry]) -> Array:
    """The held-out errors of the entries, combined as a model combines its members."""
    return combine([entry.errors for entry in team], trim([entry.recipe for entry in team]))


def _risk(entry: Entry, probe: Probe) -> float:
    """The entry's merit, with a share of what its folds' networks leave open in a long, new run.

    The shorter the record, the less its held-out error says about such a run, and the more easily
    a mode that is nearly as slow as the record traces its trend.
    """
    if entry.error == np.inf:
        return entry.merit
    short = probe.shortness
    spread = _DISTRUST * (1 + 2 * short) * entry.disagreement(probe) / (entry.error + EXACT)
    doubted = min(np.hypot(1, spread), np.inf if short else _MOST_RISK)
    slow = 0.0 if entry.recipe.integrators else min(entry.root.memory / probe.recorded, 1.0)
    return entry.merit * doubted * (1 + 2 * short * slow)


def pick_team(entries: list[Entry], probe: Probe, most_weights: int) -> list[Entry]:
    """The broadest spread of the better entries that gains on the leader, or else the leader.

    Errors that drift, like those of networks on a short record, say little about which entry is
    best, and relatives go astray together. A spread then only has to match the leader within luck,
    and its near equals always join.
    """
    entries = entries if probe.shortness else _not_refuted(entries)
    risks = {entry: _risk(entry, probe) for entry in entries}
    leader = min(entries, key=risks.__getitem__)
    if leader.error <= 10 * EXACT:
        return [leader]
    peers = alike(leader, sorted(entries, key=risks.__getitem__))
    luck = doubt(leader.errors)
    unsure = drifts(leader.errors) or (leader.recipe.hidden and probe.shortness)
    networks = any(entry.recipe.hidden for entry in peers)
    for breadth in (2.0, 1.5, 1.02 + luck) if networks else (1.02 + luck,):
        near = [entry for entry in peers if risks[entry] <= breadth * risks[leader]]
        team = within_limit(_spread(near, min(len(near), MOST_ENTRIES)), most_weights)
        if score(team_errors(team)) < leader.error * (1 + luck if unsure else 0.99):
            return team
    return team if unsure else [leader]


def _not_refuted(entries: list[Entry]) -> list[Entry]:
    """Without the linear entries that a network with nearly white errors beats by a quarter.

    Their folds agree on any input, but are wrong together, so their `_risk` is too low.
    """
    best = min(entries, key=lambda entry: entry.merit)
    if not best.recipe.hidden or best.error == np.inf or drifts(best.errors):
        return entries
    return [e for e in entries if e.recipe.hidden or DECISIVE * e.error < best.error]


def focused_team(team: list[Entry], race: Race, rows: int, work: float) -> list[Entry]:
    """The team, with its networks trained on under a focused prior if they then do better.

    Held-out stretches are too short to show what an integrator would make of the change. `rows`
    counts those of the whole log.
    """
    networks = [entry for entry in team if entry.recipe.hidden and not entry.recipe.integrators]
    if rows > _FOCUSED_ROWS or _LEAST_FOCUS * sum(race.cost(e.recipe) for e in networks) > work:
        return team
    twins = {entry: race.enter(entry.recipe._replace(focused=True), entry) for entry in networks}
    race.train(list(twins.values()), work, _MOST_FOCUS)
    focused = [twins[e] if e in twins and twins[e].error < np.inf else e for e in team]
    return focused if score(team_errors(focused)) < 0.995 * score(team_errors(team)) else team


def strangers(team: list[Entry], entries: list[Entry], most_weights: int) -> list[Entry]:
    """The best networks of as many other families as can join and leave the error within luck.

    On a single fold the leaders descend from the same few random starts, and beyond the recorded
    range they go astray together. An integrator would sum up a stranger's mistakes.
    """
    leader = team[0]
    if len(leader.trials) > 1 or not leader.recipe.hidden or leader.recipe.integrators:
        return []
    families = {entry.founder: entry for entry in team}
    for entry in alike(leader, sorted(entries, key=lambda entry: entry.merit)):
        if entry.recipe.hidden and entry.merit <= 3 * leader.merit:
            families.setdefault(entry.founder, entry)
    wide = within_limit(list(dict.fromkeys([*team, *families.values()])), most_weights)
    most = score(team_errors(team)) * (1 + doubt(leader.errors))
    sizes = range(len(wide), max(len(team), 2), -1)
    return next((wide[len(team) : n] for n in sizes if score(team_errors(wide[:n])) <= most), [])


def with_smooth(team: list[Entry], smooth: Entry) -> list[Entry]:
    """The smooth model, the team, or the former with the latter's leader.

    The team's error is that of the luckiest of many, so where errors drift it has to win by more
    than luck. Elsewhere it keeps its place, as the smaller model, unless it loses by 1%.
    """
    luck = 2 * doubt(smooth.errors) if drifts(smooth.errors) else -0.01
    choices = [([smooth], 1.0), ([team[0], smooth], 1 + luck / 2), (team, 1 + luck)]
    return min(choices, key=lambda choice: choice[1] * score(team_errors(choice[0])))[0]


def members(team: list[Entry], most_weights: int) -> list[tuple[Entry, int]]:
    """Which entry and which fold each member of the model comes from.

    One member is enough for a linear entry alone, since its folds train to the same weights.
    """
    folds = len(team[0].trials) if any(entry.recipe.hidden for entry in team) else 1
    chosen = within_limit(team * folds, most_weights)
    places = {entry: i for i, entry in enumerate(dict.fromkeys(team))}
    return [
        (entry, (places[entry] + chosen[:i].count(entry)) % len(entry.trials))
        for i, entry in enumerate(chosen)
    ]


def trim(networks: Sequence[StateSpace | Recipe]) -> int:
    """How many of the lowest and highest outputs to leave out: a quarter, and one even of three."""
    if len(networks) < 3 or not any(network.hidden for network in networks):
        return 0
    return max(len(networks) // 4, 1)


def alike(leader: Entry, entries: list[Entry]) -> list[Entry]:
    """Those that can be members of one model with the leader."""
    kind = (leader.recipe.delays, leader.recipe.integrators)
    return [entry for entry in entries if (entry.recipe.delays, entry.recipe.integrators) == kind]


def _spread(entries: list[Entry], count: int) -> list[Entry]:
    return [entries[i] for i in np.linspace(0, len(entries) - 1, count).round().astype(int)]


def within_limit(entries: list[Entry], most_weights: int) -> list[Entry]:
    """As many of the first entries as a model has room for, but at least one."""
    p = entries[0].errors.shape[1]
    weights = np.cumsum([e.recipe.weights(p) + e.levelled * p * DRIFT_WEIGHTS for e in entries])
    return entries[: int(np.clip(np.sum(weights <= most_weights), 1, _MOST_MEMBERS))]
