"""The search among networks: successive halving, with variations of the leaders joining late."""

from collections.abc import Iterator
from itertools import count

import numpy as np

from drn.design.auto.race import Entry, Race
from drn.design.auto.recipe import PLACES, Recipe
from drn.design.auto.scores import EXACT
from drn.design.auto.team import MOST_WEIGHTS

Y = dict(
    rounds=6,
    first=24,
    hid=(4, 8, 6, 8),
    dec=(1.0, 0.1, 5.0),
    team=3,
    share=0.35,
    perfold=False,
    gain=0.99,
)


def search_networks(race: Race, linear: Entry, work: float) -> list[Entry]:
    """Race networks that grow out of the linear candidates. Returns the stable ones, best first."""
    end, rounds, records = race.spent + work, Y["rounds"], [np.inf] * 2
    fresh, ranked = _newcomers(race, linear), list[Entry]()
    for number in range(rounds):
        share = (end - race.spent) * (1 / (rounds - number) if number else Y["share"])
        # The best go on. Variations of the leaders come next, and newcomers fill what room is left.
        field = [entry for entry in ranked[: max(8 >> number, 1) * 2] if not entry.done]
        field = _affordable(race, field, share * (0.5 if number < rounds - 1 else 1))
        room = share - Y["first"] * sum(race.cost(entry.recipe) for entry in field) * 1.5
        known = {entry.recipe for entry in race.entries}
        changes = [
            (new, e) for e in ranked[:2] if e.error < np.inf for new in _variations(e.recipe)
        ]
        offers = [*changes, *(next(fresh) for _ in range(32 if number == 0 else 4))]
        for i, (recipe, parent) in enumerate(offers):
            price = Y["first"] * race.cost(recipe)
            size = recipe.weights(race.data.y.shape[1])
            urgent = (not field or i == 0 and number < rounds - 2) and price <= 3 * share
            if recipe not in known and size <= MOST_WEIGHTS and (price <= room or urgent):
                field.append(race.enter(recipe, parent))
                ranked.append(field[-1])
                known.add(recipe)
                room -= price
        race.train(field, share, 40 * 2**number)
        for entry in field:
            entry.fate = f"dropped after round {number + 1}"
        ranked.sort(key=lambda entry: entry.merit)
        records.append(ranked[0].merit if ranked else np.inf)
        if race.spent >= end or records[-1] > 0.995 * records[-3] or records[-1] < EXACT:
            break
    return [entry for entry in ranked if entry.error < np.inf]


def _affordable(race: Race, entries: list[Entry], work: float) -> list[Entry]:
    """The first entry, and as many more as the work can give a fair stint."""
    prices = np.cumsum([Y["first"] * race.cost(entry.recipe) for entry in entries])
    return entries[: max(int(np.searchsorted(prices, work)), 1)]


def _newcomers(race: Race, linear: Entry) -> Iterator[tuple[Recipe, Entry]]:
    """Recipes of all kinds without end, each with the linear candidate that it starts from."""
    bases: dict[int, Entry] = {}
    for entry in [linear, *sorted(race.entries, key=lambda entry: entry.merit)]:
        recipe = entry.recipe
        if entry.error < np.inf and recipe.integrators == linear.recipe.integrators:
            bases.setdefault(recipe.order, entry)
    parents, rng = list(bases.values()), np.random.default_rng(race.seed)
    # A network can use a poor linear model's states well, so middle orders get the most turns.
    states = np.array([e.recipe.order + len(e.recipe.integrators) for e in parents])
    orders, errors = states / np.sqrt(race.data.y.shape[1]), np.array([e.error for e in parents])
    odds = (orders + 0.2) / (1 + (orders / 4) ** 3) / (errors + 0.1) ** 2
    odds[0] = odds.max()
    places = (4, 0, 4, 3, 4, 1, 2) if linear.recipe.integrators else (0, 4, 1, 0, 3, 1, 2)
    turns = np.full(len(parents), 0.5)
    for i in count():
        chosen = int(np.argmax(odds / turns))
        turns[chosen] += 1
        base = parents[chosen].recipe
        recipe = base._replace(
            hidden=Y["hid"][i % len(Y["hid"])],
            decay=Y["dec"][i % len(Y["dec"])],
            place=list(PLACES)[places[i % len(places)] if base.order else 0],
            coloured=bool(rng.random() < (0.7 if base.coloured or base.integrators else 0.25)),
        )
        yield recipe, parents[chosen]


def _variations(recipe: Recipe) -> list[Recipe]:
    return [
        recipe._replace(hidden=recipe.hidden + 4),
        recipe._replace(hidden=recipe.hidden + 2, place="throughout"),
        recipe._replace(order=recipe.order + 1, hidden=recipe.hidden + 2),
        recipe._replace(coloured=not recipe.coloured),
        recipe._replace(decay=recipe.decay / 10),
    ]
