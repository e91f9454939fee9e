"""The search among networks: successive halving, with variations of the leaders joining late."""

from collections.abc import Iterator
from itertools import count, islice, product

import numpy as np

from drn.design.auto.plan import Plan
from drn.design.auto.race import Entry, Race
from drn.design.auto.recipe import Place, Recipe, Source
from drn.design.auto.scores import EXACT, UNEXPLAINED, clearly_better, doubt, drifts

_ROUNDS = 6
_FIRST_SHARE = 0.35  # of the work, for the first round; the others share the rest equally
_SIDE_SHARE = 0.4  # of the work, on top, for a race apart
_STINT = 24  # iterations that a candidate needs to show its worth
_SLACK = 3  # samples of a dead time that a network can make up for

# Newcomers cycle through these. The lengths share no factor, so all combinations come up.
_HIDDEN = (4, 8, 6, 8)
_DECAYS = (1.0, 0.2, 5.0)  # times `_caution`
_GENTLE = (True, False, True, False, True)
_PLACES = (Place.ALL, Place.LOOP, Place.STATE, Place.ALL, Place.INPUT, Place.STATE, Place.OUTPUT)
_PLACES_INTEGRATING = (Place.LOOP, Place.ALL, Place.LOOP, Place.INPUT, Place.LOOP, *_PLACES[-2:])

Offer = tuple[Recipe, Entry | None]  # a recipe, and the entry whose networks it would start from


def search_networks(race: Race, linear: Entry, plan: Plan, work: float) -> list[Entry]:
    """Race networks that grow out of the linear candidates, and return the sound ones.

    If much is left to explain, two other kinds race apart: networks without a linear root, whose
    quick start would crowd out better ones, and curves after an integrator, which pay no toll.
    """
    ranked = _halving(race, linear, _newcomers(race, linear, plan), work)
    least = min((entry.error for entry in ranked), default=np.inf)
    if least > linear.error / 30 and linear.error > UNEXPLAINED:
        rootless = _halving(race, linear, _rootless(race, plan), _SIDE_SHARE * work)
        ranked += [entry for entry in rootless if clearly_better(entry.errors, linear.errors)]
    if least > linear.error / 10 and (offers := _curves(race, linear)):
        curves = _halving(race, linear, iter(offers), _SIDE_SHARE * work)
        ranked += [e for e in curves if e.error < least and not _bent_by_drift(e, linear)]
    return ranked


def _halving(race: Race, linear: Entry, fresh: Iterator[Offer], work: float) -> list[Entry]:
    """Race the newcomers and their variations. Returns the stable ones, best first."""
    end, records, ranked = race.spent + work, [np.inf] * 2, list[Entry]()
    for number in range(_ROUNDS):
        share = (end - race.spent) * (1 / (_ROUNDS - number) if number else _FIRST_SHARE)
        # The best go on. Variations of the leaders come next, and newcomers fill what room is left.
        going = [entry for entry in ranked[: max(16 >> number, 2)] if not entry.done]
        prices = np.cumsum([_STINT * race.cost(entry.recipe) for entry in going])
        field = going[: max(int(np.searchsorted(prices, share / 2)), 1)]
        room = share - 1.5 * _STINT * sum(race.cost(entry.recipe) for entry in field)
        offers = [offer for entry in ranked[:2] for offer in _variations(entry, linear, race)]
        offers += islice(fresh, 4 if number else 32)
        # Even without room one joins, unless it is too late for it and others are still going.
        overdraft = 3 * share if number < _ROUNDS - 2 or not field else room
        joining = _admit(race, offers, room, overdraft)
        field, ranked = field + joining, ranked + joining

        race.train(field, share, 40 * 2**number)
        for entry in field:
            entry.fate = f"dropped after round {number + 1}"
        ranked.sort(key=lambda entry: entry.merit)
        records.append(ranked[0].merit if ranked else np.inf)
        stalled = number > 2 and records[-1] > 0.995 * records[-3]
        if race.spent >= end or stalled or records[-1] < EXACT:
            break
    return [entry for entry in ranked if entry.error < np.inf]


def _bent_by_drift(entry: Entry, linear: Entry) -> bool:
    """Whether a curve after an integrator may only trace drift, which would take a run off it."""
    return drifts(entry.errors) and entry.error > linear.error / 2


def _admit(race: Race, offers: list[Offer], room: float, overdraft: float) -> list[Entry]:
    """Enter new recipes, in order, while there is work for a stint. The first may overdraw."""
    admitted: list[Entry] = []
    for recipe, parent in offers:
        price, known = _STINT * race.cost(recipe), any(e.recipe == recipe for e in race.entries)
        if race.allows(recipe) and not known and price <= (room if admitted else overdraft):
            admitted.append(race.enter(recipe, parent))
            room -= price
    return admitted


def _dead_times(race: Race, linear: Entry, plan: Plan) -> list[tuple[int, ...]]:
    """Those that newcomers take in turn.

    A linear model of a curved plant can lose a dead time that regression found, or never see it.
    """
    choices = [_shortest_delays(race, linear)]
    if not clearly_better(linear.errors, race.mean_errors()):  # its dead times may be accidents
        choices.append((0,) * len(plan.onsets))
    if plan.hidden_onsets or np.subtract(plan.delays(), linear.recipe.delays).max() > _SLACK:
        choices.insert(0, plan.delays())
    return choices


def _rootless(race: Race, plan: Plan) -> Iterator[Offer]:
    """Networks with a `hammerstein_start`, for plants whose dynamics no linear model shows."""
    p, decay = race.data.y.shape[1], _caution(race) * min(_DECAYS)
    for order, delays in product((p, 2 * p), (plan.delays(), (0,) * len(plan.onsets))):
        yield Recipe(order, delays, hidden=8, place=Place.INPUT, decay=decay), None


def _newcomers(race: Race, linear: Entry, plan: Plan) -> Iterator[Offer]:
    """Recipes of all kinds without end, each on the best linear candidate of some order."""
    bases: dict[int, Entry] = {}
    for entry in [linear, *sorted(race.entries, key=lambda entry: entry.merit)]:
        recipe = entry.recipe  # an input that a linear model can spare may matter to a network
        plain = recipe.source is not Source.SMOOTH and not recipe.unused
        if entry.error < np.inf and plain and recipe.integrators == linear.recipe.integrators:
            bases.setdefault(recipe.order, entry)
    parents, rng = list(bases.values()), np.random.default_rng(race.seed)
    places = _PLACES_INTEGRATING if linear.recipe.integrators else _PLACES
    # A network can use a poor linear model's states well, so middle orders get the most turns.
    states = np.array([e.recipe.order + len(e.recipe.integrators) for e in parents])
    orders, errors = states / np.sqrt(race.data.y.shape[1]), np.array([e.error for e in parents])
    odds = (orders + 0.2) / (1 + (orders / 4) ** 3) / (errors + 0.1) ** 2
    odds[0] = odds.max()
    turns, delays = np.full(len(parents), 0.5), _dead_times(race, linear, plan)
    for i in count():
        chosen = int(np.argmax(odds / turns))
        turns[chosen] += 1
        base = parents[chosen].recipe
        recipe = base._replace(
            delays=delays[i % len(delays)],
            source=Source.ARX,
            hidden=_HIDDEN[i % len(_HIDDEN)],
            decay=_caution(race) * _DECAYS[i % len(_DECAYS)],
            gentle=_GENTLE[i % len(_GENTLE)],
            place=places[i % len(places)] if base.order else Place.ALL,
            coloured=bool(rng.random() < (0.7 if base.coloured or base.integrators else 0.5)),
        )
        yield recipe, parents[chosen]


def _curves(race: Race, linear: Entry) -> list[Offer]:
    """Curves after the smallest integrating candidates that are not far behind the leader.

    Such a curve, as of a battery's voltage over its charge, can make a stable model look better.
    """
    summing = [e for e in race.entries if e.recipe.integrators and not e.recipe.hidden]
    near = [entry for entry in summing if entry.error < 1.5 * linear.error]
    roots, offers = sorted(near, key=lambda entry: entry.recipe.order), list[Offer]()
    for i, root in enumerate(roots[:6]):
        curve = root.recipe._replace(hidden=6, place=Place.OUTPUT, curved=True, coloured=False)
        decay = _caution(race) * _DECAYS[i % 2]
        offers.append((curve._replace(decay=decay, gentle=i % 2 == 0), root))
    return offers


def _caution(race: Race) -> float:
    """How much stronger priors are on a short record, which leaves more of a network open."""
    return float(np.clip(round(10_000 / len(race.data.y)), 1, 10))


def _shortest_delays(race: Race, linear: Entry) -> tuple[int, ...]:
    """The shortest dead times of the linear candidates that match the best within luck.

    A linear model often takes a dead time for a lag that it lacks. A network can add such a lag,
    but can never undo a dead time.
    """
    most = linear.merit * (1 + doubt(linear.errors))
    recipes = [linear.recipe, *(entry.recipe for entry in race.entries if entry.merit <= most)]
    return min((r.delays for r in recipes if r.integrators == linear.recipe.integrators), key=sum)


def _variations(entry: Entry, linear: Entry, race: Race) -> list[Offer]:
    """Recipes that can carry on from the entry's trained networks."""
    recipe = entry.recipe
    widest = recipe.place if recipe.curved else Place.ALL  # nothing may feed back from integrators
    changed = [
        recipe._replace(unused=race.idle_inputs(entry)),
        recipe._replace(delays=linear.recipe.delays),
        recipe._replace(hidden=recipe.hidden + 4),
        recipe._replace(order=recipe.order + 1, hidden=recipe.hidden + 2),
        recipe._replace(hidden=recipe.hidden + 2, place=widest),
        recipe._replace(coloured=not recipe.coloured),
        # One state more is of no use where an oscillation is missing.
        recipe._replace(order=recipe.order + 2, hidden=recipe.hidden + 4, place=widest),
        recipe._replace(decay=recipe.decay * 10),
        recipe._replace(decay=recipe.decay / 10),
    ]
    return [(new, entry) for new in changed if entry.error < np.inf]
