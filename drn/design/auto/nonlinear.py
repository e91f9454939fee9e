"""The search among networks: successive halving, with variations of the leader joining late."""

import numpy as np

from drn.compiled import Array
from drn.design.auto.linear import earns_integrators, merit
from drn.design.auto.race import Entry, Race
from drn.design.auto.recipe import PLACES, Recipe
from drn.design.auto.trial import score

MOST_WEIGHTS = 2999
Y = dict(rounds=5, first=20, hid=(4, 8, 2, 6), dec=(1.0, 0.1, 10.0), team=3, kids=True)


def search_networks(race: Race, linear: Entry, work: float) -> list[Entry]:
    """Race networks that grow out of the linear candidates. Returns them all, best first."""
    rng, end, rounds = np.random.default_rng(race.seed), race.spent + work, Y["rounds"]
    field = _first_field(race, linear, 0.35 * work, rng)
    everyone = list(field)
    for number in range(rounds):
        share = 0.35 if number == 0 else 1 / (rounds - number)
        race.train(field, share * (end - race.spent), 30 * 2**number)
        everyone.sort(key=lambda entry: entry.error)
        count = max(len(everyone) // 2 ** (number + 2), 2)
        for entry in field:
            entry.fate = f"dropped after round {number + 1}"
        if not everyone or race.spent >= end or number == rounds - 1:
            break
        field = everyone[:count]
        if everyone[0].error < np.inf and Y["kids"] and number < rounds - 2:
            known = {entry.recipe for entry in everyone}
            leader = everyone[0]
            left = (end - race.spent) / (rounds - number - 1)
            for recipe in _variations(leader.recipe):
                if recipe not in known and _fits(race, recipe, left / (len(field) + 1)):
                    field.append(race.enter(recipe, leader))
                    everyone.append(field[-1])
    return [e for e in everyone if earns_integrators(race, e) and _is_tame(race, e, linear)]


def _fits(race: Race, recipe: Recipe, work: float) -> bool:
    """Whether a recipe is small enough, and the work buys it a few iterations."""
    weights = recipe.weights(race.data.y.shape[1]) + 2 * len(recipe.integrators)
    return weights * len(race.folds) <= MOST_WEIGHTS and 8 * race.cost(recipe) <= work


def _first_field(race: Race, linear: Entry, work: float, rng: np.random.Generator) -> list[Entry]:
    """As many networks as the work allows, on a spread of the better linear models."""
    bases: dict[tuple, Entry] = {}
    for entry in [linear, *sorted(race.entries, key=merit)]:
        recipe = entry.recipe
        if entry.error < np.inf:
            bases.setdefault((recipe.order, recipe.integrators, any(recipe.delays)), entry)
    parents = list(bases.values())
    # A network can use a poor linear model's states well, so the ranks count, not the errors.
    orders = np.array([entry.recipe.order for entry in parents]) / race.data.y.shape[1]
    odds = 1 / (2 + np.arange(len(parents))) / (1 + (orders / 6) ** 2)
    field: list[Entry] = []
    for i in range(40):
        chosen = int(
            np.argmax(odds / (0.5 + np.array([sum(e.parent is b for e in field) for b in parents])))
        )
        parent = parents[chosen]
        place = list(PLACES)[(0, 1, 0, 2, 0, 1, 3)[i % 7]] if parent.recipe.order else "throughout"
        recipe = parent.recipe._replace(
            hidden=Y["hid"][i % len(Y["hid"])],
            decay=Y["dec"][i % len(Y["dec"])],
            place=place,
            coloured=bool(rng.random() < (0.6 if parent.recipe.coloured else 0.2)),
        )
        if _fits(race, recipe, work if field else 3 * work):
            field.append(race.enter(recipe, parent))
            work -= Y["first"] * race.cost(recipe)
    return field


def _variations(recipe: Recipe) -> list[Recipe]:
    return [
        recipe._replace(hidden=recipe.hidden + min(recipe.hidden, 6), place="throughout"),
        recipe._replace(decay=recipe.decay / 10),
        recipe._replace(coloured=not recipe.coloured),
    ]


def _is_tame(race: Race, entry: Entry, linear: Entry) -> bool:
    """Whether the networks stay near the data's range when pieces of the input are shuffled.

    Stable poles and bounded hidden units already bound the output. This makes the bound a useful
    one. The range is widened by whatever the best linear model does on the same input.
    """
    u, y = race.data.u, race.data.y
    pieces = np.array_split(u, 16)
    rng = np.random.default_rng(race.seed)
    probe = np.concatenate([pieces[i] for _ in range(2) for i in rng.permutation(16)])
    reach = np.vstack([y, linear.trials[0].network.simulate(probe)])
    low, high = np.nanmin(reach, axis=0), np.nanmax(reach, axis=0)
    for trial in entry.trials:
        if not (
            np.abs(trial.network.simulate(probe) - (low + high) / 2) <= 1.5 * (high - low)
        ).all():
            entry.fate = "rejected: it strays on shuffled inputs"
            return False
    return True


def team_errors(team: list[Entry]) -> Array:
    """The held-out errors of the entries' mean."""
    return np.mean([entry.errors for entry in team], axis=0)


def pick_team(ranked: list[Entry]) -> list[Entry]:
    """The best entry, and then whichever others lower the held-out error of the mean."""
    team = ranked[:1]
    while len(team) < Y["team"]:
        room = MOST_WEIGHTS - sum(map(_weights, team))
        fitting = [e for e in ranked if e not in team and _weights(e) <= room]
        teams = [[*team, e] for e in fitting if e.recipe.delays == team[0].recipe.delays]
        best = min(teams, key=lambda each: score(team_errors(each)), default=team)
        if score(team_errors(best)) > 0.99 * score(team_errors(team)):
            break
        team = best
    return team


def _weights(entry: Entry) -> int:
    recipe, outputs = entry.recipe, entry.trials[0].network.outputs
    return len(entry.trials) * (recipe.weights(outputs) + 2 * len(recipe.integrators))
